"""Labels each document's language."""

from pathlib import Path
from typing import Any

from pydantic import Field, ValidationInfo, field_validator

from corpusmill.models.fasttext_language import open_languages
from corpusmill.models.language import identify, labels, model_hash
from corpusmill.models.model_files import files_hash
from corpusmill.stages.base import Columns, Filter, Limit, Outputs, Share, limit, one_or_many
from corpusmill.stages.batch import Batch
from corpusmill.stages.languages import check_languages


class Language(Filter):
    """Identify each document's language, and optionally keep only some languages.

    A document gets the code `und` (undetermined) if the model is unsure or does not know its script.
    """

    title = "language"
    uses = Columns(edits=("language",), measures=("language_score",), labels=("language",), scores=("language_score",))

    model: Path | None = Field(
        None, description="A fastText file, such as GlotLID, to use instead of the built-in model."
    )
    keep: tuple[str, ...] | None = limit(
        None, "The language codes to keep, such as [ko, en]. By default, all are kept.", min_length=1
    )
    threshold: Share = Field(
        0.15, description="If the best language's probability is lower than this, the label is `und`."
    )
    thresholds: dict[str, Share] = Field({}, description="Overrides `threshold` for single languages, as in {ko: 0.8}.")

    _listed = field_validator("keep", mode="before")(one_or_many)

    @field_validator("model")
    @classmethod
    def _loads(cls, model: Path | None) -> Path | None:
        if model:
            open_languages(model)
        return model

    @field_validator("keep", "thresholds")
    @classmethod
    def _are_known(cls, codes: Any, info: ValidationInfo) -> Any:
        model = info.data.get("model")
        check_languages(codes or (), open_languages(model).labels if model else labels)
        return codes

    def compute(self, batch: Batch) -> Outputs:
        run = open_languages(self.model).identify if self.model else identify
        label, score = run(batch["text"], self.threshold, self.thresholds)
        return {"language": label, "language_score": score}

    def models(self) -> dict[str, str]:
        return {self.model.name: files_hash([self.model])} if self.model else model_hash()

    def memory(self) -> int:
        return self.model.stat().st_size if self.model else 0

    @property
    def chooses_languages(self) -> bool:
        return True

    def limits(self) -> list[Limit]:
        return [] if self.keep is None else [Limit("language", one_of=self.keep, reason="other_language")]
