"""Writes the kept blocks as plain text that keeps their structure."""

from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import pack
from corpusmill.text.html import tags
from corpusmill.text.html.blocks import IN_CELL, IN_ITEM, IN_PRE, Blocks
from corpusmill.text.html.tags import put_number
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import copy
from corpusmill.text.literals import word

LONGEST_CELL = 600  # in half letters; a wider one is page layout
MOST_EMPTY_CELLS, DEEPEST_LIST = 16, 6
_LI, _TD, _TH, _OL = tags.numbers("li td th ol")
_BREAKS, _BAR, _BULLET, _DOT, _INDENT, _FENCE = map(word, ("\n\n", " | ", "- ", ". ", "  " * DEEPEST_LIST, "\n```\n"))
_ADDED = 80  # the most bytes that are written around one block
_NEWLINE = ord("\n")


def table_rows(pages: Blocks) -> np.ndarray:
    """For each block that is a whole cell of data, the element of its row. For any other, 0."""
    rows = np.zeros(len(pages.blocks), np.int64)
    _table_rows(pages.blocks, pages.elements, rows)
    return rows


def render(pages: Blocks, keep: np.ndarray, rows: np.ndarray) -> pa.Array:
    size = int(pages.blocks["end"].max(initial=0)) + _ADDED * len(keep)
    result, bounds = np.empty(size, np.uint8), np.zeros_like(pages.first_blocks)
    _render(pages.text, pages.blocks, pages.first_blocks, pages.elements, keep, rows, result, bounds)
    return pack(result[: bounds[-1]], bounds)


@helper
def _nearest(elements: np.ndarray, number: int, tag: int, other_tag: int) -> int:
    while number and elements[number]["tag"] != tag and elements[number]["tag"] != other_tag:
        number = elements[number]["parent"]
    return number


@kernel
def _table_rows(blocks: np.ndarray, elements: np.ndarray, rows: np.ndarray) -> None:
    for b in range(len(blocks)):
        within = elements[blocks[b]["element"]]["within"]
        if within & IN_CELL and not within & IN_PRE and blocks[b]["width"] <= LONGEST_CELL:
            cell = elements[_nearest(elements, blocks[b]["element"], _TD, _TH)]
            if cell["end_block"] - cell["first_block"] == 1 and elements[cell["parent"]]["items"] > 1:
                rows[b] = cell["parent"]


@helper
def _put_marker(result: np.ndarray, size: int, elements: np.ndarray, item: Any) -> int:
    depth, above = 0, _nearest(elements, item["parent"], _LI, _LI)
    while above and depth < DEEPEST_LIST:
        depth, above = depth + 1, _nearest(elements, elements[above]["parent"], _LI, _LI)
    size = copy(result, size, _INDENT[: 2 * depth])
    if elements[item["parent"]]["tag"] == _OL:
        return copy(result, put_number(result, size, item["place"]), _DOT)
    return copy(result, size, _BULLET)


@kernel
def _render(
    text: np.ndarray,
    blocks: np.ndarray,
    first_blocks: np.ndarray,
    elements: np.ndarray,
    keep: np.ndarray,
    rows: np.ndarray,
    result: np.ndarray,
    bounds: np.ndarray,
) -> None:
    size = 0
    for d in range(len(first_blocks) - 1):
        last_row = last_column = 0
        last_was_item = False
        for b in range(first_blocks[d], first_blocks[d + 1]):
            if not keep[b]:
                continue
            block, holder, row = blocks[b], elements[blocks[b]["element"]], rows[b]
            item = elements[_nearest(elements, block["element"], _LI, _LI) if holder["within"] & IN_ITEM else 0]
            is_code = holder["within"] & IN_PRE != 0
            is_item = item["place"] > 0 and item["first_block"] == b and not row and not is_code
            column = elements[_nearest(elements, block["element"], _TD, _TH)]["place"] if row else 0
            if size > bounds[d] and (not row or row != last_row):
                same_table = row and last_row and elements[row]["depth"] == elements[last_row]["depth"]
                size = copy(result, size, _BREAKS[: 1 if same_table or (is_item and last_was_item) else 2])
            for k in range(min(column - (last_column if row == last_row else 1), MOST_EMPTY_CELLS)):
                size = copy(result, size, _BAR[k > 0 or row != last_row :])
            if is_item:
                size = _put_marker(result, size, elements, item)
            # Preformatted prose, as in mail archives, has neither <code> nor a class.
            fenced = is_code and (block["coded"] > 0 or holder["note"] > 0 or elements[block["opener"]]["note"] > 0)
            start = size = copy(result, size, _FENCE[1:]) if fenced else size
            size = copy(result, size, text[block["start"] : block["end"]])
            for i in range(start, size if row else start):
                result[i] = tags.BLANK if result[i] == _NEWLINE else result[i]
            size = copy(result, size, _FENCE[:-1]) if fenced else size
            last_row, last_column, last_was_item = row, column, is_item
        bounds[d + 1] = size
