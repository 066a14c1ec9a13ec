import json
import re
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


def test_the_case_of_a_short_item():
    summary = cm.run(CASES / "short_benchmark_item/recipe.yaml", output="out", workers=1)
    assert summary.reports["decontaminate"]["eval"] == {
        "items": 2, "leaked_share": 0.5, "leaked": ["1"], "too_short": [], "clean": ["2"],
    }  # fmt: skip


SHORT = [
    ("The kettle began to whistle.", "The water boiled.", "The stove was cold."),
    ("It rained.", "The picnic was called off.", "The grass dried out."),
    ("정전이 되었다.", "촛불을 켰다.", "텔레비전을 보았다."),
    ("水が沸いた。", "お茶を入れた。", "氷ができた。"),
]


@pytest.mark.parametrize("parts", SHORT, ids=range(len(SHORT)))
@pytest.mark.parametrize(
    "record",
    [
        lambda a, b, c: {"premise": a, "question": "effect", "alternative_1": b, "alternative_2": c, "label": 0},
        lambda a, b, c: {"goal": a, "sol1": b, "sol2": c},
        lambda a, b, c: {"question": a, "A": b, "B": c, "answer": 1},
        lambda a, b, c: {"question": a, "choices": {"text": [b, c], "label": ["A", "B"]}},
        lambda a, b, c: {"sentence_1": a, "endings": [b, c]},
    ],
    ids=range(5),
)
def test_short_parts_are_a_leak_only_together(parts, record):
    premise, first, second = parts
    host = article(0)
    texts = {
        "list": f"{host}\n\n{premise}\n\n1. {first}\n2. {second}\n\n{host}",
        "table": f"| {second} | {first} | {premise} |",
        "labels": f"Q: {premise} What happened next? (A) {first.upper()} (B) {second}",
        "premise alone": f"{host} {premise} {premise} {host}",
        "choices alone": f"{first} {second}",
        "far apart": f"{premise} {host} {first} {second}",
        "in two documents": premise,
        "the other": f"{first} {second}",
    }
    found = leaks([{"id": id, "text": text} for id, text in texts.items()], write("e.jsonl", [record(*parts)]))
    assert list(found) == ["list", "table", "labels"]


def test_a_sentence_needs_one_choice_and_a_fragment_two():
    choices = ["a general rise in the level of prices", "a fall in the value of shares", "a tax on imported goods"]
    items = [{"question": "Inflation is", "choices": choices}, {"premise": SHORT[0][0], "Folge": SHORT[0][1]}]
    texts = [
        f"Inflation is {choices[0]}.",
        f"Inflation is: a) {choices[0]} b) {choices[2]}",
        " So: ".join(SHORT[0][:2]),
    ]
    assert leaks([{"id": k, "text": text} for k, text in enumerate(texts)], write("e.jsonl", items)) == {
        "1": "e: 1",
        "2": "e: 2",
    }


def test_a_choice_inside_the_question_must_occur_again():
    write("e.jsonl", [{"sentence": "The blue kettle outlasted the copper pan.", "option1": "the blue kettle", "option2": "the copper pan"}])  # fmt: skip
    assert leaks(["The blue kettle outlasted the copper pan."], "e.jsonl") == {}
    assert len(leaks(["The blue kettle outlasted the copper pan. A: the copper pan"], "e.jsonl")) == 1


def test_an_instruction_that_all_items_share_does_not_stand_for_them():
    asked = "Which of these two is the more likely to happen next?"
    write("e.jsonl", [{"question": asked, "premise": a, "choice1": b, "choice2": c} for a, b, c in SHORT])
    assert list(leaks([" / ".join(SHORT[2])], "e.jsonl").values()) == ["e: 3"]


def test_cutting_a_short_item_and_one_with_marks():
    write("e.jsonl", [{"premise": SHORT[2][0], "choices": SHORT[2][1:]}, {"question": QUESTIONS["ko-short"]}])
    before, after = article(0, "ko"), article(1, "ko")
    quoted = ["{} 결과는?\n1. {}\n2. {}".format(*SHORT[2]), QUESTIONS["ko-short"].replace(" 가장", "[12] 가장")]
    stage = {"decontaminate": {"against": "e.jsonl", "action": "cut"}}
    assert texts_after([f"{before}\n{each}\n{after}" for each in quoted], [stage]) == [f"{before}\n{after}"] * 2


@pytest.mark.parametrize(
    ("question", "quoted"),
    [
        ("Is the harbour clock older than the town hall?", "## Is the harbour clock[3] older than the town hall[12]?"),
        ("What does this print?\nfor word in words: print(word)", "What does this print?\n\n```python\nfor word in words: print(word)\n```"),
        ("What does this print?\n```py\nfor word in words: print(word)\n```", "What does this print?\n    for word in words: print(word)"),
        ("Sort these by size: ferry, barge, canoe, tanker", "Sort these by size:\n\n1. ferry\n2. barge\n  10. canoe\n4) tanker"),
        ("How many moles of H2O weigh 10^3 grams?", "How many moles of H₂O weigh 10³ grams?"),
        ("If x^(n+1) equals eight, what is the value of x?", "If $x^{n+1}$ equals eight, what is the value of $x$?"),
        ("Which floor of the Varnel office is 50 m2?", "Ｗhich ﬂoor of the Varnel™ ofﬁce is ５０ ㎡?"),
        ("Why didn't the Varnel ferry sail today?", "Why didn&#39;t the Varnel&nbsp;ferry sail today?"),
    ],
    ids=range(8),
)  # fmt: skip
def test_the_layouts_marks_do_not_hide_a_short_question(question, quoted):
    write("e.jsonl", [{"question": question}])
    assert len(leaks([f"{article(0)}\n\n{quoted}\n\n{article(1, 'ko')}"], "e.jsonl")) == 1


