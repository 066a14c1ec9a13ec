"""Scores byte n-gram features, found by an automaton, with a naive Bayes model."""

from typing import NamedTuple

import numpy as np

from corpusmill.text.chars import at, peek
from corpusmill.text.jit import kernel
from corpusmill.text.prefetch import prefetch

WINDOWS = 8
_LANES = 64  # windows that are walked side by side, so that their cache misses overlap
_AHEAD, _CACHE_LINE = 12, 64  # rows of weights on their way from memory; bytes


class ByteModel(NamedTuple):
    moves: np.ndarray  # [row + byte] gives the next row in the high half, and its feature + 1 in the low half
    weights: np.ndarray  # [feature, class], from `as_weights`
    priors: np.ndarray
    first_row: int


_WEIGHT_SCALE = 512


def as_weights(log_likelihoods: np.ndarray) -> np.ndarray:
    """Exact for 16-bit floats. Rows are padded to whole cache lines, which also spares the loop a scalar tail."""
    weights = (log_likelihoods * np.float16(_WEIGHT_SCALE)).astype(np.int16)
    return np.pad(weights, ((0, 0), (0, -weights.shape[1] % (_CACHE_LINE // weights.itemsize))))


def class_scores(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, model: ByteModel, budget: int
) -> tuple[np.ndarray, np.ndarray]:
    """Log posteriors of each text, and how many features it had. Past `budget` bytes, evenly spread windows count."""
    lengths = ends - starts
    counts = np.where(lengths <= budget, 1, WINDOWS)
    owners, firsts = np.repeat(np.arange(len(starts)), counts), np.cumsum(counts) - counts
    windows = starts[owners] + lengths[owners] * (np.arange(len(owners)) - firsts[owners]) // WINDOWS
    bounds = np.append(0, np.cumsum((np.minimum(lengths, budget) // counts)[owners]))
    features = np.empty(bounds[-1], np.uint32)
    _find_features(data, windows, bounds, model.moves, model.first_row, np.empty((2, _LANES), np.int64), features)

    scores, found = np.zeros((len(starts), model.weights.shape[1]), np.float32), np.zeros(len(starts), np.int64)
    occurrences = np.zeros(len(model.weights) + 1, np.uint16)
    damped = (np.log1p(np.arange(budget + 1)) / _WEIGHT_SCALE).astype(np.float32)
    _add_weights(features, bounds[np.append(firsts, len(owners))], model.weights, damped, occurrences, scores, found)
    return scores[:, : len(model.priors)] + model.priors, found


@kernel
def _find_features(
    data: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    moves: np.ndarray,
    first_row: int,
    lanes: np.ndarray,
    features: np.ndarray,
) -> None:
    """Window w starts at `starts[w]`, and the features that end at its bytes go from `bounds[w]` on. 0 is none."""
    for first in range(0, len(starts), _LANES):
        count, longest = min(_LANES, len(starts) - first), 0
        for lane in range(count):
            lanes[0, lane], lanes[1, lane] = first_row, bounds[first + lane + 1] - bounds[first + lane]
            longest = max(longest, lanes[1, lane])
        for i in range(longest):
            for lane in range(count):
                if i < lanes[1, lane]:
                    move = at(moves, lanes[0, lane] + at(data, starts[first + lane] + i))
                    lanes[0, lane], features[np.uint64(bounds[first + lane] + i)] = move >> 32, move & 0xFFFFFFFF
                    prefetch(moves, 8 * ((move >> 32) + peek(data, starts[first + lane] + i + 1, len(data))))


@kernel
def _add_weights(
    features: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    damped: np.ndarray,
    occurrences: np.ndarray,
    scores: np.ndarray,
    found: np.ndarray,
) -> None:
    """Each text's distinct features are moved to the front of its own."""
    row_bytes = weights.strides[0]
    for d in range(len(scores)):
        own, score, distinct = features[bounds[d] : bounds[d + 1]], scores[d], 0
        for feature in own:
            own[np.uint64(distinct)] = feature
            distinct += (occurrences[feature] == 0) & (feature != 0)
            occurrences[feature] += 1
        for k in range(-_AHEAD, distinct):
            for byte in range(0, row_bytes if k + _AHEAD < distinct else 0, _CACHE_LINE):
                prefetch(weights, (at(own, k + _AHEAD) - 1) * row_bytes + byte)
            if k >= 0:
                weight, row = damped[occurrences[own[k]]], weights[own[k] - 1]
                occurrences[own[k]] = 0
                for c in range(len(score)):
                    score[c] += weight * np.float32(row[c])
        found[d] = distinct
