"""Draws the same share from all over a source's files, without reading the rest where the format allows.

The sample is made of files in the source's own formats, so that a real run can be made on it.
"""

import copy
import math
import re
import time
import zipfile
import zlib
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.audit.preview.record_starts import (
    GZIP,
    Finder,
    ReadAt,
    has_json_lines,
    line_start,
    next_start,
    read_at,
    thinned,
    warc_member_start,
    warc_start,
)
from corpusmill.formats import archives
from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.files import InputFile
from corpusmill.formats.reader import Reader
from corpusmill.formats.readers import format_of, reader_named
from corpusmill.formats.stream import Stream

WINDOW = 96 << 10  # bytes of text taken at one place
REACH = 80  # a stream cannot be entered midway, so it is read for at most so many times its share
_SMALL_FILE, _LONGEST_RECORD = 256 << 10, 8 << 20
_ZSTD, _SLOW = b"\x28\xb5\x2f\xfd", (b"BZh", b"\xfd7zXZ")
_COMPRESSED = re.compile(r"\.(?:gz|gzip|zst|zstd|bz2|xz|zip|tgz)$")


@dataclass
class InputSample:
    size: int  # of all the source's files
    files: list[InputFile] = field(default_factory=list)
    stands_for: float = 0  # of those bytes
    unseen: float = 0  # bytes that had no chance, at the ends of streams
    cut: list[str] = field(default_factory=list)  # files that look damaged only because their end is left off
    unreadable: list[str] = field(default_factory=list)
    skipping_seconds: float = 0  # that a run would take to decompress what the sample holds as plain text

    @property
    def scale(self) -> float:
        return self.size / self.stands_for if self.stands_for else 1


