"""JSON with no `text` field is read by its structure. The layouts follow real data sets, and the text is invented."""

import json
import random
from pathlib import Path

import pytest
from packing import zipped
from support import Finished, write

import corpusmill as cm
from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.finding_fields import Ambiguous, find_fields

_random = random.Random(0)


def words(count):
    return " ".join("".join(chr(0xAC00 + 28 * _random.randrange(399)) for _ in range(3)) for _ in range(count)) + "."


DOCS = [[words(9) for _ in range(6)] for _ in range(3)]
whole = " ".join


def turns(doc, key, **more):
    return [{"speaker_id": str(k % 2), key: line, **more} for k, line in enumerate(doc)]


def each(make):
    return [make(doc) for doc in DOCS]


def modu(make):
    return [
        {
            "id": "N",
            "metadata": {"title": words(5)},
            "document": each(lambda d: {"metadata": {"title": words(3)}} | make(d)),
        }
    ]


def questions(count):
    return [{"question": words(7), "answers": [{"text": words(2), "answer_start": 3}]} for _ in range(count)]


# Each is the records of one or more files.
LAYOUTS = {
    "newspaper": modu(lambda d: {"paragraph": [{"id": "1", "form": s} for s in d]}),
    "messenger": modu(lambda d: {"utterance": [{"form": s, "original_form": f"{s} ㅋㅋ ㅋ", "speaker_id": "1"} for s in d]}),
    "morphemes": modu(lambda d: {"sentence": [{"form": s, "word": [{"form": w} for w in s.split()]} for s in d]}),
    "summaries": [{"documents": each(lambda d: {"text": [[{"sentence": s} for s in d[k : k + 2]] for k in (0, 2, 4)], "abstractive": [words(30)]})}],
    "comprehension": [{"data": each(lambda d: {"doc_title": words(3), "paragraphs": [{"context": whole(d), "qas": questions(6)}]})}],
    "reports": each(lambda d: {"Meta(Acqusition)": {"doc_name": words(4)}, "Meta(Refine)": {"passage": whole(d)}, "Annotation": {"summary1": words(20), "summary2": whole(d[:2]), "summary3": whole(d[2:5])}}),
    "papers": [{"data": each(lambda d: {"title": words(4), "summary_entire": [{"orginal_text": whole(d), "summary_text": words(30)}]})}],
    "colloquial": [{"SJML": {"header": {"sourceInfo": {"title": words(3)}}, "text": each(lambda d: {"title": words(3), "content": whole(d), "url": "https://a.example"})}}],
    "essays": each(lambda d: {"paragraph": [{"paragraph_txt": whole(d[:3])}, {"paragraph_txt": whole(d[3:])}], "info": {"essay_prompt": words(20), "essay_main_subject": words(3)}}),
    "sns": [{"numberOfItems": 3, "data": each(lambda d: {"header": {"dialogueInfo": {"topic": "일상"}}, "body": turns(d, "utterance")})}],
    "dialogue summaries": [{"data": each(lambda d: {"body": {"dialogue": turns(d, "utterance"), "summary": words(15)}})}],
    "personas": each(lambda d: {"info": {"personas": [{"persona": [{"profile": words(6)} for _ in range(5)]}]}, "utterances": [{"persona_id": 1, "text": s} for s in d]}),
    "sessions": each(lambda d: {"topicInfo": {"topicTitle": words(2)}, "sessionInfo": [{"nthSession": 1, "dialog": turns(d, "utterance", summary=words(3))}]}),
    "numbered turns": each(lambda d: {"talk": {"content": {f"{'HS'[k % 2]}S0{k // 2}": s for k, s in enumerate(d)} | {"HS09": ""}}}),
    "exchanges": [{"dialogues": each(lambda d: {"turns": [{"user": d[k], "bot": d[k + 1]} for k in (0, 2, 4)]})}],
    "dialect": each(lambda d: {"metadata": {"title": words(4)}, "utterance": turns(d, "form", note="")}),
    "chapters of strings": each(lambda d: {"title": words(3), "body": d}),
    "articles of sentences": each(lambda d: {"media": "x", "article_original": d, "abstractive": words(12)}),
    "strings": [{"name": "x", "documents": each(whole)}],
    "by id": [{f"doc{k}": {"title": words(3), "본문": whole(d)} for k, d in enumerate(DOCS)}],
    "by category": [{"categories": [{"name": "사회", "articles": each(lambda d: {"headline": words(3), "body": whole(d)})}]}],
    "api": [{"response": {"body": {"items": {"item": each(lambda d: {"sj": words(4), "cn": whole(d)})}}}}],
    "flat": each(lambda d: {"제목": words(4), "내용": whole(d), "분류": "사회 일반"}),
    "pages": each(lambda d: {"file": "a.pdf", "pages": [{"no": k, "content": whole(d[k : k + 3])} for k in (0, 3)]}),
    "interviews": each(lambda d: {"teller": [{"age": 80}], "qa": [{"question": d[k], "answer": d[k + 1]} for k in (0, 2, 4)]}),
    "searches": each(lambda d: {"utterances": [*turns(d, "text", audio_url="a.wav"), {"reference_text": words(70)}]}),
    "books": each(lambda d: {"title": words(3), "chapters": [{"title": words(2), "paragraphs": d[k : k + 3]} for k in (0, 3)]}),
    "untitled sentences": each(lambda d: {"id": "1", "sentences": [{"id": 1, "text": s} for s in d]}),
    "KorQuAD 1": [{"version": "v1", "data": each(lambda d: {"title": "항구", "paragraphs": [{"qas": questions(3), "context": whole(d[k : k + 2])} for k in (0, 2, 4)]})}],
    "KorQuAD 2": [{"data": each(lambda d: {"title": "항구", "url": "https://a.example", "context": whole(d), "raw_html": f"<html><nav>{words(150)}</nav><p class='a'>{whole(d)}</p>", "qas": [{"question": words(7), "answer": {"text": d[0], "html_answer_text": d[0]}}]})}],
    "CoQA": [{"data": each(lambda d: {"id": "3", "story": whole(d), "questions": [{"input_text": words(6), "turn_id": k} for k in range(8)], "answers": [{"span_text": d[k % 6], "input_text": words(4), "turn_id": k} for k in range(8)]})}],
    "named entities": [{"header": {"source_file": "a"}, "named_entity": each(lambda d: {"title": [{"sentence": words(6), "labels": []}], "content": [{"sentence": s, "labels": [{"text": "서울", "tag": "LC"}]} for s in d], "writer": "김", "url": "https://a.example"})}],
    "rows of a patent": [{"data": each(lambda d: {"doc_id": "1", "doc_type": "특허", "title": words(4), "rows": [{"no": k, "text": s, "NE": []} for k, s in enumerate(d)]})}],
    "medical answers": each(lambda d: {"fileName": "a", "disease_name": {"kor": "감기"}, "answer": {"intro": whole(d[:2]), "body": whole(d[2:5]), "conclusion": d[5]}}),
    "job interviews": each(lambda d: {"dataSet": {"info": {"place": "ONLINE"}, "question": {"raw": {"text": d[0]}}, "answer": {"raw": {"text": whole(d[1:])}, "summary": {"text": words(20)}}}}),
    "meeting summaries": each(lambda d: {"id": "1", "input": {"speaker": [{"id": "가"}], "conversation": [{"id": "1", "speaker": "가", "utterance": s} for s in d], "issue": {"topic": words(4)}}, "output": words(15)}),
    "counselling": each(lambda d: {"source": "민원", "consulting_content": "\n".join(d), "instructions": [{"tuning_type": "요약", "data": [{"instruction": words(8), "input": "\n".join(d), "output": words(30)}]}]}),
    "judgments": each(lambda d: {"info": {"caseTitle": words(4)}, "jdgmn": words(25), "jdgmnInfo": [{"question": words(9), "answer": "긍정"}], "Summary": [{"summ_contxt": whole(d), "summ_pass": words(20)}]}),
    "precedents": each(lambda d: {"사건명": words(3), "판시사항": words(12), "판결요지": whole(d[:2]), "판례내용": whole(d)}),
    "lectures": each(lambda d: {"01_dataset": {"1_identifier": "1"}, "02_srcinfo": {"3_title": words(3)}, "06_transcription": {"1_text": whole(d)}}),
    "transcripts": each(lambda d: {"dataSet": {"typeInfo": {"category": "교육"}, "dialogs": [{"speaker": "1", "audioPath": "a.wav", "text": s} for s in d]}}),
    "timed segments": each(lambda d: {"video": {"name": "a.mp4"}, "results": [{"start": k, "end": k + 1, "transcript": s} for k, s in enumerate(d)]}),
    "ShareGPT": each(lambda d: {"id": "1", "conversations": [{"from": ("human", "gpt")[k % 2], "value": s} for k, s in enumerate(d)]}),
    "ShareGPT in a list": [{"data": each(lambda d: {"id": "1", "items": [{"from": ("human", "gpt")[k % 2], "value": s} for k, s in enumerate(d)]})}],
    "Alpaca": each(lambda d: {"instruction": d[0], "input": whole(d[1:3]), "output": whole(d[3:])}),
    "Discord": each(lambda d: {"guild": {"name": "마을"}, "channel": {"name": "잡담", "topic": words(4)}, "messages": [{"id": "1", "timestamp": "2024", "content": s, "author": {"name": "김", "avatarUrl": "a.png"}} for s in d]}),
    "Telegram": [{"about": words(12), "chats": {"about": words(8), "list": each(lambda d: {"name": "김", "id": 1, "messages": [{"id": 1, "from": "김", "text": s, "text_entities": [{"type": "plain", "text": s}]} for s in d]})}}],
    "Telegram with links": each(lambda d: {"name": "김", "messages": [{"id": 1, "from": "김", "text": s if k else [{"type": "bold", "text": s[:3]}, s[3:]], "text_entities": [{"type": "plain", "text": s}]} for k, s in enumerate(d)]}),
    "ChatGPT": each(lambda d: {"title": words(3), "mapping": {"root": {"message": None}} | {f"{k}b-{len(d[0])}{d[0][:2]}": {"message": {"author": {"role": "user"}, "content": {"content_type": "text", "parts": [s]}}, "children": []} for k, s in enumerate(d)}}),
    "Claude": each(lambda d: {"uuid": "1", "name": words(3), "chat_messages": [{"text": s, "content": [{"type": "text", "text": s}], "sender": "human"} for s in d]}),
    "Gemini": each(lambda d: {"contents": [{"role": "user", "parts": [{"text": s}]} for s in d]}),
    "Reddit": [{"kind": "Listing", "data": {"children": each(lambda d: {"kind": "t3", "data": {"title": words(5), "selftext": whole(d), "selftext_html": f"<div><p>{whole(d)}</p></div>", "author": "a"}})}}],
    "Elasticsearch": [{"took": 3, "hits": {"total": 3, "hits": each(lambda d: {"_id": "1", "_source": {"title": words(4), "body": whole(d)}})}}],
    "CORD-19": each(lambda d: {"paper_id": "1", "metadata": {"title": words(6)}, "abstract": [{"text": words(25), "section": "Abstract"}], "body_text": [{"text": s, "cite_spans": [], "section": "서론"} for s in d], "bib_entries": {f"BIBREF{k}": {"title": words(8)} for k in range(9)}, "ref_entries": {f"FIGREF{k}": {"text": words(8)} for k in range(2)}}),
    "sections with headings": each(lambda d: {"title": words(3), "url": "https://a.example", "sections": [{"heading": words(2), "content": whole(d[k : k + 2])} for k in (0, 2, 4)]}),
    "posts with comments": each(lambda d: {"title": words(3), "content": whole(d), "comments": [{"author": "김", "content": words(9)} for _ in range(9)]}),
    "a data frame by column": [{"title": {str(k): words(4) for k in range(3)}, "body": {str(k): whole(d) for k, d in enumerate(DOCS)}}],
    "lists by column": [{"title": each(lambda d: words(4)), "body": each(whole)}],
    "texts by id": [{f"A{k:04}": whole(d) for k, d in enumerate(DOCS)}],
    "picture books": each(lambda d: {"title": words(3), "author": "김", "imageInfo": [{"srcImageFile": "a.jpg", "srcPage": k, "srcText": s, "imageCaptionInfo": {"imageCaption": words(8)}} for k, s in enumerate(d)]}),
    "scenes": each(lambda d: {"title": words(3), "synopsis": words(30), "units": [{"id": "1", "storyline": words(12), "story_scripts": [{"type": "script", "character": ["김"], "content": s} for s in d[k : k + 3]]} for k in (0, 3)]}),
    "numbered sentences": [{"data": each(lambda d: {"id": 1, "sentence1": whole(d[:2]), "sentence2": whole(d[2:4]), "sentence3": whole(d[4:])})}],
}  # fmt: skip


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_document_is_found_whole(name):
    fields = find_fields(LAYOUTS[name], one_to_a_file=True)
    found = cm.curate(json.loads(json.dumps(LAYOUTS[name])), [], **fields.model_dump()).kept["text"].to_pylist()
    assert [text.split() for text in found] == [whole(doc).split() for doc in DOCS], fields


