"""One pass that cuts a batch into lines and tokens. The quality rules all read its result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import TEXT, matches, overlay, pack, scatter, unpack
from corpusmill.text.chars import (
    CODE_SIGN,
    IDEOGRAPH,
    LETTER,
    SPACE,
    UPPER,
    WORD,
    at,
    class_table,
    decode,
    peek,
)
from corpusmill.text.hashing import EMPTY, extend, finish
from corpusmill.text.jit import helper, kernel
from corpusmill.text.tokens import APOSTROPHE, CURLY_APOSTROPHE, DOT, HYPHEN, is_clitic, word_goes_on_to

# `classes` is the union of the characters' classes, and `last` the low 16 bits of the last character.
TOKEN = np.dtype([("hash", "u4"), ("chars", "u4"), ("last", "u2"), ("classes", "u2")])
LINE = np.dtype(
    [
        ("hash", "u8"),  # of its tokens, so blind to spacing
        ("begin", "i4"),  # the line's first byte
        ("start", "i4"),  # with `stop`: the bytes left after stripping blanks
        ("stop", "i4"),
        ("chars", "i4"),
        ("first_token", "i4"),
        ("tokens", "i4"),
        ("words", "i4"),  # separated by blanks
        ("longest_word", "i4"),
        ("capitals", "i4"),
        ("signs", "i4"),  # of code or maths
        ("classes", "u2"),
        ("code", "?"),
    ],
    align=True,
)
DOCUMENT = np.dtype(
    [(name, "i8") for name in ("first_line", "end_line", "first_token", "end_token", "chars", "code_chars")]
)

NEWLINE, TAB, BACKTICK, OPEN_BRACE, CLOSE_BRACE, OPEN_PAREN, SEMICOLON, COLON = map(ord, "\n\t`{}(;:")
LONGEST_SCAN = 4 << 20  # bytes of one document; a scan can take 30 times the memory of its text
_LINES_TO_TRY = 32
CHARS_PER_SIGN = 30  # a line with signs at least this dense is code or maths
# A document is not treated as prose if such lines hold this share of its characters, or are this share of many lines.
TECHNICAL_CHARS, TECHNICAL_LINES, FEWEST_TECHNICAL_LINES = 0.15, 0.1, 5


@dataclass(frozen=True)
class Scan:
    """`documents` index into `lines` and `tokens`, which may also describe documents that have since gone."""

    data: np.ndarray
    documents: np.ndarray
    lines: np.ndarray
    tokens: np.ndarray
    tails: pa.Array  # of each document, what lies past LONGEST_SCAN; null for nearly all

    def select(self, rows: np.ndarray) -> "Scan":
        return replace(self, documents=self.documents[rows], tails=self.tails.take(rows))

    @property
    def technical(self) -> np.ndarray:
        """Which documents are full of code or maths."""
        code, lines = self.sum_lines(self.lines["code"]), self.sum_lines(self.lines["tokens"] > 0)
        by_lines = (code >= FEWEST_TECHNICAL_LINES) & (code > TECHNICAL_LINES * lines)
        return by_lines | (self.documents["code_chars"] > TECHNICAL_CHARS * self.documents["chars"])

    def line_texts(self, chosen: np.ndarray | None = None) -> pa.Array:
        """The lines, each with its blanks and line end."""
        texts = pack(self.data, np.append(self.lines["begin"], len(self.data)))
        return texts if chosen is None else texts.filter(chosen)

    def lines_matching(self, pattern: str) -> np.ndarray:
        return matches(self.line_texts(), pattern)

    def each_line(self, values: np.ndarray) -> np.ndarray:
        """Spread a value per document over its lines. Lines of documents that have gone get zero."""
        steps = np.zeros(len(self.lines) + 1, np.int64)
        steps[self.documents["first_line"]] += values
        steps[self.documents["end_line"]] -= values
        return np.cumsum(steps[:-1]).astype(values.dtype)

    def sum_lines(self, values: np.ndarray) -> np.ndarray:
        """Add up a value per line into one per document."""
        running = np.concatenate(([0], np.cumsum(values, dtype=np.int64)))
        return running[self.documents["end_line"]] - running[self.documents["first_line"]]


def _cut_long(texts: pa.Array) -> tuple[pa.Array, pa.Array]:
    data, offsets = unpack(texts)
    rows, heads, tails = np.flatnonzero(np.diff(offsets) > LONGEST_SCAN), [], []
    for row in rows:
        text = data[offsets[row] : offsets[row + 1]]
        head = text[:LONGEST_SCAN].tobytes().decode(errors="ignore")
        heads.append((head.rpartition("\n")[0].rstrip() or head.rstrip()).encode())
        tails.append(text[len(heads[-1]) :].tobytes())
    cut, rest = (scatter(pa.array(parts, TEXT), rows, len(texts)) for parts in (heads, tails))
    return overlay(cut, texts.cast(TEXT)), rest


def scan(texts: pa.Array, earlier: Scan | None = None) -> Scan:
    """`earlier` is of the same documents before an edit. It changes no result, but lines that stayed are copied."""
    texts, tails = _cut_long(texts)
    data, offsets = unpack(texts)
    documents = np.zeros(len(texts), DOCUMENT)
    lines = np.zeros(np.count_nonzero(data == NEWLINE) + len(texts), LINE)
    tokens = np.empty(len(data), TOKEN)  # the worst case; pages that stay untouched cost nothing
    old = earlier or Scan(data, documents.copy(), lines, tokens, tails)
    count = _scan(
        data, offsets, class_table(), documents, lines, tokens, old.data, old.documents, old.lines, old.tokens
    )
    _mark_code(data, documents, lines)
    return Scan(data, documents, lines, tokens[:count], tails)


@helper
def _read_token(data: np.ndarray, classes: np.ndarray, i: int, end: int, token: Any, line: Any) -> int:
    """Fill in the token that starts at byte i, and return where it ends."""
    start = i
    point, i = decode(data, i)
    seen = before = at(classes, point)
    state, chars, last = extend(EMPTY, point), 1, point
    capitals, signs = int(seen & UPPER != 0), int(seen & CODE_SIGN != 0)
    clitic = (point == APOSTROPHE or point == CURLY_APOSTROPHE) and is_clitic(data, classes, i, end)
    if clitic or (seen & WORD and not seen & IDEOGRAPH):
        taken_to = i
        while i < end:
            point, following = decode(data, i)
            flags = at(classes, point)
            if not flags & WORD or flags & IDEOGRAPH:
                if flags & (SPACE | IDEOGRAPH):
                    break
                signs += point == OPEN_PAREN and last < 0x80 and before & (LETTER | UPPER) == LETTER
                if i >= taken_to:
                    taken_to = word_goes_on_to(data, classes, start, i, end, before)
                    if taken_to == i:
                        break
                    signs += flags & CODE_SIGN != 0
            state, chars, last, before, i = extend(state, point), chars + 1, point, flags, following
            capitals += flags & UPPER != 0
            seen |= flags
    elif point == DOT or point == HYPHEN:
        while peek(data, i, end) == point:
            state, chars, i = extend(state, point), chars + 1, i + 1
    token["hash"], token["chars"], token["last"], token["classes"] = finish(state), chars, last, seen
    line["capitals"] += capitals
    line["signs"] += signs
    return i


@helper
def _read_line(
    data: np.ndarray, classes: np.ndarray, i: int, end: int, line: Any, tokens: np.ndarray, count: int
) -> tuple[int, int]:
    """Fill in the line that starts at byte i. Returns where it ends, and the new number of tokens."""
    line["begin"], line["start"], line["first_token"] = i, i, count
    state, stop, chars, words, word_chars, longest, seen = EMPTY, i, 0, 0, 0, 0, 0
    while i < end:
        point, following = decode(data, i)
        if at(classes, point) & SPACE:
            if point == NEWLINE:
                break
            chars, word_chars, i = chars + 1, 0, following
            continue
        if words == 0:
            line["start"] = i
        token = tokens[np.uint64(count)]
        i = stop = _read_token(data, classes, i, end, token, line)
        words += word_chars == 0
        word_chars += token["chars"]
        chars += token["chars"]
        longest = max(longest, word_chars)
        seen |= token["classes"]
        state = extend(state, token["hash"])
        count += 1
    line["hash"], line["stop"], line["chars"], line["classes"] = finish(state), stop, chars, seen
    line["tokens"], line["words"], line["longest_word"] = count - line["first_token"], words, longest
    return i, count


@helper
def _same_line(
    data: np.ndarray, i: int, end: int, old_data: np.ndarray, old_lines: np.ndarray, first: int, last: int
) -> int:
    """Which of the next few old lines is the one that starts at byte i, with no blank at either end; or -1."""
    for k in range(first, min(last, first + _LINES_TO_TRY)):
        start, size = old_lines[k]["start"], old_lines[k]["stop"] - old_lines[k]["start"]
        if size and (i + size == end or (i + size < end and at(data, i + size) == NEWLINE)):
            differences = 0
            for j in range(size):
                differences |= at(data, i + j) ^ at(old_data, start + j)
            has_blanks = old_lines[k]["begin"] < start or (
                start + size < len(old_data) and at(old_data, start + size) != NEWLINE
            )
            if not (differences or has_blanks):
                return k
    return -1


@helper
def _copy_line(
    i: int, lines: np.ndarray, k: int, tokens: np.ndarray, count: int, old_line: Any, old_tokens: np.ndarray
) -> tuple[int, int]:
    """As `_read_line`, for a line that was read before."""
    first, stop = old_line["first_token"], i + old_line["stop"] - old_line["start"]
    for j in range(old_line["tokens"]):
        tokens[np.uint64(count + j)] = old_tokens[np.uint64(first + j)]
    lines[k] = old_line
    lines[k]["begin"], lines[k]["start"], lines[k]["stop"], lines[k]["first_token"] = i, i, stop, count
    return stop, count + old_line["tokens"]


@kernel
def _scan(
    data: np.ndarray,
    offsets: np.ndarray,
    classes: np.ndarray,
    documents: np.ndarray,
    lines: np.ndarray,
    tokens: np.ndarray,
    old_data: np.ndarray,
    old_documents: np.ndarray,
    old_lines: np.ndarray,
    old_tokens: np.ndarray,
) -> int:
    """Every character is a blank or lies in exactly one token, and a text with k line feeds has k + 1 lines."""
    line_count = token_count = 0
    for d in range(len(documents)):
        document = documents[d]
        document["first_line"], document["first_token"], document["chars"] = line_count, token_count, -1
        i, end = offsets[d], offsets[d + 1]
        next_old = old_documents[d]["first_line"]
        while i <= end:
            same = _same_line(data, i, end, old_data, old_lines, next_old, old_documents[d]["end_line"])
            if same < 0:
                i, token_count = _read_line(data, classes, i, end, lines[line_count], tokens, token_count)
            else:
                i, token_count = _copy_line(i, lines, line_count, tokens, token_count, old_lines[same], old_tokens)
                next_old = same + 1
            document["chars"] += lines[line_count]["chars"] + 1
            line_count += 1
            i += 1
        document["end_line"], document["end_token"] = line_count, token_count
    return token_count


@kernel
def _mark_code(data: np.ndarray, documents: np.ndarray, lines: np.ndarray) -> None:
    """A line is code or maths if it is fenced, dense with signs, or indented under such a line or a colon."""
    for document in documents:
        fenced = block_open = False
        for line in lines[document["first_line"] : document["end_line"]]:
            if line["tokens"] == 0:
                continue
            start, last = line["start"], data[line["stop"] - 1]
            fence = line["stop"] - start >= 3 and data[start] == data[start + 1] == data[start + 2] == BACKTICK
            indented = (start - line["begin"] >= 2 or data[line["begin"]] == TAB) and data[start] < 0x80
            dense = line["signs"] * CHARS_PER_SIGN >= line["chars"] and line["classes"] & WORD != 0
            statement = last == OPEN_BRACE or last == CLOSE_BRACE or (last == SEMICOLON and line["signs"] > 0)
            line["code"] = fence or fenced or dense or statement or (indented and block_open)
            fenced ^= fence
            block_open = line["code"] or last == COLON
            document["code_chars"] += line["code"] * line["chars"]
