"""Runs a recipe on a sample, and forecasts the whole run."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpusmill.audit.preview.sample import InputSample, draw
from corpusmill.audit.preview.trial import Trial, trial, without_paid
from corpusmill.audit.profile.model import Dropped, Edit
from corpusmill.audit.summary import Summary
from corpusmill.engine.plan import Plan
from corpusmill.engine.run import Output
from corpusmill.engine.workers import Progress, count_workers, parse_size
from corpusmill.errors import RecipeError
from corpusmill.formats.files import InputFile
from corpusmill.formats.paths import OneOrMorePaths, PathLike
from corpusmill.mixing.tokens.job import check_tokens
from corpusmill.pipeline import plan_and_inputs
from corpusmill.recipe.model import Recipe
from corpusmill.recipe.settings import recipe_from

SAMPLE = "24MB"
_WARM_UP = 100_000  # bytes of text
_IMPORT_SECONDS = 0.7  # in the driver, and again in the workers
_GAIN_PER_WORKER = 0.8  # of each after the first


@dataclass
class Forecast:
    """A forecast estimates the size, time and cost of a run on the whole input."""

    records: int
    kept: int
    kept_before_deduplication: float  # the share that no rule or model removes
    text_bytes: int
    tokens: int
    tokens_are_counted: bool  # in the sample, by the recipe's tokenizer
    seconds: float
    workers: int
    disk: dict[str, int]  # bytes of corpus, audit and work
    paid: dict[str, dict[str, float | None]]  # by stage: calls, input_tokens, output_tokens and dollars


@dataclass
class Preview:
    """A preview holds what a recipe did to a sample, and the forecast that follows from that."""

    sampled_share: float  # of the input's bytes
    sample: Summary
    dropped: list[Dropped]
    edits: dict[str, list[Edit]]
    forecast: Forecast
    caveats: list[str]


def preview(
    recipe: PathLike | Recipe,
    inputs: OneOrMorePaths = (),
    *,
    sample: str | int = SAMPLE,
    paid: bool = False,
    workers: int | None = None,
    memory: str | int | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Preview:
    """Return what the recipe does to a sample of its input, and a forecast for all of it.

    It writes nothing, and calls no paid model unless `paid` is set. `workers` and `memory` are those of the real run.
    """
    started = time.perf_counter()
    recipe = recipe_from(recipe, inputs, settings)
    if (size := parse_size(sample)) < _WARM_UP:
        raise RecipeError(f"--sample {sample} is too small to say anything. Give at least 1MB.")
    with tempfile.TemporaryDirectory(prefix="corpusmill-") as name:
        scratch = Path(name)
        out = Output(str(recipe.output or scratch / "out"), recipe.folder)
        whole, found = plan_and_inputs(recipe, out)
        files, for_tokens = found.files, check_tokens(recipe, whole)
        if paid:
            whole.check_stages()
        total = sum(file.size for own in files.values() for file in own)
        workers = count_workers(workers, memory, total, whole.memory() + for_tokens)
        free, left_out = without_paid(whole)
        # Kernels load in the first run on next to nothing, and the second shows what any run costs, however small.
        small = _samples(recipe, whole, files, _WARM_UP, scratch / "small")
        trial(recipe, free, whole, small, scratch / "cold")
        start_up = _IMPORT_SECONDS * min(workers, 2) + time.perf_counter() - started
        fixed = trial(recipe, free, whole, small, scratch / "warm")
        samples = _samples(recipe, whole, files, size, scratch / "sample")
        state = out.state if paid and recipe.output else None  # the real run then need not pay for these again
        tried = trial(recipe, whole if paid else free, whole, samples, scratch / "run", state, progress)
    stood_for = sum(own.stands_for for own in samples.values())
    forecast = _forecast(tried, samples, start_up, fixed.seconds, workers)
    profile, caveats = tried.findings.survey, _caveats(recipe, whole, samples, [] if paid else left_out)
    cut = {f"{source}/{name}" for source, own in samples.items() for name in own.cut}
    caveats += [f"{file} is damaged: {cause}." for file, cause in tried.summary.damaged.items() if file not in cut]
    return Preview(stood_for / total if total else 1, tried.summary, profile.dropped, profile.edits, forecast, caveats)


def _samples(
    recipe: Recipe, plan: Plan, files: dict[str, list[InputFile]], size: int, folder: Path
) -> dict[str, InputSample]:
    """Return a sample of each source. All get the same size, since each has its own stages to judge."""
    return {
        source: draw(files[source], plan.pipelines[source].options, size // len(recipe.sources), folder / str(k))
        for k, source in enumerate(recipe.sources)
    }


def _forecast(tried: Trial, samples: dict[str, InputSample], start_up: float, fixed: float, workers: int) -> Forecast:
    profile, totals = tried.findings.survey, defaultdict[str, float](float)
    for source, stages in tried.summary.funnel.items():
        facts, scale = profile.sources[source], samples[source].scale
        as_copies = sum(stage.removed for stage in stages if stage.stage in profile.copies_by_threshold)
        own = {
            "records": stages[0].entered + sum(stage.created for stage in stages),
            "kept": stages[-1].kept,
            "passed": stages[-1].kept + as_copies,
            "bytes": facts.kept_bytes,
            "tokens": facts.kept_bytes / tried.findings.bytes_per_token[source],
            "text": max(facts.bytes_after.values(), default=0),
        }
        for name, value in own.items():
            totals[name] += value * scale
        totals["sampled_text"] += own["text"]
    scale = totals["text"] / totals["sampled_text"] if totals["sampled_text"] else 1
    skipping = sum(sample.skipping_seconds * sample.scale for sample in samples.values())
    working = max(tried.seconds - fixed, 0) * scale + skipping
    return Forecast(
        records=round(totals["records"]),
        kept=round(totals["kept"]),
        kept_before_deduplication=totals["passed"] / max(totals["records"], 1),
        text_bytes=round(totals["bytes"]),
        tokens=round(totals["tokens"]),
        tokens_are_counted=tried.findings.tokens_are_counted,
        seconds=start_up + working / (1 + _GAIN_PER_WORKER * (workers - 1)),
        workers=workers,
        disk={folder: round(size * scale) for folder, size in tried.disk.items()},
        paid=tried.paid,
    )


def _caveats(recipe: Recipe, plan: Plan, samples: dict[str, InputSample], left_out: list[str]) -> list[str]:
    caveats = []
    if any(sample.scale > 1 for sample in samples.values()):
        caveats.append(
            "A sample understates duplicates, since it seldom has both documents of a pair. "
            "If the recipe deduplicates, the real run will keep less."
        )
        caveats += [
            f"{step.label} keeps a fixed amount, which will be a smaller share of the whole input."
            for step in plan.steps
            if step.stage.keeps_fixed_amount
        ]
    if recipe.mix:
        caveats.append("The forecasts ignore `mix`, and count every kept document once.")
    if any(pipeline.reference for pipeline in plan.pipelines.values()):
        caveats.append("The earlier corpus that `against` names was not read.")
    for source, sample in samples.items():
        caveats += [f"{source}/{name} could not be read, and is left out." for name in sample.unreadable]
        if sample.unseen > sample.size / 100:
            caveats.append(
                f"Files of {source} can only be read from their start, so {sample.unseen / sample.size:.0%} of it had "
                "no chance to be sampled. Where the sample ends inside a record, that record counts as unreadable."
            )
    if left_out:
        caveats.append(
            f"No paid call was made, so {', '.join(left_out)} did not run, and the forecasts leave out their effect "
            "and time. To run them on the sample, add --paid."
        )
    return caveats
