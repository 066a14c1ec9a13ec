"""Defines the stage that takes the main text out of HTML."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, ValidationInfo, field_validator

from corpusmill.errors import require_extra
from corpusmill.models.extractor.model import SHIPPED, Extractor, main_text
from corpusmill.models.extractor.peer import trafilatura_main_text
from corpusmill.stages.base import Columns, Limit, Outputs, Share, Transform
from corpusmill.stages.batch import Batch
from corpusmill.stages.metadata import decoded, with_fields
from corpusmill.text.buffers import TEXT, each_bytes, matches, overlay, scatter, to_mask
from corpusmill.text.html.cut import cut_into_blocks
from corpusmill.text.html.linked_data import with_stated_articles
from corpusmill.text.html.rights import rights_of
from corpusmill.text.html.slim import DEEPEST, MOST_TAGS, Slimmed, slim_in_slices
from corpusmill.text.markdown import Layout

_OPENS_WITH_TAG = r"(?i)^[\s\x{FEFF}]*(?:<!doctype html|<\?xml|<!--|<[a-z][a-z0-9]*[\s/>])"
_HAS_STRUCTURE = r"(?i)<(?:html|body|br)[\s/>]|<p>|</(?:p|div|h[1-6]|li|td|article|section|span|a|pre)>"
# Feeds, site maps and PDFs, which servers and file names often call HTML.
_OTHER_FORMAT = re.compile(
    rb"(?s)(?:\xEF\xBB\xBF|\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE r[^>]*>)*+"
    rb"(?:<(?:rss|feed|rdf:RDF|urlset|sitemapindex)[\s>]|%PDF-)",
)
_FORMAT_READ = 1024  # bytes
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
        extracted, found, shape = [pa.array([], TEXT)], [], np.zeros((3, len(texts)), np.int64)
        for start, pages, slimmed in slim_in_slices(texts if len(rows) == len(texts) else texts.take(rows)):
            other_format = [bool(_OTHER_FORMAT.match(page[:_FORMAT_READ])) for page in each_bytes(pages)]
            shape[:, rows[start : start + len(pages)]] = slimmed.facts["nesting"], slimmed.facts["tags"], other_format
            extracted.append(self._main_texts(pages, slimmed))
            found += [
                {"title": title} | rights
                for title, rights in zip(slimmed.titles, rights_of(pages, slimmed), strict=True)
            ]
        before = decoded(batch["metadata"].take(rows))
        metadata = [with_fields(fields, **added) for fields, added in zip(before, found, strict=True)]
        return {
            "text": overlay(scatter(pa.concat_arrays(extracted), rows, len(texts)), texts),
            "metadata": scatter(pa.array(metadata, TEXT), rows, len(texts)),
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

    def _main_texts(self, pages: pa.Array, slimmed: Slimmed) -> pa.Array:
        blocks, path = cut_into_blocks(slimmed), self.model or SHIPPED
        if self.method == "trafilatura":
            return trafilatura_main_text(pages, blocks, self.layout)
        probabilities = _loaded(path, path.stat().st_ctime_ns).probabilities(blocks)
        return with_stated_articles(main_text(blocks, probabilities, self.recall, self.layout), blocks, self.layout)


@lru_cache(4)
def _loaded(path: Path, changed: int) -> Extractor:
    return Extractor.load(path)
