"""Makes requests to object stores and web servers, with retries and with no credentials in messages."""

import errno
import logging
import os
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import Any, TypeVar
from urllib.error import URLError

import fsspec

from corpusmill.errors import CorpusmillError, RecipeError, require_extra
from corpusmill.formats.throttling import Throttle, seconds_to_wait

PATIENCE = 90  # seconds of failures before a request is given up; ten times as long if the server is throttling
RETRY_INTERVAL = 1.0  # seconds between any two requests to a server that throttles, as Common Crawl asks
_S3_INTERVAL = 0.1
_FIRST_PATIENCE = 5  # an address that has yet to answer is more likely mistyped than down
_BUSY = {408, 429, 500, 502, 503, 504}
_THREADS = 16
_WEB = ("http://", "https://")
HUB = "hf://"
COMMON_CRAWL = "https://data.commoncrawl.org/"
CRAWLS = "crawl-data/"  # the folder of Common Crawl's archives
# By default botocore adds checksums that Google Cloud Storage and other stores reject.
_S3_CHECKSUMS = ("request_checksum_calculation", "response_checksum_validation")
_output_buckets: set[str] = set()

Item = TypeVar("Item")
Result = TypeVar("Result")


class StorageError(CorpusmillError):
    """A request failed permanently. This is not an OSError, which a reader could take for damage in the file."""

    status: int | None = None


def is_remote(url: str) -> bool:
    return "://" in url and not url.startswith("file://")


def is_web(url: str) -> bool:
    return url.startswith(_WEB)


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url).partition("?")[0] if "://" in url else url


def scrubbed(text: object) -> str:
    """Return a library's message without the credentials of any URL in it."""
    return re.sub(r"\w+://[^\s'\"]+", lambda url: without_credentials(url[0]), str(text))


@cache
def user_agent() -> str:
    from importlib.metadata import version

    return f"corpusmill/{version('corpusmill')}"


