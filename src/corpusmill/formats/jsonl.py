"""JSON Lines. A record's place is its line number."""

import codecs
import json
from collections.abc import Iterator

import msgspec
import numpy as np

from corpusmill.formats.chunks import CHUNK_BYTES, CHUNK_RECORDS, LARGEST_RECORD, MOST_VALUES, Chunk
from corpusmill.formats.documents import NOT_UTF8, Documents
from corpusmill.formats.stream import Stream
from corpusmill.text.json_values import shape
from corpusmill.text.lanes import count_of

_decode = msgspec.json.Decoder().decode


def split_lines(stream: Stream, blocks: Iterator[bytes]) -> Iterator[Chunk]:
    first = 1
    for payload in _whole_lines(blocks):
        lines = count_of(np.frombuffer(payload, np.uint8), ord("\n"))
        if not payload.endswith(b"\n") and _is_cut_short(payload[payload.rfind(b"\n") + 1 :]):
            stream.note_damage(f"it ends in the middle of line {first + lines}")
        fill = max(len(payload) / CHUNK_BYTES, lines / CHUNK_RECORDS)
        yield Chunk(stream.file.name, "jsonl", first, payload, fill)
        first += lines


def _whole_lines(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Each piece ends at the first line end past CHUNK_BYTES. Of a line that is too long, the excess is dropped."""
    held, searched = bytearray(), 0
    for block in blocks:
        held += block
        while (end := held.find(b"\n", max(searched, CHUNK_BYTES)) + 1) > 0:
            yield bytes(memoryview(held)[: min(end - 1, CHUNK_BYTES + LARGEST_RECORD + 1)]) + b"\n"
            del held[:end]
            searched = 0
        del held[CHUNK_BYTES + LARGEST_RECORD + 1 :]
        searched = len(held)
    if held:
        yield bytes(held)


def _is_cut_short(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=msgspec.Raw)
    except (ValueError, RecursionError) as error:
        return "truncated" in str(error) and len(line) <= LARGEST_RECORD and not line.isspace()
    return False


def parse(chunk: Chunk, documents: Documents) -> None:
    for place, line in enumerate(chunk.payload.split(b"\n"), chunk.first):
        if line and not line.isspace():
            parse_value(place, line, documents)


def parse_value(place: int, value: bytes, documents: Documents) -> None:
    if len(value) > LARGEST_RECORD:
        return documents.reject_as_too_large(place)
    if len(value) > MOST_VALUES and shape(value)[1] > MOST_VALUES:
        return documents.reject(place, "too_many_values", f"the limit is {MOST_VALUES:,}; split it")
    try:
        try:
            record = _decode(value)
        except msgspec.DecodeError:
            # Python writes NaN, `cat` leaves byte order marks inside, and lines cut from an array keep their commas.
            record = json.loads(value.removeprefix(codecs.BOM_UTF8).rstrip(b", \r").decode())
            msgspec.json.encode(record)  # fails on half a surrogate pair
        documents.add_record(place, record)
    except UnicodeError:
        documents.reject(place, "bad_encoding", NOT_UTF8)
    except RecursionError:
        documents.reject_as_too_deep(place)
    except ValueError as error:
        documents.reject(place, "bad_json", error)
