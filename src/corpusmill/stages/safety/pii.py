"""Masks personal data."""

from pydantic import Field

from corpusmill.stages.base import Columns, Outputs, Transform
from corpusmill.stages.batch import Batch
from corpusmill.text.masking import KINDS, Kind, mask, mask_json

_MASKED = ("text", "url", "metadata")


class Pii(Transform):
    """Replace personal data in the text, URL and metadata with typed placeholders such as <RRN>."""

    title = "pii"
    uses = Columns(reads=_MASKED, edits=_MASKED, measures=KINDS, tallies=KINDS)

    kinds: tuple[Kind, ...] = Field(KINDS, min_length=1, description="What to mask.")

    def compute(self, batch: Batch) -> Outputs:
        results = {name: (mask_json if name == "metadata" else mask)(batch[name], self.kinds) for name in _MASKED}
        counts = sum(result.counts for result in results.values())
        return {name: result.edits for name, result in results.items()} | dict(zip(KINDS, counts.T, strict=True))  # type: ignore[union-attr]
