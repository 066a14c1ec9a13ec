"""The validation split."""

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Columns, Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.corpus import Corpus, Mail, Records, Shard, Verdict, run_starts, to_documents
from corpusmill.stages.dedup.near_pairs import NearPairs
from corpusmill.stages.dedup.scopes import ALWAYS_STAYS, NEVER_A_TWIN
from corpusmill.text.buffers import to_mask
from corpusmill.text.hashing import content_hashes


class Holdout(NearPairs):
    """Set documents aside for validation, and remove their near copies from the training split.

    A hash of the text and the seed picks the side, so exact copies share one, and added files move nothing.
    """

    title = "holdout"
    removes_copies = True
    uses = Columns(edits=("validation",))

    share: float = Field(0.01, gt=0, lt=1, description="Of the documents, on average.")
    threshold: float = limit(0.7, "The Jaccard similarity from which a training document is a copy.", ge=0.1, le=1)

    def compute(self, batch: Batch) -> Outputs:
        chosen = content_hashes(batch["text"], self.seed or 0)[:, 1] < np.uint64(self.share * 2**64)
        return super().compute(batch) | {"validation": pa.array(chosen, mask=~chosen)}

    def ranks(self, shard: Shard) -> np.ndarray:
        return np.where(to_mask(shard.column("validation")), ALWAYS_STAYS, NEVER_A_TWIN)

    def decide(self, corpus: Corpus) -> Verdict:
        return Verdict(
            corpus.reduce(_closest, self.near_pairs(corpus))["removed"], "copy_of_validation", self.threshold
        )


def _closest(pairs: Records) -> dict[str, Mail]:
    order = np.lexsort((pairs["twin"], -pairs["value"], pairs["key"]))
    best = order[run_starts(pairs["key"][order])]
    return {"removed": to_documents(pairs["key"][best], twin=pairs["twin"][best], value=pairs["value"][best])}
