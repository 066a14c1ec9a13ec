"""Applies a stage's limits to its measures. Every filter's decisions are made here."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.stages.base import Bound, Limit


class Breach(NamedTuple):
    """The documents whose first broken limit is one and the same."""

    places: np.ndarray
    reason: str
    value: np.ndarray | None = None
    limit: np.ndarray | None = None
    detail: pa.Array | None = None


def breaches(limits: Sequence[Limit], measure: Callable[[str], pa.Array], length: int) -> list[Breach]:
    @cache
    def groups(label: str) -> tuple[list[str], np.ndarray]:
        encoded = measure(label).dictionary_encode(null_encoding="encode")
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def each_document(bound: Bound, by: str | None) -> np.ndarray:
        if not isinstance(bound, Mapping):
            return np.full(length, bound, float)
        names, index = groups(by)
        return np.array([bound.get(name, np.nan) for name in names])[index]

    found, passing = [], np.ones(length, bool)
    for limit in limits if length else ():
        if limit.one_of is not None:
            names, index = groups(limit.measure)
            unlisted = np.array([name is not None and name not in limit.one_of for name in names])
            places = np.flatnonzero(passing & unlisted[index])
            value = measure(limit.value).take(places).to_numpy(zero_copy_only=False) if limit.value else None
            found.append(Breach(places, limit.reason, value, detail=measure(limit.measure).take(places)))
            passing[places] = False
        for bound, breaks in ((limit.at_least, np.less), (limit.at_most, np.greater)):
            if bound is not None and bound != {}:
                values = measure(limit.measure).to_numpy(zero_copy_only=False).astype(float)
                bounds = each_document(bound, limit.by)
                places = np.flatnonzero(passing & breaks(values, bounds))  # never where either is NaN
                found.append(Breach(places, limit.reason, values[places], bounds[places]))
                passing[places] = False
    return [breach for breach in found if len(breach.places)]
