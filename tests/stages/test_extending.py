"""Users' own classes: their cache keys, and what they are told of each likely mistake."""

import sys

import numpy as np
import pytest
from support import Finished, rows, write

import corpusmill as cm
from corpusmill.extend import (
    DUPLICATES,
    REMOVED,
    Channel,
    Columns,
    CorpusStage,
    Decision,
    Filter,
    Limit,
    Transform,
    limit,
)

RECIPE = "output: out\nsources: {s: a.jsonl}\nstages: ['%s']\n"
CLASS = """
from corpusmill.extend import Columns, Transform
import edited_helper

class Suffix(Transform):
    uses = Columns(edits=("text",))

    def compute(self, batch):
        print("called", file=open("calls.txt", "a"))
        return {"text": [text + "1" + edited_helper.SUFFIX for text in batch["text"].to_pylist()]}
"""
FUNCTION = """
import corpusmill as cm
%s

@cm.transform(files=%s)
def suffix(text):
    %s
    print("called", file=open("calls.txt", "a"))
    return text + "1" + SUFFIX
"""
IMPORT = "from edited_helper import SUFFIX"


@pytest.fixture(autouse=True)
def forgetting_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("edited_stage", "edited_helper"):
        sys.modules.pop(name, None)


def run(recipe="r.yaml", workers=1):
    calls = write("calls.txt", "")
    cm.run(recipe, output="out", workers=workers)
    return rows("out/corpus/data/train")[0]["text"], bool(calls.read_text())


@pytest.mark.parametrize(
    ("name", "module", "workers"),
    [
        ("Suffix", CLASS, 1),
        ("Suffix", CLASS, 2),
        ("suffix", FUNCTION % (IMPORT, ["edited_helper.py"], ""), 1),
        ("suffix", FUNCTION % ("", ["edited_helper.py"], IMPORT), 1),
        ("suffix", FUNCTION % (IMPORT, [], ""), 1),
        ("suffix", FUNCTION % ("exec(open('edited_helper.py').read())", ["edited_helper.py"], ""), 1),
    ],
    ids=["class", "class on workers", "declared", "imported late", "undeclared", "read at import"],
)
def test_an_edit_between_two_runs_in_one_process_takes_effect(name, module, workers):
    write("a.jsonl", ["text"])
    write("r.yaml", RECIPE % f"edited_stage:{name}")
    write("edited_stage.py", module)
    write("edited_helper.py", "SUFFIX = 'a'")
    assert [run(workers=workers), run()] == [("text1a", True), ("text1a", False)]
    write("edited_helper.py", "SUFFIX = 'b'")
    assert [run(workers=workers), run()] == [("text1b", True), ("text1b", False)]
    write("edited_stage.py", module.replace('"1"', '"2"'))
    assert run(workers=workers) == ("text2b", True)


def test_code_that_is_older_than_its_files_is_not_cached_under_them():
    write("a.jsonl", ["text"])
    write("r.yaml", RECIPE % "edited_stage:suffix")
    write("edited_stage.py", FUNCTION % (IMPORT, ["edited_helper.py"], ""))
    write("edited_helper.py", "SUFFIX = 'a'")
    run()
    held = cm.Recipe(sources={"s": "a.jsonl"}, stages=[sys.modules["edited_stage"].suffix])
    write("edited_helper.py", "SUFFIX = 'b'")
    assert run(held) == ("text1a", True)
    assert run() == ("text1b", True)


def test_a_score_of_nan_does_not_pass_its_limit():
    stage = cm.score(lambda text: float(text))
    assert cm.curate(["nan", "1", "2"], [{stage: {"min": 0, "name": "n"}}]).removed["reason"].to_pylist() == ["error"]


WORDS = Channel("words", ["document"])


class FirstWordDedup(CorpusStage):
    uses = Columns(labels="word")
    removes_copies = True

    def compute(self, batch):
        return {"word": [text.split()[0] for text in batch["text"].to_pylist()]}

    def decide(self, dataset):
        words = dataset.map(lambda shard: [WORDS.emit(shard.output("word"), document=shard.documents)])[WORDS]
        return Decision(dataset.reduce(self.later, words)[DUPLICATES], "same_first_word")

    def later(self, words):
        for group in words.groups():
            first, *rest = np.sort(group["document"])
            yield DUPLICATES.emit(rest, canonical=first, value=1)


def test_a_users_deduplicator_across_many_shards(small_shards):
    texts = [f"w{k % 7} {'filler ' * 40}{k}" for k in range(200)]
    run = Finished(write("a.jsonl", texts), [FirstWordDedup])
    assert run.texts == texts[:7]
    assert [row["duplicate_of"] for row in run.removed] == [f"s/a.jsonl#{k % 7 + 1}" for k in range(7, 200)]
    assert cm.explain("out", "s/a.jsonl#8")[0].twin.origin == "s/a.jsonl#1"


def test_a_takedown_takes_what_a_users_deduplicator_had_removed():
    docs = [{"id": "a", "text": "same one"}, {"text": "same two"}, {"text": "other"}]
    assert cm.curate(docs, [FirstWordDedup, {"erase": {"ids": "a"}}]).kept["text"].to_pylist() == ["other"]


