"""preview, the report, explain and check, on `web` and one large file whose quality and language drift."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

import msgspec
import numpy as np
from public_data import texts

import corpusmill as cm
from corpusmill import api

DOCUMENTS_PER_MB = 500


def _paragraphs(name: str) -> list[bytes]:
    """As they stand inside a JSON string."""
    lines = sorted({line for text in texts(name) for line in text.split("\n") if len(line) > 80})
    return [msgspec.json.encode(line)[1:-1] for line in lines]


def write_drifting(path: Path, megabytes: float) -> Path:
    """Documents of random news paragraphs. Toward the end more are Korean, and more are one repeated line."""
    rng, count = np.random.default_rng(0), int(megabytes * DOCUMENTS_PER_MB)
    pools = [_paragraphs(name) for name in ("text/en_news", "text/ko_news")]
    means = [np.mean(list(map(len, pool))) for pool in pools]
    with path.open("wb") as file:
        for k in range(count):
            korean, junk, size = rng.random(3)
            language = int(korean < 0.4 * k / count)
            chosen = rng.integers(len(pools[language]), size=round((0.4 + 1.2 * size) * 1950 / means[language]))
            lines = chosen if junk > 0.6 * k / count else chosen[:1].repeat(len(chosen))
            text = b"\\n".join(pools[language][line] for line in lines)
            file.write(b'{"id":"d%d","url":"https://site%d.example/%d","text":"%s"}\n' % (k, k % 5000, k, text))
    return path


def timed(*arguments: object) -> tuple[float, Any]:
    started = time.monotonic()
    done = subprocess.run([sys.executable, "-m", "corpusmill", *map(str, arguments), "--json"], stdout=subprocess.PIPE)
    return time.monotonic() - started, json.loads(done.stdout)


def run(file: Path, output: Path) -> None:
    """Prints the counts, and the time of the survey, the report, the card and the manifest together."""
    records, spent = api.records, []

    def timed_records(*arguments: Any) -> Any:
        started = time.monotonic()
        written = records(*arguments)
        spent.append(time.monotonic() - started)
        return written

    with mock.patch.object(api, "records", timed_records):
        print(json.dumps(cm.run("web", file, output=output).counts() | {"records_seconds": sum(spent)}))


def timed_run(file: Path, output: Path, name: str) -> tuple[float, Any]:
    started = time.monotonic()
    counts = json.loads(subprocess.check_output([sys.executable, __file__, "--run", file, output]))
    seconds, size = time.monotonic() - started, (output / "audit/report.html").stat().st_size
    spent = counts["records_seconds"]
    print(f"report, {name}: {spent:.2f} s of {seconds:.1f} s, {spent / seconds:.1%}; {size / 1e6:.2f} MB")
    return seconds, counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=float, nargs="?", default=2000)
    parser.add_argument("--run", nargs=2, type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.run:
        return run(*arguments.run)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        small, out = write_drifting(work / "small.jsonl", 50), work / "out"
        timed("run", "web", small, "-o", work / "warm-up")
        timed_run(small, work / "small", "50 MB")
        file = write_drifting(work / "large.jsonl", arguments.megabytes)
        previewing, previewed = timed("preview", "web", file)
        seconds, counts = timed_run(file, out, f"{file.stat().st_size / 1e6:.0f} MB")
        timed_run(file, out, "unchanged rerun")

        forecast, (funnel,) = previewed["forecast"], counts["funnel"].values()
        share = next(stage["entered"] for stage in funnel if stage["stage"] == "exact_dedup") / counts["read"]
        print(
            f"preview: {previewing:.1f} s; kept before deduplication {forecast['kept_before_deduplication']:.1%}, "
            f"really {share:.1%}; time {forecast['seconds']:.1f} s, really {seconds:.1f} s "
            f"({forecast['seconds'] / seconds - 1:+.0%})"
        )
        last = counts["read"] - 1
        for key in (f"d{last}", f"d{last // 2}", f"https://site{last % 5000}.example/{last}"):
            explaining, (found,) = timed("explain", out, key)
            print(f"explain {key} among {counts['read']:,} documents ({found['fate']}): {explaining:.2f} s")
        print(f"check: {timed('check', out)[0]:.1f} s; the run took {seconds:.1f} s")
    return None


if __name__ == "__main__":
    main()
