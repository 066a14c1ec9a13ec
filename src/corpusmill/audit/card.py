"""Writes the data card. Its header is what `datasets.load_dataset` and the Hugging Face Hub read."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import yaml

from corpusmill.audit import wording
from corpusmill.audit.profile.model import Findings, SourceFacts
from corpusmill.audit.summary import StageCount, Summary
from corpusmill.audit.uninspected import sources_missed_by
from corpusmill.engine.phases import schemas
from corpusmill.formats.licences import UNKNOWN
from corpusmill.formats.manifest import SPLITS
from corpusmill.outcome import Outcome
from corpusmill.recipe.model import Recipe

_SIZES = (
    "n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M", "100M<n<1B", "1B<n<10B", "10B<n<100B",
)  # fmt: skip
_DTYPES = {"double": "float64"}
# The Hub refuses a card that names a licence outside its own list.
_HUB_LICENCES = re.compile(
    r"mit|isc|zlib|unlicense|apache-2\.0|bsd-[23]-clause|bsl-1\.0|mpl-2\.0|epl-[12]\.0|a?gpl-3\.0|gpl-2\.0|lgpl-2\.1"
    r"|lgpl-3\.0|cc0-1\.0|cc-by(?:-nc)?(?:-sa)?-[34]\.0|cc-by(?:-nc)?-nd-4\.0|odc-by|odbl|pddl|cdla-sharing-1\.0"
)
_MOST_NAMED, _MOST_HITS = 30, 10


def data_card(recipe: Recipe, outcome: Outcome, summary: Summary, findings: Findings) -> str:
    header = yaml.safe_dump(_header(outcome, summary, findings), sort_keys=False, allow_unicode=True)
    card, total = recipe.card, summary.read + summary.created
    facts = {
        "Documents": f"{summary.kept:,} of {total:,}; {summary.validation:,} are in the validation split",
        "Text": f"{summary.text_bytes:,} bytes",
        "Tokens": f"{findings.tokens:,.0f}" + ("" if findings.tokens_are_counted else ", estimated from bytes"),
        "Languages": _listed(summary.languages) or "not labelled",
        "Licences": _listed({name or "not stated": count for name, count in licences(findings).items()}),
        "Creator": card.creator,
        "Published": card.published and card.published.isoformat(),
    }
    sections = [
        f"---\n{header}---",
        f"# {_plain(findings.title)}",
        *map(_plain, card.description.split("\n\n") if card.description else ()),
        "\n".join(f"- **{name}:** {_plain(fact)}" for name, fact in facts.items() if fact),
        "It was made with corpusmill. `manifest.json` has the recipe and the hashes of every input and output, and "
        "`croissant.json` describes the files in Croissant.",
        "## Sources",
        *(_source(name, findings.survey.sources[name], stages) for name, stages in summary.funnel.items()),
    ]
    for title, own in findings.sections.items():
        sections += [f"## {_plain(title)}", *map(_table, own)]
    for title, lines in (
        ("What the stages found", findings.notes),
        ("Waivers", list(_waivers(recipe))),
        ("Known limits", [*card.limits, *_limits(summary, findings)]),
    ):
        sections += [f"## {title}", "\n".join(f"- {_plain(line)}" for line in lines)] if lines else []
    return "\n\n".join(sections) + "\n"


def licences(findings: Findings) -> Counter[str]:
    """Return how many kept documents have each licence, with "" for those that have none."""
    total = Counter[str]()
    for facts in findings.survey.sources.values():
        total.update(facts.licences)
    return total


def language_codes(summary: Summary) -> list[str]:
    return [code for code in summary.languages if re.fullmatch("[a-z]{2,3}", code) and code != "und"]


def data_files(outcome: Outcome) -> dict[str, list[str]]:
    """Return the paths in corpus/ of each split's files, for the splits that have any."""
    paths = [path.removeprefix("corpus/") for path in outcome.outputs]
    found = {split: [path for path in paths if path.startswith(f"data/{split}/")] for split in SPLITS}
    return {split: own for split, own in found.items() if own}


