"""Defines `clean_synthetic`, the stage that cleans text written by a language model."""

import re
from typing import Any

import numpy as np

from corpusmill.stages.base import Columns, Limit, Outputs
from corpusmill.stages.batch import Batch
from corpusmill.stages.row_by_row import RowByRow
from corpusmill.text.buffers import matches

_AGREES = (
    r"(?:Sure(?: thing)?|Certainly|Of course|Absolutely|Okay|OK|Alright"
    r"|물론입니다|물론이죠|물론이에요|알겠습니다|좋습니다|좋아요|네)[!,.]"
)
_WORK = "story|tale|essay|article|poem|text|passage|version|summary|example|answer|explanation|draft|lesson|response"
_PRESENTS = (
    r"(?:Here(?:['’]s| is| are| you go)|Below (?:is|are)|I['’]d be (?:happy|glad) to)\b"
    rf"(?:[^\n:]{{0,200}}:|[^\n]{{0,80}}\b(?:{_WORK})\b[^\n]{{0,120}}?[.!](?=\n))"
    r"|(?:다음은|아래는|요청하신)[^\n]{0,120}?(?:입니다|드립니다|드릴게요|습니다|이에요|예요)[.:!]+"
    r"|[^\n]{0,80}(?:드리겠습니다|드릴게요)[.:!]+(?=\n)"
)
# After a word of agreement; or, without one, on a line of its own that names the work.
_PREAMBLE = re.compile(
    rf"(?:{_AGREES} ?(?:{_PRESENTS}|(?=\n))"
    rf"|(?=[^\n]*+\n)(?=[^\n]{{0,120}}(?:{_WORK}|이야기|동화|글|요청))(?:{_PRESENTS})(?=[ \t]*\n))\s*(?:-{{3,}}\s*)?"
)
_OFFER = re.compile(
    r"I hope (?:you (?:enjoy|like|found)|this (?:helps|story|was))|Let me know if|Would you like (?:me to|another)"
    r"|Feel free to (?:ask|let)|[^\n]{0,80}(?:도움이 되(?:었|셨|길|기를)|필요하시면 (?:언제든 )?말씀|마음에 드셨)"
)
_REFUSAL = re.compile(
    r"(?:(?:I['’]m|I am) (?:so |really )?sorry|I apologi[sz]e|Sorry|Unfortunately)?[,.]? ?(?:but )?"
    r"(?:[Aa]s an? (?:AI|large language model|language model)\b"
    r"|I(?: can(?:no|['’])t| won['’]t| will not| must decline to|(?:['’]m| am) (?:not able|unable) to)"
    r" (?:help (?:you )?with|assist|fulfill?|comply|provide|generate|create|write (?:that|this|a story)|continue with))"
    r"|죄송(?:하지만|합니다)[^\n\"”]{0,100}"
    r"(?:(?:드릴|작성할|생성할|제공할|답변할|응할|도울|만들) 수(?:는|가)? 없|(?:드리기|작성하기) 어렵)"
    r"|(?:저는 )?(?:AI|인공지능) ?(?:언어 ?)?모델(?:로서|이기 때문에|이라서)"
)
_ENDS = re.compile(r"(?:[.!?…。！？][\"'”’)\]*_」』]*|```|(?:니다|[어아해세네]요)|[^\w\s,;:\-—(\"“'‘])\Z")
_LAST_SENTENCE = re.compile(r".*(?:[.!?…][\"'”’)\]*]*(?=\s)|[。！？][”」』]*)", re.DOTALL)
_NO_SENTENCE = re.compile(r"[ \t]*(?:[-*•#|>]|\d+[.)])|\W*(?:The End|THE END|끝)\W*$")
# A prefilter for RE2. A text with no match is a single sentence, so only `finish_reason` can show it is unfinished.
_ANY_SIGN = (
    rf"^(?:[\pC\pZ]|<think>|{_AGREES}|{_REFUSAL.pattern})|[\pC\pZ]$"
    r"""|[\n。！？]|[.!?…]["'”’)\]*]*[\pC\pZ]"""
)
_CUT, _FINISHED = ("length", "max_tokens"), ("stop", "end_turn", "stop_sequence")


class CleanSynthetic(RowByRow):
    """Remove a model's preamble, closing offer of help and unfinished last sentence. Drop refusals."""

    title = "clean_synthetic"
    uses = Columns(
        reads=("text", "metadata"),
        edits=("text",),
        measures=("refusal", "cut_off", "preambles", "offers", "endings"),
        tallies=("preambles", "offers", "endings"),
    )

    def suspects(self, batch: Batch) -> np.ndarray:
        return matches(batch["text"], _ANY_SIGN) | matches(batch["metadata"], '"(?:finish|stop)_reason"')

    def clean(self, text: str, metadata: dict[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        body = (text.partition("</think>")[2] if text.lstrip().startswith("<think>") else text).strip()
        if _REFUSAL.match(body):
            return {"refusal": 1}
        if preamble := _PREAMBLE.match(body):
            body, found["preambles"] = body[preamble.end() :], 1
        rest, _, last = body.rpartition("\n")
        if rest and len(last) < 300 and _OFFER.match(last):
            body, found["offers"] = rest.rstrip().removesuffix("---").rstrip(), 1
        elif _is_cut_off(body, last, metadata):
            if not (whole := _LAST_SENTENCE.match(body)):
                return found | {"cut_off": 1}
            body, found["endings"] = whole[0], 1
        return found | {"text": body} if body != text else found

    def compute(self, batch: Batch) -> Outputs:
        outputs: dict[str, Any] = super().compute(batch)
        return outputs | {name: outputs[name].fill_null(0) for name in self.uses.measures}

    def limits(self) -> list[Limit]:
        return [Limit(measure, measure, at_most=0) for measure in ("refusal", "cut_off")]


def _is_cut_off(body: str, last_line: str, metadata: dict[str, Any]) -> bool:
    if not body or body.endswith(".") or _ENDS.search(last_line[-12:]):
        return False
    reason = metadata.get("finish_reason") or metadata.get("stop_reason")
    if reason in _CUT or reason in _FINISHED:
        return reason in _CUT
    # Without a finish reason, only prose counts as unfinished: verse, lists and code often lack a final full stop.
    lines = [line for line in body[-4000:].split("\n") if line.strip()][:-1]
    is_prose = _LAST_SENTENCE.match(last_line) or (
        lines and 2 * sum(line.rstrip().endswith(tuple('.!?"”。')) for line in lines) > len(lines)
    )
    return bool(is_prose) and not _NO_SENTENCE.match(last_line)
