"""Looks into a source's JSON files before a run, and chooses the fields of those that have no `text`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple

import pyarrow as pa

from corpusmill.errors import RecipeError
from corpusmill.formats.documents import FieldSet, ReadOptions
from corpusmill.formats.files import InputFile
from corpusmill.formats.finding_fields import Ambiguous, find_fields
from corpusmill.formats.json_file import JsonReader
from corpusmill.formats.members import member_streams
from corpusmill.formats.reader import ARCHIVE
from corpusmill.formats.readers import format_of, reader_named
from corpusmill.formats.stream import Stream
from corpusmill.text.buffers import TEXT
from corpusmill.text.masking import masked

_MOST_FAMILIES, _FILES_OF_A_FAMILY, _ARCHIVES_OF_A_FAMILY = 64, 8, 2
_MOST_MEMBERS, _MOST_BYTES = 200_000, 32 << 20  # that are passed over or read in one archive
_SAMPLE_BYTES = 2 << 20  # of the files of one shape
_NUMBER = re.compile(r"[0-9a-f]+")


class _Opening(NamedTuple):
    """An opening holds the first records of a file."""

    name: str
    size: int
    records: list[Any]


def found_fields(files: Sequence[InputFile], options: ReadOptions) -> tuple[FieldSet, ...]:
    """Return the fields to read for each JSON layout in the files. Raises RecipeError if a layout is ambiguous."""
    if not options.finds_fields:
        return ()
    shapes = defaultdict[object, list[_Opening]](list)
    for opening in _openings(files, options):
        same = shapes[_shape(opening.records[0], 2)]
        if sum(other.size for other in same) < _SAMPLE_BYTES:
            same.append(opening)
    found: dict[FieldSet, None] = {}
    samples = [[record for opening in same for record in opening.records] for same in shapes.values()]
    for same, records in sorted(zip(shapes.values(), samples, strict=True), key=lambda s: -sum(o.size for o in s[0])):
        try:
            if chosen := find_fields(records, one_to_a_file=len(records) == len(same)):
                found[chosen] = None
        except Ambiguous as ambiguous:
            if not any(fields in found for fields in ambiguous.args):  # A larger sample has settled it.
                raise RecipeError(_choices(same[0].name, ambiguous.args, records)) from None
    # Where two fit a record, the one that fits fewer shapes was made for it.
    return tuple(sorted(found, key=lambda fields: sum(fields.fits(records[0]) for records in samples)))


def _choices(name: str, choices: Sequence[FieldSet], records: list[Any]) -> str:
    lines = [f'{name} has no field "text", and can be read in more than one way. Set one of these on the source:']
    for fields in choices:
        sample = " ".join(text for record in records[:5] for text in fields.texts_in(record)[:5])
        shown = " ".join(masked(pa.array([sample[:400].encode(errors="replace")], TEXT))[0].as_py().split())
        lines.append(f'  {fields}\n    "{shown[:100]}…"')
    return "\n".join(lines)


def _shape(value: Any, depth: int) -> object:
    """Return the keys of a record's upper levels, which the files of one data set share."""
    if isinstance(value, list):
        return _shape(value[0], depth) if value else None
    if not isinstance(value, dict) or not depth:
        return None
    return frozenset((re.sub(r"\d+", "", key), _shape(inner, depth - 1)) for key, inner in value.items())


def _family(name: str) -> str:
    """Return a file's name without its numbers, which the files of one data set share."""
    return _NUMBER.sub("", name.lower())


def _openings(files: Sequence[InputFile], options: ReadOptions) -> Iterator[_Opening]:
    """Yield the first records of a few files of each family, unless they have a `text`."""
    families = defaultdict[str, list[InputFile]](list)
    for file in files:
        if not file.split and format_of(file, options) in ("json", "jsonl", ARCHIVE):
            families[_family(file.name)].append(file)
    for family in _spread(list(families.values()), _MOST_FAMILIES):
        is_archive = format_of(family[0], options) == ARCHIVE
        for file in _spread(family, _ARCHIVES_OF_A_FAMILY if is_archive else _FILES_OF_A_FAMILY):
            with closing(Stream(file)) as stream, suppress(PermissionError, FileNotFoundError):  # The run reports it.
                openings = list(_in_stream(stream, options))
                yield from (opening for opening in openings if not _has_text(opening))
                if openings and all(map(_has_text, openings)):
                    break


def _in_stream(stream: Stream, options: ReadOptions) -> Iterator[_Opening]:
    reader = reader_named(format := format_of(stream.file, options), options)
    if isinstance(reader, JsonReader):
        if records := [record for record in reader.first_records(stream) if isinstance(record, dict)]:
            yield _Opening(stream.file.public_name, min(stream.file.size, stream.progress), records)
    elif format == ARCHIVE:
        seen, size = Counter[str](), 0
        for number, member in enumerate(member_streams(stream)):
            if number > _MOST_MEMBERS or size + stream.progress > _MOST_BYTES or seen.total() > 4 * _MOST_FAMILIES:
                break
            kind, family = format_of(member.file, options), _family(member.file.name)
            if kind in ("json", "jsonl", ARCHIVE) and seen[family] < _FILES_OF_A_FAMILY:
                seen[family] += 1
                for opening in _in_stream(member, options):
                    yield opening._replace(name=f"{stream.file.public_name}:{opening.name}")
                size += member.progress


def _has_text(opening: _Opening) -> bool:
    return any(isinstance(record.get("text"), str) for record in opening.records)


def _spread(items: list[Any], most: int) -> list[Any]:
    """Return at most so many of the items, from all over the list."""
    return items[:: -(-len(items) // most) or 1]
