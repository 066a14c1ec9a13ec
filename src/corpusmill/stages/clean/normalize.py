"""Repairs a text's encoding and spacing, without changing what it says."""

import html
import re
from collections.abc import Callable, Iterable
from functools import partial
from html.entities import html5
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from corpusmill.stages.base import Columns, Outputs, Transform
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import TEXT, matches, overlay, scatter, to_mask, unpack
from corpusmill.text.composing import normal_form
from corpusmill.text.mojibake import look_misread, undo_c1, undo_mojibake
from corpusmill.text.scanning.scan import scan
from corpusmill.text.scanning.verbatim import verbatim_spans
from corpusmill.text.tidy import HAS_C1, MAY_BE_MOJIBAKE, MAY_HAVE_ENTITY, MAY_NOT_BE_NFC, Tidied, tidy

_ENTITY = re.compile(r"&(?:amp;){0,8}(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,8};)")
_MEANS_ITS_ENTITIES = re.compile(r"[`{]|</?[a-z]{1,20}[ >]|\w ?= ?[\"']")
_ABOUT_ENTITIES = r"(?:HTML|XML|[Cc]haracter|[Nn]amed) (?:[Ee]ntit|[Ee]scap|엔티티|특수 ?문자)|[Cc]haracter reference"
_RAISED_OR_LOWERED = re.compile("([²³¹¼-¾\u2070-\u209f\u2150-\u215f]+)")  # and fractions: NFKC makes 1½ into 11⁄2
_QUOTES = dict.fromkeys(map(ord, "‘’‚‛"), "'") | dict.fromkeys(map(ord, "“”„‟"), '"')
_DASHES = dict.fromkeys(map(ord, "‐‑‒–—―−"), "-")
_BYTES_PER_SIGN = 500  # a text with signs sparser than this is not worth scanning for code
_INDENTED_LIST = r"^[\r\n]*([ \t]+)(?:[-*+]|\d+[.)]) [^\n]*\n+[ \t]"  # tidying would cut a first line's indent
_PART = re.compile(rb"(?s).{1,1000000}(?:[^\n]{0,1000000}\n|[^ ]* ?)")  # ends with a line, or else with a word
_PLACEHOLDER = "\ufdd0"  # a noncharacter, which stands in for each piece of code or maths while the rest is edited


