"""Measures `classifier`, `perplexity` and `importance` beside fastText, KenLM and DSIR: processor time, one core."""

import random
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import peer
import pyarrow as pa
from public_data import rows, texts, written

import corpusmill as cm
from corpusmill.models import hub
from corpusmill.models.classifiers import open_classifier
from corpusmill.models.linear.training import auc
from corpusmill.models.ngram.model import open_ngram
from corpusmill.text.scoring.pieces import spelt_pieces

Examples = list[tuple[str, bool]]
LABELLED: dict[str, Callable[[dict[str, Any]], Any]] = {
    "quality/fineweb2_filter_decisions": lambda row: row["kept"],
    "quality/fineweb_c_danish": lambda row: row["problematic"],
    "quality/fineweb_edu_scores": lambda row: row["score"] >= 2.5,
    "quality/hplt_human_labels": lambda row: row["unnatural"],
    **{
        f"toxicity/{name}": lambda row: row["toxic"]
        for name in ("en_davidson", "en_wikipedia_talk", "ko_beep", "ko_curse")
    },
}
NEURAL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SHORTEST = 300  # characters, as in CCNet


def timed(score: Callable[[pa.Array], np.ndarray], listed: list[str]) -> tuple[np.ndarray, float]:
    """The scores, and the median seconds of three runs after the first."""
    array, seconds = pa.array(listed, pa.large_string()), []
    for _ in range(4):
        started = time.process_time()
        scores = score(array)
        seconds.append(time.process_time() - started)
    return scores, float(np.median(seconds[1:]))


def beside(listed: list[str], own: float, theirs: float) -> str:
    size = sum(len(text.encode()) for text in listed) / 1e6
    return f"{size / own:.1f} MB/s against {size / theirs:.2f}, {theirs / own:.1f}x"


def tasks() -> Iterator[tuple[str, Examples]]:
    for name, label in LABELLED.items():
        yield name, [(row["text"], bool(label(row))) for row in rows(name) if row["text"] and label(row) is not None]
    for language, every, web in (("en", 4, "text/en_web"), ("ko", 10, "text/ko_web_excerpts")):
        good = [(text, True) for text in texts(f"text/{language}_wikipedia")[::every]]
        yield f"{language} Wikipedia against web", good + [(text, False) for text in texts(web)]


def classifier(work: Path) -> None:
    for name, examples in tasks():
        random.Random(0).shuffle(examples)
        sides = [[each for each in examples if (zlib.crc32(each[0].encode()) % 3 == 0) == test] for test in (0, 1)]
        files = [
            written(work / f"{k}.jsonl", ({"text": t, "label": int(y)} for t, y in side))
            for k, side in enumerate(sides)
        ]
        test, positive = [text for text, _ in sides[1]], np.array([label for _, label in sides[1]])
        cm.train.classifier(files[0], work / "model.npz")
        scores, own = timed(open_classifier(str(work / "model.npz")).score, test)
        dclm, tuned = (peer.ask("learned_peers.py", "fasttext", settings, *files) for settings in ("dclm", "tuned"))
        found = [auc(np.array(each), positive) for each in (scores, dclm["scores"], tuned["scores"])]
        figures = "AUC {:.4f}, fastText {:.4f}, tuned {:.4f}".format(*found)
        print(f"classifier, {name}: {figures}; {beside(test, own, dclm['seconds'])}", flush=True)


def shuffled(text: str) -> str:
    """Lines keep their numbers of words."""
    words = iter(random.Random(text).sample(text.split(), len(text.split())))
    return "\n".join(" ".join(next(words) for _ in line.split()) for line in text.split("\n"))


def shuffle_auc(model: Path, real: list[str]) -> float:
    both = pa.array([*real, *map(shuffled, real)], pa.large_string())
    return auc(open_ngram(str(model)).score(both), np.arange(len(both)) >= len(real))


def trained_ngram(work: Path, name: str) -> Path:
    fitting = ({"text": text} for text in texts(f"text/{name}", fitting=True))
    cm.train.ngram(written(work / "fitting.jsonl", fitting), work / f"{name}.arpa")
    return work / f"{name}.arpa"


