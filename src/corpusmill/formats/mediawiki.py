"""MediaWiki's XML dumps. A record's place is its page's number in the file."""

import re
from collections.abc import Iterator
from urllib.parse import quote
from xml.etree import ElementTree

from corpusmill.formats.chunks import LARGEST_RECORD, Chunk, packed, unpacked
from corpusmill.formats.documents import Documents, ReadOptions
from corpusmill.formats.stream import Stream, take_head

_BASE = re.compile(rb"<base>([^<]*/)[^/<]*</base>")
_START, _END = b"<page>", b"</page>"


def split(stream: Stream, options: ReadOptions) -> Iterator[Chunk]:
    head, blocks = take_head(stream.blocks())
    base = found[1].decode(errors="replace") if (found := _BASE.search(head)) else ""
    return packed(stream.file.name, "mediawiki", enumerate(((base, page) for page in _pages(stream, blocks)), 1))


def _pages(stream: Stream, blocks: Iterator[bytes]) -> Iterator[bytes | None]:
    """None for one that is too large. Text is escaped, so the tags cannot occur inside a page."""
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
        stream.note_damage("it does not end as a MediaWiki dump does")


def parse(chunk: Chunk, documents: Documents) -> None:
    for place, (base, content) in unpacked(chunk):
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
        if page.findtext("ns", "0") != "0":
            documents.reject(place, "other_namespace", id=id, url=url)
        elif page.find("redirect") is not None:
            documents.reject(place, "redirect", id=id, url=url)
        else:  # a dump with history has the newest revision last
            documents.add(place, page.findtext("revision[last()]/text", ""), id=id, url=url, metadata={"title": title})
