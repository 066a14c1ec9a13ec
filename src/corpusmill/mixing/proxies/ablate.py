"""Which corpus trains the better model? Equal proxies, on equal tokens of each, scored on the same text."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.errors import RecipeError
from corpusmill.formats.documents import FAULTS, ReadOptions
from corpusmill.formats.inputs import input_files
from corpusmill.formats.readers import read_tables
from corpusmill.mixing.proxies import tokens
from corpusmill.mixing.proxies.comparison import compare
from corpusmill.mixing.proxies.corpus import Survey, Texts, of_domain, survey, training_files, training_tables
from corpusmill.mixing.proxies.leaks import Leaks, find_leaks
from corpusmill.mixing.proxies.plots import losses_by_seed
from corpusmill.mixing.proxies.sweep import Bench, Sweep
from corpusmill.text.buffers import TEXT

FORMAT_VERSION = 1
SHARED = "text in every corpus"
_SHARED_SHARE = 0.1  # of the smallest corpus, at most
_MUCH_LEAKED = 0.2  # of a corpus's documents


def check_outputs(outputs: Sequence[str]) -> None:
    if len(outputs) < 2 or len(set(outputs)) < len(outputs):
        raise RecipeError("name two or more output folders, each once: corpusmill ablate OUT_A OUT_B")
    for output in outputs:
        training_files(output)


def ablate(
    outputs: Sequence[str], result: Path, bench: Bench, *, against: Sequence[str], field: str, seeds: range
) -> None:
    """Writes the comparison to `result`, and a plot beside it. `against` names the evaluation sets."""
    sets, shape = {path: _read_set(path, field) for path in against}, bench.proxy.shape
    surveys = survey(_pieces(outputs, {}))
    sets = sets or {SHARED: _shared_texts(surveys, 4 * tokens.HELD_OUT_WINDOWS * shape.context)}
    texts = [text for each in sets.values() for text in each]
    leaks = find_leaks(texts, _pieces(outputs, {}))
    for output, of in surveys.items():
        if len(leaks[output].documents) == of.documents:
            raise RecipeError(f"every document of {output} holds evaluation text. Give --eval text from elsewhere.")
    surveys, whole = survey(_pieces(outputs, leaks)), surveys
    tokenizer = tokens.small_tokenizer(shape, [list(of.excerpts.values()) for of in surveys.values()], bench.folder)
    held_out = {}
    for name, each in sets.items():
        if (windows := tokens.held_out(tokenizer, each, shape)) is None:
            raise RecipeError(
                f"{'the ' * (name == SHARED)}{name} is too small to validate on: it needs "
                f"{tokens.FEWEST_WINDOWS * shape.context:,} tokens. Give more text with --eval."
            )
        held_out[name] = windows
    training = tokens.training_windows(_pieces(outputs, leaks), surveys, tokenizer, bench.proxy, bench.folder)
    sweep, alone = Sweep(bench, tokenizer, training), dict(zip(outputs, np.eye(len(outputs)), strict=True))
    pairs = [(later, earlier) for earlier, later in combinations(outputs, 2)]
    comparison, notes = compare(sweep, alone, seeds, held_out, np.full(len(sets), 1 / len(sets)), pairs)
    for output in outputs:
        if (share := len(leaks[output].documents) / whole[output].documents) > _MUCH_LEAKED:
            notes.append(f"Keeping the evaluation text out took {share:.0%} of the documents of {output}.")
        if (epochs := bench.proxy.tokens / (len(training[output]) * shape.context)) > 1:
            notes.append(f"{output} is small for these proxies, which went through it {epochs:.1f} times.")
    record = {
        "format_version": FORMAT_VERSION,
        **comparison,
        "evaluation_texts": len(texts),
        "leaks": {name: {"texts": len(leaks[name].texts), "documents": len(leaks[name].documents)} for name in outputs},
        "proxy": sweep.settings(),
        "notes": notes,
    }
    plot = losses_by_seed(f"Loss after {bench.proxy.tokens:,} tokens of each corpus", comparison["results"])
    result.with_suffix(".svg").write_text(plot, encoding="utf-8")
    result.write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _pieces(outputs: Sequence[str], without: Mapping[str, Leaks]) -> Iterator[Texts]:
    for output in outputs:
        leaked = pa.array(without[output].documents if without else (), TEXT)
        for table in training_tables(output):
            if len(kept := table.filter(pc.invert(pc.is_in(table["origin"].cast(TEXT), leaked)))):
                yield of_domain(output, kept)


def _read_set(path: str, field: str) -> list[str]:
    options, sample = ReadOptions(text_field=field), Survey()
    for table in read_tables(input_files([path], Path(), options), "", options):
        if faults := table.filter(pc.is_in(table["unread"], pa.array(FAULTS))).to_pylist():
            raise RecipeError(f"{path} cannot be read at {faults[0]['origin'][1:]}: {faults[0]['detail']}. Mend it.")
        if len(texts := table["text"].drop_null().combine_chunks()):
            sample.add(texts)
    if not sample.excerpts:
        raise RecipeError(f"the evaluation set {path} has no text. Check its path, and --text-field.")
    return list(sample.excerpts.values())


def _shared_texts(surveys: Mapping[str, Survey], enough: int) -> list[str]:
    """A sample of the documents that no corpus dropped, which favours none for what it alone kept."""
    smallest = min(surveys, key=lambda output: surveys[output].size)
    texts = list(surveys[smallest].set_aside(_SHARED_SHARE, enough).values())
    others = [output for output in surveys if output != smallest]
    leaks = find_leaks(texts, _pieces(others, {}))
    shared = [text for k, text in enumerate(texts) if all(k in leaks[output].texts for output in others)]
    if len(shared) < max(len(texts) / 4, 1):
        raise RecipeError("the corpora share too few documents to be scored on those. Name a common set with --eval.")
    return shared
