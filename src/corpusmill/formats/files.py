"""Turns the paths of a recipe into a sorted list of files."""

import os
import posixpath
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, cached_property, partial
from itertools import accumulate, pairwise, takewhile
from pathlib import Path
from typing import IO, Any, NamedTuple

import fsspec
import msgspec
import xxhash

from corpusmill.errors import RecipeError
from corpusmill.formats.downloads import changed_error, info_of, open_remote
from corpusmill.formats.listing import Info, Listing, hub_address, listings
from corpusmill.formats.remote import COMMON_CRAWL, HUB, StorageError, is_remote, is_web
from corpusmill.formats.remote import without_credentials as without_credentials
from corpusmill.text.pseudonyms import pseudonymized

_CONTENT_MARKS = ("ETag", "etag", "generation", "blob_id")  # listings and look-ups agree on these, but not on times
_TIME_MARKS = ("mtime", "created", "ino", "LastModified", "Last-Modified")
_COARSEST_CLOCK = 2  # seconds, on FAT; a file this fresh could change again and keep its times
_LOCAL = fsspec.filesystem("file")
_PUBLISHED_CRAWL = "published crawl"  # the stamp of an archive that was not looked up


class CrawlArchive(str):
    """The URL of an archive in a crawl's list. To halve the requests, it is not looked up before it is first read."""


class InputFile(NamedTuple):
    """One input file, as it was when its source was listed."""

    url: str
    name: str  # relative to the folder that holds all the source's paths
    size: int
    stamp: str | None  # changes whenever the content does; None where the storage cannot promise that
    named: bool  # by its own path, not found in a folder or by a pattern
    skip: str | None = None  # the ledger's reason for not opening it
    companions: "Companions | None" = None
    anchored_name: str | None = None  # relative to the source's first path, so that adding a path does not change it
    former_names: tuple[str, ...] = ()  # what release 0.1 called it in origins, which takedowns and labels may name
    split: str | None = None  # train or validation, if it holds documents of an earlier corpus
    found_by: str | None = None  # the remote path or pattern whose listing held it
    etag: str | None = None
    address: str | None = None  # the URL that serves a file of the hub

    @property
    def has_estimated_size(self) -> bool:
        return self.stamp == _PUBLISHED_CRAWL

    def with_exact_size(self) -> "InputFile":
        return self._replace(size=find_files([str(self.url)], Path())[0].size) if self.has_estimated_size else self

    @property
    def public_name(self) -> str:
        """Return the name that origins and the manifest give the file."""
        return pseudonymized(self.anchored_name or self.name)

    def open(self) -> IO[bytes]:
        if self.url.startswith("file://"):  # fsspec takes longer to parse a URL than a small file takes to read
            return open(self.url.removeprefix("file://"), "rb")
        return open_remote(self.url, 0 if self.has_estimated_size else self.size, self.etag, self.address)

    def stamp_as_read(self, opened: IO[bytes] | None) -> str | None:
        """Return the stamp of a crawl's archive, from the response in which it came. Other files need none."""
        return _stamp(info_of(opened)) if opened and self.has_estimated_size else None


class Companions:
    """The files that another file's documents depend on, such as its licence. Many files may share one set."""

    def __init__(self, files: Sequence[InputFile]) -> None:
        self.files, stamps = files, [(file.url, file.stamp) for file in files]
        self.stamp = xxhash.xxh3_128_hexdigest(ascii(stamps).encode()) if all(file.stamp for file in files) else None

    @cached_property
    def memo(self) -> dict[str, Any]:
        """Return the place where a reader keeps what it has worked out from these files."""
        return {}


def find_files(
    paths: Sequence[str], base: Path, exclude: Sequence[Path | str] = (), *, follow_links: bool = True
) -> list[InputFile]:
    """Return every file under the paths once. Hidden files and those in `exclude` count only if a path names them."""
    excluded = tuple(
        f"{folder.absolute().as_posix() if isinstance(folder, Path) else folder.partition('://')[2]}/"
        for folder in exclude
    )
    roots: list[str] = []
    found: dict[str, tuple[str, Info, bool, str | None, tuple[str | None, ...]]] = {}
    for written, (filesystem, root, listed, named) in zip(paths, _listings(paths, base, follow_links), strict=True):
        spelt_hidden = "/." in f"/{written}".replace("/../", "/").replace("/./", "/").partition("*")[2]
        files = {
            path: info
            for path, info in listed.items()
            if (info["type"] != "directory" or info.get("islink"))
            and (named or not (path.startswith(excluded) or ("/." in path[len(root) :] and not spelt_hidden)))
        }
        if not files:
            hint = "" if is_remote(written) else f" Relative paths start at {base.absolute()}."
            raise RecipeError(f'no file matches "{without_credentials(written)}".{hint}')
        roots.append(root)
        is_linked = cache(partial(_is_behind_a_link, root=root))
        for path, info in files.items():
            url = str(written) if named and is_remote(written) else filesystem.unstrip_protocol(path)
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
                (
                    str(written) if is_remote(written) else None,
                    info.get("ETag"),
                    hub_address(filesystem, path) if written.startswith(HUB) else None,
                ),
            )
    # The first path's folder, then each folder above it that holds all the paths up to some later one.
    tops = list(dict.fromkeys(accumulate((without_credentials(root).rstrip("/") for root in roots), _common_folder)))
    ordered = []
    for url, (path, info, named, skip, remote_fields) in found.items():
        names = [printable(path[len(top) :].lstrip("/")) for top in tops if _is_within(path, top)]
        anchored = _relative(path, tops[0])
        former = tuple(name for name in names if name != anchored)
        size, stamp = info["size"] or 0, _stamp(info)
        ordered.append(
            InputFile(url, names[-1], size, stamp, named, skip, None, anchored, former, None, *remote_fields)
        )
    ordered.sort(key=lambda file: file.name)
    for first, second in pairwise(ordered):
        if first.name == second.name and is_remote(first.url):
            raise RecipeError(f'two URLs share the file name "{first.name}". Put them in separate sources.')
    return ordered


