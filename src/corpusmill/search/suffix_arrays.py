"""Builds and queries a suffix array for each file of a corpus, so that a search needs no scan."""

import shutil
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpusmill.search.hits import Found, hit_at
from corpusmill.search.parts import Part
from corpusmill.text.buffers import TEXT, unpack

INDEX_SHARD = 64 << 20  # bytes of text; its suffix array takes four times that
_SEPARATOR = 0xFF  # in no UTF-8, so no match runs from one document into the next


def write_index(part: Part) -> None:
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


def open_shards(parts: tuple[Part, ...]) -> "list[_Shard] | None":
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
            hits.append(hit_at(**self._names.slice(row, 1).to_pylist()[0], text=text, offset=offset, phrase=phrase))
        holders = (
            np.count_nonzero(np.diff(np.searchsorted(places, self._starts.astype(places.dtype)))) if len(places) else 0
        )
        return Found(phrase, len(places), int(holders), hits)
