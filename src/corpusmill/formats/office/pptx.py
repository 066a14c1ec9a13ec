"""Reads the slides of a PowerPoint file in order, each with its title first and its speaker's notes last."""

import re
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element

from corpusmill.formats.office import blocks
from corpusmill.formats.office.blocks import LEVEL, LOWERED, RAISED, Block, ListItem, Row
from corpusmill.formats.office.numbering import DEEPEST_LEVEL, Counter, ListLevel
from corpusmill.formats.office.omml import EQUATIONS, equation
from corpusmill.formats.office.package import RELATION, Package, number
from corpusmill.text.markdown import Layout

PRESENTATION = "ppt/presentation.xml"
A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
P = "{http://schemas.openxmlformats.org/presentationml/2006/main}"
_SMART_ART = "{http://schemas.openxmlformats.org/drawingml/2006/diagram}relIds"
_PARAGRAPH, _PROPERTIES, _TEXT, _RUN_PROPERTIES, _BREAK = (A + name for name in ("p", "pPr", "t", "rPr", "br"))
_TITLES, _LISTS = ("title", "ctrTitle"), ("body", "obj")  # the kinds of placeholder; a list has bullets by default
_SHAPES = (P + "sp", P + "graphicFrame")
_FURNITURE = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_SCHEME = re.compile(r"(alpha[LU]c|roman[LU]c|circleNum)?")
_PATTERNS = {"ParenBoth": "(%{})", "ParenR": "%{})", "Period": "%{}."}  # by the end of a numbering scheme's name


def read_pptx(package: Package, layout: Layout) -> str:
    """Return the text of all slides."""
    links = package.links(PRESENTATION)
    listed = package.elements(PRESENTATION, P + "sldIdLst")
    paths = dict.fromkeys(links[slide.get(RELATION + "id", "")] for slide in listed)
    read = set[str]()
    return blocks.joined(block for path in paths for block in _Slide(package, path, layout, read).blocks())


class _Slide:
    """A slide holds what its shapes need to be read. `read` has the linked parts that any slide has used up."""

    def __init__(self, package: Package, path: str, layout: Layout, read: set[str]) -> None:
        self.package, self.path, self.layout, self.read = package, path, layout, read
        self.links = package.links(path)

    def blocks(self) -> list[Block]:
        """Return the slide's title, its other shapes in the order of the file, and its notes."""
        shapes = sorted(_shapes(self.package.elements(self.path)), key=lambda shape: _role(shape) not in _TITLES)
        found = [block for shape in shapes for block in (*self._shape(shape, _role(shape)), "")]
        for path in self.links.values():
            if path.startswith("ppt/notesSlides/"):
                notes = (shape for shape in _shapes(self._linked(path)) if _role(shape) not in _FURNITURE)
                found += (block for shape in notes for block in self._paragraphs(shape))
        return found

    def _linked(self, path: str) -> list[Element]:
        """Return the content of a linked part, the first time that it is asked for."""
        is_new = path not in self.read
        self.read.add(path)
        return list(self.package.optional(path)) if is_new else []

    def _shape(self, shape: Element, role: str | None) -> Iterator[Block]:
        if role in _TITLES:
            yield blocks.heading(" ".join(filter(None, map(_text, shape.iter(_PARAGRAPH)))), 1, self.layout)
        elif shape.tag == P + "graphicFrame":
            yield from map(self._table, shape.iter(A + "tbl"))
            for diagram in shape.iter(_SMART_ART):
                for points in self._linked(self.links.get(diagram.get(RELATION + "dm", ""), "")):
                    yield from self._paragraphs(points, has_bullets=True)
        elif role not in _FURNITURE:
            yield from self._paragraphs(shape, role in _LISTS)

    def _paragraphs(self, shape: Element, has_bullets: bool = False) -> Iterator[Block]:
        """Yield the paragraphs of a shape, as list items where they have a bullet or a number."""
        counter = Counter()
        for paragraph in shape.iter(_PARAGRAPH):
            if not (text := _text(paragraph)):
                continue
            if (properties := paragraph.find(_PROPERTIES)) is None:
                counter.counts.clear()
                yield ListItem(0, "-", text) if has_bullets and self.layout == "markdown" else text
                continue
            depth = min(number(properties.get("lvl")), DEEPEST_LEVEL - 1)
            if (numbered := properties.find(A + "buAutoNum")) is not None:
                yield ListItem(depth, counter.label(depth, {depth: _level(numbered, depth)}), text)
                continue
            counter.counts = {above: count for above, count in counter.counts.items() if above < depth}
            is_item = properties.find(A + "buChar") is not None or (
                has_bullets and properties.find(A + "buNone") is None
            )
            yield ListItem(depth, "-", text) if is_item and self.layout == "markdown" else text

    def _table(self, table: Element) -> str:
        """Return a table, in which a short merged cell stands in each place that it covers."""
        rows: list[Row] = [{}]
        for row in table.findall(A + "tr"):
            cells = Row()
            for column, cell in enumerate(row.findall(A + "tc")):
                if cell.get("vMerge") in ("1", "true"):
                    text = blocks.repeated(rows[-1].get(column, ""))
                elif cell.get("hMerge") in ("1", "true"):
                    text = blocks.repeated(cells.get(column - 1, ""))
                else:
                    text = blocks.joined(self._paragraphs(cell))
                if text:
                    cells[column] = text
            rows.append(cells)
        return blocks.table(rows, self.layout)


def _shapes(elements: Iterable[Element]) -> Iterator[Element]:
    """Yield the shapes that can hold text. Of a shape and its stand-in for older programs, the first is taken."""
    for element in elements:
        if element.tag in _SHAPES:
            yield element
        elif element.tag.endswith("}AlternateContent"):
            yield from _shapes(element[:1])
        elif element.tag.endswith(("}cSld", "}spTree", "}grpSp", "}Choice")):
            yield from _shapes(element)


def _role(shape: Element) -> str | None:
    """Return the kind of placeholder that a shape fills, if any."""
    placeholder = next(shape.iter(P + "ph"), None)
    return None if placeholder is None else placeholder.get("type", "obj")


def _level(numbered: Element, depth: int) -> ListLevel:
    """Return the numbering that a scheme such as alphaLcParenR names."""
    scheme = numbered.get("type", "")
    pattern = next((pattern for ending, pattern in _PATTERNS.items() if scheme.endswith(ending)), "%{}")
    style = _SCHEME.findall(scheme)[0]
    return ListLevel(style, pattern.format(depth + 1), number(numbered.get("startAt"), 1))


def _text(paragraph: Element) -> str:
    """Return the text of a paragraph, with its equations."""
    runs: list[tuple[int, str]] = []
    for element in paragraph:
        if (text := element.findtext(_TEXT)) is not None:
            properties = element.find(_RUN_PROPERTIES)
            height = "0" if properties is None else properties.get("baseline", "0")
            runs.append((LEVEL if height in ("0", "0%") else LOWERED if height.startswith("-") else RAISED, text))
        elif element.tag == _BREAK:
            runs.append((LEVEL, "\n"))
        elif element.tag != _PROPERTIES:
            runs += ((LEVEL, equation(child)) for child in element if child.tag in EQUATIONS)
    return blocks.line_of(runs)
