"""Each reader, through `run` with no stage, beside the cost of reading the text and writing it as Parquet.

It makes 165 runs on up to 16 MB each, which takes several minutes.
"""

import csv
import gzip
import io
import tempfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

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


def _articles(records: Records) -> bytes:
    """Return the records in Modu's layout, which has no `text` field."""
    articles = [{"paragraph": [{"form": line} for line in record["text"].split("\n")]} for record in records]
    return msgspec.json.encode({"document": articles})


def _zipped(records: Records) -> bytes:
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for k in range(0, len(records), 50):
            archive.writestr(f"{k}.json", _articles(records[k : k + 50]))
    return sink.getvalue()


def _notebook(records: Records) -> bytes:
    return msgspec.json.encode({"cells": [{"cell_type": "markdown", "source": record["text"]} for record in records]})


def _posts(records: Records) -> bytes:
    """Return the records as a Stack Exchange dump in which each question has two answers."""
    kinds = ('PostTypeId="1"' if k % 3 == 0 else f'PostTypeId="2" ParentId="{k - k % 3}"' for k in range(len(records)))
    bodies = (quoteattr(f"<p>{escape(record['text'])}</p>") for record in records)
    rows = (f'<row Id="{k}" {kind} Body={body} />\n' for k, (kind, body) in enumerate(zip(kinds, bodies, strict=True)))
    return f"<posts>{''.join(rows)}</posts>".encode()


FORMS: dict[str, Callable[[Records], dict[str, bytes]]] = {
    "jsonl": lambda records: {"a.jsonl": _lines(records)},
    "jsonl.gz": lambda records: {"a.jsonl.gz": gzip.compress(_lines(records), 1)},
    "jsonl.zst": lambda records: {"a.jsonl.zst": zstd.compress(_lines(records))},
    "json": lambda records: {"a.json": msgspec.json.encode(records)},
    "json, found": lambda records: {"a.json": _articles(records)},
    "zip of json": lambda records: {"a.zip": _zipped(records)},
    "notebooks": lambda records: {f"{k}.ipynb": _notebook(records[k : k + 50]) for k in range(0, len(records), 50)},
    "Posts.xml": lambda records: {"Posts.xml": _posts(records)},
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
