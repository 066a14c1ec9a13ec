"""Takes from one finished shard its exact totals, and its part of each random sample."""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.audit.history import EditIndex, History
from corpusmill.audit.profile.model import REMOVED_CHARS, Example, similarity
from corpusmill.audit.profile.shown import URL_CHARS, examples, history_of, seen_by
from corpusmill.engine.cache import TEXT_BYTES
from corpusmill.engine.dataflow import Collector, Counts, ShardSnapshot
from corpusmill.formats.manifest import READ
from corpusmill.stages.channels import ROW_BITS
from corpusmill.stages.corpus import Emissions
from corpusmill.text.buffers import TEXT, heads
from corpusmill.text.hashing import mixed, uniform_draws

OPENING_BYTES = 2000
SIMILARITY_STEPS = 100
_CLUSTERS, _DUPLICATES = 4, 2  # from each shard and deduplicator, and for each canonical document
_DATE = r'"(?:WARC-Date|date|timestamp|published|created|created_at)":"(?P<date>[12]\d{3}-[01]\d-[0-3]\d)'


Rule = tuple[str, str]  # a stage and a reason


class Rates(NamedTuple):
    """The rates are the chances that a record joins each sample."""

    strides: dict[str, int]  # by source: only one shard in so many is sampled, and so many times as densely
    measures: dict[str, float]  # by source
    dropped: dict[Rule, float]
    before: float
    after: float


class DuplicatePair(NamedTuple):
    """A pair is a removed duplicate and its canonical document, both by their global ids."""

    canonical: int
    duplicate: int
    stage: str
    similarity: float
    duplicates_here: int


@dataclass
class Samples:
    """This holds one shard's part of each sample."""

    number: int
    measures: pa.Table
    dropped: list[tuple[str, str, Example]]
    pairs: list[DuplicatePair]
    before: list[str]
    after: list[str]


TOTALS = Counts("exact totals")  # keyed by what they count, a source or stage, and a name
SAMPLES, EDIT_INDEXES = Collector[Samples]("samples"), Collector[bytes]("where each shard's edits are")


def sample_shard(rates: Rates, shard: ShardSnapshot) -> Emissions:
    """Emit the shard's edit index and totals, and its samples if it is one of the sampled shards."""
    history, records, totals = history_of(shard), len(shard.records.rows), Counter[Any]()
    edits = [(edit.stage, edit.address) for edit in shard.text_edits]
    # Encoded, since the driver holds one for each of perhaps a million shards.
    yield EDIT_INDEXES.emit(shard.ref.number, msgspec.msgpack.encode(EditIndex(len(shard.every_row), records, edits)))
    sizes = _count_bytes(shard, history, totals)
    _count_kept(shard, totals)
    for stage, _, _, similarities in _duplicates(shard):
        steps = np.floor(similarities * SIMILARITY_STEPS + 1e-9).astype(int).clip(0, SIMILARITY_STEPS)
        totals.update({("duplicates", stage, step): n for step, n in Counter(steps.tolist()).items()})
    yield TOTALS.emit(totals)
    if shard.ref.number % (stride := rates.strides[shard.ref.source]):
        return
    draws, rows = np.full(shard.length, np.inf), shard.every_row
    draws[rows] = mixed(rows.astype(np.uint64) + np.uint64(zlib.crc32(shard.ref.key.encode()))) / 2.0**64 / stride
    draws[shard.withheld] = np.inf
    before, after = np.flatnonzero(draws[:records] < rates.before), shard.rows[draws[shard.rows] < rates.after]
    samples = Samples(
        shard.ref.number,
        _measures(shard, np.flatnonzero(draws < rates.measures[shard.ref.source]), sizes),
        _dropped(shard, history, rates),
        _pairs(shard),
        list(heads(history.first(before).drop_null(), OPENING_BYTES)),
        list(heads(history.last(after), OPENING_BYTES)),
    )
    yield SAMPLES.emit(shard.ref.number, samples)


def _count_bytes(shard: ShardSnapshot, history: History, totals: Counter[Any]) -> np.ndarray:
    """Add up the bytes and edits after each stage, and return the size of each record's earliest text, or -1."""
    first, last, layers = np.full(shard.length, -1), np.zeros(shard.length, int), dict(history.layers)
    entered = [shard.records.rows, *(result.rows for result in shard.results), shard.rows]
    has_text = False
    for k, label in enumerate([READ, *(result.step.label for result in shard.results)]):
        if label in layers:
            stored, sizes = layers[label], np.full(shard.length, -1)
            known = np.searchsorted(stored.rows, shard.length)  # the cache may remember another run's children
            sizes[stored.rows[:known]] = stored.column(TEXT_BYTES).fill_null(-1)[:known]
            rows = shard.created.get(label, entered[k])
            edited = rows[sizes[rows] >= 0]
            if has_text and label not in shard.created:
                totals["edited", shard.ref.source, label] = len(edited)
            first[edited] = np.where(first[edited] < 0, sizes[edited], first[edited])
            last[edited], has_text = sizes[edited], True
        if has_text:
            totals["bytes_after", shard.ref.source, label] = int(last[entered[k + 1]].sum())
    return first


