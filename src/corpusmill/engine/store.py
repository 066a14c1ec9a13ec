"""The cache. An entry is one file of named Arrow tables, each with a checksum, written whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import msgspec
import pyarrow as pa
import xxhash

from corpusmill.keys import file_sha256

_NUMBER = 8  # bytes
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


class CacheDamaged(Exception):
    """Something that the cache should hold is missing or corrupt."""


class Entry(Protocol):
    def __getitem__(self, part: str) -> pa.Table: ...


class Store(Protocol):
    """Keys are `owner/name`. An owner's entries are deleted together."""

    def write(self, key: str, parts: Mapping[str, pa.Table]) -> None: ...

    def open(self, key: str) -> Entry | None: ...

    def delete(self, owner: str) -> None: ...


def require(store: Store, key: str) -> Entry:
    if (entry := store.open(key)) is None:
        raise CacheDamaged(key)
    return entry


def write_value(store: Store, key: str, value: Any) -> None:
    store.write(key, {"value": pa.table({"value": pa.array([msgspec.msgpack.encode(value)], pa.large_binary())})})


def read_value(store: Store, key: str, type: Any) -> Any:
    entry = store.open(key)
    return entry and msgspec.msgpack.decode(entry["value"]["value"][0].as_py(), type=type)


class MemoryStore:
    def __init__(self) -> None:
        self._entries: dict[str, Mapping[str, pa.Table]] = {}

    def write(self, key: str, parts: Mapping[str, pa.Table]) -> None:
        self._entries[key] = parts

    def open(self, key: str) -> Entry | None:
        return self._entries.get(key)

    def delete(self, owner: str) -> None:
        self._entries = {key: parts for key, parts in self._entries.items() if not key.startswith(f"{owner}/")}


class DiskStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        """A path to write to, which becomes the key's once the block ends."""
        path = self.folder / key
        path.parent.mkdir(exist_ok=True)
        partial = self.folder / "partial" / uuid.uuid4().hex
        partial.parent.mkdir(exist_ok=True)
        yield partial
        os.replace(partial, path)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """A local path with the content of a file that `writing` made."""
        if not (path := self.folder / key).is_file():
            raise CacheDamaged(key)
        yield path

    def describe(self, key: str) -> tuple[int, str] | None:
        """The size and SHA-256 of a file that `writing` made. None if it is gone."""
        path = self.folder / key
        return (path.stat().st_size, file_sha256(path)) if path.is_file() else None

    def write(self, key: str, parts: Mapping[str, pa.Table]) -> None:
        index = {}
        with self.writing(key) as path, path.open("wb") as file:
            for name, table in parts.items():
                start, checked = file.tell(), _Checked(file)
                with pa.ipc.new_stream(checked, table.schema) as writer:
                    writer.write_table(table)
                index[name] = start, file.tell() - start, checked.hash.intdigest()
            encoded = msgspec.msgpack.encode(index)
            file.write(encoded + xxhash.xxh3_64_digest(encoded) + len(encoded).to_bytes(_NUMBER))

    def open(self, key: str) -> "_FileEntry | None":
        try:
            return _FileEntry(self.folder / key)
        except FileNotFoundError:
            return None

    def delete(self, owner: str) -> None:
        shutil.rmtree(self.folder / owner, ignore_errors=True)

    def keep_only(self, owners: Collection[str]) -> None:
        for owner in set(os.listdir(self.folder)).difference(owners):
            self.delete(owner)

    def delete_damaged(self) -> None:
        for path in self.folder.glob("*/*"):
            if not path.suffix:  # finished files have one, and are checked by their SHA-256
                with suppress(CacheDamaged):
                    entry = _FileEntry(path)
                    if all(entry[part] is not None for part in entry.index):
                        continue
                path.unlink()


class _Checked:
    """A file that hashes what Arrow writes to it."""

    closed = False

    def __init__(self, file: Any) -> None:
        self._file, self.hash = file, xxhash.xxh3_64()

    def write(self, data: bytes) -> None:
        self.hash.update(data)
        self._file.write(data)


class _FileEntry:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb", buffering=0) as file:
            end = file.seek(max(0, file.seek(0, os.SEEK_END) - 2 * _NUMBER))
            checksum, length = file.read(_NUMBER), int.from_bytes(file.read(_NUMBER))
            encoded = file.read(end - file.seek(max(0, end - length)))
        if xxhash.xxh3_64_digest(encoded) != checksum:
            raise CacheDamaged(path)
        self.index = msgspec.msgpack.decode(encoded)

    def __getitem__(self, part: str) -> pa.Table:
        try:
            start, length, checksum = self.index[part]
            with pa.OSFile(os.fsencode(self._path)) as file:
                file.seek(start)
                content = file.read_buffer(length)
        except (KeyError, FileNotFoundError):
            raise CacheDamaged(self._path) from None
        if xxhash.xxh3_64_intdigest(content) != checksum:
            raise CacheDamaged(self._path)
        return pa.ipc.open_stream(content, options=_ONE_THREAD).read_all()
