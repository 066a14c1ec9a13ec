"""The driver's side of a step: cutting it into tasks, and gathering what they send."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import xxhash

from corpusmill.engine.cache.columns import as_entry
from corpusmill.engine.cache.store import Store
from corpusmill.engine.dataflow import shuffle
from corpusmill.engine.dataflow.outputs import Collector, ShuffledFiles, StepOutputs
from corpusmill.engine.dataflow.tasks import SECONDS, Inputs, RecordsByShard, TaskContext
from corpusmill.engine.plan import Step
from corpusmill.engine.run import Run
from corpusmill.engine.shards.refs import ShardRef
from corpusmill.engine.shards.snapshot import ShardSnapshot
from corpusmill.engine.workers.tasks import Task, chunked
from corpusmill.errors import StageError
from corpusmill.keys import digest
from corpusmill.stages.base import Stage
from corpusmill.stages.channels import Channel, Records, rows_of
from corpusmill.stages.corpus import Emissions, Item, Shuffled
from corpusmill.text.buffers import TEXT
from corpusmill.text.hashing import content_hashes
from corpusmill.text.sorted_runs import run_starts

_SLICES_PER_WORKER, _SHARDS_PER_FILE = 4, 64


class SavedRecords(NamedTuple):
    """Where one shard's records were saved."""

    key: str
    content: str  # a hash of them
    has_text: bool


_COLLECTED, _SAVED = Collector[Any]("collected"), Collector[SavedRecords]("saved")


