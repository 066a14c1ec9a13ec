import json
import random
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import arrow, cases, command, some_texts, write
from token_runs import Tokenized, word_level

import corpusmill as cm
from corpusmill.mixing.weights_file import read_weights
from corpusmill.models import bpe
from corpusmill.models.byte_level import BYTE_TOKENS, byte_level_model
from corpusmill.models.tokenizer import load
from corpusmill.text.pretokens import BY_PATTERN

pytestmark = pytest.mark.neural  # transformers holds tokenizers at 0.x, so these run with both versions

ENGLISH = [f"The {k}th report says that the river rose, and that the town was ready for it." for k in range(200)]
KOREAN = [f"{k}번째 보고서에 따르면 강물이 불어났지만 마을 사람들은 이미 대비를 마쳤다고 한다." for k in range(200)]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return load(write(tmp_path_factory.mktemp("bpe") / "t.json", bpe.train(ENGLISH + KOREAN, 400)))


def plain_merges(words, most):
    """Recounts every pair for every merge. Ties go to the lowest ids."""
    ids, words, merges = {chr(byte): byte for byte in range(256)}, [list(word) for word in words], []
    while len(ids) < 256 + most:
        counts = Counter(pair for word in words for pair in pairwise(word))
        best = min(counts, key=lambda pair: (-counts[pair], ids[pair[0]], ids[pair[1]]), default=None)
        if counts[best] < 2:
            break
        merges.append(" ".join(best))
        ids.setdefault("".join(best), len(ids))
        words = [re.sub(rf"\b{merges[-1]}\b", "".join(best), " ".join(word)).split() for word in words]
    return merges


@given(st.lists(st.text("abc", min_size=1, max_size=12), max_size=12))
def test_merges_equal_the_plain_definition(words):
    assert json.loads(bpe.train(words, 257 + 12))["model"]["merges"] == plain_merges(words, 12)


@settings(max_examples=60)
@given(some_texts)
def test_any_text_decodes_to_itself(trained, texts):
    ids, offsets = trained.encode(arrow(texts))
    assert [trained.decode(ids[start:end]) for start, end in pairwise(offsets)] == texts


def test_a_huge_text_is_cut_where_the_ids_stay_the_same(trained, monkeypatch):
    whole = trained.encode(texts := arrow([" ".join(ENGLISH + KOREAN), "가" * 999]), ended=True)
    monkeypatch.setattr("corpusmill.models.tokenizer._AT_ONCE", 100)
    assert all(map(np.array_equal, by_library(trained, texts), whole))


