"""Cautious repair of text."""

import html
import re
import unicodedata
from functools import partial
from html.entities import html5

import numpy as np
import pyarrow as pa
from pydantic import Field

from corpusmill.stages.base import Columns, Outputs, Transform
from corpusmill.stages.batch import Batch
from corpusmill.text.buffers import edit_rows, overlay, scatter, unpack
from corpusmill.text.scanning.scan import scan
from corpusmill.text.tidy import CP1252_EXTRAS, MAY_BE_MOJIBAKE, MAY_HAVE_ENTITY, MAY_NOT_BE_NFC, tidy

_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z][A-Za-z0-9]{1,8};)")
_MEANS_ITS_ENTITIES = re.compile(r"[`{]|</?[a-z]+[ >]|\w ?= ?[\"']")
_MISREAD = re.compile(f"[\xc2-\xf4][\x80-\xbf{CP1252_EXTRAS}]")
_QUOTES = dict.fromkeys(map(ord, "‘’‚‛"), "'") | dict.fromkeys(map(ord, "“”„‟"), '"')
_DASHES = dict.fromkeys(map(ord, "‐‑‒–—―−"), "-")
_BYTES_PER_SIGN = 500  # a text with signs sparser than this is not worth scanning for code


class Normalize(Transform):
    """Compose to NFC, tidy blanks and control characters, and repair mojibake and entities.

    A source of kind `code` keeps its bytes. Other documents that are full of code or maths are only composed.
    """

    title = "normalize"
    uses = Columns(reads=("text", "kind"), edits=("text",))

    mojibake: bool = Field(True, description="Repair UTF-8 that was read as a Western code page.")
    entities: bool = Field(True, description="Turn &amp; and the like into characters, outside lines of code.")
    nfkc: bool = Field(False, description="Fold compatibility characters too. This breaks x², ① and ㅋㅋ.")
    quotes: bool = Field(False, description="Make curly quotes straight.")
    dashes: bool = Field(False, description="Make every dash a hyphen.")

    def compute(self, batch: Batch) -> Outputs:
        texts = batch["text"]
        edits, suspicions, signs = tidy(texts)
        wanted = MAY_BE_MOJIBAKE * self.mojibake | MAY_HAVE_ENTITY * self.entities
        to_repair = (suspicions & wanted > 0) | self.nfkc | self.quotes | self.dashes
        code = batch.is_code

        touched = to_repair | edits.is_valid().to_numpy(zero_copy_only=False)
        technical = touched & ~code & (signs * _BYTES_PER_SIGN > np.diff(unpack(texts)[1]))
        technical[technical] = scan(texts.filter(technical)).technical
        prose = np.flatnonzero(~code & ~technical)
        if len(prose) < len(texts):
            edits = scatter(edits.take(prose), prose, len(texts))

        # Repairs start from the original, as mojibake holds control characters that tidying would remove.
        rows = np.flatnonzero(to_repair & ~code & ~technical)
        repaired = pa.array(
            map(self._repair, texts.take(rows).to_pylist(), (suspicions[rows] & wanted).tolist()), texts.type
        )
        edits = overlay(scatter(overlay(tidy(repaired).edits, repaired), rows, len(texts)), edits)

        to_compose = ~code & (to_repair | (suspicions & MAY_NOT_BE_NFC > 0))
        if to_compose.any():
            edits = overlay(edit_rows(overlay(edits, texts), to_compose, partial(unicodedata.normalize, "NFC")), edits)
        return {"text": edits}

    def _repair(self, text: str, suspicions: int) -> str:
        lines = text.split("\n")
        if suspicions & MAY_BE_MOJIBAKE:
            lines = [_undo_mojibake(line) if _MISREAD.search(line) else line for line in lines]
        if suspicions & MAY_HAVE_ENTITY:
            lines = [_ENTITY.sub(_character, line) if _has_stray_entities(line) else line for line in lines]
        text = "\n".join(lines)
        text = unicodedata.normalize("NFKC", text) if self.nfkc else text
        text = text.translate(_QUOTES) if self.quotes else text
        return text.translate(_DASHES) if self.dashes else text


def _undo_mojibake(line: str) -> str:
    from ftfy import fix_encoding

    return fix_encoding(line)


def _has_stray_entities(line: str) -> bool:
    return "&" in line and not _MEANS_ITS_ENTITIES.search(line)


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html5.get(name, entity[0])
