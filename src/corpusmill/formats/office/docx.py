"""Reads a Word document as it stands with all tracked changes accepted, without its running heads and comments."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple
from xml.etree.ElementTree import Element

from corpusmill.formats.office import blocks
from corpusmill.formats.office.blocks import LEVEL, LOWERED, RAISED, WIDEST_SPAN, Block, ListItem, Notes, Row
from corpusmill.formats.office.numbering import DEEPEST_LEVEL, Counter, ListLevel
from corpusmill.formats.office.omml import EQUATIONS, equation
from corpusmill.formats.office.package import Package, number
from corpusmill.text.markdown import Layout, fenced

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_P, _T, _TABLE, _VALUE, _RUN_PROPERTIES = (W + name for name in ("p", "t", "tbl", "val", "rPr"))
_ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_EMBEDDED_OBJECT = "{urn:schemas-microsoft-com:office:office}OLEObject"
_CHARACTERS = {W + "tab": "\t", W + "ptab": "\t", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_SKIPPED = {W + name for name in ("pPr", "rPr", "del", "moveFrom", "sdtPr", "sectPr", "rt", "instrText", "tcPr")}
_NOTES = {W + "footnoteReference": "footnote", W + "endnoteReference": "endnote"}
_SHIFTS = {"superscript": RAISED, "subscript": LOWERED}
_HEADING_STYLE = re.compile(r"heading (\d)|title")
_CODE_STYLE = re.compile(r"source code|code|code block|html preformatted")
_LONGEST_INHERITANCE = 20
# The Symbol font draws Greek letters and signs in the places of other characters.
_SYMBOL_FONT = dict(
    zip(
        "abcdefghijklmnopqrstuvwxyzDFGLPQSWXY-£¥¬®°±³´¶·¸¹º»Öåò",
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζΔΦΓΛΠΘΣΩΞΨ−≤∞←→°±≥×∂•÷≠≡≈√∑∫",
        strict=True,
    )
)


class _Style(NamedTuple):
    """A style holds what a paragraph's properties say of its role. None is left to the style that it is based on."""

    based_on: str | None = None
    outline: str | None = None
    list_id: str | None = None
    depth: str | None = None
    shift: str | None = None
    is_code: bool | None = None


class _Code(str):
    """A line of a listing is told from other paragraphs, so that neighbouring lines share one fence."""


def read_docx(package: Package, path: str, layout: Layout) -> str:
    """Return the text of the document whose main part is at `path`, with its notes at the end."""
    document = _DocxBody(package, layout)
    return blocks.joined([document.text(package.elements(path, W + "body")), *document.notes.blocks])


def _value(element: Element | None, *path: str) -> str | None:
    """Return the value of the property that a path of tags leads to."""
    for name in path:
        if element is None:
            return None
        element = element.find(W + name)
    return None if element is None else element.get(_VALUE, "")


def _own_style(properties: Element | None, based_on: str | None) -> _Style:
    numbered = None if properties is None else properties.find(W + "numPr")
    return _Style(based_on, _value(properties, "outlineLvl"), _value(numbered, "numId"), _value(numbered, "ilvl"))


def _inheriting(own: _Style, parent: _Style) -> _Style:
    return _Style._make(theirs if ours is None else ours for ours, theirs in zip(own, parent, strict=True))  # type: ignore[arg-type, unused-ignore]


def _levels(parent: Element) -> dict[int, ListLevel]:
    """Return how each depth of a list is numbered."""
    return {
        number(level.get(W + "ilvl")): ListLevel(
            _value(level, "numFmt") or "decimal", _value(level, "lvlText") or "", number(_value(level, "start"), 1)
        )
        for level in parent.iter(W + "lvl")
        if number(level.get(W + "ilvl")) < DEEPEST_LEVEL
    }


