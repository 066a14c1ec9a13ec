"""A driver that is killed at a chosen moment. It is a module of its own so that a process can import it."""

import os
import signal
import sys
from collections import Counter
from pathlib import Path

import psutil

import corpusmill as cm
from corpusmill.engine.workers.tasks import Progress

FILE_EVENTS = {"os.rename", "os.link", "shutil.rmtree"}


def run_until(recipe, output, kind, number):
    """A moment is the so-manyth time that a task reports ("task"), or that the driver moves a file ("file")."""
    seen = Counter()

    def happened(event):
        seen[event] += 1
        if (event, seen[event]) == (kind, number):
            Path("workers").write_text(" ".join(str(child.pid) for child in psutil.Process().children()))
            os.kill(os.getpid(), signal.SIGKILL)

    class Watching(Progress):
        def advance(self, amount):
            happened("task")

    sys.addaudithook(lambda event, _: event in FILE_EVENTS and happened("file"))
    cm.run(recipe, output=output, workers=2, progress=Watching())
    Path("moments").write_text(f"{seen['task']} {seen['file']}")
