"""Columns for some of a shard's rows, as one entry of the cache."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from corpusmill.engine.storage.store import Entry

_NARROW = "narrow"
_NARROW_BYTES = 24  # a row


def as_entry(columns: pa.Table | Mapping[str, pa.Array | np.ndarray]) -> dict[str, pa.Table]:
    """Narrow columns share a part. Each wide one has its own, so that a replay need not read it."""
    table = pa.table(columns)
    wide = [name for name in table.column_names if table[name].nbytes > _NARROW_BYTES * len(table)]
    return {_NARROW: table.drop_columns(wide)} | {name: table.select([name]) for name in wide}


def one_array(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


class Stored:
    """The entry's column "row" is sorted, and says which rows it has."""

    def __init__(self, entry: Entry) -> None:
        self._entry, narrow = entry, entry[_NARROW]
        self._columns = dict(zip(narrow.column_names, narrow.columns, strict=True))
        self.rows = self.column("row").to_numpy()
        self._asked, self._places = self.rows, None

    def column(self, name: str) -> pa.Array:
        if name not in self._columns:
            self._columns[name] = self._entry[name][name]
        return one_array(self._columns[name])

    def at(self, name: str, rows: np.ndarray) -> pa.Array:
        """Null for a row that it does not have."""
        if rows is not self._asked:
            self._asked, self._places = rows, None
            if not np.array_equal(rows, self.rows):
                places = np.searchsorted(self.rows, rows)
                self._places = pa.array(places, mask=np.append(self.rows, -1)[places] != rows)
        return self.column(name) if self._places is None else self.column(name).take(self._places)

    def merged(self, more: Mapping[str, pa.Array | np.ndarray]) -> dict[str, pa.Array]:
        order, table = np.argsort(np.concatenate([self.rows, more["row"]])), pa.table(dict(more))
        return {name: pa.concat_arrays([self.column(name), *table[name].chunks]).take(order) for name in more}
