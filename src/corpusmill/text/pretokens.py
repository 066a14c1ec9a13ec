"""Splits text into pretokens, as the regular expressions of GPT-2, Llama 3 and Qwen 2 do before BPE."""

import unicodedata
from functools import cache

import numpy as np

from corpusmill.text.chars import at, decode, peek
from corpusmill.text.jit import helper, stored_table
from corpusmill.text.lanes import between, folded, load, lowest_bit

# The schemes. GPT2_SINGLE_DIGITS first cuts the text around each digit, as SmolLM and StarCoder do.
GPT2, GPT2_SINGLE_DIGITS, LLAMA3, QWEN2 = range(4)
_LLAMA3 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"  # noqa: E501
BY_PATTERN = {_LLAMA3: LLAMA3, _LLAMA3.replace("{1,3}", ""): QWEN2}

# The classes of characters. A regex engine with newer Unicode tables may disagree on an UNSURE one.
_OTHER, _LETTER, _NUMBER, _SPACE, _UNSURE, _END = range(6)
_BLANK, _APOSTROPHE, _RETURN, _NEWLINE, _D, _E, _L, _M, _R, _S, _T, _V = map(ord, " '\r\ndelmrstv")


def _class_of(char: str) -> int:
    category = unicodedata.category(char)
    if category == "Cn" or char == "ſ":  # which matches an "s" of either case
        return _UNSURE
    if char.isspace() and char not in "\x1c\x1d\x1e\x1f":
        return _SPACE
    return {"L": _LETTER, "N": _NUMBER}.get(category[0], _OTHER)


@cache
def pretoken_classes() -> np.ndarray:
    """Return the class of each code point."""
    return stored_table("pretokens", lambda: np.array([_class_of(chr(point)) for point in range(0x110000)], np.uint8))


@helper
def _read(text: np.ndarray, classes: np.ndarray, i: int) -> tuple[int, int]:
    """Return the class of the character at byte i, and where the next starts."""
    if i >= len(text):
        return _END, i
    point, following = decode(text, i)
    return at(classes, point), following


@helper
def _run_end(text: np.ndarray, classes: np.ndarray, i: int, kind: int) -> int:
    while True:
        found, following = _read(text, classes, i)
        if found != kind:
            return i
        i = following


@helper
def _contraction_end(text: np.ndarray, i: int, case_bit: int) -> int:
    """Return the end of the 's, 'll or the like whose apostrophe is at byte i, or i if there is none."""
    first, second = peek(text, i + 1, len(text)) | case_bit, peek(text, i + 2, len(text)) | case_bit
    if first == _S or first == _T or first == _M or first == _D:
        return i + 2
    return i + 3 if (second == _E and (first == _R or first == _V)) or first == second == _L else i


@helper
def _space_end(text: np.ndarray, classes: np.ndarray, start: int, scheme: int) -> int:
    """Return the end of a pretoken of white space, which leaves its last character to what follows."""
    i = last = after_line_end = start
    kind, following = _read(text, classes, i)
    while kind == _SPACE:
        if at(text, i) == _NEWLINE or at(text, i) == _RETURN:
            after_line_end = following
        last, i = i, following
        kind, following = _read(text, classes, i)
    if scheme >= LLAMA3 and after_line_end > start:
        return after_line_end
    return i if last == start or kind == _END or (kind == _NUMBER and scheme == GPT2_SINGLE_DIGITS) else last


@helper
def pretoken_end(text: np.ndarray, classes: np.ndarray, start: int, scheme: int) -> int:
    """Return where the pretoken from byte `start` ends, or `start` if its first character is too new to be known."""
    i = start + int(at(text, start) == _BLANK)
    letters = lowest_bit(~between(folded(load(text, i)), 0x61, 0x7A))  # most words are ASCII
    if letters:
        return _run_end(text, classes, i + letters, _LETTER)
    kind, following = _read(text, classes, i)
    if kind == _LETTER:
        return _run_end(text, classes, following, _LETTER)
    if kind == _UNSURE:
        return start
    if kind == _NUMBER and scheme == GPT2:
        return _run_end(text, classes, following, _NUMBER)
    if kind == _NUMBER and i == start:
        for _ in range(2 if scheme == LLAMA3 else 0):
            kind, after = _read(text, classes, following)
            following = after if kind == _NUMBER else following
        return following
    if i == start and at(text, i) == _APOSTROPHE:
        end = _contraction_end(text, i, 0x20 * (scheme >= LLAMA3))
        if end > i:
            return end
    may_lead_a_word = scheme >= LLAMA3 and i == start and at(text, i) != _NEWLINE and at(text, i) != _RETURN
    if may_lead_a_word and _read(text, classes, following)[0] == _LETTER:
        return _run_end(text, classes, following, _LETTER)
    if kind != _OTHER:
        return _space_end(text, classes, start, scheme)
    i = _run_end(text, classes, following, _OTHER)
    while scheme >= LLAMA3 and (peek(text, i, len(text)) == _NEWLINE or peek(text, i, len(text)) == _RETURN):
        i += 1
    return i
