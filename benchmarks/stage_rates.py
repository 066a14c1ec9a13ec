"""Every stage without a neural model, on many kinds of text, from Python and from the command line."""

import argparse
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
from public_data import DATA, python_sources, texts
from scaling import command

import corpusmill as cm
from corpusmill.stages import BUILT_IN

Timer = Callable[[list[Any]], dict[str, float]]  # from stages to the seconds on each input

MEGABYTES, LARGE_MEGABYTES = 4, 48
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


def first_megabytes(every: Iterable[str], megabytes: float = MEGABYTES) -> list[str]:
    size, chosen = 0, []
    for text in every:
        if (size := size + len(text.encode())) > megabytes * 1e6:
            break
        chosen.append(text)
    return chosen


def enlarged(every: list[str]) -> list[str]:
    """LARGE_MEGABYTES, from rounds of a set. Each round has other letters swapped, so that few texts repeat."""
    rounds = (text.translate(_swapping(k)) if k else text for k in count() for text in every)
    return first_megabytes(rounds, LARGE_MEGABYTES)


@cache
def _swapping(seed: int) -> dict[int, str]:
    rng, table = random.Random(seed), {}
    for letters in ("bcfgjkpquvwxyz", "이다는에을의가고하지기도", "的一是在不了有和人中大为"):
        table |= dict(zip(map(ord, letters), rng.sample(letters, len(letters)), strict=True))
    return table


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


def documents_of(chosen: list[str]) -> pa.Table:
    urls = [f"https://site{k % 997}.example.org/{k}.py" for k in range(len(chosen))]
    return pa.table({"text": chosen, "url": urls, "stars": [k % 89 for k in range(len(chosen))]})


@contextmanager
def in_memory(inputs: dict[str, pa.Table]) -> Iterator[Timer]:
    """Processor time of the whole call of `curate`."""
    yield lambda stages: {name: least_seconds(partial(cm.curate, own, stages), 4) for name, own in inputs.items()}


@contextmanager
def by_command(inputs: dict[str, pa.Table]) -> Iterator[Timer]:
    """The better of two wall times of `corpusmill run` on JSONL, less that of the same recipe on a few documents."""
    with tempfile.TemporaryDirectory() as folder:
        for name, documents in inputs.items():
            for file, some in ((name, documents), (f"few-{name}", documents[: min(100, len(documents) // 50)])):
                Path(folder, f"{file}.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(some.to_pylist()))

        def seconds(file: str, stages: list[Any]) -> float:
            recipe = {"sources": {"all": f"{file}.jsonl"}, "stages": stages, "output": "out"}
            (path := Path(folder, "recipe.yaml")).write_bytes(msgspec.json.encode(recipe, enc_hook=str))
            shutil.rmtree(Path(folder, "out"), ignore_errors=True)
            return command("run", path, "--memory", "800MiB").seconds  # too little for a second process

        def timed(stages: list[Any]) -> dict[str, float]:
            start_up = min(seconds(f"few-{name}", stages) for name in list(inputs)[:2])
            rounds = [{name: seconds(name, stages) for name in inputs} for _ in range(2)]
            return {name: min(each[name] for each in rounds) - start_up for name in inputs}

        yield timed


def table(titles: list[str], interface: Callable[[dict[str, pa.Table]], Any], inputs: dict[str, pa.Table]) -> None:
    sizes = {name: documents["text"].nbytes / 1e6 for name, documents in inputs.items()}
    print(f"{'MB/s':18}", *(f"{name:>8}" for name in inputs))
    print(f"{'MB':18}", *(f"{size:7.1f} " for size in sizes.values()))
    with tempfile.TemporaryDirectory() as folder, interface(inputs) as timed:
        options = needed_options(Path(folder))
        for title in (None, *titles):
            seconds, cells = timed([{title: options.get(title, {})}] if title else []), []
            rates = {name: sizes[name] / seconds[name] for name in inputs}
            for name, documents in inputs.items():
                is_short = sizes[name] * 1e6 < SHORT * len(documents)
                holds = rates[name] >= FEWEST_SHARE * rates["news"] or (
                    is_short and len(documents) / seconds[name] >= FEWEST_DOCUMENTS
                )
                cells.append(f"{rates[name]:7.0f}{' ' if holds else '*'}")
            print(f"{title or 'floor, no stage':18}", *cells, flush=True)
    print("* is under a third of the rate on news, and for short texts also under 200,000 documents a second.")


def from_python(titles: list[str]) -> None:
    table(titles, in_memory, {name: documents_of(first_megabytes(read())) for name, read in INPUTS.items()})


def from_the_command_line(titles: list[str]) -> None:
    table(titles, by_command, {name: documents_of(enlarged(read())) for name, read in INPUTS.items()})


ALL = [title for title in BUILT_IN if title not in NEURAL]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", default=ALL)
    parser.add_argument("--command", action="store_true", help="time the command on large files, not `curate`")
    arguments = parser.parse_args()
    (from_the_command_line if arguments.command else from_python)(arguments.stages)
