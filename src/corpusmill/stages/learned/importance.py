"""Computes importance weights toward a target corpus (DSIR, Xie et al. 2023)."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, field_validator, model_validator

from corpusmill.formats.files import find_files, without_credentials
from corpusmill.formats.paths import placed_unless_url
from corpusmill.keys import digest
from corpusmill.models.coverage import SURE_ENOUGH, covers, main_languages
from corpusmill.models.sample import document_paths, read_sample, training_files
from corpusmill.stages.base import Columns, Outputs, limit, one_or_many
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import REMOVED, ROW_BITS, Channel
from corpusmill.stages.corpus import Dataset, Decision, Emissions, ShardView
from corpusmill.stages.languages import languages_of
from corpusmill.stages.learned.scorer import Covering, by_language
from corpusmill.text.scoring.features import WEIGHT, bucket_counts, margins, sliced_features

_BUCKETS = 10_000
_TARGET_BYTES = 50_000_000
_SHARDS_COUNTED = 64  # about 250 MB of text
_WEIGHTS = Channel("weights", ["importance"], "document")


class _Target(NamedTuple):
    counts: np.ndarray
    languages: tuple[str, ...]


class Importance(Covering):
    """Score how much more typical each document is of a target corpus than of this one (DSIR).

    Add `select` after it to keep the best.
    """

    title = "importance"
    uses = Columns(
        ("text", "language"), labels=("language",), findings="language", decided={"importance": pa.float64()}
    )

    target: tuple[str, ...] = Field(
        min_length=1, description="Examples of the text that you want: files, folders or a run's output."
    )
    text_field: str = Field("text", description="The field that holds the text in the target's records.")
    min_pieces: int = limit(
        0,
        "Remove documents with fewer words and signs (in Korean, syllables), whose scores say little. DSIR uses 100.",
        ge=0,
    )

    @field_validator("target", mode="before")
    @classmethod
    def _as_texts(cls, target: Any) -> Any:
        return [str(path) if isinstance(path, Path) else path for path in one_or_many(target) or ()]

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        self._target()
        return self

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        def placed(path: Any) -> Any:
            return placed_unless_url(folder, path) if isinstance(path, str) else path

        written = options.get("target")
        return options | {"target": list(map(placed, cls._as_texts(written)))} if written else options

    def written_options(self) -> dict[str, Any]:
        return super().written_options() | {"target": list(map(without_credentials, self.target))}

    @property
    def sees_corpus(self) -> bool:
        return True

    def models(self) -> dict[str, str]:
        counts, languages = self._target()
        return {"target": digest(counts.tolist(), languages)}

    def covers(self, language: str) -> bool:
        return covers(self._target().languages, language)

    def compute(self, batch: Batch) -> Outputs:
        return {"language": languages_of(batch, SURE_ENOUGH)}

    def decide(self, dataset: Dataset) -> Decision:
        wanted, languages = self._target()
        shards = [number for number in dataset.collect(partial(_number_if_covered, languages)) if number is not None]
        counted = frozenset(shards[:: len(shards) // _SHARDS_COUNTED + 1])
        found = np.ones(_BUCKETS) + sum(dataset.collect(partial(_count, languages, counted)))
        raw, table = found / found.sum(), np.zeros((_BUCKETS, 2), np.float32)
        # Smoothed toward the corpus, so that a feature which a small target happens to lack does not decide alone.
        table[:, WEIGHT] = np.log((wanted + _BUCKETS * raw) / (wanted.sum() + _BUCKETS) / raw)
        sent = dataset.map(partial(self._weigh, languages, table))
        return Decision(sent[REMOVED], "too_short", self.min_pieces, sent[_WEIGHTS])

    def _weigh(self, languages: tuple[str, ...], table: np.ndarray, shard: ShardView) -> Emissions:
        if not len(numbers := _covered(languages, shard)):
            return
        parts = sliced_features(shard.column("text", numbers), _BUCKETS, distinct=False)
        weights, pieces = np.hstack([(margins(found, table), np.diff(found.bounds) // 2) for found in parts])
        short = pieces < self.min_pieces
        yield _WEIGHTS.emit(numbers, importance=weights.round(4))
        yield REMOVED.emit(numbers[short], value=pieces[short])

    def _target(self) -> _Target:
        stamps = tuple(file.stamp for file in find_files(document_paths(self.target), Path()))
        return (_read_target if all(stamps) else _read_target.__wrapped__)(self.target, self.text_field, stamps)


@lru_cache(8)
def _read_target(paths: tuple[str, ...], text_field: str, stamps: tuple[str | None, ...]) -> _Target:
    texts = read_sample(training_files(paths, text_field), text_field, _TARGET_BYTES).texts
    return _Target(bucket_counts(texts, _BUCKETS), main_languages(texts))


def _covered(languages: tuple[str, ...], shard: ShardView) -> np.ndarray:
    chosen = np.zeros(len(shard.documents), bool)
    for language, rows in by_language(shard.output("language")):
        chosen[rows] = covers(languages, language)
    return shard.documents[chosen]


def _number_if_covered(languages: tuple[str, ...], shard: ShardView) -> int | None:
    return int(shard.documents[0] >> ROW_BITS) if len(_covered(languages, shard)) else None


def _count(languages: tuple[str, ...], counted: frozenset[int], shard: ShardView) -> np.ndarray | int:
    if shard.documents[0] >> ROW_BITS not in counted:
        return 0
    return bucket_counts(shard.column("text", _covered(languages, shard)), _BUCKETS)
