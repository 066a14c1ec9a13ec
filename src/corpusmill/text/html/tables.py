"""Tells tables of data from tables that lay out a page, and writes the former with a row to a line."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from corpusmill.text import markdown
from corpusmill.text.html import hints, tags
from corpusmill.text.html.blocks import IN_PRE, Blocks
from corpusmill.text.html.constants import MOST_TAGS
from corpusmill.text.html.source_tags import whole_number
from corpusmill.text.markdown import Layout

# The most that a cell of data holds, in half letters and in blocks. A table with headers, or in which most rows
# keep to the first limits, is allowed the second.
_SMALL_CELL, _LARGE_CELL = (600, 2), (3000, 12)
_WIDEST_SPAN = 64  # columns
_LONGEST_REPEAT = 200  # characters of a cell that are written again in each row that it spans
_SLOTS_PER_CELL, _SPARE_SLOTS = 8, 256  # these bound what spans and ragged rows can add to a table
(_TH,) = tags.numbers("th")


def table_rows(pages: Blocks) -> np.ndarray:
    """Return, for each block in a row of data, the element of that row, and 0 for any other block."""
    elements, rows = pages.elements, np.zeros(len(pages.blocks), np.int64)
    cell_of = elements["cell"].take(pages.blocks["element"])
    if not len(inside := np.flatnonzero(cell_of)):
        return rows
    blocks, parents = pages.blocks.take(inside), elements["parent"]
    cells, of_block = np.unique(cell_of[inside], return_inverse=True)
    own_rows, of_cell = np.unique(parents[cells], return_inverse=True)
    of_row = np.unique(parents[parents[own_rows]], return_inverse=True)[1]

    width, count = np.bincount(of_block, blocks["width"]), np.bincount(of_block)
    preformatted = elements["within"][blocks["element"]] & IN_PRE != 0
    listing = preformatted & (blocks["lines"] > 1)
    holds_table = elements["end_block"][cells] - elements["first_block"][cells] > count
    unfit = holds_table | (np.bincount(of_block, listing) > 0)
    small, large = (
        np.bincount(of_cell, unfit | (width > widest) | (count > most)) == 0
        for widest, most in (_SMALL_CELL, _LARGE_CELL)
    )
    has_columns = np.bincount(of_cell) > 1  # cells without text do not count
    has_headers = np.bincount(of_row[of_cell], elements["tag"][cells] == _TH) > 0
    small_rows, all_rows = np.bincount(of_row, small & has_columns), np.bincount(of_row)
    regular = (has_headers | (small_rows > np.maximum(all_rows / 2, 1))) & (np.bincount(of_row, has_columns) > 1)
    is_line = small & has_columns & (np.bincount(of_cell, (count > 1) | (np.bincount(of_block, preformatted) > 0)) == 0)
    is_data = np.where(regular[of_row], np.where(has_columns, large, small), is_line)
    rows[inside] = (own_rows * is_data)[of_cell[of_block]]
    return rows


def written_tables(
    pages: Blocks, keep: np.ndarray, rows: np.ndarray, texts: dict[int, str], layout: Layout
) -> dict[int, str]:
    """Return the text of each run of kept rows under its first block, and an empty text under its other blocks."""
    elements, kept = pages.elements, np.flatnonzero(keep)
    if not len(indexes := np.flatnonzero(rows[kept])):
        return {}
    blocks, parents = kept[indexes], elements["parent"]
    holders, rows = pages.blocks["element"][blocks], rows[blocks]
    cells, tables = elements["cell"][holders], parents[parents[rows]]
    cell_texts = _cell_texts(blocks, cells, elements["item"][holders] > cells, texts)

    by_row = defaultdict[int, dict[int, str]](dict)  # the text in each column that has any
    columns = (rows.tolist(), elements["ordinal"][cells].tolist(), cells.tolist())
    for row, column, cell in zip(*columns, strict=True):
        if cell_texts[cell]:
            by_row[row][column] = cell_texts[cell]
    for row, own in _spanned_rows(pages, tables).items():
        # A cell from a row above is repeated, if it is short.
        found = ((column, cell, cell_texts.get(cell)) for column, cell in own.items())
        by_row[row] = {k: text for k, cell, text in found if text and (cell > row or len(text) <= _LONGEST_REPEAT)}

    starts = np.flatnonzero((np.diff(indexes, prepend=-1) > 1) | (np.diff(tables, prepend=0) != 0)).tolist()
    written = dict.fromkeys(blocks.tolist(), "")
    for start, end in pairwise([*starts, len(blocks)]):
        written[blocks.item(start)] = _written([by_row[row] for row in dict.fromkeys(columns[0][start:end])], layout)
    return written


def _cell_texts(blocks: np.ndarray, cells: np.ndarray, is_item: np.ndarray, texts: dict[int, str]) -> dict[int, str]:
    """Return the text of each cell on one line. Semicolons part the items of a list."""
    pieces = defaultdict[int, list[str]](list)
    for block, cell, item in zip(blocks.tolist(), cells.tolist(), is_item.tolist(), strict=True):
        if text := texts[block]:
            own = pieces[cell]
            if item and own and not own[-1].endswith((":", ".", ";", ",")):
                own[-1] += ";"
            own.append(text.replace("\n", " "))
    return defaultdict(str, {cell: " ".join(own) for cell, own in pieces.items()})


def _spanned_rows(pages: Blocks, tables: np.ndarray) -> dict[int, dict[int, int]]:
    """Return the cell in each column, for each row of those among the tables in which a cell spans several."""
    elements, parents = pages.elements, pages.elements["parent"]
    cells = np.flatnonzero(elements["cell"] == np.arange(len(elements)))[1:]
    detailed = pages.slimmed.notes["flags"][elements["note"][cells]] & hints.DETAILED != 0
    table_of = parents[parents[parents[cells]]]
    spans = {cell: _span(pages.attributes(cell)) for cell in cells[detailed & np.isin(table_of, tables)].tolist()}
    if not (spanning := [cell for cell, span in spans.items() if span != (1, 1)]):
        return {}
    cells = cells[np.isin(table_of, parents[parents[parents[spanning]]])]
    cells = cells[np.argsort(parents[parents[cells]], kind="stable")]  # rowspan ends with its <thead> or <tbody>
    found = zip(parents[parents[cells]].tolist(), parents[cells].tolist(), cells.tolist(), strict=True)
    return {
        row: columns
        for _, section in groupby(found, itemgetter(0))
        for row, columns in _grid([(row, cell) for _, row, cell in section], spans)
    }


def _span(given: dict[str, str]) -> tuple[int, int]:
    """Return the columns and rows that a cell covers. A rowspan of 0 reaches to the end."""
    width = min(max(whole_number(given.get("colspan"), 1), 1), _WIDEST_SPAN)
    return width, whole_number(given.get("rowspan"), 1) or MOST_TAGS


def _grid(cells: list[tuple[int, int]], spans: dict[int, tuple[int, int]]) -> Iterator[tuple[int, dict[int, int]]]:
    """Yield each row of a table's section with the cell in each of its columns, given each cell after its row."""
    spare = _SLOTS_PER_CELL * len(cells) + _SPARE_SLOTS
    above = list[tuple[range, int, int]]()  # the columns of a cell from an earlier row, the cell, and its rows to come
    for row, own in groupby(cells, itemgetter(0)):
        taken = {column for covered, _, _ in above for column in covered}
        columns, column, spare = {covered.start: cell for covered, cell, _ in above}, 1, spare - len(taken)
        above = [(covered, cell, left - 1) for covered, cell, left in above if left > 1 and spare > 0]
        for _, cell in own:
            while column in taken:
                column += 1
            width, height = spans.get(cell, (1, 1))
            if height > 1:
                above.append((range(column, column + width), cell, height - 1))
            columns[column], column = cell, column + width
        yield row, dict(sorted(columns.items()))


