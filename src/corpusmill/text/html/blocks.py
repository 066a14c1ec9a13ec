"""Cuts pages into blocks: the runs of text between the edges of block elements."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from corpusmill.text import chars
from corpusmill.text.buffers import TEXT, each_bytes, room, unpack
from corpusmill.text.chars import at, class_table, decode, peek
from corpusmill.text.hashing import long_hash
from corpusmill.text.html import tags
from corpusmill.text.html.attributes import BOLD, CODE, HIDDEN, LINKED, TEX
from corpusmill.text.html.skeleton import skeletons
from corpusmill.text.html.slim import Slimmed
from corpusmill.text.html.tags import BLANK, CLOSE, KINDS, OPEN, SLASH, read_name
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import (
    WIDTH,
    below,
    between,
    bit_count,
    count_of,
    eight_bytes,
    equal,
    find,
    first_bytes,
    folded,
    load,
    lowest_bit,
    store,
)

# Bits of `within`: an element has one if it, or an element around it, has that tag. The low bits are a note's flags.
CONTEXTS = (
    "pre", "li", "td th", "blockquote", "h1 h2 h3 h4 h5 h6", "main", "article", "nav", "aside", "header", "footer",
    "form", "figure", "button label", "noscript", "time cite",
)  # fmt: skip
FIRST_CONTEXT = 8
IN_PRE, IN_ITEM, IN_CELL = (1 << FIRST_CONTEXT + k for k in range(3))
_SILENT, _TUCKED_AWAY = 1 << 30, 1 << 29
_CONTEXT_OF = np.zeros(len(tags.NAMES), np.int64)
for _k, _names in enumerate(CONTEXTS):
    _CONTEXT_OF[tags.numbers(_names)] = 1 << FIRST_CONTEXT + _k

# `holder` is the nearest block element, itself included. `place` counts its siblings of the same family.
ELEMENT = np.dtype(
    [
        (name, "i4")
        for name in ("parent", "holder", "tag", "note", "within", "depth", "first_block", "end_block", "place", "items")
    ]
)
# Sizes are widths: an ideograph or a Hangul syllable counts as two letters and a half, in half letters.
COUNTS = (
    "width",
    "linked",
    "bold",
    "coded",
    "digits",
    "capitals",
    "signs",
    "end_marks",
    "links",
    "images",
    "lines",
    "prices",
)
BLOCK = np.dtype(
    [("hash", "u8"), *((name, "i4") for name in ("start", "end", "element", "opener", "ends_sentence", *COUNTS))],
    align=True,
)
_NO_BLOCK = np.zeros(1, BLOCK)

_BR, _IMG, _LI, _TD, _TH, _A = tags.numbers("br img li td th a")
_NEWLINE, _AMPERSAND, _DOLLAR, _P = map(ord, "\n&$p")
_DOT, _QUESTION, _EXCLAMATION, _PAREN, _BRACE = map(ord, ".?!)}")  # a folded ] is a }


@dataclass(frozen=True)
class Blocks:
    text: np.ndarray
    blocks: np.ndarray  # page after page
    first_blocks: np.ndarray  # of each page, and the end
    elements: np.ndarray  # in document order; number 0 is a root above all pages
    slimmed: Slimmed

    @cached_property
    def page_of_block(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.first_blocks) - 1), np.diff(self.first_blocks))

    def opening_as(self, texts: list[str]) -> np.ndarray:
        """Which blocks have the same first 16 bytes as their page's text."""
        same = np.empty(len(self.blocks), bool)
        _open_alike(self.text, self.blocks, self.first_blocks, *unpack(pa.array(texts, TEXT)), same)
        return same

    def texts(self) -> list[str]:
        return [self.text[start:end].tobytes().decode() for start, end in self.blocks[["start", "end"]].tolist()]


def cut_into_blocks(slimmed: Slimmed) -> Blocks:
    options = LexborDocumentOptions.WO_EVENTS
    mended = [LexborHTMLParser(bytes(page), options=options).html for page in each_bytes(skeletons(slimmed.pages))]
    (data, offsets), whole = unpack(pa.array(mended, TEXT)), unpack(slimmed.pages)[0]
    most = count_of(data, OPEN) + count_of(whole, OPEN) + 2
    text, blocks, elements = room(len(data) + len(whole) + WIDTH, np.uint8), room(most, BLOCK), room(most, ELEMENT)
    first_blocks, blocks[0], elements[0] = np.zeros_like(offsets), 0, 0
    count = _cut(data, offsets, whole, class_table(), slimmed.notes, text, blocks, first_blocks, elements)
    return Blocks(text, blocks[: first_blocks[-1]], first_blocks, elements[:count], slimmed)


