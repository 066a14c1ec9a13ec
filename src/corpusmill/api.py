"""The two ways to run a recipe from Python: `run` on files, and `curate` in memory."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpusmill.audit.notebook import curated_html
from corpusmill.audit.records import records
from corpusmill.audit.report import add_reviews
from corpusmill.audit.summary import Summary, summarize
from corpusmill.engine.phases import Inputs
from corpusmill.engine.plan import make_plan
from corpusmill.engine.run import Output, Run, session
from corpusmill.engine.workers import Progress
from corpusmill.errors import RecipeError, suggest
from corpusmill.formats import in_memory
from corpusmill.formats.files import refuse_changed
from corpusmill.formats.paths import OneOrMorePaths, PathLike
from corpusmill.garbage import collected_rarely
from corpusmill.mixing.tokens.job import check_tokens
from corpusmill.pipeline import plan_and_inputs, reference_files, run_phases
from corpusmill.recipe.load import check
from corpusmill.recipe.model import Recipe
from corpusmill.recipe.settings import recipe_from
from corpusmill.recipe.yaml_file import Places, preset_names, read_preset

_ONLY_FOR_RUN = ("output", "workers", "memory", "engine", "settings", "progress", "isolated")


@collected_rarely()
def run(
    recipe: PathLike | Recipe,
    inputs: OneOrMorePaths = (),
    *,
    output: PathLike | None = None,
    workers: int | None = None,
    memory: str | int | None = None,
    engine: str = "local",
    settings: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    isolated: bool = False,
) -> Summary:
    """Run a recipe, a recipe file, or a preset on `inputs`.

    Raises `RecipeError` before any work if something is wrong. Damaged files do not raise: they are in
    `Summary.damaged`, and their whole records are in the corpus. One worker works in the calling process; with
    `isolated` it is a child process, so that a document that crashes a native library cannot end the caller.
    """
    started = time.monotonic()
    recipe = recipe_from(recipe, inputs, settings)
    if output is None and recipe.output is None:
        raise RecipeError("there is no output folder. Give one with -o, or as `output` in the recipe.")
    out = Output(os.fspath(recipe.output or ""), recipe.folder) if output is None else Output(os.fspath(output), Path())
    out.check()
    plan, found = plan_and_inputs(recipe, out)
    plan.check_stages()
    for_tokens = check_tokens(recipe, plan)

    def attempt(run: Run) -> Summary:
        outcome = run_phases(run, recipe, found)
        refuse_changed(found.all_files)
        outcome.outputs = out.named(outcome.outputs)
        summary = replace(summarize(outcome), output=out.folder, seconds=time.monotonic() - started)
        run.publish(out, outcome.outputs, records(run, recipe, outcome, summary))
        return summary

    options: dict[str, Any] = {"engine": engine, "workers": workers, "memory": memory, "isolated": isolated}
    with session(
        plan, out, found.all_files, progress=progress or Progress(), extra_memory=for_tokens, **options
    ) as run:
        summary = run.repairing_the_cache(partial(attempt, run))
    add_reviews(str(out.folder))
    return summary


@dataclass(frozen=True)
class Curated:
    """`kept` holds both splits. If the stages hold some out, `validation` has those again."""

    kept: pa.Table
    removed: pa.Table
    validation: pa.Table
    measures: pa.Table
    summary: Summary

    def _repr_html_(self) -> str:
        return curated_html(self.summary, self.kept, self.removed)


@collected_rarely()
def curate(docs: Any, stages: str | Sequence[Any] = (), *, seed: int = 0, **source_options: Any) -> Curated:
    """Run stages, or a preset by name, on documents in memory, in this process.

    `docs` is a list of strings or dicts, an Arrow table, a pandas or Polars frame, or a `datasets.Dataset`.
    `source_options` are those of a recipe's source, such as `text_field` and `kind`.
    """
    if misplaced := [name for name in _ONLY_FOR_RUN if name in source_options]:
        raise RecipeError(
            f'curate has no option "{misplaced[0]}", since it works in memory. Use corpusmill.run for that.'
        )
    if isinstance(stages, str):
        if stages not in preset_names():
            raise RecipeError(f'there is no preset "{stages}"; stages go in a list. {suggest(stages, preset_names())}')
        source_options, stages = {"preset": stages} | source_options, read_preset(stages).get("stages", [])
    written = {"sources": {"docs": {"path": "-", **source_options}}, "stages": stages, "seed": seed}
    plan = make_plan(recipe := check(written, Places("curate", {}), Path()))
    plan.check_stages()
    inputs = Inputs(reference_files(plan), {"docs": in_memory.read(docs, "docs", plan.pipelines["docs"].options)})
    found = (outcome := run_phases(Run.in_memory(plan), recipe, inputs, in_memory=True)).tables
    kept = pa.concat_tables([found["train"], found["validation"]])
    return Curated(kept, found["removed"], found["validation"], found["measures"], summarize(outcome))
