import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from in_process import printed, result
from mixing_laws import exponential_losses, exponential_total, leave_one_out, power_losses, regmix, true_optimum
from public_data import DATA
from scipy import stats
from support import write

from corpusmill.errors import RecipeError
from corpusmill.formats.spreadsheets import write_csv
from corpusmill.mixing.laws.fit import Law
from corpusmill.mixing.laws.fit import fit as fit_law
from corpusmill.mixing.laws.runs import Runs
from corpusmill.mixing.laws.table import read_table
from corpusmill.mixing.weights_file import read_weights

DOMAINS = ["웹", "code", "books"]
MIXTURES = np.random.default_rng(0).dirichlet([1.5] * 3, 24)
FIT = ("mix", "fit", "--weights", "w.csv", "--losses", "l.csv")


def table(columns, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def numbered(columns, values):
    return table(["index", *columns], ([k, *np.atleast_1d(row)] for k, row in enumerate(values, 1)))


def save(losses, mixtures=MIXTURES):
    write("w.csv", numbered(DOMAINS, mixtures))
    write("l.csv", numbered(["loss"] if np.ndim(losses) == 1 else ["a", "b", "c"], losses))


def fitted(*options, target="loss", law="power"):
    return result(*FIT, "--target", target, "--law", law, *options)


def weights(record):
    return np.array([record["weights"][domain] for domain in DOMAINS])


def test_the_power_law_gives_the_worked_lagrange_solution():
    save(power_losses(MIXTURES))
    record = fitted()
    assert weights(record) == pytest.approx([0.47195, 0.48377, 0.04428], abs=1e-4)
    assert record["parameters"]["target"]["alpha"] == pytest.approx([0.5, 0.3, 0.1], abs=1e-3)
    assert read_weights(Path("fit.json")).weights == record["weights"]


@pytest.mark.parametrize(
    ("losses", "law"),
    [(power_losses, "power"), (exponential_losses, "exponential"), (exponential_total, "exponential")],
)
def test_cross_validation_picks_the_law_behind_the_data_and_finds_its_optimum(losses, law):
    exact = losses(MIXTURES)
    save(exact + np.random.default_rng(1).normal(0, 2e-4, exact.shape))
    record = fitted(target="mean", law="auto")
    assert record["law"] == law
    assert weights(record) == pytest.approx(true_optimum(losses), abs=0.01)


def test_a_regression_finds_the_optimum_and_predicts_in_row_order_whatever_the_order_of_columns():
    save(exponential_total(MIXTURES))
    unseen = np.random.default_rng(2).dirichlet([5] * 3, 6)
    write("new.csv", table([*DOMAINS[::-1], "index"], ([*row[::-1], 9 - k] for k, row in enumerate(unseen))))
    record = fitted("--predict", "new.csv", law="regression")
    assert record["predictions"] == pytest.approx(exponential_total(unseen), abs=0.002)
    assert weights(record) == pytest.approx(true_optimum(exponential_total), abs=0.02)


def test_intervals_widen_with_noise_and_hold_the_truth():
    widths = []
    for noise in (0.002, 0.05):
        save(power_losses(MIXTURES) + np.random.default_rng(3).normal(0, noise, 24))
        low, high = fitted()["intervals"]["웹"]
        assert low < 0.47195 < high
        widths.append(high - low)
    assert widths[1] > 5 * widths[0]


def test_shares_of_the_target_move_the_optimum():
    save(exponential_losses(MIXTURES))
    record = fitted("--target", "b=3", target="a", law="exponential")
    assert record["target"] == {"a": 0.25, "b": 0.75}
    expected = true_optimum(lambda mixture: exponential_losses(mixture) * [1, 3, 0])
    assert weights(record) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("law", ["power", "regression"])
def test_the_optimum_honours_sizes_and_epochs(law):
    save(power_losses(MIXTURES))
    write("sizes.csv", "domain,tokens\n웹,10B\ncode,1T\nbooks,1T\n")
    record = fitted("--sizes", "sizes.csv", "--tokens", "100B", "--max-epochs", 2, law=law)
    code = np.linspace(0.01, 0.79, 1000)
    best = code[power_losses(np.column_stack([np.full(1000, 0.2), code, 0.8 - code])).argmin()]
    assert weights(record)[0] == pytest.approx(0.2) and weights(record).sum() == pytest.approx(1)
    assert weights(record)[1] == pytest.approx(best, abs=0.002 if law == "power" else 0.1)
    assert "max_epochs: 웹" in " ".join(record["notes"])
    with pytest.raises(RecipeError, match="no mixture gives 9,000,000,000,000 tokens"):
        fitted("--sizes", "sizes.csv", "--tokens", "9T", law=law)


def test_extrapolates_over_steps_and_then_model_size():
    def loss(mixture, params, step):
        return 1 + power_losses(mixture) * (1 + (1e7 / params) ** 0.4) * (1 + (100 / step) ** 0.5)

    scales = [(params, step) for params in (1e7, 3e7, 1e8) for step in (1000, 2000, 4000)]
    rows = ([k, f"{p / 1e6}M", s, loss(mixture, p, s)] for k, mixture in enumerate(MIXTURES, 1) for p, s in scales)
    write("w.csv", numbered(DOMAINS, MIXTURES))
    write("l.csv", table(["index", "params", "step", "loss"], rows))
    for options, scale in ((["--steps", "100K", "--params", "7B"], (7e9, 1e5)), ([], (1e8, 4000))):
        record = fitted("--predict", "w.csv", *options)
        assert record["predictions"] == pytest.approx([loss(mixture, *scale) for mixture in MIXTURES], abs=0.01)
    assert "read at step 4,000" in " ".join(record["notes"])


def test_diverged_runs_are_named_and_left_out():
    losses = exponential_total(MIXTURES)
    losses[[2, 7, 11]] = np.nan, np.inf, 10.8
    save(losses)
    record = fitted(law="regression")
    assert (record["diverged"], record["runs"]) == (["3", "8", "12"], 21)
    assert "diverged: runs 3, 8, 12" in record["notes"][0]
    assert weights(record) == pytest.approx(true_optimum(exponential_total), abs=0.02)


def test_a_high_loss_that_the_law_expects_is_no_divergence():
    mixtures = np.vstack([MIXTURES, [0.001, 0.5, 0.499]])
    save(power_losses(mixtures), mixtures)
    assert fitted()["diverged"] == []


def test_says_when_the_losses_are_noise():
    save(np.random.default_rng(0).normal(3, 0.1, 24))
    assert "the weights are noise" in " ".join(fitted(law="exponential")["notes"])


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace(",", ";").replace(".", ",").encode(),
        lambda text: f"혼합 비율 실험의 결과를 정리한 표입니다,,,\n\n{text},,,\n".encode("cp949"),
        lambda text: text.replace("index", "").replace(",", " , ").encode(),
        lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]).encode(),
    ],
)
def test_files_read_the_same_as_people_save_them(resave):
    save(power_losses(MIXTURES))
    clean = weights(fitted())
    write("w.csv", resave(numbered(DOMAINS, 100 * MIXTURES)))
    write("l.csv", resave(numbered(["loss"], power_losses(MIXTURES))))
    assert weights(fitted()) == pytest.approx(clean, abs=1e-5)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("l.csv", "\n2,3.1\n", "\n2,\n", r'l.csv:3: "loss" is missing. Write nan if the run diverged'),
        ("l.csv", "\n2,3.1\n", "\n2,oom\n", r'l.csv:3: "loss" is "oom", which is not a number'),
        ("l.csv", "\n2,3.1\n", "\n", "do not join: the losses of 1 of 6 runs are missing, such as run 2"),
        ("l.csv", "\n2,3.1\n", "\n2,3.1\n2,3.2\n", "l.csv:4: run 2 has a row already"),
        ("l.csv", "index,loss", "index,val_loss", 'no losses for "loss". Did you mean "val_loss"'),
        ("l.csv", "index", "trial", 'l.csv has no column "index"'),
        ("l.csv", "3.1\n3,3.2", "nan\n3,nan", r"too few runs.* needs 5 different mixtures, and there are 4 \(2 more"),
        ("w.csv", "\n2,", "\n1,", 'several rows for run "1"'),
        ("w.csv", "0.2,0.3,0.5", "0.2,-0.3,1.1", "w.csv:2: weights must be 0 or more"),
        ("w.csv", "0.2,0.3,0.5", "0.2,0.3,5", "w.csv:2: the weights add up to 5.5"),
        ("w.csv", "books", "code", 'two columns are named "code"'),
    ],
)
def test_bad_files_get_a_message_that_names_the_cause(file, old, new, message):
    save([3.0, 3.1, 3.2, 3.3, 3.4, 3.5], [[0.2, 0.3, 0.5], *MIXTURES[:5]])
    write(file, Path(file).read_text(encoding="utf-8").replace(old, new))
    with pytest.raises(RecipeError, match=message):
        fitted(law="auto")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--predict", "zero.csv"], "no finite loss at a weight of 0"),
        (["--predict", "other.csv"], 'domain "book" that the runs lack. Did you mean "books"'),
        (["--steps", "1M"], '--steps needs a column "step"'),
        (["--tokens", "1B"], "--sizes and --tokens go together"),
        (["--law", "exponentail"], 'Did you mean "exponential"'),
    ],
)
def test_bad_options(options, message):
    save(power_losses(MIXTURES))
    write("zero.csv", table(DOMAINS, [[0, 0.5, 0.5]]))
    write("other.csv", table(["웹", "code", "book"], [[0.2, 0.3, 0.5]]))
    with pytest.raises(RecipeError, match=message):
        fitted(*options)


