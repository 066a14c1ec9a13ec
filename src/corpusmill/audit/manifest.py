"""The machine-readable records: manifest.json for the corpus, and run.json for what differs between runs."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Any

from corpusmill.audit.summary import Summary
from corpusmill.engine.job import Outcome
from corpusmill.engine.keys import library_version, library_versions
from corpusmill.recipe.model import Recipe

FORMAT_VERSION = 1  # of the corpus, the ledger and the measures


def manifest(recipe: Recipe, outcome: Outcome, summary: Summary, card: str) -> str:
    steps = [step for chain in outcome.plan.chains.values() for step in chain.steps]
    described = {"path": "README.md", "bytes": len(card.encode()), "sha256": hashlib.sha256(card.encode()).hexdigest()}
    return _record(
        recipe=recipe.resolved(),
        libraries=library_versions(),
        models={name: sha256 for step in steps for name, sha256 in step.stage.models().items()},
        inputs=[
            {"source": file.source, "path": file.name, "bytes": file.size, "sha256": file.sha256}
            for file in outcome.inputs
        ],
        outputs=[*_outputs(outcome, "corpus/"), described],
        counts=summary.counts(),
    )


def run_record(outcome: Outcome, summary: Summary, workers: int) -> str:
    return _record(
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(summary.seconds, 3),
        workers=workers,
        computing_seconds={stage: round(seconds, 4) for stage, seconds in outcome.seconds.items()},
        outputs=[*_outputs(outcome, "audit/"), *({"path": f"{stage}.json"} for stage in summary.reports)],
    )


def reports(summary: Summary) -> dict[str, str]:
    return {
        f"audit/{stage}.json": json.dumps(report, ensure_ascii=False) + "\n"
        for stage, report in summary.reports.items()
    }


def _outputs(outcome: Outcome, folder: str) -> list[dict[str, Any]]:
    return [
        {"path": path.removeprefix(folder), "rows": file.rows, "bytes": file.size, "sha256": file.sha256}
        for path, file in outcome.outputs.items()
        if path.startswith(folder)
    ]


def _record(**fields: Any) -> str:
    header = {"format_version": FORMAT_VERSION, "corpusmill": library_version("corpusmill")}
    return json.dumps(header | fields, indent=2, ensure_ascii=False) + "\n"
