"""Runs tasks in local worker processes, which talk over their standard streams.

They are started afresh, not forked or spawned by `multiprocessing`. So a caller needs no `__main__` guard and may
have threads, and a worker whose driver is killed sees its input close, and exits.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

from corpusmill.engine.workers.scheduler import TRIES, Attempt, Scheduler, WorkerDied
from corpusmill.errors import CorpusmillError

_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_START = """
import sys
sys.path[:] = sys.argv[1:]
from corpusmill.garbage import collected_rarely, never_collected
with never_collected():
    from corpusmill.engine.workers.worker import serve
    import corpusmill.pipeline
with collected_rarely():
    serve()
"""
_COUNT_GPUS = """
import sys
sys.path[:] = sys.argv[1:]
import torch
print(torch.accelerator.device_count() if torch.accelerator.is_available() else 0)
"""
_spares: list[subprocess.Popen[bytes]] = []


@contextmanager
def spare_worker() -> Iterator[None]:
    """Start a worker early, to import the libraries while this process does. The next pool takes it."""
    _spares.append(_launched())
    try:
        yield
    finally:
        while _spares:
            (unused := _spares.pop()).kill()
            unused.communicate()


def local_gpus() -> list[str]:
    """Return the GPUs that PyTorch can use, as values of CUDA_VISIBLE_DEVICES. A child asks, so that we hold none."""
    if not find_spec("torch"):
        return []
    said = subprocess.run([sys.executable, "-B", "-c", _COUNT_GPUS, *sys.path], capture_output=True).stdout.split()
    count = int(said[-1]) if said and said[-1].isdigit() else 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible.split(",")[:count] if visible else list(map(str, range(count)))


def _launched(gpu: str | None = None) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-B", "-c", _START, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_ONE_THREAD | dict(os.environ) | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}),
        start_new_session=True,  # Ctrl-C reaches only the driver
    )


class Pool(Scheduler):
    """A pool runs tasks on local workers. Each of `gpus` gets one more process, which runs the models of all."""

    def __init__(self, workers: int, tries: int = TRIES, *, gpus: Sequence[str] = (), own_gpu: str | None = None):
        super().__init__(tries)
        self.workers, self._own_gpu = workers, own_gpu
        self._started: list[Any] = []
        self._holders = [Pool(1, tries=1, own_gpu=gpu) for gpu in gpus]
        self._idle_holders: queue.SimpleQueue[Pool] = queue.SimpleQueue()
        for holder in self._holders:
            self._idle_holders.put(holder)

    def submit(self, attempt: Attempt, running: Iterable[Hashable]) -> Hashable:
        self._started = [worker for worker in self._started if worker.returncode is None or worker in running]
        self._started += [self._start() for _ in range(self.workers - len(self._started))]
        worker = next(worker for worker in self._started if worker not in running)
        _send(worker, attempt)
        return worker

    def abandon(self, running: Iterable[Hashable]) -> None:
        self.close()

    def close(self) -> None:
        started, self._started = self._started, []
        for worker in started:
            worker.kill()
        for worker in started:
            worker.wait()
        for holder in self._holders:
            holder.close()

    def _start(self) -> subprocess.Popen[bytes]:
        worker = _spares.pop() if _spares and not self._own_gpu else _launched(self._own_gpu)
        _send(worker, (sys.path, bool(self._holders)))  # a recipe may have added its folder since a spare started
        threading.Thread(target=self._listen, args=(worker,), daemon=True).start()
        return worker

    def _listen(self, worker: Any) -> None:
        try:
            with worker.stdout:
                while True:
                    kind, content = pickle.load(worker.stdout)
                    if kind == "gpu":
                        _send(worker, self._on_a_gpu(worker, content))
                    else:
                        self.messages.put((worker, kind, content))
        except (EOFError, pickle.UnpicklingError):  # the latter if it died in mid-message
            worker.kill()
            self.messages.put((worker, "died", _death(worker.wait())))
        except Exception as error:
            self.messages.put((worker, "failed", CorpusmillError(f"a worker's reply cannot be read ({error}).")))
        with suppress(OSError):
            worker.stdin.close()

    def _on_a_gpu(self, worker: Any, work: bytes) -> object:
        """Return what the pickled function returns or raises on the first GPU to be idle."""
        holder = self._idle_holders.get()
        try:
            (result,) = holder.run([partial(_call, work)]) if worker in self._started else [None]
            return result
        except Exception as error:
            return error
        finally:
            self._idle_holders.put(holder)


def _call(work: bytes) -> list[object]:
    return [pickle.loads(work)()]


def _send(worker: Any, message: object) -> None:
    with suppress(BrokenPipeError, ValueError):  # its listener reports its death
        pickle.dump(message, worker.stdin)
        worker.stdin.flush()


def _death(status: int) -> WorkerDied:
    return WorkerDied(f"died ({signal.strsignal(-status)})" if status < 0 else f"died with status {status}", status)
