"""Checks a recipe's `tokenize` and `mix` against the rest of it, and reads the files that they name."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from corpusmill.engine.plan import Plan
from corpusmill.errors import RecipeError, suggest
from corpusmill.formats.paths import placed
from corpusmill.mixing.tokens.weights import RULES, check_names
from corpusmill.mixing.weights_file import read_weights
from corpusmill.models import hub, tokenizer
from corpusmill.recipe.entries import OptionError
from corpusmill.recipe.model import Recipe
from corpusmill.recipe.tokens import BY_LENGTH, CLUSTER_SIZE, Mix, Phase, Tokenize
from corpusmill.stages.values import METADATA

_LLMC_TOKENS = 2_000_000_000  # its header counts them in 31 bits


class TokenRequest(NamedTuple):
    """Holds the tokens that a recipe asks for, as checked options."""

    options: Tokenize
    tokenizer: tokenizer.Tokenizer
    mix: Mix
    phases: list[Phase]  # with the weights that their files hold
    by: str

    @property
    def scores(self) -> list[str]:
        names = {name for phase in self.phases for name in phase.scores}
        names.update(option.score for option in (self.mix.document_weights, self.mix.upsample) if option)
        return sorted(names | ({CLUSTER_SIZE} if self.mix.rehydrate else set()))


def checked_request(recipe: Recipe, plan: Plan) -> TokenRequest | None:
    """Return what the recipe asks for, or None if it has no `tokenize`. Raise RecipeError if that cannot be done."""
    if recipe.tokenize is None:
        if recipe.mix is not None:
            raise recipe.error(
                ("mix",),
                "mix needs a tokenizer, since its weights are shares of tokens. Add tokenize: {tokenizer: NAME}.",
            )
        return None
    mix = recipe.mix or Mix()
    phases, by = [], mix.by
    for number, phase in enumerate(mix.every_phase()):
        with blaming(recipe, number):
            if isinstance(phase.weights, str) and phase.weights not in RULES:
                by, weights = _from_file(placed(recipe.folder, phase.weights), phase.weights, by)
                phase = phase.model_copy(update={"weights": weights})
            phases.append(phase)
    by = by or "source"
    with blaming(recipe):
        _check_columns(mix, by, plan)
        if by == "source":
            check_upsampled(mix, recipe.sources, by)
    for number, phase in enumerate(phases):
        with blaming(recipe, number):
            _check_scores(phase, plan)
            if by == "source":
                check_domains(phase, recipe.sources, by)
    return TokenRequest(recipe.tokenize, checked_tokenizer(recipe, recipe.tokenize), mix, phases, by)


def check_domains(phase: Phase, domains: Collection[str], by: str) -> None:
    """Raise if a phase's weights or filter name a domain that does not exist."""
    check_names(phase.weights if isinstance(phase.weights, Mapping) else (), domains, by, "weights")
    check_names((phase.filter and phase.filter.domains) or (), domains, by, "filter")


def check_upsampled(mix: Mix, domains: Collection[str], by: str) -> None:
    """Raise if `upsample` names a domain that does not exist."""
    check_names((mix.upsample and mix.upsample.domains) or (), domains, by, "upsample")


@contextmanager
def blaming(recipe: Recipe, number: int | None = None) -> Iterator[None]:
    """Turn a validation error into one that points at the mix, or at one of its phases."""
    try:
        yield
    except OptionError as mistake:
        if number is None or not (recipe.mix and recipe.mix.phases):
            raise recipe.error(("mix", *mistake.place), str(mistake)) from None
        name = recipe.mix.phases[number].name or number
        raise recipe.error(("mix", "phases", number, *mistake.place), f"phase {name}: {mistake}") from None


def _from_file(path: Path, written: str, by: str | None) -> tuple[str | None, dict[str, float]]:
    if not path.suffix and not path.exists():
        hint = "For temperature sampling write temperature: 2." if written == "temperature" else suggest(written, RULES)
        raise OptionError(f'"{written}" is neither a rule for weights nor a file. {hint}', "weights")
    if not path.exists():
        hint = f"Check the path, or write it with: corpusmill mix search RECIPE -o {written}"
        raise OptionError(f"there is no weights file {written}. {hint}", "weights")
    found = read_weights(path)
    if by and found.by and found.by != by:
        raise OptionError(
            f"{written} has weights by {found.by}, but this mix is by {by}. Change one of them.", "weights"
        )
    return by or found.by, found.weights


def _check_columns(mix: Mix, by: str, plan: Plan) -> None:
    columns = [*plan.document_columns, *plan.scores]
    if by not in columns and not by.startswith(METADATA):
        hint = f"{suggest(by, columns)} For a field of the records, write {METADATA}{by}."
        raise OptionError(f'mix.by is "{by}", which is not a column. {hint}', "by")
    if mix.rehydrate and CLUSTER_SIZE not in plan.scores:
        raise OptionError(f"rehydrate needs {CLUSTER_SIZE}. Add exact_dedup or minhash to the stages.", "rehydrate")
    if mix.document_weights:
        _check_score(mix.document_weights.score, plan, "document_weights")
    if mix.upsample:
        _check_score(mix.upsample.score, plan, "upsample")


def _check_scores(phase: Phase, plan: Plan) -> None:
    if phase.filter:
        _check_score(phase.filter.score, plan, "filter")
    if phase.order and phase.order not in BY_LENGTH:
        _check_score(phase.order.removeprefix("-"), plan, "order", *BY_LENGTH)


def _check_score(name: str, plan: Plan, option: str, *others: str) -> None:
    numbers = [score for score, type in plan.scores.items() if not pa.types.is_large_string(type)]
    if name not in numbers and not name.startswith(METADATA):
        hint = f"{suggest(name, [*numbers, *others])} " * bool(numbers or others)
        hint += f"For a field of the records, write {METADATA}{name}."
        raise OptionError(f'{option} needs the score "{name}", which no stage makes. {hint}', option)


def checked_tokenizer(recipe: Recipe, options: Tokenize) -> tokenizer.Tokenizer:
    try:
        loaded = tokenizer.load(hub.placed(recipe.folder, options.tokenizer), options.eos_token)
    except RecipeError as error:
        raise recipe.error(("tokenize", "tokenizer"), str(error)) from None
    if options.format == "nanogpt" and loaded.dtype.itemsize > 2:
        fault = f"nanoGPT reads 16-bit ids, and {options.tokenizer} has {loaded.vocab_size:,} tokens."
        raise recipe.error(("tokenize", "format"), f"{fault} Choose another format or tokenizer.")
    if options.format == "llmc" and options.shard_tokens > _LLMC_TOKENS:
        raise recipe.error(("tokenize", "shard_tokens"), "an llm.c file holds 2B tokens at most. Lower shard_tokens.")
    if options.format != "parquet" and options.packing != "concatenate":
        raise recipe.error(
            ("tokenize", "packing"),
            f"{options.format} trainers pack sequences themselves. Leave packing out, or use format: parquet.",
        )
    return replace(loaded, name=options.tokenizer)
