"""Finds pairs of near copies: MinHash bands propose them, and the shingles themselves confirm them."""

from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.corpus import (
    Corpus,
    CorpusStage,
    Mail,
    Records,
    Shard,
    Shuffle,
    by_hash,
    look_up,
    shard_start,
    sharing_a_key,
    to_documents,
    unique_pairs,
)
from corpusmill.stages.dedup.bands import DEFAULT_THRESHOLD, shape_for
from corpusmill.stages.dedup.scopes import ALWAYS_STAYS, NEVER_A_TWIN
from corpusmill.text.copies.shingles import Unit, shingles
from corpusmill.text.copies.sketches import band_keys, similarities, smallest
from corpusmill.text.grouping import first_places, leaders

# A bucket's members are compared with its first few only, so a bucket of a million costs linear time.
HEADS = 3


class NearPairs(CorpusStage):
    """The options and steps that `minhash` and `holdout` share."""

    threshold: float = limit(
        DEFAULT_THRESHOLD, "The Jaccard similarity of shingles from which two are copies.", ge=0.1, le=1
    )
    unit: Unit = Field("auto", description="auto: characters in Korean, Chinese, Japanese and Thai, else words.")
    ngram: int = Field(5, ge=1, le=100, description="Units in a shingle.")
    bands: int | None = Field(None, ge=1, le=512, description="By default, derived from the threshold.")
    rows: int | None = Field(None, ge=1, le=32, description="Hashes in a band. By default, derived.")
    seed: int | None = Field(None, ge=0, lt=1 << 63, description="By default, the recipe's.")

    @property
    def shape(self) -> tuple[int, int]:
        return shape_for(self.threshold, self.bands, self.rows)

    def written_options(self) -> dict[str, Any]:
        return super().written_options() | dict(zip(("bands", "rows"), self.shape, strict=True))

    def identity(self) -> Any:
        return super().identity(), self.shape

    def compute(self, batch: Batch) -> Outputs:
        keys = band_keys(*shingles(batch["text"], self.unit, self.ngram), *self.shape, self.seed or 0)
        return {"bands": pa.FixedSizeListArray.from_arrays(keys.ravel(), keys.shape[1])}

    def ranks(self, shard: Shard) -> np.ndarray:
        """A bucket's heads are its members of the lowest rank."""
        raise NotImplementedError

    def keys(self, shard: Shard) -> np.ndarray:
        """[document, band]."""
        return shard.output("bands").flatten().to_numpy().reshape(len(shard.numbers), -1)

    def near_pairs(self, corpus: Corpus) -> Shuffle:
        """Mail to each member for each confirmed head: its number as `twin`, and their similarity as `value`."""
        candidates = corpus.reduce(_pair_with_heads, corpus.map(self._send_bands)["bands"])
        samples = corpus.deliver(self._send_samples, candidates["requests"])["samples"]
        return corpus.deliver(self._confirm, candidates["pairs"], samples)["pairs"]

    def _send_bands(self, shard: Shard) -> dict[str, Mail]:
        keys, bands = self.keys(shard).ravel(), self.shape[0]
        return {"bands": by_hash(keys, document=shard.numbers.repeat(bands), rank=self.ranks(shard).repeat(bands))}

    def _samples(self, shard: Shard, numbers: np.ndarray) -> pa.Array:
        values, bounds = smallest(*shingles(shard.column("text", numbers), self.unit, self.ngram))
        return pa.LargeListArray.from_arrays(bounds, values)

    def _ranks_of(self, shard: Shard, numbers: np.ndarray) -> np.ndarray:
        return self.ranks(shard)[np.searchsorted(shard.numbers, numbers)]

    def _send_samples(self, shard: Shard, requests: Records) -> dict[str, Mail]:
        heads, askers = unique_pairs(requests["key"], requests["asker"])
        numbers, places = np.unique(heads, return_inverse=True)
        samples = self._samples(shard, numbers).take(places)
        return {"samples": to_documents(askers, head=heads, rank=self._ranks_of(shard, heads), sample=samples)}

    def _confirm(self, shard: Shard, pairs: Records, heads: Records) -> dict[str, Mail]:
        members, twins = unique_pairs(pairs["key"], pairs["twin"])
        numbers, own_places = np.unique(members, return_inverse=True)
        samples = pa.concat_arrays([self._samples(shard, numbers), heads.arrow("sample")])
        twin_places = len(numbers) + look_up(heads["head"], twins)[1]
        value = similarities(samples.values.to_numpy(), samples.offsets.to_numpy(), own_places, twin_places)
        near = value >= self.threshold
        ranks = {
            "rank": self._ranks_of(shard, members[near]),
            "twin_rank": heads["rank"][twin_places[near] - len(numbers)],
        }
        return {"pairs": to_documents(members[near], twin=twins[near], value=value[near], **ranks)}


def _pair_with_heads(bands: Records) -> dict[str, Mail]:
    shared = sharing_a_key(bands["key"])
    key, rank, document = (bands[column][shared] for column in ("key", "rank", "document"))
    heads = leaders(first_places(key), rank, document, HEADS)
    members, heads = np.nonzero(heads >= 0)[0], heads[heads >= 0]
    paired = (rank[members] != ALWAYS_STAYS) & (rank[heads] != NEVER_A_TWIN) & (document[heads] != document[members])
    members, heads = unique_pairs(document[members[paired]], document[heads[paired]])
    asked, askers = unique_pairs(heads, shard_start(members))
    return {"pairs": to_documents(members, twin=heads), "requests": to_documents(asked, asker=askers)}
