"""Chooses a law by cross-validation, and finds the best mixture with its uncertainty."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from corpusmill.errors import RecipeError, suggest
from corpusmill.mixing.laws.exponential import ExponentialLaw
from corpusmill.mixing.laws.feasible import Bounds, minimize, unbounded
from corpusmill.mixing.laws.gaussian import GaussianProcess
from corpusmill.mixing.laws.power import PowerLaw
from corpusmill.mixing.laws.runs import Runs

LAWS: dict[str, Any] = {"exponential": ExponentialLaw, "power": PowerLaw, "regression": GaussianProcess}
AUTO = "auto"
CONFIDENCE = 0.95
_FOLDS = 10
_STARTS = 4  # the best runs, from which the optimum is searched for
_FAR_OUT = 4  # interquartile ranges above the upper quartile
_MOST = 0.7  # of a run's losses; a file may have columns that are no losses
_NOTABLE = 0.02  # of a weight


class Law:
    """Holds one kind of law, fitted to some of the runs. Calling it predicts the target."""

    def __init__(self, name: str, runs: Runs, rows: np.ndarray) -> None:
        self.name, self._mixtures, self._totals = name, runs.mixtures[rows], _totals(runs)[rows]
        # The separable law describes the total. The others describe each loss.
        each = dict(zip(runs.target, zip(runs.target.values(), runs.losses[rows].T, strict=True), strict=True))
        parts = {"target": (1.0, self._totals)} if name == "power" else each
        self._parts = {part: (share, LAWS[name](self._mixtures, losses)) for part, (share, losses) in parts.items()}

    def __call__(self, mixtures: np.ndarray) -> np.ndarray:
        return np.sum([share * law(mixtures) for share, law in self._parts.values()], axis=0)

    def parameters(self) -> dict[str, Any]:
        return {part: law.parameters() for part, (_, law) in self._parts.items()}

    def optimum(self, bounds: Bounds) -> np.ndarray:
        if self.name == "power":
            return self._parts["target"][1].optimum(bounds)
        return minimize(self, bounds, self._mixtures[np.argsort(self._totals)[:_STARTS]])


@dataclass(frozen=True)
class Fit:
    law: Law
    optimum: np.ndarray
    report: dict[str, Any]  # what the weights file records beside the weights


def fit(runs: Runs, law: str = AUTO, bounds: Bounds | None = None, *, at_zero: bool = False) -> Fit:
    """Fit a law, and return it with its best mixture.

    `at_zero` says that it must predict mixtures that lack a domain.
    """
    check_law(law)
    bounds = bounds or unbounded(len(runs.domains))
    sound, notes = _sound(runs, law, at_zero), list(runs.notes)
    diverged = [name for name, kept in zip(runs.names, sound, strict=True) if not kept]
    if diverged:
        notes.append(f"Left out as diverged: {'runs' if diverged[1:] else 'run'} {', '.join(diverged)}.")
    rows = np.flatnonzero(sound)
    errors, folds = _cross_validate(runs, rows, _candidates(law, runs, rows, at_zero))
    chosen = Law(min(errors, key=errors.__getitem__), runs, rows)
    mixtures, totals = runs.mixtures[rows], _totals(runs)[rows]
    if not errors[chosen.name] < np.abs(totals - totals.mean()).mean():
        notes.append("No law predicts held-out runs better than their mean does, so the weights are noise. Add runs.")
    allowed = _within_evidence(bounds, mixtures, chosen.name)
    optimum = chosen.optimum(allowed)
    margins = _jackknife([np.r_[fold.optimum(allowed), fold(optimum[None])] for fold in folds[chosen.name]])
    ends = np.clip([optimum - margins[:-1], optimum + margins[:-1]], *bounds)
    # Nothing is known beyond the edge of what the runs tried, so on that side the interval stays open.
    intervals = np.where(np.isclose(optimum, allowed, atol=1e-4), bounds, ends).T
    predicted = chosen(optimum[None])[0]
    report = {
        "intervals": dict(zip(runs.domains, intervals.tolist(), strict=True)),
        "target": runs.target,
        "predicted_loss": predicted,
        "predicted_loss_interval": [predicted - margins[-1], predicted + margins[-1]],
        "law": chosen.name,
        "parameters": chosen.parameters(),
        "cross_validation_errors": errors,
        "runs": len(rows),
        "diverged": diverged,
        "notes": notes + _cautions(runs.domains, optimum, mixtures, bounds),
    }
    return Fit(chosen, optimum, report)


def check_law(law: str) -> None:
    if law not in (AUTO, *LAWS):
        raise RecipeError(f'there is no law "{law}". {suggest(law, [AUTO, *LAWS])}')


def fewest_runs(law: str, domains: int) -> int:
    return min(kind.fewest_runs(domains) for name, kind in LAWS.items() if law in (name, AUTO))


def _totals(runs: Runs) -> np.ndarray:
    return runs.losses @ np.array(list(runs.target.values()))


def _candidates(law: str, runs: Runs, rows: np.ndarray, at_zero: bool) -> list[str]:
    domains, distinct = len(runs.domains), len(np.unique(runs.mixtures[rows], axis=0))
    if distinct < (needed := fewest_runs(law, domains)):
        lost = f" ({len(runs.names) - len(rows)} more diverged)" if len(rows) < len(runs.names) else ""
        raise RecipeError(
            f"too few runs: {'a' if law == AUTO else f'the {law}'} law over {domains} domains needs {needed} different "
            f"mixtures, and there are {distinct}{lost}. Train more, or merge domains."
        )
    names = [name for name in LAWS if law in (name, AUTO) and distinct >= fewest_runs(name, domains)]
    if at_zero or not runs.mixtures[rows].all():
        if names == ["power"]:
            raise RecipeError("the power law has no finite loss at a weight of 0, and some are 0. Use another --law.")
        return [name for name in names if name != "power"]
    return names


def _cross_validate(runs: Runs, rows: np.ndarray, names: list[str]) -> tuple[dict[str, float], dict[str, list[Law]]]:
    """Return each law's mean absolute error on runs that it was not fitted to, and its fit to each fold."""
    mixture = np.unique(runs.mixtures[rows], axis=0, return_inverse=True)[1]  # repeats of a mixture share a fold
    fold = np.random.default_rng(0).permutation(mixture.max() + 1)[mixture] % _FOLDS
    held_out = [rows[fold == number] for number in np.unique(fold)]
    folds = {name: [Law(name, runs, np.setdiff1d(rows, held)) for held in held_out] for name in names}

    def error(laws: list[Law]) -> float:
        misses = [law(runs.mixtures[held]) - _totals(runs)[held] for law, held in zip(laws, held_out, strict=True)]
        return float(np.abs(np.concatenate(misses)).mean())

    return {name: error(laws) for name, laws in folds.items()}, folds


