"""Removes duplicates in meaning (SemDeDup, Abbas et al. 2023), by comparing the embeddings within each cluster."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.models import hub
from corpusmill.models.embedding import MEMORY, MULTILINGUAL, embed, model_hash
from corpusmill.stages.base import Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import Channel, Records
from corpusmill.stages.corpus import Dataset, Decision, Emissions, ShardView
from corpusmill.stages.dedup.scopes import ALWAYS_STAYS, Deduplicator
from corpusmill.stages.dedup.survivors import PAIRS, ranked_pairs, survivors
from corpusmill.text.hashing import mixed
from corpusmill.text.sorted_runs import run_starts

_SAMPLED_PER_CLUSTER, _LARGEST_SAMPLE, _ROUNDS = 40, 200_000, 10
_ROWS_AT_ONCE = 512

_CLUSTERS = Channel("embeddings by cluster", ["embedding", "salt", "document", "rank"])


class SemanticDedup(Deduplicator):
    """Remove paraphrases and translations, by comparing embeddings of each document's opening (SemDeDup)."""

    title = "semantic_dedup"

    model: str = Field(MULTILINGUAL, description="A sentence-transformers model, by name or folder.")
    threshold: float = limit(
        0.95, "Two documents are duplicates if their cosine similarity is at least this.", gt=0, le=1
    )
    cluster_documents: int = limit(
        5000,
        "The mean size of the clusters within which documents are compared. Larger ones are slower, and "
        "miss fewer duplicates.",
        ge=10,
    )

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        return hub.with_model_placed(folder, super().with_paths_from(folder, options))

    def memory(self) -> int:
        return MEMORY

    def models(self) -> dict[str, str]:
        return model_hash(self.model)

    @property
    def wants_gpu(self) -> bool:
        return True

    def compute(self, batch: Batch) -> Outputs:
        vectors = embed(batch["text"].to_pylist(), self.model).astype(np.float16)
        return {"embedding": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])}

    def compare(self, dataset: Dataset) -> Decision:
        total = sum(dataset.collect(lambda shard: len(shard.documents)))
        count, centres = min(total // self.cluster_documents, _LARGEST_SAMPLE // _SAMPLED_PER_CLUSTER), None
        if count > 1:
            every = max(total // (count * _SAMPLED_PER_CLUSTER), 1)
            centres = _k_means(np.concatenate(dataset.collect(partial(_sample, every))), count)
        pairs = dataset.reduce(self._pair, dataset.map(partial(self._send, centres))[_CLUSTERS])[PAIRS]
        return survivors(dataset, pairs, "semantic_duplicate", self.threshold)

    def _send(self, centres: np.ndarray | None, shard: ShardView) -> Emissions:
        embedding = shard.output("embedding")
        cluster = np.zeros(len(embedding), np.int64) if centres is None else _nearest(_matrix(embedding), centres)
        keys = mixed(cluster.astype(np.uint64) + np.uint64(1)) ^ self.groups(shard)
        columns = {"salt": self.salts(shard), "document": shard.documents, "rank": self.ranks(shard)}
        yield _CLUSTERS.emit(keys, embedding=embedding, **columns)

    def _pair(self, clusters: Records) -> Emissions:
        order = np.lexsort([clusters[column] for column in ("document", "rank", "salt", "key")])
        starts = run_starts(clusters["key"][order]) | run_starts(clusters["salt"][order])
        vectors, rank, links = _matrix(clusters.arrow("embedding"))[order], clusters["rank"][order], []
        for members in np.split(np.arange(len(order)), np.flatnonzero(starts)[1:]):
            stays = np.zeros(len(members), bool)
            for first in range(0, len(members), _ROWS_AT_ONCE):
                block = members[first : first + _ROWS_AT_ONCE]
                for place, cosines in enumerate(vectors[block] @ vectors[members[: first + len(block)]].T, first):
                    canonical = np.flatnonzero((cosines[:place].round(3) >= self.threshold) & stays[:place])
                    stays[place] = not len(canonical) or rank[members[place]] == ALWAYS_STAYS
                    if not stays[place]:
                        links.append((members[place], members[canonical[0]], round(float(cosines[canonical[0]]), 3)))
        later, earlier, value = np.array(links, float).reshape(-1, 3).T
        yield ranked_pairs(clusters["document"][order], rank, later.astype(int), earlier.astype(int), value)


def _matrix(embedding: pa.Array) -> np.ndarray:
    return embedding.flatten().to_numpy(zero_copy_only=False).reshape(len(embedding), -1).astype(np.float32)


def _sample(every: int, shard: ShardView) -> np.ndarray:
    return _matrix(shard.output("embedding"))[::every]


def _nearest(vectors: np.ndarray, centres: np.ndarray) -> np.ndarray:
    blocks = (vectors[first : first + _ROWS_AT_ONCE] for first in range(0, len(vectors), _ROWS_AT_ONCE))
    return np.concatenate([(block @ centres.T).round(4).argmax(axis=1) for block in blocks])


def _k_means(sample: np.ndarray, count: int) -> np.ndarray:
    centres = sample[:: max(len(sample) // count, 1)][:count]
    for _ in range(_ROUNDS):
        sums = centres * 1e-3  # an empty cluster keeps its place
        np.add.at(sums, _nearest(sample, centres), sample)
        centres = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return centres
