"""The options that all deduplicators share: what is compared with what, and which copy stays."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import ValidationInfo, field_validator

from corpusmill.errors import RecipeError
from corpusmill.formats.manifest import corpus_folder, document_files
from corpusmill.stages.base import Columns, limit
from corpusmill.stages.corpus import Corpus, CorpusStage, Shard, Verdict
from corpusmill.stages.values import METADATA, Values
from corpusmill.text.hashing import content_hashes

# Ranks order copies, lowest first, and document numbers break ties.
ALWAYS_STAYS, NEVER_A_TWIN = np.float32(-np.inf), np.float32(np.inf)
_UNSCORED = float(np.finfo(np.float32).max)
_GROUPING_COLUMNS = ("source", "kind", "language", "license")


class Scoped(CorpusStage):
    within: str | None = limit(None, "Compare only documents with the same source, language, or metadata field.")
    against: Path | None = limit(None, "An earlier output folder. What it holds counts as seen, and is not published.")

    @field_validator("against")
    @classmethod
    def _is_a_corpus(cls, folder: Path | None, info: ValidationInfo) -> Path | None:
        if folder is None:
            return None
        if info.data.get("within"):
            raise ValueError("cannot go with within. List the stage twice, once with each")
        document_files(folder)
        return corpus_folder(folder)

    @property
    def reference(self) -> Path | None:
        return self.against and self.against / "data"

    def compare(self, corpus: Corpus) -> Verdict:
        raise NotImplementedError

    def decide(self, corpus: Corpus) -> Verdict:
        # A mistyped field would put all documents in one group, and remove more than was asked.
        if self.within and set(corpus.gather(self._has_groups)) == {False}:
            raise RecipeError(
                f'{self.label}.within is "{self.within}", which no document has. '
                f"Name a field of the metadata, or one of: {', '.join(_GROUPING_COLUMNS)}."
            )
        return self.compare(corpus)

    def groups(self, shard: Shard) -> np.ndarray:
        """A hash to mix into each document's keys, so that only those of one group meet."""
        if self.within is None:
            return np.zeros(len(shard.numbers), np.uint64)
        return content_hashes(self._group_names(shard).fill_null(""))[:, 0]

    def _has_groups(self, shard: Shard) -> bool:
        return self._group_names(shard).null_count < len(shard.numbers)

    def _group_names(self, shard: Shard) -> pa.Array:
        if (field := self.within or "") in _GROUPING_COLUMNS:
            return shard.column(field)
        return Values(shard.column("metadata"), METADATA + field.removeprefix(METADATA)).texts()


class Deduplicator(Scoped):
    """Removes whole documents."""

    removes_copies = True

    keep: str = limit("first", "Which copy stays: first, longest, or the one with the most of the score named.")

    @property
    def columns(self) -> Columns:
        score = () if self.keep in ("first", "longest") else (self.keep,)
        return Columns(self.uses.reads, counters={"cluster_size": 1}, consults=score)

    def ranks(self, shard: Shard) -> np.ndarray:
        if shard.is_reference or self.keep == "first":
            return np.full(len(shard.numbers), ALWAYS_STAYS if shard.is_reference else 0, np.float32)
        merit = pc.utf8_length(shard.column("text")) if self.keep == "longest" else shard.column(self.keep)
        values = merit.cast(pa.float64()).to_numpy(zero_copy_only=False)
        return np.clip(np.nan_to_num(-values, nan=_UNSCORED), -_UNSCORED, _UNSCORED).astype(np.float32)
