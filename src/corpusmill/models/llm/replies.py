"""Stores each reply under OUT/state, in a file that is named by a hash of its request."""

import hashlib
import os
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from corpusmill.errors import CorpusmillError
from corpusmill.formats.remote import is_remote, locate, retried, thread_map
from corpusmill.models.llm.calls import Reply, Request
from corpusmill.text.buffers import TEXT

FORMAT_VERSION = 1
IN_THIS_PROCESS = "memory://corpusmill-state"  # for runs with no output folder
_FILES_AT_ONCE = 1000

Identity = tuple[str, ...]


class Requester(NamedTuple):
    """A requester is a document whose text went into a request. Takedowns find replies by their requesters."""

    id: str
    url: str | None
    origin: str


class StoredReply(msgspec.Struct, frozen=True):
    reply: Reply
    askers: frozenset[Requester]
    format_version: int = FORMAT_VERSION


class _Versioned(msgspec.Struct):
    format_version: int


class Replies:
    def __init__(self, state: str | None) -> None:
        self._files, self._state = locate(state or IN_THIS_PROCESS, is_output=True)
        self._remote_url = state if state and is_remote(state) else None
        self._folder = f"{self._state}/replies"

    def load(self, model: Identity, requests: Sequence[Request]) -> dict[Request, StoredReply]:
        """Return the stored replies to those of the requests that have one."""
        found = self._read([self._path(model, request) for request in requests])
        return {request: stored for request, stored in zip(requests, found, strict=True) if stored}

    def save(self, model: Identity, request: Request, stored: StoredReply) -> None:
        """Store a reply atomically."""
        path, content = self._path(model, request), msgspec.json.encode(stored, order="deterministic")
        if not isinstance(self._files, LocalFileSystem):
            return self._do(self._files.pipe_file, path, content)
        for folder in (self._state, self._folder, os.path.dirname(path)):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        unfinished = f"{path}.{uuid.uuid4().hex}.partial"
        with open(unfinished, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
        os.replace(unfinished, path)

    def forget(self, is_erased: Callable[[pa.Table], np.ndarray]) -> int:
        """Delete the replies that `is_erased` marks, as `forget_replies` describes."""
        listed = (path for folder in self._listed(self._folder) for path in self._listed(folder))
        deleted = 0
        while paths := list(islice(listed, _FILES_AT_ONCE)):
            read = dict(zip(paths, self._read(paths), strict=True))
            rows = [
                {"path": path, "text": stored.reply.text, **asker._asdict()}
                for path, stored in read.items()
                if stored
                for asker in stored.askers
            ]
            table = pa.Table.from_pylist(rows, pa.schema(dict.fromkeys((*Requester._fields, "text"), TEXT)))
            erased = {rows[row]["path"] for row in (np.flatnonzero(is_erased(table)) if rows else ())}
            for path in erased | {
                path for path, stored in read.items() if not stored
            }:  # damaged files cannot be searched
                self._do(self._files.rm_file, path)
            deleted += len(erased)
        return deleted

    def _path(self, model: Identity, request: Request) -> str:
        key = hashlib.sha256(msgspec.json.encode([model, request])).hexdigest()
        return f"{self._folder}/{key[:2]}/{key}.json"

    def _read(self, paths: list[str]) -> list[StoredReply | None]:
        return list((thread_map if self._remote_url else map)(self._read_one, paths))

    def _read_one(self, path: str) -> StoredReply | None:
        """Return the reply in a file, or None if the file is missing or damaged."""
        try:
            content = self._do(self._files.cat_file, path)
            if (version := msgspec.json.decode(content, type=_Versioned).format_version) != FORMAT_VERSION:
                raise CorpusmillError(f"{path} has format {version}, which this corpusmill cannot read. Upgrade it.")
            return msgspec.json.decode(content, type=StoredReply)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
            return None

    def _listed(self, folder: str) -> list[str]:
        try:
            return self._do(partial(self._files.ls, detail=False), folder)
        except FileNotFoundError:
            return []

    def _do(self, request: Callable[..., Any], *arguments: Any) -> Any:
        return retried(self._remote_url, partial(request, *arguments)) if self._remote_url else request(*arguments)


def forget_replies(state: str, is_erased: Callable[[pa.Table], np.ndarray]) -> int:
    """Delete each reply for which `is_erased` marks a row, and return how many went.

    The tables have a row for each document that asked for a reply: its id, url and origin, and the reply's text.
    """
    return Replies(state).forget(is_erased)
