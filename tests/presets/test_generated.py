"""Conversations, and text that models wrote."""

import pytest
from demo_crawl import article
from support import Finished, reasons_after, texts_after, write

import corpusmill as cm

LONG = "Please tell me when the ferry leaves for the island."
STORY, KOREAN = article(0), article(0, "ko")


def messages(*contents):
    return {
        "messages": [{"role": ("user", "assistant")[k % 2], "content": content} for k, content in enumerate(contents)]
    }


def test_both_kinds_of_record_and_short_turns():
    sharegpt = {
        "conversations": [
            {"from": "human", "value": "네"},
            {"from": "gpt", "value": "ㅋㅋ"},
            {"from": "human", "value": "네"},
        ]
    }
    parts = messages([{"type": "text", "text": "Hi"}, {"type": "image_url"}], "Hello")
    run = Finished(write("a.jsonl", [sharegpt, parts, messages("Alone")]), preset="dialogue")
    assert run.texts == ["user: 네\nassistant: ㅋㅋ\nuser: 네", "user: Hi\nassistant: Hello"]
    assert run.reasons == ["too_few_turns"] and run.kept[0]["metadata"] == "{}"


def test_empty_bot_and_looping_turns_go():
    record = messages(
        LONG,
        " ",
        "I am a bot, and this action was performed automatically.",
        "At noon.",
        LONG,
        "and so on " * 20,
        "Thanks",
    )
    result = cm.curate([record], "dialogue")
    assert result.kept["text"].to_pylist() == [f"user: {LONG}\nassistant: At noon.\nuser: Thanks"]
    assert result.summary.funnel["docs"][1].found == {"looping_turns": 2, "bot_turns": 1, "empty_turns": 1}


def test_a_template_takes_users_text_as_text():
    stage = {"clean_dialogue": {"template": "<|{role}|>{content}{end}", "separator": ""}}
    found = texts_after([messages("{role}", "{0.__class__}")], [stage], text_field="messages", text_as_json=True)
    assert found == ["<|user|>{role}{end}<|assistant|>{0.__class__}{end}"]


@pytest.mark.parametrize(
    ("before", "text", "after"),
    [
        ("Sure! Here's a short story about a library:\n\n", STORY, ""),
        ("Certainly!\n", STORY, "\n\nI hope you enjoyed it! Let me know if you want another."),
        ("Here is the story you asked for:\n\n---\n", STORY, " And then the ferry crew went to"),
        ("<think>plan</think>", STORY, "\n\nThe next morning the"),
        ("물론입니다! 다음은 요청하신 이야기입니다:\n\n", KOREAN, "\n\n도움이 되었기를 바랍니다."),
        ("", KOREAN, " 그리고 다음 날 아침에"),
        ("", f"Here is a house that nobody owns.\n{STORY}", ""),
        ("", f"\"I'm sorry, I can't help with that,\" said the fox. {STORY}", ""),
        ("", f"Of course, the town was small. {STORY}\n\nThe End", ""),
        ("", f"{STORY}\n- a last item", ""),
        ("", "the lamps are lit\nthe boats are in", ""),
    ],
    ids=range(11),
)
def test_only_the_wrapping_is_cut(before, text, after):
    assert texts_after([before + text + after], ["clean_synthetic"]) == [text]


def test_refusals_and_texts_with_no_whole_sentence_go():
    docs = [
        {"text": "I'm sorry, but I can't help with that request."},
        {"text": "As an AI language model, I do not write stories."},
        {"text": "죄송하지만 그런 내용은 작성해 드릴 수 없습니다."},
        {"text": "Once upon a time there", "finish_reason": "length"},
        {"text": "It ends. As the model wished", "finish_reason": "stop"},
    ]
    assert reasons_after(docs, ["clean_synthetic"]) == ["refusal"] * 3 + ["cut_off"]


def test_the_synthetic_preset_deduplicates_and_holds_out():
    texts = [article(seed, paragraphs=1) for seed in range(600)]
    result = cm.curate(
        [*texts, f"Sure! Here is a story:\n{texts[0]}", texts[1].replace("The", "A", 1) + " Yes."], "synthetic"
    )
    assert result.removed["duplicate_of"].to_pylist()[-2:] == ["docs#1", "docs#2"] and 0 < len(result.validation) < 20


def test_presets_join_in_one_recipe():
    write("chat.jsonl", [messages("Hi", "Hello")])
    write("code/a.py", "value = 1\n")
    write("book.txt", STORY)
    write("wiki.jsonl", [f"'''{STORY}'''"])
    presets = {"books": "book.txt", "wiki": "wiki.jsonl", "code": "code", "dialogue": "chat.jsonl"}
    sources = {preset: {"path": path, "preset": preset} for preset, path in presets.items()}
    run = Finished(cm.Recipe(sources=sources, stages=["minhash"]))
    assert [row["kind"] for row in run.kept] == ["book", "code", "dialogue"] and run.reasons == ["near_duplicate"]


def test_a_turn_about_automation_is_no_bot():
    result = cm.curate([messages("When?", "Backups are performed automatically.")], "dialogue")
    assert result.kept["text"].to_pylist() == ["user: When?\nassistant: Backups are performed automatically."]
