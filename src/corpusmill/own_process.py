"""Settings for the command and its workers. A program that imports the library keeps its own."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_rarely() -> None:
    """Our libraries make a million lasting objects as they load. Going over them takes a fifth of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
