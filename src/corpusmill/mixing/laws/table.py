"""Reads a small table of numbers, as a script or a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import numpy as np

from corpusmill.errors import RecipeError, suggest
from corpusmill.formats.chunks import LARGEST_DOCUMENT
from corpusmill.formats.delimited import DELIMITERS
from corpusmill.formats.files import find_files
from corpusmill.formats.spreadsheets import unescaped
from corpusmill.formats.stream import read_whole, to_text

_GROUPED = re.compile(r"[1-9]\d{0,2}(,\d{3})+")  # a whole number with thousands marks, unless the comma is decimal
_WITH_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)? ?%?")
_UNITS = {"%": 0.01, "k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Table:
    path: str
    columns: list[str]
    rows: list[Row]
    decimal_comma: bool

    def find(self, names: Sequence[str]) -> str | None:
        """Return the column that has the earliest of these names, in upper or lower case."""
        columns = {column.casefold(): column for column in reversed(self.columns)}
        return next((columns[name.casefold()] for name in names if name.casefold() in columns), None)

    def column(self, name: str) -> str:
        name = unicodedata.normalize("NFC", name)
        if (found := name if name in self.columns else self.find([name])) is None:
            holding = [column for column in self.columns if name.casefold() in column.casefold()]
            raise RecipeError(f'{self.path} has no column "{name}". {suggest(name, holding or self.columns)}')
        return found

    def texts(self, column: str) -> list[str]:
        place = self.columns.index(column)
        return [row.cells[place] for row in self.rows]

    def numbers(self, column: str, if_empty: str = "Fill it in.") -> np.ndarray:
        values = []
        for row, cell in zip(self.rows, self.texts(column), strict=True):
            if (value := self.number(cell)) is None:
                fault = f'is "{cell}", which is not a number.' if cell else f"is missing. {if_empty}"
                raise RecipeError(f'{self.path}:{row.line}: "{column}" {fault}')
            values.append(value)
        return np.array(values)

    def number(self, cell: str) -> float | None:
        cell = "".join(unicodedata.normalize("NFKC", cell).split()).replace("−", "-")
        if self.decimal_comma and "," in cell:
            cell = cell.replace(".", "").replace(",", ".")
        elif _GROUPED.fullmatch(cell.partition(".")[0]):
            cell = cell.replace(",", "")
        return to_number(cell)


def to_number(written: str) -> float | None:
    """Return the number that is written, or None. Forms such as 25%, 70M and 1.5B are read too."""
    unit = _UNITS.get(written[-1:].lower())
    try:
        return float(written[:-1]) * unit if unit else float(written)
    except ValueError:
        return None


def read_table(path: str) -> Table:
    files = find_files([path], Path())
    if len(files) > 1:
        raise RecipeError(f"{path} holds {len(files)} files. Name one CSV file.")
    try:
        text = unicodedata.normalize("NFC", to_text(read_whole(files[0], LARGEST_DOCUMENT)))
        readings = {delimiter: _rows(text, delimiter) for delimiter in DELIMITERS}
    except (OSError, UnicodeError, csv.Error) as error:
        raise RecipeError(f"{path} cannot be read as a table ({error}). Save it as CSV in UTF-8.") from None
    delimiter = max(readings, key=lambda delimiter: _regularity(readings[delimiter]))
    header, *rows = _from_header(readings[delimiter]) or [Row(1, [])]
    if not rows:
        raise RecipeError(f"{path} has no rows under a header. Give a CSV file with a row for each run.")
    width = len(header.cells)
    if wide := next((row for row in rows if len(row.cells) > width), None):
        raise RecipeError(f"{path}:{wide.line}: the row has {len(wide.cells)} cells, and the header {width}.")
    used = [k for k in range(width) if header.cells[k] or any(any(row.cells[k : k + 1]) for row in rows)]
    columns = [unescaped(header.cells[k]) for k in used]
    if repeated := next((name for name in columns if columns.count(name) > 1), None):
        raise RecipeError(f'{path}:{header.line}: two columns are named "{repeated}". Rename one.')
    rows = [Row(line, [(cells + [""] * width)[k] for k in used]) for line, cells in rows if cells != header.cells]
    return Table(path, columns, rows, _has_decimal_commas([cell for row in rows for cell in row.cells], delimiter))


def _rows(text: str, delimiter: str) -> list[Row]:
    """Return the rows of a CSV text, without empty rows, comments, and empty cells at a row's end."""
    reader, rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True), []
    for written in reader:
        cells = [cell.strip() for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not cells[0].startswith(("# ", "sep=", "```")):
            rows.append(Row(reader.line_num, cells))
    return rows


def _from_header(rows: list[Row]) -> list[Row]:
    """Return the rows from the header on. Rows above it, such as a title, are narrower than the table."""
    width = median_high(len(row.cells) for row in rows) if rows else 0
    return rows[next((k for k, row in enumerate(rows) if len(row.cells) >= width), 0) :]


def _regularity(rows: list[Row]) -> int:
    """Score how well a delimiter splits the table. A wrong one, such as a decimal comma, leaves few numeric cells."""
    header, *rest = _from_header(rows) or [Row(1, [])]
    cells = (cell for row in rest[:100] if len(row.cells) <= len(header.cells) for cell in row.cells)
    return len(header.cells) + sum(to_number(cell.replace(",", "")) is not None for cell in cells)


def _has_decimal_commas(cells: list[str], delimiter: str) -> bool:
    with_comma = [cell for cell in cells if _WITH_COMMA.fullmatch(cell)]
    if not all(map(_GROUPED.fullmatch, with_comma)):
        return True
    other_marks = any(re.fullmatch(r"[\d,]*\.\d+|\d+(,\d{3}){2,}", cell) for cell in cells)
    return bool(with_comma) and delimiter != "," and not other_marks
