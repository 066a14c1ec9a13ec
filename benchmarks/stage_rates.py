"""Every stage without a neural model, on many kinds of text: processor time through `curate`, less its floor."""

import argparse
import math
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
from public_data import DATA, python_sources, texts

import corpusmill as cm
from corpusmill.stages import BUILT_IN

MEGABYTES = 4
FEWEST_SHARE, FEWEST_DOCUMENTS, SHORT = 1 / 3, 200_000, 200  # the targets; the second is for texts under SHORT bytes
NEURAL = ("judge", "rewrite", "semantic_dedup")
INPUTS: dict[str, Callable[[], list[str]]] = {
    "news": lambda: texts("text/en_news"),
    "tweets": lambda: texts("toxicity/en_davidson"),
    "reviews": lambda: texts("text/ko_reviews"),
    "books": lambda: texts("text/en_gutenberg"),
    "Korean": lambda: texts("text/ko_news"),
    "Chinese": lambda: texts("text/zh_web_raw"),
    "code": python_sources,
}


def least_seconds(work: Callable[[], object], times: int = 3) -> float:
    seconds = []
    for _ in range(times):
        started = time.process_time()
        work()
        seconds.append(time.process_time() - started)
    return min(seconds)


def first_megabytes(every: list[str], megabytes: float = MEGABYTES) -> list[str]:
    size, chosen = 0, []
    for text in every:
        if (size := size + len(text.encode())) > megabytes * 1e6:
            break
        chosen.append(text)
    return chosen


def needed_options(folder: Path) -> dict[str, dict[str, Any]]:
    for name, sets in {"good": ("en_wikipedia", "ko_wikipedia"), "random": ("en_web", "ko_petitions")}.items():
        records = [{"text": text} for each in sets for text in first_megabytes(texts(f"text/{each}"), 1)]
        (folder / f"{name}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(records))
    cm.train.classifier(good=folder / "good.jsonl", random=folder / "random.jsonl", output=folder / "linear.npz")
    cm.train.ngram(folder / "good.jsonl", folder / "words.arpa")
    (folder / "hosts.txt").write_text("\n".join(f"site{k}.example" for k in range(100_000)))
    return {
        "classifier": {"model": {"any": str(folder / "linear.npz")}},
        "perplexity": {"model": {"any": str(folder / "words.arpa")}},
        "importance": {"target": str(folder / "good.jsonl")},
        "select": {"by": "metadata.stars", "top": 0.5},
        "url_filter": {"block": folder / "hosts.txt"},
        "erase": {"phrases": ["an invented phrase", "지어낸 문구"], "domains": ["gone.example"]},
        "decontaminate": {"against": [DATA / f"evalsets/{name}.jsonl.zst" for name in ("gsm8k_test", "ko_click")]},
    }


def table(titles: list[str]) -> None:
    inputs = {}
    for name, read in INPUTS.items():
        chosen = first_megabytes(read())
        urls = [f"https://site{k % 997}.example.org/{k}.py" for k in range(len(chosen))]
        inputs[name] = pa.table({"text": chosen, "url": urls, "stars": [k % 89 for k in range(len(chosen))]})
    sizes = {name: documents["text"].nbytes / 1e6 for name, documents in inputs.items()}

    def seconds(name: str, *stages: Any) -> float:
        """Quick calls are repeated more, since the floor's noise is large beside them."""
        work = partial(cm.curate, inputs[name], stages)
        first = least_seconds(work, 2)
        return min(first, least_seconds(work, math.ceil(0.2 / first)))

    floors = {name: seconds(name) for name in inputs}
    print(f"{'MB/s':18}", *(f"{name:>8}" for name in inputs))
    print(f"{'floor, no stage':18}", *(f"{sizes[name] / floors[name]:7.0f} " for name in inputs))
    with tempfile.TemporaryDirectory() as folder:
        options = needed_options(Path(folder))
        for title in titles:
            stage = BUILT_IN[title](**options.get(title, {}))
            costs = {name: max(seconds(name, stage) - floors[name], 1e-4) for name in inputs}
            rates, cells = {name: sizes[name] / costs[name] for name in inputs}, []
            for name, documents in inputs.items():
                is_short = sizes[name] * 1e6 < SHORT * len(documents)
                holds = rates[name] >= FEWEST_SHARE * rates["news"] or (
                    is_short and len(documents) / costs[name] >= FEWEST_DOCUMENTS
                )
                cells.append(f"{rates[name]:7.0f}{' ' if holds else '*'}")
            print(f"{title:18}", *cells, flush=True)
    print("* is under a third of the rate on news, and for short texts also under 200,000 documents a second.")


ALL = [title for title in BUILT_IN if title not in NEURAL]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", default=ALL)
    table(parser.parse_args().stages)
