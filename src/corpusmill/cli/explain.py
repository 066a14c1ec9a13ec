"""Defines the command `corpusmill explain`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from corpusmill.cli.options import AsJson, Out
from corpusmill.cli.printing import marked, print_json, say

if TYPE_CHECKING:
    from corpusmill.audit.explain import Explanation, Measure


def explain(
    output: Out,
    document: Annotated[
        str, typer.Argument(help="The document's id, URL, origin (such as web/a.jsonl#7), or file name.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show why one document was kept or removed, stage by stage."""
    from corpusmill.audit.explain import explain

    found = explain(output, document)
    if as_json:
        return print_json(found)
    for explanation in found:
        _print(explanation)
    if found[1:]:
        say(f"{len(found)} documents are shown. To see one alone, give its origin.")


def _print(found: "Explanation") -> None:
    from corpusmill.audit.wording import figure, measured

    outcome = f"kept, in {found.fate}"
    if removal := found.removal:
        is_date = any(each.is_date and each.value == removal["value"] for each in found.stages[-1].measures)
        numbers = [f"{k} {measured(removal[k], is_date)}" for k in ("value", "limit") if removal[k] is not None]
        about = ", ".join(filter(None, [*numbers, removal["detail"]]))
        outcome = f"removed by {removal['stage']}: {removal['reason']}" + (f" ({about})" if about else "")
    for name, value in (("id", found.id), ("origin", found.origin), ("url", found.url), ("outcome", outcome)):
        if value:
            say(f"{name:8}{value}")
    is_blank = found.removal and (found.removal["stage"] == "read" or found.removal["reason"] == "empty")
    lacking = "(none was found)" if is_blank else "(not available: it was erased, or work/ was deleted)"
    say(f"{'text':8}{found.text or lacking}")
    say()
    for stage in found.stages:
        edit = "" if stage.bytes_after is None else f", leaving {stage.bytes_after:,} bytes"
        if stage.bytes_before is not None:
            edit = f", edited from {stage.bytes_before:,} to {stage.bytes_after:,} bytes"
        say(f"{stage.stage}: {'passed' if stage.verdict == 'passed' else f'REMOVED as {stage.verdict}'}{edit}")
        for measure in stage.measures:
            if measure.value or measure.at_least is not None or measure.at_most is not None:
                say(f"    {measure.name:32}{_against_limits(measure)}")
        if stage.edits:
            say(f"    {marked(stage.edits)}")
    if twin := found.twin:
        say()
        say(f"It is a duplicate of {twin.id} ({twin.origin}), with similarity {figure(twin.similarity)}.")
        say(f"    {marked(twin.differences) or twin.text or '(not in this corpus)'}")
    if found.copies:
        say()
        say(f"Removed as duplicates of it: {', '.join(found.copies)}.")
    say()


def _against_limits(measure: "Measure") -> str:
    from corpusmill.audit.wording import measured

    if isinstance(measure.value, str):
        return measure.value
    figure = partial(measured, is_date=measure.is_date)
    low, high = measure.at_least, measure.at_most
    limits = [
        f"{words} {figure(limit)}" for words, limit in (("at least", low), ("at most", high)) if limit is not None
    ]
    broken = (low is not None and measure.value < low) or (high is not None and measure.value > high)
    return f"{figure(measure.value):12}{', '.join(limits)}{'  <- fails' * broken}".rstrip()
