"""Encodes text with a byte-level BPE, and caches the tokens of recent pretokens in tables of a fixed size."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import pooled_empty, unpack
from corpusmill.text.chars import at
from corpusmill.text.hashing import EMPTY, HALF, extend, finish, long_hash
from corpusmill.text.jit import helper, kernel
from corpusmill.text.lanes import copy, eight_bytes, first_bytes
from corpusmill.text.prefetch import prefetch
from corpusmill.text.pretokens import pretoken_classes, pretoken_end

_BITS = 21  # of an id or a rank, so that two ids and a rank fit in one number
MOST_IDS = (1 << _BITS) - 1
LONGEST_PRETOKEN = 1024  # bytes; merging takes quadratic time
_CACHE_BITS, _CACHED_IDS = 19, 1 << 22
_KEY_BYTES = 23  # and a byte for the size
_ENTRY = np.dtype([("first", "u8"), ("second", "u8"), ("third", "u8"), ("count", "u4"), ("value", "u4")])
_ENTRY_BYTES = _ENTRY.itemsize
_BATCH = 128  # pretokens whose cache entries are fetched from memory together
_FAILED = -1


class Merges(NamedTuple):
    """The tables of one tokenizer. Both hash tables use linear probing, and have -1 in their free slots."""

    scheme: int  # of `pretokens`
    byte_ids: np.ndarray  # -1 for a byte that has no token
    pairs: np.ndarray  # a hash table of the left id, right id and rank of each merge
    merged_ids: np.ndarray  # by rank
    words: np.ndarray  # a hash table of the ids that a whole pretoken may be, whatever the merges; often empty
    spellings: np.ndarray  # the bytes of those ids
    spelling_offsets: np.ndarray


class _Cache(NamedTuple):
    entries: np.ndarray  # an entry's value is its only id, or where its ids start in `ids`
    ids: np.ndarray
    used: np.ndarray  # one number: how much of `ids` is taken


def index_merges(scheme: int, byte_ids: Sequence[int], merges: np.ndarray, words: pa.Array) -> Merges:
    """Return the tables for `merges`, rows of (left, right, merged id) by rank, and `words`, each id's bytes."""
    pairs, by_hash = np.full(2 << len(merges).bit_length(), -1), np.full(2 << len(words).bit_length(), -1)
    tables = Merges(scheme, np.array(byte_ids, np.int64), pairs, merges[:, 2].astype(np.int32), by_hash, *unpack(words))
    _index(merges, tables)
    return tables


