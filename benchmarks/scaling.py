"""Wall time and peak memory of the command, by workers and by size, on distinct text drawn from news sentences."""

import argparse
import compileall
import os
import random
import select
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import psutil
from public_data import texts

import corpusmill


class Cost(NamedTuple):
    seconds: float
    largest_process: int
    whole_tree: int


def write_distinct(path: Path, megabytes: float, *, whole_lines: bool = True) -> Path:
    """Documents of random news paragraphs. Without `whole_lines`, all but one in ten are cut short and numbered."""
    rng = random.Random(0)
    lines = sorted({line for text in texts("text/en_news") for line in text.split("\n") if len(line) > 80})

    def drawn(line: str) -> str:
        return line if whole_lines or rng.random() < 0.1 else f"{line[:120]} {rng.getrandbits(40)}"

    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            text = "\n".join(map(drawn, rng.sample(lines, rng.randint(4, 30))))
            file.write(msgspec.json.encode({"text": text}) + b"\n")
    return path


@cache
def _as_installed() -> None:
    """An installer compiles the modules, and a checkout may have been kept from that."""
    compileall.compile_dir(Path(corpusmill.__file__).parent, quiet=1)


def command(*arguments: object, may_fail: bool = False) -> Cost:
    _as_installed()
    started, largest, whole = time.monotonic(), 0, 0
    with psutil.Popen([sys.executable, "-m", "corpusmill", *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.05)[0]:
            with suppress(psutil.Error):
                sizes = [each.memory_info().rss for each in (process, *process.children())]
                largest, whole = max(largest, *sizes), max(whole, sum(sizes))
        os.close(ended)
    if process.returncode not in (0, may_fail):
        raise SystemExit(f"corpusmill exited with {process.returncode}")
    return Cost(time.monotonic() - started, largest, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=float, nargs="*", default=[200, 2000])
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        few = write_distinct(work / "few.jsonl", 0.04)
        command("run", "web", write_distinct(work / "some.jsonl", 40), "-o", work / "warm-up")
        start_up = {n: command("run", "web", few, "-o", work / f"few-{n}", "--workers", n).seconds for n in (1, 2)}
        print(f"ten documents: {start_up[1]:.2f} s with one worker, {start_up[2]:.2f} s with two")
        for megabytes in parser.parse_args().megabytes:
            file, costs = write_distinct(work / "large.jsonl", megabytes), {}
            for workers in (1, 2):
                with tempfile.TemporaryDirectory() as output:
                    cost = costs[workers] = command("run", "web", file, "-o", output, "--workers", workers)
                    again = command("run", "web", file, "-o", output, "--workers", workers)
                print(
                    f"{megabytes:.0f} MB, {workers} workers: {cost.seconds:.1f} s, rerun {again.seconds:.1f} s; "
                    f"{cost.largest_process / 1e6:.0f} MB in the largest process, {cost.whole_tree / 1e6:.0f} MB in all"
                )
            one, two = costs[1].seconds, costs[2].seconds
            net = (one - start_up[1]) / (two - start_up[2])
            print(f"  two workers are {one / two:.2f}x one; less start-up, {net:.2f}x")


if __name__ == "__main__":
    main()
