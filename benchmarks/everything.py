"""Prints the whole table of speeds: beside the peers, every stage, reader and command, reruns, and the first run."""

import argparse
import json
import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import commands
import peer
import readers
import speed
import stage_rates
from public_data import texts
from scaling import command, write_distinct

import corpusmill as cm


def dolma(work: Path) -> None:
    """Dolma's taggers only measure, so reading and writing are left out on both sides."""
    folder, megabytes = speed.text_folder(work / "tagged", ["en_news"], 15)
    theirs = peer.ask("dolma_taggers.py", folder / "en_news.jsonl", apart="dolma")
    documents = stage_rates.first_megabytes(texts("text/en_news"), megabytes)
    rules = [{name: {"rules": "published", "drop": False}} for name in ("gopher_repetition", "gopher_quality", "c4")]
    floor = stage_rates.least_seconds(lambda: cm.curate(documents, [], language="en"))
    own = stage_rates.least_seconds(lambda: cm.curate(documents, rules, language="en")) - floor
    print(f"Gopher and C4 rules: {megabytes / own:.0f} MB/s, Dolma {megabytes / theirs:.2f} MB/s, {theirs / own:.0f}x")


def reruns(work: Path) -> None:
    run = ("run", "web", write_distinct(work / "large.jsonl", 400), "-o", work / "large", "--workers", 1)
    command("run", "web", write_distinct(work / "some.jsonl", 10), "-o", work / "warm-up")
    first, again = command(*run).seconds, command(*run).seconds
    print(f"web on 400 MB: {first:.1f} s; unchanged {again:.2f} s")
    out = work / "large"
    kept = json.loads((out / "corpus/manifest.json").read_bytes())["counts"]["kept"]
    for setting in (
        "clean_lines.max_removed_word_share=0.05",
        "toxicity.threshold=1.5",
        "gopher_quality.min_words=300",
    ):
        changed = command(*run, "--set", setting).seconds
        moved = json.loads((out / "corpus/manifest.json").read_bytes())["counts"]["kept"] - kept
        print(f"  with {setting}, which keeps {moved:+,} of {kept:,}: {changed:.1f} s, {changed / first:.0%}")
        command(*run)


def small_jobs(work: Path) -> None:
    for name in ("en_news", "ko_news"):
        documents, seconds = texts(f"text/{name}")[:100], []
        for _ in range(7):
            started = time.perf_counter()
            cm.curate(documents, "web")
            seconds.append(time.perf_counter() - started)
        print(f"curate with web on 100 documents of {name}, warm: {1000 * sorted(seconds)[3]:.0f} ms")
    crawl = speed.crawl_folder(work / "first", "korean-blogs.warc.gz")
    with patch.dict(os.environ, CORPUSMILL_CACHE=str(work / "kernels")):
        print(
            f"first run of web, compiling included: {command('run', 'web', crawl, '-o', work / 'cold').seconds:.0f} s"
        )
        print(f"  and its second, into a new folder: {command('run', 'web', crawl, '-o', work / 'warm').seconds:.1f} s")


PARTS = {
    "datatrove": speed.beside_datatrove,
    "dolma": dolma,
    "stages": lambda _: stage_rates.from_python(stage_rates.ALL),
    "stages-by-command": lambda _: stage_rates.from_the_command_line(stage_rates.ALL),
    "readers": lambda _: readers.table(),
    "commands": lambda _: commands.table(),
    "reruns": reruns,
    "small": small_jobs,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"of: {', '.join(PARTS)}")
    for part in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Path(folder))
        print(flush=True)
