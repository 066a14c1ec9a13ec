"""Defines the command `corpusmill diff`."""

from typing import Annotated

import typer

from corpusmill.cli.options import AsJson
from corpusmill.cli.printing import print_json, say


def diff(
    a: Annotated[str, typer.Argument(help="The output folder of the first run.")],
    b: Annotated[str, typer.Argument(help="The output folder of the second run.")],
    limit: Annotated[int, typer.Option(min=0, help="How many document ids to list for each kind of change.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Show which documents differ between two runs, and why."""
    from corpusmill.audit.diff import diff
    from corpusmill.audit.wording import shortened

    found = diff(a, b, limit=limit)
    if as_json:
        return print_json(found)
    for change in found.changes:
        say(f"{change.name}: {shortened(change.before, 100)} -> {shortened(change.after, 100)}")
    say("" if found.changes else "The runs have the same recipe and input.")
    for move in found.moves:
        transition = f"{move.after}, with a changed text" if move.edited else f"{move.before} -> {move.after}"
        say(f"{move.documents:>9,}  {move.source}: {transition}")
        say(f"{'':11}caused by {', '.join(change.name for change in move.causes) or 'nothing in the manifests'}")
        for id in move.ids:
            say(f"{'':13}{id}")
    say(f"{sum(move.documents for move in found.moves):,} documents changed, and {found.unchanged:,} did not.")
    if found.moves and limit:
        say(f"To see one with its URL and text, run: corpusmill explain {b} ID")
