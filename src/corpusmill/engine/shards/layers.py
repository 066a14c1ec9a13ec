"""A column is a stack of layers: what was read, and each stage's edits over it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import overlay
from corpusmill.text.sorted_runs import look_up

Layer = Callable[[np.ndarray], pa.Array]  # a column's values at some rows, null where this layer has none
Layers = Mapping[str, tuple[Layer, ...]]  # by column, oldest first


def values_at(layers: tuple[Layer, ...], rows: np.ndarray) -> pa.Array:
    """Return the newest value of each row. Older layers are not read if newer ones cover every row."""
    values = pa.nulls(len(rows))
    for layer in reversed(layers):
        values = overlay(values, layer(rows))
        if not values.null_count:
            break
    return values


class LoadedColumn(NamedTuple):
    """A column's values at some sorted rows, kept so that the next stage need not put its layers together again."""

    layers: tuple[Layer, ...]
    rows: np.ndarray
    values: pa.Array

    @classmethod
    def of(cls, layers: tuple[Layer, ...], rows: np.ndarray, earlier: "LoadedColumn | None") -> "LoadedColumn":
        """Load a column, starting from an earlier load if that has the rows and the older layers."""
        if earlier and layers[: len(earlier.layers)] == earlier.layers:
            is_known, places = look_up(earlier.rows, rows)
            if is_known.all():
                older = earlier.values if len(rows) == len(earlier.rows) else earlier.values.take(places)
                return cls(layers, rows, values_at((lambda _: older, *layers[len(earlier.layers) :]), rows))
        return cls(layers, rows, values_at(layers, rows))


def repeat(value: pa.Scalar, rows: np.ndarray) -> pa.Array:
    return pa.repeat(value, len(rows))
