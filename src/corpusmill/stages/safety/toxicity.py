"""Removes harmful pages by the density of weighted terms."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from corpusmill.models.language import UNKNOWN
from corpusmill.stages.base import Columns, Filter, Limit, Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.languages import languages_of
from corpusmill.stages.safety.term_lists import CATEGORIES, SECTIONS, Category, Hits, Terms, read_entries
from corpusmill.text.buffers import TEXT, matches, to_mask

BUILT_IN_LISTS = tuple(Path(__file__).with_name("terms") / f"{language}.txt" for language in ("en", "ko"))
PASSAGE = 4096  # bytes; within one, a term that occurs n times counts the root of n times
HINTS_PER_POINT = 2  # terms under weight 1 are ordinary words, which only add to what heavier ones show
HEAD_START = 600  # bytes added to each length, so that a short text needs more than its share
SPARING = 2.5  # so many points of spared terms in 1,000 bytes halve a score
Threshold = Annotated[float, Field(gt=0)]


class Toxicity(Filter):
    """Remove adult, gambling-spam, hateful, violent, extremist and self-harm-promoting pages, in English and Korean.

    A score is the weight of a category's terms in 1,000 bytes, lowered where the page reads as medicine, law, history
    or news. Code and other languages are kept with no score.
    """

    title = "toxicity"
    uses = Columns(
        reads=("text", "language", "kind"),
        measures=("toxicity", *CATEGORIES, "not_covered"),
        scores=("toxicity",),
        tallies=("not_covered",),
    )

    threshold: Threshold = limit(2.0, "A page goes if it scores more in any category. Lower removes more.")
    thresholds: dict[Category, Threshold] = limit({}, "Thresholds for single categories, such as {adult: 4}.")
    categories: tuple[Category, ...] = limit(CATEGORIES, "The categories that remove a page.", min_length=1)
    lists: tuple[Path, ...] = Field((), description="Your own files of terms, read after ours.")
    built_in: bool = Field(True, description="False uses only your lists.")
    languages: tuple[str, ...] = Field(("en", "ko"), min_length=1, description="The languages that the lists cover.")

    def compute(self, batch: Batch) -> Outputs:
        covered = to_mask(pc.is_in(languages_of(batch), pa.array([*self.languages, UNKNOWN], TEXT)))
        covered &= ~matches(batch["kind"], "^code$")
        paths = (*BUILT_IN_LISTS * self.built_in, *self.lists)
        terms, texts = _loaded(paths), batch["text"]
        scores = np.zeros((len(batch), len(CATEGORIES)))
        scores[covered] = _scores(terms.find(texts if covered.all() else texts.filter(covered)), terms.weights)
        measures = {"toxicity": scores.max(axis=1), **dict(zip(CATEGORIES, scores.T, strict=True))}
        return {name: pa.array(values, mask=~covered) for name, values in measures.items()} | {"not_covered": ~covered}

    def limits(self) -> list[Limit]:
        return [Limit(name, name, at_most=self.thresholds.get(name, self.threshold)) for name in self.categories]


def _scores(hits: Hits, weights: np.ndarray) -> np.ndarray:
    """A row for each document, and a column for each category."""
    passages = np.cumsum(np.diff(hits.documents, prepend=0) != 0) + np.cumsum(np.diff(hits.places // PASSAGE, prepend=0) != 0)
    _, firsts, repeats = np.unique(passages * len(weights) + hits.terms, return_index=True, return_counts=True)
    found = weights[hits.terms[firsts]]
    rows, sections = np.nonzero(found)
    cells, weight = (hits.documents[firsts][rows], sections), found[rows, sections]
    points = weight * np.sqrt(repeats[rows])
    marks, hints, heaviest = np.zeros((3, len(hits.sizes), len(SECTIONS)))
    np.add.at(marks, cells, points * (weight >= 1))
    np.add.at(hints, cells, points * (weight < 1))
    np.maximum.at(heaviest, cells, weight)
    per_point = 1000 / (hits.sizes[:, None] + HEAD_START)
    spared = (marks + hints)[:, [SECTIONS.index("spared")]] * per_point
    # The heaviest term is free once, so that no single word removes a page.
    evidence = np.maximum(marks + np.minimum(hints, HINTS_PER_POINT * marks) - heaviest, 0)
    return (evidence * per_point / (1 + (spared / SPARING) ** 2))[:, : len(CATEGORIES)].round(3)


@lru_cache(2)
def _loaded(paths: tuple[Path, ...]) -> Terms:
    return Terms([entry for path in paths for entry in read_entries(path)])
