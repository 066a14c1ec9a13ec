"""Reading a column at a time gives what reading a record at a time does."""

import json
from copy import deepcopy
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpusmill.formats import in_memory, readers
from corpusmill.formats.chunks import Chunk
from corpusmill.formats.documents import ReadOptions
from corpusmill.text.json_strings import take_field

DEEP = json.loads("[" * 150 + "]" * 150)
texts = st.sampled_from(["words", "한국어\n둘", "", " \u3000\x1c", None])
labels = st.sampled_from(["a", "", None])
plain = st.fixed_dictionaries(
    {"text": texts}, optional={"id": labels, "url": labels, "stars": st.sampled_from([1, "x\n"])}
)
odd = st.sampled_from(
    [{}, {"text": 5}, {"text": "a", "id": True}, {"text": "a", "id": 7}, {"text": "a", "deep": DEEP}, {"body": "b"},
     {"text": "\ud800"}, {"text": "a", "note": "\ud800"}, ["text"], "bare", None]
)  # fmt: skip
options = st.sampled_from([{}, {"text_field": ("text", "body")}, {"id_field": "stars"}, {"id_field": "url"}])


def both_ways(read):
    with patch("corpusmill.formats.in_bulk._FEWEST", 1):
        in_bulk = read()
    with patch("corpusmill.formats.in_bulk._FEWEST", 10**9):
        assert in_bulk == read()
    return in_bulk


def from_memory(docs, **given):
    return pa.concat_tables(in_memory.read(docs, "docs", ReadOptions(**given))).to_pylist()


@given(st.lists(plain, max_size=5), st.lists(odd, max_size=1), options)
def test_lines_and_lists(records, strays, given):
    records = [{"text": "first"}, *records, *strays]
    chunk, before = Chunk("a", "jsonl", 7, "\n".join(map(json.dumps, records)).encode(), 1), deepcopy(records)

    def from_lines():
        documents = readers.parse([chunk], "s", ReadOptions(**given))
        return documents.size, documents.tallies, documents.table().to_pylist()

    assert len(both_ways(from_lines)[-1]) == len(both_ways(lambda: from_memory(records, **given))) == len(records)
    assert records == before


@given(st.lists(texts, max_size=5), st.sampled_from([["x"], [None], [3], [1.5], [True]]), options)
def test_tables_and_strings(column, ids, given):
    column = ["sliced off", "first", *column]
    table = pa.table({"id": ids * len(column), "text": column, "stars": range(len(column))})[1:]
    assert len(both_ways(lambda: from_memory(table, **given))) == len(table)
    both_ways(lambda: from_memory([text or "" for text in column]))


@pytest.mark.parametrize("kind", [pa.string(), pa.binary()])
def test_a_table_with_bytes_that_are_no_text(kind):
    table = pa.table({"text": pa.array([b"sound", b"\xff\xfe\xfa"]).view(kind)})
    assert both_ways(lambda: from_memory(table))[0]["text"] == "sound"


escapes = [r"\n", r"\"", r"\\", r"\/", r"\u0000", r"\u00e9", r"\uD55C", r"\ud83d\ude00", "한", "x" * 31, " ", "{", ":"]
broken = [r"\ud83d", r"\ude00", r"\u12", r"\x", "\t", '"', "\\", "\udcff", "\n", "\0"]
strings = st.lists(st.sampled_from(escapes * 12 + broken), max_size=6).map(lambda parts: f'"{"".join(parts)}"')
shapes = st.sampled_from(
    ['{"text":A}', '{"id": B, "text" : A}\r', '{"a":{"text":B},"text":A,"b":["text",B]}'] * 6
    + ['{"text":A,"text":B}', '{"text":A,"text":1}', '{"text":A,}', '{"text"::A}', '{"text":A} {"b":B}', '["text":A]']
    + ['{"text":A', '{"a":{"text":A}}', '{"text":A,\n"b":B}', "", '{"text":A,"n":NaN}', '{"text":\tA}']
)


@given(st.lists(st.tuples(shapes, strings, strings), min_size=1, max_size=3), st.sampled_from(["", "\n"]))
@settings(max_examples=600)
def test_texts_taken_from_the_bytes_are_those_that_a_json_parser_finds(records, end):
    lines = "\n".join(shape.translate({ord("A"): a, ord("B"): b}) for shape, a, b in records) + end
    chunk = Chunk("a", "jsonl", 1, lines.encode(errors="surrogateescape"), 1)
    both_ways(lambda: readers.parse([chunk], "s", ReadOptions()).table().to_pylist())


@given(st.lists(st.text(), min_size=1), st.booleans())
def test_any_text_that_python_writes_is_taken_from_the_bytes(texts, ensure_ascii):
    lines = "\n".join(json.dumps({"n": text, "text": text}, ensure_ascii=ensure_ascii) for text in texts)
    taken, rests = take_field(np.frombuffer(lines.encode(), np.uint8), len(texts), "text")
    assert taken.to_pylist() == texts
    assert list(map(json.loads, bytes(rests).split(b"\n"))) == [{"n": text, "text": ""} for text in texts]
