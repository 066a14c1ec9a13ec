"""Writes tables of documents. The same tables give the same bytes."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from isal import igzip

from corpusmill.formats.stream import zstd

ROW_GROUP_BYTES = 8 << 20
_MOSTLY_DISTINCT = {"id", "text", "url", "origin", "metadata", "sample", "duplicate_of", "duplicate_of_origin"}
_COMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "jsonl": lambda file: file,
    "jsonl.gz": lambda file: igzip.IGzipFile(filename="", fileobj=file, mode="wb", mtime=0),
    "jsonl.zst": lambda file: zstd.ZstdFile(file, "wb"),
}


class TableWriter:
    def __init__(self, path: Path, format: str, schema: pa.Schema) -> None:
        self._file: io.BufferedWriter = path.open("wb")
        self._held: list[pa.Table] = []
        self._size = 0
        self._is_parquet = format == "parquet"
        if self._is_parquet:
            repetitive = [
                field.name for field in schema if field.type == pa.string() and field.name not in _MOSTLY_DISTINCT
            ]
            self._sink = pq.ParquetWriter(
                self._file,
                schema,
                compression="zstd",
                compression_level=1,
                use_dictionary=repetitive,
                write_statistics=repetitive,
            )
        else:
            self._sink = _COMPRESSORS[format](self._file)

    def write(self, table: pa.Table) -> None:
        self._held.append(table)
        self._size += table.nbytes
        if self._size >= ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._sink.close()
        self._file.close()

    def _flush(self) -> None:
        if self._is_parquet and self._held:
            self._sink.write_table(pa.concat_tables(self._held))
        else:
            for table in self._held:
                self._sink.write(msgspec.json.Encoder().encode_lines(table.to_pylist()))
        self._held, self._size = [], 0
