"""Runs the garbage collector less often: scanning long-lived library objects took a fifth of a short run."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


@contextmanager
def never_collected() -> Iterator[None]:
    """Exempt all objects made so far and within the block from collection. Only our own processes may do this."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def collected_rarely() -> Iterator[None]:
    """Run the garbage collector less often within the block, and then put the caller's setting back."""
    before = gc.get_threshold()
    if raised := 0 < before[0] < _OBJECTS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(*before)
