"""Finds people's names with a Hugging Face token classifier, in windows that overlap and cover the whole text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
from ahocorasick_rs import BytesAhoCorasick

from corpusmill.errors import RecipeError
from corpusmill.models import hub
from corpusmill.text.buffers import each_bytes
from corpusmill.text.masking import FindNames
from corpusmill.text.masking.spans import Span, merged

# CoNLL's and OntoNotes' labels, KLUE's, and those of models made for personal data
_PERSON = re.compile(
    r"(?:[BIESLU][-_])?(?:PER|PERS|PERSON|PS|PS_NAME|NAME|(?:FIRST|LAST|GIVEN|MIDDLE|SUR|FULL)_?NAME)(?:[-_][BI])?"
)
_PIECE, _PIECE_OVERLAP = 20_000, 400  # characters that are tokenized at once
_PIECES_AT_ONCE = 32
_WINDOW_OVERLAP = 64  # tokens, so that a name at the edge of one window is whole in the next
_LATIN = re.compile(r"[A-Za-zÀ-ɏ]")
_WITHIN_A_NAME = re.compile(r"[ '’-]?")


def person_labels(model: str) -> list[int]:
    """Return the indices of the model's labels that mean a person, or raise if it has none."""
    labels = hub.read_config(hub.folder(model)).get("id2label", {})
    if found := [int(number) for number, label in labels.items() if _PERSON.fullmatch(label.upper())]:
        return found
    raise RecipeError(f'the model "{model}" has no label for a person. Choose one such as dslim/bert-base-NER.')


def find_names(model: str, texts: pa.Array) -> dict[int, list[Span]]:
    """Return the spans of people's names in each text that has any, with offsets in bytes."""
    tokenizer, network = hub.load(model, "AutoModelForTokenClassification")
    size, labels, tokens = hub.window(tokenizer, network), person_labels(model), defaultdict(list)
    pieces = _pieces(texts)
    while group := list(islice(pieces, _PIECES_AT_ONCE)):
        windows = tokenizer(
            [text for *_, text in group],
            truncation=True,
            max_length=size,
            stride=min(_WINDOW_OVERLAP, size // 4),
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        scored = hub.logits(tokenizer, network, windows["input_ids"])
        for piece, edges, logits in zip(
            windows["overflow_to_sample_mapping"], windows["offset_mapping"], scored, strict=True
        ):
            row, first, _ = group[piece]
            for token in np.flatnonzero(np.isin(logits[: len(edges)].argmax(axis=1), labels)):
                tokens[row].append((first + edges[token][0], first + edges[token][1]))
    return {row: list(_in_bytes(text := texts[row].as_py(), _joined(text, edges))) for row, edges in tokens.items()}


def audit_name_finder(models: Collection[str], known: Collection[str] = ()) -> FindNames | None:
    """Return a search for names in text that is to be shown, or None if there is no model.

    A model's answer depends on the words around a name, and an excerpt has other words than the corpus. So this masks
    every occurrence of a name that is known, or that any of the models finds anywhere in the batch.
    """
    return partial(_find_everywhere, models, known) if models else None


def _find_everywhere(models: Collection[str], known: Collection[str], texts: pa.Array) -> dict[int, list[Span]]:
    contents, names = list(map(bytes, each_bytes(texts))), {name.encode() for name in known}
    found = defaultdict[int, list[Span]](list)
    for model in models:
        for row, spans in find_names(model, texts).items():
            found[row] += spans
            names.update(contents[row][start:end] for start, end, _ in spans)
    if names := {name for name in names if len(name.decode()) > 1}:  # an initial is also a word, such as A
        search = BytesAhoCorasick(names)
        for row, text in enumerate(contents):
            for _, start, end in search.find_matches_as_indexes(text, overlapping=True):
                if not (_joins_letters(text, start) or _joins_letters(text, end)):
                    found[row].append(Span(start, end, "name"))
    return {row: merged(spans) for row, spans in found.items()}


def _joins_letters(text: bytes, offset: int) -> bool:
    return 0 < offset < len(text) and text[offset - 1 : offset + 1].isalpha()


def _pieces(texts: pa.Array) -> Iterator[tuple[int, int, str]]:
    for row, text in enumerate(scalar.as_py() or "" for scalar in texts):
        for first in range(0, max(len(text) - _PIECE_OVERLAP, bool(text)), _PIECE - _PIECE_OVERLAP):
            yield row, first, text[first : first + _PIECE]


def _joined(text: str, tokens: list[tuple[int, int]]) -> list[list[int]]:
    """Join neighbouring tokens into names. Part of a Latin word stands for all of it, but a Korean particle stays."""
    names: list[list[int]] = []
    for start, end in sorted(set(tokens)):
        start = end - len(text[start:end].lstrip())
        if not any(map(str.isalpha, text[start:end])):
            continue
        while start and _LATIN.match(text, start - 1) and _LATIN.match(text, start):
            start -= 1
        while _LATIN.match(text, end - 1) and _LATIN.match(text, end):
            end += 1
        if names and (start <= names[-1][1] or _WITHIN_A_NAME.fullmatch(text, names[-1][1], start)):
            names[-1][1] = max(names[-1][1], end)
        else:
            names.append([start, end])
    return names


def _in_bytes(text: str, names: list[list[int]]) -> Iterator[Span]:
    read = size = 0
    for start, end in names:
        first = size + len(text[read:start].encode())
        read, size = end, first + len(text[start:end].encode())
        yield Span(first, size, "name")
