import json
import re
from pathlib import Path

import pytest
from demo_crawl import article
from support import command, write

import corpusmill as cm

TEXTS = [*(article(seed, ["en", "ko"][seed % 2]) for seed in range(30)), "aaaa (a.*b)", "끝"]


def corpus(texts=TEXTS, **options):
    cm.run(cm.Recipe(sources={"s": write("a.jsonl", texts)}, **options), output="out")


@pytest.mark.parametrize("format", ["parquet", "jsonl.zst"])
def test_the_scan_and_the_index_equal_the_definition(format, monkeypatch):
    monkeypatch.setattr("corpusmill.search.suffix_arrays.INDEX_SHARD", 1)
    corpus(document_format=format)
    phrases = ["the clock tower", "시계탑을", "aa", "(a.*b)", "b)끝", "끝", "\n\nThe", "nowhere"]
    scanned = [cm.find("out", phrase, limit=3) for phrase in phrases]
    for phrase, found in zip(phrases, scanned, strict=True):
        places = [
            (f"s/a.jsonl#{k}", hit.start())
            for k, text in enumerate(TEXTS, 1)
            for hit in re.finditer(f"(?={re.escape(phrase)})", text)
        ]
        assert (found.count, found.documents) == (len(places), len(dict(places)))
        assert [(hit.origin, hit.offset) for hit in found.hits] == places[:3]
    cm.build_index("out")
    assert [cm.find("out", phrase, limit=3) for phrase in phrases] == scanned


def test_an_old_index_is_never_used():
    corpus()
    cm.build_index("out")
    corpus(["something else"])
    assert (cm.find("out", "aaaa").count, cm.find("out", "else").count) == (0, 1)


def test_the_longest_passage():
    corpus()
    memorized = TEXTS[3][20:150]
    found = cm.longest_match("out", f"{TEXTS[0][:40]}§{memorized}§")
    assert (found.phrase, found.hits[0].id, found.hits[0].offset) == (memorized, "s/a.jsonl#4", 20)
    assert cm.longest_match("out", "§").count == 0


def test_the_command():
    assert command("find", "out", "aa").returncode == 2
    corpus()
    assert "3 times in 1 documents" in command("find", "out", "aa").stdout
    assert json.loads(command("find", "out", "§aaaaa", "--index", "--longest", "--json").stdout)["phrase"] == "aaaa"


def test_the_corpus_folder_will_do_and_shares_the_index():
    corpus()
    cm.build_index("out/corpus")
    assert cm.find("out/corpus", "aaaa").count == 1 and Path("out/work/index").is_dir()


@pytest.mark.parametrize(
    ("file", "message"),
    [("manifest.json", "no corpusmill manifest"), ("data/train/part-00000.parquet", "cannot be read")],
)
def test_a_damaged_corpus_says_so(file, message):
    corpus()
    write(f"out/corpus/{file}", "{cut")
    with pytest.raises(cm.CorpusmillError, match=message):
        cm.find("out", "aaaa")


def test_bytes_from_a_terminal_in_another_encoding_are_refused():
    corpus()
    for look in (cm.find, cm.longest_match, cm.explain):
        with pytest.raises(cm.RecipeError, match=r"not UTF-8|has no document"):
            look("out", "한".encode("cp949").decode(errors="surrogateescape"))
