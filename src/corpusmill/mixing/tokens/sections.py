"""Makes the sections on tokens and the budget for the manifest, the card and the closing summary."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from corpusmill.formats.manifest import SPLITS
from corpusmill.mixing.budgets.budget import Demand, FunnelStep, budget, estimated_tokens
from corpusmill.mixing.budgets.budget_tables import budget_tables
from corpusmill.outcome import Outcome, SummarySection
from corpusmill.recipe.model import Recipe
from corpusmill.recipe.tokens import Mix
from corpusmill.stages.dedup.scopes import Scoped


def tokens_section(record: dict[str, Any]) -> SummarySection:
    rows = [
        [
            phase["name"] or split,
            f"{phase['tokens']:,}",
            f"{phase['documents']:,}",
            f"{phase['shards']:,}",
            ", ".join(f"{name} {each['tokens'] / phase['tokens']:.1%}" for name, each in _largest(phase["domains"])),
        ]
        for split in SPLITS
        for phase in record[split]
    ]
    headings = [f"{record['format']}, by {record['tokenizer']['name']}", "tokens", "documents", "shards", record["by"]]
    return SummarySection("Tokens", record, [[headings, *rows]])


def _largest(domains: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return sorted(((name, each) for name, each in domains.items() if each["tokens"]), key=lambda f: -f[1]["tokens"])[:8]


def budget_section(
    recipe: Recipe, outcome: Outcome, unique: Mapping[str, int] | None, drawn: Counter[str], used: Mapping[str, int]
) -> SummarySection:
    """Return the section on the token budget.

    `unique` and `drawn` are the train split's tokens by domain. If the run made none, they are estimated from its text.
    `used` has the unique tokens that were drawn at least once.
    """
    stated, total = recipe.budget, sum(drawn.values())
    demand = Demand(
        stated.parameters,
        stated.tokens_per_parameter,
        stated.inference_tokens,
        total or None,
        (recipe.mix or Mix()).epoch_cap,
    )
    domains = {name: (tokens, drawn[name] / total) for name, tokens in sorted((unique or {}).items()) if total}
    figures = budget(demand, _funnel(outcome, None if unique is None else sum(unique.values())), domains, used)
    # With neither tokens nor a model, the funnel would only repeat the run's own.
    return SummarySection("Token budget", figures, budget_tables(figures)[0 if total or stated.parameters else -1 :])


def _funnel(outcome: Outcome, unique: int | None) -> list[FunnelStep]:
    """Return the tokens left at each step.

    Removed documents have none, so they count at the mean length of the rest.
    """
    count, documents = outcome.statistics.count, outcome.statistics.count("documents")
    labels = {step.label for step in outcome.plan.steps if isinstance(step.stage, Scoped)}
    raw, repeats = (
        documents["read"] + count("flow")["created"],
        sum(count("removed", stage=of).total() for of in labels),
    )
    train, kept = documents["train"], documents["train"] + documents["validation"]
    estimate = estimated_tokens(documents["text_bytes"] * train / max(kept, 1))
    last = FunnelStep("unique, for training", estimate if unique is None else unique, train, unique is None)
    counts = {"raw": raw, "after filters": kept + repeats, "after deduplication": kept}
    return [*(FunnelStep(name, round(n * last.tokens / max(train, 1)), n, True) for name, n in counts.items()), last]
