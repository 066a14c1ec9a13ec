"""Writes a document's paragraphs, lists, tables and notes in the common text layout."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from corpusmill.text import markdown
from corpusmill.text.markdown import Layout

LEVEL, RAISED, LOWERED = range(3)  # where a run of text stands against the line
_SHIFT, _TEXT = itemgetter(0), itemgetter(1)  # of a run
LOST_EQUATION = "[equation]"  # stands for an equation whose source cannot be read
WIDEST_SPAN = 64  # columns
_LONGEST_REPEAT = 60  # characters of a merged cell that are written again in each place that it covers
_LONGEST_HEADING, _SHORTEST_CAPTION = 200, 30  # characters
_SLOTS_PER_CELL, _SPARE_SLOTS = 16, 256  # these bound the empty cells that a sparse table is padded with
_TABLE_RULE, _TABLE_ROW = re.compile(r"\n\|(?: --- \|)+$", re.M), re.compile(r"^\| (.*) \|$", re.M)
_NOTE_MARK = re.compile(r"[*†‡※]+|\d{1,3}\)")
# Files store the characters of the Wingdings font as private ones. These are its usual bullets and check boxes.
_WINGDINGS = dict(zip("\uf09e\uf09f\uf0a7\uf0a8\uf0fb\uf0fc\uf0fd\uf0fe\uf0e0\uf0e8", "·•▪☐✗✓☒☑→→", strict=True))
# A leader is the row of dots between an entry and its page number. One pass finds both those and private characters.
_PRIVATE_OR_LEADER = re.compile("[\uf09e-\uf0fe·․‧ㆍ•…](?:(?<=[\uf09e-\uf0fe])|([·․‧ㆍ•…]{5,}+))")


class ListItem(NamedTuple):
    """An item is a paragraph of a list. Its label is "-", or its number as the document shows it."""

    level: int
    label: str
    text: str


Block = str | ListItem
Row = dict[int, str]  # the text of each filled cell, by column


def joined(blocks: Iterable[Block]) -> str:
    """Return blocks as one text. The items of a list stand on consecutive lines, indented under their parents."""
    pieces: list[str] = []
    parents: list[ListItem] = []
    for block in blocks:
        if not isinstance(block, ListItem):
            if block:
                pieces += "\n\n", block
                parents = []
        elif block.text:
            pieces.append("\n" if parents else "\n\n")
            parents = [parent for parent in parents if parent.level < block.level]
            indent = " " * sum(min(len(parent.label), 3) + 1 for parent in parents)
            pieces.append(f"{indent}{block.label} {block.text}".replace("\n", f"\n{indent}  "))
            parents.append(block)
    return "".join(pieces[1:])


def finished(text: str) -> str:
    """Return a document's text with its symbol font's bullets in Unicode, and without the leaders of its contents."""
    return _PRIVATE_OR_LEADER.sub(lambda found: " … " if found[1] else _WINGDINGS.get(found[0], found[0]), text)


def line_of(runs: list[tuple[int, str]]) -> str:
    """Return a paragraph's text from its runs, each of which is LEVEL, RAISED or LOWERED."""
    if not any(map(_SHIFT, runs)):
        return "".join(map(_TEXT, runs)).strip()
    groups = groupby(runs, _SHIFT)
    return "".join(shifted(shift, "".join(text for _, text in same)) for shift, same in groups).strip()


def shifted(shift: int, text: str) -> str:
    """Return raised or lowered text. A typed footnote mark and an ordinal's ending are not exponents."""
    if shift == LEVEL or not (bare := text.strip()) or bare in ("st", "nd", "rd", "th", "®", "™"):
        return text
    if shift == RAISED and _NOTE_MARK.fullmatch(bare):
        written = f"[{bare[:-1]}]" if bare.endswith(")") else bare
    else:
        written = markdown.superscript(bare) if shift == RAISED else markdown.subscript(bare)
    return text.replace(bare, written)


def heading(text: str, level: int, layout: Layout) -> str:
    """Return a heading. Authors also give a heading's style to whole paragraphs, which stay as they are."""
    return markdown.heading(text, level) if layout == "markdown" and 0 < len(text) <= _LONGEST_HEADING else text


def repeated(text: str) -> str:
    """Return what stands in the other places that a merged cell covers: a short label again, or nothing."""
    return text if len(text) <= _LONGEST_REPEAT else ""


def table(rows: list[Row], layout: Layout) -> str:
    """Return a table without its empty rows and columns. A mere frame around text becomes paragraphs."""
    rows = [row for row in rows if row]
    columns = sorted(set[int]().union(*rows))

    def is_caption(row: Row) -> bool:
        text = row.get(columns[0], "")
        return len(row) == 1 and (len(text) >= _SHORTEST_CAPTION or "\n" in text)

    if all(len(row) == 1 for row in rows):
        return joined(text for row in rows for text in row.values())
    first = next(index for index, row in enumerate(rows) if not is_caption(row))
    end = len(rows) - next(index for index, row in enumerate(reversed(rows)) if not is_caption(row))
    before, after = ([row[columns[0]] for row in some] for some in (rows[:first], rows[end:]))
    return joined([*before, _grid(rows[first:end], layout), *after])


def _grid(rows: list[Row], layout: Layout) -> str:
    """Return rows that have several columns as a table, or a single row as a line."""
    if len(rows) == 1:
        return ("\n\n" if any("\n" in text for text in rows[0].values()) else " ").join(rows[0].values())
    places = _places(rows)
    width = max(places.values()) + 1
    if len(rows) * width > _SLOTS_PER_CELL * sum(map(len, rows)) + _SPARE_SLOTS:
        return "\n".join(" ".join(" | ".join(row.values()).split()) for row in rows)
    grid = [[""] * width for _ in rows]
    for cells, row in zip(grid, rows, strict=True):
        for column, text in row.items():
            cells[places[column]] = _flat(text) if "\n|" in text else text
    if layout == "markdown":
        return markdown.table(grid)
    return "\n".join(" ".join(" | ".join(cells).split()).rstrip(" |") for cells in grid)


def _places(rows: list[Row]) -> dict[int, int]:
    """Return where each column is written. Neighbours that no row fills both of are one column with a ragged edge."""
    left_of: dict[int, int] = {}  # the nearest column to the left that some row fills along with this one
    for columns in set(map(tuple, rows)):
        for left, column in pairwise([-1, *sorted(columns)]):
            left_of[column] = max(left_of.get(column, -1), left)
    places, place, first = {}, 0, 0
    for column in sorted(left_of):
        if left_of[column] >= first:
            place, first = place + 1, column
        places[column] = place
    return places


def _flat(text: str) -> str:
    """Return a cell that holds a table, with commas between the inner cells and a semicolon after each row."""

    def row(found: re.Match[str]) -> str:
        return ", ".join(filter(None, found[1].split(" | "))).replace(r"\|", "|") + ";"

    return _TABLE_ROW.sub(row, _TABLE_RULE.sub("", text))


class Notes:
    """Notes numbers a document's footnotes and endnotes, and keeps them for its end."""

    def __init__(self) -> None:
        self.blocks: list[str] = []

    def mark(self, text: str) -> str:
        """Keep a note, and return the mark that stands for it in the text."""
        if not text:
            return ""
        mark = f"[{len(self.blocks) + 1}]"
        self.blocks.append(f"{mark} {text}")
        return mark
