"""Replaces personal data in ids and file names with pseudonyms, such as `<EMAIL-5d41402abc4b2a76b971>`.

Unlike a mask, a pseudonym keeps names apart and is the same in every run. The patterns are narrower than those of
`masking`, since ids are full of digits, and they must not change between releases, since that would rename documents.
"""

import hashlib
import re
from functools import cache
from typing import Any

import pyarrow as pa
import re2

_AT, _DOT = "@|＠|%(?:25)*40|&#0*64;|&#x40;|&commat;", r"(?:\.|%(?:25)*2[Ee]|&#0*46;)"
_SIGNS = _AT + r"|01\d-\d{3,4}-\d{4}|\d{6}-[1-8]\d{6}"  # every match of _PERSONAL holds one
_PERSONAL = re.compile(
    # The lookahead spares pkg@1.2.3.tgz and logo@2x.png.
    rf"(?P<EMAIL>[\w.+%'-]{{1,64}}(?:{_AT})(?!v?\d+\.\d|\dx\.)(?:[\w-]{{1,63}}{_DOT}){{1,8}}[^\W\d_]{{2,24}})"
    r"|(?<![0-9A-Za-z-])(?:(?P<PHONE>01\d-\d{3,4}-\d{4})|(?P<RRN>\d\d[01]\d[0-3]\d-[1-8]\d{6}))(?![0-9A-Za-z-])"
)
_HAS_SIGN = re.compile(_SIGNS).search
_HEX_DIGITS = 20  # 80 bits, so that no two of 10 billion addresses are expected to share a pseudonym


def pseudonymized(name: str) -> str:
    """Return the name with a pseudonym for each e-mail address, Korean mobile number and resident number in it."""
    return _PERSONAL.sub(_pseudonym, name) if _HAS_SIGN(name) else name


def pseudonymized_column(names: pa.Array) -> pa.Array:
    """Return `pseudonymized` of each value of a string column."""
    if names.null_count == len(names) or not _any_has_sign(names):
        return names
    return pa.array([name and pseudonymized(name) for name in names.to_pylist()], names.type)


def _any_has_sign(names: pa.Array) -> bool:
    """Search the column's bytes as one string, which is several times as fast as searching each short name."""
    return _compiled_signs().search(bytes(names.buffers()[2] or b"")) is not None


@cache
def _compiled_signs() -> Any:
    return re2.compile(_SIGNS.encode())


def _pseudonym(found: re.Match[str]) -> str:
    return f"<{found.lastgroup}-{hashlib.sha256(found[0].encode()).hexdigest()[:_HEX_DIGITS]}>"
