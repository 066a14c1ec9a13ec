"""Traces one document through a finished run."""

from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.audit.excerpts import COMPARED_CHARS, differences, excerpts, name_finder, placeholders
from corpusmill.audit.history import EditIndex, History
from corpusmill.audit.profile.model import Marked, StepFacts, similarity
from corpusmill.audit.published import Published
from corpusmill.audit.wording import shortened
from corpusmill.engine.cache import CacheDamaged, DiskStore, open_outputs, read_value
from corpusmill.errors import RecipeError
from corpusmill.formats.files import printable
from corpusmill.formats.manifest import READ, SPLITS
from corpusmill.formats.paths import PathLike
from corpusmill.text.buffers import TEXT
from corpusmill.text.pseudonyms import pseudonymized

MOST_DOCUMENTS, TEXT_CHARS = 10, 600


@dataclass
class Measure:
    """A measure is a value that a stage found for the document, with the limits that applied to it."""

    name: str
    value: float | str
    at_least: float | None = None
    at_most: float | None = None
    is_date: bool = False  # the numbers are dates, as YYYYMMDD and a fraction of the day


@dataclass
class StageResult:
    """A result says what one stage measured of the document, and what it did to it."""

    stage: str
    verdict: str  # "passed", or the ledger's reason
    measures: list[Measure]
    bytes_before: int | None = None  # with `bytes_after`: if the stage edited the text
    bytes_after: int | None = None
    edits: Marked = field(default_factory=list)  # if work/ is still there


@dataclass
class CanonicalDuplicate:
    """The canonical duplicate is the document that stayed in place of this one."""

    id: str
    origin: str
    similarity: float
    text: str | None
    differences: Marked  # from that document to this one, if work/ is still there


@dataclass
class Explanation:
    """An explanation tells all that a run did to one document. Its texts are masked."""

    id: str
    origin: str
    url: str | None
    fate: str  # train, validation or removed
    removal: dict[str, Any] | None  # the ledger's stage, reason, value, limit and detail
    text: str | None
    stages: list[StageResult]
    twin: CanonicalDuplicate | None
    copies: list[str]  # the ids of the first few duplicates that were removed in its favour


def explain(output: PathLike, document: str) -> list[Explanation]:
    """Return an explanation for each document with this id, origin or URL: usually one, and at most ten."""
    run, document = Published(output), printable(document)
    records = _first(
        run, ["measures"], ["id", "origin"], [document, pseudonymized(document), run.current_origin(document)]
    )
    if not records:
        spellings = {document, *excerpts(pa.array([document]), len(document))}
        origins = [row["origin"] for row in _first(run, ["removed", *SPLITS], ["url"], list(spellings))]
        records = _first(run, ["measures"], ["origin"], origins, len(origins))
    if not records:
        records = _first(run, ["measures"], ["origin"], _first_origins(run, pseudonymized(document)))
    if not records:
        raise RecipeError(
            f"{run.name} has no document with the id, origin or URL {document!r}. "
            "An origin has the form SOURCE/FILE#RECORD. "
            f'To look for one by its words, run: corpusmill find {run.name} "a phrase"'
        )
    origins = [record["origin"] for record in records]
    outcomes = {row["origin"]: row for row in _first(run, ["removed", *SPLITS], ["origin"], origins, len(origins))}
    return [_explanation(run, record, outcomes.get(record["origin"])) for record in records]


def _first_origins(run: Published, name: str) -> list[str]:
    """Return the origins of the first record, and of the whole file, for each input file with this name."""
    files = (f"{file['source']}/{file['path']}" for file in run.manifest.get("inputs", ()))
    return [f"{file}#{place}" for file in files if f"/{file}".endswith(f"/{name}") for place in (0, 1)]


def _first(
    run: Published, tables: list[str], keys: list[str], values: list[str], count: int = MOST_DOCUMENTS
) -> list[dict[str, Any]]:
    return list(islice(run.find(tables, keys, values), count))


