"""Measures large inputs, Ray against the local engine, and what a large corpus costs. Name rows to run only those.

Needs 35 GB of temporary disk at full scale. The rows `interrupt`, `ray` and `costs` need network namespaces, and
`costs` needs SeaweedFS's `weed`.
"""

import argparse
import gzip
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import msgspec
import sealed
import simulation
from object_store import s3_requests
from public_data import DATA
from scaling import command, write_distinct

import corpusmill as cm
from corpusmill.engine.phases.parts import LARGEST_PART
from corpusmill.engine.workers import Progress
from corpusmill.engine.workers.resources import WORKER_MEMORY
from corpusmill.formats.chunks import CHUNK_BYTES

CORES = len(os.sched_getaffinity(0))
SNAPSHOT_BYTES = 460 << 40  # of CC-MAIN-2025-05, uncompressed, as Common Crawl announced it


def cut(file: Path, megabytes: float) -> Path:
    with file.open("r+b") as opened:
        opened.seek(int(megabytes * 1e6))
        opened.readline()
        opened.truncate()
    return file


def with_copies(file: Path) -> Path:
    """One document in ten becomes a copy of an earlier one, half of those with a word more."""
    rng, records = random.Random(0), msgspec.json.Decoder().decode_lines(file.read_bytes())
    for place in range(10, len(records), 10):
        records[place] = {"text": records[rng.randrange(place)]["text"] + " Indeed." * rng.randrange(2)}
    file.write_bytes(msgspec.json.Encoder().encode_lines(records))
    return file


class Stopwatch(Progress):
    """Notes when the reading starts, which is when planning and start-up have ended."""

    reading = 0.0

    def start(self, phase: str, total: int, *, in_bytes: bool = False) -> None:
        self.reading = self.reading or time.monotonic()


def timed(source: object, **options: Any) -> tuple[float, float, float]:
    """Seconds of planning, of all the rest, and of processor time."""
    with tempfile.TemporaryDirectory() as output:
        watch, started, before = Stopwatch(), time.monotonic(), sum(os.times()[:4])
        cm.run("web", str(source), **{"output": output, "progress": watch} | options)
        return watch.reading - started, time.monotonic() - watch.reading, sum(os.times()[:4]) - before


def print_use(name: str, source: Path) -> None:
    planning, working, processor = timed(source)
    busy = processor / (planning + working)
    print(f"{name}: planning {planning:.1f} s, the rest {working:.1f} s; {busy:.2f} of {CORES} cores busy")


def memory(work: Path, scale: float) -> None:
    file, rates = write_distinct(work / "large.jsonl", 10_000 * scale), []
    for megabytes in (10_000 * scale, 1000 * scale):
        with tempfile.TemporaryDirectory() as output:
            cost = command("run", "web", cut(file, megabytes), "-o", output, "--memory", "2GB")
        rates.append(cost.seconds / megabytes)
        print(f"{megabytes:,.0f} MB under --memory 2GB: {cost.seconds:.1f} s, {cost.whole_tree / 1e6:.0f} MB in all")
    print(f"time per byte: {rates[0] / rates[1]:.2f}x that of the smaller")


def one_file(work: Path, scale: float) -> None:
    print_use(f"one file of {5000 * scale:,.0f} MB", write_distinct(work / "large.jsonl", 5000 * scale))


def tiny_files(work: Path, scale: float) -> None:
    count = int(100_000 * scale)
    with write_distinct(work / "all.jsonl", count / 150).open("rb") as lines:
        for number, line in zip(range(count), lines, strict=False):
            (work / "in" / str(number % 100)).mkdir(parents=True, exist_ok=True)
            (work / "in" / str(number % 100) / f"{number}.jsonl").write_bytes(line)
    print_use(f"{number + 1:,} files of one document", work / "in")


def interrupt(work: Path, scale: float) -> None:
    file = write_distinct(work / "large.jsonl", 300)
    for options in (["--workers", "1"], ["--workers", "2"], ["--engine", "ray"]):
        output = work / options[1]
        run = [sys.executable, "-m", "corpusmill", "run", "web", file, "-o", output, *options]
        with subprocess.Popen(run, stderr=subprocess.PIPE, text=True) as driver:
            while driver.poll() is None and len(list(output.glob("work/cache/*"))) < 6:
                time.sleep(0.05)
            driver.send_signal(signal.SIGINT)
            started, said = time.monotonic(), driver.communicate()[1].strip().rpartition("\n")[2]
        print(f'Ctrl-C with {" ".join(options)}: {time.monotonic() - started:.2f} s, "{said}"')


