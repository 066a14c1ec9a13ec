"""The `corpusmill` command. Commands import the library inside their bodies, to keep `--help` quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import corpusmill
from corpusmill.cli.ablate import ablate
from corpusmill.cli.check import check
from corpusmill.cli.diff import diff
from corpusmill.cli.explain import explain
from corpusmill.cli.find import find
from corpusmill.cli.init import init
from corpusmill.cli.mix import mix
from corpusmill.cli.plan import plan
from corpusmill.cli.preview import preview
from corpusmill.cli.printing import warn
from corpusmill.cli.report import report
from corpusmill.cli.review import review
from corpusmill.cli.run import run
from corpusmill.cli.stages import stages
from corpusmill.cli.train import train
from corpusmill.errors import CorpusmillError
from corpusmill.garbage import collected_rarely

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (run, init, stages, preview, explain, diff, report, review, check, find, ablate):
    app.command()(command)
app.add_typer(plan, name="plan")
app.add_typer(train, name="train")
app.add_typer(mix, name="mix")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(corpusmill.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Turn raw crawls into clean, deduplicated, masked pretraining data."""


@collected_rarely()
def main() -> None:
    atexit.register(gc.freeze)  # spares the last collection
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Korean name must not fail on a Western console
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="corpusmill")
    except CorpusmillError as error:
        for line in str(error).split("\n"):
            warn(line)
        sys.exit(error.exit_status)
