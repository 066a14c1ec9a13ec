"""Reads the Posts.xml of a Stack Exchange dump. A document is a question with its answers, and its place is its Id.

An answer can come years after its question, so the posts are sorted by thread in a temporary SQLite file.
"""

import re
import sqlite3
from bisect import bisect
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import Any

from corpusmill.errors import CorpusmillError
from corpusmill.formats.chunks import LARGEST_DOCUMENT, Chunk, packed, unpacked
from corpusmill.formats.documents import Documents
from corpusmill.formats.reader import Reader
from corpusmill.formats.stream import Stream, as_utf8, detect_encoding
from corpusmill.formats.xml_rows import ROW, attributes
from corpusmill.text.markdown import heading

Post = dict[str, str]
_ID, _PARENT = (re.compile(rb'(?:^|\s)%s="(\d{1,18})"' % name) for name in (b"Id", b"ParentId"))
_SITE = re.compile(
    r"(?:[a-z0-9-]{1,63}\.){0,2}(?:(?:stack(?:exchange|overflow|apps)|serverfault|superuser|askubuntu)\.com|mathoverflow\.net)"
)
_TAG, _SCORE = re.compile(r"[^<>|]+"), re.compile(r"-?[0-9]{1,18}")
# Dumps from before 2020 name no licence. It follows from the date of the post.
_LICENCES, _LICENCE_CHANGES = ("CC-BY-SA-2.5", "CC-BY-SA-3.0", "CC-BY-SA-4.0"), ("2011-04-08", "2018-05-02")


class StackExchangeReader(Reader):
    """Reads each question, followed by its accepted answer and then the others by score."""

    name, file_names, text_share = "stackexchange", ("posts.xml", "stackoverflow.com-posts.xml"), 0.5

    def split(self, stream: Stream) -> Iterator[Chunk]:
        sites = _SITE.findall(f"{stream.file.url}/{stream.file.name}".lower())
        threads = _threads(_rows(stream, as_utf8(stream.blocks(), self.options.encoding, detect_encoding)))
        return packed(stream.file.name, self.name, ((id, (sites[-1:], rows)) for id, rows in threads))

    def parse(self, chunk: Chunk, documents: Documents) -> None:
        from corpusmill.formats.html_texts import html_texts

        records = unpacked(chunk)
        parsed = attributes([row for _, (_, rows) in records for row in rows or ()])
        threads = [
            (id, site, _posts(id, rows and [next(parsed) for _ in rows], documents)) for id, (site, rows) in records
        ]
        bodies = iter(
            html_texts([post.get("Body", "") for *_, posts in threads for post in posts], self.options.layout)
        )
        for id, site, posts in threads:
            texts = [next(bodies) for _ in posts]
            if None in texts:
                documents.reject(id, "too_large", "a post has too many tags, or nests them too deep")
            elif posts:
                url = f"https://{site[0]}/questions/{id}" if site else None
                documents.add(id, self._text(posts[0], texts), id=url, url=url, metadata=_metadata(posts))

    def _text(self, question: Post, bodies: list[Any]) -> str:
        title, is_marked = question.get("Title", ""), self.options.layout == "markdown"
        posts = ("\n\n---\n\n" if is_marked else "\n\n").join(filter(None, bodies))
        return f"{heading(title, 1) if is_marked else title}\n\n{posts}" if title else posts


def _rows(stream: Stream, blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the attributes of each row. A row is cut off just past the limit of a document."""
    held, is_row = bytearray(), False
    for block in blocks:
        overlap = max(len(held) - len(ROW) + 1, 0)
        first, *others = (bytes(held[overlap:]) + block).split(ROW)
        held[overlap:] = first
        if others:
            if is_row:
                yield bytes(held)
            held, is_row = bytearray(others.pop()), True
            yield from others
        del held[LARGEST_DOCUMENT + 1 : -64]
    last, end, _ = bytes(held).rpartition(b"</posts>")
    if not end:
        stream.note_damage("it is cut short: the closing </posts> is missing")
    if is_row:
        yield last if end else bytes(held)


def _thread_of(row: bytes) -> int:
    found = (b'ParentId="' in row and _PARENT.search(row)) or _ID.search(row)
    return int(found[1]) if found else 0


def _threads(rows: Iterator[bytes]) -> Iterator[tuple[int, list[bytes] | None]]:
    """Yield the Id and rows of each thread, or None for the rows of one that is too large."""
    try:
        with closing(sqlite3.connect("")) as database:  # The empty name makes a file that deletes itself.
            database.execute("PRAGMA page_size = 16384")  # Many posts would overflow the default page.
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("PRAGMA cache_size = -32000")  # KiB
            database.execute("CREATE TABLE posts (thread, row)")
            database.executemany("INSERT INTO posts VALUES (?, ?)", ((_thread_of(row), row) for row in rows))
            database.execute("CREATE INDEX threads ON posts (thread)")
            for id, found in groupby(database.execute("SELECT * FROM posts ORDER BY thread, rowid"), itemgetter(0)):
                size, held = 0, []
                for _, row in found:
                    if (size := size + len(row)) <= LARGEST_DOCUMENT:
                        held.append(row)
                yield id, held if size <= LARGEST_DOCUMENT else None
    except sqlite3.OperationalError as error:
        raise CorpusmillError(
            f"Posts.xml cannot be sorted ({error}). Set TMPDIR to a disk with enough free space."
        ) from None


def _posts(id: int, rows: list[Post | Exception] | None, documents: Documents) -> list[Post]:
    """Return a thread's question and then its answers, best first. What is left out gets a ledger row."""
    posts = []
    for number, row in enumerate(rows or (), 1):
        if isinstance(row, dict):
            posts.append(row)
        else:
            documents.reject(f"{id}.{number}", "bad_record", row)
    question = next((post for post in posts if post.get("PostTypeId") == "1"), None)
    answers = [post for post in posts if post.get("PostTypeId") == "2"]
    if question:
        accepted = question.get("AcceptedAnswerId", "")
        return [question, *sorted(answers, key=lambda post: (post.get("Id") != accepted, -_score(post)))]
    if rows is None:
        documents.reject_as_too_large(id)
    elif posts:
        documents.reject(id, "no_question" if answers else "other_post_type")
    return []


def _score(post: Post) -> int:
    return int(score) if _SCORE.fullmatch(score := post.get("Score", "")) else 0


def _metadata(posts: list[Post]) -> dict[str, Any]:
    question = posts[0]
    return {
        "title": question.get("Title"),
        "tags": _TAG.findall(question.get("Tags", "")),
        "date": question.get("CreationDate"),
        "score": _score(question),
        "answer_scores": [_score(answer) for answer in posts[1:]],
        "license": " AND ".join(sorted(set(map(_licence, posts)))),
    }


def _licence(post: Post) -> str:
    """Return a post's licence as SPDX names it."""
    if stated := post.get("ContentLicense"):
        return stated.replace(" ", "-")
    date = post.get("LastEditDate") or post.get("CreationDate", "")
    return _LICENCES[bisect(_LICENCE_CHANGES, date)]
