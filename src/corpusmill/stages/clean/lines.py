"""Removes the lines that a page's furniture leaves in its text."""

import re
from functools import partial

import numpy as np
from pydantic import Field

from corpusmill.stages.base import Columns, Filter, Limit, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import edit_rows, matches, overlay, to_mask
from corpusmill.text.chars import DIGIT, LETTER, UNSPACED
from corpusmill.text.literals import holding_any
from corpusmill.text.scanning.edit_lines import keep_lines
from corpusmill.text.scanning.prose import line_shapes
from corpusmill.text.scanning.scan import Scan

_BULLET = r"^\s*(?:[•·*-] )?"
_COUNTED = "likes?|shares?|comments?|views?|replies|retweets?|followers?|votes?"
_COUNTED_KOREAN = "좋아요|댓글|조회수?|공감|추천수?|공유|스크랩"
_COUNTERS = rf"(?i:{_BULLET}(?:[\d.,]+[km]? (?:{_COUNTED})|(?:{_COUNTED_KOREAN})[ :(]*[\d,]+[개회건)]?)\s*$)"
_PROMPTS = (
    rf"(?i:{_BULLET}(?:(?:sign|log)[ -]?(?:in|up|out)(?: here| now)?|(?:read|learn|show|load) more|continue reading"
    r"|\d+ items? in (?:your )?cart|add to cart|skip to (?:main )?content|advertisement|share this(?: article)?"
    r"|로그인|회원 ?가입|더 ?보기|공유하기|본문 ?바로 ?가기)[\s.…:»›→]*$)"
)
_COOKIES = (
    r"(?i:\b(?:we|(?:this|our) (?:web ?)?site) (?:uses?|utili[sz]es?) (?:[a-z-]+ ){0,2}cookies"
    r"(?: to| and| for| on| so| or|[.,]|\s*$)|\b(?:accept|reject) all cookies|to (?:our|the) use of cookies"
    r"|사이트[는가].{0,40}쿠키를 (?:사용|이용)(?:합니다|하고 있습니다)|쿠키 사용에 동의)"
)
_REPORTER = r"(?:[가-힣]{2,4}[ ·,]{1,2}){1,4}(?:[가-힣]{2,4} ?)?(?:기자|특파원|통신원)"
_ADDRESS = r"[(<]?[\w.+-]+@[\w.-]*[)>]?|<EMAIL>"
_BYLINE = rf"^\s*[\[(]?(?:[^\s=]{{1,12}} ?[=/] ?|[A-Z]{{2,5}} )?{_REPORTER}[\])]? *(?:{_ADDRESS})?\s*$"
_COPYRIGHT = (
    r"무단 ?(?:전재|복제|배포|전제)[^.]{0,40}(?:금지|금합니다|금함)\s*(?:[.>\])]|$)|^\s*[<\[(]?저작권자 ?(?:ⓒ|©|\(c\))"
    r"|^\s*[<\[(]?(?i:copyrights? ?(?:ⓒ|©|\(c\))|ⓒ|©)|(?i:all rights reserved\.?\s*$)"
)
_DATELINE = (
    rf"^(?:[(\[【][^\n=]{{1,15}}=[^\n=]{{1,20}}[)\]】] ?{_REPORTER} ?= ?|\[(?:[^\n\]]{{1,20}}[ =]){_REPORTER}\] ?)"
)
_READ_MORE = r"(?i: read more ?(?:\.\.\.|…))$"
_SIGN_OF_A_CUT = r"(?:기자|특파원|통신원)(?: ?=|\])|(?i:read more ?[.…])"
# Each match of these patterns holds one of the marks, or is a whole line of a few words.
_MARKS = ("cookies", "쿠키", "무단", "©", "ⓒ", "(c)", "rights reserved", "기자", "특파원", "통신원", "read more")
_LONGEST_PROMPT = 10  # words
LONGEST_NOTICE = 400  # characters; a longer line only mentions cookies or copyright
HEADED_PROSE = 60  # bytes in the line after a short one that make the short one a heading


class CleanLines(Filter):
    """Remove stray lines (RefinedWeb's rules), cookie notices, and Korean bylines and copyright footers.

    Headings and lines of code stay, and documents full of code or maths are left alone.
    """

    title = "clean_lines"
    uses = Columns(reads=("text", "kind"), edits=("text",), measures=("removed_word_share",))

    shapes: bool = Field(True, description="Lines that are one word, a bare number, or mostly capitals.")
    prompts: bool = Field(True, description='Counters ("3 likes") and prompts ("Sign in", "Read more...").')
    cookies: bool = Field(True, description="Cookie notices.")
    bylines: bool = Field(True, description="Korean news bylines, on a line of their own or opening the first.")
    copyright: bool = Field(True, description="Copyright footers.")
    max_removed_word_share: Share | None = limit(0.5, "Drop a document that loses more. RefinedWeb has 0.05.")

    def compute(self, batch: Batch) -> Outputs:
        scan, lines = batch.scan, batch.scan.lines
        chosen = {_COUNTERS: self.prompts, _PROMPTS: self.prompts, _COOKIES: self.cookies}
        chosen |= {_BYLINE: self.bylines, _COPYRIGHT: self.copyright}
        patterns = "|".join(pattern for pattern, wanted in chosen.items() if wanted)
        notice = (lines["tokens"] > 0) & (lines["chars"] <= LONGEST_NOTICE) & bool(patterns)
        has_mark = holding_any(scan.data, lines["begin"], _MARKS)
        notice &= has_mark | (lines["words"] <= _LONGEST_PROMPT)
        notice[notice] = matches(scan.line_texts(notice), patterns)
        gone = notice | (_stray_shapes(scan) & self.shapes)

        is_prose = batch.is_prose
        words, lost = scan.sum_lines(lines["tokens"]), scan.sum_lines(lines["tokens"] * gone) * is_prose
        edits = keep_lines(scan, ~gone, (lost > 0) & (lost < words), keep_layout=True)
        if cuts := "|".join([_DATELINE] * self.bylines + [_READ_MORE] * self.prompts):
            marked = is_prose & ((scan.sum_lines(has_mark) > 0) | to_mask(scan.tails.is_valid()))
            marked[marked] = matches(batch["text"].filter(marked), _SIGN_OF_A_CUT)
            if marked.any():
                cut = partial(re.compile(cuts, re.MULTILINE).sub, "")
                edits = overlay(edit_rows(overlay(edits, batch["text"]), marked, cut), edits)
        return {"text": edits, "removed_word_share": lost / np.maximum(words, 1)}

    def limits(self) -> list[Limit]:
        return [Limit("removed_word_share", at_most=self.max_removed_word_share, reason="mostly_boilerplate")]


def _stray_shapes(scan: Scan) -> np.ndarray:
    lines = scan.lines
    number = (lines["tokens"] == 1) & (lines["classes"] == DIGIT)
    one_word = (lines["tokens"] == 1) & (lines["classes"] & (LETTER | UNSPACED) == LETTER)
    capitals = (2 * lines["capitals"] > lines["chars"]) & ~line_shapes(scan)["closed_end_mark"]
    # A heading is followed by prose or code within its own document.
    filled = np.flatnonzero(lines["tokens"])
    owner = scan.each_line(np.arange(1, len(scan.documents) + 1))[filled]
    body = ((lines["stop"] - lines["start"] >= HEADED_PROSE) | lines["code"]) & ~capitals
    heading = np.zeros(len(lines), bool)
    heading[filled[:-1]] = body[filled[1:]] & (owner[1:] == owner[:-1])
    return (number | ((one_word | capitals) & ~heading)) & ~lines["code"]
