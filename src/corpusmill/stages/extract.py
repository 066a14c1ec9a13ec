"""Main text from HTML."""

from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Columns, Limit, Outputs, Transform
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT, matches, overlay, scatter, to_mask
from corpusmill.text.markup import nesting_and_attributes

# A parser's time grows with the square of either, or worse: 60,000 nested tags took 41 s.
DEEPEST_NESTING = 1500
MOST_ATTRIBUTES = 2000

_OPENS_WITH_TAG = r"(?i)^[\s\x{FEFF}]*(?:<!doctype html|<\?xml|<!--|<[a-z][a-z0-9]*[\s/>])"
_HAS_STRUCTURE = r"(?i)<(?:html|body|br)[\s/>]|<p>|</(?:p|div|h[1-6]|li|td|article|section|span|a|pre)>"
_CLOSES_PAGE = r"(?i)</(?:html|body)>\s*$"


class Extract(Transform):
    """Take the main text out of HTML. Plain text and code pass through."""

    title = "extract"
    uses = Columns(reads=("text", "markup", "kind"), edits=("text", "markup"), measures=("nesting", "attributes"))
    replaces_text = True

    html: Literal["auto", "always"] = Field(
        "auto", description="auto: crawled pages, HTML files, and fields that open with a tag. always: every text."
    )

    def compute(self, batch: Batch) -> Outputs:
        texts = batch["text"]
        is_page = to_mask(batch["markup"]) | (self.html == "always")
        is_page |= matches(texts, _CLOSES_PAGE) & ~matches(batch["kind"], "^code$")
        tagged = ~is_page & matches(texts, _OPENS_WITH_TAG) & ~matches(batch["kind"], "^code$")
        is_page[tagged] = matches(texts.filter(tagged), _HAS_STRUCTURE)

        rows = np.flatnonzero(is_page)
        pages = texts if is_page.all() else texts.take(rows)
        shape = np.zeros((len(texts), 2), np.int64)
        shape[rows] = nesting_and_attributes(pages)
        parsable = (shape[rows, 0] <= DEEPEST_NESTING) & (shape[rows, 1] <= MOST_ATTRIBUTES)
        extracted = [_main_text(page.as_py()) if safe else "" for page, safe in zip(pages, parsable, strict=True)]
        return {
            "text": overlay(scatter(pa.array(extracted, TEXT), rows, len(texts)), texts),
            "markup": np.zeros(len(texts), bool),
            "nesting": shape[:, 0],
            "attributes": shape[:, 1],
        }

    def limits(self) -> list[Limit]:
        return [
            Limit("nesting", at_most=DEEPEST_NESTING, reason="nested_too_deep"),
            Limit("attributes", at_most=MOST_ATTRIBUTES, reason="too_many_attributes"),
        ]


def _main_text(page: str) -> str:
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.html import HTMLTree

    tree = HTMLTree.parse(page)
    # Some layouts hide everything from the main-content rules. The quality rules then judge the whole page.
    return (
        extract_plain_text(tree, main_content=True, alt_texts=False).strip()
        or extract_plain_text(tree, alt_texts=False).strip()
    )
