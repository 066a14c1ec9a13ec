"""The `decontaminate` stage finds benchmark items that have leaked into documents."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
from pydantic import Field, field_validator

from corpusmill.errors import RecipeError
from corpusmill.formats.paths import placed_unless_url
from corpusmill.models import hub
from corpusmill.models.embedding import MEMORY, MULTILINGUAL, model_hash
from corpusmill.stages.base import Columns, Filter, Limit, Outputs, one_or_many
from corpusmill.stages.batch import Batch
from corpusmill.stages.evaluation.benchmarks import Benchmark, Item
from corpusmill.stages.evaluation.leak_index import Evaluation, evaluation
from corpusmill.stages.evaluation.masked_names import rows_with_placeholder
from corpusmill.stages.evaluation.rephrased import closest_items
from corpusmill.text.buffers import TEXT, each_bytes, scatter, unpack
from corpusmill.text.composing import composed
from corpusmill.text.copies.cutting import grown, without
from corpusmill.text.copies.letters import letters
from corpusmill.text.copies.marks import Excerpts, around_marks

_BYTES_PER_INDEXED_BYTE = 25


class Leak(NamedTuple):
    """A leak is a span of a document's bytes that matches some items, with the share or cosine that matched."""

    score: float
    items: list[int]
    start: int
    end: int


