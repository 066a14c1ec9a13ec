"""Pages to train on: with gold text, or with what two other extractors agree on."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from selectolax.lexbor import LexborHTMLParser

from corpusmill.errors import RecipeError
from corpusmill.formats import readers
from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.inputs import input_files
from corpusmill.formats.stream import Stream
from corpusmill.models.extractor.scoring import word_f1

AGREEMENT = 0.8  # word F1 between the two teachers


@dataclass(frozen=True)
class Example:
    html: str
    gold: str | None
    site: str


def read_examples(paths: Sequence[str], html_field: str = "html", text_field: str = "text") -> Iterator[Example]:
    options = ReadOptions(text_field=html_field)
    files = input_files(paths, Path(), options)
    for file in files:
        with closing(Stream(file)) as stream:
            for chunk in readers.split(stream, options):
                for row in readers.parse([chunk], "", options).table().to_pylist():
                    if row["text"]:
                        gold = msgspec.json.decode(row["metadata"]).get(text_field)
                        yield Example(
                            row["text"], gold if isinstance(gold, str) else None, _site(row["url"]) or row["origin"]
                        )
            if stream.damage:
                raise RecipeError(f"{file.name} is damaged: {stream.damage}. Replace it, or leave it out.")


def _site(url: str | None) -> str:
    try:
        return (urlsplit(url or "").hostname or "").removeprefix("www.")
    except ValueError:
        return ""


def trafilatura_text(html: str) -> str:
    import trafilatura

    return trafilatura.extract(html, include_comments=False) or ""


def taught(example: Example) -> Example | None:
    """The page with trafilatura's text as gold, if Readability finds nearly the same."""
    from trafilatura import load_html
    from trafilatura.readability_lxml import Document

    text, tree = trafilatura_text(example.html), load_html(example.html)
    if not text or tree is None:
        return None
    other = LexborHTMLParser(Document(tree).summary()).text(separator=" ")
    return Example(example.html, text, example.site) if word_f1(other, text) >= AGREEMENT else None