def _count_kept(shard: ShardSnapshot, totals: Counter[Any]) -> None:
    if not len(shard.rows):
        return
    licences = pc.value_counts(shard.column("license").cast(TEXT).fill_null("")).to_pylist()
    totals.update({("licences", shard.ref.source, found["values"]): found["counts"] for found in licences})
    dates = pc.min_max(pc.extract_regex(shard.column("metadata"), _DATE).flatten()[0]).as_py()
    totals.update(("dates", shard.ref.source, date) for date in dates.values() if date)


def _measures(shard: ShardSnapshot, rows: np.ndarray, sizes: np.ndarray) -> pa.Table:
    """Return the rows' measures and outcomes. A record entered the steps from number `born_at` up to `left_at`."""
    born_at, left_at, outcomes = np.zeros((3, shard.length), int)
    columns = {}
    for k, (step, entered, outputs, _) in enumerate(shard.results, 1):
        left_at[entered] = k
        if step.label in shard.created:
            born_at[shard.created[step.label]] = left_at[shard.created[step.label]] = k
        if not (outputs and (wanted := sorted(step.limit_table.reads))):
            continue
        for name, values in zip(wanted, outputs.spread(wanted, entered, rows), strict=True):
            kind = TEXT if name in step.columns.labels or values.type in (TEXT, pa.string()) else pa.float64()
            columns[f"{step.label}.{name}"] = values if values.type == kind else values.cast(kind)
    for k, removal in enumerate(shard.removals, 1):
        outcomes[removal.violation.places] = k
    # Duplicates and languages that were not asked for say nothing of a filter's bias.
    by_rule = [False, *map(shard.is_by_rule, shard.removals)]
    columns |= {
        "number": shard.ref.number << ROW_BITS | rows,
        "source": shard.column("source", rows),
        "language": _languages(shard, rows, left_at),
        "url": pc.utf8_slice_codeunits(shard.records.at("url", rows % len(shard.records.rows)), 0, URL_CHARS),
        "bytes": sizes[rows],
        "born_at": born_at[rows],
        "left_at": left_at[rows],
        "stage": pa.array([None, *(removal.stage for removal in shard.removals)], TEXT).take(outcomes[rows]),
        "by_rule": np.array(by_rule)[outcomes[rows]],
    }
    return pa.table(columns)


def entered_step(sample: pa.Table, place: int | np.ndarray) -> np.ndarray:
    """Return which of the sampled records entered the step with this index."""
    return (sample["born_at"].to_numpy() <= place) & (place < sample["left_at"].to_numpy())


def _languages(shard: ShardSnapshot, rows: np.ndarray, left_at: np.ndarray) -> pa.Array:
    """Return the rows' languages, with null for a record that was removed before it was labelled."""
    labelling = [k for k, step in enumerate(shard.pipeline.steps) if "language" in step.columns.edits]
    reached = left_at[rows] > (labelling[0] if labelling else -1)
    return pc.if_else(reached, shard.column("language", rows).cast(TEXT), pa.scalar(None, TEXT))


def _dropped(shard: ShardSnapshot, history: History, rates: Rates) -> list[tuple[str, str, Example]]:
    """Return a sample of the removed documents. The draw depends on the origin alone, so a rerun shows the same."""
    chosen = []
    for removal in shard.removals:
        if rate := rates.dropped.get((removal.stage, removal.violation.reason)):
            rows = removal.violation.places
            draws = uniform_draws(shard.column("origin", rows), "review")
            drawn = np.flatnonzero(draws < rate * rates.strides[shard.ref.source])
            chosen += [(removal, drawn)] * bool(len(drawn))
    if not chosen:
        return []
    rows_by_removal = [removal.violation.places[drawn] for removal, drawn in chosen]
    texts = [seen_by(shard, history, r.stage, rows) for (r, _), rows in zip(chosen, rows_by_removal, strict=True)]
    found = iter(examples(shard, np.concatenate(rows_by_removal), pa.concat_arrays(texts), REMOVED_CHARS))
    dropped = []
    for removal, drawn in chosen:
        kinds = shard.column("kind", removal.violation.places[drawn]).to_pylist()
        for place, kind, example in zip(drawn, kinds, found, strict=False):
            example.kind = kind
            if removal.violation.value is not None and np.isfinite(value := float(removal.violation.value[place])):
                example.value = value
            dropped.append((removal.stage, removal.violation.reason, example))
    return dropped


def _duplicates(shard: ShardSnapshot) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each deduplicator with the rows that it removed, their canonical documents, and their similarities."""
    bits = {step.label: step.stage.fingerprint_bits for step in shard.pipeline.steps}
    for stage, violation, _, canonicals in shard.removals:
        if canonicals is not None:
            yield stage, violation.places, canonicals, similarity(violation.value, bits[stage])


def _pairs(shard: ShardSnapshot) -> list[DuplicatePair]:
    pairs = []
    for stage, rows, canonicals, similarities in _duplicates(shard):
        distinct, counts = np.unique(canonicals, return_counts=True)
        for k in np.argsort(-counts, kind="stable")[:_CLUSTERS]:
            for place in np.flatnonzero(canonicals == distinct[k])[:_DUPLICATES]:
                duplicate = shard.ref.number << ROW_BITS | int(rows[place])
                pairs.append(
                    DuplicatePair(int(distinct[k]), duplicate, stage, float(similarities[place]), int(counts[k]))
                )
    return pairs
