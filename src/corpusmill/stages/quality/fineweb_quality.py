"""Applies FineWeb's rules on the shape of lines, and two of ours."""

import numpy as np
import pyarrow as pa

from corpusmill.stages.base import Columns, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.quality.prose_filter import READS, Rule, WaivableFilter, measures_of, share
from corpusmill.text.chars import HANGUL, LETTER
from corpusmill.text.scanning.korean import count_korean_endings
from corpusmill.text.scanning.layout import HEADING, LIST_ITEM, PARAGRAPH
from corpusmill.text.scanning.prose import count_words, ends_sentence, line_shapes
from corpusmill.text.scanning.repetition import repeated_lines
from corpusmill.text.scanning.scan import Scan

SHORT_LINE = 30  # characters
FULL_LINE = 80  # bytes, which weigh a Hangul syllable or an ideograph about as much as it says
_LONG_SENTENCE = 50  # words
_NO_SENTENCE = 0.25  # the number of sentences assumed for a text that has none
_NARROWEST_PAGE, _WIDEST_PAGE = 60, 160  # bytes in a full line of printed Korean
_FEWEST_WRAPPED = 10  # lines, for a text to count as hard-wrapped
RULES = (
    Rule("min_end_mark_line_share", "too_few_end_marks"),
    Rule("max_short_line_share", "too_many_short_lines"),
    Rule("max_repeated_line_char_share", "repeated_line_chars", is_waivable=False),
    Rule("max_newlines_per_token", "too_many_newlines"),
    Rule("min_prose_score", "not_prose"),
    Rule("max_words_per_sentence", "no_sentences", is_waivable=False),  # a list of fluent phrases can rate well
)


class FinewebQuality(WaivableFilter):
    """Remove documents whose lines look like menus or lists, by FineWeb's rules (Penedo et al. 2024, section 3.6)."""

    title = "fineweb_quality"
    table = RULES
    uses = Columns(reads=READS, measures=measures_of(RULES), labels=("profile",))

    min_end_mark_line_share: Share | None = limit(
        0.12, "The share of lines that end with a sentence's closing punctuation."
    )
    max_short_line_share: Share | None = limit(0.67, f"The share of lines with at most {SHORT_LINE} characters.")
    max_repeated_line_char_share: Share | None = limit(
        0.01, "The share of characters in lines that repeat an earlier one."
    )
    max_newlines_per_token: float | None = limit(
        0.3, "The number of line breaks per token, which is high in lists.", ge=0
    )
    min_prose_score: Share | None = limit(
        None,
        f"The mean score of the lines. A line gets up to 0.5 for its length (in full at {FULL_LINE} "
        "bytes), and 0.5 if it ends a sentence. Not in the paper.",
    )
    max_words_per_sentence: float | None = limit(
        None, "The mean sentence length, which is huge in keyword lists. Not in the paper.", ge=0
    )

    def measure(self, batch: Batch, profiles: pa.Array) -> Outputs:
        scan = self.scan(batch)
        lines, documents = scan.lines, scan.documents
        repeats, shapes = repeated_lines(scan), line_shapes(scan)
        newlines = documents["end_line"] - documents["first_line"] - 1
        short = (lines["tokens"] > 0) & (lines["chars"] <= SHORT_LINE)
        whole = ends_sentence(scan, shapes)
        counts = count_words(scan)
        sentences = np.maximum(counts["sentence_ends"], scan.sum_lines(whole & (lines["words"] <= _LONG_SENTENCE)))
        unmarked = np.flatnonzero(counts["words"] > _LONG_SENTENCE * sentences)
        unmarked = unmarked[scan.sum_lines(lines["classes"] & HANGUL > 0)[unmarked] > 0]
        endings = count_korean_endings(batch["text"].take(unmarked))
        sentences[unmarked] += endings * (counts["words"][unmarked] <= _LONG_SENTENCE * endings)  # not by chance
        return {
            "end_mark_line_share": share(scan.sum_lines(shapes["end_mark"]), repeats["lines"]),
            "short_line_share": share(scan.sum_lines(short), repeats["lines"]),
            "repeated_line_char_share": share(repeats["chars_in_repeated_lines"], scan.whole_chars - newlines),
            "newlines_per_token": share(newlines, counts["tokens"]),
            "prose_score": _prose_scores(scan, whole),
            "words_per_sentence": counts["words"] / np.maximum(sentences, _NO_SENTENCE),
        }


def _prose_scores(scan: Scan, whole: np.ndarray) -> np.ndarray:
    """Return each document's weighted mean over its lines. `whole` marks the lines that end a sentence.

    Code weighs nothing, and a list item half. A heading weighs nothing either, unless another heading is all it has
    under it, as on a page of links.

    Korean bills, rulings and reports are usually copied from printed pages. In such a text, a wrapped line scores as
    its whole sentence would, and lines with no letter (page numbers, rules and numeric cells) weigh nothing.
    """
    lines, kinds = scan.lines, scan.lines["kind"]
    sizes = lines["stop"] - lines["start"]
    points = np.minimum(sizes, FULL_LINE) + FULL_LINE * whole
    filled = np.flatnonzero((lines["tokens"] > 0) | (kinds != PARAGRAPH))
    owners = scan.each_line(np.arange(1, len(scan.documents) + 1))[filled]
    has_body = kinds == HEADING
    has_body[filled[:-1]] &= (kinds[filled[1:]] != HEADING) | (owners[1:] != owners[:-1])
    weights = ((lines["tokens"] > 0) & ~lines["code"] & ~has_body) * np.where((kinds == LIST_ITEM) & ~whole, 1, 2)
    if len(wrapped := _wrapped_korean_lines(scan, sizes, whole)):
        is_printed = scan.each_line(scan.sum_lines(np.bincount(wrapped, minlength=len(lines))) >= _FEWEST_WRAPPED)
        points[wrapped[is_printed[wrapped]]] = 2 * FULL_LINE
        weights[is_printed & (lines["classes"] & LETTER == 0)] = 0
    return share(scan.sum_lines(points * weights), 2 * FULL_LINE * scan.sum_lines(weights))


def _wrapped_korean_lines(scan: Scan, sizes: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Return the indices of the Korean lines that fill a page's width, and whose sentence ends on a later line."""
    lines = scan.lines
    is_full = ~whole & (sizes >= _NARROWEST_PAGE) & (sizes < _WIDEST_PAGE) & (lines["classes"] & HANGUL > 0)
    full = np.flatnonzero(is_full)
    full = full[lines["kind"][full] == PARAGRAPH]
    if len(full) < _FEWEST_WRAPPED:
        return full[:0]
    # A run of full lines goes on past blank lines and page numbers, but not into the next document.
    ends_run, lasts = (lines["classes"] & LETTER > 0) | whole, scan.documents["end_line"] - 1
    ends_run[full] = False
    ends_run[lasts] = ends_run[-1] = True
    ends = np.flatnonzero(ends_run)
    return full[whole[ends[np.searchsorted(ends, full)]]]
