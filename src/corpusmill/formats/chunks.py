"""Chunks: runs of whole records, cut at places that follow from the file's content alone."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

CHUNK_BYTES = 4 << 20
CHUNK_RECORDS = 1 << 15
LARGEST_DOCUMENT = 64 << 20
LARGEST_RECORD = 2 * LARGEST_DOCUMENT  # JSON escapes double the size of Korean
DEEPEST_RECORD, MOST_VALUES = 100, 10_000_000  # a parsed value takes about 70 bytes


class Chunk(NamedTuple):
    file: str
    format: str
    first: Any  # the place of its first record
    payload: bytes
    fill: float  # the share of a shard that it takes up


def packed(file: str, format: str, records: Iterable[tuple[Any, Any]], limit: int = CHUNK_BYTES) -> Iterator[Chunk]:
    """Chunks of records that a reader has already told apart. Each comes with its place."""
    held, size = list[tuple[Any, Any]](), 0
    for record in records:
        held.append(record)
        size += len(record[1] if isinstance(record[1], bytes) else msgspec.msgpack.encode(record[1]))
        if size >= limit or len(held) >= CHUNK_RECORDS:
            yield Chunk(file, format, held[0][0], msgspec.msgpack.encode(held), 1)
            held, size = [], 0
    if held:
        fill = max(size / limit, len(held) / CHUNK_RECORDS)
        yield Chunk(file, format, held[0][0], msgspec.msgpack.encode(held), fill)


class Unread(Exception):
    """Raised with a ledger reason and a detail by whatever reads one document."""


def unpacked(chunk: Chunk) -> list[Any]:
    return msgspec.msgpack.decode(chunk.payload)
