"""Reads files into shards, and takes each through its first pass while it is in memory.

One task runs through a file and cuts it into shards. If other workers would be idle, it leaves shards in the store for
them while they keep up, and does the work itself when they do not. So one large file of any format uses every core,
and the spool stays small.
"""

import time
import uuid
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

import pyarrow as pa
import xxhash

from corpusmill.engine.cache.entries import CacheDamaged
from corpusmill.engine.cache.store import SCRATCH, Store, read_value, write_value
from corpusmill.engine.plan import Plan, SourcePipeline
from corpusmill.engine.run import Run
from corpusmill.engine.shards.crashes import without_crashing_files
from corpusmill.engine.shards.refs import ShardRef
from corpusmill.engine.shards.state import ShardState, store_records
from corpusmill.engine.workers.tasks import Early, Spawn
from corpusmill.formats import readers
from corpusmill.formats.chunks import CHUNK_BYTES, Chunk
from corpusmill.formats.documents import Tally
from corpusmill.formats.files import InputFile, refusing_changes, replaced_archives
from corpusmill.formats.manifest import READ
from corpusmill.formats.stream import Stream
from corpusmill.keys import digest
from corpusmill.text.pseudonyms import pseudonymized

TINY_FILE = CHUNK_BYTES // 16
_FILES_PER_GROUP = 512  # on average
_SPOOLED_PER_WORKER = 3


@dataclass(slots=True)
class FileReport:
    """What the manifest and the summary say of one input file."""

    source: str
    name: str
    size: int
    sha256: str | None
    damage: str | None
    former_names: tuple[str, ...] = ()
    stamp: str | None = None  # of an archive that was not looked up before it was read


@dataclass(slots=True)
class _Index:
    """What came of reading a group of files."""

    shards: list[str] = field(default_factory=list)
    files: list[FileReport] = field(default_factory=list)


class _Reading(NamedTuple):
    """What the tasks that read one group of files share."""

    store: Store
    pipeline: SourcePipeline
    group: int
    is_new: bool  # the cache was empty when the run began


class _GroupDone(NamedTuple):
    group: int
    found: _Index


class _ShardDone(NamedTuple):
    group: int
    number: int
    tallies: dict[str, Tally]  # by file
    seconds: Counter[str]


@dataclass
class Inputs:
    """What a run reads, by source."""

    files: dict[str, list[InputFile]]
    tables: Mapping[str, Iterable[pa.Table]] = field(default_factory=dict)  # documents that are in memory already

    @property
    def all_files(self) -> list[InputFile]:
        return [file for listed in self.files.values() for file in listed]

    def groups(self, plan: Plan) -> list[tuple[SourcePipeline, list[InputFile]]]:
        return [(plan.pipelines[source], group) for source, listed in self.files.items() for group in _groups(listed)]

    def keys(self, plan: Plan) -> list[str | None]:
        """Return the cache key of each group of files, or None where the storage cannot say if a file has changed."""
        return [_group_key(pipeline, group) for pipeline, group in self.groups(plan)]


class Ingested(NamedTuple):
    shards: list[ShardRef]
    files: list[FileReport]


def ingest(run: Run, inputs: Inputs) -> Ingested:
    """Return the shards of all inputs. Only files whose shards are not in the cache are read."""
    groups, keys, is_new = inputs.groups(run.plan), inputs.keys(run.plan), not run.results.existing
    cached = enumerate(run.results.get(key, _Index) for key in keys)
    indexes: dict[int, _Index] = {k: index for k, index in cached if index and run.results.existing >= {*index.shards}}
    read_earlier = (zip(groups[k][1], (file.stamp for file in indexes[k].files), strict=True) for k in indexes)
    replaced = replaced_archives(chain.from_iterable(read_earlier))
    unread = [k for k, (_, files) in enumerate(groups) if k not in indexes or any(f.url in replaced for f in files)]
    for k in unread:
        indexes.pop(k, None)
    sizes = [sum(file.size for file in groups[k][1]) for k in unread]
    run.results.misses.files += sum(len(groups[k][1]) for k in unread)
    if unread:
        run.progress.start("Reading", sum(sizes), in_bytes=True)
    tallies: dict[int, dict[int, dict[str, Tally]]] = {k: {} for k in unread}
    backlogs = zip(unread, _backlogs(sizes, run.executor.workers), strict=True)
    tasks = (partial(_read_group, _Reading(run.store, groups[k][0], k, is_new), groups[k][1], n) for k, n in backlogs)
    for result in run.execute(tasks):
        if isinstance(result, int):
            run.progress.advance(result)
            continue
        if result.group not in tallies:  # spooled by a task that was then lost
            continue
        if isinstance(result, _GroupDone):
            indexes[result.group] = result.found
        else:
            tallies[result.group][result.number] = result.tallies
            run.seconds.update(result.seconds)
        index = indexes.get(result.group)
        if index and len(tallies[result.group]) == len(index.shards):
            _note_faults(index, [tally for _, tally in sorted(tallies.pop(result.group).items())])
            # Damage may be a permission that is mended later, so such a file is read again.
            if all(file.sha256 is not None for file in index.files):
                run.results.put(keys[result.group], index)

    shards = [(key, pipeline.source) for k, (pipeline, _) in enumerate(groups) for key in indexes[k].shards]
    run.results.used.update(key for key, _ in shards)
    refs = [ShardRef(key, source, number) for number, (key, source) in enumerate(shards)]
    for source, tables in inputs.tables.items():
        for table in tables:
            refs.append(ShardRef(str(len(refs)), source, len(refs)))
            add_shard(run.store, run.plan.pipelines[source], refs[-1], table, is_new=True)
    return Ingested(refs, [file for k in range(len(groups)) for file in indexes[k].files])


