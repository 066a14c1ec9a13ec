"""Defines the `erase` stage, which holds takedown requests. The package `takedowns` carries them out."""

import hashlib
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator, model_validator

from corpusmill.errors import RecipeError, suggest
from corpusmill.stages.base import Stage, one_or_many
from corpusmill.stages.text_files import read_text

KINDS = ("id", "url", "domain", "phrase")
_FEWEST_LETTERS = 2


class Erase(Stage):
    """Remove documents on request, and keep their text out of the cache, the audit and the stored replies.

    It applies to all sources, wherever it is listed, and searches each document as read and after each edit.
    An erased document's duplicates are erased too, unless the request is for a domain.
    """

    title = "erase"
    takes_down = True

    file: Path | None = Field(
        None, description="A file with one request per line: `id: …`, `url: …`, `domain: …` or `phrase: …`."
    )
    ids: tuple[str, ...] = Field((), description="Document ids or origins to erase.")
    urls: tuple[str, ...] = Field(
        (), description="URLs to erase, ignoring the scheme, fragment, `www.` and a trailing slash."
    )
    domains: tuple[str, ...] = Field((), description="Domains to erase, with their subdomains.")
    phrases: tuple[str, ...] = Field(
        (), description="Erase documents that contain any of these, ignoring case, spacing and punctuation."
    )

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

    def models(self) -> dict[str, str]:
        return {f"{self.label} list": hashlib.sha256(repr(self.requests).encode()).hexdigest()}

    def written_options(self) -> dict[str, Any]:
        """Return only a hash, since the requests name what must not be published."""
        return {"sha256": self.models()[f"{self.label} list"]}


def _fault(kind: str, value: str) -> str | None:
    if kind == "phrase" and sum(map(str.isalnum, value)) < _FEWEST_LETTERS:
        return f"has fewer than {_FEWEST_LETTERS} letters or digits. Give a longer phrase"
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
