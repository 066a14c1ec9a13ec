"""Labels as a file that `train classifier` reads."""

from pathlib import Path

import msgspec

from corpusmill.audit.review.figures import share_of
from corpusmill.audit.review.labels import Labelled
from corpusmill.errors import RecipeError
from corpusmill.formats.spreadsheets import write_csv

_FIELDS = ("id", "text", "label", "kept", "reviewers")


def export(labelled: Labelled, path: Path) -> int:
    """Each document has its reviewers' majority, and ties are left out. Returns how many were written."""
    if path.suffix not in (".jsonl", ".csv"):
        raise RecipeError(f"--export {path}: the name should end in .jsonl or .csv.")
    rows = [
        (document.id, document.text, "good" if good > 0.5 else "bad", document.kept, len(verdicts))
        for document, verdicts in labelled.items()
        if (good := share_of("good", verdicts)) != 0.5
    ]
    if not rows:
        raise RecipeError("there are no labels to export. Give some first, with corpusmill review.")
    try:
        if path.suffix == ".jsonl":
            path.write_bytes(msgspec.json.Encoder().encode_lines(dict(zip(_FIELDS, row, strict=True)) for row in rows))
        else:
            write_csv(path, [_FIELDS, *rows], quote_all=True)
    except OSError as error:
        raise RecipeError(f"--export {path}: it cannot be written ({error.strerror}).") from None
    return len(rows)
