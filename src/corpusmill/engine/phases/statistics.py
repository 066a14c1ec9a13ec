"""The last look at all shards together: counts, repeated ids, and the names of the duplicates that stayed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc

from corpusmill.engine.cache.columns import TEXT_BYTES, CachedColumns
from corpusmill.engine.dataflow.dataset import SavedRecords, ShardDataset
from corpusmill.engine.dataflow.outputs import Collector, Counts
from corpusmill.engine.run import Run
from corpusmill.engine.shards.crashes import CRASHED
from corpusmill.engine.shards.layers import values_at
from corpusmill.engine.shards.refs import ShardRef
from corpusmill.engine.shards.snapshot import ShardSnapshot
from corpusmill.errors import CorpusmillError, StageError
from corpusmill.keys import digest
from corpusmill.stages.channels import ROW_BITS, Channel, Emission, Records
from corpusmill.stages.corpus import Emissions, Shuffled
from corpusmill.text.buffers import to_mask
from corpusmill.text.hashing import content_hashes
from corpusmill.text.sorted_runs import look_up, run_starts, sharing_a_key

Kind = Literal[
    "documents",  # read, train, validation and text_bytes
    "flow",  # of a stage: entered and created
    "removed",  # by reason
    "tallies",  # by measure
    "kept_languages",
    "lost_languages",  # to rules; not as duplicates, nor because the recipe asks for others
]

_LONGEST_CHAIN = 50  # of duplicates; each deduplicator of a recipe adds one link
_COUNTS, _FINDINGS = Counts("counts"), Counts("findings")
_SIZES = Collector[tuple[int, int, int]]("records, bytes of text, and content hash")
_ERRORS = Collector[dict[str, str]]("first error of each stage")
_REPEATED = Collector[tuple[int, str]]("count and first origin of repeated ids")
_IDS = Channel("id hashes", ["check", "document"])
_REPEATS = Channel("records that repeat an id", routing="document")
_LINKS = Channel("duplicates, sent to their canonical documents", ["duplicate"], "document")
_NAMES = Channel("names of canonical documents", ["canonical_id", "canonical_origin"], "document")


@dataclass
class RunStatistics:
    """Exact counts for the whole run. Of each shard it holds only a few numbers, since there may be a million."""

    key: str
    counts: list[tuple[Kind, str, str, str, int]]  # with the source, the stage if any, and a name
    sizes: dict[int, tuple[int, int, int]]  # by shard: its records, and the bytes and a hash of what stays
    findings: dict[str, dict[str, int]]  # by stage
    errors: dict[str, str]  # the first of each stage
    canonical_names: dict[int, SavedRecords]  # by shard: for each duplicate, the id and origin of the one that stayed
    repeated_ids: int
    first_repeated_id: str | None

    def count(self, kind: Kind, *, source: str | None = None, stage: str | None = None) -> Counter[str]:
        """Return counts by name, largest first, over all sources and stages unless one is given."""
        total = self._totals.get((kind, source, stage), Counter())
        return Counter(dict(sorted(total.items(), key=lambda item: (-item[1], item[0]))))

    @cached_property
    def _totals(self) -> dict[tuple[Kind, str | None, str | None], Counter[str]]:
        """Index the counts, since the summary asks for those of every source and stage."""
        totals = defaultdict[tuple[Kind, str | None, str | None], Counter[str]](Counter)
        for kind, source, stage, name, count in self.counts:
            for key in product([kind], [source, None], [stage, None]) if count else ():
                totals[key][name] += count
        return totals


def gather_statistics(run: Run, shards: list[ShardRef]) -> RunStatistics:
    """Count the run. Raise if a stage failed on most documents, since publishing what is left would hide that."""
    dataset = ShardDataset(run, shards, "Counting", run.plan.lengths)
    decided = sorted({each.key.partition("/")[0] for ref in shards for each in ref.decisions.values()})
    key = digest("statistics", dataset.state_key(), decided)  # a state leaves out which duplicates stayed
    statistics = run.cached(key, RunStatistics, partial(_gather, dataset, key))
    for stage in dict.fromkeys(step.label for step in run.plan.steps):
        removed = statistics.count("removed", stage=stage)
        failed = removed["error"] + removed[CRASHED]
        if 2 * failed > (entered := statistics.count("flow", stage=stage)["entered"] + removed[CRASHED]) > 1:
            cause = statistics.errors.get(stage, "a crash")
            raise CorpusmillError(f"{stage} failed on {failed} of {entered} documents, first with {cause}")
    return statistics


def _gather(dataset: ShardDataset, key: str) -> RunStatistics:
    sent = dataset.map(_count, even_if_empty=True)
    names = dataset.save(key, names=_follow(dataset, sent[_LINKS], _name, _NAMES))
    repeats = dataset.join_shards(_describe_repeats, dataset.reduce(_find_repeats, sent[_IDS])[_REPEATS])[_REPEATED]
    findings: dict[str, dict[str, int]] = {}
    for (stage, line), count in sorted(sent[_FINDINGS].items()):
        findings.setdefault(stage, {})[line] = count
    errors = {stage: message for own in reversed(sent[_ERRORS].values()) for stage, message in own.items()}
    counts: list[Any] = sorted((*of, count) for of, count in sent[_COUNTS].items())
    repeated, first = sum(count for count, _ in repeats.values()), next((name for _, name in repeats.values()), None)
    return RunStatistics(key, counts, sent[_SIZES], findings, errors, names, repeated, first)


def duplicate_chains(dataset: ShardDataset, step: Any, channel: Channel) -> Shuffled:
    """Call `step(shard, canonical, duplicates)` with each duplicate and the document that finally stayed for it.

    Return what the step sends on the channel.
    """
    return _follow(dataset, dataset.map(_link, even_if_empty=True)[_LINKS], step, channel)


def _follow(dataset: ShardDataset, links: Shuffled, step: Any, channel: Channel) -> Shuffled:
    found = dataset.merge(channel)
    for _ in range(_LONGEST_CHAIN):
        if not links:
            return found
        sent = dataset.join_shards(partial(_follow_one_link, step), links)
        links, found = sent[_LINKS], dataset.merge(channel, found, sent[channel])
    raise StageError(
        "a deduplicator removes documents in favour of each other. Each `canonical` must be one that stays."
    )


def _link(shard: ShardSnapshot) -> Emissions:
    duplicates, canonical = shard.duplicates()
    yield _LINKS.emit(canonical, duplicate=duplicates)


def _follow_one_link(step: Any, shard: ShardSnapshot, links: Records) -> Emissions:
    """Call the step for the documents that stayed. One that a later stage removed passes its duplicates on."""
    duplicates, canonical = shard.duplicates()
    is_gone, indices = look_up(duplicates, links["key"])
    yield _LINKS.emit(canonical[indices], duplicate=links["duplicate"][is_gone])
    yield step(shard, links["key"][~is_gone], links["duplicate"][~is_gone])


def _name(shard: ShardSnapshot, canonical: np.ndarray, duplicates: np.ndarray) -> Emission:
    ids, origins = (shard.column(name, canonical) for name in ("id", "origin"))
    return _NAMES.emit(duplicates, canonical_id=ids, canonical_origin=origins)


def _count(shard: ShardSnapshot) -> Emissions:
    if shard.is_reference:
        return
    number, text_bytes = shard.ref.number, pc.sum(shard.column(TEXT_BYTES)).as_py() if len(shard.rows) else 0
    for kind, stage, named in _counted(shard, text_bytes):
        yield _COUNTS.emit({(kind, shard.ref.source, stage, name): count for name, count in named.items()})
    for step, rows, outputs, _ in shard.results:
        if outputs and (label := step.columns.findings):
            for found, count in _counts(
                outputs.at(label, shard.rows if step.columns.findings_of_kept else rows)
            ).items():
                yield _FINDINGS.emit({(step.label, line): count for line in found.split("\n")})
    failed = [each for each in shard.removals if each.violation.reason == "error" and each.violation.detail]
    if failed:
        yield _ERRORS.emit(number, {each.stage: str(each.violation.detail[0]) for each in failed})  # type: ignore[index]
    yield _SIZES.emit(number, (len(shard.records.rows), text_bytes, _content_hash(shard)))
    yield from _link(shard)
    ids = shard.records.column("id")
    rows = np.flatnonzero(to_mask(pc.not_equal(ids, shard.records.column("origin"))))
    hashes = content_hashes(ids.take(rows))
    yield _IDS.emit(hashes[:, 0], check=hashes[:, 1], document=number << ROW_BITS | rows)


def _content_hash(shard: ShardSnapshot) -> int:
    """Return a hash of the documents that stay, and their columns. A changed limit that moves none leaves it alone."""
    decisive = [shard.rows, *(result.rows for result in shard.results if shard.created)]  # families share a split
    steps = [result.step.measuring_key for result in shard.results]
    return int(digest(shard.ref.key, shard.versions, steps, [rows.tobytes() for rows in decisive])[:15], 16)


def _counted(shard: ShardSnapshot, text_bytes: int) -> Iterator[tuple[Kind, str, dict[str, int]]]:
    held_out = int(shard.in_validation.sum())
    splits = {"train": len(shard.rows) - held_out, "validation": held_out}
    yield "documents", "", {"read": len(shard.records.rows), "text_bytes": text_bytes, **splits}
    yield "kept_languages", "", _counts(shard.column("language"))
    for step, rows, outputs, _ in shard.results:
        yield "flow", step.label, {"entered": len(rows), "created": len(shard.created.get(step.label, ()))}
        for name in step.columns.tallies if outputs else ():
            yield "tallies", step.label, {name: _tally(shard, name in step.columns.counters, name, outputs, rows)}
    for removal in shard.removals:
        stage, violation, layers, _ = removal
        yield "removed", stage, {violation.reason: len(violation.places)}
        if shard.is_by_rule(removal):
            yield "lost_languages", "", _counts(values_at(layers["language"], violation.places))


def _tally(shard: ShardSnapshot, is_counter: bool, name: str, outputs: CachedColumns | Any, rows: np.ndarray) -> int:
    """Add up a counter over the documents that stay, or a measure over those that entered its step."""
    return int((shard.column(name) if is_counter else outputs.at(name, rows)).to_numpy(zero_copy_only=False).sum())


def _counts(labels: Any) -> dict[str, int]:
    counted = pc.value_counts(labels.drop_null()).to_pylist() if labels.null_count < len(labels) else []
    return {found["values"]: found["counts"] for found in counted}


def _find_repeats(ids: Records) -> Emissions:
    shared = sharing_a_key(ids["key"])
    shared = shared[np.lexsort([ids[column][shared] for column in ("document", "check", "key")])]
    yield _REPEATS.emit(ids["document"][shared][~(run_starts(ids["key"][shared]) | run_starts(ids["check"][shared]))])


def _describe_repeats(shard: ShardSnapshot, repeats: Records) -> Emissions:
    first = shard.column("origin", repeats["key"].min(keepdims=True))[0].as_py()
    yield _REPEATED.emit(shard.ref.number, (len(repeats), first))
