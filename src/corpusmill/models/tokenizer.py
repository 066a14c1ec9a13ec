"""Hugging Face tokenizers, by name or file, on `tokenizers` 0.x and 1.0 alike."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from corpusmill.errors import RecipeError
from corpusmill.keys import file_sha256
from corpusmill.models.byte_level import ByteLevelModel, byte_level_model
from corpusmill.models.tokenizer_files import FILE, find_file, read_json, shared_id, stated_end, vocabulary_of
from corpusmill.text.buffers import slices

_USUAL_ENDS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[EOS]", "<EOS>")
_AT_ONCE = 1 << 18  # characters; 0.x needs some hundred bytes for each
_KERNEL_BYTES = 1 << 20  # at a time; their ids may take four times as much
_BYTES_IN_MEMORY = 1600  # for each token of the vocabulary
_WORD_END = re.compile(r"\w(?= \w)")


@dataclass(frozen=True)
class Tokenizer:
    """Small enough to send with a task: each process reads the vocabulary once, when it first needs it."""

    name: str
    path: Path
    sha256: str
    vocab_size: int
    eos_id: int
    eos_token: str | None

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("<u2" if self.vocab_size <= 1 << 16 else "<u4")

    @property
    def memory(self) -> int:
        return _BYTES_IN_MEMORY * self.vocab_size

    def encode(self, texts: pa.Array, *, ended: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return all ids, and the n + 1 offsets into them. `ended` puts the end-of-text token after each text."""
        end = np.array([self.eos_id] * ended, np.int64)
        if (model := _own_model(self)) is None:
            return self._by_library(texts, end)
        encoded = [self._by_kernel(model, some, end) for _, some in slices(texts, _KERNEL_BYTES)]
        lengths = np.concatenate([[0], *(lengths for _, lengths in encoded)])
        return np.concatenate([np.zeros(0, self.dtype), *(ids for ids, _ in encoded)]), np.cumsum(lengths)

    def _by_kernel(self, model: ByteLevelModel, texts: pa.Array, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids and each text's number of them. The library fills in the texts that the kernel skips."""
        ids, offsets, skipped = model.encode(texts, end)
        ids, lengths = ids.astype(self.dtype), np.diff(offsets)
        if skipped.any():
            more, bounds = self._by_library(texts.filter(skipped), end)
            lengths[skipped] = np.diff(bounds)
            is_more, known = np.repeat(skipped, lengths), ids
            ids = np.empty(len(is_more), self.dtype)
            ids[is_more], ids[~is_more] = more, known
        return ids, lengths

    def _by_library(self, texts: pa.Array, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        engine = _engine(self)
        parts, lengths = [np.zeros(0, self.dtype)], [0]
        for _, some in slices(texts, _AT_ONCE):
            encoded = [
                engine.ids(text) if len(text) <= _AT_ONCE else self._in_pieces(text) for text in some.to_pylist()
            ]
            ids = self._joined(encoded, end)
            if np.count_nonzero(engine.is_special.take(ids)) > len(end) * len(encoded):
                ids = self._joined(encoded := [engine.spelled_out(each) for each in encoded], end)
            parts.append(ids)
            lengths += [len(each) + len(end) for each in encoded]
        return np.concatenate(parts), np.cumsum(lengths)

    def decode(self, ids: Sequence[int] | np.ndarray) -> str:
        """Return the text of some ids, leaving special tokens out."""
        return _engine(self).library.decode(np.asarray(ids).tolist())

    def _in_pieces(self, text: str) -> np.ndarray:
        return np.concatenate([_engine(self).ids(piece).astype(self.dtype) for piece in _pieces(text)])

    def _joined(self, encoded: list[np.ndarray], end: np.ndarray) -> np.ndarray:
        return np.concatenate([part for ids in encoded for part in (ids, end)], dtype=self.dtype, casting="unsafe")


def load(name: str | os.PathLike[str], eos_token: str | None = None, *, needs_end: bool = True) -> Tokenizer:
    """Load a hub's tokenizer, a tokenizer.json or a folder with one. Counting tokens needs no end-of-text token."""
    name = os.fspath(name)
    path = find_file(name, FILE).absolute()
    stamp = file_sha256(path) if path.is_file() else None
    return _load(name, path, stamp, eos_token or stated_end(name, path), needs_end)


@lru_cache(4)
def _load(name: str, path: Path, stamp: str | None, end: str | None, needs_end: bool) -> Tokenizer:
    content, layout = read_json(path)
    try:
        vocabulary = vocabulary_of(layout)
        special = [token["content"] for token in layout.get("added_tokens") or () if token["special"]]
        clash = shared_id(layout)
    except (KeyError, TypeError, ValueError, AttributeError):
        raise RecipeError(f"{path} is not a tokenizer. Name a {FILE}, as save_pretrained writes it.") from None
    if clash:
        token, other, id = clash
        raise RecipeError(
            f'in {path}, the special token "{token}" has the id {id}, which also belongs to "{other}". '
            f'Give it an id of its own under "added_tokens", such as {max(vocabulary.values()) + 1}.'
        )
    end = end or next((token for token in _USUAL_ENDS if token in special), None)
    if end not in vocabulary and needs_end:
        fault = f'has no token "{end}"' if end else "has no end-of-text token"
        choices = f" Its special tokens are {', '.join(special[:12])}." if special else ""
        raise RecipeError(f"{name} {fault}. Set tokenize.eos_token to the token that ends a document.{choices}")
    size = max(vocabulary.values()) + 1
    return Tokenizer(
        name,
        path,
        hashlib.sha256(content).hexdigest(),
        size,
        vocabulary.get(end, -1),
        end if end in vocabulary else None,
    )


class _Engine(NamedTuple):
    library: Any
    ids: Callable[[str], np.ndarray]
    is_special: np.ndarray  # by id
    spellings: Mapping[int, list[int]]

    def spelled_out(self, ids: np.ndarray) -> np.ndarray:
        """Return the ids with special tokens spelled out.

        A Unigram model picks them even when told that they are text.
        """
        if not self.is_special[ids].any():
            return ids
        return np.array([part for id in ids.tolist() for part in self.spellings.get(id, (id,))], np.int64)


@lru_cache(2)
def _own_model(tokenizer: Tokenizer) -> ByteLevelModel | None:
    """Return the kernel's model, unless it cannot run this tokenizer or might turn text into a special token."""
    model = byte_level_model(layout := _for_encoding(tokenizer))
    return None if model is None or model.can_make(list(_spellings(layout, tokenizer.eos_token))) else model


@lru_cache(2)
def _engine(tokenizer: Tokenizer) -> _Engine:
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # each worker has one core
    import tokenizers

    layout = _for_encoding(tokenizer)
    spellings = _spellings(layout, tokenizer.eos_token)
    try:
        library: Any = tokenizers.Tokenizer.from_str(msgspec.json.encode(layout).decode())
        if hasattr(library, "compile"):
            library = library.compile()
            ids = partial(_ids_since_1, library.encode)
        else:
            library.encode_special_tokens = True
            ids = partial(_ids_before_1, library.encode_batch_fast)
    except Exception as error:
        raise RecipeError(f"tokenizers {tokenizers.__version__} cannot load {tokenizer.name}: {error}.") from None
    is_special = np.zeros(tokenizer.vocab_size, bool)
    is_special[list(spellings)] = True
    return _Engine(library, ids, is_special, spellings)


def _for_encoding(tokenizer: Tokenizer) -> dict[str, Any]:
    """Return the tokenizer's file without the settings that would cut, pad or vary a text."""
    content, layout = read_json(tokenizer.path if tokenizer.path.is_file() else find_file(tokenizer.name, FILE))
    if hashlib.sha256(content).hexdigest() != tokenizer.sha256:
        raise RecipeError(f"the tokenizer {tokenizer.name} changed during the run. Run again.")
    layout |= {"padding": None, "truncation": None}
    if layout["model"].get("dropout"):
        layout["model"]["dropout"] = None
    return layout


def _ids_since_1(encode: Any, text: str) -> np.ndarray:
    return np.from_dlpack(encode(text, add_special_tokens=False, encode_special_tokens=True).ids_dlpack)


def _ids_before_1(encode_batch: Any, text: str) -> np.ndarray:
    return np.array(encode_batch([text], add_special_tokens=False)[0].ids, np.int64)


def _spellings(layout: dict[str, Any], eos_token: str | None) -> dict[int, list[int]]:
    """Return for each special token the ids of its characters, since no text may turn into that token."""
    model, vocabulary = layout["model"], vocabulary_of(layout)
    unknown = model.get("unk_id", vocabulary.get(model.get("unk_token")))
    added = layout.get("added_tokens") or ()
    special = {token["content"] for token in added if token["special"] and token["id"] != unknown}
    return {
        vocabulary[token]: [
            id for char in token if (id := vocabulary.get(char, unknown)) not in (None, vocabulary[token])
        ]
        for token in special | ({eos_token} if eos_token else set())
    }


def _pieces(text: str) -> Iterator[str]:
    """Yield a long text in pieces, cut before a space between words, where tokenizers split it anyway."""
    start = 0
    while start < len(text):
        found = _WORD_END.search(text, start + _AT_ONCE // 2, start + _AT_ONCE)
        end = found.end() if found else start + _AT_ONCE
        yield text[start:end]
        start = end
