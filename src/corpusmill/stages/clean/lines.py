"""Removes boilerplate lines, such as menus, notices and bylines."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Columns, Filter, Limit, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.clean import notices
from corpusmill.stages.clean.whole_pages import find_menus
from corpusmill.text.buffers import edit_rows, matches, overlay, to_mask
from corpusmill.text.chars import DIGIT, END_MARK, HANGUL, IDEOGRAPH, LETTER, UNSPACED
from corpusmill.text.literals import holding_any
from corpusmill.text.scanning.edit_lines import keep_lines
from corpusmill.text.scanning.layout import PARAGRAPH, VERBATIM
from corpusmill.text.scanning.prose import ends_sentence, line_shapes
from corpusmill.text.scanning.scan import Scan

LONGEST_NOTICE = 400  # characters; a longer line only mentions cookies or copyright
_LONGEST_PROMPT, _LONGEST_BYLINE, _LONGEST_CREDIT = 5, 10, 25  # words
_LONGEST_WORD = 20  # characters; a longer one is an address or a name in code
_WRAPPED_LINE = 50  # bytes
_FROM_WET = r'"WARC-Type": ?"conversion"'
_MOST_STRAY_LINES = 2  # at the end of a text; more are a list

LinesHolding = Callable[[tuple[str, ...]], np.ndarray]  # returns which lines hold any of some marks


class CleanLines(Filter):
    """Remove boilerplate lines: menus, counters, cookie notices, Korean bylines and copyright footers.

    Headings, list items, table rows, formulas and code are kept. Office files, subtitles and documents that are mostly
    unfenced code are not changed.
    """

    title = "clean_lines"
    uses = Columns(reads=("text", "kind", "metadata"), edits=("text",), measures=("removed_word_share",))

    menus: bool = Field(
        True, description="Remove the navigation around an article, in text that did not come from `extract`."
    )
    whole_pages: bool = Field(
        False, description="Treat every text as a whole page that includes its menus, like a WET record."
    )
    shapes: bool = Field(
        True, description="Remove up to two final lines that are a single word, a number, or mostly capitals."
    )
    prompts: bool = Field(True, description='Remove counters ("3 likes") and prompts ("Sign in", "Read more...").')
    cookies: bool = Field(True, description="Remove cookie notices.")
    bylines: bool = Field(True, description="Remove Korean news bylines and datelines.")
    copyright: bool = Field(True, description="Remove copyright footers.")
    max_removed_word_share: Share | None = limit(
        0.5,
        "Remove the document if it loses a larger share of its words. The menus around an article are "
        "not counted. RefinedWeb uses 0.05.",
    )

    def compute(self, batch: Batch) -> Outputs:
        scan, lines = batch.scan, batch.scan.lines
        has_blocks = scan.sum_lines(lines["kind"] == VERBATIM) > 0
        is_prose = ~batch.is_code & ~batch.is_office & (has_blocks | ~scan.technical)
        plain = (lines["tokens"] > 0) & (lines["kind"] == PARAGRAPH) & scan.each_line(is_prose)
        marked = cache(partial(_lines_holding, scan))
        shapes = line_shapes(scan)
        whole = ends_sentence(scan, shapes)

        gone = self._notices(scan, plain, marked, whole | shapes["ellipsis"])
        is_seen_whole = ~to_mask(scan.tails.is_valid())  # the end of the scan is the end of the text
        plain &= ~lines["code"] & scan.each_line(is_seen_whole)
        is_page = matches(batch["metadata"], _FROM_WET) | self.whole_pages
        in_menu, has_article = find_menus(scan, is_prose & is_seen_whole & self.menus, is_page, whole, gone)
        beside_article = in_menu & scan.each_line(has_article)
        if self.shapes:
            gone |= _stray_endings(scan, plain, whole, gone | beside_article)
        words = scan.sum_lines(lines["tokens"] * ~beside_article)
        lost = scan.sum_lines(lines["tokens"] * ((gone | in_menu) & ~beside_article))

        gone |= beside_article
        edited = (scan.sum_lines(gone) > 0) & (scan.sum_lines(lines["tokens"] * ~gone) > 0)
        edits = keep_lines(scan, ~gone, edited, keep_layout=True)
        edits = self._cut(batch, edits, is_prose & ~has_blocks, marked)
        return {"text": edits, "removed_word_share": lost / np.maximum(words, 1)}

    def limits(self) -> list[Limit]:
        return [Limit("removed_word_share", at_most=self.max_removed_word_share, reason="mostly_boilerplate")]

    def _notices(self, scan: Scan, chosen: np.ndarray, marked: LinesHolding, ended: np.ndarray) -> np.ndarray:
        """Return which of the chosen lines are notices. `ended` marks the lines that the next cannot continue."""
        lines, found = scan.lines, np.zeros_like(chosen)
        chosen = chosen & (lines["chars"] <= LONGEST_NOTICE)
        candidates = {
            f"{notices.COUNTERS}|{notices.PROMPTS}": (lines["words"] <= _LONGEST_PROMPT) & self.prompts,
            notices.MENU_BARS: marked(notices.MARKS[notices.MENU_BARS]) & self.menus,
            notices.COOKIES: marked(notices.MARKS[notices.COOKIES]) & self.cookies,
            notices.BYLINE: marked(notices.MARKS[notices.BYLINE]) & (lines["words"] <= _LONGEST_BYLINE) & self.bylines,
            notices.COPYRIGHT: marked(notices.MARKS[notices.COPYRIGHT]) & self.copyright,
        }
        for pattern, candidate in candidates.items():
            found |= scan.lines_matching(pattern, chosen & candidate)
        credited = found & candidates[notices.COPYRIGHT]
        is_long = credited & (lines["words"] > _LONGEST_CREDIT)
        found &= ~scan.lines_matching(notices.NOT_COPYRIGHT, credited & (lines["classes"] & HANGUL > 0))
        found &= ~is_long | scan.lines_matching(notices.LEGAL_WORDS, is_long)
        return found & ~_is_part_of_prose(scan, found, ended)

    def _cut(self, batch: Batch, edits: pa.Array, chosen: np.ndarray, marked: LinesHolding) -> pa.Array:
        """Return the edits, with the boilerplate that shares a line with prose cut from the chosen texts too."""
        texts, scan = batch["text"], batch.scan
        cuts = {notices.DATELINE: self.bylines, notices.READ_MORE: self.prompts}
        for cut, is_on in (cuts | {notices.CLOSING_COPYRIGHT: self.copyright}).items():
            rows = chosen & is_on & ((scan.sum_lines(marked(cut.marks)) > 0) | to_mask(scan.tails.is_valid()))
            rows[rows] = matches(texts.take(np.flatnonzero(rows)), cut.sign)
            if rows.any():
                edits = overlay(edit_rows(overlay(edits, texts), rows, partial(cut.pattern.sub, "")), edits)
        return edits


def _lines_holding(scan: Scan, marks: tuple[str, ...]) -> np.ndarray:
    """Return which lines hold one of the marks. Each mark costs a pass, so Korean ones are sought only in Korean."""
    has_korean = (scan.lines["classes"] & HANGUL).any()
    return holding_any(scan.data, scan.line_offsets[:-1], (mark for mark in marks if has_korean or mark < "가"))


def _is_part_of_prose(scan: Scan, chosen: np.ndarray, ended: np.ndarray) -> np.ndarray:
    """Return the chosen lines that share a hard-wrapped sentence with a neighbour, or that a colon introduces."""
    lines, data, found = scan.lines, scan.data, np.zeros_like(chosen)
    is_first = np.zeros(len(lines) + 1, bool)
    is_first[np.append(scan.documents["first_line"], scan.documents["end_line"])] = True

    def runs_on(rows: np.ndarray) -> np.ndarray:
        """Return whether the sentence of each line's predecessor goes on in it."""
        before, first_bytes = rows - 1, data.take(lines["start"].take(rows, mode="clip"), mode="clip")
        is_small = (first_bytes >= ord("a")) & (first_bytes <= ord("z"))
        return ~is_first[rows] & (lines["size"][before] >= _WRAPPED_LINE) & ~ended[before] & is_small

    rows = np.flatnonzero(chosen)
    above = rows - 1 - ((lines["tokens"][rows - 1] == 0) & ~is_first[rows - 1] & (rows > 0))
    follows_colon = ~is_first[rows] & (lines["tokens"][above] > 0) & (data[lines["stop"][above] - 1] == ord(":"))
    found[rows] = runs_on(rows) | runs_on(rows + 1) | (follows_colon & (lines["words"][rows] > _LONGEST_PROMPT))
    return found


