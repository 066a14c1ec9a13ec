"""Progress bars and the closing funnel. Markup is off throughout, so that users' names stay text."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from corpusmill.audit.summary import Summary
from corpusmill.audit.wording import size
from corpusmill.cli.printing import inert, say, warn
from corpusmill.engine.workers import Progress

INTERRUPTED = 130
_LOG_EVERY = 30  # seconds between lines, where standard error is a file
_FIGURE = re.compile(r"[-+$]?[\d.,e+-]*[%xKMBT]?")


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        speed = task.finished_speed or task.speed or 0
        return Text(f"{speed / 1e6:.1f} MB/s" if task.fields["in_bytes"] else f"{speed:.1f}/s")


class Bars(Progress, logging.Handler):
    """Shows a run's phases and the library's notices on standard error."""

    def __init__(self) -> None:
        logging.Handler.__init__(self)
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._words = bars.TextColumn("{task.description}", markup=False), bars.TaskProgressColumn()
        self._figures = _Rate(), bars.TimeRemainingColumn()
        self._bars = bars.Progress(
            *self._words, bars.BarColumn(), *self._figures, console=self._console, transient=True,
            disable=not self._console.is_terminal,
        )  # fmt: skip
        self._task = self._bars.add_task("Checking", total=None, in_bytes=True)
        self._logged, self._said = self._console.get_time(), set[str]()

    def __enter__(self) -> "Bars":
        logging.getLogger("corpusmill").addHandler(self)
        logging.getLogger("corpusmill").setLevel(logging.INFO)
        self._bars.start()
        return self

    def __exit__(self, *_: Any) -> None:
        if self._console.is_terminal:
            self._bars.stop()
        logging.getLogger("corpusmill").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:  # the driver and a worker may both say it
            self._said.add(message)
            self._console.print(inert(message))

    def start(self, phase: str, total: int, *, in_bytes: bool = False) -> None:
        self._bars.reset(self._task, total=total, description=phase, in_bytes=in_bytes)

    def advance(self, amount: int) -> None:
        self._bars.advance(self._task, amount)
        if not self._console.is_terminal and self._console.get_time() - self._logged >= _LOG_EVERY:
            self._logged = self._console.get_time()
            cells = [column(self._bars.tasks[0]) for column in (*self._words, *self._figures)]
            self._console.print(*cells, "left")


@contextmanager
def resumable() -> Iterator[Bars]:
    """Yield progress bars, and on Ctrl-C say that the same command resumes the work."""
    try:
        with Bars() as shown:
            yield shown
    except KeyboardInterrupt:
        warn("Stopped. Run the same command again to resume.")
        raise typer.Exit(INTERRUPTED) from None


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print a table whose first row has the headings. Columns of figures are aligned to the right."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    table = Table(box=None, pad_edge=False, header_style="bold")
    for k, (heading, *cells) in enumerate(zip(*rows, strict=True)):
        figures = k > 0 and any(cells) and all(_FIGURE.fullmatch(cell) for cell in cells)
        table.add_column(
            Text(inert(heading)), justify="right" if figures else "left", no_wrap=figures or not k, overflow="fold"
        )
    for row in rows[1:]:
        table.add_row(*(Text(inert(cell)) for cell in row))
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n", end="\n\n")


def print_summary(summary: Summary) -> None:
    for source, stages in summary.funnel.items():
        rows = [[s.stage, f"{s.entered:,}", f"{s.removed:,}", f"{s.kept:,}", s.notes] for s in stages]
        print_table([[source, "in", "removed", "kept", ""], *rows])
    for section in summary.sections.values():
        for table in section.tables:
            print_table(table)
    held_out = f", {summary.validation:,} of them for validation" if summary.validation else ""
    total = summary.read + summary.created
    print(f"Kept {summary.kept:,} of {total:,} documents{held_out}: {size(summary.text_bytes)} of text.")
    say(f"Wrote {summary.output}/corpus in {summary.seconds:.1f} s.")
    if reused := str(summary.reused):
        say(reused)
    say(f"To see what was removed and why, open {summary.output}/audit/report.html.")
    for note in summary.notes:
        say(note)
    for warning in summary.warnings:
        say(f"Warning: {warning}")
