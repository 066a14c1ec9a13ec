"""The local engine: worker processes that talk over their standard streams.

They are started afresh, not forked or spawned by `multiprocessing`. So a caller needs no `__main__` guard and may
have threads, and a worker whose driver is killed sees its input close, and exits.
"""

import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import cloudpickle

from corpusmill.engine.tasks import Spawn, Task
from corpusmill.errors import CorpusmillError

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_START = "import sys; sys.path[:] = sys.argv[1:]; from corpusmill.engine.worker import serve; serve()"

Worker = subprocess.Popen[bytes]


class Pool:
    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._started: list[Worker] = []
        self._messages: queue.SimpleQueue[tuple[Worker, str, Any]] = queue.SimpleQueue()
        self._said: set[str] = set()

    def run(self, tasks: Iterable[Task]) -> Iterator[Any]:
        waiting, spawned, busy = iter(tasks), deque[Task](), set[Worker]()
        try:
            while True:
                while len(busy) < self.workers and (task := spawned.popleft() if spawned else next(waiting, None)):
                    self._start()
                    busy.add(worker := next(worker for worker in self._started if worker not in busy))
                    self._send(worker, task)
                if not busy:
                    return
                worker, kind, content = self._messages.get()
                if kind == "done":
                    busy.remove(worker)
                elif kind == "log":
                    self._say_once(*content)
                elif kind == "failed":
                    raise content
                elif isinstance(content, Spawn):
                    spawned.append(content.task)
                else:
                    yield content
        finally:
            if busy:
                self.close()

    def close(self) -> None:
        for worker in self._started:
            worker.kill()
            worker.wait()
            with suppress(OSError):
                worker.stdin.close()  # type: ignore[union-attr]
        self._started, self._messages = [], queue.SimpleQueue()

    def _start(self) -> None:
        while len(self._started) < self.workers:
            worker = subprocess.Popen(
                [sys.executable, "-B", "-c", _START, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=_ONE_THREAD | dict(os.environ),
                start_new_session=True,  # Ctrl-C reaches only the driver
            )
            threading.Thread(target=_listen, args=(worker, self._messages), daemon=True).start()
            self._started.append(worker)

    def _send(self, worker: Any, task: Task) -> None:
        try:
            pickled = cloudpickle.dumps(task)
        except (TypeError, pickle.PicklingError) as error:
            cure = "Define it in a module of its own, or run with one worker."
            raise CorpusmillError(f"a stage of yours cannot be sent to the workers ({error}). {cure}") from error
        with suppress(BrokenPipeError):  # its listener reports its death
            pickle.dump(pickled, worker.stdin)
            worker.stdin.flush()

    def _say_once(self, level: int, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            logging.getLogger("corpusmill").log(level, "%s", message)


def _listen(worker: Any, messages: queue.SimpleQueue[Any]) -> None:
    with worker.stdout:
        try:
            while True:
                messages.put((worker, *pickle.load(worker.stdout)))
        except Exception as error:
            cause = f"died with status {worker.wait()}" if isinstance(error, EOFError) else f"sent nonsense ({error})"
            cure = "Run again to resume; if memory ran out, lower --memory or --workers."
            messages.put((worker, "failed", CorpusmillError(f"a worker {cause}. {cure}")))
