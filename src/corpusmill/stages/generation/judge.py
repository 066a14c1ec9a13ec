"""A language model rates each document by a rubric."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from msgspec.structs import replace
from pydantic import Field

from corpusmill.models.llm.calls import CallFailed, Reply, Request
from corpusmill.models.llm.families import family
from corpusmill.stages.base import Columns, Filter, Limit, Outputs, limit
from corpusmill.stages.batch import Batch
from corpusmill.stages.generation.llm_stage import READS, Answered, LLMStage, counted, failures_note
from corpusmill.stages.generation.prompts import TEXT_FIELD, PromptDocument, built_in, language_of
from corpusmill.stages.generation.scores import HIGHEST, comparison, score_in, without_scores
from corpusmill.stages.metadata import decoded
from corpusmill.stages.row_by_row import columns_of
from corpusmill.text.buffers import TEXT

_WRITER_FIELDS = ("model", "generator", "generated_by", "model_name")


class Judge(LLMStage, Filter):
    """Have a language model score each document from 0 to 5 by a rubric, and drop those that score low."""

    title = "judge"
    audit_role = "judging"
    prompt_option = "rubric"
    usual_reply_tokens = 120

    rubric: str = Field(
        "educational", description="educational, stories, your own rubric, or a .txt file that holds one."
    )
    max_tokens: int = Field(1024, ge=1, description="The longest reply, including any reasoning.")
    min_score: float = limit(3, "Documents that score lower are removed.", ge=0, le=HIGHEST)
    compare_with: str | None = Field(
        None, description="An earlier score, such as another judge's, to compare with in the audit."
    )

    @property
    def columns(self) -> Columns:
        return Columns(
            reads=(*READS, *filter(None, [self.compare_with])),
            measures=("score", "uncovered"),
            labels=("failure", "findings"),
            scores=("judge",),
            tallies=("uncovered",),
            findings="findings",
        )

    def limits(self) -> list[Limit]:
        return [Limit("failure", "unscored", one_of=()), Limit("score", "low_score", at_least=self.min_score)]

    def built_in_prompts(self) -> Mapping[str, dict[str, str]]:
        return built_in()["rubrics"]

    def requests(self, document: PromptDocument) -> list[Request]:
        fields = {name: without_scores(value) for name, value in document.fields.items()}
        shown = document._replace(text=without_scores(document.text), fields=fields)
        rubric = shown.wording if TEXT_FIELD in shown.wording else f"{shown.wording}\n\n{TEXT_FIELD}"
        prompt = f"{shown.within(rubric)}\n\n{built_in()['ask_for_score'][shown.language]}"
        return [Request(shown.guard(), prompt, self.max_tokens, self.sampling_temperature(0))]

    def fault(self, reply: Reply) -> CallFailed | None:
        if score_in(reply) is not None:
            return None
        if reply.finish_reason == "length":
            return CallFailed("cut off", f"the reply needs more than max_tokens. It began: {reply.text}")
        return CallFailed("refused" if reply.finish_reason == "refusal" else "no score", reply.text)

    def follow_up(self, request: Request, reply: Reply) -> Request | None:
        """Return the same request with a plainer last line, if that could help."""
        is_all_thinking = not reply.text.strip() or (
            reply.text.lstrip().startswith("<think>") and not reply.text.partition("</think>")[2].strip()
        )
        if reply.finish_reason == "refusal" or (reply.finish_reason == "length" and is_all_thinking):
            return None  # a second call would end in the same way
        question = built_in()["ask_again"][language_of(request.system)]
        return replace(request, prompt=request.prompt.rpartition("\n")[0] + "\n" + question)

    def outputs(self, batch: Batch, rows: list[Answered | None]) -> Outputs:
        others = batch[self.compare_with].to_pylist() if self.compare_with else [None] * len(batch)
        results = list(map(self._result, rows, decoded(batch["metadata"]), others))
        found = columns_of(results, {"score": pa.float64(), "uncovered": pa.bool_(), "failure": TEXT, "findings": TEXT})
        return found | {"judge": found["score"]}

    def _result(self, row: Answered | None, fields: dict[str, Any], other: object) -> dict[str, Any]:
        if row is None:
            return {"uncovered": True}
        if isinstance(answer := row.answers[0], CallFailed):
            return {"uncovered": False, "failure": str(answer), "findings": f"failure\t{answer.cause}"}
        score = score_in(answer)
        findings = [f"score\t{score:g}"]
        if isinstance(other, int | float) and abs(other) < float("inf"):
            findings.append(f"pair\t{score:g} {other:.3g}")  # few digits, so that there are few distinct lines
        writers = {family(name) or name for field in _WRITER_FIELDS if isinstance(name := fields.get(field), str)}
        if (own := family(self.model_name) or self.model_name) in writers:
            findings.append(f"family\t{own}")
        return {"uncovered": False, "score": score, "findings": "\n".join(findings)}

    def report(self, findings: Counter[str]) -> dict[str, Any]:
        scores = dict(sorted(counted(findings, "score").items()))
        scored, total = sum(scores.values()), sum(float(score) * count for score, count in scores.items())
        pairs: Any = {tuple(map(float, pair.split())): count for pair, count in counted(findings, "pair").items()}
        own = [{"family": name, "documents": count} for name, count in counted(findings, "family").items()]
        return {
            "model": self.model_name,
            "rubric": self.prompt_name,
            "scored": scored,
            "mean": round(total / scored, 4) if scored else None,
            "scores": scores,
            "unscored": counted(findings, "failure"),
            "own_family": own[0] if own else None,
            "comparison": {"with": self.compare_with} | comparison(pairs, self.min_score) if pairs else None,
        }

    def notes(self, report: dict[str, Any]) -> list[str]:
        notes = failures_note(report["unscored"], "documents are unscored")
        if report["scored"]:
            notes.insert(
                0, f"{self.model_name} scored {report['scored']:,} documents, {report['mean']:.2f} on average."
            )
        if own := report["own_family"]:
            notes.append(
                f"the judge's own family ({own['family']}) wrote {own['documents']:,} of them. "
                "Models favour their own writing; compare with a judge of another family."
            )
        if pair := report["comparison"]:
            related = "undefined" if pair["pearson"] is None else f"{pair['pearson']:.2f}"
            notes.append(
                f"against {pair['with']} on {pair['documents']:,} documents, the mean difference is "
                f"{pair['mean_difference']:+.2f}, the correlation is {related}, "
                f"and {pair['same_verdict']:.0%} get the same verdict."
            )
        return notes