def _written(rows: list[dict[int, str]], layout: Layout) -> str:
    """Return rows as a table, or as plain lines if they have too little of a table's shape."""
    rows = [row for row in rows if row]
    columns = sorted(set[int]().union(*rows))
    if len(columns) < 2:
        return "\n\n".join(text for row in rows for text in row.values())
    if all(_is_equation(list(row.values())) for row in rows):
        return "\n".join(" ".join(row.values()) for row in rows)
    if len(rows) < 2 or len(rows) * len(columns) > _SLOTS_PER_CELL * sum(map(len, rows)) + _SPARE_SLOTS:
        return "\n".join(" | ".join(row.values()) for row in rows)
    table = [[row.get(column, "") for column in columns] for row in rows]
    if layout == "markdown":
        return markdown.table(table)
    return "\n".join(" ".join(" | ".join(cells).split()).rstrip(" |") for cells in table)


def _is_equation(cells: list[str]) -> bool:
    """Return whether a row only lines up the parts of an equation, or puts its number beside it."""
    is_numbered = cells[-1].startswith("(") and cells[-1].endswith(")")
    parts = cells[:-1] if is_numbered else cells
    if not parts or not all(part.startswith("$") and part.endswith("$") for part in parts):
        return False
    return len(parts) == 1 or "=" in parts[1][:16]
