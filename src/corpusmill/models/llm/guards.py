"""Stops or slows the calls at the spending cap, at a server's rate limit, and after too many failures."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from corpusmill.errors import CorpusmillError
from corpusmill.models.llm.calls import CallFailed

_FEW = 10  # fewer failures than this may be chance


class SpendingCap:
    """A spending limit. Each call reserves its highest possible cost, so concurrent calls cannot exceed the limit."""

    def __init__(self, cap: float) -> None:
        self.cap, self.spent = cap, 0.0
        self._set_aside: list[float] = []
        self._changed = threading.Condition()

    @contextmanager
    def setting_aside(self, most: Callable[[], float], alone: Callable[[], bool]) -> Iterator[None]:
        """Wait until the cap has room for a call. Both functions are asked again whenever another call ends."""
        with self._changed:
            while self.spent + sum(self._set_aside) + (dollars := most()) > self.cap or (self._set_aside and alone()):
                if not self._set_aside:
                    hint = ", or run again to spend as much once more" if dollars <= self.cap else ""
                    raise CorpusmillError(
                        f"it has spent {in_dollars(self.spent)}, and the next call, at up to {in_dollars(dollars)}, "
                        f"could pass the cap of {in_dollars(self.cap)}. Raise max_dollars{hint}."
                    )
                self._changed.wait()
            self._set_aside.append(dollars)
        try:
            yield
        finally:
            with self._changed:
                self._set_aside.remove(dollars)
                self._changed.notify_all()

    def spend(self, dollars: float) -> None:
        with self._changed:
            self.spent += dollars


class RateLimiter:
    """A rate limiter holds back all threads when a server tells one of them to wait."""

    def __init__(self) -> None:
        self._opens, self._lock, self._shut = 0.0, threading.Lock(), threading.Event()

    def hold(self, seconds: float) -> None:
        with self._lock:
            self._opens = max(self._opens, time.monotonic() + seconds)

    def shut(self) -> None:
        self._shut.set()

    def wait(self, at_least: float = 0) -> bool:
        """Wait until calls may go, and return False if the limiter was shut for good."""
        self._shut.wait(at_least)
        while (left := self._opens - time.monotonic()) > 0 and not self._shut.wait(left):
            pass
        return not self._shut.is_set()


class Failures:
    """Counts failed requests, and stops the run when so many fail that the remaining results would mislead."""

    def __init__(self, total: int, tolerated_share: float) -> None:
        self._total, self._share, self._lock = total, tolerated_share, threading.Lock()
        self._ended = self._failed = self._unserved_in_a_row = 0

    def note_success(self, requests: int) -> None:
        with self._lock:
            self._ended += requests
            self._unserved_in_a_row = 0

    def note_failure(self, requests: int, failure: CallFailed) -> None:
        with self._lock:
            self._ended += requests
            self._failed += requests
            self._unserved_in_a_row = self._unserved_in_a_row + 1 if failure.may_pass else 0
            if self._are_too_many():
                raise CorpusmillError(
                    f"{self._failed:,} of {self._ended:,} requests failed, the last with [{failure}]. "
                    "Fix that, or raise max_failed to continue without those documents."
                )

    def _are_too_many(self) -> bool:
        most = max(self._share, 0.5)
        is_down = self._unserved_in_a_row >= _FEW and self._share < 1
        bound = min(self._share * self._total, most * self._ended) if self._failed >= _FEW else most * self._total
        return is_down or (self._failed > bound and self._total > 1)


def in_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.{6 if amount < 0.001 else 4}f}"
