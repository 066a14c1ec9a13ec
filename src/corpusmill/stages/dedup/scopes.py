"""The options that all deduplicators share: what is compared with what, and which duplicate stays."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationInfo, field_validator

from corpusmill.errors import RecipeError
from corpusmill.formats.manifest import corpus_folder, document_files
from corpusmill.stages.base import Columns, Stage, limit
from corpusmill.stages.corpus import CorpusStage, Dataset, Decision, ShardView
from corpusmill.stages.values import METADATA, Values
from corpusmill.text.hashing import content_hashes

# Ranks order duplicates, lowest first, and document numbers break ties. A document of the first rank is never removed,
# and no document is removed in favour of one of the last.
ALWAYS_STAYS, NEVER_CANONICAL = np.int64(-(2**63)), np.int64(2**63 - 1)
_UNSCORED = NEVER_CANONICAL - 1
_GROUPING_COLUMNS = ("source", "kind", "language", "license")


class Against(CorpusStage):
    """A stage that can also compare with an earlier corpus."""

    against: Path | None = limit(
        None,
        "An earlier run's output folder. New documents are also compared with its documents, which are "
        "not published again.",
    )

    @field_validator("against")
    @classmethod
    def _is_a_corpus(cls, folder: Path | None) -> Path | None:
        if folder is None:
            return None
        document_files(folder)
        return corpus_folder(folder)

    @property
    def reference(self) -> Path | None:
        return self.against and self.against / "data"


class Scoped(Against):
    """A stage that can compare documents within groups."""

    within: str | None = limit(
        None, "Compare only documents with the same value of this: source, language, kind, license or a metadata field."
    )

    @field_validator("within")
    @classmethod
    def _is_alone(cls, within: str | None, info: ValidationInfo) -> str | None:
        if within and info.data.get("against"):
            raise ValueError("cannot be combined with against. List the stage twice, once with each option")
        return within

    def compare(self, dataset: Dataset) -> Decision:
        raise NotImplementedError

    def decide(self, dataset: Dataset) -> Decision:
        # A mistyped field would put all documents in one group, and remove more than was asked.
        if self.within and set(dataset.collect(self._has_groups)) == {False}:
            raise RecipeError(
                f'{self.label}.within is "{self.within}", which no document has. '
                f"Name a field of the metadata, or one of: {', '.join(_GROUPING_COLUMNS)}."
            )
        return self.compare(dataset)

    def groups(self, shard: ShardView) -> np.ndarray:
        """Return a hash to mix into each document's keys, so that only those of one group meet."""
        return self._group_hashes(shard)[:, 0]

    def salts(self, shard: ShardView) -> np.ndarray:
        """Return a second hash of each document's group, which keeps two groups apart if their first hashes collide."""
        return self._group_hashes(shard)[:, 1]

    def _group_hashes(self, shard: ShardView) -> np.ndarray:
        if self.within is None:
            return np.zeros((len(shard.documents), 2), np.uint64)
        names = self._group_names(shard).fill_null("").dictionary_encode()
        return content_hashes(names.dictionary)[names.indices.to_numpy()]

    def _has_groups(self, shard: ShardView) -> bool:
        return self._group_names(shard).null_count < len(shard.documents)

    def _group_names(self, shard: ShardView) -> pa.Array:
        if (field := self.within or "") in _GROUPING_COLUMNS:
            return shard.column(field)
        return Values(shard.column("metadata"), METADATA + field.removeprefix(METADATA)).texts()


class Deduplicator(Scoped):
    """A stage that removes whole documents."""

    removes_copies = True

    keep: str = limit(
        "first", "Which duplicate to keep: `first`, `longest`, or the name of a score to keep the highest."
    )

    @property
    def columns(self) -> Columns:
        score = () if self.keep in ("first", "longest") else (self.keep,)
        return Columns(self.uses.reads, counters={"cluster_size": 1}, consults=score)

    def ranks(self, shard: ShardView) -> np.ndarray:
        """Return each document's rank as an int64. This alone decides which of two duplicates stays."""
        if shard.is_reference or self.keep == "first":
            return np.where(shard.is_pinned, ALWAYS_STAYS, 0)
        merit = pc.utf8_length(shard.column("text")) if self.keep == "longest" else shard.column(self.keep)
        return np.where(shard.is_pinned, ALWAYS_STAYS, _highest_first(merit))

    def duplicate_finder(self) -> Stage:
        return self.with_options(keep="first")  # a score to rank by may be one that is paid for


def _highest_first(scores: pa.Array) -> np.ndarray:
    """Return ranks that order the scores exactly, from the highest to the lowest and then the missing ones."""
    if pa.types.is_integer(scores.type):
        missing, ordered = scores.is_null(), scores.fill_null(0).cast(pa.int64()).to_numpy()
    else:
        values = scores.cast(pa.float64()).to_numpy(zero_copy_only=False)
        magnitude = np.abs(values).view(np.int64)  # the bits of positive floats are in the order of their values
        missing, ordered = np.isnan(values), np.where(values < 0, -magnitude, magnitude)
    return np.where(missing, _UNSCORED, np.clip(~ordered, ALWAYS_STAYS + 1, _UNSCORED - 1))
