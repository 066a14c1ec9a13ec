"""The real driver on any number of shards, with workers that only pretend.

A small real run is recorded first. The pretend workers then answer each task as the real ones did, scaled up: the same
small values for every shard, and the same bytes of mail a shard, spread evenly over all keys.
"""

import os
import pickle
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import corpusmill as cm
from corpusmill.engine import program, shuffle
from corpusmill.engine.phases import ingest, parts
from corpusmill.engine.program import Total
from corpusmill.engine.shuffle import FAN_OUT, Level, MailFile, Shuffle
from corpusmill.engine.workers.tasks import Inline
from corpusmill.formats.documents import Tally
from corpusmill.stages.corpus import ROW_BITS

SHARDS_PER_FILE = 250
_STEPS = (program._map, program._reduce, program._deliver)
_SAMPLES = ("samples", "texts")  # the report takes so many in all, however large the corpus


@dataclass
class Answers:
    """What all the tasks of one step returned."""

    mail: Counter[tuple[str, bool]] = field(default_factory=Counter)  # bytes, by name and whether it is to shards
    small: dict[str, list[bytes]] = field(default_factory=lambda: defaultdict(list))


class Recorder(Inline):
    def __init__(self) -> None:
        self.steps: list[Answers] = []
        self.shards = 0
        self.figures: list[Any] = []  # of the report, whose one task works on a sample of a fixed size

    def run(self, tasks: Iterable[Any]) -> Iterator[Any]:
        tasks = list(tasks)
        if is_step := tasks and tasks[0].func in _STEPS:
            self.steps.append(Answers())
        for result in super().run(tasks):
            self.shards += isinstance(result, ingest._Shard)
            self.figures += [result] if tasks[0].func.__name__ == "_figures" else []
            if is_step and isinstance(result, tuple):
                name, value = result
                if isinstance(value, Shuffle):
                    self.steps[-1].mail[name, value.to_shards] += int(value.files[0].sizes.sum())
                else:
                    self.steps[-1].small[name].append(pickle.dumps(value))
            yield result

    def close(self) -> None:
        pass


class Pretender:
    def __init__(self, recorded: Recorder, shards: int, workers: int) -> None:
        self.workers, self._recorded_figures = workers, recorded.figures
        self._steps, self._real_shards, self._shards = iter(recorded.steps), recorded.shards, shards
        self.counts: Counter[str] = Counter()

    def run(self, tasks: Iterable[Any]) -> Iterator[Any]:
        if (first := next(tasks := iter(tasks), None)) is None:
            return
        answers = next(self._steps) if first.func in _STEPS else None
        partitions = 0
        for number, task in enumerate(chain([first], tasks)):
            self.counts["tasks"] += 1
            partitions += task.func is program._reduce
            if answers:
                yield from self._step(answers, task, is_first=number == 0)
            else:
                yield from getattr(self, task.func.__name__)(*task.args)
        self.counts["partitions"] = max(self.counts["partitions"], partitions)

    def close(self) -> None:
        pass

    def _read_group(self, store: Any, chain: Any, files: list[Any], group: int, backlog: int) -> Iterator[Any]:
        (file,) = files
        for number in range(SHARDS_PER_FILE):
            yield ingest._Shard(group, number, {file.name: Tally(1)}, Counter())
        report = ingest.FileReport(chain.source, file.name, file.size, random.randbytes(32).hex(), None)
        yield ingest._Done(group, ingest._Index([random.randbytes(16).hex() for _ in range(SHARDS_PER_FILE)], [report]))

    def _step(self, answers: Answers, task: Any, *, is_first: bool) -> Iterator[Any]:
        given = task.args[2]
        slices = {program._map: [([], given)], program._reduce: [(given, [])], program._deliver: given}[task.func]
        pieces, refs = (list(chain.from_iterable(each)) for each in zip(*slices, strict=True))
        for piece in pieces:
            self._read(piece)
        shards = len(refs) or self._shards * self._share(pieces[0].keys(), pieces[0].level)
        for (name, to_shards), size in answers.mail.items():
            size = size / self._real_shards * shards
            files = max(1, int(size / (shuffle.PARTITION_BYTES // 2)) if refs else 1)
            for _ in range(files):
                yield name, Shuffle((self._post(size / files, Level.first(to_shards, self._shards)),), to_shards)
        for name, pickled in answers.small.items():
            if name in _SAMPLES:
                yield from ((name, pickle.loads(each)) for each in pickled if is_first)
            elif isinstance(value := pickle.loads(pickled[0]), Total):
                yield name, value
            else:
                yield from ((name, _renumbered(pickle.loads(pickled[0]), ref.number)) for ref in refs)

    def _post_again(self, store: Any, input: int, piece: Any, level: Level) -> Iterator[Any]:
        yield input, level, self._post(self._read(piece), level)

    def _write_part(self, store: Any, plan: Any, format: str, pairs: Any, number: int, *_: Any) -> Iterator[Any]:
        written = [
            parts.Written(
                name, f"{pair.owner}/{name}.parquet", 1, 1, random.randbytes(32).hex(), random.randbytes(16).hex()
            )
            for pair in pairs
            for name in pair.tables
            if name != "validation"
        ]
        for file in written:
            with store.writing(file.key) as path:
                path.touch()
        yield number, written

    def _figures(self, *_: Any) -> list[Any]:
        return self._recorded_figures

    def _share(self, keys: range, level: Level) -> float:
        every = self._shards << ROW_BITS if level.floor else 1 << 64
        return max(0, min(keys.stop, every) - keys.start) / every

    def _post(self, size: float, level: Level) -> MailFile:
        """The key says how large each bucket is, so that nothing need be remembered here."""
        used = min(FAN_OUT, -((level.base - (self._shards << ROW_BITS)) >> level.low)) if level.floor else FAN_OUT
        sizes = np.where(np.arange(FAN_OUT) < used, each := int(size / used) + 1, 0)
        self.counts.update(files=1, bytes=int(size))
        return MailFile(f"mail/{random.randbytes(8).hex()}{each:016x}", sizes, span=1)

    def _read(self, piece: Any) -> int:
        self.counts["reads"] += len(piece.files)
        return sum(int(key[-16:], 16) * len(buckets) for key, _, buckets in piece.files)


def _renumbered(value: Any, number: int) -> Any:
    if hasattr(value, "number"):
        return value._replace(number=number) if isinstance(value, tuple) else replace(value, number=number)
    return (number, *value[1:])


def record(preset: str, sample: Path) -> Recorder:
    with (
        tempfile.TemporaryDirectory() as output,
        patch("corpusmill.engine.session.Pool", return_value=(real := Recorder())),
    ):
        cm.run(preset, sample, output=output, workers=2, memory="100GB")
    return real


def simulate(preset: str, sample: Path, recorded: Recorder, shards: int, workers: int = 1000) -> Counter[str]:
    """Counts of tasks, of the shuffles' files, bytes and reads, and of the largest shuffle's partitions."""
    pretender = Pretender(recorded, shards, workers)
    with tempfile.TemporaryDirectory() as folder, patch("corpusmill.engine.session.Pool", return_value=pretender):
        os.mkdir(f"{folder}/in")
        for number in range(shards // SHARDS_PER_FILE):
            os.symlink(sample.absolute(), f"{folder}/in/{number:05}.jsonl")
        cm.run(preset, f"{folder}/in", output=f"{folder}/out", workers=2, memory="100GB")
    return pretender.counts
