"""Reads Parquet files. A record's position is its row number."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.formats.chunks import CHUNK_BYTES, CHUNK_RECORDS, Chunk
from corpusmill.formats.documents import Documents
from corpusmill.formats.in_bulk import add_table
from corpusmill.formats.parquet_pages import column_values, large_columns
from corpusmill.formats.reader import Reader
from corpusmill.formats.stream import BLOCK, Stream

# Dictionary coding hides how large rows are, so a batch starts small and is sized by the one before.
_FIRST_ROWS = 16


class ParquetReader(Reader):
    """Reads each row of a Parquet file as a document."""

    name, extensions, has_fields, text_share = "parquet", ("parquet",), True, 3

    def split(self, stream: Stream) -> Iterator[Chunk]:
        with stream.seekable_copy() as raw:
            try:
                file = pq.ParquetFile(raw, buffer_size=BLOCK, pre_buffer=False, page_checksum_verification=True)
            except (pa.ArrowException, OSError) as error:
                return stream.note_damage(f"it is not a whole Parquet file ({_of_the_content(error)})")
            for chunk in split_batches(stream.file.name, _batches(stream, raw, file)):
                stream.progress = stream.file.size * chunk.first // file.metadata.num_rows
                yield chunk

    def parse(self, chunk: Chunk, documents: Documents) -> None:
        add_table(chunk.first, pa.ipc.open_stream(chunk.payload).read_all(), documents)


def _batches(stream: Stream, raw: IO[bytes], file: pq.ParquetFile) -> Iterator[pa.RecordBatch | int]:
    for group in range(file.num_row_groups):
        unread, large = file.metadata.row_group(group).num_rows, large_columns(file, group)
        batches = _arrow_batches(file, group, large)
        if large:
            columns = {file.schema.column(index).name: column_values(raw, file, group, index) for index in large}
            batches = _with_columns(batches, columns, file.schema_arrow)
        try:
            for batch in batches:
                unread -= len(batch)
                yield batch
        except (pa.ArrowException, OSError) as error:
            stream.note_damage(f"{unread} rows of row group {group + 1} are lost ({_of_the_content(error)})")
            yield unread


def _arrow_batches(file: pq.ParquetFile, group: int, left_out: list[int]) -> Iterator[pa.RecordBatch]:
    """Yield a row group in batches of about a megabyte, without the columns whose indexes are given."""
    described, rows, seen = file.metadata.row_group(group), 0, 0
    size = described.total_byte_size - sum(described.column(index).total_uncompressed_size for index in left_out)
    indexes = [index for index in range(described.num_columns) if index not in left_out] if left_out else None
    for batch in file.reader.iter_batches(_FIRST_ROWS, [group], column_indices=indexes, use_threads=False):
        rows, seen = rows + len(batch), seen + batch.nbytes
        expected = (described.num_rows - rows) * seen // max(rows, 1)
        has_larger_rows_ahead = size - seen > expected * 1.1 + BLOCK // 2
        file.reader.set_batch_size(
            _rows_in(BLOCK, batch, most=_FIRST_ROWS if has_larger_rows_ahead else 4 * len(batch))
        )
        yield batch


def _with_columns(
    batches: Iterator[pa.RecordBatch], columns: dict[str, Iterator[bytes | None]], schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    """Add the columns to the batches, and cut these so that each holds about a megabyte of the added values."""
    rows = zip(*columns.values(), strict=True)
    for batch in batches:
        start, size, held = 0, 0, []
        for end, row in enumerate(islice(rows, len(batch)), 1):
            held.append(row)
            if (size := size + sum(map(len, filter(None, row)))) >= BLOCK or end == len(batch):
                added = dict(zip(columns, zip(*held, strict=True), strict=True))
                others = iter(batch[start:end].columns)
                arrays = [_array(added[own.name], own.type) if own.name in added else next(others) for own in schema]
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)
                start, size, held = end, 0, []


def _array(values: tuple[bytes | None, ...], type: pa.DataType) -> pa.Array:
    return pa.array(values, pa.large_binary()).cast(type, safe=False)  # invalid UTF-8 fails its own row, later


def _of_the_content(error: Exception) -> Exception:
    """Return the error if it means that the file is damaged, and otherwise raise it."""
    if getattr(error, "errno", None):
        raise error  # the disk failed, and the file may be whole
    return error


def _rows_in(size: int, batch: pa.RecordBatch, *, most: int) -> int:
    return max(1, min(most, CHUNK_RECORDS // 4, size * len(batch) // max(batch.nbytes, 1)))


def split_batches(name: str, batches: Iterator[pa.RecordBatch | int]) -> Iterator[Chunk]:
    """Yield the batches as chunks. An integer among them stands for so many rows that could not be read."""
    held: list[pa.RecordBatch] = []
    first, rows, size = 1, 0, 0
    for batch in batches:
        if not isinstance(batch, int):
            held, rows, size = [*held, batch], rows + len(batch), size + batch.nbytes
        if isinstance(batch, int) or size >= CHUNK_BYTES or rows >= CHUNK_RECORDS:
            yield from _chunk(name, first, held, 1)
            first, held, rows, size = first + rows + (batch if isinstance(batch, int) else 0), [], 0, 0
    yield from _chunk(name, first, held, max(size / CHUNK_BYTES, rows / CHUNK_RECORDS))


def _chunk(name: str, first: int, batches: list[pa.RecordBatch], fill: float) -> Iterator[Chunk]:
    if batches:
        payload = io.BytesIO()
        with pa.ipc.new_stream(payload, batches[0].schema) as writer:
            writer.write_table(pa.Table.from_batches(batches))
        yield Chunk(name, "parquet", first, payload.getvalue(), fill)
