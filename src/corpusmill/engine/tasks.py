"""What an engine does: it runs pure tasks, and knows nothing of stages."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

Task = Callable[[], Iterable[Any]]  # yields its results as it has them


class Spawn(NamedTuple):
    """Yielded by a task to have another run."""

    task: Task


class Engine(Protocol):
    workers: int

    def run(self, tasks: Iterable[Task]) -> Iterator[Any]:
        """All that the tasks yield, in no set order."""


class Inline:
    """Runs tasks in this process."""

    workers = 1

    def run(self, tasks: Iterable[Task]) -> Iterator[Any]:
        for task in tasks:
            for result in task():
                if isinstance(result, Spawn):
                    yield from self.run([result.task])
                else:
                    yield result


class Progress:
    """Hears how a run is going. This one says nothing."""

    def start(self, phase: str, total: int, *, in_bytes: bool = False) -> None:
        pass

    def advance(self, amount: int) -> None:
        pass
