"""Near copies, by 64-bit fingerprints (Manku et al. 2007)."""

from itertools import combinations

import numpy as np
from pydantic import Field

from corpusmill.stages.base import Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.corpus import (
    Corpus,
    Mail,
    Records,
    Shard,
    Verdict,
    by_hash,
    run_firsts,
    run_starts,
    sharing_a_key,
)
from corpusmill.stages.dedup.scopes import Deduplicator
from corpusmill.stages.dedup.survivors import ranked_pairs, survivors
from corpusmill.text.copies.fingerprints import close_pairs, fingerprints
from corpusmill.text.copies.shingles import Unit, shingles
from corpusmill.text.hashing import mixed


class SimHash(Deduplicator):
    """Remove documents whose fingerprint differs in few bits from that of one that stays. No such pair is missed."""

    title = "simhash"

    distance: int = limit(3, "The most bits that may differ.", ge=0, le=8)
    key_blocks: int = limit(2, "Blocks in a table's key. More make more tables with smaller buckets.", ge=1, le=4)
    unit: Unit = Field("auto", description="As in minhash.")
    ngram: int = Field(3, ge=1, le=100, description="Units in a feature. With 1, common words outvote the rest.")

    def compute(self, batch: Batch) -> Outputs:
        return {"fingerprint": fingerprints(*shingles(batch["text"], self.unit, self.ngram))}

    def compare(self, corpus: Corpus) -> Verdict:
        pairs = corpus.reduce(self._pair, corpus.map(self._send)["tables"])["pairs"]
        return survivors(corpus, pairs, "near_duplicate", self.distance)

    def _masks(self) -> np.ndarray:
        """With `distance` more blocks than a key has, some key has none of the differing bits."""
        blocks = [
            sum(1 << int(bit) for bit in bits) for bits in np.array_split(range(64), self.distance + self.key_blocks)
        ]
        return np.array([sum(chosen) for chosen in combinations(blocks, self.key_blocks)], np.uint64)

    def _send(self, shard: Shard) -> dict[str, Mail]:
        prints, masks = shard.output("fingerprint").to_numpy(), self._masks()
        keys = mixed(prints[:, None] & masks) ^ mixed(mixed(masks))
        columns = {"print": prints, "document": shard.numbers, "rank": self.ranks(shard)}
        repeated = {name: values.repeat(len(masks)) for name, values in columns.items()}
        return {"tables": by_hash((keys ^ self.groups(shard)[:, None]).ravel(), **repeated)}

    def _pair(self, tables: Records) -> dict[str, Mail]:
        shared = sharing_a_key(tables["key"])
        shared = shared[np.lexsort([tables[column][shared] for column in ("document", "rank", "key")])]
        key, prints, document, rank = (tables[column][shared] for column in ("key", "print", "document", "rank"))
        # Of equal fingerprints only the first can stay, so a million of them cost linear time.
        order = np.lexsort((prints, key))
        leads = np.sort(order[run_starts(key[order]) | run_starts(prints[order])])
        later, earlier = close_pairs(prints, run_firsts(run_starts(key)), leads, self.distance)
        bits = np.bitwise_count(prints[later] ^ prints[earlier]).astype(float)
        return {"pairs": ranked_pairs(document, rank, later, earlier, bits)}