class _DocxBody:
    """A document holds the styles, lists and notes that its paragraphs refer to."""

    def __init__(self, package: Package, layout: Layout) -> None:
        self.layout, self.notes, self._table_depth = layout, Notes(), 0
        self._definitions = {style.get(W + "styleId"): style for style in package.optional("word/styles.xml")}
        self._styles: dict[str | None, _Style] = {None: _Style()}
        numbering = list(package.optional("word/numbering.xml"))
        self._abstract = {
            each.get(W + "abstractNumId"): _levels(each) for each in numbering if each.tag == W + "abstractNum"
        }
        self._unused_lists = {each.get(W + "numId"): each for each in numbering if each.tag == W + "num"}
        self._lists: dict[str | None, tuple[Counter, dict[int, ListLevel]]] = {}
        self._counters: dict[str | None, Counter] = defaultdict(Counter)
        self._unread_notes = {
            (kind, note.get(W + "id")): note
            for kind in _NOTES.values()
            for note in package.optional(f"word/{kind}s.xml")
        }

    def text(self, elements: Iterable[Element]) -> str:
        """Return the text of the body, or of a cell, a note or a text box."""
        found = list[Block]()
        for kind, same in groupby(self._blocks(elements), type):
            run = list(same)
            found += [fenced("\n".join(map(str, run)))] if kind is _Code else run
        return blocks.joined(found)

    def _blocks(self, elements: Iterable[Element]) -> Iterator[Block]:
        for element in elements:
            if element.tag == _P:
                runs: list[tuple[int, str]] = []
                boxes: list[str] = []
                self._collect(element, LEVEL, runs, boxes)
                yield self._paragraph(element.find(W + "pPr"), runs)
                yield from boxes
            elif element.tag == _TABLE:
                yield self._table(element)
            elif element.tag in EQUATIONS:
                yield equation(element)
            elif element.tag not in _SKIPPED:
                yield from self._blocks(element[:1] if element.tag == _ALTERNATIVES else element)

    def _collect(self, parent: Iterable[Element], shift: int, runs: list[tuple[int, str]], boxes: list[str]) -> None:
        """Append the runs of text within a paragraph to `runs`, and its text boxes to `boxes`."""
        for element in parent:
            if (tag := element.tag) == _T:
                runs.append((shift, element.text or ""))
            elif tag == _RUN_PROPERTIES:  # These come first in their run.
                if _value(element, "vanish") in ("", "1", "true", "on"):
                    return
                shift = _SHIFTS.get(
                    _value(element, "vertAlign") or self._style(_value(element, "rStyle")).shift or "", LEVEL
                )
            elif tag in _CHARACTERS:
                runs.append((LEVEL, _CHARACTERS[tag]))
            elif tag in _NOTES:
                if (note := self._unread_notes.pop((_NOTES[tag], element.get(W + "id")), None)) is not None:
                    runs.append((LEVEL, self.notes.mark(self.text(note))))
            elif tag in EQUATIONS:
                runs.append((LEVEL, equation(element)))
            elif tag == _EMBEDDED_OBJECT and element.get("ProgID", "").startswith("Equation."):  # MathType's
                runs.append((LEVEL, blocks.LOST_EQUATION))
            elif tag == W + "sym":
                runs.append((shift, _symbol(element)))
            elif tag == W + "txbxContent":
                boxes.append(self.text(element))
            elif len(element) and tag not in _SKIPPED:
                self._collect(element[:1] if tag == _ALTERNATIVES else element, shift, runs, boxes)

    def _paragraph(self, properties: Element | None, runs: list[tuple[int, str]]) -> Block:
        """Return a paragraph as the heading, list item, line of code or prose that its style makes it."""
        if properties is None:
            return blocks.line_of(runs)
        style = _inheriting(_own_style(properties, None), self._style(_value(properties, "pStyle")))
        is_marked = self.layout == "markdown" and not self._table_depth
        if style.is_code and is_marked:
            return _Code("".join(text for _, text in runs))
        text, depth = blocks.line_of(runs), min(number(style.depth), DEEPEST_LEVEL)
        is_deleted = not text and properties.find(f"{_RUN_PROPERTIES}/{W}del") is not None
        label = "" if is_deleted else self._label(style.list_id, depth)
        if text and (level := number(style.outline, DEEPEST_LEVEL)) < DEEPEST_LEVEL:
            text = text if label in ("", "-") else f"{label} {text}"
            return blocks.heading(text, level + 1, self.layout) if is_marked else text
        return ListItem(depth, label, text) if label and (label != "-" or self.layout == "markdown") else text

    def _style(self, id: str | None, depth: int = 0) -> _Style:
        """Return a named style, with all that it inherits."""
        if id not in self._styles:
            if (definition := self._definitions.get(id)) is None or depth > _LONGEST_INHERITANCE:
                return _Style()
            own = _own_style(definition.find(W + "pPr"), _value(definition, "basedOn"))
            name = (_value(definition, "name") or "").lower()  # Built-in styles have English names in every locale.
            if heading := _HEADING_STYLE.fullmatch(name):
                own = own._replace(outline=str(max(int(heading[1] or 1) - 1, 0)))
            shift = "baseline" if name.endswith("note reference") else _value(definition, "rPr", "vertAlign")
            own = own._replace(shift=shift, is_code=bool(_CODE_STYLE.fullmatch(name)) or None)
            self._styles[id] = _inheriting(own, self._style(own.based_on, depth + 1))
        return self._styles[id]

    def _label(self, id: str | None, depth: int) -> str:
        """Count an item of a list, and return its label. Lists of one definition count on unless told to restart."""
        if id and (definition := self._unused_lists.pop(id, None)) is not None:
            shared = _value(definition, "abstractNumId")
            levels = self._abstract.get(shared, {}) | _levels(definition)
            self._lists[id] = self._counters[shared], levels
            for override in definition.iterfind(W + "lvlOverride"):
                if (start := _value(override, "startOverride")) and (own := number(override.get(W + "ilvl"))) in levels:
                    levels[own] = levels[own]._replace(start=number(start, 1))
                    self._counters[shared].counts.pop(own, None)
        return self._lists[id][0].label(depth, self._lists[id][1]) if id in self._lists else ""

    def _table(self, table: Element) -> str:
        """Return a table, in which a short cell that spans several rows stands in each of them."""
        self._table_depth += 1
        rows: list[Row] = [{}]
        for row in _children(table, W + "tr"):
            cells, column = Row(), number(_value(row, "trPr", "gridBefore"))
            for cell in _children(row, W + "tc"):
                properties, text = cell.find(W + "tcPr"), self.text(cell)
                if not text and _value(properties, "vMerge") in ("", "continue"):
                    text = blocks.repeated(rows[-1].get(column, ""))
                if text:
                    cells[column] = text
                column += min(max(number(_value(properties, "gridSpan")), 1), WIDEST_SPAN)
            rows.append(cells)
        self._table_depth -= 1
        return blocks.table(rows, self.layout)


def _children(parent: Element, tag: str) -> Iterator[Element]:
    """Yield the children that have a tag, including those that a content control wraps."""
    for child in parent:
        if child.tag == tag:
            yield child
        elif child.tag.endswith(("}sdt", "}sdtContent", "}customXml")):
            yield from _children(child, tag)


def _symbol(element: Element) -> str:
    """Return the character of a symbol that was inserted from a font."""
    char = chr(int(element.get(W + "char", "20")[-4:], 16))
    return _SYMBOL_FONT.get(chr(ord(char) & 0xFF), char) if element.get(W + "font") == "Symbol" else char
