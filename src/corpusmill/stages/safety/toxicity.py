"""Removes harmful pages by the density of weighted terms."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator

from corpusmill.formats.paths import files_under
from corpusmill.models.coverage import SURE_ENOUGH
from corpusmill.models.language import UNKNOWN
from corpusmill.stages.base import Columns, Limit, Outputs, limit, one_or_many
from corpusmill.stages.batch import Batch
from corpusmill.stages.languages import check_languages, languages_of
from corpusmill.stages.safety.list_files import ListFilter, Paths, Stamp, stamps
from corpusmill.stages.safety.term_lists import (
    BUILT_IN_LISTS,
    CATEGORIES,
    SECTIONS,
    Category,
    Hits,
    Terms,
    built_in_terms,
    read_entries,
)
from corpusmill.text.buffers import TEXT, matches, overlay, to_mask

# The points in 1,000 bytes that make a score of 1. Ordinary pages hardly ever use adult terms twice.
_SCALE = np.array([{"adult": 0.8, "gambling": 4.5, "hate": 2.5}.get(category, 1.5) for category in CATEGORIES])
_SPAM = SECTIONS.index("adult"), SECTIONS.index("gambling")
_PASSAGE = 4096  # bytes; within one, repeats of a term count for less
_HINTS_PER_POINT = 2  # terms under weight 1 are ordinary words, which only add to what heavier ones show
# Most of our terms have an innocent sense too, so it takes one of the heaviest, or two different ones.
_LEAST_BREADTH = np.array([0 if section == "custom" else 4 for section in SECTIONS])
_FAINT, _STUFFED = 0.55, 8  # toward that, a lighter term counts nothing, and one with so many repeats twice
_HEAD_START = 600  # bytes added to each length, so that a short text needs more than its share
_SPARING = 2.5  # so many points of spared terms in 1,000 bytes halve a score
_OPENING = 400  # bytes
_PLAINLY = {
    "en": r"(?s)(?: (?:the|and|that|with|you|this|from|which|have) .*){3}",
    "ko": r"(?s)(?:[\xEA-\xED].*){40}",
}

Threshold = Annotated[float, Field(gt=0)]


class Toxicity(ListFilter):
    """Remove adult, gambling-spam, hateful, violent, extremist and self-harm-promoting pages, in English and Korean.

    Each category's score is the density of its weighted terms. Medical, legal, historical and news vocabulary lowers
    the scores. Code and other languages are kept, with no score.
    """

    title = "toxicity"
    uses = Columns(
        reads=("text", "language", "kind"),
        measures=("toxicity", *CATEGORIES, "not_covered"),
        scores=("toxicity",),
        tallies=("not_covered",),
    )

    threshold: Threshold = limit(1.0, "Remove documents that score higher in any category. A lower value removes more.")
    thresholds: dict[Category, Threshold] = limit({}, "Overrides `threshold` for single categories, as in {adult: 3}.")
    categories: Annotated[tuple[Category, ...], BeforeValidator(one_or_many)] = limit(
        CATEGORIES, "The categories for which a document is removed.", min_length=1
    )
    lists: Paths = Field(
        (), description="Your own term lists, as files or folders. Their weights override the built-in ones."
    )
    built_in: bool = Field(True, description="Use the built-in term lists. With false, only `lists` is used.")
    languages: Annotated[tuple[str, ...], BeforeValidator(one_or_many)] = Field(
        ("en", "ko"), min_length=1, description="The languages to score. Add one if your own lists cover it."
    )

    @field_validator("lists")
    @classmethod
    def _can_be_read(cls, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        for file in (file for path in paths for file in files_under(path)):
            read_entries(file)
        return paths

    @field_validator("built_in")
    @classmethod
    def _leaves_a_list(cls, built_in: bool, info: ValidationInfo) -> bool:
        if not built_in and info.data.get("lists") == ():
            raise ValueError("is false, so there are no terms. Name your own under lists")
        return built_in

    @field_validator("languages")
    @classmethod
    def _are_known(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        check_languages(codes)
        return codes

    def source_files(self) -> list[Path]:
        return [file for path in (*[BUILT_IN_LISTS] * self.built_in, *self.lists) for file in files_under(path)]

    def compute(self, batch: Batch) -> Outputs:
        covered = to_mask(pc.is_in(_languages(batch), pa.array([*self.languages, UNKNOWN], TEXT)))
        covered = covered & ~batch.is_code
        terms, texts = _loaded(stamps(self.source_files())) if self.lists else built_in_terms(), batch["text"]
        scores = np.zeros((len(batch), len(CATEGORIES)))
        scores[covered] = _scores(terms.find(texts if covered.all() else texts.filter(covered)), terms.weights)
        measures: dict[str, np.ndarray] = {"toxicity": scores.max(axis=1)}
        measures.update(zip(CATEGORIES, scores.T, strict=True))
        return {name: pa.array(values, mask=~covered) for name, values in measures.items()} | {"not_covered": ~covered}

    def limits(self) -> list[Limit]:
        return [
            Limit(name, name, at_most=self.thresholds.get(name, self.threshold), option=f"thresholds.{name}")
            for name in self.categories
        ]


def _languages(batch: Batch) -> pa.Array:
    """Return each document's language. Plain cases skip the language model, which costs as much as the scoring."""
    known = batch["language"].cast(TEXT)
    openings = pc.binary_slice(batch["text"].cast(pa.large_binary()), 0, _OPENING)
    for code, pattern in _PLAINLY.items():
        if known.null_count:
            known = overlay(known, pc.if_else(matches(openings, pattern), pa.scalar(code, TEXT), None))
    return languages_of(Batch(len(batch), lambda name: known if name == "language" else batch[name]), SURE_ENOUGH)


