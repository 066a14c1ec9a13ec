"""The commands that look into a run."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
