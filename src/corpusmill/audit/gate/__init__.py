"""The release gate. It inspects the published files, and takes the recipe's word only for what was intended."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from corpusmill.audit.gate import items
from corpusmill.audit.gate.inspection import inspect
from corpusmill.audit.published import PathLike, Published
from corpusmill.engine.tasks import Progress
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
    work = Path(run.path("work"))  # a copy of the text is spooled, which the temporary folder may have no room for
    with tempfile.TemporaryDirectory(prefix="check-", dir=work if run.is_local and _is_ours(work) else None) as scratch:
        seen = inspect(run, Path(scratch), workers, memory, progress or Progress())
    waivers = run.manifest["recipe"].get("check", {}).get("waive", {})
    for item in ITEMS:
        finding, cure = items.judge(item, run, seen)
        waiver = waivers.get(item) if cure else None
        results.append(Result(item, "waived" if waiver else "failed" if cure else "passed", finding, cure, waiver))
    return Checked(all(result.status != "failed" for result in results), results)


def _is_ours(work: Path) -> bool:
    return (work / "cache").is_dir() and os.access(work, os.W_OK)
