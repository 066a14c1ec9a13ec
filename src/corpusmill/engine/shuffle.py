"""The shuffle: a radix sort of mail through the store.

A task writes one file for each kind of mail, in FAN_OUT buckets by the key's leading bits. Small buckets are read
together as one partition. One that is too large is first cut again by the next bits, in as many levels as it takes.
"""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.engine.store import Store, require
from corpusmill.engine.tasks import Engine
from corpusmill.stages.corpus import ROW_BITS

MAIL = "mail"  # the owner of every shuffle's files
BITS = 6
FAN_OUT = 1 << BITS
PARTITION_BYTES = 16 << 20
_ONE_BUCKET_BYTES = 1 << 16  # below this, a file is not worth cutting up


class MailFile(NamedTuple):
    key: str
    sizes: np.ndarray  # bytes in each bucket
    whole: bool  # stored as one part, which each reader filters


@dataclass(frozen=True)
class Shuffle:
    files: tuple[MailFile, ...] = ()
    to_shards: bool = False

    def __bool__(self) -> bool:
        return bool(self.files)


class Level(NamedTuple):
    """The keys from `base` on, in buckets of 2 ** `low` keys."""

    base: int
    low: int
    floor: int  # keys that differ only below this bit stay together

    @classmethod
    def first(cls, to_shards: bool, shards: int) -> "Level":
        top, floor = (ROW_BITS + (shards - 1).bit_length(), ROW_BITS) if to_shards else (64, 0)
        return cls(0, max(top - BITS, floor), floor)

    def within(self, bucket: int) -> "Level":
        return Level(self.base + (bucket << self.low), max(self.low - BITS, self.floor), self.floor)

    def buckets(self, records: pa.Table) -> np.ndarray:
        keys = records["key"].to_numpy().view(np.uint64)
        return (keys - np.uint64(self.base) >> np.uint64(self.low)).astype(np.uint8)


class Piece(NamedTuple):
    """Some neighbouring buckets of some files."""

    files: list[tuple[str, list[int] | None]]  # each with its buckets that are not empty; None if stored whole
    level: Level
    start: int
    stop: int

    def shards(self) -> slice:
        """Those that its mail may be for."""
        return slice(*(self.level.within(bucket).base >> ROW_BITS for bucket in (self.start, self.stop)))

    def read(self, store: Store) -> pa.Table | None:
        tables = []
        for key, buckets in self.files:
            entry = require(store, key)
            if buckets is None:
                chosen = self.level.buckets(whole := entry["whole"])
                tables.append(whole.filter((chosen >= self.start) & (chosen < self.stop)))
            else:
                tables += [entry[str(bucket)] for bucket in buckets]
        return pa.concat_tables(tables).combine_chunks() if tables else None


def post(store: Store, records: pa.Table, level: Level) -> MailFile:
    key = f"{MAIL}/{uuid.uuid4().hex}"
    buckets = level.buckets(records)
    counts = np.bincount(buckets, minlength=FAN_OUT)
    if whole := records.nbytes < _ONE_BUCKET_BYTES:
        store.write(key, {"whole": records})
    else:
        ordered, starts = records.take(np.argsort(buckets, kind="stable")), np.cumsum(counts) - counts
        store.write(key, {str(k): ordered.slice(starts[k], counts[k]) for k in np.flatnonzero(counts)})
    return MailFile(key, counts * -(-records.nbytes // len(records)), whole)


def partitions(
    store: Store, engine: Engine, inputs: Sequence[Sequence[MailFile]], level: Level, budget: int
) -> list[list[Piece]]:
    """For each range of keys, a piece of every input. Only a single key's mail can exceed the budget."""
    sizes = sum((file.sizes for files in inputs for file in files), np.zeros(FAN_OUT, np.int64))
    found, start = [], 0
    while start < FAN_OUT:
        stop = start + max(1, int(np.searchsorted(np.cumsum(sizes[start:]), budget, side="right")))
        size = sizes[start:stop].sum()
        if size > PARTITION_BYTES and level.low > level.floor:
            tasks = [
                partial(_cut_again, store, k, _piece(group, level, start, stop))
                for k, files in enumerate(inputs)
                for group in _groups(files, start)
            ]
            finer: list[list[MailFile]] = [[] for _ in inputs]
            for k, file in engine.run(tasks):
                finer[k].append(file)
            found += partitions(store, engine, finer, level.within(start), budget)
        elif size:
            found.append([_piece(files, level, start, stop) for files in inputs])
        start = stop
    return found


def _piece(files: Sequence[MailFile], level: Level, start: int, stop: int) -> Piece:
    filled = [(file, (start + np.flatnonzero(file.sizes[start:stop])).tolist()) for file in files]
    return Piece(
        [(file.key, None if file.whole else buckets) for file, buckets in filled if buckets], level, start, stop
    )


def _groups(files: Sequence[MailFile], bucket: int) -> Iterator[list[MailFile]]:
    group, size = [], 0
    for file in files:
        if file.sizes[bucket]:
            group.append(file)
            size += file.sizes[bucket]
        if size >= PARTITION_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _cut_again(store: Store, input: int, piece: Piece) -> Iterator[tuple[int, MailFile]]:
    yield input, post(store, piece.read(store), piece.level.within(piece.start))
