"""Compiles kernels and builds lookup tables, once per machine."""

import logging
import os
import tempfile
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs
import xxhash
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("corpusmill")


@cache
def cache_folder() -> Path:
    """Named after all the kernels' source, since Numba does not notice a change in a helper from another file."""
    version = xxhash.xxh3_64(unicodedata.unidata_version.encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        version.update(source.read_bytes())
    folder = Path(os.environ.get("CORPUSMILL_CACHE") or platformdirs.user_cache_dir("corpusmill")) / version.hexdigest()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        log.warning("Cannot write to %s, so kernels compile on every run. Set CORPUSMILL_CACHE.", folder.parent)
        return Path(tempfile.mkdtemp(prefix="corpusmill-"))
    return folder


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    Kernels fill arrays that the caller allocates. That lets us switch off Numba's reference counting, which
    otherwise costs two atomic operations each time a loop hands an array to a helper.
    """
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def helper(function: Function) -> Function:
    """A step inside kernels; not callable from Python."""
    return numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)


def stored_table(name: str, build: Callable[[], np.ndarray]) -> np.ndarray:
    """A read-only array that is mapped from disk, so that all workers share one copy."""
    path = cache_folder() / f"{name}.npy"
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            np.save(partial, build())
        os.replace(partial.name, path)
        return np.asarray(np.load(path, mmap_mode="r"))


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("corpusmill."):
            self.said = True
            log.info("Compiling kernels for this machine. Later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
