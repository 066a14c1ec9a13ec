"""Wiki pages."""

import re
from typing import Any

import numpy as np

from corpusmill.stages.base import Columns, Limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.row_by_row import RowByRow
from corpusmill.text.buffers import matches
from corpusmill.text.documents.wikitext import ANY_MARKUP, clean_wikitext

_REDIRECT = re.compile(
    r"\s{0,9}#(?:redirect|넘겨주기|転送|重定向|weiterleitung|redirection|redirección|перенаправление)", re.I
)
# For WikiExtractor's records, which have no namespace number
_NAMESPACE = re.compile(
    r"(?:Wikipedia|Template|Category|File|Help|Portal|Draft|Module|MediaWiki|User|Talk|\w+ talk"
    r"|위키백과|틀|분류|파일|도움말|포털|초안|모듈|미디어위키|사용자|\w*토론):\S"
)


class CleanWiki(RowByRow):
    """Strip MediaWiki markup and reference sections, keeping maths. Drop redirects and pages that are no articles."""

    title = "clean_wiki"
    uses = Columns(reads=("text", "metadata"), edits=("text",), measures=("redirect", "other_namespace"))

    def suspects(self, batch: Batch) -> np.ndarray:
        return matches(batch["text"], ANY_MARKUP) | matches(batch["metadata"], '"title"')

    def clean(self, text: str, metadata: dict[str, Any]) -> dict[str, Any]:
        title = str(metadata.get("title") or "")
        if _REDIRECT.match(text):
            return {"redirect": 1}
        if _NAMESPACE.match(title):
            return {"other_namespace": 1}
        return {"text": cleaned if (cleaned := clean_wikitext(text, title)) != text else None}

    def limits(self) -> list[Limit]:
        return [Limit(measure, measure, at_most=0) for measure in self.uses.measures]
