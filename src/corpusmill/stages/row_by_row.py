"""Stages whose work is plain Python on one document at a time."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from corpusmill.stages.base import Filter, Outputs
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT


class RowByRow(Filter):
    def clean(self, *columns: Any) -> dict[str, Any]:
        """Takes the columns that the stage reads, and returns some of its outputs. The others are null."""
        raise NotImplementedError

    def compute(self, batch: Batch) -> Outputs:
        columns = self.columns
        results = list(map(self.clean, *(batch[name].to_pylist() for name in columns.reads)))
        types = dict.fromkeys((*columns.edits, *columns.labels), TEXT) | dict.fromkeys(columns.measures, pa.float64())
        return columns_of(results, types)


def columns_of(rows: list[dict[str, Any]], types: Mapping[str, pa.DataType]) -> Outputs:
    return dict(zip(types, pa.array(rows, pa.struct(dict(types))).flatten(), strict=True))
