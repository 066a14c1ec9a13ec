"""Every command but `run`, on a small and a large input: wall time with start-up, and the least of two."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from mixing_laws import PILE_CC
from public_data import DATA, rows, texts, written
from scaling import command, write_distinct
from stage_rates import first_megabytes

MEGABYTES = {"small": 2, "large": 200}
TRAINING_MEGABYTES = {"small": 1, "large": 8}
PAGES = {"small": 40, "large": 400}
RUNS = {"small": 32, "large": 512}


def with_no_input() -> Iterator[tuple[object, ...]]:
    yield from [("--help",), ("init",), ("stages",), ("plan", "lsh"), ("plan", "budget", "--parameters", "7B")]


def on_a_run(work: Path, size: str) -> Iterator[tuple[object, ...]]:
    file, out, other = write_distinct(work / "news.jsonl", MEGABYTES[size]), work / "out", work / "other"
    command("run", "web", file, "-o", out)
    command("run", "web", file, "-o", other, "--set", "gopher_quality.min_words=300")
    yield "preview", "web", file
    yield "explain", out, "web/news.jsonl#100"
    yield from [("diff", out, other), ("report", out), ("review", out, "--json"), ("find", out, "the president said")]
    yield "check", out


def training(work: Path, size: str) -> Iterator[tuple[object, ...]]:
    def sample(name: str) -> Path:
        chosen = first_megabytes(texts(f"text/{name}"), TRAINING_MEGABYTES[size])
        return written(work / f"{name}.jsonl", [{"text": text} for text in chosen])

    good, random = sample("en_news"), sample("ko_petitions")
    pages = [{name: row[name] for name in ("url", "html", "text")} for row in rows("extraction/wcxb-dev")]
    yield "train", "classifier", "--good", good, "--random", random, "-o", work / "linear.npz"
    yield "train", "ngram", good, "-o", work / "words.arpa"
    yield "train", "tokenizer", good, "-o", work / "tokenizer.json"
    yield "train", "extractor", written(work / "pages.jsonl", pages[: PAGES[size]]), "-o", work / "extractor.npz"
    weights, losses = work / "weights.csv", work / "losses.csv"
    for path, name in ((weights, "mixture"), (losses, "pile_loss")):
        lines = (DATA / f"mixing/regmix/train_{name}_1m.csv").read_bytes().splitlines(keepends=True)
        path.write_bytes(b"".join(lines[: 1 + RUNS[size]]))
    yield "mix", "fit", "--weights", weights, "--losses", losses, "--target", PILE_CC, "-o", work / "fit.json"


def table() -> None:
    def time(arguments: tuple[object, ...]) -> None:
        name = " ".join(map(str, arguments[: 2 if arguments[0] in ("plan", "train", "mix") else 1]))
        runs = (command(*arguments, may_fail=name == "check") for _ in range(2))  # no review was made
        seconds.setdefault(name, []).append(min(run.seconds for run in runs))

    seconds: dict[str, list[float]] = {}
    for arguments in with_no_input():
        time(arguments)
    for size in MEGABYTES:
        with tempfile.TemporaryDirectory() as folder:
            for arguments in (*on_a_run(Path(folder), size), *training(Path(folder), size)):
                time(arguments)
    print(f"{'seconds':18}", *(f"{size:>7}" for size in MEGABYTES))
    for name, found in seconds.items():
        print(f"{name:18}", *(f"{each:7.1f}" for each in found))


if __name__ == "__main__":
    table()
