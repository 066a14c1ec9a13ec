"""Selects documents by any score, column or metadata field."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, field_validator, model_validator

from corpusmill.errors import RecipeError
from corpusmill.models import hub
from corpusmill.models.coverage import SURE_ENOUGH
from corpusmill.models.tokenizer import Tokenizer, load
from corpusmill.stages.base import DOCUMENT_COLUMNS, Columns, Filter, Limit, Outputs, limit, one_or_many
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import REMOVED
from corpusmill.stages.corpus import Dataset, Decision, Emissions, ShardView
from corpusmill.stages.languages import languages_of
from corpusmill.stages.learned.ranking import Entries, Standings, ranked
from corpusmill.stages.values import Values, as_date, as_either, as_number, column_of
from corpusmill.text.amounts import Amount
from corpusmill.text.buffers import TEXT, matches
from corpusmill.text.hashing import uniform_draws

_STATES = ("read", "absent", "unreadable")


class Select(Filter):
    """Keep documents by a score, a column or a metadata field.

    A document must meet every condition. `top`, `documents` and `tokens` rank those that meet the others.
    """

    title = "select"
    audit_role = "selection"

    by: str = Field(
        min_length=1, description="What to select by: a score, a column such as url, or a field such as metadata.stars."
    )
    at_least: float | str | None = limit(None, "The lowest value to keep: a number, or a date such as 2020-01-31.")
    at_most: float | str | None = limit(
        None, "The highest value to keep: a number, or a date, which includes that whole day."
    )
    one_of: tuple[Any, ...] | None = Field(
        None, min_length=1, description="The values to keep. If the field is a list, one matching item is enough."
    )
    pattern: str | None = Field(
        None, description="Keep values that contain a match of this regular expression (RE2 syntax)."
    )
    pareto: float | None = Field(
        None,
        gt=0,
        description="Keep a document whose score s is between 0 and 1 with probability (2 - s)^-pareto, as GPT-3 did.",
    )
    top: float | None = limit(None, "Keep this share of the documents, with the highest values.", gt=0, le=1)
    documents: Amount | None = limit(None, "Keep this many documents, with the highest values.")
    tokens: Amount | None = limit(
        None, "Keep the documents with the highest values, up to this many tokens, such as 200M."
    )
    tokenizer: str | None = Field(None, description="The tokenizer by which `tokens` is counted.")
    lowest: bool = limit(False, "Keep the lowest values instead of the highest, as for perplexity.")
    gumbel: float | None = limit(
        None, "Sample instead of ranking, with probabilities proportional to exp(value / gumbel).", gt=0
    )
    per: str | None = limit(
        None,
        "Apply `top`, `documents` or `tokens` separately to each value of this column or field, such as language.",
        min_length=1,
    )
    missing: Literal["keep", "drop"] | None = limit(
        None, "What to do with documents that have no value. By default, they are kept."
    )
    seed: int | None = Field(None, ge=0, description="The random seed. By default, the recipe's `seed`.")

    @property
    def chooses_languages(self) -> bool:
        return self.by == "language"

    @field_validator("at_least", "at_most", mode="before")
    @classmethod
    def _number_or_date(cls, bound: Any) -> Any:
        if bound is not None and not math.isfinite(as_either(bound)):
            raise ValueError(f"is {bound!r}, but should be a number, or a date such as 2020-01-31")
        return bound and (str(bound) if math.isnan(number := as_number(bound)) else number)

    @field_validator("one_of", mode="before")
    @classmethod
    def _dates_as_text(cls, wanted: Any) -> Any:
        return (listed := one_or_many(wanted)) and [str(each) if isinstance(each, date) else each for each in listed]

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        matches(pa.array([""], TEXT), pattern or "")  # Arrow's complaint is a ValueError
        return pattern

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        amounts = [self.top, self.documents, self.tokens]
        low, high = self._bounds
        for mistaken, cure in (
            (not self._reader and self.one_of is self.pattern is None, "needs a condition, such as at_least or top"),
            (amounts.count(None) < 2, "takes only one of top, documents and tokens"),
            (not any(amounts) and (self.lowest or self.gumbel or self.per), "needs top, documents or tokens as well"),
            (self.tokens and not self.tokenizer, "needs a tokenizer for its tokens, such as openai-community/gpt2"),
            (len({type(self.at_least), type(self.at_most)} - {type(None)}) > 1, "takes two numbers, or two dates"),
            (low is not None and high is not None and low > high, "has at_least above at_most. Swap them"),
        ):
            if mistaken:
                raise RecipeError(f"select {cure}.")
        self.models()
        return self

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        return {name: hub.placed(folder, value) if name == "tokenizer" else value for name, value in options.items()}

    @property
    def sees_corpus(self) -> bool:
        return bool(self.top or self.documents or self.tokens)

    @property
    def keeps_fixed_amount(self) -> bool:
        return bool(self.documents or self.tokens)

    @property
    def columns(self) -> Columns:
        tests: dict[str, Any] = {"value": self._reader, "listed": self.one_of, "matches": self.pattern is not None}
        tests |= {"draw": self.pareto, "tokens": self.tokens, "missing": True}
        return Columns(
            reads=(column_of(self.by), *["origin"] * bool(self.pareto), *["text"] * bool(self.tokens)),
            measures=[measure for measure, is_made in tests.items() if is_made],
            labels=("state",),
            consults=[column_of(self.per)] if self.per else (),
            findings="state",
        )

    @property
    def _bounds(self) -> tuple[float | None, float | None]:
        low, high = self.at_least, self.at_most
        return (
            as_date(low) if isinstance(low, str) else low,
            as_date(high, end_of_day=True) if isinstance(high, str) else high,
        )

    @property
    def _reader(self) -> Callable[[Any], float] | None:
        """Return the function that turns values into numbers, if any condition needs that."""
        if (bound := self.at_most if self.at_least is None else self.at_least) is not None:
            return as_date if isinstance(bound, str) else as_number
        return as_number if self.pareto else as_either if self.sees_corpus else None

    @cached_property
    def _counter(self) -> Tokenizer | None:
        return load(self.tokenizer, needs_end=False) if self.tokens and self.tokenizer else None

    def models(self) -> dict[str, str]:
        return {self._counter.name: self._counter.sha256} if self._counter else {}

    def identity(self) -> Any:
        return super().identity(), self._reader and self._reader.__name__

    def column_hint(self, column: str) -> str:
        return f" For a field of the record, write metadata.{column}."

    def compute(self, batch: Batch) -> Outputs:
        field, outputs = Values(batch[column_of(self.by)], self.by), dict[str, Any]()
        if self.one_of:
            outputs["listed"] = field.among(self.one_of)
        if self.pattern is not None:
            outputs["matches"] = field.matching(self.pattern)
        if self._reader:
            outputs["value"] = field.numbers(self._reader)
        if self.pareto:
            lomax = uniform_draws(batch["origin"], f"pareto {self.seed} {self.by}") ** (-1 / self.pareto) - 1
            outputs["draw"] = (outputs["value"] + lomax).round(9)
        if self._counter:
            outputs["tokens"] = np.diff(self._counter.encode(batch["text"])[1]) + 1.0  # with the end-of-text token
        missing = np.isnan(list(outputs.values())).any(axis=0)
        return {name: pa.array(measure, mask=np.isnan(measure)) for name, measure in outputs.items()} | {
            "missing": missing,
            "state": pa.array(_STATES, TEXT).take(np.where(field.absent, 1, 2 * missing)),
        }

    def limits(self) -> list[Limit]:
        (low, high), is_date = self._bounds, self._reader is as_date
        conditions = (
            (self.missing == "drop", Limit("missing", at_most=0, reason="no_value")),
            (low is not None, Limit("value", at_least=low, reason="too_low", option="at_least", is_date=is_date)),
            (high is not None, Limit("value", at_most=high, reason="too_high", option="at_most", is_date=is_date)),
            (self.one_of, Limit("listed", at_least=1, reason="not_listed")),
            (self.pattern is not None, Limit("matches", at_least=1, reason="no_match")),
            (self.pareto, Limit("draw", at_least=1, reason="not_drawn")),
        )
        return [condition for is_set, condition in conditions if is_set]

    def decide(self, dataset: Dataset) -> Decision:
        if self.per and set(dataset.collect(lambda shard: bool(pc.count(self._groups(shard)).as_py()))) == {False}:
            raise RecipeError(f'{self.label}.per is "{self.per}", which no document has. Check its name.')
        removed = ranked(dataset, self._enter, self._judge)[REMOVED]
        return Decision(removed, "not_drawn" if self.gumbel else "below_top", self.top or self.documents or self.tokens)

    def _groups(self, shard: ShardView) -> pa.Array | None:
        if self.per == "language":
            return languages_of(Batch(len(shard.documents), shard.column), SURE_ENOUGH)
        return Values(shard.column(column_of(self.per)), self.per).texts() if self.per else None

    def _enter(self, shard: ShardView) -> Entries:
        merit = shard.output("value").to_numpy(zero_copy_only=False) * (-1 if self.lowest else 1)
        drawn = uniform_draws(shard.column("origin"), f"order {self.seed} {self.by}")
        if self.gumbel:  # the top k of these are a draw without replacement (Kool et al. 2019)
            merit = merit / self.gumbel - np.log(-np.log(drawn))
        weights = shard.output("tokens").to_numpy().astype(np.int64) if self.tokens else None
        return Entries(-merit, drawn, self._groups(shard), weights)

    def _judge(self, standings: Standings) -> Emissions:
        if self.top:
            gone = (reached := standings.before / standings.totals) >= self.top
        else:
            gone = (reached := standings.before + standings.weights) > (self.documents or self.tokens or 0)
        yield REMOVED.emit(standings.numbers[gone], value=reached[gone].astype(float))

    def report(self, findings: Counter[str]) -> dict[str, Any]:
        # A mistyped field would let everything through. A score may be absent from all for want of a model.
        is_suspect = findings["unreadable"] or (findings["absent"] and column_of(self.by) in DOCUMENT_COLUMNS)
        if is_suspect and not findings["read"] and self.missing != "keep":
            fault = f"a value in {self.by}. Check its name"
            if findings["unreadable"]:
                kind = "date, year first," if self._reader is as_date else "number"
                fault = f"a {kind} in {self.by}. To select by date, write the bound as in 2020-01-31"
            raise RecipeError(f"{self.label}: no document has {fault}. To keep every document, set missing: keep.")
        return {state: findings[state] for state in _STATES}

    def notes(self, report: dict[str, Any]) -> list[str]:
        count = report["absent"] + report["unreadable"]
        note = f"{count:,} documents have no usable {self.by}, and stay. To remove them, set missing: drop."
        return [note] if count and self.missing is None else []
