"""Keeps the documents that have formulas."""

import numpy as np

from corpusmill.stages.base import Columns, Count, Filter, Limit, Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import matches, pack, unpack
from corpusmill.text.scanning.verbatim import verbatim_spans

# A formula has a command, a raised or lowered part, or a relation. "$x$" and "$5 or 6$" may be anything.
_FORMULA = r"(?s)^(?:\\begin|(?:\$|\\[(\[]).*(?:\\[A-Za-z]{2}|[\^_=<>]))"


class Formulas(Filter):
    """Keep only documents that contain TeX formulas, such as `extract` and `clean_latex` write."""

    title = "formulas"
    uses = Columns(measures=("formulas",), scores=("formulas",))

    min_formulas: Count = limit(2, "The number of inline or display formulas needed. Code does not count.")

    def compute(self, batch: Batch) -> Outputs:
        (data, offsets), (spans, bounds) = unpack(batch["text"]), verbatim_spans(batch["text"])
        owners = np.repeat(np.arange(len(batch)), np.diff(bounds))
        # Every other string of this array is a span, and the rest are the gaps between them.
        parts = pack(data, np.append(0, spans + offsets[owners, None]))
        is_formula = matches(parts.take(np.arange(1, len(parts), 2)), _FORMULA)
        return {"formulas": np.bincount(owners[is_formula], minlength=len(batch))}

    def limits(self) -> list[Limit]:
        return [Limit("formulas", "too_few_formulas", at_least=self.min_formulas)]
