"""What the limits of a shard's first pass found. With it, a replay opens only the entries that it takes values from.

A shard has one trace, of the last run. After a change of recipe it still holds for the steps before the change.
"""

from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.engine.plan import Chain
from corpusmill.engine.shards.limits import Breach
from corpusmill.engine.storage.store import SHORTCUT, Store, read_value, write_value
from corpusmill.text.buffers import TEXT

Trace = list[list[Breach]]  # by step
_NAME = f"trace{SHORTCUT}"


class _Packed(NamedTuple):
    places: bytes
    reason: str
    value: bytes | None
    limit: bytes | None
    detail: list[str | None] | None


def write_trace(store: Store, shard: str, chain: Chain, trace: Trace) -> None:
    def packed(breach: Breach) -> _Packed:
        value, limit = (None if each is None else each.astype(float).tobytes() for each in (breach.value, breach.limit))
        detail = None if breach.detail is None else breach.detail.to_pylist()
        return _Packed(breach.places.astype(np.int64).tobytes(), breach.reason, value, limit, detail)

    steps = {key: list(map(packed, found)) for key, found in zip(chain.first_pass_keys, trace, strict=True)}
    write_value(store, f"{shard}/{_NAME}", steps)


def read_trace(store: Store, shard: str, chain: Chain) -> Trace:
    """Of as many of the chain's first steps as it holds for."""

    def unpacked(found: _Packed) -> Breach:
        value, limit = (None if each is None else np.frombuffer(each) for each in (found.value, found.limit))
        detail = None if found.detail is None else pa.array(found.detail, TEXT)
        return Breach(np.frombuffer(found.places, np.int64), found.reason, value, limit, detail)

    steps = read_value(store, f"{shard}/{_NAME}", dict[str, list[_Packed]]) or {}
    return [list(map(unpacked, steps[key])) for key in takewhile(steps.__contains__, chain.first_pass_keys)]
