import argparse
import unicodedata
from pathlib import Path

import ftfy
import pytest
from demo_crawl import article
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from support import cases, reasons_after, texts_after

import corpusmill as cm
from corpusmill.text.scanning.scan import LONGEST_SCAN
from corpusmill.text.tidy import CODE_PAGES

CHINESE = "村里的图书馆去年春天在旧仓库里开馆了。起初来的人很少，后来居民们陆续把家里的书搬了过来。"


@pytest.mark.parametrize("case", cases("prose_normalize") + cases("code_normalize"), ids=lambda case: case["id"])
def test_normalize_cases(case):
    assert texts_after([case["text"]], ["normalize"]) == [case["expect"].get("text", case["text"])]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("  a   b \u00a0c \n\n\n\n  d\u200b\t \n", {}, "a b c\n\n  d"),
        ("한국어".encode().decode("latin-1") + "\n그대로", {}, "한국어\n그대로"),
        ("Tom &amp;amp; Jerry&nbsp; &#54620; &nosuch;", {}, "Tom & Jerry 한 &nosuch;"),
        ("It\x92s 1880\x961887\x85 \x93so\x94\x81", {}, "It’s 1880–1887… “so”"),
        ("It’\x80\x99s â€œfallâ€ again", {}, "It’s “fall” again"),
        ("한국 It\x92s", {"mojibake": False}, "한국 It’s"),
        ("So  $a  \\le b$ costs $5  or $6,\ufdd0 `a  b`", {}, "So $a  \\le b$ costs $5 or $6,\ufdd0 `a  b`"),
        ("a\r\n```\r\n b \r\n```\r\n", {"nfkc": True}, "a\n```\n b \n```"),
        ("\n  - a\n  - b  c\n      - d", {}, "  - a\n  - b c\n      - d"),
        ("The HTML entity &lt; is a sign.", {}, "The HTML entity &lt; is a sign."),
        ("x = f(y)  # It\x92s &amp;\n", {}, "x = f(y)  # It’s &amp;\n"),
        ("cafÃ© &amp;", {"mojibake": False, "entities": False}, "cafÃ© &amp;"),
        ("Ａ① 10⁸ H₂O 1½ “a” – b", {"nfkc": True, "quotes": True, "dashes": True}, 'A1 10⁸ H₂O 1½ "a" - b'),
    ],
)
def test_normalize(text, options, expected):
    assert texts_after([text], [{"normalize": options}]) == [expected]


SOUND = [
    "Größere Schäden im Frühjahr",
    "L’été, c’est déjà là",
    "Привет, как дела? Її ім’я",
    "한국어 문장",
    "Ελληνικά «νέα»",
]


@pytest.mark.parametrize("page", CODE_PAGES)
def test_normalize_finds_the_mojibake_that_ftfy_does(page):
    misread = [text.encode().decode(page, "replace") for text in SOUND]
    repairable = [text for text, sound in zip(misread, SOUND, strict=True) if ftfy.fix_encoding(text) == sound]
    assert repairable
    assert texts_after(repairable + SOUND, ["normalize"]) == [*map(ftfy.fix_encoding, repairable), *SOUND]


def test_mojibake_is_repaired_all_along_a_long_line():
    text = "Le café est ouvert, 한국어 à côté. " * 2000 + "Fin"
    assert texts_after([text.encode().decode("latin-1")], ["normalize"]) == [text]


@pytest.mark.parametrize("separator", [" ", "\n", ""])
def test_a_text_of_several_megabytes_is_repaired_and_composed_throughout(separator):
    text = separator.join(["한국어&café"] * 90_000)
    damaged = unicodedata.normalize("NFD", text).replace("&", "&amp;")
    assert texts_after([damaged], ["normalize"]) == [text]


def test_a_document_that_is_edited_away_gets_a_ledger_row():
    assert reasons_after(["\x00\x01"], ["normalize"]) == ["empty"]


@pytest.mark.parametrize("kind", ["code", "web"])
def test_code_keeps_its_bytes_through_the_prose_stages(kind):
    source = Path(argparse.__file__).read_text(encoding="utf-8")
    stages = ["extract", "normalize", "clean_lines", "gopher_repetition", "gopher_quality", "c4", "fineweb_quality"]
    assert texts_after([source], stages, kind=kind) == [source]


def test_language_labels():
    texts = [
        article(0),
        article(0, "ko"),
        unicodedata.normalize("NFD", article(0, "ko")),
        CHINESE,
        "!!! 123",
        article(0).upper(),
    ]
    assert cm.curate(texts, ["language"]).kept["language"].to_pylist() == ["en", "ko", "ko", "zh", "und", "en"]
    restricted = cm.curate(texts, [{"language": {"keep": "ko"}}])
    assert restricted.removed["detail"].to_pylist() == ["en", "zh", "und", "en"]


