"""Defines the command `corpusmill find`."""

from typing import Annotated

import typer

from corpusmill.cli.options import AsJson, Out
from corpusmill.cli.printing import print_json, say
from corpusmill.errors import RecipeError


def find(
    output: Out,
    phrase: Annotated[
        str | None, typer.Argument(help="The text to find. The match is exact and case-sensitive.")
    ] = None,
    index: Annotated[
        bool, typer.Option("--index", help="Build a suffix array index in work/, so that later searches need no scan.")
    ] = False,
    longest: Annotated[
        bool, typer.Option("--longest", help="Find the longest part of the phrase that the corpus contains.")
    ] = False,
    limit: Annotated[int, typer.Option(min=0, help="How many matches to show.")] = 10,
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
        return print_json(found)
    say(f"{found.phrase!r} occurs {found.count:,} times in {found.documents:,} documents.")
    for hit in found.hits:
        say(f"{hit.origin} at {hit.offset}: {hit.context!r}")
