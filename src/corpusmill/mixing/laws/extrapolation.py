"""Nested extrapolation (Ye et al. 2024): over steps for each model size, and then over model size."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import median_high

import numpy as np
from scipy import optimize

from corpusmill.errors import RecipeError

Curves = dict[tuple[float, ...], np.ndarray]  # one mixture's losses, by model size and step
_FEWEST_POINTS = 3
_EXPONENTS = (0.01, 3)


def power_law_at(scales: np.ndarray, losses: np.ndarray, wanted: float) -> float:
    """Fits L = c + (k / x)^α. For a given α the law is linear, so only α is searched for."""
    if not np.isfinite(losses).all():
        return np.nan

    def solve(exponent: float) -> tuple[np.ndarray, float]:
        return optimize.nnls(np.column_stack([np.ones(len(scales)), (scales.max() / scales) ** exponent]), losses)

    exponent = optimize.minimize_scalar(lambda exponent: solve(exponent)[1], bounds=_EXPONENTS).x
    floor, excess = solve(exponent)[0]
    return floor + excess * (scales.max() / wanted) ** exponent


def at_scale(runs: Mapping[str, Curves], steps: float | None, params: float | None, notes: list[str]) -> np.ndarray:
    """Each run's losses. What is not extrapolated is read at the last step and size that most runs reached."""
    lasts = [max(curves) for curves in runs.values()]
    size = median_high(size for size, _ in lasts)
    ends = [max(step for of, step in curves if of == each) for curves in runs.values() for each in _sizes(curves)
            if params or each == size]  # fmt: skip
    step = median_high(ends)
    scales = np.array([scale for curves in runs.values() for scale in curves])
    for name, option, wanted, read, column in (
        ("model size", "params", params, size, 0),
        ("step", "steps", steps, step, 1),
    ):
        if not wanted and np.ptp(scales[:, column]):
            notes.append(f"Losses were read at {name} {read:,.0f}. --{option} extrapolates them.")

    def at_step(name: str, points: dict[float, np.ndarray]) -> np.ndarray:
        return _along(points, steps, step, f"run {name}", "step")

    results = []
    for name, curves in runs.items():
        by_size: dict[float, dict[float, np.ndarray]] = defaultdict(dict)
        for (of, at), losses in curves.items():
            by_size[of][at] = losses
        ended = {of: at_step(name, points) for of, points in by_size.items() if params or of == size}
        results.append(_along(ended, params, size, f"run {name}", "model size"))
    return np.array(results)


def _sizes(curves: Curves) -> set[float]:
    return {size for size, _ in curves}


def _along(points: dict[float, np.ndarray], wanted: float | None, read: float, run: str, axis: str) -> np.ndarray:
    if not wanted and read in points:
        return points[read]
    if broken := [losses for losses in points.values() if not np.isfinite(losses).all()]:
        return broken[0]  # a diverged run stops early
    if not wanted:
        raise RecipeError(f"the losses of {run} at {axis} {read:,.0f} are missing. Add them, or take the run out.")
    scales = np.array([scale for scale in points if scale > 0])
    if len(scales) < _FEWEST_POINTS:
        raise RecipeError(
            f"{run} has losses at {len(scales)} {axis}s, and extrapolating needs {_FEWEST_POINTS}. "
            "Add rows, or take the run out."
        )
    losses = np.array([points[scale] for scale in scales])
    return np.array([power_law_at(scales, column, wanted) for column in losses.T])
