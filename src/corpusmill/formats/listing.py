"""Lists the files under a path, glob or URL."""

import glob
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import fsspec

from corpusmill.errors import RecipeError
from corpusmill.formats import remote
from corpusmill.formats.downloads import look_up
from corpusmill.formats.remote import HUB, StorageError, is_remote, is_web, without_credentials

Info = dict[str, Any]
Listing = tuple[Any, str, dict[str, Info], bool]
_MANY_PATHS = 8  # in one repository of the hub; for this many, listing their common folder takes fewer requests


def listings(paths: Sequence[str], base: Path, follow_links: bool) -> Iterator[Listing]:
    """Yield the listing of each path, as it is now."""
    each = partial(listing, base=base, follow_links=follow_links)
    # The hub has a quota of requests, and its client a cache for each thread.
    on_the_hub = [path for path in paths if path.startswith(HUB)]
    _list_repositories(on_the_hub)
    is_parallel = len(paths) > 1 and not on_the_hub and any(map(is_remote, paths))
    return remote.thread_map(each, paths) if is_parallel else map(each, paths)


def _list_repositories(urls: Sequence[str]) -> None:
    """Empty the cache of the hub's client, and fill it for the repositories in which many paths lie."""
    repositories = defaultdict[tuple[str, ...], list[str]](list)
    for url in urls:
        repositories[tuple(url.removeprefix(HUB).split("/")[:3])].append(url.removeprefix(HUB))
    if urls:
        (filesystem := remote.locate(HUB)[0]).invalidate_cache()
    for paths in repositories.values():
        if len(paths) >= _MANY_PATHS:
            with suppress(OSError, ValueError):  # the listing of each path then says what is wrong with it
                remote.retried(HUB, partial(filesystem.find, posixpath.commonpath(paths)), is_first=True)


def hub_address(filesystem: Any, path: str) -> str:
    """Return the URL that serves a listed file of the hub. Workers read from it, so that they list nothing."""
    from huggingface_hub import hf_hub_url

    if not hasattr(found := filesystem.resolve_path(path), "repo_id"):  # it is in a storage bucket
        return filesystem.url(path)
    where = {"repo_type": found.repo_type, "revision": found.revision, "endpoint": filesystem.endpoint}
    return hf_hub_url(found.repo_id, found.path_in_repo, **where)


def listing(written: str, base: Path, follow_links: bool) -> Listing:
    """Return the file system, the folder that names start from, what the path holds, and whether it is one file."""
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
    if not url.startswith(HUB):
        filesystem.invalidate_cache()
    request = partial(look_up, url) if is_web(url) else partial(filesystem.info, path)
    with suppress(FileNotFoundError):
        if (info := remote.retried(url, request, is_first=True))["type"] == "file":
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
    """Return the folder that a pattern starts from, and what the pattern matches."""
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
