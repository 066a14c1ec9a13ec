import json
import re
import unicodedata
from itertools import pairwise, product

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import arrow, some_texts

from corpusmill.text.buffers import matches, overlay, scatter, unpack
from corpusmill.text.grouping import first_places, leaders
from corpusmill.text.hashing import uniform_draws
from corpusmill.text.jit import helper
from corpusmill.text.json_values import ValueEnds
from corpusmill.text.line_lengths import line_lengths
from corpusmill.text.literals import holding_any
from corpusmill.text.masking.digit_runs import digit_runs
from corpusmill.text.scoring.trees import Forest
from corpusmill.text.tidy import MAY_NOT_BE_NFC, tidy
from corpusmill.text.utf8 import as_texts, is_utf8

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


def test_sparse_texts_are_scattered_as_any_other_values():
    rng = np.random.default_rng(0)
    for size in range(6):
        rows, texts = rng.permutation(5)[:size], ["", "a", "한국어", "bb", "c"][:size]
        for order in (rows, np.sort(rows)):
            placed = dict(zip(order.tolist(), texts, strict=True))
            assert scatter(arrow(["cut", *texts])[1:], order, 5).to_pylist() == [placed.get(k) for k in range(5)]


_BYTES = [b"a", b"a" * 29, *(bytes([byte]) for byte in b"\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xe1\xed\xf0\xf4\xf5")]


def test_utf8_is_checked_as_python_does():
    for lead, *rest in product(_BYTES, _BYTES[2:], _BYTES, (b"", b"\x80", b"\x80\x80", b"\xbf\x80\x80")):
        for padding in (0, 29, 30, 31):
            data = b"".join([b"a" * padding, lead, *rest])
            assert is_utf8(np.frombuffer(data, np.uint8)) == (data.decode(errors="ignore").encode() == data), data


def test_a_character_may_not_straddle_two_texts():
    assert as_texts(pa.array([b"cut\xff", "한".encode(), None, b""])[1:]).to_pylist() == ["한", None, ""]
    with pytest.raises(UnicodeError):
        as_texts(pa.array([b"\xed\x95", b"\x9c"]))


def test_lots_are_even_and_independent():
    origins = arrow([f"web/part-{k // 1000}.jsonl#{k % 1000}" for k in range(100_000)])
    first, second = uniform_draws(origins, "one"), uniform_draws(origins, "two")
    for x, y in ((first, second), (first[1:], first[:-1]), (first[1000:], first[:-1000])):
        cells = np.histogram2d(x, y, 10, [(0, 1), (0, 1)])[0]
        assert ((cells - cells.mean()) ** 2 / cells.mean()).sum() < 150  # chi-squared, 99 degrees of freedom
    assert uniform_draws(origins[5:7], "one").tolist() == first[5:7].tolist()


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 9)), max_size=20, unique=True))
def test_leaders_equal_the_definition(members):
    keys, ranks, ties = np.array(members, np.int64).reshape(-1, 3).T.copy()
    found = leaders(first_places(keys), ranks, ties, 3)
    for member, row in zip(members, found.tolist(), strict=True):
        before = sorted(other for other in members if other[0] == member[0] and other < member)
        assert row == [*map(members.index, before), -1, -1, -1][:3]


def test_a_helper_is_compiled_once_for_all_constants():
    scaled = helper(lambda value, factor: value * factor)
    assert numba.njit(lambda value: scaled(value, 2) + scaled(value, 3))(5) == 25
    assert len(scaled.signatures) == 1


@given(some_texts, st.integers(0, 3), st.sampled_from([pa.string(), pa.large_string()]))
def test_unpack_reads_a_slice_of_either_string_type(texts, start, kind):
    data, offsets = unpack(pa.array(texts, kind)[start:])
    assert [data[begin:end].tobytes().decode() for begin, end in pairwise(offsets)] == texts[start:]
