"""Defines the stage that cleans books, and any other text that was laid out in pages."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from corpusmill.stages.base import Columns, Filter, Limit, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT, edit_rows, matches, overlay, scatter, unpack
from corpusmill.text.documents.gutenberg import without_gutenberg
from corpusmill.text.documents.hard_wraps import single_spaced, unwrapped
from corpusmill.text.documents.joining import with_plain_letters
from corpusmill.text.documents.pages import without_page_furniture, without_page_markers
from corpusmill.text.markdown import Layout, heading

# What OCR makes of words: digits, signs or capitals among their letters, no vowel, or bare signs and jamo.
_GARBLED = (
    r"[a-z][0-9]+[a-z]|[a-z][A-Z]|[A-Za-z][;:!?^~|\\{}<>%$#*@]+[A-Za-z]|\x{FFFD}|^[01][a-z]{3}|^[a-z]{3,}[0-9]$"
    r"|^[b-df-hj-np-tv-xz]{3,}$|^[\^\\¬]+$|^[\^~|\\{}<>■¬«»°]{2,}$|[가-힣][ㄱ-ㆌ^|\\]+[가-힣]|[가-힣][a-z][가-힣]"
)
# Code, maths, raised and lowered text and addresses are not words, so they say nothing of a scan's quality.
_NOT_WORDS = r"(?s:```.*?```|\$\$.*?\$\$)|`[^`\n]+`|\$[^$\s][^$\n]*[\\^_=][^$\n]*\$|[\^_]\{[^{}\n]*\}|https?://\S+"
_SAMPLES, _SAMPLE_CHARS = 20, 600
_LONGEST_TITLE = 100
_CHAPTER = re.compile(
    r"(?:(?:(?P<part>Part|Book|Volume|PART|BOOK|VOLUME)|Chapter|Letter|Canto|CHAPTER|LETTER|CANTO)"
    r" (?:\d{1,3}|[IVXLC]{1,7})"
    r"|제 ?\d{1,3} ?(?:(?P<korean_part>[부편])|장))"
    r"(?:\.?|[.:]? +[^a-z\s].{0,70}(?<![.,]))"
)


class CleanBook(Filter):
    """Remove Gutenberg's boilerplate, running heads and page numbers, join wrapped lines, and drop garbled scans.

    Office files and subtitles have neither pages nor OCR errors, so they only get their chapter headings marked.
    """

    title = "clean_book"
    uses = Columns(reads=("text", "metadata"), edits=("text",), measures=("ocr_noise",))

    unwrap: bool = Field(True, description="Join hard-wrapped lines, and the words split across them.")
    layout: Layout = Field("markdown", description="`markdown` marks the chapter headings of a text with `#`.")
    paged_only: bool = Field(False, description="Clean only texts with a form feed (page break), such as PDFs.")
    max_ocr_noise: Share | None = limit(0.12, "The largest allowed share of words that look like OCR errors.")

    def compute(self, batch: Batch) -> Outputs:
        texts, is_office = batch["text"], batch.is_office
        chosen = matches(texts, r"\f") if self.paged_only else np.ones(len(batch), bool)
        rows = np.flatnonzero(chosen & ~is_office)
        cleaned = pa.array([self._cleaned(text or "") for text in texts.take(rows).to_pylist()], TEXT)
        marked = edit_rows(texts, chosen & is_office, self._marked)
        return {
            "text": overlay(marked, scatter(cleaned, rows, len(batch))),
            "ocr_noise": scatter(_noise(cleaned), rows, len(batch)),
        }

    def _cleaned(self, text: str) -> str:
        """Return a text without its boilerplate and what its pages added."""
        is_paged = "\f" in text[:-1]  # Our own PDF reader has only a last one, and has joined the lines already.
        text = without_gutenberg(text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", ""))
        text = self._marked(without_page_furniture(without_page_markers(with_plain_letters(text))))
        if self.unwrap:
            text = unwrapped(single_spaced(text) if is_paged else text)
        return text.strip("\n")

    def _marked(self, text: str) -> str:
        """Return a text with its chapter headings marked, unless it is Markdown already."""
        is_markdown = text.startswith("#") or "\n#" in text or "```" in text
        return _with_headings(text) if self.layout == "markdown" and "\n\n" in text and not is_markdown else text

    def limits(self) -> list[Limit]:
        return [Limit("ocr_noise", at_most=self.max_ocr_noise, reason="garbled")]


def _with_headings(text: str) -> str:
    """Return the text with a heading's mark on each paragraph that is only the number and title of a chapter."""
    paragraphs = text.split("\n\n")
    if not any(len(paragraph) < _LONGEST_TITLE and _CHAPTER.search(paragraph) for paragraph in paragraphs):
        return text
    filled = [(index, paragraph.strip()) for index, paragraph in enumerate(paragraphs) if paragraph.strip()]
    chapters = [len(title) < _LONGEST_TITLE and _CHAPTER.fullmatch(title) for _, title in filled]
    levels = [0, *((1 if found["part"] or found["korean_part"] else 2) if found else 0 for found in chapters), 0]
    for (index, title), before, level, after in zip(filled, levels, levels[1:], levels[2:], strict=False):
        if level and before != level != after:  # a run of them is the table of contents
            paragraphs[index] = heading(title, level)
    return "\n\n".join(paragraphs)


def _noise(texts: pa.Array) -> pa.Array:
    """Return the share of garbled words in a sample of each text."""
    prose = pc.replace_substring_regex(texts, _NOT_WORDS, " ")
    words = pc.utf8_split_whitespace(pa.array(map(_sample, prose.to_pylist()), TEXT))
    owners, each = words.value_parent_indices().to_numpy(), words.flatten()
    garbled, every = (
        np.bincount(owners, own, len(texts)) for own in (matches(each, _GARBLED), np.diff(unpack(each)[1]) > 0)
    )
    return pa.array(garbled / np.maximum(every, 1))


def _sample(text: str) -> str:
    """Return short passages from all through a text."""
    starts = range(0, len(text), max(len(text) // _SAMPLES, 4 * _SAMPLE_CHARS))
    return " ".join([text[start : start + _SAMPLE_CHARS] for start in starts])
