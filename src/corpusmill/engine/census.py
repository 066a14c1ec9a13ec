"""The last look at all shards together: counts, repeated ids, and the names of the twins that stayed."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow.compute as pc

from corpusmill.engine.decide import by_row
from corpusmill.engine.layers import values_at
from corpusmill.engine.plan import Step
from corpusmill.engine.program import Program
from corpusmill.engine.run_state import Run
from corpusmill.engine.shard import ShardRef, ShardState
from corpusmill.engine.shuffle import MAIL
from corpusmill.engine.store import write_value
from corpusmill.engine.stored import Stored, as_entry
from corpusmill.keys import code_key, digest
from corpusmill.stages.corpus import ROW_BITS, Mail, Records, by_hash, look_up, to_documents
from corpusmill.stages.dedup.exact import later_copies
from corpusmill.text.buffers import to_mask
from corpusmill.text.hashing import content_hashes


@dataclass
class ShardCensus:
    read: int
    train: int
    validation: int
    text_bytes: int
    entered: dict[str, int]
    removed: list[tuple[str, str, int]]  # stage, reason, documents
    tallies: list[tuple[str, str, int]]  # stage, measure, sum
    kept_languages: dict[str, int]
    lost_languages: dict[str, int]  # to rules; not as copies, nor because the recipe asks for others
    errors: dict[str, str]  # the first of each stage
    created: dict[str, int]


@dataclass
class Census:
    shards: list[ShardCensus]
    twin_names: dict[int, tuple[str, str]] = field(default_factory=dict)  # by shard: a key, and a hash of its content
    findings: dict[str, dict[str, int]] = field(default_factory=dict)  # by stage
    repeated_ids: int = 0
    first_repeated_id: str | None = None


def take_census(run: Run, shards: list[ShardRef]) -> Census:
    lengths = {source: len(own.steps) for source, own in run.plan.chains.items()}
    states = [(ref.state_key(run.plan.chains[ref.source], lengths[ref.source]), ref.decisions) for ref in shards]
    owner = digest(code_key(__name__), states)
    if census := run.recall(owner, Census):
        return census
    program = Program(run, shards, lengths, "Counting")
    counted = program.map(_count, even_if_empty=True)
    census = Census([shard for _, shard in sorted(counted.small["census"], key=lambda found: found[0])])

    findings = defaultdict[str, Counter[str]](Counter)
    for stage, lines in chain.from_iterable(counted.small["findings"]):
        findings[stage].update(lines)
    census.findings = {stage: dict(sorted(lines.items())) for stage, lines in findings.items()}

    questions, names = counted["questions"], []
    while questions:
        answered = program.deliver(_name_or_pass_on, questions)
        questions = answered["questions"]
        names.append(answered["names"])
    census.twin_names = dict(program.deliver(partial(_store_names, owner), program.merge(*names)).small["stored"])

    repeats = program.deliver(_describe_repeats, program.reduce(later_copies, counted["ids"])["copies"]).small[
        "repeats"
    ]
    if repeats:
        census.repeated_ids, census.first_repeated_id = sum(count for *_, count in repeats), min(repeats)[1]
    write_value(run.store, f"{owner}/value", census)
    run.store.delete(MAIL)
    return census


def _count(state: ShardState) -> dict[str, Any]:
    if state.is_reference:
        return {"census": (state.ref.number, ShardCensus(0, 0, 0, 0, {}, [], [], {}, {}, {}, {}))}
    lost: Counter[str] = Counter()
    for removal in state.removals:
        if removal.twins is None and removal.breach.reason != "other_language":
            lost.update(_counts(values_at(removal.layers["language"], removal.breach.places)))
    validation = int(state.in_validation().sum())
    census = ShardCensus(
        read=len(state.read.rows),
        train=len(state.rows) - validation,
        validation=validation,
        text_bytes=pc.sum(pc.binary_length(state.column("text"))).as_py() if len(state.rows) else 0,
        entered={passage.step.label: len(passage.rows) for passage in state.passages},
        removed=[(removal.stage, removal.breach.reason, len(removal.breach.places)) for removal in state.removals],
        tallies=[
            (step.label, name, _tally(state, step, name, outputs, rows))
            for step, rows, outputs, _ in state.passages
            for name in step.stage.columns.tallies
            if outputs
        ],
        kept_languages=_counts(state.column("language")),
        lost_languages=dict(lost),
        errors={r.stage: str(r.breach.detail[0]) for r in state.removals if r.breach.reason == "error"},  # type: ignore[index]
        created={label: len(rows) for label, rows in state.created.items()},
    )
    copies, twins = _copies(state)
    return {
        "census": (state.ref.number, census),
        "questions": to_documents(twins, asker=copies),
        "ids": _own_ids(state),
        "findings": [
            (step.label, _findings(outputs, label, state.rows if step.stage.columns.findings_of_kept else rows))
            for step, rows, outputs, _ in state.passages
            if outputs and (label := step.stage.columns.findings)
        ],
    }


def _findings(outputs: Stored, label: str, rows: np.ndarray) -> Counter[str]:
    lines: Counter[str] = Counter()
    for found, count in _counts(outputs.at(label, rows)).items():
        lines.update(dict.fromkeys(found.split("\n"), count))
    return lines


def _tally(state: ShardState, step: Step, name: str, outputs: Stored, rows: np.ndarray) -> int:
    """A counter is added up over the documents that stay."""
    values = state.column(name) if name in step.stage.columns.counters else outputs.at(name, rows)
    return int(values.to_numpy(zero_copy_only=False).sum())


def _counts(labels: Any) -> dict[str, int]:
    counted = pc.value_counts(labels.drop_null()).to_pylist() if labels.null_count < len(labels) else []
    return {found["values"]: found["counts"] for found in counted}


def _copies(state: ShardState) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the documents that went as copies, and of their twins."""
    pairs = [(removal.breach.places, removal.twins) for removal in state.removals if removal.twins is not None]
    rows, twins = np.concatenate([np.zeros((2, 0), np.int64), *pairs], axis=1)
    return state.ref.number << ROW_BITS | rows, twins


def _own_ids(state: ShardState) -> Mail:
    ids = state.read.column("id")
    rows = np.flatnonzero(to_mask(pc.not_equal(ids, state.read.column("origin"))))
    hashes = content_hashes(ids.take(rows))
    return by_hash(
        hashes[:, 0],
        check=hashes[:, 1],
        rank=np.zeros(len(rows), np.float32),
        document=state.ref.number << ROW_BITS | rows,
    )


def _name_or_pass_on(state: ShardState, questions: Records) -> dict[str, Mail]:
    """A twin that a later stage removed as a copy passes the question to its own twin."""
    copies, twins = _copies(state)
    gone, places = look_up(copies, questions["key"])
    stayed = questions["key"][~gone]
    names = {"twin_id": state.column("id", stayed), "twin_origin": state.column("origin", stayed)}
    return {
        "questions": to_documents(twins[places], asker=questions["asker"][gone]),
        "names": to_documents(questions["asker"][~gone], **names),
    }


def _store_names(owner: str, state: ShardState, names: Records) -> dict[str, Any]:
    table, key = by_row(names), f"{owner}/{state.ref.number}"
    state.store.write(key, as_entry(table))
    return {"stored": (state.ref.number, (key, digest(table.to_pydict())))}


def _describe_repeats(state: ShardState, repeats: Records) -> dict[str, Any]:
    first = repeats["key"].min(keepdims=True)
    return {"repeats": (int(first[0]), state.column("origin", first)[0].as_py(), len(repeats))}
