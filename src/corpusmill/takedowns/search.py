"""Finds the records that takedown requests match, and the duplicates that would take their place."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from corpusmill.engine import phases
from corpusmill.engine.dataflow import Collector, Counts, ShardDataset, ShardRef, ShardSnapshot
from corpusmill.engine.run import Run
from corpusmill.keys import digest
from corpusmill.stages.channels import ROW_BITS, Channel, Emission, Records, rows_of
from corpusmill.stages.corpus import Emissions
from corpusmill.takedowns.requests import Requests

DUPLICATE = "duplicate"  # the ledger's reason for a duplicate of an erased document
_PRECEDENCE = ("id", "url", "phrase", "domain")  # a domain comes last, since only it spares duplicates
_SEARCHED = ("url", "metadata", "text")
_REASONS = Collector[dict[int, str]]("the kind of request that each row falls under")
_MATCHED = Counts("requests that matched")
_DUPLICATES = Channel("duplicates of erased documents", routing="document")


class Matches(NamedTuple):
    reasons: dict[int, dict[int, str]]  # by shard number and row
    requests: list[str]  # a hash of each that matched any record, since the cache must not hold a request's words


def every_shard(run: Run, shards: list[ShardRef]) -> ShardDataset:
    return ShardDataset(run, shards, "Erasing", run.plan.lengths)


def find_matches(run: Run, shards: list[ShardRef], requests: Requests) -> Matches:
    """Search each record as it was read, and as each of the plan's steps left it or retold it."""
    sent = every_shard(run, shards).map(partial(_search, requests), even_if_empty=True)
    return Matches(sent[_REASONS], sorted(sent[_MATCHED]))


def _search(requests: Requests, shard: ShardSnapshot) -> Emissions:
    # A raw page that the cache does not hold is judged by its main text, and not by its menus.
    versions = [(name, name, shard.records) for name in ("id", "origin", *_SEARCHED) if shard.records.has(name)]
    for step, _, outputs, _ in shard.results:
        if outputs:
            versions += [(name, name, outputs) for name in step.columns.edits if name in _SEARCHED]
            versions += [(name, f"{name}_{k}", outputs) for name in _SEARCHED[1:] for k in range(step.columns.creates)]
    versions += [("text", "text", edits) for edits in shard.decided.values() if edits.has("text")]
    reasons, withheld = dict[int, str](), set(shard.withheld.tolist())
    for name, column, cached in versions:
        if name not in _SEARCHED[1:] or requests.values["phrase"]:
            for index, request in requests.hits(name, cached.column(column)):
                if (row := int(cached.rows[index]) % len(shard.records.rows)) not in withheld:  # a child's ancestor
                    reasons[row] = min(reasons.get(row, request[0]), request[0], key=_PRECEDENCE.index)
                    yield _MATCHED.emit({digest(request): 1})
    if reasons:
        yield _REASONS.emit(shard.ref.number, reasons)


def find_duplicates(run: Run, shards: list[ShardRef], reasons: dict[int, dict[int, str]]) -> dict[int, dict[int, str]]:
    """Return the documents that the recipe's deduplicators would remove if the erased ones stayed.

    Duplicates of documents that match only a domain stay, since erasing a mirror must not erase the originals.
    """
    plan = run.plan.reduced(lambda stage: stage.duplicate_finder() if stage.sees_corpus or stage.is_paid else stage)
    pinned = {n: tuple(sorted(row for row, kind in own.items() if kind != "domain")) for n, own in reasons.items()}
    if not (plan.corpus_steps and any(pinned.values())):
        return {}
    run, shards = run.with_plan(plan), [replace(ref, pinned=pinned.get(ref.number, ()), decisions={}) for ref in shards]
    phases.decide(run, shards)
    dataset = every_shard(run, shards)
    return dataset.reduce(_list, phases.duplicate_chains(dataset, _if_pinned, _DUPLICATES))[_REASONS]


def _if_pinned(shard: ShardSnapshot, canonical: np.ndarray, duplicates: np.ndarray) -> Emission:
    return _DUPLICATES.emit(duplicates[np.isin(rows_of(canonical), shard.ref.pinned)])


def _list(duplicates: Records) -> Emissions:
    found: dict[int, dict[int, str]] = {}
    for number, row in zip((duplicates["key"] >> ROW_BITS).tolist(), rows_of(duplicates["key"]).tolist(), strict=True):
        found.setdefault(number, {})[row] = DUPLICATE
    return (_REASONS.emit(number, rows) for number, rows in found.items())
