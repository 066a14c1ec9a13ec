"""Object stores and web servers, through fsspec: with retries, checked lengths, and no credentials in messages."""

import errno
import io
import logging
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import IO, Any, TypeVar

import fsspec

from corpusmill.errors import CorpusmillError, RecipeError, require_extra

PATIENCE = 90  # seconds of failures before a request is given up
_FIRST_PATIENCE = 5  # an address that has yet to answer is more likely mistyped than down
_BUSY = {408, 429, 500, 502, 503, 504}
_REQUEST_BYTES = 8 << 20
_THREADS = 16
_WEB = ("http://", "https://")

Item = TypeVar("Item")
Result = TypeVar("Result")


class StorageError(CorpusmillError):
    """Not an OSError, which a reader could take for damage in the file."""

    status: int | None = None


def is_remote(url: str) -> bool:
    return "://" in url and not url.startswith("file://")


def is_web(url: str) -> bool:
    return url.startswith(_WEB)


def without_credentials(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", url).partition("?")[0] if "://" in url else url


def scrubbed(text: object) -> str:
    """A library's message, without the credentials of any URL in it."""
    return re.sub(r"\w+://[^\s'\"]+", lambda url: without_credentials(url[0]), str(text))


def locate(url: str) -> tuple[Any, str]:
    """The file system, and the path in it. Listings are not remembered, since other machines write too."""
    if is_web(url):
        import aiohttp

        client = {"trust_env": True, "timeout": aiohttp.ClientTimeout(sock_connect=30, sock_read=60)}
        as_written = url.isascii() and " " not in url  # quoting it afresh would break a signature
        return fsspec.url_to_fs(url, client_kwargs=client, headers={"Accept-Encoding": "identity"}, encoded=as_written)
    if not url.startswith("s3://"):
        return fsspec.url_to_fs(url)
    require_extra("s3fs", "s3")
    if re.match(r"s3://[^/]*[:@]", url):
        raise RecipeError("an s3:// URL cannot hold keys. Put them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
    return fsspec.url_to_fs(url, use_listings_cache=False)


def retried(url: str, request: Callable[[], Result], *, is_first: bool = False) -> Result:
    """Raises FileNotFoundError, FileExistsError or StorageError."""
    started, failures = time.monotonic(), 0
    while True:
        try:
            return request()
        except Exception as error:
            causes = list(_causes(error))
            status = next(filter(None, map(_status, causes)), None)
            if status == 404 or all(isinstance(cause, FileNotFoundError) for cause in causes):
                raise FileNotFoundError(errno.ENOENT, "it is not there", without_credentials(url)) from None
            if isinstance(error, CorpusmillError | FileExistsError) or getattr(error, "errno", 0) == errno.ENOSPC:
                raise
            may_pass = status in _BUSY if status else not any(map(_is_a_mistake, causes))
            if not may_pass or time.monotonic() - started > (_FIRST_PATIENCE if is_first and not status else PATIENCE):
                failure = StorageError(_explained(url, causes, status))
                failure.status = status
                raise failure from None
        if (failures := failures + 1) == 7:
            server = "/".join(without_credentials(url).split("/")[:3])
            logging.getLogger("corpusmill").warning("%s is failing. Still trying.", server)
        time.sleep(random.uniform(0.5, 1) * min(0.05 * 2**failures, 15))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _status(error: Any) -> int | None:
    """As aiohttp, botocore and httpx each keep it."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return getattr(response, "status_code", None) or getattr(error, "status", None)


def _is_a_mistake(error: BaseException) -> bool:
    return (
        isinstance(error, ValueError | TypeError)
        or re.search("Credential|Validation|Expired", type(error).__name__) is not None
    )


def _explained(url: str, causes: list[BaseException], status: int | None) -> str:
    shown = without_credentials(url)
    if status:
        cure = "Check your credentials." if status in (401, 403) else "Run again to resume."
        said = "" if is_web(url) else f" ({scrubbed(causes[0])})"
        return f"{shown} answered {status}{said}. {cure}"
    cause = scrubbed(str(causes[-1]).replace(url, shown)) or type(causes[-1]).__name__
    return f"cannot read or write {shown} ({cause}). Check its address and your credentials, and run again."


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with several requests under way."""
    threads, waiting = ThreadPoolExecutor(_THREADS), iter(items)
    try:
        while some := list(islice(waiting, 64 * _THREADS)):
            yield from threads.map(function, some)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def open_remote(url: str, size: int) -> IO[bytes]:
    """Reads by ranges. From a server that has none, or states no size, the file is fetched whole to disk."""
    filesystem, path = locate(url)
    if size:
        file = retried(url, lambda: filesystem.open(path, cache_type="none", **({"size": size} if is_web(url) else {})))
        if not is_web(url) or retried(url, lambda: _has_ranges(file)):
            return io.BufferedReader(_Ranges(url, file, size), min(size, _REQUEST_BYTES))
    return retried(url, lambda: _fetched(filesystem, path, size))


def unbuffered(file: IO[bytes]) -> IO[bytes]:
    """For reads here and there, since a remote file's buffer would fetch megabytes for each."""
    return file.raw if isinstance(getattr(file, "raw", None), _Ranges) else file  # type: ignore[attr-defined]


def _has_ranges(file: Any) -> bool:
    try:
        file.seek(1)
        file.read(1)
    except ValueError:
        return False
    return True


def _fetched(filesystem: Any, path: str, size: int) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    with filesystem.open(path, block_size=0) as file:
        while block := file.read(1 << 20):
            copy.write(block)
    if copy.tell() < size:
        raise OSError(f"{copy.tell()} of {size} bytes came")
    copy.seek(0)
    return copy


class _Ranges(io.RawIOBase):
    def __init__(self, url: str, file: Any, size: int) -> None:
        self._url, self._file, self._size, self._place = url, file, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def readinto(self, buffer: Any) -> int:
        if (wanted := min(len(buffer), self._size - self._place)) <= 0:
            return 0
        buffer[:wanted] = retried(self._url, lambda: self._read(wanted))
        self._place += wanted
        return wanted

    def _read(self, wanted: int) -> bytes:
        self._file.seek(self._place)
        if len(block := self._file.read(wanted)) != wanted:
            raise OSError(f"{len(block)} bytes came, of {wanted} asked for")
        return block

    def close(self) -> None:
        self._file.close()
        super().close()
