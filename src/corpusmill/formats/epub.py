"""Reads the chapters of an EPUB in reading order."""

import io
import posixpath
import re
from urllib.parse import unquote
from xml.etree import ElementTree

from corpusmill.formats import archives
from corpusmill.formats.chunks import LARGEST_RECORD, Unread
from corpusmill.formats.html_texts import html_texts
from corpusmill.text.markdown import Layout

_MEDIA = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|[ot]tf|woff2?|css|mp[34])$", re.IGNORECASE)


def read_epub(content: bytes, layout: Layout = "markdown") -> tuple[str, dict[str, str]]:
    """Return the text of an EPUB's chapters in reading order, and its title and author."""
    from w3lib.encoding import html_to_unicode

    try:
        found = archives.zip_members(io.BytesIO(content), LARGEST_RECORD, lambda path: not _MEDIA.search(path))
        files = {member.path: member for member in found}
        chapters, metadata = _spine(files)
        pages = [html_to_unicode(None, _content(files, path))[1] for path in chapters]
    except archives.Bomb:
        raise Unread("too_large", f"it expands to more than {LARGEST_RECORD >> 20} MiB") from None
    except (*archives.BROKEN, ElementTree.ParseError, KeyError, AttributeError) as error:
        raise Unread("bad_record", f"it is truncated or corrupt ({error})") from None
    if None in (texts := html_texts(pages, layout)):
        raise Unread("too_large", "a chapter has too many tags, or nests them too deep")
    return "\n\n".join(filter(None, texts)), metadata


def _content(files: dict[str, archives.Member], path: str) -> bytes:
    """Return the bytes of one file inside the EPUB."""
    if (content := files[path].content) is None:
        raise Unread(files[path].reason, f"its part {path} cannot be read")
    return content


def _spine(files: dict[str, archives.Member]) -> tuple[list[str], dict[str, str]]:
    """Return the paths of the chapters in reading order, and the book's metadata."""
    container = ElementTree.fromstring(_content(files, "META-INF/container.xml"))
    package_path = container.find(".//{*}rootfile").attrib["full-path"]  # type: ignore[union-attr]
    package = ElementTree.fromstring(_content(files, package_path))
    paths = {
        item.attrib["id"]: posixpath.normpath(
            posixpath.join(posixpath.dirname(package_path), unquote(item.attrib["href"]))
        )
        for item in package.iterfind(".//{*}item")
        if "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split()
    }
    chapters = list(
        dict.fromkeys(paths[id] for ref in package.iterfind(".//{*}itemref") if (id := ref.get("idref")) in paths)
    )
    if "META-INF/encryption.xml" in files:
        locked = ElementTree.fromstring(_content(files, "META-INF/encryption.xml")).iterfind(".//{*}CipherReference")
        if {unquote(reference.get("URI", "")) for reference in locked} & set(chapters):
            raise Unread("encrypted", "its chapters are under DRM; use a DRM-free copy")
    fields = {"title": package.findtext(".//{*}title"), "author": package.findtext(".//{*}creator")}
    return chapters, {name: value for name, value in fields.items() if value}
