"""Stages whose work is plain Python on one document at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.stages.base import Filter, Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.metadata import python_values
from corpusmill.text.buffers import TEXT, scatter


class RowByRow(Filter):
    """A filter that calls a Python method for each document."""

    def clean(self, *columns: Any) -> dict[str, Any]:
        """Take one document's values of the columns that the stage reads, and return some outputs.

        The others are null.
        """
        raise NotImplementedError

    def suspects(self, batch: Batch) -> np.ndarray:
        """Return a mask of the documents for which `clean` may return anything, so that the others are spared it."""
        return np.ones(len(batch), bool)

    def compute(self, batch: Batch) -> Outputs:
        columns, rows = self.columns, np.flatnonzero(self.suspects(batch))
        chosen = batch if len(rows) == len(batch) else Batch(len(rows), lambda name: batch[name].take(rows))
        results = list(map(self.clean, *(python_values(chosen, name) for name in columns.reads)))
        types = dict.fromkeys((*columns.edits, *columns.labels), TEXT) | dict.fromkeys(columns.measures, pa.float64())
        return {name: scatter(values, rows, len(batch)) for name, values in columns_of(results, types).items()}


def columns_of(rows: list[dict[str, Any]], types: Mapping[str, pa.DataType]) -> Outputs:
    return dict(zip(types, pa.array(rows, pa.struct(dict(types))).flatten(), strict=True))
