"""Composes decomposed text, for stages that must work whether or not `normalize` came first."""

import unicodedata
from functools import partial

import numpy as np
import pyarrow as pa

from corpusmill.text.buffers import TEXT, edit_rows, matches, overlay, unpack


def composed(texts: pa.Array) -> pa.Array:
    """In NFC wherever there are loose jamo or accents, as macOS writes them."""
    data, offsets = unpack(texts)
    found = np.zeros(len(texts), bool)
    for lead_byte in (0xCC, 0xE1):
        found |= np.diff(np.searchsorted(np.flatnonzero(data == lead_byte), offsets)) > 0
    found[found] = matches(texts.filter(found), r"[\x{1161}-\x{11C2}\x{0300}-\x{0323}]")
    return overlay(edit_rows(texts, found, partial(unicodedata.normalize, "NFC")), texts.cast(TEXT))
