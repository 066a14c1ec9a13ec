"""The other end of the pool."""

import logging
import os
import pickle
import queue
import sys
import threading
import traceback
from collections.abc import Callable
from typing import IO, Any

import cloudpickle


class _Forward(logging.Handler):
    def __init__(self, send: Callable[[str, Any], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send("log", (record.levelno, record.getMessage()))


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stage's prints must not reach the pipe
    sys.stdout = sys.stderr
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_receive, args=(os.fdopen(os.dup(0), "rb"), tasks), daemon=True).start()

    def send(kind: str, content: Any) -> None:
        replies.write(cloudpickle.dumps((kind, content)))
        replies.flush()

    log = logging.getLogger("corpusmill")
    log.setLevel(logging.INFO)
    log.addHandler(_Forward(send))
    log.propagate = False
    while True:
        try:
            for result in pickle.loads(tasks.get())():
                send("result", result)
            send("done", None)
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            send("failed", error)


def _receive(source: IO[bytes], tasks: queue.SimpleQueue[bytes]) -> None:
    try:
        while True:
            tasks.put(pickle.load(source))
    finally:
        os._exit(0)  # the driver has gone, even if a task is still running
