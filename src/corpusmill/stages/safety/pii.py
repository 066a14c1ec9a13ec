"""Masks personal data."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field, field_validator

from corpusmill.models import hub
from corpusmill.models.coverage import SURE_ENOUGH, covers
from corpusmill.models.names import find_names, person_labels
from corpusmill.stages.base import Columns, Outputs, Transform
from corpusmill.stages.batch import Batch
from corpusmill.stages.languages import check_languages, languages_of
from corpusmill.text.buffers import TEXT, overlay, scatter
from corpusmill.text.masking import COUNTED, KINDS, Kind, mask, mask_json

_MASKED = ("text", "url", "metadata")


class Pii(Transform):
    """Replace personal data in the text, URL and metadata with typed placeholders such as <RRN>."""

    title = "pii"
    audit_role = "masking"
    pseudonymizes = True

    kinds: tuple[Kind, ...] = Field(KINDS, min_length=1, description="The kinds of personal data to mask.")
    names: str | dict[str, str] | None = Field(
        None,
        description="Also mask people's names, with this Hugging Face NER model, or with one for each language, as "
        "in {en: ..., ko: ...}.",
    )

    @field_validator("names")
    @classmethod
    def _find_people(cls, names: str | dict[str, str] | None) -> str | dict[str, str] | None:
        check_languages(names if isinstance(names, dict) else ())
        for model in _each_model(names):
            person_labels(model)
        return names

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        if isinstance(names := options.get("names"), dict):
            return options | {"names": {language: hub.placed(folder, model) for language, model in names.items()}}
        return options | {"names": hub.placed(folder, names)} if names else options

    @property
    def columns(self) -> Columns:
        counted = (*COUNTED, "names_not_covered") if self.names else KINDS
        reads = (*_MASKED, "language", "kind") if self.names else _MASKED
        return Columns(reads=reads, edits=_MASKED, measures=counted, tallies=counted)

    @property
    def wants_gpu(self) -> bool:
        return bool(self.names)

    @property
    def name_models(self) -> list[str]:
        return _each_model(self.names)

    def models(self) -> dict[str, str]:
        return {name: hash for model in _each_model(self.names) for name, hash in hub.model_hash(model).items()}

    def memory(self) -> int:
        return sum(map(hub.memory, _each_model(self.names)))

    def compute(self, batch: Batch) -> Outputs:
        models, counts = self._model_of_each(batch), np.zeros((len(batch), len(COUNTED)), np.int64)
        outputs: Outputs = dict.fromkeys(_MASKED, pa.nulls(len(batch), TEXT))
        for model in dict.fromkeys(models.tolist()):
            rows = np.flatnonzero(models == model)
            for name in _MASKED:
                values = batch[name] if len(rows) == len(batch) else batch[name].take(rows)
                finder = partial(find_names, model) if model and name != "url" else None
                result = (mask_json if name == "metadata" else mask)(values, self.kinds, finder)
                outputs[name] = overlay(scatter(result.edits, rows, len(batch)), outputs[name])
                counts[rows] += result.counts
        counted = dict(zip(COUNTED, counts.T, strict=True)) | {"names_not_covered": models == ""}
        return outputs | {name: counted[name] for name in self.columns.measures}

    def _model_of_each(self, batch: Batch) -> np.ndarray:
        """Return each document's NER model, or "" if none covers it. Code has none, so it keeps its identifiers."""
        if not self.names:
            return np.full(len(batch), "")
        languages = languages_of(batch, SURE_ENOUGH).to_pylist()
        if isinstance(self.names, dict):
            models = [self.names.get(language, "") for language in languages]
        else:
            known = hub.languages(self.names)
            models = [self.names if covers(known, language) else "" for language in languages]
        return np.where(batch.is_code, "", models)


def _each_model(names: str | dict[str, str] | None) -> list[str]:
    return list(dict.fromkeys(names.values() if isinstance(names, dict) else [names] if names else []))
