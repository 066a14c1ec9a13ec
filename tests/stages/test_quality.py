import junk
import pytest
from demo_crawl import article
from support import cases, reasons_after, texts_after

import corpusmill as cm

PROSE = article(0)
PUBLISHED = {"rules": "published"}
WORDS = [f"{a}{b}{c}" for a in "bcdfg" for b in "aeiou" for c in "lmnrs"]
MATHS = "\n".join(
    f"Let $a_{k} = \\frac{{{k}}}{{n^2}}$ and $b_{k} \\le {k * 7}$.\n\\[ \\sum_{{i={k}}}^n a_i = {k * k} \\]"
    for k in range(12)
)


@pytest.mark.parametrize(
    ("stage", "text", "reason"),
    [
        ("gopher_quality", "the cat and " * 16 + "dog", "too_few_words"),
        ("gopher_quality", "a to be " * 30, "words_too_short"),
        ("gopher_quality", "the of " + "incomprehensibilities " * 60, "words_too_long"),
        ("gopher_quality", PROSE + " #" * 40, "too_many_hashes"),
        ("gopher_quality", PROSE + " so..." * 40, "too_many_ellipses"),
        ("gopher_quality", "• " + PROSE.replace("\n\n", "\n- "), "too_many_bullets"),
        ("gopher_quality", PROSE.replace(".\n\n", "…\n"), "too_many_ellipsis_lines"),
        ("gopher_quality", PROSE + " 1234" * 60, "too_few_letters"),
        ("gopher_quality", " ".join(WORDS) + " the the", "too_few_stop_words"),
        ("gopher_repetition", PROSE + "\n\nAgain" * 4, "repeated_paragraphs"),
        ("gopher_repetition", PROSE + "\nAgain" * 4, "repeated_lines"),
        ("gopher_repetition", PROSE + " buy now" * 40, "top_2gram"),
        ("gopher_repetition", PROSE + " " + PROSE[:300].replace("\n", " "), "repeated_5grams"),
        ("c4", PROSE + "\nLorem ipsum dolor sit amet.", "lorem_ipsum"),
        ("c4", PROSE + "\nWrite it as { and go on.", "curly_bracket"),
        ("c4", article(0, paragraphs=2), "too_few_sentences"),
        ("fineweb_quality", PROSE.replace(".", ""), "too_few_end_marks"),
        ("fineweb_quality", PROSE + "".join(f"\nOn {word} too." for word in WORDS[:9]), "too_many_short_lines"),
        ("fineweb_quality", PROSE + "\nSee you all there." * 2, "repeated_line_chars"),
        ("fineweb_quality", PROSE.replace("\n", "\n" * 20), "too_many_newlines"),
    ],
    ids=lambda value: value[:24],
)
def test_each_published_rule(stage, text, reason):
    result = cm.curate([PROSE, text], [{stage: PUBLISHED}])
    assert result.removed.select(["origin", "reason"]).to_pylist() == [{"origin": "docs#2", "reason": reason}]


def test_the_ledger_has_the_value_and_the_limit():
    (row,) = cm.curate(["the cat and the dog"], [{"gopher_quality": {"min_words": 80}}]).removed.to_pylist()
    assert (row["stage"], row["value"], row["limit"]) == ("gopher_quality", 5, 80)


def test_c4_edits_lines():
    lines = [
        "Too short.",
        "It has no end mark",
        "It trails off here...",
        "Please enable JavaScript now.",
        "Read our privacy policy.",
    ]
    text = "\n".join([*lines, "  This one stays.[1][citation needed]  ", PROSE])
    assert texts_after([text], [{"c4": PUBLISHED}]) == ["This one stays.\n" + PROSE.replace("\n\n", "\n")]


def test_an_option_holds_for_every_language_and_null_lifts_it():
    texts = [article(0), article(0, "ko"), "the cat and the dog of the house"]
    assert len(texts_after(texts, ["gopher_quality"])) == 2
    assert texts_after(texts, [{"gopher_quality": {"min_words": 500}}]) == []
    assert texts_after(texts, [{"gopher_quality": {"min_words": None}}]) == texts


