"""Spares the parser the parts of a slimmed page that it would give back as they are, which is most of them.

Such a part is a block element in which every tag is closed in order, stands where HTML allows it, and whose text has
no entity to decode. It is handed over empty, with an attribute `p` that says where its content is.
"""

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import pack, pooled_empty, unpack
from corpusmill.text.chars import at
from corpusmill.text.html import tags
from corpusmill.text.html.constants import DEEPEST
from corpusmill.text.html.tags import CLOSE, KINDS, OPEN, SLASH, put_number, read_name
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import copy, find, find_either
from corpusmill.text.literals import word

AMPERSAND, HYPHEN = map(ord, "&-")
_INLINE, _BLOCK, _LINK, _BUTTON, _HEADING, _ITEM, _TERM, _DRAWN = (1 << k for k in range(8))
_HTML = _DRAWN - 1
_BLOCKS = "div section article nav aside header footer main figure figcaption blockquote address details summary center"
# For each tag: what it is, what the parser would not leave inside it, and what it takes as its own children only.
_RULES = {
    "span label time cite sup sub del br img noscript": (_INLINE, 0, 0),
    "a": (_LINK, _LINK, 0),
    "button": (_BUTTON, _BUTTON, 0),
    "svg": (_INLINE, _HTML, _DRAWN),
    f"{_BLOCKS} hr": (_BLOCK, 0, 0),
    "p": (_BLOCK, _BLOCK, 0),
    "h1 h2 h3 h4 h5 h6": (_BLOCK | _HEADING, _HEADING, 0),
    "ul ol": (_BLOCK, 0, _ITEM),
    "li": (_BLOCK | _ITEM, 0, 0),
    "dl": (_BLOCK, 0, _TERM),
    "dt dd": (_BLOCK | _TERM, 0, 0),
}
_IS, _REFUSES, _ADOPTS = np.zeros((3, len(tags.NAMES) + 1), np.int64)
for _names, _rule in _RULES.items():
    _IS[tags.numbers(_names)], _REFUSES[tags.numbers(_names)], _ADOPTS[tags.numbers(_names)] = _rule
_CUSTOM = len(tags.NAMES)  # a tag with a hyphen, which the parser treats as a span
_IS[_CUSTOM], _IS[0], _ADOPTS[0] = _INLINE, _DRAWN, _DRAWN  # other unknown tags are safe in a drawing alone
# While one of these is open, it changes how the parser reads a block, or the block's content would close it.
_CONTEXTS = ("a", "button", "pre", "svg", "math", "select", "template")
_CONTEXT_OF = np.zeros(len(tags.NAMES), np.int64)
_CONTEXT_OF[tags.numbers(" ".join(_CONTEXTS))] = np.arange(len(_CONTEXTS)) + 1
_NEVER_NESTED = 2  # the first contexts, of which one closes another

_OPEN = np.dtype([(name, "i8") for name in ("name", "tag", "holds", "content", "first_part", "may_go")])
_POSITION = word(" p=")
_ENTITIES = np.array([int.from_bytes(name) for name in (b"&amp;", b"&lt;", b"&gt;", b"&nbsp;")])
_LONGEST_ENTITY, _SHORTEST_PART = 6, 16  # bytes; the attribute takes less than the second


def skeletons(pages: pa.Array) -> pa.Array:
    """Return the pages with their well-formed parts left empty."""
    data, offsets = unpack(pages)
    result, bounds = pooled_empty(len(data), np.uint8), np.zeros_like(offsets)
    parts, stack = pooled_empty((len(data) // _SHORTEST_PART + 1, 2), np.int64), np.empty(DEEPEST, _OPEN)
    _skeletons(data, offsets, stack, parts, np.empty(len(_CONTEXTS) + 1, np.int64), result, bounds)
    return pack(result[: bounds[-1]], bounds)


@helper
def _is_plain_entity(page: np.ndarray, i: int) -> bool:
    """Return whether the entity at i is one that the parser would write back unchanged."""
    spelt, found = 0, False
    for k in range(i, min(i + _LONGEST_ENTITY, len(page))):
        spelt = spelt << 8 | at(page, k)
        for entity in _ENTITIES:
            found |= spelt == entity
    return found


@helper
def _well_formed_parts(page: np.ndarray, i: int, stack: np.ndarray, parts: np.ndarray, contexts: np.ndarray) -> int:
    """List the contents of the outermost well-formed blocks in `parts`, and return their number.

    The stack holds only the open elements that are well-formed so far.
    """
    count = depth = in_contexts = 0
    while True:
        start = find_either(page, i, OPEN, AMPERSAND)
        if start == len(page):
            return count
        if at(page, start) == AMPERSAND:
            i, depth = start + 1, depth * _is_plain_entity(page, start)
            continue
        closing = at(page, start + 1) == SLASH
        name, name_end = read_name(page, start + 1 + closing, 0)
        tag, i = tags.tag_number(name), find(page, name_end, CLOSE) + 1
        kind, context, is_void = tag, _CONTEXT_OF[tag], KINDS[tag] & tags.VOID != 0
        if context:
            was_open = contexts[context]
            contexts[context] = max(was_open - 1, 0) if closing else 1 + was_open * (context > _NEVER_NESTED)
            in_contexts += contexts[context] - was_open
        if closing:
            depth = (depth - 1) if depth and stack[depth - 1]["name"] == name else -1
            if depth < 0 or stack[depth]["holds"] & _REFUSES[stack[depth]["tag"]]:
                depth = 0
                continue
            element = stack[depth]
            if element["may_go"] and start - element["content"] >= _SHORTEST_PART:
                count = element["first_part"] + 1
                parts[count - 1, 0], parts[count - 1, 1] = element["content"], start
            if depth:
                stack[depth - 1]["holds"] |= element["holds"]
            continue
        if tag == 0 and find(page[:name_end], start, HYPHEN) < name_end:
            kind = _CUSTOM
        if depth:
            stack[depth - 1]["holds"] |= _IS[kind]
            depth *= not _IS[kind] & (_ITEM | _TERM | _DRAWN) & ~_ADOPTS[stack[depth - 1]["tag"]]
        if not _IS[kind] or depth == len(stack) or (at(page, i - 2) == SLASH and not is_void):
            depth = 0
        elif not is_void:
            element, depth = stack[depth], depth + 1
            element["name"], element["tag"], element["holds"], element["content"] = name, kind, 0, i
            element["first_part"], element["may_go"] = count, _IS[kind] & _BLOCK != 0 and not in_contexts


@kernel
def _skeletons(
    data: np.ndarray,
    offsets: np.ndarray,
    stack: np.ndarray,
    parts: np.ndarray,
    contexts: np.ndarray,
    result: np.ndarray,
    bounds: np.ndarray,
) -> None:
    size = 0
    for d in range(len(offsets) - 1):
        i, end = offsets[d], offsets[d + 1]
        for k in range(len(contexts)):
            contexts[k] = 0
        for k in range(_well_formed_parts(data[:end], i, stack, parts, contexts)):
            size = copy(result, copy(result, size, data[i : parts[k, 0] - 1]), _POSITION)
            size = put_number(result, size, parts[k, 0])
            result[size], size, i = CLOSE, size + 1, parts[k, 1]
        bounds[d + 1] = size = copy(result, size, data[i:end])
