"""Defines pages as blocks, which are the runs of text between the edges of block elements."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import TEXT, unpack
from corpusmill.text.html.slim import Slimmed
from corpusmill.text.html.source_tags import attributes_of
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import (
    eight_bytes,
    first_bytes,
)

# Bits of `within`: an element has one if it, or an element around it, has that tag. The low bits are a note's flags.
CONTEXTS = (
    "pre", "li", "td th", "blockquote", "h1 h2 h3 h4 h5 h6", "main", "article", "nav", "aside", "header", "footer",
    "form", "figure", "button label", "noscript", "time cite",
)  # fmt: skip
FIRST_CONTEXT = 8
IN_PRE, IN_ITEM, IN_CELL, IN_HEADING = (1 << FIRST_CONTEXT + k for k in (0, 1, 2, 4))

# `holder`, `item` and `cell` are the nearest block element, list item and table cell, the element itself included.
# `start` and `end` bound its text. An item's or a cell's `ordinal` counts from 1, up to its parent's `items`.
_TREE = ("parent", "holder", "item", "cell", "depth", "ordinal", "items")
_EXTENT = ("first_block", "end_block", "start", "end")
ELEMENT = np.dtype([(name, "i4") for name in ("tag", "note", "within", *_TREE, *_EXTENT)])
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


@dataclass(frozen=True)
class Blocks:
    """A batch of pages, as the text of their blocks and the tree of elements around those."""

    text: np.ndarray
    blocks: np.ndarray  # page after page
    first_blocks: np.ndarray  # of each page, and the end
    elements: np.ndarray  # in document order; number 0 is a root above all pages
    slimmed: Slimmed
    _attributes: dict[bytes, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def page_of_block(self) -> np.ndarray:
        """Return the index of each block's page."""
        return np.repeat(np.arange(len(self.first_blocks) - 1), np.diff(self.first_blocks))

    @cached_property
    def bounds(self) -> np.ndarray:
        """Return where each block's text starts and ends."""
        return np.stack([self.blocks["start"], self.blocks["end"]], axis=1)

    @cached_property
    def _bytes(self) -> memoryview:
        return self.text.data

    def opening_as(self, texts: list[str]) -> np.ndarray:
        """Return which blocks start with the same 16 bytes as the text that is given for their page."""
        same = np.empty(len(self.blocks), bool)
        _open_alike(self.text, self.blocks, self.first_blocks, *unpack(pa.array(texts, TEXT)), same)
        return same

    def flags(self) -> np.ndarray:
        """Return each element's own flags, which are those of `hints`."""
        return self.slimmed.notes["flags"].take(self.elements["note"])

    def attributes(self, element: int) -> dict[str, str]:
        """Return an element's attributes as the page gave them, or none if none of them was worth a note."""
        *_, start, end = self.slimmed.notes.item(self.elements["note"].item(element))
        tag = self.slimmed.source[start:end].tobytes()
        if tag not in self._attributes:  # the listings and cells of one page mostly have the same tags
            self._attributes[tag] = attributes_of(tag.decode(errors="ignore"))
        return self._attributes[tag]

    def text_between(self, start: int, end: int) -> str:
        """Return the text between two byte offsets."""
        return str(self._bytes[start:end], "utf-8", "ignore")

    def texts(self) -> list[str]:
        """Return the text of every block."""
        return [self.text[start:end].tobytes().decode() for start, end in self.blocks[["start", "end"]].tolist()]


@helper
def _opening(data: np.ndarray, start: int, end: int) -> tuple[Any, Any]:
    size = end - start
    return eight_bytes(data, start) & first_bytes(size), eight_bytes(data, start + 8) & first_bytes(size - 8)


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
