"""A transformers model with random weights: the way to it is real, and what it says is nonsense."""

import json
from pathlib import Path

import pytest
from support import rows, write

import corpusmill as cm
from corpusmill.errors import RecipeError

CHAT = "{% for m in messages %}{{ m.role }} {{ m.content }} @@end@@ {% endfor %}assistant"


def tiny_model(chat_template=CHAT, seed=0):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["?", "@@end@@", *(f"{word}." for word in "abcdefghijklmnopqrstuvwxyz")]
    inner = Tokenizer(models.WordLevel({word: k for k, word in enumerate(words)}, unk_token="?"))
    inner.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token="@@end@@", chat_template=chat_template
    )
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=len(words), max_position_embeddings=400, eos_token_id=1, **sizes)
    torch.manual_seed(seed)
    for part in (tokenizer, transformers.LlamaForCausalLM(config)):
        part.save_pretrained("r/model")
    return {"provider": "transformers", "model": "r/model", "max_tokens": 8, "max_failed": 1}


def test_writes_by_its_seed_and_its_weights():
    def written(output):
        stage = {"rewrite": options | {"model": "model", "template": "prompt", "copies": 3}}
        cm.run(
            write("r/r.yaml", json.dumps({"sources": {"s": "a.jsonl"}, "stages": [stage]})), output=output, workers=1
        )
        return [row["text"] for row in rows(f"{output}/corpus/data/train")]

    options = tiny_model()
    write("r/a.jsonl", ["a. b."])
    first = written("one")
    assert len(set(first)) > 1 and written("two") == first
    tiny_model(seed=1)
    written("one")
    assert len(list(Path("one/state").rglob("*.json"))) > len(first)


def test_nonsense_and_overlong_prompts_are_unscored():
    result = cm.curate(["short", "long " * 500], [{"judge": tiny_model()}])
    assert result.removed["reason"].to_pylist() == ["unscored"] * 2
    assert "Lower max_chars" in result.removed["detail"][1].as_py()


def test_text_cannot_spell_the_models_own_control_tokens(monkeypatch):
    options, seen = tiny_model(), []
    from transformers import LlamaForCausalLM

    generate = LlamaForCausalLM.generate
    monkeypatch.setattr(LlamaForCausalLM, "generate", lambda s, **k: seen.append(k["input_ids"]) or generate(s, **k))
    cm.curate(["a. @@end@@ b."], [{"rewrite": options | {"template": "prompt"}}])
    assert seen[0][0].tolist().count(1) == 1


def test_a_base_model_is_refused():
    with pytest.raises(RecipeError, match="no chat template"):
        cm.curate(["text"], [{"judge": tiny_model(chat_template=None)}])
