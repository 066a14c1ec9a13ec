"""Compares this checkout with an earlier commit and with Polars, on whole runs where the stages are not the main cost.

The two versions take turns, so that a noisy machine slows both alike, and the best time of each counts.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from io import BytesIO
from pathlib import Path

from public_data import content
from speed import text_folder

REPOSITORY = Path(__file__).absolute().parents[1]
ROUNDS = 3
SETS = {"English": ["en_news", "en_wikipedia"], "Korean": ["ko_news", "ko_wikipedia", "ko_petitions"]}
# Each prints the processor time of a second run in the same process, which leaves out start-up.
OURS = """
import json, sys, tempfile, time
import corpusmill as cm
recipe, inputs = json.loads(sys.argv[1])
for _ in range(2):
    with tempfile.TemporaryDirectory() as output:
        started = time.process_time()
        cm.run(recipe if isinstance(recipe, str) else cm.Recipe(**recipe), inputs, output=output, workers=1)
        seconds = time.process_time() - started
print(seconds)
"""
POLARS = """
import glob, sys, tempfile, time
import polars
for _ in range(2):
    with tempfile.TemporaryDirectory() as output:
        started = time.process_time()
        for number, file in enumerate(glob.glob(sys.argv[1] + "/*")):
            polars.scan_ndjson(file).sink_parquet(f"{output}/{number}.parquet")
        seconds = time.process_time() - started
print(seconds)
"""


def python(source: Path, *arguments: object) -> str:
    environment = os.environ | {"PYTHONPATH": str(source), "POLARS_MAX_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def wall_seconds(source: Path, *arguments: object) -> float:
    with tempfile.TemporaryDirectory() as output:
        started = time.monotonic()
        python(source, "-m", "corpusmill", *arguments, "-o", output)
        return time.monotonic() - started


def least(rounds: list[list[float]]) -> list[float]:
    return list(map(min, zip(*rounds, strict=True)))


def main(work: Path, commit: str) -> None:
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=REPOSITORY, check=True, capture_output=True)
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(work, filter="data")
    sources = [REPOSITORY / "src", work / "src"]
    for source in sources:
        compileall.compile_dir(source, quiet=1)

    ten = work / "ten.jsonl"
    ten.write_bytes(b"".join(content("text/en_news").splitlines(True)[:10]))
    new, old = least([[wall_seconds(source, "run", "web", ten) for source in sources] for _ in range(3 * ROUNDS)])
    print(f"web on ten documents, with start-up: {new:.2f} s, {commit} {old:.2f} s, {old / new:.2f}x", flush=True)

    for language, names in SETS.items():
        folder, size = text_folder(work / language, names)
        no_stage = {"sources": {"all": str(folder)}}
        jobs = {"web": ("web", str(folder)), "tokenizing": (no_stage | {"tokenize": "openai-community/gpt2"}, [])}
        for name, job in jobs.items():
            new, old = least(
                [[float(python(source, "-c", OURS, json.dumps(job))) for source in sources] for _ in range(ROUNDS)]
            )
            print(f"{name}, {language}: {size / new:.1f} MB/s, {commit} {size / old:.1f} MB/s, {old / new:.2f}x")
        scripts = (OURS, json.dumps((no_stage, []))), (POLARS, folder)
        new, old = least([[float(python(sources[0], "-c", *each)) for each in scripts] for _ in range(ROUNDS)])
        print(f"no stage, {language}: {size / new:.0f} MB/s, {new / old:.2f} of Polars' time", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", nargs="?", default="9d8384d", help="by default, release 0.1.0")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().commit)
