import hashlib
import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from auditing import PHONE, QUESTION, STAGES, finished, written_recipe
from demo_crawl import article
from mock_llm import serving
from support import command, rows, write

import corpusmill as cm
from corpusmill.audit.gate import check
from corpusmill.audit.published import Published
from corpusmill.audit.review.labels import Labels
from corpusmill.audit.review.sample import draw

TRAIN = "data/train/part-00000.parquet"


def review_all(output):
    run = Published(output)
    labels = Labels(run)
    for document in draw(run, 100):
        labels.save("first", document, "good")
    return output


@pytest.fixture(scope="module")
def reviewed(shared_output, tmp_path_factory):
    return review_all(shutil.copytree(shared_output, tmp_path_factory.mktemp("gate") / "out"))


@pytest.fixture
def fit(reviewed):
    return Path(shutil.copytree(reviewed, "out"))


def failures(output):
    return {result.item: result for result in check(output, workers=1).items if result.status == "failed"}


def plant(output, change, path=TRAIN):
    """Changes the published documents and mends the manifest, so that only a look at the documents can tell."""
    file, manifest_file = output / "corpus" / path, output / "corpus" / "manifest.json"
    table, manifest = pq.read_table(file), json.loads(manifest_file.read_bytes())
    documents = change(table.to_pylist())
    pq.write_table(pa.Table.from_pylist(documents, table.schema), file)
    listed = next(each for each in manifest["outputs"] if each["path"] == path)
    listed["sha256"] = hashlib.sha256(file.read_bytes()).hexdigest()
    manifest["counts"]["kept"] += len(documents) - len(table)
    manifest_file.write_text(json.dumps(manifest))


def adding(**fields):
    return lambda documents: [*documents, documents[0] | {"origin": "planted", "text": article(500)} | fields]


def test_a_sound_corpus_passes_without_its_cache(fit):
    done = command("check", fit)
    assert done.returncode == 0 and done.stdout.count(" ok ") == 9 and not (fit / "work").exists()


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        (lambda documents: adding(text=documents[3]["text"])(documents), ["exact_duplicates", "near_duplicates"]),
        (lambda documents: adding(text=documents[3]["text"] + " Then")(documents), ["near_duplicates"]),
        (adding(text="Buy now."), ["quality"]),
        (adding(text=f"{article(500)} Call {PHONE}."), ["personal_data"]),
        (adding(metadata='{"author": "kim@mail.example"}'), ["personal_data"]),
        (adding(text=f"{article(500)} {QUESTION}"), ["validation"]),
        (adding(language=None), ["metadata"]),
        (adding(license=None), ["licences"]),
        (adding(license="CC-BY-NC-4.0"), ["licences"]),
    ],
)
def test_a_planted_document_fails_its_item_and_no_other(fit, change, failing):
    plant(fit, change)
    found = failures(fit)
    assert list(found) == failing and found[failing[0]].cure
    assert "planted" in found[failing[0]].finding or failing == ["licences"]


def test_a_copy_of_a_validation_document_fails(fit):
    plant(fit, adding(text=rows(fit / "corpus/data/validation")[0]["text"] + " Then"))
    assert "duplicate a validation document, first planted" in failures(fit)["validation"].finding


def test_a_corpus_that_lost_its_documents_has_too_few_tokens_and_reviews(fit):
    plant(fit, lambda documents: documents[:10])
    assert list(failures(fit)) == ["tokens", "review"]


def test_labels_do_not_vouch_for_other_texts(fit):
    plant(
        fit,
        lambda documents: [each | {"text": article(600 + k, each["language"], 8)} for k, each in enumerate(documents)],
    )
    assert list(failures(fit)) == ["review"]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda corpus: write(corpus / "README.md", "Edited."), "README.md has changed"),
        (lambda corpus: (corpus / "croissant.json").unlink(), "croissant.json is missing"),
        (lambda corpus: shutil.copy(corpus / TRAIN, corpus / "data/train/part-9.parquet"), "not in the manifest"),
        (lambda corpus: write(corpus / TRAIN, (corpus / TRAIN).read_bytes()[:999]), "cannot be read"),
        (lambda corpus: pq.write_table(pa.table({"text": ["a"]}), corpus / TRAIN), 'no column "id"'),
    ],
)
def test_files_that_are_not_the_manifests_fail(fit, damage, words):
    damage(fit / "corpus")
    assert words in failures(fit)["metadata"].finding


def test_a_bare_recipe_fails_with_cures_and_waivers_reach_the_card():
    out = finished(stages=[], shared=[], budget={})
    done = command("check", out)
    assert done.returncode == 1 and done.stdout.count("Fix: ") == 8
    waive = dict.fromkeys(failures(out), "A <b>trial</b> only.")
    finished(stages=[], shared=[], budget={}, check={"waive": waive})
    checked = check(out)
    assert checked.passed and [result.item for result in checked.items if result.waiver] == list(waive)
    assert "review is waived: A \\<b\\>trial\\</b\\> only." in (out / "corpus/README.md").read_text(encoding="utf-8")


