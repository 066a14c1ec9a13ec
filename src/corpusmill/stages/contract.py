"""Checks that a stage keeps to the interface, so that a mistake in a user's class gets a clear message."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.errors import StageError, suggest
from corpusmill.stages.base import Outputs, Stage
from corpusmill.stages.batch import Batch
from corpusmill.stages.corpus import CorpusStage, Decision
from corpusmill.text.buffers import TEXT

_EDITABLE = ("text", "url", "metadata", "language", "license", "kind", "markup", "validation")
_IN_THE_LEDGER = ("value", "canonical", "reason", "limit")


def declaration_fault(stage: Stage) -> str | None:
    """Return what is wrong with a stage's class, as far as that shows before it runs."""
    columns, kind = stage.columns, type(stage)
    if not columns.reads:
        return "reads nothing. Give it a parameter named text, or declare Columns(reads=...)"
    if stage.is_built_in:
        return None
    if kind.compute is Stage.compute:
        return "has no method compute(self, batch). Add one, or derive it from CorpusStage and add decide"
    if issubclass(kind, CorpusStage) and kind.decide is CorpusStage.decide:
        return "has no method decide(self, dataset). Add one"
    if hasattr(stage, "decide") and kind.sees_corpus is Stage.sees_corpus:
        return "has a method decide, which is only called on a CorpusStage. Derive it from CorpusStage"
    if fixed := next((name for name in columns.edits if name not in _EDITABLE), None):
        return f'edits "{fixed}", which is read-only. Put a number in measures, or a string in labels'
    if unmeasured := next((name for name in columns.scores if name not in columns.measures), None):
        return f'has the score "{unmeasured}", which is not among its measures. List it in both'
    declared = (*columns.measures, *columns.labels)
    for limit in stage.limits():
        if unknown := next((name for name in (limit.measure, limit.by) if name and name not in declared), None):
            return f'has a limit on "{unknown}", which is not among its measures or labels. Declare it in `uses`'
    return None


@contextmanager
def blaming(stage: Stage) -> Iterator[None]:
    """Put the stage's name before a complaint about its code."""
    try:
        yield
    except StageError as error:
        raise StageError(f"{stage.label}: {error}") from error


def checked_outputs(stage: Stage, batch: Batch, compute: Callable[[Batch], Outputs]) -> Outputs:
    """Return the stage's outputs for a batch. A user's class may return plain lists, which become arrays."""
    with blaming(stage):
        outputs, columns = compute(batch), stage.columns
        if stage.is_built_in:
            return outputs
        if not isinstance(outputs, Mapping):
            raise StageError(f"compute must return a dict of columns by name, not a {type(outputs).__name__}.")
        declared = (*columns.edits, *columns.measures, *columns.labels)
        if missing := next((name for name in declared if name not in outputs), None):
            raise StageError(f'compute returned no "{missing}", which `uses` declares.')
        if not stage.sees_corpus and (stray := next((name for name in outputs if name not in declared), None)):
            raise StageError(f'compute returned "{stray}". Declare it in `uses`, under edits, measures or labels.')
        strings = {*columns.edits, *columns.labels} - {"markup", "validation"}
        types = dict.fromkeys(strings, TEXT) | dict.fromkeys(columns.measures, pa.float64())
        return {name: _column(name, values, types.get(name), len(batch)) for name, values in outputs.items()}


def _column(name: str, values: Any, type: pa.DataType | None, length: int) -> pa.Array:
    if not isinstance(values, list | tuple | np.ndarray | pa.Array | pa.ChunkedArray) or len(values) != length:
        raise StageError(
            f'compute must return "{name}" as a list or array with a value for each of {length} documents.'
        )
    try:
        array = values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values)
        array = array.cast(type or array.type)
    except (pa.ArrowException, TypeError) as error:
        wanted = "strings" if type == TEXT else "numbers" if type else "values of one type"
        raise StageError(f'compute must return {wanted} in "{name}" ({error}).') from None
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def checked_decision(stage: Stage, decision: Any) -> Decision:
    if not isinstance(decision, Decision) or not hasattr(decision.removed, "channel"):
        raise StageError('decide must return Decision(sent[REMOVED], "a_reason"), where sent is what a step returned.')
    editable = [*stage.columns.counters, *stage.columns.decided, *["text"] * stage.cuts_text]
    for sent, allowed in ((decision.removed, _IN_THE_LEDGER), (decision.edits, editable)):
        if sent is not None and sent.channel.routing != "document":
            raise StageError(f'a decision is about documents, so {sent.channel.name} needs routing="document".')
        if sent is not None and (stray := next((name for name in sent.channel.columns if name not in allowed), None)):
            raise StageError(f'a decision cannot use "{stray}" of {sent.channel.name}. {suggest(stray, allowed)}')
    if "canonical" in decision.removed.channel.columns and not stage.removes_copies:
        raise StageError("a deduplicator must say so, or takedowns miss duplicates. Add removes_copies = True to it.")
    if "value" not in decision.removed.channel.columns:
        raise StageError(f'{decision.removed.channel.name} needs a column "value" for the ledger. Use REMOVED.')
    return decision