def test_a_threshold_for_one_language():
    stage = {"language": {"thresholds": {"en": 1}}}
    assert cm.curate(["the first document", "첫 번째 문서"], [stage]).kept["language"].to_pylist() == ["und", "ko"]


def test_the_language_kernel_equals_the_library():
    texts = [
        *(article(0, "ko", 1)[:size] for size in range(8, 60, 5)),
        "Der Hund schläft",
        "Ovo je kuća moje bake",
        "Ово је кућа",
        "la casa blanca",
        "kissa istuu",
    ]
    library, kept = (
        LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True),
        cm.curate(texts, [{"language": {"threshold": 0}}]).kept,
    )
    for text, row in zip(texts, kept.to_pylist(), strict=True):
        label, score = library.classify(text)
        assert (row["language"], row["scores"]["language_score"]) == (label, pytest.approx(score, abs=0.01))


@pytest.mark.parametrize(
    "line",
    [
        "12345", "3 likes", "조회수 1,204", "Sign in", "Read more...", "SUBSCRIBE TO OUR LETTER", "Menu",
        "Home | Boats | Tides | Contact us", "Home > Boats > Sails", "이전\n다음",
        "We use cookies to improve your experience on our site.", "홍길동 기자 gildong@news.example", "[가상일보=홍길동 기자]",
        "<저작권자 ⓒ 가상일보, 무단 전재 및 재배포 금지>", "Copyright © 2020 The Example Post. All rights reserved.",
    ],
)  # fmt: skip
def test_clean_lines_removes(line):
    assert texts_after([f"{article(0)}\n{line}", article(1)], ["clean_lines"]) == [article(0), article(1)]


@pytest.mark.parametrize(
    "line",
    [
        "History", "감사합니다.", "Bakers use cookies to test an oven.", "1990 12.5 13.1", "    x = f(y)", "KBS와 MBC",
        "그는 어제 홍길동 기자를 만났다.", "법원은 무단 전재를 금지하는 조항이 정당하다고 보았다.", "简介", "Sign in to the ship's log.",
        "FAQ\nWhy?", "공사는 가을에 끝난다 All rights reserved.",
        "Use this credit line:\n\nCopyright © 2011 by the Harbour Society.",
        "Copyright (c) 2014 The Harbour Society and the persons named as the\ndocument's authors.",
        "© Harbour Photos " + "The wall was mended in the spring of that year. " * 3,
        "Home | Away | Score",
        "For the stall we use ginger cookies and butter.", "We use almond cookies for the crust.",
        'Banners say "We use cookies to improve our site".', "ⓒ 빛은 파동의 성질을 가진다.", "질문하는 기자", "1. Sign in",
        "The author sold the film. She kept the book, with all rights reserved.", "I would like to read more...",
        "Those who liked the first chapter of this long book will want to\nread more...",
    ],
)  # fmt: skip
def test_clean_lines_keeps(line):
    text = f"{article(0)}\n{line}\n{article(1)}"
    assert texts_after([text], ["clean_lines"]) == [text]


@pytest.mark.parametrize("dateline", ["(서울=가상뉴스) 홍길동 김철수 기자 = ", "[가상일보 홍길동 기자] "])
def test_clean_lines_cuts_datelines(dateline):
    assert texts_after([dateline + article(0, "ko")], ["clean_lines"]) == [article(0, "ko")]


def test_clean_lines_keeps_the_sentence_before_a_copyright_notice():
    assert texts_after(
        [article(0, "ko") + "\n끝났다. <저작권자 ⓒ 가상일보, 무단 전재 및 재배포 금지>"], ["clean_lines"]
    ) == [article(0, "ko") + "\n끝났다."]


def test_clean_lines_drops_what_is_mostly_boilerplate():
    assert reasons_after(["Home\nNews\nSport\nWeather"], ["clean_lines"]) == ["mostly_boilerplate"]


def test_a_document_longer_than_a_scan_keeps_its_end():
    body = "\n\n".join([article(0, "ko")] * 8000)
    assert len(body.encode()) > LONGEST_SCAN
    assert texts_after([f"Sign in\n{body}", article(1)], ["clean_lines"]) == [body, article(1)]


@pytest.mark.parametrize("line", ["www.harbour.example", "감사합니다", "- Lime", "## Notes"])
def test_clean_lines_keeps_a_last_line_that_says_something(line):
    text = f"{article(0)}\n{line}"
    assert texts_after([text], ["clean_lines"]) == [text]


def test_each_document_is_cleaned_as_it_would_be_alone():
    texts = ["Write to us about the long list of repairs at this address:", "© 2020 The Example Post and its staff",
             "Boats", f"{article(0)}\nMenu", "read more", "```\nopen", "Sign in\n$a", "b$  c", "|", "| --- |"]  # fmt: skip
    stages = ["normalize", {"clean_lines": {"drop": False}}]
    assert texts_after(texts, stages) == [alone for text in texts for alone in texts_after([text], stages)]
