"""Serves the review page to this machine alone."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import msgspec

from corpusmill.audit import pages
from corpusmill.audit.published import Published
from corpusmill.audit.review.documents import draw
from corpusmill.audit.review.figures import figures, judges_verdicts
from corpusmill.audit.review.labels import Labels, Verdict
from corpusmill.errors import CorpusmillError, RecipeError

_LARGEST_REQUEST = 1 << 10


@dataclass
class _Posted:
    document: int
    verdict: Verdict | None


class ReviewServer(ThreadingHTTPServer):
    def __init__(self, run: Published, reviewer: str, size: int, port: int = 0, language: str | None = None) -> None:
        self.documents = draw(run, size)
        if not self.documents:
            raise RecipeError(f"{run.name} has no documents to review.")
        self._reviewer, self._language, self._labels = reviewer, language, Labels(run)
        self._judged = judges_verdicts(run, {each.origin for each in (*self.documents, *self._labels.current())})
        self.lock = threading.Lock()
        # Loopback is open to all of a machine's users, so the path is a secret.
        self.secret_path = f"/{secrets.token_urlsafe(12)}"
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise RecipeError(f"cannot listen on port {port} ({error.strerror}). Choose another --port.") from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}{self.secret_path}"

    def page(self) -> str:
        labelled = self._labels.current()
        documents = [
            {name: getattr(each, name) for name in ("id", "url", "text", "kept", "stratum")}
            | {"verdict": labelled.get(each, {}).get(self._reviewer)}
            for each in self.documents
        ]
        found = figures(labelled, self._judged)
        return pages.render("review", self._language, documents=documents, review=found, reviewer=self._reviewer)

    def label(self, posted: _Posted) -> str:
        """Returns the new figures."""
        self._labels.save(self._reviewer, self.documents[posted.document], posted.verdict)
        return pages.render("figures", self._language, review=figures(self._labels.current(), self._judged))


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        if self._is_welcome():
            self._answer(self.server.page)

    def do_POST(self) -> None:
        if not self._is_welcome():
            return None
        try:
            length = min(max(int(self.headers.get("Content-Length", 0)), 0), _LARGEST_REQUEST)
            posted = msgspec.json.decode(self.rfile.read(length), type=_Posted)
        except ValueError:
            return self.send_error(HTTPStatus.BAD_REQUEST)
        if posted.document not in range(len(self.server.documents)):
            return self.send_error(HTTPStatus.BAD_REQUEST)
        return self._answer(lambda: self.server.label(posted))

    def _is_welcome(self) -> bool:
        """Another site's page can send requests here, and by rebinding its name to loopback could read the answers."""
        host = self.headers.get("Host", "")
        is_ours = host.rpartition(":")[0] in ("127.0.0.1", "localhost")  # any port, for `ssh -L`
        if not is_ours or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self.send_error(HTTPStatus.FORBIDDEN, explain="Only the review page on this machine is served")
        elif not secrets.compare_digest(self.path.encode(), self.server.secret_path.encode()):
            self.send_error(HTTPStatus.NOT_FOUND, explain="Open the whole address that corpusmill review printed")
        else:
            return True
        return False

    def _answer(self, make: Callable[[], str]) -> None:
        try:
            with self.server.lock:
                content = make().encode()
        except (OSError, CorpusmillError) as error:
            self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, explain=str(error))
            return
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Frame-Options", "DENY")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass
