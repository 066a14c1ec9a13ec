import sys
from pathlib import Path

import pytest
from support import Finished, rows, write

import corpusmill as cm

MODULE = """
import corpusmill as cm

@cm.filter(files=["banned.txt"])
def clean(text):
    with open("calls.txt", "a") as calls:
        print(text, file=calls)
    print("noise on standard output")
    return text not in open("banned.txt").read().split() and len(text) >= 3
"""
RECIPE = "output: out\nsources: {s: {path: a.jsonl}}\nstages: ['own_stages:clean']\n"


@cm.transform
def shout(text, *, times: int = 1):
    return text.upper() + "!" * times


@cm.score
def stars(metadata):
    return metadata["stars"]


@cm.filter
def liked(stars):
    return stars > 3


def test_the_three_roles():
    docs = [{"text": "a", "stars": 5}, {"text": "b", "stars": 3}, {"text": "c", "stars": 1}]
    result = cm.curate(docs, [{stars: {"min": 2}}, liked, {shout: {"times": 2}}])
    assert result.kept.select(["text", "scores"]).to_pylist() == [{"text": "A!!", "scores": {"stars": 5}}]
    assert result.removed.select(["stage", "reason"]).to_pylist() == [
        {"stage": "liked", "reason": "rejected"},
        {"stage": "stars", "reason": "too_low"},
    ]


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ([liked, stars], 'liked reads "stars", which no earlier stage makes. Move it after stars'),
        ([{shout: {"time": 2}}], 'Did you mean "times"'),
        ([{shout: {"times": "many"}}], "shout.times is 'many'"),
        ([len], "Mark it with"),
    ],
)
def test_mistakes(stages, message):
    with pytest.raises(cm.RecipeError, match=message):
        cm.curate(["a"], stages)


def test_one_exception_costs_one_document_and_its_message_is_masked():
    @cm.score
    def number(text):
        return int(text)

    result = cm.curate([*map(str, range(999)), "a@b.example"], [number])
    (row,) = result.removed.to_pylist()
    assert len(result.kept) == 999 and row["reason"] == "error"
    assert "ValueError" in row["detail"] and "<EMAIL>" in row["detail"]
    with pytest.raises(cm.CorpusmillError, match="number failed on 2 of 3 documents"):
        cm.curate(["1", "x", "y"], [number])


@pytest.mark.parametrize("workers", [1, 2])
def test_a_modules_stage_is_cached_by_its_source_and_files(workers, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run():
        write("calls.txt", "")
        cm.run("recipe.yaml", workers=workers)
        return [row["text"] for row in rows("out/corpus/data/train")], len(Path("calls.txt").read_text().split())

    for name, content in {
        "recipe.yaml": RECIPE,
        "own_stages.py": MODULE,
        "banned.txt": "spam",
        "a.jsonl": ["spam", "egg", "bacon"],
    }.items():
        write(name, content)
    assert run() == (["egg", "bacon"], 3)
    assert run() == (["egg", "bacon"], 0)
    write("own_stages.py", MODULE.replace(">= 3", ">= 4"))
    assert run() == (["bacon"], 3)
    write("banned.txt", "bacon")
    assert run() == (["spam"], 3)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_closure_is_never_served_from_the_cache(workers):
    def only(wanted):
        return cm.filter(lambda text: text == wanted)

    path = write("a.jsonl", ["a", "b"])
    assert [Finished(path, [only(text)], workers=workers).texts for text in "ab"] == [["a"], ["b"]]


def test_a_change_within_a_declared_folder_is_noticed():
    write("in_folder.py", """
import corpusmill as cm

@cm.filter(files=["lists"])
def unlisted(text):
    return text != open("lists/banned.txt").read()
""")  # fmt: skip
    write("a.jsonl", ["one", "two"])
    write("r.yaml", RECIPE.replace("own_stages:clean", "in_folder:unlisted"))
    for banned, left in (("one", "two"), ("two", "one")):
        write("lists/banned.txt", banned)
        cm.run("r.yaml")
        assert [row["text"] for row in rows("out/corpus/data/train")] == [left]
