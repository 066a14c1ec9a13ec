"""Turns the paths of a recipe into a sorted list of files."""

import glob
import os
import posixpath
import re
import time
from collections.abc import Sequence
from functools import cache, cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple

import fsspec
import xxhash

from corpusmill.errors import RecipeError

_CHANGE_MARKS = ("mtime", "created", "ino", "ETag", "etag", "LastModified", "generation", "blob_id", "Last-Modified")
_COARSEST_CLOCK = 2  # seconds, on FAT; a file this fresh could change again and keep its times


class InputFile(NamedTuple):
    url: str
    name: str  # relative to the source
    size: int
    stamp: str | None  # changes whenever the content does; None where the storage cannot promise that
    named: bool  # by its own path, not found in a folder or by a pattern
    skip: str | None = None  # the ledger's reason for not opening it
    companions: "Companions | None" = None

    def open(self) -> IO[bytes]:
        if self.url.startswith("file://"):  # fsspec takes longer to parse a URL than a small file takes to read
            return open(self.url.removeprefix("file://"), "rb")
        filesystem, path = fsspec.url_to_fs(self.url)
        return filesystem.open(path, "rb")


class Companions:
    """Other files that a file's documents depend on, such as its licence. Many files share one such object."""

    def __init__(self, files: Sequence[InputFile]) -> None:
        self.files, stamps = files, [(file.url, file.stamp) for file in files]
        self.stamp = xxhash.xxh3_128_hexdigest(ascii(stamps).encode()) if all(file.stamp for file in files) else None

    @cached_property
    def memo(self) -> dict[str, Any]:
        """What a reader has worked out from them."""
        return {}


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/@]*@", "", url).partition("?")[0] if "://" in url else url


def find_files(
    paths: Sequence[str], base: Path, exclude: Sequence[Path] = (), *, follow_links: bool = True
) -> list[InputFile]:
    """Every file under the paths, once each. Hidden files and those inside `exclude` count only if named outright."""
    excluded = tuple(f"{folder.absolute().as_posix()}/" for folder in exclude)
    roots: list[str] = []
    found: dict[str, tuple[str, dict[str, Any], bool, str | None]] = {}
    for written in paths:
        try:
            filesystem, root, listed, named = _list(written, base, follow_links)
        except (OSError, ValueError, ImportError) as error:
            cause = str(error).replace(written, without_credentials(written))
            raise RecipeError(f'cannot list "{without_credentials(written)}": {cause}') from error
        spelt_hidden = "/." in f"/{written}".replace("/../", "/").replace("/./", "/").partition("*")[2]
        files = {
            path: info
            for path, info in listed.items()
            if (info["type"] != "directory" or info.get("islink"))
            and (named or not (path.startswith(excluded) or ("/." in path[len(root) :] and not spelt_hidden)))
        }
        if not files:
            raise RecipeError(
                f'no file matches "{without_credentials(written)}". Relative paths start at {base.absolute()}.'
            )
        roots.append(root)
        is_linked = cache(partial(_is_behind_a_link, root=root))
        for path, info in files.items():
            url = written if named and "://" in written else filesystem.unstrip_protocol(path)
            skip = None
            if (
                url.startswith("file://")
                and not named
                and not follow_links
                and (info.get("islink") or is_linked(posixpath.dirname(path)))
            ):
                skip = "link"
            elif info.get("islink"):  # its own times say nothing of the content
                info = filesystem.info(os.path.realpath(path)) if os.path.exists(path) else info | {"type": "other"}
            found[url] = (
                without_credentials(path),
                info,
                named,
                skip or (None if info["type"] == "file" else "not_a_file"),
            )
    folders = zip(*(without_credentials(root).rstrip("/").split("/") for root in roots), strict=False)
    common = "/".join(names[0] for names in takewhile(lambda names: len(set(names)) == 1, folders))
    return sorted(
        (
            InputFile(url, printable(path[len(common) :].lstrip("/")), info["size"] or 0, _stamp(info), named, skip)
            for url, (path, info, named, skip) in found.items()
        ),
        key=lambda file: file.name,
    )


def _list(written: str, base: Path, follow_links: bool) -> tuple[Any, str, dict[str, dict[str, Any]], bool]:
    """The file system, the folder that names start from, what the path holds, and whether it is one file."""
    local = "://" not in written
    filesystem, path = fsspec.url_to_fs(os.path.abspath(base / os.path.expanduser(written)) if local else written)
    if filesystem.isfile(path):
        return filesystem, posixpath.dirname(path), {path: filesystem.info(path)}, True
    root, pattern = path, ""
    while glob.has_magic(root) and not filesystem.isdir(root):  # a real folder may have brackets in its name
        root, last = posixpath.split(root)
        pattern = f"/{last}{pattern}"
    matched = filesystem.glob(glob.escape(root) + pattern, detail=True) if pattern else {root: {"type": "directory"}}

    def is_folder(path: str, info: dict[str, Any]) -> bool:
        return follow_links and filesystem.isdir(path) if info.get("islink") else info["type"] == "directory"

    folders = [folder for folder, info in matched.items() if is_folder(folder, info)]
    listed, visited = dict(matched), set()
    while folders:
        folder = folders.pop()
        listed[folder] = {"type": "directory"}
        if (real := os.path.realpath(folder) if local else folder) in visited or not filesystem.isdir(folder):
            continue
        visited.add(real)
        for info in filesystem.ls(folder, detail=True):
            if not posixpath.basename(info["name"]).startswith("."):
                listed[info["name"]] = info
                folders += [info["name"]] if is_folder(info["name"], info) else []
    return filesystem, root, listed, False


def _is_behind_a_link(path: str, root: str) -> bool:
    return os.path.realpath(path) != os.path.normpath(os.path.join(os.path.realpath(root), os.path.relpath(path, root)))


def printable(name: str) -> str:
    """File names need not be UTF-8; origins must."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _stamp(info: dict[str, Any]) -> str | None:
    marks = [info[mark] for mark in _CHANGE_MARKS if mark in info]
    changed = info.get("mtime")
    fresh = isinstance(changed, float) and changed % 1 == 0 and abs(time.time() - changed) < _COARSEST_CLOCK
    return repr((info["size"], marks)) if marks and not fresh else None
