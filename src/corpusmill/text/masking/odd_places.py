"""Cuts texts down to the places that are not plain prose, so that a pattern need read only those."""

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import pack, room
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import ALL, WIDTH, between, copy, equal, folded, load

REACH = 2 * WIDTH  # bytes that stay on each side of an odd place
_AT, _PERCENT, _COLON, _HYPHEN, _T, _CLOSE_PAREN, _CLOSE_BRACKET = map(ord, "@%:-t)]")


def odd_places(data: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """The rows that have any, and for each the text around them.

    These are odd: 20 printable ASCII characters with no blank; a letter or % before two digits; two colons at most
    five apart; @, three hyphens, and "t)" or "t]". Each excerpt opens with a line feed, and may start or
    end in the middle of a character.
    """
    excerpts, bounds = room(len(data) + len(offsets), np.uint8), np.zeros_like(offsets)
    _excerpts(data, offsets, excerpts, bounds)
    rows = np.flatnonzero(np.diff(bounds))
    return rows, pack(excerpts, np.append(bounds[rows], bounds[-1]))


@helper
def _is_odd(data: np.ndarray, i: int) -> bool:
    """Whether anything odd starts among the WIDTH bytes from i."""
    here, next_on = load(data, i), load(data, i + WIDTH)
    solid = between(here, 0x21, 0x7E) | between(next_on, 0x21, 0x7E) << WIDTH
    for step in (1, 2, 4, 8, 4):  # doubles the length that a bit stands for, up to 20
        solid &= solid >> step
    digits = between(here, 0x30, 0x39) | between(next_on, 0x30, 0x39) << WIDTH
    colons, second = equal(here, _COLON) | equal(next_on, _COLON) << WIDTH, load(data, i + 1)
    odd = solid | (between(folded(here), 0x61, 0x7A) | equal(here, _PERCENT)) & digits >> 1 & digits >> 2
    odd |= colons & (colons >> 1 | colons >> 2 | colons >> 3 | colons >> 4 | colons >> 5)
    odd |= equal(here, _AT) | equal(here, _HYPHEN) & equal(second, _HYPHEN) & equal(load(data, i + 2), _HYPHEN)
    odd |= equal(here, _T) & (equal(second, _CLOSE_PAREN) | equal(second, _CLOSE_BRACKET))
    return odd & ALL != 0


@kernel
def _excerpts(data: np.ndarray, offsets: np.ndarray, excerpts: np.ndarray, bounds: np.ndarray) -> None:
    size = 0
    for d in range(len(offsets) - 1):
        copied_to, end = offsets[d], offsets[d + 1]
        for i in range(offsets[d], end, WIDTH):
            if _is_odd(data, i):
                if i - REACH > copied_to or size == bounds[d]:
                    excerpts[size], size = 10, size + 1
                stop = min(i + WIDTH + REACH, end)
                size, copied_to = copy(excerpts, size, data[max(i - REACH, copied_to) : stop]), stop
        bounds[d + 1] = size