def test_prints_a_table_and_needs_no_torch():
    save(power_losses(MIXTURES))
    arguments = [*FIT, "--target", "loss", "--law", "power"]
    assert "0.472  0.472 to 0.472" in printed(*arguments)
    script = "import sys; sys.modules['torch'] = None; from corpusmill.cli import main; main()"
    assert subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True).returncode == 0


@pytest.mark.skipif(not (DATA / "mixing").is_dir(), reason="needs the public data")
def test_published_runs():
    law = Law("regression", regmix("train", "1m"), np.arange(512))
    for unseen in (regmix("test", "1m"), regmix("test", "60m")):
        assert stats.spearmanr(law(unseen.mixtures), unseen.losses[:, 0]).statistic >= 0.99
    assert leave_one_out("410M", "Pile-CC") <= 0.02


def test_a_domain_named_like_a_formula_is_written_as_text_and_read_back():
    write_csv(path := Path("w.csv"), [["index", "=cmd", "web"], [1, 0.5, -0.5]])
    assert path.read_text(encoding="utf-8-sig").split() == ["index,'=cmd,web", "1,0.5,-0.5"]
    assert read_table("w.csv").columns == ["index", "=cmd", "web"]


def test_an_interval_stays_open_beyond_the_weights_that_were_tried():
    mixtures = 0.1 + 0.7 * MIXTURES
    runs = Runs(list(map(str, range(24))), DOMAINS, mixtures, {"loss": 1}, 3 + mixtures @ [[2], [0.1], [0]])
    fitted = fit_law(runs, "regression")
    assert fitted.optimum[0] > 0.1 and fitted.report["intervals"]["웹"][0] == 0