def _listings(paths: Sequence[str], base: Path, follow_links: bool) -> Iterator[Listing]:
    """Yield the listing of each path. Only the first archive of a crawl is looked up; the rest take its size."""
    first = next((path for path in paths if isinstance(path, CrawlArchive)), None)
    asked = listings(
        [path for path in paths if not isinstance(path, CrawlArchive) or path is first], base, follow_links
    )
    estimate: Info = {}
    for path in paths:
        if not isinstance(path, CrawlArchive) or path is first:
            filesystem, _, listed, named = found = next(asked)
            if path is not first or not named:
                yield found
                continue
            estimate = {"type": "file", "size": next(iter(listed.values()))["size"], "is_crawl": True}
        located = str(path) if is_web(path) else path.partition("://")[2]
        yield filesystem, posixpath.dirname(without_credentials(located)), {located: estimate}, True


def _common_folder(first: str, second: str) -> str:
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return "/".join(own for own, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _is_within(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _relative(path: str, folder: str) -> str:
    """Return the path relative to the folder. Unlike `relpath`, this serves URLs and ignores the working folder."""
    top = folder if _is_within(path, folder) else _common_folder(folder, posixpath.dirname(path))
    steps_up = len([name for name in folder[len(top) :].split("/") if name])
    return printable("../" * steps_up + path[len(top) :].lstrip("/"))


def _is_behind_a_link(path: str, root: str) -> bool:
    return os.path.realpath(path) != os.path.normpath(os.path.join(os.path.realpath(root), os.path.relpath(path, root)))


def printable(name: str) -> str:
    """Return a file name as valid UTF-8, which origins must be and file names need not."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _stamp(info: Info) -> str | None:
    if info.get("is_crawl"):
        return _PUBLISHED_CRAWL
    marks = [info[mark] for mark in _CONTENT_MARKS if info.get(mark)][:1]
    times = (info[mark] for mark in _TIME_MARKS if mark in info)
    marks = marks or [each.timestamp() if isinstance(each, datetime) else each for each in times]
    changed = info.get("mtime")
    fresh = isinstance(changed, float) and changed % 1 == 0 and abs(time.time() - changed) < _COARSEST_CLOCK
    return msgspec.json.encode((info["size"], marks), enc_hook=repr).decode() if marks and not fresh else None


def replaced_archives(read_earlier: Iterable[tuple[InputFile, str | None]]) -> set[str]:
    """Return the URLs of the archives that a crawl's mirror has changed. Each file comes with its `stamp_as_read`."""
    stamps = {
        str(file.url): stamp
        for file, stamp in read_earlier
        if file.has_estimated_size and not file.url.startswith(COMMON_CRAWL)  # the original never changes
    }
    return {
        url
        for (url, stamp), (_, _, listed, _) in zip(stamps.items(), listings(list(stamps), Path(), True), strict=True)
        if stamp is None or [stamp] != [_stamp(info) for info in listed.values()]
    }


def refuse_changed(files: Sequence[InputFile]) -> None:
    """Raise if a file is no longer as it was when it was listed."""
    watched = [file for file in files if not file.skip and file.stamp != _PUBLISHED_CRAWL]
    paths = list(dict.fromkeys(file.found_by for file in watched if file.found_by))
    now: dict[str, Info] = {}
    for written, (filesystem, _, listed, named) in zip(paths, listings(paths, Path(), True), strict=True):
        now |= {written if named else filesystem.unstrip_protocol(path): info for path, info in listed.items()}
    for file in watched:
        if _differs(file, now.get(file.url)) if file.found_by else _has_changed_on_disk(file):
            raise changed_error(file.name)


@contextmanager
def refusing_changes(files: Sequence[InputFile]) -> Iterator[None]:
    """Raise if a file changes while the block reads it."""
    try:
        yield
    except StorageError as error:
        if error.status in (412, 416):
            refuse_changed(files)  # the likelier cause
        raise
    # A download compares the ETag of each response. The hub is listed again only at the end of the run.
    refuse_changed([file for file in files if not (file.etag or file.address)])


def _has_changed_on_disk(file: InputFile) -> bool:
    try:
        if (info := _LOCAL.info(file.url))["islink"]:
            info = _LOCAL.info(os.path.realpath(info["name"]))
    except FileNotFoundError:
        return True
    except PermissionError:
        return False  # the reader reports it
    return _differs(file, info)


def _differs(file: InputFile, info: Info | None) -> bool:
    return info is None or (info["size"] or 0) != file.size or (file.stamp is not None and _stamp(info) != file.stamp)
