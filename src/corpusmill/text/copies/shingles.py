"""Shingles: the hashed n-grams by which near copies are compared.

Case, spacing and punctuation are ignored. Digits, accents and symbols are not, so that two tables of different
figures differ, and so do がっこう and かっこう.
"""

from functools import cache
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import room, unpack
from corpusmill.text.chars import HANGUL, IDEOGRAPH, SYMBOL, UNSPACED, WORD, at, class_table, decode, lowercase_table
from corpusmill.text.hashing import EMPTY, mixed, short_hash
from corpusmill.text.jit import helper, kernel, stored_table

Unit = Literal["auto", "word", "char"]

# The classes of character that are a unit by themselves. Choosing per character, and not per document, means that
# two near copies in mixed scripts are never cut in different ways.
_STANDS_ALONE = {"auto": SYMBOL | IDEOGRAPH | HANGUL | UNSPACED, "word": SYMBOL, "char": SYMBOL | WORD}
_JOINS, _IS_UNIT = 1, 2  # the low bits of a character's entry; the others are random
_FACTOR = np.uint32(0x9E3779B1)


def shingles(texts: pa.Array, unit: Unit, size: int) -> tuple[np.ndarray, np.ndarray]:
    """All texts' 32-bit shingles, and the offsets between texts. A text shorter than a shingle is one shingle."""
    data, offsets = unpack(texts)
    values, bounds = room(len(data) + len(texts), np.uint32), np.zeros(len(texts) + 1, np.int64)
    units = room(np.diff(offsets).max(initial=0) + 1, np.uint32)
    _shingles(data, offsets, _entries(unit), size, units, values, bounds)
    return values[: bounds[-1]], bounds


@cache
def _entries(unit: Unit) -> np.ndarray:
    def build() -> np.ndarray:
        classes, drawn = class_table(), mixed(lowercase_table() + EMPTY).astype(np.uint32) << 2 | _IS_UNIT
        return np.select([classes & _STANDS_ALONE[unit] > 0, classes & WORD > 0], [drawn, drawn | _JOINS])

    return stored_table(f"shingles-{unit}", build)


@helper
def _turned(value: Any) -> Any:
    return np.uint32(np.uint32(value << 13) | np.uint32(value) >> 19)


@helper
def _units(text: np.ndarray, entries: np.ndarray, units: np.ndarray) -> int:
    """Written without branches: where words end is what a processor cannot predict."""
    count, i, state, before = 0, 0, np.uint32(0), 0
    while i < len(text):
        point, i = decode(text, i)
        entry = at(entries, point)
        goes_on = before & entry & _JOINS
        count += (before >> 1 & 1) - goes_on
        units[np.uint64(count)] = state = np.uint32((_turned(state) & -goes_on) + entry)
        before = entry
    return count + (before >> 1 & 1)


@kernel
def _shingles(
    data: np.ndarray,
    offsets: np.ndarray,
    entries: np.ndarray,
    size: int,
    units: np.ndarray,
    values: np.ndarray,
    bounds: np.ndarray,
) -> None:
    for d in range(len(offsets) - 1):
        text = data[offsets[d] : offsets[d + 1]]
        count = _units(text, entries, units)
        if count == 0:  # punctuation alone is compared as it stands
            units[0], count = short_hash(text, 0, len(text)), 1
        width = min(size, count)
        bounds[d + 1] = bounds[d] + count - width + 1
        own = values[bounds[d] : bounds[d + 1]]
        for k in range(width):
            following = units[k:]
            for i in range(len(own)):
                state = np.uint32((np.uint32(own[i] if k else 0) ^ following[i]) * _FACTOR)
                own[i] = state ^ state >> 15
