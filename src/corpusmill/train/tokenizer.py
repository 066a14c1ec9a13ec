"""Trains a tokenizer for `tokenize`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from corpusmill.engine.workers import Progress, parse_size
from corpusmill.errors import RecipeError
from corpusmill.formats.paths import OneOrMorePaths, PathLike
from corpusmill.models import bpe
from corpusmill.models.language import identify
from corpusmill.models.model_files import check_destination, saving
from corpusmill.models.sample import read_sample, training_files
from corpusmill.models.tokenizer import load

_ONE_HELD_OUT_IN = 20


@dataclass(frozen=True)
class LanguageReport:
    documents: int
    bytes: int
    bytes_per_token: float
    compared_bytes_per_token: float | None


@dataclass(frozen=True)
class TokenizerReport:
    read: int
    unreadable: int
    trained_on: int
    vocab_size: int
    compared: str | None
    languages: dict[str, LanguageReport]  # on documents held out, with the most text first


def tokenizer(
    inputs: OneOrMorePaths,
    output: PathLike,
    *,
    vocab_size: int = 32768,
    compare: str | None = None,
    text_field: str = "text",
    sample: str | int = "50MB",
    progress: Progress | None = None,
) -> TokenizerReport:
    """Train a byte-level BPE on up to `sample` of text, and measure it beside the tokenizer `compare`."""
    progress, size = progress or Progress(), parse_size(sample)
    if vocab_size < bpe.SMALLEST_VOCABULARY:
        raise RecipeError(f"--vocab-size is {vocab_size}, but the bytes alone need {bpe.SMALLEST_VOCABULARY}.")
    check_destination(Path(output), ".json")
    files, others = training_files(inputs, text_field), [load(compare, needs_end=False)] if compare else []
    if any(Path(file.url.removeprefix("file://")).resolve() == Path(output).resolve() for file in files):
        raise RecipeError(f"{output} is one of the inputs. Write the tokenizer to another file.")
    progress.start("Training", 3)
    found = read_sample(files, text_field, size)
    texts = pc.unique(found.texts)  # in random order
    if len(texts) < 2:
        raise RecipeError("there is only one distinct document, and a second is needed for evaluation. Give more text.")
    cut = len(texts) - max(len(texts) // _ONE_HELD_OUT_IN, 1)
    progress.advance(1)
    with saving(Path(output)) as partial:
        partial.write_text(bpe.train((text.as_py() for text in texts[:cut]), vocab_size), encoding="utf-8")
    progress.advance(1)

    trained, held_out = load(output), texts[cut:]
    sizes, languages = pc.binary_length(held_out).to_numpy(), identify(held_out)[0].to_numpy(zero_copy_only=False)
    lengths = [np.diff(each.encode(held_out)[1]) for each in (trained, *others)]

    def report(chosen: np.ndarray) -> LanguageReport:
        total = int(sizes[chosen].sum())
        ours, theirs, *_ = *(round(total / max(int(each[chosen].sum()), 1), 3) for each in lengths), None
        return LanguageReport(int(chosen.sum()), total, ours, theirs)

    reports = {str(code): report(languages == code) for code in np.unique(languages)}
    progress.advance(1)
    ordered = dict(sorted(reports.items(), key=lambda item: -item[1].bytes))
    return TokenizerReport(found.read, found.unreadable, cut, trained.vocab_size, compare, ordered)
