import json
import random
import textwrap
from itertools import zip_longest

import pytest
from demo_crawl import article
from packing import drawn_pdf, shown
from support import Finished, write

from corpusmill.formats.pdf import read_pdf

PROSE = [article(seed, paragraphs=3).replace("\n\n", " ") for seed in range(4)]
OPENING = shown("The survey of the harbour wall gave these results.", 50, 700)
SCAN = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "


def read(*pages, layout="markdown"):
    return read_pdf(drawn_pdf(pages), layout)[0].removesuffix("\f")


def after_opening(drawn):
    return read(OPENING + drawn).partition("\n\n")[2]


def column(lines, x=50, top=700, step=12, **style):
    """Return the operators of each line."""
    return [shown(line, x, top - step * k, **style) for k, line in enumerate(lines)]


def run_of(*parts, y=600):
    """Return the operators of a line whose parts are plain texts, or a text, its size and how far it is raised."""
    parts = [(part, 10, 0) if isinstance(part, str) else part for part in parts]
    shows = (f"/F {size} Tf {rise} Ts <{text.encode('cp1252').hex()}> Tj " for text, size, rise in parts)
    return f"BT 50 {y} Td {''.join(shows)}0 Ts ET "


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (["Light goes at 3 × 10", ("8", 7, 4), " m/s."], "Light goes at 3 × 10⁸ m/s."),
        (["It is 10", ("-3", 10, 4), " of that."], "It is 10⁻³ of that."),
        (["Both H", ("2", 7, -2), "O and v", ("max", 7, -2), " stay."], "Both H₂O and v_{max} stay."),
        (["It covers 40 m", ("2", 7, 4), " and e", ("x+1", 7, 4), "."], "It covers 40 m² and e^{x+1}."),
        (["It was rebuilt.", ("12,14", 7, 4), " Then it fell."], "It was rebuilt.[12,14] Then it fell."),
        (["On the 4", ("th", 7, 4), " day, ", ("14", 7, 4), "C fell."], "On the 4th day, ¹⁴C fell."),
        (["Large and ", ("small type", 7, 0), " are level."], "Large and small type are level."),
    ],
)
def test_raised_and_lowered_text(parts, expected):
    assert after_opening(run_of(*parts)) == expected


def test_an_exponent_that_is_drawn_last_finds_its_place():
    line = shown("a", 50, 600, font="U") + shown("+b", 70, 600, font="U")
    drawn = line + shown("The end.", 50, 500) + shown("2", 60, 604, size=7, font="U")
    assert after_opening(drawn) == "a² +b\n\nThe end."


def test_a_fraction_is_not_an_underline():
    halves = shown("1", 82, 606, font="U") + shown("2", 82, 592, font="U")
    assert after_opening(shown("x =", 50, 600, font="U") + halves + "81 602.5 m 93 602.5 l S ") == r"x = $\frac{1}{2}$"
    assert "frac" not in after_opening(shown("x =", 50, 606, font="U") + halves + "81 604 m 93 604 l S ")


def test_accents_and_symbol_fonts():
    assert after_opening("BT /F 10 Tf 50 600 Td [(M) -100 (\\250) 433 (uller said `no')] TJ ET") == "Müller said `no'"
    assert (
        after_opening(shown("5", 50, 600) + shown("\uf0b1\uf06d", 60, 600, font="S") + shown("m", 80, 600)) == "5 ±μm"
    )


