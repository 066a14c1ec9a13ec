"""Progress bars and the closing funnel. Markup is off throughout, so that users' names stay text."""

import logging
from typing import Any

from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from corpusmill.audit.card import notes
from corpusmill.audit.summary import Summary
from corpusmill.engine.tasks import Progress

_LOG_EVERY = 30  # seconds between lines, where standard error is a file


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        speed = task.finished_speed or task.speed or 0
        return Text(f"{speed / 1e6:.1f} MB/s" if task.fields["in_bytes"] else f"{speed:.1f} tasks/s")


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
        self._logged = self._console.get_time()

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
        self._console.print(record.getMessage())

    def start(self, phase: str, total: int, *, in_bytes: bool = False) -> None:
        self._bars.reset(self._task, total=total, description=phase, in_bytes=in_bytes)

    def advance(self, amount: int) -> None:
        self._bars.advance(self._task, amount)
        if not self._console.is_terminal and self._console.get_time() - self._logged >= _LOG_EVERY:
            self._logged = self._console.get_time()
            cells = [column(self._bars.tasks[0]) for column in (*self._words, *self._figures)]
            self._console.print(*cells, "left")


def print_summary(summary: Summary) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    for source, stages in summary.funnel.items():
        table = Table(box=None, pad_edge=False, header_style="bold")
        table.add_column(Text(source), no_wrap=True)
        for heading in ("in", "removed", "kept"):
            table.add_column(heading, justify="right", no_wrap=True)
        table.add_column("", style="dim", overflow="fold")
        for stage in stages:
            table.add_row(
                Text(stage.stage), f"{stage.entered:,}", f"{stage.removed:,}", f"{stage.kept:,}", notes(stage)
            )
        with console.capture() as captured:
            console.print(table)
        print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n", end="\n\n")
    held_out = f", {summary.validation:,} of them for validation" if summary.validation else ""
    print(f"Kept {summary.kept:,} of {summary.read:,} documents{held_out}: {summary.text_bytes / 1e6:,.1f} MB of text.")
    print(f"Wrote {summary.output}/corpus in {summary.seconds:.1f} s. Every removal is in audit/removed.")
    for label, benchmarks in summary.reports.items():
        for name, report in benchmarks.items():
            leaked, short = len(report["leaked"]), len(report["too_short"])
            print(f"{label}: {leaked:,} of {report['items']:,} items of {name} leaked; {short:,} too short to check.")
    for warning in summary.warnings:
        print(f"Warning: {warning}")
