"""Rewrites a page with only its text and structure, and measures what would make a parser slow.

An element's attributes become one, `k`, that numbers its note. Formulas become TeX between dollar signs.
"""

import html
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import pack, room, slices, unpack
from corpusmill.text.chars import at, peek
from corpusmill.text.hashing import EMPTY, extend
from corpusmill.text.html import tags
from corpusmill.text.html.attributes import (
    BOLD,
    CODE,
    COMMONS,
    DESCRIPTION,
    DISPLAYED,
    HIDDEN,
    LICENCE_LINK,
    LINKED,
    MOST_WORDS,
    NOTE,
    PAGE_TYPE,
    TEX,
    TEX_SCRIPT,
    read_attributes,
)
from corpusmill.text.html.tags import (
    BLANK,
    CLOSE,
    KINDS,
    OPEN,
    SLASH,
    put_number,
    read_name,
)
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import copy, count_of, find
from corpusmill.text.literals import find_word, spells, word

DEEPEST = 1500  # a parser's time grows with the square of the depth
MOST_TAGS = 500_000
_BYTES_AT_ONCE = 4 << 20  # of pages; keeps what is made of them in the processor's cache
_FACTS = ("nesting", "tags", "title", "title_end", "description", "description_end", "types", "rights_end")
PAGE = np.dtype([(name, "i8") for name in (*_FACTS, "size", "last_tex", "text_since_tex")])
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

_SCRIPT, _TITLE, _MATH, _IMG, _B, _STRONG, _CODE, _META = tags.numbers("script title math img b strong code meta")
_SVG, _PRE = tags.numbers("svg pre")
_SPAN, _NOTED, _LESS, _DOLLARS, _END_SPAN = map(word, ("span", " k=", "&lt;", "$$", "</span>"))
_COMMENT, _END_COMMENT, _END_TAG, _END_MATH = map(word, ("<!--", "-->", "</", "</math"))
_NOAI, _NOINDEX, _TDM = map(word, ("noai", "noindex", "tdm-reservation"))
_ANNOTATION = word("/x-tex")
_TEX_NOTE, _OPEN_TEX = 1, word("<span k=1>")  # note 0 is blank
_GROWTH = 24  # bytes for each <, as when "<b>" becomes "<span k=123456>", or a formula gains its wrapping
_LONGEST_FORMULA = 1 << 16  # bytes of MathML
_FORMULA_COST = 10  # in tags, for the search for its end
_OTHER_SLOTS = 1 << 10  # in which the open tags that have no number are counted


class Slimmed(NamedTuple):
    pages: pa.Array  # empty for one past the limits
    facts: np.ndarray  # a PAGE record each
    titles: list[str]
    descriptions: list[str]
    notes: np.ndarray
    words: np.ndarray


def slim_in_slices(pages: pa.Array) -> Iterator[tuple[int, pa.Array, Slimmed]]:
    """Runs of pages, each with the row at which it starts."""
    return ((start, some, slim(some)) for start, some in slices(pages, _BYTES_AT_ONCE))


