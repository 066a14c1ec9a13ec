"""Writes labels as a file that `train classifier` reads."""

import hashlib
from pathlib import Path

import msgspec

from corpusmill.audit.published import Published
from corpusmill.audit.review.figures import share_of
from corpusmill.audit.review.labels import Labelled
from corpusmill.errors import RecipeError
from corpusmill.formats.spreadsheets import csv_text, write_csv
from corpusmill.replacing import replacing

_FIELDS = ("id", "text", "label", "kept", "reviewers")
_LONGEST_ROW = 1 << 20


def export(run: Published, labelled: Labelled, path: Path) -> int:
    """Write each document with its reviewers' majority, leaving out ties, and return how many were written."""
    if path.suffix not in (".jsonl", ".csv"):
        raise RecipeError(f"--export {path}: the name should end in .jsonl or .csv.")
    if not labelled:
        raise RecipeError("there are no labels to export. Label some documents first, with corpusmill review.")
    rows = [
        (document.id, document.text, "good" if good > 0.5 else "bad", document.kept, len(verdicts))
        for document, verdicts in labelled.items()
        if (good := share_of("good", verdicts)) != 0.5
    ]
    if not rows:
        raise RecipeError("the reviewers are tied on every document. Export one reviewer's labels, with --reviewer.")
    try:
        if path.exists() and (not _is_an_export(path) or _is_an_input(run, path)):
            raise RecipeError(f"--export {path}: that would overwrite other data. Choose another name.")
        with replacing(path) as unfinished:
            if path.suffix == ".jsonl":
                records = (dict(zip(_FIELDS, row, strict=True)) for row in rows)
                unfinished.write_bytes(msgspec.json.Encoder().encode_lines(records))
            else:
                write_csv(unfinished, [_FIELDS, *rows], quote_all=True)
    except OSError as error:
        raise RecipeError(f"--export {path}: it cannot be written ({error.strerror}).") from None
    return len(rows)


def _is_an_export(path: Path) -> bool:
    """Return whether a file is empty, or starts as an export does."""
    with path.open("rb") as file:
        line = file.readline(_LONGEST_ROW)
    if not line or line == csv_text([_FIELDS], quote_all=True).encode("utf-8-sig"):
        return True
    try:
        return tuple(msgspec.json.decode(line, type=dict)) == _FIELDS
    except ValueError:
        return False


def _is_an_input(run: Published, path: Path) -> bool:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return any(each["sha256"] == sha256 for each in run.manifest.get("inputs", ()))
