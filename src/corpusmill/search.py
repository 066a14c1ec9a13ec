"""Looks for strings in a finished corpus: by a scan, or in suffix arrays."""

import json
import os
import shutil
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusmill.engine.output import Output
from corpusmill.errors import CorpusmillError, RecipeError, require_extra
from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.files import find_files
from corpusmill.formats.readers import read_tables
from corpusmill.text.buffers import TEXT, unpack

INDEX_SHARD = 64 << 20  # bytes of text; its suffix array takes four times that
_SEPARATOR = 0xFF  # in no UTF-8, so no match runs from one document into the next
_CONTEXT = 40  # characters


@dataclass(frozen=True)
class Hit:
    id: str
    origin: str
    offset: int  # in characters
    context: str


@dataclass(frozen=True)
class Found:
    phrase: str
    count: int  # overlapping occurrences too
    documents: int
    hits: list[Hit]  # the first few


def find(output: str | os.PathLike[str], phrase: str, *, limit: int = 10) -> Found:
    """Count and locate a string, exactly as written. Uses the index if `build_index` has made one."""
    if not phrase:
        raise RecipeError("the phrase is empty. Give some text to find.")
    parts = _parts(Path(output))
    if (shards := _shards(parts)) is not None:
        results = [shard.find(phrase, limit) for shard in shards]
    else:
        with ThreadPoolExecutor(os.cpu_count()) as threads:  # Arrow lets go of the interpreter
            results = [found for part in threads.map(partial(_scan, phrase, limit), parts) for found in part]
    hits = [hit for found in results for hit in found.hits][:limit]
    return Found(phrase, sum(found.count for found in results), sum(found.documents for found in results), hits)


def longest_match(output: str | os.PathLike[str], text: str, *, limit: int = 10) -> Found:
    """The longest passage of a text that the corpus holds. Builds the index if there is none."""
    shards = _shards(parts := _parts(Path(output)))
    if shards is None:
        build_index(output)
        shards = _shards(parts) or []
    best = ""
    for start in range(len(text)):
        while start + len(best) < len(text):
            longer = text[start : start + len(best) + 1]
            if not any(shard.holds(longer.encode()) for shard in shards):
                break
            best = longer
    return find(output, best, limit=limit) if best else Found("", 0, 0, [])


def build_index(output: str | os.PathLike[str]) -> None:
    """Suffix arrays in work/index, for the files of the corpus that have none yet."""
    require_extra("pydivsufsort", "index")
    parts = _parts(Path(output))
    try:
        with Output(str(output), Path()).locked():
            for part in parts:
                if not part.index.is_dir():
                    _index(part)
            for stale in set(parts[0].index.parent.iterdir()) - {part.index for part in parts}:
                shutil.rmtree(stale)
    except OSError as error:
        raise CorpusmillError(f"{error}. The index needs five times the text's size in {output}/work.") from error


@dataclass(frozen=True)
class _Part:
    file: Path
    index: Path  # named after the file's hash, so a changed corpus never meets an old index

    def tables(self) -> Iterator[pa.Table]:
        if self.file.suffix == ".parquet":
            with pq.ParquetFile(self.file) as file:
                for group in range(file.num_row_groups):
                    yield file.read_row_group(group, ["id", "origin", "text"], use_threads=False)
            return
        for table in read_tables(find_files([str(self.file)], Path()), "", ReadOptions(url_field="origin")):
            yield pa.table({"id": table["id"], "origin": table["url"], "text": table["text"]})


def _parts(output: Path) -> tuple[_Part, ...]:
    manifest = output.absolute() / "corpus" / "manifest.json"
    if not manifest.is_file():
        raise RecipeError(f"{output} has no corpus/manifest.json. Name the output folder of a finished run.")
    return _listed(manifest, manifest.stat().st_ctime_ns)


@lru_cache(4)
def _listed(manifest: Path, changed: int) -> tuple[_Part, ...]:
    files = (file for file in json.loads(manifest.read_bytes())["outputs"] if file["path"].startswith("data/"))
    return tuple(
        _Part(manifest.parent / file["path"], manifest.parents[1] / "work/index" / file["sha256"]) for file in files
    )


