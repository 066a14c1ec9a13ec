"""Removes lines and paragraphs that recur across the corpus."""

from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Columns, Count, Outputs, Stage, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import REMOVED, Channel, Records
from corpusmill.stages.corpus import Dataset, Decision, Emissions, ShardView
from corpusmill.stages.dedup.exact import ExactDedup
from corpusmill.stages.dedup.repeats import (
    CHECKED_COUNTS,
    Passages,
    as_outputs,
    cuts,
    frequent,
    later_occurrences,
    listed_passages,
    passage_counts,
)
from corpusmill.stages.dedup.scopes import Scoped
from corpusmill.text.chars import LETTER
from corpusmill.text.copies.cutting import without
from corpusmill.text.copies.line_hashes import line_hashes
from corpusmill.text.hashing import mixed
from corpusmill.text.scanning.layout import LIST_ITEM, PARAGRAPH

_COUNTER = "repeated_line_bytes"

_EDITS = Channel("edits", ["text", _COUNTER], "document")


class LineDedup(Scoped):
    """Remove lines or paragraphs that repeat across the corpus. It keeps the first occurrence, and all code."""

    title = "line_dedup"
    cuts_text = True
    uses = Columns(reads=("text", "kind"), counters={_COUNTER: 0}, tallies=(_COUNTER,))

    unit: Literal["line", "paragraph"] = Field(
        "line", description="What to compare. Paragraphs are separated by blank lines."
    )
    min_bytes: Count = Field(
        30, description="Shorter lines or paragraphs are always kept, since they repeat naturally."
    )
    min_count: int = limit(
        2, "How often a line or paragraph must occur in the corpus for its repeats to be removed.", ge=2
    )

    def compute(self, batch: Batch) -> Outputs:
        scan = batch.scan
        prose = batch.is_prose
        owners = scan.each_line(np.arange(1, len(batch) + 1) * prose) - 1
        ids = np.flatnonzero((owners >= 0) & (scan.lines["tokens"] > 0))
        lines, owners, opens = scan.lines[ids], owners[ids], np.ones(len(ids), bool)
        if self.unit == "paragraph":
            opens[1:] = (np.diff(ids) > 1) | (np.diff(owners) > 0)
        firsts, lasts = np.flatnonzero(opens), np.flatnonzero(np.roll(opens, -1))
        place = (np.arange(len(ids)) - firsts[np.cumsum(opens) - 1]).astype(np.uint64)
        by_tokens = np.add.reduceat(mixed(lines["hash"] + place), firsts)
        by_characters = np.add.reduceat(mixed(line_hashes(scan.data, lines["start"], lines["stop"]) + place), firsts)
        keys = by_tokens ^ by_characters
        origin = scan.lines["begin"][scan.documents["first_line"]][owners[firsts]]
        starts, ends = lines["start"][firsts] - origin, lines["stop"][lasts] - origin
        has_letters = np.bitwise_or.reduceat(lines["classes"], firsts) & LETTER > 0
        # Without its heading or a row of its table, the text that stays would say something else.
        spared = lines["code"] | ((lines["kind"] != PARAGRAPH) & (lines["kind"] != LIST_ITEM))
        wanted = has_letters & ~np.logical_or.reduceat(spared, firsts) & (ends - starts >= self.min_bytes)
        bounds = np.searchsorted(owners[firsts][wanted], np.arange(len(batch) + 1))
        checks = pa.LargeListArray.from_arrays(bounds, by_tokens[wanted].astype(np.uint32))
        return as_outputs(bounds, keys[wanted], starts[wanted], ends[wanted]) | {"checks": checks}

    def duplicate_finder(self) -> Stage:
        return ExactDedup(within=self.within, against=self.against)

    def compare(self, dataset: Dataset) -> Decision:
        cut = dataset.join_shards(
            self._cut, frequent(dataset, dataset.map(self._count)[CHECKED_COUNTS], self.min_count)
        )
        return Decision(cut[REMOVED], "only_repeated_lines", edits=cut[_EDITS])

    def _passages(self, shard: ShardView) -> Passages:
        return listed_passages(shard, self.groups(shard))

    def _count(self, shard: ShardView) -> Emissions:
        checks = shard.output("checks")
        salts = self.salts(shard).astype(np.uint32)[checks.value_parent_indices().to_numpy()]
        yield passage_counts(shard, self._passages(shard), checks.flatten().to_numpy() ^ salts)

    def _cut(self, shard: ShardView, frequent_lines: Records) -> Emissions:
        return cuts(shard, later_occurrences(self._passages(shard), frequent_lines), without, _EDITS)
