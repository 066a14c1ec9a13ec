"""Takes fields out of parsed records, and writes what is left as JSON."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from corpusmill.formats.chunks import DEEPEST_RECORD
from corpusmill.text.buffers import pack
from corpusmill.text.json_values import shape

ABSENT = object()
_ENCODER = msgspec.json.Encoder(enc_hook=str)
from_json = msgspec.json.Decoder().decode


def to_json(value: Any) -> bytes:
    """Return a value as JSON. Raises RecursionError at a fixed depth, as Python's own limit varies with the caller."""
    _check_depth(encoded := _ENCODER.encode(value))
    return encoded


def each_as_json(values: Sequence[Any]) -> pa.Array:
    """Return an array with `to_json` of each value."""
    encoded = _ENCODER.encode_lines(values)
    data = np.frombuffer(encoded, np.uint8)
    starts = np.append(0, np.flatnonzero(data == ord("\n")) + 1)
    for k in np.flatnonzero(np.diff(starts) > 2 * DEEPEST_RECORD).tolist():
        _check_depth(encoded[starts[k] : starts[k + 1]])
    return pack(np.frombuffer(encoded.replace(b"\n", b""), np.uint8), starts - np.arange(len(starts)))


def _check_depth(encoded: bytes) -> None:
    may_be_deep = len(encoded) > 2 * DEEPEST_RECORD and encoded.count(b"{") + encoded.count(b"[") > DEEPEST_RECORD
    if may_be_deep and shape(encoded)[0] > DEEPEST_RECORD:
        raise RecursionError


def take(holder: Any, path: str) -> Any:
    """Remove the value at `path` and return it. Several strings are joined with line breaks."""
    if not isinstance(holder, dict):
        return ABSENT
    if path in holder:
        return holder.pop(path)
    step, _, rest = path.partition(".")
    if (items := _items(holder, step, remove=not rest)) is None:
        return take(holder.get(step), rest) if rest else ABSENT
    with suppress(KeyError, TypeError):  # Usually each item has a string under that key.
        joined = "\n".join(map(itemgetter(rest), items) if rest else items)
        for item in items if rest else ():
            item.pop(rest, None)
        return joined
    values = [take(item, rest) for item in items] if rest else items
    found = [value for value in values if value is not ABSENT and value is not None]
    if items and all(value is ABSENT for value in values):
        return ABSENT
    texts = [value if isinstance(value, str) else _rich_text(value) for value in found]
    is_text = None not in texts and (not found or any(isinstance(value, str) for value in found))
    return "\n".join(map(str, texts)) if is_text else tuple(found)


def _rich_text(value: Any) -> str | None:
    """Return the text of a chat message that is stored in pieces, such as ["See ", {"type": "link", "text": "…"}]."""
    pieces = value if isinstance(value, list | tuple) else [value]
    objects = [piece for piece in pieces if isinstance(piece, dict)]
    if not objects or not all(piece.keys() & {"type", "content_type"} for piece in objects):
        return None
    texts = [piece.get("text", "") if isinstance(piece, dict) else piece for piece in pieces]
    separator = "\n" if any(piece.get("type") == "text" for piece in objects) else ""  # blocks, or runs in a line
    return separator.join(filter(None, texts)) if all(isinstance(text, str) for text in texts) else None


def values_at(holder: Any, path: str, most: int | None = None) -> list[Any] | None:
    """Return the values at `path`, leaving them in place, or None if the holder does not have the path.

    With `most`, only so many items of each list are looked at.
    """
    if not isinstance(holder, dict):
        return None
    if path in holder:
        return [holder[path]]
    step, _, rest = path.partition(".")
    if (items := _items(holder, step, remove=False)) is None:
        return values_at(holder.get(step), rest, most) if rest else None
    return [value for item in items[:most] for value in values_at(item, rest, most) or ()] if rest else items[:most]


def _items(holder: dict[str, Any], step: str, *, remove: bool) -> list[Any] | None:
    """Return the values that a step such as `a[]`, `a[][]`, `a+b` or `*` stands for. Any other step gives None."""
    get = holder.pop if remove else holder.get
    if step.endswith("[]"):
        name = step.rstrip("[]")
        if not isinstance(items := get(name, None), list):
            return None
        for _ in range((len(step) - len(name)) // 2 - 1):
            items = [inner for item in items for inner in (item if isinstance(item, list) else [item])]
        return items
    if step in holder or not (step == "*" or "+" in step):
        return None
    names = list(holder) if step == "*" else [name for name in step.split("+") if name in holder]
    return [value for name in names if (value := get(name, None)) != ""] if names else None


def take_label(record: dict[str, Any], path: str) -> str | None:
    value = record.pop(path, None) if "." not in path or path in record else take(record, path)
    if isinstance(value, str) or value is None:
        return value
    return None if value is ABSENT else to_json(value).decode().strip('"')


def paths(value: Any, path: str = "", depth: int = 6) -> Iterator[str]:
    if isinstance(value, dict) and value and depth:
        for key, inner in value.items():
            yield from paths(inner, f"{path}.{key}" if path else key, depth - 1)
    elif isinstance(value, list) and value and depth:
        yield from paths(value[0], f"{path}[]", depth - 1)
    else:
        yield path