def _explanation(run: Published, record: dict[str, Any], outcome: dict[str, Any] | None) -> Explanation:
    if outcome is None:
        raise RecipeError(
            f"{record['origin']} is in neither the corpus nor the ledger. Run: corpusmill check {run.name}"
        )
    steps = run.findings.survey.sources[record["source"]].steps
    labels, is_removed = [READ, *(step.label for step in steps)], outcome["table"] == "removed"
    reached = steps[: labels.index(outcome["stage"])] if is_removed else steps
    is_erased = is_removed and any(step.takes_down for step in reached[-1:])
    versions = {} if is_erased else _versions(run, record["row"], labels[: len(reached) + 1], steps)

    results, size, text = [StageResult(READ, "passed", [])], record.get(f"{READ}.bytes"), versions.get(READ)
    for step in reached:
        results.append(result := StageResult(step.label, "passed", _measures(step, record)))
        if (edited := record.get(f"{step.label}.bytes")) is not None:
            result.bytes_before, result.bytes_after, size = size, edited, edited
            if text and (new := versions.get(step.label)):
                result.edits = placeholders(new) if step.audit_role == "masking" else differences(text, new)
        text = versions.get(step.label) or text
    if is_removed:
        results[-1].verdict = outcome["reason"]
    text = text or _masked(outcome.get("text"), TEXT_CHARS) or record.get("sample") or _sampled(run, record["origin"])
    could_have_copies = outcome["table"] == "validation" or ((outcome.get("scores") or {}).get("cluster_size") or 1) > 1
    copies = _first(run, ["removed"], ["duplicate_of_origin"], [record["origin"]]) if could_have_copies else []
    return Explanation(
        record["id"],
        record["origin"],
        _masked(outcome["url"], TEXT_CHARS),
        outcome["table"],
        {name: outcome[name] for name in ("stage", "reason", "value", "limit", "detail")} if is_removed else None,
        text and shortened(text, TEXT_CHARS),
        results,
        _canonical(run, outcome, reached[-1], text if versions else None)
        if outcome.get("duplicate_of_origin")
        else None,
        [copy["id"] for copy in copies],
    )


def _measures(step: StepFacts, record: dict[str, Any]) -> list[Measure]:
    prefix = f"{step.label}."
    own = {name.removeprefix(prefix): value for name, value in record.items() if name.startswith(prefix)}
    measures = {name: Measure(name, value) for name, value in own.items() if value is not None and name != "bytes"}
    for bound in step.bounds:
        if bound.measure in measures:
            limit = bound.limits.get(own[bound.by] if bound.by else "")
            setattr(measures[bound.measure], "at_least" if bound.side == "min" else "at_most", limit)
            measures[bound.measure].is_date = bound.is_date
    return list(measures.values())


def _versions(run: Published, row: int, labels: list[str], steps: list[StepFacts]) -> dict[str, str]:
    """Return the text after each stage that can edit it, or nothing if the cache or a model for names is gone."""
    store, prefix = DiskStore(Path(run.path("work/cache"))), run.findings.survey.trails
    try:
        indexes = read_value(store, f"{prefix}/trails", list[EditIndex]) if run.is_local else None
        for index in indexes or ():
            if row < index.rows:
                break
            row -= index.rows
        if not indexes or row >= index.records:
            return {}
        history = History([(label, open_outputs(store, address)) for label, address in index.edits if label in labels])
        rows = np.array([row])
        texts = {label: history.after(label, rows)[0] for label, _ in history.layers}
        models = [model for step in steps for model in step.name_models]
        shown = excerpts(pa.array(texts.values(), TEXT), COMPARED_CHARS, name_finder(models, history, rows))
        return dict(zip(texts, shown, strict=True))
    except (CacheDamaged, OSError, RecipeError):
        return {}


def _masked(text: str | None, chars: int) -> str | None:
    return text and excerpts(pa.array([text]), chars)[0]


def _sampled(run: Published, origin: str) -> str | None:
    examples = (example for rule in run.findings.survey.dropped for example in rule.examples)
    return next((example.text for example in examples if example.origin == origin), None)


def _canonical(run: Published, outcome: dict[str, Any], step: StepFacts, own_text: str | None) -> CanonicalDuplicate:
    found = next(run.find(SPLITS, ["origin"], [outcome["duplicate_of_origin"]]), {})
    text = _masked(found.get("text"), COMPARED_CHARS)
    marked = differences(text, own_text) if text and own_text and text != own_text else []
    return CanonicalDuplicate(
        outcome["duplicate_of"],
        outcome["duplicate_of_origin"],
        similarity(outcome["value"], step.fingerprint_bits),
        text and shortened(text, TEXT_CHARS),
        marked,
    )