def locate(url: str, *, is_output: bool = False) -> tuple[Any, str]:
    """Return the file system, and the path in it. S3's listings are not remembered, since other machines write too."""
    if is_web(url):
        import aiohttp

        client = {"trust_env": True, "timeout": aiohttp.ClientTimeout(sock_connect=30, sock_read=60)}
        headers = {"Accept-Encoding": "identity", "User-Agent": user_agent()}
        as_written = url.isascii() and " " not in url  # quoting it afresh would break a signature
        return fsspec.url_to_fs(url, client_kwargs=client, headers=headers, encoded=as_written)
    if url.startswith(HUB):
        return fsspec.url_to_fs(url, max_workers=1)  # more would list each folder with a request of its own
    if not url.startswith("s3://"):
        return fsspec.url_to_fs(url)
    require_extra("s3fs", "s3")
    if re.match(r"s3://[^/]*[:@]", url):
        raise RecipeError("an s3:// URL cannot hold keys. Put them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    if is_output:
        _output_buckets.add(_server(url))
    signed = {"anon": False} if _server(url) in _output_buckets else {}  # FSSPEC_S3_ANON is for public inputs
    config = {name: "when_required" for name in _S3_CHECKSUMS if f"AWS_{name.upper()}" not in os.environ}
    config |= {"user_agent_extra": user_agent()} | fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
    return fsspec.url_to_fs(url, use_listings_cache=False, config_kwargs=config, **signed)


def retried(url: str, request: Callable[[], Result], *, is_first: bool = False, was_listed: bool = False) -> Result:
    """Return the result of a request, and retry it after temporary failures.

    `is_first` means that the server has not answered yet, and `was_listed` that it allowed access earlier.
    Raises FileNotFoundError, FileExistsError or StorageError.
    """
    started, failures, has_warned = time.monotonic(), 0, False
    throttle = Throttle(_server(url), _S3_INTERVAL if url.startswith("s3://") else RETRY_INTERVAL)
    while True:
        throttle.wait_for_turn()
        try:
            result = request()
        except Exception as error:
            causes = list(_causes(error))
            status = status_of(error)
            if status == 404 or all(isinstance(cause, FileNotFoundError) for cause in causes):
                throttle.note_success()
                raise FileNotFoundError(errno.ENOENT, "it is not there", without_credentials(url)) from None
            if isinstance(error, CorpusmillError | FileExistsError) or getattr(error, "errno", 0) == errno.ENOSPC:
                raise
            asked_wait = max(seconds_to_wait(_headers(cause)) for cause in causes) if status else 0
            is_throttled = _is_throttling(url, status, was_listed or asked_wait > 0)
            may_pass = is_throttled or (status in _BUSY if status else not any(map(_is_a_mistake, causes)))
            patience = _FIRST_PATIENCE if is_first and not status else PATIENCE * (10 if is_throttled else 1)
            if not may_pass or time.monotonic() + asked_wait - started > patience:
                failure = StorageError(_explained(url, causes, status, is_throttled))
                failure.status = status
                raise failure from None
        else:
            throttle.note_success()
            return result
        if not has_warned and time.monotonic() + asked_wait - started > _FIRST_PATIENCE:
            state, has_warned = f"is throttling us ({status})" if is_throttled else "is failing", True
            logging.getLogger("corpusmill").warning("%s %s. Still trying.", _server(url), state)
        if is_throttled or asked_wait > 0:
            throttle.hold(asked_wait)
        else:
            time.sleep(random.uniform(0.5, 1) * min(0.05 * 2 ** (failures := failures + 1), 15))


def _server(url: str) -> str:
    return HUB if url.startswith(HUB) else "/".join(without_credentials(url).split("/")[:3])


def _is_throttling(url: str, status: int | None, was_open: bool) -> bool:
    """Return whether the status means "slow down". Common Crawl's CDN says so with 403, though it needs no keys."""
    is_public = is_web(url) and url == without_credentials(url)
    return status in (429, 503) or (status == 403 and is_public and (was_open or f"/{CRAWLS}" in url))


def _headers(error: Any) -> dict[str, str]:
    """Return the headers of a failed response, wherever urllib, aiohttp, botocore or httpx keeps them."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPHeaders", {})
    headers = getattr(response, "headers", None) or getattr(error, "headers", None) or {}
    return {name.lower(): value for name, value in headers.items()}


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def status_of(error: BaseException) -> int | None:
    """Return the HTTP status behind a library's error, if there is one."""
    return next(filter(None, map(_status, _causes(error))), None)


def _status(error: Any) -> int | None:
    """Return the HTTP status of one error, wherever urllib, aiohttp, botocore or httpx keeps it."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return getattr(response, "status_code", None) or getattr(error, "status", None)


def _is_a_mistake(error: BaseException) -> bool:
    error = error.reason if isinstance(error, URLError) and isinstance(error.reason, OSError) else error
    return (
        isinstance(error, ValueError | TypeError)
        or re.search("Credential|Validation|Expired", type(error).__name__) is not None
    )


def _explained(url: str, causes: list[BaseException], status: int | None, is_throttled: bool) -> str:
    shown = without_credentials(url)
    if status:
        hint = "Check your credentials." if status in (401, 403) and not is_throttled else "Run again to resume."
        said = "" if is_web(url) else f" ({scrubbed(causes[0])})"
        return f"{shown} answered {status}{said}. {hint}"
    cause = scrubbed(str(causes[-1]).replace(url, shown)) or type(causes[-1]).__name__
    return f"cannot read or write {shown} ({cause}). Check its address and your credentials, and run again."


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield the results of `map` in order, with several calls under way on threads."""
    threads, waiting = ThreadPoolExecutor(_THREADS), iter(items)
    try:
        while some := list(islice(waiting, 64 * _THREADS)):
            yield from threads.map(function, some)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
