"""Writes a PDF's paragraphs as one text, whole again where a column, a page or a footnote cut them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from operator import is_not

from corpusmill.formats.pdf.paragraphs import CAPTION, Paragraph
from corpusmill.text import markdown
from corpusmill.text.documents.joining import ends_sentence, joined, starts_item

_BULLET = re.compile("^[•◦▪▫‣⁃●] ?(?=[^•◦▪▫‣⁃●])|^-(?=[가-힣])")
_DIGIT = re.compile(r"\d")
_DEEPEST_HEADING = 4
_FARTHEST_PAGES = 3  # that figures and tables may put between two halves of a paragraph


def text_of(paragraphs: list[Paragraph], layout: markdown.Layout) -> str:
    """Return the text of a document's paragraphs."""
    paragraphs = _rejoined(paragraphs)
    texts = iter(joined([lines for paragraph in paragraphs for lines in _wrapped(paragraph)]))
    levels = _levels([round(paragraph.size) for paragraph in paragraphs if paragraph.kind == "heading"])
    parts, indents, before = list[str](), list[float](), Paragraph("table", [])
    for paragraph in paragraphs:
        if paragraph.kind == "table":
            rows = [[" ".join([next(texts) for _ in cell]) for cell in row] for row in paragraph.rows]
            text = markdown.table(rows) if layout == "markdown" else "\n".join(" | ".join(row) for row in rows)
        elif paragraph.kind == "code":
            text = "\n".join(paragraph.lines)
            text = markdown.fenced(text) if layout == "markdown" else text
        else:
            text = next(texts)
        if paragraph.kind == "heading" and layout == "markdown":
            text = markdown.heading(text, levels[round(paragraph.size)])
        elif paragraph.kind == "item" and layout == "markdown":
            # The indents are those of the items that this one is nested in.
            indents = (
                [left for left in indents if 0.5 < (paragraph.left - left) / paragraph.size < 8]
                if before.kind == "item" and not (text.startswith("[") or before.lines[0].startswith("["))
                else []
            )
            text = "  " * len(indents) + _BULLET.sub("- ", text)
            indents.append(paragraph.left)
        are_lines = paragraph.is_close and len(before.lines) == len(paragraph.lines) == 1
        is_tight = before.kind == paragraph.kind and (
            paragraph.kind == "item" or (paragraph.kind == "prose" and are_lines)
        )
        parts += "\n" if is_tight else "\n\n", text
        before = paragraph
    return "".join(parts[1:]).replace("\xad", "")


def _levels(sizes: list[int]) -> dict[int, int]:
    """Return the level of each size of heading. Only the title's size and those that recur get their own."""
    counts, level, levels = Counter(sizes), 1, {}
    for size in sorted(counts, reverse=True):
        levels[size] = min(level, _DEEPEST_HEADING)
        level += counts[size] > 1 or level == 1
    return levels


def _wrapped(paragraph: Paragraph) -> Iterator[list[str]]:
    """Yield each run of lines in a paragraph or a table that is to be joined."""
    if paragraph.kind == "table":
        yield from (lines for row in paragraph.rows for cell in row for lines in cell)
    elif paragraph.kind != "code":
        yield paragraph.lines


def _rejoined(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Return the paragraphs with each cut one made whole. The footnotes and figures that cut it then follow it."""
    whole: list[Paragraph] = []
    waiting: list[Paragraph] = []  # at most one of each size, so that a footnote can run on as well
    for paragraph in paragraphs:
        if whole and (rows := _further_rows(whole[-1], paragraph)) is not None:
            whole[-1].rows += rows
            whole[-1].page = paragraph.page
            continue
        waiting = [each for each in waiting if paragraph.page - each.page <= _FARTHEST_PAGES]
        start = next((each for each in waiting if abs(each.size - paragraph.size) < 0.05 * each.size), None)
        if start and _continues(
            start,
            paragraph,
            is_next=all(each.size < start.size for each in takewhile(partial(is_not, start), whole[:-20:-1])),
        ):
            start.lines += paragraph.lines
            start.page = paragraph.page
            if not paragraph.is_open:
                waiting.remove(start)
            continue
        whole.append(paragraph)
        is_aside = paragraph.kind == "table" or CAPTION.match(paragraph.lines[0]) or paragraph.lines[0].startswith("[")
        if start and not is_aside and (paragraph.kind != "prose" or len(paragraph.lines) > 1 or paragraph.is_open):
            waiting.remove(start)
            start = None
        if paragraph.kind == "heading":
            waiting = [each for each in waiting if each.size > paragraph.size or each.page == paragraph.page]
        if paragraph.is_open and paragraph.kind in ("prose", "item") and not start:
            waiting.append(paragraph)
    return whole


def _further_rows(table: Paragraph, rest: Paragraph) -> list[list[list[list[str]]]] | None:
    """Return the rows with which a table continues on the next page, or None if `rest` is something else.

    It continues if the header is printed again, or if the next row has numbers in the same columns as the last.
    """
    if not (table.rows and rest.rows) or rest.page != table.page + 1 or len(table.rows[0]) != len(rest.rows[0]):
        return None
    if rest.rows[0] == table.rows[0]:
        return rest.rows[1:]
    header, last, first = (
        [bool(cell and _DIGIT.search(cell[0][0])) for cell in row]
        for row in (table.rows[0], table.rows[-1], rest.rows[0])
    )
    return rest.rows if header != last == first and any(first) else None


def _continues(start: Paragraph, paragraph: Paragraph, *, is_next: bool) -> bool:
    """Return whether a paragraph is the rest of one that a block left open."""
    if paragraph.kind not in ("prose", "item") or not paragraph.is_first or CAPTION.match(first := paragraph.lines[0]):
        return False
    if starts_item(first, start.lines[-1], in_list=True):
        return False
    if ends_sentence(start.lines[-1]) and not first[0].islower():
        return is_next and paragraph.page > start.page and start.kind == "prose" and len(paragraph.lines) > 1
    if first[0].islower() or start.lines[-1].endswith("-"):
        return True
    is_prose = len(paragraph.lines) > 1 or ends_sentence(first) or (is_next and paragraph.page > start.page)
    return (
        is_prose
        and (paragraph.page > start.page or paragraph.left > start.left + 8 * start.size)
        and not CAPTION.match(start.lines[0])
    )
