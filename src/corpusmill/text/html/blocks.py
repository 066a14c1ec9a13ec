"""Cuts pages into blocks: the runs of text between the edges of block elements."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from corpusmill.text import chars
from corpusmill.text.buffers import TEXT, each_bytes, unpack
from corpusmill.text.chars import at, class_table, decode, peek
from corpusmill.text.hashing import EMPTY, extend
from corpusmill.text.html import tags
from corpusmill.text.html.attributes import BOLD, CODE, HIDDEN, LINKED, TEX
from corpusmill.text.html.slim import Slimmed
from corpusmill.text.html.tags import BLANK, CLOSE, KINDS, OPEN, SLASH, read_name
from corpusmill.text.jit import helper, kernel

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

_BR, _IMG, _LI, _TD, _TH, _A = tags.numbers("br img li td th a")
_NEWLINE, _AMPERSAND, _DOLLAR = map(ord, "\n&$")


@dataclass(frozen=True)
class Blocks:
    text: np.ndarray
    blocks: np.ndarray  # page after page
    first_blocks: np.ndarray  # of each page, and the end
    elements: np.ndarray  # in document order; number 0 is a root above all pages
    slimmed: Slimmed

    @property
    def page_of_block(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.first_blocks) - 1), np.diff(self.first_blocks))

    def texts(self) -> list[str]:
        return [self.text[start:end].tobytes().decode() for start, end in self.blocks[["start", "end"]].tolist()]


def cut_into_blocks(slimmed: Slimmed) -> Blocks:
    options = LexborDocumentOptions.WO_EVENTS
    balanced = [LexborHTMLParser(bytes(page), options=options).html for page in each_bytes(slimmed.pages)]
    data, offsets = unpack(pa.array(balanced, TEXT))
    most = np.count_nonzero(data == OPEN) + 2
    text, blocks, elements = np.empty(len(data) + 1, np.uint8), np.zeros(most, BLOCK), np.zeros(most, ELEMENT)
    first_blocks = np.zeros_like(offsets)
    count = _cut(data, offsets, class_table(), slimmed.notes, text, blocks, first_blocks, elements)
    return Blocks(text, blocks[: first_blocks[-1]], first_blocks, elements[:count], slimmed)


@helper
def _entity(page: np.ndarray, i: int) -> tuple[int, int]:
    """lexbor writes only &amp; &lt; &gt; and &nbsp; in text. `i` is after the ampersand."""
    first = peek(page, i, len(page))
    if first == 97:
        return _AMPERSAND, i + 4
    return (BLANK, i + 5) if first == 110 else (OPEN if first == 108 else CLOSE, i + 3)


@helper
def _add_text(run: np.ndarray, classes: np.ndarray, within: int, text: np.ndarray, block: Any) -> None:
    """Blanks collapse outside <pre>. A block's text may end in one, which `_finish` takes off."""
    i, size, width = 0, block["end"], 0
    digits = capitals = signs = end_marks = 0
    while i < len(run):
        start = i
        point, i = decode(run, i)
        if point == _AMPERSAND:
            point, i = _entity(run, i)
        flags = at(classes, point)
        if flags & (chars.SPACE | chars.CONTROL):
            if within & IN_PRE and flags & chars.SPACE and (size > block["start"] or point != _NEWLINE):
                text[size], size = point if point == _NEWLINE or point == 9 else BLANK, size + 1
                block["lines"] += point == _NEWLINE
            elif flags & chars.SPACE and size > block["start"] and at(text, size - 1) > BLANK:
                text[size], size = BLANK, size + 1
            continue
        if point < 0x80:
            text[np.uint64(size)], size = point, size + 1
        else:
            size = tags.put(text, size, run[start:i])
        width += 5 if flags & (chars.IDEOGRAPH | chars.HANGUL) else 2
        digits += flags & chars.DIGIT != 0
        capitals += flags & chars.UPPER != 0
        signs += flags & chars.WORD == 0
        if point == _DOLLAR or 0xA3 <= point <= 0xA5 or 0x20A0 <= point <= 0x20BF:  # currency signs
            block["prices"] += 1
        end_marks += flags & chars.END_MARK != 0
        block["ends_sentence"] = block["ends_sentence"] if flags & chars.CLOSER else flags & chars.END_MARK != 0
    block["end"] = size
    block["width"] += width
    block["linked"] += width * (within & LINKED != 0)
    block["bold"] += width * (within & BOLD != 0)
    block["coded"] += width * (within & (CODE | TEX) != 0)
    block["digits"] += digits
    block["capitals"] += capitals
    block["signs"] += signs
    block["end_marks"] += end_marks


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
    state = EMPTY
    for byte in text[block["start"] : block["end"]]:
        state = extend(state, byte)
    block["hash"] = state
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
    if tag == _LI or tag == _TD or tag == _TH:
        above["items"] += 1
        element["place"] = above["items"]


@kernel
def _cut(
    data: np.ndarray,
    offsets: np.ndarray,
    classes: np.ndarray,
    notes: np.ndarray,
    text: np.ndarray,
    blocks: np.ndarray,
    first_blocks: np.ndarray,
    elements: np.ndarray,
) -> int:
    count, element_count = 0, 1
    for d in range(len(offsets) - 1):
        page, i, current = data[offsets[d] : offsets[d + 1]], 0, 0
        while i < len(page):
            within, block = elements[current]["within"], blocks[count]
            if at(page, i) != OPEN:
                start, i = i, tags.find(page, i, OPEN)
                if not within & (_SILENT | _TUCKED_AWAY):
                    if block["width"] == 0:
                        block["element"], block["opener"] = elements[current]["holder"], current
                    _add_text(page[start:i], classes, within, text, block)
                continue
            closing = peek(page, i + 1, len(page)) == SLASH
            name, i = read_name(page, i + 1 + closing, 0)
            tag, note = tags.tag_number(name), 0
            while i < len(page) and at(page, i) != CLOSE:
                note, i = note * 10 + at(page, i) - 48 if 48 <= at(page, i) <= 57 else note, i + 1
            i += 1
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
        count = first_blocks[d + 1] = _finish(text, blocks, count)
        blocks[count]["images"] = 0
    return element_count
