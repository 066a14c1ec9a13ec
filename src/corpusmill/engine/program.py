"""Runs the map, reduce and deliver steps of a program over a set of shards."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from corpusmill.engine import shuffle
from corpusmill.engine.plan import Chain
from corpusmill.engine.run_state import Run
from corpusmill.engine.shard import ShardRef, ShardState
from corpusmill.engine.shuffle import Level, MailFile, Piece, Shuffle
from corpusmill.engine.store import Store
from corpusmill.stages.corpus import ROW_BITS, Mail, Records

Step = Callable[..., Mapping[str, Any]]  # whatever is not Mail is a small value for the driver


@dataclass(frozen=True)
class _Setting:
    """What a task needs to open shards and post mail."""

    store: Store
    chains: Mapping[str, Chain]
    lengths: Mapping[str, int]
    shard_count: int

    def open(self, ref: ShardRef) -> ShardState:
        return ShardState(self.store, self.chains[ref.source], ref).advance(self.lengths[ref.source])

    def posted(self, returned: Mapping[str, Any], seconds: Counter[str]) -> tuple[dict[str, Any], Counter[str]]:
        results = {}
        for name, value in returned.items():
            if not isinstance(value, Mail):
                results[name] = value
            elif len(value.records):
                level = Level.first(value.to_shards, self.shard_count)
                results[name] = Shuffle((shuffle.post(self.store, value.records, level),), value.to_shards)
        return results, seconds


@dataclass
class Results(Mapping[str, Shuffle]):
    """A step's mail by name, and its small values in no set order."""

    mail: dict[str, list[Shuffle]] = field(default_factory=lambda: defaultdict(list))
    small: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def __getitem__(self, name: str) -> Shuffle:
        return _merged(self.mail.get(name, []))

    def __iter__(self) -> Iterator[str]:
        return iter(self.mail)

    def __len__(self) -> int:
        return len(self.mail)


class Program:
    """The `Corpus` that a stage sees: the shards of some sources, each taken through `lengths[source]` steps."""

    def __init__(self, run: Run, shards: list[ShardRef], lengths: Mapping[str, int], phase: str) -> None:
        self._run, self._shards, self._phase = run, shards, phase
        self._setting = _Setting(run.store, run.plan.chains, lengths, len(shards))

    def map(self, step: Step, *, even_if_empty: bool = False) -> Results:
        refs = [ref for ref in self._shards if ref.source in self._setting.lengths]
        return self._gather([partial(_map, self._setting, step, ref, even_if_empty) for ref in refs])

    def gather(self, step: Callable[[Any], Any]) -> list[Any]:
        found = self.map(partial(_numbered, step)).small["value"]
        return [value for _, value in sorted(found, key=lambda pair: pair[0])]

    def reduce(self, step: Step, *shuffles: Any) -> Results:
        found = self._partitions(shuffles, shuffle.PARTITION_BYTES)
        return self._gather([partial(_reduce, self._setting, step, pieces) for pieces in found])

    def deliver(self, step: Step, *shuffles: Any) -> Results:
        # Opening a shard costs more than its mail does, so with several workers each bucket is a task.
        found = self._partitions(shuffles, shuffle.PARTITION_BYTES if self._run.engine.workers == 1 else 0)
        return self._gather(
            [partial(_deliver, self._setting, step, pieces, self._shards[pieces[0].shards()]) for pieces in found]
        )

    def merge(self, *shuffles: Any) -> Shuffle:
        return _merged(shuffles)

    def _partitions(self, shuffles: tuple[Shuffle, ...], budget: int) -> list[list[Piece]]:
        level = Level.first(any(sent.to_shards for sent in shuffles), len(self._shards))
        return shuffle.partitions(self._run.store, self._run.engine, [sent.files for sent in shuffles], level, budget)

    def _gather(self, tasks: list[Any]) -> Results:
        results, progress = Results(), self._run.progress
        if tasks:
            progress.start(self._phase, len(tasks))
        for result in self._run.engine.run(tasks):
            if result is None:
                progress.advance(1)
                continue
            returned, seconds = result
            self._run.seconds.update(seconds)
            for name, value in returned.items():
                (results.mail if isinstance(value, Shuffle) else results.small)[name].append(value)
        return results


def _merged(shuffles: Sequence[Shuffle]) -> Shuffle:
    files: tuple[MailFile, ...] = tuple(file for sent in shuffles for file in sent.files)
    return Shuffle(files, any(sent.to_shards for sent in shuffles))


def _numbered(step: Callable[[Any], Any], state: ShardState) -> dict[str, Any]:
    return {"value": (state.ref.number, step(state))}


def _map(setting: _Setting, step: Step, ref: ShardRef, even_if_empty: bool) -> Iterator[Any]:
    state = setting.open(ref)
    yield setting.posted(step(state) if len(state.rows) or even_if_empty else {}, state.seconds)
    yield None


def _reduce(setting: _Setting, step: Step, pieces: list[Piece]) -> Iterator[Any]:
    yield setting.posted(step(*(Records(piece.read(setting.store)) for piece in pieces)), Counter())
    yield None


def _deliver(setting: _Setting, step: Step, pieces: list[Piece], refs: list[ShardRef]) -> Iterator[Any]:
    tables = [piece.read(setting.store) for piece in pieces]
    shards = [Records(table)["key"] >> ROW_BITS for table in tables]
    for number in np.unique(np.concatenate(shards)).tolist():
        mail = [
            Records(None if table is None else table.filter(owners == number))
            for table, owners in zip(tables, shards, strict=True)
        ]
        state = setting.open(refs[number - refs[0].number])
        yield setting.posted(step(state, *mail), state.seconds)
    yield None
