"""What the kernels know about each tag, and how they read its name."""

import numpy as np
from numba import types

from corpusmill.text.chars import at
from corpusmill.text.jit import helper

OPEN, CLOSE, SLASH, EQUALS, QUOTE, APOSTROPHE, BLANK = map(ord, "<>/=\"' ")
# Tags and attributes are short, so a loop of our own spends its time on mispredicted exits.
_memchr = types.ExternalFunction("memchr", types.intp(types.uintp, types.intc, types.intp))

BLOCK = 1 << 0
VOID = 1 << 1
RAW = 1 << 2  # holds no tags, and no text for a reader
IGNORED = 1 << 3  # the tag goes; what it holds stays
FORMATTING = 1 << 4  # the parser would reopen these in every later paragraph, at quadratic cost
SELF_ENDING = 1 << 5  # needs no end tag, so many open ones are not deep nesting
UNREAD = 1 << 6  # may hold tags, but no text for a reader

_KINDS = {
    BLOCK: "html body div p h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table tbody thead tfoot tr td th caption pre "
    "blockquote main article section nav aside header footer form fieldset legend figure figcaption address details "
    "summary center menu dialog hr noscript hgroup",
    VOID: "br hr img",
    RAW: "script style title textarea iframe noembed noframes",
    IGNORED: "area base basefont bgsound col colgroup embed frame frameset input keygen link meta param source track "
    "wbr picture path g use circle rect line polygon polyline defs symbol stop plaintext xmp image",
    FORMATTING: "b strong i em u s strike font big small tt nobr code",
    SELF_ENDING: "p li dt dd td th tr option a",
    UNREAD: "svg select template datalist video audio canvas object rt rp annotation",
    0: "span button label time cite sup math head",
}
NAMES = ["", *dict.fromkeys(" ".join(_KINDS.values()).split())]  # a tag's number is its place here; 0 is any other
KINDS = np.array([sum(kind for kind, names in _KINDS.items() if name in names.split()) for name in NAMES])


def key(name: str) -> int:
    """What `read_name` returns for it."""
    value = 0
    for byte in name.encode():
        value = extended.py_func(value, byte)  # type: ignore[attr-defined]
    return value


def numbers(names: str) -> list[int]:
    return [NAMES.index(name) for name in names.split()]


@helper
def extended(value: int, byte: int) -> int:
    return (value * 131 + (byte | 0x20)) & (1 << 48) - 1


_KEYS = np.array([key(name) for name in NAMES])
_SLOTS = next(size for size in range(1024, 1 << 16) if len(set(_KEYS % size)) == len(_KEYS))
_BY_SLOT = np.zeros(_SLOTS, np.uint8)
_BY_SLOT[_KEYS % _SLOTS] = np.arange(len(NAMES))


@helper
def read_name(page: np.ndarray, i: int, also_ending_at: int) -> tuple[int, int]:
    """A hash of the tag or attribute name at i that ignores case, and where the name ends."""
    value = 0
    while i < len(page):
        byte = at(page, i)
        if byte <= BLANK or byte == CLOSE or byte == SLASH or byte == also_ending_at:
            break
        value, i = extended(value, byte), i + 1
    return value, i


@helper
def tag_number(name: int) -> int:
    number = at(_BY_SLOT, name % _SLOTS)
    return number if _KEYS[number] == name else 0


@helper
def spells(page: np.ndarray, i: int, word: np.ndarray) -> bool:
    """Ignoring case."""
    if i + len(word) > len(page):
        return False
    for k in range(len(word)):  # noqa: SIM110
        if at(page, i + k) | 0x20 != at(word, k) | 0x20:
            return False
    return True


@helper
def find(page: np.ndarray, i: int, byte: int) -> int:
    """The next place of a byte, or the page's end."""
    start = page.ctypes.data  # the page is contiguous
    found = _memchr(start + np.uintp(i), byte, len(page) - i) if i < len(page) else 0
    return int(found - np.intp(start)) if found else len(page)


@helper
def find_word(page: np.ndarray, i: int, word: np.ndarray) -> int:
    i = find(page, i, word[0])
    while i < len(page) and not spells(page, i, word):
        i = find(page, i + 1, word[0])
    return i


@helper
def put(target: np.ndarray, size: int, source: np.ndarray) -> int:
    for k in range(len(source)):
        target[np.uint64(size + k)] = source[k]
    return size + len(source)


@helper
def put_number(target: np.ndarray, size: int, number: int) -> int:
    power = 1
    while power * 10 <= number:
        power *= 10
    while power:
        target[size], size, power = 48 + number // power % 10, size + 1, power // 10
    return size


def word(text: str) -> np.ndarray:
    return np.frombuffer(text.encode(), np.uint8)
