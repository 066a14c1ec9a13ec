"""Turns buckets into the pairs whose shingles are worth comparing."""

import numpy as np

from corpusmill.stages.channels import Channel, Emission, Records, shard_start
from corpusmill.stages.corpus import Emissions
from corpusmill.stages.dedup.scopes import ALWAYS_STAYS, NEVER_CANONICAL
from corpusmill.text.grouping import first_places
from corpusmill.text.sorted_runs import look_up, run_firsts, run_starts, unique_pairs

HEADS = 3  # a bucket's members are paired with its first few only, so a bucket of a million costs linear time
_MOST_PAIRS = 6  # of a family member, whose buckets can have dozens of different heads

CANDIDATES = Channel("candidate pairs", ["canonical", "buckets"], "document")
REQUESTS = Channel("requests for shingles", ["asker"], "document")
LINKS = Channel("documents that share a bucket", ["neighbour"], "document")
CROWDED = Channel("heads of crowded buckets", ["family"], "document")


def bucket_pairs(document: np.ndarray, rank: np.ndarray, heads: np.ndarray) -> Emissions:
    """Yield the candidate pairs, their requests for shingles, and the links and crowded heads that families need.

    A head is one of a bucket's first members, which represent it. `heads` has a row for each bucket record: the
    indices of up to HEADS + 1 earlier records, and then -1.
    """
    removable = rank != ALWAYS_STAYS
    later, column = np.nonzero(heads[:, :HEADS] >= 0)
    earlier = heads[later, column]
    paired = removable[later] & (rank[earlier] != NEVER_CANONICAL) & (document[earlier] != document[later])
    members, canonical, buckets = _summed(document[later[paired]], document[earlier[paired]])
    has_head = heads[:, 0] >= 0
    linked, first_heads = unique_pairs(document[has_head], document[heads[has_head, 0]])
    crowded = np.unique(document[heads[removable & (heads[:, HEADS] >= 0), 0]])
    yield CANDIDATES.emit(members, canonical=canonical, buckets=buckets)
    yield _requests(members, canonical)
    yield LINKS.emit(np.append(linked, first_heads), neighbour=np.append(first_heads, linked))
    yield CROWDED.emit(crowded, family=crowded)


def likeliest_pairs(pairs: Records, family_members: Records) -> Emissions:
    """Yield the pairs and requests again, keeping of a family member's only those that share the most buckets.

    Its family is compared in full, so these serve only where that reaches a cap, or a member has a duplicate outside.
    """
    members, canonical, buckets = _summed(pairs["key"], pairs["canonical"], pairs["buckets"])
    order = np.lexsort((canonical, -buckets, members))
    members, canonical, buckets = members[order], canonical[order], buckets[order]
    is_likely = np.arange(len(members)) - run_firsts(run_starts(members)) < _MOST_PAIRS
    wanted = is_likely | ~look_up(family_members["key"], members)[0]
    members, canonical = members[wanted], canonical[wanted]
    yield CANDIDATES.emit(members, canonical=canonical, buckets=buckets[wanted])
    yield _requests(members, canonical)


def _requests(members: np.ndarray, canonical: np.ndarray) -> Emission:
    """Return a request for each head's shingles from each shard that needs them."""
    asked, askers = unique_pairs(canonical, shard_start(members))
    return REQUESTS.emit(asked, asker=askers)


def _summed(members: np.ndarray, canonical: np.ndarray, counts: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """Return each distinct pair once, with the sum of its counts, which are 1 by default."""
    sums = np.bincount(first_places(first_places(members) << 32 | first_places(canonical)), counts)
    distinct = np.flatnonzero(sums)
    return members[distinct], canonical[distinct], sums[distinct].astype(np.int32)
