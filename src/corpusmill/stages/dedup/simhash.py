"""Removes near duplicates that 64-bit fingerprints find (Manku et al. 2007)."""

from itertools import combinations

import numpy as np
from pydantic import Field

from corpusmill.stages.base import Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import Records
from corpusmill.stages.corpus import Dataset, Decision, ShardView
from corpusmill.stages.dedup.candidates import HEADS
from corpusmill.stages.dedup.confirming import ShingleSearch
from corpusmill.stages.dedup.families import Match
from corpusmill.stages.dedup.scopes import Deduplicator
from corpusmill.stages.dedup.survivors import survivors
from corpusmill.text.copies.fingerprints import close_before, fingerprints
from corpusmill.text.copies.shingles import shingles
from corpusmill.text.hashing import mixed
from corpusmill.text.sorted_runs import run_firsts, run_starts, sharing_a_key


class SimHash(Deduplicator, ShingleSearch):
    """Remove near duplicates, found by 64-bit SimHash fingerprints and verified by their shingles."""

    title = "simhash"
    fingerprint_bits = 64

    distance: int = limit(3, "The maximum number of bits in which the fingerprints of duplicates differ.", ge=0, le=8)
    key_blocks: int = limit(
        2,
        "The number of fingerprint blocks in a lookup key. More blocks mean more tables with smaller "
        "buckets, so use 3 for a billion documents.",
        ge=1,
        le=4,
    )
    ngram: int = Field(
        3,
        ge=1,
        le=100,
        description="The number of words or characters in a shingle. With 1, common words dominate the fingerprint.",
    )

    @property
    def match(self) -> Match:
        return Match(self.threshold, self.distance)

    def compute(self, batch: Batch) -> Outputs:
        values, bounds = shingles(batch["text"], self.unit, self.ngram)
        return {"fingerprint": fingerprints(values, bounds), "shingle_count": np.diff(bounds)}

    def compare(self, dataset: Dataset) -> Decision:
        return survivors(dataset, self.near_pairs(dataset), "near_duplicate", self.distance)

    def fingerprints(self, shard: ShardView) -> np.ndarray:
        return shard.output("fingerprint").to_numpy()

    def bucket_keys(self, shard: ShardView) -> np.ndarray:
        masks = self._masks()
        return mixed(self.fingerprints(shard)[:, None] & masks) ^ mixed(mixed(masks)) ^ self.groups(shard)[:, None]

    def propose(self, buckets: Records) -> tuple[np.ndarray, np.ndarray]:
        shared = sharing_a_key(buckets["key"])
        shared = shared[np.lexsort([buckets[column][shared] for column in ("document", "rank", "key")])]
        firsts = run_firsts(run_starts(buckets["key"][shared]))
        return shared, close_before(buckets["fingerprint"][shared], firsts, self.distance, HEADS + 1)

    def _masks(self) -> np.ndarray:
        """Return the bits of each table's key. With `distance` more blocks than a key has, some key agrees in full.

        A last table has all the bits, so that equal fingerprints meet however crowded their other buckets are.
        """
        blocks = [
            sum(1 << int(bit) for bit in bits) for bits in np.array_split(range(64), self.distance + self.key_blocks)
        ]
        return np.unique(np.array([*map(sum, combinations(blocks, self.key_blocks)), sum(blocks)], np.uint64))
