"""Scores documents with an n-gram language model (CCNet, Wenzek et al. 2020)."""

from dataclasses import replace
from typing import Literal, Self, get_args

import numpy as np
import pyarrow as pa
from pydantic import ConfigDict, field_validator, model_validator

from corpusmill.errors import RecipeError
from corpusmill.models.model_files import Model
from corpusmill.models.ngram.model import open_ngram
from corpusmill.stages.base import Columns, Limit, limit, one_or_many
from corpusmill.stages.channels import Channel
from corpusmill.stages.corpus import Dataset, Decision, Emissions, ShardView
from corpusmill.stages.learned.ranking import Entries, Standings, ranked
from corpusmill.stages.learned.scorer import Scorer, check_band
from corpusmill.text.buffers import TEXT
from corpusmill.text.hashing import uniform_draws

Bucket = Literal["head", "middle", "tail"]
_BUCKETS, _BUCKET_ENDS = get_args(Bucket), (30, 60)  # percentiles
_REMOVED = Channel("removed by percentile", ["value", "reason", "limit"], "document")
_BUCKETED = Channel("buckets", ["perplexity_bucket"], "document")


class Perplexity(Scorer):
    """Score documents by their perplexity under an n-gram model in ARPA format.

    Gibberish scores high, and boilerplate scores low. Percentiles are computed separately for each language.
    """

    model_config = ConfigDict(allow_inf_nan=False)
    title = "perplexity"

    min_perplexity: float | dict[str, float] | None = limit(
        None, "Remove documents below this value. It can be set by language, as in {ko: 5}."
    )
    max_perplexity: float | dict[str, float] | None = limit(
        None, "Remove documents above this value. It can be set by language."
    )
    min_percentile: float = limit(0.0, "Remove documents below this percentile: 5 removes the lowest 5%.", ge=0, lt=100)
    max_percentile: float = limit(
        100.0, "Remove documents above this percentile: 90 removes the highest 10%.", gt=0, le=100
    )
    keep: tuple[Bucket, ...] | None = limit(
        None, "CCNet's buckets to keep: head (the lowest 30%), middle (30%) or tail (40%).", min_length=1
    )

    _listed = field_validator("keep", mode="before")(one_or_many)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        check_band(self, "min_perplexity", "max_perplexity")
        check_band(self, "min_percentile", "max_percentile")
        if 0 < self.max_percentile < 1:
            raise RecipeError(f"perplexity.max_percentile is out of 100. Write {100 * self.max_percentile:g}.")
        self.opened()
        for bound in (self.min_perplexity, self.max_perplexity):
            for language in bound if isinstance(bound, dict) else ():
                if not self.covers(language):
                    raise RecipeError(f'perplexity has a limit for "{language}", but no model that covers it.')
        return self

    def open(self, model: str) -> Model:
        return open_ngram(model)

    @property
    def columns(self) -> Columns:
        return replace(super().columns, decided={"perplexity_bucket": TEXT} if self.sees_corpus else {})

    @property
    def sees_corpus(self) -> bool:
        return self.keep is not None or self.min_percentile > 0 or self.max_percentile < 100

    def limits(self) -> list[Limit]:
        return [
            Limit(self.title, at_least=self.min_perplexity, by="language", reason="low_perplexity"),
            Limit(self.title, at_most=self.max_perplexity, by="language", reason="high_perplexity"),
        ]

    def decide(self, dataset: Dataset) -> Decision:
        sent = ranked(dataset, self._enter, self._judge)
        return Decision(sent[_REMOVED], "percentile", edits=sent[_BUCKETED])

    def _enter(self, shard: ShardView) -> Entries:
        values = shard.output(self.title).to_numpy(zero_copy_only=False)
        return Entries(values, uniform_draws(shard.column("origin"), self.title), shard.output("language"))

    def _judge(self, standings: Standings) -> Emissions:
        percentiles = 100 * standings.before / standings.totals
        buckets = np.array(_BUCKETS)[np.searchsorted(_BUCKET_ENDS, percentiles, side="right")]
        cuts = [percentiles < self.min_percentile, percentiles >= self.max_percentile]
        gone = cuts[0] | cuts[1] | ~np.isin(buckets, self.keep or _BUCKETS)
        reasons = pa.array(np.select(cuts, ["low_percentile", "high_percentile"], buckets)[gone].tolist(), TEXT)
        limits = np.select(cuts, [self.min_percentile, self.max_percentile], np.nan)[gone]
        cause = {"value": percentiles[gone], "reason": reasons, "limit": pa.array(limits, mask=np.isnan(limits))}
        yield _REMOVED.emit(standings.numbers[gone], **cause)
        yield _BUCKETED.emit(standings.numbers, perplexity_bucket=pa.array(buckets.tolist(), TEXT))
