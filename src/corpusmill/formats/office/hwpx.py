"""Reads an HWPX document (OWPML, KS X 6101), without its running heads and memos.

unhwp opens these too, but loses the words that follow a footnote in its run, and moves tables out of their frames.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from xml.etree.ElementTree import Element

from corpusmill.formats.chunks import Unread
from corpusmill.formats.office import blocks
from corpusmill.formats.office.blocks import LEVEL, LOWERED, RAISED, Block, ListItem, Notes, Row
from corpusmill.formats.office.hwp_equations import equation
from corpusmill.formats.office.numbering import DEEPEST_LEVEL, Counter, ListLevel
from corpusmill.formats.office.package import Package, number
from corpusmill.text.markdown import Layout

SECTION = re.compile(r"Contents/section(\d{1,6})\.xml")
_CHARACTERS = {"tab": "\t", "lineBreak": "\n", "nbSpace": " ", "fwSpace": " ", "hyphen": "-"}
_SKIPPED = {"linesegarray", "header", "footer", "hiddenComment", "fieldBegin", "shapeComment", "renderingInfo"}
_NUMBERED_OBJECTS = ("PICTURE", "TABLE", "EQUATION")
_MANIFEST = "META-INF/manifest.xml"


def read_hwpx(package: Package, layout: Layout) -> str:
    """Return the text of all sections, with their notes at the end."""
    if _MANIFEST in package.parts and b"encryption-data" in package.content(_MANIFEST):
        raise Unread("encrypted", "it has a password or is locked for distribution; save an unlocked copy")
    sections = sorted((int(found[1]), path) for path in package.parts if (found := SECTION.fullmatch(path)))
    document = _HwpxBody(package, layout)
    texts = [document.text(package.elements(path)) for _, path in sections]
    return blocks.joined([*texts, *document.notes.blocks])


class _HwpxBody:
    """A document holds the shapes of characters and paragraphs that its text refers to by id."""

    def __init__(self, package: Package, layout: Layout) -> None:
        self.layout, self.notes = layout, Notes()
        self._shifts: dict[str | None, int] = {}
        self._heads: dict[str | None, Element] = {}  # how a paragraph is numbered or bulleted
        self._lists: dict[str | None, dict[int, ListLevel]] = {}
        self._counters: dict[str | None, Counter] = defaultdict(Counter)
        self._outline: str | None = "1"  # the list that numbers the section's headings
        self._table_depth, self._is_deleted = 0, False
        # The namespaces differ between the versions of the format.
        self._local_name = cache(lambda tag: tag.rpartition("}")[2])
        for part in package.optional("Contents/header.xml"):
            for definition in part.iterfind("*/*"):
                self._define(definition, definition.get("id"))

    def _define(self, definition: Element, id: str | None) -> None:
        if (kind := self._local_name(definition.tag)) not in ("charPr", "paraPr", "numbering"):
            return
        for child in definition.iter():
            if (name := self._local_name(child.tag)) in ("supscript", "subscript"):
                self._shifts[id] = RAISED if name == "supscript" else LOWERED
            elif name == "heading" and child.get("type", "NONE") != "NONE":
                self._heads.setdefault(id, child)
            elif name == "paraHead" and kind == "numbering":
                level = ListLevel(child.get("numFormat", ""), child.text or "", number(child.get("start"), 1))
                self._lists.setdefault(id, {})[number(child.get("level")) - 1] = level

    def text(self, elements: Iterable[Element]) -> str:
        """Return the text of the paragraphs of a section, a cell, a note or a text box."""
        return blocks.joined(self._blocks(elements))

    def _blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        for paragraph in elements:
            runs: list[tuple[int, str]] = []
            objects: list[str] = []
            for run in paragraph:
                if self._local_name(run.tag) == "run":
                    self._collect(run, self._shifts.get(run.get("charPrIDRef"), LEVEL), runs, objects)
            text, head = blocks.line_of(runs), self._heads.get(paragraph.get("paraPrIDRef"))
            yield text if head is None else self._headed(text, head)
            yield from objects

    def _collect(self, parent: Iterable[Element], shift: int, runs: list[tuple[int, str]], objects: list[str]) -> None:
        """Append the runs of text within a paragraph to `runs`, and its tables, captions and boxes to `objects`."""
        for element in parent:
            if (name := self._local_name(element.tag)) == "t":
                runs.append((shift, self._characters(element)))
            elif name == "tbl":
                objects += self._table(element)
            elif name == "subList":
                objects.append(self.text(element))
            elif name == "equation":
                runs.append((LEVEL, equation(element.findtext("{*}script") or "")))
            elif name in ("footNote", "endNote"):
                runs.append((LEVEL, self.notes.mark(self.text(element.iterfind("*/*")).removeprefix(")").strip())))
            elif name == "autoNum" and element.get("numType") in _NUMBERED_OBJECTS:
                runs.append((LEVEL, element.get("num", "")))
            elif name in ("compose", "dutmal"):  # characters drawn over one another, and text with a gloss above it
                runs.append((shift, element.get("composeText") or element.findtext("{*}mainText") or ""))
            elif name == "secPr":
                self._outline = element.get("outlineShapeIDRef")
            elif len(element) and name not in _SKIPPED:
                self._collect(element[:1] if name == "switch" else element, shift, runs, objects)

    def _characters(self, text: Element) -> str:
        """Return the content of a text element, without what a tracked change deletes."""
        pieces = ["" if self._is_deleted else text.text or ""]
        for mark in text:
            if (name := self._local_name(mark.tag)) in ("deleteBegin", "deleteEnd"):
                self._is_deleted = name == "deleteBegin"
            if not self._is_deleted:
                pieces += _CHARACTERS.get(name, ""), mark.tail or ""
        return "".join(pieces)

    def _headed(self, text: str, head: Element) -> Block:
        """Return a paragraph with its automatic bullet or number. One that is part of the outline is a heading."""
        kind, depth = head.get("type"), min(number(head.get("level")), DEEPEST_LEVEL)
        if kind == "BULLET":
            return ListItem(depth, "-", text) if self.layout == "markdown" else text
        id = self._outline if kind == "OUTLINE" else head.get("idRef")
        label = self._counters[id].label(depth, self._lists[id]) if depth in self._lists.get(id, ()) else ""
        if kind == "OUTLINE" and text and not self._table_depth and not text.endswith("."):
            return blocks.heading(f"{label} {text}".lstrip(), depth + 1, self.layout)
        return ListItem(depth, label, text) if label else text

    def _table(self, table: Element) -> list[str]:
        """Return a table and its caption. Cells are merged mostly for the look of a form, so none is repeated."""
        self._table_depth += 1
        namespace, rows = table.tag.removesuffix("tbl"), list[Row]()
        for row in table.findall(namespace + "tr"):
            rows.append(cells := Row())
            column = -1
            for cell in row:
                address = cell.find(namespace + "cellAddr")
                column = max(column + 1, 0 if address is None else number(address.get("colAddr")))
                if (content := cell.find(namespace + "subList")) is not None and (text := self.text(content)):
                    cells[column] = text
        self._table_depth -= 1
        return [self.text(table.iterfind(f"{namespace}caption/*/*")), blocks.table(rows, self.layout)]
