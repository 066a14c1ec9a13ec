"""Which languages a model has seen, and which language a document is in."""

import numpy as np
import pyarrow as pa

from corpusmill.models.language import UNKNOWN, identify
from corpusmill.text.buffers import TEXT, overlay, scatter

SURE_ENOUGH = 0.3
_SMALLEST_SHARE, _TEXTS_ASKED = 0.01, 1000


def languages_of(texts: pa.Array, labelled: pa.Array) -> pa.Array:
    """The label where there is one. Other texts are identified, so that a recipe with no `language` does no harm."""
    rows = np.flatnonzero(labelled.is_null())
    if not len(rows):
        return labelled
    label, probability = identify(texts if len(rows) == len(texts) else texts.take(rows))
    found = pa.array(np.where(probability >= SURE_ENOUGH, label, UNKNOWN).tolist(), TEXT)
    return overlay(labelled.cast(TEXT), scatter(found, rows, len(texts)))


def main_languages(texts: pa.Array) -> tuple[str, ...]:
    """Those of enough texts to have taught a model something. Empty if none can be told, which means any."""
    some = texts[:: -(-len(texts) // _TEXTS_ASKED)]
    names, counts = np.unique(languages_of(some, pa.nulls(len(some))).to_pylist(), return_counts=True)
    return tuple(name for name in names[counts >= _SMALLEST_SHARE * len(some)].tolist() if name != UNKNOWN)


def covers(languages: tuple[str, ...], language: str) -> bool:
    """Text of no clear language is often the junk that a model is there to find."""
    return not languages or language in (*languages, UNKNOWN)
