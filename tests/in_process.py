"""The command, without the seconds that a new process takes to import SciPy and torch."""

import contextlib
import io
import json

from corpusmill.cli import app


def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        assert not app(list(map(str, arguments)), standalone_mode=False)
    return text.getvalue()


def result(*arguments):
    return json.loads(printed(*arguments, "--json"))