@helper
def _entity(page: np.ndarray, i: int) -> tuple[int, int]:
    """lexbor writes only &amp; &lt; &gt; and &nbsp; in text. `i` is after the ampersand."""
    first = peek(page, i, len(page))
    if first == 97:
        return _AMPERSAND, i + 4
    return (BLANK, i + 5) if first == 110 else (OPEN if first == 108 else CLOSE, i + 3)


@helper
def _add_ascii(page: np.ndarray, i: int, end: int, text: np.ndarray, block: Any) -> tuple[int, int]:
    """Adds what comes next of printable ASCII with single blanks, in one step. Returns its size and its width."""
    lanes = load(page, i)
    blanks, special = equal(lanes, BLANK), equal(lanes, _AMPERSAND) | equal(lanes, _DOLLAR)
    size = min(lowest_bit(~between(lanes, BLANK, 0x7E) | special | blanks & (blanks << 1 | 1)), end - i)
    solid, digits = below(size) & ~blanks, between(lanes, 0x30, 0x39)
    end_marks = solid & (equal(lanes, _DOT) | equal(lanes, _QUESTION) | equal(lanes, _EXCLAMATION))
    closers = (
        equal(lanes, tags.QUOTE) | equal(lanes, tags.APOSTROPHE) | equal(lanes, _PAREN) | equal(folded(lanes), _BRACE)
    )
    store(text, block["end"], lanes)
    block["end"] += size
    block["digits"] += bit_count(solid & digits)
    block["capitals"] += bit_count(solid & between(lanes, 0x41, 0x5A))
    block["signs"] += bit_count(solid & ~digits & ~between(folded(lanes), 0x61, 0x7A))
    block["end_marks"] += bit_count(end_marks)
    if solid & ~closers:  # the mask with the later bit is the greater
        block["ends_sentence"] = end_marks > solid & ~closers & ~end_marks
    return size, 2 * bit_count(solid)


@helper
def _add_text(
    page: np.ndarray, i: int, end: int, classes: np.ndarray, within: int, text: np.ndarray, block: Any
) -> None:
    """Blanks collapse outside <pre>. A block's text may end in one, which `_finish` takes off."""
    width = 0
    while i < end:
        start, size = i, block["end"]
        point, i = decode(page, i)
        if BLANK < point < 0x7F and point != _AMPERSAND and point != _DOLLAR:
            taken, wide = _add_ascii(page, start, end, text, block)
            i, width = start + taken, width + wide
            continue
        if point == _AMPERSAND:
            point, i = _entity(page, i)
        flags = at(classes, point)
        if flags & (chars.SPACE | chars.CONTROL):
            if within & IN_PRE and flags & chars.SPACE and (size > block["start"] or point != _NEWLINE):
                text[size], block["end"] = point if point == _NEWLINE or point == 9 else BLANK, size + 1
                block["lines"] += point == _NEWLINE
            elif flags & chars.SPACE and size > block["start"] and at(text, size - 1) > BLANK:
                text[size], block["end"] = BLANK, size + 1
            continue
        text[np.uint64(size)], block["end"] = point, size + 1
        if point >= 0x80:
            for k in range(i - start):
                text[np.uint64(size + k)] = at(page, start + k)
            block["end"] = size + i - start
        width += 5 if flags & (chars.IDEOGRAPH | chars.HANGUL) else 2
        block["digits"] += flags & chars.DIGIT != 0
        block["capitals"] += flags & chars.UPPER != 0
        block["signs"] += flags & chars.WORD == 0
        block["prices"] += point == _DOLLAR or 0xA3 <= point <= 0xA5 or 0x20A0 <= point <= 0x20BF  # currency signs
        block["end_marks"] += flags & chars.END_MARK != 0
        block["ends_sentence"] = block["ends_sentence"] if flags & chars.CLOSER else flags & chars.END_MARK != 0
    block["width"] += width
    block["linked"] += width * (within & LINKED != 0)
    block["bold"] += width * (within & BOLD != 0)
    block["coded"] += width * (within & (CODE | TEX) != 0)


@helper
def _finish(text: np.ndarray, blocks: np.ndarray, count: int) -> int:
    """Close the open block if it has any text, and return the number of the one that is open then."""
    block = blocks[count]
    if block["width"] == 0:
        block["end"] = block["start"]
        block["links"] = block["lines"] = 0
        return count
    while text[block["end"] - 1] <= BLANK:
        block["end"] -= 1
    block["hash"] = long_hash(text, block["start"], block["end"] - block["start"])
    blocks[count + 1] = _NO_BLOCK[0]
    blocks[count + 1]["start"] = blocks[count + 1]["end"] = block["end"]
    return count + 1


@helper
def _break_line(text: np.ndarray, blocks: np.ndarray, count: int, within: int) -> int:
    block = blocks[count]
    if block["width"] and not within & IN_PRE:
        if text[block["end"] - 1] == _NEWLINE:  # two make a paragraph
            return _finish(text, blocks, count)
        block["end"] -= text[block["end"] - 1] == BLANK
    if block["width"]:
        text[block["end"]] = _NEWLINE
        block["end"] += 1
        block["lines"] += 1
    return count