@pytest.mark.parametrize("order", ["by columns", "by rows", "right first"])
def test_columns_are_read_one_after_the_other(order):
    lines = textwrap.wrap(" ".join(PROSE[:2]), 45)
    half = next(k for k in range(len(lines) // 2, len(lines)) if lines[k][0].islower())
    left, right = column(lines[:half]), column(lines[half:], x=310)
    rows = [a + b for a, b in zip_longest(left, right, fillvalue="")]
    drawn = {"by columns": left + right, "by rows": rows, "right first": right + left}[order]
    title = shown("A Report on the Harbour Wall and its Repair", 120, 730, size=16)
    assert read("".join(drawn) + title) == f"# A Report on the Harbour Wall and its Repair\n\n{' '.join(PROSE[:2])}"


def test_a_paragraph_is_whole_across_a_footnote_a_page_number_and_a_running_head():
    lines = textwrap.wrap(" ".join(PROSE), 90)
    pages = [
        shown("Harbour Notes", 50, 735, size=9) + "".join(column(lines[k : k + 7])) + shown(str(41 + k // 7), 300, 70)
        for k in range(0, len(lines), 7)
    ]
    pages[0] += run_of(("1", 6, 3), ("The wall is older than the town.", 8, 0), y=110)
    assert len(pages) > 2 and read(*pages) == f"{' '.join(PROSE)}\n\n[1] The wall is older than the town."


def test_a_lone_page_loses_its_stamps_and_keeps_its_title():
    stamps = shown("Downloaded on 3 May", 200, 785, size=7) + shown("arXiv:1234.5678", 25, 300, matrix="0 1 -1 0")
    stamps += shown("DRAFT", 200, 300, size=60, matrix=".7 .7 -.7 .7") + shown("Proof 3", 50, -60)
    body = shown("Tides", 50, 755, size=16) + "".join(column(textwrap.wrap(PROSE[0], 90)))
    assert read(stamps + body + shown("- 7 -", 290, 60)) == f"# Tides\n\n{PROSE[0]}"


@pytest.mark.parametrize(("x", "every"), [(28, 1), (28, 5), (400, 1)])
def test_line_numbers_go(x, every):
    lines = textwrap.wrap(" ".join(PROSE), 70)
    numbers = column([str(k) if k % every == 0 else "" for k in range(1, len(lines) + 1)], x, step=22, size=8)
    assert read("".join(map(str.__add__, numbers, column(lines, step=22)))) == " ".join(PROSE)


@pytest.mark.parametrize("ruled", [False, True])
def test_a_table_has_a_row_to_a_line_and_keeps_its_row_numbers(ruled):
    rows = [["No", "Place", "Depth"], *([str(k), f"Berth {k * 7}", f"{k}.5"] for k in range(1, 8))]
    drawn = "".join(shown(cell, 55 + 90 * j, 600 - 16 * i) for i, row in enumerate(rows) for j, cell in enumerate(row))
    if ruled:
        drawn += "".join(f"{50 + 90 * j} {596 - 16 * i} 90 16 re S " for i in range(len(rows)) for j in range(3))
    lines = [" | ".join(row) for row in rows]
    assert after_opening(drawn) == "\n".join(f"| {line} |" for line in [lines[0], "--- | --- | ---", *lines[1:]])
    assert read(OPENING + drawn, layout="plain").endswith("\n".join(lines))


@pytest.mark.parametrize(
    ("opening", "tables"), [([], 1), ([["No", "Place", "Depth"]], 1), ([["Day", "Ship", "Tons"]], 2)]
)
def test_a_table_continues_on_the_next_page(opening, tables):
    def page(rows):
        cells = [(cell, 90 * j, 16 * i) for i, row in enumerate(rows) for j, cell in enumerate(row)]
        return "".join(shown(cell, 55 + x, 600 - y) + f"{50 + x} {596 - y} 90 16 re S " for cell, x, y in cells)

    rows = [[str(k), f"Berth {k * 7}", f"{k}.5"] for k in range(1, 9)]
    text = read(OPENING + page([["No", "Place", "Depth"], *rows[:4]]), page(opening + rows[4:]))
    assert text.count("| --- | --- | --- |") == tables and text.count("Depth") == 1
    assert all(f"| {' | '.join(row)} |" in text for row in rows)


def test_a_ruled_cell_keeps_its_lines_together():
    cells = [("Part", 55, 600), ("State", 145, 600), ("The north", 55, 580), ("Sound", 145, 580), ("footing", 55, 568)]
    grid = "50 596 90 16 re 140 596 90 16 re 50 560 90 36 re 140 560 90 36 re S "
    table = "| Part | State |\n| --- | --- |\n| The north footing | Sound |"
    assert after_opening("".join(shown(*cell) for cell in cells) + grid) == table


def test_headings_lists_and_code():
    drawn = shown("1 Tides", 50, 740, size=14) + shown("1.1 Method", 50, 720, font="B") + OPENING
    drawn += shown("• Measure it.", 60, 670) + shown("• At noon.", 75, 656) + shown("• Write it down.", 60, 642)
    drawn += shown("if high:", 60, 610, font="M") + shown("wait(1,   2)", 84, 598, font="M")
    marked = (
        "# 1 Tides\n\n## 1.1 Method\n\nThe survey of the harbour wall gave these results.\n\n"
        "- Measure it.\n  - At noon.\n- Write it down.\n\n```\nif high:\n    wait(1,   2)\n```"
    )
    assert read(drawn) == marked
    assert not set("#`") & set(read(drawn, layout="plain"))


def test_korean_words_that_a_line_break_split():
    text = (
        "항구 협회는 어제 저녁 낡은 방파제의 보수 문제를 논의했다. 현장을 조사한 기술자는 기초가 튼튼하다고 설명했다."
    )
    lines = [text[k : k + 17].strip() for k in range(0, len(text), 17)]
    assert read("".join(column(lines, font="U", step=16))) == text


def test_a_page_on_its_side_and_vertical_writing():
    lines = textwrap.wrap(PROSE[0], 70)
    assert read("".join(shown(line, 100 + 12 * k, 90, matrix="0 1 -1 0") for k, line in enumerate(lines))) == PROSE[0]
    drawn = (shown(chr(65 + k), 400 - 16 * (k // 9), 600 - 10 * (k % 9), font="K") for k in range(26))
    assert read("".join(drawn)) == "".join(map(chr, range(0x3041, 0x3041 + 26)))


def test_pages_without_a_text_layer_are_accounted_for():
    page, stamp = (
        "".join(column(textwrap.wrap(PROSE[0], 90))),
        shown("Downloaded from the town library", 50, 20, size=7),
    )
    write("in/mixed.pdf", drawn_pdf([page, "", SCAN, SCAN + stamp, SCAN + OPENING]))
    write("in/scan.pdf", drawn_pdf([SCAN + stamp] * 3))
    run = Finished("in", ["clean_book"])
    assert json.loads(run.kept[0]["metadata"]) == {"pages": 5, "pages_without_text": [3, 4]}
    assert run.reasons == ["no_text_layer"] * 2 and "2 of its 5 pages have no text (3-4)" in run.removed[0]["detail"]


def test_a_paper_with_a_garbled_text_layer_goes():
    lines = textwrap.wrap(PROSE[0].translate(str.maketrans("eao", "#$%")), 40)
    assert Finished(write("a.pdf", drawn_pdf(["".join(column(lines, font="U"))])), preset="papers").reasons == [
        "garbled"
    ]


@pytest.mark.parametrize("seed", range(30))
def test_no_word_of_a_page_is_lost_or_repeated_however_it_is_laid_out(seed):
    rng = random.Random(seed)
    places = rng.sample([(60 + 48 * i, 200 + 14 * j) for i in range(10) for j in range(30)], rng.randrange(5, 200))
    places = sorted(places, key=lambda place: (-place[1], place[0])) if seed % 2 else places
    words = [f"{rng.choice('wW')}{k}q" for k in range(len(places))]
    styles = ({"size": rng.choice([6, 10, 10, 13]), "font": rng.choice("FFBM")} for _ in places)
    drawn = "".join(shown(word, *place, **style) for word, place, style in zip(words, places, styles, strict=True))
    drawn += "".join(f"{57 + 48 * rng.randrange(8)} {196 + 14 * rng.randrange(25)} 96 42 re S " for _ in range(seed))
    text = read(drawn)
    assert [text.count(word) for word in words] == [1] * len(words)


def test_numbered_items_in_a_second_column_keep_their_numbers():
    items = [f"Lift the stones of course {name} and set them again." for name in "ABCDE"]
    right = (shown(f"{k}.", 310, 700 - 14 * k) + shown(item, 335, 700 - 14 * k) for k, item in enumerate(items, 1))
    text = read("".join(column(textwrap.wrap(PROSE[0], 45))) + "".join(right))
    assert text == f"{PROSE[0]}\n\n" + "\n".join(f"{k}. {item}" for k, item in enumerate(items, 1))


def test_an_underscore_that_is_drawn_as_a_rule():
    assert after_opening(shown("low", 50, 600) + "65.5 600 m 69.5 600 l S " + shown("tide", 70, 600)) == "low_tide"


def test_footnotes_and_headings_that_recur_by_chance_stay():
    pages = ["".join(column(textwrap.wrap(PROSE[k % 4], 90), top=660)) for k in range(12)]
    for k in range(12):
        pages[k] += shown(str(k + 1), 50, 104, size=6) + shown("Ibid.", 60, 100, size=8)
        pages[k] += shown("Remarks", 50, 720) * (k % 4 == 0)
    text = read(*pages)
    assert text.count("Remarks") == 3 and all(f"[{k}] Ibid." in text for k in range(1, 13))
