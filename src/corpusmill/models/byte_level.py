"""Recognizes the byte-level BPE tokenizers that our own kernel can run, such as GPT-2's, Llama 3's and Qwen's.

`tokenizers` 0.x, which `transformers` requires, is many times slower than the kernel. The library still encodes for
every other kind of tokenizer, and every text that the kernel is unsure of.
"""

import unicodedata
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import re2

from corpusmill.text.buffers import TEXT, matches
from corpusmill.text.byte_pairs import MOST_IDS, BytePairEncoder, index_merges
from corpusmill.text.pretokens import BY_PATTERN, GPT2, GPT2_SINGLE_DIGITS

_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN = {byte: 256 + k for k, byte in enumerate(sorted(set(range(256)).difference(_VISIBLE)))}
BYTE_TOKENS = [chr(_HIDDEN.get(byte, byte)) for byte in range(256)]  # how a vocabulary writes each byte
_AS_LATIN_1 = dict(zip(map(ord, BYTE_TOKENS), range(256), strict=True))
_UNSUPPORTED = ("continuing_subword_prefix", "end_of_word_suffix")


class ByteLevelModel:
    """A byte-level model gives the ids that `tokenizers` gives when special tokens are encoded as plain text."""

    def __init__(self, layout: dict[str, Any], scheme: int) -> None:
        vocabulary, merges = layout["model"]["vocab"], layout["model"]["merges"]
        pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in merges)
        tokens = chain.from_iterable((left, right, left + right) for left, right in pairs)
        rows = np.fromiter(map(vocabulary.__getitem__, tokens), np.int64).reshape(-1, 3)
        words = _bytes_by_id(vocabulary) if layout["model"].get("ignore_merges") else []
        byte_ids = [vocabulary.get(token, -1) for token in BYTE_TOKENS]
        tables = index_merges(scheme, byte_ids, rows, pa.array(words, pa.large_binary()).view(TEXT))
        self._encoder, self._composes = BytePairEncoder(tables), bool(_parts(layout, "normalizer", "normalizers"))
        self._makes = np.concatenate([byte_ids, rows[:, 2], np.flatnonzero(list(map(len, words)))])
        added = [token["content"] for token in layout.get("added_tokens") or () if not token["special"]]
        self._added = "|".join(re2.escape(unicodedata.normalize("NFC", t) if self._composes else t) for t in added)

    def can_make(self, ids: list[int]) -> bool:
        """Return whether any of these ids can come out of the merges."""
        return bool(np.isin(ids, self._makes).any())

    def encode(self, texts: pa.Array, end: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the ids, with `end` after each text, their offsets, and a mask of the texts that got none."""
        skipped = matches(texts, self._added).copy() if self._added else np.zeros(len(texts), bool)
        if self._composes:
            skipped |= [not unicodedata.is_normalized("NFC", text) for text in texts.to_pylist()]
        return *self._encoder.encode(texts, skipped, end), skipped


def byte_level_model(layout: dict[str, Any]) -> ByteLevelModel | None:
    """Return the model of a parsed tokenizer.json, or None if it is of a kind that only the library knows."""
    model, scheme = layout["model"], _scheme(_parts(layout, "pre_tokenizer", "pretokenizers"))
    is_plain = "merges" in model and not any(map(model.get, _UNSUPPORTED))
    if scheme is None or not is_plain or _parts(layout, "normalizer", "normalizers") not in ([], [{"type": "NFC"}]):
        return None
    if max(len(model["merges"]), *model["vocab"].values()) >= MOST_IDS:
        return None
    try:
        return ByteLevelModel(layout, scheme)
    except (KeyError, ValueError):  # the library says what is wrong with the file
        return None


def _parts(layout: dict[str, Any], name: str, plural: str) -> list[dict[str, Any]]:
    whole = layout.get(name)
    return [] if not whole else whole[plural] if whole["type"] == "Sequence" else [whole]


def _scheme(steps: list[dict[str, Any]]) -> int | None:
    if not steps or steps[-1]["type"] != "ByteLevel" or steps[-1].get("add_prefix_space", True):
        return None
    match steps[:-1], steps[-1].get("use_regex", True):
        case [], True:
            return GPT2
        case [{"type": "Digits", "individual_digits": True}], True:
            return GPT2_SINGLE_DIGITS
        case [{"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}], False:
            return BY_PATTERN.get(pattern)
    return None


def _bytes_by_id(vocabulary: dict[str, int]) -> list[bytes]:
    words, alphabet = [b""] * (max(vocabulary.values()) + 1), set(BYTE_TOKENS)
    for token, id in vocabulary.items():
        if alphabet.issuperset(token):
            words[id] = token.translate(_AS_LATIN_1).encode("latin-1")
    return words