def ray(work: Path, scale: float) -> None:
    """Start-up is the time that a few documents take."""
    few, file = (
        write_distinct(work / "few.jsonl", 0.04),
        with_copies(write_distinct(work / "large.jsonl", 1000 * scale)),
    )
    net = {}
    for engine in ("local", "ray"):
        start_up, whole = (sum(timed(source, engine=engine, workers=CORES)[:2]) for source in (few, file))
        net[engine] = whole - start_up
        print(f"{engine} on {1000 * scale:,.0f} MB: {whole:.1f} s, of which start-up {start_up:.1f} s")
    print(f"less start-up, Ray has {net['local'] / net['ray']:.0%} of the local engine's speed")


def in_a_new_process(function: Any, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def _simulated(*arguments: Any) -> Counter[str]:
    counts = simulation.simulate("web", *arguments)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return counts + Counter(memory=int(peak.split()[1]) << 10, seconds=time.process_time())


def simulated(work: Path, sizes: list[int]) -> list[Counter[str]]:
    sample = cut(with_copies(write_distinct(work / "sample.jsonl", 20)), 3.99 * CHUNK_BYTES / 1e6)
    recorded = simulation.record("web", sample)
    return [in_a_new_process(_simulated, sample, recorded, shards) for shards in sizes]


def shards(work: Path, scale: float) -> None:
    sizes = [int(100_000 * scale), int(1_000_000 * scale)]
    for size, counts in zip(sizes, simulated(work, sizes), strict=True):
        print(
            f"{size:,} shards, simulated: the driver takes {counts['memory'] / 1e6:,.0f} MB "
            f"and {counts['seconds']:.0f} s; {counts['tasks']:,} tasks, {counts['partitions']:,} partitions, "
            f"{counts['files']:,} shuffle files "
            f"({counts['files'] / size:.2f} a shard), read {counts['reads']:,} times"
        )


def requests(file: Path) -> Counter[str]:
    """Count the requests of a run with its input, cache and output on S3. Its shuffles stay on this machine."""
    from s3fs import S3FileSystem

    with sealed.s3_server():
        S3FileSystem().put_file(str(file), source := f"s3://{sealed.BUCKET}/in.jsonl")
        with s3_requests() as counts:
            timed(source, output=f"s3://{sealed.BUCKET}/out", workers=1)
    return counts


def driver_costs(work: Path) -> tuple[Counter[str], Counter[str], float, float]:
    """Simulate 10,000 and 100,000 shards. Return both counts, and the driver's bytes and seconds for one more shard."""
    small, large = simulated(work, [10_000, 100_000])
    return small, large, (large["memory"] - small["memory"]) / 90_000, (large["seconds"] - small["seconds"]) / 90_000


def file_sizes(folder: Path) -> list[int]:
    return [path.stat().st_size for path in folder.rglob("*") if path.is_file()]


def two_digits(number: float) -> str:
    return f"{float(f'{number:.2g}'):,g}"


def snapshot(work: Path, scale: float) -> None:
    """Run `web` on real WARC files, and scale its costs by uncompressed bytes to one Common Crawl snapshot."""
    crawls = sorted((DATA / "web").glob("*.warc.gz"))
    (file := work / "crawl.warc.gz").write_bytes(b"".join(crawl.read_bytes() for crawl in crawls))
    size = len(gzip.decompress(file.read_bytes()))
    timed(file, workers=1)  # loads the kernels
    processor = timed(file, output=work / "out", workers=1)[2]
    cache, corpus = file_sizes(work / "out/work"), file_sizes(work / "out/corpus/data")
    shard_count = len(list(work.glob("out/work/cache/*/records")))
    small, _, memory_per_shard, _ = driver_costs(work)
    print(f"on {size / 1e6:.0f} MB of WARC records, a core does {size / processor / 1e6:.0f} MB/s")
    rows = {
        "Core-hours": lambda times: times * processor / 3600,
        "Shards, millions": lambda times: times * shard_count / 1e6,
        "The driver's memory, GB": lambda times: (small["memory"] + times * shard_count * memory_per_shard) / 1e9,
        "Cache, TB": lambda times: times * sum(cache) / 1e12,
        "Files in the cache, millions": lambda times: times * len(cache) / 1e6,
        "Corpus, TB": lambda times: times * sum(corpus) / 1e12,
    }
    print("| | One of its 100 segments | The whole snapshot |\n|---|--:|--:|")
    for name, figure in rows.items():
        print(f"| {name} | {' | '.join(two_digits(figure(SNAPSHOT_BYTES / size / parts)) for parts in (100, 1))} |")


def costs(work: Path, scale: float) -> None:
    file = with_copies(write_distinct(work / "large.jsonl", max(200 * scale, 20)))
    size, processor = file.stat().st_size, timed(file, output=work / "out", workers=1)[2]
    cache, corpus = file_sizes(work / "out/work"), file_sizes(work / "out/corpus")
    per_document, asked = size / file.read_bytes().count(b"\n"), requests(file)
    reads = asked["get_object"] + asked["head_object"]
    small, large, per_shard, seconds_per_shard = driver_costs(work)
    print(f"on {size / 1e6:.0f} MB of {per_document:,.0f}-byte records, a core does {size / processor / 1e6:.1f} MB/s")
    columns = {"1 TB": 1e12, "10 billion documents": 1e10 * per_document, "100 TB": 1e14}
    rows = {
        "Text, TB": lambda n: n / 1e12,
        "Shards, millions": lambda n: n / CHUNK_BYTES / 1e6,
        "Core-hours": lambda n: n / size * processor / 3600,
        "Cores, to finish in a day": lambda n: -(-n / size * processor // 86400),
        "Their memory, GB": lambda n: -(-n / size * processor // 86400) * WORKER_MEMORY / 1e9,
        "The driver's memory, GB": lambda n: (small["memory"] + n / CHUNK_BYTES * per_shard) / 1e9,
        "The driver's processor time, hours": lambda n: n / CHUNK_BYTES * seconds_per_shard / 3600,
        "Cache, TB": lambda n: n / size * sum(cache) / 1e12,
        "Written by shuffles and deleted, TB": lambda n: n / CHUNK_BYTES * large["bytes"] / 100_000 / 1e12,
        "Corpus, TB": lambda n: n / size * sum(corpus) / 1e12,
        "Files in the cache, millions": lambda n: n / size * len(cache) / 1e6,
        "Files in the corpus, thousands": lambda n: n / LARGEST_PART / 1e3,
        "S3 reads, millions": lambda n: n * (reads / size + large["reads"] / 100_000 / CHUNK_BYTES) / 1e6,
        "S3 writes and listings, millions": lambda n: (
            n * ((asked.total() - reads) / size + large["files"] / 100_000 / CHUNK_BYTES) / 1e6
        ),
    }
    print(f"| | {' | '.join(columns)} |\n|---|--:|--:|--:|")
    for name, figure in rows.items():
        print(f"| {name} | {' | '.join(two_digits(figure(n)) for n in columns.values())} |")


ROWS = {row.__name__: row for row in (memory, one_file, tiny_files, shards, interrupt, ray, costs, snapshot)}
SEALED = ("interrupt", "ray", "costs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="|".join(ROWS))
    parser.add_argument("--scale", type=float, default=1, help="such as 0.01, for a trial")
    parser.add_argument("--sealed", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.rows or ROWS:
        if name in SEALED and not options.sealed:
            again = [sys.executable, __file__, name, "--scale", str(options.scale), "--sealed"]
            subprocess.run([*sealed.SEAL, *again], env=os.environ | sealed.ENVIRONMENT, check=True)
            continue
        if options.sealed:
            sealed.require_seal()
        with tempfile.TemporaryDirectory() as work:
            timed(write_distinct(Path(work, "warm-up.jsonl"), 2), workers=1)
            ROWS[name](Path(work), options.scale)
        sys.stdout.flush()


if __name__ == "__main__":
    main()
