"""Applies C4's rules for lines and pages."""

import re
from functools import partial

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Columns, Count, Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.quality.prose_filter import READS, ProseFilter, Rule, measures_of
from corpusmill.text.buffers import edit_rows, matches, overlay
from corpusmill.text.chars import IDEOGRAPH, UNSPACED
from corpusmill.text.literals import holding_any
from corpusmill.text.scanning.edit_lines import keep_lines
from corpusmill.text.scanning.korean import ends_korean_sentence
from corpusmill.text.scanning.layout import PARAGRAPH, read_layout
from corpusmill.text.scanning.prose import count_sentences
from corpusmill.text.scanning.scan import Scan
from corpusmill.text.scanning.verbatim import verbatim_spans

_CITATION = r"\[[0-9]*\]|\[edit\]|\[citation needed\]"
_END_MARK = rf"""(?:[?!"'。！？]|(?:^|[^.]\.?)\.)(?:{_CITATION})*\s*$"""
_POLICY = "terms of use|privacy policy|cookie policy|uses cookies|use of cookies|use cookies"
_MARKS = ("ipsum", "javascript", "s of use", "cy policy", "cookie", "{", "[")  # a part of all that is sought
RULES = (
    Rule("max_lorem_ipsum_lines", "lorem_ipsum"),
    Rule("max_curly_bracket_lines", "curly_bracket"),
    Rule("min_sentences", "too_few_sentences"),
)


class C4(ProseFilter):
    """Apply C4's rules (Raffel et al. 2020, section 2.2).

    It removes the lines that are not sentences, and then the documents that have too few sentences left.
    """

    title = "c4"
    table = RULES
    uses = Columns(reads=READS, edits=("text",), measures=measures_of(RULES), labels=("profile",))

    end_mark: bool = Field(True, description="Remove lines that do not end a sentence. FineWeb turns this off.")
    min_line_words: Count = Field(3, description="Remove lines with fewer words. The original code uses 5.")
    max_word_length: Count = Field(1000, description="Remove lines that contain a word with more characters.")
    max_lorem_ipsum_lines: Count | None = limit(0, 'Remove documents in which more lines contain "lorem ipsum".')
    max_curly_bracket_lines: Count | None = limit(0, "Remove documents in which more lines contain a curly bracket.")
    min_sentences: Count | None = limit(5, "Remove documents with fewer sentences left. The original code uses 3.")

    def scan(self, batch: Batch) -> Scan:
        return batch.scan  # it edits the text, so it needs all of it

    def measure(self, batch: Batch, profiles: pa.Array) -> Outputs:
        scan, lines = batch.scan, batch.scan.lines
        is_fitted = self.rules == "fitted"
        spared = matches(profiles, "^(?:code|technical)$" if is_fitted else "^code$")
        unspaced = (lines["classes"] & (IDEOGRAPH | UNSPACED) > 0) & is_fitted
        keep = np.where(unspaced, lines["chars"], lines["words"]) >= max(self.min_line_words, 1)
        keep &= unspaced | (lines["longest_word"] <= self.max_word_length)
        if self.end_mark:
            has_mark = scan.lines_matching(_END_MARK) | (unspaced & (lines["classes"] & UNSPACED > 0))
            keep &= has_mark | ends_korean_sentence(scan, ~has_mark & is_fitted)
        structure = (lines["kind"] != PARAGRAPH) & is_fitted  # headings, list items, table rows, code and maths

        marked = keep & ~structure & holding_any(scan.data, lines["begin"], _MARKS)
        marked_texts = scan.line_texts(marked)

        def holding(pattern: str) -> np.ndarray:
            found = marked.copy()
            found[marked] = matches(marked_texts, pattern)
            return found

        lorem_ipsum = holding("(?i)lorem ipsum")
        keep &= ~holding("(?i)javascript")
        curly_bracket = keep & holding(r"\{")
        if is_fitted and curly_bracket.any():  # those of formulas and of raised or lowered text are not code
            prose = read_layout(scan.line_texts(curly_bracket)).prose
            curly_bracket[curly_bracket] = matches(prose, r"(?:^|[^_^])\{")
        keep &= ~holding(f"(?i){_POLICY}")

        edited = ~spared & (scan.sum_lines(keep) > 0)
        edits = keep_lines(scan, keep | structure, edited, keep_layout=is_fitted)
        cited = edited & (scan.sum_lines(keep & holding(_CITATION)) > 0)
        if is_fitted:  # in code and maths, a[0] is no citation
            cited[cited] = np.diff(verbatim_spans(batch["text"].filter(cited))[1]) == 0
        edits = overlay(edit_rows(edits, cited, partial(re.compile(_CITATION).sub, "")), edits)
        return {
            "text": edits,
            "lorem_ipsum_lines": scan.sum_lines(lorem_ipsum),
            "curly_bracket_lines": scan.sum_lines(curly_bracket),
            "sentences": scan.sum_lines(count_sentences(scan) * keep),
        }