PACKAGE = {
    "name": "mill",
    "description": "A small library that grinds the grain of the web into flour for training models of any size.",
    "scripts": {"build": "npm run clean and then compile the files", "test": "jest --coverage"},
}


def test_settings_are_no_document():
    schema = {"properties": {f"p{k}": {"type": "string", "description": words(9)} for k in range(30)}}
    assert find_fields([PACKAGE], one_to_a_file=True) is find_fields([schema], one_to_a_file=True) is None
    write("in/package.json", json.dumps(PACKAGE)), write("in/a.txt", "A note.")
    run = Finished("in")
    assert (run.texts, run.reasons, run.summary.damaged) == (["A note."], ["no_prose"], {})


def test_two_plausible_readings_stop_the_run_with_a_sample_of_each():
    records = each(lambda d: {"ko": whole(d), "other": f"Write to kim@mail.example.com {words(50)}"})
    with pytest.raises(Ambiguous):
        find_fields(records)
    with pytest.raises(cm.RecipeError) as error:
        Finished(write("a.json", json.dumps({"data": records})))
    message = str(error.value)
    assert 'records_field: "data", text_field: "ko"' in message and 'text_field: "other"' in message
    assert DOCS[0][0] in message and "kim@" not in message and not Path("out").exists()


def test_a_folder_may_mix_layouts_and_the_choices_are_recorded():
    write("in/news.json", json.dumps(LAYOUTS["newspaper"][0]))
    write("in/essays.zip", zipped({f"e{k}.json": json.dumps(record) for k, record in enumerate(LAYOUTS["essays"])}))
    write("in/flat.jsonl", LAYOUTS["flat"] * 20), write("in/usual.jsonl", [{"text": "As ever.", "내용": words(9)}])
    run = Finished("in")
    assert len(run.texts) == 67 and run.texts[-1] == "As ever." and not run.removed
    assert 's: JSON read with records_field: "document", text_field: "paragraph[].form"' in run.summary.notes
    recorded = json.loads(Path("out/corpus/manifest.json").read_text(encoding="utf-8"))["field_sets"]["s"]
    assert len(recorded) == 3 and Finished("in", output="again", field_sets=recorded).kept == run.kept