def draw(files: list[InputFile], options: ReadOptions, text_bytes: int, folder: Path) -> InputSample:
    """Return a sample with about `text_bytes` of text, whose files are written under `folder`."""
    formats = [format_of(file, options) for file in files]
    readers = [reader_named(format, options) for format in formats]
    sample = InputSample(sum(file.size for file in files))
    rate = text_bytes / max(sum(map(_text_in, files, readers)), 1)
    if rate > 0.8:
        return InputSample(sample.size, files, sample.size)
    folder.mkdir(parents=True)
    large = [
        k for k, file in enumerate(files) if file.size > _SMALL_FILE and (own := readers[k]) and own.can_be_cut(file)
    ]
    stride = math.ceil(len(large) / max(2 * text_bytes // WINDOW, 1)) or 1
    drawer = _Drawer(sample, folder)
    for k in large[stride // 2 :: stride] or large[:1]:
        share = min(1, rate * stride)
        file = files[k].with_exact_size()
        drawer.take(file, str(formats[k]), share, math.ceil(share * _text_in(file, readers[k]) / WINDOW))
    drawer.finish()
    if all(files[k].split for k in large):  # pieces of an earlier corpus are still read with their columns
        sample.files = [file._replace(split="train") for file in sample.files]
    whole = [files[k] for k in sorted(set(range(len(files))).difference(large))]
    count = max(round(rate * len(whole)), not sample.files)
    for file in (whole[int((k + 0.5) * len(whole) / count)] for k in range(count if whole else 0)):
        sample.files.append(file)
        sample.stands_for += file.size
    return sample


def _text_in(file: InputFile, reader: Reader | None) -> float:
    """Return a rough guess at the bytes of text in a file, which only sets how large the sample is."""
    is_crawl = reader and reader.name == "warc" and ".wet" not in file.name
    share = 0.15 if is_crawl else reader.text_share if reader else 1
    return file.size * share * (3 if _COMPRESSED.search(file.name) else 1)


class _Head(Stream):
    def __init__(self, file: InputFile, length: int) -> None:
        super().__init__(file)
        self._length = length

    def _take(self, size: int) -> bytes:
        return super()._take(min(size, self._length - self.progress))


class _Drawer:
    """A drawer writes pieces of large files. Those of one format share a file, as small files slow a run down."""

    def __init__(self, sample: InputSample, folder: Path) -> None:
        self._sample, self._folder = sample, folder
        self._batches = defaultdict[pa.Schema, list[pa.RecordBatch]](list)
        self._names: dict[Path, str] = {}

    def take(self, file: InputFile, format: str, share: float, places: int) -> None:
        try:
            with file.open() as opened:
                if format == "parquet":
                    self._rows(file, pq.ParquetFile(opened, buffer_size=1 << 20, pre_buffer=False), share, places)
                elif opened.read(2) == b"PK":
                    self._members(file, zipfile.ZipFile(opened), share)
                else:
                    self._records(file, partial(read_at, opened), format, share, places)
        except (pa.ArrowException, OSError, *archives.BROKEN):
            self._sample.unreadable.append(file.name)

    def _records(self, file: InputFile, read: ReadAt, format: str, share: float, places: int) -> None:
        magic = read(0, 8)
        is_lines = format in ("jsonl", "json") and not magic.startswith(_SLOW) and has_json_lines(file)
        is_plain_warc = magic.startswith(b"WARC/")
        find = line_start if is_lines else warc_start if is_plain_warc else warc_member_start
        if is_lines and magic.startswith((GZIP, _ZSTD)):
            self._lines(file, share)
        elif is_lines or (format == "warc" and next_start(read, find, 1, _LONGEST_RECORD) < _LONGEST_RECORD):
            name = "sample.jsonl" if is_lines else "sample.warc" if is_plain_warc else "sample.warc.gz"
            self._windows(file, name, read, find, share, places)
        else:
            length = min(max(int(share * file.size), _SMALL_FILE * (4 if magic.startswith(_SLOW) else 1)), file.size)
            self._append(file.name, read(0, length), length)
            self._sample.unseen += file.size - length
            self._sample.cut.append(file.name)

    def finish(self) -> None:
        for k, batches in enumerate(self._batches.values()):
            pq.write_table(pa.Table.from_batches(batches), self._path(f"sample-{k}.parquet"), compression="zstd")
        self._sample.files += [
            InputFile(f"file://{path}", name, path.stat().st_size, None, named=True)
            for path, name in self._names.items()
        ]

    def _path(self, name: str) -> Path:
        self._names[path := self._folder / f"{zlib.crc32(name.encode()):x}"] = name
        return path

    def _append(self, name: str, content: bytes, stands_for: float) -> None:
        with self._path(name).open("ab") as file:
            file.write(content)
        self._sample.stands_for += stands_for

    def _windows(self, file: InputFile, name: str, read: ReadAt, find: Finder, share: float, places: int) -> None:
        """Take the records that start inside evenly spaced windows, which gives long and short ones the same chance."""
        spacing, phase = file.size / places, zlib.crc32(file.name.encode()) / 2**32
        for k in range(places):
            opening = spacing * (k + (1 - share) * ((phase + k * 0.618) % 1))
            start, end = (
                next_start(read, find, int(place), file.size) for place in (opening, opening + share * spacing)
            )
            content = read(start, end - start) if end > start else b""
            ending = b"\n" if content and find is line_start and not content.endswith(b"\n") else b""
            self._append(name, content + ending, share * spacing)

    def _lines(self, file: InputFile, share: float) -> None:
        reach, started = min(1, REACH * share), time.perf_counter()
        with closing(_Head(file, int(reach * file.size))) as stream:
            self._append("sample.jsonl", b"".join(thinned(stream.blocks(), share / reach)), share * file.size)
        self._sample.skipping_seconds += (time.perf_counter() - started) * share / reach
        self._sample.unseen += (1 - reach) * file.size

    def _members(self, file: InputFile, archive: zipfile.ZipFile, share: float) -> None:
        entries = archive.infolist()
        total, stride = sum(entry.compress_size for entry in entries) or 1, min(round(1 / share), len(entries)) or 1
        largest = sorted(entries, key=lambda entry: entry.file_size)[-1:]
        # The largest member is always taken if it is most of the archive, as the one JSON file of a data set is.
        taken = entries[::stride] if not largest or 2 * largest[0].compress_size < total else largest
        with zipfile.ZipFile(self._path(file.name), "w") as smaller:
            for entry in taken:
                with archive.open(entry) as member:
                    content = member.read(_LONGEST_RECORD)
                share_read = len(content) / entry.file_size if content else 1
                self._sample.stands_for += file.size * share_read * entry.compress_size / total
                self._sample.unseen += file.size * (1 - share_read) * entry.compress_size / total
                self._sample.cut += [file.name] * (share_read < 1)
                renamed = copy.copy(entry)
                renamed.filename = archives.zip_name(entry)
                smaller.writestr(renamed, content)

    def _rows(self, file: InputFile, parquet: pq.ParquetFile, share: float, places: int) -> None:
        total, count = parquet.metadata.num_rows, min(places, parquet.num_row_groups)
        groups = [int((k + 0.5) * parquet.num_row_groups / count) for k in range(count)]
        sizes = [parquet.metadata.row_group(group).num_rows for group in groups]
        wanted = min(1, share * total / max(sum(sizes), 1))
        reach, owed = min(1, REACH * share * total / max(sum(sizes), 1)), 0.5
        for group, size in zip(groups, sizes, strict=True):
            left = reach * size
            for batch in parquet.iter_batches(256, row_groups=[group], use_threads=False):
                owed += min(len(batch), left) * wanted / reach
                taken = min(int(owed), len(batch))
                self._batches[batch.schema].append(batch.take(pa.array(range(taken), pa.int64())))
                self._sample.stands_for += file.size * taken / total
                owed, left = owed - taken, left - len(batch)
                if left <= 0:
                    break
        self._sample.unseen += (1 - reach) * file.size
