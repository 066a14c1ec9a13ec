"""Reads MediaWiki's XML dumps. A record's place is its page's number in the file."""

import html
import re
from collections.abc import Iterator
from urllib.parse import quote
from xml.etree import ElementTree

from corpusmill.formats.chunks import LARGEST_RECORD, Chunk, packed, unpacked
from corpusmill.formats.documents import Documents
from corpusmill.formats.files import InputFile
from corpusmill.formats.reader import Reader
from corpusmill.formats.stream import Stream, base_name, take_head

_BASE = re.compile(rb"<base>([^<]*/)[^/<]*</base>")
_NAMESPACE = re.compile(rb'<namespace key="(-?[0-9]+)"[^<>]*>([^<]+)</namespace>')
_SHOWING_NO_TEXT = {"6": "File", "14": "Category"}  # A link into these namespaces is not part of its sentence.
_START, _END = b"<page>", b"</page>"


class MediaWikiReader(Reader):
    """Reads the articles of an XML dump as wikitext."""

    name = "mediawiki"

    def split(self, stream: Stream) -> Iterator[Chunk]:
        head, blocks = take_head(stream.blocks())
        base = found[1].decode(errors="replace") if (found := _BASE.search(head)) else ""
        names = {key.decode(): html.unescape(name.decode(errors="replace")) for key, name in _NAMESPACE.findall(head)}
        local = {usual: names[key] for key, usual in _SHOWING_NO_TEXT.items() if names.get(key, usual) != usual}
        prefixes = tuple(f"{name}:".encode() for name in names.values())
        records = (
            (base, local, page, bool(page and _title_starts_with(page, prefixes))) for page in _pages(stream, blocks)
        )
        return packed(stream.file.name, "mediawiki", enumerate(records, 1))

    def parse(self, chunk: Chunk, documents: Documents) -> None:
        for place, (base, local_names, content, has_prefix) in unpacked(chunk):
            if content is None:
                documents.reject_as_too_large(place)
                continue
            try:
                page = ElementTree.fromstring(content)
            except ElementTree.ParseError as error:
                documents.reject(place, "bad_record", error)
                continue
            title, id = page.findtext("title", ""), page.findtext("id")
            url = base + quote(title.replace(" ", "_")) if base else None
            if page.findtext("ns", "other" if has_prefix else "0") != "0":  # Old dumps do not number the namespace.
                documents.reject(place, "other_namespace", id=id, url=url)
            elif page.find("redirect") is not None:
                documents.reject(place, "redirect", id=id, url=url)
            else:  # a dump with history has the newest revision last
                metadata = {"title": title, "namespaces": local_names} if local_names else {"title": title}
                documents.add(place, page.findtext("revision[last()]/text", ""), id=id, url=url, metadata=metadata)


class WikiReader(MediaWikiReader):
    """Chooses a reader for each file of a wiki: an XML dump, or records that were extracted from one."""

    name = "wiki"

    def format_of(self, file: InputFile, usual: str | None) -> str | None:
        # WikiExtractor's files have no extension.
        return usual or ("mediawiki" if ".xml" in base_name(file.name) else "jsonl")


def _title_starts_with(page: bytes, prefixes: tuple[bytes, ...]) -> bool:
    """Return whether a page's title starts with one of the prefixes."""
    return page.startswith(prefixes, page.find(b"<title>") + len(b"<title>"))


def _pages(stream: Stream, blocks: Iterator[bytes]) -> Iterator[bytes | None]:
    """Yield each page's XML, or None if it is too large. Text is escaped, so the tags cannot occur inside a page."""
    held, too_large = bytearray(), False
    for block in blocks:
        searched = max(len(held) - len(_END), 0)
        held += block
        while (end := held.find(_END, searched)) >= 0:
            yield None if too_large else bytes(held[max(held.find(_START, 0, end), 0) : end + len(_END)])
            del held[: end + len(_END)]
            searched, too_large = 0, False
        if len(held) > LARGEST_RECORD:
            held, too_large = held[-len(_END) :], True
    if b"</mediawiki>" not in held:
        stream.note_damage("it is cut short: the closing </mediawiki> is missing")
