"""Documents that a caller already holds: strings, dicts, or a table of some library."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import Any

import pyarrow as pa

from corpusmill.errors import RecipeError
from corpusmill.formats import parquet
from corpusmill.formats.chunks import CHUNK_BYTES, CHUNK_RECORDS
from corpusmill.formats.documents import Documents, ReadOptions
from corpusmill.formats.inputs import field_mistake

_ROWS_AT_ONCE = 1024


def read(docs: Any, source: str, options: ReadOptions) -> Iterator[pa.Table]:
    """At least one batch."""
    if isinstance(docs, str | bytes | Mapping) or not (
        isinstance(docs, Iterable) or hasattr(docs, "__arrow_c_stream__")
    ):
        raise RecipeError(f"docs is a {type(docs).__name__}. Pass a list of strings or dicts, or a table.")
    documents, first = Documents(source, options), True
    documents.start_file("")
    for _ in _fill(docs, documents):
        table = documents.table()
        if first and (mistake := field_mistake("docs", table, documents)):
            raise RecipeError(mistake)
        first = False
        yield table


def _fill(docs: Any, documents: Documents) -> Iterator[None]:
    """Pauses whenever `documents` holds a batch."""
    library, place = type(docs).__module__.partition(".")[0], 1
    if library == "datasets" and hasattr(docs, "with_format"):
        pieces = docs.with_format("arrow").iter(_ROWS_AT_ONCE)  # follows a selection or a shuffle
    elif library == "pandas":  # Arrow refuses columns of mixed types
        pieces = docs.astype(object).where(docs.notna(), None).to_dict("records") if docs.ndim == 2 else list(docs)
    elif hasattr(docs, "column_names") or hasattr(docs, "columns"):
        table = pa.table(docs)
        pieces = (table.slice(start, _ROWS_AT_ONCE) for start in range(0, len(table), _ROWS_AT_ONCE))
    else:
        pieces = docs.to_pylist() if hasattr(docs, "to_pylist") else docs
    nested = "." in "".join((*documents.options.text_fields, documents.options.id_field, documents.options.url_field))
    for piece in pieces:
        if isinstance(piece, pa.Table):
            parquet.add_table(place, piece, documents)
        elif isinstance(piece, str):
            documents.add(place, piece)
        else:  # fields are taken out of a record, so the caller's is copied
            documents.add_record(
                place, deepcopy(piece) if nested else dict(piece) if isinstance(piece, Mapping) else piece
            )
        place += len(piece) if isinstance(piece, pa.Table) else 1
        if documents.size >= CHUNK_BYTES or len(documents) >= CHUNK_RECORDS:
            yield
    yield