def _hit(id: str, origin: str, text: str, offset: int, phrase: str) -> Hit:
    return Hit(id, origin, offset, text[max(offset - _CONTEXT, 0) : offset + len(phrase) + _CONTEXT])


def _scan(phrase: str, limit: int, part: _Part) -> list[Found]:
    results = []
    for table in part.tables():
        # As a pattern, since RE2 searches several times as fast as Arrow's plain matcher.
        rows = table.filter(
            pc.match_substring_regex(table["text"], "".join(f"\\x{{{ord(char):x}}}" for char in phrase))
        )
        count, hits = 0, list[Hit]()
        for row in rows.to_pylist():
            offset = -1
            while (offset := row["text"].find(phrase, offset + 1)) >= 0:
                count += 1
                hits += [_hit(**row, offset=offset, phrase=phrase)] if len(hits) < limit else []
        results.append(Found(phrase, count, len(rows), hits))
    return results


def _index(part: _Part) -> None:
    from pydivsufsort import divsufsort

    building = part.index.with_suffix(".partial")
    shutil.rmtree(building, ignore_errors=True)
    building.mkdir(parents=True)
    for number, table in enumerate(_in_shards(part.tables())):
        data, offsets = unpack(table["text"].cast(TEXT).combine_chunks())
        text = np.insert(data, offsets[1:], _SEPARATOR)
        arrays = {"text": text, "suffixes": divsufsort(text), "starts": offsets + np.arange(len(offsets))}
        for name, array in arrays.items():
            np.save(building / f"{number}.{name}.npy", array)
        with pa.ipc.new_file(str(building / f"{number}.names"), table.select(["id", "origin"]).schema) as names:
            names.write_table(table.select(["id", "origin"]))
    building.rename(part.index)


def _in_shards(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for table in tables:
        held += [table] if len(table) else []
        if sum(each["text"].nbytes for each in held) >= INDEX_SHARD:
            yield pa.concat_tables(held)
            held = []
    if held:
        yield pa.concat_tables(held)


def _shards(parts: tuple[_Part, ...]) -> "list[_Shard] | None":
    if not all(part.index.is_dir() for part in parts):
        return None
    return [shard for part in parts for shard in _opened(part.index, part.index.stat().st_ctime_ns)]


@lru_cache(1024)
def _opened(folder: Path, changed: int) -> "list[_Shard]":
    return [_Shard(folder, number) for number in range(len(list(folder.glob("*.names"))))]


class _Shard:
    def __init__(self, folder: Path, number: int) -> None:
        arrays = (
            np.asarray(np.load(folder / f"{number}.{name}.npy", mmap_mode="r"))
            for name in ("text", "suffixes", "starts")
        )
        text, self._suffixes, self._starts = arrays
        self._text, self._order = text.data, self._suffixes.data
        self._names = pa.ipc.open_file(pa.memory_map(str(folder / f"{number}.names"))).read_all()

    def _opening(self, length: int, place: int) -> bytes:
        return self._text[place : place + length].tobytes()

    def holds(self, wanted: bytes) -> bool:
        first = bisect_left(self._order, wanted, key=partial(self._opening, len(wanted)))
        return first < len(self._order) and self._opening(len(wanted), self._order[first]) == wanted

    def find(self, phrase: str, limit: int) -> Found:
        wanted, opening = phrase.encode(), partial(self._opening, len(phrase.encode()))
        places = np.sort(
            self._suffixes[
                bisect_left(self._order, wanted, key=opening) : bisect_right(self._order, wanted, key=opening)
            ]
        )
        hits = []
        for place in places[:limit].tolist():
            row = int(np.searchsorted(self._starts, place, "right")) - 1
            start, end = self._starts[row : row + 2]
            text, offset = str(self._text[start : end - 1], "utf-8"), len(str(self._text[start:place], "utf-8"))
            hits.append(_hit(**self._names.slice(row, 1).to_pylist()[0], text=text, offset=offset, phrase=phrase))
        holders = (
            np.count_nonzero(np.diff(np.searchsorted(places, self._starts.astype(places.dtype)))) if len(places) else 0
        )
        return Found(phrase, len(places), int(holders), hits)
