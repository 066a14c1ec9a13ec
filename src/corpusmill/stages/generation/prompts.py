"""Builds prompts, enclosing each document so that it cannot pass for the instructions."""

import hashlib
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml

from corpusmill.errors import RecipeError, suggest
from corpusmill.stages.text_files import read_text

PromptLanguage = Literal["en", "ko"]
TEXT_FIELD = "{text}"
FENCE = re.compile(r"</?document-[0-9a-f]+>")

_FILE_NAME = re.compile(r".*\w\.[A-Za-z]\w{1,5}")
_FIELD = re.compile(r"\{(\{\w+\})\}|\{(\w+)\}")  # doubled braces stand for themselves
# Servers read these as the ends of turns even inside a message. A space after the first character makes them text.
_CONTROL = re.compile(
    r"<(?=[|｜]|/?s>|</?SYS>>|/?think>|/?(?:[be]os|pad|(?:start|end)_of_\w+|extra_id_\d+|\w+_(?:call|response))>|\w+\|>)"
    r"|\[(?=\||/?(?:INST|SYSTEM_PROMPT|TOOL_\w+|AVAILABLE_TOOLS)\])"
)
_HANGUL, _LETTER = re.compile("[가-힣ᄀ-ᄒ]"), re.compile(r"[^\W\d_ᅠ-ᇿ]")
_KOREAN_SHARE = 0.2  # of the letters; a syllable stands for two or three Latin ones


class PromptDocument(NamedTuple):
    """A document as a model sees it: masked, and cut to length."""

    text: str
    fields: dict[str, str]  # the metadata fields that the prompt names, each as one line of JSON
    language: PromptLanguage
    wording: str  # the rubric or template, in that language
    whole_length: int

    @property
    def tag(self) -> str:
        """Return the tag that encloses the text. It holds the text's hash, so the text cannot close it."""
        return f"document-{hashlib.sha256(self.text.encode()).hexdigest()[:16]}"

    def guard(self) -> str:
        return built_in()["guard"][self.language].replace("{tag}", self.tag)

    def within(self, template: str, *, with_text: bool = True) -> str:
        """Return the template with its fields filled in one pass, so that braces in the document are left alone."""

        def value(match: re.Match[str]) -> str:
            if match[0] == TEXT_FIELD:
                return f"<{self.tag}>\n{defused(self.text)}\n</{self.tag}>" if with_text else TEXT_FIELD
            return match[1] or defused(self.fields[match[2]])

        return _FIELD.sub(value, template)


@cache
def built_in() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("prompts.yaml").read_bytes())


def defused(text: str) -> str:
    """Return the text with a space inside each chat control token, so that a server reads it as plain text."""
    return _CONTROL.sub(r"\g<0> ", text)


def fields_of(template: str) -> set[str]:
    return {name for _, name in _FIELD.findall(template) if name}


def language_of(text: str) -> PromptLanguage:
    return "ko" if len(_HANGUL.findall(text)) > _KOREAN_SHARE * len(_LETTER.findall(text)) else "en"


def is_file(written: object) -> bool:
    return isinstance(written, str) and bool(_FILE_NAME.fullmatch(written))


def own_wording(written: str, names: Collection[str]) -> str | None:
    """Return a user's rubric or template, written out or in a file, or None for one of the built-in `names`."""
    if is_file(written):
        wording = read_text(Path(written), "the prompt")
        if not wording.strip() or "\0" in wording:
            raise RecipeError(f"{written} holds no plain text. Save the prompt as a .txt file.")
        return "\n".join(wording.strip().splitlines())
    if written in names:
        return None
    if len(written.split()) < 2 and not fields_of(written):
        raise RecipeError(
            f'there is no prompt "{written}". {suggest(written, names)} Or give your own, as text or a .txt file.'
        )
    return written.strip()
