"""Writes the output files into the cache, from where they are linked into place."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

from corpusmill.engine.phases.census import Census
from corpusmill.engine.plan import Plan
from corpusmill.engine.run_state import Run
from corpusmill.engine.shards import tables
from corpusmill.engine.shards.refs import ShardRef
from corpusmill.engine.storage.store import DiskStore, write_value
from corpusmill.engine.workers.tasks import Task
from corpusmill.formats.writers import TableWriter
from corpusmill.keys import code_key, digest

FOLDERS = {
    "train": "corpus/data/train",
    "validation": "corpus/data/validation",
    "removed": "audit/removed",
    "measures": "audit/measures",
}
SMALLEST_PART, LARGEST_PART, FEWEST_PARTS = 16 << 20, 512 << 20, 16  # bytes of text; parts of a large corpus
_BYTES_PER_RECORD = 200  # what a record weighs besides its text
_CHECKED_IN_DRIVER = 8 << 30  # bytes

Members = list[tuple[ShardRef, str | None]]  # each with the key of its twins' names


@dataclass(slots=True)
class Written:
    table: str
    key: str
    rows: int
    size: int
    sha256: str
    checksum: str  # the store's own

    @classmethod
    def stored(cls, store: DiskStore, table: str, key: str, rows: int) -> "Written":
        return cls(table, key, rows, *store.describe(key), store.checksum(key) or "")


def write_parts(run: Run, store: DiskStore, shards: list[ShardRef], census: Census, format: str) -> dict[str, Written]:
    """The files by their path in the output folder."""
    plan, parts, owners = run.plan, dict[int, list[Written]](), []
    groups = list(_groups([ref for ref in shards if not plan.chains[ref.source].reference], census))
    for number, refs in enumerate(groups):
        names = [census.twin_names.get(ref.number) for ref in refs]
        states = [ref.state_key(plan.chains[ref.source], len(plan.chains[ref.source].steps)) for ref in refs]
        owners.append(digest(code_key(__name__), format, plan.scores, plan.measures, states, names))
        parts[number] = run.recall(owners[-1], list[Written])
    # Checking a file on disk means reading it. For a little data, that is quicker here than starting workers.
    is_little = sum(file.size for written in parts.values() for file in written or ()) < _CHECKED_IN_DRIVER
    unsure = [number for number, written in parts.items() if not (is_little and are_intact(store, written))]

    def task(number: int) -> Task:
        members = [(ref, census.twins_key(ref.number)) for ref in groups[number]]
        return partial(_write_part, store, plan, format, owners[number], number, members, parts[number])

    if unsure:
        run.progress.start("Writing", len(unsure))
    for number, written in run.engine.run(map(task, unsure)):
        parts[number] = written
        run.progress.advance(1)
    files: dict[str, Written] = {}
    for table, folder in FOLDERS.items():
        every = [file for number in sorted(parts) for file in parts[number] if file.table == table]
        # An empty table keeps one file for its schema, but an empty split would not load.
        filled = [file for file in every if file.rows] or (every[:1] if table != "validation" else [])
        files |= {f"{folder}/part-{k:05}.{file.key.partition('.')[2]}": file for k, file in enumerate(filled)}
    return files


def are_intact(store: DiskStore, files: list[Written] | None) -> bool:
    return files is not None and all(store.checksum(file.key) == file.checksum for file in files)


def _groups(shards: list[ShardRef], census: Census) -> Iterator[list[ShardRef]]:
    weights = [size + _BYTES_PER_RECORD * count for size, count in zip(census.text_bytes, census.records, strict=True)]
    target = min(max(1 << (sum(weights) // FEWEST_PARTS // 2).bit_length(), SMALLEST_PART), LARGEST_PART)
    group, weight = [], 0
    for ref in shards:
        group.append(ref)
        if (weight := weight + weights[ref.number]) >= target:
            yield group
            group, weight = [], 0
    if group or not shards:
        yield group


def _write_part(
    store: DiskStore, plan: Plan, format: str, owner: str, number: int, members: Members, earlier: list[Written] | None
) -> Iterator[tuple[int, list[Written]]]:
    if earlier and are_intact(store, earlier):
        yield number, earlier
        return
    schemas = tables.schemas(plan)
    keys = {name: f"{owner}/{name}.{format if name in ('train', 'validation') else 'parquet'}" for name in schemas}
    rows = dict.fromkeys(schemas, 0)
    with ExitStack() as stack:
        writers = {}
        for name, schema in schemas.items():
            path = stack.enter_context(store.writing(keys[name]))
            writers[name] = stack.enter_context(closing(TableWriter(path, keys[name].partition(".")[2], schema)))
        for ref, twin_names in members:
            for name, table in tables.finished(store, plan, ref, twin_names).items():
                if len(table):
                    writers[name].write(table)
                    rows[name] += len(table)
    written = [Written.stored(store, name, key, rows[name]) for name, key in keys.items()]
    write_value(store, f"{owner}/value", written)
    yield number, written
