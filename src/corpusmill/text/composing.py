"""Composes decomposed text, for stages that must work whether or not `normalize` came first."""

import unicodedata
from functools import partial

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import TEXT, edit_rows, matches, overlay, unpack
from corpusmill.text.jit import kernel
from corpusmill.text.lanes import find_either


def composed(texts: pa.Array) -> pa.Array:
    """In NFC wherever there are loose jamo or accents, as macOS writes them."""
    data, offsets = unpack(texts)
    found = np.zeros(len(texts), bool)
    _find_lead_bytes(data, offsets, found)
    if found.any():
        found[found] = matches(texts.filter(found), r"[\x{1161}-\x{11C2}\x{0300}-\x{0323}]")
    return overlay(edit_rows(texts, found, partial(unicodedata.normalize, "NFC")), texts.cast(TEXT))


@kernel
def _find_lead_bytes(data: np.ndarray, offsets: np.ndarray, found: np.ndarray) -> None:
    for d in range(len(found)):
        start, text = offsets[d], data[: offsets[d + 1]]
        found[d] = find_either(text, start, 0xCC, 0xE1) < len(text)
