"""Evaluates boosted trees, and sums along a tree of elements."""

from typing import NamedTuple

import numpy as np

from corpusmill.text.jit import kernel

_ROWS_AT_ONCE = 256


class Forest(NamedTuple):
    """Complete trees of one depth. Node k has children 2k and 2k + 1, from the root at 1; greater goes right."""

    features: np.ndarray  # [tree, node]
    thresholds: np.ndarray  # [tree, node]
    leaves: np.ndarray  # [tree, leaf]

    def predict(self, columns: np.ndarray) -> np.ndarray:
        """`columns` is [feature, row]."""
        sums = np.zeros(columns.shape[1], np.float32)
        _predict(columns, self.features, self.thresholds, self.leaves, np.empty(_ROWS_AT_ONCE, np.uint32), sums)
        return sums


@kernel
def _predict(
    columns: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    nodes: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Takes many rows down a tree level by level. No step waits for another, and none branches."""
    width = leaves.shape[1]
    for first in range(0, len(sums), len(nodes)):
        count = min(len(nodes), len(sums) - first)
        for tree in range(len(leaves)):
            feature, threshold, leaf = features[tree], thresholds[tree], leaves[tree]
            root = columns[feature[1], first : first + count]
            for row in range(count):
                nodes[row] = 2 + (root[row] > threshold[1])
            level = 2
            while level < width:
                for row in range(count):
                    node = nodes[row]
                    nodes[row] = node + node + (columns[feature[node], np.uint64(first + row)] > threshold[node])
                level *= 2
            for row in range(count):
                sums[np.uint64(first + row)] += leaf[nodes[row] - np.uint32(width)]


@kernel
def along_paths(parents: np.ndarray, own: np.ndarray, result: np.ndarray) -> None:
    """Rows of `result` get the sum, a sum that fades upward, the least and the greatest of `own` on each node's path.

    Parents come before children, and node 0 is the root.
    """
    for k in range(1, len(parents)):
        above = parents[k]
        result[0, k] = result[0, above] + own[k]
        result[1, k] = result[1, above] * np.float32(0.7) + own[k]
        result[2, k] = min(result[2, above], own[k])
        result[3, k] = max(result[3, above], own[k])


@kernel
def nearest_larger(parents: np.ndarray, sizes: np.ndarray, result: np.ndarray) -> None:
    """Each node's nearest ancestor of a greater size, or its topmost below the root."""
    for k in range(1, len(parents)):
        above = parents[k]
        result[k] = k if above == 0 else above if sizes[above] > sizes[k] else result[above]
