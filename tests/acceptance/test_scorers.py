"""The learned scorers on real Korean text. Skipped where the public data is absent."""

from pathlib import Path

import pytest
import scorers
from public_data import DATA, texts

import corpusmill as cm

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the public data is absent")


def test_the_classifier_finds_profanity():
    report = cm.train.classifier(DATA / "toxicity/ko_curse.jsonl.zst", "model.npz", label_field="toxic")
    assert report.held_out["auc"] > 0.89 and report.languages == ("ko",)


def test_a_model_of_wikipedia_tells_news_from_the_same_words_shuffled():
    model = scorers.trained_ngram(Path(), "ko_wikipedia")
    assert scorers.shuffle_auc(model, texts("text/ko_news", fitting=False)) >= 0.95
