"""Matches benchmark items in text whose names `pii` has masked.

Which words a NER model masks depends on the text around them, so an item's masked form cannot be known in advance.
Instead, `<NAME>` acts as a wildcard: where a document equals an item's text apart from its names, the item's names are
filled in. The ordinary search then runs on that copy of the document, with its usual thresholds.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from ahocorasick_rs import BytesAhoCorasick

from corpusmill.text.buffers import TEXT, unpack
from corpusmill.text.copies.letters import letters
from corpusmill.text.literals import holding_any

PLACEHOLDER = "<NAME>"
_CONTEXT = 12  # bytes of letters beside a placeholder, by which candidate texts are found
_SHORTEST_ENDING = 3  # bytes of letters between a placeholder and the end of its sentence
_LONGEST_NAME, _MOST_NAME_WORDS = 30, 5  # the first is in bytes of letters
_MOST_IN_NAMES = 0.6  # the share of a text's letters that placeholders may stand for
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")  # each Chinese or Japanese character is a word
_BETWEEN_NAME_WORDS = re.compile(r"[ .'’·-]{0,2}")
# These open a sentence in the place of a name, so "<NAME> is the president" must not match "Who is the president".
_NO_NAME = re.compile(r"Who|Whom|Whose|What|Which|Where|When|Why|How|He|She|It|They|We|You|This|That|There|누구|누가")

Names = dict[int, dict[int, str]]  # the words that may be a name, by their start and end among a text's letters


class Restored(NamedTuple):
    """Holds a copy of a document with names filled in, and pairs of byte offsets that correspond in the two."""

    row: int
    text: str
    offsets: list[int]
    original_offsets: list[int]

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the bytes of the document that a span of the copy covers."""
        first, last = np.interp([start, end], self.offsets, self.original_offsets)
        return round(first), round(last)


class NameRestorer:
    """Fills in the placeholders of documents from the texts of benchmark items."""

    def __init__(self, texts: Mapping[str, bytes]) -> None:
        """`texts` maps each question, passage and choice to its letters."""
        self._texts, self._letters = list(texts), list(texts.values())
        self._joined = b"\0".join([*self._letters, b""])
        self._starts = list(accumulate((len(each) + 1 for each in self._letters), initial=0))

    def restore(self, documents: pa.Array, rows: np.ndarray) -> Iterator[Restored]:
        """Yield a copy of each of these documents in which any name could be filled in."""
        split = pc.split_pattern(documents.take(rows), PLACEHOLDER)
        bounds, texts = split.offsets.to_pylist(), split.flatten()
        pieces, filled = letters(texts).each(), dict[int, str]()  # placeholder k follows piece k
        # Longer texts go first, because a short one can fit the same placeholder by chance.
        for _, number, k, offset in sorted(self._candidates(texts, pieces, {end - 1 for end in bounds})):
            if k not in filled:
                document = bisect_right(bounds, k) - 1
                own = range(bounds[document], bounds[document + 1])
                for index, name in self._align(number, pieces, own, k, offset).items():
                    filled.setdefault(index, name)
        for document in sorted({bisect_right(bounds, k) - 1 for k in filled}):
            first, end = bounds[document : document + 2]
            names = [filled.get(k, PLACEHOLDER) for k in range(first, end - 1)]
            yield _restored(int(rows[document]), texts[first:end].to_pylist(), names)

    def _candidates(self, texts: pa.Array, pieces: list[bytes], lasts: set[int]) -> set[tuple[int, int, int, int]]:
        """Return each place where an item's text contains the letters beside a placeholder.

        A place is the text's negated length (to sort by), its index, the placeholder's index and an offset in it.
        """
        openings = pc.utf8_slice_codeunits(texts, 0, 4 * _CONTEXT)
        endings = letters(pc.replace_substring_regex(openings, r"(?s)[.?!\n].*", "")).each()
        contexts = defaultdict[bytes, list[tuple[int, bool]]](list)
        for k in set(range(len(pieces))) - lasts:
            if len(pieces[k]) >= _CONTEXT:
                contexts[pieces[k][-_CONTEXT:]].append((k, True))
            if len(pieces[k + 1]) >= _CONTEXT:
                contexts[pieces[k + 1][:_CONTEXT]].append((k, False))
            if _SHORTEST_ENDING <= len(endings[k + 1]) < _CONTEXT:
                contexts[endings[k + 1] + b"\0"].append((k, False))
        found, owners = set(), list(contexts.values())
        for context, start, end in BytesAhoCorasick(contexts).find_matches_as_indexes(self._joined, overlapping=True):
            number = bisect_right(self._starts, start) - 1
            text, shift = self._letters[number], self._starts[number]
            if not self._joined[end - 1] and start - shift > _LONGEST_NAME + _CONTEXT:
                continue  # so long a text is found by a full context, and endings such as "said" are common
            before, after = text[: end - shift], text[start - shift :]
            for k, precedes in owners[context]:
                left, right = pieces[k], pieces[k + 1]
                if precedes:
                    fits = left.endswith(before) or before.endswith(left)
                    fits = fits and _comes_after_name(right[:_CONTEXT], text[end - shift :])
                else:
                    fits = right.startswith(after) or after.startswith(right)
                    fits = fits and _comes_after_name(left[: -_CONTEXT - 1 : -1], text[: start - shift][::-1])
                if fits:
                    found.add((-len(text), number, k, (end if precedes else start) - shift))
        return found

    def _align(self, number: int, pieces: list[bytes], own: range, k: int, offset: int) -> dict[int, str]:
        """Return the name for each placeholder, if the document has all of a text around placeholder k."""
        text, names = self._letters[number], _possible_names(self._texts[number])
        for first in range(k, own.start - 1, -1):  # the placeholder that stands for the text's first masked name
            starts = [start for start in reversed(names) if start <= offset and pieces[first].endswith(text[:start])]
            following = (pieces[later] for later in range(first + 1, own.stop))
            if (found := _follow(text, names, starts, following)) and first + len(found) > k:
                return dict(enumerate(found, first))
            if (offset := text.rfind(pieces[first], 0, offset) - 1) < 0:
                break
        return {}


