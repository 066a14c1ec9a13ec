"""Reads and writes the label files in state/review. They hold no text, so a takedown need not touch them.

No file is ever overwritten. A save writes all of a reviewer's labels under a new name, and then deletes the files that
it has merged. Each label carries its time, so neither a second server nor an old copy can displace a newer choice.
"""

import codecs
import os
import posixpath
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
import xxhash

from corpusmill.errors import CorpusmillError
from corpusmill.formats.remote import is_remote, locate, retried
from corpusmill.replacing import replacing

Verdict = Literal["good", "bad"]
_VERSION, _ATTEMPTS = 2, 20


class SavedLabel(msgspec.Struct, frozen=True, omit_defaults=True):
    """Holds one reviewer's choice for one document."""

    verdict: Verdict | None  # None records an undo, which an old copy must not reverse
    origin: str  # where the document was when it was labelled
    time: int  # in milliseconds since 1970
    content: str | None = None  # its fingerprint; None until a label of version 1 is migrated
    opening: str | None = None  # only in labels that come from version 1


class _LabelFileHeader(msgspec.Struct):
    format_version: int
    reviewer: str


class _LabelFile(_LabelFileHeader):
    labels: list[SavedLabel]


class _Version1Label(msgspec.Struct):
    verdict: Verdict
    opening: str


class _Version1File(_LabelFileHeader):
    labels: dict[str, _Version1Label]  # by origin


class LabelStore:
    """Reads and writes the label files of one output folder, on disk or on S3."""

    def __init__(self, state: str) -> None:
        self._state = state
        self._files, root = locate(state)
        self._folder = f"{root}/review"

    def exists(self) -> bool:
        """Return whether there is a folder of labels. On S3 this takes one request."""
        return self._request("isdir", self._folder)

    def read(self) -> dict[str, list[SavedLabel]]:
        """Return each reviewer's labels, including those that were undone."""
        found = defaultdict[str, list[SavedLabel]](list)
        for file in self._read_files().values():
            found[file.reviewer] += file.labels
        return {reviewer: _merged(labels) for reviewer, labels in found.items()}

    def add(self, reviewer: str, make: Callable[[list[SavedLabel]], Iterable[SavedLabel]]) -> None:
        """Save the labels that `make` returns when it is given the reviewer's earlier ones."""
        own = {name: file for name, file in self._read_files().items() if file.reviewer == reviewer}
        earlier = _merged(label for file in own.values() for label in file.labels)
        file = _LabelFile(_VERSION, reviewer, _merged([*earlier, *make(earlier)]))
        self._write(f"{_stem(reviewer)}.{uuid.uuid4().hex}.json", msgspec.json.encode(file))
        for name in own:
            if re.fullmatch(rf"{_stem(reviewer)}\.[0-9a-f]{{32}}\.json", name):  # never version 1, or a user's copy
                with suppress(OSError, CorpusmillError):  # a file that stays does no harm
                    self._request("rm_file", f"{self._folder}/{name}")

    def _write(self, name: str, content: bytes) -> None:
        path, content = f"{self._folder}/{name}", msgspec.json.format(content, indent=1)
        if is_remote(self._state):
            return self._request("pipe_file", path, content)
        try:
            for folder in (posixpath.dirname(self._folder), self._folder):
                os.makedirs(folder, 0o700, exist_ok=True)
            with replacing(Path(path)) as unfinished:
                unfinished.write_bytes(content)
        except OSError as error:
            raise CorpusmillError(f"{self._folder} cannot be written ({error.strerror}).") from None

    def _read_files(self) -> dict[str, _LabelFile]:
        for _ in range(_ATTEMPTS):
            try:
                return {name: self._read_file(name) for name in self._names()}
            except FileNotFoundError as error:  # another server has replaced it since the listing
                missing = error.filename
        raise CorpusmillError(f"{missing} is listed, but cannot be opened. Restore it, or move it away.")

    def _names(self) -> list[str]:
        try:
            listed = map(posixpath.basename, self._request("ls", self._folder, detail=False))
        except FileNotFoundError:
            return []
        return sorted(name for name in listed if name.endswith(".json") and not name.startswith("."))

    def _read_file(self, name: str) -> _LabelFile:
        path = f"{self._folder}/{name}"
        try:
            return _decoded(name, self._request("cat_file", path).removeprefix(codecs.BOM_UTF8))
        except FileNotFoundError:
            raise
        except (OSError, ValueError) as error:
            raise CorpusmillError(f"{path} cannot be read as labels ({error}). Repair it, or move it away.") from None

    def _request(self, method: str, *arguments: Any, **options: Any) -> Any:
        request = partial(getattr(self._files, method), *arguments, **options)
        return retried(self._state, request) if is_remote(self._state) else request()


def _decoded(name: str, content: bytes) -> _LabelFile:
    version = msgspec.json.decode(content, type=_LabelFileHeader).format_version
    if version == _VERSION:
        return msgspec.json.decode(content, type=_LabelFile)
    if version != 1:
        raise CorpusmillError(f"state/review/{name} is of format {version}. Upgrade corpusmill.")
    old = msgspec.json.decode(content, type=_Version1File)
    # Version 1 has no times, but it saved under one name only, so that file is newer than any copy.
    time = int(name == f"{_stem(old.reviewer)}.json")
    labels = [SavedLabel(each.verdict, origin, time, opening=each.opening) for origin, each in old.labels.items()]
    return _LabelFile(_VERSION, old.reviewer, labels)


def _merged(labels: Iterable[SavedLabel]) -> list[SavedLabel]:
    """Return the newest form of each label, oldest first. A migrated label replaces its original."""
    ordered = sorted(labels, key=lambda label: (label.time, label.content is not None, label.verdict or ""))
    newest = {(label.origin, label.opening) if label.opening else label.content: label for label in ordered}
    return sorted(newest.values(), key=lambda label: label.time)


def _stem(reviewer: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', reviewer)[:40]}-{xxhash.xxh32_hexdigest(reviewer.encode())}"
