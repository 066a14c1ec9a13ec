import json
from pathlib import Path

import pytest
from auditing import EMAIL, MARKUP, PHONE, SHARED, STAGES, finished, records, written_recipe
from demo_crawl import article
from support import Finished, command, jsonl, rows, write

import corpusmill as cm
from corpusmill.audit.diff import diff
from corpusmill.audit.explain import explain


def test_a_removal_is_explained_with_its_measure_and_limit(out):
    (found,) = explain(out, "short3")
    assert (found.fate, found.removal["reason"]) == ("removed", "too_few_words")
    assert [(stage.stage, stage.verdict) for stage in found.stages][-2:] == [
        ("language", "passed"),
        ("gopher_quality", "too_few_words"),
    ]
    words = next(measure for measure in found.stages[-1].measures if measure.name == "words")
    assert words.value == found.removal["value"] < words.at_least == found.removal["limit"]
    assert "<PHONE>" in found.text and EMAIL not in found.url


@pytest.mark.parametrize("format", ["parquet", "jsonl.zst"])
def test_a_document_is_found_by_id_origin_or_url(format):
    out = finished(document_format=format)
    (kept,) = explain(out, "ko7")
    assert kept.text.startswith(article(7, "ko")[:50]) and kept.stages[-1].stage == "holdout"
    assert explain(out, kept.origin) == explain(out, "https://ko.example/7") == [kept]
    assert [found.id for found in explain(out, f"https://thin.example/2?mail={EMAIL}")] == ["short2"]


def test_a_file_is_found_by_its_name():
    Finished(write("in/notes/a.txt", article(1)).parents[1])
    assert [found.origin for name in ("a.txt", "s/notes/a.txt") for found in explain("out", name)] == [
        "s/notes/a.txt#1"
    ] * 2


def test_a_copy_names_its_twin_and_the_twin_its_copies(out):
    (copy,), (twin,) = explain(out, "near"), explain(out, "en4")
    assert (copy.twin.id, copy.twin.text) == ("en4", twin.text) and 0.8 < copy.twin.similarity < 1
    assert twin.copies == ["near"]


@pytest.mark.usefixtures("small_shards")
def test_edits_have_their_sizes_and_with_the_cache_their_words(out):
    masking = next(stage for stage in explain(out, "contact")[0].stages if stage.stage == "pii")
    assert masking.bytes_before - masking.bytes_after == len(EMAIL) - len("<EMAIL>") and not masking.edits
    cached = finished(Path("cached"), keep_work=True)
    assert ("new", "<EMAIL>") in next(s for s in explain(cached, "contact")[0].stages if s.stage == "pii").edits
    assert ("new", "the year ") in explain(cached, "near")[0].twin.differences
    assert EMAIL not in repr(explain(cached, "contact")) and PHONE not in repr(explain(cached, "short0"))


def test_the_command_spells_out_control_characters_and_refuses_what_it_cannot_find(out):
    shown = command("explain", out, f"gone{MARKUP}")
    assert shown.returncode == 0 and "\\x1b[31m" in shown.stdout and "\x1b" not in shown.stdout
    for arguments, cure in (((out, "nobody"), "corpusmill find"), (("nowhere", "en1"), "finished run")):
        with pytest.raises(cm.RecipeError, match=cure):
            explain(*arguments)


def moves(a, b):
    return {(m.before, m.after): (m.documents, [cause.name for cause in m.causes]) for m in diff(a, b).moves}


def test_each_move_is_put_down_to_its_own_option(out, monkeypatch):
    monkeypatch.setattr("corpusmill.audit.diff.outcomes.RECORDS_AT_ONCE", 50)
    settings = {"gopher_quality.min_words": 80, "gopher_quality.max_words": 150, "minhash.threshold": 0.99}
    cm.run(written_recipe(), output="b", settings=settings)
    found = diff(out, "b", limit=1000)
    for reason, option in (("too_few_words", "min_words"), ("too_many_words", "max_words")):
        own = [move for move in found.moves if move.after.endswith(reason)]
        assert {cause.name for move in own for cause in move.causes} == {f"gopher_quality.{option}"}
        before, after = ({r["id"] for r in rows(f"{run}/audit/removed") if r["reason"] == reason} for run in (out, "b"))
        assert {id for move in own for id in move.ids} == after - before != set()
    assert found.unchanged + sum(move.documents for move in found.moves) == len(records())


def test_thresholds_stages_edits_and_inputs_are_causes_too(out):
    cm.run(written_recipe(), output="b", settings={"minhash.threshold": 0.99})
    assert list(moves(out, "b").values()) == [(1, ["minhash.threshold"])]
    cm.run(written_recipe(stages=STAGES[:-1], shared=SHARED[1:]), output="b")
    causes = {id: [cause.name for cause in move.causes] for move in diff(out, "b").moves for id in move.ids}
    assert causes["leak"] == ["decontaminate"] and "pii" in causes["contact"]
    recipe = written_recipe()
    write("in/a.jsonl", [{"id": "en0", "text": "The same id."}])
    cm.run(recipe, output="b")
    assert all(names == ["news/a.jsonl"] for _, names in moves(out, "b").values()) and diff(out, "b").moves


def test_equal_runs_do_not_differ(out, shared_output):
    assert json.loads(command("diff", out, shared_output, "--json").stdout) == {
        "unchanged": len(records()),
        "moves": [],
        "changes": [],
    }


def test_unreadable_erased_and_earlier_seen_records_are_explained_too(out):
    write("more/a.jsonl", jsonl([article(3, "en", 7), {"id": "secret", "text": "Take this down."}]) + b"{broken\n")
    stages = [{"erase": {"ids": ["secret"]}}, {"exact_dedup": {"against": out}}]
    cm.run(cm.Recipe(sources={"s": "more"}, stages=stages), output="next")
    seen, erased, broken = (explain("next", f"s/a.jsonl#{line}")[0] for line in (1, 2, 3))
    assert (seen.twin.id, seen.twin.text) == ("en3", None)
    assert (erased.stages[-1].stage, erased.text) == ("erase", None)
    assert [(stage.stage, stage.verdict) for stage in broken.stages] == [("read", "bad_json")]
    assert moves(out, "next")["train", "absent"][1] == ["news"]
