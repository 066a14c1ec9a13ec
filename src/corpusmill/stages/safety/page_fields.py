"""Reads the metadata of the few documents that say anything about their rights."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import re2

from corpusmill.stages.batch import Batch
from corpusmill.stages.metadata import decoded
from corpusmill.text.buffers import matches, to_mask

READS = ("text", "markup", "metadata")


def fields_by_row(batch: Batch, names: Iterable[str]) -> dict[int, dict[str, Any]]:
    """Return by row the metadata that may have one of the fields. Pages that `extract` has not seen are read here."""
    rows = np.flatnonzero(matches(batch["metadata"], f'"(?:{"|".join(map(re2.escape, names))})"'))
    found = dict(zip(rows.tolist(), decoded(batch["metadata"].take(rows)), strict=True))
    if len(pages := np.flatnonzero(to_mask(batch["markup"]))):
        from corpusmill.text.html.rights import rights_of
        from corpusmill.text.html.slim import slim_in_slices

        stated = (
            each for _, some, slimmed in slim_in_slices(batch["text"].take(pages)) for each in rights_of(some, slimmed)
        )
        for row, rights in zip(pages.tolist(), stated, strict=True):
            found[row] = rights | found.get(row, {})
    return found


def as_list(value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [text for each in values if isinstance(each, str | int) and (text := str(each).strip())]
