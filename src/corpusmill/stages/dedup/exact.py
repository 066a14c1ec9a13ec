"""Exact copies."""

import numpy as np

from corpusmill.stages.base import Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.corpus import (
    Corpus,
    CorpusStage,
    Mail,
    Records,
    Shard,
    Verdict,
    by_hash,
    run_firsts,
    run_starts,
    sharing_a_key,
    to_documents,
)
from corpusmill.stages.dedup.clusters import DEDUPLICATOR, cluster_sizes
from corpusmill.text.hashing import content_hashes


class ExactDedup(CorpusStage):
    """Remove documents whose text equals an earlier one's, by a 128-bit hash."""

    title = "exact_dedup"
    uses = DEDUPLICATOR

    def compute(self, batch: Batch) -> Outputs:
        hashes = content_hashes(batch["text"])
        return {"hash": hashes[:, 0], "check": hashes[:, 1]}

    def decide(self, corpus: Corpus) -> Verdict:
        removed = corpus.reduce(later_copies, corpus.map(_send_hashes)["hashes"])["copies"]
        return Verdict(removed, "exact_duplicate", counted=cluster_sizes(corpus, removed))


def _send_hashes(shard: Shard) -> dict[str, Mail]:
    return {"hashes": by_hash(shard.output("hash").to_numpy(), check=shard.output("check"), document=shard.numbers)}


def later_copies(hashes: Records) -> dict[str, Mail]:
    """Tells each document which earlier one has the same key and check."""
    shared = sharing_a_key(hashes["key"])
    key, check, document = (hashes[column][shared] for column in ("key", "check", "document"))
    order = np.lexsort((document, check, key))
    first, document = run_starts(key[order]) | run_starts(check[order]), document[order]
    twins = document[run_firsts(first)][~first]
    return {"copies": to_documents(document[~first], twin=twins, value=np.ones(len(twins)))}
