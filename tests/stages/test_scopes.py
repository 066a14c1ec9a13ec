import json
import math
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pytest
from demo_crawl import article
from hypothesis import given
from hypothesis import strategies as st
from support import Finished, files, texts_after, write
from variant_texts import MARKDOWN, PLAIN

import corpusmill as cm
from corpusmill.stages.dedup.scopes import ALWAYS_STAYS, NEVER_CANONICAL

DEDUPLICATORS = ["exact_dedup", "minhash", "simhash", "line_dedup", "substring_dedup"]


@cm.score
def stars(metadata):
    return metadata["stars"]


@pytest.mark.parametrize("stage", DEDUPLICATORS)
def test_within_a_metadata_field(stage):
    docs = [{"id": k, "text": article(0), "dump": dump} for k, dump in enumerate(["a", "b", "a", "b"])]
    assert cm.curate(docs, [{stage: {"within": "dump"}}]).kept["id"].to_pylist() == ["0", "1"]
    assert cm.curate(docs, [stage]).kept["id"].to_pylist() == ["0"]


def test_within_a_field_that_no_document_has():
    with pytest.raises(cm.RecipeError, match='"dmup", which no document has'):
        cm.curate([{"text": "a", "dump": 1}], [{"minhash": {"within": "dmup"}}])


def test_within_a_source():
    path = write("a.jsonl", ["same", "same"])
    run = Finished(cm.Recipe(sources={"a": path, "b": path}, stages=[{"exact_dedup": {"within": "source"}}]))
    assert [row["origin"] for row in run.kept] == ["a/a.jsonl#1", "b/a.jsonl#1"]


@pytest.mark.parametrize("stage", DEDUPLICATORS)
def test_against_an_earlier_corpus(stage, small_shards):
    Finished(write("old.jsonl", [{"id": f"old-{k}", "text": article(k // 2)} for k in range(20)]), output="earlier")
    before, stages = files("earlier/corpus"), [{stage: {"against": "earlier"}}]
    run = Finished(write("new.jsonl", [article(3), article(50), article(9)]), stages)
    assert run.texts == [article(50)] == texts_after([article(3), article(50)], stages)
    assert files("earlier/corpus") == before and list(run.summary.funnel) == ["s"]
    if stage in DEDUPLICATORS[:3]:
        assert [row["duplicate_of"] for row in run.removed] == ["old-6", "old-18"]
    Finished(write("old.jsonl", [article(50)]), output="earlier")
    assert Finished("new.jsonl", stages).texts == [article(3), article(9)]


@pytest.mark.parametrize("stage", ["minhash", "simhash"])
def test_against_a_corpus_in_the_plain_layout(stage):
    Finished(write("old.jsonl", [PLAIN]), output="earlier")
    assert texts_after([MARKDOWN, article(0)], [{stage: {"against": "earlier", "threshold": 1}}]) == [article(0)]


def test_a_corpus_that_cannot_be_compared_says_why():
    def refused(message, output="out", **options):
        write(
            "r.yaml",
            json.dumps({"sources": {"s": "a.jsonl"}, "stages": [{"minhash": {"against": "earlier", **options}}]}),
        )
        with pytest.raises(cm.RecipeError, match=message):
            cm.run("r.yaml", output=output)

    write("a.jsonl", ["one"])
    refused("no corpus/manifest.json")
    Finished("a.jsonl", output="earlier")
    refused("which this run would replace", output="earlier")
    refused("within cannot be combined with against", within="source")
    Path("earlier/corpus/data/train/part-00000.parquet").unlink()
    refused("lacks data/train/part-00000.parquet")
    write("earlier/corpus/manifest.json", '{"format_version": 99, "outputs": []}')
    refused("format 99")


def test_by_url():
    docs = [
        {"text": str(k), "url": url}
        for k, url in enumerate(["https://a.example/", "https://a.example/#top", None, None])
    ]
    assert texts_after(docs, [{"exact_dedup": {"by": "url"}}]) == ["0", "2", "3"]


@pytest.mark.parametrize("stage", DEDUPLICATORS[:3])
def test_keep_the_best_of_a_score(stage):
    docs = [{"id": k, "text": article(0), "stars": value} for k, value in enumerate([None, 1, 5, 5])]
    result = cm.curate(docs, [stars, {stage: {"keep": "stars"}}])
    assert result.kept["id"].to_pylist() == ["2"] and result.removed["duplicate_of"].to_pylist() == ["2"] * 3
    with pytest.raises(cm.RecipeError, match="no earlier stage makes"):
        cm.curate(docs, [{stage: {"keep": "stars"}}])


@pytest.mark.parametrize("stage", DEDUPLICATORS[:3])
@pytest.mark.parametrize(
    "scores",
    [
        (20240103, 20240105),
        (2**53 - 2, 2**53 - 1),
        (0.1, 0.1 + 2e-17),
        (-1e300, -1e299),
        (1e308, math.inf),
        (None, -math.inf),
    ],
)
def test_scores_rank_exactly(stage, scores):
    @cm.score
    def merit(id):
        return scores[int(id)]

    docs = [{"id": k, "text": article(0)} for k in range(2)]
    assert cm.curate(docs, [merit, {stage: {"keep": "merit"}}]).kept["id"].to_pylist() == ["1"]


@given(st.lists(st.none() | st.floats(allow_nan=False)) | st.lists(st.none() | st.integers(-(2**62), 2**62)))
def test_ranks_are_in_the_order_of_the_scores(scores):
    shard = SimpleNamespace(is_reference=False, is_pinned=False, column=lambda name: pa.array(scores))
    ranks = cm.stages.MinHash(keep="merit").ranks(shard)
    order = sorted(range(len(scores)), key=lambda k: (scores[k] is None, -(scores[k] or 0)))
    assert ranks.argsort(kind="stable").tolist() == order and all(
        ALWAYS_STAYS < rank < NEVER_CANONICAL for rank in ranks
    )


def test_keep_the_longest_along_a_chain_that_runs_backwards(small_shards):
    words = [f"w{k:04}" for k in range(1000)]
    texts = [" ".join(words[7 * k : 7 * k + 100]) + "!" * k for k in range(40)]
    run = Finished(write("a.jsonl", texts), [{"minhash": {"keep": "longest", "bands": 64, "rows": 4}}])
    assert run.texts == texts[1::2]
