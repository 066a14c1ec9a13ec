from collections import Counter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import arrow, some_texts

from corpusmill.text.chars import class_table
from corpusmill.text.scanning.edit_lines import keep_lines
from corpusmill.text.scanning.prose import count_sentences, count_stop_words, count_words
from corpusmill.text.scanning.repetition import repeated_lines, repeated_ngrams
from corpusmill.text.scanning.scan import scan

words = st.lists(st.sampled_from(["a", "bb", "ccc", "한국"]), max_size=60)


@given(some_texts)
def test_lines_and_tokens_cover_the_text(texts):
    scanned = scan(arrow(["sliced off", *texts])[1:])
    for text, document in zip(texts, scanned.documents, strict=True):
        lines = scanned.lines[document["first_line"] : document["end_line"]]
        assert document["chars"] == len(text)
        for plain, line in zip(text.split("\n"), lines, strict=True):
            assert scanned.data[line["start"] : line["stop"]].tobytes().decode() == plain.strip()
            assert (line["chars"], line["words"]) == (len(plain), len(plain.split()))
            assert line["longest_word"] == max(map(len, plain.split()), default=0)
            assert scanned.tokens.chars[line["first_token"] :][: line["tokens"]].sum() == len("".join(plain.split()))


# The first and last syllable of each range of lead bytes, their neighbours, and runs around the length of a vector.
PIECES = [*"aZ09 \n.,-_é漢\uabff가꿿뀀쿿퀀흿힀힣\ud7b0", "  ", "word", "Word", "x" * 15, "y" * 29, "한국어" * 3]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), min_size=1, max_size=3))
def test_each_token_is_described_by_its_own_characters(texts):
    scanned, letters = scan(arrow(texts)), iter("".join("".join(texts).split()))
    spelt = ["".join(islice(letters, length)) for length in scanned.tokens.chars.tolist()]
    assert scanned.tokens.lasts.tolist() == [ord(token[-1]) for token in spelt]
    assert scanned.tokens.classes.tolist() == [np.bitwise_or.reduce(class_table()[[*map(ord, t)]]) for t in spelt]
    hashes = scanned.tokens.hashes.tolist()
    assert [*map(hashes.index, hashes)] == [*map(spelt.index, spelt)]
    assert scanned.sum_lines(scanned.lines["capitals"]).tolist() == [sum(map(str.isupper, text)) for text in texts]
    assert scanned.tokens.chars.tolist() == [n for text in texts for n in scan(arrow([text])).tokens.chars.tolist()]


@pytest.mark.parametrize(
    "tokens",
    [
        "It|'s| well|-|known|,| Mr.| O'Brien| said|...",
        "The| U.S.| paid| $|1,000.50| (|so|-|so|)|.",
        "See| https://a.example/b-c?d=e|.",
        "漢|字|が|ある|。".replace("ある", "あ|る"),
        "한국어는| 어절이다|.",
    ],
)
def test_tokens(tokens):
    assert scan(arrow([tokens.replace("|", "")])).tokens.chars.tolist() == [len(t.strip()) for t in tokens.split("|")]


@given(st.lists(words, min_size=1, max_size=3))
def test_repeated_ngrams_equal_the_definition(documents):
    def top(tokens, n):
        grams = Counter(" ".join(tokens[i : i + n]) for i in range(len(tokens) - n + 1)).most_common(1)
        return len(grams[0][0]) * grams[0][1] if grams and grams[0][1] > 1 else 0

    def repeated(tokens, n):
        seen, chars, i = set(), 0, 0
        while i + n <= len(tokens):
            gram = tuple(tokens[i : i + n])
            chars, i = (chars + len("".join(gram)), i + n) if gram in seen else (chars, i + 1)
            seen.add(gram)
        return chars

    documents = [tokens + tokens[3:20] for tokens in documents]
    for tokens, found in zip(documents, repeated_ngrams(scan(arrow(list(map(" ".join, documents))))), strict=True):
        assert found[2:].tolist() == [top(tokens, n) for n in range(2, 5)] + [repeated(tokens, n) for n in range(5, 11)]


@given(st.lists(st.sampled_from(["a b", "한", "c", "", ""]), max_size=30))
def test_repeated_lines_equal_the_definition(lines):
    text = "\n".join(lines)
    (found,) = repeated_lines(scan(arrow([text])))
    for unit, separator in (("lines", "\n"), ("paragraphs", "\n\n")):
        items = [item for part in text.split(separator) if (item := part.strip())]
        again = [item for k, item in enumerate(items) if item in items[:k]]
        assert found[unit] == len(items)
        assert (found[f"repeated_{unit}"], found[f"chars_in_repeated_{unit}"]) == (len(again), len("".join(again)))


@given(some_texts, st.randoms(use_true_random=False))
def test_keep_lines_equals_the_definition(texts, rng):
    scanned = scan(arrow(texts))
    keep = np.array([rng.random() < 0.7 for _ in scanned.lines])
    chosen = iter(keep)
    expected = ["\n".join(line.strip() for line in text.split("\n") if next(chosen) and line.strip()) for text in texts]
    assert keep_lines(scanned, keep, np.ones(len(texts), bool), keep_layout=False).to_pylist() == expected


@given(st.lists(st.sampled_from(["the", "of", "The", "then", "나는", "는개", "12", "#", "...", "."]), max_size=30))
def test_word_counts_equal_the_definition(tokens):
    scanned = scan(arrow([" ".join(tokens)]))
    (counts,), (distinct, total) = count_words(scanned), count_stop_words(scanned, ("the", "of", "는"))
    stops, real = [t for t in tokens if t in ("the", "of", "나는")], [t for t in tokens if t.isalnum()]
    assert (distinct[0], total[0]) == (len(set(stops)), len(stops))
    assert (counts["words"], counts["word_chars"]) == (len(real), len("".join(real)))
    assert counts["letter_tokens"] == sum(map(str.isalpha, tokens))
    assert (counts["hash_signs"], counts["ellipses"]) == (tokens.count("#"), tokens.count("..."))


def test_sentences():
    assert count_sentences(scan(arrow(['One. "Two!" Dr. Three... four\n\n다섯. 六。七']))).tolist() == [3, 0, 3]


@given(some_texts, st.randoms(use_true_random=False))
def test_an_earlier_scan_changes_nothing(texts, rng):
    def edited(text):
        lines = [rng.choice([line, line, line.strip(), f"{line}a", line[:-1]]) for line in text.split("\n")]
        return "\n".join(line for line in lines if rng.random() < 0.8)

    after = arrow(list(map(edited, texts)))
    fresh, helped = scan(after), scan(after, scan(arrow(texts)))
    for own, other in zip(
        (helped.documents, helped.lines, *helped.tokens), (fresh.documents, fresh.lines, *fresh.tokens), strict=True
    ):
        assert own.tolist() == other.tolist()
