import json
import re
import unicodedata
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc
from hypothesis import given
from hypothesis import strategies as st
from support import arrow, some_texts

from corpusmill.text.buffers import matches, overlay, unpack
from corpusmill.text.json_values import ValueEnds
from corpusmill.text.line_lengths import line_lengths
from corpusmill.text.literals import holding_any
from corpusmill.text.masking.digit_runs import digit_runs
from corpusmill.text.scoring.trees import Forest
from corpusmill.text.tidy import MAY_NOT_BE_NFC, tidy

values = st.recursive(
    st.one_of(st.integers(), st.text('a"\\,[]{}한')),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a"}'), inner, max_size=3),
    max_leaves=8,
)


@given(some_texts)
def test_tidy_equals_the_definition(texts):
    def plain(text):
        text = re.sub("\r\n|[\r\v\f\x85\u2028\u2029]", "\n", text)
        text = re.sub("[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\ufeff]", "", text)
        lines = []
        for line in re.sub(r"[^\S\n\t\u3000]", " ", text).strip().split("\n"):
            indent = re.match(r"\s*", line)[0]
            lines.append((indent + re.sub(" [ \u3000]+", " ", line[len(indent) :])).rstrip())
        return re.sub("\n{3,}", "\n\n", "\n".join(lines))

    edits, suspicions, _ = tidy(arrow(texts))
    assert overlay(edits, arrow(texts)).to_pylist() == list(map(plain, texts))
    for text, suspicion in zip(texts, suspicions, strict=True):
        assert suspicion & MAY_NOT_BE_NFC or unicodedata.is_normalized("NFC", plain(text))


@given(st.lists(st.text("3456789-. (a한", max_size=30), min_size=1, max_size=3))
def test_digit_runs_equal_the_definition(texts):
    expected = [
        [row, *run.span(), digits]
        for row, text in enumerate(texts)
        for run in re.finditer(rb"\d+(?:[-. (]{1,3}\d+)*", text.encode())
        if (digits := len(re.findall(rb"\d", run[0]))) >= 7 or len(re.findall(rb"\d\.(?=\d)", run[0])) >= 3
    ]
    assert digit_runs(*unpack(arrow(texts))).tolist() == expected


@given(st.lists(values, max_size=5), st.integers(1, 9))
def test_json_values_are_found_across_any_block_size(items, size):
    data, ends, cuts = json.dumps(items, indent=1).encode(), ValueEnds(), []
    for start in range(0, len(data), size):
        cuts += [(start + end, start + following) for end, following in ends.feed(data[start : start + size])]
    pieces = [data[following:end] for (_, following), (end, _) in pairwise(cuts)]
    assert [json.loads(piece) for piece in pieces if piece.strip()] == items
    assert not ends.unfinished


@given(some_texts)
def test_line_lengths_equal_the_definition(texts):
    for text, found in zip(texts, line_lengths(arrow(texts)).tolist(), strict=True):
        lines = text.removesuffix("\n").split("\n") if text else []
        letters = sum(char.isalnum() or not char.isascii() for char in text)
        assert found == (len("".join(lines)), len(lines), max(map(len, lines), default=0), letters)


def test_a_forest_equals_the_definition():
    rng = np.random.default_rng(0)
    forest = Forest(rng.integers(0, 5, (7, 8)).astype("u1"), rng.random((7, 8), "f4"), rng.random((7, 8), "f4"))
    columns = rng.random((5, 600), "f4")

    def leaf(tree, row, node=1):
        if node >= 8:
            return forest.leaves[tree, node - 8]
        return leaf(tree, row, 2 * node + int(row[forest.features[tree, node]] > forest.thresholds[tree, node]))

    assert forest.predict(columns).tolist() == [sum(leaf(tree, row) for tree in range(7)) for row in columns.T]


@given(some_texts, st.sampled_from([1, 300]))
def test_a_long_pattern_matches_alike_in_few_texts_and_in_many(texts, copies):
    pattern = "|".join([r"(?i:^the)", r"\bab?\b", "국어.", "$^", *(f"unused{k}" for k in range(40))])
    rows = [*texts, None] * copies
    assert (
        matches(arrow(["sliced off", *rows])[1:], pattern).tolist()
        == pc.match_substring_regex(arrow(rows), pattern).fill_null(False).to_pylist()
    )


@given(
    st.lists(
        st.lists(st.sampled_from(["java", "JaVA", "jav", "{", "[", "f u", " " * 29, "한"])).map("".join), min_size=1
    )
)
def test_literals_are_found_where_they_start(texts):
    data, offsets = unpack(arrow(texts))
    starts = [match.start() for match in re.finditer(rb"(?i)(?=java|\{)", data.tobytes())]
    expected = [any(first <= start < end for start in starts) for first, end in pairwise(offsets)]
    assert holding_any(data, offsets[:-1], ("java", "{")).tolist() == expected
