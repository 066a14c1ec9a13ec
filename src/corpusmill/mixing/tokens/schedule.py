"""Settles each phase's draw, one phase after another."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from corpusmill.mixing.tokens.cuts import LAST_RANK, find_cuts
from corpusmill.mixing.tokens.repeats import Draw, IndexedDocuments, PhaseFilter, Split, between, fractions, ranks, used
from corpusmill.mixing.tokens.weights import Supply, apportion
from corpusmill.recipe.entries import OptionError
from corpusmill.recipe.tokens import Phase, ScoreFilter

_LAST_LEVEL = int(np.float64(1e200).view(np.uint64))  # positive floats sort as their bits do


class Schedule:
    """Holds the draws of a split's phases so far."""

    def __init__(self, split: Split) -> None:
        self.split, self.cap = split, math.ceil(split.mix.epoch_cap)
        self.draws: list[Draw] = []
        self.shares: list[np.ndarray] = []
        self._domains = split.token_index.domains
        self._owed = np.zeros(len(self._domains))  # so that the phases' roundings do not add up

    def add(self, phase: Phase) -> None:
        """Settle the next phase. Raise a validation error if the documents cannot give what it asks."""
        phase_filter = self._phase_filter(phase.filter)
        sums = self._sums(phase_filter)
        supply = Supply(self._domains, sums.unique, sums.epoch, sums.spent, self.split.mix.epoch_cap)
        # Budgets are judged by what earlier phases asked for, not by where their last documents happened to end.
        shares, tokens = apportion(phase, supply._replace(spent=np.maximum(sums.spent + self._owed, 0)))
        wanted = np.rint(np.clip(tokens + self._owed, 0, supply.left)).astype(np.int64) * (shares > 0)
        likely = (wanted + sums.spent + sums.unique) / np.where(sums.weighed > 0, sums.weighed, 1)
        items = partial(_new_repeats, tuple(self.draws), phase_filter, self.cap)
        cuts, taken = find_cuts(self.split, items, wanted, np.minimum(likely.view(np.uint64), _LAST_LEVEL), _LAST_LEVEL)
        if not taken.any():
            raise OptionError(f"{tokens.sum():,.0f} tokens are too few to hold a document. Raise tokens.", "tokens")
        self._owed += tokens - taken
        self.draws.append(Draw(phase_filter, cuts.view(np.float64)))
        self.shares.append(shares)

    def used_tokens(self) -> dict[str, int]:
        """Return each domain's tokens in the documents that any phase uses, with each document counted once."""
        found = self.split.each(partial(_used_tokens, tuple(self.draws), self.cap, len(self._domains)))
        return dict(zip(self._domains, map(int, sum(found, np.zeros(len(self._domains)))), strict=True))

    def _phase_filter(self, filter: ScoreFilter | None) -> PhaseFilter:
        if filter is None:
            return PhaseFilter()
        phase_filter = PhaseFilter(
            filter, np.array([filter.domains is None or name in filter.domains for name in self._domains])
        )
        if filter.top is None:
            return phase_filter
        wanted = np.rint(filter.top * self._sums(phase_filter).unique * phase_filter.applies).astype(np.int64)
        everything = np.full(len(wanted), LAST_RANK, np.uint64)
        cuts, _ = find_cuts(self.split, partial(_ranked, phase_filter, filter.score), wanted, everything, LAST_RANK)
        return phase_filter._replace(cuts=cuts)

    def _sums(self, phase_filter: PhaseFilter) -> "_Sums":
        found = self.split.each(partial(_add_up, tuple(self.draws), phase_filter, self.cap, len(self._domains)))
        # Sorted, since the last digits of a sum depend on the order in which tasks finish.
        return _Sums(*np.sort([np.zeros((4, len(self._domains))), *found], axis=0).sum(axis=0))


class _Sums(NamedTuple):
    unique: np.ndarray
    epoch: np.ndarray
    spent: np.ndarray
    weighed: np.ndarray


def _add_up(
    earlier: Sequence[Draw], phase_filter: PhaseFilter, cap: int, domains: int, documents: IndexedDocuments
) -> Iterator[np.ndarray]:
    lengths = documents.length * phase_filter.passes(documents)
    factors = (1, documents.repeats, used(documents, earlier, cap), documents.weight)
    yield np.array([np.bincount(documents.domain, lengths * factor, domains) for factor in factors])


def _used_tokens(draws: Sequence[Draw], cap: int, domains: int, documents: IndexedDocuments) -> Iterator[np.ndarray]:
    yield np.bincount(documents.domain, documents.length * (used(documents, draws, cap) > 0), domains)


def _new_repeats(
    earlier: Sequence[Draw],
    phase_filter: PhaseFilter,
    cap: int,
    documents: IndexedDocuments,
    low: np.ndarray,
    high: np.ndarray,
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    start = used(documents, [*earlier, Draw(phase_filter, low.view(np.float64))], cap)
    for chosen, repeat in between(start, used(documents, [Draw(phase_filter, high.view(np.float64))], cap)):
        levels = (repeat + fractions(documents.hash[chosen])) / documents.weight[chosen]
        yield documents.domain[chosen], levels.view(np.uint64), documents.length[chosen]


def _ranked(
    phase_filter: PhaseFilter, score: str, documents: IndexedDocuments, low: np.ndarray, high: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    keys, domain = ranks(-documents.scores[score], documents.hash), documents.domain
    chosen = phase_filter.passes(documents) & (keys >= low[domain]) & (keys < high[domain])
    yield domain[chosen], keys[chosen], documents.length[chosen]
