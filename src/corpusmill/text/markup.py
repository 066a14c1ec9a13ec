"""Measures the shapes of HTML that make parsers take quadratic time, before a parser sees them."""

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import unpack
from corpusmill.text.chars import at, peek
from corpusmill.text.jit import helper, kernel

OPEN, CLOSE, SLASH, EQUALS, QUOTE, APOSTROPHE, BLANK = map(ord, "<>/=\"' ")
DEEPEST = 4096  # counting stops here
_NAMES = 1 << 12


@helper
def _name_step(name: int, byte: int) -> int:
    return (name * 37 + (byte | 0x20)) % (_NAMES - 3)


def _name(tag: str) -> int:
    name = 0
    for byte in tag.encode():
        name = _name_step.py_func(name, byte)  # type: ignore[attr-defined]
    return name


_SCRIPT = _name("script")
_NEVER_NESTS = np.zeros(_NAMES, bool)
for _tag in "area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr a".split():  # noqa: SIM905
    _NEVER_NESTS[_name(_tag)] = True


def nesting_and_attributes(pages: pa.Array) -> np.ndarray:
    """For each page, about how deep its elements nest, and the most attributes on one tag."""
    data, offsets = unpack(pages)
    result = np.zeros((len(pages), 2), np.int64)
    _measure(data, offsets, _NEVER_NESTS, np.empty(DEEPEST + 1, np.int64), np.empty(_NAMES, np.int64), result)
    return result


@helper
def _find(page: np.ndarray, i: int, byte: int) -> int:
    while i < len(page) and at(page, i) != byte:
        i += 1
    return i


@helper
def _tag_end(page: np.ndarray, i: int) -> tuple[int, int]:
    attributes = 0
    while i < len(page) and at(page, i) != CLOSE:
        attributes += at(page, i) <= BLANK < at(page, i - 1)
        quote = peek(page, i + 1, len(page))
        if at(page, i) == EQUALS and (quote == QUOTE or quote == APOSTROPHE):
            i = _find(page, i + 2, quote)
        i += 1
    return min(i, len(page)), attributes


@kernel
def _measure(
    data: np.ndarray,
    offsets: np.ndarray,
    never_nests: np.ndarray,
    stack: np.ndarray,
    open_count: np.ndarray,
    result: np.ndarray,
) -> None:
    for d in range(len(result)):
        page, depth = data[offsets[d] : offsets[d + 1]], 0
        for name in range(_NAMES):
            open_count[name] = 0
        i = _find(page, 0, OPEN)
        while i < len(page) and depth < DEEPEST:
            closing = peek(page, i + 1, len(page)) == SLASH
            start = i = i + 1 + closing
            name = 0
            while 97 <= peek(page, i, len(page)) | 0x20 <= 122 or (
                i > start and 45 <= peek(page, i, len(page)) <= 57 and at(page, i) != SLASH
            ):
                name, i = _name_step(name, at(page, i)), i + 1
            if i > start and (not open_count[_SCRIPT] or (closing and name == _SCRIPT)):
                i, attributes = _tag_end(page, i)
                while closing and open_count[name]:
                    depth -= 1
                    open_count[stack[depth]] -= 1
                    if stack[depth] == name:
                        break
                if not closing and not never_nests[name] and at(page, i - 1) != SLASH:
                    stack[depth], depth = name, depth + 1
                    open_count[name] += 1
                result[d, 0], result[d, 1] = max(result[d, 0], depth), max(result[d, 1], attributes)
            i = _find(page, i, OPEN)