class BytePairEncoder:
    """An encoder takes about 35 MB beside its tokenizer's tables, however much it encodes."""

    def __init__(self, merges: Merges) -> None:
        self._merges = merges
        memory = np.zeros((_ENTRY_BYTES << _CACHE_BITS) + _ENTRY_BYTES, np.uint8)
        entries = memory[-memory.ctypes.data % _ENTRY_BYTES :][: _ENTRY_BYTES << _CACHE_BITS]  # each in one cache line
        self._cache = _Cache(entries.view(_ENTRY), np.empty(_CACHED_IDS, np.uint32), np.zeros(1, np.int64))

    def encode(self, texts: pa.Array, skipped: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids of the texts, each followed by `end`, and the n + 1 offsets into them.

        A text that is `skipped` gets no ids. One that this cannot encode gets none either, and is marked there.
        """
        data, offsets = unpack(texts)
        ids, bounds = pooled_empty(len(data) + len(texts), np.uint32), np.zeros_like(offsets)
        work, batch = np.empty((2, LONGEST_PRETOKEN), np.uint32), np.empty((_BATCH, 5), np.uint64)
        _encode(data, offsets, pretoken_classes(), self._merges, self._cache, work, batch, end, skipped, ids, bounds)
        return ids[: bounds[-1]], bounds


@helper
def _pair_slot(pairs: np.ndarray, pair: int) -> int:
    slot: Any = np.int64(extend(EMPTY, pair) >> HALF) & len(pairs) - 1
    while (at(pairs, slot) >> _BITS != pair) & (at(pairs, slot) >= 0):
        slot = slot + 1 & len(pairs) - 1
    return slot


@helper
def _rank(pairs: np.ndarray, left: int, right: int) -> int:
    """Return the rank of the pair's merge, or MOST_IDS if it has none."""
    return at(pairs, _pair_slot(pairs, left << _BITS | right)) & MOST_IDS


@helper
def _word_slot(merges: Merges, word: np.ndarray) -> int:
    slot: Any = np.int64(finish(long_hash(word, 0, len(word))) >> HALF) & len(merges.words) - 1
    while merges.words[slot] >= 0:
        id = merges.words[slot]
        known = merges.spellings[merges.spelling_offsets[id] : merges.spelling_offsets[id + 1]]
        same = len(known) == len(word)
        for k in range(len(word) if same else 0):
            same &= known[k] == word[k]
        if same:
            break
        slot = slot + 1 & len(merges.words) - 1
    return slot


@kernel
def _index(rows: np.ndarray, merges: Merges) -> None:
    for rank in range(len(rows)):
        pair = rows[rank, 0] << _BITS | rows[rank, 1]
        merges.pairs[_pair_slot(merges.pairs, pair)] = pair << _BITS | rank
    offsets = merges.spelling_offsets
    for id in range(len(offsets) - 1):
        merges.words[_word_slot(merges, merges.spellings[offsets[id] : offsets[id + 1]])] = id


@helper
def _merged(merges: Merges, word: np.ndarray, work: np.ndarray) -> int:
    """Leave a pretoken's ids in work[0], and return their number. The leftmost pair of the lowest rank merges first."""
    symbols, ranks, count = work[0], work[1], len(word)
    if count > LONGEST_PRETOKEN:
        return _FAILED
    whole = merges.words[_word_slot(merges, word)] if len(merges.spellings) else -1
    if whole >= 0:
        symbols[0] = whole
        return 1
    for k in range(count):
        symbols[k] = merges.byte_ids[word[k]]
        if merges.byte_ids[word[k]] < 0:
            return _FAILED
    for k in range(count - 1):
        ranks[k] = _rank(merges.pairs, at(symbols, k), at(symbols, k + 1))
    while True:
        best = MOST_IDS << _BITS
        for k in range(count - 1):
            best = min(best, at(ranks, k) << _BITS | k)
        if best >> _BITS == MOST_IDS:
            return count
        place, merged, count = best & MOST_IDS, at(merges.merged_ids, best >> _BITS), count - 1
        for k in range(place + 1, count):
            symbols[np.uint64(k)], ranks[np.uint64(k)] = at(symbols, k + 1), at(ranks, k + 1)
        symbols[np.uint64(place)] = merged
        if place:
            ranks[np.uint64(place - 1)] = _rank(merges.pairs, at(symbols, place - 1), merged)
        if place + 1 < count:
            ranks[np.uint64(place)] = _rank(merges.pairs, merged, at(symbols, place + 1))


@helper
def _remember(cache: _Cache, entry: Any, key: np.ndarray, symbols: np.ndarray) -> None:
    """Put a pretoken's ids into its entry. When the cache has no room left for ids, it is emptied."""
    if cache.used[0] + _KEY_BYTES > len(cache.ids):
        cache.used[0] = 0
        for other in cache.entries:
            other["third"] = 0
    entry["first"], entry["second"], entry["third"], entry["count"] = key[0], key[1], key[2], len(symbols)
    entry["value"] = symbols[0] if len(symbols) == 1 else cache.used[0]
    if len(symbols) > 1:
        cache.used[0] = copy(cache.ids, cache.used[0], symbols)


@helper
def _next_pretokens(
    text: np.ndarray, i: int, classes: np.ndarray, scheme: int, entries: np.ndarray, batch: np.ndarray
) -> int:
    """Fill rows of (three words of key, cache slot, end) for the pretokens from byte i on, and return their number."""
    for k in range(_BATCH):
        if i == len(text):
            return k
        end = pretoken_end(text, classes, i, scheme)
        size = end - i
        if size == 0:
            return _FAILED
        first, second = eight_bytes(text, i) & first_bytes(size), eight_bytes(text, i + 8) & first_bytes(size - 8)
        third = eight_bytes(text, i + 16) & first_bytes(min(size, _KEY_BYTES) - 16) | np.uint64(min(size, 255) << 56)
        slot = extend(extend(extend(EMPTY, first), second), third) >> np.uint64(64 - _CACHE_BITS)
        prefetch(entries, np.int64(slot) * _ENTRY_BYTES)
        batch[k, 0], batch[k, 1], batch[k, 2], batch[k, 3], batch[k, 4], i = first, second, third, slot, end, end
    return _BATCH


@helper
def _encode_text(
    text: np.ndarray,
    classes: np.ndarray,
    merges: Merges,
    cache: _Cache,
    work: np.ndarray,
    batch: np.ndarray,
    ids: np.ndarray,
    size: int,
) -> int:
    i = 0
    while i < len(text):
        pretokens = _next_pretokens(text, i, classes, merges.scheme, cache.entries, batch)
        if pretokens == _FAILED:
            return _FAILED
        for k in range(pretokens):
            key = batch[k]
            entry, end = cache.entries[key[3]], at(key, 4)
            if not (entry["first"] ^ key[0]) | (entry["second"] ^ key[1]) | (entry["third"] ^ key[2]):
                count, value = int(entry["count"]), int(entry["value"])
                ids[np.uint64(size)] = value
                if count > 1:
                    copy(ids, size, cache.ids[value : value + count])
            else:
                count = _merged(merges, text[i:end], work)
                if count == _FAILED:
                    return _FAILED
                copy(ids, size, work[0][:count])
                if end - i <= _KEY_BYTES:
                    _remember(cache, entry, key, work[0][:count])
            i, size = end, size + count
    return size


@kernel
def _encode(
    data: np.ndarray,
    offsets: np.ndarray,
    classes: np.ndarray,
    merges: Merges,
    cache: _Cache,
    work: np.ndarray,
    batch: np.ndarray,
    end: np.ndarray,
    skipped: np.ndarray,
    ids: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Fill in the ids and their bounds. A text never has more ids than bytes."""
    for d in range(len(skipped)):
        text = data[offsets[d] : offsets[d + 1]]
        size = _FAILED if skipped[d] else _encode_text(text, classes, merges, cache, work, batch, ids, bounds[d])
        skipped[d], bounds[d + 1] = size == _FAILED, bounds[d] if size == _FAILED else size + len(end)
        if len(end) and size != _FAILED:
            ids[size] = end[0]