class Normalize(Transform):
    """Convert text to Unicode NFC, tidy whitespace and control characters, and repair mojibake and HTML entities.

    Fenced code, formulas and sources of the kind `code` are not changed. A document that is mostly unfenced code keeps
    its whitespace and entities.
    """

    title = "normalize"
    uses = Columns(reads=("text", "kind"), edits=("text",))

    mojibake: bool = Field(True, description="Repair UTF-8 that was decoded with the wrong code page, such as `cafÃ©`.")
    entities: bool = Field(True, description="Decode HTML entities such as &amp;, except in lines of code.")
    nfkc: bool = Field(
        False, description="Also apply NFKC, except to forms such as x², H₂O and ½. It changes ① and ㅋㅋ."
    )
    quotes: bool = Field(False, description="Replace curly quotes with straight ones.")
    dashes: bool = Field(False, description="Replace every dash with a hyphen.")

    def compute(self, batch: Batch) -> Outputs:
        texts = batch["text"]
        edits, suspicions, signs = tidy(texts)
        touched = (to_mask(edits.is_valid()) | (suspicions > 0) | self._folds) & ~batch.is_code
        guarded = touched & (np.diff(verbatim_spans(texts)[1]) > 0)
        guarded |= touched & matches(texts, _INDENTED_LIST)
        edits = self._edits(texts, Tidied(edits, suspicions, signs), touched & ~guarded)
        if not guarded.any():
            return {"text": edits}
        rows = np.flatnonzero(guarded)
        return {"text": overlay(scatter(self._edits_around_code(texts.take(rows)), rows, len(texts)), edits)}

    @property
    def _folds(self) -> bool:
        return self.nfkc or self.quotes or self.dashes

    def _edits_around_code(self, texts: pa.Array) -> pa.Array:
        """Return the edits of texts that hold code, formulas or an opening indent, which stay as they are."""
        spans, bounds = verbatim_spans(texts)
        olds = texts.to_pylist()
        split = [_set_aside(old, spans[first:end]) for old, (first, end) in zip(olds, pairwise(bounds), strict=True)]
        masked = pa.array([text for text, _ in split], TEXT)
        edited = overlay(self._edits(masked, tidy(masked), np.ones(len(masked), bool)), masked).to_pylist()
        news = (_put_back(text, pieces) for text, (_, pieces) in zip(edited, split, strict=True))
        return pa.array([None if new == old else new for old, new in zip(olds, news, strict=True)], TEXT)

    def _edits(self, texts: pa.Array, tidied: Tidied, chosen: np.ndarray) -> pa.Array:
        """Return the edits of the chosen texts, given what `tidy` found in them."""
        edits, suspicions, signs = tidied
        suspicions = suspicions * chosen & ~(MAY_HAVE_ENTITY * (not self.entities))
        misread = (suspicions & (MAY_BE_MOJIBAKE | HAS_C1) > 0) & self.mojibake
        misread[misread] = look_misread(texts.filter(misread))
        suspicions = suspicions & ~MAY_BE_MOJIBAKE | MAY_BE_MOJIBAKE * misread

        at_stake = to_mask(edits.is_valid()) | (suspicions & ~MAY_NOT_BE_NFC > 0) | self._folds
        technical = chosen & at_stake & (signs * _BYTES_PER_SIGN > np.diff(unpack(texts)[1]))
        if technical.any():
            technical[technical] = scan(texts.filter(technical)).technical
        suspicions[technical] &= ~MAY_HAVE_ENTITY
        rows = np.flatnonzero(suspicions & MAY_HAVE_ENTITY)
        suspicions[rows[matches(texts.take(rows), _ABOUT_ENTITIES)]] &= ~MAY_HAVE_ENTITY
        if (to_mask(edits.is_valid()) & (technical | ~chosen)).any():
            prose = np.flatnonzero(chosen & ~technical)
            edits = scatter(edits.take(prose), prose, len(texts))

        # Repairs start from the original, as mojibake holds control characters that tidying would remove.
        to_repair = (suspicions & ~MAY_NOT_BE_NFC > 0) | (chosen & ~technical & self._folds)
        rows = np.flatnonzero(to_repair)
        flags = zip(suspicions[rows].tolist(), technical[rows].tolist(), strict=True)
        repaired = _in_parts(texts.take(rows), (partial(self._repair, *each) for each in flags))
        repaired = pc.if_else(technical[rows], repaired, overlay(tidy(repaired).edits, repaired))
        edits = overlay(scatter(repaired, rows, len(texts)), edits)

        rows = np.flatnonzero(to_repair | (suspicions & MAY_NOT_BE_NFC > 0))
        if not len(rows):
            return edits
        olds = overlay(edits.take(rows), texts.take(rows))
        composed = _in_parts(olds, [normal_form] * len(rows))
        changed = to_mask(pc.not_equal(composed, olds))
        return overlay(scatter(composed.filter(changed), rows[changed], len(texts)), edits) if changed.any() else edits

    def _repair(self, suspicions: int, is_technical: bool, text: str) -> str:
        if suspicions & MAY_BE_MOJIBAKE:
            text = undo_mojibake(text)
        if suspicions & (MAY_BE_MOJIBAKE | HAS_C1):
            text = undo_c1(text)
        if suspicions & MAY_HAVE_ENTITY and _ENTITY.search(text):
            text = "\n".join(_ENTITY.sub(_character, line) if _is_escaped(line) else line for line in text.split("\n"))
        if is_technical:
            return text
        if self.nfkc:
            parts = _RAISED_OR_LOWERED.split(text)
            text = "".join(part if k % 2 else normal_form(part, "NFKC") for k, part in enumerate(parts))
        text = text.translate(_QUOTES) if self.quotes else text
        return text.translate(_DASHES) if self.dashes else text


def _in_parts(texts: pa.Array, functions: Iterable[Callable[[str], str]]) -> pa.Array:
    """Apply each function to its text, a megabyte at a time, since a Python string takes up to 4 bytes a character."""
    olds = texts.cast(pa.large_binary()).to_pylist()
    news = [
        b"".join(function(part[0].decode()).encode() for part in _PART.finditer(old))
        for old, function in zip(olds, functions, strict=True)
    ]
    return pa.array(news, pa.large_binary()).view(TEXT)


def _set_aside(text: str, spans: np.ndarray) -> tuple[str, list[str]]:
    """Return the text with a placeholder for each span, and what each placeholder in it stands for."""
    encoded = text.encode()
    parts = [encoded[start:stop].decode() for start, stop in pairwise([0, *spans.ravel().tolist(), len(encoded)])]
    if indent := re.match(_INDENTED_LIST, text):
        parts[:1] = "", indent[1], parts[0][indent.end(1) :]
    pieces: list[str] = []
    for k, part in enumerate(parts):
        pieces += [part.replace("\r\n", "\n")] if k % 2 else [_PLACEHOLDER] * part.count(_PLACEHOLDER)
    return _PLACEHOLDER.join(parts[::2]), pieces


def _put_back(text: str, pieces: list[str]) -> str:
    return "".join(chain.from_iterable(zip(text.split(_PLACEHOLDER), [*pieces, ""], strict=True)))


def _is_escaped(line: str) -> bool:
    return "&" in line and not _MEANS_ITS_ENTITIES.search(line)


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, entity[0])
