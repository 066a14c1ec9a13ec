"""The funnel of a run, and what in it deserves a second look."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from corpusmill.engine.census import ShardCensus
from corpusmill.engine.job import Outcome, Section
from corpusmill.formats.documents import FAULTS

NEARLY_ALL = 0.9
FEWEST_TO_CALL_OUT = 20  # documents of a language; fewer say nothing about a rule


@dataclass(frozen=True)
class StageCount:
    stage: str
    entered: int
    kept: int
    removed: int
    reasons: dict[str, int]
    found: dict[str, int]  # such as masked spans by kind
    created: int = 0

    @property
    def notes(self) -> str:
        counts = ({"created": self.created} if self.created else {}) | self.reasons | self.found
        return ", ".join(f"{name} {count:,}" for name, count in counts.items())


@dataclass(frozen=True)
class Summary:
    read: int
    created: int
    kept: int
    removed: int
    validation: int  # of the kept
    text_bytes: int
    languages: dict[str, int]
    funnel: dict[str, list[StageCount]]  # by source
    damaged: dict[str, str]  # file: what is wrong with it
    warnings: list[str]
    reports: dict[str, Any]  # by stage, such as the leaked and clean items of each benchmark
    notes: list[str]  # the reports in a few lines
    sections: dict[str, Section]  # such as the token budget
    output: Path | None = None
    seconds: float = field(default=0, compare=False)

    def counts(self) -> dict[str, Any]:
        """All that follows from the input and the recipe."""
        apart = ("reports", "notes", "sections", "output", "seconds")
        counts = asdict(replace(self, reports={}, sections={}))
        return {name: value for name, value in counts.items() if name not in apart}


def summarize(outcome: Outcome) -> Summary:
    shards = outcome.census.shards
    funnel = {
        source: _funnel(
            chain.labels,
            [shards[ref.number] for ref in outcome.shards if ref.source == source],
        )
        for source, chain in outcome.plan.chains.items()
        if not chain.reference
    }
    read, kept = sum(shard.read for shard in shards), sum(shard.train + shard.validation for shard in shards)
    languages = _total([shard.kept_languages for shard in shards])
    created = sum(sum(shard.created.values()) for shard in shards)
    findings = outcome.findings()
    reports = {label: stage.report(found) for label, stage, found in findings}
    return Summary(
        read=read,
        created=created,
        kept=kept,
        removed=read + created - kept,
        validation=sum(shard.validation for shard in shards),
        text_bytes=sum(shard.text_bytes for shard in shards),
        languages=languages,
        funnel=funnel,
        damaged={f"{file.source}/{file.name}": file.damage for file in outcome.inputs if file.damage},
        warnings=_warnings(outcome, funnel, languages),
        reports=reports,
        notes=[f"{label}: {line}" for label, stage, _ in findings for line in stage.notes(reports[label])],
        sections=outcome.sections,
    )


def _total(counts: list[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return {name: count for name, count in sorted(total.items(), key=lambda item: (-item[1], item[0])) if count}


def _funnel(labels: list[str], shards: list[ShardCensus]) -> list[StageCount]:
    funnel, entered = [], sum(shard.read for shard in shards)
    for label in labels:
        reasons = _total([{reason: n} for shard in shards for stage, reason, n in shard.removed if stage == label])
        found = _total([{name: n} for shard in shards for stage, name, n in shard.tallies if stage == label])
        removed, created = sum(reasons.values()), sum(shard.created.get(label, 0) for shard in shards)
        funnel.append(StageCount(label, entered, entered + created - removed, removed, reasons, found, created))
        entered = funnel[-1].kept
    return funnel


def _warnings(outcome: Outcome, funnel: dict[str, list[StageCount]], kept_languages: dict[str, int]) -> list[str]:
    census, warnings = outcome.census, []
    for source, stages in funnel.items():
        read, kept, worst = stages[0].entered, stages[-1].kept, max(stages, key=lambda stage: stage.removed)
        if not read:
            warnings.append(f"{source} has no records.")
        elif read - kept >= NEARLY_ALL * read:
            cause = f"{worst.stage} ({next(iter(worst.reasons))})"
            warnings.append(f"{source} lost {read - kept:,} of {read:,} documents, most at {cause}.")
        if unreadable := sum(count for reason, count in stages[0].reasons.items() if reason in FAULTS):
            warnings.append(
                f"{source} has {unreadable:,} unreadable records. The ledger has each, under the stage read."
            )
    for language, lost in _total([shard.lost_languages for shard in census.shards]).items():
        total = lost + kept_languages.get(language, 0)
        if lost >= max(NEARLY_ALL * total, FEWEST_TO_CALL_OUT) and language != "und":
            warnings.append(f"The rules removed {lost:,} of {total:,} documents in the language {language}.")
    errors = {stage: message for shard in reversed(census.shards) for stage, message in shard.errors.items()}
    warnings += [f"{stage} failed on some documents, first with {message}" for stage, message in errors.items()]
    if census.repeated_ids:
        warnings.append(
            f"{census.repeated_ids:,} records repeat an earlier id, first {census.first_repeated_id}. "
            "None was removed for that; origin tells them apart."
        )
    return warnings
