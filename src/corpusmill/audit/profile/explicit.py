"""Finds the quoted documents that the report folds away, since it is mailed to people who expect no such text."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from corpusmill.audit.profile.model import Marked, RunProfile
from corpusmill.stages.safety.term_lists import SECTIONS, built_in_terms
from corpusmill.text.buffers import TEXT

_CATEGORIES = ("adult", "hate")
_LEAST_WEIGHT = 1  # of a text's distinct terms. A needless fold costs one click, so this is far below `toxicity`'s bar.


def explicit_ids(profile: RunProfile) -> Iterator[list[str]]:
    """Yield one list: the ids of the quoted documents that have adult or hateful terms, or were removed for them."""
    examples = [
        *(example for rule in profile.dropped for example in rule.examples),
        *(example for histogram in profile.histograms for example in (*histogram.inside, *histogram.outside)),
        *(example for hit in profile.hits for example in hit.examples),
        *(cluster.twin for cluster in profile.clusters),
    ]
    quoted = [
        *((example.id, f"{example.url or ''} {example.text}") for example in examples),
        *((edit.id, _joined(edit.differences)) for edits in profile.edits.values() for edit in edits),
        *((copy.id, _joined(copy.differences)) for cluster in profile.clusters for copy in cluster.copies),
    ]
    found = {id for (id, _), flag in zip(quoted, is_explicit([text for _, text in quoted]), strict=True) if flag}
    found.update(example.id for example in examples if example.reason in _CATEGORIES)
    yield sorted(found)


def is_explicit(texts: list[str]) -> np.ndarray:
    """Return whether each text has enough of the built-in adult and hateful terms to warn of it."""
    if not texts:
        return np.zeros(0, bool)
    terms = built_in_terms((*_CATEGORIES, "ignore"))
    hits, weights = terms.find(pa.array(texts, TEXT)), terms.weights[:, list(map(SECTIONS.index, _CATEGORIES))]
    documents, found = np.divmod(np.unique(hits.documents * len(weights) + hits.terms), len(weights))
    return np.bincount(documents, weights.max(axis=1)[found], len(texts)) >= _LEAST_WEIGHT


def _joined(runs: Marked) -> str:
    return " ".join(text for _, text in runs)
