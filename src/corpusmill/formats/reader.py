"""Defines the base class of all readers, built in or a user's own."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any, ClassVar

from corpusmill.errors import CorpusmillError, StageError
from corpusmill.formats.chunks import CHUNK_BYTES, CHUNK_RECORDS, LARGEST_RECORD, Chunk, Unread, packed, unpacked
from corpusmill.formats.documents import NOT_UTF8, Documents, ReadOptions
from corpusmill.formats.fields import from_json, take_label, to_json
from corpusmill.formats.files import InputFile
from corpusmill.formats.stream import BlockFile, Stream
from corpusmill.user_code import code_of, note_class

ARCHIVE = "archive"  # the format of tar and ZIP files
Record = str | Mapping[str, Any] | Unread


class Reader:
    """A reader turns the files of one format into documents. Most readers only need to define `read`.

    A reader whose records are costly to parse defines `split` and `parse` instead. `split` runs through the file once
    and cuts it into chunks of whole records, and `parse` turns a chunk into documents on any worker.
    """

    name: ClassVar[str]  # what `format:` calls a built-in reader
    extensions: ClassVar[tuple[str, ...]] = ()  # in lower case, without the dot
    file_names: ClassVar[tuple[str, ...]] = ()  # in lower case, for a built-in format whose extension says too little
    whole_file: ClassVar[bool] = False  # `read` gets the file in memory, and can seek in it
    largest_file: ClassVar[int] = LARGEST_RECORD  # bytes, with `whole_file`
    markup: ClassVar[bool] = False  # the texts are HTML, for `extract`
    has_fields: ClassVar[bool] = False  # the source's `text_field` and like options apply to its records
    requires: ClassVar[Mapping[str, str]] = {}  # the modules that it imports, each with the extra that installs it
    may_crash: ClassVar[bool] = False  # it calls a native library, so even a small run uses a worker process
    follows_links: ClassVar[bool] = True
    text_share: ClassVar[float] = 1  # about how many bytes of text a byte of the file gives, for `preview`

    def __init__(self, options: ReadOptions | None = None) -> None:
        self.options = options or ReadOptions()

    def __init_subclass__(cls) -> None:
        note_class(cls)
        if code_of(cls):
            cls.name, cls.may_crash = f"{cls.__module__}.{cls.__name__}", True

    def read(self, file: IO[bytes]) -> Iterable[Record]:
        """Yield each document of a decompressed file, as its text or as a dict with `text` and any other fields.

        Yield `Unread(reason, detail)` for a record that is no document, or raise it to give up on the file.
        """
        raise NotImplementedError

    def split(self, stream: Stream) -> Iterator[Chunk]:
        """Yield the file's chunks."""
        if self.whole_file:
            content = _first_bytes(stream.blocks(), self.largest_file + 1)
            if not stream.damage:
                yield Chunk(stream.file.name, self.name, 1, content, max(len(content) / CHUNK_BYTES, 1 / CHUNK_RECORDS))
        else:
            file = io.BufferedReader(BlockFile(stream.blocks()))
            yield from packed(stream.file.name, self.name, self._records(file, stream.file.name, stream.note_damage))

    def parse(self, chunk: Chunk, documents: Documents) -> None:
        """Add each record of a chunk to `documents`, or reject it with a reason."""
        if not self.whole_file:
            for place, record in unpacked(chunk):
                self._add(place, record, documents)
        elif len(chunk.payload) > self.largest_file:
            documents.reject(1, "too_large", f"the limit is {self.largest_file >> 20} MiB; split it")
        else:
            try:
                self.parse_file(chunk.payload, documents)
            except UnicodeError:
                documents.reject(1, "bad_encoding", NOT_UTF8)
            except Unread as unread:
                documents.reject(1, *unread.args)

    def parse_file(self, content: bytes, documents: Documents) -> None:
        """Add the documents of a whole file."""
        for place, record in self._records(io.BytesIO(content), documents.file):
            self._add(place, record, documents)

    def format_of(self, file: InputFile, usual: str | None) -> str | None:
        """Return the format of a file in a source that names this reader. `usual` is that of the file's extension."""
        is_passed_on = usual == ARCHIVE or (code_of(self) and self.extensions and not file.named)
        return usual if is_passed_on else self.name

    def with_companions(self, files: list[InputFile]) -> list[InputFile]:
        """Return the source's files, each with the other files that its documents depend on."""
        return files

    def can_be_cut(self, file: InputFile) -> bool:
        """Return whether `preview` may read a part of a large file in place of the whole."""
        return not self.whole_file and not code_of(self)

    def _records(
        self, file: IO[bytes], name: str, note_damage: Callable[[object], None] | None = None
    ) -> Iterator[tuple[int, Any]]:
        """Yield the number of each record that `read` gives, with its text and fields, or its reason and detail."""
        place = 0
        try:
            records = self.read(file)
            if records is None or isinstance(records, str | bytes | Mapping):
                raise self._mistake(f"returned a {type(records).__name__}. Yield each document instead.")
            for place, record in enumerate(records, 1):
                yield place, self._checked(record)
        except (Unread, UnicodeError) as error:
            why = list(error.args) if isinstance(error, Unread) else ["bad_encoding", NOT_UTF8]
            yield place + 1, self._checked(Unread(*why))
            if note_damage:
                note_damage(f"the reader stopped at record {place + 1} ({why[-1] or why[0]})")
        except io.UnsupportedOperation as error:
            raise self._mistake(f"needs to seek in {name}. Set whole_file = True in the class.") from error
        except Exception as error:
            if isinstance(error, CorpusmillError | MemoryError) or getattr(error, "errno", None):
                raise
            cure = 'To skip a bad record, yield Unread("bad_record", why).'
            fault = f"{type(error).__name__}: {error}"
            raise self._mistake(f"failed at record {place + 1} of {name} ({fault}). {cure}") from error

    def _checked(self, record: Any) -> Any:
        """Return a record in a form that a chunk can hold."""
        if isinstance(record, Unread):
            return [str(part) for part in record.args[:2] if part is not None] or ["bad_record"]
        if isinstance(record, str):
            record = {self.options.text_fields[0] if self.has_fields else "text": record}
        if not isinstance(record, Mapping):
            cure = "Decode it" if isinstance(record, bytes) else 'Yield a str, or a dict with "text"'
            raise self._mistake(f"yielded a {type(record).__name__}. {cure}.")
        if not (self.has_fields or isinstance(record.get("text", 0), str | None)):
            raise self._mistake(f'yielded a dict with no str under "text". It has: {", ".join(map(str, record))}.')
        fields = dict(record)
        try:
            text = b"" if self.has_fields else (fields.pop("text") or "").encode()
            return text, to_json(fields)
        except UnicodeError:
            return ["bad_encoding", "it holds half of a surrogate pair"]

    def _add(self, place: int, record: Any, documents: Documents) -> None:
        if isinstance(record[0], str):
            return documents.reject(place, *record)
        text, fields = record[0].decode(), from_json(record[1])
        if self.has_fields:
            return documents.add_record(place, fields)
        id, url = take_label(fields, "id"), take_label(fields, "url")
        documents.add(place, text, id=id, url=url, metadata=fields, markup=self.markup)

    def _mistake(self, message: str) -> StageError:
        return StageError(f"{type(self).__name__}.read {message}")


def _first_bytes(blocks: Iterator[bytes], limit: int) -> bytes:
    """Return the content, cut off at the limit. A file of one block is not copied."""
    held, size = [], 0
    for block in blocks:
        held.append(block)
        if (size := size + len(block)) >= limit:
            break
    return b"".join(held)[:limit]
