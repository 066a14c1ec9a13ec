"""A language model writes new documents from old ones, or from seeds."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import msgspec
import pyarrow as pa
import xxhash
from pydantic import Field

from corpusmill.models.llm.calls import CallFailed, Reply, Request
from corpusmill.stages.base import Columns, Limit, Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.clean.synthetic import CleanSynthetic
from corpusmill.stages.generation.llm_stage import READS, Answered, LLMStage, counted, failures_note
from corpusmill.stages.generation.prompts import FENCE, TEXT_FIELD, PromptDocument, built_in, defused, fields_of
from corpusmill.stages.row_by_row import columns_of
from corpusmill.text.buffers import TEXT

_AS_WRITTEN = "prompt"  # the template under which each document is itself the prompt
_FROM_SEEDS = ("story", _AS_WRITTEN)
_TALLIES = ("failed", "shortened", "uncovered")


class Rewrite(LLMStage):
    """Have a language model write new documents from each input document. They inherit its licence and split."""

    title = "rewrite"
    prompt_option = "template"
    usual_reply_tokens = 700

    template: str = Field(
        "rephrase",
        description="rephrase, textbook, qa, story, prompt (the document is the prompt), your own, or a .txt file.",
    )
    copies: int = Field(1, ge=1, le=100, description="How many new documents to write from each input document.")
    max_tokens: int = Field(
        4096, ge=1, description="The longest reply. A longer one is cut at its last whole sentence."
    )
    seed: int | None = Field(None, ge=0, description="The sampling seed. By default, the recipe's seed.")
    keep_parents: bool | None = limit(
        None, "Keep the input documents too. By default true, except for the templates story and prompt."
    )

    @property
    def columns(self) -> Columns:
        return Columns(
            reads=READS,
            measures=("written", *_TALLIES),
            labels=("failure", "findings"),
            tallies=_TALLIES,
            findings="findings",
            creates=self.copies,
        )

    def limits(self) -> list[Limit]:
        if self.template not in _FROM_SEEDS if self.keep_parents is None else self.keep_parents:
            return []
        return [Limit("written", "rewritten", at_most=0), Limit("failure", "unwritten", one_of=())]

    def built_in_prompts(self) -> Mapping[str, dict[str, str]]:
        return built_in()["templates"] | {_AS_WRITTEN: {"en": TEXT_FIELD, "ko": TEXT_FIELD}}

    def requests(self, document: PromptDocument) -> list[Request]:
        if self.template == _AS_WRITTEN:
            system, prompt = "", defused(document.text)
        else:
            template = _with_a_field(document.wording)
            rules = [document.guard()] * ("text" in fields_of(template)) + [
                built_in()["ask_for_text"][document.language]
            ]
            system, prompt = " ".join(rules), document.within(template)
        # With one seed for all, replies to alike prompts would make the same choices.
        seeds = (xxhash.xxh32_intdigest(f"{self.seed} {k} {prompt}".encode()) >> 1 for k in range(self.copies))
        return [Request(system, prompt, self.max_tokens, self.sampling_temperature(0.8), seed) for seed in seeds]

    def fault(self, reply: Reply) -> CallFailed | None:
        return text if isinstance(text := _text_of(reply), CallFailed) else None

    def outputs(self, batch: Batch, rows: list[Answered | None]) -> Outputs:
        made = [f"{name}_{k}" for k in range(self.copies) for name in ("text", "metadata")]
        types = dict.fromkeys((*made, *self.columns.labels), TEXT) | dict.fromkeys(self.columns.measures, pa.int64())
        return columns_of([dict.fromkeys(self.columns.measures, 0) | self._result(row) for row in rows], types)

    def _result(self, row: Answered | None) -> dict[str, Any]:
        if row is None:
            return {"uncovered": 1}
        result: dict[str, Any] = {"shortened": int(row.document.whole_length > self.max_chars)}
        for k, answer in enumerate(row.answers):
            if isinstance(answer, Reply):
                result |= {f"text_{k}": _text_of(answer), f"metadata_{k}": self._metadata(row.document, answer)}
        failures = [answer for answer in row.answers if isinstance(answer, CallFailed)]
        counts = Counter(["written\t"] * (self.copies - len(failures)) + [f"failure\t{f.cause}" for f in failures])
        return result | {
            "written": self.copies - len(failures),
            "failed": len(failures),
            "failure": str(failures[0]) if failures else None,
            "findings": "\n".join(f"{line}\t{count}" for line, count in counts.items()),
        }

    def _metadata(self, document: PromptDocument, reply: Reply) -> bytes:
        """Return a child's metadata. It omits the parent's text, which would be published even if the parent went."""
        prompt = document.within(_with_a_field(document.wording), with_text=False)
        if self.template in _FROM_SEEDS:
            prompt = prompt.replace(TEXT_FIELD, document.text)
        made = {"model": self.model_name, "template": self.prompt_name, "prompt": prompt, "date": reply.date}
        return msgspec.json.encode(made | {"finish_reason": reply.finish_reason})

    def report(self, findings: Counter[str]) -> dict[str, Any]:
        totals: Counter[str] = Counter()
        for line, documents in findings.items():
            what, _, each = line.rpartition("\t")
            totals[what] += documents * int(each)
        return {
            "model": self.model_name,
            "template": self.prompt_name,
            "written": totals["written\t"],
            "unwritten": counted(totals, "failure"),
        }

    def notes(self, report: dict[str, Any]) -> list[str]:
        return [
            f"{self.model_name} wrote {report['written']:,} documents.",
            *failures_note(report["unwritten"], "failed"),
        ]


def _with_a_field(template: str) -> str:
    return template if fields_of(template) else f"{template}\n\n{TEXT_FIELD}"


def _text_of(reply: Reply) -> str | CallFailed:
    """Return the reply's text without the model's thinking, preamble and closing offer, or else its fault."""
    text = FENCE.sub("", reply.text)
    found = CleanSynthetic().clean(text, {"finish_reason": reply.finish_reason})
    if "refusal" in found or reply.finish_reason == "refusal":
        return CallFailed("refused", text)
    cleaned = "" if "cut_off" in found else found.get("text", text)
    if cleaned.strip():
        return cleaned
    return (
        CallFailed("cut off", "the reply needs more than max_tokens")
        if reply.finish_reason == "length"
        else CallFailed("empty")
    )
