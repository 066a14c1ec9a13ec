"""Defines the stage that cleans papers."""

import re
from typing import Any

from pydantic import Field

from corpusmill.stages.base import Columns
from corpusmill.stages.metadata import with_fields
from corpusmill.stages.row_by_row import RowByRow
from corpusmill.text.documents.latex import clean_paper
from corpusmill.text.markdown import Layout

# Environments such as `aligned` prove nothing, since Markdown's maths has them too.
_LATEX = re.compile(
    r"\\(?:document(?:class|style)\s*[\[{]|(?:(?:sub)*section|chapter)\*?\s*[\[{]|newcommand|def\s?\\|bye\b"
    r"|begin\{(?:document|abstract|itemize|enumerate|figure|table|theorem|lemma|proof|thebibliography))"
)
_FENCE = re.compile(r"^```.*", re.MULTILINE)
_REFERENCES = re.compile(
    r"^(?:(#+) )?(?:[\dIVX]+\.? )?(?:References(?: and Notes| Cited)?|Bibliography|(?:Literature|Works) Cited"
    r"|참 ?고 ?문 ?헌):?[ \t]*\n",
    re.MULTILINE | re.IGNORECASE,
)
_APPENDIX = r"(?:#+ )?(?:Appendi(?:x|ces)|APPENDI(?:X|CES)|부록)\b"
_FLOAT = re.compile(
    r"^(?:(?:\|.*\n?)+|(?:Fig(?:ure|\.)|FIG(?:URE|\.)|Table|TABLE|그림|표) ?[A-Z]?\d+[.:| ].*)", re.MULTILINE
)


class CleanLatex(RowByRow):
    """Turn LaTeX into readable text with TeX maths, without its comments, preamble, authors and bibliography.

    A text that is not LaTeX, such as a PDF's, loses only its list of references.
    """

    title = "clean_latex"
    uses = Columns(reads=("text", "metadata"), edits=("text", "metadata"))

    layout: Layout = Field(
        "markdown", description="`plain` omits Markdown's heading marks, code fences and table rules."
    )

    def clean(self, text: str, metadata: dict[str, Any]) -> dict[str, Any]:
        if _is_latex(text):
            paper = clean_paper(text, self.layout)
            return {"text": paper.text, "metadata": with_fields(metadata, title=paper.title)}
        if references := _REFERENCES.search(text, len(text) // 3):
            return {"text": _without_references(text, references)}
        return {}


def _is_latex(text: str) -> bool:
    """Return whether the text has a document's commands outside fenced code, where a text about LaTeX shows them."""
    return "\\" in text and any(map(_LATEX.search, _FENCE.split(text)[::2] if "```" in text else [text]))


def _without_references(text: str, title: re.Match[str]) -> str:
    """Cut from the list's title to an appendix or the next heading of its rank. Tables and captions inside it stay."""
    level = len(title[1]) if title[1] else 6
    end = re.compile(rf"^(?:{_APPENDIX}|#{{1,{level}}} )", re.MULTILINE).search(text, title.end())
    stop = end.start() if end else len(text)
    parts = text[: title.start()], *_FLOAT.findall(text, title.end(), stop), text[stop:]
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())
