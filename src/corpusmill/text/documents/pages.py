"""Undoes printing: running heads, page numbers, hard wraps and split words."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import median

_NUMBER = re.compile(r"\d{1,4}")
_PAGE_NUMBER = re.compile(
    r"[\W_]*(?:(?:page|pg|p) ?\.? ?)?(?:\d{1,4}(?: ?(?:of|/) ?\d+)?|[ivx]{1,6})(?: ?쪽)?[\W_]*", re.I
)
_NUMBERED = re.compile(r"\n[ \t]*+(?:[-\[(] ?)?(?:\d{1,4}(?![\d.)])[^\n\d]{0,70}+|[^\n\d]{1,70}+\d{1,4}[ \]]*)(?=\n)")
_CHAPTER = re.compile(
    r"\W*(?:chapter|part|book|section|letter|canto|act|scene|psalm|sonnet|figure|fig|table|제)(?![a-z])", re.I
)
_LONGEST_HEAD, _EDGE_LINES = 90, 2
_PAGE_CHARS = range(600, 7000)
_FULL = 0.8  # of the wrap width: a line that could not have taken the next word
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)?")
_ITEM = re.compile(r"(?:[-•*]|\d{1,3}[.)]) |```|\|")
_SENTENCE_ENDS = tuple(".!?\"”’'。！？:")


def without_page_furniture(text: str) -> str:
    """Pages end at form feeds, or else at short lines whose numbers count up a page apart."""
    if "\f" not in text and len(text) > _PAGE_CHARS.start:
        text = _with_form_feeds(text)
    if "\f" not in text:
        return text
    pages = [page.strip("\n").split("\n") for page in text.split("\f") if page.strip()]
    seen = Counter(form for page in pages for form in {_form(page[k]) for k in _edges(page)})
    needed = 3 if len(pages) > 3 else 2
    for page in pages:
        for k in reversed(_edges(page)):
            line = page[k].strip()
            recurs = (
                seen[_form(line)] >= needed and len(line) <= _LONGEST_HEAD and not line.endswith(_SENTENCE_ENDS[1:])
            )
            numbered_heading = _CHAPTER.match(line) and 2 * seen[_form(line)] < len(pages)
            if _PAGE_NUMBER.fullmatch(line) or (recurs and not numbered_heading):
                del page[k]
    return "\n".join(filter(None, ("\n".join(page).strip("\n") for page in pages)))


def _edges(page: list[str]) -> list[int]:
    filled = [k for k, line in enumerate(page) if line.strip()]
    return sorted({*filled[:_EDGE_LINES], *filled[-_EDGE_LINES:]})


def _form(line: str) -> str:
    """Only a number at either end is a page's."""
    return " ".join(line.strip().strip("0123456789").lower().split())


def _with_form_feeds(text: str) -> str:
    series = defaultdict(list)
    for line in _NUMBERED.finditer(text):
        if not _CHAPTER.match(line[0]):
            series[_NUMBER.sub("", line[0]).strip()].append(line)
    breaks = []
    for lines in series.values():
        numbers = [int(_NUMBER.search(line[0])[0]) for line in lines]  # type: ignore[index]
        if len(lines) >= 4 and median(b - a for a, b in pairwise(numbers)) in (1, 2):
            per_page = (lines[-1].start() - lines[0].start()) // max(numbers[-1] - numbers[0], 1)
            breaks += [line.span() for line in lines] if per_page in _PAGE_CHARS else []
    edges = [0, *(edge for span in sorted(breaks) for edge in span), len(text)]
    return "\f".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def unwrapped(text: str) -> str:
    """Join lines that were broken to fit a width. Verse, lists and headings end short of it, and stay."""
    if len(lines := text.split("\n")) == 1:
        return text
    sample = [line.strip() for line in lines[:: len(lines) // 2000 + 1] if line.strip()]
    width = sorted(map(len, sample))[len(sample) * 9 // 10] if sample else 0
    full = [line for line in sample if len(line) >= _FULL * width]
    if (
        not 20 <= width <= 160
        or 4 * len(full) < len(sample)
        or 2 * sum(line.endswith(_SENTENCE_ENDS) for line in full) > len(full)
    ):
        return text
    parts, last, bar = list[str](), "", _FULL * width
    for line in lines:
        bare = line.strip()
        first_word = bare.find(" ") % (len(bare) + 1)
        goes_on = bare and last and (len(last) + min(first_word, 12) >= bar or (bare[0].islower() and last[-1] == "-"))
        if goes_on and last.endswith(_SENTENCE_ENDS):  # a paragraph's last line may happen to be nearly full
            goes_on = len(last) + min(first_word, 12) >= 0.92 * width and not line.startswith(("  ", "\t"))
        if not goes_on or _ITEM.match(bare):
            parts += "\n", line.rstrip()
        elif last[-1] == "-" and last[-2:-1].isalpha() and bare[0].isalpha():
            parts += "\0", bare
        else:
            parts += "" if _is_unspaced(last[-1]) and _is_unspaced(bare[0]) else " ", bare
        last = bare
    return _with_words_mended("".join(parts[1:]))


def _is_unspaced(char: str) -> bool:
    return "\u3000" <= char <= "\u9fff" or "\uff00" <= char <= "\uffef"


def _with_words_mended(text: str) -> str:
    """A zero follows each hyphen that ended a line. The rest of the text says whether the word has one."""
    if "-\0" not in text:
        return text
    pieces = text.split("-\0")
    known = set(
        _WORD.findall(" ".join(piece.partition(" ")[2].rpartition(" ")[0] for piece in pieces)[: 1 << 20].lower())
    )
    parts = [pieces[0]]
    for before, after in pairwise(pieces):
        left, right = (_WORD.findall(before[-40:].lower()) or [""])[-1], (_WORD.findall(after[:40].lower()) or [""])[0]
        both_words = left in known and right in known and min(len(left), len(right)) > 3
        compound = f"{left}-{right}" in known or (
            left + right not in known and (both_words or after[0].isupper() > before[-1].isupper())
        )
        parts += "-" * compound, after
    return "".join(parts)