@helper
def _open(elements: np.ndarray, number: int, parent: int, tag: int, note: int, flags: int, first_block: int) -> None:
    element, above, is_block = elements[number], elements[parent], KINDS[tag] & tags.BLOCK != 0
    within = above["within"] | _CONTEXT_OF[tag] | flags & (LINKED * (tag == _A) | BOLD | CODE | TEX)
    if flags & HIDDEN:  # a hidden block may be a closed tab; a hidden word is an icon or a second copy
        within |= HIDDEN if is_block else _TUCKED_AWAY
    if is_block or flags & TEX:
        within = within & ~_TUCKED_AWAY | HIDDEN * (is_block and within & _TUCKED_AWAY != 0)
    element["within"] = within | _SILENT * (KINDS[tag] & tags.UNREAD != 0)
    element["parent"], element["tag"], element["note"], element["depth"] = parent, tag, note, above["depth"] + 1
    element["holder"] = number if is_block else above["holder"]
    element["first_block"] = element["end_block"] = first_block
    element["place"] = element["items"] = 0
    if tag == _LI or tag == _TD or tag == _TH:
        above["items"] += 1
        element["place"] = above["items"]


@helper
def _read_numbers(page: np.ndarray, i: int) -> tuple[int, int, int]:
    """The attributes k and p of the tag whose name ends at i, and where the tag ends."""
    note, number = -1, 0
    while i < len(page) and at(page, i) != CLOSE:
        if 48 <= at(page, i) <= 57:
            number = number * 10 + at(page, i) - 48
        elif at(page, i) == _P:
            note, number = number, 0
        i += 1
    return (number, 0, i + 1) if note < 0 else (note, number, i + 1)


@kernel
def _cut(
    data: np.ndarray,
    offsets: np.ndarray,
    whole: np.ndarray,
    classes: np.ndarray,
    notes: np.ndarray,
    text: np.ndarray,
    blocks: np.ndarray,
    first_blocks: np.ndarray,
    elements: np.ndarray,
) -> int:
    """Reads the parser's pages, and each part that it was spared from `whole`."""
    count, element_count = 0, 1
    for d in range(len(offsets) - 1):
        page, i, current, spared, resume = data[: offsets[d + 1]], offsets[d], 0, -1, 0
        while i < len(page):
            within, block = elements[current]["within"], blocks[count]
            if at(page, i) != OPEN:
                start, i = i, find(page, i, OPEN)
                if not within & (_SILENT | _TUCKED_AWAY):
                    if block["width"] == 0:
                        block["element"], block["opener"] = elements[current]["holder"], current
                    _add_text(page, start, i, classes, within, text, block)
                continue
            closing = peek(page, i + 1, len(page)) == SLASH
            if closing and current == spared:
                page, i, spared = data[: offsets[d + 1]], resume, -1
                continue
            name, i = read_name(page, i + 1 + closing, 0)
            tag, (note, content, i) = tags.tag_number(name), _read_numbers(page, i)
            if tag == _BR or (
                KINDS[tag] & tags.BLOCK
                and within & IN_PRE
                and closing
                and elements[elements[current]["parent"]]["within"] & IN_PRE
            ):
                count = _break_line(text, blocks, count, within)
            elif KINDS[tag] & tags.BLOCK and (closing or not within & IN_PRE):
                count = _finish(text, blocks, count)
            if closing:
                elements[current]["end_block"] = count + (blocks[count]["width"] > 0)
                current = elements[current]["parent"]
            elif KINDS[tag] & tags.VOID:
                blocks[count]["images"] += tag == _IMG
            else:
                note = note if 0 <= note < len(notes) else 0
                _open(elements, element_count, current, tag, note, notes[note]["flags"], count)
                blocks[count]["links"] += tag == _A
                current, element_count = element_count, element_count + 1
                if content:
                    page, i, spared, resume = whole, content, current, i
        count = first_blocks[d + 1] = _finish(text, blocks, count)
        blocks[count]["images"] = 0
    return element_count


@helper
def _opening(data: np.ndarray, start: int, end: int) -> tuple[Any, Any]:
    return eight_bytes(data, start) & first_bytes(end - start), eight_bytes(data, start + 8) & first_bytes(
        end - start - 8
    )


@kernel
def _open_alike(
    text: np.ndarray,
    blocks: np.ndarray,
    first_blocks: np.ndarray,
    data: np.ndarray,
    offsets: np.ndarray,
    same: np.ndarray,
) -> None:
    for d in range(len(offsets) - 1):
        wanted = _opening(data, offsets[d], offsets[d + 1])
        for b in range(first_blocks[d], first_blocks[d + 1]):
            same[b] = _opening(text, blocks[b]["start"], blocks[b]["end"]) == wanted
