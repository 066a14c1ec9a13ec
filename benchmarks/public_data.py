"""The public data that the benchmarks and acceptance tests read. It is not in the repository."""

import os
import sysconfig
import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from corpusmill.formats.stream import zstd

DATA = Path(os.environ.get("CORPUSMILL_DATA") or Path(__file__).parents[2] / "shared" / "data")


def content(name: str) -> bytes:
    return zstd.decompress((DATA / f"{name}.jsonl.zst").read_bytes())


@cache
def rows(name: str) -> list[dict[str, Any]]:
    return msgspec.json.Decoder().decode_lines(content(name))


def half(name: str, *, fitting: bool | None) -> list[dict[str, Any]]:
    """The rows to fit on, or the others, or with None all. Pages of one site stay together."""

    def fits(row: dict[str, Any]) -> bool:
        key = urlsplit(row["url"] or "").hostname if name.startswith("extraction/") else None
        return zlib.crc32(str(key or row["id"]).encode()) % 2 == 0

    return [row for row in rows(name) if fitting is None or fits(row) == fitting]


def texts(name: str, *, fitting: bool | None = None, at_least: int = 0, **equal: str) -> list[str]:
    chosen = (row for row in half(name, fitting=fitting) if all(row[field] == equal[field] for field in equal))
    return [row["text"] for row in chosen if len(row["text"] or "") >= max(at_least, 1)]


def python_sources(*, fitting: bool | None = None) -> list[str]:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    chosen = files if fitting is None else files[fitting::2]
    return [text for file in chosen if len(text := file.read_text(encoding="utf-8")) >= 1000]


def written(path: Path, records: Iterable[dict[str, Any]]) -> Path:
    path.write_bytes(msgspec.json.Encoder().encode_lines(records))
    return path
