"""Rewrites a page with only its text and structure, and measures what would make a parser slow.

An element's attributes become one, `k`, that numbers its note. Formulas become TeX between dollar signs.
"""

import html
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import pack, pooled_empty, slices, unpack
from corpusmill.text.chars import peek
from corpusmill.text.html import hints, tags
from corpusmill.text.html.attributes import COMMONS, MOST_WORDS, NOTE, past_blanks, read_attributes
from corpusmill.text.html.constants import DEEPEST, MOST_TAGS
from corpusmill.text.html.maths.formulas import CANDIDATE, TEX_NOTE, with_tex
from corpusmill.text.html.preformatted import (
    AS_WRITTEN,
    MAY_BE_PREFORMATTED,
    line_ends_of,
    put_preformatted,
    starts_line_after,
)
from corpusmill.text.html.tags import BLANK, CLOSE, KINDS, OPEN, SLASH, put_number, read_name
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import copy, count_of, find
from corpusmill.text.literals import find_word, spells, word

_BYTES_AT_ONCE = 4 << 20  # of pages; keeps what is made of them in the processor's cache
_TAGS_AT_ONCE = 120_000  # each may open a block, whose features take over 2 KB
_SPANS = ("title", "title_end", "description", "description_end", "article", "article_end")  # within the page
_STATE = ("size", "searched", "open_candidate", "candidates_end")  # of the kernel
PAGE = np.dtype([(name, "i8") for name in ("nesting", "tags", "types", "rights_end", *_SPANS, *_STATE)])
# A bit of `types` each: what a page says that it is, in Open Graph or JSON-LD.
PAGE_TYPES = (
    "article",
    'Article"',
    'Posting"',
    "product",
    '"Product"',
    '"ItemList"',
    '"CollectionPage"',
    '"Discussion',
    '"Question"',
)
_TYPE_WORDS, _TYPE_ENDS = word("".join(PAGE_TYPES)), np.cumsum([0, *map(len, PAGE_TYPES)])
_LINKED_DATA_READ, _LONGEST_TITLE = 4096, 1024  # bytes

_SCRIPT, _TITLE, _IMG, _META, _SVG, _PRE, _BUTTON = tags.numbers("script title img meta svg pre button")
_FLAGS_OF_TAG = np.zeros(len(tags.NAMES), np.int64)
for _flag, _names in {
    hints.BOLD: "b strong",
    hints.CODE: "code",
    hints.RAISED: "sup",
    hints.LOWERED: "sub",
    hints.STRUCK: "s strike del",
    hints.FORMULA: "math m:math mml:math mjx-container d-math",
}.items():
    _FLAGS_OF_TAG[tags.numbers(_names)] = _flag
_NOT_KEPT = hints.TEX | hints.FORMULA | hints.DESCRIPTION | hints.PAGE_TYPE | hints.LICENCE_LINK
_SPAN, _NOTED, _LESS, _ARTICLE_BODY = map(word, ("span", " k=", "&lt;", '"articleBody"'))
_COMMENT, _END_COMMENT, _END_TAG = map(word, ("<!--", "-->", "</"))
_NOAI, _NOINDEX, _TDM = map(word, ("noai", "noindex", "tdm-reservation"))
_GROWTH = 24  # bytes for each <, as when "<b>" becomes "<span k=123456>"
_OTHER_SLOTS = 1 << 10  # in which the open tags that have no number are counted


class Slimmed(NamedTuple):
    """A batch of slimmed pages, with what was learned of them and their elements on the way."""

    pages: pa.Array  # empty for one past the limits
    facts: np.ndarray  # a PAGE record each
    titles: list[str]
    descriptions: list[str]
    notes: np.ndarray
    words: np.ndarray
    source: np.ndarray  # the bytes of the pages as they were given
    source_offsets: np.ndarray


def slim_in_slices(pages: pa.Array) -> Iterator[tuple[int, pa.Array, Slimmed]]:
    """Yield the pages in batches, each as the row at which it starts, its pages and their slimmed form."""
    for start, some in slices(pages, _BYTES_AT_ONCE):
        for row, few in _with_few_tags(some, start):
            yield row, few, slim(few)


