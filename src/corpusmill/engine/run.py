"""The state of a run in the driver, and the session that holds its output and its workers."""

import errno
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from corpusmill.engine.cache.entries import CacheDamaged
from corpusmill.engine.cache.results import PhaseResults
from corpusmill.engine.cache.store import DiskStore, Store
from corpusmill.engine.plan import Plan
from corpusmill.engine.publish.files import OutputFile as OutputFile
from corpusmill.engine.publish.output import Output as Output
from corpusmill.engine.workers import ray_start
from corpusmill.engine.workers.pool import Pool, local_gpus
from corpusmill.engine.workers.ray_worker import Site
from corpusmill.engine.workers.resources import (
    WORKER_MEMORY,
    WORTH_A_POOL,
    count_workers,
    has_room_for_a_child,
    share_with_gpus,
)
from corpusmill.engine.workers.tasks import Executor, Inline, Progress, Task, chunked
from corpusmill.errors import CorpusmillError, RecipeError, require_extra, suggest
from corpusmill.formats import readers
from corpusmill.formats.files import InputFile
from corpusmill.formats.remote import StorageError, thread_map

log = logging.getLogger("corpusmill")

Value = TypeVar("Value")
ENGINES = ("local", "ray")
_FULL, _FORBIDDEN = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG), (errno.EROFS, errno.EACCES, errno.EPERM)
_CHECKED_IN_DRIVER = 8 << 30  # bytes; checking fewer is quicker there than starting workers
_PUBLISHED = "published"  # the key of a result: the path that each output file was published under


