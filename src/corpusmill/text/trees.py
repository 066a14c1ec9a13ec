"""Evaluates boosted trees, and sums over spans of blocks and along a tree of elements."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from corpusmill.text.jit import kernel

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Forest:
    """Complete trees of one depth, at most 7. Node k has children 2k and 2k + 1, from the root at 1.

    Greater goes right. A feature has at most 255 different thresholds.
    """

    features: np.ndarray  # [tree, node]
    thresholds: np.ndarray  # [tree, node]
    leaves: np.ndarray  # [tree, leaf]

    def predict(self, columns: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """`columns` is [feature][row]."""
        cuts, places = self._cuts
        ranks, sums = np.zeros((len(columns), len(columns[0])), np.uint8), np.zeros(len(columns[0]), np.float32)
        for feature, thresholds in cuts.items():
            _rank(np.ascontiguousarray(columns[feature], np.float32), thresholds, ranks[feature])
        _predict(ranks, self.features, places, self.leaves, np.empty(_ROWS_AT_ONCE, np.uint8), sums)
        return sums

    @cached_property
    def _cuts(self) -> tuple[dict[int, np.ndarray], np.ndarray]:
        """Each feature's thresholds in order, and the place of each node's among them."""
        cuts, places = {}, np.zeros(self.features.shape, np.uint8)
        for feature in np.unique(self.features).tolist():
            nodes = self.features == feature
            cuts[feature], places[nodes] = np.unique(self.thresholds[nodes], return_inverse=True)
        return cuts, places


@kernel
def _rank(column: np.ndarray, thresholds: np.ndarray, ranks: np.ndarray) -> None:
    """Counts the thresholds below each value. A vector holds four times as many of these bytes as of floats."""
    for threshold in thresholds:
        for row in range(len(ranks)):
            ranks[row] += column[row] > threshold


@kernel
def _predict(
    ranks: np.ndarray, features: np.ndarray, places: np.ndarray, leaves: np.ndarray, room: np.ndarray, sums: np.ndarray
) -> None:
    """Each node looks at all rows and passes its own down. That takes vector steps, as following a path cannot."""
    width = leaves.shape[1]
    for first in range(0, len(sums), len(room)):
        nodes = room[: len(sums) - first]
        for tree in range(len(leaves)):
            for row in range(len(nodes)):
                nodes[row] = 1
            for k in range(1, width):
                rank, place, node = ranks[features[tree, k]][first:], places[tree, k], np.uint8(k)
                for row in range(len(nodes)):
                    child = np.uint8(2 * k + (rank[row] > place))
                    nodes[row] = child if nodes[row] == node else nodes[row]
            for row in range(len(nodes)):
                sums[np.uint64(first + row)] += leaves[tree, np.uint64(nodes[row] - width)]


@kernel
def span_sums(values: np.ndarray, spans: np.ndarray, running: np.ndarray, sums: np.ndarray) -> None:
    """`spans` is [kind, start or end, row], and `sums` is [kind, row]."""
    running[0] = total = 0
    for row in range(len(values)):
        running[row + 1] = total = total + values[row]
    for kind in range(len(sums)):
        for row in range(len(values)):
            sums[kind, row] = running[spans[kind, 1, row]] - running[spans[kind, 0, row]]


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
