"""Defines the recipe's `tokenize`, `mix` and `budget` sections."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, field_validator, model_validator

from corpusmill.recipe.budget_defaults import MAX_EPOCHS, RULE_OF_THUMB
from corpusmill.recipe.entries import OptionError, Section
from corpusmill.text.amounts import Amount, parse_share, short

TokenFormat = Literal["megatron", "nanotron", "llmc", "nanogpt", "parquet"]
BY_LENGTH = ("short_to_long", "long_to_short")
CLUSTER_SIZE = "cluster_size"
_FINEWEB_2_COPIES = {1: 1, 2: 2, 3: 3, 5: 5, 100: 8, 1000: 1}  # from each size of cluster on


def _weights(written: Any) -> dict[str, float] | str:
    if isinstance(written, str | os.PathLike):
        return os.fspath(written)
    if not isinstance(written, Mapping):
        raise OptionError("weights should be {domain: weight}, natural, unimax, or the path of a weights file.")
    return checked_weights(written)


def checked_weights(written: Mapping[Any, Any]) -> dict[str, float]:
    weights = {str(name).lower() if isinstance(name, bool) else str(name): _weight(name, written) for name in written}
    if not any(weights.values()):
        raise OptionError("no weight is above 0. Give at least one domain a share of the tokens.")
    return weights


def _weight(name: Any, weights: Mapping[Any, Any]) -> float:
    try:
        return parse_share(weights[name])
    except ValueError:
        fault = f'the weight of "{name}" is {weights[name]!r}, but should be a number from 0 up.'
        raise OptionError(fault, str(name)) from None


Name = Annotated[str, BeforeValidator(lambda name: os.fspath(name) if isinstance(name, os.PathLike) else name)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Copies = Annotated[int, Field(ge=1)]
SequenceLength = Annotated[Amount, Field(ge=2, le=1 << 24)]


class Tokenize(Section):
    title, main_option = "tokenize", "tokenizer"

    tokenizer: Name = Field(
        min_length=1, description="A model on the Hugging Face hub, a tokenizer.json, or a folder with one."
    )
    eos_token: str | None = Field(
        None, min_length=1, description="The token between documents. By default the tokenizer's own."
    )
    format: TokenFormat = "megatron"
    sequence_length: SequenceLength = Field(2048, description="The tokens in a Parquet row or TokenDataset sample.")
    packing: Literal["concatenate", "best_fit"] = Field("concatenate", description="How Parquet's rows are filled.")
    shard_tokens: Amount = Field(100_000_000, description="The approximate limit on the tokens in one file.")


class ScoreFilter(Section):
    title = "filter"

    score: str
    at_least: float | None = None
    at_most: float | None = None
    top: float | None = Field(
        None, gt=0, le=1, description="Keep this share of each domain's tokens, highest scores first."
    )
    domains: tuple[str, ...] | None = Field(None, description="Filter only these, and leave the others whole.")

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.at_least is None and self.at_most is None and self.top is None:
            raise OptionError("a filter needs at_least, at_most or top.")
        return self


class DocumentWeights(Section):
    title, main_option = "document_weights", "score"

    score: str
    log: bool = Field(False, description="The score is the logarithm of the weight, as importance scores are.")


class Upsample(Section):
    """Leaves out each domain's worst documents by a score, and repeats its best."""

    title, main_option = "upsample", "score"

    score: str
    drop: float = Field(0.4, ge=0, lt=1, description="The share of each domain's tokens to leave out, worst first.")
    power: float = Field(1.0, ge=0, le=8, description="0 repeats all kept documents equally. More favours the best.")
    lowest: bool = Field(False, description="The lowest score is the best, as for a perplexity.")
    domains: tuple[str, ...] | None = Field(None, description="Upsample only these, and use the others evenly.")


class _Blend(Section):
    """Holds the options that `mix` sets for the whole run, and that a phase may set for itself."""

    weights: Annotated[Any, PlainValidator(_weights)] = "natural"
    temperature: Positive = Field(1.0, description="Raises each weight to the power 1 / temperature.")
    filter: ScoreFilter | None = None
    order: str | None = Field(None, description="short_to_long, long_to_short, a score, or -score for highest first.")


class Phase(_Blend):
    title = "a phase"

    name: str | None = Field(None, pattern=r"^\w[\w.-]{0,59}$")
    tokens: Amount | None = None
    sequence_length: SequenceLength | None = None

    @property
    def scores(self) -> list[str]:
        ordered_by = None if self.order in BY_LENGTH else self.order and self.order.removeprefix("-")
        return [name for name in (self.filter and self.filter.score, ordered_by) if name]


class Mix(_Blend):
    title = "mix"

    tokens: Amount | None = Field(
        None, description="The tokens to write. By default, the most that need no second epoch."
    )
    by: str | None = Field(None, description="The column that names the domains: source, or what a weights file says.")
    max_epochs: Positive | None = Field(None, le=1e6, description="By default 4, or the most copies of `rehydrate`.")
    document_weights: DocumentWeights | None = None
    upsample: Upsample | None = None
    rehydrate: dict[Copies, Copies] | None = Field(None, description="True, or {smallest cluster size: repeats}.")
    phases: tuple[Phase, ...] = ()

    @field_validator("rehydrate", mode="before")
    @classmethod
    def _by_default_as_published(cls, written: Any) -> Any:
        return _FINEWEB_2_COPIES if written is True else written or None

    @model_validator(mode="after")
    def _phases_add_up(self) -> Self:
        for number, phase in enumerate(self.phases):
            if phase.tokens is None:
                raise OptionError("a phase needs tokens, such as tokens: 200M.", "phases", number)
            if phase.name and phase.name in [earlier.name for earlier in self.phases[:number]]:
                raise OptionError(f'two phases are named "{phase.name}". Rename one.', "phases", number)
        total = sum(phase.tokens or 0 for phase in self.phases)
        if self.phases and self.tokens not in (None, total):
            stated = f"mix.tokens is {short(self.tokens or 0)}, but its phases add up to {short(total)}"
            raise OptionError(f"{stated}. Leave it out, and set each phase's tokens.", "tokens")
        return self

    @property
    def epoch_cap(self) -> float:
        return self.max_epochs or max([MAX_EPOCHS, *(self.rehydrate or {}).values()])

    def upsamples(self, domain: str) -> bool:
        """Return whether `upsample` applies to a domain."""
        return self.upsample is not None and (self.upsample.domains is None or domain in self.upsample.domains)

    def every_phase(self) -> list[Phase]:
        """Return the phases, each with the options that it leaves to the mix. A mix without phases is one phase."""
        shared = {option: getattr(self, option) for option in _Blend.model_fields}
        return [
            phase.model_copy(update={option: shared[option] for option in shared.keys() - phase.model_fields_set})
            for phase in self.phases or [Phase(tokens=self.tokens)]
        ]

    def resolved(self) -> dict[str, Any]:
        phases = [phase.model_dump(mode="json") for phase in self.every_phase()] if self.phases else []
        return self.model_dump(mode="json") | {"phases": phases}


class Budget(Section):
    title = "budget"

    parameters: Amount | None = Field(None, description="The size of the model that the corpus is for.")
    tokens_per_parameter: Positive = Field(RULE_OF_THUMB, description="More than 20 is deliberate over-training.")
    inference_tokens: Amount | None = Field(None, description="The tokens that the model will serve over its lifetime.")
