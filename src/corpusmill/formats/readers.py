"""Lists the built-in readers, chooses one for each file, and calls it.

Every run imports all readers, so those with a large parser import it on first use.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from typing import Any

import pyarrow as pa

from corpusmill.errors import RecipeError, require_modules, suggest
from corpusmill.formats import (
    code,
    delimited,
    json_file,
    mediawiki,
    notebooks,
    papers,
    parquet,
    stack_exchange,
    warc,
    whole_file,
)
from corpusmill.formats.chunks import Chunk, packed, unpacked
from corpusmill.formats.corpus_files import CorpusDocuments
from corpusmill.formats.documents import Documents, ReadOptions
from corpusmill.formats.files import InputFile
from corpusmill.formats.members import member_streams
from corpusmill.formats.office import readers as office
from corpusmill.formats.reader import ARCHIVE, Reader
from corpusmill.formats.stream import Stream, base_name, extension_of
from corpusmill.keys import code_key
from corpusmill.user_code import code_of


class ArchiveReader(Reader):
    """Reads the files in a tar or ZIP as if they were in a folder."""

    name, extensions, may_crash = ARCHIVE, ("zip", "tar", "tgz", "tbz2", "txz"), True

    def split(self, stream: Stream) -> Iterator[Chunk]:
        readers: dict[str | None, Reader | None] = {}
        for member in member_streams(stream):
            if (format := format_of(member.file, self.options)) not in readers:
                require_extras([format], self.options)
                readers[format] = reader_named(format, self.options)
            stream.progress = max(stream.progress, member.entry.offset)
            for file, kind, first, payload, fill, inner in _chunks(member, format, readers[format]):
                yield Chunk(file, kind, first, payload, fill, inner or member.place)

    def format_of(self, file: InputFile, usual: str | None) -> str | None:
        return self.name if file.url else usual  # A member has no URL.


BUILT_IN: tuple[type[Reader], ...] = (
    warc.WarcReader,
    json_file.JsonLinesReader,
    json_file.JsonReader,
    parquet.ParquetReader,
    delimited.CsvReader,
    delimited.TsvReader,
    whole_file.HtmlReader,
    whole_file.TextReader,
    whole_file.EpubReader,
    whole_file.PdfReader,
    office.HwpReader,
    office.HwpxReader,
    office.DocxReader,
    office.PptxReader,
    office.SubtitleReader,
    notebooks.NotebookReader,
    stack_exchange.StackExchangeReader,
    ArchiveReader,
    mediawiki.MediaWikiReader,
    mediawiki.WikiReader,
    code.CodeReader,
    papers.PaperReader,
)
READERS = {reader.name: reader for reader in BUILT_IN}
EXTENSIONS = {extension: reader.name for reader in BUILT_IN for extension in reader.extensions}
_FILE_NAMES = {name: reader.name for reader in BUILT_IN for name in reader.file_names}
HAVE_FIELDS = {reader.name for reader in BUILT_IN if reader.has_fields}
_HINTS = {
    "unknown_format": "no reader has this extension; set `format` on the source to read it",
    "link": "a symbolic link could lead out of the project; list it under `path` to read it",
}


def checked_format(format: Any) -> str | type[Reader]:
    """Return a source's `format` if it is a built-in name or a sound class. Otherwise raise ValueError."""
    if isinstance(format, str):
        if format not in READERS:
            raise ValueError(f'is "{format}", which is no built-in format or module:Class. {suggest(format, READERS)}')
        return format
    if isinstance(format, Reader):
        raise ValueError(f"is an instance. Pass the class {type(format).__name__} itself")
    name = getattr(format, "__name__", repr(format))
    if not (isinstance(format, type) and issubclass(format, Reader)):
        raise ValueError(f"is {name}, which does not derive from corpusmill.extend.Reader")
    if (format.read, format.parse, format.parse_file) == (Reader.read, Reader.parse, Reader.parse_file):
        raise ValueError(f"is {name}, which has no method read(self, file)")
    if isinstance(format.extensions, str) or any(each != each.lower().lstrip(".") for each in format.extensions):
        raise ValueError(f'is {name}, whose extensions must be a tuple in lower case without dots, such as ("xml",)')
    return format


def own_reader(options: ReadOptions) -> Reader | None:
    """Return the reader that a source's `format` names."""
    kind = READERS[options.format] if isinstance(options.format, str) else options.format
    return kind(options) if kind else None


def reader_named(format: str | None, options: ReadOptions) -> Reader | None:
    """Return the reader of a format that `format_of` gave, or None if the file is not to be read."""
    return READERS[format](options) if format in READERS else None if format in (None, "note") else own_reader(options)


def require_extras(formats: Iterable[str | None], options: ReadOptions) -> None:
    """Raise an error that says what to install, if the reader of one of the formats lacks a library."""
    readers = filter(None, (reader_named(format, options) for format in dict.fromkeys(formats)))
    require_modules({module: extra for reader in readers for module, extra in reader.requires.items()})


def readers_key(options: ReadOptions) -> object:
    """Return a hash of the code that reads a source, or None if that cannot be known, which forbids caching."""
    ours, users = code_key(__name__), code_of(options.format)
    return ours if users is None else (key := users.key()) and (ours, key)


def format_of(file: InputFile, options: ReadOptions) -> str | None:
    """Return the name of a file's reader, "note" if the file is passed over, or None if its format is unknown."""
    if file.skip:
        return "note"
    extension = extension_of(file.name)
    usual = EXTENSIONS.get(extension) or _FILE_NAMES.get(base_name(file.name))
    if file.split or not (own := own_reader(options)):
        return usual
    return own.name if extension in own.extensions else own.format_of(file, usual)


def split(stream: Stream, options: ReadOptions) -> Iterator[Chunk]:
    """Yield a file's chunks. A file that is passed over or damaged ends in a chunk that says so, for the ledger."""
    name, format, own_split = stream.file.public_name, format_of(stream.file, options), stream.file.split
    # A corpus is in our own format, whatever the source's options say.
    for chunk in _chunks(stream, format, reader_named(format, ReadOptions() if own_split else options)):
        kind = f"{chunk.format}:{own_split}" if own_split and chunk.format != "note" else chunk.format
        yield Chunk(name, kind, *chunk[2:])
        del chunk


def _chunks(stream: Stream, format: str | None, reader: Reader | None) -> Iterator[Chunk]:
    if reader is None:
        reason = stream.file.skip if format else "unknown_format"
        yield from packed(stream.file.name, "note", [(0, (reason, _HINTS.get(reason or "")))])
        return
    try:
        yield from reader.split(stream)
    except (PermissionError, FileNotFoundError) as error:
        stream.note_damage(f"it cannot be opened ({error.strerror})")
    if stream.damage:
        yield from packed(stream.file.name, "note", [(0, ("damaged_file", stream.damage))])


def parse(chunks: Iterable[Chunk], source: str, options: ReadOptions) -> Documents:
    """Return the documents of the chunks, and a ledger row for each record that is none."""
    documents, reader_of = CorpusDocuments(source, options), cache(partial(reader_named, options=options))
    for chunk in chunks:
        documents.start_file(chunk.file, chunk.member)
        if ":" in chunk.format:
            documents.add_chunk(chunk)
        elif reader := reader_of(chunk.format):
            reader.parse(chunk, documents)
        else:
            documents.reject(0, *unpacked(chunk)[0][1])
    return documents


def may_crash(files: Iterable[InputFile], sources: Iterable[ReadOptions]) -> bool:
    """Return whether the reader of any of the files or sources might crash the process."""
    by_extension = {EXTENSIONS.get(extension_of(file.name)) for file in files}
    readers = [*map(own_reader, sources), *(READERS[format] for format in by_extension if format)]
    return any(reader.may_crash for reader in readers if reader)


def read_tables(files: Iterable[InputFile], source: str, options: ReadOptions) -> Iterator[pa.Table]:
    """Yield the documents of files that are read outside a run. Damage is an error, as there is no ledger."""
    for file in files:
        with closing(Stream(file)) as stream:
            for chunk in split(stream, options):
                yield parse([chunk], source, options).table()
            if stream.damage:
                raise RecipeError(f"{file.name} is damaged: {stream.damage}. Replace it.")
