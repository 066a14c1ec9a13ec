"""Applies a stage's limits to its measures. Every filter's decisions are made here."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.stages.base import Bound, Limit
from corpusmill.text.buffers import TEXT, to_mask


class Breach(NamedTuple):
    """The documents whose first broken limit is one and the same."""

    places: np.ndarray
    reason: str
    value: np.ndarray | None = None
    limit: np.ndarray | None = None
    detail: pa.Array | None = None


def breaches(limits: Sequence[Limit], measure: Callable[[str], pa.Array], length: int) -> list[Breach]:
    found, passing = [], np.ones(length, bool)
    for limit in limits:
        if limit.one_of is not None:
            labels = measure(limit.measure)
            listed = to_mask(pc.is_in(labels, pa.array(limit.one_of, TEXT)))
            places = np.flatnonzero(passing & to_mask(labels.is_valid()) & ~listed)
            found.append(Breach(places, limit.reason, detail=labels.take(places)))
            passing[places] = False
        for bound, breaks in ((limit.at_least, np.less), (limit.at_most, np.greater)):
            if bound is not None and bound != {}:
                values = measure(limit.measure).to_numpy(zero_copy_only=False).astype(float)
                bounds = _bounds(bound, limit.by, measure, length)
                places = np.flatnonzero(passing & breaks(values, bounds))  # never where either is NaN
                found.append(Breach(places, limit.reason, values[places], bounds[places]))
                passing[places] = False
    return [breach for breach in found if len(breach.places)]


def _bounds(bound: Bound, by: str | None, measure: Callable[[str], pa.Array], length: int) -> np.ndarray:
    if not isinstance(bound, Mapping):
        return np.full(length, bound, float)
    index = pc.index_in(measure(by or ""), pa.array(bound, TEXT)).fill_null(-1).to_numpy()
    return np.array([*bound.values(), np.nan], float)[index]
