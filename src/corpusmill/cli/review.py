"""Defines the `review` command."""

import getpass
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpusmill.cli.options import Language, Out
from corpusmill.cli.printing import print_json, say
from corpusmill.errors import RecipeError

if TYPE_CHECKING:
    from corpusmill.audit.review.figures import Figures


def review(
    output: Out,
    sample: Annotated[int, typer.Option(min=1, max=2000, help="How many documents to label.")] = 100,
    reviewer: Annotated[
        str | None,
        typer.Option(help="Your name (by default your login). With --export or --json: use only this person's labels."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The local port of the page. 0 picks a free one.")] = 0,
    language: Language = None,
    export: Annotated[Path | None, typer.Option(help="Write the labels to this .jsonl or .csv file, and exit.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results so far as JSON, and exit.")] = False,
) -> None:
    """Label a sample of kept and removed documents in your browser."""
    from corpusmill.audit import pages
    from corpusmill.audit.published import Published
    from corpusmill.audit.report import report
    from corpusmill.audit.review.export import export as write
    from corpusmill.audit.review.figures import saved_figures, stale_note
    from corpusmill.audit.review.labels import Labels
    from corpusmill.audit.review.server import ReviewServer

    pages.check_language(language)
    run = Published(output)
    if export or as_json:
        matched = Labels(run).matched()
        if reviewer and reviewer not in matched.stale:
            names = ", ".join(sorted(matched.stale)) or "none yet"
            raise RecipeError(f"--reviewer {reviewer}: {output} has no labels under that name. Reviewers: {names}.")
        matched = matched.by(reviewer) if reviewer else matched
        if not export:
            return print_json(saved_figures(run, matched))
        if stale := sum(matched.stale.values()):
            say(stale_note(stale))
        say(f"Wrote {write(run, matched.labelled, export):,} labels to {export}.")
        return say(f"To train on them: corpusmill train classifier {export} -o quality.npz")
    with ReviewServer(run, reviewer or _login(), sample, port, language) as server, suppress(KeyboardInterrupt):
        count = len(server.session.documents)
        say(f"Open {server.url} to label {count} documents. Ctrl-C stops; each label is saved at once.")
        sys.stdout.flush()
        server.serve_forever()
    say()
    _print(saved_figures(Published(output)))
    report(output, language=language)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "reviewer"


def _print(found: "Figures") -> None:
    from corpusmill.audit.review.figures import stale_note
    from corpusmill.audit.wording import percent

    say(f"Documents reviewed: {found.reviewed:,}.")
    if found.stale:
        say(stale_note(found.stale))
    for words, own in (("Bad among the kept", found.kept_but_bad), ("Good among the removed", found.removed_but_good)):
        if own:
            say(f"{words}: {percent(own.share)} (95% interval {percent(own.low)} to {percent(own.high)}).")
    for words, pairs in (("between reviewers", found.between_reviewers), ("with the judge", found.with_judge)):
        if pairs:
            kappa = "" if pairs.kappa is None else f", kappa {pairs.kappa:.2f}"
            say(f"Agreement {words}: {percent(pairs.share)} of {pairs.pairs:,} pairs{kappa}.")
