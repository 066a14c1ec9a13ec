"""DoReMi, the mixture search and an ablation on real English and Korean text, with the commands' defaults.

Each takes minutes. Name some to run only those, and --folder to keep their files and to resume.
"""

import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

import junk
from public_data import python_sources, texts

REAL = ("en_news", "en_wikipedia", "ko_wikipedia", "ko_petitions")


def corpusmill(*arguments: str) -> None:
    print("\n$ corpusmill", *arguments, flush=True)
    before, started = os.times(), time.monotonic()
    subprocess.run([sys.executable, "-m", "corpusmill", *arguments], check=True)
    spent = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"({spent:.0f} s of CPU, {time.monotonic() - started:.0f} s on the clock)", flush=True)


def write(name: str, documents: list[str]) -> str:
    lines = (json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in documents)
    Path(f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")
    return f"{name}.jsonl"


def recipe(name: str, domains: dict[str, list[str]]) -> str:
    sources = {domain: write(domain, documents) for domain, documents in domains.items()}
    Path(f"{name}.yaml").write_text(json.dumps({"output": f"{name}-out", "sources": sources}))
    return f"{name}.yaml"


def first_bytes(documents: list[str], size: float) -> list[str]:
    ends = accumulate(len(text.encode()) for text in documents)
    return [text for text, end in zip(documents, ends, strict=True) if end <= size]


def doremi() -> None:
    rng, real = random.Random(0), {name: first_bytes(texts(f"text/{name}"), 4e6) for name in REAL}
    letters = [chr(code) for code in range(33, 127)]
    useless = {
        "random": ["".join(rng.choices(letters, k=1000)) for _ in range(1200)],
        "repeated": ["The quick brown fox jumps over the lazy dog. " * 50] * 1500,
    }
    corpusmill("mix", "doremi", path := recipe("doremi", real | useless))
    corpusmill("mix", "doremi", path, "--rounds", "3")


def search() -> None:
    path = recipe("search", {name: texts(f"text/{name}") for name in REAL} | {"python": python_sources()})
    corpusmill("mix", "search", path)
    corpusmill("mix", "search", path, "--target", "ko_wikipedia", "--target", "en_wikipedia")


def ablate() -> None:
    rng, halves = random.Random(0), {"en": "text/en_news", "ko": "text/ko_wikipedia"}
    real, spam, unseen = [], [], []
    for language, name in halves.items():
        real += first_bytes(texts(name, fitting=True, at_least=1000), 3e6)
        spam += first_bytes(junk.made_up(language, 2000), 0.3 * 3e6)
        unseen += ["--eval", write(f"unseen-{language}", texts(name, fitting=False, at_least=1000)[:200])]
    dirty = real + spam + first_bytes(rng.choices(real, k=len(real)), 0.3 * 6e6)
    rng.shuffle(dirty)
    for name, documents in (("real", real), ("dirty", dirty)):
        Path(f"{name}.yaml").write_text(json.dumps({"output": name, "sources": {name: write(name, documents)}}))
        corpusmill("run", f"{name}.yaml")
    corpusmill("run", "web", "dirty.jsonl", "-o", "curated")
    corpusmill("ablate", "real", "dirty", "curated", *unseen)


def main() -> None:
    experiments, parser = {each.__name__: each for each in (doremi, search, ablate)}, argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(experiments))
    parser.add_argument("--folder", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.folder or Path(scratch)).mkdir(exist_ok=True)
        with contextlib.chdir(folder):
            for name in arguments.names:
                experiments[name]()


if __name__ == "__main__":
    main()
