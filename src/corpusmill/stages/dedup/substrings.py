"""Cuts long exact repeats (Lee et al. 2022), and finds them without a suffix array.

Sparse anchors first show where a repeat is possible. Only there is every window hashed and compared.
"""

import numpy as np
from pydantic import Field

from corpusmill.stages.base import Columns, Outputs, Stage, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import REMOVED, Channel, Records
from corpusmill.stages.corpus import Dataset, Decision, Emissions, ShardView
from corpusmill.stages.dedup.exact import ExactDedup
from corpusmill.stages.dedup.repeats import (
    COUNTS,
    Passages,
    as_outputs,
    cuts,
    frequent,
    later_occurrences,
    listed_passages,
    passage_counts,
)
from corpusmill.stages.dedup.scopes import Scoped
from corpusmill.text.buffers import unpack
from corpusmill.text.copies.cutting import Edge, shrunk, without
from corpusmill.text.copies.windows import LONGEST_WINDOW, anchors, windows
from corpusmill.text.sorted_runs import look_up

_COUNTER = "repeated_substring_bytes"

_EDITS = Channel("edits", ["text", _COUNTER], "document")
_RANGES = Channel("ranges that may hold a repeat", ["start", "end"], "document")


class SubstringDedup(Scoped):
    """Cut long passages that repeat, within or across documents. It keeps the first occurrence, and all code."""

    title = "substring_dedup"
    cuts_text = True
    uses = Columns(reads=("text", "kind"), counters={_COUNTER: 0}, tallies=(_COUNTER,))

    min_length: int = Field(
        200, ge=16, le=LONGEST_WINDOW, description="The shortest repeat to cut, in bytes. 200 is about 50 tokens."
    )
    edges: Edge = limit("word", "Cut only at `word` or at `sentence` boundaries.")

    def compute(self, batch: Batch) -> Outputs:
        return as_outputs(*anchors(batch["text"], self.min_length, ~batch.is_code))

    def duplicate_finder(self) -> Stage:
        return ExactDedup(within=self.within, against=self.against)

    def compare(self, dataset: Dataset) -> Decision:
        sent = dataset.join_shards(self._count_windows, frequent(dataset, dataset.map(self._count_anchors)[COUNTS], 2))
        cut = dataset.join_shards(self._cut, sent[_RANGES], frequent(dataset, sent[COUNTS], 2))
        return Decision(cut[REMOVED], "only_repeated_text", edits=cut[_EDITS])

    def _count_anchors(self, shard: ShardView) -> Emissions:
        yield passage_counts(shard, listed_passages(shard, self.groups(shard)))

    def _count_windows(self, shard: ShardView, repeated: Records) -> Emissions:
        anchored = listed_passages(shard, self.groups(shard))
        _, documents, starts, ends = anchored.select(look_up(repeated["passage"], anchored.keys)[0]).joined()
        yield passage_counts(shard, self._windows(shard, documents, starts, ends))
        yield _RANGES.emit(documents, start=starts, end=ends)

    def _windows(self, shard: ShardView, documents: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Passages:
        ids, owners = np.unique(documents, return_inverse=True)
        data, offsets = unpack(shard.column("text", ids))
        keys, places = windows(data, offsets[owners] + starts, offsets[owners] + ends, self.min_length)
        counts = np.diff(np.searchsorted(places, offsets))
        keys ^= self.groups(shard)[np.searchsorted(shard.documents, ids)].repeat(counts)
        places -= offsets[:-1].repeat(counts)
        return Passages(keys, ids.repeat(counts), places, places + self.min_length)

    def _cut(self, shard: ShardView, ranges: Records, repeated: Records) -> Emissions:
        if not repeated:
            return
        order = np.lexsort((ranges["start"], ranges["key"]))
        found = self._windows(shard, *(ranges[column][order] for column in ("key", "start", "end")))
        yield from cuts(shard, later_occurrences(found, repeated), self._without, _EDITS)

    def _without(self, text: bytes, spans: list[list[int]]) -> bytes:
        return without(text, [span for start, end in spans if (span := shrunk(text, start, end, self.edges))])
