"""Reads JSON Lines. A record's place is its line number."""

import codecs
import io
import json
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from corpusmill.formats.chunks import CHUNK_BYTES, CHUNK_RECORDS, LARGEST_RECORD, MOST_VALUES, Chunk
from corpusmill.formats.documents import NO_PROSE, NOT_UTF8, Documents
from corpusmill.formats.finding_fields import has_no_text
from corpusmill.formats.in_bulk import RECORDS_AT_ONCE, added_from_lines, added_in_bulk
from corpusmill.formats.stream import Stream
from corpusmill.text.json_strings import skip_lines
from corpusmill.text.json_values import shape
from corpusmill.text.lanes import count_of

_decode = msgspec.json.Decoder().decode


def split_lines(stream: Stream, blocks: Iterator[bytes]) -> Iterator[Chunk]:
    first = 1
    for payload in _whole_lines(blocks):
        lines = count_of(np.frombuffer(payload, np.uint8), ord("\n"))  # `bytes.count` is slower
        if not payload.endswith(b"\n") and _is_cut_short(payload[payload.rfind(b"\n") + 1 :]):
            stream.note_damage(f"it ends in the middle of line {first + lines}")
        fill = max(len(payload) / CHUNK_BYTES, lines / CHUNK_RECORDS)
        yield Chunk(stream.file.name, "jsonl", first, payload, fill)
        first += lines


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield pieces that end at the first line end past CHUNK_BYTES. A line that is too long loses its excess."""
    held, size, most = list[memoryview](), 0, CHUNK_BYTES + LARGEST_RECORD + 1
    for block in blocks:
        start = 0
        while (end := block.find(b"\n", start + max(CHUNK_BYTES - size, 0))) >= 0:
            yield b"".join([*held, memoryview(block)[start:end][: most - size], b"\n"])
            held, size, start = [], 0, end + 1
        if rest := memoryview(block)[start:][: most - size]:
            held.append(rest)
            size += len(rest)
    if held:
        yield b"".join(held)


def _is_cut_short(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (ValueError, RecursionError) as error:
        return "truncated" in str(error) and len(line) <= LARGEST_RECORD and not line.isspace()
    return False


def parse(chunk: Chunk, documents: Documents) -> None:
    data, start, first = np.frombuffer(chunk.payload, np.uint8), 0, chunk.first
    while start < len(data):
        end, count = skip_lines(data, start, RECORDS_AT_ONCE)
        places, lines = range(first, first + count), data[start:end]
        if len(lines) > MOST_VALUES or not added_from_lines(places, lines, documents):
            parse_values(places, io.BytesIO(lines.data).readlines(), documents)
        start, first = end, first + count


def parse_values(places: Sequence[int], values: Sequence[bytes], documents: Documents) -> None:
    if max(map(len, values)) > MOST_VALUES or not added_in_bulk(places, map(_decode, values), documents):
        for place, value in zip(places, values, strict=True):
            if not value.isspace():
                parse_value(place, value, documents)


def parse_value(number: int, value: bytes, documents: Documents, first_item: int = 0, is_alone: bool = False) -> None:
    """Add the documents of one record. `first_item` is set if it is only a part of a list that was too long to hold."""
    place = f"{number}.{first_item}" if first_item else number
    if len(value) > LARGEST_RECORD:
        return documents.reject_as_too_large(place)
    if len(value) > MOST_VALUES and shape(value)[1] > MOST_VALUES:
        return documents.reject(place, "too_many_values", f"the limit is {MOST_VALUES:,}; split it")
    try:
        try:
            record = _decode(value)
        except msgspec.DecodeError:
            # Python writes NaN, `cat` leaves byte order marks inside, and lines cut from an array keep their commas.
            record = json.loads(value.removeprefix(codecs.BOM_UTF8).rstrip(b", \r\n").decode())
            msgspec.json.encode(record)  # fails on half a surrogate pair
        options = documents.options.for_record(record)
        is_unknown = is_alone and options is documents.options and options.finds_fields and "text" not in record
        if is_unknown and has_no_text(record):
            documents.note_fields(record)
            documents.reject(place, NO_PROSE, "it has no text field, and too little prose to be a document")
        else:
            documents.add_record(number, record, first_item or 1, options)
    except UnicodeError:
        documents.reject(place, "bad_encoding", NOT_UTF8)
    except RecursionError:
        documents.reject_as_too_deep(place)
    except ValueError as error:
        documents.reject(place, "bad_json", error)
