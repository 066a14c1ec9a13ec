"""Runs `rewrite` and `judge` against a real, small model behind transformers' server on loopback.

Needs pip install ".[llm,neural]" "transformers[serving]". Rate limits, time-outs, refusals and nonsense are tested on a
mock, in tests/stages/generation.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow.parquet as pq

import corpusmill as cm

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SEEDS = ["a brave rabbit", "a lost kite", "the first snow", "a shy dragon", "baking bread", "two friends and one ball"]
PAGES = [
    "Plants make their food by photosynthesis. Their leaves take in light, water and carbon dioxide.",
    "A prime number has exactly two divisors: one and itself. Seven is prime, but nine is not.",
    "Rivers carry sand to the sea. Where the water slows, the sand settles and forms a delta.",
    "BUY NOW!!! Cheap watches, best prices, click here.",
    "Home | About | Contact | Login",
    "식물은 광합성으로 양분을 만듭니다. 잎은 빛과 물과 이산화탄소를 받아들입니다.",
]


def wait_for(condition: Callable[[], bool], process: subprocess.Popen) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            raise SystemExit(f"{process.args} ended or hung")
        time.sleep(0.02)


@contextmanager
def served(log: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--host", "127.0.0.1", "--port", port]
    options = ["--device", "cpu", "--dtype", "float32", "--log-level", "info"]
    with log.open("w") as file, subprocess.Popen([*map(str, command), *options], stdout=file, stderr=file) as server:
        try:
            wait_for(lambda: "Uvicorn running" in log.read_text(), server)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def recipe(name: str, texts: list[str], stage: dict) -> str:
    Path(f"{name}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    Path(f"{name}.yaml").write_text(json.dumps({"output": name, "sources": {name: f"{name}.jsonl"}, "stages": [stage]}))
    return f"{name}.yaml"


def stored(name: str) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in Path(name, "state").rglob("*.json")}


def main() -> None:
    for name in [name for name in os.environ if re.match("(OPENAI|ANTHROPIC)_", name)]:
        del os.environ[name]
    os.environ |= {"OPENAI_API_KEY": "made-up", "no_proxy": "127.0.0.1"}
    log = Path("server.log")

    def calls() -> int:
        return log.read_text().count('POST /v1/chat/completions HTTP/1.1" 200')

    with served(log) as url:
        model = {"model": MODEL, "base_url": url, "concurrency": 1, "max_failed": 1}
        pages = recipe("pages", PAGES, {"judge": model | {"max_tokens": 20}})
        report = cm.run(pages, workers=1).reports["judge"]
        print(f"judge: {calls()} calls; scores {report['scores']}; unscored {report['unscored']}")
        before = calls()
        cm.run(pages, workers=1, settings={"judge.min_score": 1})
        print(f"  with another threshold: {calls() - before} calls, for {len(PAGES) - report['scored']} unscored")

        stories = recipe("stories", SEEDS, {"rewrite": model | {"template": "story", "max_tokens": 60}})
        with subprocess.Popen([sys.executable, "-m", "corpusmill", "run", stories, "--workers", "1"]) as run:
            wait_for(lambda: len(stored("stories")) >= 2, run)
            run.kill()
        finished, before = stored("stories"), calls()
        report = cm.run(stories, workers=1).reports["rewrite"]
        again = len(finished.items() - stored("stories").items())
        print(f"rewrite: killed after {len(finished)} of {len(SEEDS)} replies; the rerun made {calls() - before} calls")
        print(f"  finished calls repeated: {again}; written {report['written']}; unwritten {report['unwritten']}")
    for text in pq.read_table("stories/corpus/data/train")["text"].to_pylist():
        print(f"  {text[:110]!r}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
