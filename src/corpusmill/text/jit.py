"""Compiles kernels and builds lookup tables, once per machine."""

import logging
import os
import pickle
import tempfile
from collections.abc import Callable
from functools import cache, cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import platformdirs
from llvmlite import binding as llvm
from numba.core import caching, event

from corpusmill.keys import code_key
from corpusmill.replacing import replacing

Function = TypeVar("Function", bound=Callable[..., Any])
Value = TypeVar("Value")

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

log = logging.getLogger("corpusmill")


@cache
def cache_root() -> Path:
    folder = Path(os.environ.get("CORPUSMILL_CACHE") or platformdirs.user_cache_dir("corpusmill"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        log.warning("Cannot write to %s, so kernels compile on every run. Set CORPUSMILL_CACHE.", folder)
        return Path(tempfile.mkdtemp(prefix="corpusmill-"))
    return folder


def _cache_folder(function: Callable[..., Any]) -> Path:
    """Return a folder named after all the code that a kernel reaches, since Numba misses changes in other files."""
    return cache_root() / code_key(function.__module__)


class _StoredKernel(caching.CompileResultCacheImpl):
    def reduce(self, compiled: Any) -> Any:
        """Return what Numba would store, without two parts that are slow to load and that a kernel does not need.

        The bitcode is for inlining the kernel into another, and only its entry point's name is kept. The last item
        refers to the modules of Numba's own inlined functions, and would import them and SciPy.
        """
        (name, kind, (machine_code, _)), *rest, _ = super().reduce(compiled)
        names = llvm.parse_assembly(f'@"{compiled.fndesc.llvm_cpython_wrapper_name}" = global i8 0').as_bitcode()
        return (name, kind, (machine_code, names)), *rest, ()


class _FunctionCache(caching.FunctionCache):
    _impl_class = _StoredKernel


class _KernelCache(caching.NullCache):
    """Numba's cache of one kernel's machine code, opened only when the kernel is first called."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _on_disk(self) -> Any:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_cache_folder(self._function))
        try:
            return _FunctionCache(self._function)
        finally:
            numba.config.CACHE_DIR = users_folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The public method first imports all of the compiler and SciPy, which takes 0.3 s and serves only compiling.
        return self._on_disk._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        self._on_disk.save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk.

    Only Python may call a kernel; code that kernels share is a `helper`.

    Kernels fill arrays that the caller allocates. That lets us switch off Numba's reference counting, which
    otherwise costs two atomic operations each time a loop hands an array to a helper.
    """
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    compiled._cache = _KernelCache(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that is inlined into kernels, and cannot be called from Python."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    # Numba would compile it again for each constant that it is given. Inlining folds constants anyway.
    template = compiled.get_call_template
    compiled.get_call_template = lambda types, named: template(tuple(map(numba.types.unliteral, types)), named)
    return compiled


def stored_table(name: str, build: Callable[[], np.ndarray]) -> np.ndarray:
    """Return a read-only array that is mapped from disk, so that all workers share one copy."""
    path = _cache_folder(build) / f"{name}.npy"
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        table = build()
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as unfinished:
            np.save(unfinished, table)
        return np.asarray(np.load(path, mmap_mode="r"))


def stored_object(name: str, build: Callable[[], Value]) -> Value:
    """Return what `build` returns, from a pickle on disk after the first time."""

    @wraps(build)
    def pickled() -> np.ndarray:
        return np.frombuffer(pickle.dumps(build()), np.uint8)

    return pickle.loads(stored_table(name, pickled).data)


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("corpusmill."):
            self.said = True
            log.info("Compiling kernels for this machine. Later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
