"""Lists what a path, pattern or URL holds."""

import glob
import os
import posixpath
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import fsspec

from corpusmill.errors import RecipeError
from corpusmill.formats import remote
from corpusmill.formats.remote import StorageError, is_remote, is_web, without_credentials

Info = dict[str, Any]
Listing = tuple[Any, str, dict[str, Info], bool]


def listing(written: str, base: Path, follow_links: bool) -> Listing:
    """The file system, the folder that names start from, what the path holds, and whether it is one file."""
    try:
        if is_remote(written):
            return _list_remote(written)
        path = written if "://" in written else os.path.abspath(base / os.path.expanduser(written))
        filesystem, path = fsspec.url_to_fs(path)
        return _list_local(filesystem, path, follow_links)
    except StorageError as error:
        raise RecipeError(str(error)) from None
    except (OSError, ValueError, ImportError) as error:
        raise RecipeError(f'cannot list "{without_credentials(written)}": {remote.scrubbed(error)}') from None


def _list_remote(url: str) -> Listing:
    filesystem, path = remote.locate(url)
    filesystem.invalidate_cache()
    with suppress(FileNotFoundError):
        if (info := remote.retried(url, lambda: filesystem.info(path), is_first=True))["type"] == "file":
            return filesystem, posixpath.dirname(without_credentials(path)), {path: info}, True
    listed: dict[str, Info] = {}
    with suppress(FileNotFoundError):
        if not is_web(url):  # a web server has no listings
            path, matched = remote.retried(url, lambda: _matches(filesystem, path))
            for name, info in matched.items():
                inside = partial(filesystem.find, name, detail=True)
                listed |= remote.retried(url, inside) if info["type"] == "directory" else {name: info}
    return filesystem, path, {name: info for name, info in listed.items() if not name.endswith("/")}, False


def _matches(filesystem: Any, path: str) -> tuple[str, dict[str, Info]]:
    """The folder that a pattern starts from, and what it matches."""
    root, pattern = path, ""
    while glob.has_magic(root) and not filesystem.isdir(root):  # a real folder may have brackets in its name
        root, last = posixpath.split(root)
        pattern = f"/{last}{pattern}"
    return root, filesystem.glob(glob.escape(root) + pattern, detail=True) if pattern else {root: {"type": "directory"}}


def _list_local(filesystem: Any, path: str, follow_links: bool) -> Listing:
    if filesystem.isfile(path):
        return filesystem, posixpath.dirname(path), {path: filesystem.info(path)}, True
    root, matched = _matches(filesystem, path)

    def is_folder(path: str, info: Info) -> bool:
        return follow_links and filesystem.isdir(path) if info.get("islink") else info["type"] == "directory"

    folders = [folder for folder, info in matched.items() if is_folder(folder, info)]
    listed, visited = dict(matched), set()
    while folders:
        folder = folders.pop()
        listed[folder] = {"type": "directory"}
        if (real := os.path.realpath(folder)) in visited or not filesystem.isdir(folder):
            continue
        visited.add(real)
        for info in filesystem.ls(folder, detail=True):
            if not posixpath.basename(info["name"]).startswith("."):
                listed[info["name"]] = info
                folders += [info["name"]] if is_folder(info["name"], info) else []
    return filesystem, root, listed, False
