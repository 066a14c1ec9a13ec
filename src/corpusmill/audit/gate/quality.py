"""Checks that quality filters ran, and that the published documents meet their limits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.audit.profile.model import StepFacts
from corpusmill.audit.published import Published
from corpusmill.engine.plan import LimitTable
from corpusmill.recipe.entries import build_stage
from corpusmill.stages import BUILT_IN
from corpusmill.stages.base import Limit, Stage
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT, to_mask

_SCORERS = ("quality_score", "judging")


class FailingDocument(NamedTuple):
    """A failing document is a published one that breaks a limit of a quality filter."""

    origin: str
    size: int
    stage: str
    reason: str
    was_measured_again: bool


@dataclass
class QualityFilter:
    facts: StepFacts
    rules: Stage | None  # to measure again with; a model's published scores are held to its limits instead
    later: list[StepFacts]

    @property
    def is_checked(self) -> bool:
        """Return False for rules in a user's own code, which the gate does not load."""
        return bool(self.rules) or self.facts.audit_role != "quality_rules"

    def failing(self, documents: pa.Table, batch: Batch) -> Iterator[FailingDocument]:
        if self.rules:
            # If the language was labelled later, the rules went by their own guess.
            is_labelled_later = any(step.labels_language for step in self.later)
            load = partial(_column, documents, batch, is_labelled_later)
            outputs = self.rules.compute(Batch(len(batch), load, batch.scan))
            found = LimitTable(self.rules.limits()).violations(lambda name: _arrow(outputs[name]), len(batch))
        else:
            found = LimitTable(self._limits()).violations(partial(self._published, documents), len(batch))
        for violation in found:
            broken = documents.take(violation.places)
            if any(step.creates_documents for step in self.later) and "parent" in broken.column_names:
                # Created documents never met this filter.
                broken = broken.filter(to_mask(broken["parent"].combine_chunks().is_null()))
            sizes = pc.binary_length(broken["text"]).to_pylist()
            for origin, size in zip(broken["origin"].to_pylist(), sizes, strict=True):
                yield FailingDocument(origin, size, self.facts.label, violation.reason, bool(self.rules))

    def _limits(self) -> list[Limit]:
        limits = []
        for bound in self.facts.bounds:
            value = bound.limits if bound.by else bound.limits[""]
            at_least, at_most = (value, None) if bound.side == "min" else (None, value)
            limits.append(Limit("score", bound.reason, at_least, at_most, by=bound.by and "language"))
        return limits if self.facts.audit_role in _SCORERS else []

    def _published(self, documents: pa.Table, column: str) -> pa.Array:
        if column == "language":
            return documents[column].combine_chunks()
        return _score(documents, self.facts.scores[0])


def quality_filters(run: Published, source: str) -> list[QualityFilter]:
    """Return those of a source's stages that remove documents for their quality."""
    steps, filters = run.findings.survey.sources[source].steps, []
    removed = {stage["stage"]: stage["removed"] for stage in run.manifest["counts"]["funnel"][source]}
    for k, step in enumerate(steps):
        is_rules = step.audit_role == "quality_rules"
        picks_by_score = step.audit_role == "selection" and step.options.get("by") in _quality_scores(steps[:k])
        decides = step.options.get("drop", True) and (step.bounds or removed[step.label])
        if decides and (is_rules or picks_by_score or step.audit_role in _SCORERS):
            rules = rebuilt(run, step.built_in, step.options) if is_rules and step.built_in else None
            filters.append(QualityFilter(step, rules, steps[k + 1 :]))
    return filters


def _quality_scores(steps: list[StepFacts]) -> set[str]:
    """Return the scores of quality models, and those that a user's later stages may have made from them."""
    later = dropwhile(lambda step: step.audit_role not in _SCORERS, steps)
    return {name for step in later if step.audit_role in _SCORERS or step.title not in BUILT_IN for name in step.scores}


def rebuilt(run: Published, title: str, options: dict[str, Any]) -> Stage:
    """Return the built-in stage with a step's options, less those that a user's class added to it."""
    known = {name: value for name, value in options.items() if name in BUILT_IN[title].model_fields}
    return build_stage({title: known}, Path(run.findings.folder))


def unexcused(run: Published, failing: list[FailingDocument]) -> list[FailingDocument]:
    """Return the failing documents that no later edit explains.

    A later stage's edit can push a document past a limit. The audit then has the edit, and the size that it left.
    """
    excusable = {document.origin for document in failing if document.was_measured_again}
    edits: dict[str, tuple[int, list[str]]] = {}  # the last size, and the stages that came no later than the last edit
    for row in run.find(["measures"], ["origin"], excusable):
        labels = [step.label for step in run.findings.survey.sources[row["source"]].steps]
        if edited := [k for k, label in enumerate(labels) if row.get(f"{label}.bytes") is not None]:
            edits[row["origin"]] = row[f"{labels[edited[-1]]}.bytes"], labels[: edited[-1] + 1]
    return [
        document
        for document in failing
        for size, stages in [edits.get(document.origin, (None, []))]
        if not (document.was_measured_again and size == document.size and document.stage in stages)
    ]


def _score(documents: pa.Table, name: str) -> pa.Array:
    scores = documents["scores"]
    has_it = pa.types.is_struct(scores.type) and name in scores.type.names
    found = pc.struct_field(scores, name).combine_chunks() if has_it else pa.nulls(len(scores))
    return found.cast(pa.float64())


def _column(documents: pa.Table, batch: Batch, without_language: bool, column: str) -> pa.Array:
    """Return a column or a score as a stage's rules would read it."""
    if column not in documents.column_names:
        return _score(documents, column)
    return pa.nulls(len(batch), TEXT) if column == "language" and without_language else batch[column]


def _arrow(values: pa.Array | np.ndarray) -> pa.Array:
    return pa.array(values) if isinstance(values, np.ndarray) else values
