"""Compares corpora by training equal proxies on equal tokens of each, and scoring them on the same text."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import RecipeError
from corpusmill.mixing.proxies import tokens
from corpusmill.mixing.proxies.comparison import compare
from corpusmill.mixing.proxies.corpus import DomainSample, Finished, Texts, of_domain, sample_domains, training_tables
from corpusmill.mixing.proxies.leaks import Leaks, find_leaks
from corpusmill.mixing.proxies.plots import losses_by_seed
from corpusmill.mixing.proxies.sweep import Bench, Sweep
from corpusmill.models.sample import read_sample, training_files
from corpusmill.text.buffers import TEXT

FORMAT_VERSION = 1
SHARED = "text in every corpus"
_SHARED_SHARE = 0.1  # of the smallest corpus, at most
_SET_BYTES = 32 << 20
_MUCH_LEAKED = 0.2  # of a corpus's documents


def ablate(
    corpora: Sequence[Finished], result: Path, bench: Bench, *, against: Sequence[str], field: str, seeds: range
) -> None:
    """Write the comparison to `result`, and a plot beside it. `against` names the evaluation sets."""
    sets, shape = {path: _read_set(path, field) for path in against}, bench.proxy.shape
    whole = sample_domains(_pieces(corpora, {}))
    sets = sets or {SHARED: _shared_texts(corpora, whole, tokens.held_out_characters(shape))}
    texts = [text for each in sets.values() for text in each]
    leaks = find_leaks(texts, _pieces(corpora, {}))
    samples = sample_domains(_pieces(corpora, leaks))
    if emptied := [name for name in whole if name not in samples]:
        raise RecipeError(f"every document of {emptied[0]} holds evaluation text. Give --eval text from elsewhere.")
    tokenizer = tokens.small_tokenizer(shape, [list(of.excerpts.values()) for of in samples.values()], bench.folder)
    held_out = {name: found for name in sets if (found := tokens.held_out(tokenizer, sets[name], shape))}
    if small := [name for name in sets if name not in held_out]:
        needed = tokens.FEWEST_WINDOWS * shape.context
        raise RecipeError(f'"{small[0]}" is too small to validate on. Give --eval at least {needed:,} tokens of text.')
    # Text for each seed: if all drew on one small sample, chance would pass for a difference between the corpora.
    training = tokens.training_windows(_pieces(corpora, leaks), samples, tokenizer, bench, runs=len(seeds))
    sweep, alone = Sweep(bench, tokenizer, training), dict(zip(samples, np.eye(len(samples)), strict=True))
    pairs = [(later, earlier) for earlier, later in combinations(samples, 2)]
    comparison, notes = compare(sweep, alone, seeds, held_out, np.full(len(sets), 1 / len(sets)), pairs)
    for corpus, (name, windows) in zip(corpora, training.items(), strict=True):
        if (share := len(leaks[name].documents) / whole[name].documents) > _MUCH_LEAKED:
            notes.append(f"{share:.0%} of the documents of {name} contain evaluation text, and were not trained on.")
        if (epochs := bench.proxy.tokens / windows[:, 1:].size) > 1:
            notes.append(f"{name} is small for these proxies, which went through it {epochs:.1f} times.")
        if corpus.manifest["recipe"].get("mix"):
            notes.append(f"The proxies sampled the documents of {name} evenly, and ignored its `mix`.")
    record = {
        "format_version": FORMAT_VERSION,
        **comparison,
        "evaluation_texts": len(texts),
        "leaks": {name: {"texts": len(leaks[name].texts), "documents": len(leaks[name].documents)} for name in whole},
        "proxy": sweep.settings(),
        "notes": notes,
    }
    plot = losses_by_seed(f"Loss after {bench.proxy.tokens:,} tokens of each corpus", comparison["results"])
    result.with_suffix(".svg").write_text(plot, encoding="utf-8")
    result.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _pieces(corpora: Sequence[Finished], without: Mapping[str, Leaks]) -> Iterator[Texts]:
    for corpus in corpora:
        leaked = pa.array(without[corpus.name].documents if corpus.name in without else (), TEXT)
        for table in training_tables(corpus, ["text", "origin"]):
            if len(kept := table.filter(pc.invert(pc.is_in(table["origin"].cast(TEXT), leaked)))):
                yield of_domain(corpus.name, kept)


def _read_set(path: str, field: str) -> list[str]:
    sample, sampled = read_sample(training_files(path, field), field, _SET_BYTES), DomainSample()
    if sample.unreadable:
        logging.getLogger(__name__).warning(f"{sample.unreadable:,} records of {path} have no text that can be read.")
    sampled.add(sample.texts)
    return list(sampled.excerpts.values())


def _shared_texts(corpora: Sequence[Finished], samples: Mapping[str, DomainSample], enough: int) -> list[str]:
    """Return a sample of the documents that every corpus kept, so that it favours none of them."""
    smallest, *others = sorted(corpora, key=lambda corpus: samples[corpus.name].size)
    texts = list(samples[smallest.name].set_aside(_SHARED_SHARE, enough).values())
    leaks = find_leaks(texts, _pieces(others, {}))
    shared = [text for k, text in enumerate(texts) if all(k in leaks[corpus.name].texts for corpus in others)]
    if len(shared) < max(len(texts) / 4, 1):
        raise RecipeError("the corpora share too few documents to be scored on those. Name a common set with --eval.")
    return shared