def test_a_filter_can_tag():
    kept = cm.curate([PROSE, "too short"], [{"gopher_quality": {"drop": False}}]).kept
    assert kept["scores"].to_pylist() == [{"gopher_quality_reason": None}, {"gopher_quality_reason": "too_few_words"}]


def test_good_korean_passes_and_its_decomposed_copy_goes():
    result = cm.curate(cases("korean_quality"), "web")
    assert result.kept.select(["id", "language"]).to_pylist() == [{"id": "ko-prose", "language": "ko"}]
    assert result.removed.select(["stage", "duplicate_of"]).to_pylist() == [
        {"stage": "exact_dedup", "duplicate_of": "ko-prose"}
    ]


@pytest.mark.parametrize("rules", ["fitted", "published"])
def test_single_ngrams_and_blank_lines_are_no_repetition(rules):
    texts = [cases("short_quality")[0]["text"], PROSE.replace("\n\n", "\n \n\n\n \n\n")]
    assert texts_after(texts, [{"gopher_repetition": {"rules": rules}}]) == texts


def test_maths_survives_web_unchanged():
    assert texts_after([MATHS], "web") == [MATHS]


@pytest.mark.parametrize("language", ["en", "ko"])
def test_made_up_junk_goes(language):
    assert len(reasons_after(junk.made_up(language, 150), "web")) == 150
    assert reasons_after([article(seed, language) for seed in range(20)], "web") == []


KOREAN = article(0, "ko")
OUTLINE = """○ 추진 배경
• 하천 수질이 해마다 나빠져 주민의 민원이 늘고 있음
• 정화 시설은 낡아서 더 쓰기 어려운 상태임
• 내년에 시설 세 곳을 새로 짓고 관로를 교체함
• 수질 측정 결과를 달마다 누리집에 공개할 예정
• 사업이 끝나면 악취가 크게 줄어들 것으로 기대됨"""


@pytest.mark.parametrize(
    "text",
    [
        KOREAN.replace(".", ""),
        " ".join(KOREAN.replace(".", "").split()),
        " ".join(KOREAN.split()) + "..",
        OUTLINE,
        "".join(KOREAN.replace(". ", ".").split("\n")),
    ],
    ids=["no full stops", "one line", "trails off", "outline", "no blank after full stops"],
)
def test_korean_sentences_need_no_full_stop(text):
    assert texts_after([text], "web") == [text]


def test_one_line_that_trails_off_is_not_a_page_of_ellipses():
    texts = [" ".join(PROSE.split()) + "..", PROSE.replace(". ", "...\n")]
    assert cm.curate(texts, ["gopher_quality"]).removed["origin"].to_pylist() == ["docs#2"]
    assert reasons_after(texts, [{"gopher_quality": PUBLISHED}]) == ["too_many_ellipsis_lines"] * 2


def printed_bill(width=30):
    """A bill as it is copied from a PDF: wrapped lines, page numbers, and a table with one cell on each line."""
    text, lines = article(3, "ko").replace("\n\n", " ") + " " + article(4, "ko").replace("\n\n", " "), []
    for page, start in enumerate(range(0, len(text), 8 * width), 1):
        lines += [*(text[k : k + width] for k in range(start, start + 8 * width, width)), f"- {page} -"]
    return "\n".join([*lines, "구분", "지급액", *(f"{137 * k:,}" for k in range(3, 90))])


def test_korean_that_was_wrapped_on_printed_pages_is_prose():
    for text in (printed_bill(), printed_bill().replace("\n", "\n\n")):
        assert reasons_after([text], ["fineweb_quality"]) == []


def test_korean_headlines_as_wide_as_a_page_are_not_prose():
    headlines = [f"{k}번 항구의 겨울 정원과 시계탑을 다시 세운 사람들의 기록" for k in range(12)]
    listing = "\n".join(f"{line}\n조회\n{k}\n2024.01.{k + 10}" for k, line in enumerate(headlines))
    # The sentence that follows belongs to another document, so it does not complete the headlines.
    texts = [listing, "\n".join(["목록"] * 30 + headlines), article(1, "ko")]
    assert reasons_after(texts, [{"fineweb_quality": {"max_words_per_sentence": None}}]) == ["not_prose"] * 2
