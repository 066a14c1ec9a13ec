"""Moves text between Arrow arrays and the flat arrays that kernels take."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import re2

TEXT = pa.large_string()
_LONG_PATTERN, _FEW_TEXTS = 200, 256


def unpack(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the UTF-8 bytes and the n + 1 offsets into them, without copying the bytes. The first offset is 0."""
    texts = texts if texts.type == TEXT else texts.cast(TEXT)  # a cast may change the array's own offset
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8) if len(texts) else np.zeros(1, np.int64)
    view = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
    view.flags.writeable = False  # a second array type would compile every kernel twice
    return view, bounds - bounds[0]


def pack(data: np.ndarray, offsets: np.ndarray, present: np.ndarray | None = None) -> pa.Array:
    """Return bytes and offsets as texts, the reverse of `unpack`, with null wherever `present` is false."""
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [_bits(present), pa.py_buffer(offsets), pa.py_buffer(data)])


def numbers(values: np.ndarray, present: np.ndarray) -> pa.Array:
    """Return whole numbers, null wherever `present` is false. `pa.array` is slow over a mask."""
    return pa.Array.from_buffers(pa.int64(), len(values), [_bits(present), pa.py_buffer(values.astype(np.int64))])


def _bits(present: np.ndarray | None) -> pa.Buffer | None:
    return None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))


def pooled_empty(shape: int | tuple[int, int], kind: Any) -> np.ndarray:
    """Return what `np.empty` would, from Arrow's pool.

    That reuses memory, where NumPy has the system clear new pages.
    """
    size = shape[0] * shape[1] if isinstance(shape, tuple) else int(shape)
    return np.frombuffer(pa.allocate_buffer(size * np.dtype(kind).itemsize), kind).reshape(shape)


def each_bytes(texts: pa.Array) -> Iterator[memoryview]:
    data, offsets = unpack(texts)
    view, bounds = data.data, offsets.tolist()
    return map(view.__getitem__, map(slice, bounds, bounds[1:]))


def heads(texts: pa.Array, size: int) -> Iterator[str]:
    """Yield the first `size` bytes of each text."""
    cut = pc.binary_slice(texts.cast(pa.large_binary()), 0, size).fill_null(b"")
    return (head.decode(errors="ignore") for head in cut.to_pylist())


def slices(texts: pa.Array, size: int) -> Iterator[tuple[int, pa.Array]]:
    """Yield runs of texts of about `size` bytes, each with the row at which it starts."""
    return ((start, texts[start:end]) for start, end in runs_of(np.diff(unpack(texts)[1]), size))


def runs_of(sizes: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    """Yield ranges of indices whose sizes add up to about `size`."""
    starts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // size, prepend=-1))
    return pairwise([*starts.tolist(), len(sizes)])


def to_mask(flags: pa.Array) -> np.ndarray:
    flags = flags.cast(pa.bool_()) if flags.type == pa.null() else flags
    return (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def equals(labels: pa.Array, label: str) -> np.ndarray:
    return to_mask(pc.equal(labels, pa.scalar(label, TEXT)))


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Return which texts hold a match of an RE2 pattern."""
    if not len(texts):
        return np.zeros(0, bool)
    if len(pattern) > _LONG_PATTERN and len(texts) <= _FEW_TEXTS:  # Arrow builds its automaton anew for each call
        search = _compiled(pattern).search
        return np.array([search(bytes(text)) is not None for text in each_bytes(texts)], bool) & to_mask(
            texts.is_valid()
        )
    return to_mask(pc.match_substring_regex(texts, pattern))


@lru_cache(64)
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.never_capture = True
    return re2.compile(pattern.encode(), options)


def scatter(values: pa.Array, rows: np.ndarray, length: int) -> pa.Array:
    """Return an array with `values` at `rows`, and null elsewhere."""
    in_order = (np.diff(rows) > 0).all()
    if in_order and len(rows) == length:
        return values
    source = np.full(length, -1)
    source[rows] = np.arange(len(rows))
    if values.type == TEXT and in_order and not values.null_count:  # the bytes can stay where they are
        data, offsets = unpack(values)
        return pack(data, offsets[np.append(0, np.maximum.accumulate(source) + 1)], source >= 0)
    return values.take(numbers(source, source >= 0))


def overlay(edits: pa.Array, texts: pa.Array) -> pa.Array:
    """Return `texts` with `edits` laid over them. Throughout the package, a null edit means no change."""
    if edits.null_count == len(edits):
        return texts
    return pc.coalesce(edits, texts) if edits.null_count and texts.null_count < len(texts) else edits


def edit_rows(texts: pa.Array, chosen: np.ndarray, edit: Callable[[str], str]) -> pa.Array:
    """Run a Python function on the few rows that a fast test chose, and return the edits."""
    rows = np.flatnonzero(chosen)
    edits = [new if (new := edit(old)) != old else None for old in texts.take(rows).to_pylist()]
    return scatter(pa.array(edits, TEXT), rows, len(texts))
