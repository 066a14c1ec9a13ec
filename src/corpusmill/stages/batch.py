"""What a stage is given."""

from collections.abc import Callable

import pyarrow as pa

from corpusmill.text.scan import Scan, scan


class Batch:
    """Some megabytes of documents. Columns load on first use; `scanned` lets stages share one scan of the text."""

    def __init__(self, length: int, load: Callable[[str], pa.Array], scanned: Scan | None = None) -> None:
        self._length, self._load, self.scanned = length, load, scanned
        self._columns: dict[str, pa.Array] = {}

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, column: str) -> pa.Array:
        if column not in self._columns:
            self._columns[column] = self._load(column)
        return self._columns[column]

    @property
    def scan(self) -> Scan:
        self.scanned = self.scanned or scan(self["text"])
        return self.scanned