@dataclass
class Run:
    """What the driver carries from one phase to the next."""

    plan: Plan
    store: Store
    results: PhaseResults
    executor: Executor = field(default_factory=Inline)
    progress: Progress = field(default_factory=Progress)
    state: str | None = None  # the URL of the folder for what cannot be recomputed
    seconds: Counter[str] = field(default_factory=Counter)  # of processor time, by step

    @classmethod
    def in_memory(cls, plan: Plan) -> "Run":
        return cls(plan, store := Store(), PhaseResults(store))

    @property
    def files(self) -> DiskStore:
        """Return the store as one that holds output files, which a run in memory does not have."""
        assert isinstance(self.store, DiskStore)
        return self.store

    def execute(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """Run tasks on the workers, and yield all that they yield, in no set order."""
        return self.executor.run(map(self.store.flushing, tasks))

    def cached(
        self, key: str | None, type: Any, compute: Callable[[], Value], is_valid: Callable[[Value], bool] | None = None
    ) -> Value:
        """Return a phase's result from an earlier run, or else compute it. The key None turns caching off."""
        if (value := self.results.get(key, type)) is None or (is_valid and not is_valid(value)):
            self.results.put(key, value := compute())
            self.store.clear_scratch()
        return value

    def intact(self, groups: Sequence[Sequence[OutputFile] | None]) -> list[bool]:
        """Return for each group of an earlier run's files whether all are unchanged, and note where each is now."""
        published = self.results.get(_PUBLISHED, dict[str, str]) or {}
        files = [file for group in groups for file in group or ()]
        for file in files:
            file.location = f"../../{published[file.key]}" if file.key in published else file.key
        tasks = [partial(_if_intact, self.files, file.location, file.checksum) for file in files]
        if sum(file.size for file in files) < _CHECKED_IN_DRIVER:
            found = {location for some in thread_map(lambda task: task(), tasks) for location in some}
        else:
            found = set(self.execute(tasks))
        return [group is not None and all(file.location in found for file in group) for group in groups]

    def publish(self, out: Output, files: dict[str, OutputFile], texts: dict[str, str]) -> None:
        """Put the output in place. Its data files leave the cache, and the next run looks for them where they are."""
        out.publish(files, texts)
        self.results.put(_PUBLISHED, {file.key: path for path, file in files.items()})

    def repairing_the_cache(self, attempt: Callable[[], Value]) -> Value:
        """Call `attempt`. If it meets a damaged cache, delete all that is damaged and call it once more."""
        try:
            return attempt()
        except CacheDamaged:
            log.warning("Part of the cache is damaged or gone. Rebuilding that part.")
        chunks = chunked(sorted(self.store.prefixes()), self.executor.workers)
        list(self.execute(partial(self.files.remove_damaged, prefixes) for prefixes in chunks))
        self.results.forget()
        try:
            return attempt()
        except CacheDamaged as damaged:
            raise CorpusmillError(
                f"{damaged} was damaged while this run used it. Check the disk, and run again."
            ) from None

    def with_plan(self, plan: Plan) -> "Run":
        return replace(self, plan=plan)


def _if_intact(store: DiskStore, location: str, checksum: str | None) -> list[str]:
    return [location] if store.checksum(location) == checksum else []


@contextmanager
def session(
    plan: Plan,
    out: Output,
    inputs: Sequence[InputFile],
    *,
    engine: str = "local",
    workers: int | None,
    memory: str | int | None,
    progress: Progress,
    isolated: bool = False,
    extra_memory: int = 0,
) -> Iterator[Run]:
    """Lock the output and start the workers. At the end, delete what the run did not use from the cache.

    With `isolated`, even a single worker is a child process wherever a crash is at all likely. `extra_memory` is what
    a worker needs besides the stages' models.
    """
    if engine not in ENGINES:
        raise RecipeError(f'there is no engine "{engine}". {suggest(engine, ENGINES)}')
    for_models, gpus = extra_memory + plan.memory(), list[str]()
    if engine == "ray":
        require_extra("ray", "ray")
        fitting = count_workers(workers, memory, WORTH_A_POOL, for_models, beside=ray_start.RAY_MEMORY)
    else:
        input_bytes = sum(file.size for file in inputs)
        fitting = count_workers(workers, memory, input_bytes, for_models)
        if any(step.stage.wants_gpu for step in plan.steps) and count_workers(workers, memory, input_bytes, 0) > 1:
            own = {step.stage.label: step.stage.memory() for step in plan.steps if not step.stage.wants_gpu}
            on_cores = min(for_models, extra_memory + sum(own.values()))
            fitting, gpus = share_with_gpus(local_gpus(), workers, memory, input_bytes, for_models, on_cores)
    try:
        with out.locked(on_one_machine=engine == "local" or not ray_start.has_cluster()), ExitStack() as stack:
            executor: Executor = Inline()
            if engine == "ray":
                executor = _ray(stack, plan, out, workers, fitting, for_models)
            elif (
                fitting > 1
                or gpus
                or (isolated and _may_crash(plan, inputs) and has_room_for_a_child(memory, for_models))
            ):
                executor = stack.enter_context(closing(Pool(fitting, gpus=gpus)))
            run = Run(plan, out.store, PhaseResults(out.store), executor, progress, out.state)
            try:
                yield run
            except BaseException as error:
                if isinstance(out.folder, Path) or not isinstance(error, KeyboardInterrupt | StorageError):
                    with suppress(OSError, CorpusmillError):  # the store may be what failed
                        run.results.save()
                raise
            run.results.delete_unused(out.store)
    except OSError as error:
        raise CorpusmillError(f"{_explained(error, out)} Finished work is kept.") from error


def _may_crash(plan: Plan, inputs: Sequence[InputFile]) -> bool:
    return (
        sum(file.size for file in inputs) >= WORTH_A_POOL
        or any(":" in step.stage.recipe_name for step in plan.steps)  # a user's own
        or readers.may_crash(inputs, [pipeline.options for pipeline in plan.pipelines.values()])
    )


def _ray(stack: ExitStack, plan: Plan, out: Output, most: int | None, fitting: int, for_models: int) -> Executor:
    joins = ray_start.has_cluster()
    modules = {"corpusmill.pipeline", *(type(step.stage).__module__ for step in plan.steps)}
    site = Site.here(modules, out.store.folder if isinstance(out.folder, Path) else None, keeps_home=not joins)
    stack.enter_context(redirect_stdout(sys.stderr))  # where Ray prints its warnings
    stack.enter_context(ray_start.joined() if joins else ray_start.started(fitting))
    from corpusmill.engine.workers.ray_engine import RayExecutor

    needs = {"most": most, "memory": WORKER_MEMORY + for_models} if joins else {"most": None, "memory": None}
    wants_gpus = any(step.stage.wants_gpu for step in plan.steps)
    return stack.enter_context(closing(RayExecutor(site, wants_gpus=wants_gpus, **needs)))


def _explained(error: OSError, out: Output) -> str:
    if error.errno in _FULL:
        where = error.filename or (out.folder if isinstance(out.folder, Path) else "the temporary folder")
        return f"the disk is full, at {where} ({error.strerror}). Make room and run again."
    if error.errno in _FORBIDDEN and str(error.filename).startswith(str(out.folder)):
        return f"cannot write to {error.filename} ({error.strerror}). Allow that, or choose another output."
    return f"{error}. Fix that and run again."
