"""Reads a very large Parquet column of strings value by value, in constant memory.

Arrow holds a page up to three times: compressed, decompressed, and copied into a dictionary. Its own writer checks a
page's size only every 1,024 values, so a column of books has pages of hundreds of megabytes. Here, a large page is
decompressed into a temporary file instead. The format is described at https://parquet.apache.org/docs/file-format/.
"""

import io
import tempfile
import zlib
from array import array
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice, repeat
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.formats.stream import BLOCK
from corpusmill.text.jit import kernel

LARGE_COLUMN = 64 << 20  # bytes in one row group; Arrow reads anything smaller
LARGE_PAGE = 16 << 20
_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())
_CODECS = ("UNCOMPRESSED", "SNAPPY", "ZSTD", "GZIP", "BROTLI")
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}
_PLAIN = 0

# The field numbers of parquet.thrift: in a page's header, in any of its parts, and in the part for a version 2 page.
_SIZE, _STORED_SIZE, _CRC, _DATA_V1, _DICTIONARY, _DATA_V2 = 2, 3, 4, 5, 7, 8
_COUNT, _V1_ENCODING = 1, 2
_V2_ENCODING, _V2_LEVEL_BYTES, _V2_REPETITION_BYTES, _V2_IS_COMPRESSED = 4, 5, 6, 7

Thrift = dict[int, Any]  # a structure's values by field number


def large_columns(file: pq.ParquetFile, group: int) -> list[int]:
    """Return the indexes of the row group's columns that `column_values` should read in Arrow's place."""
    if (described := file.metadata.row_group(group)).total_byte_size <= LARGE_COLUMN:
        return []
    names = file.schema_arrow.names
    return [
        index
        for index, column in enumerate(file.schema)
        if (chunk := described.column(index)).total_uncompressed_size > LARGE_COLUMN
        and column.name == column.path
        and names.count(column.name) == 1
        and file.schema_arrow.field(column.name).type in _TYPES
        and chunk.compression in _CODECS
        and _ENCODINGS.issuperset(chunk.encodings)
    ]


def column_values(raw: IO[bytes], file: pq.ParquetFile, group: int, index: int) -> Iterator[bytes | None]:
    """Yield the values of one column of a row group. Damage raises an OSError with no errno, as it does in Arrow."""
    chunk, has_levels = file.metadata.row_group(group).column(index), file.schema.column(index).max_definition_level
    position = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
    end = position + chunk.total_compressed_size
    dictionary: IO[bytes] = io.BytesIO()
    starts = array("q")  # of the dictionary's values
    try:
        with ExitStack() as kept_open:
            while raw.seek(position) < end:
                header = _thrift(raw)
                position = raw.tell() + header[_STORED_SIZE]
                page = _page(raw, header, chunk.compression.lower())
                if _DICTIONARY in header:
                    dictionary = kept_open.enter_context(page)
                    for _ in range(header[_DICTIONARY][_COUNT]):
                        starts.append(page.tell())
                        _plain_value(page)
                elif _DATA_V1 in header or _DATA_V2 in header:
                    with page:
                        yield from _page_values(page, header, bool(has_levels), dictionary, starts)
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError):
        pass
    raise OSError("a page is corrupt")  # the caller stops asking after the last row


def _page_values(
    page: IO[bytes], header: Thrift, has_levels: bool, dictionary: IO[bytes], starts: "array[int]"
) -> Iterator[bytes | None]:
    """Yield a data page's values. Its definition levels come first, and are 0 for a null."""
    if part := header.get(_DATA_V2):
        _exactly(page, part[_V2_REPETITION_BYTES])
        encoding, levels = part[_V2_ENCODING], _exactly(page, part[_V2_LEVEL_BYTES])
    else:
        part = header[_DATA_V1]
        encoding, levels = part[_V1_ENCODING], _plain_value(page) if has_levels else b""
    indexes = None
    for is_present in islice(_run_lengths(io.BytesIO(levels), 1) if has_levels else repeat(1), part[_COUNT]):
        if not is_present:
            yield None
        elif encoding == _PLAIN:
            yield _plain_value(page)
        else:
            indexes = indexes or _run_lengths(page, _exactly(page, 1)[0])
            dictionary.seek(starts[next(indexes)])
            yield _plain_value(dictionary)


