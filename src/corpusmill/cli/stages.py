"""Defines the command `corpusmill stages`."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer

from corpusmill.cli.printing import print_json
from corpusmill.errors import RecipeError

Schema = Mapping[str, Any]
_COMMON = ("name", "drop")


def stages(
    name: Annotated[str | None, typer.Argument(help="The stage to describe. By default, all stages.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each stage's JSON schema.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the manual's reference page.")] = False,
) -> None:
    """List the stages and their options."""
    from corpusmill.recipe.entries import no_such_stage
    from corpusmill.stages import BUILT_IN

    if name is not None and name not in BUILT_IN:
        raise RecipeError(no_such_stage(name))
    schemas = {title: stage.model_json_schema() for title, stage in BUILT_IN.items() if name in (None, title)}
    if as_json:
        return print_json(schemas)
    print(*(_page if markdown else _listing)(schemas), sep="\n")


def _listing(schemas: Mapping[str, Schema]) -> Iterator[str]:
    for title, schema in schemas.items():
        yield f"{title}\n  {' '.join(schema['description'].split())}\n"
        for option, default, meaning in _options(schema):
            yield f"  {option}: {default}\n      {meaning}"
        yield ""


def _page(schemas: Mapping[str, Schema]) -> Iterator[str]:
    yield "# Stage reference\n"
    yield "Written by `corpusmill stages --markdown`."
    yield "Every stage also takes `name`, and every filter `drop`: see [Recipes](recipes.md#the-file).\n"
    yield " · ".join(f"[{title}](#{title})" for title in schemas)
    for title, schema in schemas.items():
        role = "*Filter.* " if "drop" in schema["properties"] else ""
        yield f"\n## {title}\n\n{role}{_as_markdown(schema['description'])}"
        if options := [row for row in _options(schema) if row[0] not in _COMMON]:
            yield "\n| Option | Default | Meaning |\n|---|---|---|"
        for option, default, meaning in options:
            yield f"| `{option}` | `{default}` | {_as_markdown(meaning)} |"


def _options(schema: Schema) -> Iterator[tuple[str, str, str]]:
    """Yield each option's name, default and meaning."""
    for option, about in sorted(schema["properties"].items(), key=lambda item: item[0] in _COMMON):
        default = json.dumps(about["default"], ensure_ascii=False) if "default" in about else "(required)"
        meaning, choices = about["description"], list(dict.fromkeys(_choices(about)))
        is_told = all(re.search(rf"\b{choice}\b", f"{default} {meaning}") for choice in choices)
        yield option, default, meaning if is_told else f"{meaning} Choices: {', '.join(choices)}."


def _choices(about: Schema) -> Iterator[str]:
    yield from about.get("enum", ())
    for inner in filter(None, [about.get("items"), *about.get("anyOf", ())]):
        yield from _choices(inner)


def _as_markdown(text: str) -> str:
    """Return the text with signs escaped outside code, so that <RRN> and &amp; show as they are."""
    return re.sub(r"(`[^`]*`)|[<&|*$]", lambda found: found[1] or f"\\{found[0]}", " ".join(text.split()))
