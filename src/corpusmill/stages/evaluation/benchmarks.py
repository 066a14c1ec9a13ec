"""Reads evaluation sets, and finds the parts of their items."""

import posixpath
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from pydantic import BaseModel, ConfigDict, Field, model_validator

from corpusmill.errors import RecipeError, require_extra
from corpusmill.formats.documents import FAULTS, ReadOptions
from corpusmill.formats.files import InputFile, find_files
from corpusmill.formats.readers import HAVE_FIELDS, format_of, read_tables

_USUAL_FIELDS = {
    "question": ("question", "prompt", "problem", "query", "premise", "hypothesis", "ctx", "goal", "instruction",
                 "input", "sentence", "sentence1", "sentence2", "질문", "문제"),
    "passage": ("passage", "context", "paragraph", "article", "story", "지문"),
    "answer": ("answer", "solution", "canonical_solution", "choices", "options", "endings", "정답"),
}  # fmt: skip
_LAST_RESORT = "text"


class Benchmark(BaseModel):
    """Files, or a Hugging Face data set."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    path: str | None = None
    dataset: str | None = Field(None, description="A name for datasets.load_dataset.")
    config: str | None = None
    split: str = "test"
    name: str | None = Field(None, description="By default, the file's or the data set's.")
    question: str | None = None
    answer: str | None = None
    passage: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, written: Any) -> Any:
        written = {"path": written} if isinstance(written, str | Path) else written
        if isinstance(written, dict) and (written.get("path") is None) == (written.get("dataset") is None):
            raise ValueError("needs either a path or a dataset for each evaluation set")
        return (
            written | {"path": str(written["path"])} if isinstance(written, dict) and written.get("path") else written
        )

    def files(self) -> list[InputFile]:
        return find_files([self.path], Path()) if self.path else []


class Item(NamedTuple):
    benchmark: str
    id: str
    question: list[str]
    answer: list[str]
    passage: list[str]


def read_items(benchmark: Benchmark) -> list[Item]:
    items = []
    for name, records in _record_sets(benchmark):
        if not records:
            raise RecipeError(f"the evaluation set {name} has no records. Check its path, or download it again.")
        fields = _fields(benchmark, name, records)
        for number, record in enumerate(records, 1):
            parts = {role: list(_strings(record, names)) for role, names in fields.items()}
            id = next(
                (record[field] for field in ("id", "task_id", "guid", "idx") if record.get(field) is not None), number
            )
            items.append(Item(name, str(id), **parts))
    return items


def _fields(benchmark: Benchmark, name: str, records: list[dict[str, Any]]) -> dict[str, tuple[str, ...]]:
    def present(names: tuple[str, ...]) -> bool:
        return any(True for record in records for _ in _strings(record, names))

    told = {role: (field.lower(),) for role in _USUAL_FIELDS if (field := getattr(benchmark, role))}
    fields = _USUAL_FIELDS | told
    if not told and not present(fields["question"] + fields["passage"]):
        fields["question"] = (_LAST_RESORT,)
    missing = next((names[0] for names in told.values() if not present(names)), None)
    if missing or not (told or present(fields["question"] + fields["passage"])):
        raise RecipeError(
            f'the evaluation set {name} has no text in a field "{missing or "question"}". Its records have: '
            f"{', '.join(records[0])}. Write it as {{path: ..., question: FIELD}}."
        )
    return fields


def _strings(value: Any, names: tuple[str, ...], inside: bool = False) -> Iterator[str]:
    """The text under any of the names, at any depth. A list of strings, such as choices, is one text."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _strings(inner, names, key.lower() in names or (inside and key == _LAST_RESORT))
    elif isinstance(value, list) and not all(isinstance(inner, str) for inner in value):
        for inner in value:
            yield from _strings(inner, names, inside)
    elif (
        inside
        and isinstance(value, str | list)
        and (text := value if isinstance(value, str) else "\n".join(value)).strip()
    ):
        yield unicodedata.normalize("NFC", text)


def _record_sets(benchmark: Benchmark) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    if benchmark.dataset:
        require_extra("datasets", "datasets")
        import datasets

        try:
            rows = datasets.load_dataset(benchmark.dataset, benchmark.config, split=benchmark.split)
        except Exception as error:
            raise RecipeError(f'cannot load the evaluation set "{benchmark.dataset}": {error}') from error
        yield benchmark.name or posixpath.basename(benchmark.dataset), rows.to_list()
    for file in benchmark.files():
        yield benchmark.name or file.name.partition(".")[0], list(_records(file, benchmark))


def _records(file: InputFile, benchmark: Benchmark) -> Iterator[dict[str, Any]]:
    """Unlike in a corpus, one bad record is an error: its item would go unchecked."""
    headings = (benchmark.question, benchmark.passage, *_USUAL_FIELDS["question"], *_USUAL_FIELDS["passage"])
    options = ReadOptions(text_field=(*filter(None, headings), _LAST_RESORT), whole_records=True)
    for table in read_tables([file], "", options):
        for row in table.to_pylist():
            if row["unread"] in (*FAULTS, "unknown_format"):
                raise RecipeError(f"the evaluation set cannot be read at {row['origin'][1:]}: {row['detail']}.")
            if row["text"] and format_of(file, options) not in HAVE_FIELDS:
                yield from ({_LAST_RESORT: line} for line in row["text"].splitlines() if line.strip())
            elif row["text"]:
                yield msgspec.json.decode(row["text"])
