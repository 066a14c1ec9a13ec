"""Edits a document's metadata."""

from typing import Any

import msgspec


def with_fields(metadata: str, **fields: Any) -> bytes | None:
    """The JSON with the fields that are not empty added. The record's own values stay. None if nothing is new."""
    record = msgspec.json.decode(metadata)
    added = {name: value for name, value in fields.items() if value and record.get(name) is None}
    return msgspec.json.encode(record | added) if added else None
