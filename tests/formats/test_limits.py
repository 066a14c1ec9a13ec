"""Input at and past the stated limits, in a process whose memory and processor time are capped."""

import gzip
import json
import resource
import subprocess

import pytest
from demo_crawl import article
from packing import epub, tar
from support import COMMAND, jsonl, rows, write

from corpusmill.formats.stream import zstd

MEMORY, SECONDS = 3 << 30, 120
NEIGHBOUR = article(1)


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))

    done = subprocess.run(
        [*COMMAND, "run", *arguments, "-o", "out", "--workers", "1", "--allow-damaged"],
        preexec_fn=cap,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return rows("out/corpus/data/train"), {
        row["origin"].partition("/")[2]: row["reason"] for row in rows("out/audit/removed")
    }


def test_past_a_limit_there_is_a_ledger_row_and_the_neighbours_stay():
    spaces = zstd.compress(b" " * (64 << 20))
    entities = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(12))
    laughs = f'<!DOCTYPE c [<!ENTITY e0 "ha">{entities}]><container>&e12;</container>'
    write(
        "in/line.jsonl.zst", zstd.compress(b'{"text": "a') + spaces * 16 + zstd.compress(b'"}\n' + jsonl([NEIGHBOUR]))
    )
    write("in/text.txt.zst", spaces * 16)
    write("in/values.jsonl.gz", gzip.compress(b'{"text": "a", "x": [' + b"[]," * 30_000_000 + b"0]}\n", 1))
    write("in/deep.jsonl", [{"text": "a", "x": json.loads("[" * depth + "]" * depth)} for depth in (99, 100)])
    write("in/deep.html", "<div>" * 100_000 + "a")
    write("in/wide.html", "<html>" + "<p>a" * 600_000)
    write("in/laughs.epub", epub(["a"], **{"META-INF/container.xml": laughs}))
    kept, removed = capped("web", "in")
    assert [row["text"] for row in kept] == [NEIGHBOUR]
    assert removed.pop("deep.jsonl#1") != "nested_too_deep"
    assert removed == {
        "line.jsonl.zst#1": "too_large",
        "text.txt.zst#1": "too_large",
        "values.jsonl.gz#1": "too_many_values",
        "deep.jsonl#2": "nested_too_deep",
        "deep.html#1": "nested_too_deep",
        "wide.html#1": "too_many_tags",
        "laughs.epub#1": "bad_record",
    }


def test_macros_that_expand_without_end():
    body = r"\documentclass{a}\def\a{\b\b\b\b\b\b\b\b}\def\b{\a\a\a\a\a\a\a\a}\begin{document}\section{A}"
    write("in/a.tar.gz", tar({"main.tex": body + r"\a \input{main} " * 1000 + NEIGHBOUR + r"\end{document}"}))
    kept, removed = capped("papers", "in")
    assert len(kept) + len(removed) == 1 and sum(len(row["text"]) for row in kept) < 1 << 20


@pytest.mark.parametrize(
    "line",
    ["It was the {0}th day of the voyage, and the sea was calm.", "항해를 시작한 지 {0}일째 되던 날, 바다는 잔잔했다."],
)
def test_a_book_of_50_mb_passes(line):
    book = "\n\n".join(map(line.format, range(50_000_000 // len(line.encode()))))
    write(
        "recipe.yaml",
        "sources: {s: {path: a.txt, stages: [clean_book, normalize, language, pii]}}\nstages: [exact_dedup, minhash]",
    )
    write("a.txt", book)
    (kept,), _ = capped("recipe.yaml")
    assert kept["text"] == book
