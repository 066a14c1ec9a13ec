"""Makes all of this machine's workers back off together from a server that is throttling them."""

import getpass
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path

machines = 1  # that share the rate of retries; the Ray engine sets it in its workers
_FORGOTTEN_AFTER = 3600  # seconds; a hold that ends later than this comes from a clock that was set back


def seconds_to_wait(headers: Mapping[str, str]) -> float:
    """Return the wait that a response asks for, or 0. The headers are looked up in lower case.

    Retry-After holds seconds or a date (RFC 9110). OpenAI adds a form in milliseconds, and the Hugging Face hub says
    in RateLimit when a used-up quota is renewed.
    """
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return float(headers[header]) * unit
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    renewal = re.search(r"\br=0\s*;\s*t=(\d+)", headers.get("ratelimit", ""))
    return float(renewal[1]) if renewal else 0


class Throttle:
    """While a server throttles, one request in each interval may go to it, from any process of this user.

    The processes share a file, which exists only at such times and holds the time of the next turn.
    """

    def __init__(self, server: str, interval: float) -> None:
        self._file = _folder() / hashlib.sha256(server.encode(errors="replace")).hexdigest()[:16]
        self._interval = interval * machines
        self._own_turn: float | None = None

    def wait_for_turn(self) -> None:
        while self._file.exists():
            with self._locked() as next_turn:
                if not next_turn:
                    return
                if (left := next_turn - time.time()) <= 0:
                    self._own_turn = time.time() + self._interval
                    self._file.write_text(repr(self._own_turn))
                    return
            time.sleep(min(left, 1))  # another request may get through meanwhile

    def hold(self, seconds: float) -> None:
        """Delay all requests by this many seconds, and by at least one interval."""
        with self._locked() as next_turn:
            self._file.write_text(repr(max(next_turn, time.time() + max(seconds, self._interval))))

    def note_success(self) -> None:
        """Let all requests go again, unless the server has refused another since this one's turn."""
        if self._own_turn:
            with self._locked() as next_turn:
                if next_turn == self._own_turn:
                    self._file.unlink()

    @contextmanager
    def _locked(self) -> Iterator[float]:
        """Yield the time of the next turn, or 0 if the server is not throttling."""
        from filelock import FileLock

        self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(self._file.with_name("lock")):
            try:
                next_turn = float(self._file.read_text())
            except (FileNotFoundError, ValueError):
                next_turn = 0
            yield next_turn if next_turn < time.time() + _FORGOTTEN_AFTER else 0


@cache
def _folder() -> Path:
    """Return a temporary folder that only this user can write to."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    folder = Path(tempfile.gettempdir(), f"corpusmill-throttle-{user}")
    folder.mkdir(0o700, exist_ok=True)
    is_own = isinstance(user, str) or folder.lstat().st_uid == user
    return folder if is_own else Path(tempfile.mkdtemp(prefix="corpusmill-"))
