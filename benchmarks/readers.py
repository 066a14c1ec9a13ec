"""Each reader, through `run` with no stage, beside the cost of reading the text and writing it as Parquet."""

import csv
import gzip
import io
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from public_data import texts
from speed import ours
from stage_rates import first_megabytes, least_seconds

import corpusmill as cm
from corpusmill.formats.stream import zstd

Records = list[dict[str, str]]
_lines = msgspec.json.Encoder().encode_lines


def _csv(records: Records) -> bytes:
    writer = csv.DictWriter(sheet := io.StringIO(), ["text"])
    writer.writeheader()
    writer.writerows(records)
    return sheet.getvalue().encode()


def _parquet(records: Records) -> bytes:
    pq.write_table(pa.Table.from_pylist(records), sink := io.BytesIO())
    return sink.getvalue()


FORMS: dict[str, Callable[[Records], dict[str, bytes]]] = {
    "jsonl": lambda records: {"a.jsonl": _lines(records)},
    "jsonl.gz": lambda records: {"a.jsonl.gz": gzip.compress(_lines(records), 1)},
    "jsonl.zst": lambda records: {"a.jsonl.zst": zstd.compress(_lines(records))},
    "json": lambda records: {"a.json": msgspec.json.encode(records)},
    "csv": lambda records: {"a.csv": _csv(records)},
    "parquet": lambda records: {"a.parquet": _parquet(records)},
    "tiny files": lambda records: {f"{k}.txt": record["text"].encode() for k, record in enumerate(records[:20_000])},
}
INPUTS = {"news": "text/en_news", "Korean": "text/ko_wikipedia", "tweets": "toxicity/en_davidson"}


def _copy(source: Path, target: Path) -> None:
    pq.write_table(pa.ipc.open_file(source).read_all(), target, compression="zstd", compression_level=1)


def table() -> None:
    rates: dict[str, list[float]] = {form: [] for form in ("floor", *FORMS)}
    for name in INPUTS.values():
        records = [{"text": text} for text in first_megabytes(texts(name) * 8, 16)]
        for form, make in FORMS.items():
            with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as output:
                for file, content in make(records).items():
                    Path(folder, file).write_bytes(content)
                recipe = cm.Recipe(sources={"s": folder})
                rates[form].append(cm.run(recipe, output=output, workers=1).text_bytes / 1e6 / ours(recipe, ()))
        with tempfile.TemporaryDirectory() as folder:
            documents = pa.Table.from_pylist(records)
            with pa.ipc.new_file(Path(folder, "a"), documents.schema) as writer:
                writer.write_table(documents)
            seconds = least_seconds(partial(_copy, Path(folder, "a"), Path(folder, "b")))
            rates["floor"].append(documents.nbytes / 1e6 / seconds)
    print(f"{'MB/s':18}", *(f"{name:>7}" for name in INPUTS))
    for form, found in rates.items():
        print(f"{form:18}", *(f"{rate:7.0f}" for rate in found))


if __name__ == "__main__":
    table()