class ShardDataset:
    """The `Dataset` of some sources' shards, each taken through `lengths[source]` steps of its pipeline."""

    def __init__(self, run: Run, shards: list[ShardRef], phase: str, lengths: Mapping[str, int] | None = None) -> None:
        """Without `lengths`, it holds the published sources' finished documents. `phase` names it in progress bars."""
        self._run, self._shards, self._phase = run, shards, phase
        lengths = {name: len(own.steps) for name, own in run.plan.sources.items()} if lengths is None else lengths
        self._context = TaskContext(run.store, run.plan.pipelines, lengths, len(shards))

    def _refs(self) -> Iterator[ShardRef]:
        return (ref for ref in self._shards if ref.source in self._context.lengths)

    def state_key(self) -> str:
        """Return a hash of everything about its shards, as the start of a phase's cache key."""
        pipelines, lengths, hashed = self._context.pipelines, self._context.lengths, xxhash.xxh3_128()
        for ref in self._refs():
            hashed.update(f"{ref.number} {ref.state_key(pipelines[ref.source], lengths[ref.source])}".encode())
        return hashed.hexdigest()

    def followed_by(self, stage: Stage) -> "ShardDataset":
        """Return the finished documents after one more stage, whose outputs are cached like any other's."""
        step, plan = replace(Step.of(stage, stage.label), is_appended=True), self._run.plan
        self._run.results.used.update(ref.appended_prefix(step) for ref in self._refs())
        pipelines = {name: replace(own, steps=(*own.steps, step)) for name, own in plan.sources.items()}
        return ShardDataset(self._run.with_plan(replace(plan, pipelines=pipelines)), self._shards, self._phase)

    def map(self, step: Callable[[ShardSnapshot], Emissions], *, even_if_empty: bool = False) -> StepOutputs:
        chunks = chunked(refs := list(self._refs()), self._run.executor.workers)
        return self._execute((partial(self._context.run_map, step, some, even_if_empty) for some in chunks), len(refs))

    def collect(self, step: Callable[[ShardSnapshot], Item]) -> list[Item]:
        return list(self.map(partial(_collect, step))[_COLLECTED].values())

    def collect_groups(self, step: Callable[[Records], Item], records: Shuffled) -> list[Item]:
        return list(self.reduce(partial(_collect_groups, step), records)[_COLLECTED].values())

    def map_items(self, step: Callable[[Item], Emissions], items: Sequence[Item]) -> StepOutputs:
        return self._execute((partial(self._context.run_item, step, item) for item in items), len(items))

    def reduce(self, step: Callable[..., Emissions], *inputs: Shuffled) -> StepOutputs:
        # Smaller partitions stay in the processor's cache, but a large shuffle would make too many of them.
        size = sum(int(file.sizes.sum()) for sent in _checked(inputs) for file in sent.files)
        is_little = size < shuffle.FAN_OUT * shuffle.PARTITION_BYTES
        found = self._partitions(inputs, shuffle.PARTITION_BYTES // (4 if is_little else 1))
        return self._execute((partial(self._context.run_reduce, step, partition) for partition in found), len(found))

    def join_shards(self, step: Callable[..., Emissions], *inputs: Shuffled) -> StepOutputs:
        if _checked(inputs)[0].channel.routing != "document":
            raise StageError(f'join_shards needs {inputs[0].channel.name} to have routing="document". Or use reduce.')
        # Opening a shard costs more than its records do, so several workers get small partitions, or slices of them.
        workers, slices = self._run.executor.workers, []
        found = self._partitions(inputs, shuffle.PARTITION_BYTES if workers == 1 else 0)
        for partition in found:
            refs = self._shards[partition[0][1].shards()]
            length = -(-len(refs) // max(1, _SLICES_PER_WORKER * (workers - 1) // len(found)))
            slices += [(partition, refs[start : start + length]) for start in range(0, len(refs), length)]
        tasks = (partial(self._context.run_join, step, some) for some in chunked(slices, workers))
        return self._execute(tasks, sum(len(refs) for _, refs in slices))

    def merge(self, channel: Channel, *inputs: Shuffled) -> ShuffledFiles:
        merged = _checked((ShuffledFiles(channel, ()), *inputs))
        return ShuffledFiles(channel, tuple(file for sent in merged for file in sent.files))

    def save(self, prefix: str, **inputs: Shuffled) -> dict[int, SavedRecords]:
        """Cache records that are addressed to documents, sorted by row. A shard's parts are named `NUMBER-INPUT`."""
        return self.reduce(partial(_save, self._run.store, prefix, list(inputs)), *inputs.values())[_SAVED]

    def _partitions(self, inputs: Sequence[Shuffled], budget: int) -> list[Inputs]:
        level = shuffle.Level.first(inputs[0].channel.routing == "document", len(self._shards))
        found = shuffle.partitions(self._run, [sent.files for sent in _checked(inputs)], level, budget)
        return [[(sent.channel, piece) for sent, piece in zip(inputs, pieces, strict=True)] for pieces in found]

    def _execute(self, tasks: Iterable[Task], calls: int) -> StepOutputs:
        outputs = StepOutputs()
        if calls:
            self._run.progress.start(self._phase, calls)
        for result in self._run.execute(tasks):
            if isinstance(result, int):
                self._run.progress.advance(result)
            else:
                outputs.add(result)
        self._run.seconds.update(outputs[SECONDS])
        return outputs


def _checked(inputs: Sequence[Any]) -> Sequence[ShuffledFiles]:
    if not (inputs and all(isinstance(sent, ShuffledFiles) for sent in inputs)):
        raise StageError("a step's input is one channel's records, as in dataset.map(step)[CHANNEL].")
    if len({sent.channel.routing for sent in inputs}) > 1:
        raise StageError(
            f"{' and '.join(sent.channel.name for sent in inputs)} need the same routing to meet in a step."
        )
    return inputs


def _collect(step: Callable[[ShardSnapshot], Any], shard: ShardSnapshot) -> Emissions:
    yield _COLLECTED.emit(shard.ref.number, step(shard))


def _collect_groups(step: Callable[[Records], Any], records: Records) -> Emissions:
    return (_COLLECTED.emit(int(group["key"][0]), step(group)) for group in records.groups())


def _save(store: Store, prefix: str, names: list[str], *inputs: Records) -> Emissions:
    by_shard = list(map(RecordsByShard, inputs))
    waiting = iter(sorted({number for own in by_shard for number in own}))
    while numbers := list(islice(waiting, _SHARDS_PER_FILE)):
        key, parts = f"{prefix}/{numbers[0]}", dict[str, pa.Table]()
        for number in numbers:
            tables = [_by_row(own[number]) for own in by_shard]
            for name, table in zip(names, tables, strict=True):
                parts |= {f"{number}-{name}/{part}": content for part, content in as_entry(table).items()}
            # A global id changes whenever a file is added before it, so `canonical` is left out of the hash.
            columns = [(name, table[name]) for table in tables for name in table.column_names if name != "canonical"]
            content = digest([(name, _hash(column)) for name, column in columns if len(column)])
            yield _SAVED.emit(
                number, SavedRecords(key, content, any(name == "text" and len(column) for name, column in columns))
            )
        store.write(key, parts)


def _by_row(records: Records) -> pa.Table:
    """Return a shard's records by row. A document that was sent several keeps the least, whatever their order."""
    if records.table is None:
        return pa.table({"row": records["key"]})
    table = records.table.sort_by("key")
    if not (first := run_starts(table["key"].to_numpy())).all():
        table = records.table.sort_by([(name, "ascending") for name in table.column_names]).filter(first)
    return table.drop_columns("key").append_column("row", [rows_of(table["key"].to_numpy())])


def _hash(column: pa.ChunkedArray) -> str:
    is_text = column.type in (TEXT, pa.string())
    values = content_hashes(column.combine_chunks().cast(TEXT)) if is_text else column.to_numpy()
    return xxhash.xxh3_128_hexdigest(values.tobytes())
