"""Defines and parses the arguments and options that several commands share."""

from contextlib import suppress
from typing import Annotated, Any

import typer

from corpusmill.errors import RecipeError

RecipeOrPreset = Annotated[str, typer.Argument(help="A recipe file, or a preset such as web.")]
Inputs = Annotated[list[str] | None, typer.Argument(help="With a preset: the input files, folders, globs or URLs.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        help="Override an option of the recipe, as in minhash.threshold=0.8. May be repeated.",
        metavar="KEY=VALUE",
    ),
]
Workers = Annotated[int | None, typer.Option(help="The number of worker processes. By default, one for each core.")]
Memory = Annotated[
    str | None, typer.Option(help="A limit for all processes together, such as 4GB. Fewer workers start if need be.")
]
Out = Annotated[str, typer.Argument(help="The output folder of a finished run.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Language = Annotated[
    str | None, typer.Option("--lang", help="The page's language: en or ko. By default, the browser's.")
]


def parse_setting(written: str) -> tuple[str, Any]:
    from corpusmill.formats.remote import scrubbed
    from corpusmill.recipe.yaml_file import parse_yaml

    key, equals, value = written.partition("=")
    if not equals:
        raise RecipeError(f"--set {scrubbed(written)}: write it as stage.option=value.")
    return key.strip(), parse_yaml(value, f"--set {key}")[0]


def amount(option: str, written: str | None) -> int | None:
    from corpusmill.text.amounts import parse_amount

    try:
        return None if written is None else parse_amount(written)
    except ValueError as error:
        raise RecipeError(f"{option} {error}.") from None


def share(option: str, written: str | None) -> float | None:
    from corpusmill.text.amounts import parse_share

    if written is None:
        return None
    with suppress(ValueError):
        if (found := parse_share(written)) <= 1:
            return found
    raise RecipeError(f"{option} is {written!r}, but should be a share, such as 0.2 or 20%.")
