"""Papers."""

import re
from typing import Any

from corpusmill.stages.base import Columns
from corpusmill.stages.metadata import with_fields
from corpusmill.stages.row_by_row import RowByRow
from corpusmill.text.documents.latex import clean_paper

_IS_LATEX = re.compile(r"\\(?:document(?:class|style)|begin\{|(?:sub)?section|chapter|newcommand|def\\)")
_REFERENCES = re.compile(r"\n(?:\d+\.? )?(?:References|REFERENCES|Bibliography|참고 ?문헌)[ \t]*\n")
_APPENDIX = re.compile(r"\n(?:Appendi(?:x|ces)|APPENDIX|부록)\b")


class CleanLatex(RowByRow):
    """Expand simple macros, and remove comments, the preamble and the bibliography. Title, abstract and maths stay.

    A text that is not LaTeX, such as a PDF's, loses only its list of references.
    """

    title = "clean_latex"
    uses = Columns(reads=("text", "metadata"), edits=("text", "metadata"))

    def clean(self, text: str, metadata: dict[str, Any]) -> dict[str, Any]:
        if _IS_LATEX.search(text):
            paper = clean_paper(text)
            return {"text": paper.text, "metadata": with_fields(metadata, title=paper.title)}
        if references := _REFERENCES.search(text, len(text) // 3):
            appendix = _APPENDIX.search(text, references.end())
            return {"text": text[: references.start()] + (text[appendix.start() :] if appendix else "")}
        return {}
