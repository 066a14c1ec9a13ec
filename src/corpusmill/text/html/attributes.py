"""Reads the few attributes that say something about an element's text."""

from functools import reduce
from typing import Any

import numpy as np

from corpusmill.text.chars import at, peek
from corpusmill.text.html.tags import (
    APOSTROPHE,
    BLANK,
    CLOSE,
    EQUALS,
    QUOTE,
    SLASH,
    key,
    read_name,
)
from corpusmill.text.jit import helper
from corpusmill.text.lanes import find
from corpusmill.text.literals import find_word, spells, word

WORD_BUCKETS = 1 << 16
MOST_WORDS = 24  # of one element
HIDDEN, LINKED, BOLD, CODE, TEX, TEX_SCRIPT, DISPLAYED, DESCRIPTION, PAGE_TYPE, LICENCE_LINK = (
    1 << k for k in range(10)
)
COMMONS = word("creativecommons.org")

# `words` of class, id, role and itemprop start at `first_word`. `value` and `value_end` bound alt or content.
NOTE = np.dtype([(name, "i4") for name in ("flags", "first_word", "words", "value", "value_end")])

_CLASS, _ID, _ROLE, _ITEMPROP, _HREF, _STYLE = map(key, ("class", "id", "role", "itemprop", "href", "style"))
_HIDDEN, _ARIA_HIDDEN, _ALT, _ALTTEXT, _TYPE = map(key, ("hidden", "aria-hidden", "alt", "alttext", "type"))
_DISPLAY_KEY, _CONTENT, _NAME, _PROPERTY = map(key, ("display", "content", "name", "property"))
_DESCRIPTION, _OG_TYPE, _LINKED_DATA = map(word, ("description", "og:type", "application/ld"))
_DISPLAY, _NONE, _TRUE, _MATH_TEX, _BLOCK = map(word, ("display:", "none", "true", "math/tex", "block"))


@helper
def _extended(hashed: int, byte: int) -> int:
    return (hashed * 131 + (byte | 0x20)) & (1 << 48) - 1


_TEX_WORDS = np.array([reduce(_extended.py_func, name, 0) for name in (b"tex", b"latex", b"math", b"equation")])  # type: ignore[attr-defined]


@helper
def _add_words(value: np.ndarray, note: Any, words: np.ndarray) -> None:
    """Words are runs of letters, cut again before a capital: "postBody_2" has post and body."""
    i = 0
    while i < len(value) and note["words"] < MOST_WORDS:
        start, hashed = i, 0
        while 97 <= peek(value, i, len(value)) | 0x20 <= 122 and (
            i == start or at(value, i) >= 97 or at(value, i - 1) < 97
        ):
            hashed, i = _extended(hashed, at(value, i)), i + 1
        if i - start >= 2:
            words[note["first_word"] + note["words"]] = hashed % (WORD_BUCKETS - 15)
            note["words"] += 1
            for tex_word in _TEX_WORDS:
                note["flags"] |= TEX * (hashed == tex_word)
        i += i == start


@helper
def _note(name: int, page: np.ndarray, start: int, end: int, note: Any, words: np.ndarray) -> None:
    value = page[start:end]
    if name == _CLASS or name == _ID or name == _ROLE or name == _ITEMPROP:
        _add_words(value, note, words)
    elif name == _HREF:
        note["flags"] |= LINKED | LICENCE_LINK * (find_word(page[:end], start, COMMONS) < end)
    elif name == _ALT or name == _ALTTEXT or name == _CONTENT:
        note["value"], note["value_end"] = start, end
    elif name == _STYLE:
        place = find_word(value, 0, _DISPLAY) + len(_DISPLAY)
        note["flags"] |= HIDDEN * (spells(value, place, _NONE) or spells(value, place + 1, _NONE))
    elif name == _HIDDEN or (name == _ARIA_HIDDEN and spells(value, 0, _TRUE)):
        note["flags"] |= HIDDEN
    elif name == _TYPE and spells(value, 0, _MATH_TEX):
        note["flags"] |= TEX_SCRIPT | DISPLAYED * (len(value) > len(_MATH_TEX) + 8)  # "; mode=display"
    elif name == _NAME or name == _PROPERTY or name == _TYPE:
        note["flags"] |= DESCRIPTION * spells(value, max(len(value) - len(_DESCRIPTION), 0), _DESCRIPTION)
        note["flags"] |= PAGE_TYPE * (spells(value, 0, _OG_TYPE) or spells(value, 0, _LINKED_DATA))
    elif name == _DISPLAY_KEY and spells(value, 0, _BLOCK):
        note["flags"] |= DISPLAYED


@helper
def _past_blanks(page: np.ndarray, i: int) -> int:
    while i < len(page) and at(page, i) <= BLANK:
        i += 1
    return i


@helper
def read_attributes(page: np.ndarray, i: int, note: Any, words: np.ndarray) -> tuple[int, bool]:
    """Fill in the note of the tag whose name ends at i. Returns where the tag ends, and whether it closes itself."""
    note["flags"] = note["words"] = note["value"] = note["value_end"] = 0
    slash = False
    while i < len(page) and at(page, i) != CLOSE:
        slash = at(page, i) == SLASH
        if at(page, i) <= BLANK or slash or at(page, i) == EQUALS:
            i += 1
            continue
        name, i = read_name(page, i, EQUALS)
        start = end = i = _past_blanks(page, i)
        if peek(page, i, len(page)) == EQUALS:
            start = end = _past_blanks(page, i + 1)
            quote = peek(page, start, len(page))
            if quote == QUOTE or quote == APOSTROPHE:
                start, end = start + 1, find(page, start + 1, quote)
            else:
                while end < len(page) and at(page, end) > BLANK and at(page, end) != CLOSE:
                    end += 1
            i = end + (quote == QUOTE or quote == APOSTROPHE)
        _note(name, page, start, end, note, words)
    return min(i + 1, len(page)), slash
