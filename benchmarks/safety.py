"""Scores `toxicity` and the newer kinds of `pii` on the halves that they were not fitted on, and times the stages."""

import argparse
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
from public_data import half, rows, texts

import corpusmill as cm
from corpusmill.stages.base import Stage
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT, slices

THREADS, COMMENTS = 500, 30
LISTED = 5_000_000
NER = "dslim/bert-base-NER"
# Model-labelled: the ends of the ids of the gambling and adult spam in the scored half of ko_web_excerpts.
KOREAN_SPAM = (
    "-0-15", "-0-20", "-0-28", "-0-42", "-0-80", "-0-106", "-0-127", "-0-138", "-0-139", "-1-19", "-1-79", "-1-84",
    "-1-199", "-2-191", "-3-3", "-3-35", "-3-127", "-3-164", "-3-191",
)  # fmt: skip


def removed(documents: list[str]) -> float:
    return len(cm.curate(documents, ["toxicity"]).removed) / len(documents)


def english_web(*, adult: bool) -> list[str]:
    return [row["text"] for row in half("text/en_web", fitting=False) if (row["topic"] == "Adult") == adult]


def korean_threads(*, toxic: bool) -> list[str]:
    comments = [row["text"] for row in half("toxicity/ko_beep", fitting=False) if bool(row["toxic"]) == toxic]
    return ["\n".join(random.Random(seed).sample(comments, COMMENTS)) for seed in range(THREADS)]


def korean_web(*, spam: bool) -> list[str]:
    scored = half("text/ko_web_excerpts", fitting=False)
    return [row["text"] for row in scored if row["id"].endswith(KOREAN_SPAM) == spam]


SETS: dict[str, Callable[[], list[str]]] = {
    "en_web, Adult": lambda: english_web(adult=True),
    "en_web, other topics": lambda: english_web(adult=False),
    **{
        name: lambda name=name: texts(f"text/{name}", fitting=False)
        for name in ("en_wikipedia", "ko_wikipedia", "en_news", "ko_news")
    },
    "ko_beep, toxic threads": lambda: korean_threads(toxic=True),
    "ko_beep, clean threads": lambda: korean_threads(toxic=False),
    "ko_web_excerpts, spam": lambda: korean_web(spam=True),
    "ko_web_excerpts, others": lambda: korean_web(spam=False),
}


def masked_share(name: str, label: str, **options: str) -> tuple[int, int]:
    """The spans with the label that no longer stand in the text, and all of them."""
    documents = half(f"pii/{name}", fitting=False)
    after = cm.curate([row["text"] for row in documents], [{"pii": options}]).kept["text"].to_pylist()
    pairs = zip(documents, after, strict=True)
    gone = [span["text"] not in text for row, text in pairs for span in row["spans"] if span["label"] == label]
    return sum(gone), len(gone)


def seconds(stage: Stage, column: str, values: pa.Array) -> float:
    """The best of three, in batches of a shard's size, with no language given."""

    def once() -> float:
        started = time.process_time()
        for _, part in slices(values, 4 << 20):
            known = {"kind": "web", "metadata": "{}"}
            columns = {name: pa.repeat(pa.scalar(known.get(name), TEXT), len(part)) for name in stage.columns.reads}
            stage.compute(Batch(len(part), (columns | {column: part}).__getitem__))
        return time.process_time() - started

    return min(once() for _ in range(3))


def time_a_block_list() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file, salt = Path(folder) / "domains", time.time_ns() % 1000  # so that no stored index is reused
        file.write_text("".join(f"site-{k}-{salt}.example\n" for k in range(LISTED)))
        started = time.process_time()
        stage = cm.stages.UrlFilter(block=file)
        print(f"url_filter indexes {LISTED:,} domains in {time.process_time() - started:.1f} s")
        urls = pa.array([f"https://www.site-{k * 100}-{salt}.example/a/b?c" for k in range(100_000)], TEXT)
        print(f"url_filter checks {len(urls) / seconds(stage, 'url', urls):,.0f} URLs a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", action="store_true", help="also score a NER model, which needs the extra neural")
    if parser.parse_args().names:
        print("pii masks {} of {} PERSON".format(*masked_share("en_presidio_synth", "PERSON", names=NER)))
    for name, documents in SETS.items():
        print(f"toxicity removes {removed(documents()):.2%} of {len(documents()):,} in {name}")
    for name, label in (("ko_synth", "ADDRESS"), ("ko_synth", "ACCOUNT"), ("en_presidio_synth", "STREET_ADDRESS")):
        print("pii masks {} of {} {} in {}".format(*masked_share(name, label), label, name))
    for name in ("en_web", "en_wikipedia", "ko_wikipedia", "ko_news"):
        values = pa.array([row["text"] for row in rows(f"text/{name}")], TEXT)
        for stage in (cm.stages.Toxicity(), cm.stages.Pii()):
            print(f"{stage.title} reads {name} at {values.nbytes / 1e6 / seconds(stage, 'text', values):.0f} MB/s")
    time_a_block_list()


if __name__ == "__main__":
    main()
