"""Takedown requests."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, field_validator, model_validator

from corpusmill.errors import RecipeError, suggest
from corpusmill.stages.base import Stage, one_or_many
from corpusmill.stages.text_files import read_text
from corpusmill.text.buffers import TEXT, to_mask
from corpusmill.text.phrases import Phrases
from corpusmill.text.urls import hosts_and_paths, suffixes

KINDS = ("id", "url", "domain", "phrase")
_FEWEST_LETTERS = 2


class Erase(Stage):
    """Remove documents on request, and keep their text out of the cache, the audit and the stored replies.

    Wherever it stands in the list, it sees each record as it is read and again after each edit.
    """

    title = "erase"

    file: Path | None = Field(None, description="A file of lines such as `url: …`, with id, url, domain or phrase.")
    ids: tuple[str, ...] = Field((), description="Ids or origins.")
    urls: tuple[str, ...] = Field((), description="Whatever the scheme, fragment, `www.` and last slash.")
    domains: tuple[str, ...] = Field((), description="With their subdomains.")
    phrases: tuple[str, ...] = Field((), description="Whole words, whatever the case, spacing and punctuation.")

    @field_validator("ids", "urls", "domains", "phrases", mode="before")
    @classmethod
    def _as_texts(cls, written: Any) -> Any:
        return [str(value) if isinstance(value, int) else value for value in one_or_many(written) or ()]

    @model_validator(mode="after")
    def _has_requests(self) -> "Erase":
        if self.file is None and not any(self.requests.values()):
            raise RecipeError("erase has nothing to look for. Give it a file, ids, urls, domains or phrases.")
        for kind, values in self.requests.items():
            for value in values:
                if fault := _fault(kind, value):
                    raise RecipeError(f'erase: the {kind} "{value}" {fault}.')
        return self

    @cached_property
    def requests(self) -> dict[str, tuple[str, ...]]:
        listed = _read_list(self.file) if self.file else []
        return {
            kind: tuple(sorted({*getattr(self, f"{kind}s"), *(value for found, value in listed if found == kind)}))
            for kind in KINDS
        }

    @cached_property
    def _wanted(self) -> dict[str, pa.Array]:
        """The ids, URLs and domains as they are compared."""
        listed = {kind: pa.array(self.requests[kind], TEXT) for kind in ("id", "url", "domain")}
        return {kind: values if kind == "id" else _plain_urls(values) for kind, values in listed.items()}

    def models(self) -> dict[str, str]:
        return {f"{self.label} list": hashlib.sha256(repr(self.requests).encode()).hexdigest()}

    def written_options(self) -> dict[str, Any]:
        """The requests name what must not be published."""
        return {"sha256": self.models()[f"{self.label} list"]}

    def matched(self, columns: Mapping[str, pa.Array]) -> pa.Array:
        """The kind of request that each document falls under, or null. Columns of other names are read as text."""
        length = len(next(iter(columns.values())))
        found = {kind: np.zeros(length, bool) for kind in KINDS}
        for name, column in columns.items():
            values = column.cast(TEXT)
            if name in ("id", "origin"):
                found["id"] |= _among(values, self._wanted["id"])
                continue
            if name == "url" and self.requests["url"]:
                found["url"] |= _among(_plain_urls(values), self._wanted["url"])
            if name == "url" and self.requests["domain"]:
                domains, rows = suffixes(hosts_and_paths(values)[0])
                found["domain"][rows[_among(domains, self._wanted["domain"])]] = True
            if self.requests["phrase"] and values.null_count < length:
                plain = pc.replace_substring_regex(values, r"\\[nrt]", " ") if name.startswith("metadata") else values
                found["phrase"] |= Phrases.of(self.requests["phrase"]).occur_in(plain)
        hits = np.stack(list(found.values()))
        return pa.array(KINDS, TEXT).take(pa.array(hits.argmax(axis=0), mask=~hits.any(axis=0)))


def _among(values: pa.Array, listed: pa.Array) -> np.ndarray:
    return to_mask(pc.is_in(values, listed))


def _plain_urls(urls: pa.Array) -> pa.Array:
    hosts, paths = hosts_and_paths(urls)
    decoded = pa.array([path and unicodedata.normalize("NFC", unquote(path)) for path in paths.to_pylist()], TEXT)
    bare = pc.replace_substring_regex(hosts, r"^(?:www|\*)\.", "")
    return pc.binary_join_element_wise(bare, pc.utf8_rtrim(decoded, "/"), pa.scalar("", TEXT))


def _fault(kind: str, value: str) -> str | None:
    if kind == "phrase" and sum(map(str.isalnum, value)) < _FEWEST_LETTERS:
        return f"has fewer than {_FEWEST_LETTERS} letters or digits. Give more of it"
    if kind in ("url", "domain") and not re.match(r"(?:\w+://)?[^/\s]+\.[^/\s]+(?:/|$)", value):
        return "has no host. Write it as in example.com"
    if kind == "domain" and re.search(r"[^/]/[^/]", value):
        return "has a path. Give the domain alone, or list it as a url"
    return None


def _read_list(path: Path) -> list[tuple[str, str]]:
    lines = read_text(path, "the list").splitlines()
    requests = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if line and not line.startswith("#"):
            kind, _, value = ("url", "", line) if re.match("(?i)https?://", line) else line.partition(":")
            kind, value = kind.strip().lower(), value.strip()
            if kind not in KINDS or not value:
                raise RecipeError(f"{path}:{number}: write a request as kind: value. {suggest(kind, KINDS)}")
            requests.append((kind, value))
    return requests
