"""Books, and any text that was laid out in pages."""

import unicodedata
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from corpusmill.stages.base import Columns, Limit, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.row_by_row import RowByRow
from corpusmill.text.buffers import TEXT, matches, to_mask, unpack
from corpusmill.text.documents.gutenberg import without_gutenberg
from corpusmill.text.documents.pages import unwrapped, without_page_furniture

_LIGATURES = {char: unicodedata.normalize("NFKC", char) for char in "ﬀﬁﬂﬃﬄﬅﬆſ"}
# What OCR makes of words: digits, signs or capitals among their letters, no vowel, or bare signs and jamo.
_GARBLED = (
    r"[a-z][0-9]+[a-z]|[a-z][A-Z]|[A-Za-z][;:!?^~|\\{}<>%$#*@]+[A-Za-z]|\x{FFFD}|^[01][a-z]{3}|^[a-z]{3,}[0-9]$"
    r"|^[b-df-hj-np-tv-xz]{3,}$|^[\^~|\\{}<>■□¬«»°]+$|[가-힣][ㄱ-ㅣ^~|\\]+[가-힣]|[가-힣][a-z][가-힣]"
)
_SAMPLES, _SAMPLE_CHARS = 20, 600


class CleanBook(RowByRow):
    """Remove Gutenberg's boilerplate, running heads and page numbers, join wrapped lines, and drop garbled scans."""

    title = "clean_book"
    uses = Columns(edits=("text",), measures=("ocr_noise",))

    unwrap: bool = Field(True, description="Join hard-wrapped lines, and words that a hyphen split.")
    paged_only: bool = Field(False, description="Leave texts alone that have no form feed, as PDFs have.")
    max_ocr_noise: Share | None = limit(0.12, "The share of words that look garbled.")

    def clean(self, text: str) -> dict[str, Any]:
        if self.paged_only and "\f" not in text:
            return {}
        text = without_gutenberg(text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", ""))
        for ligature, letters in () if text.isascii() else _LIGATURES.items():
            text = text.replace(ligature, letters)
        text = without_page_furniture(text.replace("\xad\n", "-\n"))
        text = unwrapped(text) if self.unwrap else text
        return {"text": text.strip("\n")}

    def compute(self, batch: Batch) -> Outputs:
        outputs = super().compute(batch)
        return outputs | {"ocr_noise": _noise(outputs["text"])}

    def limits(self) -> list[Limit]:
        return [Limit("ocr_noise", at_most=self.max_ocr_noise, reason="garbled")]


def _noise(texts: pa.Array) -> pa.Array:
    words = pc.utf8_split_whitespace(pa.array(map(_sample, texts.fill_null("").to_pylist()), TEXT))
    owners, each = words.value_parent_indices().to_numpy(), words.flatten()
    garbled, every = (
        np.bincount(owners, own, len(texts)) for own in (matches(each, _GARBLED), np.diff(unpack(each)[1]) > 0)
    )
    return pa.array(garbled / np.maximum(every, 1), mask=to_mask(texts.is_null()))


def _sample(text: str) -> str:
    starts = range(0, len(text), max(len(text) // _SAMPLES, 4 * _SAMPLE_CHARS))
    return " ".join([text[start : start + _SAMPLE_CHARS] for start in starts])
