"""Finds many short strings at once.

Aho-Corasick libraries either take 100 MB for our lists or run at half this speed. Here a table of openings
passes over nearly every place, and the rest walk a table that holds a hash of each prefix of each pattern.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import TEXT, unpack
from corpusmill.text.chars import at, peek
from corpusmill.text.hashing import EMPTY, extend, finish
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import ALL, WIDTH, between, eight_bytes, equal, first_bytes, load, lowest_bit

SHORTEST = 3  # bytes of a pattern
_SHORT, _LONG, _LONGER, _LONGEST = 4, 7, 10, 15  # bytes of the openings. Each pattern has the longest that it can.
_IS_SHORT, _IS_LONG, _GOES_ON, _IS_LONGER, _IS_LONGEST = 1, 2, 4, 8, 16  # a gate's bits
_GATE_BITS, _BLOCK, _BLANK = 18, 1 << 12, ord(" ")
_PREFIX = np.dtype([("hash", "u8"), ("number", "i8")])  # 1 + the pattern that ends there; a hash of 0 is a free slot


class Patterns:
    def __init__(self, patterns: Sequence[str]) -> None:
        data, offsets = unpack(pa.array(patterns, TEXT))
        self._gates = np.zeros(1 << _GATE_BITS, np.uint8)
        self._prefixes = np.zeros(sum(map(len, patterns)) * 5 // 4 + 1, _PREFIX)
        # Most lists have only patterns that start at a word or beyond ASCII, which rules out six places in seven.
        first, second = data[offsets[:-1]], data[offsets[:-1] + 1]
        self._anywhere = bool(np.where(first == _BLANK, second == _BLANK, first < 0x80).any())
        _index(data, offsets, self._gates, self._prefixes)

    def find(self, data: np.ndarray) -> np.ndarray:
        """Return a row of (pattern, start) for each match.

        Matches do not overlap: the first wins, and then the longest.
        """
        found, places = np.empty((len(data) // SHORTEST + 1, 2), np.int64), np.empty(_BLOCK + 1, np.int64)
        return found[: _find(data, self._anywhere, self._gates, self._prefixes, places, found)]


@helper
def _ends_character(data: np.ndarray, i: int, end: int) -> bool:
    return peek(data, i + 1, end) & 0xC0 != 0x80


@helper
def _gate(state: Any, window: Any, size: int) -> Any:
    return extend(state, window & first_bytes(size)) >> np.uint64(64 - _GATE_BITS)


@helper
def _slot(prefixes: np.ndarray, state: Any) -> Any:
    slot = (state >> np.uint64(32)) * np.uint64(len(prefixes)) >> np.uint64(32)
    while prefixes[slot]["hash"] != 0 and prefixes[slot]["hash"] != state:
        slot = slot + np.uint64(1) if slot + np.uint64(1) < np.uint64(len(prefixes)) else np.uint64(0)
    return slot


@kernel
def _index(data: np.ndarray, offsets: np.ndarray, gates: np.ndarray, prefixes: np.ndarray) -> None:
    for pattern in range(len(offsets) - 1):
        start, end, state = offsets[pattern], offsets[pattern + 1], EMPTY
        window, second, size = eight_bytes(data[:end], start), eight_bytes(data[:end], start + 8), end - start
        for following in range(0 if size >= _LONG else 256 if size < _SHORT else 1):
            gates[_gate(EMPTY, window | np.uint64(following << 8 * SHORTEST), _SHORT)] |= _IS_SHORT
        if size >= _LONG:
            gates[_gate(EMPTY, window, _LONG)] |= _GOES_ON if size >= _LONGER else _IS_LONG
        if size >= _LONGER:
            opening, bit = (_LONGEST, _IS_LONGEST) if size >= _LONGEST else (_LONGER, _IS_LONGER)
            gates[_gate(finish(extend(EMPTY, window)), second, opening - 8)] |= bit
        for i in range(start, end):
            state = extend(state, at(data, i))
            if _ends_character(data, i, end):
                prefixes[_slot(prefixes, state)]["hash"] = state
        prefixes[_slot(prefixes, state)]["number"] = pattern + 1


@helper
def _opens(data: np.ndarray, i: int, gates: np.ndarray) -> int:
    """Return the bits of the gates that the first eight bytes from i on pass."""
    window = eight_bytes(data, i)
    return gates[_gate(EMPTY, window, _SHORT)] & _IS_SHORT | gates[_gate(EMPTY, window, _LONG)] & (_IS_LONG | _GOES_ON)


@helper
def _opens_further(data: np.ndarray, i: int, gates: np.ndarray) -> int:
    """Return the bits of all the gates that a pattern which starts at byte i would have to pass."""
    state, second = finish(extend(EMPTY, eight_bytes(data, i))), eight_bytes(data, i + 8)
    longer, longest = gates[_gate(state, second, _LONGER - 8)], gates[_gate(state, second, _LONGEST - 8)]
    return _opens(data, i, gates) & ~_GOES_ON | longer & _IS_LONGER | longest & _IS_LONGEST


@helper
def _candidates(data: np.ndarray, start: int, anywhere: bool, gates: np.ndarray, places: np.ndarray) -> int:
    """List the places in a block where a pattern may start, and return their number."""
    count = 0
    for i in range(start, min(start + _BLOCK, len(data)), WIDTH):
        lanes = load(data, i)
        starts = equal(lanes, _BLANK) & ~equal(load(data, i + 1), _BLANK) | between(lanes, 0xC0, 0xFF) | ALL * anywhere
        while starts:
            places[np.uint64(count)] = i + lowest_bit(starts)
            count += _opens(data, i + lowest_bit(starts), gates) != 0
            starts &= starts - 1
    kept = 0
    for i in places[:count]:
        places[np.uint64(kept)] = i
        kept += _opens_further(data, i, gates) != 0
    return kept


@kernel
def _find(
    data: np.ndarray, anywhere: bool, gates: np.ndarray, prefixes: np.ndarray, places: np.ndarray, found: np.ndarray
) -> int:
    count = taken_to = 0
    for block in range(0, len(data), _BLOCK):
        for i in places[: _candidates(data, block, anywhere, gates, places)]:
            state, shortest = EMPTY, SHORTEST if _opens(data, i, gates) & _IS_SHORT else _LONG
            if i < taken_to:
                continue
            for j in range(i, len(data)):
                state = extend(state, at(data, j))
                if j + 1 - i < shortest or not _ends_character(data, j, len(data)):
                    continue  # a look at the table is likely to miss the processor's cache
                prefix = prefixes[_slot(prefixes, state)]
                if prefix["hash"] == 0:
                    break
                if prefix["number"]:
                    found[count, 0], found[count, 1], taken_to = prefix["number"] - 1, i, j + 1
            count += taken_to > i
    return count
