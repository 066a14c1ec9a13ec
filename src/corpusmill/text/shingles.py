"""Shingles: the hashed n-grams by which near copies are compared.

Case, spacing and punctuation are ignored. Digits, accents and symbols are not, so that two tables of different
figures differ, and so do がっこう and かっこう.
"""

from typing import Literal

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import unpack
from corpusmill.text.chars import HANGUL, IDEOGRAPH, SYMBOL, UNSPACED, WORD, at, class_table, decode, lowercase_table
from corpusmill.text.hashing import EMPTY, extend, finish
from corpusmill.text.jit import helper, kernel

Unit = Literal["auto", "word", "char"]

# The classes of character that are a unit by themselves. Choosing per character, and not per document, means that
# two near copies in mixed scripts are never cut in different ways.
_STANDS_ALONE = {"auto": SYMBOL | IDEOGRAPH | HANGUL | UNSPACED, "word": SYMBOL, "char": SYMBOL | WORD}


def shingles(texts: pa.Array, unit: Unit, size: int) -> tuple[np.ndarray, np.ndarray]:
    """All texts' 32-bit shingles, and the offsets between texts. A text shorter than a shingle is one shingle."""
    data, offsets = unpack(texts)
    values, bounds = np.empty(len(data) + len(texts) + 1, np.uint32), np.zeros(len(texts) + 1, np.int64)
    _shingles(data, offsets, class_table(), lowercase_table(), _STANDS_ALONE[unit], size, values, bounds)
    return values[: bounds[-1]], bounds


@helper
def _units(data: np.ndarray, classes: np.ndarray, lowercase: np.ndarray, alone: int, units: np.ndarray) -> int:
    count, i, state, in_word = 0, 0, EMPTY, False
    while i < len(data):
        point, i = decode(data, i)
        flags, lower = at(classes, point), at(lowercase, point)
        if flags & alone:
            count += in_word
            units[np.uint64(count)] = extend(EMPTY, lower) >> np.uint64(32)
            count, state, in_word = count + 1, EMPTY, False
            continue
        # Written without branches: where words end is what a processor cannot predict.
        is_word = flags & WORD != 0
        count += in_word > is_word
        state = extend(state, lower)
        units[np.uint64(count)] = state >> np.uint64(32)
        state, in_word = state if is_word else EMPTY, is_word
    return count + in_word


@kernel
def _shingles(
    data: np.ndarray,
    offsets: np.ndarray,
    classes: np.ndarray,
    lowercase: np.ndarray,
    alone: int,
    size: int,
    values: np.ndarray,
    bounds: np.ndarray,
) -> None:
    for d in range(len(offsets) - 1):
        text, units = data[offsets[d] : offsets[d + 1]], values[bounds[d] :]
        count = _units(text, classes, lowercase, alone, units)
        if count == 0:  # punctuation alone is compared as it stands
            state = EMPTY
            for byte in text:
                state = extend(state, byte)
            units[0], count = finish(state), 1
        width = min(size, count)
        for i in range(count - width + 1):
            state = EMPTY
            for k in range(width):
                state = extend(state, at(units, i + k))
            units[i] = finish(state)
        bounds[d + 1] = bounds[d] + count - width + 1
