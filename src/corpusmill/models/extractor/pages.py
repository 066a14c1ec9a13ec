"""Takes pages from HTML to their main text and metadata."""

import re
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from corpusmill.models.extractor.model import Extractor, main_text
from corpusmill.models.extractor.peer import trafilatura_main_text
from corpusmill.text.buffers import each_bytes
from corpusmill.text.html.cut import cut_into_blocks
from corpusmill.text.html.linked_data import with_stated_articles
from corpusmill.text.html.rights import rights_of
from corpusmill.text.html.slim import slim_in_slices
from corpusmill.text.markdown import Layout

# Feeds, site maps and PDFs, which servers and file names often call HTML.
_OTHER_FORMAT = re.compile(
    rb"(?s)(?:\xEF\xBB\xBF|\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE r[^>]*>)*+"
    rb"(?:<(?:rss|feed|rdf:RDF|urlset|sitemapindex)[\s>]|%PDF-)",
)
_FORMAT_READ = 1024  # bytes


class ExtractedPages(NamedTuple):
    """Holds the main text, the new metadata and the measures of each page."""

    texts: pa.Array
    fields: list[dict[str, Any]]
    measures: np.ndarray  # three rows: the depth of nesting, the number of tags, and whether it is not HTML at all


def extract_pages(html: pa.Array, model: Path | None, recall: float, layout: Layout) -> ExtractedPages:
    """Extract one or more pages with the model in a file. With no model, trafilatura chooses the main text."""
    texts, fields, measures = [], [], np.zeros((3, len(html)), np.int64)
    for start, pages, slimmed in slim_in_slices(html):
        other_format = [bool(_OTHER_FORMAT.match(page[:_FORMAT_READ])) for page in each_bytes(pages)]
        measures[:, start : start + len(pages)] = slimmed.facts["nesting"], slimmed.facts["tags"], other_format
        blocks = cut_into_blocks(slimmed)
        if model is None:
            texts.append(trafilatura_main_text(pages, blocks, layout))
        else:
            probabilities = _loaded(model, model.stat().st_ctime_ns).probabilities(blocks)
            texts.append(with_stated_articles(main_text(blocks, probabilities, recall, layout), blocks, layout))
        fields += [
            {"title": title} | rights for title, rights in zip(slimmed.titles, rights_of(pages, slimmed), strict=True)
        ]
    return ExtractedPages(pa.concat_arrays(texts), fields, measures)


@lru_cache(4)
def _loaded(path: Path, changed: int) -> Extractor:
    return Extractor.load(path)
