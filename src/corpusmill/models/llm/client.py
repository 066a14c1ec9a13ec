"""Gets replies: from the store if they were ever paid for, else from the model, several at a time."""

import logging
import random
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

from msgspec.structs import replace

from corpusmill.errors import CorpusmillError
from corpusmill.models.llm.calls import RATE_LIMITED, UNREACHABLE, CallFailed, Model, Reply, Request
from corpusmill.models.llm.endpoint import Endpoint, Price
from corpusmill.models.llm.guards import Budget, Failures, Gate
from corpusmill.models.llm.local import LocalModel
from corpusmill.models.llm.remote import RemoteModel
from corpusmill.models.llm.replies import Asker, Replies, StoredReply

log = logging.getLogger("corpusmill")

Questions = Mapping[Request, list[Asker]]
FIRST_BACKOFF, _LONGEST_BACKOFF, _LONGEST_WAIT, _WAIT_TO_MENTION = 0.5, 60, 600, 20  # seconds


class Reader(Protocol):
    """Knows what a reply should be."""

    def fault(self, reply: Reply) -> CallFailed | None: ...

    def follow_up(self, request: Request, reply: Reply) -> Request | None:
        """A second try after a faulty reply."""


@dataclass
class Client:
    endpoint: Endpoint
    reader: Reader
    replies: Replies
    price: Price
    budget: Budget
    failures: Failures
    concurrency: int
    retries: int
    timeout: float
    on_answer: Callable[[], None]
    _model: Model | None = None
    _was_reached: bool = False
    _gate: Gate = field(default_factory=Gate)

    def close(self) -> None:
        if self._model:
            self._model.close()

    def answer(self, questions: Questions) -> dict[Request, Reply | CallFailed]:
        """Raises CorpusmillError at the cap or after many failures, once the calls under way are stored."""
        identity, answers = self.endpoint.identity(), dict[Request, Reply | CallFailed]()
        for request, stored in self.replies.load(identity, list(questions)).items():
            if not self.reader.fault(stored.reply):
                answers[request] = stored.reply
                self.failures.note_success(len(questions[request]))
                if not stored.askers.issuperset(questions[request]):
                    self.replies.save(identity, request, replace(stored, askers=stored.askers | {*questions[request]}))
        if not (unanswered := [request for request in questions if request not in answers]):
            return answers
        model = self._model = self._model or self._connect()

        def fetch(request: Request) -> Reply:
            reply = self._usable_reply(model, request)
            self.replies.save(identity, request, StoredReply(reply, frozenset(questions[request])))
            return reply

        with ThreadPoolExecutor(1 if isinstance(model, LocalModel) else self.concurrency) as pool:
            try:
                waiting = {pool.submit(fetch, request): request for request in unanswered}
                for done in as_completed(waiting):
                    request = waiting[done]
                    try:
                        answers[request] = done.result()
                        self.failures.note_success(len(questions[request]))
                    except CallFailed as failure:
                        answers[request] = failure
                        self.failures.note_failure(len(questions[request]), failure)
                    self.on_answer()
            except BaseException:
                self._gate.shut()
                pool.shutdown(cancel_futures=True)
                raise
        return answers

    def _connect(self) -> Model:
        if self.endpoint.provider == "transformers":
            return LocalModel(self.endpoint.model)
        return RemoteModel(self.endpoint, self.timeout)

    def _usable_reply(self, model: Model, request: Request) -> Reply:
        reply = self._reply(model, request)
        if self.reader.fault(reply) and (again := self.reader.follow_up(request, reply)):
            reply = self._reply(model, again)
        if fault := self.reader.fault(reply):
            raise fault
        return replace(reply, date=datetime.now(UTC).date().isoformat())

    def _reply(self, model: Model, request: Request) -> Reply:
        retries, pause = 0, 0.0
        while self._gate.wait(pause):
            try:
                return self._paid_call(model, request)
            except CallFailed as failure:
                if failure.cause == UNREACHABLE and not self._was_reached and retries == min(self.retries, 2):
                    raise CorpusmillError(f"{self.endpoint.url} does not answer ({failure}). Check base_url.") from None
                if failure.wait > _LONGEST_WAIT:
                    raise CorpusmillError(f"the server asks for a wait of {failure.wait:,.0f} s ({failure}).") from None
                pause = min(FIRST_BACKOFF * 2 ** min(retries, 16), _LONGEST_BACKOFF) * random.uniform(0.75, 1)
                if failure.wait > 0 or failure.cause == RATE_LIMITED:
                    self._gate.hold(failure.wait if failure.wait > 0 else pause)
                if not failure.may_pass or retries == self.retries:
                    raise
                if failure.wait >= _WAIT_TO_MENTION:
                    log.info("%s asks for a wait of %.0f s.", self.endpoint.host, failure.wait)
                retries += 1
        raise CancelledError

    def _paid_call(self, model: Model, request: Request) -> Reply:
        with self.budget.setting_aside(self.price.of(request.most_tokens(), request.max_tokens)):
            if not self._gate.wait():  # the wait for the budget may have been long
                raise CancelledError
            try:
                reply = model.call(request)
            except CallFailed as failure:
                self.budget.spend(failure.may_be_billed * self.price.of(request.likely_tokens(), request.max_tokens))
                raise
            self.budget.spend(self.price.of(reply.input_tokens, reply.output_tokens))
        self._was_reached = True
        return reply
