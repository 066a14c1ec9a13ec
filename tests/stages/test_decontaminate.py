import json
import unicodedata
from pathlib import Path

import pytest
from demo_crawl import article
from support import CASES, Finished, cases, command, texts_after, write

import corpusmill as cm

EVALUATION = CASES / "decontam_eval.jsonl"
QUESTIONS = {item["id"]: item["question"] for item in cases("decontam_eval")}


def leaks(texts, against=EVALUATION, **options):
    removed = cm.curate(texts, [{"decontaminate": {"against": against, **options}}]).removed
    return dict(zip(removed["id"].to_pylist(), removed["detail"].to_pylist(), strict=True))


def test_cases():
    docs = cases("decontam_docs")
    assert leaks(docs) == {
        doc["id"]: f"decontam_eval: {doc['expect']['eval_id']}" for doc in docs if not doc["expect"]["keep"]
    }


@pytest.mark.parametrize("padding", range(4))
@pytest.mark.parametrize(
    "text",
    [
        QUESTIONS["en-long"].upper().replace(" ", "\n").replace(",", " -"),
        QUESTIONS["en-long"].replace("guild", "brotherhood"),
        QUESTIONS["en-short"].lower(),
        QUESTIONS["ko-long"].replace(" ", ""),
        QUESTIONS["ko-long"].replace("가을이", "봄이"),
        " ".join(QUESTIONS["ko-short"]),
    ],
    ids=range(6),
)
def test_it_sees_through_light_changes(text, padding):
    assert len(leaks([f"{article(0)}{'x' * padding} {text} {article(1)}"])) == 1


def test_decomposed_korean_on_either_side():
    question, decomposed = QUESTIONS["ko-short"], unicodedata.normalize("NFD", QUESTIONS["ko-short"])
    assert len(leaks([decomposed])) == len(leaks([question], write("mac.jsonl", [{"question": decomposed}]))) == 1


def test_parts_of_items_and_stock_phrases_are_no_leak():
    stock = "Read the passage below and then choose which of the following statements best describes"
    topics = [article(seed, paragraphs=1)[:60] for seed in range(20)]
    write("stock.jsonl", [{"question": f"{stock} {topic[-25:]} {seed}?"} for seed, topic in enumerate(topics)])
    assert leaks([f"{stock} the weather."], "stock.jsonl") == {}
    assert len(leaks([f"{stock} {topics[3][-25:]} 3?"], "stock.jsonl")) == 1
    assert (
        leaks(
            [QUESTIONS["en-long"][:60], "Who founded the Varnel clock tower?", *QUESTIONS["en-short"].split("Varnel")]
        )
        == {}
    )


def test_cutting_the_span():
    before, after = article(0, "ko"), article(1)
    texts = [f"{before}\n{QUESTIONS['ko-long']}\n{after} {QUESTIONS['en-long']} The end.", after, QUESTIONS["en-short"]]
    result = cm.curate(texts, [{"decontaminate": {"against": EVALUATION, "action": "cut"}}])
    assert result.kept["text"].to_pylist() == [f"{before}\n{after} The end.", after]
    assert result.removed["reason"].to_pylist() == ["empty"]


def test_the_audit_lists_leaked_clean_and_unchecked_items():
    write("evals/quiz.jsonl", [*cases("decontam_eval"), {"id": "tiny", "question": "Why?"}])
    write("a.jsonl", [f"{QUESTIONS['en-long']} {QUESTIONS['ko-long']}", article(0)])
    write("evals/r.yaml", "sources: {s: ../a.jsonl}\nstages: [decontaminate: {against: [quiz.jsonl]}]")
    assert "2 of 6 items of quiz leaked" in command("run", "evals/r.yaml", "-o", "out").stdout
    assert json.loads(Path("out/audit/decontaminate.json").read_text()) == {
        "quiz": {
            "items": 6,
            "leaked_share": 2 / 6,
            "leaked": ["ko-long", "en-long"],
            "too_short": ["tiny"],
            "clean": ["ko-short", "en-short", "en-num"],
        }
    }
    write("evals/quiz.jsonl", [{"question": article(0)}])
    assert cm.run("evals/r.yaml", output="out").reports["decontaminate"]["quiz"]["leaked"] == ["1"]
    Finished("a.jsonl")
    assert not Path("out/audit/decontaminate.json").exists()


def test_fields_are_found_or_told_in_any_format():
    question, passage = QUESTIONS["en-long"], article(0, "ko", 1)
    write("nested.json", json.dumps([{"context": passage, "qas": [{"question": question}]}]))
    write("sheet.csv", f'번호,Frage\n1,"{question}"\n')
    write("lines.txt", f"{question}\n")
    write("hub/test.jsonl", [{"prompt": question}])
    assert len(leaks([question, passage], "nested.json")) == 2
    for against in ({"path": "sheet.csv", "question": "Frage"}, "lines.txt", {"dataset": "hub"}):
        assert len(leaks([question, passage], against)) == 1


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "no file matches"),
        ("", {}, "has no records"),
        ([{"frage": "Wie heißt die älteste Brücke der Stadt?"}], {}, "Its records have: frage"),
        (cases("decontam_eval"), {"question": "qestion"}, 'no text in a field "qestion"'),
        ([{"question": "Why?"}], {}, "too short"),
        ('{"question": "cut\n{"question": "whole"}\n', {}, "cannot be read at e.jsonl#1"),
    ],
)
def test_a_bad_evaluation_set_is_refused(content, options, message):
    if content is not None:
        write("e.jsonl", content)
    with pytest.raises(cm.RecipeError, match=message):
        texts_after(["a"], [{"decontaminate": {"against": [{"path": "e.jsonl", **options}]}}])
