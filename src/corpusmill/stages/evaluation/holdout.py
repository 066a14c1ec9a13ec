"""Sets the validation split aside, and keeps it apart from all that is or was trained on."""

from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Columns, Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import DUPLICATES, Channel, Records
from corpusmill.stages.corpus import Dataset, Decision, Emissions, ShardView, Shuffled
from corpusmill.stages.dedup.near_pairs import NearPairs
from corpusmill.stages.dedup.scopes import ALWAYS_STAYS, NEVER_CANONICAL, Against
from corpusmill.text.buffers import TEXT, matches, to_mask
from corpusmill.text.hashing import content_hashes
from corpusmill.text.sorted_runs import run_starts

_LEAKS_VALIDATION, _WAS_TRAINED_ON = "copy_of_validation", "copy_of_earlier_training"

_EVERY_SHARD = Channel("a record for every shard", routing="document")
_REMOVED = Channel("duplicates across the splits", [*DUPLICATES.columns, "reason"], "document")


class Holdout(Against, NearPairs):
    """Set documents aside for validation, and remove their near duplicates from the training split.

    A hash of the text and the seed chooses the split, so exact duplicates land in the same one, and adding files moves
    no document. With `against`, it also removes new training documents that match the earlier validation split, and new
    validation documents that match the earlier training split.
    """

    title = "holdout"
    audit_role = "holdout"
    removes_copies = True
    uses = Columns(edits=("validation",))

    share: float = Field(0.01, gt=0, lt=1, description="The expected share of the documents that go to validation.")
    threshold: float = limit(
        0.7,
        "A training document is removed if its Jaccard similarity to a validation document is at least this.",
        ge=0.1,
        le=1,
    )

    def compute(self, batch: Batch) -> Outputs:
        chosen = content_hashes(batch["text"], self.seed or 0)[:, 1] < np.uint64(self.share * 2**64)
        return super().compute(batch) | {"validation": pa.array(chosen, mask=~chosen)}

    def ranks(self, shard: ShardView) -> np.ndarray:
        return np.where(_in_validation(shard), ALWAYS_STAYS, NEVER_CANONICAL)

    def decide(self, dataset: Dataset) -> Decision:
        if self.against is None:
            return Decision(
                _removals(dataset, self.near_pairs(dataset), _LEAKS_VALIDATION), _LEAKS_VALIDATION, self.threshold
            )
        # Validation documents that were trained on go first, so that no training document is removed for their sake.
        sent = dataset.map(self._send_new_validation_and_earlier_training)
        trained_on = _removals(
            dataset, self.near_pairs(dataset, _earlier_first, sent[self.bucket_channel]), _WAS_TRAINED_ON
        )
        buckets = dataset.join_shards(self._send_validation_and_new_training, sent[_EVERY_SHARD], trained_on)[
            self.bucket_channel
        ]
        leaking = _removals(dataset, self.near_pairs(dataset, self.ranks, buckets), _LEAKS_VALIDATION)
        return Decision(dataset.merge(_REMOVED, trained_on, leaking), _LEAKS_VALIDATION, self.threshold)

    def _send_new_validation_and_earlier_training(self, shard: ShardView) -> Emissions:
        wanted = _in_validation(shard) != shard.is_reference
        yield from self.bucket_records(shard, _earlier_first(shard), wanted)
        yield _EVERY_SHARD.emit(shard.documents[:1])

    def _send_validation_and_new_training(self, shard: ShardView, _: Records, removed: Records) -> Emissions:
        wanted = _in_validation(shard) if shard.is_reference else ~np.isin(shard.documents, removed["key"])
        return self.bucket_records(shard, self.ranks(shard), wanted)


def _in_validation(shard: ShardView) -> np.ndarray:
    return _in_earlier_validation(shard) if shard.is_reference else to_mask(shard.column("validation"))


def _in_earlier_validation(shard: ShardView) -> np.ndarray:
    """Return which documents of an earlier corpus are in its validation folder. Its share and seed may differ."""
    return matches(shard.column("origin"), r"/validation/[^/]*$")


def _earlier_first(shard: ShardView) -> np.ndarray:
    return np.full(len(shard.documents), ALWAYS_STAYS if shard.is_reference else NEVER_CANONICAL)


def _removals(dataset: Dataset, pairs: Shuffled, reason: str) -> Shuffled:
    """Return a removal for the later document of each pair, which names its closest match."""
    return dataset.reduce(partial(_closest, reason), pairs)[_REMOVED]


def _closest(reason: str, pairs: Records) -> Emissions:
    order = np.lexsort((pairs["canonical"], -pairs["value"], pairs["key"]))
    best = order[run_starts(pairs["key"][order])]
    reasons = pa.repeat(pa.scalar(reason, TEXT), len(best))
    yield _REMOVED.emit(
        pairs["key"][best], canonical=pairs["canonical"][best], value=pairs["value"][best], reason=reasons
    )
