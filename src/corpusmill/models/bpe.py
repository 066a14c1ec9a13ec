"""Trains a byte-level BPE in GPT-2's layout. `tokenizers` 1.0 has no trainer, and this one is the same everywhere."""

import heapq
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from corpusmill.models.byte_level import BYTE_TOKENS

END_OF_TEXT = "<|endoftext|>"
SMALLEST_VOCABULARY = 257  # every byte, and the end of a text
# GPT-2's pattern, with the classes that `re` has.
_WORD = re.compile(r"'(?:[stmd]|re|ve|ll)| ?[^\W\d_]+| ?\d+| ?(?:[^\s\w]|_)+|\s+(?!\S)|\s+")
_LONGEST_WORD = 256  # bytes that are learned from
_NONE = -1


def train(texts: Iterable[str], vocab_size: int) -> str:
    """Return a tokenizer.json. It is smaller than asked if the texts run out of pairs that occur twice."""
    words: Counter[str] = Counter()
    for text in texts:
        words.update(_WORD.findall(text))
    tokens = list(BYTE_TOKENS)
    vocabulary, merges = {token: id for id, token in enumerate(tokens)}, []
    pairs = _Pairs(words)
    for left, right, places in pairs.commonest():
        if len(tokens) + 1 >= vocab_size:
            break
        merges.append(f"{tokens[left]} {tokens[right]}")
        if (token := tokens[left] + tokens[right]) not in vocabulary:
            vocabulary[token] = len(tokens)
            tokens.append(token)
        pairs.merge(places, vocabulary[token])
    return _layout(vocabulary | {END_OF_TEXT: len(tokens)}, list(dict.fromkeys(merges)))


class _Pairs:
    """All distinct words as one linked list of symbols. A pair stands at the place of its left symbol."""

    def __init__(self, words: Mapping[str, int]) -> None:
        encoded = [word.encode()[:_LONGEST_WORD] for word in words]
        lengths = np.array(list(map(len, encoded)), np.int64)
        self.symbols = np.frombuffer(b"".join(encoded), np.uint8).astype(np.int32)
        self.weights = np.repeat(np.array(list(words.values()), np.int64), lengths)
        places, ends = np.arange(len(self.symbols), dtype=np.int32), np.cumsum(lengths)
        self.before, self.after = places - 1, places + 1
        self.before[ends - lengths] = self.after[ends - 1] = _NONE
        self.pair_at = np.full(len(places), _NONE, np.int32)
        self.counts = np.zeros(3 * len(places) + 1, np.int64)  # a merge makes two new pairs at most; the last is spare
        self.known = 0
        self.queue: list[tuple[int, int, int, np.ndarray]] = []
        self._count(places)

    def commonest(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """Yield the most frequent pair, again after each merge. A stale count is corrected when it comes to the top."""
        while self.queue:
            queued, symbols, pair, places = heapq.heappop(self.queue)
            if (count := int(self.counts[pair])) == -queued:
                yield symbols >> 32, symbols & 0xFFFFFFFF, np.sort(places[self.pair_at[places] == pair])
            elif count > 1:
                heapq.heappush(self.queue, (-count, symbols, pair, places))

    def merge(self, places: np.ndarray, symbol: int) -> None:
        # In a run such as aaaa, every other pair is merged.
        steps, overlaps = np.arange(len(places)), np.append(False, self.after[places[:-1]] == places[1:])
        places = places[(steps - np.maximum.accumulate(steps * ~overlaps)) % 2 == 0]
        rights = self.after[places]
        for gone in (self.before[places], places, rights):
            gone = gone[gone != _NONE]
            np.subtract.at(self.counts, self.pair_at[gone], self.weights[gone])
            self.pair_at[gone] = _NONE
        self.symbols[places], self.after[places] = symbol, (following := self.after[rights])
        self.before[following[following != _NONE]] = places[following != _NONE]
        earlier = self.before[places]
        self._count(np.append(places, earlier[(earlier != _NONE) & (earlier != np.roll(places, 1))]))

    def _count(self, places: np.ndarray) -> None:
        if not len(places := places[self.after[places] != _NONE]):
            return
        symbols = self.symbols[places].astype(np.int64) << 32 | self.symbols[self.after[places]]
        order = np.argsort(symbols)
        places, symbols = places[order], symbols[order]
        is_first = np.append(True, symbols[1:] != symbols[:-1])
        bounds = np.append(np.flatnonzero(is_first), len(places))
        counts = np.add.reduceat(self.weights[places], bounds[:-1])
        self.pair_at[places] = self.known + np.cumsum(is_first) - 1
        self.counts[self.known : self.known + len(counts)] = counts
        for k in np.flatnonzero(counts > 1).tolist():
            entry = -int(counts[k]), int(symbols[bounds[k]]), self.known + k, places[bounds[k] : bounds[k + 1]]
            heapq.heappush(self.queue, entry)
        self.known += len(counts)


def _layout(vocabulary: dict[str, int], merges: list[str]) -> str:
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    layout = {
        "version": "1.0",
        "added_tokens": [{"id": vocabulary[END_OF_TEXT], "content": END_OF_TEXT, **flags, "special": True}],
        "normalizer": None,
        "pre_tokenizer": byte_level,
        "post_processor": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges},
    }
    return json.dumps(layout, ensure_ascii=False)
