"""Groups equal keys with no sort."""

import numpy as np

from corpusmill.text.buffers import room
from corpusmill.text.hashing import EMPTY, finish
from corpusmill.text.jit import helper, kernel

SLOTS_PER_KEY = 4
_HALF = np.uint64(32)


def first_places(keys: np.ndarray) -> np.ndarray:
    """For each 64-bit key, where it first occurs."""
    waiting, names = np.empty((2, len(keys)), np.uint32)
    _first_places(
        np.require(keys, requirements=["C", "W"]).view(np.uint64),
        room(SLOTS_PER_KEY * len(keys), np.uint32),
        waiting,
        names,
    )
    return names.astype(np.intp)


@helper
def name_by_first(keys: np.ndarray, table: np.ndarray, waiting: np.ndarray, names: np.ndarray) -> None:
    """Names each key by the place of its first occurrence.

    The earliest key takes a slot, and those that lose try again with another hash. So no step branches on the data.
    """
    left, factor = len(keys), finish(EMPTY) | np.uint64(1)
    for k in range(left):
        waiting[k] = k
    while left:
        size, losers = np.uint64(SLOTS_PER_KEY * left), 0
        for j in range(left):
            k = waiting[np.uint64(left - 1 - j)]
            table[(keys[k] * factor >> _HALF) * size >> _HALF] = k
        for j in range(left):
            waiting[np.uint64(losers)] = k = waiting[j]
            names[k] = table[(keys[k] * factor >> _HALF) * size >> _HALF]
            losers += keys[names[k]] != keys[k]
        left, factor = losers, finish(factor) | np.uint64(1)


@kernel
def _first_places(keys: np.ndarray, table: np.ndarray, waiting: np.ndarray, names: np.ndarray) -> None:
    name_by_first(keys, table, waiting, names)