def _header(outcome: Outcome, summary: Summary, findings: Findings) -> dict[str, Any]:
    named = list(dict.fromkeys(_hub_licence(name) for name, _ in licences(findings).most_common())) or ["unknown"]
    # On object storage names carry a hash, and an old corpus's files stand beside the new for a moment.
    files = [
        {"split": split, "path": f"data/{split}/part-*" if re.search(r"/part-\d+\.", paths[0]) else paths}
        for split, paths in data_files(outcome).items()
    ]
    return {
        "pretty_name": findings.title,
        "license": named if named[1:] else named[0],
        "language": language_codes(summary),
        "task_categories": ["text-generation"],
        "size_categories": [_SIZES[min(max(len(str(summary.kept)) - 3, 0), len(_SIZES) - 1)]],
        "configs": [{"config_name": "default", "data_files": files}],
        "dataset_info": {"features": [_feature(field) for field in schemas(outcome.plan)["train"]]},
    }


def _hub_licence(name: str) -> str:
    short = re.sub(r"-only$|-or-later$|(?<=odc-by)-1\.0|(?<=odbl|pddl)-1\.0", "", name.lower())
    return "unknown" if name in ("", UNKNOWN) else short if _HUB_LICENCES.fullmatch(short) else "other"


def _feature(field: pa.Field) -> dict[str, Any]:
    if pa.types.is_struct(field.type):
        return {"name": field.name, "struct": [_feature(inner) for inner in field.type]}
    return {"name": field.name, "dtype": _DTYPES.get(str(field.type), str(field.type))}


def _source(name: str, facts: SourceFacts, stages: list[StageCount]) -> str:
    options = {step.label: _options(step.options) for step in facts.steps}
    rows = [
        [s.stage, f"{s.entered:,}", f"{s.kept:,}", wording.percent(1 - s.removed / max(s.entered + s.created, 1)),
         options.get(s.stage, ""), s.notes]
        for s in stages
    ]  # fmt: skip
    stated = _listed({licence or "not stated": count for licence, count in facts.licences.items()}) or "none kept"
    dates = f" The documents that state a date span {facts.dates[0]} to {facts.dates[1]}." if facts.dates else ""
    table = _table([["Stage", "In", "Kept", "Pass rate", "Options", "Notes"], *rows])
    return f"### {_plain(name)}\n\nLicence: {_plain(stated)}.{dates}\n\n{table}"


def _options(options: dict[str, Any]) -> str:
    written = {
        name: wording.as_in_a_recipe(value)
        for name, value in options.items()
        if value not in (None, [], {}) and name != "name" and (name, value) != ("drop", True)
    }
    return ", ".join(f"{name}: {wording.shortened(value, 200)}" for name, value in written.items())


def _waivers(recipe: Recipe) -> Iterator[str]:
    for item, reason in recipe.check.waive.items():
        yield f"The release check's item {item} is waived: {reason}"
    if recipe.check.over_training:
        yield "Over-training is declared: the stated model may pass over these tokens more than once."


def _limits(summary: Summary, findings: Findings) -> Iterator[str]:
    if unmasked := sources_missed_by(findings, "masking"):
        yield f"Personal data was not masked in {', '.join(unmasked)}."
    if len(unmasked) < len(findings.survey.sources):
        yield "Masking covers only the kinds of personal data in the pii stage's options, and misses some of those."
    if not findings.leaks:
        yield "It was not checked against any benchmark."
    elif unchecked := sources_missed_by(findings, "decontamination"):
        yield f"Benchmark items were not looked for in {', '.join(unchecked)}."
    if too_short := sum(found["too_short"] for found in findings.leaks.values()):
        yield f"{too_short:,} benchmark items were too short to look for."
    yield "Licences are as the recipe or the documents state them."
    hits = [hit for hit in findings.survey.hits if hit.by != "length"]
    for hit in hits[:_MOST_HITS]:
        shares = wording.percent(hit.share), wording.percent(hit.others_share)
        yield f"{hit.stage} removed about {shares[0]} of the {hit.by} {hit.group}, against {shares[1]} of the rest."
    if hits[_MOST_HITS:]:
        yield "Filters also removed unusually much of other groups. The run's report lists them."
    yield from (f"{file} was damaged: {cause}." for file, cause in summary.damaged.items())


def _listed(counts: dict[str, int]) -> str:
    ordered = Counter(counts).most_common()
    more = f", and {len(ordered) - _MOST_NAMED:,} more" if ordered[_MOST_NAMED:] else ""
    return ", ".join(f"{name} ({count:,})" for name, count in ordered[:_MOST_NAMED]) + more


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(map(_plain, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def _plain(text: str) -> str:
    """Return the text on one line, escaped so that Markdown shows it as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|^[#+=-]", r"\\\g<0>", " ".join(text.split()))