def _page(raw: IO[bytes], header: Thrift, codec: str) -> IO[bytes]:
    """Return the decompressed content of the page that follows the header, after checking its checksum."""
    stored, checksum = _buffer(header[_STORED_SIZE]), 0
    for left in range(header[_STORED_SIZE], 0, -BLOCK):
        stored.write(block := _exactly(raw, min(left, BLOCK)))
        checksum = zlib.crc32(block, checksum) if _CRC in header else 0
    if checksum != header.get(_CRC, 0) & 0xFFFFFFFF:
        raise OSError("a page fails its checksum")
    stored.seek(0)
    version_2 = header.get(_DATA_V2, {})
    if codec == "uncompressed" or not version_2.get(_V2_IS_COMPRESSED, True):
        return stored
    with stored:
        page = _buffer(header[_SIZE])
        levels = version_2.get(_V2_LEVEL_BYTES, 0) + version_2.get(_V2_REPETITION_BYTES, 0)  # never compressed
        if (size := header[_SIZE] - page.write(_exactly(stored, levels))) <= LARGE_PAGE:
            page.write(pa.decompress(stored.read(), size, codec) if size else b"")
        elif codec == "snappy":
            _unsnappy(stored, page)
        else:
            content = pa.CompressedInputStream(stored, codec)
            page.writelines(_exactly(content, min(left, BLOCK)) for left in range(size, 0, -BLOCK))
    page.seek(0)
    return page


def _buffer(size: int) -> IO[bytes]:
    if size < 0:
        raise ValueError
    return tempfile.TemporaryFile() if size > LARGE_PAGE else io.BytesIO()


def _unsnappy(stored: IO[bytes], page: IO[bytes]) -> None:
    """Append the content of a Snappy block to the page, a piece at a time, since Snappy has no streaming decoder.

    Each piece becomes a block of its own, which opens with a literal of the earlier output that the piece refers to.
    """
    left, pending = _varint(stored), b""
    while left > 0:
        pending += (more := stored.read(BLOCK))
        used, size, reach = _whole_elements(np.frombuffer(pending, np.uint8))
        if not (used or more) or reach > page.tell():
            raise ValueError
        if used:
            page.seek(-reach, io.SEEK_CUR)
            literal = b"\xfc" + (reach - 1).to_bytes(4, "little") + page.read(reach) if reach else b""
            length = bytes((reach + size) >> shift & 127 | 128 * (shift < 28) for shift in range(0, 35, 7))
            page.write(pa.decompress(length + literal + pending[:used], reach + size, "snappy")[reach:])
            left, pending = left - size, pending[used:]


@kernel
def _whole_elements(data: np.ndarray) -> tuple[int, int, int]:
    """Return the bytes that whole Snappy elements take, the bytes that they stand for, and how far back they copy."""
    used = size = reach = 0
    while used < len(data):
        tag: Any = np.int64(data[used])
        kind, length = tag & 3, (tag >> 2) + 1
        extra = max(length - 60, 0) if kind == 0 else 1 << (kind - 1)
        if used + extra >= len(data):
            break
        operand: Any = 0
        for k in range(extra):
            operand |= np.int64(data[used + 1 + k]) << 8 * k
        if kind == 0:  # a literal
            length = operand + 1 if extra else length
            if used + extra + length >= len(data):
                break
            used += length
        else:
            if kind == 1:
                length, operand = (tag >> 2 & 7) + 4, operand | tag >> 5 << 8
            reach = max(reach, operand - size)
        used, size = used + 1 + extra, size + length
    return used, size, reach


def _run_lengths(file: IO[bytes], width: int) -> Iterator[int]:
    """Yield numbers of `width` bits from Parquet's mix of repeated and bit-packed runs."""
    if not width:
        yield from repeat(0)
    while True:
        count, is_packed = divmod(_varint(file), 2)
        if is_packed:
            bits = np.unpackbits(np.frombuffer(file.read(count * width), np.uint8), bitorder="little")
            yield from (bits[: len(bits) // width * width].reshape(-1, width) @ (1 << np.arange(width))).tolist()
        else:
            yield from repeat(int.from_bytes(_exactly(file, (width + 7) // 8), "little"), count)


def _thrift(file: IO[bytes]) -> Thrift:
    """Read a structure in Thrift's compact protocol. Page headers hold only flags, integers, bytes and structures."""
    fields: Thrift = {}
    number = 0
    while tag := _exactly(file, 1)[0]:
        step, kind = divmod(tag, 16)
        number = number + step if step else _signed(file)
        if kind in (1, 2):
            fields[number] = kind == 1
        else:
            fields[number] = {4: _signed, 5: _signed, 6: _signed, 8: _binary, 12: _thrift}[kind](file)
    return fields


def _signed(file: IO[bytes]) -> int:
    return (zigzag := _varint(file)) >> 1 ^ -(zigzag & 1)


def _varint(file: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 70, 7):
        value |= ((byte := _exactly(file, 1)[0]) & 127) << shift
        if byte < 128:
            return value
    raise ValueError


def _binary(file: IO[bytes]) -> bytes:
    return _exactly(file, _varint(file))


def _plain_value(file: IO[bytes]) -> bytes:
    return _exactly(file, int.from_bytes(_exactly(file, 4), "little"))


def _exactly(file: IO[bytes], size: int) -> bytes:
    if not 0 <= size < 1 << 31 or len(content := file.read(size)) != size:
        raise ValueError
    return content