def _stray_endings(scan: Scan, plain: np.ndarray, whole: np.ndarray, gone: np.ndarray) -> np.ndarray:
    """Return the lines of RefinedWeb's stray shapes that follow a text's last sentence, or are all that it has.

    Anywhere else such a line is usually a heading, a list item or a table's cell.
    """
    lines, documents = scan.lines, scan.documents
    lone = (lines["tokens"] == 1) & (lines["chars"] <= _LONGEST_WORD)
    one_word = lone & (lines["classes"] & (LETTER | END_MARK | UNSPACED | HANGUL | IDEOGRAPH) == LETTER)
    # One word of Korean can be a whole sentence, so only labels such as 목록 go.
    one_word |= scan.lines_matching(notices.LINKS, lone & (lines["classes"] & HANGUL > 0))
    capitals = (2 * lines["capitals"] > lines["chars"]) & (lines["words"] <= _LONGEST_BYLINE) & ~whole
    stray = plain & ~gone & (one_word | capitals | (lone & (lines["classes"] == DIGIT)))
    places = np.arange(len(lines))
    last_kept = np.maximum.accumulate(np.where((lines["tokens"] > 0) & ~stray & ~gone, places, -1))
    last = last_kept[documents["end_line"] - 1]
    stray &= places >= scan.each_line(last + 1)
    follows_sentence = whole[last] & plain[last] & (scan.sum_lines(stray) <= _MOST_STRAY_LINES)
    return stray & scan.each_line(follows_sentence | (last < documents["first_line"]))
