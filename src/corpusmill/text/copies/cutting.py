"""Takes spans of bytes out of a text, leaving tidy edges."""

import re
from collections.abc import Iterator
from typing import Literal

Edge = Literal["word", "sentence"]

_UNSPACED = (
    rb"[\xe3-\xe9\xef][\x80-\xbf]{2}|\xe0[\xb8-\xbf][\x80-\xbf]"  # Chinese, Japanese, Thai: any character ends a word
)
_EDGES = {
    "word": re.compile(rb"\s|" + _UNSPACED),
    "sentence": re.compile(rb"\n|[.!?](?:[\"')]|\xe2\x80[\x99\x9d]){0,2}\s|" + "。|！|？".encode()),
}
_LONGEST_EDGE, _LONGEST_WORD, _NEAR_THE_END = 8, 24, 64  # bytes


def shrunk(text: bytes, start: int, end: int, edge: Edge) -> tuple[int, int] | None:
    """The largest part of a span that has an edge at both ends."""

    def edges(start_at: int) -> Iterator[int]:
        for mark in _EDGES[edge].finditer(text, max(start_at - _LONGEST_EDGE, 0), end + 1):
            # The blank after an edge need not itself be in the span.
            if start_at <= mark.end() <= end or (mark.end() == end + 1 and mark[0][-1:].isspace()):
                yield min(mark.end(), end)

    first = 0 if start == 0 else next(edges(start), end)
    lasts = (max(edges(max(start, end - reach)), default=0) for reach in (_LONGEST_EDGE, _NEAR_THE_END, end))
    last = end if end == len(text) else next(filter(None, lasts), 0)
    return (first, last) if first < last else None


def without(text: bytes, spans: list[tuple[int, int]] | list[list[int]]) -> bytes:
    """Of the blanks on either side of a cut, those with the most line ends stay."""
    edges = [0, *(place for span in spans for place in span), len(text)]
    parts, gap = list[bytes](), b""
    for number, (start, end) in enumerate(zip(edges[::2], edges[1::2], strict=True)):
        piece = text[start:end]
        if number:
            cut = text[edges[2 * number - 1] : start]
            blanks = cut[len(cut.rstrip()) :] + piece[: len(piece) - len(piece.lstrip())]
            gap, piece = max(blanks, gap, key=lambda run: (run.count(b"\n"), bool(run))), piece.lstrip()
        if body := piece.rstrip() if number < len(spans) else piece:
            parts += gap * bool(parts), body
            gap = piece[len(body) :]
    return b"".join(parts)


def grown(text: bytes, start: int, end: int) -> tuple[int, int]:
    """A span, out to the nearest blanks if they are close, and else to the edges of its characters."""
    while start and text[start] & 0xC0 == 0x80:
        start -= 1
    while end < len(text) and text[end] & 0xC0 == 0x80:
        end += 1
    before, after = text[max(start - _LONGEST_WORD, 0) : start], text[end : end + _LONGEST_WORD]
    head, tail = re.split(rb"\s", before)[-1], re.split(rb"\s", after)[0]
    return start - len(head) * (len(head) < _LONGEST_WORD), end + len(tail) * (len(tail) < _LONGEST_WORD)
