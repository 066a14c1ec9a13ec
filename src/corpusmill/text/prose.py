"""Counts that tell running prose from lists and fragments."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import TEXT
from corpusmill.text.chars import BULLET, CLOSER, END_MARK, HANGUL, LETTER, SYMBOL, UNSPACED, WORD
from corpusmill.text.jit import kernel
from corpusmill.text.scan import Scan, scan
from corpusmill.text.tokens import DOT, ELLIPSIS

HASH_SIGN = ord("#")
UNSPACED_WORD = 5  # letters that count as a word in Thai and the like

WORD_COUNTS = np.dtype(
    [
        (name, "i8")
        for name in ("tokens", "words", "word_chars", "letter_tokens", "hash_signs", "ellipses", "sentence_ends")
    ]
)
LINE_SHAPE = np.dtype([("bullet", "?"), ("ellipsis", "?"), ("end_mark", "?"), ("closed_end_mark", "?")])


def count_words(scanned: Scan) -> np.ndarray:
    """A WORD_COUNTS record for each document. A word is a token that is not just punctuation."""
    result = np.zeros(len(scanned.documents), WORD_COUNTS)
    _count_words(scanned.documents, scanned.tokens, result)
    return result


def count_stop_words(scanned: Scan, stop_words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """How many distinct stop words each document has, and how many in all.

    A Hangul syllable counts at the end of any word, as a particle.
    """
    found, totals = np.zeros((2, len(scanned.documents)), np.int64)
    _find_stop_words(scanned.documents, scanned.tokens, *_stop_word_table(tuple(stop_words)), found, totals)
    return np.bitwise_count(found).astype(np.int64), totals


def count_sentences(scanned: Scan) -> np.ndarray:
    """For each line: one if it has a token, and one more for each word that follows an end mark."""
    result = np.zeros(len(scanned.lines), np.int64)
    _count_sentences(scanned.lines, scanned.tokens, result)
    return result


def line_shapes(scanned: Scan) -> np.ndarray:
    """A LINE_SHAPE record for each line. `closed_end_mark` lets closing quotes and brackets follow the mark."""
    result = np.zeros(len(scanned.lines), LINE_SHAPE)
    _line_shapes(scanned.lines, scanned.tokens, result)
    return result


@cache
def _stop_word_table(stop_words: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Tables from a whole token's hash, and from a token's last character, to the bit of a stop word."""
    tokens = scan(pa.array(stop_words, TEXT)).tokens
    bits = 1 << np.arange(len(tokens))
    particle = (tokens["classes"] & HANGUL > 0) & (tokens["chars"] == 1)
    size = next(size for size in (1 << k for k in range(8, 24)) if len(set(tokens["hash"] % size)) == len(tokens))
    by_hash, by_last = np.zeros((size, 2), np.int64), np.zeros(1 << 16, np.int64)
    by_hash[tokens["hash"] % size] = np.stack([tokens["hash"], bits], axis=1)
    by_last[tokens["last"][particle]] = bits[particle]
    return by_hash, by_last


@kernel
def _find_stop_words(
    documents: np.ndarray,
    tokens: np.ndarray,
    by_hash: np.ndarray,
    by_last: np.ndarray,
    found: np.ndarray,
    totals: np.ndarray,
) -> None:
    for d in range(len(documents)):
        for token in tokens[documents[d]["first_token"] : documents[d]["end_token"]]:
            slot = token["hash"] & len(by_hash) - 1
            bit = by_last[token["last"]] | by_hash[slot, 1] * (by_hash[slot, 0] == token["hash"])
            found[d] |= bit
            totals[d] += bit != 0


@kernel
def _count_words(documents: np.ndarray, tokens: np.ndarray, result: np.ndarray) -> None:
    for d in range(len(documents)):
        own = tokens[documents[d]["first_token"] : documents[d]["end_token"]]
        words = word_chars = letter_tokens = hash_signs = ellipses = sentence_ends = 0  # in registers, unlike fields
        for token in own:
            classes, chars, last = token["classes"], token["chars"], token["last"]
            is_word, unspaced = classes & (WORD | SYMBOL) != 0, classes & UNSPACED != 0
            words += chars // UNSPACED_WORD + 1 if unspaced else int(is_word)
            word_chars += is_word * chars
            letter_tokens += classes & LETTER != 0
            hash_signs += last == HASH_SIGN
            # Thai has no end mark, and puts blanks between sentences.
            sentence_ends += unspaced | (classes == END_MARK) | (last == DOT)
            ellipses += (last == ELLIPSIS) + ((last == DOT) > is_word) * (chars // 3)
        counts = result[d]
        counts["tokens"], counts["words"], counts["word_chars"] = len(own), words, word_chars
        counts["letter_tokens"], counts["hash_signs"] = letter_tokens, hash_signs
        counts["ellipses"], counts["sentence_ends"] = ellipses, sentence_ends


@kernel
def _count_sentences(lines: np.ndarray, tokens: np.ndarray, result: np.ndarray) -> None:
    for k in range(len(lines)):
        first, ended = lines[k]["first_token"], False
        result[k] = lines[k]["tokens"] > 0
        for token in tokens[first : first + lines[k]["tokens"]]:
            if token["classes"] & WORD:
                result[k] += ended
                ended = False
            elif token["classes"] & END_MARK and token["chars"] == 1:
                ended = True


@kernel
def _line_shapes(lines: np.ndarray, tokens: np.ndarray, result: np.ndarray) -> None:
    for k in range(len(lines)):
        if lines[k]["tokens"] == 0:
            continue
        first, shape = lines[k]["first_token"], result[k]
        last = first + lines[k]["tokens"] - 1
        ending = tokens[last]
        shape["bullet"] = tokens[first]["classes"] == BULLET
        shape["ellipsis"] = ending["last"] == ELLIPSIS or (ending["classes"] == END_MARK and ending["chars"] >= 3)
        shape["end_mark"] = ending["last"] == DOT or ending["classes"] == END_MARK
        while last > first and tokens[last]["classes"] == CLOSER:
            last -= 1
        closed = tokens[last]["last"] == DOT or tokens[last]["classes"] == END_MARK
        shape["closed_end_mark"] = closed and not shape["ellipsis"]