def test_a_users_labels_are_masked_in_the_audit():
    assert (
        cm.curate(["kim@mail.example wrote"], [FirstWordDedup]).measures["first_word_dedup.word"][0].as_py()
        == "<EMAIL>"
    )


class Repeat(Transform):
    uses = Columns(edits="text")
    times: int = limit(1, "Wrongly declared as a limit.")

    def compute(self, batch):
        return {"text": [self.repeated(text) for text in batch["text"].to_pylist()]}

    def repeated(self, text):
        return text * self.times


def test_a_limit_that_compute_uses_is_part_of_the_cache_key():
    path = write("a.jsonl", ["a"])
    assert [Finished(path, [Repeat(times=times)]).texts for times in (1, 2)] == [["a"], ["aa"]]


def stage(base, uses=None, **methods):
    return type(base)("Mine", (base,), {"__module__": __name__, "uses": uses or Columns(), **methods})


def computing(outputs, **uses):
    return stage(Transform, Columns(**uses), compute=lambda self, batch: outputs(batch))


def deciding(decide):
    return stage(CorpusStage, decide=lambda self, dataset: decide(dataset))


def sent(dataset):
    return dataset.map(lambda shard: [WORDS.emit(["a", "b"], document=shard.documents)])[WORDS]


def in_favour_of_itself(shard):
    yield DUPLICATES.emit(shard.documents, canonical=shard.documents[0], value=1)


def test_duplicates_of_each_other_are_refused():
    def decide(self, dataset):
        return Decision(dataset.map(in_favour_of_itself)[DUPLICATES], "why")

    with pytest.raises(cm.CorpusmillError, match="in favour of each other"):
        cm.curate(["one", "two"], [stage(CorpusStage, decide=decide, removes_copies=True)])


MISTAKES = {
    "has no method compute": stage(Filter),
    "has no method decide": stage(CorpusStage),
    "Derive it from CorpusStage": stage(Filter, compute=lambda *_: {}, decide=lambda *_: None),
    'edits "id", which is read-only': computing(dict, edits="id"),
    'score "s", which is not among its measures': computing(dict, scores="s"),
    'limit on "n"': stage(Filter, compute=lambda *_: {}, limits=lambda _: [Limit("n", "low", at_least=1)]),
    'reads "url". Declare that': computing(lambda batch: {"n": batch["url"]}, measures="n"),
    "read-only. Declare an option in the class body": stage(Filter, compute=lambda self, _: setattr(self, "seen", 1)),
    "must return a dict": computing(lambda batch: [1, 2]),
    'returned no "n"': computing(lambda batch: {}, measures="n"),
    'returned "text". Declare it': computing(lambda batch: {"text": batch["text"]}),
    "a value for each of 2 documents": computing(lambda batch: {"n": [1]}, measures="n"),
    'must return numbers in "n"': computing(lambda batch: {"n": ["x", "y"]}, measures="n"),
    "must return Decision": deciding(sent),
    'needs routing="document"': deciding(lambda dataset: Decision(sent(dataset), "why")),
    "by their Channel": deciding(lambda dataset: dataset.map(lambda shard: [])["words"]),
    "one channel's records": deciding(lambda dataset: dataset.reduce(print, dataset.map(lambda shard: []))),
    "must yield what a channel's emit": deciding(lambda dataset: dataset.map(lambda shard: [1])),
    'no column "urls". Did you mean "url"': deciding(lambda dataset: dataset.map(lambda shard: shard.column("urls"))),
    r"emit\(\) was given doc": deciding(lambda dataset: WORDS.emit(["a"], doc=[1])),
    "got 1 keys, but 2 of document": deciding(lambda dataset: WORDS.emit(["a"], document=[1, 2])),
    "is None": deciding(lambda dataset: WORDS.emit([None, "a"], document=1)),
    "sent nothing on REMOVED": deciding(lambda dataset: dataset.map(in_favour_of_itself)[REMOVED]),
    "removes_copies = True": deciding(lambda dataset: Decision(dataset.map(in_favour_of_itself)[DUPLICATES], "why")),
    "had not reached it": deciding(
        lambda data: Decision(data.map(lambda _: [REMOVED.emit([9], value=1)])[REMOVED], "a")
    ),
    'no column "doc"': deciding(lambda dataset: dataset.reduce(lambda words: words["doc"], sent(dataset))),
    "Or use reduce": deciding(lambda dataset: dataset.join_shards(print, sent(dataset))),
    "from shard.documents": deciding(lambda dataset: dataset.map(lambda _: [REMOVED.emit([1 << 40], value=[1])])),
}


def test_assigning_to_an_option_says_how_to_change_it():
    minhash = cm.stages.MinHash(threshold=0.8)
    with pytest.raises(cm.CorpusmillError, match=r"cannot set MinHash\.threshold.*with_options\(threshold="):
        minhash.threshold = 0.7
    assert (minhash.threshold, minhash.with_options(threshold=0.7).threshold) == (0.8, 0.7)


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_name_the_stage_and_the_cure(message):
    with pytest.raises(cm.CorpusmillError, match=f"mine.*{message}"):
        cm.curate(["one", "two"], [MISTAKES[message]])
