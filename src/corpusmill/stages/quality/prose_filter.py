"""Defines the base class of the rule sets, whose limits follow a document's language and kind."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, ValidationInfo, field_serializer, field_validator

from corpusmill.stages.base import Columns, Filter, Limit, Outputs, Waiver, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.languages import languages_of
from corpusmill.text.buffers import TEXT
from corpusmill.text.scanning.scan import Scan

LANGUAGES = ("en", "ko", "ja", "zh")
# There is also "code", for sources of that kind, which no rule touches.
PROFILES = (*LANGUAGES, "other", "technical", "office")
PROFILES_FILE = Path(__file__).with_name("profiles.json")
READS = ("text", "language", "kind", "metadata")
# These find the menus and keyword lists of web pages, but forms, slides and speech look the same to them.
_ONLY_FOR_PAGES = ("min_prose_score", "max_words_per_sentence", "max_ellipsis_line_share", "max_ellipsis_share")


class Rule(NamedTuple):
    option: str  # min_<measure> or max_<measure>
    reason: str
    is_waivable: bool = True  # in a WaivableFilter

    @property
    def measure(self) -> str:
        return self.option[4:]


class ProseFilter(Filter):
    """A prose filter is a set of rules, each with an option whose default is the published limit.

    A number holds for every language, and null lifts the limit. A mapping such as {ko: 15} changes only the languages
    that it names.
    """

    audit_role = "quality_rules"
    table: ClassVar[Sequence[Rule]]

    rules: Literal["fitted", "published"] = Field(
        "fitted",
        description="`fitted` measures only the prose, and uses limits fitted to each language instead of the "
        "defaults shown here. `published` measures the whole text, and uses these defaults. Any limit "
        "can be set for one language, as in {ko: 15}, or turned off with null.",
    )

    @field_validator("*", mode="wrap")
    @classmethod
    def _by_language(cls, written: Any, check: Callable[[Any], Any], info: ValidationInfo) -> Any:
        """Let each rule's option be a mapping by language, whose values are checked as a single one would be."""
        if not (isinstance(written, Mapping) and any(rule.option == info.field_name for rule in cls.table)):
            return check(written)
        if unknown := [language for language in written if language not in PROFILES]:
            raise ValueError(f'names "{unknown[0]}", but limits can be set only for: {", ".join(PROFILES)}')
        return {language: check(value) for language, value in written.items()}

    @field_serializer("*", mode="wrap")
    def _as_written(self, value: Any, serialize: Callable[[Any], Any]) -> Any:
        return value if isinstance(value, dict) else serialize(value)

    def scan(self, batch: Batch) -> Scan:
        """Return the lines and tokens that the rules judge."""
        return batch.prose_scan if self.rules == "fitted" else batch.scan

    def measure(self, batch: Batch, profiles: pa.Array) -> Outputs:
        raise NotImplementedError

    def compute(self, batch: Batch) -> Outputs:
        profiles = _profiles(batch, self.scan(batch))
        return {"profile": profiles, **self.measure(batch, profiles)}

    def waiver(self, rule: Rule) -> Waiver | None:
        """Return what may spare a document the rule's limit."""
        return None

    def limits(self) -> list[Limit]:
        limits = []
        for rule in self.table:
            values = self._defaults(rule.option) | self._as_set(rule.option)
            bounds = {profile: value for profile, value in values.items() if value is not None}
            at_least, at_most = (bounds, None) if rule.option.startswith("min_") else (None, bounds)
            waiver = self.waiver(rule)
            limits.append(
                Limit(rule.measure, rule.reason, at_least, at_most, by="profile", option=rule.option, waiver=waiver)
            )
        return limits

    def _defaults(self, option: str) -> dict[str, Any]:
        """Return the limit of each profile that the option does not name."""
        if self.rules == "fitted":
            return _fitted()[self.built_in_base().title][option]
        return dict.fromkeys(PROFILES, type(self).model_fields[option].default)

    def entries_of(self, option: str) -> Mapping[str, Any] | None:
        is_rule = any(rule.option == option for rule in self.table)
        return self._as_set(option) if is_rule else super().entries_of(option)

    def _as_set(self, option: str) -> dict[str, Any]:
        """Return the limit of each profile that the option names."""
        value = getattr(self, option) if option in self.model_fields_set else {}
        return value if isinstance(value, dict) else dict.fromkeys(PROFILES, value)

    def written_options(self) -> dict[str, Any]:
        left_to_profiles = {rule.option for rule in self.table} - self.model_fields_set
        return self.model_dump(mode="json", exclude=left_to_profiles if self.rules == "fitted" else set())


class WaivableFilter(ProseFilter):
    """A waivable filter has rules that only guess at quality, so that a good rating may overrule them."""

    waive_from: float | None = limit(
        None,
        "Skip the fitted limits for documents whose `rating` is at least this. It needs the `rating` "
        "stage earlier. Limits on repetition and sentence length, and any that you set, still apply.",
        ge=0,
        le=5,
    )

    @property
    def columns(self) -> Columns:
        if self.waive_from is None:
            return self.uses
        return replace(self.uses, reads=(*self.uses.reads, "rating", "junk"), measures=(*self.uses.measures, "rating"))

    def identity(self) -> Any:
        return super().identity(), self.waive_from is None

    def column_hint(self, column: str) -> str:
        return " Put the stage `rating` before it, or remove waive_from."

    def compute(self, batch: Batch) -> Outputs:
        if self.waive_from is None:
            return super().compute(batch)
        # A text that is too short for a junk score is too short for its rating to be trusted.
        return super().compute(batch) | {"rating": pc.if_else(batch["junk"].is_valid(), batch["rating"], None)}

    def waiver(self, rule: Rule) -> Waiver | None:
        if self.waive_from is None or self.rules != "fitted" or not rule.is_waivable:
            return None
        unset = tuple(profile for profile in PROFILES if profile not in self._as_set(rule.option))
        return Waiver("rating", self.waive_from, "profile", unset)


def measures_of(table: Sequence[Rule]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(rule.measure for rule in table))


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1)


@cache
def _fitted() -> dict[str, dict[str, dict[str, float]]]:
    """Return the fitted limits. Office files and subtitles get those that suit any language."""
    fitted = json.loads(PROFILES_FILE.read_bytes())
    for option, limits in (rule for rules in fitted.values() for rule in rules.items()):
        if "other" in limits and option not in _ONLY_FOR_PAGES:
            limits["office"] = limits["other"]
    return fitted


def _profiles(batch: Batch, scan: Scan) -> pa.Array:
    index = pc.index_in(languages_of(batch), pa.array(LANGUAGES, TEXT)).fill_null(PROFILES.index("other")).to_numpy()
    index = np.where(batch.is_office, PROFILES.index("office"), index)
    index = np.where(scan.technical, PROFILES.index("technical"), index)
    index = np.where(batch.is_code, len(PROFILES), index)
    return pa.array((*PROFILES, "code"), TEXT).take(index)
