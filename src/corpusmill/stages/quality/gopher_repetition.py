"""Applies Gopher's repetition rules."""

import numpy as np
import pyarrow as pa

from corpusmill.stages.base import Columns, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.quality.prose_filter import READS, ProseFilter, Rule, measures_of, share
from corpusmill.text.scanning.repetition import DUPLICATE_SIZES, TOP_SIZES, repeated_lines, repeated_ngrams
from corpusmill.text.scanning.scan import scan

_ALL_REPEATS = 0.85  # of the characters
RULES = (
    Rule("max_repeated_paragraph_share", "repeated_paragraphs"),
    Rule("max_repeated_paragraph_char_share", "repeated_paragraph_chars"),
    Rule("max_repeated_line_share", "repeated_lines"),
    Rule("max_repeated_line_char_share", "repeated_line_chars"),
    *(Rule(f"max_top_{n}gram_share", f"top_{n}gram") for n in TOP_SIZES),
    *(Rule(f"max_repeated_{n}gram_share", f"repeated_{n}grams") for n in DUPLICATE_SIZES),
)


class GopherRepetition(ProseFilter):
    """Remove documents that repeat themselves, by Gopher's rules (Rae et al. 2021, table A1)."""

    title = "gopher_repetition"
    table = RULES
    uses = Columns(reads=READS, measures=measures_of(RULES), labels=("profile",))

    max_repeated_paragraph_share: Share | None = limit(0.30, "The share of paragraphs that repeat an earlier one.")
    max_repeated_paragraph_char_share: Share | None = limit(0.20, "The share of characters in such paragraphs.")
    max_repeated_line_share: Share | None = limit(0.30, "The share of non-blank lines that repeat an earlier one.")
    max_repeated_line_char_share: Share | None = limit(0.20, "The share of characters in such lines.")
    max_top_2gram_share: Share | None = limit(
        0.20, "The share of characters in the most frequent 2-gram, if that repeats."
    )
    max_top_3gram_share: Share | None = limit(0.18, "The same for 3-grams.")
    max_top_4gram_share: Share | None = limit(0.16, "The same for 4-grams.")
    max_repeated_5gram_share: Share | None = limit(
        0.15, "The share of characters in 5-grams that repeat an earlier one."
    )
    max_repeated_6gram_share: Share | None = limit(0.14, "The same for 6-grams.")
    max_repeated_7gram_share: Share | None = limit(0.13, "The same for 7-grams.")
    max_repeated_8gram_share: Share | None = limit(0.12, "The same for 8-grams.")
    max_repeated_9gram_share: Share | None = limit(0.11, "The same for 9-grams.")
    max_repeated_10gram_share: Share | None = limit(0.10, "The same for 10-grams.")

    def measure(self, batch: Batch, profiles: pa.Array) -> Outputs:
        scanned = self.scan(batch)
        chars, repeats, ngrams = scanned.whole_chars, repeated_lines(scanned), repeated_ngrams(scanned)
        # Code, maths and tables repeat by nature, but not so much that a few lines make up the whole.
        rows = np.flatnonzero(chars - scanned.documents["chars"] > _ALL_REPEATS * chars)
        repeated = repeated_lines(scan(batch["text"].take(rows)))["chars_in_repeated_lines"] if len(rows) else rows
        repeats["chars_in_repeated_lines"][rows] += repeated * (repeated > _ALL_REPEATS * chars[rows])
        measures: Outputs = {}
        for unit in ("paragraph", "line"):
            measures[f"repeated_{unit}_share"] = share(repeats[f"repeated_{unit}s"], repeats[f"{unit}s"])
            measures[f"repeated_{unit}_char_share"] = share(repeats[f"chars_in_repeated_{unit}s"], chars)
        measures |= {f"top_{n}gram_share": share(ngrams[:, n], chars) for n in TOP_SIZES}
        return measures | {f"repeated_{n}gram_share": share(ngrams[:, n], chars) for n in DUPLICATE_SIZES}
