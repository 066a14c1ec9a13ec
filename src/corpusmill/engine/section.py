"""Figures that a run adds to its manifest, card and closing summary."""

from typing import Any, NamedTuple


class Section(NamedTuple):
    title: str
    record: dict[str, Any]  # for the manifest
    tables: list[list[list[str]]]  # for people; the first row of each has the headings
