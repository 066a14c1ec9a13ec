"""Runs the part of a pipeline that tokenizes, mixes and writes token shards."""

import logging
import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from corpusmill.engine.cache import OUTPUTS
from corpusmill.engine.plan import Plan
from corpusmill.engine.run import OutputFile, Run
from corpusmill.formats.manifest import SPLITS
from corpusmill.formats.token_files import FORMATS, MANIFEST_VERSION, TokenLayout
from corpusmill.keys import code_key, digest
from corpusmill.mixing.domains import folder_names
from corpusmill.mixing.tokens.checking import TokenRequest, blaming, check_domains, check_upsampled, checked_request
from corpusmill.mixing.tokens.interleave import InterleaveOrder, interleave, times_of
from corpusmill.mixing.tokens.repeats import Split
from corpusmill.mixing.tokens.schedule import Schedule
from corpusmill.mixing.tokens.sections import budget_section, tokens_section
from corpusmill.mixing.tokens.shards import FileSet, write_shards
from corpusmill.mixing.tokens.token_index import TokenIndex, build_token_index
from corpusmill.mixing.tokens.upsampling import with_tiers
from corpusmill.outcome import Outcome
from corpusmill.recipe.model import Recipe
from corpusmill.recipe.tokens import Mix, Phase

_SPARE_MEMORY = 120 << 20  # of a worker, beside the tokens that it shuffles
_NOTABLE_MISS = 0.05  # between a domain's weight and its share of a phase
_NANOGPT_STEMS = {"train": "train", "validation": "val"}

log = logging.getLogger("corpusmill")


@dataclass
class _WrittenTokens:
    outputs: dict[str, OutputFile]
    phases: dict[str, list[dict[str, Any]]]  # by split
    used: dict[str, int]  # by domain: the unique tokens that the train split uses


def check_tokens(recipe: Recipe, plan: Plan) -> int:
    """Raise before any work if the tokens cannot be made. Return the memory that a worker needs beyond the usual."""
    request = checked_request(recipe, plan)
    return max(request.tokenizer.memory - _SPARE_MEMORY, 0) if request else 0


def with_tokens(run: Run, recipe: Recipe, outcome: Outcome) -> Outcome:
    """Return the outcome with its token budget, and with token shards if the recipe asks for them."""
    if (request := checked_request(recipe, run.plan)) is None:
        return replace(
            outcome, sections=outcome.sections | {"budget": budget_section(recipe, outcome, None, Counter(), {})}
        )
    token_index = build_token_index(run, outcome.shards, request.tokenizer, request.by, request.scores)
    asked = [model.model_dump(mode="json") for model in (request.options, request.mix, *request.phases)]
    key = digest(code_key(__name__), token_index.key, asked, recipe.seed)
    make = partial(_make, run, recipe, request, token_index, key)
    made = run.cached(key, _WrittenTokens, make, lambda made: all(run.intact([list(made.outputs.values())])))
    drawn: Counter[str] = Counter()
    for phase in made.phases["train"]:
        drawn.update({name: each["tokens"] for name, each in phase["domains"].items()})
    _warn(request, token_index, made.phases["train"])
    sections = {
        "tokens": tokens_section(_record(recipe, request, token_index) | made.phases),
        "budget": budget_section(recipe, outcome, token_index.total("train"), drawn, made.used),
    }
    return replace(outcome, outputs=outcome.outputs | made.outputs, sections=outcome.sections | sections)


def _make(run: Run, recipe: Recipe, request: TokenRequest, token_index: TokenIndex, key: str) -> _WrittenTokens:
    made = _WrittenTokens({}, {split: [] for split in SPLITS}, {})
    for split, phases, schedule in _schedules(run, recipe, request, token_index):
        for number, phase in enumerate(phases):
            interleaved = interleave(schedule.split, schedule.draws[: number + 1], schedule.cap, phase.order)
            files = _file_set(request, int(interleaved.tokens.sum()), phase.sequence_length)
            (shards,) = write_shards(run, token_index, interleaved, [files], f"{OUTPUTS}/{key}-{split}-{number}")
            run.store.clear_scratch()
            name = f"{number:02}-{phase.name or 'phase'}" if split == "train" and request.mix.phases else None
            folder = "/".join(filter(None, ["tokens", split, name]))
            made.outputs |= _by_path(request, split, folder, shards)
            described = {"name": phase.name or name, "folder": folder, "shards": len(shards)}
            counts = _counts(token_index.domains, schedule.shares[number], interleaved)
            made.phases[split].append(described | {"sequence_length": files.layout.sequence_length} | counts)
        if split == "validation":
            _add_domain_shards(made, request, schedule, f"{OUTPUTS}/{key}-domains")
        else:
            made.used = schedule.used_tokens()
    return made


