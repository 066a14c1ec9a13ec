"""Each document's language, for stages that must work whether or not `language` came first."""

import numpy as np
import pyarrow as pa

from corpusmill.models.language import identify
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT, overlay, scatter


def languages_of(batch: Batch) -> pa.Array:
    languages = batch["language"]
    if not languages.null_count:
        return languages
    rows, texts = np.flatnonzero(languages.is_null()), batch["text"]
    found = identify(texts if len(rows) == len(texts) else texts.take(rows))[0]
    return overlay(scatter(pa.array(found.tolist(), TEXT), rows, len(batch)), languages)
