"""Takes the text field out of JSON Lines, straight into an Arrow array.

A JSON parser would make each text a Python string, which Arrow then encodes again. That took a quarter of a run with no
stage. Everything else in a record is left for the parser, which also checks it.
"""

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import pack, pooled_empty
from corpusmill.text.chars import at, peek
from corpusmill.text.jit import helper, kernel
from corpusmill.text.json_values import BACKSLASH, CLOSE_ARRAY, CLOSE_OBJECT, OPEN_ARRAY, OPEN_OBJECT, QUOTE
from corpusmill.text.lanes import WIDTH, between, equal, find, load, lowest_bit, store
from corpusmill.text.utf8 import is_utf8

_NEWLINE, _COLON, _BLANK, _U = map(ord, "\n: u")
_FAILED = -1
_ESCAPED, _HEX = np.zeros(256, np.uint8), np.full(256, -1 << 16)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


def take_field(lines: np.ndarray, count: int, field: str) -> tuple[pa.Array, np.ndarray] | None:
    """Return the string that each of `count` lines has under a top-level key, and the lines with "" in its place.

    Return None unless every line has exactly one such string, and it is valid.
    """
    texts, rests = (pooled_empty(len(lines) + WIDTH, np.uint8) for _ in range(2))
    offsets = np.zeros(count + 1, np.int64)
    size = _take_field(lines, np.frombuffer(f'"{field}"'.encode(), np.uint8), texts, offsets, rests)
    if size == _FAILED or not is_utf8(lines):
        return None
    return pack(texts[: offsets[-1]], offsets), rests[:size]


@kernel
def skip_lines(data: np.ndarray, i: int, most: int) -> tuple[int, int]:
    """Return where the next `most` lines from byte i on end, and how many there are."""
    count = 0
    while count < most and i < len(data):
        i, count = find(data, i, _NEWLINE) + 1, count + 1
    return min(i, len(data)), count


@helper
def _copy_plain(data: np.ndarray, i: int, target: np.ndarray, size: int) -> tuple[int, int]:
    """Copy a string's bytes up to the next quote, backslash or control character, and return both new positions."""
    while True:
        lanes = load(data, i)
        store(target, size, lanes)
        stops = equal(lanes, QUOTE) | equal(lanes, BACKSLASH) | between(lanes, 0, 0x1F)
        if stops:
            return i + lowest_bit(stops), size + lowest_bit(stops)
        i, size = i + WIDTH, size + WIDTH


@helper
def _code_unit(data: np.ndarray, i: int) -> int:
    """Return the number in the \\uXXXX at byte i, or a negative one if there is no such escape."""
    if i + 6 > len(data) or at(data, i) != BACKSLASH or at(data, i + 1) != _U:
        return _FAILED
    high = at(_HEX, at(data, i + 2)) << 12 | at(_HEX, at(data, i + 3)) << 8
    return high | at(_HEX, at(data, i + 4)) << 4 | at(_HEX, at(data, i + 5))


@helper
def _put_utf8(target: np.ndarray, size: int, point: int) -> int:
    more = int(point >= 0x80) + int(point >= 0x800) + int(point >= 0x10000)
    target[np.uint64(size)] = (0xF0E0C000 >> 8 * more) & 0xFF | point >> 6 * more
    for k in range(1, 4):  # bytes past the character's end are overwritten later
        target[np.uint64(size + k)] = 0x80 | (point << 6 * k >> 6 * more) & 0x3F
    return size + 1 + more


@helper
def _unescape(data: np.ndarray, i: int, target: np.ndarray, size: int) -> tuple[int, int]:
    """Decode the string whose content starts at byte i. Return the index of its closing quote, and the new size."""
    while True:
        i, size = _copy_plain(data, i, target, size)
        if peek(data, i, len(data)) != BACKSLASH:
            return i if peek(data, i, len(data)) == QUOTE else _FAILED, size
        byte = at(_ESCAPED, peek(data, i + 1, len(data)))
        if byte:
            target[np.uint64(size)] = byte
            i, size = i + 2, size + 1
            continue
        point = _code_unit(data, i)
        if point < 0:
            return _FAILED, size
        while point >= 0:
            if 0xD800 <= point <= 0xDFFF:
                i, low = i + 6, _code_unit(data, i + 6)
                if point > 0xDBFF or not 0xDC00 <= low <= 0xDFFF:
                    return _FAILED, size
                point = 0x10000 + (point - 0xD800 << 10) + low - 0xDC00
            i, size = i + 6, _put_utf8(target, size, point)
            point = _code_unit(data, i)


@helper
def _copy_string(data: np.ndarray, i: int, target: np.ndarray, size: int) -> tuple[int, int]:
    """Copy a string's content as it is written, up to its closing quote or a control character."""
    while True:
        i, size = _copy_plain(data, i, target, size)
        if peek(data, i, len(data)) != BACKSLASH or peek(data, i + 1, len(data)) < _BLANK:
            return i, size
        target[np.uint64(size + 1)] = at(data, i + 1)
        i, size = i + 2, size + 2


@helper
def _string_after(data: np.ndarray, i: int, key: np.ndarray) -> int:
    """Return the index of the quote that opens the key's value, if the key stands at byte i and has a string."""
    for k in range(len(key)):
        if peek(data, i + k, len(data)) != at(key, k):
            return _FAILED
    i, colons = i + len(key), 0
    while peek(data, i, len(data)) == _BLANK or peek(data, i, len(data)) == _COLON:
        i, colons = i + 1, colons + int(at(data, i) == _COLON)
    return i if colons == 1 and peek(data, i, len(data)) == QUOTE else _FAILED


@kernel
def _take_field(data: np.ndarray, key: np.ndarray, texts: np.ndarray, offsets: np.ndarray, rests: np.ndarray) -> int:
    """Fill in the texts and the rest of the lines, and return the size of the rest. Neither outgrows the input."""
    i = size = 0
    for line in range(len(offsets) - 1):
        depth = found = 0
        while i < len(data):
            byte = at(data, i)
            rests[np.uint64(size)] = byte
            i, size = i + 1, size + 1
            if byte == _NEWLINE:
                break
            depth += int(byte == OPEN_OBJECT or byte == OPEN_ARRAY) - int(byte == CLOSE_OBJECT or byte == CLOSE_ARRAY)
            if byte != QUOTE:
                continue
            value = _string_after(data, i - 1, key) if depth == 1 else _FAILED
            if value != _FAILED:
                for k in range(i, value + 1):
                    rests[np.uint64(size + k - i)] = at(data, k)
                size, found = size + value + 1 - i, found + 1
                i, offsets[line + 1] = _unescape(data, value + 1, texts, offsets[line])
            else:
                i, size = _copy_string(data, i, rests, size)
            if i == _FAILED or peek(data, i, len(data)) != QUOTE:
                return _FAILED
            rests[np.uint64(size)] = QUOTE
            i, size = i + 1, size + 1
        if depth or found != 1:
            return _FAILED
    return size
