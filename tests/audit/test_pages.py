"""The report, in a real browser."""

import re
from pathlib import Path

import pytest
from auditing import MARKUP, finished, written_recipe
from support import write

import corpusmill as cm
from corpusmill.audit.report import report


@pytest.fixture
def visit(browser):
    """Opens a page. Any error in its console, or request for another address, fails the test."""
    problems, contexts = [], []

    def open_page(address, **options):
        def only_itself(route):
            if route.request.url == address:
                return route.continue_()
            problems.append(route.request.url)
            return route.abort()

        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.route("**/*", only_itself)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert problems == []


def address(output):
    return (output / "audit/report.html").absolute().as_uri()


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")


def test_the_slider_foretells_what_its_setting_keeps(out, visit):
    page = visit(address(out))
    unfold(page)
    panel = page.locator(".rule", has_text=re.compile(r"^\s*words ≥.*· ko", re.DOTALL)).first
    before = panel.locator(".en [data-slot=keeps]").inner_text()
    panel.locator("input").focus()
    for _ in range(15):
        page.keyboard.press("ArrowRight")
    option, value = panel.locator(".setting").inner_text().removeprefix("--set ").split("=")
    summary = cm.run(written_recipe(shared=[]), output="moved", settings={option: int(value)})
    assert int(before) > int(panel.locator(".en [data-slot=keeps]").inner_text()) == summary.languages["ko"] > 0
    assert option == "gopher_quality.min_words.ko" and summary.languages["en"] >= 70


def test_without_scripts_the_limits_are_whole_sentences_and_no_control_is_dead(out, visit):
    page = visit(address(out), java_script_enabled=False)
    shown = page.locator("#rules").inner_text()
    assert re.search(r"At [\d.]+, this stage passes \d+ of these \d+ documents", shown) and "Scripts are off" in shown
    assert re.search(r"--set gopher_quality\.\w+\.en=[\d.]+", shown)
    assert not page.locator("input:visible, button:visible, .chart:visible").count()


def test_a_call_out_opens_on_its_groups_documents(out, visit):
    called_out = visit(address(out)).locator(".hit:has(summary b:text-is('thin.example'))")
    assert "about the item" not in called_out.inner_text()
    called_out.locator("summary").click()
    assert called_out.inner_text().count("Call <PHONE> about the item") == 3


@pytest.mark.parametrize("text", ["Free porn videos and xxx clips.", "무료 야동 사이트 모음입니다."])
def test_explicit_text_is_folded_away_whatever_removed_it(visit, text):
    write("in.jsonl", [text, text, "A plain short note."])
    cm.run(cm.Recipe(sources={"s": "in.jsonl"}, stages=["exact_dedup", "gopher_quality"]), output="out", workers=1)
    page = visit(address(Path("out")))
    page.evaluate("document.querySelectorAll('details:not(.explicit)').forEach((each) => (each.open = true))")
    assert text not in page.locator("main").inner_text() and "A plain short note." in page.locator("main").inner_text()
    page.locator("#examples .explicit summary").click()
    assert text in page.locator("#examples").inner_text()


def test_the_korean_page_has_korean_titles_and_warnings(visit):
    write("in.jsonl", ["Too short."] * 30)
    cm.run(cm.Recipe(sources={"s": "in.jsonl"}, stages=["gopher_quality"]), output="out", workers=1)
    page = visit(address(Path("out")), locale="ko-KR")
    assert page.locator("h1").inner_text() == "s 코퍼스" and page.locator("#mixture h3").inner_text() == "토큰 예산"
    assert page.locator(".warning").first.inner_text().startswith("s의 문서 30건 가운데 30건이 제거되었습니다.")


def test_the_language_follows_the_browser_the_button_and_the_option(out, visit):
    page = visit(address(out), locale="ko-KR")
    assert page.locator("#funnel h2").inner_text() == "단계별 통과"
    page.click("#language")
    assert page.locator("#funnel h2").inner_text() == "Funnel"
    report(out, language="ko")
    assert visit(address(out), locale="en-GB").locator("#funnel h2").inner_text() == "단계별 통과"


def test_the_report_fits_a_phone_in_the_dark_and_markup_stays_text(visit):
    out = finished(source="<img src=x onerror=alert(1)>", card={"name": MARKUP})
    page = visit(address(out), viewport={"width": 360, "height": 700}, color_scheme="dark")
    unfold(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", background))) < 50
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
    assert "<script>document.title='run'</script>" in page.locator("main").inner_text()
