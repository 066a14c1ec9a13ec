"""How much of a document repeats itself: lines, paragraphs and token n-grams."""

from typing import Any

import numpy as np

from corpusmill.text.hashing import EMPTY, Hash, extend, finish
from corpusmill.text.jit import helper, kernel
from corpusmill.text.scan import Scan

TOP_SIZES = range(2, 5)
DUPLICATE_SIZES = range(5, 11)
_FIRST_DUPLICATE, _LONGEST = DUPLICATE_SIZES[0], DUPLICATE_SIZES[-1]
_SLOTS_PER_PAIR = 16

REPEATS = np.dtype(
    [(prefix + unit, "i8") for unit in ("lines", "paragraphs") for prefix in ("", "repeated_", "chars_in_repeated_")]
)


def repeated_lines(scan: Scan) -> np.ndarray:
    """A REPEATS record for each document. A repeat is any occurrence after the first; blank lines are no lines."""
    documents = scan.documents
    most = int((documents["end_line"] - documents["first_line"]).max(initial=0))
    result = np.zeros(len(documents), REPEATS)
    _repeated_lines(documents, scan.lines, np.empty(4 * most + 8, np.uint64), result)
    return result


def repeated_ngrams(scan: Scan) -> np.ndarray:
    """Column n holds the characters in the commonest n-gram (TOP_SIZES) or in repeated ones (DUPLICATE_SIZES)."""
    documents = scan.documents
    most = int((documents["end_token"] - documents["first_token"]).max(initial=0))
    result = np.zeros((len(documents), _LONGEST + 1), np.int64)
    table, (places, groups, counts) = np.empty(4 * most + 4, np.int32), np.empty((3, most), np.int32)
    tallies = np.empty(2 * _SLOTS_PER_PAIR * most + 2, np.uint8)
    _repeated_ngrams(documents, scan.tokens, tallies, table, places, groups, counts, result)
    return result


@helper
def _cleared(table: np.ndarray, items: int) -> int:
    """Empty enough of a hash table to keep it at most half full, and return its index mask."""
    size = 2
    while size < 2 * items:
        size *= 2
    for slot in range(size):
        table[slot] = 0
    return size - 1


@helper
def _seen_before(table: np.ndarray, mask: int, value: Hash) -> bool:
    value |= np.uint64(1)
    slot = np.int64(value >> np.uint64(33)) & mask
    while table[slot] != 0:
        if table[slot] == value:
            return True
        slot = (slot + 1) & mask
    table[slot] = value
    return False


@kernel
def _repeated_lines(documents: np.ndarray, all_lines: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    for d in range(len(documents)):
        lines, found = all_lines[documents[d]["first_line"] : documents[d]["end_line"]], result[d]
        mask = _cleared(table, len(lines))
        for line in lines:
            if line["tokens"]:
                found["lines"] += 1
                if _seen_before(table, mask, line["hash"]):
                    found["repeated_lines"] += 1
                    found["chars_in_repeated_lines"] += line["chars"]
        _cleared(table, len(lines))
        state, chars = EMPTY, -1
        for k in range(len(lines)):
            if lines[k]["tokens"] == 0:
                continue
            state, chars = finish(extend(state, lines[k]["hash"])), chars + lines[k]["chars"] + 1
            if k + 1 == len(lines) or lines[k + 1]["tokens"] == 0:
                found["paragraphs"] += 1
                if _seen_before(table, mask, state):
                    found["repeated_paragraphs"] += 1
                    found["chars_in_repeated_paragraphs"] += chars
                state, chars = EMPTY, -1


@helper
def _chars(tokens: np.ndarray, place: int, n: int) -> int:
    total = 0
    for i in range(place, place + n):
        total += tokens[i]["chars"]
    return total


@helper
def _group(
    tokens: np.ndarray, n: int, table: np.ndarray, places: np.ndarray, names: np.ndarray, counts: np.ndarray, live: int
) -> int:
    """Rename each live (n - 1)-gram after the first n-gram equal to its extension, and count each name.

    Drops the n-grams that occur once, as no longer one can repeat there, and returns how many stay.
    """
    mask = _cleared(table, live)
    for k in range(live):
        name, token = names[k], tokens[places[k] + n - 1]["hash"]
        slot = np.int64(extend(np.uint64(np.uint32(name)) << np.uint64(32), token) >> np.uint64(32)) & mask
        first = table[slot] - 1
        while first >= 0 and (names[first] != name or tokens[places[first] + n - 1]["hash"] != token):
            slot = (slot + 1) & mask
            first = table[slot] - 1
        if first < 0:
            table[slot], counts[k] = k + 1, 1
        else:
            counts[first] += 1
            counts[k] = -first  # a later occurrence points at the first
    kept = 0
    for k in range(live):
        count = counts[k]
        if count == 1:
            continue
        if count > 1:
            table[k] = kept
        places[kept], names[kept], counts[kept] = places[k], table[k if count > 1 else -count], max(count, 0)
        kept += 1
    return kept


@helper
def _pair_slot(tokens: np.ndarray, k: int, mask: int) -> Any:
    return extend(np.uint64(tokens[k]["hash"]) << np.uint64(32), tokens[k + 1]["hash"]) >> np.uint64(36) & np.uint64(
        mask
    )


@helper
def _maybe_repeated_pairs(tokens: np.ndarray, tallies: np.ndarray, places: np.ndarray, names: np.ndarray) -> int:
    """Lists the 2-grams that share a slot with another. Most occur once, and this drops them with no branch."""
    mask, live = _cleared(tallies, _SLOTS_PER_PAIR * len(tokens) // 2), 0
    for k in range(len(tokens) - 1):
        slot = _pair_slot(tokens, k, mask)
        tallies[slot] = min(tallies[slot] + 1, 2)
    for k in range(len(tokens) - 1):
        places[np.uint64(live)], names[np.uint64(live)] = k, np.int32(tokens[k]["hash"])
        live += tallies[_pair_slot(tokens, k, mask)] > 1
    return live


@kernel
def _repeated_ngrams(
    documents: np.ndarray,
    all_tokens: np.ndarray,
    tallies: np.ndarray,
    table: np.ndarray,
    places: Any,
    names: np.ndarray,
    counts: np.ndarray,
    result: np.ndarray,
) -> None:
    for d in range(len(documents)):
        tokens = all_tokens[documents[d]["first_token"] : documents[d]["end_token"]]
        live = _maybe_repeated_pairs(tokens, tallies, places, names)
        for n in range(2, _LONGEST + 1):
            while live and places[live - 1] + n > len(tokens):
                live -= 1
            live = _group(tokens, n, table, places, names, counts, live)
            if live == 0:
                break
            if n < _FIRST_DUPLICATE:
                top = 0
                for k in range(live):
                    top = k if counts[k] > counts[top] else top
                result[d, n] = counts[top] * (_chars(tokens, places[top], n) + n - 1)
                continue
            resume = 0
            for k in range(live):  # left to right, jumping over each repeat; a count of -1 marks a name as seen
                if places[k] < resume:
                    continue
                if counts[names[k]] < 0:
                    result[d, n] += _chars(tokens, places[k], n)
                    resume = places[k] + n
                counts[names[k]] = -1
