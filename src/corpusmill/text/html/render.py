"""Writes the kept blocks of each page as one text that keeps their structure.

Python rewrites the few blocks that need it: code, tables and those with marked spans. A kernel then joins all blocks,
and puts the marks before headings and list items.
"""

from itertools import starmap
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import TEXT, pack, unpack
from corpusmill.text.html import hints, tags
from corpusmill.text.html.blocks import IN_HEADING, Blocks
from corpusmill.text.html.cut import cut_into_blocks
from corpusmill.text.html.inline import rewritten_blocks
from corpusmill.text.html.listings import gutters, preformatted, titles, written_listings
from corpusmill.text.html.maths.delimiters import with_dollar_signs
from corpusmill.text.html.slim import Slimmed
from corpusmill.text.html.source_tags import whole_number
from corpusmill.text.html.tables import table_rows, written_tables
from corpusmill.text.html.tags import put_number
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import copy
from corpusmill.text.literals import word
from corpusmill.text.markdown import Layout

DEEPEST_LIST = 6
LONGEST_HEADING = 400  # in half letters; a longer one is a paragraph in large type
_LI, _OL, _UL, _H1, _H6 = tags.numbers("li ol ul h1 h6")
_BREAKS, _BULLET, _DOT, _HASHES, _INDENT = map(word, ("\n\n", "- ", ". ", "###### ", " " * 12))
_ADDED = 16 * (DEEPEST_LIST + 2)  # the most bytes that are written before one block
_NEWLINE = ord("\n")


def whole_texts(slimmed: Slimmed, layout: Layout = "markdown") -> pa.Array:
    """Return all the text of each page, with no block left out."""
    pages = cut_into_blocks(slimmed)
    return render(pages, np.ones(len(pages.blocks), bool), table_rows(pages), layout)


def render(pages: Blocks, keep: np.ndarray, rows: np.ndarray, layout: Layout = "markdown") -> pa.Array:
    """Return each page's text, made of its kept blocks. `rows` is what `table_rows` returned."""
    flags, listings = pages.flags(), preformatted(pages) & keep
    if listings.any():
        flags[gutters(pages, listings, flags) + titles(pages, listings, flags)] |= hints.CONTROL
    edits = rewritten_blocks(pages, keep, flags, layout)
    is_prose = ~listings & (rows == 0)
    chosen = np.flatnonzero(keep & ~is_prose)
    texts = dict(zip(chosen.tolist(), starmap(pages.text_between, pages.bounds[chosen].tolist()), strict=True)) | edits
    edits |= written_listings(pages, np.flatnonzero(listings & (rows == 0)), texts, layout)
    edits |= written_tables(pages, keep, rows, texts, layout)

    edit_of = np.full(len(keep), -1)
    edit_of[list(edits)] = np.arange(len(edits))
    edited, edit_bounds = unpack(pa.array([*edits.values(), " "], TEXT))
    size = int(np.diff(pages.bounds[keep]).sum()) + len(edited) + _ADDED * int(keep.sum())
    result, bounds = np.empty(size, np.uint8), np.zeros_like(pages.first_blocks)
    _join(
        pages.text, pages.blocks, pages.first_blocks, pages.elements, _item_numbers(pages, flags), keep,
        is_prose, edit_of, edited.copy(), edit_bounds.copy(), layout == "markdown", result, bounds,
    )  # fmt: skip
    return with_dollar_signs(pack(result[: bounds[-1]], bounds), pages)


def _item_numbers(pages: Blocks, flags: np.ndarray) -> np.ndarray:
    """Return the number of each element that is a list item, heeding the attributes start, reversed and value."""
    elements, numbers = pages.elements, pages.elements["ordinal"].astype(np.int64)
    tag, parents = elements["tag"], elements["parent"]
    detailed = np.flatnonzero(flags & hints.DETAILED)
    lists = np.where(tag[detailed] == _LI, parents[detailed], detailed)
    if not len(lists := np.unique(lists[tag[lists] == _OL])):
        return numbers
    upcoming, steps = {}, {}
    for own in lists.tolist():
        given = pages.attributes(own)
        steps[own] = -1 if "reversed" in given else 1
        upcoming[own] = whole_number(given.get("start"), int(elements["items"][own]) if "reversed" in given else 1)
    items = np.flatnonzero((tag == _LI) & np.isin(parents, lists))
    for item, own in zip(items.tolist(), parents[items].tolist(), strict=True):
        number = whole_number(pages.attributes(item).get("value"), upcoming[own])
        numbers[item], upcoming[own] = max(number, 0), number + steps[own]
    return numbers


