"""Stages that see the whole corpus, written as map and reduce steps over a `Dataset`.

A document is known by a global id, which orders documents by source, path and record. Each step is a pure function
that yields records on channels. The engine may split the work anywhere between two keys, so a step's results must not
depend on which keys it sees together, or on the order of its records.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from corpusmill.stages.base import Outputs, Stage
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import Channel, Emission, Records

Item = TypeVar("Item")
Emissions = Iterable[Emission]


class ShardView(Protocol):
    """A read-only view of those documents of one shard that have reached the stage."""

    @property
    def documents(self) -> np.ndarray:
        """Return the documents' global ids, in ascending order."""

    @property
    def is_reference(self) -> bool:
        """Return whether the shard is of an earlier corpus, which is compared with but never changed."""

    @property
    def is_pinned(self) -> np.ndarray:
        """Return for each document whether a deduplicator must prefer it to every duplicate that is not pinned."""

    def column(self, name: str, documents: np.ndarray | None = None) -> pa.Array:
        """Return a document column or a score, for all the documents or for some of their ids."""

    def unread(self, reason: str, name: str) -> pa.Array:
        """Return a column of the records that the reader set aside for this reason."""

    def output(self, name: str) -> pa.Array:
        """Return a column that this stage's `compute` made."""


class Shuffled(Protocol):
    """All the records that a step sent on one channel, on disk. It is false if there are none."""

    @property
    def channel(self) -> Channel: ...

    def __bool__(self) -> bool: ...


class Sent(Protocol):
    """All that the calls of one step yielded, looked up by channel."""

    def __getitem__(self, channel: Channel) -> Shuffled: ...


class Dataset(Protocol):
    """All the documents that have reached a corpus-wide stage. Its steps run on the workers."""

    def map(self, step: Callable[[ShardView], Emissions], *, even_if_empty: bool = False) -> Sent:
        """Call `step(shard)` for every shard that has documents."""

    def map_items(self, step: Callable[[Item], Emissions], items: Sequence[Item]) -> Sent:
        """Call `step(item)` for every item, such as a side input's files."""

    def reduce(self, step: Callable[..., Emissions], *inputs: Shuffled) -> Sent:
        """Call `step(records, ...)` for each range of keys, with one `Records` for each input."""

    def join_shards(self, step: Callable[..., Emissions], *inputs: Shuffled) -> Sent:
        """Call `step(shard, records, ...)` for each shard that any record is addressed to."""

    def collect(self, step: Callable[[ShardView], Item]) -> list[Item]:
        """Return `step(shard)` for every shard that has documents, in order. The values should be small."""

    def collect_groups(self, step: Callable[[Records], Item], records: Shuffled) -> list[Item]:
        """Return `step(records)` for the records of each key, ordered by key. The values should be small."""

    def merge(self, channel: Channel, *inputs: Shuffled) -> Shuffled:
        """Return the records of any number of inputs as one input on the channel, whose columns they all have."""


class Decision(NamedTuple):
    """What a corpus-wide stage has decided.

    `removed` is on `REMOVED` or `DUPLICATES`, or on a channel like them that also gives each document a `reason` or a
    `limit` of its own. `edits` has new values for the stage's counters and decided scores, and perhaps for `text`.
    """

    removed: Shuffled
    reason: str
    limit: float | None = None
    edits: Shuffled | None = None


class CorpusStage(Stage):
    """A stage that sees all documents. `compute` may summarize each one, and `decide` then compares them."""

    @property
    def reference(self) -> Path | None:
        """Return a folder of documents that come before all others, for this stage alone."""
        return None

    @property
    def sees_corpus(self) -> bool:
        return True

    def compute(self, batch: Batch) -> Outputs:
        return {}

    def decide(self, dataset: Dataset) -> Decision:
        raise NotImplementedError
