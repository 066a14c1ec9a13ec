"""These run the real multilingual model, and are skipped without the `embeddings` extra."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from demo_crawl import article
from support import CASES, texts_after, write

import corpusmill as cm
from corpusmill.models import hub
from corpusmill.models.embedding import MULTILINGUAL

pytestmark = pytest.mark.skipif(not find_spec("sentence_transformers"), reason="the embeddings extra is absent")

TEXTS = [
    "The village library opened last spring in an old warehouse.",
    "Heavy rain is expected along the coast tomorrow.",
    "Last spring, the village's library was opened in an old warehouse.",
    "마을 도서관은 지난봄에 오래된 창고에서 문을 열었다.",
]


def test_paraphrases_and_translations_go():
    result = cm.curate(TEXTS, [{"semantic_dedup": {"threshold": 0.8}}])
    assert result.kept["text"].to_pylist() == TEXTS[:2]
    assert result.removed["duplicate_of"].to_pylist() == ["docs#1"] * 2
    assert texts_after(TEXTS, [{"semantic_dedup": {"threshold": 0.8, "keep": "longest"}}]) == TEXTS[1:3]


def test_copies_meet_in_one_of_many_clusters():
    texts = [article(seed, paragraphs=1) for seed in range(40)]
    assert texts_after(texts * 2, [{"semantic_dedup": {"threshold": 0.999, "cluster_documents": 10}}]) == texts


def test_a_rephrased_item_is_found_only_with_embeddings():
    rephrased = (
        "After the great flood in the made-up realm of Varnel, what guild alone was allowed to fix the port's clocks?"
    )
    texts, stage = [f"{article(0)}\n{rephrased}\n{article(1)}", article(2)], {"against": CASES / "decontam_eval.jsonl"}
    assert texts_after(texts, [{"decontaminate": stage}]) == texts
    assert texts_after(texts, [{"decontaminate": stage | {"embeddings": True}}]) == texts[1:]


def test_a_model_folder_is_found_beside_the_recipe():
    write("project/a.jsonl", [*TEXTS, TEXTS[0]])
    Path("project/encoder").symlink_to(hub.folder(MULTILINGUAL))
    leaks = {"against": str(CASES / "decontam_eval.jsonl"), "embeddings": True, "model": "encoder"}
    stages = [{"decontaminate": leaks}, {"semantic_dedup": {"model": "encoder", "threshold": 0.999}}]
    recipe = write("project/r.yaml", json.dumps({"sources": {"s": "a.jsonl"}, "stages": stages}))
    assert cm.run(recipe, output="out").kept == len(TEXTS)
