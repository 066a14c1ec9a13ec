"""The release gate. It inspects the published files, and takes the recipe's word only for what was intended."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from corpusmill.audit.gate import items
from corpusmill.audit.gate.inspection import inspect
from corpusmill.audit.published import Published
from corpusmill.engine.storage.store import CacheDamaged
from corpusmill.engine.workers.tasks import Progress
from corpusmill.errors import CorpusmillError
from corpusmill.formats.paths import PathLike
from corpusmill.recipe.gate import ITEMS


@dataclass
class Result:
    item: str
    status: Literal["passed", "failed", "waived"]
    finding: str
    cure: str | None
    waiver: str | None


@dataclass
class Checked:
    passed: bool
    items: list[Result]


def check(
    output: PathLike, *, workers: int | None = None, memory: str | int | None = None, progress: Progress | None = None
) -> Checked:
    """Whether a finished run's corpus is fit to publish and train on."""
    run, results = Published(output), []
    try:
        with tempfile.TemporaryDirectory(prefix="corpusmill-", dir=_room_for_a_copy(run)) as scratch:
            seen = inspect(run, Path(scratch), workers, memory, progress or Progress())
    except CacheDamaged:
        raise CorpusmillError(f"{run.name}/work changed during the check. Check again once no run uses it.") from None
    waivers = run.manifest["recipe"].get("check", {}).get("waive", {})
    for item in ITEMS:
        finding, cure = items.judge(item, run, seen)
        waiver = waivers.get(item) if cure else None
        results.append(Result(item, "waived" if waiver else "failed" if cure else "passed", finding, cure, waiver))
    return Checked(all(result.status != "failed" for result in results), results)


def _room_for_a_copy(run: Published) -> Path | None:
    """The cache if it is there: the temporary folder may be small, and the next run sweeps up after a killed check."""
    cache = Path(run.path("work/cache"))
    if not (run.is_local and os.access(cache, os.W_OK)):
        return None
    (cache / "partial").mkdir(exist_ok=True)
    return cache / "partial"
