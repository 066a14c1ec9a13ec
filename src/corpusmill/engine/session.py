"""Holds the output folder and the workers for the length of a run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

from corpusmill.engine.output import Output
from corpusmill.engine.plan import Plan
from corpusmill.engine.pool import Pool
from corpusmill.engine.resources import count_workers
from corpusmill.engine.run_state import Run
from corpusmill.engine.tasks import Inline, Progress
from corpusmill.errors import CorpusmillError, RecipeError
from corpusmill.formats.files import InputFile


@contextmanager
def session(
    plan: Plan,
    out: Output,
    files: dict[str, list[InputFile]],
    *,
    engine: str,
    workers: int | None,
    memory: str | int | None,
    progress: Progress,
) -> Iterator[Run]:
    if engine != "local":
        raise RecipeError(f'there is no engine "{engine}". Use --engine local.')
    size = sum(file.size for listed in files.values() for file in listed)
    for_models = max(sum(step.stage.memory() for step in chain.steps) for chain in plan.chains.values())
    workers = count_workers(workers, memory, size, for_models)
    try:
        with out.locked(), closing(Pool(workers)) if workers > 1 else nullcontext(Inline()) as pool:
            run = Run(plan, out.store, pool, progress, out.state)
            yield run
            out.store.keep_only(run.live)
    except OSError as error:
        raise CorpusmillError(f"{error}. Mend that and run again; finished work is kept.") from error
