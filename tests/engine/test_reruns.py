"""A rerun equals a fresh run, and redoes only what changed."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from demo_crawl import article, page
from in_process import printed
from support import files, write

import corpusmill as cm
from corpusmill.formats.chunks import CHUNK_BYTES


def documents(start, stop):
    texts = [
        article(seed % 70, ["en", "ko"][seed % 2], 2 + seed % 70 % 4) + " Yes." * (seed % 3)
        for seed in range(start, stop)
    ]
    return [page(text).decode() if k % 5 == 0 else text for k, text in enumerate(texts)]


@pytest.fixture(autouse=True)
def inputs(in_own_folder):
    write("in/b.jsonl", documents(0, 60))
    write("in/d.jsonl", documents(60, 120))


def run(output="out", workers=1, preset="web", **settings):
    cm.run(
        preset,
        "in",
        output=output,
        workers=workers,
        settings={key.replace("__", "."): value for key, value in settings.items()},
    )
    return {name: files(f"{output}/{name}") for name in ("corpus", "audit/removed", "audit/measures")}


def fresh(**settings):
    shutil.rmtree("fresh", ignore_errors=True)
    return run("fresh", **settings)


def test_the_summary_says_what_was_reused():
    def reused(**settings):
        recipe = cm.Recipe(sources={"s": "in"}, stages=["normalize", "gopher_quality", "minhash"])
        found = cm.run(recipe, output="out", settings=settings).reused
        return found.files, found.all_files, found.stages

    assert reused() == (0, 2, ())
    assert reused() == (2, 2, ("normalize", "gopher_quality", "minhash"))
    assert reused(**{"minhash.keep": "longest"}) == (2, 2, ("normalize", "gopher_quality"))
    write("in/f.jsonl", [{"text": text, "padding": "x" * 30_000} for text in documents(120, 130)])  # not a tiny file
    assert reused() == (2, 3, ())
    assert "Reused" not in printed("run", "web", "in", "-o", "new", "--workers", 1)
    again = printed("run", "web", "in", "-o", "new", "--workers", 1)
    assert "3 of 3 input files were not read again; cached results were reused for extract, " in again
    assert not any(b"Reused" in content or b"reused" in content for content in files("new/corpus").values())


def computed():
    return set(json.loads(Path("out/audit/run.json").read_text())["computing_seconds"])


def edit_keeping_size_and_time():
    path = Path("in/b.jsonl")
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"library", b"granary"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "added first": lambda: write("in/a.jsonl", documents(40, 50)),
    "added last": lambda: write("in/e.jsonl", documents(200, 230)),
    "edited": edit_keeping_size_and_time,
    "deleted": lambda: Path("in/b.jsonl").unlink(),
    "renamed": lambda: Path("in/b.jsonl").rename("in/z.jsonl"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changed_inputs(change, small_shards):
    before = run()
    CHANGES[change]()
    assert run() == fresh() != before


def test_a_walk_through_options(small_shards):
    seen = [run(gopher_quality__min_words=120)]
    for settings in (
        {},
        {"minhash__threshold": 0.99},
        {"language__keep": ["ko"]},
        {"extract__html": "always"},
        {"gopher_quality__drop": False, "gopher_quality__min_words": 120},
        {"gopher_quality__drop": False, "gopher_quality__min_words": 90},
        {"license": "CC0-1.0"},
        {"kind": "code"},
        {"document_format": "jsonl.gz"},
        {"preset": "fineweb"},
    ):
        seen.append(run(**settings))
        assert seen[-1] == fresh(**settings)
        assert seen[-1] not in seen[:-1]


def test_only_what_changed_is_redone():
    run()
    assert {"read", "extract", "minhash"} <= computed()
    run()
    assert computed() == set()
    run(gopher_quality__min_words=120)
    assert computed() == set()
    run(minhash__ngram=4)
    assert computed() == {"minhash"}


def test_a_limit_that_moves_no_document_leaves_the_corpus_files_in_place():
    def written():
        return {path.name: path.stat().st_mtime_ns for path in Path("out/corpus/data/train").iterdir()}

    run()
    before = written()
    assert run(gopher_quality__max_words=90_000) == fresh(gopher_quality__max_words=90_000)
    assert written() == before
    run(gopher_quality__min_words=120)
    assert written() != before


def test_the_bytes_do_not_depend_on_workers_or_on_how_the_shuffle_is_cut(monkeypatch):
    rng = random.Random(0)
    write("in/large.jsonl", [article(rng.randrange(6000), paragraphs=10) for _ in range(7000)])
    assert Path("in/large.jsonl").stat().st_size > 2 * CHUNK_BYTES
    alone = run()
    assert fresh(workers=2) == alone
    monkeypatch.setattr("corpusmill.engine.dataflow.shuffle.PARTITION_BYTES", 20_000)
    monkeypatch.setattr("corpusmill.engine.dataflow.shuffle._MOST_FILES", 3)
    assert fresh() == alone


@pytest.mark.parametrize("harm", ["delete", "truncate", "flip"])
@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_cache_is_rebuilt(harm, seed, small_shards):
    run()
    rng, entries = random.Random(seed), sorted(path for path in Path("out/work/cache").glob("*/*"))
    for path in rng.sample(entries, len(entries) // 10):
        content = bytearray(path.read_bytes())
        content[rng.randrange(len(content))] ^= 1
        path.unlink()
        if harm != "delete":
            path.write_bytes(content if harm == "flip" else content[: len(content) // 2])
    assert run(minhash__threshold=0.7) == fresh(minhash__threshold=0.7)


def test_measures_that_were_lost_and_made_again_for_fewer_documents_are_not_taken_for_all():
    run()
    for path in Path("out/work/cache").glob("*/*"):
        if b"prose_score" in path.read_bytes() and "." not in path.name:
            path.unlink()
    assert run(gopher_quality__min_words=120) == fresh(gopher_quality__min_words=120)
    assert run(minhash__threshold=0.7) == fresh(minhash__threshold=0.7)


def test_a_tampered_corpus_and_a_deleted_cache_are_restored():
    before = run()
    Path("out/corpus/data/train/part-00000.parquet").write_bytes(b"overwritten")
    assert run() == before
    shutil.rmtree("out/work")
    assert run() == before


def test_a_deleted_files_text_leaves_the_cache():
    write("in/secret.jsonl", ["a rare phrase"])
    run()
    assert b"a rare phrase" in b"".join(files("out/work").values())
    Path("in/secret.jsonl").unlink()
    run()
    assert b"a rare phrase" not in b"".join(files("out/work").values())


def test_a_recipe_with_every_kind_of_corpus_stage(small_shards):
    write("quiz.jsonl", [{"question": article(4, paragraphs=1)}])
    stages = ["extract", {"decontaminate": {"against": "quiz.jsonl"}}, {"exact_dedup": {"keep": "longest"}}, "simhash"]
    stages += ["line_dedup", {"substring_dedup": {"min_length": 50}}, "minhash", {"holdout": {"share": 0.2}}]

    def corpus(output):
        cm.run(cm.Recipe(sources={"s": "in"}, stages=stages), output=output, workers=1)
        return files(f"{output}/corpus")

    before = corpus("out")
    CHANGES["added first"]()
    assert corpus("out") == corpus("fresh") != before
