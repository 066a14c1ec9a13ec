"""Cache keys: hashes of everything that a result depends on."""

import hashlib
import os
import re
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import msgspec
import xxhash

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"\n *+(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))")
_LOWER_CASE_NAME = re.compile(r"\b[a-z_]+\b")
# The libraries whose release can change a result, by module and by distribution.
_LIBRARIES = {
    name: name
    for name in (
        *("chardet", "fastwarc", "ftfy", "isal", "msgspec", "numpy", "publicsuffixlist", "py3langid", "pyarrow"),
        *("pygments", "pylatexenc", "pypdfium2", "selectolax", "trafilatura", "w3lib"),
        *("protego", "tokenizers", "torch", "transformers"),
    )
} | {
    "fasttext": "fasttext-community",
    "license_expression": "license-expression",
    "re2": "google-re2",
    "sentence_transformers": "sentence-transformers",
}


@cache
def library_version(name: str) -> str | None:
    """Return an installed library's version, or None for an extra that is not installed."""
    try:
        return version(name)
    except PackageNotFoundError:
        return None


def library_versions() -> dict[str, str]:
    return {name: found for name in sorted(_LIBRARIES.values()) if (found := library_version(name))}


def digest(*parts: Any) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(parts, enc_hook=repr))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_key(module: str) -> str:
    """Return a hash of the module's source, of all our modules that it reaches, and of their libraries' versions."""
    seen, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in seen:
            seen.add(name)
            waiting += _module(name)[1]
    return digest(sys.version_info[:2], sorted(_module(name)[0] for name in seen))


@cache
def storage_key() -> str:
    """Return a hash of the engine, which lays out the cache, but not of the stages that it imports."""
    return digest([file_sha256(path) for path in sorted((_PACKAGE / "engine").rglob("*.py"))])


@cache
def _module(name: str) -> tuple[str, list[str]]:
    """Return a hash of our module's source, or a library's version, and the names of the modules that it imports."""
    if (file := _source_files().get(name)) is None:
        top = name.partition(".")[0]
        return f"{top} {library_version(_LIBRARIES[top])}" if top in _LIBRARIES else "", []
    with open(file, encoding="utf-8") as opened:
        source, imported = opened.read(), []
    for package, names, plain in _IMPORT.findall(f"\n{source}"):
        imported.append(package or plain)
        if package in _source_files():  # the names may be modules too
            inner = (f"{package}.{name}" for name in _LOWER_CASE_NAME.findall(names))
            imported += filter(_source_files().__contains__, inner)
    return digest(name, source), imported


@cache
def _source_files() -> dict[str, str]:
    """Return the path of each of our modules by its name."""
    files = {}
    for folder, folders, names in os.walk(_PACKAGE):
        folders[:] = [name for name in folders if name != "__pycache__"]
        package = "corpusmill" + folder.removeprefix(str(_PACKAGE)).replace(os.sep, ".")
        for name in (name for name in names if name.endswith(".py")):
            files[f"{package}.{name[:-3]}".removesuffix(".__init__")] = os.path.join(folder, name)
    return files
