"""Very large Parquet columns are read by our own decoder, which must agree with Arrow's."""

from pathlib import Path

import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from demo_crawl import article
from support import Finished

from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.files import find_files
from corpusmill.formats.readers import read_tables

TEXTS = [None if k % 11 == 3 or 200 < k < 260 else article(k % 150, ["en", "ko"][k % 2]) * (k % 4) for k in range(400)]
TABLE = pa.table(
    {
        "tags": [[{"text": f"tag {k}"}] for k in range(400)],
        "text": TEXTS,
        "n": range(400),
        "title": pa.array([f"title {k // 100}" for k in range(400)], pa.large_string()),
    }
)


def read():
    return [row for t in read_tables(find_files(["a.parquet"], Path()), "s", ReadOptions()) for row in t.to_pylist()]


def take_all_for_large(monkeypatch, page=100):
    monkeypatch.setattr("corpusmill.formats.parquet_pages.LARGE_COLUMN", 0)
    monkeypatch.setattr("corpusmill.formats.parquet_pages.LARGE_PAGE", page)
    monkeypatch.setattr("corpusmill.formats.parquet_pages.BLOCK", 1000)
    monkeypatch.setattr("corpusmill.formats.parquet.BLOCK", 20_000)


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "brotli", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("use_dictionary", [True, False])
def test_the_documents_are_those_that_arrow_reads(monkeypatch, compression, version, use_dictionary):
    pages = {"data_page_size": 90_000, "dictionary_pagesize_limit": 90_000, "write_batch_size": 20}
    options = {"compression": compression, "data_page_version": version, "use_dictionary": use_dictionary}
    pq.write_table(TABLE, "a.parquet", row_group_size=205, write_page_checksum=True, **pages, **options)
    expected = read()
    for page in (100, 1 << 24):
        take_all_for_large(monkeypatch, page)
        assert read() == expected and len(expected) == 400


@pytest.mark.parametrize("shape", ["polars", "required", "all null", "invalid", "delta"])
def test_other_writers_and_schemas(monkeypatch, shape):
    if shape == "polars":
        polars.from_arrow(TABLE).write_parquet("a.parquet", compression="snappy")
    elif shape == "delta":
        pq.write_table(TABLE, "a.parquet", use_dictionary=False, column_encoding={"text": "DELTA_BYTE_ARRAY"})
    else:
        values = {"required": [b"a", b"", b"c"], "all null": [None] * 3, "invalid": [b"a", b"\xff", b"c"]}[shape]
        schema = pa.schema([pa.field("text", pa.string(), nullable=shape != "required")])
        pq.write_table(pa.table([pa.array(values, pa.binary()).view(pa.string())], schema=schema), "a.parquet")
    expected = read()
    take_all_for_large(monkeypatch)
    assert read() == expected != []


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_a_corrupt_page_loses_only_its_row_group(monkeypatch, compression):
    texts = [article(k, "en") for k in range(20)]
    options = {"row_group_size": 10, "compression": compression, "write_page_checksum": True}
    pq.write_table(pa.table({"text": texts}), "a.parquet", **options)
    whole = Path("a.parquet").read_bytes()
    take_all_for_large(monkeypatch)
    for position in [*range(4, 30), 500]:
        Path("a.parquet").write_bytes(whole[:position] + bytes([whole[position] ^ 0x5A]) + whole[position + 1 :])
        run = Finished("a.parquet")
        assert run.texts == texts or (run.texts == texts[10:] and run.summary.damaged)
    assert "10 rows of row group 1 are lost" in str(run.summary.damaged)


@pytest.mark.parametrize("options", [{}, {"compression": "zstd", "use_dictionary": False}])
def test_a_huge_page_is_never_in_memory(options):
    texts = [f"row {k}" for k in range(3000)] + [f"{k} " + "word " * 200_000 for k in range(70)]
    pq.write_table(pa.table({"text": texts}), "a.parquet", **options)
    before, most, seen = pa.total_allocated_bytes(), 0, 0
    for table in read_tables(find_files(["a.parquet"], Path()), "s", ReadOptions()):
        assert table["text"].to_pylist() == texts[seen : (seen := seen + len(table))]
        most = max(most, pa.total_allocated_bytes() - before)
    assert seen == len(texts) and most < 32 << 20