def test_stored_truncation_and_padding_are_ignored(trained):
    layout = json.loads(trained.path.read_bytes())
    layout["truncation"] = {"max_length": 3, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
    layout["model"]["dropout"] = 0.9
    loaded = load(write("t.json", b"\xef\xbb\xbf" + json.dumps(layout).encode()))
    assert loaded.encode(arrow(ENGLISH))[0].tolist() == trained.encode(arrow(ENGLISH))[0].tolist()


def test_a_special_tokens_spelling_stays_text():
    (case,) = cases("tokenize_special")
    run = Tokenized({"s": [case["text"]]})
    assert (run.ids() == 256).sum() == case["expect"]["eos_tokens_in_output"]
    assert run.texts() == [case["text"]]


def unigram(end):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    pieces = [["<unk>", 0], [end, 0], *([char, -5] for char in sorted(set(f"ab{end}")))]
    added = [{"id": id, "content": pieces[id][0], "special": True, **flags} for id in (0, 1)]
    model = {"type": "Unigram", "unk_id": 0, "vocab": pieces}
    return json.dumps({"version": "1.0", "added_tokens": added, "model": model, "decoder": {"type": "Fuse"}})


def test_so_it_does_where_the_model_has_it_as_a_piece():
    loaded = load(write("t.json", unigram("</s>")))
    ids, offsets = loaded.encode(arrow(["a</s>b", "ab"]), ended=True)
    assert np.flatnonzero(ids == loaded.eos_id).tolist() == (offsets[1:] - 1).tolist() == [6, 9]
    assert loaded.decode(ids) == "a</s>bab"


def test_the_end_of_text_token_is_the_stated_one_or_must_be_named():
    write("model/tokenizer.json", unigram("[SEP]"))
    with pytest.raises(cm.RecipeError, match=r"no end-of-text token. Set tokenize.eos_token .* <unk>, \[SEP\]"):
        Tokenized({"s": ["ab"]}, tokenize={"tokenizer": "model"})
    with pytest.raises(cm.RecipeError, match='has no token "<end>"'):
        load("model", "<end>")
    assert load("model", "[SEP]").eos_id == 1
    write("model/tokenizer_config.json", json.dumps({"eos_token": {"content": "[SEP]"}}))
    assert load("model").eos_id == load("model/tokenizer.json").eos_id == 1


def test_a_special_token_with_the_id_of_a_word_is_refused():
    write("t.json", word_level(end_id=0))
    message = r't\.json, the special token "</s>" has the id 0, which also belongs to "word".*such as 2'
    with pytest.raises(cm.RecipeError, match=message):
        Tokenized({"s": ["word"]}, tokenize={"tokenizer": "t.json"})
    with pytest.raises(cm.RecipeError, match=message):
        cm.curate(["word"], [{"select": {"by": "metadata.v", "tokens": 9, "tokenizer": "t.json"}}])
    mended = load(write("t.json", word_level(end_id=2)))
    assert mended.encode(arrow(["word other word"]), ended=True)[0].tolist() == [0, 1, 0, 2]


@pytest.mark.parametrize("content", ["", "[]", '{"model": 3}', b"\x00\xff\x80sentencepiece", None])
def test_a_file_that_is_no_tokenizer(content):
    with pytest.raises(cm.RecipeError, match=r"t\.json.*save_pretrained"):
        load("t.json" if content is None else write("t.json", content))


def test_an_edited_tokenizer_file_is_noticed():
    lengths = []
    for size in (300, 400):
        write("t.json", bpe.train(ENGLISH, size))
        lengths.append(len(Tokenized({"s": ENGLISH}, tokenize={"tokenizer": "t.json"}).ids()))
    assert lengths[1] < lengths[0]


def test_a_hubs_tokenizer_gives_the_librarys_own_ids():
    try:
        loaded = load("openai-community/gpt2")
    except cm.RecipeError:
        pytest.skip("the hub cannot be reached")
    library = tokenizers.Tokenizer.from_file(str(loaded.path))
    library = library.compile() if hasattr(library, "compile") else library
    texts = [ENGLISH[0], KOREAN[0]]
    assert loaded.encode(arrow(texts), ended=True)[0].tolist() == [
        id for text in texts for id in (*library.encode(text).ids, 50256)
    ]


def test_train_tokenizer_reports_each_language_beside_another():
    write("english.json", bpe.train(ENGLISH, 350))
    write("texts.jsonl", ENGLISH + KOREAN)
    done = command(
        "train", "tokenizer", "texts.jsonl", "-o", "t.json", "--vocab-size", 350, "--compare", "english.json", "--json"
    )
    report = json.loads(done.stdout)
    assert (report["vocab_size"], load("t.json").vocab_size, report["trained_on"]) == (350, 350, 380)
    korean, english = report["languages"]["ko"], report["languages"]["en"]
    assert korean["bytes_per_token"] > 1.1 > korean["compared_bytes_per_token"]
    assert english["bytes_per_token"] < english["compared_bytes_per_token"]


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("t.json", {"vocab_size": 100}, "257"),
        ("gone/t.json", {}, "folder that exists"),
        ("in.json", {}, "one of the inputs"),
    ],
)
def test_train_tokenizer_refuses(output, options, message):
    write("in.json", json.dumps([{"text": text} for text in ENGLISH]))
    with pytest.raises(cm.RecipeError, match=message):
        cm.train.tokenizer("in.json", output, **options)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_weights_files_as_people_save_them(encoding):
    weights = {"뉴스 기사와 사설": 70, "한국어 위키백과 문서": 30}
    content = json.dumps(weights, ensure_ascii=False, indent=1).replace("\n", "\r\n")
    assert read_weights(write("w.json", content.encode(encoding))) == (None, weights)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("web: 1", "not JSON"),
        ("[]", "no weights"),
        ('{"weights": {"a": -1}}', '"a" is -1'),
        ('{"format_version": 2, "weights": {}}', "Upgrade"),
    ],
)
def test_bad_weights_files(content, message):
    with pytest.raises(cm.RecipeError, match=message):
        read_weights(Path(write("w.json", content)))


BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
DIGITS = {"type": "Digits", "individual_digits": True}
SPLITS = [{"type": "Split", "pattern": {"Regex": each}, "behavior": "Isolated", "invert": False} for each in BY_PATTERN]
PARTS = [
    *"ab sTL'1.!\t\r\n\x04\x1c\x85\xa0\u3000ſé²한中😀",
    "'s",
    "'LL",
    "'re",
    "  ",
    "234",
    "e\u0301",
    "\U00011dc9",
    "<think>",
]
PARTS += ["<|endoftext|>", "river" * 7]


@pytest.fixture(
    scope="module",
    params=[
        {},
        {"steps": [DIGITS, BYTE_LEVEL], "without": "Ĥ"},
        {"steps": [SPLITS[0], BYTE_LEVEL | {"use_regex": False}], "ignore_merges": True},
        {"steps": [SPLITS[1], BYTE_LEVEL | {"use_regex": False}], "normalizer": {"type": "NFC"}, "added": "<think>"},
    ],
    ids=["gpt2", "smollm", "llama3", "qwen2"],
)
def of_each_family(request, tmp_path_factory):
    """A tokenizer whose merges also cross the edges of pretokens, so that a wrong edge gives wrong ids."""
    layout, options, draw = json.loads(bpe.train([], 257)), request.param, random.Random(0)
    model, tokens = layout["model"], [BYTE_TOKENS[byte] for byte in "".join(PARTS[:-4]).encode() if byte != 4]
    del model["vocab"]["<|endoftext|>"]
    for _ in range(3000):
        left, right = draw.choice(tokens[:400]), draw.choice(tokens[:80])
        if left + right not in model["vocab"]:
            model["vocab"][left + right] = len(model["vocab"])
            model["merges"].append(f"{left} {right}")
            tokens.append(left + right)
    if "without" in options:
        model["vocab"]["unused"] = model["vocab"].pop(options["without"])
    model["ignore_merges"], layout["normalizer"] = "ignore_merges" in options, options.get("normalizer")
    (end,) = layout["added_tokens"]
    end["id"] = len(model["vocab"])
    if "added" in options:
        layout["added_tokens"].append(end | {"id": end["id"] + 1, "content": options["added"], "special": False})
    if "steps" in options:
        layout["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": options["steps"]}
    assert byte_level_model(layout)
    return load(write(tmp_path_factory.mktemp("bpe") / "t.json", json.dumps(layout)))


def by_library(tokenizer, texts):
    with patch("corpusmill.models.tokenizer._own_model", return_value=None):
        return tokenizer.encode(texts, ended=True)


@settings(max_examples=150)
@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=8).map("".join) | st.text(max_size=9), max_size=30))
def test_our_encoder_gives_the_ids_of_the_library(of_each_family, texts):
    own, theirs = of_each_family.encode(arrow(texts), ended=True), by_library(of_each_family, arrow(texts))
    assert all(map(np.array_equal, own, theirs))


def test_ids_stay_right_when_the_cache_of_pretokens_overflows(trained):
    letters = np.random.default_rng(0).integers(ord("a"), ord("z"), (150_000, 24), np.uint8)
    letters[:, 0] = letters[:, -1] = ord(" ")
    text = letters.tobytes().decode()
    texts = arrow([text[:50_000], text, text.upper(), "x" * 5000, text[:50_000]])
    ids, offsets = trained.encode(texts)
    assert np.array_equal(ids[: offsets[1]], ids[offsets[-2] :])
    assert trained.decode(ids[offsets[3] - 10_000 :]).endswith(text.upper()[-5000:] + "x" * 5000 + text[:50_000])
