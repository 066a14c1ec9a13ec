"""Reads a few shards again, to fetch the texts that the report has chosen to show."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.audit.excerpts import COMPARED_CHARS, differences, excerpts, placeholders
from corpusmill.audit.history import History
from corpusmill.audit.profile.model import Cluster, Duplicate, Edit, Example
from corpusmill.audit.profile.shard_samples import DuplicatePair
from corpusmill.audit.profile.shown import examples, history_of, names_in, seen_by
from corpusmill.audit.wording import shortened
from corpusmill.engine.cache import TEXT_BYTES
from corpusmill.engine.dataflow import Collector, ShardSnapshot, values_at
from corpusmill.stages.channels import ROW_BITS, rows_of
from corpusmill.stages.corpus import Emissions
from corpusmill.text.pseudonyms import pseudonymized

EXAMPLE_CHARS, MOST_CLUSTERS, DUPLICATES_SHOWN, EDITS_SHOWN = 400, 8, 2, 3


class TextRequest(NamedTuple):
    """A request names a document whose text the report will show, as it reached a stage."""

    number: int  # the global document id
    stage: str
    chars: int


TEXTS, EDITS = Collector[dict[TextRequest, Example]]("texts"), Collector[list[tuple[str, Edit]]]("edits")


def by_shard(wanted: Iterable[TextRequest]) -> dict[int, list[TextRequest]]:
    """Return the distinct requests by the number of their shard."""
    found = defaultdict(list)
    for each in sorted(set(wanted)):
        found[each.number >> ROW_BITS].append(each)
    return found


def fetch(wanted: dict[int, list[TextRequest]], for_edits: set[int], shard: ShardSnapshot) -> Emissions:
    """Emit the requested texts of one shard, and sample edits if its number is in `for_edits`."""
    history, batches, found = history_of(shard), defaultdict(list), dict[TextRequest, Example]()
    hidden = set(shard.withheld.tolist())
    for each in wanted.get(shard.ref.number, ()):
        if rows_of(np.array(each.number)).item() not in hidden:
            batches[each.chars].append(each)
    for chars, batch in batches.items():  # as few batches as can be, since masking has a fixed cost
        batch.sort(key=attrgetter("stage"))
        rows, stages = rows_of(np.array([each.number for each in batch])), np.array([each.stage for each in batch])
        versions = [seen_by(shard, history, stage, rows[stages == stage]) for stage in np.unique(stages).tolist()]
        shown = examples(shard, rows, pa.concat_arrays(versions), chars)
        sizes = values_at(shard.layers.get("cluster_size", ()), rows).to_pylist()
        found |= {each: replace(e, value=size) for each, e, size in zip(batch, shown, sizes, strict=True)}
    yield TEXTS.emit(shard.ref.number, found)
    if shard.ref.number in for_edits:
        yield EDITS.emit(shard.ref.number, _edits(shard, history))


def _edits(shard: ShardSnapshot, history: History) -> list[tuple[str, Edit]]:
    """Return sample edits of each stage. They come from kept documents, so none was taken down."""
    roles, edits = {step.label: step.stage.audit_role for step in shard.pipeline.steps}, []
    for label, stored in history.layers[1:]:
        edited = stored.rows[np.flatnonzero(stored.column(TEXT_BYTES).is_valid())]
        if label not in shard.created and len(rows := np.intersect1d(edited, shard.rows)):
            rows = rows[:: max(1, len(rows) // EDITS_SHOWN)][:EDITS_SHOWN]
            # In one batch, so that a name found in either version is masked in both.
            versions = pa.concat_arrays([seen_by(shard, history, label, rows), history.after(label, rows)])
            shown = excerpts(versions, COMPARED_CHARS, names_in(shard, rows))
            before, after = shown[: len(rows)], shown[len(rows) :]
            for id, old, new in zip(shard.column("id", rows).to_pylist(), before, after, strict=True):
                marked = placeholders(new) if roles[label] == "masking" else differences(old, new)
                edits += [(label, Edit(pseudonymized(id), marked))] * (len(marked) > 1)
    return edits


def largest_clusters(pairs: list[DuplicatePair]) -> list[list[DuplicatePair]]:
    """Return the largest clusters of each deduplicator, so that exact duplicates do not crowd out near ones."""
    clusters: dict[tuple[str, int], list[DuplicatePair]] = defaultdict(list)
    for pair in pairs:
        clusters[pair.stage, pair.canonical].append(pair)
    by_stage = defaultdict(list)
    for members in sorted(clusters.values(), key=lambda members: -_duplicates(members)):
        by_stage[members[0].stage].append(sorted(members, key=lambda pair: pair.similarity)[:DUPLICATES_SHOWN])
    return [members for found in by_stage.values() for members in found[: max(1, MOST_CLUSTERS // len(by_stage))]]


def _duplicates(members: list[DuplicatePair]) -> int:
    return sum({pair.duplicate >> ROW_BITS: pair.duplicates_here for pair in members}.values())


def wanted_for(members: list[DuplicatePair]) -> list[TextRequest]:
    """Return the texts that a cluster shows, with the kept document first."""
    return [
        TextRequest(number, members[0].stage, COMPARED_CHARS)
        for number in (members[0].canonical, *(p.duplicate for p in members))
    ]


def cluster(members: list[DuplicatePair], texts: dict[TextRequest, Example]) -> Cluster | None:
    """Return the cluster as the report shows it, or None if its kept document is in an earlier corpus."""
    canonical, *duplicates = map(texts.get, wanted_for(members))
    if canonical is None:
        return None
    shown = [
        Duplicate(
            duplicate.id,
            pair.stage,
            pair.similarity,
            [] if duplicate.text == canonical.text else differences(canonical.text, duplicate.text),
        )
        for pair, duplicate in zip(members, duplicates, strict=True)
        if duplicate
    ]
    size = max(int(canonical.value or 0), 1 + _duplicates(members))
    return Cluster(replace(canonical, text=shortened(canonical.text, EXAMPLE_CHARS), value=None), size, shown)
