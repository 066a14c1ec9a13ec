"""The report and the review page, in a real browser."""

import re
import shutil

import pytest
from auditing import MARKUP, finished, reviewing, written_recipe
from support import eventually

import corpusmill as cm
from corpusmill.audit.published import Published
from corpusmill.audit.report import report
from corpusmill.audit.review.labels import Labels

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=[*QUIET, "--no-proxy-server"])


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


def test_a_review_by_keyboard_is_saved_at_once_and_resumes(out, visit):
    def verdicts():
        labelled = Labels(Published(out)).current()
        return [labelled.get(document, {}).get("first") for document in server.documents[:4]]

    with reviewing(out, size=200) as server:
        page = visit(server.url)
        assert page.locator(".text").text_content() == server.documents[0].text
        assert not page.locator(".fate:visible").count()
        for key in ("g", "b", "g", "ArrowLeft", "u", "ArrowRight", "b", "ArrowLeft"):
            page.keyboard.press(key)
        eventually(lambda: page.evaluate("1") and verdicts() == ["good", "bad", None, "bad"])
        assert page.locator(".fate:visible").count() == 1
        playwright.expect(page.locator("#figures")).to_contain_text("95% interval")
        page.reload()
        assert page.locator("[data-slot=place]").inner_text() == "3"
        for place in (k for k, document in enumerate(server.documents) if MARKUP in document.id):
            page.locator("#steps button").nth(place).click()
            assert "onerror" in page.locator(".about").inner_text()
        assert page.locator("img").count() == 0 and page.title() != "run"
