import json
from pathlib import Path

import numpy as np
import pytest
from support import write
from token_runs import Tokenized, documents
from typer.testing import CliRunner

import corpusmill as cm
from corpusmill.cli import app
from corpusmill.mixing.budgets.scaling import LAWS, effective_tokens, loss_with_repeats
from corpusmill.text.amounts import parse_amount, short


def plan(line):
    return CliRunner().invoke(app, ["plan", *line.split()], catch_exceptions=False).stdout


def budget(line):
    return json.loads(plan(f"budget {line} --json"))


def test_a_trillion_tokens_half_of_them_duplicates():
    found = budget("--raw-tokens 1T --duplicate-share 50% --tokens 1T")
    assert (found["unique_tokens"], found["epochs"], found["repeated"]) == (500e9, 2, 0.5)


def test_epochs_by_domain():
    domains = budget("--tokens 1T --domain wiki=30B:5% --domain web=800B:0.6")["domains"]
    assert (round(domains["wiki"]["epochs"], 3), domains["web"]["epochs"]) == (1.667, 0.75)
    assert budget("--tokens 1T --domain wiki=30B:5 --domain web=800B:15")["domains"]["wiki"]["tokens"] == 250e9


@pytest.mark.parametrize(("tokens", "epochs"), [("7T", 1.667), ("20T", 4.762)])
def test_the_funnel(tokens, epochs):
    found = budget(f"--raw-tokens 30T --pass-rate 0.2 --duplicate-share 0.3 --tokens {tokens}")
    assert [step["tokens"] for step in found["funnel"]] == [30e12, 6e12, 4.2e12]
    assert (round(found["epochs"], 3), found["largest_model"]) == (epochs, 210e9)


def test_a_shortfall():
    line = "--parameters 10M --documents 5,000 --unique-tokens 1.4M"
    found = budget(line)
    assert (found["needed_tokens"], found["on_hand"], found["flops"]) == (200e6, 0.007, 1.2e16)
    assert (found["documents_needed"], found["more_documents"]) == (714_286, 709_286)
    assert all(words in plan(f"budget {line}") for words in ("200M", "0.7%", "714,286"))


def test_what_repeats_are_worth():
    assert [round(100 * effective_tokens(epochs, 1) / epochs) for epochs in (0.5, 4, 16, 40)] == [100, 93, 66, 38]
    assert loss_with_repeats(6.34e9, 242e9, 25e9) == pytest.approx(2.225644, abs=1e-6)


@pytest.mark.parametrize(("name", "ratio"), list(zip(LAWS, (92.6, 59, 18.3, 19.6), strict=True)))
def test_each_law_at_chinchillas_compute(name, ratio):
    sizes = np.geomspace(1e10, 1e11, 100_000)
    best = sizes[np.argmin(LAWS[name].loss(sizes, 5.76e23 / 6 / sizes))]
    found = budget(f"--parameters {round(best)}")["laws"][name]["tokens"] / best
    assert found == pytest.approx(ratio, abs=0.05 if ratio % 1 else 0.5)


def test_the_inference_aware_optimum_equals_a_search():
    law, found = LAWS["epoch_refit"], budget("--parameters 7B --inference-tokens 2T")["laws"]["epoch_refit"]
    sizes, target = np.geomspace(1.5e9, 7e9, 100_000), law.loss(7e9, found["tokens"])
    tokens = (law.B / (target - law.E - law.A / sizes**law.alpha)) ** (1 / law.beta)
    best = np.argmin(6 * sizes * tokens + 2 * sizes * 2e12)
    assert (found["inference_parameters"], found["inference_tokens"]) == pytest.approx(
        (sizes[best], tokens[best]), 1e-3
    )


def test_a_runs_budget_is_in_its_manifest_and_card_and_can_be_asked_again():
    web = documents("web", 1000, (100, 100))
    sources = {"web": web + web[:500], "wiki": documents("wiki", 100, (100, 100))}
    mix = {"tokens": "100K", "weights": {"web": 0.7, "wiki": 0.3}}
    run = Tokenized(sources, mix, stages=["exact_dedup"], budget={"parameters": "11K"})
    stored = run.manifest["budget"]
    assert budget("out") == stored
    assert [(step["documents"], step["tokens"]) for step in stored["funnel"]] == [(1600, 160_000)] * 2 + [
        (1100, 110_000)
    ] * 2
    assert (stored["domains"]["wiki"]["epochs"], stored["repeated"], stored["more_documents"]) == (3, 0.2, 1100)
    assert "rule of thumb" in Path("out/corpus/README.md").read_text(encoding="utf-8")
    larger = budget("out --parameters 1M --tokens-per-parameter 100")
    assert (larger["training_tokens"], larger["domains"]["wiki"]["epochs"]) == (100e6, 3000)


def test_a_run_without_tokens_estimates_them():
    cm.run(cm.Recipe(sources={"s": str(write("s.jsonl", ["abcd" * 100]))}), output="out")
    found = budget("out --parameters 10")
    assert (found["estimated"], found["unique_tokens"], found["epochs"]) == (True, 100, 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "give a run's output folder"),
        ("nowhere", "no corpus/manifest.json"),
        ("--parameters seven", "--parameters is 'seven'"),
        ("--raw-tokens 1T --pass-rate 20", "such as 0.2 or 20%"),
        ("--tokens 1T --domain wiki", "NAME=UNIQUE_TOKENS:SHARE"),
        ("--unique-tokens 1T --pass-rate 0.5", "shares of --raw-tokens"),
    ],
)
def test_bad_numbers(line, message):
    with pytest.raises(cm.RecipeError, match=message):
        plan(f"budget {line}")


def test_amounts():
    assert [parse_amount(each) for each in ("1.5b", "3e9", 2e8, "1,000", "8.2 M")] == [1.5e9, 3e9, 2e8, 1000, 8_200_000]
    assert [short(each) for each in (0, 950, 714_286, 999_990, 4.2e12)] == ["0", "950", "714.3K", "1M", "4.2T"]


@pytest.mark.parametrize(("shape", "threshold"), [((20, 5), 0.5493), ((10, 10), 0.7943), ((50, 2), 0.1414)])
def test_rough_thresholds(shape, threshold):
    assert round(json.loads(plan("lsh --bands {} --rows {} --json".format(*shape)))["rough_threshold"], 4) == threshold


def test_the_chance_and_the_error_at_half_similarity():
    def at_half(bands, rows):
        return json.loads(plan(f"lsh --threshold 0.5 --bands {bands} --rows {rows} --json"))

    assert {point["similarity"]: round(point["probability"], 6) for point in at_half(32, 4)["curve"]}[0.5] == 0.873211
    assert (at_half(20, 5)["signature_error"], at_half(500, 5)["signature_error"]) == pytest.approx((0.05, 0.01))


def test_the_similarity_of_two_short_sentences():
    stage = {"minhash": {"ngram": 2, "threshold": 0.4, "bands": 100, "rows": 1}}
    assert cm.curate(["the cat sat on", "the cat sat down"], [stage]).removed["value"].to_pylist() == [0.5]
