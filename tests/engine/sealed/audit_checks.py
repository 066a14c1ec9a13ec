"""The commands that look into a run, on S3. test_sealed.py runs these."""

import pytest
from demo_crawl import article

import corpusmill as cm
from corpusmill.audit.published import Published
from corpusmill.audit.review.documents import draw
from corpusmill.audit.review.labels import Labels


@pytest.mark.parametrize("format", ["parquet", "jsonl.zst"])
def test_a_run_is_explained_reviewed_and_checked_where_it_lies(place, format):
    sources = {"s": {"path": f"{place.url}/in", "license": "MIT"}}
    stages = ["language", "gopher_quality", "exact_dedup", {"holdout": {"share": 0.1}}]
    recipe = cm.Recipe(sources=sources, stages=stages, document_format=format, budget={"parameters": 100})
    cm.run(recipe, output=(out := f"{place.url}/out"), workers=1)
    assert cm.explain(out, "s/a.jsonl#151")[0].twin.origin == "s/a.jsonl#1"
    assert not cm.diff(out, out).moves
    run = Published(out)
    Labels(run).save("first", draw(run, 1)[0], "bad")
    cm.report(out)
    assert b"of kept documents are bad" in place.files("out/audit")["report.html"]
    assert [result.item for result in cm.check(out, workers=1).items if result.cure] == ["review"]


def test_a_remote_file_is_sampled_by_ranges(place):
    place.put("large.jsonl", [article(seed) for seed in range(3000)])
    found = cm.preview(cm.Recipe(sources={"s": f"{place.url}/large.jsonl"}), sample=300_000)
    assert found.sample.read < 600 and found.forecast.records == pytest.approx(3000, rel=0.05)
