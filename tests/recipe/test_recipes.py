import json
from pathlib import Path

import pytest
from demo_crawl import article
from support import rows, write

import corpusmill as cm
from corpusmill.recipe.yaml_file import preset_names

HEAD = "output: out\nsources:\n  s:\n    path: a.jsonl\n"


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (HEAD + "stages:\n  - pii\n  - minhash:\n      ngram: 3\n      treshold: 1", 'r.yaml:9: minhash has no option "treshold". Did you mean "threshold"?'),
        (HEAD + "stages:\n  - minhsah", 'r.yaml:6: there is no stage "minhsah". Did you mean "minhash"?'),
        (HEAD + "stages:\n  - minhash: {threshold: 80}", "r.yaml:6: minhash.threshold is 80, but should be less than or equal to 1."),
        (HEAD + "stages:\n  - minhash:\n    threshold: 1", "r.yaml:6: each item of stages names one stage. Indent"),
        (HEAD + "stages:\n  - language: {keep: [korean]}", 'r.yaml:6: language.keep has the unknown language "korean". Did you mean "ko"?'),
        (HEAD + "stages:\n  - nowhere:f", 'r.yaml:6: cannot import "nowhere"'),
        (HEAD + "    preset: web\n    stages:\n      - pii\n      - c5", 'r.yaml:8: there is no stage "c5"'),
        (HEAD + "    preset: webb", 'r.yaml:5: there is no preset "webb". Did you mean "web"?'),
        (HEAD + "    textfield: a", 'r.yaml:5: a source has no option "textfield". Did you mean "text_field"?'),
        (HEAD + "    encoding: klingon", "r.yaml:5: sources.s.encoding must be an encoding"),
        (HEAD + "stage: [pii]", 'r.yaml:5: a recipe has no option "stage". Did you mean "stages"?'),
        (HEAD + "document_format: csv", "r.yaml:5: document_format is 'csv', but should be 'parquet'"),
        (HEAD + "  s:\n    path: b.jsonl", 'r.yaml:5: "s" is also on line 3'),
        (HEAD + "  t:\n    path: missing/*.jsonl", 'r.yaml:6: no file matches "missing/*.jsonl"'),
        (HEAD + "  t:\n    path: r.yaml", "r.yaml:6: r.yaml has no known extension"),
        (HEAD + "  t:\n    license: MIT", "r.yaml:5: sources.t.path is required"),
        (HEAD + "\tstages: []", "r.yaml:5: this is not YAML"),
        (HEAD.removeprefix("output: out\n"), "there is no output folder"),
        ("output: out", "r.yaml:1: sources is required"),
        (HEAD + "stages: [tokenize]", 'r.yaml:5: "tokenize" is not a stage, but a section'),
        (HEAD + "stages: [web]", 'r.yaml:5: "web" is not a stage, but a preset'),
        ("output: out\nsources:\n  - path: a.jsonl", "r.yaml:2: each source needs a name"),
        ("", "a recipe is a mapping"),
    ],
)  # fmt: skip
def test_a_mistake_names_its_line_and_cure_before_any_work(recipe, message):
    write("a.jsonl", ["one"])
    with pytest.raises(cm.RecipeError) as raised:
        cm.run(write("r.yaml", recipe))
    assert message in str(raised.value) and len(str(raised.value).splitlines()) == 1
    assert not Path("out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_paths_start_at_the_recipe_however_it_was_saved(encoding):
    write("project/자료/한국어 문서.jsonl", [article(0, "ko")])
    recipe = "# 한국어 문서만 남기는 조리법입니다\r\noutput: out\r\nsources:\r\n  2024: {path: 자료/한국어 문서.jsonl}\r\nstages:\r\n- language: {keep: [no, ko]}\r\n"
    cm.run(write("project/r.yaml", recipe.encode(encoding)))
    assert [row["source"] for row in rows("project/out/corpus/data/train")] == ["2024"]


def test_a_source_may_be_a_list_of_paths():
    write("a.jsonl", ["one"]), write("b/c.jsonl", ["two"]), write("d.jsonl", ["three"])
    cm.run(write("r.yaml", "output: out\nsources: {s: [a.jsonl, b]}"))
    assert [row["text"] for row in rows("out/corpus/data/train")] == ["one", "two"]


def test_a_preset_under_a_source_brings_its_own_stages_only():
    write("a.jsonl", [article(0) + " Mail a@b.example."] * 2)
    summary = cm.run(write("r.yaml", HEAD + "    preset: web\n    stages: [pii]"))
    assert [stage.stage for stage in summary.funnel["s"]][-2:] == ["pii", "pii_2"]
    assert [row["text"][-8:] for row in rows("out/corpus/data/train")] == ["<EMAIL>."] * 2


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_masks(preset):
    page = article(0, "ko", 12) + "\n\n$a^2$, $b^2$" if preset == "math" else article(0)
    (text,) = cm.curate([page + " Mail a@b.example."], preset).kept["text"].to_pylist()
    assert text.endswith("<EMAIL>.")


def test_settings():
    write("a.jsonl", [{"body": article(0)}])
    cm.run("fineweb", "a.jsonl", output="out", settings={"minhash.threshold": 0.9, "text_field": "body", "seed": 5})
    (options,) = json.loads(Path("out/corpus/manifest.json").read_text())["recipe"]["stages"][0].values()
    assert (options["threshold"], options["bands"], options["rows"], options["seed"]) == (0.9, 14, 8, 5)


@pytest.mark.parametrize(
    ("key", "message"), [("minhash.treshold", '"threshold"'), ("minhsh.threshold", '"minhash"'), ("sed", '"seed"')]
)
def test_a_wrong_setting(key, message):
    with pytest.raises(cm.RecipeError, match=f"--set {key}: .*Did you mean {message}"):
        cm.run("web", write("a.jsonl", ["one"]), output="out", settings={key: 1})


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"holdout.share": 0.1}, "does not use holdout. Add it"),
        ({"toxicity": None}, "toxicity.drop=false"),
        ({"language.keep": "ko,en"}, "'language.keep=[ko,en]'"),
    ],
)
def test_a_setting_that_was_a_fair_guess_is_told_the_way(setting, message):
    with pytest.raises(cm.RecipeError) as raised:
        cm.run("web", write("a.jsonl", ["one"]), output="out", settings=setting)
    assert message in str(raised.value)


