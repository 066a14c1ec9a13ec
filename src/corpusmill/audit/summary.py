"""Sums up a run: its funnel, and warnings of what deserves a second look."""

from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from corpusmill.engine.dataflow import CRASHED
from corpusmill.engine.phases import RunStatistics
from corpusmill.formats.documents import FAULTS
from corpusmill.outcome import Outcome, SummarySection

NEARLY_ALL = 0.9
FEWEST_TO_CALL_OUT = 20  # documents of a language; fewer say nothing about a rule


@dataclass(frozen=True)
class StageCount:
    """This counts the documents that one stage took in, kept and removed for one source."""

    stage: str
    entered: int
    kept: int
    removed: int
    reasons: dict[str, int]
    found: dict[str, int]  # such as masked spans by kind
    created: int = 0

    @property
    def notes(self) -> str:
        """Return the reasons for removal, and then the counts of what the stage only noted."""
        counts = ({"created": self.created} if self.created else {}) | self.reasons
        reasons, found = (", ".join(f"{name} {n:,}" for name, n in each.items()) for each in (counts, self.found))
        return "; ".join(filter(None, [reasons, found and f"noted: {found}"]))


@dataclass(frozen=True)
class Reused:
    """This says what a run took from the cache. It differs between runs, so it is no part of the corpus."""

    files: int = 0  # that were not read again
    all_files: int = 0
    stages: tuple[str, ...] = ()  # that computed nothing anew

    def __str__(self) -> str:
        files = [f"{self.files:,} of {self.all_files:,} input files were not read again"] * bool(self.files)
        stages = [f"cached results were reused for {', '.join(self.stages)}"] * bool(self.stages)
        return f"Reused from earlier runs: {'; '.join(files + stages)}." if files or stages else ""


@dataclass(frozen=True)
class Summary:
    """A summary holds a run's counts, warnings and reports. `corpusmill.run` returns one."""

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
    sections: dict[str, SummarySection]  # such as the token budget
    output: Path | str | None = None  # a folder, or a URL
    seconds: float = field(default=0, compare=False)
    reused: Reused = field(default=Reused(), compare=False)

    def counts(self) -> dict[str, Any]:
        """Return the fields that follow from the input and the recipe alone, for the manifest."""
        apart = ("reports", "notes", "sections", "output", "seconds", "reused")
        counts = asdict(replace(self, reports={}, sections={}))
        return {name: value for name, value in counts.items() if name not in apart}

    def _repr_html_(self) -> str:
        from corpusmill.audit.notebook import summary_html  # which imports this module

        return summary_html(self)


def summarize(outcome: Outcome) -> Summary:
    statistics, pipelines = outcome.statistics, outcome.plan.pipelines
    funnel = {
        source: _funnel(statistics, source, pipeline.labels)
        for source, pipeline in pipelines.items()
        if not pipeline.reference
    }
    documents, languages = statistics.count("documents"), dict(statistics.count("kept_languages"))
    read, kept, created = (
        documents["read"],
        documents["train"] + documents["validation"],
        statistics.count("flow")["created"],
    )
    findings = outcome.findings()
    reports = {label: stage.report(found) for label, stage, found in findings}
    return Summary(
        read=read,
        created=created,
        kept=kept,
        removed=read + created - kept,
        validation=documents["validation"],
        text_bytes=documents["text_bytes"],
        languages=languages,
        funnel=funnel,
        damaged={f"{file.source}/{file.name}": file.damage for file in outcome.inputs if file.damage},
        warnings=_warnings(outcome, funnel, languages),
        reports=reports,
        notes=[
            *(
                f"{name}: JSON read with {fields}"
                for name, own in pipelines.items()
                for fields in own.options.field_sets
            ),
            *(f"{label}: {line}" for label, stage, _ in findings for line in stage.notes(reports[label])),
        ],
        sections=outcome.sections,
        reused=_reused(outcome),
    )


def _reused(outcome: Outcome) -> Reused:
    steps = (step for pipeline in outcome.plan.sources.values() for step in pipeline.steps if not step.stage.is_paid)
    ran = [label for label in dict.fromkeys(s.label for s in steps) if outcome.statistics.count("flow", stage=label)]
    ran += ["tokenize"] * any(file.table == "tokens" for file in outcome.outputs.values())
    stages = tuple(label for label in ran if label not in outcome.seconds and label not in outcome.misses.decisions)
    return Reused(max(len(outcome.inputs) - outcome.misses.files, 0), len(outcome.inputs), stages)


def _funnel(statistics: RunStatistics, source: str, labels: list[str]) -> list[StageCount]:
    funnel, entered = [], statistics.count("documents", source=source)["read"]
    for label in labels:
        count = partial(statistics.count, source=source, stage=label)
        reasons, found, created = dict(count("removed")), dict(count("tallies")), count("flow")["created"]
        removed = sum(reasons.values())
        funnel.append(StageCount(label, entered, entered + created - removed, removed, reasons, found, created))
        entered = funnel[-1].kept
    return funnel


def _warnings(outcome: Outcome, funnel: dict[str, list[StageCount]], kept_languages: dict[str, int]) -> list[str]:
    statistics, warnings = outcome.statistics, list(outcome.warnings)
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
    for language, lost in statistics.count("lost_languages").items():
        total = lost + kept_languages.get(language, 0)
        if lost >= max(NEARLY_ALL * total, FEWEST_TO_CALL_OUT) and language != "und":
            warnings.append(f"The rules removed {lost:,} of {total:,} documents in the language {language}.")
    errors = sorted(statistics.errors.items())
    warnings += [f"{stage} failed on some documents, first with {message}" for stage, message in errors]
    if crashed := statistics.count("removed")[CRASHED]:
        warnings.append(f"{crashed:,} documents crashed a library. The ledger has each, with the reason {CRASHED}.")
    if statistics.repeated_ids:
        warnings.append(
            f"{statistics.repeated_ids:,} records repeat an earlier id, first {statistics.first_repeated_id}. "
            "None was removed for that; origin tells them apart."
        )
    return warnings
