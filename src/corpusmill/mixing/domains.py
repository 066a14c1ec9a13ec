"""The values by which documents are mixed: a column, a score, or `metadata.FIELD`."""

from collections.abc import Callable
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.text.buffers import TEXT, each_bytes

METADATA = "metadata."
UNKNOWN = "unknown"  # the domain of documents that have no value

Columns = Callable[[str], pa.Array]  # a document column or a score, by name


def domain_names(columns: Columns, by: str) -> pa.Array:
    """Each document's domain."""
    return pc.fill_null(values(columns, by).cast(TEXT), UNKNOWN)


def values(columns: Columns, name: str) -> pa.Array:
    """Fields of the metadata come as text."""
    if not name.startswith(METADATA):
        return columns(name)
    path, records = name.removeprefix(METADATA), each_bytes(columns("metadata").cast(TEXT))
    return pa.array([_field(msgspec.json.decode(record or b"{}"), path) for record in records], TEXT)


def _field(record: Any, path: str) -> str | None:
    for step in [path] if path in record else path.split("."):
        record = record.get(step) if isinstance(record, dict) else None
    return record if record is None or isinstance(record, str) else msgspec.json.encode(record).decode()
