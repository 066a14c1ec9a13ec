"""Counts the workers that fit the machine and the memory limit."""

import glob
import math
import os
import re
from collections.abc import Sequence
from itertools import islice

import psutil

from corpusmill.engine.workers.quotas import core_quota, memory_quota
from corpusmill.errors import RecipeError

DRIVER_MEMORY, WORKER_MEMORY = 300 << 20, 600 << 20
WORTH_A_POOL = 4 << 20  # bytes of input; less is done before the workers have started
_FEW_FILES = 200
_PLAIN_FORMAT = re.compile(r"\.(?:jsonl?|csv|tsv|parquet|warc|wet|html|txt)(?:\.gz|\.zst)?$")  # read without a child
_SIZE = re.compile(r"(\d+(?:\.\d+)?) ?([MGT])(I?)B?", re.IGNORECASE)


def parse_size(written: str | int) -> int:
    if isinstance(written, int):
        return written
    if not (size := _SIZE.fullmatch(written.strip())):
        raise RecipeError(f'cannot read the size "{written}". Write it as in 4GB or 800MiB.')
    return int(float(size[1]) * (1024 if size[3] else 1000) ** ("MGT".index(size[2].upper()) + 2))


def count_workers(
    workers: int | None, memory: str | int | None, input_bytes: int, for_models: int, beside: int = 0
) -> int:
    """Return how many workers fit. A single one may be the driver. `beside` is the memory of other processes."""
    if workers is not None and workers < 1:
        raise RecipeError(f"--workers is {workers}, but should be at least 1.")
    each = WORKER_MEMORY + for_models
    limit = _available_memory() if memory is None else parse_size(memory)
    if memory is not None and limit < each + beside:
        raise RecipeError(
            f"--memory {memory} is too little. One worker needs {(each + beside >> 20) + bool(for_models)}MiB."
        )
    wanted = workers or (cores() if input_bytes >= WORTH_A_POOL else 1)
    return max(1, min(wanted, (limit - DRIVER_MEMORY - beside) // each))


def looks_small(paths: Sequence[str]) -> bool:
    """Guess, before any input is listed, that a run needs no worker process. A wrong guess costs only time."""
    matches = (match for path in paths for match in glob.iglob(f"{path}/**" if os.path.isdir(path) else path))
    files = list(islice(matches, _FEW_FILES))
    is_plain = all(os.path.isfile(file) and _PLAIN_FORMAT.search(file) for file in files)
    return 0 < len(files) < _FEW_FILES and is_plain and sum(map(os.path.getsize, files)) < WORTH_A_POOL


def has_room_for_a_child(memory: str | int | None, for_models: int) -> bool:
    return memory is None or parse_size(memory) >= DRIVER_MEMORY + WORKER_MEMORY + for_models


def share_with_gpus(
    gpus: list[str], workers: int | None, memory: str | int | None, input_bytes: int, for_models: int, on_cores: int
) -> tuple[int, list[str]]:
    """Return how many workers fit, and the GPUs that get a process of their own to hold the models.

    `on_cores` is the part of `for_models` that the workers then still need. If there is memory for no such process, or
    one worker is enough, a single worker uses the first GPU itself.
    """
    if not gpus:
        return count_workers(workers, memory, input_bytes, for_models), []
    limit, holder = _available_memory() if memory is None else parse_size(memory), WORKER_MEMORY + for_models
    with_a_worker_each = (limit - DRIVER_MEMORY) // (holder + WORKER_MEMORY + on_cores)
    if with_a_worker_each < 1 or (most := count_workers(workers, memory, input_bytes, on_cores)) == 1:
        return 1, []
    used = gpus[: min(with_a_worker_each, most)]
    return count_workers(workers, memory, input_bytes, on_cores, beside=len(used) * holder), used


def cores() -> int:
    """Return how many cores this process can keep busy."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, math.ceil(min(visible, core_quota())))


def _available_memory() -> int:
    return int(min(psutil.virtual_memory().available, memory_quota()))  # psutil reports the host's