@helper
def _heading_level(elements: np.ndarray, block: Any) -> int:
    """Return the level of the heading that a block is, or 0."""
    number = block["element"]
    if not elements[number]["within"] & IN_HEADING or block["width"] > LONGEST_HEADING:
        return 0
    while not _H1 <= elements[number]["tag"] <= _H6:
        number = elements[number]["parent"]
    heading = elements[number]
    # A heading whose end tag is missing holds all that follows.
    is_title = heading["end_block"] - heading["first_block"] <= 2 or block["start"] == heading["start"]
    return (heading["tag"] - _H1 + 1) * is_title


@helper
def _put_marker(result: np.ndarray, size: int, elements: np.ndarray, numbers: np.ndarray, item: int) -> int:
    if elements[elements[item]["parent"]]["tag"] == _OL:
        return copy(result, put_number(result, size, numbers[item]), _DOT)
    return copy(result, size, _BULLET)


@helper
def _item_above(blocks: np.ndarray, elements: np.ndarray, item: int) -> int:
    """Return the item that an item is listed under, or 0. Editors often put a sublist after its item, not inside it."""
    own_list = elements[elements[item]["parent"]]
    outer = elements[own_list["parent"]]
    if (outer["tag"] == _OL or outer["tag"] == _UL) and outer["first_block"] < own_list["first_block"]:
        before = blocks[own_list["first_block"] - 1]["element"]
        while before > own_list["parent"] and elements[before]["parent"] != own_list["parent"]:
            before = elements[before]["parent"]
        if elements[before]["tag"] == _LI:
            return before
    return own_list["item"]


@helper
def _put_indent(
    result: np.ndarray,
    size: int,
    blocks: np.ndarray,
    elements: np.ndarray,
    numbers: np.ndarray,
    item: int,
    as_markdown: bool,
) -> int:
    """Indent a list item. Markdown asks for the width of the markers of the items around it."""
    for _ in range(DEEPEST_LIST):
        item = _item_above(blocks, elements, item)
        if not item:
            break
        width = _put_marker(result, size, elements, numbers, item) - size if as_markdown else len(_BULLET)
        size = copy(result, size, _INDENT[:width])
    return size


@kernel
def _join(
    text: np.ndarray,
    blocks: np.ndarray,
    first_blocks: np.ndarray,
    elements: np.ndarray,
    numbers: np.ndarray,
    keep: np.ndarray,
    is_prose: np.ndarray,
    edit_of: np.ndarray,
    edited: np.ndarray,
    edit_bounds: np.ndarray,
    as_markdown: bool,
    result: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Write each page's kept blocks, with a blank line between any two but neighbouring list items."""
    size = 0
    for d in range(len(first_blocks) - 1):
        last_was_item = False
        for b in range(first_blocks[d], first_blocks[d + 1]):
            block, edit = blocks[b], edit_of[b]
            own = text[block["start"] : block["end"]] if edit < 0 else edited[edit_bounds[edit] : edit_bounds[edit + 1]]
            if not keep[b] or not len(own):
                continue
            item = elements[block["element"]]["item"]
            level = _heading_level(elements, block) if as_markdown and is_prose[b] else 0
            opens_item = item > 0 and elements[item]["first_block"] == b and is_prose[b]
            is_item = opens_item and not level
            if size > bounds[d]:
                size = copy(result, size, _BREAKS[: 1 if is_item and last_was_item else 2])
            if level:
                size = copy(result, size, _HASHES[6 - level :])
            elif is_item:
                size = _put_indent(result, size, blocks, elements, numbers, item, as_markdown)
            if is_item or (opens_item and elements[elements[item]["parent"]]["tag"] == _OL):
                size = _put_marker(result, size, elements, numbers, item)
            start, size = size, copy(result, size, own)
            for i in range(start, size if level else start):
                result[i] = tags.BLANK if result[i] == _NEWLINE else result[i]
            last_was_item = is_item
        bounds[d + 1] = size
