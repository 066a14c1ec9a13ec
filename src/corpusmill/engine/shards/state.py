"""Takes one shard through its source's pipeline.

Only what a stage's `compute` returns is cached. Those outputs are keyed by the stage's measuring options and by the
versions of the columns that it reads, never by which documents survive. So taking a shard through its steps again (a
replay) mostly reads the cache, and a changed limit computes only the documents that newly get through.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from corpusmill.engine.cache.columns import TEXT_BYTES, CachedColumns, OutputsAddress, as_entry
from corpusmill.engine.cache.entries import CacheDamaged, Entry, Subentry
from corpusmill.engine.cache.store import Store, require
from corpusmill.engine.plan import SourcePipeline, Step
from corpusmill.engine.shards.children import child_layers, child_rows, family_layer
from corpusmill.engine.shards.crashes import CRASHED, crashing_rows
from corpusmill.engine.shards.layers import Layer, LoadedColumn, repeat, values_at
from corpusmill.engine.shards.limits import Violation
from corpusmill.engine.shards.pass_file import PassFile
from corpusmill.engine.shards.refs import FIRST_PASS, LATER_PASSES, RECORDS, ShardDecision, ShardRef
from corpusmill.engine.shards.snapshot import Removal, ShardSnapshot, StepResult, TextEdit
from corpusmill.engine.workers import gpus
from corpusmill.errors import StageError
from corpusmill.formats.corpus_files import CARRIED, carried_columns
from corpusmill.formats.documents import READ_COLUMNS
from corpusmill.formats.manifest import READ
from corpusmill.keys import digest
from corpusmill.stages.base import Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.contract import checked_outputs
from corpusmill.text.buffers import TEXT, equals, matches, to_mask
from corpusmill.text.scanning.scan import Scan

Compute = Callable[[Batch], Outputs]
WITHHELD = "withheld"  # a column of the records: why the record was taken down, or null
_EMPTIED = "emptied"  # a column of a stage's outputs: whether its edit left nothing but blanks


def store_records(store: Store, pipeline: SourcePipeline, ref: ShardRef, documents: pa.Table, is_new: bool) -> Entry:
    """Cache a shard's records, and return them whole. Raw pages are left out if the first stage replaces them."""
    columns = {name: documents[name] for name in READ_COLUMNS} | carried_columns(documents, pipeline.carried)
    table = pa.table(columns | {"row": np.arange(len(documents))})
    whole, key = as_entry(table), f"{ref.key}/{RECORDS}"
    if is_new or store.open(key) is None:
        store.write(key, whole if pipeline.stores_raw_text else as_entry(table.drop_columns("text")))
    return whole


