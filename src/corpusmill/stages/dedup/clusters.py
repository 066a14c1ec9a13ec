"""Counts the duplicates of each kept document, across all the deduplicators of a recipe."""

import numpy as np

from corpusmill.stages.channels import Channel, Records
from corpusmill.stages.corpus import Dataset, Emissions, ShardView, Shuffled

_SIZES = Channel("cluster sizes", ["cluster_size"], "document")


def cluster_sizes(dataset: Dataset, removed: Shuffled) -> Shuffled:
    """Return the new `cluster_size` of each document in whose favour others were removed."""
    return dataset.join_shards(_add_own_size, dataset.join_shards(_send_sizes, removed)[_SIZES])[_SIZES]


def _send_sizes(shard: ShardView, removed: Records) -> Emissions:
    canonical, sizes = _sums(removed["canonical"], shard.column("cluster_size", removed["key"]).to_numpy())
    yield _SIZES.emit(canonical, cluster_size=sizes)


def _add_own_size(shard: ShardView, received: Records) -> Emissions:
    canonical, sizes = _sums(received["key"], received["cluster_size"])
    yield _SIZES.emit(canonical, cluster_size=sizes + shard.column("cluster_size", canonical).to_numpy())


def _sums(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    unique, groups = np.unique(keys, return_inverse=True)
    return unique, np.bincount(groups, values).astype(np.int64)
