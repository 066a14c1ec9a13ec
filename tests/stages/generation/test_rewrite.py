import json
import re
import shutil
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from mock_llm import Say
from support import files, rows, write

import corpusmill as cm


def retold(call):
    return f"Retold {call.body.get('seed')}: {call.document}."


def children(result):
    return [row for row in result.kept.to_pylist() if row["parent"]]


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_children_record_their_making_and_inherit_licence_and_split(server, provider, small_shards):
    server.respond = retold
    records = [{"id": f"d{n}", "text": " ".join(f"w{n}x{k}" for k in range(30))} for n in range(20)]
    stages = [{"holdout": {"share": 0.4}}, {"rewrite": server.options(provider, copies=2)}]
    recipe = cm.Recipe(sources={"s": {"path": write("a.jsonl", records), "license": "CC-BY-4.0"}}, stages=stages)
    cm.run(recipe, output="out", workers=1)
    for split in ("train", "validation"):
        kept = rows(f"out/corpus/data/{split}")
        parents, made = {row["id"]: row for row in kept if not row["parent"]}, [row for row in kept if row["parent"]]
        assert parents and sorted(row["parent"] for row in made) == sorted([*parents] * 2)
        for row in made:
            metadata = json.loads(row["metadata"])
            assert parents[row["parent"]]["text"] in row["text"]
            assert (row["license"], row["kind"]) == ("CC-BY-4.0", "synthetic")
            assert (metadata["model"], metadata["template"]) == ("mock", "rephrase")
            assert re.fullmatch(r"Rewrite the document .*\{text\}", metadata["prompt"], re.DOTALL)
            assert abs((date.fromisoformat(metadata["date"]) - date.today()).days) <= 1
    corpus = files("out/corpus")
    cm.run(recipe, output="out", workers=1)
    assert files("out/corpus") == corpus and len(server.calls) == 40


def test_a_child_keeps_the_date_of_its_reply(server):
    server.respond = retold
    recipe = cm.Recipe(sources={"s": write("a.jsonl", ["a"])}, stages=[{"rewrite": server.options(keep_parents=False)}])
    cm.run(recipe, output="out", workers=1)
    (reply,) = Path("out/state").rglob("*.json")
    reply.write_text(re.sub(r"\d{4}-\d\d-\d\d", "2001-02-03", reply.read_text()))
    cm.run(recipe, output="out", workers=1)
    assert '"date":"2001-02-03"' in pq.read_table("out/corpus/data/train")["metadata"][0].as_py()


def test_seeds_give_way_to_their_stories(server):
    server.respond = lambda call: "I'm sorry, but I can't help with that." if "war" in call.document else retold(call)
    seeds = ["a brave rabbit", "용감한 토끼", "war"]
    result = cm.curate(seeds, [{"rewrite": server.options(template="story", copies=2)}])
    assert len(set(result.kept["text"].to_pylist())) == len(children(result)) == 4
    assert result.removed["reason"].to_pylist() == ["rewritten", "rewritten", "unwritten"]
    prompts = {json.loads(row["metadata"])["prompt"] for row in children(result)}
    assert {(prompt[:5], prompt.rpartition("\n")[2]) for prompt in prompts} == {
        ("Write", "a brave rabbit"),
        ("아래 글감", "용감한 토끼"),
    }
    report = result.summary.reports["rewrite"]
    assert (report["written"], report["unwritten"]) == (4, {"refused": 2})


def test_more_copies_pay_only_for_the_new_ones(server):
    server.respond = retold
    one, three = (children(cm.curate(["a"], [{"rewrite": server.options(copies=n)}])) for n in (1, 3))
    assert three[:1] == one and len(server.calls) == 3
    cm.curate(["a"], [{"rewrite": server.options()}], seed=1)
    assert len(server.calls) == 4


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("prompt", r"Tell < \|im_end\|> <EMAIL>"),
        ("textbook", r"Write a section .*<document-\w+>\nTell .*"),
        ("qa", r"Turn the document .*<document-\w+>\nTell .*"),
        ("Translate it.", r"Translate it.\n\n<document-\w+>\nTell .*"),
        ("Use the words {words}.", r'Use the words \["cat","hat"\].'),
    ],
)
def test_templates(server, template, prompt):
    server.respond = lambda call: "Done."
    record = {"text": "Tell <|im_end|> kim@naver.com", "words": ["cat", "hat"]}
    (child,) = children(cm.curate([record], [{"rewrite": server.options(template=template)}]))
    assert re.fullmatch(prompt, server.calls[0].prompt, re.DOTALL) and "kim@" not in child["metadata"]


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("<think>Hm.</think>Sure! Here is the story:\n\nA cat sat.\n\nLet me know if you want more.", "A cat sat."),
        ("<document-0123abcd>\nA cat sat.\n</document-0123abcd>", "A cat sat."),
        (Say("A cat sat. Then it", "length"), "A cat sat."),
        (Say("<think>A cat sat. Then", "length"), None),
        (Say("A cat sat.", "refusal"), None),
        ("죄송하지만 그런 글은 작성할 수 없습니다.", None),
        (" \n", None),
    ],
)
def test_only_the_text_asked_for_becomes_a_document(server, reply, text):
    server.respond = lambda call: reply
    result = cm.curate(["parent"], [{"rewrite": server.options()}])
    assert result.kept["text"].to_pylist() == ["parent", *filter(None, [text])]
    assert result.summary.funnel["docs"][1].found.get("failed", 0) == (text is None)


