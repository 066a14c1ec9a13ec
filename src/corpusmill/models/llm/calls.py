"""One call to a model, and how it can end."""

import hashlib
from typing import Protocol

import msgspec

_BYTES_PER_TOKEN = 3.5  # a little under English prose, and about right for Korean
_TOKENS_PER_TURN = 16  # what a chat template adds, at most


class Request(msgspec.Struct, frozen=True):
    system: str
    turns: tuple[str, ...]  # the user's and the model's, by turns
    max_tokens: int
    temperature: float | None = None
    seed: int | None = None

    def key(self, model: object) -> str:
        return hashlib.sha256(msgspec.json.encode([model, self])).hexdigest()

    def messages(self) -> list[dict[str, str]]:
        """With the system prompt, if there is one, first."""
        turns = [{"role": ("user", "assistant")[k % 2], "content": turn} for k, turn in enumerate(self.turns)]
        return [{"role": "system", "content": self.system}, *turns] if self.system else turns

    def likely_tokens(self) -> int:
        return round(self.most_tokens() / _BYTES_PER_TOKEN)

    def most_tokens(self) -> int:
        """No tokenizer makes more than a token of a byte."""
        return sum(len(part.encode()) + _TOKENS_PER_TURN for part in (self.system, *self.turns))


class Reply(msgspec.Struct, frozen=True):
    text: str
    finish_reason: str  # "stop", "length" or "refusal"
    input_tokens: int
    output_tokens: int
    date: str = ""


class CallFailed(Exception):
    """`cause` is one of a few short phrases, which the audit counts."""

    def __init__(
        self, cause: str, message: str = "", *, may_pass: bool = False, wait: float = 0, may_be_billed: bool = False
    ) -> None:
        super().__init__(f"{cause}: {message}" if message else cause)
        self.cause, self.may_pass, self.wait, self.may_be_billed = cause, may_pass, wait, may_be_billed


class Model(Protocol):
    def call(self, request: Request) -> Reply:
        """Raises CallFailed for this request's failure, and CorpusmillError if no request could succeed."""

    def close(self) -> None: ...
