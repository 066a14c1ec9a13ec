"""Defines what the scorers share: a model for each language, and a count of the documents that none covers."""

import posixpath
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field, field_validator

from corpusmill.errors import RecipeError
from corpusmill.formats.paths import placed
from corpusmill.models.coverage import SURE_ENOUGH, covers
from corpusmill.models.model_files import Model, finite
from corpusmill.stages.base import Columns, Filter, Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.languages import check_languages, languages_of

ANY_LANGUAGE = "any"


def check_band(stage: Filter, low: str, high: str) -> None:
    bounds = getattr(stage, low), getattr(stage, high)
    if all(isinstance(bound, float) for bound in bounds) and bounds[0] > bounds[1]:
        raise RecipeError(f"{stage.title}.{low} is above {high}, so nothing could stay. Swap them.")


def by_language(languages: pa.Array) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each language with its rows."""
    encoded = languages.dictionary_encode()
    numbers = encoded.indices.to_numpy()
    return ((name, np.flatnonzero(numbers == k)) for k, name in enumerate(encoded.dictionary.to_pylist()))


class Covering(Filter):
    """A stage that scores only some languages, and reports how many documents in the others have no score."""

    audit_role = "quality_score"

    def covers(self, language: str) -> bool:
        raise NotImplementedError

    def report(self, findings: Counter[str]) -> dict[str, Any]:
        unscored = {language: count for language, count in findings.most_common() if not self.covers(language)}
        return {"covered": findings.total() - sum(unscored.values()), "unscored": unscored}

    def notes(self, report: dict[str, Any]) -> list[str]:
        listed = ", ".join(f"{language} {count:,}" for language, count in list(report["unscored"].items())[:5])
        total = sum(report["unscored"].values())
        return [f"{total:,} documents got no score, as no model covers their language ({listed})."] * bool(total)


class Scorer(Covering):
    """A scorer runs a model, and publishes a score that has the stage's own name."""

    model: str | dict[str, str] = Field(
        min_length=1, description="A model, or one for each language, as in {ko: ..., en: ..., any: ...}."
    )

    @field_validator("model", mode="before")
    @classmethod
    def _as_text(cls, model: Any) -> Any:
        if not isinstance(model, dict):
            return str(model) if isinstance(model, Path) else model
        check_languages(model.keys() - {ANY_LANGUAGE})
        return {code: cls._as_text(each) for code, each in model.items()}

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        def each_placed(model: Any) -> Any:
            if isinstance(model, dict):
                return {code: each_placed(each) for code, each in model.items()}
            return cls.placed_model(folder, model) if model and isinstance(model, str | Path) else model

        return options | {"model": each_placed(options["model"])} if "model" in options else options

    @classmethod
    def placed_model(cls, folder: Path, model: str | Path) -> str:
        return str(placed(folder, model))

    def open(self, model: str) -> Model:
        raise NotImplementedError

    @property
    def columns(self) -> Columns:
        score = (self.title,)
        return Columns(("text", "language"), measures=score, scores=score, labels=("language",), findings="language")

    def opened(self) -> dict[str, Model]:
        written = [self.model] if isinstance(self.model, str) else self.model.values()
        return {model: self.open(model) for model in written}

    def memory(self) -> int:
        return sum(model.memory for model in self.opened().values())

    def models(self) -> dict[str, str]:
        written = self.model if isinstance(self.model, dict) else {"": self.model}
        return {posixpath.join(code, Path(model).name): self.open(model).hash for code, model in written.items()}

    def covers(self, language: str) -> bool:
        return self._model_for(language) is not None

    def _model_for(self, language: str) -> str | None:
        if isinstance(self.model, dict):
            return self.model.get(language, self.model.get(ANY_LANGUAGE))
        return self.model if covers(self.open(self.model).languages, language) else None

    def compute(self, batch: Batch) -> Outputs:
        texts, scores, shares = batch["text"], np.full(len(batch), np.nan), dict[str, list[np.ndarray]]()
        languages = languages_of(batch, SURE_ENOUGH)
        for language, rows in by_language(languages):
            if model := self._model_for(language):
                shares.setdefault(model, []).append(rows)
        for model, parts in shares.items():
            rows = np.sort(np.concatenate(parts))
            found = self.open(model).score(texts if len(rows) == len(texts) else texts.take(rows))
            scores[rows] = finite(found, model)
        return {self.title: pa.array(scores, mask=np.isnan(scores)), "language": languages}
