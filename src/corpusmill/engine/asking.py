"""Runs a paid stage, in the driver."""

from corpusmill.engine.plan import Step
from corpusmill.engine.run_state import Run
from corpusmill.engine.shard import ShardRef, ShardState


def ask(run: Run, shards: list[ShardRef], step: Step, sources: list[str]) -> None:
    for ref in shards:
        if ref.source in sources:
            chain = run.plan.chains[ref.source]
            ShardState(run.store, chain, ref).advance(chain.length_through(step), pay=step.stage.compute)
