"""Adds many records a column at a time, which for short texts is three times as fast as one by one.

If any of them is out of the ordinary, they all go one by one, so that each fault has its own reason.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from corpusmill.formats.documents import NOT_UTF8, Documents, ReadOptions
from corpusmill.formats.fields import each_as_json
from corpusmill.text.buffers import TEXT
from corpusmill.text.json_strings import take_field
from corpusmill.text.utf8 import as_texts

RECORDS_AT_ONCE = 4096
_FEWEST = 32  # records that are worth the fixed cost
_OUT_OF_THE_ORDINARY = (KeyError, TypeError, ValueError, OverflowError, RecursionError, pa.ArrowException)
_decode_lines = msgspec.json.Decoder().decode_lines


def added_in_bulk(places: Sequence[int], records: Iterable[Any], documents: Documents) -> bool:
    """Add the records a column at a time, and return whether that was possible.

    Fields are taken out of the records even if it was not, so pass copies, or records that are parsed on demand.
    """
    options = documents.options
    if len(places) < _FEWEST or not options.is_flat:
        return False
    try:
        rests = list(records)
        if (options := options.for_record(rests[0])) is not documents.options:
            keys = rests[0].keys()
            if not (options.is_flat and all(map(keys.__eq__, map(dict.keys, rests)))):
                return False
        texts = _strings(list(map(dict.pop, rests, repeat(options.text_fields[0]))))
        return _added_with_texts(places, texts, rests, documents, options)
    except _OUT_OF_THE_ORDINARY:
        return False


def added_from_lines(places: Sequence[int], lines: np.ndarray, documents: Documents) -> bool:
    """Add JSON Lines as `added_in_bulk` would, without making Python strings of their texts."""
    options, field = documents.options, documents.options.text_fields[0]
    if len(places) < _FEWEST or not options.is_flat or not (taken := take_field(lines, len(places), field)):
        return False
    try:
        rests = _decode_lines(taken[1].data)
        # A record may have the key once more, and then the parser takes the last.
        is_sound = len(rests) == len(places) == list(map(dict.pop, rests, repeat(field))).count("")
        return is_sound and _added_with_texts(places, taken[0], rests, documents, options)
    except _OUT_OF_THE_ORDINARY:
        return False


def _added_with_texts(
    places: Sequence[int], texts: pa.Array, rests: list[dict[str, Any]], documents: Documents, options: ReadOptions
) -> bool:
    ids, urls = (
        _labels(list(map(dict.pop, rests, repeat(field), repeat(None))))
        for field in (options.id_field, options.url_field)
    )
    return documents.add_columns(places, texts, ids, urls, each_as_json(rests))


def add_records(places: Sequence[int], records: Sequence[Any], documents: Documents) -> None:
    """Add the records, in bulk if possible. This may take fields out of them."""
    if not added_in_bulk(places, map(dict.copy, records), documents):
        for place, record in zip(places, records, strict=True):
            documents.add_record(place, record)


def add_strings(places: Sequence[int], texts: Sequence[str], documents: Documents) -> None:
    with suppress(*_OUT_OF_THE_ORDINARY):
        none = pa.nulls(len(texts), TEXT)
        if len(texts) >= _FEWEST and documents.add_columns(
            places, _strings(texts), none, none, _no_metadata(len(texts))
        ):
            return
    for place, text in zip(places, texts, strict=True):
        documents.add(place, text)


def add_table(first: int, table: pa.Table, documents: Documents) -> None:
    for index, field in enumerate(table.schema):
        if pa.types.is_timestamp(field.type):  # Python has no nanoseconds
            table = table.set_column(index, field.name, table[index].cast(pa.string()))
    with suppress(*_OUT_OF_THE_ORDINARY):
        if len(table) >= _FEWEST and documents.options.is_flat and _added_columns(first, table, documents):
            return
    _add_rows(first, table, documents)


def _added_columns(first: int, table: pa.Table, documents: Documents) -> bool:
    options, none = documents.options, pa.nulls(len(table), TEXT)
    names = (options.text_fields[0], options.id_field, options.url_field)
    if len(set(names)) < len(names) or pa.types.is_integer(table[names[0]].type):
        return False
    texts, ids, urls = (_column(table[name]) if name in table.column_names else none for name in names)
    rest = table.drop_columns([name for name in names if name in table.column_names])
    metadata = each_as_json(rest.to_pylist()) if rest.num_columns else _no_metadata(len(table))
    return documents.add_columns(range(first, first + len(table)), texts, ids, urls, metadata)


def _add_rows(first: int, table: pa.Table, documents: Documents) -> None:
    try:
        records = table.to_pylist()
    except (ValueError, OverflowError) as error:
        if (half := len(table) // 2) > 0:
            _add_rows(first, table[:half], documents)
            _add_rows(first + half, table[half:], documents)
        elif isinstance(error, UnicodeError):
            documents.reject(first, "bad_encoding", NOT_UTF8)
        else:
            documents.reject(first, "bad_record", error)
        return
    add_records(range(first, first + len(records)), records, documents)


def _strings(values: Sequence[Any]) -> pa.Array:
    if not set(map(type, values)) <= {str, type(None)}:  # Arrow would take bytes too
        raise TypeError
    return pa.array(values, TEXT)


def _labels(values: Sequence[Any]) -> pa.Array:
    if values[0] is None and values.count(None) == len(values):
        return pa.nulls(len(values), TEXT)
    return _strings(list(map(str, values)) if type(values[0]) is int and set(map(type, values)) == {int} else values)


def _column(column: pa.ChunkedArray) -> pa.Array:
    if not (column.type in (TEXT, pa.string(), pa.string_view()) or pa.types.is_integer(column.type)):
        raise TypeError
    return as_texts(column.cast(TEXT).combine_chunks())


def _no_metadata(length: int) -> pa.Array:
    return pa.repeat(pa.scalar("{}", TEXT), length)