class Decontaminate(Filter):
    """Remove documents that contain an item of an evaluation set, or cut the item out of them."""

    title = "decontaminate"
    audit_role = "decontamination"
    uses = Columns(edits=("text",), measures=("match",), labels=("item", "items"), findings="items")

    against: tuple[Benchmark, ...] = Field(
        min_length=1,
        description="The evaluation sets. Each is a path, or a mapping with `path` or `dataset`, and optionally "
        "`config`, `split`, `name`, and the field names `question`, `answer` and `passage`.",
    )
    action: Literal["drop", "cut"] = Field(
        "drop", description="`drop` removes the document, and `cut` removes only the matching text."
    )
    coverage: float = Field(
        0.7,
        ge=0.5,
        le=1,
        description="The share of an item that must match, if it has 13 words or more. Shorter items must match in "
        "full.",
    )
    embeddings: bool = Field(
        False,
        description="Also find rephrased and translated items. It is far slower, and needs the `embeddings` extra.",
    )
    model: str = Field(MULTILINGUAL, description="The sentence-transformers model for `embeddings`.")
    similarity: float = Field(
        0.72,
        gt=0,
        le=1,
        description="With `embeddings`, a passage matches an item if their cosine similarity is at least this.",
    )

    _listed = field_validator("against", mode="before")(one_or_many)

    @field_validator("against")
    @classmethod
    def _can_be_checked(cls, against: tuple[Benchmark, ...]) -> tuple[Benchmark, ...]:
        read = evaluation(against)
        checked = {read.items[number].benchmark for number in read.findable}
        for name in {item.benchmark for item in read.items} - checked:
            raise RecipeError(
                f"every item of {name} is too short to look for. Name a longer field, as in "
                f"{{path: ..., question: FIELD}}."
            )
        return against

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        def placed(written: Any) -> Any:
            if isinstance(written, dict) and "path" in written:
                return written | {"path": placed(written["path"])}
            return placed_unless_url(folder, written) if isinstance(written, str) else written

        against, options = options.get("against"), hub.with_model_placed(folder, options)
        return options if against is None else options | {"against": list(map(placed, one_or_many(against)))}

    def memory(self) -> int:
        return _BYTES_PER_INDEXED_BYTE * evaluation(self.against).size + MEMORY * self.embeddings

    def models(self) -> dict[str, str]:
        return {"evaluation sets": evaluation(self.against).hash} | (model_hash(self.model) if self.embeddings else {})

    @property
    def wants_gpu(self) -> bool:
        return self.embeddings

    def compute(self, batch: Batch) -> Outputs:
        read, texts, leaks = evaluation(self.against), composed(batch["text"]), defaultdict(list)
        for row, leak in self._leaks(read, texts):
            leaks[row].append(leak)
        rows, best = np.array(list(leaks), int), [max(found) for found in leaks.values()]
        cut = (
            _cut(bytes(text), found) for text, found in zip(each_bytes(texts.take(rows)), leaks.values(), strict=True)
        )
        every = (sorted({_named(read.items[k]) for leak in found for k in leak.items}) for found in leaks.values())
        outputs = {
            "text": pa.array(cut, TEXT) if self.action == "cut" else pa.nulls(len(rows), TEXT),
            "match": pa.array([leak.score for leak in best], pa.float64()),
            "item": pa.array([_named(read.items[leak.items[0]]) for leak in best], TEXT),
            "items": pa.array(map("\n".join, every), TEXT),
        }
        return {name: scatter(values, rows, len(texts)) for name, values in outputs.items()}

    def limits(self) -> list[Limit]:
        return [Limit("item", one_of=(), reason="benchmark_leak", value="match")] if self.action == "drop" else []

    def report(self, findings: Counter[str]) -> dict[str, Any]:
        read, report = evaluation(self.against), dict[str, Any]()
        checked = read.checked
        for number, item in enumerate(read.items):
            state = "leaked" if _named(item) in findings else "clean" if number in checked else "too_short"
            report.setdefault(item.benchmark, {"leaked": [], "too_short": [], "clean": []})[state].append(item.id)
        sizes = {name: sum(map(len, ids.values())) for name, ids in report.items()}
        return {
            name: {"items": sizes[name], "leaked_share": len(ids["leaked"]) / sizes[name], **ids}
            for name, ids in report.items()
        }

    def notes(self, report: dict[str, Any]) -> list[str]:
        return [
            f"{len(found['leaked']):,} of {found['items']:,} items of {name} leaked; "
            f"{len(found['too_short']):,} too short to check."
            for name, found in report.items()
        ]

    def _leaks(self, read: Evaluation, texts: pa.Array) -> Iterator[tuple[int, Leak]]:
        """Yield each leak with its row: in the texts as they are, with masked names filled in, and by embeddings."""
        yield from self._quoted(read, texts)
        if len(rows := rows_with_placeholder(texts)) and (copies := list(read.name_restorer.restore(texts, rows))):
            for k, leak in self._quoted(read, pa.array([copy.text for copy in copies], TEXT)):
                yield copies[k].row, Leak(leak.score, leak.items, *copies[k].original_span(leak.start, leak.end))
        if self.embeddings:
            for row, item, cosine, start, end in closest_items(list(map(bytes, each_bytes(texts))), read, self.model):
                if cosine >= self.similarity:
                    yield row, Leak(cosine, [item], start, end)

    def _quoted(self, read: Evaluation, texts: pa.Array) -> Iterator[tuple[int, Leak]]:
        """Yield each item that the texts quote, with its row. List numbers and the like may interrupt a quotation."""
        is_cut, whole = self.action == "cut", Excerpts(texts, np.arange(len(texts)), np.zeros(len(texts), int))
        for excerpts in (whole, around_marks(texts)):
            squeezed = letters(excerpts.texts, with_places=is_cut)
            shifts = excerpts.starts - unpack(excerpts.texts)[1][:-1]
            for items, (k, _, coverage, start, end) in read.find(squeezed, self.coverage):
                span = squeezed.places[[start, end - 1]] + shifts[k] + (0, 1) if is_cut else (0, 0)
                yield int(excerpts.rows[k]), Leak(coverage, items, *map(int, span))


def _named(item: Item) -> str:
    return " ".join(f"{item.benchmark}: {item.id}".split())


def _cut(text: bytes, leaks: list[Leak]) -> bytes:
    """Return the text without its leaks, each widened to whole words."""
    spans: list[list[int]] = []
    for start, end in sorted(grown(text, leak.start, leak.end) for leak in leaks):
        if spans and start <= spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    return without(text, spans)
