"""Reduces text to its words, so that a list of terms can be looked for in it as plain bytes."""

import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import pack, pooled_empty, unpack
from corpusmill.text.chars import CONTROL, DIGIT, HANGUL, IDEOGRAPH, MARK, UNSPACED, WORD, at, class_table, decode
from corpusmill.text.composing import composed
from corpusmill.text.jit import helper, kernel, stored_table
from corpusmill.text.lanes import WIDTH, below, between, load, lower_case, lowest_bit, store
from corpusmill.text.scanning.plain_words import syllable_leads

# A word is a run of one sort of character.
GAP, LETTERS, DIGITS, SYLLABLES, JAMO, UNSPACED_SCRIPT, INVISIBLE = range(7)
_BLANK, _NEWLINE = map(ord, " \n")
_GROWTH = 4  # "a1" takes six bytes
_SIZE_SHIFT, _SORT_SHIFT = 32, 40  # a table entry has a character's bytes, then their number, then its sort


def folded(texts: pa.Array) -> pa.Array:
    """Return the texts in lower case and plain letters, with blanks around each word and a line feed at the end."""
    data, offsets = unpack(composed(texts))
    result, bounds = pooled_empty(_GROWTH * (len(data) + len(offsets)) + 2 * WIDTH, np.uint8), np.zeros_like(offsets)
    _fold(data, offsets, _table(), result, bounds)
    return pack(result[: bounds[-1]], bounds)


def sort_of(char: str) -> int:
    return int(_table()[ord(char)]) >> _SORT_SHIFT


def _entry(char: str) -> int:
    plain = unicodedata.normalize("NFKC", char).lower()  # full-width, circled and bold letters
    plain = plain if len(plain) == 1 else char
    flags = int(class_table()[ord(plain)])
    if (flags & CONTROL and char > "\x9f") or unicodedata.category(char) == "Cf" or "\ufe00" <= char <= "\ufe0f":
        return INVISIBLE << _SORT_SHIFT
    if not flags & WORD:
        return GAP
    if flags & HANGUL:
        sort = SYLLABLES if "가" <= plain <= "힣" else JAMO
    elif flags & (IDEOGRAPH | UNSPACED):
        sort = UNSPACED_SCRIPT
    else:
        sort = DIGITS if flags & (DIGIT | MARK) == DIGIT else LETTERS
    return int.from_bytes(plain.encode(), "little") | len(plain.encode()) << _SIZE_SHIFT | sort << _SORT_SHIFT


@cache
def _table() -> np.ndarray:
    def build() -> np.ndarray:
        table = np.zeros(len(class_table()), np.int64)
        points = np.union1d(np.flatnonzero(class_table()), np.arange(0x10000))
        table[points] = [_entry(chr(point)) for point in points.tolist()]
        return table

    return stored_table("folding", build)


@helper
def _fold_plain(text: np.ndarray, i: int, before: int, result: np.ndarray, size: int) -> tuple[int, int, int]:
    """Fold the next run of ASCII and Hangul syllables a word at a time. Return the new `i`, `before` and `size`."""
    lanes = load(text, i)
    leads = syllable_leads(lanes, load(text, i + 1)) & below(WIDTH - 2)
    syllables = leads | leads << 1 | leads << 2
    taken = lowest_bit(~(between(lanes, 1, 0x7F) | syllables))
    if not taken:
        return i, before, size
    letters, digits = between(lower_case(lanes), 0x61, 0x7A) & below(taken), between(lanes, 0x30, 0x39) & below(taken)
    syllables &= below(taken)
    first, last = _sort_at(0, letters, digits, syllables), _sort_at(taken - 1, letters, digits, syllables)
    edges = letters ^ letters << 1 | digits ^ digits << 1 | syllables ^ syllables << 1
    starts, ends = edges & (letters | digits | syllables), edges & (letters | digits | syllables) << 1
    is_new = int(before == GAP or before != first)
    result[np.uint64(size)] = _BLANK
    size += is_new & (before != GAP)
    while starts:
        start, end = lowest_bit(starts), lowest_bit(ends)
        result[np.uint64(size)] = _BLANK
        store(result, size + is_new, lower_case(load(text, i + start)))
        size += is_new + end - start + 1
        result[np.uint64(size - 1)] = _BLANK
        starts, ends, is_new = starts & starts - 1, ends & ends - 1, 1
    return i + taken, last, size - (last != GAP)  # the last word may go on


@helper
def _sort_at(lane: int, letters: int, digits: int, syllables: int) -> int:
    return (letters >> lane & 1) * LETTERS + (digits >> lane & 1) * DIGITS + (syllables >> lane & 1) * SYLLABLES


@kernel
def _fold(data: np.ndarray, offsets: np.ndarray, table: np.ndarray, result: np.ndarray, bounds: np.ndarray) -> None:
    """Fold the texts into `result`. Blanks are always written, as a branch at a word's edge is mispredicted."""
    size = 0
    for d in range(len(offsets) - 1):
        i, end, before = offsets[d], offsets[d + 1], GAP
        while i < end:
            start, (i, before, size) = i, _fold_plain(data[:end], i, before, result, size)
            if i > start:
                continue
            point, i = decode(data, i)
            entry = at(table, point)
            sort = entry >> _SORT_SHIFT
            if sort == INVISIBLE:
                continue
            result[np.uint64(size)] = result[np.uint64(size + 1)] = _BLANK
            size += (sort != before) * (int(before != GAP) + int(sort != GAP))
            for k in range(4):
                result[np.uint64(size + k)] = entry >> 8 * k & 0xFF
            size += entry >> _SIZE_SHIFT & 0xFF
            before = sort
        result[size] = _BLANK
        size += before != GAP
        result[size] = _NEWLINE
        size = bounds[d + 1] = size + 1
