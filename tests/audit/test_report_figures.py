"""What the report says of a run is true, whole or marked as cut, and fit to mail."""

import html
import re
from pathlib import Path

import pytest
from auditing import finished
from demo_crawl import article
from in_process import printed
from support import write

import corpusmill as cm
from corpusmill.audit.pages.messages import in_korean
from corpusmill.audit.published import Published
from corpusmill.errors import CorpusmillError


def shown(output, section):
    """Return the English text of a section of the report."""
    page = Path(output, "audit/report.html").read_text(encoding="utf-8")
    body = page.partition(f'<section id="{section}">')[2].partition("</section>")[0]
    english = re.sub(r'<span class="ko">(?:<span.*?</span>|.)*?</span>', "", body)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", english)).split())


def run(records, stages):
    write("in.jsonl", records)
    return cm.run(cm.Recipe(sources={"s": "in.jsonl"}, stages=stages), output="out", workers=1)


@pytest.mark.parametrize("most", [60, 7])
@pytest.mark.usefixtures("small_shards")
def test_every_site_that_lost_everything_is_called_out_with_its_own_documents(monkeypatch, most):
    monkeypatch.setattr("corpusmill.audit.profile.groups.MOST_HITS", most)
    good = [{"url": f"https://good.example/{k}", "text": article(k)} for k in range(250)]
    thin = [{"url": f"https://thin{k % 9}.example/{k}", "text": f"Buy item {k}."} for k in range(108)]
    run(good + thin, ["gopher_quality"])
    profile = Published("out").findings.survey
    sites = [hit for hit in profile.hits if hit.by == "site"]
    assert len(sites) == min(most, 9)
    for hit in sites:
        assert [(hit.group in each.url, each.reason) for each in hit.examples] == [(True, "too_few_words")] * 3
        assert hit.examples[0].text in shown("out", "survival")
    assert "4 more groups" in shown("out", "survival")  # with the shortest documents, there are ten
    assert ("3 more are not shown" in shown("out", "survival")) == (most == 7)


def test_a_clusters_document_is_not_said_to_stay_if_a_later_stage_removed_it():
    first = article(4, "en", 8)
    near = first.replace(" in 1", " in the year 1", 1)
    run(
        [{"id": "first", "text": first + " More."}, {"id": "a", "text": near}, {"id": "b", "text": near}],
        ["exact_dedup", "minhash"],
    )
    clusters = {each.twin.id: each.twin.removed_by for each in Published("out").findings.survey.clusters}
    assert clusters == {"a": "minhash", "first": None}
    assert shown("out", "duplicates").count("Kept by this stage, but minhash removed it later (near_duplicate)") == 1


def test_the_funnel_adds_up_and_says_where_its_reasons_are_cut():
    write("many.py", MANY_REASONS)
    run(["x" * length for length in range(1, 31)], ["many:Lengths"])
    funnel = shown("out", "funnel")
    assert len(re.findall(r"under_\d+ −1", funnel)) == 15 and "5 more reasons −5" in funnel
    assert "In all 66.7% of 30 removed −20 10" in funnel


MANY_REASONS = """
import pyarrow.compute as pc
from corpusmill.extend import Columns, Filter, Limit

class Lengths(Filter):
    uses = Columns(measures=("chars",))

    def compute(self, batch):
        return {"chars": pc.utf8_length(batch["text"])}

    def limits(self):
        return [Limit("chars", f"under_{least}", at_least=least) for least in range(2, 22)]
"""


def test_dates_are_shown_as_dates():
    records = [{"id": f"d{year}", "text": "A text.", "date": f"{year}-03-04"} for year in range(2010, 2020)]
    run(records, [{"select": {"by": "metadata.date", "at_least": "2015-01-01"}}])
    everything = shown("out", "rules") + shown("out", "examples") + printed("explain", "out", "d2014")
    assert "value ≥ 2015-01-01" in everything and "(value 2014-03-04, limit 2015-01-01)" in everything
    assert not re.search(r"20,\d{3},\d{3}", everything)


def test_the_language_is_kept_for_later_runs_until_it_is_given_back_to_the_browser():
    def after_a_run():
        cm.run("recipe.yaml", workers=1)
        return re.search("<html (.*?)>", (out / "audit/report.html").read_text(encoding="utf-8"))[1]

    out = finished(keep_work=True)
    printed("report", out, "--lang", "ko")
    assert after_a_run() == 'lang="ko"'
    write(out / "state/report.json", "{")
    with pytest.raises(CorpusmillError, match="Choose the language again"):
        cm.report(out)
    printed("report", out, "--lang", "auto")
    assert after_a_run() == 'lang="en" data-follows-browser'


def test_the_stored_titles_warnings_and_tables_have_korean():
    write("empty.jsonl", "")
    write("in.jsonl", '{"id": "a", "text": "Short."}\n' * 30 + "{broken\n")
    stages = ["language", "gopher_quality", {"erase": {"ids": ["nobody"]}}]
    cm.run(cm.Recipe(sources={"s": "in.jsonl", "none": "empty.jsonl"}, stages=stages), output="lost", workers=1)
    lost, full = (
        Published("lost"),
        Published(finished(shared=["license", {"decontaminate": {"against": ["quiz.jsonl"]}}])),
    )
    assert len(lost.manifest["counts"]["warnings"]) >= 5
    for each in (lost, full):
        sections = each.findings.sections
        cells = [cell for tables in sections.values() for table in tables for row in table for cell in row]
        messages = [each.findings.title, *each.manifest["counts"]["warnings"], *each.findings.notes, *sections, *cells]
        english = {message for message in messages if re.search("[a-z]{3}", message) and not in_korean(message)}
        assert {message for message in english if "FLOPs" not in message} <= {"Muennighoff", "ids"}


def test_the_table_of_ratings_has_columns_only_for_rated_languages():
    write("a.jsonl", [article(1, "ko"), "Dies ist ein kurzer deutscher Text über die Bibliothek im Dorf. " * 5])
    summary = cm.run(
        cm.Recipe(sources={"a": "a.jsonl"}, stages=["language", {"rating": {"drop": False}}]), output="out"
    )
    (ratings,) = (section for section in summary.sections.values() if section.title == "Ratings")
    assert ratings.tables[0][0][3:] == ["of ko"] and ratings.tables[0][-1][:2] == ["none", "1"]
