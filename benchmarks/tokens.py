"""Tokenizing beside datatrove, the speed and memory of mixing, and how closely the shards follow the weights.

Speeds are processor time on one core, after a small run in the same process. Each release of `tokenizers` is
installed in a folder of its own, and measured in a process of its own.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import peer
import pyarrow as pa
import xxhash
from public_data import DATA, texts
from scaling import command, write_distinct
from speed import ours, text_folder

import corpusmill as cm
from corpusmill.models.tokenizer import load

TOKENIZER = "openai-community/gpt2"
RELEASES = {"0.x": "tokenizers<1", "1.0": "tokenizers>=1,<2"}
SETS = {"wiki": "ko_wikipedia", "reviews": "ko_reviews", "books": "en_gutenberg"}
WEIGHTS = {"news": 0.65, "wiki": 0.3, "reviews": 0.035, "books": 0.015}


def with_release(work: Path, release: str, *arguments: object) -> str:
    """What this script prints, with that release first on the path."""
    folder = work / f"tokenizers-{release}"
    if not folder.exists():
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, RELEASES[release]]
        subprocess.run(install, check=True, stderr=subprocess.DEVNULL)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}
    done = subprocess.run(
        [sys.executable, __file__, *map(str, arguments)], env=environment, check=True, stdout=subprocess.PIPE, text=True
    )
    return done.stdout


def tokenizing(work: Path) -> None:
    few = text_folder(work / "few", ["en_web"], 0.1)[0]
    for language, names in {"English": ["en_news"], "Korean": ["ko_wikipedia"]}.items():
        whole, size = text_folder(work / language, names)
        some, part = text_folder(work / f"some-{language}", names, 8)
        theirs = part / peer.ask("datatrove_tokens.py", TOKENIZER, few, some)
        for release in RELEASES:
            own = size / float(with_release(work, release, "--time", whole))
            print(f"{language}, tokenizers {release}: {own:.1f} MB/s, datatrove {theirs:.2f} MB/s, {own / theirs:.1f}x")


def shares(news: Path, corpus: Path) -> None:
    """Each document in the shards is recognized by its tokens, not taken from the manifest."""
    tokenizer, domains = load(TOKENIZER), {}
    sources = [[json.loads(line)["text"] for line in news.read_bytes().splitlines()]]
    for number, source in enumerate([*sources, *(texts(f"text/{name}") for name in SETS.values())]):
        ids, offsets = tokenizer.encode(pa.array(source), ended=True)
        domains |= dict.fromkeys(map(xxhash.xxh3_64_intdigest, np.split(ids, offsets[1:-1])), number)
    ids = np.concatenate([np.fromfile(file, "<u2") for file in sorted(corpus.glob("tokens/train/*.bin"))])
    documents = np.split(ids, np.flatnonzero(ids == tokenizer.eos_id)[:-1] + 1)
    found, lengths = (
        np.array([domains[xxhash.xxh3_64_intdigest(each)] for each in documents], np.int8),
        np.array(list(map(len, documents))),
    )
    by_token, weights = np.repeat(found, lengths), np.array(list(WEIGHTS.values()))
    tenths = np.array([np.bincount(tenth, minlength=len(weights)) for tenth in np.array_split(by_token, 10)])
    totals = tenths.sum(axis=0)
    for number, name in enumerate(WEIGHTS):
        overall, worst = totals[number] / len(ids), np.abs(10 * tenths[:, number] / len(ids) - weights[number]).max()
        print(
            f"{name}: {100 * abs(overall - weights[number]):.4f} points off overall, {100 * worst:.3f} in the worst "
            f"tenth; {totals[number] - 1e8 * weights[number]:+,.0f} tokens, "
            f"its longest document {lengths[found == number].max():,}",
        )


def mixing(work: Path) -> None:
    sources = {"news": str(write_distinct(work / "news.jsonl", 300))}
    sources |= {name: str(DATA.absolute() / f"text/{file}.jsonl.zst") for name, file in SETS.items()}
    mix = {"tokens": "100M", "weights": WEIGHTS, "max_epochs": 40}
    recipe, output = work / "recipe.yaml", work / "out"
    recipe.write_text(json.dumps({"output": "out", "sources": sources, "tokenize": TOKENIZER, "mix": mix}))
    cm.run(recipe, workers=1)
    shares(work / "news.jsonl", output / "corpus")
    for tokens, settings in [(100, {}), (400, {}), (400, {"tokenize.format": "parquet"})]:
        started = time.process_time()
        cm.run(recipe, workers=1, settings={"mix.tokens": f"{tokens}M", "mix.weights.news": 0.7, **settings})
        rate = tokens / (time.process_time() - started)
        spent = json.loads((output / "audit/run.json").read_bytes())["computing_seconds"].get("tokenize", 0)
        format = settings.get("tokenize.format", "megatron")
        print(f"new weights, {tokens}M as {format}: {rate:.0f}M tokens/s, {spent} s tokenizing")
    cost = command("run", recipe, "--set", "mix.tokens=1B", "--memory", "1GB")
    print(f"1B tokens under --memory 1GB: {cost.whole_tree / 1e6:.0f} MB at most, {cost.seconds:.1f} s with start-up")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--time", "--mix"):
        parser.add_argument(option, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.time:
        print(ours(cm.Recipe(sources={"all": asked.time}, tokenize=TOKENIZER), ()))
    elif asked.mix:
        mixing(Path(asked.mix))
    else:
        with tempfile.TemporaryDirectory() as name:
            tokenizing(Path(name))
            print(with_release(Path(name), "1.0", "--mix", name), end="")


if __name__ == "__main__":
    main()
