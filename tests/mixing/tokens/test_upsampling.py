from collections import Counter

import numpy as np
import pytest
from in_process import result
from support import files
from token_runs import Tokenized, documents, shares, size

import corpusmill as cm

WEB = documents("web", 2000)
FORUM = [record | {"grade": record["grade"] / 100 - 5} for record in documents("forum", 1000)]
SOURCES = {"web": WEB, "forum": FORUM}
LINE = [0] * 8 + [(k + 0.5) / 12 * 2 / 0.6 for k in range(12)]


def uses_by_twentieth(run, records):
    """Return the uses of each document, in twentieths of the tokens from the lowest grade up."""
    seen, ordered = Counter(run.texts()), sorted(records, key=lambda record: record["grade"])
    lengths = np.array([size([record]) for record in ordered])
    twentieths = (20 * (np.cumsum(lengths) - lengths / 2) / lengths.sum()).astype(int)
    uses = np.array([seen[record["text"]] for record in ordered])
    return [uses[twentieths == k] for k in range(20)]


@pytest.mark.parametrize(
    ("options", "curve"),
    [
        ({}, LINE),
        ({"lowest": True}, LINE[::-1]),
        ({"power": 0, "drop": 0.5}, [0] * 10 + [2] * 10),
        ({"power": 0, "drop": 0}, [1] * 20),
    ],
)
def test_each_domain_follows_the_curve_over_its_own_percentiles(options, curve):
    run = Tokenized(SOURCES, {"upsample": {"score": "metadata.grade", **options}})
    for name, records in SOURCES.items():
        assert abs(shares(run.texts())[name] - size(records)) <= 200
        for uses, expected in zip(uses_by_twentieth(run, records), curve, strict=True):
            assert uses.mean() == pytest.approx(expected, abs=0.2)
            assert np.ptp(uses) <= (1 if expected else 0) and uses.any() == bool(expected)


def test_no_document_passes_max_epochs_and_the_next_best_take_the_rest():
    run = Tokenized({"web": WEB}, {"upsample": "metadata.grade", "tokens": int(1.5 * size(WEB)), "max_epochs": 3})
    uses = uses_by_twentieth(run, WEB)
    assert abs(size(run.texts()) - 1.5 * size(WEB)) <= 200
    assert not np.concatenate(uses[:8]).any() and set(np.concatenate(uses[13:])) == {3}
    with pytest.raises(cm.RecipeError, match="cannot be drawn within max_epochs"):
        Tokenized({"web": WEB}, {"upsample": "metadata.grade", "tokens": 2 * size(WEB), "max_epochs": 3})


def test_unscored_documents_and_other_domains_lose_nothing():
    unscored = [{"text": record["text"].replace(":", ":none")} for record in documents("web", 300)]
    run = Tokenized(SOURCES | {"web": WEB + unscored}, {"upsample": {"score": "metadata.grade", "domains": ["web"]}})
    seen = Counter(run.texts())
    assert {seen[record["text"]] for record in FORUM} == {1}
    assert np.mean([seen[record["text"]] == 1 for record in unscored]) > 0.95


def test_equal_scores_are_cut_fairly_and_validation_stays_whole():
    equal = [record | {"grade": 3} for record in WEB]
    run = Tokenized({"web": equal}, {"upsample": "metadata.grade"}, stages=[{"holdout": {"share": 0.1}}])
    numbers = [int(text.split(":")[1]) for text in run.texts()]
    assert np.mean(numbers) == pytest.approx(1000, rel=0.08) and len(set(numbers)) < 0.6 * 1800
    assert len(set(run.texts(split="validation"))) == run.summary.validation


def test_the_bytes_do_not_depend_on_how_the_work_is_cut(monkeypatch):
    Tokenized(SOURCES, {"upsample": "metadata.grade"}, output="whole")
    monkeypatch.setattr("corpusmill.mixing.tokens.repeats._AT_ONCE", 700)
    Tokenized(SOURCES, {"upsample": "metadata.grade"}, output="cut")
    assert files("cut/corpus/tokens") == files("whole/corpus/tokens")


@pytest.mark.parametrize(
    ("upsample", "message"),
    [
        ("rating", 'upsample needs the score "rating", which no stage makes'),
        ("metadata.grad", "no document has a value"),
        ({"score": "metadata.grade", "domains": ["webb"]}, 'upsample names "webb".*Did you mean "web"'),
    ],
)
def test_mistakes(upsample, message):
    with pytest.raises(cm.RecipeError, match=message):
        Tokenized(SOURCES, {"upsample": upsample})


@pytest.mark.parametrize("mix", [{"upsample": "metadata.grade"}, {"tokens": size(WEB) // 2}, {"tokens": 2 * size(WEB)}])
def test_the_budget_counts_the_repeats_that_the_shards_hold(mix):
    run = Tokenized({"web": WEB}, mix)
    written, distinct, budget = size(run.texts()), size(set(run.texts())), run.manifest["budget"]
    assert budget["used_tokens"] == budget["domains"]["web"]["used_tokens"] == distinct
    assert budget["repeated"] == pytest.approx(1 - distinct / written, abs=1e-6)
    assert result("plan", "budget", "out") == budget
