"""Defines the command `corpusmill report`."""

from typing import Annotated

import typer

from corpusmill.cli.options import Out
from corpusmill.cli.printing import say

KeptLanguage = Annotated[
    str | None,
    typer.Option("--lang", help="The report's language: en, ko, or auto for the browser's. Later runs keep it."),
]


def report(output: Out, language: KeptLanguage = None) -> None:
    """Rebuild audit/report.html, with the latest review labels."""
    from corpusmill.audit.report import report

    say(report(output, language=language))
