"""Defines `clean_wiki`, the stage that turns wiki pages into articles."""

import re
from typing import Any

import numpy as np
from pydantic import Field

from corpusmill.stages.base import Columns, Limit, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.row_by_row import RowByRow
from corpusmill.text.buffers import matches
from corpusmill.text.documents.wikitext.article import ANY_MARKUP, clean_wikitext
from corpusmill.text.markdown import Layout

_REDIRECT = re.compile(
    r"\s{0,9}#(?:redirect|넘겨주기|転送|重定向|weiterleitung|redirection|redirección|перенаправление)", re.I
)
# WikiExtractor's records have no namespace number, so the title has to tell.
_NAMESPACE = re.compile(
    r"(?:Wikipedia|Template|Category|File|Help|Portal|Draft|Module|MediaWiki|User|Talk|\w+ talk"
    r"|위키백과|틀|분류|파일|도움말|포털|초안|모듈|미디어위키|사용자|\w*토론):\S"
)


class CleanWiki(RowByRow):
    """Convert MediaWiki markup to text, without reference sections. Drop redirects and pages that are not articles."""

    title = "clean_wiki"
    uses = Columns(
        reads=("text", "metadata"), edits=("text",), measures=("redirect", "other_namespace", "disambiguation", "stub")
    )

    layout: Layout = Field("markdown", description="`plain` omits the Markdown syntax of headings, lists and tables.")
    drop_disambiguation: bool = limit(True, "Drop pages that only list the meanings of a name.")
    drop_stubs: bool = limit(False, "Drop articles that a template marks as stubs.")

    def suspects(self, batch: Batch) -> np.ndarray:
        return matches(batch["text"], ANY_MARKUP) | matches(batch["metadata"], '"title"')

    def clean(self, text: str, metadata: dict[str, Any]) -> dict[str, Any]:
        title, local_names = str(metadata.get("title") or ""), metadata.get("namespaces")
        if _REDIRECT.match(text):
            return {"redirect": 1}
        if _NAMESPACE.match(title):
            return {"other_namespace": 1}
        hidden = list(map(str, local_names.values())) if isinstance(local_names, dict) else []
        article = clean_wikitext(text, title, layout=self.layout, hidden_namespaces=hidden)
        return {
            "text": article.text if article.text != text else None,
            "disambiguation": 1 if article.is_disambiguation else None,
            "stub": 1 if article.is_stub else None,
        }

    def limits(self) -> list[Limit]:
        is_wanted = {"disambiguation": not self.drop_disambiguation, "stub": not self.drop_stubs}
        return [Limit(measure, measure, at_most=0) for measure in self.uses.measures if not is_wanted.get(measure)]
