from collections import Counter

import numpy as np
import pytest
from support import files, rows
from token_runs import EOS, Tokenized, documents, source_of, texts_in

HOLDOUT = [{"holdout": {"share": 0.2}}]
SOURCES = {"ko": documents("ko", 400), "en": documents("en", 150), "code": documents("code", 30)}


def texts_of(run, domain):
    folder, format = run.corpus / run.record["validation"][0]["domains"][domain]["folder"], run.record["format"]
    if format == "parquet":
        return texts_in(np.concatenate([row["input_ids"] for row in rows(folder)]))
    paths = sorted(path for path in folder.iterdir() if path.suffix in (".bin", ".ds"))
    ids = np.concatenate([np.fromfile(path, run.record["dtype"], offset=1024 * (format == "llmc")) for path in paths])
    return texts_in(np.append(ids[1:], EOS) if format == "llmc" else ids)


@pytest.mark.parametrize("format", ["megatron", "nanotron", "llmc", "nanogpt", "parquet"])
def test_each_domain_has_its_own_validation_documents_once(format):
    tokenize = {"format": format, "shard_tokens": "3K"}
    run = Tokenized(SOURCES, {"weights": {"ko": 1}}, stages=HOLDOUT, tokenize=tokenize)
    held_out = [row["text"] for row in rows("out/corpus/data/validation")]
    for name in SOURCES:
        assert Counter(texts_of(run, name)) == Counter(text for text in held_out if source_of(text) == name)
    korean = run.record["validation"][0]["domains"]["ko"]
    assert korean["folder"] == "tokens/validation_by_domain/ko"
    assert korean["shards"] == (1 if format == "nanogpt" else -(-korean["tokens"] // 3000))


def test_any_value_makes_a_safe_folder_of_its_own():
    names = ["../../up", "a/b", "a_b", "A_b", "", "한국어", "x" * 300, ".hidden"]
    records = [record | {"site": names[k % len(names)]} for k, record in enumerate(SOURCES["ko"])]
    run, sites = (
        Tokenized({"s": records}, {"by": "metadata.site"}, stages=HOLDOUT),
        {r["text"]: r["site"] for r in records},
    )
    folders = [path.name for path in (run.corpus / "tokens/validation_by_domain").iterdir()]
    assert len({name.casefold() for name in folders}) == len(names) and "한국어" in folders
    for name in run.record["validation"][0]["domains"]:
        assert len({sites[text] for text in texts_of(run, name)}) == 1


def test_a_domain_with_no_validation_document_is_called_out(caplog):
    Tokenized({"ko": SOURCES["ko"], "code": SOURCES["code"][:1]}, stages=[{"holdout": {"share": 0.02}}])
    assert "No document of code is in the validation set" in caplog.text


def test_a_lone_domain_is_not_written_twice():
    run = Tokenized({"ko": SOURCES["ko"]}, stages=HOLDOUT)
    assert sorted(path.name for path in (run.corpus / "tokens").iterdir()) == ["train", "validation"]
    assert texts_of(run, "ko") == run.texts(split="validation")


def test_the_bytes_do_not_depend_on_how_the_work_is_cut(monkeypatch):
    Tokenized(SOURCES, stages=HOLDOUT, output="whole")
    monkeypatch.setattr("corpusmill.mixing.tokens.shards._SMALLEST_PIECE", 700)
    monkeypatch.setattr("corpusmill.mixing.tokens.shards._LARGEST_PIECE", 900)
    Tokenized(SOURCES, stages=HOLDOUT, output="cut")
    assert files("cut/corpus/tokens") == files("whole/corpus/tokens")
