"""A read-only view of a shard after some steps, with all that happened to its documents on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.engine.cache.columns import CachedColumns, OutputsAddress
from corpusmill.engine.plan import SourcePipeline, Step
from corpusmill.engine.shards.layers import Layers, values_at
from corpusmill.engine.shards.limits import Violation
from corpusmill.engine.shards.refs import ShardRef
from corpusmill.errors import StageError, suggest
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import ROW_BITS, rows_of
from corpusmill.text.buffers import equals, to_mask


class Removal(NamedTuple):
    """Some documents that one stage removed for one reason."""

    stage: str
    violation: Violation  # whose places are rows of the shard
    layers: Layers  # the columns as the stage saw them
    canonical: np.ndarray | None = None  # for duplicates: the global id of the document that stayed for each


class StepResult(NamedTuple):
    step: Step
    rows: np.ndarray  # that entered the step
    outputs: CachedColumns | None  # None if none did
    address: OutputsAddress


class TextEdit(NamedTuple):
    stage: str
    address: OutputsAddress
    entry: CachedColumns  # whose column "text" is null where nothing changed
    rows: np.ndarray  # that reached the stage


@dataclass(frozen=True)
class ShardSnapshot:
    """The `ShardView` that steps are given. Rows number a shard's records, and then the documents made from them."""

    ref: ShardRef
    pipeline: SourcePipeline
    records: CachedColumns  # as they were read
    rows: np.ndarray  # of the documents that stay
    length: int  # all rows are below this
    layers: Layers
    results: Sequence[StepResult]
    removals: Sequence[Removal]
    text_edits: Sequence[TextEdit]
    created: Mapping[str, np.ndarray]  # rows, by the label of the step that made them
    decided: Mapping[str, CachedColumns]  # the edits of each corpus-wide stage, by label
    versions: Mapping[str, str]  # of the columns

    @property
    def documents(self) -> np.ndarray:
        return self.ref.number << ROW_BITS | self.rows

    @property
    def every_row(self) -> np.ndarray:
        """Return the rows of the records and the created documents, whether they stay or not."""
        return np.concatenate([self.records.rows, *self.created.values()])

    @property
    def is_reference(self) -> bool:
        return self.pipeline.reference is not None

    @property
    def is_pinned(self) -> np.ndarray:
        return np.isin(self.rows, self.ref.pinned) | self.is_reference

    @property
    def in_validation(self) -> np.ndarray:
        return to_mask(self.column("validation"))

    @property
    def withheld(self) -> np.ndarray:
        """Return the rows that were taken down, of which only the id and the origin are left."""
        own = (each.violation.places for each in self.removals if each.stage == self.pipeline.withheld_by)
        return np.concatenate([self.rows[:0], *own])

    def column(self, name: str, documents: np.ndarray | None = None) -> pa.Array:
        """Return a column for the documents that stay, or for some global ids or rows."""
        if name not in self.layers and name not in self.pipeline.known_columns:
            raise StageError(f'there is no column "{name}". {suggest(name, self.pipeline.known_columns)}')
        return values_at(self.layers.get(name, ()), self.rows if documents is None else rows_of(documents))

    def is_by_rule(self, removal: Removal) -> bool:
        """Return whether a filter judged the documents, which are neither duplicates nor of an unwanted language."""
        chosen = any(step.label == removal.stage and step.stage.chooses_languages for step in self.pipeline.steps)
        return removal.canonical is None and not chosen

    def unread(self, reason: str, name: str) -> pa.Array:
        return self.records.at(name, np.flatnonzero(equals(self.records.column("unread"), reason)))

    def output(self, name: str) -> pa.Array:
        return self.results[-1].outputs.at(name, self.rows)  # type: ignore[union-attr]

    def batch(self) -> Batch:
        """Return the documents as the next step would get them."""
        return Batch(len(self.rows), self.column)

    def duplicates(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the global ids of the documents that went as duplicates, and of those that they duplicate."""
        pairs = [(each.violation.places, each.canonical) for each in self.removals if each.canonical is not None]
        rows, canonical = np.concatenate([np.zeros((2, 0), np.int64), *pairs], axis=1)
        return self.ref.number << ROW_BITS | rows, canonical
