import gzip
import re

import pytest
from demo_crawl import article, page, record
from support import Finished, write

RECORDS = [record(f"https://a.example/{k}", page(article(k))) for k in range(5)]
LAYOUTS = {
    "plain": b"".join,
    "per record": lambda records: b"".join(map(gzip.compress, records)),
    "one member": lambda records: gzip.compress(b"".join(records)),
}


def numbers(run):
    return [int(row["url"].rpartition("/")[2]) for row in run.kept]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_whole_file(layout):
    request = RECORDS[0].replace(b"Type: response", b"Type: request")
    run = Finished(write("a.warc.gz", LAYOUTS[layout]([request, *RECORDS])))
    assert numbers(run) == [0, 1, 2, 3, 4] and not run.removed and not run.summary.damaged
    assert run.kept[0]["id"].encode() == re.search(rb"Record-ID: (\S+)", RECORDS[0])[1]
    assert run.kept[0]["text"] == page(article(0)).decode()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("kept_bytes", [3, 60, 700])
def test_a_truncated_file(layout, kept_bytes):
    run = Finished(write("a.warc.gz", LAYOUTS[layout]([*RECORDS[:4], RECORDS[4][:kept_bytes]])))
    assert numbers(run) == [0, 1, 2, 3] and list(run.summary.damaged) == ["s/a.warc.gz"]


def test_a_file_cut_inside_a_gzip_member():
    run = Finished(write("a.warc.gz", LAYOUTS["per record"](RECORDS)[:-200]))
    assert numbers(run) == [0, 1, 2, 3] and list(run.summary.damaged) == ["s/a.warc.gz"]


def test_a_corrupt_gzip_member_costs_one_record():
    members = [bytearray(gzip.compress(each)) for each in RECORDS]
    members[2][300:304] = b"oops"
    run = Finished(write("a.warc.gz", b"".join(members)))
    assert numbers(run) == [0, 1, 3, 4] and "corrupt" in run.summary.damaged["s/a.warc.gz"]


@pytest.mark.parametrize("length", [b"10", b"2000", b"999999", b"99999999999999", b"many"])
def test_a_wrong_length_costs_one_record(length):
    bad = re.sub(rb"Content-Length: \d+", b"Content-Length: " + length, RECORDS[2])
    run = Finished(write("a.warc", b"".join([*RECORDS[:2], bad, *RECORDS[3:]])))
    assert numbers(run) == [0, 1, 3, 4] and len(run.removed) == 1 and not run.summary.damaged


def test_garbage_between_records_costs_none():
    run = Finished(write("a.warc", b"".join([*RECORDS[:2], b"garbage\r\n", *RECORDS[2:]])))
    assert numbers(run) == [0, 1, 2, 3, 4] and run.reasons == ["bad_record"]


def test_http_layers_and_responses_that_are_no_pages():
    body = gzip.compress(b"<p>inside</p>")
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    records = [
        record("https://a.example/0", chunked, headers="Content-Encoding: gzip\r\nTransfer-Encoding: chunked"),
        record("https://a.example/1", b"\x89PNG", headers="Content-Type: image/png"),
        record("https://a.example/2", b"moved", status="301 Moved"),
        record("https://a.example/3", gzip.compress(b" " * (70 << 20)), headers="Content-Encoding: gzip"),
    ]
    run = Finished(write("a.warc", b"".join(records)))
    assert run.texts == ["<p>inside</p>"] and run.reasons == ["not_text", "http_status", "too_large"]


@pytest.mark.parametrize(
    ("meta", "header"), [('<meta charset="euc-kr">', ""), ('<meta charset="utf-8">', "; charset=EUC-KR"), ("", "")]
)
def test_korean_pages_decode_as_in_a_browser(meta, header):
    html = f"<html><head>{meta}</head><body><p>똠방각하. {article(0, 'ko')}</p></body></html>"
    path = write(
        "a.warc", record("https://a.example/0", html.encode("cp949"), headers=f"Content-Type: text/html{header}")
    )
    assert Finished(path).texts == [html]


def test_wet_text_is_not_taken_for_html():
    text = "제목\nif a <b then"
    wet = f"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Type: text/plain\r\nContent-Length: {len(text.encode())}\r\n\r\n{text}\r\n\r\n"
    assert Finished(write("a.warc.wet", wet), ["extract"]).texts == [text]


@pytest.mark.parametrize(
    ("body", "charset", "text"),
    [
        ("<p>한글".encode(), "utf-8", "<p>한글"),
        ("<p>한글".encode("utf-8-sig"), "euc-kr", "<p>한글"),
        ("<p>한글".encode()[:-1], "utf-8", "<p>한\ufffd"),
        (b"<p>\xed\xa0\x80", "utf-8", "<p>\ufffd\ufffd\ufffd"),
        ("<p>책".encode("cp949"), "euc-kr", "<p>책"),  # valid UTF-8 too
    ],
)
def test_a_page_is_decoded_as_in_a_browser(body, charset, text):
    response = record("https://a.example/", body, headers=f"Content-Type: text/html; charset={charset}")
    assert Finished(write("a.warc", response)).texts == [text]
