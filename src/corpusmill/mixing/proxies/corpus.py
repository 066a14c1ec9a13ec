"""Reads the training split of a finished run, and takes a bounded sample of each domain."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusmill.errors import RecipeError
from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.files import find_files
from corpusmill.formats.readers import split
from corpusmill.formats.stream import Stream, read_whole
from corpusmill.recipe.model import Recipe
from corpusmill.text.buffers import TEXT
from corpusmill.text.hashing import content_hashes

_SAMPLE = 2000  # texts of each domain
_EXCERPT = 1 << 14  # characters of each


class Texts(NamedTuple):
    """Some documents of one domain."""

    domain: str
    texts: pa.Array
    origins: pa.Array


def training_tables(output: str) -> Iterator[pa.Table]:
    for path in training_files(output):
        (file,) = find_files([path], Path())
        try:
            if path.endswith(".parquet"):
                with file.open() as raw, pq.ParquetFile(raw) as parquet:
                    yield from map(parquet.read_row_group, range(parquet.num_row_groups))
                continue
            with closing(Stream(file)) as stream:
                for chunk in split(stream, ReadOptions()):
                    if stream.damage:
                        raise OSError(stream.damage)
                    yield pa.Table.from_pylist(msgspec.json.Decoder().decode_lines(chunk.payload))
        except (OSError, ValueError) as error:
            raise RecipeError(f"{path} is damaged ({error}). Run its recipe again.") from None


def training_files(output: str) -> list[str]:
    if (manifest := _manifest(output)) is None:
        raise RecipeError(f"{output} has no corpus/manifest.json. Name the output folder of a finished run.")
    paths = [file["path"] for file in manifest["outputs"] if file["path"].startswith("data/train/") and file["rows"]]
    if not paths:
        raise RecipeError(f"{output} has no training documents. Its audit/removed says where they went.")
    return [posixpath.join(output, "corpus", path) for path in paths]


def holds_tokens(output: str, recipe: Recipe) -> bool:
    """A trainer may be reading such an output, so it is used as it stands. Raises if another recipe made it."""
    manifest, resolved = _manifest(output), json.loads(json.dumps(recipe.resolved()))
    if not (manifest and any(file["path"].startswith("tokens/") for file in manifest["outputs"])):
        return False
    if any(manifest["recipe"][part] != resolved[part] for part in ("sources", "stages")):
        raise RecipeError(
            f"{output} holds tokens made with other sources or stages, which would be lost. "
            "Run the recipe first, or give it another `output`."
        )
    return True


def _manifest(output: str) -> dict[str, Any] | None:
    try:
        (file,) = find_files([posixpath.join(output, "corpus/manifest.json")], Path())
        manifest = msgspec.json.decode(read_whole(file, file.size), type=dict)
    except (RecipeError, ValueError):
        return None
    return manifest if "corpusmill" in manifest else None


def of_domain(domain: str, table: pa.Table) -> Texts:
    return Texts(domain, *(table[name].cast(TEXT).combine_chunks() for name in ("text", "origin")))


def hashes(texts: pa.Array) -> np.ndarray:
    return content_hashes(texts)[:, 0]


@dataclass
class Survey:
    """A domain's size, and its distinct texts with the least hashes: a fair sample in which copies count once."""

    documents: int = 0
    size: int = 0  # in bytes
    excerpts: dict[int, str] = field(default_factory=dict)  # in the order of their hashes
    sizes: dict[int, int] = field(default_factory=dict)  # of each sampled text with all its copies

    def add(self, texts: pa.Array) -> None:
        keys, lengths = hashes(texts), pc.binary_length(texts).to_numpy()
        self.documents, self.size = self.documents + len(texts), self.size + int(lengths.sum())
        least = np.union1d(np.array(list(self.excerpts), np.uint64), keys)[:_SAMPLE]
        for row in np.flatnonzero(keys <= least[-1]).tolist():
            key, text = int(keys[row]), texts[row].as_py()
            start = max(len(text) - _EXCERPT, 0) // 2  # the middle of a book is more like the rest than its start
            self.excerpts[key] = text[start : start + _EXCERPT]
            self.sizes[key] = self.sizes.get(key, 0) + int(lengths[row])
        self.excerpts = {key: self.excerpts[key] for key in least.tolist()}
        self.sizes = {key: self.sizes[key] for key in self.excerpts}

    def set_aside(self, share: float, enough: int) -> dict[int, str]:
        """Excerpts of up to half the sample and `share` of the domain: a hundred or more, of `enough` characters."""
        chosen, room, characters = dict[int, str](), share * self.size, 0
        for key, excerpt in list(self.excerpts.items())[: len(self.excerpts) // 2]:
            if self.sizes[key] <= room and (len(chosen) < 100 or characters < enough):
                chosen[key], room, characters = excerpt, room - self.sizes[key], characters + len(excerpt)
        return chosen


def survey(pieces: Iterable[Texts]) -> dict[str, Survey]:
    surveys: dict[str, Survey] = defaultdict(Survey)
    for domain, texts, _ in pieces:
        surveys[domain].add(texts)
    return dict(surveys)
