"""Gets LLM replies: stored ones if there are any, and otherwise from concurrent calls to the model."""

import logging
import random
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from corpusmill.errors import CorpusmillError
from corpusmill.models.llm.calls import RATE_LIMITED, UNREACHABLE, CallFailed, ChatModel, Reply, Request
from corpusmill.models.llm.endpoint import Endpoint, Price
from corpusmill.models.llm.guards import Failures, RateLimiter, SpendingCap
from corpusmill.models.llm.local import LocalModel
from corpusmill.models.llm.remote import RemoteModel
from corpusmill.models.llm.replies import Replies, Requester, StoredReply

log = logging.getLogger("corpusmill")

Questions = Mapping[Request, list[Requester]]
FIRST_BACKOFF, _LONGEST_BACKOFF, _LONGEST_WAIT, _WAIT_TO_MENTION = 0.5, 60, 600, 20  # seconds
_REASONING_MARGIN = 3  # times the longest reasoning so far, on a server that documents no limit for it


class ReplyReader(Protocol):
    """A reply reader decides whether a reply is usable."""

    def fault(self, reply: Reply) -> CallFailed | None: ...

    def follow_up(self, request: Request, reply: Reply) -> Request | None:
        """Return the request for a second try after a faulty reply, or None if there is to be none."""


@dataclass
class Client:
    endpoint: Endpoint
    reader: ReplyReader
    replies: Replies
    price: Price
    budget: SpendingCap
    failures: Failures
    concurrency: int
    retries: int
    timeout: float
    on_answer: Callable[[], None]

    def __post_init__(self) -> None:
        self._pool = ThreadPoolExecutor(1 if self.endpoint.provider == "transformers" else self.concurrency)
        self._identity, self._limiter, self._submitting = self.endpoint.identity(), RateLimiter(), threading.Lock()
        self._under_way: dict[Request, Future[Reply]] = {}
        self._model: ChatModel | None = None
        self._counting = threading.Lock()
        self._replies_had = self._most_extra_tokens = 0
        self._most_reasoning = self.endpoint.most_reasoning_tokens()

    def close(self) -> None:
        """Start no more calls, and wait until the replies of those under way are stored."""
        self._limiter.shut()
        with self._submitting:
            self._pool.shutdown()  # queued calls see that the limiter is shut, and cancel themselves
        if self._model:
            self._model.close()

    def answer(self, questions: Questions) -> dict[Request, Reply | CallFailed]:
        """Return each request's reply or failure. Threads may call this at once.

        Raises CorpusmillError at the spending cap, or after many failures.
        """
        with self._submitting:
            # A call is done once its reply is stored, so this comes before the look in the store.
            self._under_way = {request: call for request, call in self._under_way.items() if not call.done()}
            shared = {request: call for request in questions if (call := self._under_way.get(request))}
            answers = self._stored({request: questions[request] for request in questions if request not in shared})
            fresh = [request for request in questions if request not in shared and request not in answers]
            calls = {self._start(request, questions[request]): request for request in fresh}
        for call in as_completed(calls):
            request = calls[call]
            try:
                answers[request] = call.result()
                self.failures.note_success(len(questions[request]))
            except CallFailed as failure:
                answers[request] = failure
                self.failures.note_failure(len(questions[request]), failure)
            self.on_answer()
        wait(shared.values())
        return answers | self.answer({request: questions[request] for request in shared}) if shared else answers

    def _stored(self, questions: Questions) -> dict[Request, Reply | CallFailed]:
        answers: dict[Request, Reply | CallFailed] = {}
        for request, stored in self.replies.load(self._identity, list(questions)).items():
            if not self.reader.fault(stored.reply):
                answers[request], askers = stored.reply, stored.askers.union(questions[request])
                self.failures.note_success(len(questions[request]))
                if askers != stored.askers:
                    self.replies.save(self._identity, request, replace(stored, askers=askers))
        return answers

    def _start(self, request: Request, askers: list[Requester]) -> Future[Reply]:
        if self._model is None:
            is_local = self.endpoint.provider == "transformers"
            self._model = LocalModel(self.endpoint.model) if is_local else RemoteModel(self.endpoint, self.timeout)
        call = self._under_way[request] = self._pool.submit(self._fetch, self._model, request, askers)
        return call

    def _fetch(self, model: ChatModel, request: Request, askers: list[Requester]) -> Reply:
        reply = self._reply(model, request)
        if self.reader.fault(reply) and (again := self.reader.follow_up(request, reply)):
            reply = self._reply(model, again)
        if fault := self.reader.fault(reply):
            raise fault
        reply = replace(reply, date=datetime.now(UTC).date().isoformat())
        self.replies.save(self._identity, request, StoredReply(reply, frozenset(askers)))
        return reply

    def _reply(self, model: ChatModel, request: Request) -> Reply:
        retries, pause, replies_before = 0, 0.0, self._replies_had
        while self._limiter.wait(pause):
            try:
                return self._billed_call(model, request)
            except CallFailed as failure:
                if failure.cause == UNREACHABLE and not self._replies_had and retries == min(self.retries, 2):
                    raise CorpusmillError(f"{self.endpoint.url} does not answer ({failure}). Check base_url.") from None
                if failure.wait > _LONGEST_WAIT:
                    raise CorpusmillError(f"the server asks for a wait of {failure.wait:,.0f} s ({failure}).") from None
                pause = min(FIRST_BACKOFF * 2 ** min(retries, 16), _LONGEST_BACKOFF) * random.uniform(0.75, 1)
                if failure.wait > 0 or failure.cause == RATE_LIMITED:
                    self._limiter.hold(failure.wait if failure.wait > 0 else pause)
                if failure.cause == RATE_LIMITED and self._replies_had > replies_before:
                    retries, replies_before = 0, self._replies_had  # it only lost its turn to other threads
                elif not failure.may_pass or retries >= self.retries:
                    raise
                else:
                    retries += 1
                if failure.wait >= _WAIT_TO_MENTION:
                    log.info("%s asks for a wait of %.0f s.", self.endpoint.host, failure.wait)
        raise CancelledError

    def _billed_call(self, model: ChatModel, request: Request) -> Reply:
        with self.budget.setting_aside(partial(self._most_dollars, request), self._is_billing_unknown):
            if not self._limiter.wait():  # the wait for the budget may have been long
                raise CancelledError
            try:
                reply = model.call(request)
            except CallFailed as failure:
                self.budget.spend(failure.may_be_billed * self._most_dollars(request))
                raise
            self.budget.spend(self.price.of(reply.input_tokens, reply.output_tokens))
            extra_tokens = max(reply.extra_tokens, reply.output_tokens - request.max_tokens)
            with self._counting:
                self._most_extra_tokens = max(self._most_extra_tokens, extra_tokens)
                self._replies_had += 1
        if reply.finish_reason not in ("stop", "length", "refusal"):
            raise CallFailed("interrupted", f'the reply ended with "{reply.finish_reason}"', may_pass=True)
        return reply

    def _most_dollars(self, request: Request) -> float:
        reasoning = self._most_reasoning or _REASONING_MARGIN * self._most_extra_tokens
        return self.price.of(request.most_tokens(), request.max_tokens + reasoning)

    def _is_billing_unknown(self) -> bool:
        """Return whether calls must go one by one, since only a reply shows if a server bills beyond max_tokens."""
        return bool(self.price.output) and not self.endpoint.is_official and not self._replies_had
