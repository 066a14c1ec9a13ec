"""Reads and edits a document's metadata."""

from typing import Any

import msgspec
import pyarrow as pa


def with_fields(metadata: str, **fields: Any) -> bytes | None:
    """The JSON with the fields that are not empty added. The record's own values stay. None if nothing is new."""
    record = msgspec.json.decode(metadata)
    added = {name: value for name, value in fields.items() if value and record.get(name) is None}
    return msgspec.json.encode(record | added) if added else None


def field_values(metadata: pa.Array, path: str) -> list[Any]:
    """Each document's value at a dotted path, which may start with `metadata.`. None where it has none."""
    inner = path.removeprefix("metadata.")
    return [field_at(msgspec.json.decode(record or "{}"), inner) for record in metadata.to_pylist()]


def field_at(record: Any, path: str) -> Any:
    if not isinstance(record, dict):
        return None
    step, _, rest = path.partition(".")
    return record[path] if path in record else field_at(record.get(step), rest) if rest else None