def test_a_field_option_turns_the_search_off():
    with pytest.raises(cm.RecipeError, match='no field "body"'):
        Finished(write("a.jsonl", LAYOUTS["flat"]), text_field="body")
    assert not ReadOptions(whole_records=True).finds_fields


@pytest.mark.parametrize("ascii", [False, True])
def test_a_long_list_is_read_an_item_at_a_time(monkeypatch, ascii):
    items = [{"title": "t", "body": words(9), "목록": [1]} for _ in range(300)]
    record = {"about": {"목록": ["]"]}, "set": {"목록": items, "after": {"a": [1]}}, "last": "}"}
    path = write("a.json", json.dumps(record, indent=1, ensure_ascii=ascii) * 2)
    at_once = Finished(path, records_field="set.목록", text_field="body").kept
    for module in ("json_file", "jsonl"):
        monkeypatch.setattr(f"corpusmill.formats.{module}.LARGEST_RECORD", 1000)
    run = Finished(path, output="small")
    assert len(at_once) == 600 and run.kept == at_once[:300]
    assert [(row["origin"], row["reason"]) for row in run.removed] == [("s/a.json#2", "too_large")]


def test_the_hint_for_documents_in_memory_keeps_articles_apart():
    with pytest.raises(cm.RecipeError, match=r'Set records_field: "document", text_field: "paragraph\[\].form"'):
        cm.curate(LAYOUTS["newspaper"], [])


def test_a_layout_that_the_sample_missed_is_damage_and_not_settings(monkeypatch):
    monkeypatch.setattr("corpusmill.formats.probing._MOST_FAMILIES", 1)
    write("in/news.json", json.dumps(LAYOUTS["newspaper"][0])), write("in/z.json", json.dumps(LAYOUTS["flat"][0]))
    run = Finished("in")
    assert len(run.texts) == 3 and run.reasons == ["no_text_field"] and list(run.summary.damaged) == ["s/z.json"]


def test_settings_alone_are_a_mistake():
    with pytest.raises(cm.RecipeError, match=r'has no field "text". Its records have: name'):
        Finished(write("package.json", json.dumps(PACKAGE)))
