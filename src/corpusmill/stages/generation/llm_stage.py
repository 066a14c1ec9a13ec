"""Turns documents into requests, and replies into columns, for `judge` and `rewrite`."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import msgspec
from pydantic import Field, field_validator, model_validator

from corpusmill.errors import RecipeError, suggest
from corpusmill.formats.paths import placed
from corpusmill.models.coverage import SURE_ENOUGH, covers
from corpusmill.models.llm.calls import CallFailed, Reply, Request
from corpusmill.models.llm.client import Client, Questions
from corpusmill.models.llm.replies import Replies, Requester
from corpusmill.stages.base import Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.generation.options import ModelOptions
from corpusmill.stages.generation.prompts import (
    PromptDocument,
    PromptLanguage,
    fields_of,
    is_file,
    language_of,
    own_wording,
)
from corpusmill.stages.languages import check_languages, languages_of
from corpusmill.text.buffers import overlay
from corpusmill.text.masking import mask_json, masked

READS = ("text", "metadata", "language", *Requester._fields)


class Answered(NamedTuple):
    document: PromptDocument
    answers: list[Reply | CallFailed]


class LLMStage(ModelOptions):
    is_paid = True
    prompt_option: ClassVar[str]  # the field that names or holds the prompt
    usual_reply_tokens: ClassVar[int]

    max_chars: int = Field(8000, ge=1, description="The model sees only this many characters of each document.")
    languages: tuple[str, ...] = Field(
        (), description="Call the model only for these languages, and keep other documents as they are."
    )
    prompt_language: PromptLanguage | None = Field(
        None,
        description="The built-in prompt's language: en or ko. By default, ko for Korean text and en for the rest.",
    )

    @field_validator("languages")
    @classmethod
    def _are_known(cls, codes: tuple[str, ...]) -> tuple[str, ...]:
        check_languages(codes)
        return codes

    @model_validator(mode="after")
    def _has_a_prompt(self) -> "LLMStage":
        self.wordings()
        return self

    @classmethod
    def with_paths_from(cls, folder: Path, options: dict[str, Any]) -> dict[str, Any]:
        written = options.get(cls.prompt_option)
        if isinstance(written, Path) or is_file(written):
            options = options | {cls.prompt_option: str(placed(folder, str(written)))}
        return super().with_paths_from(folder, options)

    @property
    def prompt_name(self) -> str:
        written = getattr(self, self.prompt_option)
        return Path(written).name if is_file(written) else written if written in self.built_in_prompts() else "custom"

    def source_files(self) -> list[Path]:
        return [Path(written)] if is_file(written := getattr(self, self.prompt_option)) else []

    def identity(self) -> None:
        """Return no cache key. Stored replies serve as the cache, so that a rerun tries the failures again."""

    def built_in_prompts(self) -> Mapping[str, dict[str, str]]:
        raise NotImplementedError

    def wordings(self) -> dict[str, str]:
        """Return the prompt in each language."""
        written, known = getattr(self, self.prompt_option), self.built_in_prompts()
        own = own_wording(written, known)
        return known[written] if own is None else {"en": own, "ko": own}

    def requests(self, document: PromptDocument) -> list[Request]:
        raise NotImplementedError

    def fault(self, reply: Reply) -> CallFailed | None:
        """Return why the reply cannot be used, or None if it can."""
        raise NotImplementedError

    def follow_up(self, request: Request, reply: Reply) -> Request | None:
        return None

    def outputs(self, batch: Batch, rows: list[Answered | None]) -> Outputs:
        """Return the stage's columns. A row is None if the model does not cover its language."""
        raise NotImplementedError

    def ask(self, client: Client, batch: Batch) -> Outputs:
        """Call the model on a batch, and return the stage's columns. The engine calls this in place of `compute`."""
        documents = self._documents(batch)
        requests, questions = self._questions(batch, documents)
        answers = client.answer(questions)
        rows = [doc and Answered(doc, [answers[r] for r in own]) for doc, own in zip(documents, requests, strict=True)]
        return self.outputs(batch, rows)

    def estimate(self, batch: Batch, replies: Replies | None = None) -> dict[str, Any]:
        """Return the calls, tokens and dollars that the batch is expected to take.

        `requests` also counts those that are stored or repeated. `dollars` is None if there is no price.
        """
        _, questions = self._questions(batch, self._documents(batch))
        stored = replies.load(self.endpoint.identity(), list(questions)) if replies else {}
        calls = [request for request in questions if request not in stored or self.fault(stored[request].reply)]
        sent = sum(request.likely_tokens() for request in calls)
        received = sum(min(self.usual_reply_tokens, request.max_tokens) for request in calls)
        counts = {"requests": sum(map(len, questions.values())), "calls": len(calls)}
        dollars = price.of(sent, received) if (price := self.known_price()) else None
        return {**counts, "input_tokens": sent, "output_tokens": received, "dollars": dollars}

    def _questions(self, batch: Batch, documents: list[PromptDocument | None]) -> tuple[list[list[Request]], Questions]:
        requests = [self.requests(document) if document else [] for document in documents]
        questions = defaultdict(list)
        for own, *asker in zip(requests, *(batch[name].to_pylist() for name in Requester._fields), strict=True):
            for request in own:
                questions[request].append(Requester(*asker))
        return requests, questions

    def _documents(self, batch: Batch) -> list[PromptDocument | None]:
        """Return the documents as the model may see them. They are masked before the cut, which may halve a number."""
        wordings, documents = self.wordings(), list[PromptDocument | None]()
        wanted = fields_of(wordings["en"]) - {"text"}
        metadata = overlay(mask_json(batch["metadata"]).edits, batch["metadata"]) if wanted else None
        for row, (whole, is_covered) in enumerate(zip(masked(batch["text"]), self._covered(batch), strict=True)):
            if not is_covered:
                documents.append(None)
                continue
            fields = self._fields(wanted, metadata[row].as_py(), batch["origin"][row].as_py()) if metadata else {}
            text = whole.as_py()
            language = self.prompt_language or language_of(text[: self.max_chars])
            documents.append(PromptDocument(text[: self.max_chars], fields, language, wordings[language], len(text)))
        return documents

    def _fields(self, wanted: set[str], metadata: str, origin: str) -> dict[str, str]:
        given = {name: value for name, value in msgspec.json.decode(metadata).items() if value is not None}
        if missing := min(wanted - given.keys(), default=None):
            raise RecipeError(
                f"the {self.prompt_option} of {self.label} has {{{missing}}}, but {origin} has no such field. "
                f"{suggest(missing, [*given, 'text'])} For plain braces, write them twice."
            )
        return {name: " ".join(msgspec.json.encode(given[name]).decode().split())[: self.max_chars] for name in wanted}

    def _covered(self, batch: Batch) -> list[bool]:
        if not self.languages:
            return [True] * len(batch)
        return [covers(self.languages, code) for code in languages_of(batch, SURE_ENOUGH).to_pylist()]


def counted(findings: Counter[str], kind: str) -> dict[str, int]:
    """Return the counts of one kind's values, commonest first. A finding is a kind, a tab and a value."""
    lines = sorted(findings.items(), key=lambda item: (-item[1], item[0]))
    return {line.partition("\t")[2]: count for line, count in lines if line.partition("\t")[0] == kind}


def failures_note(causes: dict[str, int], what: str) -> list[str]:
    listed = ", ".join(f"{cause} {count:,}" for cause, count in causes.items())
    return [f"{sum(causes.values()):,} {what} ({listed}). Run again to retry them."] if causes else []
