"""What the masking rules return, and the words around a match that they consult.

Rules work on UTF-8 bytes with ASCII classes. A Hangul particle next to a number is then neither a letter that hides
the number nor a part of it.
"""

import re
from typing import Literal, NamedTuple, get_args

Kind = Literal[
    "email", "phone", "rrn", "frn", "brn", "passport", "driver_license", "card", "iban", "ssn", "ip", "api_key",
    "private_key",
]  # fmt: skip
KINDS: tuple[Kind, ...] = get_args(Kind)


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind


class PrecededBy:
    """A test of whether one of `words` ends at most `within` bytes before a place, with no digit between."""

    def __init__(self, words: str, *, within: int = 40) -> None:
        self.words, self.reach = words, within + 30
        self._pattern = re.compile(f"(?:{words})[^0-9]{{0,{within}}}\\Z".encode())

    def __call__(self, text: bytes, place: int) -> bool:
        return self._pattern.search(text[max(0, place - self.reach) : place].lower()) is not None
