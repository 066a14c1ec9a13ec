"""How well the mixing laws predict runs that they were not fitted to, and find optima that are known."""

import csv
import tempfile
from pathlib import Path

import numpy as np
from public_data import DATA, rows
from scipy import optimize, stats

from corpusmill.mixing.laws.fit import Law, fit
from corpusmill.mixing.laws.runs import Runs, read_runs

PILE_CC = "metric/the_pile_pile_cc_val_loss"
MIXED = ("Github", "Pile-CC", "Books3")
SCALES, EXPONENTS = np.array([1, 2, 0.5]), np.array([0.5, 0.3, 0.1])
SLOPES = np.array([[-2.5, 0.1, -0.3], [-0.2, -1.8, 0.0], [0.1, -0.4, -2.2]])


def regmix(part: str, size: str) -> Runs:
    folder = DATA / "mixing/regmix"
    return read_runs(f"{folder}/{part}_mixture_{size}.csv", f"{folder}/{part}_pile_loss_{size}.csv", [PILE_CC])


def as_runs(mixtures: np.ndarray, losses: np.ndarray) -> Runs:
    losses = losses.reshape(len(mixtures), -1)
    target = {f"loss {k}": 1 / losses.shape[1] for k in range(losses.shape[1])}
    return Runs(
        [str(k) for k in range(len(losses))], [f"d{k}" for k in range(mixtures.shape[1])], mixtures, target, losses
    )


def regmix_spearman(count: int, draws: int) -> dict[str, float]:
    """With the law that cross-validation chooses."""
    train, unseen, found = regmix("train", "1m"), {size: regmix("test", size) for size in ("1m", "60m")}, []
    for draw in range(draws):
        chosen = np.sort(np.random.default_rng(draw).choice(len(train.names), count, replace=False))
        law = fit(as_runs(train.mixtures[chosen], train.losses[chosen])).law
        found.append([stats.spearmanr(law(runs.mixtures), runs.losses[:, 0]).statistic for runs in unseen.values()])
    return dict(zip(unseen, np.mean(found, axis=0), strict=True))


def five_domains() -> list[dict]:
    return [row for row in rows("mixing/mixinglaws") if row["experiment"] == "5Mix"]


def leave_one_out(model: str, loss: str) -> float:
    chosen = [row for row in five_domains() if (row["model"], row["step"]) == (model, 30_000)]
    runs = as_runs(np.array([row["weights"] for row in chosen]), np.array([row["loss"][loss] for row in chosen]))
    everything = np.arange(len(chosen))
    predicted = [Law("exponential", runs, np.delete(everything, k))(runs.mixtures[[k]])[0] for k in everything]
    return np.abs(predicted - runs.losses[:, 0]).mean()


def nested_errors(loss: str) -> list[float]:
    """From 70M to 410M at up to 30,000 steps, to the 1B models at 100,000."""
    small = [row for row in five_domains() if row["model"] != "1B" and 10_000 <= row["step"] <= 30_000]
    large = [row for row in five_domains() if (row["model"], row["step"]) == ("1B", 100_000)]
    index = {weights: k for k, weights in enumerate(sorted({tuple(row["weights"]) for row in small}))}
    tables = {
        "weights": [["index", *"abcde"], *([k, *weights] for weights, k in index.items())],
        "losses": [
            ["index", "params", "step", "loss"],
            *([index[tuple(row["weights"])], row["model"], row["step"], row["loss"][loss]] for row in small),
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            with Path(folder, name).open("w", newline="") as file:
                csv.writer(file).writerows(table)
        runs = read_runs(f"{folder}/weights", f"{folder}/losses", ["loss"], steps=100_000, params=1e9)
    law = fit(runs, "exponential").law
    return list(law(np.array([row["weights"] for row in large])) - [row["loss"][loss] for row in large])


def power_losses(mixtures: np.ndarray) -> np.ndarray:
    return 1.5 + mixtures**-EXPONENTS @ SCALES


def exponential_losses(mixtures: np.ndarray) -> np.ndarray:
    return np.array([2, 1.5, 2.5]) + np.array([1.2, 0.8, 1]) * np.exp(mixtures @ SLOPES.T)


def exponential_total(mixtures: np.ndarray) -> np.ndarray:
    return exponential_losses(mixtures).mean(axis=-1)


def true_optimum(losses) -> np.ndarray:
    def mixture(logits):
        return np.exp(np.r_[logits, 0]) / np.exp(np.r_[logits, 0]).sum()

    options = {"xatol": 1e-8, "fatol": 1e-14}
    return mixture(
        optimize.minimize(lambda x: losses(mixture(x)).mean(), [0, 0], method="Nelder-Mead", options=options).x
    )


def known_optimum(law: str, losses, noise: float, draws: int) -> tuple[float, float]:
    """The largest miss in points over all draws of 40 runs, and how often the intervals hold the true weights."""
    truth, misses, held = true_optimum(losses), [], []
    for draw in range(draws):
        rng = np.random.default_rng(draw)
        exact = losses(mixtures := rng.dirichlet([1.5] * 3, 40))
        fitted = fit(as_runs(mixtures, exact + noise * rng.normal(size=exact.shape)), law)
        low, high = np.array(list(fitted.report["intervals"].values())).T
        misses.append(100 * np.abs(fitted.optimum - truth).max())
        held.append((low <= truth) & (truth <= high))
    return max(misses), np.mean(held)


def main() -> None:
    for count, draws, target in ((512, 1, ".99 on both"), (128, 5, ".985 on 1m"), (64, 5, ".975 on 1m")):
        found = ", ".join(f"{size} {value:.4f}" for size, value in regmix_spearman(count, draws).items())
        print(f"Spearman on RegMix's unseen runs, from {count}: {found} (target {target})", flush=True)
    for model in ("70M", "160M", "305M", "410M"):
        found = ", ".join(f"{loss} {leave_one_out(model, loss):.4f}" for loss in MIXED)
        print(f"Exponential law, one mixture left out, {model}: {found} (target .02)", flush=True)
    for loss in MIXED:
        print(f"Nested extrapolation to 1B, {loss}: errors", *(f"{error:+.3f}" for error in nested_errors(loss)))
    for law, losses in (
        ("power", power_losses),
        ("exponential", exponential_losses),
        ("exponential", exponential_total),
    ):
        (exact, _), (noisy, held) = known_optimum(law, losses, 0, 3), known_optimum(law, losses, 0.002, 10)
        print(f"{losses.__name__}: optimum within {exact:.2f} points (target 1),", end=" ")
        print(f"and with noise {noisy:.2f}, where the intervals hold {held:.0%} of the true weights", flush=True)


if __name__ == "__main__":
    main()
