"""Converts HTML that has no furniture, such as a book's chapter or a forum post, to text."""

from collections.abc import Sequence

import pyarrow as pa

from corpusmill.text.buffers import TEXT
from corpusmill.text.html.constants import DEEPEST, MOST_TAGS
from corpusmill.text.html.render import whole_texts
from corpusmill.text.html.slim import slim_in_slices
from corpusmill.text.markdown import Layout


def html_texts(pages: Sequence[str], layout: Layout) -> list[str | None]:
    """Return all the text of each page, or None for a page that has too many tags or nests them too deep."""
    texts: list[str | None] = []
    for _, some, slimmed in slim_in_slices(pa.array(pages, TEXT)) if pages else ():
        is_large = (slimmed.facts["nesting"] > DEEPEST) | (slimmed.facts["tags"] > MOST_TAGS)
        if is_large.any():
            others = iter(html_texts(some.filter(~is_large).to_pylist(), layout))
            texts += [None if large else next(others) for large in is_large]
        else:
            texts += [text or "" for text in whole_texts(slimmed, layout).to_pylist()]
    return texts
