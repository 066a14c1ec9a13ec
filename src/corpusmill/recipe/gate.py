"""Defines the recipe's `check` and `card` sections, which set the release check's waivers and the data card's text."""

import datetime
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, StringConstraints, field_validator

from corpusmill.recipe.entries import OptionError, Section, check_options

Item = Literal[
    "exact_duplicates", "near_duplicates", "quality", "personal_data", "validation",
    "tokens", "licences", "review", "metadata",
]  # fmt: skip
ITEMS: tuple[Item, ...] = get_args(Item)
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Gate(Section):
    title = "check"

    over_training: bool = Field(False, description="The model will go over these tokens repeatedly, on purpose.")
    waive: dict[Item, Words] = Field({}, description="Items that may fail, each with a reason that the card prints.")

    @field_validator("waive", mode="before")
    @classmethod
    def _have_reasons(cls, waive: Any) -> Any:
        if not isinstance(waive, Mapping):
            raise OptionError("waive takes a reason for each item, as in waive: {review: Read last month.}")
        check_options("waive", ITEMS, waive)
        for item, reason in waive.items():
            if not isinstance(reason, str) or not reason.strip():
                raise OptionError(f"the waiver of {item} needs a reason in words, which the card will print.", item)
        return waive


class Card(Section):
    title = "card"

    name: Words | None = Field(None, description="By default, made of the sources' names.")
    description: Words | None = None
    creator: Words | None = Field(None, description="The person or organization that publishes it.")
    url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = Field(None, description="Where it will stand.")
    published: datetime.date | None = None
    limits: tuple[Words, ...] = Field((), description="Known limits, besides those that the run finds.")
