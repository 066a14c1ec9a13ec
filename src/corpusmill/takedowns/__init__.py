"""Carries out a recipe's `erase` requests.

The inputs are first read whole and searched. Each shard with a match is then replaced by a copy that lacks the matched
documents and their duplicates. The run goes on with the copies, and deletes the originals from the cache at its end.
"""

from dataclasses import dataclass
from functools import partial

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.engine import phases
from corpusmill.engine.cache import one_array
from corpusmill.engine.dataflow import Collector, ShardRef, ShardSnapshot
from corpusmill.engine.run import Run
from corpusmill.formats.files import replaced_archives
from corpusmill.keys import code_key, digest
from corpusmill.models.llm.replies import forget_replies
from corpusmill.outcome import Outcome, SummarySection
from corpusmill.stages.base import descent
from corpusmill.stages.corpus import Emissions
from corpusmill.takedowns.requests import Requests
from corpusmill.takedowns.search import Matches, every_shard, find_duplicates, find_matches
from corpusmill.text.buffers import TEXT, to_mask

_ORIGINS = Collector[list[str]]("origins of withheld records")


@dataclass
class _Screened:
    ingested: phases.Ingested
    matched: list[str]


class Takedowns:
    """The takedown phases of one run. With no `erase` in the recipe, they do nothing."""

    def __init__(self, run: Run) -> None:
        self._run, self._requests = run, Requests(run.plan)
        self._matched: list[str] = []

    def ingest(self, inputs: phases.Inputs) -> phases.Ingested:
        """Return the inputs' shards, less the erased documents."""
        run = self._run
        if not self._requests:
            return phases.ingest(run, inputs)
        files = inputs.keys(run.plan)
        steps = {name: (own.constants, [s.deciding_key for s in own.steps]) for name, own in run.plan.pipelines.items()}
        key = digest(code_key(__name__), files, steps, self._requests.key) if all(files) and not inputs.tables else None

        def is_current(found: _Screened) -> bool:
            shards, reports = found.ingested
            stamps = zip(inputs.all_files, (report.stamp for report in reports), strict=True)
            return run.results.existing >= {ref.key for ref in shards} and not replaced_archives(stamps)

        screened = run.cached(key, _Screened, partial(self._screen, inputs), is_current)
        run.results.used.update(filter(None, files), (ref.key for ref in screened.ingested.shards))
        self._matched = screened.matched
        return screened.ingested

    def _screen(self, inputs: phases.Inputs) -> _Screened:
        shards, files = phases.ingest(self._run, inputs)
        self._requests.follow_renamings(files)
        by_document = self._run.plan.reduced(lambda stage: None if stage.sees_corpus or stage.is_paid else stage)
        matches = find_matches(self._run.with_plan(by_document), shards, self._requests)
        return _Screened(phases.Ingested(self._withhold(shards, matches), files), matches.requests)

    def _withhold(self, shards: list[ShardRef], matches: Matches) -> list[ShardRef]:
        reasons = find_duplicates(self._run, shards, matches.reasons)
        for number, own in matches.reasons.items():
            reasons[number] = reasons.get(number, {}) | own
        return phases.withhold(self._run, shards, reasons)

    def withhold_late_matches(self, shards: list[ShardRef]) -> list[ShardRef] | None:
        """Search text that came into being after the first search, as a model's does. Return None if none matches."""
        run = self._run
        late = any(step.columns.creates or step.stage.cuts_text for step in run.plan.steps)
        if not (late and self._requests.values["phrase"]):
            return None
        key = digest(code_key(__name__), every_shard(run, shards).state_key(), self._requests.key)
        matches = run.cached(key, Matches, partial(find_matches, run, shards, self._requests))
        if not matches.reasons:
            return None
        self._matched = [*self._matched, *matches.requests]
        # The decisions may hold edited forms of the matched texts, so they must be deleted too.
        run.results.used -= {decision.key.partition("/")[0] for ref in shards for decision in ref.decisions.values()}
        return self._withhold(shards, matches)

    def finish(self, outcome: Outcome) -> None:
        """Delete the stored replies about erased documents, and add the counts of requests to the outcome."""
        if not self._run.plan.takedowns:
            return
        if (state := self._run.state) and (located := fsspec.url_to_fs(state))[0].exists(located[1]):
            found = every_shard(self._run, outcome.shards).map(_withheld_origins, even_if_empty=True)[_ORIGINS]
            origins = pa.array([origin for own in found.values() for origin in own], TEXT)
            forget_replies(state, partial(_is_erased, self._requests, origins))
        unmatched = self._requests.unmatched(set(self._matched))
        record = {
            kind: {"requests": len(own), "unmatched": unmatched[kind]} for kind, own in self._requests.values.items()
        }
        rows = [[kind, *(f"{n:,}" for n in counts.values())] for kind, counts in record.items() if counts["requests"]]
        outcome.sections["takedowns"] = SummarySection(
            "Takedowns", record, [[["takedowns by", "requests", "matched no document"], *rows]]
        )
        if count := sum(unmatched.values()):
            kinds = ", ".join(f"{n:,} by {kind}" for kind, n in unmatched.items() if n)
            outcome.warnings.append(
                f"{count:,} of {len(self._requests):,} takedown requests matched no document ({kinds}). "
                "If those documents should be in the input, check the requests' spelling."
            )


def _withheld_origins(shard: ShardSnapshot) -> Emissions:
    if len(shard.withheld):
        yield _ORIGINS.emit(shard.ref.number, shard.column("origin", shard.withheld).to_pylist())


def _is_erased(requests: Requests, origins: pa.Array, replies: pa.Table) -> np.ndarray:
    """Return which replies to delete. One may retell its document, so it goes with that, or with its first ancestor."""
    asked_by = one_array(replies["origin"])
    erased = to_mask(pc.is_in(pc.replace_substring_regex(asked_by, descent(), ""), origins))
    erased = erased | to_mask(pc.is_in(asked_by, origins))
    erased[[row for name in replies.column_names for row, _ in requests.hits(name, one_array(replies[name]))]] = True
    return erased