def rows_with_placeholder(documents: pa.Array) -> np.ndarray:
    """Return the rows of the documents in which a name was masked."""
    data, offsets = unpack(documents)
    return np.flatnonzero(holding_any(data, offsets[:-1], [PLACEHOLDER]))


def _comes_after_name(context: bytes, text: bytes) -> bool:
    """Return whether the text may be a name followed by the context. Most candidates fail this quick test."""
    return len(text) < _LONGEST_NAME + len(context) or context in text[: _LONGEST_NAME + len(context)]


def _follow(text: bytes, names: Names, starts: list[int], pieces: Iterator[bytes]) -> list[str]:
    """Return the names that turn the pieces into the rest of the text, from one of the starts. Empty if none do."""
    paths: dict[int, tuple[list[str], int]] = {start: ([], 0) for start in starts}
    while paths and (piece := next(pieces, None)) is not None:
        reached, paths = paths, {}
        for start, (chosen, size) in reached.items():
            for end, name in names.get(start, {}).items():
                if (masked := size + end - start) > _MOST_IN_NAMES * len(text):
                    break
                if piece.startswith(text[end:]):
                    return [*chosen, name]
                if text.startswith(piece, end):
                    paths.setdefault(end + len(piece), ([*chosen, name], masked))
    return []


@lru_cache(1024)
def _possible_names(text: str) -> Names:
    """Return the runs of words that could be a name: capitalized ones, and any in a script that has no capitals."""
    places = letters(pa.array([text], TEXT), with_places=True)
    char_starts = np.flatnonzero(np.frombuffer(text.encode() + b".", np.uint8) & 0xC0 != 0x80)
    letters_before = np.searchsorted(places.places[: places.ends[0]], char_starts).tolist()
    words, names = list(_WORD.finditer(text)), defaultdict[int, dict[int, str]](dict)
    for k, first in enumerate(words):
        if first[0][0].islower() or _NO_NAME.fullmatch(first[0]):
            continue
        start, previous = first.start(), first.start()
        for last in words[k : k + _MOST_NAME_WORDS]:
            if not _BETWEEN_NAME_WORDS.fullmatch(text, previous, last.start()):
                break
            previous = last.end()
            # A Korean name ends inside a word, before its particle.
            ends = [previous] if last[0].isascii() else range(max(last.start() + 1, start + 2), previous + 1)
            for end in () if last[0][0].islower() else ends:
                if 0 < letters_before[end] - letters_before[start] <= _LONGEST_NAME:
                    names[letters_before[start]][letters_before[end]] = text[start:end]
    return dict(names)


def _restored(row: int, pieces: Sequence[str], names: Sequence[str]) -> Restored:
    def parts(between: Sequence[str]) -> list[str]:
        return [part for pair in zip(pieces, [*between, ""], strict=True) for part in pair]

    def offsets(between: Sequence[str]) -> list[int]:
        return list(accumulate((len(part.encode()) for part in parts(between)), initial=0))

    return Restored(row, "".join(parts(names)), offsets(names), offsets([PLACEHOLDER] * len(names)))
