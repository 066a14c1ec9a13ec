import hashlib
import json
import stat
from pathlib import Path

import datasets
import pytest
import yaml
from demo_crawl import article
from filelock import FileLock
from support import Finished, files, write

import corpusmill as cm

COLUMNS = ["id", "text", "source", "kind", "url", "language", "license", "origin", "metadata", "scores"]


def two_sources(**options):
    write("a.jsonl", [article(seed) for seed in range(30)])
    write("b.csv", "id,text,url\n" + "".join(f"{k},{article(k, 'ko', 1)},https://a.example/{k}\n" for k in range(30)))
    sources = {"a": {"path": "a.jsonl"}, "b": {"path": "b.csv", "license": "CC0-1.0", "stages": ["language"]}}
    return cm.Recipe(sources=sources, stages=["minhash", {"holdout": {"share": 0.2}}], **options)


@pytest.mark.parametrize("format", ["parquet", "jsonl", "jsonl.gz", "jsonl.zst"])
def test_the_corpus_opens_in_datasets_with_one_schema(format):
    summary = cm.run(two_sources(document_format=format), output="out")
    corpus = datasets.load_dataset("out/corpus", cache_dir="hub")
    assert (len(corpus["train"]), len(corpus["validation"])) == (60 - summary.validation, summary.validation)
    assert corpus["train"].column_names == COLUMNS
    assert corpus["train"][0]["scores"] == {"language_score": None, "cluster_size": 1}
    assert (corpus["train"][-1]["language"], corpus["train"][-1]["license"]) == ("ko", "CC0-1.0")


def test_a_corpus_with_no_stages_opens_too():
    Finished(write("a.jsonl", ["  as it is \r\n"]))
    assert datasets.load_dataset("out/corpus", cache_dir="hub")["train"]["text"] == ["  as it is \r\n"]


def test_the_manifest_has_true_hashes_and_a_recipe_that_repeats_the_run():
    cm.run(two_sources(seed=3), output="out")
    manifest, published = json.loads(Path("out/corpus/manifest.json").read_text()), files("out/corpus")
    assert manifest["format_version"] == 1 and list(manifest["models"]) == ["py3langid"]
    assert {file["path"] for file in manifest["outputs"]} == set(published) - {"manifest.json"}
    for folder, listed in ((Path("out/corpus"), manifest["outputs"]), (Path(), manifest["inputs"])):
        assert all(
            hashlib.sha256((folder / file["path"]).read_bytes()).hexdigest() == file["sha256"] for file in listed
        )
    cm.run(write("again.yaml", yaml.safe_dump(manifest["recipe"], sort_keys=False)), output="again")
    assert files("again/corpus") == published


def test_users_own_files_stay():
    Finished(write("a.jsonl", ["one"]))
    mine = [write(path, "mine") for path in ("out/notes.txt", "out/corpus/LICENSE", "out/audit/removed/notes.txt")]
    assert Finished(write("a.jsonl", ["two"])).texts == ["two"]
    assert [path.read_text() for path in mine] == ["mine"] * 3
    assert stat.S_IMODE(Path("out/work").stat().st_mode) == 0o700


@pytest.mark.parametrize(
    "path", ["out/corpus/README.md", "out/corpus/manifest.json", "out/work/cache/thesis.txt", "out"]
)
def test_a_run_refuses_to_replace_what_no_run_wrote(path):
    write(path, "{}")
    with pytest.raises(cm.RecipeError, match="choose another output folder"):
        Finished(write("a.jsonl", ["one"]))
    assert Path(path).read_text() == "{}"


def test_two_runs_on_one_output():
    Finished(path := write("a.jsonl", ["one"]))
    with FileLock("out/work/lock"), pytest.raises(cm.CorpusmillError, match="another run"):
        Finished(path)


def test_repeated_ids_are_kept_and_reported(small_shards):
    run = Finished(write("a.jsonl", [{"id": k % 20, "text": article(k)} for k in range(23)]))
    assert [row["id"] for row in run.kept] == [str(k % 20) for k in range(23)]
    assert "3 records repeat an earlier id, first s/a.jsonl#21" in run.summary.warnings[0]


def test_a_source_or_language_that_loses_nearly_everything_is_called_out():
    korean = [article(seed, "ko") for seed in range(30)]
    stages = ["language", {"gopher_quality": {"min_words": 110}}]
    assert Finished(write("a.jsonl", korean + [article(0)] * 30), stages).summary.warnings == [
        "The rules removed 30 of 30 documents in the language ko."
    ]
    assert (
        "s lost 30 of 30 documents, most at gopher_quality"
        in Finished(write("a.jsonl", korean), stages).summary.warnings[0]
    )


def test_an_empty_input():
    run = Finished(write("a.jsonl", ""), ["minhash"])
    assert run.kept == [] and run.summary.warnings == ["s has no records."]


def test_names_stay_text_in_the_card():
    cm.run(cm.Recipe(sources={"<b>a|b": {"path": write("a.jsonl", ["one"]), "license": "[x](y)"}}), output="out")
    body = Path("out/corpus/README.md").read_text().split("---\n", 2)[2]
    assert r"## \<b\>a\|b" in body and r"\[x\](y)" in body


def test_languages_that_the_recipe_does_not_ask_for_are_not_called_out():
    texts = [article(seed, language) for seed in range(30) for language in ("ko", "en")]
    run = Finished(write("a.jsonl", texts), ["language", {"select": {"by": "language", "one_of": ["en"]}}])
    assert (run.summary.kept, run.summary.warnings) == (30, [])
