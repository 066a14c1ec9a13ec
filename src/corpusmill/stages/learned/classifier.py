"""Scores documents with a trained classifier."""

from pathlib import Path
from typing import Self

from pydantic import ConfigDict, Field, model_validator

from corpusmill.models import hub
from corpusmill.models.classifiers import open_classifier
from corpusmill.models.model_files import Model
from corpusmill.stages.base import Limit, limit
from corpusmill.stages.learned.scorer import Scorer, check_band


class Classifier(Scorer):
    """Score documents with a classifier, and optionally remove them by that score.

    The model is a file from `corpusmill train classifier`, a fastText file, or a Hugging Face name or folder.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    title = "classifier"

    positive: str | None = Field(
        None, description="The label whose probability is the score, if the model has several."
    )
    min_score: float | None = limit(None, "Remove documents that score lower. By default, none is removed.")
    max_score: float | None = limit(None, "Remove documents that score higher.")

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        check_band(self, "min_score", "max_score")
        self.opened()
        return self

    @classmethod
    def placed_model(cls, folder: Path, model: str | Path) -> str:
        return str(hub.placed(folder, model))

    @property
    def wants_gpu(self) -> bool:
        return any(not Path(model).is_file() for model in self.opened())

    def open(self, model: str) -> Model:
        return open_classifier(model, self.positive)

    def limits(self) -> list[Limit]:
        return [
            Limit(self.title, at_least=self.min_score, reason="low_score"),
            Limit(self.title, at_most=self.max_score, reason="high_score"),
        ]