def test_too_few_tokens_pass_once_over_training_is_declared():
    assert "tokens" in failures(finished(budget={"parameters": "1M"}, document_format="jsonl.gz"))
    assert list(failures(finished(budget={"parameters": "1M"}, check={"over_training": True}))) == ["review"]


def test_a_later_edit_excuses_only_the_text_that_it_left():
    recipe = written_recipe(stages=[*STAGES, "cutting:cut"])
    source = (
        "import corpusmill as cm\n@cm.transform\ndef cut(text):\n    return 'Cut.' if 'corrections' in text else text\n"
    )
    write("cutting.py", source)
    cm.run(recipe)
    out = Path("out")
    assert "except 1 that later stages edited" in check(out).items[2].finding
    (path,) = [
        f"data/{s}/part-00000.parquet" for s in ("train", "validation") if "Cut." in str(rows(out / "corpus/data" / s))
    ]
    plant(
        out, lambda documents: [each | {"text": each["text"].replace("Cut.", "Buy now.")} for each in documents], path
    )
    assert "quality" in failures(out)


def test_the_gate_says_when_it_confirmed_only_some_edits(monkeypatch):
    monkeypatch.setattr("corpusmill.audit.gate.inspection.FAILING_PER_FILE", 1)
    write("a.jsonl", [article(seed) + " Shorten me." * (seed < 2) for seed in range(50)])
    cut = cm.transform(lambda text: text[:40] if "Shorten" in text else text)
    cm.run(cm.Recipe(sources={"a": "a.jsonl"}, stages=["gopher_quality", {cut: {"name": "cut"}}]), output="out")
    finding = check("out", workers=1).items[2].finding
    assert finding.endswith("except 2 that later stages edited. The edits were confirmed for 1 of those.")


@pytest.mark.parametrize(
    ("selection", "status"),
    [({"by": "language", "one_of": ["ko"]}, "failed"), ({"by": "rating", "top": 0.5}, "passed")],
)
def test_select_is_a_quality_filter_only_by_a_quality_score(selection, status):
    write("a.jsonl", [article(seed, language) for seed in range(4) for language in ("ko", "en")])
    stages = ["language", {"rating": {"drop": False}}, {"select": selection}]
    assert cm.run(cm.Recipe(sources={"a": "a.jsonl"}, stages=stages), output="out").kept == 4
    assert check("out", workers=1).items[2].status == status


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ({"check": {"waive": {"reviews": "Later."}}}, 'Did you mean "review"'),
        ({"check": {"waive": {"review": " "}}}, "needs a reason"),
        ({"check": {"waive": ["review"]}}, "a reason for each"),
        ({"card": {"titel": "A"}}, 'card has no option "titel"'),
    ],
)
def test_a_wrong_section_is_refused_before_any_work(section, words):
    with pytest.raises(cm.RecipeError, match=words):
        cm.run(written_recipe(**section))


def test_a_models_published_scores_are_held_to_its_limit(monkeypatch):
    pytest.importorskip("openai")
    with serving(monkeypatch) as model:
        out = finished(stages=["language", "pii", {"judge": model.options(name="first")}])
    assert "meet the limits of first" in check(out).items[2].finding
    plant(out, lambda documents: adding(scores=documents[0]["scores"] | {"first_judge": 2})(documents))
    assert "first: low_score" in failures(out)["quality"].finding


def test_tokens_count_only_in_files_that_are_whole():
    pytest.importorskip("tokenizers")
    write("words.jsonl", [article(k) for k in range(20)])
    cm.train.tokenizer("words.jsonl", output="tokenizer.json", vocab_size=400)
    out = finished(tokenize={"tokenizer": "tokenizer.json"}, keep_work=True)
    assert list(failures(out)) == ["review"]
    (shard,) = (out / "corpus/tokens/train").glob("*.bin")
    write(shard, shard.read_bytes()[:100])
    assert list(failures(out)) == ["tokens", "review", "metadata"]


def test_an_address_in_an_id_is_personal_data(fit):
    plant(fit, adding(id="mail/kim@mail.example/1"))
    assert "email in 1" in failures(fit)["personal_data"].finding


def test_short_items_are_found_and_the_unchecked_are_counted_even_under_a_waiver():
    short = {
        "premise": "The kettle began to whistle.",
        "choice1": "The water boiled.",
        "choice2": "The stove was cold.",
    }
    write("copa.jsonl", [short, {"premise": "Why?"}, {"premise": "Where?"}])
    write("clean.jsonl", [article(1)])
    write(
        "leaky.jsonl", [f"{article(2)}\n\nThe kettle began to whistle.\n1. The stove was cold.\n2. The water boiled."]
    )
    sources = {"clean": {"path": "clean.jsonl", "stages": [{"decontaminate": {"against": "copa.jsonl"}}]}}

    def finding(**more):
        cm.run(cm.Recipe(sources=sources | more, check={"waive": {"validation": "No split."}}), output="out", workers=1)
        return next(result.finding for result in check("out", workers=1).items if result.item == "validation")

    assert finding().endswith("1 items checked from copa is in the corpus. Items too short to check: 2 of 3 in copa.")
    assert "1 documents contain a benchmark item, first leaky/" in finding(leaky="leaky.jsonl")
