"""Defines the command `corpusmill run`."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

import typer

from corpusmill.cli.options import AsJson, Inputs, Memory, RecipeOrPreset, Settings, Workers, parse_setting
from corpusmill.cli.printing import print_json, warn
from corpusmill.garbage import never_collected

DAMAGED = 3


def run(
    recipe: RecipeOrPreset,
    inputs: Inputs = None,
    output: Annotated[str | None, typer.Option("--output", "-o", help="The output folder, or an s3:// URL.")] = None,
    workers: Workers = None,
    memory: Memory = None,
    settings: Settings = None,
    engine: Annotated[
        str, typer.Option(help="Where to run: local, or ray (the cluster at RAY_ADDRESS, or else a new one here).")
    ] = "local",
    allow_damaged: Annotated[
        bool, typer.Option("--allow-damaged", help="Exit with status 0 even if some input files are damaged.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Curate documents with a recipe file, or with a preset and input files.

    Example: corpusmill run web 'crawl/*.warc.gz' -o out

    The kept documents go to OUTPUT/corpus, and the ledger of removed ones and the report to OUTPUT/audit. Running the
    same command again resumes it, and recomputes only what has changed.
    """
    with _head_start(engine, memory, inputs or []):
        with nullcontext() if "corpusmill.api" in sys.modules else never_collected():
            from corpusmill import api
            from corpusmill.cli.display import print_summary, resumable

        changes = dict(map(parse_setting, settings or ()))
        with resumable() as bars:
            summary = api.run(
                recipe, inputs or (), output=output, workers=workers, memory=memory, engine=engine, settings=changes,
                progress=bars, isolated=True,
            )  # fmt: skip
    if as_json:
        sections = {key: section.record for key, section in summary.sections.items()}
        print_json(summary.counts() | sections | {"output": summary.output, "seconds": summary.seconds})
    else:
        print_summary(summary)
    for file, cause in summary.damaged.items():
        warn(f"{file} is damaged: {cause}. Its intact records were still read.")
    if summary.damaged and not allow_damaged:
        warn("Replace the damaged files and run again, or accept them with --allow-damaged.")
        raise typer.Exit(DAMAGED)


def _head_start(engine: str, memory: str | None, inputs: list[str]) -> AbstractContextManager[None]:
    """Start the first worker early, unless the run is unlikely to need one or may have no memory for it."""
    from corpusmill.engine.workers import cores, looks_small, spare_worker

    pays = engine == "local" and memory is None and cores() > 1 and "corpusmill.api" not in sys.modules
    return spare_worker() if pays and not looks_small(inputs) else nullcontext()
