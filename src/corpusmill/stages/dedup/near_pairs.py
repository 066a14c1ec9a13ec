"""Proposes pairs of near duplicates by MinHash bands."""

from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.channels import Records
from corpusmill.stages.corpus import ShardView
from corpusmill.stages.dedup.bands import shape_for
from corpusmill.stages.dedup.candidates import HEADS
from corpusmill.stages.dedup.confirming import ShingleSearch
from corpusmill.text.copies.shingles import shingles
from corpusmill.text.copies.sketches import band_keys
from corpusmill.text.grouping import first_places, leaders
from corpusmill.text.sorted_runs import sharing_a_key


class NearPairs(ShingleSearch):
    """The options and steps that `minhash` and `holdout` share."""

    bands: int | None = Field(
        None, ge=1, le=512, description="The number of LSH bands. By default, derived from `threshold`."
    )
    rows: int | None = Field(
        None, ge=1, le=32, description="The number of hashes in a band. By default, derived from `threshold`."
    )
    seed: int | None = Field(None, ge=0, lt=1 << 63, description="The random seed. By default, the recipe's `seed`.")

    @property
    def shape(self) -> tuple[int, int]:
        return shape_for(self.threshold, self.bands, self.rows)

    def written_options(self) -> dict[str, Any]:
        return super().written_options() | dict(zip(("bands", "rows"), self.shape, strict=True))

    def identity(self) -> Any:
        return super().identity(), self.shape

    def compute(self, batch: Batch) -> Outputs:
        values, bounds = shingles(batch["text"], self.unit, self.ngram)
        keys = band_keys(values, bounds, *self.shape, self.seed or 0)
        bands = pa.FixedSizeListArray.from_arrays(keys.ravel(), keys.shape[1])
        return {"bands": bands, "shingle_count": np.diff(bounds)}

    def bucket_keys(self, shard: ShardView) -> np.ndarray:
        return shard.output("bands").flatten().to_numpy().reshape(len(shard.documents), -1)

    def propose(self, buckets: Records) -> tuple[np.ndarray, np.ndarray]:
        shared = sharing_a_key(buckets["key"])
        key, rank, document = (buckets[column][shared] for column in ("key", "rank", "document"))
        return shared, leaders(first_places(key), rank, document, HEADS + 1)