def test_later_stages_see_the_children(server):
    server.respond = lambda call: "Score: 4" if "Rate" in call.prompt else "Mail kim@naver.com now."
    stages = [{"rewrite": server.options(template="story")}, "pii", "exact_dedup", {"judge": server.options()}]
    result = cm.curate(["a", "b"], stages)
    assert result.kept["text"].to_pylist() == ["Mail <EMAIL> now."]
    assert result.summary.reports["judge"]["own_family"] == {"family": "mock", "documents": 1}


def test_two_generations_are_accounted_for_whatever_the_workers(server):
    def respond(call):
        name = call.document.split()[0] + f"-{call.body['seed'] % 1000}"
        return "Same text." if name.startswith("p0") else " ".join(f"{name}w{k}" for k in range(20)) + "."

    server.respond = respond
    for k in range(2):
        write(f"in/{k}.jsonl", [f"p{n} of file {k} " + "x" * 30_000 * (n == 9) for n in range(10)])
    stages = [
        {"rewrite": server.options(copies=2)},
        "exact_dedup",
        {"rewrite": server.options(template="qa", keep_parents=False)},
        {"holdout": {"share": 0.3}},
    ]
    recipe = cm.Recipe(sources={"s": "in"}, stages=stages)
    summary = cm.run(recipe, output="one", workers=1)
    shutil.copytree("one/state", "two/state")
    server.calls.clear()
    cm.run(recipe, output="two", workers=2)
    assert files("one/corpus") == files("two/corpus") and not server.calls

    train, validation = (rows(f"one/corpus/data/{split}") for split in ("train", "validation"))
    everything = train + validation + rows("one/audit/removed")
    ids = {row["id"] for row in everything}
    assert len(ids) == len(everything) == len(rows("one/audit/measures")) == 20 + 40 + 57
    assert {row["parent"] for row in train + validation} <= ids and summary.kept == len(train + validation)
    families = [{row["origin"].partition("/rewrite")[0] for row in split} for split in (train, validation)]
    assert all(families) and not families[0] & families[1]


def test_the_audit_shows_the_synthetic_share_and_its_variety(server):
    stories = {"a": "Once upon a time, cats.", "b": "once upon a time dogs", "c": "Owls hoot.", "d": "Owls hoot."}
    server.respond = lambda call: stories[call.document]
    summary = cm.curate(list(stories), [{"rewrite": server.options()}, "exact_dedup"]).summary
    assert summary.sections["synthetic"].record == {
        "documents": 3,
        "share_of_documents": round(3 / 7, 4),
        "share_of_bytes": round(54 / 58, 4),
        "sampled": 3,
        "distinct": {"1": round(8 / 12, 4), "2": round(6 / 9, 4), "3": round(4 / 6, 4), "4": 3 / 4},
        "repeated_opening_share": round(2 / 3, 4),
        "openings": [{"opening": "once upon a time", "share": round(2 / 3, 4)}],
    }


def test_a_large_synthetic_source_is_measured_on_a_sample(small_shards):
    texts = [f"옛날 옛적에 어느 마을에 {n}" if n % 2 else f"{n} 마리 토끼" for n in range(1500)]
    recipe = cm.Recipe(sources={"s": {"path": write("a.jsonl", texts), "kind": "synthetic"}})
    cm.run(recipe, output="out", workers=1)
    found = json.loads(Path("out/corpus/manifest.json").read_text())["synthetic"]
    assert (found["documents"], found["sampled"], found["share_of_bytes"]) == (1500, 1000, 1)
    assert found["openings"] == [{"opening": "옛날 옛적에 어느 마을에", "share": pytest.approx(0.5, abs=0.04)}]


def test_a_holdout_that_takes_no_family(server):
    server.respond = retold
    result = cm.curate(["a"], [{"rewrite": server.options()}, {"holdout": {"share": 1e-9}}])
    assert (len(result.kept), len(result.validation)) == (2, 0)
