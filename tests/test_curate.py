import gc

import datasets
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from demo_crawl import article
from support import Finished, write

import corpusmill as cm

RECORDS = [
    {"id": "a", "text": "one  two", "n": 1},
    {"id": "b", "text": None, "n": 2},
    {"id": "c", "text": "one two", "n": 3},
]
KINDS = {
    "dicts": list,
    "generator": iter,
    "arrow": pa.Table.from_pylist,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "datasets": lambda records: datasets.Dataset.from_list(records[::-1]).select([2, 1, 0]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table(kind):
    result = cm.curate(KINDS[kind](RECORDS), ["normalize", cm.stages.MinHash(threshold=0.8)])
    assert result.kept.select(["id", "text", "metadata"]).to_pylist() == [
        {"id": "a", "text": "one two", "metadata": '{"n":1}'}
    ]
    assert result.removed.select(["id", "duplicate_of"]).to_pydict() == {"id": ["b", "c"], "duplicate_of": [None, "a"]}
    assert RECORDS[0] == {"id": "a", "text": "one  two", "n": 1}


def test_a_generator_may_reuse_its_record():
    def records(record):
        for k in range(50):
            record["text"] = f"text {k}"
            yield record

    assert cm.curate(records({})).kept["text"].to_pylist() == [f"text {k}" for k in range(50)]


def test_the_callers_garbage_collection_is_left_as_it_was():
    before = gc.get_threshold()
    cm.curate(["one"])
    with pytest.raises(cm.RecipeError):
        cm.curate(["one"], ["no_such_stage"])
    assert gc.get_threshold() == before


def test_no_documents_and_odd_ones():
    assert len(cm.curate([], "web").kept) == 0
    assert cm.curate(["fine", "half \ud83d", None], []).removed["reason"].to_pylist() == ["bad_encoding", "bad_record"]


@pytest.mark.parametrize(
    ("docs", "message"), [("text", "Pass a list"), ([{"content": "a"}], "Set text_field: content")]
)
def test_mistakes(docs, message):
    with pytest.raises(cm.RecipeError, match=message):
        cm.curate(docs, ["pii"])


def test_curate_decides_as_run_does():
    texts, stages = [article(seed % 9, paragraphs=1 + seed % 5) for seed in range(60)], ["gopher_quality", "minhash"]
    run, result = Finished(write("a.jsonl", texts), stages), cm.curate(texts, stages)
    assert (result.kept["text"].to_pylist(), result.removed["reason"].to_pylist()) == (run.texts, run.reasons)


def test_an_option_of_run_is_refused_by_name():
    with pytest.raises(cm.RecipeError, match=r'curate has no option "workers".*corpusmill\.run'):
        cm.curate(["a"], ["pii"], workers=2)
