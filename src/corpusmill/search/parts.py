"""Lists the files of a corpus, and the location of each one's index."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.audit.published import reading
from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.files import find_files
from corpusmill.formats.manifest import MANIFEST, corpus_folder, document_files
from corpusmill.formats.paths import PathLike
from corpusmill.formats.readers import read_tables


@dataclass(frozen=True)
class Part:
    file: Path
    index: Path  # named after the file's hash, so a changed corpus never meets an old index

    def tables(self) -> Iterator[pa.Table]:
        with reading(str(self.file)):
            yield from self._tables()

    def _tables(self) -> Iterator[pa.Table]:
        if self.file.suffix == ".parquet":
            with pq.ParquetFile(self.file) as file:
                for group in range(file.num_row_groups):
                    yield file.read_row_group(group, ["id", "origin", "text"], use_threads=False)
            return
        for table in read_tables(find_files([str(self.file)], Path()), "", ReadOptions(url_field="origin")):
            yield pa.table({"id": table["id"], "origin": table["url"], "text": table["text"]})


def parts_of(output: PathLike) -> tuple[Part, ...]:
    manifest = corpus_folder(Path(output)) / MANIFEST
    return _listed(Path(output).absolute(), manifest.is_file() and manifest.stat().st_ctime_ns)


def run_folder(output: PathLike) -> Path:
    """Return the folder that holds work/. A corpus that was copied under another name has no run around it."""
    folder = Path(os.path.abspath(output))
    return folder.parent if folder.name == "corpus" and corpus_folder(folder) == folder else folder


@lru_cache(4)
def _listed(output: Path, changed: int) -> tuple[Part, ...]:
    indexes = run_folder(output) / "work/index"
    return tuple(Part(file, indexes / sha256) for file, sha256 in document_files(output).items())