def _scores(hits: Hits, weights: np.ndarray) -> np.ndarray:
    """Return the scores, with a row for each document and a column for each category."""
    passages = np.cumsum(hits.sizes // _PASSAGE + 1)[hits.documents] - hits.places // _PASSAGE
    _, firsts, repeats = np.unique(passages * len(weights) + hits.terms, return_index=True, return_counts=True)
    found = weights[hits.terms[firsts]]
    rows, sections = np.nonzero(found)
    cells, weight = (hits.documents[firsts][rows], sections), found[rows, sections]
    # Spam repeats its keywords, often within stolen news, while an article about a slur must repeat the slur.
    is_spam = np.isin(sections, _SPAM)
    points = weight * repeats[rows] ** np.where(is_spam, np.minimum(0.5 + weight / 12, 1), 0.5)
    marks, hints, heaviest = np.zeros((3, len(hits.sizes), len(SECTIONS)))
    np.add.at(marks, cells, points * (weight >= 1))
    np.add.at(hints, cells, points * (weight < 1))
    np.maximum.at(heaviest, cells, weight)
    per_point = 1000 / (hits.sizes[:, None] + _HEAD_START)
    spared = (marks + hints)[:, [SECTIONS.index("spared")]] * per_point
    # The heaviest term is free once, so that no single word removes a page.
    density = (marks + np.minimum(hints, _HINTS_PER_POINT * marks) - heaviest).clip(0) * per_point
    density *= _breadth(hits, weights) >= _LEAST_BREADTH
    return (density[:, : len(CATEGORIES)] / _SCALE / (1 + (spared / _SPARING) ** 2)).round(3)


def _breadth(hits: Hits, weights: np.ndarray) -> np.ndarray:
    """Return the weights of each document's distinct terms."""
    pairs, repeats = np.unique(hits.documents * len(weights) + hits.terms, return_counts=True)
    documents, terms = np.divmod(pairs, len(weights))
    found = (weights * (weights >= _FAINT))[terms] * (1 + (repeats[:, None] >= _STUFFED))
    return np.stack([np.bincount(documents, own, len(hits.sizes)) for own in found.T], axis=1)


@lru_cache(2)
def _loaded(files: tuple[Stamp, ...]) -> Terms:
    return Terms([entry for path, *_ in files for entry in read_entries(path)])
