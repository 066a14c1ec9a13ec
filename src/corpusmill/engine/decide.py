"""Runs the corpus stages, and stores each one's verdict shard by shard."""

from functools import partial
from typing import Any

import pyarrow as pa

from corpusmill.engine.keys import code_key, digest
from corpusmill.engine.plan import Step
from corpusmill.engine.program import Program
from corpusmill.engine.run_state import Run
from corpusmill.engine.shard import Decisions, ShardRef, ShardState, rows_of
from corpusmill.engine.shuffle import MAIL
from corpusmill.engine.store import write_value
from corpusmill.stages.corpus import Records


def decide(run: Run, shards: list[ShardRef]) -> list[ShardRef]:
    for step, sources in run.plan.corpus_steps():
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
    decided = dict(program.deliver(store, verdict.removed, verdict.counted or program.merge()).small["decisions"])
    write_value(run.store, f"{owner}/value", decided)
    run.store.delete(MAIL)
    return decided


def _store(
    owner: str, reason: str, limit: float | None, state: ShardState, removed: Records, counted: Records
) -> dict[str, Any]:
    parts = {"removed": by_row(removed), "counted": by_row(counted)}
    key = f"{owner}/{state.ref.number}"
    state.store.write(key, parts)
    # A twin's number changes whenever a file is added before it, so it is left out of the hash.
    content = [
        table[name].to_numpy().tobytes() for table in parts.values() for name in table.column_names if name != "twin"
    ]
    return {"decisions": (state.ref.number, Decisions(key, digest(content, len(removed)), reason, limit))}


def by_row(mail: Records) -> pa.Table:
    """Mail to one shard in order, with rows in place of numbers."""
    if mail.table is None:
        return pa.table({"row": mail["key"]})
    table = mail.table.sort_by("key")
    return table.drop_columns("key").append_column("row", [rows_of(table["key"].to_numpy())])
