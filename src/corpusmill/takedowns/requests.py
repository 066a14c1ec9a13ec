"""Matches takedown requests against documents."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import unquote_to_bytes

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpusmill.engine.phases import FileReport
from corpusmill.engine.plan import Plan
from corpusmill.keys import digest
from corpusmill.stages.base import descent
from corpusmill.stages.safety.erase import KINDS, Erase
from corpusmill.text.buffers import TEXT, matches
from corpusmill.text.masking import masked
from corpusmill.text.phrases import Phrases
from corpusmill.text.pseudonyms import pseudonymized, pseudonymized_column
from corpusmill.text.urls import hosts_and_paths, suffixes

Request = tuple[str, str]  # a kind and a value
Hits = Iterator[tuple[int, Request]]  # each with the index of a value that it matches
_RE_READ = "#.*#"  # the origin of a document from an earlier corpus ends in the origin that it had there
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")


class Requests:
    """The requests of all of a recipe's `erase` stages."""

    def __init__(self, plan: Plan) -> None:
        erasers = [stage for stage in plan.takedowns if isinstance(stage, Erase)]
        self.values = {
            kind: tuple(sorted({value for own in erasers for value in own.requests[kind]})) for kind in KINDS
        }
        self.key = digest(self.values)
        self._creators = "|".join(step.label for step in plan.steps if step.columns.creates)
        self._renamed: dict[str, list[str]] = {}

    def __len__(self) -> int:
        return sum(map(len, self.values.values()))

    def follow_renamings(self, files: Iterable[FileReport]) -> None:
        """Let an origin also match under the name that release 0.1 gave its file."""
        for file in files:
            for name in file.former_names:
                self._renamed.setdefault(f"{file.source}/{name}", []).append(f"{file.source}/{file.name}")

    @cached_property
    def _wanted(self) -> dict[str, dict[str, list[str]]]:
        """Return the requests by kind, under each spelling by which they are compared."""
        wanted = {kind: defaultdict[str, list[str]](list) for kind in ("id", "url", "domain")}
        for value in self.values["id"]:
            name = pseudonymized(value)
            # A request for a rewrite also erases its parent and siblings, since they retell one text.
            for own in {name, re.sub(descent(self._creators), "", name) if self._creators else name}:
                file, _, place = own.partition("#")
                for spelling in (own, *(f"{renamed}#{place}" for renamed in self._renamed.get(file, ()))):
                    wanted["id"][spelling].append(value)
        for kind in ("url", "domain"):
            spellings = _plain_urls(pa.array(self.values[kind], TEXT)).to_pylist()
            for spelling, value in zip(spellings, self.values[kind], strict=True):
                wanted[kind][spelling].append(value)
        return {kind: dict(own) for kind, own in wanted.items()}

    def hits(self, name: str, column: pa.Array) -> Hits:
        """Yield the matches in one column. Columns other than id, origin and url are searched only for phrases."""
        values = column.cast(TEXT)
        if values.null_count == len(values):
            return
        if name in ("id", "origin"):
            yield from self._among("id", pseudonymized_column(values))
            if name == "origin" and matches(values, _RE_READ).any():
                yield from self.hits(name, pc.replace_substring_regex(values, "^[^#]*#", "", max_replacements=1))
            return
        if name == "url" and self.values["url"]:
            yield from self._among("url", _plain_urls(values))
            if any("<" in url for url in self._wanted["url"]):  # as the ledger shows it
                yield from self._among("url", _plain_urls(masked(values)))
        if name == "url" and self.values["domain"]:
            domains, rows = suffixes(hosts_and_paths(values)[0])
            yield from ((int(rows[index]), request) for index, request in self._among("domain", domains))
        if phrases := self.values["phrase"]:
            plain = pc.replace_substring_regex(values, r"\\[nrt]", " ") if name == "metadata" else values
            yield from ((row, ("phrase", phrases[k])) for row, k in Phrases.of(phrases).found_in(plain))
            rows = np.flatnonzero(matches(plain, _ESCAPES.pattern))
            decoded = pa.array(map(_unescaped, plain.take(rows).to_pylist()), TEXT)
            yield from ((int(rows[row]), ("phrase", phrases[k])) for row, k in Phrases.of(phrases).found_in(decoded))

    def _among(self, kind: str, values: pa.Array) -> Hits:
        wanted = self._wanted[kind]
        for index, value in enumerate(values.to_pylist() if wanted else ()):
            yield from ((index, (kind, request)) for request in wanted.get(value, ()))

    def unmatched(self, matched: set[str]) -> dict[str, int]:
        """Return how many requests of each kind are not among the hashes of those that matched."""
        return {kind: sum(digest((kind, value)) not in matched for value in own) for kind, own in self.values.items()}


def _unescaped(text: str) -> str:
    """Return the text with its percent-escapes decoded. Older Korean sites escape CP949 rather than UTF-8."""

    def decoded(found: re.Match[str]) -> str:
        content = unquote_to_bytes(found[0])
        try:
            return content.decode()
        except UnicodeError:
            return content.decode("cp949", "backslashreplace")

    return unicodedata.normalize("NFC", _ESCAPES.sub(decoded, text))


def _plain_urls(urls: pa.Array) -> pa.Array:
    hosts, paths = hosts_and_paths(urls)
    decoded = pa.array([path and _unescaped(path) for path in paths.to_pylist()], TEXT)
    bare = pc.replace_substring_regex(hosts, r"^(?:www|\*)\.", "")
    return pc.binary_join_element_wise(bare, pc.utf8_rtrim(decoded, "/"), pa.scalar("", TEXT))
