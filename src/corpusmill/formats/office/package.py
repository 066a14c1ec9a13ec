"""Opens the ZIP of XML parts that a DOCX, PPTX or HWPX file is, in bounded memory."""

import io
import posixpath
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from corpusmill.formats import archives
from corpusmill.formats.chunks import LARGEST_RECORD, Unread

MOST_TAGS = 1_000_000  # held in memory at once, at about 200 bytes each
RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_BLOCK = 1 << 18
_TEXT_PART = re.compile(
    r"word/(?:document\d*|styles|numbering|footnotes|endnotes)\.xml"
    r"|ppt/(?:_rels/)?presentation\.xml(?:\.rels)?|ppt/(?:slides|notesSlides|diagrams(?=/data))/.*\.(?:xml|rels)"
    r"|Contents/(?:header|section\d+)\.xml|META-INF/manifest\.xml"
)
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
# These elements only describe looks and positions, and cutting them out is quicker than parsing them.
_LOOKS = {
    start: re.compile(rb"<%s:(%s)\b[^>]*+(?:(?<=/)>|>[^<]*+(?:<(?!/?\w++:\1\b)[^<]*+)*+</\w++:\1>)" % (prefix, tags))
    for start, prefix, tags in (
        ("Contents/section", b"hp", b"linesegarray"),
        ("word/styles", b"w", b"latentStyles"),
        (
            "ppt/",
            b"[ap]",
            b"spPr|style|defaultTextStyle|extLst|timing|lstStyle|bodyPr|tcPr|endParaRPr|effectLst|latin|ea|cs",
        ),
    )
}
# Office programs write neither a DTD nor a very long namespace, and either can expand without bound.
_DTD, _LONG_NAMESPACE = b"<!DOCTYPE", re.compile(rb"""xmlns[^=]{0,200}+=\s*+(?:"[^"]{300}|'[^']{300})""")


class Package:
    """A package holds those parts of a document that have text, and parses them on demand."""

    def __init__(self, content: bytes) -> None:
        members = archives.zip_members(io.BytesIO(content), LARGEST_RECORD, lambda path: bool(_TEXT_PART.match(path)))
        self.parts = {member.path: member for member in members}

    def content(self, path: str) -> bytes:
        """Return a part's XML in UTF-8, once it is known to be safe to parse."""
        if path not in self.parts:
            raise Unread("bad_record", f"it is damaged: its part {path} is missing")
        if (xml := self.parts[path].content) is None:
            raise Unread(self.parts[path].reason, f"its part {path} is damaged or too large")
        if b"\0" in xml[:4]:
            xml = xml.decode("utf-16").encode()
        if _DTD in xml or _LONG_NAMESPACE.search(xml):
            raise Unread(
                "bad_record", f"its part {path} declares XML entities or names that could expand without bound"
            )
        for start, looks in _LOOKS.items():
            xml = looks.sub(b"", xml) if path.startswith(start) else xml
        if _STRICT_NAMESPACE.search(xml, 0, 4096):  # Strict Open XML differs in the names of its namespaces.
            xml = _STRICT_NAMESPACE.sub(rb"http://schemas.openxmlformats.org/\1/2006/", xml)
        return xml

    def elements(self, path: str, within: str = "", *, are_kept: bool = False) -> Iterator[Element]:
        """Yield each child of a part's root, or of the root's child `within`, while parsing goes on.

        Unless the caller says that they `are_kept`, only the one being parsed counts towards the limit on tags.
        """
        xml, builder, held = self.content(path), TreeBuilder(), 0
        top, parser = builder.start("top", {}), XMLParser(target=builder, encoding="utf-8")
        for start in range(0, len(xml) + 1, _BLOCK):
            block, is_last = xml[start : start + _BLOCK], start + _BLOCK > len(xml)
            if len(xml) > MOST_TAGS and (held := held + block.count(b"<") + block.count(b"=") // 2) > MOST_TAGS:
                raise Unread("too_large", f"{path}, or one table in it, has more than {MOST_TAGS:,} tags; split it")
            parser.feed(block)
            if is_last:
                parser.close()
            if len(top) and (parent := top[0].find(within) if within else top[0]) is not None:
                finished = parent[: None if is_last else -1]
                del parent[: len(finished)]
                held *= are_kept or not finished
                yield from finished

    def optional(self, path: str) -> Iterator[Element]:
        """Yield each child of the root of a part that a sound file may lack."""
        return self.elements(path, are_kept=True) if path in self.parts else iter(())

    def links(self, path: str) -> dict[str, str]:
        """Return the paths of the parts that a part refers to, by the id of each relationship."""
        folder, _, name = path.rpartition("/")
        return {
            link.get("Id", ""): posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            for link in self.optional(f"{folder}/_rels/{name}.rels")
        }


def number(value: str | None, default: int = 0) -> int:
    """Return the whole number in an attribute, or `default` if it holds none."""
    return int(value) if value and value.isdecimal() and len(value) < 10 else default
