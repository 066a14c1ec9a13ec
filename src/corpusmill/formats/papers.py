"""Reads LaTeX papers from .tex files and from arXiv's source archives, alone or in its bulk tars.

A paper becomes one document with its \\input files in place. Only files of the same paper are ever read.
"""

import posixpath
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from isal import isal_zlib

from corpusmill.errors import RecipeError
from corpusmill.formats import archives
from corpusmill.formats.chunks import LARGEST_DOCUMENT, Chunk, Unread, packed, unpacked
from corpusmill.formats.documents import Documents
from corpusmill.formats.files import Companions, InputFile, find_files
from corpusmill.formats.latex_files import Assembly, Files
from corpusmill.formats.reader import Reader
from corpusmill.formats.stream import Stream, base_name, read_whole, take_head

_CLASS = re.compile(rb"^[^%\n]{0,200}\\document(?:class|style)([^\n]{0,200})", re.MULTILINE)
_NOT_TEX = re.compile(r"\.(?:png|jpe?g|gif|e?ps|svg|pdf|bib|bst|cls|zip|mp4)$", re.IGNORECASE)
_ARXIV_NAME = re.compile(r"\d{4}\.?\d{3,5}(?:v\d+)?$")
_WHOLE_PAPER = re.compile(r"\d{7}\.(?:gz|pdf)$|\d{4}\.\d{4,5}(?:v\d+)?\.(?:gz|pdf)$")  # as named in the bulk tars


def with_parts(files: list[InputFile]) -> list[InputFile]:
    """Give each loose .tex file the .tex, .sty and .bbl files in its folder or below, which it may take in.

    They count whether or not the source lists them too.
    """
    loose = {file.url: file for file in files if _is_tex(file)}
    papers: dict[str, Companions] = {}  # by topmost folder, so that a part can find the file that takes it in
    found = {}
    for url, file in sorted(loose.items(), key=lambda item: item[1].name.count("/")):
        folder = posixpath.dirname(file.name)
        top = next((above for above in map(str, PurePosixPath(file.name).parents) if above in papers), None)
        if top is None:
            beside = [file._replace(name=posixpath.basename(file.name))]
            with suppress(RecipeError):  # a web server may not list its folders
                beside = find_files([posixpath.dirname(url)], Path(), follow_links=False)
            parts = [part._replace(name=posixpath.join(folder, part.name)) for part in beside if _is_part(part)]
            papers[top := folder or "."] = Companions(parts)
        found[url] = file._replace(companions=papers[top])
    return [found.get(file.url, file) for file in files]


def _is_tex(file: InputFile) -> bool:
    return file.name.lower().endswith(".tex") and not file.skip


def _is_part(file: InputFile) -> bool:
    return _is_tex(file) or file.name.endswith((".sty", ".bbl"))


def _is_main(content: bytes) -> bool:
    """Return whether a file is a whole document. Its class may be named in a file that it takes in."""
    if found := _CLASS.search(content):
        return b"{subfiles}" not in found[1] and b"{standalone}" not in found[1]
    return b"\n\\begin{document}" in content


class PaperReader(Reader):
    """Reads each paper as one document of LaTeX, or of text if it is a PDF."""

    name, follows_links = "paper", False

    def split(self, stream: Stream) -> Iterator[Chunk]:
        """Return the papers of a file in chunks that workers can parse."""
        return packed(stream.file.name, "paper", _records(stream))

    def parse(self, chunk: Chunk, documents: Documents) -> None:
        """Add each paper of a chunk to `documents`, or reject it with its reason."""
        for place, record in unpacked(chunk):
            try:
                if isinstance(record, str):
                    documents.add(place, record)
                elif isinstance(record, bytes):
                    from corpusmill.formats.pdf import add_pdf

                    add_pdf(documents, place, record)
                else:
                    documents.reject(place, *record)
            except Unread as unread:
                documents.reject(place, *unread.args)

    def format_of(self, file: InputFile, usual: str | None) -> str | None:
        name = base_name(file.name)
        is_packed = archives.is_archive(name) or _ARXIV_NAME.search(name) or (file.named and not usual)
        if name.endswith(".tex") or is_packed:
            return self.name
        return usual if usual in ("pdf", "jsonl", "json", "parquet") else None

    def with_companions(self, files: list[InputFile]) -> list[InputFile]:
        return with_parts(files)

    def can_be_cut(self, file: InputFile) -> bool:
        return archives.is_large_archive(file)


