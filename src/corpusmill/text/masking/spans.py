"""What the masking rules return, and the words around a match that they consult.

Rules work on UTF-8 bytes with ASCII classes. A Hangul particle next to a number is then neither a letter that hides
the number nor a part of it.
"""

import re
from typing import Literal, NamedTuple, get_args

Kind = Literal[
    "email", "phone", "rrn", "frn", "brn", "passport", "driver_license", "card", "iban", "ssn", "ip", "api_key",
    "private_key", "address", "bank_account",
]  # fmt: skip
KINDS: tuple[Kind, ...] = get_args(Kind)
COUNTED = (*KINDS, "name")  # no rule finds names; a model may
_PLACEHOLDER = re.compile(f"<(?:{'|'.join(COUNTED)})>".encode())


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind | Literal["name"]


class PrecededBy:
    """A test of whether one of `words` ends at most `within` bytes before a place, with no digit between."""

    def __init__(self, words: str, *, within: int = 40) -> None:
        self.words, self.reach = words, within + 30
        self._pattern = re.compile(f"(?:{words})[^0-9]{{0,{within}}}\\Z".encode())

    def __call__(self, text: bytes, place: int) -> bool:
        before = text[max(0, place - self.reach) : place].lower()
        # A placeholder ends a label's reach as its number did, so that masking twice changes nothing.
        return self._pattern.search(_PLACEHOLDER.sub(b"0", before) if b"<" in before else before) is not None
