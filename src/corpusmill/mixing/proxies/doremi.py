"""Runs DoReMi: it trains a reference model and a Group DRO proxy, and takes the mean of the proxy's weights.

Each further round uses the last round's weights for the reference.
"""

from pathlib import Path
from typing import Any

import numpy as np

from corpusmill.errors import CorpusmillError
from corpusmill.mixing.proxies.domains import Domains
from corpusmill.mixing.proxies.plots import weights_over_steps
from corpusmill.mixing.weights_file import write_weights

_SETTLED = 1e-3  # the paper's limit on how far a weight may move in the last round
_COLLAPSED = 0.9


def doremi(domains: Domains, result: Path, *, worst_loss: bool, seeds: range, most_rounds: int) -> None:
    """Write the weights to `result`, and a plot of their course beside it."""
    notes, reference, rounds = list(domains.too_small.values()), domains.natural, list[dict[str, Any]]()
    for number in range(1, 2 if worst_loss else most_rounds + 1):
        domains.sweep.announce(f"Round {number}", len(seeds) * (1 if worst_loss else 2))
        runs = {}
        for seed in seeds:
            history, losses = domains.sweep.group_dro(None if worst_loss else reference, seed, domains.validation)
            if np.isfinite(history).all() and np.isfinite(losses).all():
                runs[seed] = history, losses
            else:
                notes.append(f"In round {number}, the run with seed {seed} diverged and was left out.")
        if not runs:
            raise CorpusmillError(f"every run of round {number} diverged. Raise --proxy-tokens, or try another --size.")
        histories, losses = map(np.array, zip(*runs.values(), strict=True))
        by_seed = histories.mean(axis=1)
        weights = by_seed.mean(axis=0) / by_seed.mean(axis=0).sum()
        moved, reference = np.abs(weights - reference).max(), weights
        rounds.append({"weights": domains.named(weights), "moved": moved})
        if moved < _SETTLED:
            break
    converged = bool(moved < _SETTLED) if len(rounds) > 1 else None
    if converged is False:
        notes.append(
            f"Not converged: a weight moved by {moved:.3f} in round {number}. "
            "With small proxies, each round may only push the largest weights higher. If so, use --rounds 1."
        )
    if weights.max() > _COLLAPSED:
        notes.append(f"The weights collapsed onto {domains.names[weights.argmax()]}. Check them with `mix search`.")
    if (capped := weights > domains.bounds.high).any():
        names = ", ".join(np.array(domains.names)[capped])
        notes.append(f"These domains are too small for a higher weight within max_epochs: {names}.")
    plot = weights_over_steps(f"Weights in round {number}; bands span {len(runs)} seeds", domains.names, histories)
    result.with_suffix(".svg").write_text(plot, encoding="utf-8")
    write_weights(
        result,
        domains.named(domains.bounds.fill(weights)),
        domains.by,
        method="worst-loss" if worst_loss else "doremi",
        natural=domains.named(domains.natural),
        by_seed=domains.named(np.array([domains.bounds.fill(each) for each in by_seed]).T),
        rounds=rounds,
        converged=converged,
        bits_per_byte=dict(zip(domains.validation, losses.mean(axis=0).tolist(), strict=True)),
        proxy=domains.sweep.settings(),
        notes=notes,
    )
