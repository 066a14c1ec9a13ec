"""Decides which parts of the items can be looked for, and indexes them."""

from collections import defaultdict
from functools import cached_property, lru_cache
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import xxhash

from corpusmill.stages.evaluation.benchmarks import Benchmark, Item, read_items
from corpusmill.text.buffers import TEXT
from corpusmill.text.copies.overlap import SHORTEST, PassageIndex, letters

# Each is a count of words, or else of bytes of letters, which serves unspaced scripts.
QUESTION, STATEMENT, EDITABLE, ANSWER = (6, 45), (8, 54), (13, 110), (25, 200)
GENERIC = 3  # a short question that more items than this share says nothing about any of them


class Evaluation:
    def __init__(self, items: list[Item]) -> None:
        self.items = items
        self.hash = xxhash.xxh3_128_hexdigest(msgspec.json.encode(items))

    @cached_property
    def passages(self) -> list[tuple[str, bool, list[int]]]:
        """Each distinct text to look for, whether it must match whole, and the items that have it."""
        owners: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, item in enumerate(self.items):
            for role in ("question", "passage", "answer"):
                for text in getattr(item, role):
                    owners[role, text].append(number)
        found = self._checkable(owners)
        # A question that is too short alone may be long enough with its answer or choices after it.
        covered, joined = _owners(found), defaultdict(list)
        for number, item in enumerate(self.items):
            for answer in item.answer if number not in covered and item.question else ():
                joined["question", f"{item.question[0]}\n{answer}"].append(number)
        return found + self._checkable(joined)

    @property
    def checked(self) -> set[int]:
        """The items that have some part to look for."""
        return _owners(self.passages)

    @staticmethod
    def _checkable(owners: dict[tuple[str, str], list[int]]) -> list[tuple[str, bool, list[int]]]:
        _, starts, ends, _ = letters(pa.array([text for _, text in owners], TEXT))
        found = []
        for ((role, text), numbers), size in zip(owners.items(), (ends - starts).tolist(), strict=True):
            words = len(text.split())
            needed = ANSWER if role == "answer" else QUESTION if text.rstrip().endswith(("?", "？")) else STATEMENT
            editable = words >= EDITABLE[0] or size >= EDITABLE[1]
            generic = len(numbers) > GENERIC and (role == "answer" or words < STATEMENT[0])
            if size >= SHORTEST and (words >= needed[0] or size >= needed[1]) and not generic:
                found.append((text, not editable, numbers))
        return found

    @cached_property
    def index(self) -> PassageIndex:
        texts = pa.array([text for text, *_ in self.passages], TEXT)
        return PassageIndex(texts, np.array([whole for _, whole, _ in self.passages], bool))


def _owners(passages: list[tuple[str, bool, list[int]]]) -> set[int]:
    return {number for *_, numbers in passages for number in numbers}


def evaluation(benchmarks: tuple[Benchmark, ...]) -> Evaluation:
    """Read once by each process, and again if a file has changed."""
    return _read(benchmarks, tuple((file.url, file.stamp or object()) for each in benchmarks for file in each.files()))


@lru_cache(2)
def _read(benchmarks: tuple[Benchmark, ...], stamps: Any) -> Evaluation:
    return Evaluation([item for benchmark in benchmarks for item in read_items(benchmark)])