def slim(pages: pa.Array) -> Slimmed:
    data, offsets = unpack(pages)
    facts, bounds = np.zeros(len(pages), PAGE), np.zeros_like(offsets)
    most_tags = count_of(data, OPEN)
    result = room(len(data) + _GROWTH * most_tags, np.uint8)
    notes, words = room(most_tags + 3, NOTE), room(len(data) // 2 + MOST_WORDS, np.uint16)
    notes[: _TEX_NOTE + 2] = 0
    notes[_TEX_NOTE]["flags"] = TEX
    stack, open_count = np.empty(DEEPEST + 2, np.int64), np.empty(len(KINDS) + _OTHER_SLOTS, np.int64)
    count = _slim(data, offsets, result, bounds, facts, notes, words, stack, open_count)

    def texts(fact: str) -> list[str]:
        starts, ends = offsets[:-1] + facts[fact], offsets[:-1] + facts[f"{fact}_end"]
        spans = zip(starts.tolist(), np.minimum(ends, starts + _LONGEST_TITLE).tolist(), strict=True)
        raw = (str(data.data[start:end], "utf-8", "ignore") for start, end in spans)
        return [" ".join(html.unescape(text).split()) for text in raw]

    slimmed, words = pack(result[: bounds[-1]], bounds), words[: notes[count]["first_word"]]
    return Slimmed(slimmed, facts, texts("title"), texts("description"), notes[:count], words)


@helper
def _put_tex(result: np.ndarray, facts: Any, tex: np.ndarray, displayed: bool) -> None:
    """Pages often give one formula twice in a row, as MathML and as a picture."""
    state, size = EMPTY, facts["size"]
    for byte in tex:
        state = extend(state, byte) if byte > BLANK else state
    if len(tex) == 0 or (np.int64(state) == facts["last_tex"] and facts["text_since_tex"] == 0):
        return
    size = copy(result, copy(result, size, _OPEN_TEX), _DOLLARS[: 1 + displayed])
    for k in range(len(tex)):
        size = copy(result, size, _LESS) if tex[k] == OPEN else copy(result, size, tex[k : k + 1])
    facts["size"] = copy(result, copy(result, size, _DOLLARS[: 1 + displayed]), _END_SPAN)
    facts["last_tex"], facts["text_since_tex"] = np.int64(state), 0


@helper
def _note_types(text: np.ndarray, facts: Any, in_json: bool) -> None:
    for k in range(len(_TYPE_ENDS) - 1):
        name = _TYPE_WORDS[_TYPE_ENDS[k] : _TYPE_ENDS[k + 1]]
        if in_json == (name[0] < 97):
            facts["types"] |= (find_word(text, 0, name) < len(text)) << k


@helper
def _may_state_rights(tag: np.ndarray) -> bool:
    """Few pages do, and only those are parsed for them, up to `rights_end`."""
    refuses = min(find_word(tag, 0, _NOAI), find_word(tag, 0, _NOINDEX), find_word(tag, 0, _TDM)) < len(tag)
    return refuses or find_word(tag, 0, COMMONS) < len(tag)


@helper
def _raw_end(page: np.ndarray, i: int, name: int) -> int:
    i = find_word(page, i, _END_TAG)
    while i < len(page) and read_name(page, i + 2, 0)[0] != name:
        i = find_word(page, i + 2, _END_TAG)
    return i


@helper
def _take_formula(page: np.ndarray, i: int, note: Any, result: np.ndarray, facts: Any) -> int:
    """Replace the MathML that starts at i by its TeX, if it has any. Returns where to go on."""
    near = page[: i + _LONGEST_FORMULA]
    end = find_word(near, i, _END_MATH)
    start, stop = note["value"], note["value_end"]
    if start == stop:
        start = min(find(near[:end], find_word(near[:end], i, _ANNOTATION), CLOSE) + 1, end)
        stop = find(near[:end], start, OPEN)
    if start == stop or end == len(near):
        return i
    _put_tex(result, facts, page[start:stop], note["flags"] & DISPLAYED != 0)
    return find(page, end, CLOSE) + 1


@helper
def _nest(stack: np.ndarray, open_count: np.ndarray, depth: int, slot: int, closing: bool, tag: int) -> int:
    """An estimate of the parser's stack. An inline end tag closes no block, as in the parser."""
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
    stack: np.ndarray,
    open_count: np.ndarray,
) -> int:
    count = _TEX_NOTE + 1
    for d in range(len(all_facts)):
        page, facts, i, depth = data[offsets[d] : offsets[d + 1]], all_facts[d], 0, 0
        facts["size"], block_tag_end = bounds[d], -1
        for slot in range(len(open_count)):
            open_count[slot] = 0
        while i < len(page) and facts["nesting"] <= DEEPEST and facts["tags"] <= MOST_TAGS:
            start = find(page, i, OPEN)
            solid = i
            while solid < start and at(page, solid) <= BLANK and not open_count[_PRE]:
                solid += 1
            # Indentation after a block's tag would cost the parser a node each time.
            if solid < start or facts["size"] != block_tag_end:
                facts["size"] = copy(result, facts["size"], page[max(i, solid - 1) : start])
            facts["text_since_tex"] += start - solid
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
            if note["flags"] & LICENCE_LINK:
                facts["rights_end"] = len(page)
            elif tag == _META and _may_state_rights(page[name_end:i]):
                facts["rights_end"] = max(facts["rights_end"], i)
            kind, is_tex = KINDS[tag], note["flags"] & TEX != 0
            if kind & tags.RAW:
                end = i if closing or slash else _raw_end(page, i, name)  # XHTML closes <script/>
                if tag == _TITLE and end == len(page):  # never closed; a browser would show nothing
                    end = find(page, i, OPEN)
                if tag == _TITLE and not facts["title_end"] and not open_count[_SVG]:
                    facts["title"], facts["title_end"] = i, end
                if tag == _SCRIPT and note["flags"] & TEX_SCRIPT:
                    _put_tex(result, facts, page[i:end], note["flags"] & DISPLAYED != 0)
                if tag == _SCRIPT and note["flags"] & PAGE_TYPE:
                    _note_types(page[i : min(end, i + _LINKED_DATA_READ)], facts, True)
                i = end
                continue
            if tag == _META and note["flags"] & PAGE_TYPE:
                _note_types(page[note["value"] : note["value_end"]], facts, False)
            if tag == _META and note["flags"] & DESCRIPTION and not facts["description_end"]:
                facts["description"], facts["description_end"] = note["value"], note["value_end"]
            if tag == _IMG and is_tex:
                _put_tex(result, facts, page[note["value"] : note["value_end"]], False)
            facts["tags"] += 1 + _FORMULA_COST * (tag == _MATH and not closing)
            after = _take_formula(page, i, note, result, facts) if tag == _MATH and not closing else i
            if after > i:
                i = after
            elif not kind & tags.IGNORED:
                note["flags"] = (
                    note["flags"] & (HIDDEN | LINKED) | BOLD * (tag == _B or tag == _STRONG) | CODE * (tag == _CODE)
                )
                noted = count if not closing and tag != _IMG and (note["flags"] or note["words"]) else 0
                if kind & tags.FORMATTING:
                    facts["size"] = _put_tag(result, facts["size"], _SPAN, closing, noted, False)
                else:
                    facts["size"] = _put_tag(
                        result, facts["size"], page[start + 1 + closing : name_end], closing, noted, slash
                    )
                block_tag_end = facts["size"] if kind & tags.BLOCK else -1
                if noted:
                    count += 1
                    notes[count]["first_word"] = note["first_word"] + note["words"]
                if not kind & (tags.VOID | tags.SELF_ENDING) and not (
                    slash and not kind & (tags.BLOCK | tags.FORMATTING)
                ):
                    depth = _nest(stack, open_count, depth, tag or len(KINDS) + name % _OTHER_SLOTS, closing, tag)
                    facts["nesting"] = max(facts["nesting"], depth)
        bounds[d + 1] = facts["size"] if facts["nesting"] <= DEEPEST and facts["tags"] <= MOST_TAGS else bounds[d]
    return count
