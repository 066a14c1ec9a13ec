"""corpusmill run"""

import sys
from typing import Annotated, Any

import typer

from corpusmill.cli.inspecting import AsJson, inert, print_json
from corpusmill.errors import RecipeError

DAMAGED, INTERRUPTED = 3, 130


def run(
    recipe: Annotated[str, typer.Argument(help="A recipe file, or a preset such as web.")],
    inputs: Annotated[list[str] | None, typer.Argument(help="For a preset: files, folders, globs or URLs.")] = None,
    output: Annotated[str | None, typer.Option("--output", "-o", help="The output folder, or an s3:// URL.")] = None,
    workers: Annotated[int | None, typer.Option(help="By default, one for each core.")] = None,
    memory: Annotated[str | None, typer.Option(help="Such as 4GB. The workers shrink to fit.")] = None,
    settings: Annotated[list[str] | None, typer.Option("--set", help="Such as minhash.threshold=0.8.")] = None,
    engine: Annotated[
        str, typer.Option(help="local, or ray: the cluster at RAY_ADDRESS, else one started here.")
    ] = "local",
    allow_damaged: Annotated[bool, typer.Option("--allow-damaged", help="Exit 0 despite damaged files.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a recipe, or a preset on some input."""
    from corpusmill import api
    from corpusmill.cli.display import Bars, print_summary

    changes = dict(map(parse_setting, settings or ()))
    try:
        with Bars() as bars:
            summary = api.run(
                recipe,
                inputs or (),
                output=output,
                workers=workers,
                memory=memory,
                engine=engine,
                settings=changes,
                progress=bars,
                isolated=True,
            )
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to resume.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    if as_json:
        sections = {key: section.record for key, section in summary.sections.items()}
        print_json(summary.counts() | sections | {"output": summary.output, "seconds": summary.seconds})
    else:
        print_summary(summary)
    for file, cause in summary.damaged.items():
        print(inert(f"{file} is damaged: {cause}. Its whole records were kept."), file=sys.stderr)
    if summary.damaged and not allow_damaged:
        print("Replace the damaged files and run again, or accept them with --allow-damaged.", file=sys.stderr)
        raise typer.Exit(DAMAGED)


def parse_setting(written: str) -> tuple[str, Any]:
    from corpusmill.recipe.yaml_file import parse_yaml

    key, equals, value = written.partition("=")
    if not equals:
        raise RecipeError(f"--set {written}: write it as stage.option=value.")
    return key.strip(), parse_yaml(value, f"--set {key}")[0]