def perplexity(work: Path) -> None:
    figure = shuffle_auc(trained_ngram(work, "ko_news"), texts("text/ko_news", fitting=False))
    print(f"perplexity, ko news against shuffled, by a model of only 2 MB of news: AUC {figure:.4f}")
    for language in ("en", "ko"):
        model = trained_ngram(work, f"{language}_wikipedia")
        for name, at_least in (("news", SHORTEST), ("wikipedia", SHORTEST), ("wikipedia", 0)):
            figure = shuffle_auc(model, texts(f"text/{language}_{name}", fitting=False, at_least=at_least)[:4000])
            print(f"perplexity, {language} {name} of {at_least}+ characters against shuffled: AUC {figure:.4f}")
        news = texts(f"text/{language}_news")[:1600]
        bounds, places, vocabulary = spelt_pieces(pa.array(news, pa.large_string()))
        cut = (" ".join(vocabulary.take(part).to_pylist()).split("\n") for part in np.split(places, bounds[1:-1]))
        records = ({"text": text, "lines": list(map(str.strip, lines))} for text, lines in zip(news, cut, strict=True))
        theirs = peer.ask("learned_peers.py", "kenlm", model, written(work / "news.jsonl", records))
        scores, own = timed(open_ngram(str(model)).score, news)
        error = np.abs(scores / theirs["cut"]["scores"] - 1).max()
        print(
            f"perplexity, {language}: differs from KenLM by at most {error:.1e};"
            f" from raw text {beside(news, own, theirs['raw']['seconds'])};"
            f" with KenLM's text already cut {beside(news, own, theirs['cut']['seconds'])}",
            flush=True,
        )


def importance(work: Path) -> None:
    """DSIR reads the files and writes weights. Our whole run also writes a corpus and an audit."""
    for language, others in (("en", "en_web"), ("ko", "ko_petitions")):
        wiki = f"text/{language}_wikipedia"
        wanted = texts(wiki, fitting=False, at_least=1000)[:500]
        raw = wanted + texts(f"text/{others}") + texts(f"text/{language}_news")[:1600]
        source = {"path": written(work / "raw.jsonl", ({"text": text} for text in raw)), "language": language}
        stage, seconds = {"importance": {"target": work / "target.jsonl"}}, []
        for stages in [[stage], []] * 4:
            target = written(work / "target.jsonl", ({"text": text} for text in texts(wiki, fitting=True)[:2000]))
            with tempfile.TemporaryDirectory() as output:
                started = time.process_time()
                cm.run(cm.Recipe(sources={"s": source}, stages=stages), output=output, workers=1)
                seconds.append(time.process_time() - started)
        whole, copying = np.median(np.reshape(seconds, (-1, 2))[1:], axis=0)
        theirs = peer.ask("learned_peers.py", "dsir", source["path"], target)
        own = [row["importance"] for row in cm.curate(raw, [stage], language=language).kept["scores"].to_pylist()]
        found = [auc(np.array(each), np.arange(len(raw)) < len(wanted)) for each in (own, theirs["scores"])]
        print(
            f"importance, {language}: beyond copying the corpus {beside(raw, whole - copying, theirs['seconds'])};"
            f" the whole run {beside(raw, whole, theirs['seconds'])};"
            f" AUC of Wikipedia {found[0]:.3f}, DSIR {found[1]:.3f}",
            flush=True,
        )


def neural(documents: int = 2000) -> None:
    """Wall time, as the work is the GPU's."""
    from transformers import pipeline

    web, seconds = texts("text/en_web")[:documents], []
    own = open_classifier(NEURAL, "POSITIVE").score
    theirs = pipeline("text-classification", NEURAL, device=hub.device(), batch_size=32, truncation=True)
    for score in (lambda: own(pa.array(web)), lambda: theirs(web)) * 2:
        started = time.perf_counter()
        score()
        seconds.append(time.perf_counter() - started)
    print(f"classifier on {hub.device()}, beside the transformers pipeline: {beside(web, *seconds[2:])}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for measure in (classifier, perplexity, importance):
            measure(Path(name))
    if find_spec("torch") and hub.device() != "cpu":
        neural()
    else:
        print("neural scoring: not measured, as there is no GPU")
