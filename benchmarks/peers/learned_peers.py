"""fastText, KenLM and DSIR on files of the benchmark's: learned_peers.py NAME FILE..."""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

# DCLM's settings; and a longer training with character n-grams, which suits small sets and Korean far better.
SETTINGS = {"dclm": {}, "tuned": {"epoch": 15, "lr": 0.5, "dim": 16, "minn": 2, "maxn": 4, "bucket": 500_000}}
_ALONE = "\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7ff"
_PIECE, _WORD_START = re.compile(f"▁?[{_ALONE}]|[^\\W_{_ALONE}]+|\\S"), re.compile(f"(?<!\\S)(?=[{_ALONE}])")
_DIGITS = re.compile("[1-9]")


def records(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def timed(work):
    started = time.process_time()
    return {"scores": work(), "seconds": time.process_time() - started}


def fasttext(settings, training, test):
    import fasttext

    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(f"__label__{row['label']} {' '.join(row['text'].split())}\n" for row in records(training))
        file.flush()
        model = fasttext.train_supervised(file.name, wordNgrams=2, thread=1, verbose=0, **SETTINGS[settings])
    texts = [row["text"] for row in records(test)]

    def score():
        labels, chances = model.predict([text.replace("\n", " ") for text in texts])
        return [float(p[0] if label[0] == "__label__1" else 1 - p[0]) for label, p in zip(labels, chances, strict=True)]

    return timed(score)


def kenlm(arpa, test):
    """Timed on text that is already cut, and on raw text cut by a pattern that comes close to our pieces."""
    import kenlm

    model, rows = kenlm.Model(arpa), records(test)

    def perplexity(lines):
        lines = [line for line in lines if line]
        return 10 ** (-sum(map(model.score, lines)) / sum(line.count(" ") + 2 for line in lines))

    def cut(text):
        folded = _DIGITS.sub("0", text.lower())
        marked = folded if folded.isascii() else _WORD_START.sub("▁", folded)
        return [" ".join(_PIECE.findall(line)) for line in marked.split("\n")]

    return {
        "cut": timed(lambda: [perplexity(row["lines"]) for row in rows]),
        "raw": timed(lambda: [perplexity(cut(row["text"])) for row in rows]),
    }


def dsir(raw, target):
    import numpy as np
    from data_selection import HashedNgramDSIR

    def weigh():
        with tempfile.TemporaryDirectory() as cache:
            selector = HashedNgramDSIR([raw], [target], cache_dir=cache, num_proc=1)
            selector.fit_importance_estimator(num_tokens_to_fit="auto")
            selector.compute_importance_weights()
            return np.load(Path(cache, "log_importance_weights/0.npy")).tolist()

    return timed(weigh)


if __name__ == "__main__":
    print(json.dumps({"fasttext": fasttext, "kenlm": kenlm, "dsir": dsir}[sys.argv[1]](*sys.argv[2:])))
