"""Reads a Jupyter notebook as Markdown, with its code fenced, and without images or long outputs."""

import json
import re
from typing import Any

import msgspec

from corpusmill.formats.chunks import Unread
from corpusmill.formats.documents import Documents
from corpusmill.formats.reader import Reader
from corpusmill.formats.stream import to_text
from corpusmill.text.markdown import Layout, fenced, heading

LONGEST_OUTPUT, MOST_OUTPUT_LINES = 1000, 20  # for all the outputs of a cell
_EMBEDDED_IMAGE = re.compile(
    r"!\[[^\[\]]*+\]\((?:data|attachment):[^()]*+\)|<img\b(?=[^<>]*?\bsrc=[\"']?(?:data|attachment):)[^<>]*+>"
)
_DATA_URL = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# What Python prints in place of a figure, a widget or any other object that has no text of its own.
_PLACEHOLDER = re.compile(r"\[?<[A-Za-z_][^\n]*>[,\]]?\s*")
_LAUNCHER, _LONGEST_BUTTON = re.compile(r"//(?:colab\.research\.google\.com|mybinder\.org)/"), 2000
_LINK, _MARKUP = re.compile(r"(?s)<a\b.*?</a>|\[!\[[^\]]*\]\([^)]*\)\]\([^)]*\)"), re.compile(r"<[^<>]*>")
_PICTURES = ("image/", "application/vnd.jupyter.widget")
_Lines = str | list[str] | None


class _Output(msgspec.Struct, gc=False):
    """An output is what a cell printed, evaluated to or raised. Its data stays unparsed, as most of it is pictures."""

    output_type: str | None = None
    name: str | None = None
    stream: str | None = None  # the name in format 3
    text: _Lines = None
    data: dict[str, msgspec.Raw] | None = None
    ename: str | None = None
    evalue: str | None = None


class _Cell(msgspec.Struct, gc=False):
    cell_type: str
    source: _Lines = None
    outputs: list[_Output] | None = None
    input: _Lines = None  # This and the following belong to format 3.
    language: str | None = None
    level: int = 1


class _Metadata(msgspec.Struct):
    kernelspec: dict[str, Any] | None = None
    language_info: dict[str, Any] | None = None


class _Notebook(msgspec.Struct):
    """A notebook in format 4 has cells. One in format 3 has worksheets, which have cells."""

    cells: list[_Cell] | None = None
    worksheets: "list[_Notebook] | None" = None
    metadata: _Metadata | None = None


_decode_notebook, _decode_lines = msgspec.json.Decoder(_Notebook).decode, msgspec.json.Decoder(_Lines).decode


class NotebookReader(Reader):
    """Reads a notebook as one document."""

    name, extensions, whole_file, text_share = "notebook", ("ipynb",), True, 0.2

    def parse_file(self, content: bytes, documents: Documents) -> None:
        documents.add(1, read_notebook(content, self.options.encoding, self.options.layout))


def read_notebook(content: bytes, encoding: str | None, layout: Layout) -> str:
    """Return the text of a notebook in format 3 or 4, or raise Unread."""
    try:
        notebook = _parsed(content, encoding)
        if notebook.cells is None and notebook.worksheets is None:
            raise msgspec.ValidationError('it has no "cells"')
        about = notebook.metadata or _Metadata()
        named = (about.kernelspec or {}).get("language") or (about.language_info or {}).get("name")
        cells = notebook.cells or [cell for sheet in notebook.worksheets or () for cell in sheet.cells or ()]
        return "\n\n".join(filter(None, _blocks(cells, str(named or "python").lower(), layout)))
    except msgspec.ValidationError as error:
        raise Unread("bad_record", f"it is not a Jupyter notebook ({error})") from None
    except (ValueError, RecursionError) as error:
        raise Unread("bad_json", error) from None


def _parsed(content: bytes, encoding: str | None) -> _Notebook:
    try:
        return _decode_notebook(content)
    except ValueError:  # It has a byte order mark, another encoding, or a NaN in an output.
        return _decode_notebook(msgspec.json.encode(json.loads(to_text(content, encoding))))


def _blocks(cells: list[_Cell], language: str, layout: Layout) -> list[str]:
    """Return each cell's source, and its output if that is short."""
    blocks = []
    for cell in cells:
        if ";base64," in (source := _joined(cell.source or cell.input)):
            source = _DATA_URL.sub("…", source)
        if cell.cell_type == "code":
            blocks.append(_code(source, cell.language or language, layout))
            output = cell.outputs and "\n".join(filter(None, map(_output_text, cell.outputs)))
            if output and len(output) <= LONGEST_OUTPUT and output.count("\n") < MOST_OUTPUT_LINES:
                blocks.append(_code(output, "output", layout))
        elif cell.cell_type == "heading" and source and layout == "markdown":
            blocks.append(heading(source, cell.level))
        elif not _is_launch_button(source):
            may_embed = "data:" in source or "attachment:" in source
            blocks.append((_EMBEDDED_IMAGE.sub("", source) if may_embed else source).strip("\n").rstrip())
    return blocks


def _is_launch_button(source: str) -> bool:
    """Return whether a cell is only a badge such as "Open in Colab"."""
    if len(source) > _LONGEST_BUTTON or not _LAUNCHER.search(source) or not ("<img" in source or "![" in source):
        return False
    return not _MARKUP.sub("", _LINK.sub("", source)).strip()


def _code(text: str, language: str, layout: Layout) -> str:
    text = text.rstrip().lstrip("\n")
    return fenced(text, language) if text and layout == "markdown" else text


def _output_text(output: _Output) -> str:
    """Return what a cell printed or evaluated to, leaving out warnings, progress bars and stand-ins for pictures."""
    if output.evalue is not None:
        return f"{output.ename}: {_COLOURS.sub('', output.evalue)}"
    if "stderr" in (output.name, output.stream):
        return ""
    lines = output.text
    for kind, value in output.data.items() if output.data else ():
        if kind.startswith(_PICTURES):
            return ""
        if kind == "text/plain":
            lines = lines or _decode_lines(value)
    text = _joined(lines)
    if "\r" in text or "\b" in text or (output.output_type != "stream" and _PLACEHOLDER.fullmatch(text)):
        return ""
    return (_COLOURS.sub("", text) if "\x1b" in text else text).rstrip()


def _joined(lines: _Lines) -> str:
    text = "".join(lines) if isinstance(lines, list) else lines or ""
    return text.replace("\r\n", "\n") if "\r" in text else text
