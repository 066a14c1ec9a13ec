"""Reads a finished run from corpus/ and audit/. Nothing here needs work/, or loads a kernel."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpusmill.audit.migration import migrated
from corpusmill.audit.profile.model import Findings, StepFacts
from corpusmill.errors import CorpusmillError, RecipeError
from corpusmill.formats.audit_roles import AuditRole
from corpusmill.formats.downloads import open_remote
from corpusmill.formats.manifest import FOLDERS, READABLE_VERSIONS
from corpusmill.formats.paths import PathLike
from corpusmill.formats.remote import locate, retried, scrubbed
from corpusmill.replacing import replacing
from corpusmill.text.pseudonyms import pseudonymized

FINDINGS, FINDINGS_VERSION = "audit/report.data.json", 2
_STRINGS = pa.schema(
    (name, pa.string()) for name in ("id", "text", "source", "kind", "url", "language", "license", "origin", "metadata")
)
_CURE = "Run the recipe again to restore it."


class Unreadable(CorpusmillError):
    """This is raised if a published file is gone, or is not what a run wrote."""


class Published:
    """This reads the output folder of a finished run, on disk or in a remote store."""

    def __init__(self, output: PathLike) -> None:
        self.name = os.fspath(output)
        try:
            self._files, root = locate(self.name)
        except (ValueError, ImportError) as error:
            raise RecipeError(f"cannot open {scrubbed(self.name)}: {scrubbed(error)}") from None
        self.root = root.rstrip("/")
        if self.root.endswith("/corpus") and self._has("manifest.json"):
            self.root = self.root.removesuffix("/corpus")
        if not self._has("corpus/manifest.json"):
            raise RecipeError(f"{self.name} has no corpus/manifest.json. Name the output folder of a finished run.")
        self.manifest = self._record("corpus/manifest.json", READABLE_VERSIONS, ("recipe", "outputs", "counts"))

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def url(self, name: str) -> str:
        return self._files.unstrip_protocol(self.path(name))

    def ask(self, method: str, name: str, *arguments: Any, **options: Any) -> Any:
        """Call an fsspec method on one of the run's files. A remote store that is busy is asked again."""
        request = partial(getattr(self._files, method), self.path(name), *arguments, **options)
        return request() if self.is_local else retried(self.name, request)

    def open(self, name: str) -> Any:
        return self.ask("open", name) if self.is_local else open_remote(self.url(name), self.ask("size", name))

    def _has(self, name: str) -> bool:
        if self.is_local:
            return self._files.isfile(self.path(name))
        try:  # unlike `isfile`, this tells a wrong key or address from a missing file
            return self.ask("info", name)["type"] == "file"
        except FileNotFoundError:
            return False

    @property
    def is_local(self) -> bool:
        return "file" in self._files.protocol

    @cached_property
    def findings(self) -> Findings:
        with reading(FINDINGS):
            return msgspec.convert(migrated(self._record(FINDINGS, (1, FINDINGS_VERSION), ())), Findings)

    def current_origin(self, origin: str) -> str:
        """Return the origin that this run gives a record which an earlier release may have named otherwise."""
        file, _, place = pseudonymized(origin).partition("#")
        return f"{self._renamed.get(file, file)}#{place}"

    @cached_property
    def _renamed(self) -> dict[str, str]:
        inputs = self.manifest.get("inputs", ())
        return {
            f"{f['source']}/{old}": f"{f['source']}/{f['path']}" for f in inputs for old in f.get("former_paths", ())
        }

    def steps(self, role: AuditRole) -> list[StepFacts]:
        """Return the steps of all sources that have this role."""
        sources = self.findings.survey.sources.values()
        return [step for facts in sources for step in facts.steps if step.audit_role == role]

    def replace(self, name: str, content: bytes) -> None:
        """Write a file so that a reader meets the old one or the new one, never a part."""
        if self.is_local:
            Path(self.path(name)).parent.mkdir(parents=True, exist_ok=True)
            with replacing(Path(self.path(name))) as unfinished:
                unfinished.write_bytes(content)
        else:  # an object is replaced whole
            self.ask("pipe_file", name, content)

    def _record(self, name: str, versions: Collection[int], needed: Sequence[str]) -> dict[str, Any]:
        with reading(name):
            record = msgspec.json.decode(self.ask("cat_file", name), type=dict[str, Any])
        if missing := [field for field in ("format_version", *needed) if field not in record]:
            raise Unreadable(f'{name} lacks "{missing[0]}". {_CURE}')
        if record["format_version"] not in versions:
            raise RecipeError(f"{self.name}/{name} is of format {record['format_version']}. Upgrade corpusmill.")
        return record

    @cached_property
    def _listed(self) -> list[str]:
        audit = self._record("audit/run.json", READABLE_VERSIONS, ("outputs",))
        records = (("corpus", self.manifest), ("audit", audit))
        return [f"{folder}/{file['path']}" for folder, record in records for file in record["outputs"]]

    def parts(self, *tables: str) -> list[str]:
        """Return the files of these tables, as the manifests list them."""
        return [name for table in tables for name in self._listed if name.startswith(f"{FOLDERS[table]}/")]

    def batches(self, part: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        with reading(part):
            if not part.endswith(".parquet"):
                yield from (table.select(columns) if columns else table for table in self._json_lines(part))
                return
            with self._parquet(part) as file:
                for group in range(file.num_row_groups):
                    yield file.read_row_group(group, columns, use_threads=False)

    def find(self, tables: Sequence[str], keys: Sequence[str], values: Collection[str]) -> Iterator[dict[str, Any]]:
        """Yield the rows that have one of the values in a key column, each with its `table` and `row` number."""
        wanted = pa.array(values, pa.string())
        for table in tables if values else ():
            start = 0
            for part in self.parts(table):
                for group, batch in enumerate(self.batches(part, keys if part.endswith(".parquet") else None)):
                    found = [pc.indices_nonzero(pc.is_in(batch[key], wanted)).to_pylist() for key in keys]
                    if rows := sorted({row for each in found for row in each}):
                        whole = self._row_group(part, group) if part.endswith(".parquet") else batch
                        for row, record in zip(rows, whole.take(rows).to_pylist(), strict=True):
                            yield record | {"table": table, "row": start + row}
                    start += len(batch)

    def _row_group(self, part: str, group: int) -> pa.Table:
        with reading(part), self._parquet(part) as file:
            return file.read_row_group(group)

    @contextmanager
    def _parquet(self, part: str) -> Iterator[pq.ParquetFile]:
        with self.open(part) as file:
            yield pq.ParquetFile(file, pre_buffer=False)

    def _json_lines(self, part: str) -> Iterator[pa.Table]:
        from pyarrow import json

        from corpusmill.formats.files import InputFile
        from corpusmill.formats.jsonl import split_lines
        from corpusmill.formats.stream import Stream

        with closing(Stream(InputFile(self.url(part), part, self.ask("size", part), None, named=True))) as stream:
            for chunk in split_lines(stream, stream.blocks()):
                whole = json.ReadOptions(use_threads=False, block_size=len(chunk.payload) + 1)
                yield json.read_json(pa.BufferReader(chunk.payload), whole, json.ParseOptions(_STRINGS))
            if stream.damage:
                raise OSError(stream.damage)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn any failure to read this file into `Unreadable`."""
    try:
        yield
    except FileNotFoundError:
        raise Unreadable(f"{name} is missing. {_CURE}") from None
    except (OSError, pa.ArrowException, msgspec.MsgspecError, KeyError) as error:
        raise Unreadable(f"{name} cannot be read ({error}). {_CURE}") from None