def _add_domain_shards(made: _WrittenTokens, request: TokenRequest, schedule: Schedule, prefix: str) -> None:
    """Write each domain's validation tokens once more, in a folder of its own, and note that in the record."""
    run, token_index, (combined,) = schedule.split.run, schedule.split.token_index, made.phases["validation"]
    if len(token_index.domains) == 1:
        combined["domains"][token_index.domains[0]] |= {name: combined[name] for name in ("folder", "shards")}
        return
    interleaved = interleave(schedule.split, schedule.draws, schedule.cap, None, apart=True)
    present = np.flatnonzero(interleaved.tokens).tolist()
    sets = [
        _file_set(request, int(interleaved.tokens[k]))._replace(times=times_of(k, len(token_index.domains)))
        for k in present
    ]
    names = folder_names(token_index.domains)
    for k, shards in zip(present, write_shards(run, token_index, interleaved, sets, prefix), strict=True):
        # Not inside validation/, since nanotron and `datasets` read a folder with all that is under it.
        folder = f"tokens/validation_by_domain/{names[k]}"
        made.outputs |= _by_path(request, "validation", folder, shards)
        combined["domains"][token_index.domains[k]] |= {"folder": folder, "shards": len(shards)}
    run.store.clear_scratch()


def _file_set(request: TokenRequest, tokens: int, sequence_length: int | None = None) -> FileSet:
    files = 1 if request.options.format == "nanogpt" else math.ceil(tokens / request.options.shard_tokens)
    return FileSet(_layout(request, sequence_length, tokens), files)


def _by_path(request: TokenRequest, split: str, folder: str, shards: list[list[OutputFile]]) -> dict[str, OutputFile]:
    found, format = dict[str, OutputFile](), request.options.format
    for k, shard in enumerate(shards):
        stem = _NANOGPT_STEMS[split] if format == "nanogpt" else f"part-{k:05}"
        found |= zip((f"corpus/{folder}/{stem}{suffix}" for suffix in FORMATS[format].suffixes), shard, strict=True)
    return found


def _counts(domains: list[str], shares: np.ndarray, interleaved: InterleaveOrder) -> dict[str, Any]:
    tokens, documents = interleaved.tokens.tolist(), interleaved.documents.tolist()
    by_domain = {
        domains[k]: {"weight": round(float(shares[k]), 9), "tokens": tokens[k], "documents": documents[k]}
        for k in np.flatnonzero(shares)
    }
    return {"tokens": sum(tokens), "documents": sum(documents), "domains": by_domain}


def _schedules(
    run: Run, recipe: Recipe, request: TokenRequest, token_index: TokenIndex
) -> list[tuple[str, list[Phase], Schedule]]:
    """Return each split's phases and draws. All are settled before any is written, so that a shortfall fails early."""
    found = []
    if token_index.total("train") or recipe.mix:
        domains = recipe.sources if request.by == "source" else token_index.domains
        with blaming(recipe):
            check_upsampled(request.mix, domains, request.by)
        run.progress.start("Mixing", len(request.phases))
        schedule = Schedule(with_tiers(Split(run, token_index, request.mix, recipe.seed)))
        for number, phase in enumerate(request.phases):
            with blaming(recipe, number):
                check_domains(phase, domains, request.by)
                schedule.add(phase)
            run.progress.advance(1)
        found.append(("train", request.phases, schedule))
    if token_index.total("validation"):
        schedule = Schedule(Split(run, token_index, Mix(), recipe.seed, validation=True))
        schedule.add(Phase())
        found.append(("validation", [Phase()], schedule))
    return found


def _layout(request: TokenRequest, sequence_length: int | None = None, total: int = 0) -> TokenLayout:
    tokenizer, options = request.tokenizer, request.options
    about = tokenizer.name, tokenizer.vocab_size, tokenizer.dtype, tokenizer.eos_id
    return TokenLayout(options.format, *about, sequence_length or options.sequence_length, options.packing, total)


def _record(recipe: Recipe, request: TokenRequest, token_index: TokenIndex) -> dict[str, Any]:
    described = ("name", "sha256", "vocab_size", "eos_token", "eos_id")
    by_source = {split: token_index.total(split, by_source=True) for split in SPLITS}
    return {
        "format_version": MANIFEST_VERSION,
        "format": request.options.format,
        "dtype": _layout(request).dtype.name,
        "tokenizer": {name: getattr(request.tokenizer, name) for name in described},
        "by": request.by,
        "sources": {source: {split: by_source[split][source] for split in SPLITS} for source in recipe.sources},
    }


def _warn(request: TokenRequest, token_index: TokenIndex, phases: list[dict[str, Any]]) -> None:
    unique = token_index.total("train")
    named = {
        name for phase in request.phases for name in (phase.weights if isinstance(phase.weights, dict) else unique)
    }
    if left_out := sorted(set(unique) - named):
        log.warning("mix.weights does not name %s, so none of its tokens are used.", ", ".join(left_out[:20]))
    held_out = token_index.total("validation")
    if held_out and (lacking := sorted(set(unique) - set(held_out))):
        log.warning("No document of %s is in the validation set. Raise holdout's share.", ", ".join(lacking[:20]))
    for phase, made in zip(request.phases, phases, strict=False):
        if phase.order and any(each["tokens"] > unique[name] for name, each in made["domains"].items()):
            log.warning("The order %s puts copies of a repeated document close together.", phase.order)
        where = f" of {made['name']}" if made["name"] else ""
        for name, each in made["domains"].items():
            if abs((share := each["tokens"] / made["tokens"]) - each["weight"]) > _NOTABLE_MISS:
                missed = f"{name} has {share:.0%} of the tokens{where}, not {each['weight']:.0%}"
                log.warning("%s. Some documents are too long for so few tokens.", missed)
