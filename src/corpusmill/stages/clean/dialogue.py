"""Defines `clean_dialogue`, the stage that writes a conversation as text."""

import re
from functools import lru_cache
from typing import Any

import msgspec
from pydantic import Field, field_validator

from corpusmill.stages.base import Columns, Count, Limit, limit
from corpusmill.stages.row_by_row import RowByRow

_TURNS = msgspec.json.Decoder(list[dict[str, Any] | str])
_BOT_NAME = re.compile(r"automoderator$|.+(?:\[bot\]|[-_ ]bot)$", re.IGNORECASE)
_BOT_SAYS = re.compile(
    r"I(?: a|')m a bot\b|[Tt]his action was performed automatically|[Bb]eep,? boop|자동 ?(?:응답|발송)(?:된)? ?메시지"
)
_GONE = {"", "[deleted]", "[removed]", "삭제된 메시지입니다.", "삭제된 댓글입니다."}
SHORT_TURN = 30  # characters; "yes" and ㅋㅋㅋ may come any number of times
_LOOP_WORDS, _LOOP_SHARE = 24, 0.25  # a turn this long, with this share of distinct word triples, is a loop


class CleanDialogue(RowByRow):
    """Write a `messages` or ShareGPT conversation as text, without empty turns, forum bots and repeated turns."""

    title = "clean_dialogue"
    uses = Columns(
        edits=("text",),
        measures=("turns", "empty_turns", "bot_turns", "looping_turns"),
        tallies=("empty_turns", "bot_turns", "looping_turns"),
    )

    template: str = Field("{role}: {content}", description="How to write one turn. It must contain {content}.")
    separator: str = Field("\n", description="The text between two turns.")
    roles: dict[str, str] = Field({"human": "user", "gpt": "assistant"}, description="New names for roles.")
    min_turns: Count | None = limit(2, "The fewest turns left after cleaning, not counting system messages.")

    @field_validator("template")
    @classmethod
    def _has_content(cls, template: str) -> str:
        if "{content}" not in template:
            raise ValueError("must contain {content}, and may contain {role}")
        return template

    def clean(self, text: str) -> dict[str, Any]:
        counts = dict.fromkeys(self.uses.tallies, 0)
        try:
            turns = _TURNS.decode(text)
        except (msgspec.DecodeError, RecursionError):
            return counts  # already text
        lines, said, spoken = [], set(), 0
        for number, turn in enumerate(turns):
            fields = {"role": ("user", "assistant")[number % 2], "content": turn} if isinstance(turn, str) else turn
            role = str(fields.get("role") or fields.get("from") or fields.get("speaker") or "user")
            content = _text(fields.get("content") or fields.get("value") or fields.get("text")).strip()
            if content in _GONE:
                counts["empty_turns"] += 1
            elif fields.get("is_bot") or _BOT_NAME.match(str(fields.get("name") or role)) or _BOT_SAYS.search(content):
                counts["bot_turns"] += 1
            elif len(content) > SHORT_TURN and (content in said or _loops(content)):
                counts["looping_turns"] += 1
            else:
                said.add(content)
                spoken += role != "system"
                before, after = _around(self.template, self.roles.get(role, role))
                lines.append(before + content + after)
        return counts | {"text": self.separator.join(lines), "turns": spoken}

    def limits(self) -> list[Limit]:
        return [Limit("turns", at_least=self.min_turns, reason="too_few_turns")]


@lru_cache(256)
def _around(template: str, role: str) -> tuple[str, str]:
    before, _, after = template.partition("{content}")
    return before.replace("{role}", role), after.replace("{role}", role)


def _text(content: Any) -> str:
    """Return a message's text. Its content may be a list of parts, of which some are pictures."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return "\n".join(part for part in parts if isinstance(part, str))
    return "" if content is None or isinstance(content, dict) else str(content)


def _loops(content: str) -> bool:
    words = content.split()
    if len(words) < _LOOP_WORDS or "```" in content or 2 * len(set(words)) > len(words):
        return False
    return len(set(zip(words, words[1:], words[2:], strict=False))) < _LOOP_SHARE * len(words)
