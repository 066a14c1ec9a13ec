"""Defines the command `corpusmill check`."""

import typer

from corpusmill.cli.options import AsJson, Memory, Out, Workers
from corpusmill.cli.printing import print_json, say

_WORDS = {"passed": "ok", "failed": "FAILED", "waived": "waived"}


def check(
    output: Out,
    workers: Workers = None,
    memory: Memory = None,
    as_json: AsJson = False,
) -> None:
    """Check that a corpus is ready to release.

    Reads the published files, and looks for duplicates, personal data, benchmark leaks, licence problems and more.
    Exits 1 if an item fails, and says how to fix it.
    """
    from corpusmill.audit.gate import check
    from corpusmill.cli.display import Bars

    with Bars() as bars:
        checked = check(output, workers=workers, memory=memory, progress=bars)
    if as_json:
        print_json(checked)
    else:
        for number, result in enumerate(checked.items, 1):
            say(f"{number} {_WORDS[result.status]:7}{result.item:18}{result.finding}")
            if result.cure:
                say(f"{'':27}{f'Waived: {result.waiver}' if result.waiver else f'Fix: {result.cure}'}")
        say()
        if failed := [result.item for result in checked.items if result.status == "failed"]:
            say(f"Not ready to release: {len(failed)} of {len(checked.items)} items failed.")
            say(f"To waive an item, add this to the recipe and rerun: check: {{waive: {{{failed[0]}: REASON}}}}")
        else:
            say("Ready to release.")
    raise typer.Exit(0 if checked.passed else 1)
