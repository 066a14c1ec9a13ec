"""FineWeb's rules on the shape of lines, and two of ours."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.stages.base import Columns, Outputs, Share, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.quality.prose_filter import READS, ProseFilter, Rule, measures_of, share
from corpusmill.text.chars import HANGUL, UNSPACED
from corpusmill.text.scanning.prose import count_words, line_shapes
from corpusmill.text.scanning.repetition import repeated_lines

SHORT_LINE = 30  # characters
FULL_LINE = 80  # bytes, which weigh a Hangul syllable or an ideograph about as much as it says
_POLITE_ENDING = (
    r"(?:니다|니까|[어아해세네지고데게나군]요|죠)(?:[\s~^ㅎㅋㅠ]|$)"  # informal Korean leaves out the full stop
)
_LONG_SENTENCE = 25  # words
_NO_SENTENCE = 0.25  # what a text with none is counted as having
RULES = (
    Rule("min_end_mark_line_share", "too_few_end_marks"),
    Rule("max_short_line_share", "too_many_short_lines"),
    Rule("max_repeated_line_char_share", "repeated_line_chars"),
    Rule("max_newlines_per_token", "too_many_newlines"),
    Rule("min_prose_score", "not_prose"),
    Rule("max_words_per_sentence", "no_sentences"),
)


class FinewebQuality(ProseFilter):
    """Drop documents whose lines look like menus and lists (Penedo et al. 2024, section 3.6)."""

    title = "fineweb_quality"
    table = RULES
    uses = Columns(reads=READS, measures=measures_of(RULES), labels=("profile",))

    min_end_mark_line_share: Share | None = limit(0.12, "Lines that end a sentence.")
    max_short_line_share: Share | None = limit(0.67, f"Lines of at most {SHORT_LINE} characters.")
    max_repeated_line_char_share: Share | None = limit(0.01, "Characters in lines that occurred before.")
    max_newlines_per_token: float | None = limit(0.3, "High in lists.", ge=0)
    min_prose_score: Share | None = limit(
        None, f"Ours: the mean over lines of a half for having {FULL_LINE} bytes and a half for ending a sentence."
    )
    max_words_per_sentence: float | None = limit(None, "Ours: keyword lists never end a sentence.", ge=0)

    def measure(self, batch: Batch, profiles: pa.Array) -> Outputs:
        scan, lines, documents = batch.scan, batch.scan.lines, batch.scan.documents
        repeats, shapes = repeated_lines(scan), line_shapes(scan)
        newlines = documents["end_line"] - documents["first_line"] - 1
        short = (lines["tokens"] > 0) & (lines["chars"] <= SHORT_LINE)
        ends_sentence = shapes["closed_end_mark"] | (lines["classes"] & UNSPACED > 0)  # Thai has no end mark
        points = np.minimum(lines["stop"] - lines["start"], FULL_LINE) + FULL_LINE * ends_sentence
        judged = (lines["tokens"] > 0) & ~lines["code"]
        counts = count_words(scan)
        sentences = counts["sentence_ends"].copy()
        unmarked = np.flatnonzero(counts["words"] > _LONG_SENTENCE * sentences)
        unmarked = unmarked[scan.sum_lines(lines["classes"] & HANGUL > 0)[unmarked] > 0]
        endings = pc.count_substring_regex(batch["text"].take(unmarked), _POLITE_ENDING).to_numpy()
        sentences[unmarked] += endings * (counts["words"][unmarked] <= _LONG_SENTENCE * endings)  # not by chance
        return {
            "end_mark_line_share": share(scan.sum_lines(shapes["end_mark"]), repeats["lines"]),
            "short_line_share": share(scan.sum_lines(short), repeats["lines"]),
            "repeated_line_char_share": share(repeats["chars_in_repeated_lines"], documents["chars"] - newlines),
            "newlines_per_token": share(newlines, counts["tokens"]),
            "prose_score": share(scan.sum_lines(points * judged), 2 * FULL_LINE * scan.sum_lines(judged)),
            "words_per_sentence": counts["words"] / np.maximum(sentences, _NO_SENTENCE),
        }
