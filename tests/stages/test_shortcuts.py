"""Stages that first look for a sign give what they would without looking."""

import re
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpusmill as cm
from corpusmill.stages.clean import lines
from corpusmill.stages.quality import c4
from corpusmill.stages.row_by_row import RowByRow

BLANKS = [" ", "\n", "\u3000", "\x1c", "\x85"]
WIKI = [*"<[{}]&()*#:;=-_',.\x1a", "''", "__TOC__", "----", "== a ==", "&amp;", "<br>", "#REDIRECT", "References."]
REPLY = [*'.!?…"”)*:。', "Sure!", " Here is a story:", "<think>", "</think>", "As an AI", "네,", "Let me know if"]


def records_from(pieces, fields):
    texts = st.lists(st.sampled_from([*pieces, *BLANKS, *["word", "말"] * 6]), min_size=1, max_size=5).map("".join)
    return st.lists(st.tuples(texts, st.sampled_from([{}, {}, {}, *fields])), min_size=20, max_size=20)


def outcome(docs, stage):
    result = cm.curate(docs, [stage], language="en")
    return result.kept.to_pylist(), result.removed.to_pylist()


@pytest.mark.parametrize(
    ("stage", "records"),
    [
        (cm.stages.CleanWiki, records_from(WIKI, [{"title": "Page"}, {"title": "Talk:Page"}])),
        (cm.stages.CleanSynthetic, records_from(REPLY, [{"finish_reason": "length"}, {"stop_reason": "max_tokens"}])),
    ],
    ids=["wiki", "synthetic"],
)
@given(st.data())
def test_only_suspects_need_cleaning(stage, records, data):
    docs = [{"text": text, **fields} for text, fields in data.draw(records)]
    with patch.object(stage, "suspects", RowByRow.suspects):
        expected = outcome(docs, stage())
    assert outcome(docs, stage()) == expected


@pytest.mark.parametrize(
    ("module", "pattern"),
    [(c4, pattern) for pattern in (c4._POLICY, c4._CITATION, "(?i:lorem ipsum|javascript)", r"\{")]
    + [(lines, getattr(lines, name)) for name in ("_COOKIES", "_BYLINE", "_COPYRIGHT", "_DATELINE", "_READ_MORE")],
    ids=range(9),
)
@given(st.data())
def test_each_match_holds_a_mark(module, pattern, data):
    found = data.draw(st.from_regex(re.compile(pattern, re.ASCII), fullmatch=True))
    assert any(mark in found.lower() or mark in found for mark in module._MARKS)
