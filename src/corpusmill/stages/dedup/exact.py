"""Removes exact duplicates."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from pydantic import Field

from corpusmill.stages.base import Columns, Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import DUPLICATES, Channel, Records
from corpusmill.stages.corpus import Dataset, Decision, Emissions, ShardView
from corpusmill.stages.dedup.clusters import cluster_sizes
from corpusmill.stages.dedup.scopes import ALWAYS_STAYS, Deduplicator
from corpusmill.text.buffers import to_mask, unpack
from corpusmill.text.hashing import content_hashes
from corpusmill.text.sorted_runs import run_firsts, run_starts, sharing_a_key

_HASHES = Channel("hashes", ["check", "document", "rank"])


class ExactDedup(Deduplicator):
    """Keep one of each group of documents that have the same text, or the same URL."""

    title = "exact_dedup"

    by: Literal["text", "url"] = Field(
        "text",
        description="What to compare. URLs are compared without their #fragment, and documents with no URL are kept.",
    )

    @property
    def columns(self) -> Columns:
        return replace(super().columns, reads=(self.by,))

    def compute(self, batch: Batch) -> Outputs:
        values = (
            batch["text"] if self.by == "text" else pc.replace_substring_regex(batch["url"], "#.*", "").fill_null("")
        )
        hashes = content_hashes(values)
        return {"hash": hashes[:, 0], "check": hashes[:, 1], "present": np.diff(unpack(values)[1]) > 0}

    def compare(self, dataset: Dataset) -> Decision:
        removed = dataset.reduce(_later_duplicates, dataset.map(self._send_hashes)[_HASHES])[DUPLICATES]
        return Decision(removed, "exact_duplicate", edits=cluster_sizes(dataset, removed))

    def _send_hashes(self, shard: ShardView) -> Emissions:
        keys = shard.output("hash").to_numpy() ^ self.groups(shard)
        checks = shard.output("check").to_numpy() ^ self.salts(shard)
        hashes = _HASHES.emit(keys, check=checks, document=shard.documents, rank=self.ranks(shard))
        yield hashes.where(to_mask(shard.output("present")))


def _later_duplicates(hashes: Records) -> Emissions:
    """Yield a removal for each document that has the key and check of one ranked before it."""
    shared = sharing_a_key(hashes["key"])
    shared = shared[np.lexsort([hashes[column][shared] for column in ("document", "rank", "check", "key")])]
    first, document = (
        run_starts(hashes["key"][shared]) | run_starts(hashes["check"][shared]),
        hashes["document"][shared],
    )
    goes = ~first & (hashes["rank"][shared] != ALWAYS_STAYS)
    yield DUPLICATES.emit(document[goes], canonical=document[run_firsts(first)][goes], value=np.ones(goes.sum()))
