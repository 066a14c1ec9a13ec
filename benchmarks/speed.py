"""Times corpusmill and datatrove on the same input, and prints the ratios.

Figures are processor time on one core with an empty cache. Each tool first runs on a small input in the same process,
which leaves start-up out.
"""

import statistics
import tempfile
import time
from pathlib import Path

import peer
from public_data import DATA, content

import corpusmill as cm

REPEATS = 3  # of our runs, whose median counts; the peer's take minutes


def ours(recipe: str | cm.Recipe, inputs: Path | tuple[()]) -> float:
    seconds = []
    for _ in range(REPEATS + 1):
        with tempfile.TemporaryDirectory() as output:
            started = time.process_time()
            cm.run(recipe, inputs, output=output, workers=1)
            seconds.append(time.process_time() - started)
    return statistics.median(seconds[1:])


def text_folder(folder: Path, names: list[str], megabytes: float = 1000) -> tuple[Path, float]:
    """A folder with the first records of some sets, and their megabytes of text."""
    folder.mkdir()
    for name in names:
        lines = content(f"text/{name}")
        (folder / f"{name}.jsonl").write_bytes(lines[: lines.find(b"\n", int(megabytes * 1e6)) + 1 or None])
    with tempfile.TemporaryDirectory() as output:
        return folder, cm.run(cm.Recipe(sources={"all": folder}), output=output).text_bytes / 1e6


def crawl_folder(folder: Path, pattern: str) -> Path:
    folder.mkdir()
    for file in (DATA / "web").glob(pattern):
        (folder / file.name).symlink_to(file.absolute())
    return folder


def beside_datatrove(work: Path) -> None:
    news, size = text_folder(work / "news", ["en_news"])
    few = text_folder(work / "few", ["en_web"], 0.1)[0]
    before = ours("fineweb", news)  # and after, since the machine's speed drifts over the peer's minutes
    theirs = size / sum(peer.ask("datatrove_fineweb.py", "time", few, news).values())
    own = size / statistics.mean([before, ours("fineweb", news)])
    print(f"fineweb on {size:.0f} MB of news: {own:.1f} MB/s, datatrove {theirs:.3f} MB/s, {own / theirs:.0f}x")
    news, size = text_folder(work / "some-news", ["en_news"], 15)
    own = size / ours("fineweb", news)
    print(f"  ours on its first {size:.0f} MB: {own:.1f} MB/s, {own / theirs:.0f}x that rate")

    crawl, few = crawl_folder(work / "crawl", "*.warc.gz"), crawl_folder(work / "pages", "genuine/wget*")
    theirs, own = sum(peer.ask("datatrove_fineweb.py", "time", few, crawl).values()), ours("fineweb", crawl)
    print(f"fineweb on the crawl: {own:.2f} s, datatrove {theirs:.1f} s, {theirs / own:.1f}x")

    rates = {}
    for language, names in {
        "en": ["en_news", "en_wikipedia"],
        "ko": ["ko_news", "ko_wikipedia", "ko_petitions"],
    }.items():
        folder, size = text_folder(work / language, names)
        rates[language] = size / ours("web", folder)
    print(f"web: English {rates['en']:.1f} MB/s, Korean {rates['ko']:.1f} MB/s, {rates['ko'] / rates['en']:.0%}")
