"""HTML and text files, a document each."""

from collections.abc import Iterator

from corpusmill.formats.chunks import CHUNK_BYTES, CHUNK_RECORDS, LARGEST_DOCUMENT, Chunk
from corpusmill.formats.documents import NOT_UTF8, Documents, ReadOptions
from corpusmill.formats.stream import Stream, as_utf8, detect_encoding, take_head


def split(stream: Stream, options: ReadOptions, *, format: str) -> Iterator[Chunk]:
    content, _ = take_head(stream.blocks(), LARGEST_DOCUMENT + 1)
    if not stream.damage:
        yield Chunk(stream.file.name, format, 1, content, max(len(content) / CHUNK_BYTES, 1 / CHUNK_RECORDS))


def parse(chunk: Chunk, documents: Documents) -> None:
    encoding = documents.options.encoding
    if len(chunk.payload) > LARGEST_DOCUMENT:
        return documents.reject_as_too_large(1)
    if chunk.format == "html" and not encoding:
        return documents.add_bytes(1, chunk.payload, markup=True)
    try:
        text = b"".join(
            as_utf8(iter([chunk.payload]), encoding or detect_encoding(chunk.payload), detect_encoding)
        ).decode()
    except UnicodeError:
        return documents.reject(1, "bad_encoding", NOT_UTF8)
    documents.add(1, text, markup=chunk.format == "html")
