"""Stages that see the whole corpus, written as short programs over a shuffle.

A document is known by its number, which orders documents by source, path and record. Each step of a program is a
pure function that returns named `Mail`. The engine may cut the work anywhere between two keys, so a step's results
must not depend on which keys it sees together, or in what order records arrive.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from corpusmill.stages.base import Stage
from corpusmill.text.grouping import first_places

ROW_BITS = 32  # a document's number is its shard's, followed by its row in so many bits


def shard_start(numbers: np.ndarray) -> np.ndarray:
    """An address for mail that is meant for the documents' shards as a whole."""
    return numbers >> ROW_BITS << ROW_BITS


class Mail(NamedTuple):
    records: pa.Table  # with a column "key"
    to_shards: bool


def by_hash(hashes: np.ndarray, **columns: Any) -> Mail:
    """Records with equal 64-bit hashes will meet."""
    return Mail(pa.table({"key": hashes, **columns}), to_shards=False)


def to_documents(numbers: np.ndarray, **columns: Any) -> Mail:
    """Records for documents of one shard will meet."""
    return Mail(pa.table({"key": numbers, **columns}), to_shards=True)


class Records:
    """Delivered mail. If none was sent, every column is empty."""

    def __init__(self, table: pa.Table | None) -> None:
        self.table = table

    def __len__(self) -> int:
        return 0 if self.table is None else len(self.table)

    def __getitem__(self, column: str) -> np.ndarray:
        return np.zeros(0, np.int64) if self.table is None else self.table[column].to_numpy()

    def arrow(self, column: str) -> pa.Array:
        return pa.nulls(0) if self.table is None else self.table[column].combine_chunks()


class Shard(Protocol):
    """The documents of one shard that have come this far."""

    @property
    def numbers(self) -> np.ndarray: ...

    @property
    def is_reference(self) -> bool:
        """Whether it is of an earlier corpus, which is compared with but never changed."""

    def column(self, name: str, numbers: np.ndarray | None = None) -> pa.Array:
        """A document column or a score."""

    def unread(self, reason: str, name: str) -> pa.Array:
        """A column of the records that the reader set aside for this reason."""

    def output(self, name: str) -> pa.Array:
        """What this stage's `compute` returned."""


class Shuffle(Protocol):
    """Mail on disk. False if there is none."""

    def __bool__(self) -> bool: ...


Step = Callable[..., Mapping[str, Mail]]


class Corpus(Protocol):
    def map(self, step: Step, *, even_if_empty: bool = False) -> Mapping[str, Shuffle]:
        """Calls step(shard) for every shard."""

    def each(self, step: Step, items: Sequence[Any]) -> Mapping[str, Shuffle]:
        """Calls step(item) for every item."""

    def gather(self, step: Callable[[Shard], Any]) -> list[Any]:
        """A small value from every shard, in order."""

    def reduce(self, step: Step, *shuffles: Shuffle) -> Mapping[str, Shuffle]:
        """Calls step(records, ...) for each range of keys."""

    def deliver(self, step: Step, *shuffles: Shuffle) -> Mapping[str, Shuffle]:
        """Calls step(shard, records, ...) for each shard that has mail."""

    def merge(self, *shuffles: Shuffle) -> Shuffle:
        """Mail of one shape from several steps, as one."""


class Verdict(NamedTuple):
    removed: Shuffle  # to documents: `value`, and for a copy `twin`, the number of the one that stays
    reason: str  # the mail may give each document a `reason` and a `limit` of its own instead
    limit: float | None = None
    edits: Shuffle | None = None  # to documents: new values of the stage's counters, and perhaps `text`


class CorpusStage(Stage):
    """`compute` sketches each document, and `decide` compares the sketches."""

    @property
    def reference(self) -> Path | None:
        """A folder of documents that come before all others, for this stage alone."""
        return None

    @property
    def sees_corpus(self) -> bool:
        return True

    def decide(self, corpus: Corpus) -> Verdict:
        raise NotImplementedError


def unique_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In the order in which they first occur."""
    names = first_places(first_places(first) << 32 | first_places(second))
    new = names == np.arange(len(names))
    return first[new], second[new]


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Where a sorted array takes a new value."""
    starts = np.ones(len(ordered), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def run_firsts(starts: np.ndarray) -> np.ndarray:
    """For each place, where its run begins."""
    return np.maximum.accumulate(np.arange(len(starts)) * starts)


def sharing_a_key(keys: np.ndarray) -> np.ndarray:
    """The places whose key occurs more than once. They are usually few, so slower sorts come after this."""
    firsts = first_places(keys)
    shared = firsts != np.arange(len(keys))
    shared[firsts[shared]] = True
    return np.flatnonzero(shared)


def look_up(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of `wanted` are among `keys`, and for those, where."""
    places = first_places(np.concatenate([keys, wanted], dtype=np.uint64, casting="unsafe"))[len(keys) :]
    found = places < len(keys)
    return found, places[found]
