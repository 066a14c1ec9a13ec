"""Decides which parts of the items can be looked for, and indexes them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import xxhash

from corpusmill.stages.evaluation.benchmarks import Benchmark, Item, read_items
from corpusmill.stages.evaluation.forms import edited_forms
from corpusmill.stages.evaluation.masked_names import NameRestorer
from corpusmill.text.buffers import TEXT
from corpusmill.text.copies.groups import SHORTEST_ANCHOR, GroupIndex, Phrase, PhraseGroup
from corpusmill.text.copies.letters import Letters, letters
from corpusmill.text.copies.overlap import SHORTEST, PassageIndex, PassageMatch


class Length(NamedTuple):
    """A text reaches a length by its words, or else by its bytes of letters, which serves unspaced scripts."""

    words: int
    size: int


QUESTION, STATEMENT, EDITABLE, ANSWER = Length(6, 45), Length(8, 54), Length(13, 110), Length(25, 200)
TWO_SENTENCES = Length(6, 36)  # a whole sentence with one of its choices
GENERIC = 3  # a short text that more items than this share says nothing about any of them
_SHORTEST_PHRASE, _SHORTEST_WORD = 4, 3.5  # bytes of letters; the last is a phrase's mean
_MOST_OF_ONE_PHRASE = 0.8  # of the weight that a match needs
_SENTENCE_ENDS = tuple(".?!。？！다요까")

Owners = dict[tuple[str, str], set[int]]  # the numbers of the items that have a text, by its role and the text


class Evaluation:
    """An evaluation holds the items of some benchmarks, and the texts to search for to find each item.

    A part that is long enough is looked for alone, as a passage. An item without one is looked for as a group of
    its short parts. Both are also looked for as `normalize` and `pii` would leave them.
    """

    def __init__(self, items: list[Item]) -> None:
        self.items = items
        self.hash = xxhash.xxh3_128_hexdigest(msgspec.json.encode(items))
        self.findable, self.checked = set[int](), set[int]()  # items that can be found as written; and in every form
        self._passages, self._groups = defaultdict[str, set[int]](set), defaultdict[PhraseGroup, set[int]](set)
        self._uses = Counter(text for item in items for text in {*item.question, *item.passage, *item.choices})
        self._letters = dict[str, bytes]()

        passages = self._long_enough(_parts(items))
        telling = [numbers for (role, text), numbers in passages.items() if role != "answer" and self._is_own(text)]
        short = sorted(set(range(len(items))).difference(*telling))
        passages |= self._long_enough(_with_answers(items, set(short).difference(*passages.values())))

        parts = [text for k in short for text in (*items[k].question, *items[k].passage, *items[k].choices)]
        edits = edited_forms(list(dict.fromkeys([*(text for _, text in passages), *parts])))
        self._letters |= _letters_of([*parts, *(text for edit in edits for text in edit.values())])
        for (_, text), numbers in passages.items():
            self._add_passage(text, numbers, edits)
        for number in short:
            self._add_group(number, edits)

    @property
    def size(self) -> int:
        """Return how many bytes of letters are indexed."""
        return sum(len(self._letters[text]) for text in self._passages) + sum(
            len(phrase.letters) for group in self._groups for phrase in group.phrases
        )

    def find(self, texts: Letters, least_coverage: float) -> Iterator[tuple[list[int], PassageMatch]]:
        """Yield each match in the texts, after the numbers of the items that it is a leak of."""
        if self._passages:
            index, owners = self._passage_index
            yield from ((owners[match.passage], match) for match in index.find(texts, least_coverage))
        if self._groups:
            groups, owners = self._group_index
            yield from ((owners[match.passage], match) for match in groups.find(texts))

    @cached_property
    def name_restorer(self) -> NameRestorer:
        phrases = {phrase.letters for group in self._groups for phrase in group.phrases}
        searched = {text: own for text, own in self._letters.items() if text in self._passages or own in phrases}
        return NameRestorer(searched)

    @cached_property
    def _passage_index(self) -> tuple[PassageIndex, list[list[int]]]:
        whole = np.array([not self._reaches(text, EDITABLE) for text in self._passages])
        return PassageIndex(pa.array(list(self._passages), TEXT), whole), list(map(sorted, self._passages.values()))

    @cached_property
    def _group_index(self) -> tuple[GroupIndex, list[list[int]]]:
        return GroupIndex(list(self._groups)), list(map(sorted, self._groups.values()))

    def _reaches(self, text: str, length: Length) -> bool:
        return len(self._letters[text]) >= length.size or len(text.split()) >= length.words

    def _is_own(self, text: str) -> bool:
        return self._uses[text] <= GENERIC

    def _long_enough(self, owners: Owners) -> Owners:
        """Return the texts that are long and distinctive enough to count as a leak without the rest of their item."""
        self._letters |= _letters_of([text for _, text in owners])
        found = {}
        for (role, text), numbers in owners.items():
            needed = ANSWER if role == "answer" else QUESTION if text.rstrip().endswith(("?", "？")) else STATEMENT
            generic = len(numbers) > GENERIC and (role == "answer" or len(text.split()) < STATEMENT.words)
            if len(self._letters[text]) >= SHORTEST and self._reaches(text, needed) and not generic:
                found[role, text] = numbers
        return found

    def _add_passage(self, text: str, numbers: set[int], edits: list[dict[str, str]]) -> None:
        forms = {self._letters[form]: form for form in (*(edit.get(text, text) for edit in edits), text)}
        usable = [form for squeezed, form in forms.items() if len(squeezed) >= SHORTEST]
        for form in usable:
            self._passages[form] |= numbers
        self.findable |= numbers
        self.checked |= numbers if len(usable) == len(forms) else set()

    def _add_group(self, number: int, edits: list[dict[str, str]]) -> None:
        item = self.items[number]
        stems = [*item.question, *item.passage]
        lead = max(stems, key=lambda text: (self._is_own(text), len(self._letters[text])), default=None)
        if lead is None:
            return
        others = sorted({*stems, *item.choices} - {lead}, key=lambda text: (-len(self._letters[text]), text))
        changing = [edit for edit in edits if not edit.keys().isdisjoint([lead, *others])]
        groups = [self._group(lead, others, edit) for edit in ({}, *changing)]
        usable = [group for group in groups if group.is_enough(group.phrases)]
        for group in usable:
            self._groups[group].add(number)
        self.findable.update([number] * bool(usable))
        self.checked.update([number] * (len(usable) == len(groups)))

    def _group(self, lead: str, others: list[str], edit: dict[str, str]) -> PhraseGroup:
        """Return the group of an item's main text and its other parts, as an edit leaves them.

        A whole sentence needs one other part beside it. A fragment or a generic question, such as "Inflation is",
        also stands beside one of its choices in ordinary prose, so it needs two, and more letters.
        """
        is_sentence = self._is_own(lead) and lead.rstrip(" \n\"'”’").endswith(_SENTENCE_ENDS)
        needed = TWO_SENTENCES if is_sentence else STATEMENT
        phrases = list[Phrase]()
        for text in (lead, *others):
            squeezed = self._letters[form := edit.get(text, text)]
            words = min(len(form.split()), len(squeezed) / _SHORTEST_WORD)
            weight = min(max(words / needed.words, len(squeezed) / needed.size), _MOST_OF_ONE_PHRASE)
            # Every match holds the main text, so the others are anchors only if it cannot be one.
            is_anchor = self._is_own(text) and len(squeezed) >= SHORTEST_ANCHOR
            if not phrases or (self._is_own(text) and len(squeezed) >= _SHORTEST_PHRASE):
                is_anchor &= not (phrases and phrases[0].is_anchor)
                phrases.append(Phrase(squeezed, weight * self._is_own(text), is_anchor))
        return PhraseGroup(tuple(phrases), 2 if is_sentence else min(max(len(phrases), 2), 3))


def _parts(items: list[Item]) -> Owners:
    owners: Owners = defaultdict(set)
    for number, item in enumerate(items):
        for role in ("question", "passage", "answer"):
            for text in getattr(item, role):
                owners[role, text].add(number)
    return owners


def _with_answers(items: list[Item], numbers: set[int]) -> Owners:
    """Return each question joined to its answer. This finds items whose answers, such as "1", are too short alone."""
    owners: Owners = defaultdict(set)
    for number in sorted(numbers):
        for answer in items[number].answer if items[number].question else ():
            owners["question", f"{items[number].question[0]}\n{answer}"].add(number)
    return owners


def _letters_of(texts: list[str]) -> dict[str, bytes]:
    return dict(zip(texts, letters(pa.array(texts, TEXT)).each(), strict=True))


def evaluation(benchmarks: tuple[Benchmark, ...]) -> Evaluation:
    """Return the benchmarks' items. Each process reads them once, and again if a file has changed."""
    return _read(benchmarks, tuple((file.url, file.stamp or object()) for each in benchmarks for file in each.files()))


@lru_cache(2)
def _read(benchmarks: tuple[Benchmark, ...], stamps: Any) -> Evaluation:
    return Evaluation([item for benchmark in benchmarks for item in read_items(benchmark)])
