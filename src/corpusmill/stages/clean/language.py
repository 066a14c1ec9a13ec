"""Labels each document's language."""

from typing import Any

from pydantic import Field, field_validator

from corpusmill.models.language import identify, model_hash
from corpusmill.stages.base import Columns, Filter, Limit, Outputs, Share, limit, one_or_many
from corpusmill.stages.batch import Batch
from corpusmill.stages.languages import check_languages


class Language(Filter):
    """Label the language. Uncertain text is labelled `und`, and goes only if `keep` leaves it out."""

    title = "language"
    uses = Columns(edits=("language",), measures=("language_score",), labels=("language",), scores=("language_score",))

    keep: tuple[str, ...] | None = limit(None, "Codes such as [ko, en]. By default all languages stay.", min_length=1)
    threshold: Share = Field(0.15, description="Below this probability the label is und.")
    thresholds: dict[str, Share] = Field({}, description="Thresholds for single languages, such as {ko: 0.8}.")

    _listed = field_validator("keep", mode="before")(one_or_many)

    @field_validator("keep", "thresholds")
    @classmethod
    def _are_known(cls, codes: Any) -> Any:
        check_languages(codes or ())
        return codes

    def compute(self, batch: Batch) -> Outputs:
        label, score = identify(batch["text"], self.threshold, self.thresholds)
        return {"language": label, "language_score": score}

    def models(self) -> dict[str, str]:
        return model_hash()

    def limits(self) -> list[Limit]:
        return [] if self.keep is None else [Limit("language", one_of=self.keep, reason="other_language")]
