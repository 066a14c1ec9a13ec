"""SimHash fingerprints, and the close pairs among them."""

import numpy as np

from corpusmill.text.hashing import EMPTY, extend, finish
from corpusmill.text.jit import helper, kernel

_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


def fingerprints(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Bit k is set if it is set in the hashes of most of a text's shingles. Each occurrence has a vote."""
    result = np.zeros(len(bounds) - 1, np.uint64)
    _fingerprints(values, bounds, _BITS, np.empty(64, np.int64), result)
    return result


def close_pairs(
    prints: np.ndarray, firsts: np.ndarray, leads: np.ndarray, distance: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each place with each of the `leads` before it in its bucket, which starts at `firsts`, if within the distance."""
    spans, pairs = np.searchsorted(leads, [firsts, np.arange(len(prints))]), np.empty((2, len(prints)), np.int64)
    while (count := _close_pairs(prints, leads, spans[0], spans[1], distance, pairs)) > pairs.shape[1]:
        pairs = np.empty((2, count), np.int64)
    return pairs[0, :count], pairs[1, :count]


@kernel
def _fingerprints(
    values: np.ndarray, bounds: np.ndarray, bits: np.ndarray, votes: np.ndarray, result: np.ndarray
) -> None:
    for d in range(len(result)):
        for k in range(len(votes)):
            votes[k] = 0
        for value in values[bounds[d] : bounds[d + 1]]:
            hashed = finish(finish(extend(EMPTY, value)))
            for k in range(len(votes)):
                votes[k] += hashed & bits[k] != 0
        half, majority = (bounds[d + 1] - bounds[d]) // 2, np.uint64(0)
        for k in range(len(votes)):
            majority |= bits[k] * np.uint64(votes[k] > half)
        result[d] = majority


@helper
def _at_most(bits: np.uint64, count: int) -> bool:
    for _ in range(count):
        bits &= bits - np.uint64(1)
    return bits == 0


@kernel
def _close_pairs(
    prints: np.ndarray, leads: np.ndarray, starts: np.ndarray, ends: np.ndarray, distance: int, pairs: np.ndarray
) -> int:
    count = 0
    for later in range(len(prints)):
        for earlier in leads[starts[later] : ends[later]]:
            if _at_most(prints[later] ^ prints[earlier], distance):
                if count < pairs.shape[1]:
                    pairs[0, count], pairs[1, count] = later, earlier
                count += 1
    return count
