"""corpusmill find"""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from corpusmill.cli.inspecting import AsJson
from corpusmill.errors import RecipeError


def find(
    output: Annotated[str, typer.Argument(help="The output folder of a finished run.")],
    phrase: Annotated[str | None, typer.Argument(help="Matched exactly, case and all.")] = None,
    index: Annotated[
        bool, typer.Option("--index", help="First build suffix arrays in work/, for instant answers.")
    ] = False,
    longest: Annotated[bool, typer.Option("--longest", help="Find the phrase's longest part that occurs.")] = False,
    limit: Annotated[int, typer.Option(min=0, help="Places to show.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Count and locate a string in a corpus."""
    from corpusmill import search

    if index:
        search.build_index(output)
    if phrase is None:
        if not index:
            raise RecipeError('give a phrase, as in: corpusmill find out "a phrase"')
        return
    found = (search.longest_match if longest else search.find)(output, phrase, limit=limit)
    if as_json:
        return print(json.dumps(asdict(found), ensure_ascii=False))
    print(f"{found.phrase!r} occurs {found.count:,} times in {found.documents:,} documents.")
    for hit in found.hits:
        print(f"{hit.origin} at {hit.offset}: {hit.context!r}")  # quoted, so that control characters stay text
