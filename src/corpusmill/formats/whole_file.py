"""Reads files that are one document each: HTML, text, EPUB and PDF."""

from collections.abc import Iterator
from typing import IO, ClassVar

from corpusmill.formats.chunks import LARGEST_DOCUMENT
from corpusmill.formats.documents import Documents
from corpusmill.formats.reader import Reader, Record
from corpusmill.formats.sniffing import other_content
from corpusmill.formats.stream import to_text


class TextReader(Reader):
    """Reads a text file as one document."""

    name, whole_file, largest_file = "text", True, LARGEST_DOCUMENT
    extensions: ClassVar[tuple[str, ...]] = ("txt", "md")

    def parse_file(self, content: bytes, documents: Documents) -> None:
        text = to_text(content, self.options.encoding).replace("\r\n", "\n").replace("\r", "\n")
        documents.add(1, text, markup=self.markup)


class HtmlReader(TextReader):
    """Reads a page as one document, and decodes it as a browser would."""

    name, extensions, markup, text_share = "html", ("html", "htm", "xhtml"), True, 0.15

    def parse_file(self, content: bytes, documents: Documents) -> None:
        if self.options.encoding and not other_content(content):
            super().parse_file(content, documents)
        else:
            documents.add_bytes(1, content, markup=True)


class EpubReader(Reader):
    """Reads an EPUB's chapters as one document."""

    name, extensions, whole_file, text_share = "epub", ("epub",), True, 3

    def read(self, file: IO[bytes]) -> Iterator[Record]:
        from corpusmill.formats.epub import read_epub

        text, metadata = read_epub(file.read(), self.options.layout)
        yield {"text": text, **metadata}


class PdfReader(Reader):
    """Reads a PDF's text layer as one document."""

    name, extensions, whole_file, text_share = "pdf", ("pdf",), True, 0.15
    requires, may_crash = {"pypdfium2": "pdf"}, True

    def parse_file(self, content: bytes, documents: Documents) -> None:
        from corpusmill.formats.pdf import add_pdf

        add_pdf(documents, 1, content)