def _with_few_tags(pages: pa.Array, start: int) -> Iterator[tuple[int, pa.Array]]:
    """Yield the pages in halves, quarters and so on, until each part has few tags or is a single page."""
    if len(pages) <= 1 or count_of(unpack(pages)[0], OPEN) <= _TAGS_AT_ONCE:
        yield start, pages
    else:
        half = len(pages) // 2
        yield from _with_few_tags(pages[:half], start)
        yield from _with_few_tags(pages[half:], start + half)


def slim(pages: pa.Array) -> Slimmed:
    """Return the pages with only their text and structure."""
    data, offsets = unpack(pages)
    facts, bounds = np.zeros(len(pages), PAGE), np.zeros_like(offsets)
    most_tags = count_of(data, OPEN)
    result = pooled_empty(len(data) + _GROWTH * most_tags, np.uint8)
    notes, words = pooled_empty(most_tags + 3, NOTE), pooled_empty(len(data) // 2 + MOST_WORDS, np.uint16)
    notes[: TEX_NOTE + 2] = 0
    notes[TEX_NOTE]["flags"] = hints.TEX
    candidates = pooled_empty(most_tags + 1, CANDIDATE)
    stack, open_count = np.empty(DEEPEST + 2, np.int64), np.empty(len(KINDS) + _OTHER_SLOTS, np.int64)
    count = _slim(data, offsets, result, bounds, facts, notes, words, candidates, stack, open_count)

    def texts(fact: str) -> list[str]:
        starts, ends = offsets[:-1] + facts[fact], offsets[:-1] + facts[f"{fact}_end"]
        spans = zip(starts.tolist(), np.minimum(ends, starts + _LONGEST_TITLE).tolist(), strict=True)
        raw = (str(data.data[start:end], "utf-8", "ignore") for start, end in spans)
        return [" ".join(html.unescape(text).split()) for text in raw]

    slimmed = with_tex(pack(result[: bounds[-1]], bounds), data, candidates, facts["candidates_end"])
    words = words[: notes[count]["first_word"]]
    return Slimmed(slimmed, facts, texts("title"), texts("description"), notes[:count], words, data, offsets)


@helper
def _note_types(text: np.ndarray, facts: Any, in_json: bool) -> None:
    for k in range(len(_TYPE_ENDS) - 1):
        name = _TYPE_WORDS[_TYPE_ENDS[k] : _TYPE_ENDS[k + 1]]
        if in_json == (name[0] < 97):
            facts["types"] |= (find_word(text, 0, name) < len(text)) << k


@helper
def _may_state_rights(tag: np.ndarray) -> bool:
    """Return whether a <meta> tag may state rights. Few do, and only their pages are parsed for rights."""
    refuses = min(find_word(tag, 0, _NOAI), find_word(tag, 0, _NOINDEX), find_word(tag, 0, _TDM)) < len(tag)
    return refuses or find_word(tag, 0, COMMONS) < len(tag)


@helper
def _raw_end(page: np.ndarray, i: int, name: int) -> int:
    i = find_word(page, i, _END_TAG)
    while i < len(page) and read_name(page, i + 2, 0)[0] != name:
        i = find_word(page, i + 2, _END_TAG)
    return i


@helper
def _note_raw_text(page: np.ndarray, start: int, end: int, tag: int, flags: int, in_drawing: bool, facts: Any) -> None:
    """Note what a <title> or a script of JSON-LD says about its page."""
    if tag == _TITLE and not facts["title_end"] and not in_drawing:
        facts["title"], facts["title_end"] = start, end
    if tag == _SCRIPT and flags & hints.PAGE_TYPE:
        _note_types(page[start : min(end, start + _LINKED_DATA_READ)], facts, True)
        if end - start > facts["article_end"] - facts["article"] and find_word(page[:end], start, _ARTICLE_BODY) < end:
            facts["article"], facts["article_end"] = start, end


@helper
def _note_meta(page: np.ndarray, start: int, end: int, note: Any, facts: Any) -> None:
    """Note what a <meta> tag says about its page."""
    if _may_state_rights(page[start:end]):
        facts["rights_end"] = max(facts["rights_end"], end)
    if note["flags"] & hints.PAGE_TYPE:
        _note_types(page[note["value"] : note["value_end"]], facts, False)
    if note["flags"] & hints.DESCRIPTION and not facts["description_end"]:
        facts["description"], facts["description_end"] = note["value"], note["value_end"]


@helper
def _open_formula(found: np.ndarray, facts: Any, name: int, start: int, depth: int) -> None:
    """Record the start of an element that may be a formula."""
    candidate = found[facts["candidates_end"]]
    candidate["name"], candidate["outer"], candidate["open"] = name, facts["open_candidate"], 1
    candidate["start"], candidate["end"], candidate["slim_start"] = start, 0, facts["size"]
    candidate["depth"], facts["open_candidate"] = depth, facts["candidates_end"]
    facts["candidates_end"] += 1


@helper
def _close_formula(found: np.ndarray, facts: Any, end: int) -> None:
    """Count an end tag with the name of the open candidate, and record the end of the candidate if it is its own."""
    candidate = found[facts["open_candidate"]]
    candidate["open"] -= 1
    if not candidate["open"]:
        candidate["end"], candidate["slim_end"], facts["open_candidate"] = end, facts["size"], candidate["outer"]


@helper
def _nest(stack: np.ndarray, open_count: np.ndarray, depth: int, slot: int, closing: bool, tag: int) -> int:
    """Update an estimate of the parser's stack, and return its depth. An inline end tag closes no block."""
    if not closing:
        stack[depth] = slot * 2 + (KINDS[tag] & tags.BLOCK)
        open_count[slot] += 1
        return depth + 1
    while open_count[slot] and (KINDS[tag] & tags.BLOCK or not stack[depth - 1] & 1):
        depth -= 1
        open_count[stack[depth] // 2] -= 1
        if stack[depth] // 2 == slot:
            break
    return depth


@helper
def _put_tag(result: np.ndarray, size: int, name: np.ndarray, closing: bool, note: int, slash: bool) -> int:
    size = copy(result, copy(result, size, _END_TAG[: 1 + closing]), name)
    if note:
        size = put_number(result, copy(result, size, _NOTED), note)
    if slash:
        result[size], result[size + 1], size = BLANK, SLASH, size + 2
    result[size] = CLOSE
    return size + 1


@kernel
def _slim(
    data: np.ndarray,
    offsets: np.ndarray,
    result: np.ndarray,
    bounds: np.ndarray,
    all_facts: np.ndarray,
    notes: np.ndarray,
    words: np.ndarray,
    candidates: np.ndarray,
    stack: np.ndarray,
    open_count: np.ndarray,
) -> int:
    """Write the slimmed pages, their facts, notes and formula candidates, and return the number of notes."""
    count = TEX_NOTE + 1
    for d in range(len(all_facts)):
        page, facts, i, depth = data[offsets[d] : offsets[d + 1]], all_facts[d], 0, 0
        facts["size"], facts["open_candidate"] = bounds[d], -1
        facts["candidates_end"] = all_facts[d - 1]["candidates_end"] if d else 0
        last_tag, last_closed, tag_end = 0, False, -1  # of the last tag that was written
        listing_depth = line_ends = 0  # of the outermost open element that is shown as <pre> is
        for slot in range(len(open_count)):
            open_count[slot] = 0
        while i < len(page) and facts["nesting"] <= DEEPEST and facts["tags"] <= MOST_TAGS:
            start, preformatted = find(page, i, OPEN), open_count[_PRE] + listing_depth > 0
            last_tag *= facts["size"] == tag_end
            solid = past_blanks(page[:start], i)
            if preformatted:
                ends = AS_WRITTEN if open_count[_PRE] else line_ends
                facts["size"] = put_preformatted(result, facts["size"], page, i, start, last_tag, last_closed, ends)
            elif solid < start or not KINDS[last_tag] & tags.BLOCK:  # indentation would cost the parser a node
                facts["size"] = copy(result, facts["size"], page[max(i, solid - 1) : start])
            if start == len(page):
                break
            closing = peek(page, start + 1, len(page)) == SLASH
            first = peek(page, start + 1 + closing, len(page))
            if not 97 <= first | 0x20 <= 122:
                if spells(page, start, _COMMENT):
                    i = find_word(page, start + 2, _END_COMMENT) + len(_END_COMMENT)
                elif closing or first == 33 or first == 63:  # <! and <?
                    i = find(page, start, CLOSE) + 1
                else:
                    facts["size"], i = copy(result, facts["size"], _LESS), start + 1
                continue

            name, name_end = read_name(page, start + 1 + closing, 0)
            tag, note = tags.tag_number(name), notes[count]
            i, slash = read_attributes(page, name_end, note, words)
            kind, flags = KINDS[tag], note["flags"] | _FLAGS_OF_TAG[tag]
            if flags & hints.LICENCE_LINK:
                facts["rights_end"] = len(page)
            if tag == _META:
                _note_meta(page, name_end, i, note, facts)
            is_candidate = not closing and (flags & hints.FORMULA != 0 or (tag == _IMG and flags & hints.TEX != 0))
            if is_candidate:
                _open_formula(candidates, facts, name, offsets[d] + start, depth)
            if kind & tags.RAW:
                end = i if closing or slash else _raw_end(page, i, name)  # XHTML closes <script/>
                if tag == _TITLE and end == len(page):  # never closed; a browser would show nothing
                    end = find(page, i, OPEN)
                _note_raw_text(page, i, end, tag, flags, open_count[_SVG] > 0, facts)
                if is_candidate:
                    _close_formula(candidates, facts, offsets[d] + end)
                i = end
                continue

            facts["tags"] += 1
            is_empty = kind & tags.VOID != 0 or (slash and not kind & (tags.BLOCK | tags.FORMATTING))
            if not kind & tags.IGNORED:
                if flags & MAY_BE_PREFORMATTED and not closing and not preformatted:
                    line_ends = line_ends_of(page, i, tag, flags, solid == start and starts_line_after(last_tag), facts)
                    flags = flags & ~hints.PREFORMATTED | hints.PREFORMATTED * (line_ends != 0)
                else:
                    flags = flags & ~hints.PREFORMATTED | hints.CODE_BOX * (flags & hints.PREFORMATTED != 0)
                note["flags"] = flags & ~_NOT_KEPT | hints.CONTROL * (tag == _BUTTON and preformatted)
                noted = count if not closing and tag != _IMG and (note["flags"] or note["words"]) else 0
                if kind & tags.FORMATTING:
                    facts["size"] = _put_tag(result, facts["size"], _SPAN, closing, noted, False)
                else:
                    facts["size"] = _put_tag(
                        result, facts["size"], page[start + 1 + closing : name_end], closing, noted, slash
                    )
                last_tag, last_closed, tag_end = tag, closing, facts["size"]
                if noted:
                    note["start"], note["end"] = offsets[d] + start, offsets[d] + i
                    count += 1
                    notes[count]["first_word"] = note["first_word"] + note["words"]
                if not is_empty and not kind & tags.SELF_ENDING:
                    depth = _nest(stack, open_count, depth, tag or len(KINDS) + name % _OTHER_SLOTS, closing, tag)
                    facts["nesting"] = max(facts["nesting"], depth)
                    if depth < listing_depth:
                        listing_depth = 0
                    elif noted and flags & hints.PREFORMATTED and not listing_depth:
                        listing_depth = depth
            while facts["open_candidate"] >= 0 and depth < candidates[facts["open_candidate"]]["depth"]:
                facts["open_candidate"] = candidates[facts["open_candidate"]]["outer"]  # its parent closed first
            if facts["open_candidate"] >= 0 and candidates[facts["open_candidate"]]["name"] == name:
                if closing or (is_candidate and (is_empty or kind & tags.IGNORED != 0)):
                    _close_formula(candidates, facts, offsets[d] + i)
                elif not is_candidate and not is_empty:
                    candidates[facts["open_candidate"]]["open"] += 1
        bounds[d + 1] = facts["size"] if facts["nesting"] <= DEEPEST and facts["tags"] <= MOST_TAGS else bounds[d]
    return count
