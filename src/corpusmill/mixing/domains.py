"""The values by which documents are mixed: a column, a score, or `metadata.FIELD`."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from corpusmill.stages.values import METADATA, Values, as_number, column_of
from corpusmill.text.buffers import TEXT

UNKNOWN = "unknown"  # the domain of documents that have no value

Columns = Callable[[str], pa.Array]  # a document column or a score, by name


def domain_names(columns: Columns, by: str) -> pa.Array:
    """Each document's domain."""
    column = columns(column_of(by))
    names = Values(column, by).texts() if by.startswith(METADATA) else column.cast(TEXT)
    return names.fill_null(UNKNOWN)


def numbers(columns: Columns, name: str) -> np.ndarray:
    """NaN where a document has none. Raises ValueError at text."""
    field = Values(columns(column_of(name)), name)
    found = field.numbers(as_number)
    if name.startswith(METADATA) and (np.isnan(found) & ~field.absent).any():
        raise ValueError(name)
    return found
