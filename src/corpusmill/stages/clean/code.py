"""Labels source files."""

import re
from functools import cache
from typing import Any

import pyarrow as pa

from corpusmill.stages.base import Columns, Outputs, Transform
from corpusmill.stages.batch import Batch
from corpusmill.stages.metadata import decoded, with_fields
from corpusmill.text.buffers import TEXT, heads

# The Stack's columns, and ours
_PATH_FIELDS = ("path", "max_stars_repo_path", "file_path", "filename")
_LICENCE_FIELDS = ("license", "max_stars_repo_licenses", "detected_licenses", "licenses")
_LANGUAGE_FIELDS = ("programming_language", "lang", "language")
NAMES_A_FILE = f'"(?:{"|".join(_PATH_FIELDS + _LANGUAGE_FIELDS)})":'  # in the metadata's JSON
_SPDX = re.compile(r"SPDX-License-Identifier:[ \t]*(\(*[\w.+-]+\)*(?: (?:AND|OR|WITH) \(*[\w.+-]+\)*)*)")
_INTERPRETER = re.compile(r"#!(?:\S*/env(?: -S)? +|\S*/)([a-z]+)")
_INTERPRETERS = {
    "python": "Python",
    "bash": "Bash",
    "sh": "Bash",
    "zsh": "Bash",
    "node": "JavaScript",
    "perl": "Perl",
    "ruby": "Ruby",
}
# Where several languages claim an extension, the commonest.
_USUAL = {
    ".h": "C", ".c": "C", ".hh": "C++", ".m": "Objective-C", ".pl": "Perl", ".r": "R", ".s": "Assembly",
    ".asm": "Assembly", ".sql": "SQL", ".v": "Verilog", ".fs": "F#", ".sc": "Scala", ".html": "HTML", ".xml": "XML",
    ".svg": "XML", ".txt": "Text", ".inc": "Text", ".mod": "Text", "readme": "Text", ".tsv": "CSV", ".csv": "CSV",
    ".jsonl": "JSON", ".ipynb": "JSON",
}  # fmt: skip


class CleanCode(Transform):
    """Put each file's programming language in its metadata, and find its licence. The text stays as it is.

    The licence is that of the file's SPDX header, or else of the nearest licence file or The Stack's columns.
    """

    title = "clean_code"
    uses = Columns(reads=("text", "metadata"), edits=("license", "metadata"), labels=("programming_language",))

    def compute(self, batch: Batch) -> Outputs:
        licences, metadata, languages = [], [], []
        for head, fields in zip(heads(batch["text"], 2048), decoded(batch["metadata"]), strict=True):
            header, known = _SPDX.search(head), _first(fields, _LICENCE_FIELDS)
            licences.append(
                header[1] if header else " AND ".join(map(str, known)) if isinstance(known, list) else known
            )
            languages.append(language_of(fields, path_of(fields), head))
            metadata.append(with_fields(fields, programming_language=languages[-1]))
        outputs = {"license": licences, "metadata": metadata, "programming_language": languages}
        return {name: pa.array(values, TEXT) for name, values in outputs.items()}


def path_of(fields: dict[str, Any]) -> str:
    return str(_first(fields, _PATH_FIELDS) or "")


def language_of(fields: dict[str, Any], path: str, head: str) -> str | None:
    if isinstance(known := _first(fields, _LANGUAGE_FIELDS), str):
        return known
    name, table = path.rpartition("/")[2].lower(), _by_name()
    interpreter = _INTERPRETER.match(head)
    by_extension = table.get(name[name.rfind(".") :]) if "." in name else None
    return table.get(name) or by_extension or (interpreter and _INTERPRETERS.get(interpreter[1]))


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    for name in names:
        if (value := fields.get(name)) and isinstance(value, str | list):
            return value
    return None


@cache
def _by_name() -> dict[str, str]:
    """From file names and extensions to languages, as Pygments lists them."""
    from pygments.lexers import get_all_lexers

    # Of two claims the shorter name wins, which is the plain language and not a template dialect of it.
    lexers = sorted(get_all_lexers(plugins=False), key=lambda lexer: (-len(lexer[0]), lexer[0]))
    return {pattern.lower().removeprefix("*"): name for name, _, patterns, _ in lexers for pattern in patterns} | _USUAL
