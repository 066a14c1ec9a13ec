"""Defines the readers of office files and subtitles."""

from collections.abc import Iterator
from typing import IO

from corpusmill.formats.documents import Documents
from corpusmill.formats.reader import Reader, Record
from corpusmill.formats.stream import to_text


class OfficeReader(Reader):
    """Reads an office file as one document, in whichever format its bytes show."""

    whole_file, text_share = True, 0.2

    def parse_file(self, content: bytes, documents: Documents) -> None:
        from corpusmill.formats.office.document import read_document

        documents.add(1, read_document(content, self.options.layout), metadata={"file_format": self.name})


class DocxReader(OfficeReader):
    """Reads a Word file as one document. It also accepts .doc, so that the ledger can say why it is not read."""

    name, extensions = "docx", ("docx", "docm", "doc")


class PptxReader(OfficeReader):
    """Reads a PowerPoint file as one document."""

    name, extensions, text_share = "pptx", ("pptx", "pptm", "ppsx", "ppt"), 0.01


class HwpxReader(OfficeReader):
    """Reads an HWPX file as one document."""

    name, extensions = "hwpx", ("hwpx",)


class HwpReader(OfficeReader):
    """Reads a binary HWP file as one document."""

    name, extensions, requires, may_crash = "hwp", ("hwp",), {"unhwp": "office"}, True


class SubtitleReader(Reader):
    """Reads a subtitle file as one document for each language in it."""

    name, extensions, text_share = "subtitles", ("srt", "vtt", "smi", "sami"), 0.6
    whole_file, largest_file = True, 16 << 20  # A film has about 100 kB.

    def read(self, file: IO[bytes]) -> Iterator[Record]:
        from corpusmill.formats.subtitles import read_subtitles

        for text in read_subtitles(to_text(file.read(), self.options.encoding)) or [""]:
            yield {"text": text, "file_format": self.name}
