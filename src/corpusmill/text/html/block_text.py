"""Fills a block with text, and counts what the text holds."""

from typing import Any

import numpy as np

from corpusmill.text import chars
from corpusmill.text.chars import at, decode, peek
from corpusmill.text.hashing import long_hash
from corpusmill.text.html import tags
from corpusmill.text.html.blocks import BLOCK, IN_PRE
from corpusmill.text.html.hints import BOLD, CODE, LINKED, TEX
from corpusmill.text.html.tags import BLANK, CLOSE, OPEN
from corpusmill.text.jit import helper
from corpusmill.text.lanes import (
    below,
    between,
    bit_count,
    equal,
    folded,
    load,
    lowest_bit,
    store,
)

_NO_BLOCK = np.zeros(1, BLOCK)
_NEWLINE, _RETURN, _AMPERSAND, _DOLLAR = map(ord, "\n\r&$")
_COLON, _PERCENT = map(ord, ":%")
_DOT, _QUESTION, _EXCLAMATION, _PAREN, _BRACE = map(ord, ".?!)}")  # a folded ] is a }


@helper
def _entity(page: np.ndarray, i: int) -> tuple[int, int]:
    """Return the character of the entity whose name starts at i, and its end. lexbor writes only four entities."""
    first = peek(page, i, len(page))
    if first == 97:
        return _AMPERSAND, i + 4
    return (BLANK, i + 5) if first == 110 else (OPEN if first == 108 else CLOSE, i + 3)


@helper
def _add_ascii(page: np.ndarray, i: int, end: int, text: np.ndarray, block: Any) -> tuple[int, int]:
    """Add the next run of printable ASCII with single blanks in one step, and return its size and its width."""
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
def add_text(
    page: np.ndarray, i: int, end: int, classes: np.ndarray, within: int, text: np.ndarray, block: Any
) -> None:
    """Add text to a block. White space collapses outside <pre>; `close_block` removes any that is left at the end."""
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
        elif point == _RETURN:  # as the parser has it
            point, i = _NEWLINE, i + (peek(page, i, end) == _NEWLINE)
        flags = at(classes, point)
        # C1 controls are misread letters and punctuation, which `normalize` repairs.
        if flags & (chars.SPACE | chars.CONTROL) and not 0x80 <= point <= 0x9F:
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
def close_block(text: np.ndarray, blocks: np.ndarray, count: int) -> int:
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
def break_line(text: np.ndarray, blocks: np.ndarray, count: int, within: int) -> int:
    """Add a line break, and return the number of the open block. Outside <pre>, a second break ends the block."""
    block = blocks[count]
    if block["width"] and not within & IN_PRE:
        if text[block["end"] - 1] == _NEWLINE:  # two make a paragraph
            return close_block(text, blocks, count)
        block["end"] -= text[block["end"] - 1] == BLANK
    if block["width"]:
        text[block["end"]] = _NEWLINE
        block["end"] += 1
        block["lines"] += 1
    return count


@helper
def end_line(text: np.ndarray, blocks: np.ndarray, count: int) -> None:
    """End the line of preformatted text at the edge of a block element, unless it has just ended."""
    if blocks[count]["width"] and text[blocks[count]["end"] - 1] != _NEWLINE:
        break_line(text, blocks, count, IN_PRE)


@helper
def part_words(page: np.ndarray, i: int, classes: np.ndarray, text: np.ndarray, block: Any) -> None:
    """Add a blank if the text at i starts with a capital or a digit, and would run on from a word or a number."""
    last = block["end"] - 1
    while at(text, last) & 0xC0 == 0x80:
        last -= 1
    point = decode(text, last)[0]
    ends_word = at(classes, point) & chars.WORD != 0 or point == _COLON or point == _PAREN or point == _PERCENT
    if ends_word and at(classes, decode(page, i)[0]) & (chars.UPPER | chars.DIGIT * (point != _COLON)):
        text[block["end"]] = BLANK
        block["end"] += 1
