"""Applies the edits of `normalize` and `pii` to benchmark items, so that they also match after those stages."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.stages.batch import Batch
from corpusmill.stages.clean.normalize import Normalize
from corpusmill.text.buffers import TEXT, overlay, scatter
from corpusmill.text.copies.marks import without_marks
from corpusmill.text.masking import KINDS, mask


def edited_forms(texts: Sequence[str]) -> list[dict[str, str]]:
    """Return, for each edit that changes any of the texts, a mapping from those texts to what they become."""
    written = pa.array(texts, TEXT)
    columns = {"text": written, "kind": pa.array(["text"] * len(texts), TEXT)}
    batch = Batch(len(texts), lambda name: columns.get(name, pa.nulls(len(texts), TEXT)))
    normalized = overlay(Normalize().compute(batch)["text"], written)
    personal = np.flatnonzero(mask(normalized).edits.is_valid())
    forms = [normalized, without_marks(written)]
    for kinds in (KINDS, *((kind,) for kind in KINDS)):  # a recipe may mask only some kinds
        forms.append(overlay(scatter(mask(normalized.take(personal), kinds).edits, personal, len(texts)), normalized))
    found = list[dict[str, str]]()
    for form in forms:
        rows = np.flatnonzero(pc.not_equal(form, written))
        changes = dict(zip(written.take(rows).to_pylist(), form.take(rows).to_pylist(), strict=True))
        found += [changes] * (bool(changes) and changes not in found)
    return found
