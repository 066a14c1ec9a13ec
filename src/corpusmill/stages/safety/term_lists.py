"""Reads lists of weighted terms, and finds their terms in text. docs/safety.md describes the files."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
import pyarrow as pa

from corpusmill.errors import RecipeError, suggest
from corpusmill.keys import digest, file_sha256
from corpusmill.stages.text_files import read_text
from corpusmill.text.buffers import TEXT, unpack
from corpusmill.text.folding import JAMO, SYLLABLES, UNSPACED_SCRIPT, folded, sort_of
from corpusmill.text.jit import stored_object
from corpusmill.text.term_search import SHORTEST, Patterns

BUILT_IN_LISTS = Path(__file__).with_name("terms")
Category = Literal["adult", "gambling", "hate", "violence", "extremism", "self_harm", "custom"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
SECTIONS = (*CATEGORIES, "spared", "ignore")
USUAL_WEIGHT = 3.0  # and from this weight on, a term is also found spaced out
_HEADING = re.compile(r"\[\s*([\w-]+)\s*(\d*\.?\d+)?\s*\]")
_SEPARATOR = re.compile(r"[,;\t](?![^{]*\})")
_WEIGHTED = re.compile(r"([^,;\t]+)[,;\t]\s*(-?\d*\.?\d+)")
_COLUMN_NAMES = re.compile(r"(?:term|word|phrase|단어)s?[,;\t]\s*(?:weight|score|가중치)", re.IGNORECASE)
_CHOICE = re.compile(r"\{([^{}]*)\}")


class TermEntry(NamedTuple):
    term: str
    section: str
    weight: float


def read_entries(path: Path) -> list[TermEntry]:
    lines = read_text(path, "the term list").splitlines()
    entries, section, weight = [], "custom", USUAL_WEIGHT
    for number, written in enumerate(lines, 1):
        line = written.partition("#")[0].replace('"', "").strip(" \t,;")
        if line.startswith("["):
            if not (heading := _HEADING.fullmatch(line)):
                raise RecipeError(
                    f"{path}:{number}: {line} is not a section heading. Write one as [adult] or [adult 1.5]."
                )
            section, weight = heading[1], float(heading[2] or USUAL_WEIGHT)
            if section not in SECTIONS:
                raise RecipeError(f'{path}:{number}: there is no section "{section}". {suggest(section, SECTIONS)}')
        elif weighted := _WEIGHTED.fullmatch(line):
            if float(weighted[2]) < 0:
                raise RecipeError(f"{path}:{number}: the weight is negative. List the term under [spared].")
            entries += [TermEntry(term, section, float(weighted[2])) for term in _expanded(weighted[1])]
        elif not _COLUMN_NAMES.fullmatch(line):
            entries += [TermEntry(term, section, weight) for part in _SEPARATOR.split(line) for term in _expanded(part)]
    if not entries:
        raise RecipeError(f"the term list {path} has no terms. Write a term on each line.")
    return entries


def _expanded(term: str) -> list[str]:
    """Return the terms that a line stands for: `porn {star|site}{|s}` is four."""
    parts = [part.split("|") if k % 2 else [part] for k, part in enumerate(_CHOICE.split(term))]
    return [joined for choice in product(*parts) if (joined := "".join(choice).strip())]


class Hits(NamedTuple):
    documents: np.ndarray
    places: np.ndarray  # within the folded text
    terms: np.ndarray
    sizes: np.ndarray  # of each folded text


class Terms:
    """Where matches overlap, the first and then the longest counts. A later entry replaces an earlier one."""

    def __init__(self, entries: Sequence[TermEntry]) -> None:
        numbers, patterns = dict[str, int](), dict[str, int]()
        self.weights = np.zeros((len(entries), len(SECTIONS)))
        texts = folded(pa.array([entry.term for entry in entries], TEXT)).to_pylist()
        for entry, text in zip(entries, texts, strict=True):
            if words := text.split():
                number = numbers.setdefault("".join(words), len(numbers))
                if entry.section == "ignore":
                    self.weights[number] = 0
                else:
                    self.weights[number, SECTIONS.index(entry.section)] = entry.weight
                patterns |= {form: number for form in _spellings(entry, words) if len(form.encode()) >= SHORTEST}
        self._term_of = np.array(list(patterns.values()), np.int64)
        self._patterns = Patterns(list(patterns))

    def find(self, texts: pa.Array) -> Hits:
        data, offsets = unpack(folded(texts))
        found = self._patterns.find(data)
        documents = np.searchsorted(offsets, found[:, 1], "right") - 1
        return Hits(documents, found[:, 1] - offsets[documents], self._term_of[found[:, 0]], np.diff(offsets))


@cache
def built_in_terms(sections: tuple[str, ...] = SECTIONS) -> Terms:
    """Return the terms of some sections of our own lists. They are indexed once on each machine."""
    files = sorted(BUILT_IN_LISTS.glob("*.txt"))

    def build() -> Terms:
        return Terms([entry for file in files for entry in read_entries(file) if entry.section in sections])

    return stored_object(f"terms-{digest(sections, list(map(file_sha256, files)))}", build)


def _spellings(entry: TermEntry, words: list[str]) -> Iterator[str]:
    """Yield the ways that a term may stand in folded text."""
    letters = "".join(words)
    first, last = sort_of(letters[0]), sort_of(letters[-1])
    korean = all(sort_of(letter) == SYLLABLES for letter in letters)
    # Korean takes particles and is often run together, but its short words also occur inside others.
    open_start = entry.term.startswith("*") or first in (UNSPACED_SCRIPT, JAMO) or (korean and len(letters) > 2)
    open_end = entry.term.endswith("*") or last in (UNSPACED_SCRIPT, JAMO) or (last == SYLLABLES and len(letters) > 1)
    end = "" if open_end and not entry.term.endswith("$") else " "
    forms = ["  ".join(words)]
    if korean:
        forms += [letters, *(f"{''.join(words[:k])}  {''.join(words[k:])}" for k in range(1, len(words)))]
    yield from (f" {form}{end}" for form in forms)
    if open_start and not entry.term.startswith("^"):
        yield from (form + end for form in forms)
    if entry.weight >= USUAL_WEIGHT and entry.section in CATEGORIES and (korean or len(words) == 1):
        yield f" {'  '.join(letters)}{end if len(letters) > 2 else ' '}"
        if korean and len(letters) > 2:
            yield from (f" {letters[:k]}  {letters[k:]}{end}" for k in range(1, len(letters)))