def _sound(runs: Runs, law: str, at_zero: bool) -> np.ndarray:
    """Return which runs did not diverge.

    A run diverged if a loss is not finite, or if it is bad everywhere and no law of the other runs expects that.
    """
    sound = np.isfinite(runs.losses).all(axis=1)
    _candidates(law, runs, np.flatnonzero(sound), at_zero)
    every = runs.losses if runs.other_losses is None else np.hstack([runs.losses, runs.other_losses])
    lower, upper = np.quantile(np.nan_to_num(every[sound]), [0.25, 0.75], axis=0, method="nearest")
    high = (runs.losses > (upper + _FAR_OUT * (upper - lower))[: len(runs.target)]).all(axis=1)
    suspect = sound & high & ((every >= upper).mean(axis=1) > _MOST)
    if suspect.any():
        others, totals = np.flatnonzero(sound & ~suspect), _totals(runs)
        names = _candidates(AUTO, runs, others, not runs.mixtures[suspect].all())
        expected = np.max([Law(name, runs, others)(runs.mixtures[suspect]) for name in names], axis=0)
        usual = np.median(totals[others])
        sound[suspect] = expected - usual > (totals[suspect] - usual) / 3
    return sound


def _within_evidence(bounds: Bounds, mixtures: np.ndarray, law: str) -> Bounds:
    """Return the bounds, narrowed to what the law can know.

    No law knows a domain whose weight never varied, and a regression knows nothing beyond the weights that it saw.
    """
    known_range = (np.ptp(mixtures, axis=0) < 1e-3) | (law == "regression")
    high = np.where(known_range, np.minimum(mixtures.max(axis=0), bounds.high), bounds.high)
    low = np.where(known_range, np.minimum(mixtures.min(axis=0), high), bounds.low)
    return Bounds(low, high if high.sum() >= 1 else bounds.high)


def _jackknife(estimates: list[np.ndarray]) -> np.ndarray:
    """Return half the width of the confidence intervals, from estimates that each left one fold out."""
    freedom = len(estimates) - 1
    return special.stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(freedom * np.var(estimates, axis=0))


def _cautions(domains: list[str], optimum: np.ndarray, mixtures: np.ndarray, bounds: Bounds) -> list[str]:
    untried = np.abs(optimum - np.clip(optimum, mixtures.min(axis=0), mixtures.max(axis=0))) > _NOTABLE
    marked = {
        "These domains are too small for a higher weight within max_epochs: {}.": (bounds.high < 1)
        & (optimum > bounds.high - 1e-6),
        "These domains' weights are outside the range that the runs tried: {}. Confirm them with a run.": untried,
        "Nearly all the weight falls on {}. If other domains matter, add their losses to --target.": optimum > 0.9,
    }
    return [note.format(", ".join(np.array(domains)[which])) for note, which in marked.items() if which.any()]
