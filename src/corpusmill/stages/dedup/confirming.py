"""The search that `minhash`, `simhash` and `holdout` share: sketches propose pairs, and shingles confirm them.

Each document is put in several buckets, and compared with the first few members of each. Where a bucket has more, its
members form a family of variants, which `families` compares in full.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import limit
from corpusmill.stages.channels import Channel, Records
from corpusmill.stages.corpus import CorpusStage, Dataset, Emissions, ShardView, Shuffled
from corpusmill.stages.dedup.bands import DEFAULT_THRESHOLD
from corpusmill.stages.dedup.candidates import CANDIDATES, CROWDED, LINKS, REQUESTS, bucket_pairs, likeliest_pairs
from corpusmill.stages.dedup.families import BLOCKS, LONGEST_MEMBER, Match, family_blocks, family_pairs
from corpusmill.stages.dedup.survivors import PAIRS
from corpusmill.text.copies.shingles import Unit, shingle_sets
from corpusmill.text.copies.sketches import SAMPLE_SIZE, similarities
from corpusmill.text.sorted_runs import look_up, unique_pairs

_SAMPLING_MARGIN = 0.06  # four standard errors of a similarity that was measured on samples
_SHINGLES_AT_ONCE = 1 << 22  # that one shard sends, at 8 bytes each

Ranks = Callable[[ShardView], np.ndarray]

_BUCKETS = Channel("bucket members", ["document", "rank"])
_BUCKETS_WITH_FINGERPRINTS = Channel("bucket members", ["document", "rank", "fingerprint"])
_SAMPLES = Channel("samples of shingles", ["head", "rank", "fingerprint", "shingles"], "document")
_UNCERTAIN = Channel("pairs that are near the threshold by their samples", PAIRS.columns, "document")


class ShingleSearch(CorpusStage):
    """A stage that finds pairs of near duplicates. Its `compute` returns each document's `shingle_count`."""

    threshold: float = limit(
        DEFAULT_THRESHOLD,
        "Two documents are duplicates if the Jaccard similarity of their shingles is at least this.",
        ge=0.1,
        le=1,
    )
    unit: Unit = Field(
        "auto",
        description="What shingles are made of. `auto` uses characters in Korean, Chinese, Japanese and Thai, and "
        "words elsewhere.",
    )
    ngram: int = Field(5, ge=1, le=100, description="The number of words or characters in a shingle.")

    def ranks(self, shard: ShardView) -> np.ndarray:
        """Return each document's rank. Of two duplicates, the one of lower rank stays."""
        raise NotImplementedError

    def bucket_keys(self, shard: ShardView) -> np.ndarray:
        """Return the keys of the buckets that each document is put in, a row for each document."""
        raise NotImplementedError

    def propose(self, buckets: Records) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the records that share a bucket, and a row of up to HEADS + 1 heads for each.

        A head is a record that is ranked earlier, as an index into the first array. The rest of a row is -1.
        """
        raise NotImplementedError

    def salts(self, shard: ShardView) -> np.ndarray:
        """Return a seed for each document's shingles. Documents with different seeds never match."""
        return np.zeros(len(shard.documents), np.uint64)

    def fingerprints(self, shard: ShardView) -> np.ndarray | None:
        """Return the documents' SimHash fingerprints, if a pair's must be close as well."""
        return None

    @property
    def match(self) -> Match:
        return Match(self.threshold)

    @property
    def bucket_channel(self) -> Channel:
        return _BUCKETS if self.match.distance is None else _BUCKETS_WITH_FINGERPRINTS

    def near_pairs(self, dataset: Dataset, ranks: Ranks | None = None, buckets: Shuffled | None = None) -> Shuffled:
        """Return the confirmed pairs, as `survivors` takes them.

        `ranks` replaces the stage's own. `buckets` comes from `bucket_records`, if only some documents take part.
        """
        ranks = ranks or self.ranks
        if buckets is None:
            buckets = dataset.map(lambda shard: self.bucket_records(shard, ranks(shard)))[self.bucket_channel]
        found = dataset.reduce(self._candidates, buckets)
        blocks = dataset.merge(BLOCKS)
        if found[CROWDED]:
            blocks = family_blocks(dataset, found[LINKS], found[CROWDED], partial(_measure, ranks))
            found = dataset.reduce(likeliest_pairs, found[CANDIDATES], blocks)
        samples = self._samples(dataset, ranks, found[REQUESTS])
        confirmed = dataset.join_shards(partial(self._confirm, ranks), found[CANDIDATES], samples)
        if not blocks:
            return dataset.merge(PAIRS, confirmed[PAIRS], confirmed[_UNCERTAIN])
        exact = family_pairs(dataset, blocks, partial(self._describe, ranks, LONGEST_MEMBER), self.match)
        uncertain = dataset.reduce(_outside_families, confirmed[_UNCERTAIN], blocks)[PAIRS]
        return dataset.merge(PAIRS, confirmed[PAIRS], uncertain, exact)

    def bucket_records(self, shard: ShardView, ranks: np.ndarray, wanted: np.ndarray | None = None) -> Emissions:
        """Yield a record for each bucket of each wanted document."""
        rows = slice(None) if wanted is None else wanted
        keys, columns = self.bucket_keys(shard)[rows], {"document": shard.documents, "rank": ranks}
        if (fingerprints := self.fingerprints(shard)) is not None:
            columns["fingerprint"] = fingerprints
        repeated = {name: values[rows].repeat(keys.shape[1]) for name, values in columns.items()}
        yield self.bucket_channel.emit(keys.ravel(), **repeated)

    def _candidates(self, buckets: Records) -> Emissions:
        shared, heads = self.propose(buckets)
        return bucket_pairs(buckets["document"][shared], buckets["rank"][shared], heads)

    def _describe(self, ranks: Ranks, most: int, shard: ShardView, ids: np.ndarray) -> dict[str, Any]:
        """Return all that a comparison needs of these documents: rank, fingerprint and `most` smallest shingles."""
        rows, fingerprints = np.searchsorted(shard.documents, ids), self.fingerprints(shard)
        texts = shard.column("text", ids)
        return {
            "rank": ranks(shard)[rows],
            "fingerprint": np.zeros(len(rows), np.uint64) if fingerprints is None else fingerprints[rows],
            "shingles": shingle_sets(texts, self.unit, self.ngram, self.salts(shard)[rows], most),
        }

    def _samples(self, dataset: Dataset, ranks: Ranks, requests: Shuffled) -> Shuffled:
        """Return each requested document's sample of shingles, for each shard that asked."""
        sent = []
        while requests:
            answered = dataset.join_shards(partial(self._send_samples, ranks), requests)
            sent.append(answered[_SAMPLES])
            requests = answered[REQUESTS]
        return dataset.merge(_SAMPLES, *sent)

    def _send_samples(self, ranks: Ranks, shard: ShardView, requests: Records) -> Emissions:
        """Answer as many requests as fit in memory, and return the others. Every shard may ask for one document."""
        heads, askers = unique_pairs(requests["key"], requests["asker"])
        order = np.argsort(heads)
        heads, askers = heads[order], askers[order]
        sizes = np.minimum(_measure(ranks, shard, heads)["size"], SAMPLE_SIZE)
        now = np.cumsum(sizes) - sizes < _SHINGLES_AT_ONCE
        ids, rows = np.unique(heads[now], return_inverse=True)
        described = self._describe(ranks, SAMPLE_SIZE, shard, ids)
        columns = {name: column.take(rows) for name, column in described.items()}
        yield _SAMPLES.emit(askers[now], head=heads[now], **columns)
        yield REQUESTS.emit(heads[~now], asker=askers[~now])

    def _confirm(self, ranks: Ranks, shard: ShardView, pairs: Records, heads: Records) -> Emissions:
        members, canonical = unique_pairs(pairs["key"], pairs["canonical"])
        ids, own_rows = np.unique(members, return_inverse=True)
        own, head_rows = self._describe(ranks, SAMPLE_SIZE, shard, ids), look_up(heads["head"], canonical)[1]
        samples = pa.concat_arrays([own["shingles"], heads.arrow("shingles")])
        similarity = similarities(samples, own_rows, len(ids) + head_rows)
        near = similarity >= self.threshold
        own_rows, head_rows = own_rows[near], head_rows[near]
        value = self.match.ledger_value(similarity[near], own["fingerprint"][own_rows], heads["fingerprint"][head_rows])
        rank, canonical_rank = own["rank"][own_rows], heads["rank"][head_rows]
        found = PAIRS.emit(
            members[near], canonical=canonical[near], value=value, rank=rank, canonical_rank=canonical_rank
        )
        sizes = np.diff(samples.offsets.to_numpy())
        is_estimate = (sizes[own_rows] + sizes[len(ids) + head_rows]) / (1 + similarity[near]) >= SAMPLE_SIZE
        uncertain = is_estimate & (similarity[near] < min(self.threshold + _SAMPLING_MARGIN, 1))
        yield found.where(~uncertain)
        yield found._replace(channel=_UNCERTAIN).where(uncertain)


def _outside_families(pairs: Records, members: Records) -> Emissions:
    """Drop the uncertain pairs of family members, which are compared exactly.

    One that removed a member wrongly would bring back all the variants that had gone in its favour.
    """
    yield pairs.on(PAIRS).where(~look_up(members["key"], pairs["key"])[0])


def _measure(ranks: Ranks, shard: ShardView, ids: np.ndarray) -> dict[str, Any]:
    """Return the rank and the number of shingles of these documents, without reading their text."""
    rows = np.searchsorted(shard.documents, ids)
    return {"rank": ranks(shard)[rows], "size": shard.output("shingle_count").to_numpy()[rows]}
