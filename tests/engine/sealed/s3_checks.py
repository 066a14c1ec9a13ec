"""Input, cache and output on a real S3 server. test_sealed.py runs these."""

import gzip
import hashlib
import itertools
import json
import random
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import fsspec.config
import pytest
import sealed
import yaml
from demo_crawl import crawl
from servers import Files, Proxy, serving
from support import COMMAND, command, eventually, files, write

import corpusmill as cm

STAGES = ["normalize", "exact_dedup", {"holdout": {"share": 0.1}}]


def run(place, output="out", stages=STAGES):
    cm.run(cm.Recipe(sources={"s": f"{place.url}/in"}, stages=stages), output=f"{place.url}/{output}", workers=1)
    return place.files(f"{output}/corpus")


@contextmanager
def through_proxy(monkeypatch, fault):
    with serving(Proxy, target=sealed.S3_PORT, fault=fault) as proxy, monkeypatch.context() as patch:
        no_retries = {"retries": {"total_max_attempts": 1}}  # botocore's would do too, but sleep for seconds
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": proxy.url, "config_kwargs": no_retries})
        yield proxy


def is_whole(corpus):
    """Whether the data files that the manifest and the card each list are there."""
    listed = [file for file in json.loads(corpus["manifest.json"])["outputs"] if "/" in file["path"]]
    splits = yaml.safe_load(corpus["README.md"].split(b"---\n")[1])["configs"][0]["data_files"]
    return all(hashlib.sha256(corpus.get(file["path"], b"")).hexdigest() == file["sha256"] for file in listed) and all(
        path in corpus for split in splits for path in split["path"]
    )


def test_the_data_is_that_of_a_local_run_and_a_rerun_computes_nothing(place):
    for name, content in place.files("in").items():
        write(f"in/{name}", content)
    cm.run(cm.Recipe(sources={"s": "in"}, stages=STAGES), output="out")
    corpus = run(place)
    data = {re.sub(r"-[0-9a-f]{12}\.", ".", path): content for path, content in corpus.items() if "/" in path}
    assert data == {path: content for path, content in files("out/corpus").items() if "/" in path}
    assert is_whole(corpus) and run(place) == corpus
    assert json.loads(place.files("out/audit")["run.json"])["computing_seconds"] == {}


@pytest.mark.parametrize("pattern", ["in/*.jsonl", "in/", "**/a.jsonl", "in/a.jsonl"])
def test_patterns_folders_and_single_objects(place, pattern):
    place.put("in/.hidden.jsonl", ["hidden"])
    summary = cm.run(cm.Recipe(sources={"s": f"{place.url}/{pattern}"}), output="out")
    assert summary.read == (300 if "a.jsonl" in pattern else 320)


def test_a_reader_finds_a_whole_corpus_throughout_a_publication(place, monkeypatch):
    old, seen = run(place), []
    place.put("out/corpus/LICENSE", b"mine")
    place.put("in/a.jsonl", ["changed"])

    def look(method, path):
        if method in ("PUT", "POST") and "/work/" not in path:
            seen.append(is_whole(place.files("out/corpus")))

    with through_proxy(monkeypatch, look):
        new = run(place)
    assert len(seen) > 5 and all(seen)
    assert new == run(place, "fresh") | {"LICENSE": b"mine"} != old


def test_a_publication_that_is_cut_short_leaves_nothing_behind(place, monkeypatch):
    refusing = through_proxy(monkeypatch, lambda method, path: 403 if method == "PUT" and "manifest" in path else None)
    with refusing, pytest.raises(cm.CorpusmillError, match="answered 403"):
        run(place)
    place.put("in/a.jsonl", ["changed"])
    assert run(place) == run(place, "fresh")


def test_503s_and_dropped_connections_are_retried(place, monkeypatch):
    rng, kinds, faults = random.Random(0), itertools.cycle([503, "drop", "cut"]), []

    def fault(method, path):
        faults.append(next(kinds) if rng.random() < 0.2 else None)
        return faults[-1]

    with through_proxy(monkeypatch, fault):
        corpus = run(place)
    assert corpus == run(place, "fresh") and {503, "drop", "cut"} < set(faults)


def test_a_busy_store_changes_nothing_in_what_is_read_of_a_finished_run(place, monkeypatch):
    run(place)
    output, faults = f"{place.url}/out", itertools.cycle([503, None, "drop", None])
    expected = cm.explain(output, "s/a.jsonl#1"), cm.check(output), cm.report(output)
    with through_proxy(monkeypatch, lambda method, path: next(faults)):
        assert (cm.explain(output, "s/a.jsonl#1"), cm.check(output), cm.report(output)) == expected


def test_a_short_answer_is_not_taken_for_the_whole_input(place, monkeypatch):
    faults = iter(["short", None] * 3)
    with through_proxy(
        monkeypatch, lambda method, path: next(faults, None) if method == "GET" and ".jsonl" in path else None
    ):
        assert run(place) == run(place, "fresh")


def test_a_damaged_cache_and_a_tampered_corpus_are_rebuilt(place):
    corpus, rng = run(place), random.Random(0)
    place.put(f"out/corpus/{next(path for path in corpus if path.startswith('data/'))}", b"overwritten")
    for path, content in place.files("out/work/cache").items():
        if "." in path or rng.random() < 0.3:
            place.put(f"out/work/cache/{path}", rng.choice([b"", content[:-1], content[::-1]]))
    assert run(place) == corpus


