"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable, Mapping
from importlib.util import find_spec


class CorpusmillError(Exception):
    """A run could not finish. The message says what, where and how to mend it."""

    exit_status = 1


class RecipeError(CorpusmillError):
    """The recipe or command is wrong, and no work was done."""

    exit_status = 2


class StageError(CorpusmillError):
    """A stage's code breaks the interface for stages. The message says how to mend it."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a hint for a misspelt name."""
    names = sorted(choices)
    if close := difflib.get_close_matches(wrong, names, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"Choose from: {', '.join(names)}."


def require_extra(module: str, extra: str) -> None:
    require_modules({module: extra})


def require_modules(extras: Mapping[str, str]) -> None:
    """Raise one error for all the modules that are missing. Each is given with the extra that installs it."""
    if missing := {module: extra for module, extra in extras.items() if find_spec(module) is None}:
        names, command = " and ".join(missing), f'pip install ".[{",".join(sorted(set(missing.values())))}]"'
        verb = "is" if len(missing) == 1 else "are"
        raise RecipeError(f"{names} {verb} not installed. In your copy of corpusmill, run: {command}")
