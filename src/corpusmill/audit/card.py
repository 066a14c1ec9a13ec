"""The data card. Its header is what `datasets.load_dataset` reads."""

import re
from typing import Any

import pyarrow as pa
import yaml

from corpusmill.audit.summary import StageCount, Summary
from corpusmill.engine import tables
from corpusmill.engine.job import Outcome
from corpusmill.recipe.model import Recipe

_SIZES = (
    "n<1K",
    "1K<n<10K",
    "10K<n<100K",
    "100K<n<1M",
    "1M<n<10M",
    "10M<n<100M",
    "100M<n<1B",
    "1B<n<10B",
    "10B<n<100B",
)
_DTYPES = {"double": "float64"}


def data_card(recipe: Recipe, outcome: Outcome, summary: Summary) -> str:
    title = f"A corpus of {', '.join(recipe.sources)}"
    splits = ["train", "validation"] if summary.validation else ["train"]
    header = {
        "pretty_name": title,
        "language": [code for code in summary.languages if code != "und"],
        "task_categories": ["text-generation"],
        "size_categories": [_SIZES[min(max(len(str(summary.kept)) - 3, 0), len(_SIZES) - 1)]],
        "configs": [
            {
                "config_name": "default",
                "data_files": [{"split": split, "path": f"data/{split}/part-*"} for split in splits],
            }
        ],
        "dataset_info": {"features": [_feature(field) for field in tables.schemas(outcome.plan)["train"]]},
    }
    languages = ", ".join(f"{_plain(code)} {count:,}" for code, count in summary.languages.items())
    sections = [
        f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---",
        f"# {_plain(title)}",
        f"{summary.kept:,} documents with {summary.text_bytes:,} bytes of text, from {summary.read:,} records. "
        f"{summary.validation:,} are in the validation split. It was made with corpusmill; `manifest.json` has the "
        "recipe and the hashes of every input and output.",
        f"Documents by language: {languages or 'not labelled'}.",
        *(_source(name, recipe.sources[name].license, stages) for name, stages in summary.funnel.items()),
        "## Limits",
        "Masking, where a source has a `pii` stage, finds contact details, identity numbers and keys by pattern. "
        "Names and street addresses stay. Each licence is as the recipe stated it, and was not checked.",
        *(f"- {_plain(file)} was damaged: {_plain(cause)}." for file, cause in summary.damaged.items()),
    ]
    return "\n\n".join(sections) + "\n"


def _feature(field: pa.Field) -> dict[str, Any]:
    if pa.types.is_struct(field.type):
        return {"name": field.name, "struct": [_feature(inner) for inner in field.type]}
    return {"name": field.name, "dtype": _DTYPES.get(str(field.type), str(field.type))}


def _source(name: str, license: str | None, stages: list[StageCount]) -> str:
    rows = [f"| {_plain(s.stage)} | {s.entered:,} | {s.removed:,} | {s.kept:,} | {_plain(s.notes)} |" for s in stages]
    head = [f"## {_plain(name)}", "", f"Licence: {_plain(license or 'not stated')}.", ""]
    return "\n".join([*head, "| Stage | In | Removed | Kept | Notes |", "|---|--:|--:|--:|---|", *rows])


def _plain(text: str) -> str:
    """Users' names stay text in Markdown."""
    return re.sub(r"[\\`*\[\]<>|&]|(?<![^\W_])_", r"\\\g<0>", " ".join(text.split()))
