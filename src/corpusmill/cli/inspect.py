"""The commands that look into a run."""

from collections.abc import Callable

from corpusmill.cli.check import check
from corpusmill.cli.diff import diff
from corpusmill.cli.explain import explain
from corpusmill.cli.preview import preview
from corpusmill.cli.report import report
from corpusmill.cli.review import review

COMMANDS: list[Callable[..., None]] = [preview, explain, diff, report, review, check]