@pytest.mark.parametrize("given", ["data/a.jsonl", "data", "data/*.warc.gz"])
def test_input_in_place_of_a_recipe_is_told_to_name_a_preset(given):
    write("data/a.jsonl", ["one", "two"])
    with pytest.raises(cm.RecipeError, match="Put a preset before it"):
        cm.run(given, output="out")


def test_no_mistake_shows_a_password():
    url = "https://kim:hunter2@data.example/a"
    listed, whole = write("listed.yaml", f"sources: {{s: [['{url}']]}}"), write("whole.yaml", HEAD)
    for arguments in ([listed], [whole, url], [url], [f"{url}.jsonl"]):
        with pytest.raises(cm.RecipeError) as raised:
            cm.run(*arguments, output="out")
        assert "data.example" in str(raised.value) and "hunter2" not in str(raised.value)


@pytest.mark.parametrize(("ending", "is_warned"), [("", True), ("stages: []", False), ("stages: [minhash]", False)])
def test_a_preset_under_a_source_says_that_copies_stay(ending, is_warned, caplog):
    write("a.jsonl", [article(0)])
    cm.run(write("r.yaml", f"{HEAD}    preset: wiki\n{ending}"))
    assert ("does not remove duplicates" in caplog.text) == is_warned


def test_a_name_prefixes_a_stages_columns():
    kept = cm.curate([article(0)], ["language", {"language": {"name": "again"}}]).kept
    assert list(kept["scores"][0].as_py()) == ["language_score", "again_language_score"]
