"""Defines `clean_code`, the stage that finds each source file's language and licence."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from corpusmill.formats.chunks import Unread
from corpusmill.formats.notebooks import read_notebook
from corpusmill.stages.base import Columns, Outputs, Transform
from corpusmill.stages.batch import Batch
from corpusmill.stages.metadata import decoded, with_fields
from corpusmill.text.buffers import TEXT, edit_rows, heads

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
    ".jsonl": "JSON", ".ipynb": "Jupyter Notebook",
}  # fmt: skip
# Languages and file names that Pygments lacks. Where it does list one, its name for the language wins.
_MORE = {
    "Svelte": ".svelte", "Vue": ".vue", "Astro": ".astro", "MDX": ".mdx", "Marko": ".marko", "Riot": ".riot",
    "GLSL": ".glsl .vert .frag .geom .comp .tesc .tese .vsh .fsh .vs .glslv .glslf .rgen .rchit .rmiss .shd",
    "HLSL": ".hlsl .hlsli .fx .fxh .cginc .compute .usf .ush", "ShaderLab": ".shader", "Metal": ".metal",
    "WGSL": ".wgsl", "Slang": ".slang", "Godot Shader": ".gdshader", "Open Shading Language": ".osl",
    "JavaScript": ".cjs .mjs .es6 .gs .jsx .gjs", "TypeScript": ".cts .mts .tsx .gts .ets", "Python": ".pyi .gyp .gypi",
    "C++": ".inl .ipp .tcc .txx .ixx .cppm", "C#": ".csx .cake", "F#": ".fsx", "Razor": ".cshtml .razor .vbhtml",
    "Ruby": ".ru .podspec .jbuilder podfile fastfile brewfile", "ERB": ".erb", "PHP": ".php3 .php4 .php5 .ctp",
    "Scala": ".sbt", "Groovy": "jenkinsfile", "Clojure": ".cljc .edn .bb", "Erlang": ".yrl .xrl", "HEEx": ".heex",
    "Perl": ".cgi .psgi", "R Markdown": ".rmd", "Quarto": ".qmd", "AsciiDoc": ".adoc .asciidoc", "Org": ".org",
    "Lua": ".rockspec", "Fortran": ".f77 .f95 .f08 .for .fpp", "VBA": ".vba .frm", "PowerShell": ".psd1",
    "SQL": ".ddl .pgsql .psql .plsql .pks .pkb .hql", "Stylus": ".styl", "PostCSS": ".pcss .postcss", "Pug": ".pug",
    "EJS": ".ejs", "Handlebars": ".hbs .handlebars", "Mustache": ".mustache", "Nunjucks": ".njk", "Twig": ".twig",
    "Jinja": ".j2 .jinja .jinja2", "FreeMarker": ".ftl .ftlh", "Go Template": ".gotmpl .gohtml .tmpl",
    "GraphQL": ".graphql .gql .graphqls", "Prisma": ".prisma", "FlatBuffers": ".fbs", "Avro IDL": ".avdl",
    "Terraform": ".tfvars", "Bicep": ".bicep", "Nickel": ".ncl", "Dhall": ".dhall", "CUE": ".cue", "Templ": ".templ",
    "KDL": ".kdl", "JSON": ".jsonc .json5", "Starlark": ".star .bazel tiltfile", "GN": ".gn .gni", "Ninja": ".ninja",
    "Just": "justfile .just", "Docker": ".dockerfile containerfile", "M4": ".m4 configure.ac", "Nextflow": ".nf",
    "Snakemake": "snakefile .smk", "WDL": ".wdl", "Yacc": ".y .yy", "Lex": ".l .lex", "Tree-sitter Query": ".tsq",
    "Mojo": ".mojo", "Odin": ".odin", "Gleam": ".gleam", "Roc": ".roc", "Hare": ".ha", "Janet": ".janet", "Jai": ".jai",
    "Move": ".move", "Cairo": ".cairo", "Vyper": ".vy", "Circom": ".circom", "Noir": ".nr", "Ballerina": ".bal",
    "PureScript": ".purs", "ReScript": ".res .resi", "Hack": ".hack .hhi", "Apex": ".trigger .apex",
    "Nushell": ".nu", "Bash": ".bats .command", "Dafny": ".dfy", "TLA+": ".tla", "Q#": ".qs", "Processing": ".pde",
    "GameMaker Language": ".gml", "Ren'Py": ".rpy", "Squirrel": ".nut", "Wren": ".wren", "OpenCL": ".opencl",
    "MLIR": ".mlir", "SystemVerilog": ".vh", "Robot Framework": ".resource", "Rego": ".rego", "CodeQL": ".ql .qll",
}  # fmt: skip
_STEMS = ("dockerfile", "containerfile", "makefile", "jenkinsfile")  # as in Dockerfile.dev


class CleanCode(Transform):
    """Put each file's programming language in its metadata, and find its licence.

    The licence comes from the file's SPDX header, or else from the nearest licence file or The Stack's columns. The
    text is not changed, except that a Jupyter notebook in raw JSON becomes Markdown.
    """

    title = "clean_code"
    uses = Columns(reads=("text", "metadata"), edits=("text", "license", "metadata"), labels=("programming_language",))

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
        is_notebook = np.array([(language or "").lower() == "jupyter notebook" for language in languages], bool)
        texts = edit_rows(batch["text"], is_notebook, _as_markdown)
        return {"text": texts} | {name: pa.array(values, TEXT) for name, values in outputs.items()}


def _as_markdown(notebook: str) -> str:
    """Return a notebook from a table's column as Markdown. One from a file has been converted by its reader."""
    with suppress(Unread):
        return read_notebook(notebook.encode(), "utf-8", "markdown") or notebook
    return notebook


def path_of(fields: dict[str, Any]) -> str:
    return str(_first(fields, _PATH_FIELDS) or "")


def language_of(fields: dict[str, Any], path: str, head: str) -> str | None:
    if isinstance(known := _first(fields, _LANGUAGE_FIELDS), str):
        return known
    name, table = path.rpartition("/")[2].lower(), _by_name()
    interpreter = _INTERPRETER.match(head)
    by_extension = table.get(name[name.rfind(".") :]) if "." in name else None
    by_stem = table.get(stem) if (stem := name.partition(".")[0]) in _STEMS else None
    return table.get(name) or by_extension or by_stem or (interpreter and _INTERPRETERS.get(interpreter[1]))


def _first(fields: dict[str, Any], names: tuple[str, ...]) -> Any:
    for name in names:
        if (value := fields.get(name)) and isinstance(value, str | list):
            return value
    return None


@cache
def _by_name() -> dict[str, str]:
    """Return a map from file names and extensions to languages."""
    from pygments.lexers import get_all_lexers

    # Of two claims the shorter name wins, which is the plain language and not a template dialect of it.
    lexers = sorted(get_all_lexers(plugins=False), key=lambda lexer: (-len(lexer[0]), lexer[0]))
    listed = {pattern.lower().removeprefix("*"): name for name, _, patterns, _ in lexers for pattern in patterns}
    return {pattern: name for name, patterns in _MORE.items() for pattern in patterns.split()} | listed | _USUAL
