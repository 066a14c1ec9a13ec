"""The Posts.xml of a Stack Exchange dump."""

import json
from xml.etree import ElementTree
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packing import zipped
from support import Finished, write

from corpusmill.formats.xml_rows import attributes


def row(id, type, body, **more):
    fields = {"Id": id, "PostTypeId": type, "Body": body, "CreationDate": "2015-01-01T00:00:00"} | more
    return f"  <row {' '.join(f'{name}={quoteattr(str(value))}' for name, value in fields.items())} />\r\n"


ROWS = [
    row(1, 1, "<p>Is 1 &lt; 2?</p>", Title="정렬 <b>", AcceptedAnswerId=9, Tags="<sorting><c++>"),
    row(2, 2, "<p>Worst.</p>", ParentId=1, Score=-1),
    row(3, 1, "<p>Alone\x1b.</p>", Title="Unanswered", Tags="|a|b|").replace("\x1b", "&#x1B;"),
    row(4, 5, "<p>A tag's wiki.</p>"),
    row(5, 2, "<pre><code>if a:\n    b()\n</code></pre>", ParentId=1, Score=10, ContentLicense="CC BY-SA 4.0"),
    row(6, 2, "<p>Orphan.</p>", ParentId=7),
    row(9, 2, "<p>Accepted.</p>", ParentId=1, Score=2),
]
DUMP = f'<?xml version="1.0"?>\r\n<posts>\r\n{"".join(ROWS)}</posts>'
THREAD = "# 정렬 <b>\n\nIs 1 < 2?\n\n---\n\nAccepted.\n\n---\n\n```\nif a:\n    b()\n```\n\n---\n\nWorst."


@pytest.mark.parametrize(("encoding", "block"), [("utf-8-sig", 1 << 20), ("utf-16", 1 << 20), ("utf-8", 11)])
def test_a_question_is_followed_by_its_answers_best_first(monkeypatch, encoding, block):
    monkeypatch.setattr("corpusmill.formats.stream.BLOCK", block)
    monkeypatch.setattr("corpusmill.formats.stream.take_head.__defaults__", (min(block, 1 << 16),))
    run = Finished(write("dumps/ko.stackexchange.com/Posts.xml", DUMP.encode(encoding)).parent)
    assert run.texts == [THREAD, "# Unanswered\n\nAlone."] and run.reasons == ["other_post_type", "no_question"]
    first, second = (json.loads(row["metadata"]) for row in run.kept)
    assert (first["license"], second["license"]) == ("CC-BY-SA-3.0 AND CC-BY-SA-4.0", "CC-BY-SA-3.0")
    assert (first["tags"], second["tags"]) == (["sorting", "c++"], ["a", "b"])
    assert run.kept[0]["url"] == "https://ko.stackexchange.com/questions/1" and not run.summary.damaged


def test_a_dump_in_an_archive_gives_the_license_stage_its_licence():
    run = Finished(write("a.zip", zipped({"Posts.xml": DUMP, "Users.xml": "<users/>"})), ["license"])
    assert run.texts[0] == THREAD and run.kept[1]["license"] == "CC-BY-SA-3.0" and "unknown_format" in run.reasons


def test_a_dump_that_is_cut_short_keeps_its_whole_posts():
    run = Finished(write("Posts.xml", DUMP[:-30]))
    assert run.texts[0] == THREAD.replace("Accepted.\n\n---\n\n", "") and "bad_record" in run.reasons
    assert list(run.summary.damaged) == ["s/Posts.xml"]


PIECES = [
    *"aZ 가\"'\\&;<>/=#\t\n\x00\x1b",
    "&lt;",
    "&gt;",
    "&amp;",
    "&quot;",
    "&#xA;",
    "&#xD;",
    "&#65;",
    "&apos;",
    "&l t;",
]


@given(
    st.lists(
        st.tuples(
            st.dictionaries(st.sampled_from(["Id", "Body", "x1"]), st.lists(st.sampled_from(PIECES)).map("".join)),
            st.sampled_from([" />\r\n  ", "/>", " >", " /> x", ""]),
        )
    )
)
def test_rows_have_the_attributes_that_expat_finds(samples):
    rows = [(" ".join(f'{name}="{value}"' for name, value in fields.items()) + end).encode() for fields, end in samples]
    for row, found in zip(rows, attributes(rows), strict=True):
        try:
            assert found == ElementTree.fromstring(b"<row " + row).attrib
        except ElementTree.ParseError:
            assert isinstance(found, ElementTree.ParseError)