def add_shard(store: Store, pipeline: SourcePipeline, ref: ShardRef, documents: pa.Table, is_new: bool) -> Counter[str]:
    """Cache the documents as a shard, and take them through the first pass. Return the seconds that each step took."""
    state = ShardState(store, pipeline, ref, store_records(store, pipeline, ref, documents, is_new), is_new)
    state.advance(pipeline.first_pass)
    return state.seconds


def _backlogs(sizes: list[int], workers: int) -> list[int]:
    """Return how many shards each group may spool: its share of what is left to read, so none while much is."""
    left = reversed(list(accumulate(reversed(sizes))))
    return [_SPOOLED_PER_WORKER * (workers - 1) * size // max(rest, 1) for size, rest in zip(sizes, left, strict=True)]


def _groups(files: list[InputFile]) -> Iterator[list[InputFile]]:
    """Yield tiny files in groups. A group ends at a name with a certain hash, so a new file changes one group."""
    group: list[InputFile] = []
    for file in files:
        if file.size > TINY_FILE and group:
            yield group
            group = []
        group.append(file)
        if file.size > TINY_FILE or xxhash.xxh3_64_intdigest(file.public_name.encode()) % _FILES_PER_GROUP == 0:
            yield group
            group = []
    if group:
        yield group


def _group_key(pipeline: SourcePipeline, files: list[InputFile]) -> str | None:
    stamps = [(file.stamp, file.companions.stamp if file.companions else "none") for file in files]
    if not all(map(all, stamps)):
        return None
    # Raw text that is not stored has to be read again for a step that needs it.
    needs_raw_text = None if pipeline.stores_raw_text else (pipeline.steps[0].measuring_key, pipeline.constants)
    return digest(
        pipeline.reading_key,
        needs_raw_text,
        stamps,
        [
            (ascii(file.url), file.name, file.public_name, file.former_names, file.skip, file.named, file.split)
            for file in files
        ],
    )


def _read_group(reading: _Reading, files: list[InputFile], backlog: int) -> Iterator[object]:
    store, pipeline, group, _ = reading
    index, spooled, reading_key = _Index(), deque[str](), pipeline.reading_key
    with refusing_changes(files):
        for chunks, progress in _shards(pipeline, files, index.files):
            if chunks:
                hashes = [chunk.identity() for chunk in chunks]
                ref, number = ShardRef(digest(reading_key, hashes), pipeline.source), len(index.shards)
                index.shards.append(ref.key)
                is_last = len(index.files) == len(files)
                if not is_last and _has_room(store, spooled, backlog):
                    spooled.append(f"{SCRATCH}/{uuid.uuid4().hex}")
                    write_value(store, spooled[-1], chunks)
                    yield Spawn(partial(_from_spool, reading, ref, number, spooled[-1], progress))
                    continue
                yield _first_pass(reading, ref, number, chunks)
            yield Early(progress)
    yield _GroupDone(group, index)


def _has_room(store: Store, spooled: deque[str], backlog: int) -> bool:
    if spooled and len(spooled) == backlog and store.open(spooled[0]) is None:
        spooled.popleft()
    return len(spooled) < backlog


def _shards(
    pipeline: SourcePipeline, files: list[InputFile], reports: list[FileReport]
) -> Iterator[tuple[list[Chunk], int]]:
    """Yield each shard's chunks, with the bytes of input that it stands for."""
    held: list[Chunk] = []
    fill, finished, reported = 0.0, 0, 0
    for file in files:
        with closing(Stream(file)) as stream:
            for chunk in readers.split(stream, pipeline.options):
                held.append(chunk)
                if (fill := fill + chunk.fill) >= 1:
                    del chunk
                    yield held, finished + stream.progress - reported
                    held, fill, reported = [], 0, finished + stream.progress
            former = tuple(map(pseudonymized, file.former_names))
            sha256, size = stream.sha256(), stream.progress if file.has_estimated_size else file.size
            damage, stamp = stream.damage, stream.stamp()
            reports.append(FileReport(pipeline.source, file.public_name, size, sha256, damage, former, stamp))
        finished += file.size
    yield held, finished - reported


def _from_spool(reading: _Reading, ref: ShardRef, number: int, key: str, progress: int) -> Iterator[object]:
    if (chunks := read_value(reading.store, key, list[Chunk])) is None:
        raise CacheDamaged(key)
    yield from (_first_pass(reading, ref, number, chunks), progress)
    reading.store.flush()
    reading.store.remove([key])  # only now, since this task may be run again


def _first_pass(reading: _Reading, ref: ShardRef, number: int, chunks: list[Chunk]) -> _ShardDone:
    started, pipeline = time.process_time(), reading.pipeline
    documents = readers.parse(without_crashing_files(chunks, pipeline.options), pipeline.source, pipeline.options)
    chunks.clear()
    seconds = add_shard(reading.store, pipeline, ref, documents.table(), reading.is_new)
    seconds[READ] += time.process_time() - started - seconds.total()  # type: ignore[assignment]
    return _ShardDone(reading.group, number, documents.tallies, seconds)


def _note_faults(index: _Index, shards: list[dict[str, Tally]]) -> None:
    for file in index.files:
        tallies = [shard[file.name] for shard in shards if file.name in shard]
        records, faults = sum(tally.records for tally in tallies), sum(tally.faults for tally in tallies)
        if not file.damage and 2 * faults > records:
            first = next(tally.first_fault for tally in tallies if tally.faults)
            file.damage = f"{faults} of its {records} records are unreadable ({first})"
