"""Expands lists of files, such as Common Crawl's warc.paths.gz."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from corpusmill.errors import RecipeError
from corpusmill.formats.files import CrawlArchive, InputFile, find_files
from corpusmill.formats.remote import COMMON_CRAWL, CRAWLS, is_remote, is_web, without_credentials
from corpusmill.formats.stream import Stream, to_text

_ARCHIVE = re.compile(rf"/{CRAWLS}.*\.(?:warc|wet|gz)$")
_NAME = re.compile(r"\.paths(\.gz)?$", re.IGNORECASE)


def expanded(paths: Sequence[str], base: Path) -> Iterator[str]:
    """Yield the paths, with each list replaced by the files that it names."""
    for path in paths:
        if _NAME.search(without_credentials(path)):
            yield from (url for file in find_files([path], base) for url in _named_in(file))
        else:
            yield path


def _named_in(file: InputFile) -> list[str]:
    with closing(Stream(file)) as stream:
        content = b"".join(stream.blocks())
    try:
        lines = [line.strip() for line in to_text(content).splitlines() if line.strip()]
    except UnicodeError:
        lines = []
    if stream.damage or not lines:
        raise RecipeError(f"{file.name} should list a file on each line, but {stream.damage or 'has none'}.")
    if is_remote(file.url) and (stray := next((line for line in lines if "://" in line), None)):
        # Else a server could have this machine read its own disk, or any address, into the corpus.
        raise RecipeError(
            f"{file.name} lists the full URL {without_credentials(stray)}, which only a local list may do. "
            "To trust it, download the list first."
        )
    root = _root(file.url.partition("?")[0] if is_remote(file.url) else file.url, lines[0])
    urls = (
        line if "://" in line or (os.path.isabs(line) and not is_remote(file.url)) else root + line for line in lines
    )
    return [CrawlArchive(url) if _is_crawl_archive(url) else url for url in urls]


def _is_crawl_archive(url: str) -> bool:
    return (is_web(url) or url.startswith("s3://")) and _ARCHIVE.search(url) is not None and "*" not in url


def _root(url: str, first: str) -> str:
    """Return where a list's paths start: above crawl-data/ for Common Crawl's, and otherwise beside the list."""
    folder = url.removeprefix("file://").rpartition("/")[0] + "/"
    if not first.startswith(CRAWLS):
        return folder
    root = folder.rpartition(CRAWLS)[0] or folder
    return root if is_remote(url) or os.path.exists(root + first) else COMMON_CRAWL