@pytest.mark.parametrize(
    "earlier",
    [[], ["normalize"], ["pii"], ["normalize", "pii"], [{"pii": {"kinds": ["email"]}}], [{"normalize": {"nfkc": True}}, "pii"]],
    ids=range(6),
)  # fmt: skip
def test_an_item_matches_wherever_the_stage_stands(earlier):
    items = [
        {"question": "Who answers 212-555-0142 or desk@news.example on Sundays?"},
        {"question": "고객센터 번호 010-0000-1234는 주말에도 연결되는가?"},
        {"question": "서울특별시 강남구 테헤란로 152에 있는 건물의 이름은 무엇인가?"},
        {"question": "Which shop stands at 1600 Harbour Avenue, Springfield, IL 62701 these days?"},
        {"question": "Is the cafÃ© &amp; bakery on the quay open at ㎞ 12?"},
        {"premise": "그는 010-0000-5678로 전화를 걸었다.", "choices": ["아무도 받지 않았다.", "편지가 도착했다."]},
    ]
    quoted = [item.get("question") or "\n- ".join([item["premise"], *item["choices"]]) for item in items]
    texts = [f"{article(k)}\n\n{text}\n\n{article(k + 50)}" for k, text in enumerate(quoted)]
    if "pii" in earlier:
        assert sum("<" in text for text in texts_after(texts, earlier)) == 5
    result = cm.curate(texts, [*earlier, {"decontaminate": {"against": write("e.jsonl", items)}}])
    assert result.summary.reports["decontaminate"]["e"]["leaked"] == list("123456")


def test_an_item_that_masking_would_make_too_short_is_never_called_clean():
    write("e.jsonl", [{"question": "Who is at 1600 Harbour Avenue, Springfield, IL 62701?"}])
    report = cm.curate([article(0)], ["pii", {"decontaminate": {"against": "e.jsonl"}}]).summary.reports
    assert report["decontaminate"]["e"]["too_short"] == ["1"]


ITEMS_WITH_NAMES = [
    ({"question": "In which harbour did Marta Velloway first meet Otto van Brandt?"}, ["Marta Velloway", "Otto van Brandt"]),
    ({"question": "Ilse gave Bartholomew 5 pears. Bartholomew ate 2. How many has Bartholomew now?"}, ["Ilse", "Bartholomew"]),
    ({"question": "Marta Velloway's brother rebuilt the harbour wall in 1887."}, ["Marta Velloway"]),
    ({"question": "김가람은 어느 항구에서 박누리를 처음으로 만났는가?"}, ["김가람", "박누리"]),
    ({"question": "레오나르 드 바넬이 세운 시계탑은 어느 도시에 있는가?"}, ["레오나르 드 바넬"]),
    ({"premise": "Otto dropped the heavy lantern.", "choices": ["Marta laughed.", "Otto slept."]}, ["Otto", "Marta"]),
]  # fmt: skip


def quoted_with_names_masked(item, names):
    text = item.get("question") or "\n- ".join([item["premise"], *item["choices"]])
    return re.sub("|".join(names), "<NAME>", text)


@pytest.mark.parametrize(("item", "names"), ITEMS_WITH_NAMES, ids=range(len(ITEMS_WITH_NAMES)))
def test_an_item_matches_whichever_of_its_names_were_masked(item, names):
    against = write("e.jsonl", [each for each, _ in ITEMS_WITH_NAMES])
    quoted = [quoted_with_names_masked(item, some) for some in (names, names[:1], names[-1:])]
    texts = [f"<NAME> wrote this. {article(k)}\n\n{text}\n\n<NAME>, {article(9)}" for k, text in enumerate(quoted)]
    number = ITEMS_WITH_NAMES.index((item, names)) + 1
    assert list(leaks(texts + quoted, against).values()) == [f"e: {number}"] * 6


def test_an_item_with_masked_names_is_cut_out_whole():
    item, names = ITEMS_WITH_NAMES[0]
    text = f"<NAME> asked:\n{quoted_with_names_masked(item, names)}\nOnly <NAME> knew."
    stage = {"decontaminate": {"against": write("e.jsonl", [item]), "action": "cut"}}
    assert texts_after([text], [stage]) == ["<NAME> asked:\nOnly <NAME> knew."]


def test_a_masked_name_stands_only_for_words_that_could_be_a_name():
    questions = ["Who rebuilt the old harbour wall?", "Which of these claims is true of enzymes?"]
    texts = ["<NAME> rebuilt the old harbour wall.", "Which of these claims is true of <NAME>?", "<NAME><NAME>"]
    assert leaks(texts, write("e.jsonl", [{"question": question} for question in questions])) == {}


def test_items_match_after_a_real_model_has_masked_their_names():
    pytest.importorskip("transformers")
    items = [item for item, _ in ITEMS_WITH_NAMES[:3]]
    texts = [f"{article(k, paragraphs=1)}\n\n{item['question']}" for k, item in enumerate(items)]
    stages = [{"pii": {"names": "dslim/bert-base-NER"}}, {"decontaminate": {"against": write("e.jsonl", items)}}]
    assert all("<NAME>" in text for text in texts_after(texts, stages[:1]))
    assert cm.curate(texts, stages).summary.reports["decontaminate"]["e"]["leaked"] == list("123")
