"""Each document's language, for stages that must work whether or not `language` came first."""

import numpy as np
import pyarrow as pa

from corpusmill.models.language import UNKNOWN, identify
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT, overlay, scatter


def languages_of(batch: Batch, sure_from: float = 0) -> pa.Array:
    """A guess that is less likely than `sure_from` is und."""
    languages = batch["language"]
    if not languages.null_count:
        return languages
    rows, texts = np.flatnonzero(languages.is_null()), batch["text"]
    label, probability = identify(texts if len(rows) == len(texts) else texts.take(rows))
    found = np.where(probability >= sure_from, label, UNKNOWN)
    return overlay(scatter(pa.array(found.tolist(), TEXT), rows, len(batch)), languages)
