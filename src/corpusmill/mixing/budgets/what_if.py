"""Works out a token budget from numbers on the command line, or from a finished run with some numbers changed."""

from collections.abc import Mapping, Sequence
from typing import Any

from corpusmill.errors import RecipeError
from corpusmill.mixing.budgets.budget import Demand, FunnelStep, budget
from corpusmill.recipe.budget_defaults import MAX_EPOCHS, RULE_OF_THUMB
from corpusmill.text.amounts import parse_amount, parse_share


def from_run(record: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
    """Return a run's budget, which `record` holds, with the fields of Demand in `asked` changed."""
    stated = {name: record[name] for name in Demand._fields}
    if not record["domains"] or asked.keys() & {"parameters", "tokens_per_parameter"}:
        stated["training_tokens"] = None
    domains = {name: (each["unique_tokens"], each["share"]) for name, each in record["domains"].items()}
    demand = Demand(**stated)._replace(**asked)
    is_as_run = demand.training_tokens == record["training_tokens"]
    used = {name: each.get("used_tokens") for name, each in record["domains"].items() if is_as_run}
    return budget(demand, [FunnelStep(**step) for step in record["funnel"]], domains, used)


def from_numbers(asked: Mapping[str, Any], funnel: list[FunnelStep], written_domains: Sequence[str]) -> dict[str, Any]:
    """Return the budget for the fields of Demand in `asked`, a funnel, and domains written as NAME=TOKENS:SHARE."""
    demand = Demand(None, RULE_OF_THUMB, None, None, MAX_EPOCHS)._replace(**asked)
    domains = _domains(written_domains)
    if not funnel and sum(share for _, share in domains.values()) > 1 - 1e-9:
        funnel = [FunnelStep("unique", sum(unique for unique, _ in domains.values()))]
    if not (funnel or demand.parameters or (domains and demand.training_tokens)):
        raise RecipeError("give a run's output folder, --parameters, --unique-tokens or --raw-tokens.")
    return budget(demand, funnel, domains, {})


def funnel_of(
    raw: int | None, passing: float | None, duplicates: float | None, unique: int | None, documents: int | None
) -> list[FunnelStep]:
    """Return the funnel for these figures.

    `documents` hold the raw tokens if those are given, or else the unique ones.
    """
    if raw and unique:
        raise RecipeError("give --raw-tokens or --unique-tokens, not both.")
    if not raw and (passing is not None or duplicates is not None):
        raise RecipeError("--pass-rate and --duplicate-share are shares of --raw-tokens. Give that too.")
    if not (tokens := raw or unique):
        if documents:
            raise RecipeError("--documents needs a token count too. Add --unique-tokens or --raw-tokens.")
        return []
    filtered = 1 if passing is None else passing
    left = ({"raw": 1, "after filters": filtered} if raw else {}) | {"unique": filtered * (1 - (duplicates or 0))}
    return [
        FunnelStep(name, round(tokens * part), documents and round(documents * part)) for name, part in left.items()
    ]


def _domains(written: Sequence[str]) -> dict[str, tuple[int, float]]:
    """Return each domain's unique tokens and share.

    Shares that add up to less than 1 leave the rest to domains that are not named. Larger weights are normalized.
    """
    found = {}
    for each in written:
        name, _, figures = each.rpartition("=")
        try:
            unique, weight = figures.split(":")
            found[name] = parse_amount(unique), parse_share(weight)
        except ValueError:
            name = ""
        if not name:
            raise RecipeError(f"--domain {each}: write it as NAME=UNIQUE_TOKENS:SHARE, such as wiki=30B:5%.")
    total = max(sum(weight for _, weight in found.values()), 1)
    return {name: (unique, weight / total) for name, (unique, weight) in found.items()}
