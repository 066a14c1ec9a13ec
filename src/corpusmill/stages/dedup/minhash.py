"""Removes near duplicates that MinHash finds."""

import numpy as np

from corpusmill.stages.corpus import Dataset, Decision, ShardView
from corpusmill.stages.dedup.near_pairs import NearPairs
from corpusmill.stages.dedup.scopes import Deduplicator
from corpusmill.stages.dedup.survivors import survivors


class MinHash(Deduplicator, NearPairs):
    """Remove near duplicates, found by MinHash and verified against the document that is kept."""

    title = "minhash"
    audit_role = "near_duplicates"

    def compare(self, dataset: Dataset) -> Decision:
        return survivors(dataset, self.near_pairs(dataset), "near_duplicate", self.threshold)

    def bucket_keys(self, shard: ShardView) -> np.ndarray:
        return super().bucket_keys(shard) ^ self.groups(shard)[:, None]
