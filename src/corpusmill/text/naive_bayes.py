"""Scores byte n-gram features, found by an automaton, with a naive Bayes model."""

from typing import NamedTuple

import numpy as np

from corpusmill.text.chars import at
from corpusmill.text.jit import helper, kernel

WINDOWS = 8


class ByteModel(NamedTuple):
    moves: np.ndarray  # [row + byte] gives the next row in the high half, and its feature + 1 in the low half
    weights: np.ndarray  # [feature, class], in units of 1 / WEIGHT_SCALE
    priors: np.ndarray
    first_row: int


WEIGHT_SCALE = 512


def class_scores(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, model: ByteModel, budget: int
) -> tuple[np.ndarray, np.ndarray]:
    """Log posteriors of each text, and how many features it had. Past `budget` bytes, evenly spread windows count."""
    scores, found = np.zeros((len(starts), len(model.priors)), np.float32), np.zeros(len(starts), np.int64)
    counts, seen = np.zeros(len(model.weights) + 1, np.uint16), np.empty(budget + 1, np.int64)
    rows = np.empty(WINDOWS, np.int64)
    damped = (np.log1p(np.arange(budget + 1)) / WEIGHT_SCALE).astype(np.float32)
    _class_scores(
        data, starts, ends, model.moves, model.first_row, model.weights, damped, rows, counts, seen, scores, found
    )
    return scores + model.priors, found


@helper
def _step(moves: np.ndarray, row: int, byte: int, counts: np.ndarray, seen: np.ndarray, found: int) -> tuple[int, int]:
    move = at(moves, row + byte)
    feature = np.uint64(move & 0xFFFFFFFF)
    seen[np.uint64(found)] = feature
    found += (counts[feature] == 0) & (feature != 0)
    counts[feature] += 1
    return move >> 32, found


@kernel
def _class_scores(
    data: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    moves: np.ndarray,
    first_row: int,
    weights: np.ndarray,
    damped: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    seen: np.ndarray,
    scores: np.ndarray,
    features: np.ndarray,
) -> None:
    budget = len(damped) - 1
    for d in range(len(starts)):
        length, found = ends[d] - starts[d], 0
        windows = 1 if length <= budget else WINDOWS
        for window in range(windows):
            rows[window] = first_row
        for i in range(starts[d], starts[d] + min(length, budget) // windows):
            for window in range(windows):  # side by side, so that their cache misses overlap
                byte = at(data, i + length * window // WINDOWS)
                rows[window], found = _step(moves, rows[window], byte, counts, seen, found)
        score = scores[d]
        for feature in seen[:found]:
            weight, row_weights = damped[counts[feature]], weights[feature - 1]
            counts[feature] = 0
            for c in range(len(score)):
                score[c] += weight * np.float32(row_weights[c])
        features[d] = found
