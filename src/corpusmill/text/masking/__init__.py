"""Replaces personal data with typed placeholders. Everything that masks goes through here."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import TEXT, overlay, scatter, unpack
from corpusmill.text.masking.numbers import find_numbers, suspect_runs
from corpusmill.text.masking.patterns import find_patterns, signed_rows
from corpusmill.text.masking.spans import COUNTED, KINDS, Kind, Span
from corpusmill.text.masking.streets import find_addresses, suspect_places
from corpusmill.text.utf8 import as_texts

__all__ = ["COUNTED", "KINDS", "FindNames", "Kind", "Masked", "mask", "mask_json", "masked"]

_WITHOUT_NUMBERS = {"email", "api_key", "private_key"}
_PLACEHOLDERS = {kind: f"<{kind.upper()}>".encode() for kind in COUNTED}
_FREE = re.compile(rb"\0{4,}")

FindNames = Callable[[pa.Array], dict[int, list[Span]]]  # by row


class Masked(NamedTuple):
    edits: pa.Array  # null where nothing changed
    counts: np.ndarray  # [text, index in COUNTED]


def masked(texts: pa.Array) -> pa.Array:
    """The texts with every kind masked."""
    return overlay(mask(texts).edits, texts.cast(TEXT))


def mask(texts: pa.Array, kinds: Collection[Kind] = KINDS, find_names: FindNames | None = None) -> Masked:
    counts = np.zeros((len(texts), len(COUNTED)), np.int64)
    edits = {}
    for row, (text, spans) in _find(texts, kinds, find_names).items():
        edits[row] = _replace(text, spans, counts[row])
    return Masked(
        scatter(as_texts(pa.array(edits.values(), pa.large_binary())), np.array(list(edits), int), len(texts)), counts
    )


def mask_json(objects: pa.Array, kinds: Collection[Kind] = KINDS, find_names: FindNames | None = None) -> Masked:
    """Mask the keys and values of JSON objects, so that they stay JSON. A key is context for its value."""
    data, offsets = unpack(objects)
    suspect = np.full(len(objects), bool(find_names))
    suspect[list(signed_rows(data, offsets))] = True
    suspect[suspect_runs(data, offsets)[:, 0]] = suspect[suspect_places(data, offsets)[:, 0]] = True
    rows = np.flatnonzero(suspect)
    trees = [msgspec.json.decode(text) for text in objects.take(rows).to_pylist()]

    leaves: list[tuple[int, Any, Any]] = []
    lines: list[str] = []
    for index, tree in enumerate(trees):
        _collect_leaves(index, tree, "", leaves, lines)
    counts = np.zeros((len(objects), len(COUNTED)), np.int64)
    changed: set[int] = set()
    renamed = []
    for leaf, (line, spans) in _find(pa.array(lines, TEXT), kinds, find_names).items():
        index, holder, key = leaves[leaf]
        changed.add(index)
        label, _, value = _replace(line, spans, counts[rows[index]]).decode().partition(_LABEL_END)
        if value != _leaf_text(holder[key]):
            holder[key] = value
        if isinstance(holder, dict) and label != _label(key):
            renamed.append((holder, key, label))
    for holder, key, label in renamed:
        while label in holder:  # two masked keys must not swallow each other's values
            label += "_"
        holder[label] = holder.pop(key)
    edits = pa.array([msgspec.json.encode(trees[index]) for index in changed], TEXT)
    return Masked(scatter(edits, rows[list(changed)], len(objects)), counts)


_LABEL_END = ":\n"


def _label(key: str) -> str:
    return key.replace("\n", " ")


def _leaf_text(value: Any) -> str:
    return str(value) if isinstance(value, str | int) else ""


def _collect_leaves(index: int, holder: Any, label: str, leaves: list[tuple[int, Any, Any]], lines: list[str]) -> None:
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(key, str):
            label = _label(key)
        leaves.append((index, holder, key))
        lines.append(f"{label}{_LABEL_END}{_leaf_text(value)}")
        if isinstance(value, dict | list):
            _collect_leaves(index, value, label if label.isidentifier() else "", leaves, lines)


def _find(
    texts: pa.Array, kinds: Collection[Kind], find_names: FindNames | None
) -> dict[int, tuple[bytes, list[Span]]]:
    """The spans of each text that has any. Where two overlap, the one found first wins."""
    data, offsets = unpack(texts)
    runs, places = defaultdict(list), defaultdict(list)
    for row, *run in suspect_runs(data, offsets).tolist() if set(kinds) - _WITHOUT_NUMBERS else ():
        runs[row].append(run)
    for row, place in suspect_places(data, offsets).tolist() if "address" in kinds else ():
        places[row].append(place)
    signed = signed_rows(data, offsets)
    found, names, asked = {}, find_names(texts) if find_names else {}, {*kinds, "name"}
    for row in sorted(signed.keys() | runs.keys() | places.keys() | names.keys()):
        text = data[offsets[row] : offsets[row + 1]].tobytes()
        spans = list(find_patterns(text, signed.get(row, ())))
        for run in runs.get(row, ()):
            spans += find_numbers(text, *run)
        spans += (*find_addresses(text, places.get(row, [])), *names.get(row, ()))
        if spans and (wanted := [span for span in _without_overlaps(spans, len(text)) if span.kind in asked]):
            found[row] = text, wanted
    return found


def _without_overlaps(spans: list[Span], length: int) -> list[Span]:
    taken, kept = bytearray(length), []
    for span in spans:
        if taken.find(1, span.start, span.end) < 0:
            kept.append(span)
        elif span.kind in ("address", "name"):  # a phone number may have taken the house number
            kept += [Span(*rest.span(), span.kind) for rest in _FREE.finditer(taken, span.start, span.end)]
        else:
            continue
        taken[span.start : span.end] = b"\1" * (span.end - span.start)
    return sorted(kept)


def _replace(text: bytes, spans: list[Span], counts: np.ndarray) -> bytes:
    parts, place = list[bytes](), 0
    for start, end, kind in spans:
        parts += text[place:start], _PLACEHOLDERS[kind]
        counts[COUNTED.index(kind)] += 1
        place = end
    return b"".join([*parts, text[place:]])
