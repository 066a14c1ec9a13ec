"""Lays the token budget out as tables for people to read."""

from collections.abc import Iterator, Mapping
from typing import Any

from corpusmill.mixing.budgets.budget import BYTES_PER_TOKEN
from corpusmill.recipe.budget_defaults import RULE_OF_THUMB
from corpusmill.text.amounts import short

Table = list[list[str]]
_LAW_NAMES = {
    "chinchilla_printed": "Chinchilla, as printed",
    "chinchilla_unrounded": "Chinchilla, unrounded",
    "epoch_refit": "Chinchilla, Epoch's refit",
    "muennighoff": "Muennighoff",
}


def budget_tables(figures: Mapping[str, Any]) -> list[Table]:
    """Return the tables of a budget that have any rows. The first row of each has the headings."""
    tables = [_needs(figures), _funnel(figures), _domains(figures), [["budget", "", " "], *_verdict(figures)]]
    return [table for table in tables if len(table) > 1]


def _needs(figures: Mapping[str, Any]) -> Table:
    if not (parameters := figures["parameters"]):
        return []
    ratio, served = figures["tokens_per_parameter"], figures["inference_tokens"]
    rows = [("rule of thumb", parameters, RULE_OF_THUMB * parameters)]
    if ratio != RULE_OF_THUMB:
        rows.append(("over-trained" if ratio > RULE_OF_THUMB else "as stated", parameters, figures["needed_tokens"]))
    rows += [(_LAW_NAMES[name], parameters, law["tokens"]) for name, law in figures["laws"].items()]
    rows += [
        (f"{_LAW_NAMES[name]}, serving {short(served)} tokens", law["inference_parameters"], law["inference_tokens"])
        for name, law in figures["laws"].items()
        if served
    ]
    return [
        ["tokens needed by", "parameters", "tokens", "tokens per parameter", "FLOPs"],
        *([name, short(n), short(d), f"{d / max(n, 1):,.1f}", f"{6.0 * n * d:.3g}"] for name, n, d in rows),
    ]


def _funnel(figures: Mapping[str, Any]) -> Table:
    if len(steps := figures["funnel"]) < 2:
        return []
    documents = [f"{step['documents']:,}" if step["documents"] is not None else "" for step in steps]
    return [
        ["funnel", "documents" * any(documents), "tokens"],
        *(
            [step["step"], count, "~" * step["estimated"] + short(step["tokens"])]
            for step, count in zip(steps, documents, strict=True)
        ),
    ]


def _domains(figures: Mapping[str, Any]) -> Table:
    return [
        ["domain", "share", "tokens", "unique", "used", "epochs", "effective"],
        *(
            [name, f"{each['share']:.2%}", short(each["tokens"]), short(each["unique_tokens"]), *_repeats(each)]
            for name, each in figures["domains"].items()
        ),
    ]


def _repeats(domain: Mapping[str, Any]) -> list[str]:
    return [short(domain["used_tokens"]), f"{domain['epochs'] or 0:,.3f}", short(domain["effective_tokens"] or 0)]


def _verdict(figures: Mapping[str, Any]) -> Iterator[list[str]]:
    unique, training, ratio = figures["unique_tokens"], figures["training_tokens"], figures["tokens_per_parameter"]
    if unique is not None:
        yield ["unique tokens", short(unique), f"estimated at {BYTES_PER_TOKEN} bytes each" * figures["estimated"]]
    if training != unique or figures["flops"]:
        yield ["training tokens", short(training), f"{figures['flops']:.3g} FLOPs (6ND)" if figures["flops"] else ""]
    if unique and (training != unique or figures["repeated"]):
        yield ["epochs", f"{figures['epochs']:,.3f}", f"{figures['repeated']:.1%} of the compute goes to repeats"]
    if figures["repeated"]:
        worth = figures["effective_tokens"]
        yield ["effective tokens", short(worth), f"{worth / training:.0%} of the training tokens"]
    if unique:
        repeating = f"{short(figures['largest_model_with_repeats'])} with {figures['max_epochs']:g} epochs"
        yield ["largest model", short(figures["largest_model"]), f"parameters at {ratio:g} tokens each; {repeating}"]
    if figures["shortfall_tokens"]:
        yield ["shortfall", short(figures["shortfall_tokens"]), f"unique tokens; {figures['on_hand']:.1%} are on hand"]
    if more := figures["more_documents"]:
        raw = f"; about {figures['more_raw_documents']:,} more raw ones" * (figures["more_raw_documents"] != more)
        yield ["more documents", f"{more:,}", f"{figures['documents_needed']:,} in all{raw}"]
