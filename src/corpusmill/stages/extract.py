"""Defines the stage that takes the main text out of HTML."""

from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, ValidationInfo, field_validator

from corpusmill.errors import require_extra
from corpusmill.models.extractor import SHIPPED
from corpusmill.stages.base import Columns, Limit, Outputs, Share, Transform
from corpusmill.stages.batch import Batch
from corpusmill.stages.metadata import decoded, with_fields
from corpusmill.text.buffers import TEXT, matches, overlay, scatter, to_mask
from corpusmill.text.html.constants import DEEPEST, MOST_TAGS
from corpusmill.text.markdown import Layout

_OPENS_WITH_TAG = r"(?i)^[\s\x{FEFF}]*(?:<!doctype html|<\?xml|<!--|<[a-z][a-z0-9]*[\s/>])"
_HAS_STRUCTURE = r"(?i)<(?:html|body|br)[\s/>]|<p>|</(?:p|div|h[1-6]|li|td|article|section|span|a|pre)>"
_CLOSES_PAGE = r"(?i)</(?:html|body)>\s*$"


class Extract(Transform):
    """Extract the main text of HTML pages. Plain text and code pass through unchanged.

    The page's title, and any AI opt-out or Creative Commons licence that it states, are added to the metadata.
    """

    title = "extract"
    uses = Columns(
        reads=("text", "markup", "kind", "metadata"),
        edits=("text", "markup", "metadata"),
        measures=("nesting", "tags", "other_format"),
    )
    replaces_text = True

    recall: Share = Field(
        0.5, description="How much of a page to keep: 0 keeps only the most certain text, and 1 keeps everything."
    )
    layout: Layout = Field(
        "markdown", description="`markdown` marks headings and tables. `plain` omits those marks, and struck-out text."
    )
    model: Path | None = Field(
        None, description="A file from `corpusmill train extractor`. By default, the built-in model."
    )
    method: Literal["corpusmill", "trafilatura"] = Field(
        "corpusmill",
        description="What chooses the main text: `corpusmill`, or `trafilatura`, which needs the extra of that name.",
    )
    html: Literal["auto", "always"] = Field(
        "auto",
        description="Which texts are parsed as HTML. `auto`: crawled pages, HTML files, and fields that start with "
        "a tag. `always`: every text.",
    )

    @field_validator("model")
    @classmethod
    def _loads(cls, path: Path | None) -> Path | None:
        if path:
            from corpusmill.models.extractor.model import Extractor

            Extractor.load(path)
        return path

    @field_validator("method")
    @classmethod
    def _is_installed(cls, method: str, info: ValidationInfo) -> str:
        if method == "trafilatura":
            require_extra("trafilatura", "trafilatura")
            if info.data.get("model") or info.data.get("recall", 0.5) != 0.5:
                raise ValueError("is trafilatura, which does not use the options recall and model. Remove them")
        return method

    def source_files(self) -> list[Path]:
        return [] if self.method == "trafilatura" else [self.model or SHIPPED]

    def compute(self, batch: Batch) -> Outputs:
        texts, rows = batch["text"], np.flatnonzero(self._is_page(batch))
        added, shape = pa.nulls(len(texts), TEXT), np.zeros((3, len(texts)), np.int64)
        if len(rows):
            from corpusmill.models.extractor.pages import extract_pages

            model = None if self.method == "trafilatura" else self.model or SHIPPED
            pages = extract_pages(
                texts if len(rows) == len(texts) else texts.take(rows), model, self.recall, self.layout
            )
            before = decoded(batch["metadata"].take(rows))
            metadata = [with_fields(old, **new) for old, new in zip(before, pages.fields, strict=True)]
            texts = overlay(scatter(pages.texts, rows, len(texts)), texts)
            added, shape[:, rows] = scatter(pa.array(metadata, TEXT), rows, len(texts)), pages.measures
        return {
            "text": texts,
            "metadata": added,
            "markup": np.zeros(len(texts), bool),
            "nesting": shape[0],
            "tags": shape[1],
            "other_format": shape[2],
        }

    def limits(self) -> list[Limit]:
        return [
            Limit("other_format", at_most=0, reason="not_a_page"),
            Limit("nesting", at_most=DEEPEST, reason="nested_too_deep"),
            Limit("tags", at_most=MOST_TAGS, reason="too_many_tags"),
        ]

    def _is_page(self, batch: Batch) -> np.ndarray:
        texts, is_page = batch["text"], to_mask(batch["markup"]) | (self.html == "always")
        in_doubt = ~is_page & ~batch.is_code
        if in_doubt.any():
            tagged = in_doubt & matches(texts, _OPENS_WITH_TAG)
            is_page[tagged] = matches(texts.filter(tagged), _HAS_STRUCTURE)
            is_page |= in_doubt & matches(texts, _CLOSES_PAGE)
        return is_page
