"""The local engine: worker processes that talk over their standard streams.

They are started afresh, not forked or spawned by `multiprocessing`. So a caller needs no `__main__` guard and may
have threads, and a worker whose driver is killed sees its input close, and exits.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from corpusmill.engine.workers.scheduler import TRIES, Attempt, Scheduler, WorkerDied
from corpusmill.errors import CorpusmillError

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_START = """
import sys
sys.path[:] = sys.argv[1:]
from corpusmill.garbage import collected_rarely
with collected_rarely():
    from corpusmill.engine.workers.worker import serve
    serve()
"""
_spares: list[subprocess.Popen[bytes]] = []


@contextmanager
def spare_worker() -> Iterator[None]:
    """It imports the libraries while this process does, and the next pool takes it."""
    _spares.append(_launched())
    try:
        yield
    finally:
        while _spares:
            (unused := _spares.pop()).kill()
            unused.communicate()


def _launched() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-B", "-c", _START, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_ONE_THREAD | dict(os.environ),
        start_new_session=True,  # Ctrl-C reaches only the driver
    )


class Pool(Scheduler):
    def __init__(self, workers: int, tries: int = TRIES) -> None:
        super().__init__(tries)
        self.workers = workers
        self._started: list[Any] = []

    def submit(self, attempt: Attempt, running: Iterable[Hashable]) -> Hashable:
        self._started = [worker for worker in self._started if worker.returncode is None or worker in running]
        self._started += [self._start() for _ in range(self.workers - len(self._started))]
        worker = next(worker for worker in self._started if worker not in running)
        _send(worker, attempt)
        return worker

    def abandon(self, running: Iterable[Hashable]) -> None:
        self.close()

    def close(self) -> None:
        for worker in self._started:
            worker.kill()
        for worker in self._started:
            worker.wait()
        self._started = []

    def _start(self) -> subprocess.Popen[bytes]:
        worker = _spares.pop() if _spares else _launched()
        _send(worker, sys.path)  # a recipe may have added its folder since a spare started
        threading.Thread(target=self._listen, args=(worker,), daemon=True).start()
        return worker

    def _listen(self, worker: Any) -> None:
        try:
            with worker.stdout:
                while True:
                    self.messages.put((worker, *pickle.load(worker.stdout)))
        except (EOFError, pickle.UnpicklingError):  # the latter if it died in mid-message
            worker.kill()
            self.messages.put((worker, "died", _death(worker.wait())))
        except Exception as error:
            self.messages.put((worker, "failed", CorpusmillError(f"a worker's reply cannot be read ({error}).")))
        with suppress(OSError):
            worker.stdin.close()


def _send(worker: Any, message: object) -> None:
    with suppress(BrokenPipeError, ValueError):  # its listener reports its death
        pickle.dump(message, worker.stdin)
        worker.stdin.flush()


def _death(status: int) -> WorkerDied:
    return WorkerDied(f"died ({signal.strsignal(-status)})" if status < 0 else f"died with status {status}", status)
