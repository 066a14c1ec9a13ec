import math
from collections import Counter
from itertools import pairwise

import pytest
from scoring import articles, scores, shuffled
from support import Finished, reasons_after, write

import corpusmill as cm


def test_weights_follow_the_definition():
    def grams(text):
        return [*text.split(), *pairwise([None, *text.split()])]

    target, texts = ["red fish blue fish"] * 3000, ["red fish", "blue sky", "blue sky blue sky", "fish"]
    wanted, found = (Counter(gram for text in side for gram in grams(text)) for side in (target, texts))

    def weight(gram):
        raw = (found[gram] + 1) / (found.total() + 10_000)
        return math.log((wanted[gram] + 10_000 * raw) / (wanted.total() + 10_000) / raw)

    stage = {"importance": {"target": write("target.jsonl", target)}}
    expected = [sum(map(weight, grams(text))) for text in texts]
    assert scores(texts, stage, language="und") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("language", ["en", "ko"])
def test_resampling_finds_the_target_and_notices_a_new_one(language, small_shards):
    like, unlike = articles(language, 20, 500), shuffled(articles(language, 100, 600))
    foreign = ["これは日本語で書かれた短い文章です。"]
    stages = [
        {"importance": {"target": "target.jsonl"}},
        {"select": {"by": "importance", "documents": 20, "gumbel": 1}},
    ]
    write("docs.jsonl", unlike + like + foreign), write("target.jsonl", articles(language, 200))
    run = Finished("docs.jsonl", stages)
    assert run.texts == like + foreign and run.summary.reports["importance"]["unscored"] == {"ja": 1}
    write("target.jsonl", unlike[:20] * 10)
    assert Finished("docs.jsonl", stages).texts == unlike[:20] + foreign


def test_short_documents_can_be_removed_and_a_bad_target_is_refused():
    stage = {"importance": {"target": write("target.jsonl", articles()), "min_pieces": 20}}
    assert reasons_after([*articles(count=2), "The ferry crew opened the reading room."], [stage]) == ["too_short"]
    with pytest.raises(cm.RecipeError, match="Set text_field: content"):
        cm.curate(["a"], [{"importance": {"target": write("other.jsonl", [{"content": "a"}])}}])
    with pytest.raises(cm.RecipeError, match="is a web page"):
        cm.curate(["a"], [{"importance": {"target": write("page.html", "<p>a</p>")}}])
