"""Finds the documents that crash a native library.

A task that has killed two workers is isolated: it tries each risky call in a child process first. If the child
crashes, the documents are tried one by one. One that crashes a fresh child by itself is left out.
"""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

import numpy as np

from corpusmill.engine.cache.columns import CachedColumns, as_entry
from corpusmill.engine.shards.pass_file import PassFile
from corpusmill.engine.workers.gpus import portable
from corpusmill.engine.workers.pool import Pool
from corpusmill.engine.workers.scheduler import WorkerDied
from corpusmill.engine.workers.tasks import Early
from corpusmill.errors import CorpusmillError
from corpusmill.formats import readers
from corpusmill.formats.chunks import Chunk, packed
from corpusmill.formats.documents import ReadOptions
from corpusmill.stages.base import Stage
from corpusmill.stages.batch import Batch

CRASHED = "crashed"  # the ledger's reason
MOST_CRASHES = 16  # in one shard; with more, the code is broken rather than the documents
# Not SIGKILL, which is how memory runs out: the corpus must not depend on the machine.
_CRASHES = {
    -getattr(signal, name) for name in ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE") if hasattr(signal, name)
}

Work = Callable[[Sequence[int]], object]
_child: Pool | None = None


@contextmanager
def crash_isolation(wanted: bool) -> Iterator[None]:
    global _child
    with closing(Pool(1, tries=1)) as child:
        _child = child if wanted else None
        yield


def crashing_rows(
    file: PassFile, name: str, stage: Stage, rows: np.ndarray, batch: Callable[[np.ndarray], Batch]
) -> np.ndarray:
    """Return those of the rows that crash the stage. They are remembered beside its outputs, which have `name`."""
    entry = file.get(f"{name}-crashed")
    known = CachedColumns(entry).rows if entry else rows[:0]
    found = np.intersect1d(rows, known) if entry else known
    if _child and not (len(found) or stage.is_paid):
        found = rows[_culprits(_child, portable(stage, batch(rows)), len(rows), stage.label)]
        if len(found):
            file.put(f"{name}-crashed", as_entry({"row": np.union1d(known, found)}))
    return found


def without_crashing_files(chunks: list[Chunk], options: ReadOptions) -> list[Chunk]:
    """Return the chunks, with a note for the ledger in place of each document that crashes its reader."""
    for place in _culprits(_child, partial(_parse, chunks, options), len(chunks), "the reader") if _child else ():
        chunk = chunks[place]
        if ":" in chunk.format or not getattr(readers.reader_named(chunk.format, options), "whole_file", False):
            raise CorpusmillError(f"{chunk.file} crashes the reader, at {chunk.first} or after. Leave the file out.")
        note = next(packed(chunk.file, "note", [(0, (CRASHED, f"in the {chunk.format} reader"))]))
        chunks[place] = note._replace(member=chunk.member)
    return chunks


def _parse(chunks: list[Chunk], options: ReadOptions, places: Sequence[int]) -> None:
    readers.parse((chunks[place] for place in places), "", options)


def _culprits(child: Pool, work: Work, count: int, what: str) -> list[int]:
    if _survived(child, work, [range(count)]):
        return []
    culprits, start = list[int](), 0
    while start < count:
        # After a crash that was not the first call's, the suspect goes first in a fresh child.
        if not (survived := _survived(child, work, [[place] for place in range(start, count)])):
            culprits.append(start)
        start += survived or 1
        if len(culprits) > MOST_CRASHES:
            raise CorpusmillError(f"{what} crashed on {len(culprits)} of {start} documents. Fix it, or leave it out.")
    return culprits


def _survived(child: Pool, work: Work, calls: Sequence[Sequence[int]]) -> int:
    """Return how many of the calls returned before the child crashed."""
    returned = 0
    try:
        for _ in child.run([partial(_call_each, work, calls)]):
            returned += 1
    except WorkerDied as death:
        if death.status not in _CRASHES:
            raise
    return returned


def _call_each(work: Work, calls: Sequence[Sequence[int]]) -> Iterator[Early]:
    for places in calls:
        work(places)
        yield Early(None)
