"""Parses the attributes of `<row … />` elements, in which Stack Exchange's dumps store their posts.

Expat reads long attribute values at under 100 MB/s. So a kernel rewrites the usual row as JSON, which msgspec parses,
and only rows with anything unusual go to expat.
"""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from corpusmill.formats.fields import from_json
from corpusmill.text.buffers import TEXT, pooled_empty, unpack
from corpusmill.text.jit import helper, kernel

ROW = b"<row "  # XML escapes every < in a value, so this cannot occur inside a row.
_CONTROL_CHARACTER = re.compile(rb"&#x0*(?:[0-8BCEF]|1[0-9A-F]|FFF[EF]);")  # Dumps have these, though XML forbids them.
_QUOTE, _BACKSLASH, _AMPERSAND, _SEMICOLON, _SPACE, _EQUALS, _SLASH, _LESS, _GREATER = b'"\\&; =/<>'
_OPENING, _CLOSING, _COLON, _COMMA, _N, _R, _A, _Z = b"{}:,nraz"
_LT, _GT, _AMP, _QUOT, _LF, _CR = (int.from_bytes(name) for name in (b"lt", b"gt", b"amp", b"quot", b"#xA", b"#xD"))
_LONGEST_ENTITY = 4


def attributes(rows: Sequence[bytes]) -> Iterator[dict[str, str] | ElementTree.ParseError]:
    """Yield the attributes of each row, or its error. A row is what follows `<row `."""
    data, offsets = unpack(pa.array(rows, pa.large_binary()).view(TEXT))
    result, bounds = pooled_empty(2 * len(data) + 8, np.uint8), np.zeros_like(offsets)
    _rows_as_json(data, offsets, result, bounds)
    view, ends = result.data, bounds.tolist()
    for row, start, end in zip(rows, ends, ends[1:], strict=False):
        try:
            yield from_json(view[start:end])
        except ValueError:
            try:
                yield ElementTree.fromstring(ROW + _CONTROL_CHARACTER.sub(b"", row)).attrib
            except ElementTree.ParseError as error:
                yield error


@kernel
def _rows_as_json(data: np.ndarray, offsets: np.ndarray, result: np.ndarray, bounds: np.ndarray) -> None:
    """Write each usual row as a JSON object, and nothing for any other."""
    for k in range(len(offsets) - 1):
        bounds[k + 1] = bounds[k] + _row_as_json(data[offsets[k] : offsets[k + 1]], result[bounds[k] :])


@helper
def _row_as_json(row: np.ndarray, result: np.ndarray) -> int:
    """Write a row of the form `A="x" B="y" />` as JSON, and return its length. Any other form gives 0."""
    end, at, size = len(row), 0, 0
    while end and row[end - 1] <= _SPACE:
        end -= 1
    if end < 2 or row[end - 2] != _SLASH or row[end - 1] != _GREATER:
        return 0
    while _A <= row[at] | 0x20 <= _Z:
        result[size], result[size + 1] = _COMMA if size else _OPENING, _QUOTE
        size += 2
        while _A <= row[at] | 0x20 <= _Z:
            result[size] = row[at]
            at, size = at + 1, size + 1
        if row[at] != _EQUALS or row[at + 1] != _QUOTE:
            return 0
        result[size], result[size + 1], result[size + 2] = _QUOTE, _COLON, _QUOTE
        length, written = _value_as_json(row[at + 2 : end - 2], result[size + 3 :])
        at, size = at + 2 + length, size + 3 + written
        if not length or row[at] != _SPACE:
            return 0
        at += 1
    result[size] = _CLOSING
    return size + 1 if size and at == end - 2 else 0


@helper
def _value_as_json(value: np.ndarray, result: np.ndarray) -> tuple[int, int]:
    """Copy a value up to its closing quote, and return the bytes read and written. An unusual value gives (0, 0)."""
    at = size = 0
    while at < len(value) and value[at] != _LESS:
        byte = int(value[at])
        at, is_last = at + 1, byte == _QUOTE
        if byte == _AMPERSAND:
            name, last = 0, min(at + _LONGEST_ENTITY, len(value) - 1)
            while at < last and value[at] > _SPACE and value[at] != _SEMICOLON:
                name, at = name << 8 | int(value[at]), at + 1
            if at > last or value[at] != _SEMICOLON:
                break
            at += 1
            if name in (_LT, _GT, _AMP):
                byte = _LESS if name == _LT else _GREATER if name == _GT else _AMPERSAND
            elif name in (_QUOT, _LF, _CR):
                result[size] = _BACKSLASH
                byte, size = _QUOTE if name == _QUOT else _N if name == _LF else _R, size + 1
            else:
                break
        elif byte == _BACKSLASH:
            result[size] = _BACKSLASH
            size += 1
        result[size] = byte
        size += 1
        if is_last:
            return at, size
    return 0, 0
