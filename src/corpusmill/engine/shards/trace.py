"""What the limits of a shard's first pass found. With it, a replay opens only the entries that it takes values from."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.engine.shards.limits import Breach
from corpusmill.engine.storage.store import Store, read_value, write_value
from corpusmill.text.buffers import TEXT

Trace = list[list[Breach]]  # by step


class _Packed(NamedTuple):
    places: bytes
    reason: str
    value: bytes | None
    limit: bytes | None
    detail: list[str | None] | None


def write_trace(store: Store, key: str, trace: Trace) -> None:
    def packed(breach: Breach) -> _Packed:
        value, limit = (None if each is None else each.astype(float).tobytes() for each in (breach.value, breach.limit))
        detail = None if breach.detail is None else breach.detail.to_pylist()
        return _Packed(breach.places.astype(np.int64).tobytes(), breach.reason, value, limit, detail)

    write_value(store, key, [list(map(packed, found)) for found in trace])


def read_trace(store: Store, key: str) -> Trace:
    """Empty if there is none."""

    def unpacked(found: _Packed) -> Breach:
        value, limit = (None if each is None else np.frombuffer(each) for each in (found.value, found.limit))
        detail = None if found.detail is None else pa.array(found.detail, TEXT)
        return Breach(np.frombuffer(found.places, np.int64), found.reason, value, limit, detail)

    return [list(map(unpacked, found)) for found in read_value(store, key, list[list[_Packed]]) or ()]
