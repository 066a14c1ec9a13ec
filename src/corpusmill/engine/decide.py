"""Runs the corpus stages, and stores each one's verdict shard by shard."""

from functools import partial
from typing import Any

import pyarrow as pa
import xxhash

from corpusmill.engine.asking import ask
from corpusmill.engine.plan import Step
from corpusmill.engine.program import Program
from corpusmill.engine.run_state import Run
from corpusmill.engine.shard import Decisions, ShardRef, ShardState, rows_of
from corpusmill.engine.shuffle import MAIL
from corpusmill.engine.store import write_value
from corpusmill.engine.stored import as_entry
from corpusmill.keys import code_key, digest
from corpusmill.stages.corpus import Records
from corpusmill.text.buffers import TEXT
from corpusmill.text.hashing import content_hashes


def decide(run: Run, shards: list[ShardRef]) -> list[ShardRef]:
    for step, sources in run.plan.corpus_steps:
        if step.stage.is_paid:
            ask(run, shards, step, sources)
            continue
        decided = _decisions(run, shards, step, sources)
        shards = [ref.deciding(step.label, decided[ref.number]) if ref.number in decided else ref for ref in shards]
    return shards


def _decisions(run: Run, shards: list[ShardRef], step: Step, sources: list[str]) -> dict[int, Decisions]:
    chains = run.plan.chains
    lengths = {source: chains[source].length_through(step) for source in sources}
    seen = [
        (ref.number, ref.state_key(chains[ref.source], lengths[ref.source])) for ref in shards if ref.source in lengths
    ]
    owner = digest(code_key(__name__), seen)
    if (decided := run.recall(owner, dict[int, Decisions])) is not None:
        return decided
    stage: Any = step.stage
    program = Program(run, shards, lengths, step.label)
    verdict = stage.decide(program)
    store = partial(_store, owner, verdict.reason, verdict.limit)
    decided = dict(program.deliver(store, verdict.removed, verdict.edits or program.merge()).small["decisions"])
    write_value(run.store, f"{owner}/value", decided)
    run.store.delete(MAIL)
    return decided


def _store(
    owner: str, reason: str, limit: float | None, state: ShardState, removed: Records, edits: Records
) -> dict[str, Any]:
    if state.is_reference:
        return {}
    key, gone, edited = f"{owner}/{state.ref.number}", by_row(removed), by_row(edits)
    state.store.write(key, {"removed": gone, **as_entry(edited)})
    # A twin's number changes whenever a file is added before it, so it is left out of the hash.
    content = [(name, _hash(table[name])) for table in (gone, edited) for name in table.column_names if name != "twin"]
    decisions = Decisions(key, digest(content), reason, limit, "text" in edited.column_names)
    return {"decisions": (state.ref.number, decisions)}


def _hash(column: pa.ChunkedArray) -> str:
    values = (
        content_hashes(column.combine_chunks().cast(TEXT)) if column.type in (TEXT, pa.string()) else column.to_numpy()
    )
    return xxhash.xxh3_128_hexdigest(values.tobytes())


def by_row(mail: Records) -> pa.Table:
    """Mail to one shard in order, with rows in place of numbers."""
    if mail.table is None:
        return pa.table({"row": mail["key"]})
    table = mail.table.sort_by("key")
    return table.drop_columns("key").append_column("row", [rows_of(table["key"].to_numpy())])
