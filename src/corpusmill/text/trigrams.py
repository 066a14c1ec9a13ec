"""Rules out nearly all text before a pattern is tried, several times as fast as the pattern reads it."""

from collections.abc import Sequence

import numpy as np

from corpusmill.text.jit import kernel

_CASE_BIT = np.uint8(0x20)
_BLOCK = 1 << 13  # bytes, which stay in the nearest cache for all the marks


def places_of(data: np.ndarray, marks: Sequence[str]) -> np.ndarray:
    """Where any of these runs of one to three ASCII characters may start, in either case."""
    wanted, masks = np.zeros((2, len(marks), 3), np.uint8)
    for k, mark in enumerate(marks):
        wanted[k, : len(mark)], masks[k, : len(mark)] = list(mark.encode()), ~_CASE_BIT
    found = np.arange(min(len(data), 2)) + max(len(data) - 2, 0)  # the kernel cannot read three bytes there
    hits = np.zeros(max(len(data) - 2, 0), bool)
    _mark(data, wanted & masks, masks, hits)
    return np.concatenate([np.flatnonzero(hits), found])


@kernel
def _mark(data: np.ndarray, wanted: np.ndarray, masks: np.ndarray, hits: np.ndarray) -> None:
    for start in range(0, len(hits), _BLOCK):
        own, first, second, third = hits[start : start + _BLOCK], data[start:], data[start + 1 :], data[start + 2 :]
        for k in range(len(wanted)):
            a, b, c, x, y, z = wanted[k, 0], wanted[k, 1], wanted[k, 2], masks[k, 0], masks[k, 1], masks[k, 2]
            for i in range(len(own)):  # with no branch, these are vector comparisons
                own[i] |= np.uint8((first[i] & x ^ a) | (second[i] & y ^ b) | (third[i] & z ^ c)) == 0
