"""Rates documents with the model that ships in the package, and removes junk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, field_validator, model_validator

from corpusmill.models.coverage import SURE_ENOUGH
from corpusmill.models.rating.model import RATER_BYTES, open_rating
from corpusmill.stages.base import Columns, Limit, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.languages import check_languages, languages_of
from corpusmill.stages.learned.scorer import Covering, by_language
from corpusmill.text.scanning.scan import scan

MAX_JUNK = 0.4
_SUSPECT = 0.25  # a probability of junk
_FEWEST_BYTES = 200  # of prose. In less, a stub or a short reply cannot be told from junk.


class Rating(Covering):
    """Rate English and Korean text from 0 to 5, and remove junk in these and 20 other languages.

    The model is built in, and runs on the CPU.
    """

    title = "rating"
    uses = Columns(
        reads=("text", "language", "kind", "metadata"),
        measures=("junk", "rating"),
        scores=("junk", "rating"),
        labels=("language",),
        findings="language",
    )

    max_junk: Share | dict[str, Share | None] | None = limit(
        MAX_JUNK,
        "Remove documents whose probability of being junk is higher. {ko: 0.8} sets it for one "
        "language, and null removes nothing.",
    )
    model: Path | None = Field(
        None, description="A file from `corpusmill train rating`. By default, the built-in model."
    )

    @field_validator("max_junk")
    @classmethod
    def _known_languages(cls, written: Any) -> Any:
        check_languages(written if isinstance(written, dict) else ())
        return written

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        open_rating(self.model)
        return self

    def models(self) -> dict[str, str]:
        return {(opened := open_rating(self.model)).path.name: opened.hash}

    def identity(self) -> Any:
        return open_rating(self.model).hash

    def memory(self) -> int:
        return RATER_BYTES * len(open_rating(self.model).scopes)

    def covers(self, language: str) -> bool:
        return open_rating(self.model).index_of(language) is not None

    def compute(self, batch: Batch) -> Outputs:
        model, texts, languages = open_rating(self.model), batch["text"], languages_of(batch, SURE_ENOUGH)
        raters, scores = np.full(len(batch), -1), np.full((3, len(batch)), np.nan)
        for language, rows in by_language(languages):
            raters[rows] = -1 if (index := model.index_of(language)) is None else index
        raters[batch.is_code] = -1
        for index in np.unique(raters[raters >= 0]).tolist():
            rows = np.flatnonzero(raters == index)
            scores[:, rows] = model.rater(index).score(texts if len(rows) == len(texts) else texts.take(rows))
        rating, junk, bytes_read = scores
        junk[(bytes_read < _FEWEST_BYTES) | batch.is_office] = np.nan  # forms and exams are not the web's junk
        # Code and TeX that nothing marks as such read like word salad. Only suspects are scanned, to save time.
        if len(suspects := np.flatnonzero(junk > _SUSPECT)):
            junk[suspects[scan(texts.take(suspects), prose_only=True).technical]] = np.nan
        published = {"rating": rating, "junk": junk}
        return {name: pa.array(each, mask=np.isnan(each)) for name, each in published.items()} | {"language": languages}

    def limits(self) -> list[Limit]:
        if not isinstance(self.max_junk, dict):
            return [Limit("junk", "junk", at_most=self.max_junk)]
        bounds = self._for_all(MAX_JUNK) | self.max_junk
        at_most = {language: bound for language, bound in bounds.items() if bound is not None}
        return [Limit("junk", "junk", at_most=at_most, by="language")]

    def entries_of(self, option: str) -> Mapping[str, Any] | None:
        if option != "max_junk" or isinstance(self.max_junk, dict):
            return super().entries_of(option)
        return {} if self.max_junk == MAX_JUNK else self._for_all(self.max_junk)

    def _for_all(self, bound: float | None) -> dict[str, float | None]:
        return {language: bound for scope in open_rating(self.model).scopes for language in scope.languages}
