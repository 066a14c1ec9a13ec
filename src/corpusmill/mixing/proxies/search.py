"""Searches as RegMix does: it trains proxies on random mixtures, fits a law, and then tests the law's optimum."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from corpusmill.errors import RecipeError
from corpusmill.formats.spreadsheets import write_csv
from corpusmill.mixing.laws.fit import fewest_runs, fit
from corpusmill.mixing.laws.runs import Runs, target_shares
from corpusmill.mixing.proxies.comparison import compare
from corpusmill.mixing.proxies.domains import Domains
from corpusmill.mixing.proxies.plots import losses_by_seed
from corpusmill.mixing.weights_file import write_weights

_RUNS_PER_DOMAIN, _FEWEST_RUNS = 6, 24
_CONCENTRATIONS = (0.5, 3)  # for each domain: from draws that leave some out, to draws near the prior
_LEAST_WEIGHT = 0.005  # of a uniform share; above 0, so that every law can be fitted


def search(domains: Domains, result: Path, *, target: Sequence[str], law: str, runs: int | None, seeds: range) -> None:
    """Write the weights to `result`, and beside it a plot and the proxies' runs as `mix fit` reads them."""
    shares, count = target_shares(target, domains.names, "the corpus"), len(domains.names)
    if small := [domains.too_small[name] for name in shares if name in domains.too_small]:
        raise RecipeError("\n".join([*small, "Give it more text, or name only the other domains with --target."]))
    runs = runs or max(_RUNS_PER_DOMAIN * count, _FEWEST_RUNS)
    if runs < (needed := fewest_runs(law, count)):
        raise RecipeError(f"too few runs: a law over {count} domains needs {needed}. Raise --runs.")
    domains.sweep.announce("Training proxies", runs)
    mixtures, scored = _draw(domains, runs, seeds[0]), list(domains.validation)
    # One seed for all, so that runs differ only by their mixtures. The check below has others, and other text.
    losses = np.array([domains.sweep.losses(weights, seeds.stop, domains.validation) for weights in mixtures])
    _write_table(result.with_suffix(".mixtures.csv"), domains.names, mixtures)
    _write_table(result.with_suffix(".losses.csv"), scored, losses)
    names, columns = [str(run + 1) for run in range(runs)], [scored.index(name) for name in shares]
    targeted, others = losses[:, columns], np.delete(losses, columns, axis=1)
    fitted = fit(Runs(names, domains.names, mixtures, shares, targeted, others), law, domains.bounds)
    rivals = {"natural": domains.natural, "uniform": np.ones(count)}
    entrants = {"proposal": fitted.optimum} | {name: domains.bounds.fill(weights) for name, weights in rivals.items()}
    by_set = np.array([shares.get(name, 0) for name in scored])
    check, notes = compare(
        domains.sweep, entrants, seeds, domains.test, by_set, [("proposal", name) for name in rivals]
    )
    plot = losses_by_seed("The target's loss on unseen text", check["results"])
    result.with_suffix(".svg").write_text(plot, encoding="utf-8")
    evidence = fitted.report | check | {"notes": [*domains.too_small.values(), *fitted.report["notes"], *notes]}
    write_weights(
        result,
        domains.named(fitted.optimum),
        domains.by,
        method="search",
        mixtures={name: domains.named(weights) for name, weights in entrants.items()},
        proxy=domains.sweep.settings(),
        **evidence,
    )


def _draw(domains: Domains, runs: int, seed: int) -> np.ndarray:
    """Return Dirichlet draws around the square roots of the natural shares. More runs start with the same draws."""
    rng, count = np.random.default_rng(seed), len(domains.names)
    prior = np.sqrt(domains.natural) / np.sqrt(domains.natural).sum()
    draws = (rng.dirichlet(rng.uniform(*_CONCENTRATIONS) * count * prior) for _ in range(runs))
    return np.array([domains.bounds.fill(draw + _LEAST_WEIGHT / count) for draw in draws])


def _write_table(path: Path, columns: Sequence[str], values: np.ndarray) -> None:
    write_csv(path, [["index", *columns], *([k, *row] for k, row in enumerate(values.tolist(), 1))])