def _records(stream: Stream) -> Iterator[tuple[Any, Any]]:
    """Yield each record's position and content: a paper's source, a PDF's bytes, or a reason and detail."""
    file = stream.file
    if not _is_archive(read_whole(file, 512)):
        content = take_head(stream.blocks(), LARGEST_DOCUMENT + 1)[0]
        if not stream.damage:
            yield 1, _caught(_loose, file, content)
        return
    parts, size, number = dict[str, bytes](), 0, 0
    for number, (path, found, reason) in enumerate(archives.members(stream, _is_wanted), 1):
        if found is None:
            yield f"{number}:{path}", (reason, None)
        elif _WHOLE_PAPER.search(path):
            yield f"{number}:{path}", _caught(_packed_paper, found)
        elif (size := size + len(found)) <= LARGEST_DOCUMENT:
            parts[path] = found
    if parts or not number:
        yield 1, _caught(_paper, parts) if size <= LARGEST_DOCUMENT else ("too_large", None)


def _is_archive(head: bytes) -> bool:
    return head.startswith(b"PK\3\4") or head[257:262] == b"ustar"


def _is_wanted(path: str) -> bool:
    return bool(_WHOLE_PAPER.search(path) or not _NOT_TEX.search(path))


def _caught(read: Callable[..., Any], *arguments: Any) -> Any:
    """Return what `read` returns, or the reason and detail of its failure."""
    try:
        return read(*arguments)
    except Unread as unread:
        return unread.args
    except archives.Bomb:
        return "too_large", None
    except (*archives.BROKEN, isal_zlib.error) as error:  # type: ignore[misc]
        return "bad_record", str(error)


def _loose(file: InputFile, content: bytes) -> Any:
    if content.startswith(b"%PDF"):
        return content
    files: MutableMapping[str, Any] = {file.name: lambda: content}
    if companions := file.companions:
        if "files" not in companions.memo:
            companions.memo["files"] = {
                each.name: partial(read_whole, each, LARGEST_DOCUMENT) for each in companions.files
            }
        files = ChainMap(files, companions.memo["files"])
        if not _is_main(content):
            if "taken" not in companions.memo:
                companions.memo["taken"] = taken = set[str]()
                for name, read in files.items():
                    if name.lower().endswith(".tex") and _is_main(read()):
                        _caught(_assembled, files, name, taken)
            if file.name in companions.memo["taken"] and not file.named:
                raise Unread("part_of_a_paper", None)
    return _assembled(files, file.name, set())


def _packed_paper(content: bytes) -> Any:
    if content.startswith(b"\x1f\x8b"):
        unzipper = isal_zlib.decompressobj(31)
        content = unzipper.decompress(content, 2 * LARGEST_DOCUMENT)
        if not unzipper.eof:
            raise archives.Bomb if len(content) == 2 * LARGEST_DOCUMENT else EOFError("it is cut short")
    if not _is_archive(content):
        return content if content.startswith(b"%PDF") else _paper({"main.tex": content})
    found = archives.tar_members(iter([content]), len(content), lambda path: not _NOT_TEX.search(path))
    return _paper({path: part for path, part, _ in found if part})


def _paper(parts: dict[str, bytes]) -> str:
    """Return the source of the paper that an archive's files make up."""
    files = {path: partial(bytes, content) for path, content in parts.items()}
    tex = [path for path in parts if path.lower().endswith((".tex", ".ltx"))]
    mains = [path for path in tex or parts if _is_main(parts[path])] or tex
    if not mains:
        raise Unread("no_latex", "it has no .tex file")
    # Cover letters and templates come along with papers, but are shorter.
    sources = (_assembled(files, path, set()) for path in sorted(mains)[:20])
    return max(sources, key=lambda source: len(source.partition("\\begin{document}")[2] or source))


def _assembled(files: Files, main: str, taken: set[str]) -> str:
    return Assembly(files, main, taken).text()
