"""Applies Gopher's quality rules."""

import numpy as np
import pyarrow as pa

from corpusmill.stages.base import Columns, Count, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.quality.prose_filter import READS, Rule, WaivableFilter, measures_of, share
from corpusmill.text.buffers import equals
from corpusmill.text.scanning.korean import ends_korean_sentence
from corpusmill.text.scanning.prose import count_stop_words, count_words, line_shapes

# Under the fitted rules, fewer lines than this with a bullet or an ellipsis are not a page of them, unless ellipses are
# dense all through it, as in a list of teasers that has lost its line breaks.
FEWEST_LINES, FEWEST_ELLIPSES, TOKENS_PER_ELLIPSIS = 3, 4, 80
ENGLISH_STOP_WORDS = ("the", "be", "to", "of", "and", "that", "have", "with")
STOP_WORDS = {
    "ko": tuple("의다이는에을한은를고가로도서요"),  # particles and endings, found at the end of a word
    "ja": tuple("のにをはたてがとでしれさ"),
    "zh": tuple("的在是和了於為有被人中为他與後也而由"),
}
RULES = (
    Rule("min_words", "too_few_words"),
    Rule("max_words", "too_many_words"),
    Rule("min_mean_word_length", "words_too_short"),
    Rule("max_mean_word_length", "words_too_long"),
    Rule("max_hash_share", "too_many_hashes"),
    Rule("max_ellipsis_share", "too_many_ellipses"),
    Rule("max_bullet_line_share", "too_many_bullets"),
    Rule("max_ellipsis_line_share", "too_many_ellipsis_lines"),
    Rule("min_letter_token_share", "too_few_letters"),
    Rule("min_stop_words", "too_few_stop_words"),
    Rule("min_stop_word_share", "too_few_stop_words"),
)


class GopherQuality(WaivableFilter):
    """Remove documents that are not running prose, by Gopher's rules (Rae et al. 2021, A.1.1)."""

    title = "gopher_quality"
    table = RULES
    uses = Columns(reads=READS, measures=measures_of(RULES), labels=("profile",))

    min_words: Count | None = limit(50, "The number of words. Shorter documents are mostly fragments.")
    max_words: Count | None = limit(100_000, "The number of words. Longer documents are mostly data dumps.")
    min_mean_word_length: float | None = limit(3, "The mean number of characters in a word.", ge=0)
    max_mean_word_length: float | None = limit(10, "The mean number of characters in a word.", ge=0)
    max_hash_share: Share | None = limit(0.1, "The number of # signs per token.")
    max_ellipsis_share: Share | None = limit(0.1, "The number of ellipses per token.")
    max_bullet_line_share: Share | None = limit(0.9, "The share of lines that start with a bullet.")
    max_ellipsis_line_share: Share | None = limit(0.3, "The share of lines that end in an ellipsis.")
    min_letter_token_share: Share | None = limit(
        0.8, "The share of tokens that contain a letter. Punctuation marks are tokens too."
    )
    min_stop_words: Count | None = limit(
        2, "The number of distinct stop words, in English, Korean, Japanese or Chinese."
    )
    min_stop_word_share: Share | None = limit(
        None, "The share of words that are stop words, which is low in keyword lists. Not in the paper."
    )

    def measure(self, batch: Batch, profiles: pa.Array) -> Outputs:
        scan = self.scan(batch)
        counts, shapes = count_words(scan), line_shapes(scan)
        documents = scan.documents
        ends_with_line_feed = scan.lines["chars"][documents["end_line"] - 1] == 0
        lines = documents["end_line"] - documents["first_line"] - ends_with_line_feed
        bullets, cut_short = scan.sum_lines(shapes["bullet"]), scan.sum_lines(shapes["ellipsis"])
        if self.rules == "fitted":  # a whole sentence may have a bullet, or trail off; and a page has several lines
            fragment = ~shapes["closed_end_mark"] & ~ends_korean_sentence(scan, shapes["bullet"] | shapes["ellipsis"])
            bullets, cut_short = (scan.sum_lines(shapes[shape] & fragment) for shape in ("bullet", "ellipsis"))
            bullets *= bullets >= FEWEST_LINES
            is_dense = counts["ellipses"] >= np.maximum(FEWEST_ELLIPSES, counts["tokens"] / TOKENS_PER_ELLIPSIS)
            cut_short *= is_dense | (cut_short >= FEWEST_LINES)
        table_words = scan.omitted["table_words"]  # On a web page, a table alone is a listing.
        table_words = np.where(equals(profiles, "office"), table_words, np.minimum(table_words, counts["words"]))
        stop_words, occurrences = count_stop_words(scan, ENGLISH_STOP_WORDS)
        for language, words in STOP_WORDS.items():
            rows = np.flatnonzero(equals(profiles, language))
            stop_words[rows], occurrences[rows] = count_stop_words(scan.select(rows), words)
        return {
            "words": counts["words"] + scan.omitted["verbatim_words"] + table_words,
            "mean_word_length": share(counts["word_chars"], counts["words"]),
            "hash_share": share(counts["hash_signs"], counts["tokens"]),
            "ellipsis_share": share(counts["ellipses"], counts["tokens"]),
            "bullet_line_share": share(bullets, lines),
            "ellipsis_line_share": share(cut_short, lines),
            "letter_token_share": share(counts["letter_tokens"], counts["tokens"]),
            "stop_words": stop_words,
            "stop_word_share": share(occurrences, counts["words"]),
        }