class ShardState:
    """A shard on its way through the steps. Code outside the engine sees only its `snapshot`."""

    def __init__(
        self, store: Store, pipeline: SourcePipeline, ref: ShardRef, records: Entry | None = None, is_new: bool = False
    ) -> None:
        """`records` is given if the shard has just been read, and `is_new` if the cache has nothing else of it."""
        self._store, self._pipeline, self._ref, self._is_new = store, pipeline, ref, is_new
        self.seconds: Counter[str] = Counter()
        self._files: dict[str, PassFile] = {}
        self._checkpoints: dict[str, list[Violation]] = {}
        self._results: list[StepResult] = []
        self._removals: list[Removal] = []
        self._text_edits: list[TextEdit] = []
        self._created: dict[str, np.ndarray] = {}
        self._decided: dict[str, CachedColumns] = {}
        self._scanned: tuple[str, np.ndarray, Scan] | None = None  # a version of the text, some rows, and their scan
        self._text: LoadedColumn | None = None  # as the last stage read it

        key = f"{ref.key}/{RECORDS}"
        self._records = CachedColumns(records or require(store, key))
        self._rows, self._length = self._records.rows, len(self._records.rows)
        self._layers: dict[str, tuple[Layer, ...]] = {name: (partial(self._records.at, name),) for name in READ_COLUMNS}
        self._versions = defaultdict[str, str](str)
        for name, value in pipeline.constants.items():
            self._add_layer(name, partial(repeat, pa.scalar(value, TEXT)), digest(value))
        for name in pipeline.carried:
            self._add_layer(name, partial(self._records.at, CARRIED + name), CARRIED)
        self._remove_marked("unread", READ)
        if self._records.has(WITHHELD):
            self._remove_marked(WITHHELD, pipeline.withheld_by or "")
        if pipeline.stores_raw_text:
            self._note_text_edit(READ, OutputsAddress(key, ""), self._records)

    def _remove_marked(self, column: str, stage: str) -> None:
        """Remove the records that have a reason in the column. They have no text that a sample could show."""
        reasons = self._records.column(column)
        for reason in reasons.drop_null().unique().to_pylist():
            rows = np.flatnonzero(equals(reasons, reason))
            violation = Violation(rows, reason, detail=self._records.at("detail", rows))
            self._remove(Removal(stage, violation, self._layers | {"text": (), "language": ()}))

    def snapshot(self) -> ShardSnapshot:
        return ShardSnapshot(
            self._ref, self._pipeline, self._records, self._rows, self._length, dict(self._layers),
            tuple(self._results), tuple(self._removals), tuple(self._text_edits), dict(self._created),
            dict(self._decided), {name: version for name, version in self._versions.items() if version},
        )  # fmt: skip

    def advance(self, length: int, infer: Compute | None = None) -> ShardSnapshot:
        """Go through the pipeline's first `length` steps, and cache what had to be computed.

        A corpus-wide stage that has not decided yet only computes its outputs. A stage that calls a language model is
        computed by `infer` alone, so that no worker can spend money.
        """
        pipeline = self._pipeline
        for index, step in enumerate(pipeline.steps[:length]):
            self._take_step(index, step, infer if step.stage.is_paid else gpus.placed(step.stage))
            if step.label in self._ref.decisions:
                self._apply_decision(step, self._ref.decisions[step.label])
        self._text = self._scanned = None
        unfinished = {self._ref.pass_file(pipeline, index) for index in range(length, len(pipeline.steps))}
        for key, file in self._files.items():
            is_complete = key not in unfinished and not pipeline.is_partial
            file.save((self._checkpoints if key.endswith(FIRST_PASS) else {}) if is_complete else None)
        return self.snapshot()

    def _file(self, key: str) -> PassFile:
        if key not in self._files:
            self._files[key] = PassFile(self._store, key, self._is_new)
        return self._files[key]

    def _take_step(self, index: int, step: Step, compute: Compute | None) -> None:
        file, entering = self._file(self._ref.pass_file(self._pipeline, index)), self._rows
        name = digest(step.measuring_key, [self._versions[column] for column in step.columns.reads])
        # Only the first pass has checkpoints, and they end at a step that lost a document to a crash.
        is_checkpointed = index < self._pipeline.first_pass and len(self._checkpoints) == index
        found = file.checkpoint(self._pipeline.first_pass_keys[index]) if is_checkpointed else None
        if found is not None and len(entering) and (entry := file.get(name)):
            outputs: CachedColumns | None = CachedColumns(entry)
        else:
            outputs = self._outputs(step, file, name, compute)
            found = self._violations(step, outputs) if outputs else []
        if is_checkpointed and len(self._rows) == len(entering):
            self._checkpoints[self._pipeline.first_pass_keys[index]] = found
        address = OutputsAddress(file.key, name)
        self._results.append(StepResult(step, self._rows, outputs, address))
        if outputs:
            self._apply(step, address, outputs, found)
            if step.columns.creates:
                self._create(step, name, outputs)

    def _outputs(self, step: Step, file: PassFile, name: str, compute: Compute | None) -> CachedColumns | None:
        """Return the step's outputs for the rows that stay, computing those that the cache lacks."""
        if not len(self._rows):
            return None
        entry = file.get(name) or self._from_other_pass(file, name)
        cached = None if entry is None else CachedColumns(entry)
        missing = self._without(cached.rows) if cached else self._rows
        if cached and not len(missing):
            return cached
        if compute is None:
            raise CacheDamaged(file.key)
        if len(crashed := crashing_rows(file, name, step.stage, missing, partial(self._batch, step))):
            self._remove(Removal(step.label, Violation(crashed, CRASHED), self._layers | {"text": ()}))
            return self._outputs(step, file, name, compute)
        computed = {"row": missing, **self._compute(step, missing, compute)}
        return CachedColumns(file.put(name, as_entry(cached.merged(computed) if cached else computed)))

    def _from_other_pass(self, file: PassFile, name: str) -> Subentry | None:
        """Move a step's outputs here from another pass, where they were before a corpus-wide stage came or went."""
        other = f"{self._ref.key}/{LATER_PASSES if file.key.endswith(FIRST_PASS) else FIRST_PASS}"
        if other not in self._files and file.key.endswith(FIRST_PASS) and file.was_empty:
            return None  # a shard with no first pass has no later one
        source = self._files.get(other) or PassFile(self._store, other)
        return file.put(name, Subentry(source, name)) if name in source.names else None

    def _batch(self, step: Step, rows: np.ndarray, **scans: Scan) -> Batch:
        layers = dict(self._layers)

        def load(name: str) -> pa.Array:
            if step.readable(name) != "text":
                return values_at(layers.get(step.readable(name), ()), rows)
            self._text = LoadedColumn.of(layers["text"], rows, self._text)
            return self._text.values

        return Batch(len(rows), load, **scans)

    def _compute(self, step: Step, rows: np.ndarray, compute: Compute) -> Outputs:
        """Compute the rows. Stages share one scan of the text, which after an edit still serves for unchanged lines."""
        started, scans = time.process_time(), {}
        if self._scanned and not len(self._without(self._scanned[1])):
            role = "scanned" if self._scanned[0] == self._versions["text"] else "earlier"
            scans[role] = self._scanned[2].select(np.searchsorted(self._scanned[1], rows))
        self._scanned = None
        batch = self._batch(step, rows, **scans)
        scans.clear()
        outputs = checked_outputs(step.stage, batch, compute)
        if "text" in step.columns.edits:
            outputs[_EMPTIED] = matches(outputs["text"], r"^\s*$")
        self._scanned = (self._versions["text"], rows, batch.scanned) if batch.scanned else None
        self.seconds[step.label] += time.process_time() - started  # type: ignore[assignment]
        return outputs

    def _violations(self, step: Step, outputs: CachedColumns) -> list[Violation]:
        """Return the violations of the step's limits, and last the texts that it emptied, even if there are none."""
        rows = self._rows
        found = step.limit_table.violations(lambda name: outputs.at(name, rows), len(rows))
        found = [violation._replace(places=rows[violation.places]) for violation in found]
        emptied = rows[to_mask(outputs.at(_EMPTIED, rows))] if "text" in step.columns.edits else rows[:0]
        return [*found, Violation(emptied, "empty")]

    def _apply(self, step: Step, address: OutputsAddress, outputs: CachedColumns, found: list[Violation]) -> None:
        """Lay the step's edits and scores over the columns, and remove or tag the documents that broke its limits."""
        columns, before, version = step.columns, dict(self._layers), address.name
        for name in columns.edits:
            if name == "text" and step.stage.replaces_text:
                self._layers[name] = before[name] = ()
                self._text = None
            layer: Layer = partial(outputs.at, name)
            if name == "validation" and self._created:
                layer = family_layer(layer(self._rows), self._rows, len(self._records.rows))
            self._add_layer(name, layer, version)
        if "text" in columns.edits:
            self._note_text_edit(step.label, address, outputs)
        for name in columns.scores:
            self._layers[step.score_name(name)] = ()
            self._add_layer(step.score_name(name), partial(outputs.at, name), version)
        for name, start in columns.counters.items():
            self._layers[name] = (partial(repeat, pa.scalar(start, pa.int64())), *self._layers.get(name, ()))
        before["language"] = self._layers["language"]
        *found, emptied = found
        if step.tag:
            self._tag(step, version, found)
        for violation in () if step.tag else found:
            self._remove(Removal(step.label, violation, before))
        if len(emptied.places) and len(rows := np.intersect1d(emptied.places, self._rows)):
            self._remove(Removal(step.label, emptied._replace(places=rows), before))

    def _note_text_edit(self, label: str, address: OutputsAddress, entry: CachedColumns) -> None:
        self._text_edits.append(TextEdit(label, address, entry, self._rows))
        self._add_layer(TEXT_BYTES, partial(entry.at, TEXT_BYTES), "")

    def _create(self, step: Step, version: str, outputs: CachedColumns) -> None:
        self._created[step.label] = child_rows(step, outputs, self._results[-1].rows, self._length)
        for name, layer in child_layers(step, outputs, dict(self._layers), self._length).items():
            self._add_layer(name, layer, digest(version, step.label, self._versions["id"]))
        self._rows = np.concatenate([self._rows, self._created[step.label]])
        self._length *= step.columns.creates + 1

    def _tag(self, step: Step, version: str, found: list[Violation]) -> None:
        rows = np.concatenate([self._rows[:0], *(violation.places for violation in found)])
        reasons = pa.array([violation.reason for violation in found], TEXT)
        tags = reasons.take(np.repeat(np.arange(len(found)), [len(violation.places) for violation in found]))
        tagged = CachedColumns(as_entry(pa.table({"row": rows, "tag": tags}).sort_by("row")))
        self._add_layer(step.tag or "", partial(tagged.at, "tag"), digest(version, step.deciding_key))

    def _apply_decision(self, step: Step, decision: ShardDecision) -> None:
        entry, number = require(self._store, decision.key), self._ref.number
        found = list(decision.violations(CachedColumns(Subentry(entry, f"{number}-removed")).table()))
        if not all(np.isin(violation.places, self._rows).all() for violation, _ in found):
            raise StageError(f"{step.label} removes a document that had not reached it. Take ids from shard.documents.")
        if step.tag and found:
            self._tag(step, decision.content, [violation for violation, _ in found])
        for violation, canonical in () if step.tag else found:
            self._remove(Removal(step.label, violation, dict(self._layers), canonical))
        edits = CachedColumns(Subentry(entry, f"{number}-edits"))
        if len(edits.rows):
            names = {name: name for name in (*step.columns.counters, *["text"] * decision.edits_text)}
            for column, name in (names | {name: step.score_name(name) for name in step.columns.decided}).items():
                self._add_layer(name, partial(edits.at, column), decision.content)
            self._decided[step.label] = edits
            if decision.edits_text:
                self._note_text_edit(step.label, OutputsAddress(decision.key, f"{number}-edits"), edits)

    def _add_layer(self, name: str, layer: Layer, version: str) -> None:
        self._layers[name] = (*self._layers.get(name, ()), layer)
        self._versions[name] = digest(self._versions[name], version)

    def _remove(self, removal: Removal) -> None:
        self._removals.append(removal)
        self._rows = self._without(removal.violation.places)

    def _without(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows that stay, less the given ones."""
        wanted = np.ones(self._length, bool)
        wanted[rows] = False
        return self._rows[wanted[self._rows]]
