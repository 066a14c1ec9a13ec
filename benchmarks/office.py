"""Times the readers of office files, subtitles, notebooks, Posts.xml and ZIP beside each one's library alone.

    pip install nbformat pysubs2 && python benchmarks/office.py [READER...]

Ours goes from the file on disk to a table of documents. The library alone only opens and parses the same file. Small
inputs are real files. Large ones repeat the content of those, except for HWP and HWPX, where they are the real files
over 150 kB. Figures are the least CPU time of several rounds, in which the two take turns.
"""

import io
import re
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import closing
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import nbformat
import pysubs2
import unhwp
from public_data import DATA, texts
from selectolax.lexbor import LexborHTMLParser

from corpusmill.formats import readers
from corpusmill.formats.documents import ReadOptions
from corpusmill.formats.files import InputFile, find_files
from corpusmill.formats.office.package import Package
from corpusmill.formats.stream import Stream

ROUNDS, LARGE_HWP = 9, 150_000
Files = dict[str, bytes]


def ours(files: list[InputFile]) -> int:
    """Read the files as a run does, and return the number of documents."""
    chunks, options = [], ReadOptions()
    for file in files:
        with closing(Stream(file)) as stream:
            chunks += readers.split(stream, options)
    return readers.parse(chunks, "source", options).table()["unread"].null_count


def unhwp_alone(path: Path) -> object:
    with unhwp.parse_bytes(path.read_bytes()) as document:
        return document.markdown


@cache
def text_parts(path: Path) -> list[str]:
    return list(Package(path.read_bytes()).parts)


def xml_alone(path: Path) -> object:
    with zipfile.ZipFile(path) as archive:
        return [ElementTree.fromstring(archive.read(part)).tag for part in text_parts(path)]


def pysubs2_alone(path: Path) -> object:
    return [event.plaintext for event in pysubs2.load(str(path))]


def json_alone(path: Path) -> object:
    return msgspec.json.decode(path.read_bytes())


def nbformat_alone(path: Path) -> object:
    return nbformat.reader.reads(path.read_text("utf-8"))  # without its validation


def posts_alone(path: Path) -> object:
    return [LexborHTMLParser(row.get("Body", "")).text() for _, row in ElementTree.iterparse(path)]


def zipfile_alone(path: Path) -> object:
    with zipfile.ZipFile(path) as archive:
        return [archive.read(member).decode() for member in archive.infolist()]


def real(pattern: str) -> Files:
    return {path.name: path.read_bytes() for path in sorted((DATA / "files").glob(pattern)) if "hwp3" not in path.name}


def by_size(files: Files) -> tuple[Files, Files]:
    small = {name: content for name, content in files.items() if len(content) < LARGE_HWP}
    return small, {name: content for name, content in files.items() if name not in small}


def zipped(members: Files) -> bytes:
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return sink.getvalue()


def unzipped(content: bytes) -> Files:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def long_docx(content: bytes) -> bytes:
    parts = unzipped(content)
    body = re.compile(rb"(?<=<w:body>).*(?=<w:sectPr)", re.DOTALL)
    return zipped(parts | {"word/document.xml": body.sub(lambda found: found[0] * 20, parts["word/document.xml"])})


def long_pptx(content: bytes) -> bytes:
    parts = unzipped(content)
    slides = [name for name in parts if name.startswith("ppt/slides/slide")] * 30
    kept = {name: part for name, part in parts.items() if not name.startswith(("ppt/slides/", "ppt/notesSlides/"))}
    ids = b"".join(b'<p:sldId r:id="s%d"/>' % k for k in range(len(slides)))
    links = b"".join(b'<Relationship Id="s%d" Target="slides/%d.xml"/>' % (k, k) for k in range(len(slides)))
    kept["ppt/presentation.xml"] = re.sub(rb"(<p:sldId [^>]*>)+", ids, parts["ppt/presentation.xml"])
    kept["ppt/_rels/presentation.xml.rels"] = b"<Relationships>%s</Relationships>" % links
    return zipped(kept | {f"ppt/slides/{k}.xml": parts[name] for k, name in enumerate(slides)})


def long_notebook(content: bytes) -> bytes:
    notebook = msgspec.json.decode(content)
    return msgspec.json.format(msgspec.json.encode(notebook | {"cells": notebook["cells"] * 20}), indent=1)


def long_posts(content: bytes) -> bytes:
    rows = b"\n".join(re.findall(rb"<row .*/>", content))
    copies = (re.sub(rb' (Id|ParentId|AcceptedAnswerId)="', rb' \1="%d' % k, rows) for k in range(100, 130))
    return b"<posts>%s</posts>" % b"\n".join(copies)


def and_longer(pattern: str, lengthen: Callable[[bytes], bytes]) -> tuple[Files, Files]:
    return (files := real(pattern)), {name: lengthen(content) for name, content in files.items()}


def zips() -> tuple[Files, Files]:
    """Return a ZIP of 5,000 tweets, and one of 20 files with 100 news articles each."""
    tweets, news = texts("toxicity/en_davidson")[:5000], texts("text/en_news")[:2000]
    small = {f"tweets/{k}.txt": text.encode() for k, text in enumerate(tweets)}
    large = {f"news/{k}.txt": "\n".join(news[k::20]).encode() for k in range(20)}
    return {"a.zip": zipped(small)}, {"a.zip": zipped(large)}


READERS: dict[str, tuple[Callable[[Path], object], Callable[[], tuple[Files, Files]]]] = {
    "hwp": (unhwp_alone, lambda: by_size(real("hwp/*.hwp"))),
    "hwpx": (xml_alone, lambda: by_size(real("hwp/*.hwpx"))),
    "docx": (xml_alone, lambda: and_longer("office/*.docx", long_docx)),
    "pptx": (xml_alone, lambda: and_longer("office/*.pptx", long_pptx)),
    "subtitles": (pysubs2_alone, lambda: and_longer("subtitles/*.[sv][rt]t", lambda content: (content + b"\n") * 10)),
    "nbformat": (nbformat_alone, lambda: and_longer("notebooks/*.ipynb", long_notebook)),
    "notebook": (json_alone, lambda: and_longer("notebooks/*.ipynb", long_notebook)),
    "stackexchange": (posts_alone, lambda: and_longer("stackexchange/Posts.xml", long_posts)),
    "archive": (zipfile_alone, zips),
}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def compare(alone: Callable[[Path], object], contents: Files) -> str:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in contents]
        for path in paths:
            path.write_bytes(contents[path.name])
        files = find_files([folder], Path())
        if ours(files) < len(files):
            raise SystemExit(f"Not all of {', '.join(contents)} could be read.")
        rounds = [
            (seconds(lambda: ours(files)), seconds(lambda: [alone(path) is None for path in paths]))
            for _ in range(ROUNDS)
        ]
    own, theirs = map(min, zip(*rounds, strict=True))
    return f"{1000 * own:7.1f} ms; library alone {1000 * theirs:7.1f} ms; {theirs / own:4.0%} of its speed"


def main(names: list[str]) -> None:
    for name in names or READERS:
        alone, make = READERS[name]
        for size, contents in zip(("small", "large"), make(), strict=True):
            print(f"{name:14}{size:6}{compare(alone, contents)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
