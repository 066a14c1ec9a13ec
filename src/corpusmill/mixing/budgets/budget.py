"""Compares the tokens that a model needs with those that a corpus holds. Figures that cannot be known are None."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from corpusmill.mixing.budgets.scaling import LAWS, ScalingLaw, effective_tokens, loss_with_repeats

BYTES_PER_TOKEN = 4  # for a tokenizer that suits the language


def estimated_tokens(text_bytes: float) -> int:
    """Return about how many tokens there are in text that was not tokenized."""
    return round(text_bytes / BYTES_PER_TOKEN)


class FunnelStep(NamedTuple):
    """Holds what is left at one step of the funnel."""

    step: str
    tokens: int
    documents: int | None = None
    estimated: bool = False


class Demand(NamedTuple):
    """Describes the model and the training run that the corpus is for."""

    parameters: int | None
    tokens_per_parameter: float
    inference_tokens: int | None
    training_tokens: int | None  # by default, what the model needs
    max_epochs: float


def budget(
    demand: Demand, funnel: Sequence[FunnelStep], domains: Mapping[str, tuple[int, float]], used: Mapping[str, int]
) -> dict[str, Any]:
    """Return all the figures of the token budget.

    The funnel ends in the unique tokens. `domains` has each domain's unique tokens, and its share of the training.
    `used` has the unique tokens that a run drew from each domain. A domain that it lacks counts as drawn evenly.
    """
    parameters, unique = demand.parameters, funnel[-1].tokens if funnel else None
    needed = round(parameters * demand.tokens_per_parameter) if parameters else None
    training = next((tokens for tokens in (demand.training_tokens, needed, unique) if tokens is not None), 0)
    by_domain = {
        name: _repeats(round(share * training), held, used=used.get(name)) for name, (held, share) in domains.items()
    }
    is_whole = math.isclose(sum(share for _, share in domains.values()), 1)
    repeats = _repeats(training, unique, list(by_domain.values()) if is_whole else [])
    return {
        **demand._asdict(),
        "estimated": bool(funnel) and funnel[-1].estimated,
        "needed_tokens": needed,
        "training_tokens": training,
        "flops": parameters and 6.0 * parameters * training,
        "laws": {name: _by_law(law, parameters, demand.inference_tokens) for name, law in LAWS.items() if parameters},
        "funnel": [step._asdict() for step in funnel],
        **{name: value for name, value in repeats.items() if name != "tokens"},
        "loss": round(loss_with_repeats(parameters, training, unique), 6)
        if parameters and training and unique
        else None,
        **_largest_models(unique, demand),
        **_shortfall(needed or training, funnel),
        "domains": {name: figures | {"share": domains[name][1]} for name, figures in by_domain.items()},
    }


def _by_law(law: ScalingLaw, parameters: int, served: int | None) -> dict[str, Any]:
    size, tokens = map(round, law.for_inference(parameters, served)) if served else (None, None)
    return {"tokens": round(law.optimal_tokens(parameters)), "inference_parameters": size, "inference_tokens": tokens}


def _repeats(
    tokens: int, unique: int | None, domains: Sequence[Mapping[str, Any]] = (), *, used: int | None = None
) -> dict[str, Any]:
    """Return the epochs and the worth of so many training tokens.

    If domains are given, each repeats at its own rate. Upsampling and filters leave documents out, so that fewer
    unique tokens are `used`, and more of the training is repeats.
    """
    if not unique:
        return {"tokens": tokens, "unique_tokens": unique, "used_tokens": unique} | dict.fromkeys(
            ("epochs", "effective_tokens", "repeated")
        )
    own = tokens, min(tokens, unique) if used is None else used
    parts = [(each["tokens"], each["used_tokens"]) for each in domains] or [own]
    return {
        "tokens": tokens,
        "unique_tokens": unique,
        "used_tokens": sum(held for _, held in parts),
        "epochs": round(tokens / unique, 6),
        "effective_tokens": round(sum(effective_tokens(*part) for part in parts)),
        "repeated": round(sum(drawn - held for drawn, held in parts) / max(tokens, 1), 6),
    }


def _largest_models(unique: int | None, demand: Demand) -> dict[str, int | None]:
    worths = {"largest_model": 1, "largest_model_with_repeats": effective_tokens(demand.max_epochs, 1)}
    return {name: unique and round(unique * worth / demand.tokens_per_parameter) for name, worth in worths.items()}


def _shortfall(wanted: int, funnel: Sequence[FunnelStep]) -> dict[str, Any]:
    """Return how many more tokens and documents it takes to have `wanted` tokens without a repeat."""
    found = dict.fromkeys(("on_hand", "shortfall_tokens", "documents_needed", "more_documents", "more_raw_documents"))
    if not funnel or not wanted:
        return found
    raw, (_, unique, documents, _) = funnel[0].documents, funnel[-1]
    found |= {"on_hand": round(unique / wanted, 6), "shortfall_tokens": (lacking := max(wanted - unique, 0))}
    if documents and raw and unique:
        counts = {
            "documents_needed": wanted * documents,
            "more_documents": lacking * documents,
            "more_raw_documents": lacking * raw,
        }
        found |= {name: -(-count // unique) for name, count in counts.items()}
    return found