def test_an_object_that_changes_during_the_run_is_refused(place):
    with pytest.raises(cm.CorpusmillError, match=r"b\.jsonl changed during the run"):
        run(place, stages=[cm.filter(lambda text: "a" in text or place.put("in/b.jsonl", ["new"]))])


def test_a_second_run_is_refused_and_a_killed_one_gives_way(place):
    write(
        "own.py",
        "import time, corpusmill as cm\n@cm.filter\ndef waits(text):\n    open('waiting', 'w')\n    time.sleep(99)",
    )
    write("r.yaml", json.dumps({"sources": {"s": f"{place.url}/in"}, "stages": ["own:waits"]}))
    with subprocess.Popen([*COMMAND, "run", "r.yaml", "-o", f"{place.url}/out"]) as first:
        try:
            eventually(Path("waiting").exists)
            with pytest.raises(cm.CorpusmillError, match="another run"):
                run(place)
        finally:
            first.kill()
    assert is_whole(run(place))


def test_a_silent_lock_from_another_machine_is_taken_over(place, monkeypatch):
    monkeypatch.setattr("corpusmill.engine.publish.lease.SILENCE", 0.5)
    place.put("out/work/CACHEDIR.TAG", b"")
    place.put("out/work/lock", b'{"run": "theirs", "host": "elsewhere", "process": 1, "beat": 7}')
    assert is_whole(run(place))
    eventually(lambda: "lock" not in place.files("out/work"))


@pytest.mark.parametrize("path", ["out/corpus/README.md", "out/work/thesis.txt"])
def test_objects_that_no_run_wrote_are_not_replaced(place, path):
    place.put(path, b"mine")
    with pytest.raises(cm.RecipeError, match="choose another output"):
        run(place)


def test_mistakes_are_named_and_keys_are_not(place, monkeypatch):
    recipe = cm.Recipe(sources={"s": write("a.jsonl", ["one"])})
    for output, message in [("s3://absent/out", "no bucket"), ("s3://me:hunter2@corpora/out", "cannot hold keys")]:
        with pytest.raises(cm.RecipeError, match=message) as raised:
            cm.run(recipe, output=output)
        assert "hunter2" not in str(raised.value)
    run(place)
    assert sealed.SECRET.encode() not in b"".join(place.files("out").values())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    refused = command("run", "web", f"{place.url}/in", "-o", "out")
    assert refused.returncode == 2 and "credentials" in refused.stderr and "hunter2" not in refused.stderr


def test_an_output_in_a_bucket_is_a_source(place):
    run(place)
    first = cm.run(cm.Recipe(sources={"s": f"{place.url}/in"}, stages=STAGES), output="local", workers=1)
    again = cm.run(cm.Recipe(sources={"s": f"{place.url}/out"}), output="again", workers=1)
    assert (again.read, again.kept, again.validation) == (first.kept, first.kept, first.validation)
    assert first.validation


def test_small_objects_take_one_request_each(place, monkeypatch):
    for k in range(50):
        place.put(f"in/small/{k}.txt", b"text %d" % k)
    with through_proxy(monkeypatch, lambda *_: None) as proxy:
        assert cm.run(cm.Recipe(sources={"s": f"{place.url}/in/small"}), output="out", workers=1).read == 50
    assert len(proxy.requests) <= 50 + 10


def test_only_a_replaced_archive_of_a_mirror_is_read_again(place, monkeypatch):
    monkeypatch.setattr("corpusmill.engine.phases.reading.TINY_FILE", 0)
    names = [f"crawl-data/CC-MAIN-2026-01/{k}.warc.gz" for k in range(3)]
    for name in names:
        place.put(name, gzip.compress(b"".join(crawl())))
    recipe = cm.Recipe(sources={"s": str(write("warc.paths", "\n".join(f"{place.url}/{n}" for n in names)))})
    before = cm.run(recipe, output="out", workers=1).read
    place.put(names[1], gzip.compress(b"".join(crawl()) * 2))
    with through_proxy(monkeypatch, lambda *_: None) as proxy:
        assert cm.run(recipe, output="out", workers=1).read == before * 4 // 3
    assert [path[-9:] for method, path in proxy.requests if method == "GET"] == ["1.warc.gz"]


def test_the_output_is_signed_for_though_inputs_are_anonymous(place, monkeypatch):
    monkeypatch.setenv("FSSPEC_S3_ANON", "true")
    finished = command("run", "web", write("a.jsonl", ["one"]), "-o", f"{place.url}/out")
    assert is_whole(place.files("out/corpus")), finished.stderr


def test_the_clusters_recipe_runs_as_written(place):
    """Only the addresses of Common Crawl and of the bucket are replaced."""
    archive = "crawl-data/CC-MAIN-2025-05/segments/1/warc/0.warc.gz"
    content = {archive: gzip.compress(b"".join(crawl()))}
    content["crawl-data/CC-MAIN-2025-05/warc.paths.gz"] = gzip.compress(archive.encode())
    recipe = (Path(__file__).parents[3] / "examples/cluster/recipe.yaml").read_text()
    with serving(Files, files=content) as server:
        recipe = recipe.replace("https://data.commoncrawl.org", server.url).replace("s3://my-bucket", place.url)
        summary = cm.run(write("recipe.yaml", recipe), workers=1)
    assert set(summary.languages) == {"ko"} and is_whole(place.files("korean-web/corpus"))
