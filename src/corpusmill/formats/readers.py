"""Chooses the reader for a file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import islice

import pyarrow as pa

from corpusmill.errors import RecipeError
from corpusmill.formats import delimited, json_file, jsonl, parquet, warc, whole_file
from corpusmill.formats.chunks import Chunk, packed, unpacked
from corpusmill.formats.documents import Documents, ReadOptions
from corpusmill.formats.files import InputFile
from corpusmill.formats.stream import Stream

Split = Callable[[Stream, ReadOptions], Iterator[Chunk]]
Parse = Callable[[Chunk, Documents], None]

EXTENSIONS = {
    "warc": "warc", "wet": "warc", "jsonl": "jsonl", "ndjson": "jsonl", "json": "json", "parquet": "parquet",
    "csv": "csv", "tsv": "tsv", "html": "html", "htm": "html", "xhtml": "html", "txt": "text", "md": "text",
}  # fmt: skip
_COMPRESSIONS = {"gz", "gzip", "zst", "zstd", "bz2", "xz"}
_READERS: dict[str, tuple[Split, Parse]] = {
    "warc": (warc.split, warc.parse),
    "jsonl": (partial(partial(json_file.split, named_as_lines=False), named_as_lines=True), jsonl.parse),
    "json": (partial(json_file.split, named_as_lines=False), json_file.parse),
    "parquet": (parquet.split, parquet.parse),
    "csv": (delimited.split, delimited.parse),
    "tsv": (delimited.split, delimited.parse),
    "html": (partial(whole_file.split, format="html"), whole_file.parse),
    "text": (partial(whole_file.split, format="text"), whole_file.parse),
}
_HAVE_FIELDS = {"jsonl", "json", "parquet", "csv", "tsv"}
_FILES_TO_PROBE, _BYTES_TO_PROBE = 3, 1 << 17


def format_of(file: InputFile, options: ReadOptions) -> str | None:
    *_, before, last = f"..{file.name.lower()}".split(".")
    return options.format or EXTENSIONS.get(before if last in _COMPRESSIONS else last)


def split(stream: Stream, options: ReadOptions) -> Iterator[Chunk]:
    """The file's chunks. A file that is passed over or damaged ends in a chunk that says so, for the ledger."""
    name, format = stream.file.name, format_of(stream.file, options)
    if format is None:
        yield from packed(name, "note", [(0, ("unknown_format", "set format to read it"))])
        return
    try:
        yield from _READERS[format][0](stream, options)
    except (PermissionError, FileNotFoundError) as error:
        stream.note_damage(f"it cannot be opened ({error.strerror})")
    if stream.damage:
        yield from packed(name, "note", [(0, ("damaged_file", stream.damage))])


def parse(chunks: Iterable[Chunk], source: str, options: ReadOptions) -> Documents:
    documents = Documents(source, options)
    for chunk in chunks:
        documents.start_file(chunk.file)
        if chunk.format == "note":
            documents.reject(0, *unpacked(chunk)[0][1])
        else:
            _READERS[chunk.format][1](chunk, documents)
    return documents


def check_files(files: list[InputFile], options: ReadOptions) -> None:
    """Raises if the files have no known format, or their first records lack the text field."""
    unknown = [file for file in files if format_of(file, options) is None]
    if wrong := unknown if len(unknown) == len(files) else [file for file in unknown if file.named]:
        raise RecipeError(f"{wrong[0].name} has no known extension. Set format to one of: {', '.join(_READERS)}.")
    mistakes = []
    largest_first = sorted(files, key=lambda file: -file.size)
    for file in [file for file in largest_first if format_of(file, options) in _HAVE_FIELDS][:_FILES_TO_PROBE]:
        with closing(Stream(file)) as stream:
            documents = parse(map(_opening, islice(split(stream, options), 1)), "", options)
        mistakes.append(field_mistake(file.name, documents.table(), documents))
        if mistakes[-1] is None:
            return
    # A stray JSON file among pages is a damaged file, not a wrong recipe.
    if mistakes and format_of(largest_first[0], options) in _HAVE_FIELDS:
        raise RecipeError(mistakes[0])


def _opening(chunk: Chunk) -> Chunk:
    """Enough of a chunk to see its fields."""
    end = chunk.payload.find(b"\n", _BYTES_TO_PROBE) if chunk.format == "jsonl" else -1
    return chunk._replace(payload=chunk.payload[:end]) if end > 0 else chunk


def field_mistake(name: str, table: pa.Table, documents: Documents) -> str | None:
    """What to tell the user if no record had a text."""
    options = documents.options
    if table["unread"].null_count or "empty" in (reasons := table["unread"].to_pylist()):
        return None
    if "text_not_a_string" in reasons and len(table) > 1:
        detail = table["detail"][reasons.index("text_not_a_string")]
        return f'the field "{options.text_field}" of {name} holds no text: {detail}.'
    if not (fields := list(documents.fields_seen)):
        return None
    likely = [field for field in fields if field.lower().rpartition(".")[2] in _LIKELY_TEXT_FIELDS]
    return (
        f'{name} has no field "{options.records_field or options.text_field}". '
        f"Its records have: {', '.join(fields[:30])}. Set text_field{f': {likely[0]}' if likely else ' to one of them'}."
    )


_LIKELY_TEXT_FIELDS = {"text", "content", "raw_content", "body", "document", "form", "html", "본문", "내용"}
