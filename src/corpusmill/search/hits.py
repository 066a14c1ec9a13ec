"""Defines what a search returns."""

from dataclasses import dataclass

_CONTEXT = 40  # characters


@dataclass(frozen=True)
class Hit:
    id: str
    origin: str
    offset: int  # in characters
    context: str


@dataclass(frozen=True)
class Found:
    phrase: str
    count: int  # overlapping occurrences too
    documents: int
    hits: list[Hit]  # the first few


def hit_at(id: str, origin: str, text: str, offset: int, phrase: str) -> Hit:
    return Hit(id, origin, offset, text[max(offset - _CONTEXT, 0) : offset + len(phrase) + _CONTEXT])
