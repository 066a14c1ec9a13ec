"""Reads a remote file with one streamed request, which is resumed by range if it breaks."""

import base64
import io
import re
import tempfile
import urllib.request
from collections.abc import Callable
from contextlib import closing
from functools import cache, partial
from typing import IO, Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit

from fsspec.asyn import sync

from corpusmill.errors import CorpusmillError
from corpusmill.formats.remote import is_web, locate, retried, status_of, user_agent, without_credentials

_TIMEOUT = 60  # seconds of silence
_BUFFER = 1 << 16
_FIRST_RANGE = 1 << 18  # bytes asked for after a seek; this doubles for as long as the reads follow one another
_NO_SUCH_RANGE = 416


class _Response(NamedTuple):
    read: Callable[[int], bytes]
    close: Callable[[], None]
    start: int  # of the body in the file, so 0 if the server ignored the range
    size: int | None  # of the whole file
    etag: str | None
    modified: str | None = None


def open_remote(url: str, size: int, etag: str | None = None, address: str | None = None) -> IO[bytes]:
    """Open a file that should have this size (0 if it is unknown) and ETag. `address` is where the hub serves it."""
    if address:
        from huggingface_hub.utils import build_hf_headers

        request = partial(_from_web, address, build_hf_headers().get("authorization"))
    elif is_web(url):
        request = partial(_from_web, url, None)
    else:
        request = partial(_from_s3 if url.startswith("s3://") else _from_fsspec, url)
    return io.BufferedReader(_Download(url, request, size or None, etag), _BUFFER)


def info_of(download: Any) -> dict[str, Any]:
    """Return what `look_up` would have said of the file that `open_remote` has read. This takes no request."""
    return download.raw.info


def look_up(url: str) -> dict[str, Any]:
    """Return what a web server says of a file, in the form of fsspec's `info`."""
    try:
        response = _send(url, "HEAD")
    except HTTPError as error:
        if error.code not in (400, 405, 501) and not (error.code in (401, 403) and "?" in url):
            raise
        response = _send(url, "GET")  # some servers know no HEAD, and a signed URL is valid for one method
    with response:
        marks = {name: response.headers[name] for name in ("ETag", "Last-Modified") if response.headers[name]}
        return {"type": "file", "size": _whole_size(response.status, response.headers["Content-Length"], None), **marks}


class _Download(io.RawIOBase):
    """A read from the start asks for the whole file. After a seek, it asks for ranges that grow."""

    def __init__(self, url: str, request: Callable[[str | None], _Response], size: int | None, etag: str | None):
        self._url, self._request, self._size, self._etag = url, request, size, etag
        self._position = 0
        self._response: _Response | None = None
        self._range_size: int | None = None  # None until the first seek
        self._range_end: int | None = None
        self._copy: IO[bytes] | None = None  # on disk, of a file whose server has no ranges
        self.info: dict[str, Any] = {"size": 0}

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if whence == io.SEEK_END and self._size is None:
            retried(self._url, lambda: self._copy_whole(self._request(None)), was_listed=True)
        if (position := offset + (0, self._position, self._size or 0)[whence]) != self._position:
            self._hang_up()
            self._position, self._range_size = position, _FIRST_RANGE
        return position

    def readinto(self, buffer: Any) -> int:
        if not len(buffer) or (self._size is not None and self._position >= self._size):
            return 0
        block = b""
        if self._response:
            try:
                block = self._next_block(len(buffer))
            except Exception:  # whatever broke the connection, a new request resumes it or reports the fault
                self._hang_up()
        if not self._response and not self._copy:
            block = retried(self._url, partial(self._first_block, len(buffer)), was_listed=True)
        if self._copy:
            self._copy.seek(self._position)
            block = self._copy.read(len(buffer))
        buffer[: len(block)] = block
        self._position += len(block)
        if self._position == self._range_end:
            self._hang_up()
        return len(block)

    def close(self) -> None:
        self._hang_up()
        if self._copy:
            self._copy.close()
        super().close()

    def _first_block(self, wanted: int) -> bytes:
        self._hang_up()
        self._range_end = self._size
        if self._range_size:
            end = self._position + wanted + self._range_size
            self._range_end, self._range_size = min(end, self._size or end), 2 * self._range_size
        is_whole = not self._position and self._range_end == self._size
        last = self._range_end - 1 if self._range_end else ""
        try:
            self._response = self._request(None if is_whole else f"bytes={self._position}-{last}")
        except OSError as error:
            if self._size is None and status_of(error) == _NO_SUCH_RANGE:
                return b""
            raise
        self._check_version(self._response)
        if self._response.start == self._position:
            return self._next_block(wanted)
        if self._response.start:
            raise OSError(f"bytes from {self._response.start} came, and those from {self._position} were asked for")
        self._copy_whole(self._response)
        self._hang_up()
        return b""

    def _next_block(self, wanted: int) -> bytes:
        assert self._response
        block = self._response.read(min(wanted, self._range_end - self._position) if self._range_end else wanted)
        if not block and self._size is not None and self._position < self._size:
            raise OSError(f"{self._position} of {self._size} bytes came")
        return block

    def _check_version(self, response: _Response) -> None:
        """Raise rather than join the bytes of two versions of the file."""
        sizes = {self._size, response.size} - {None}
        etags = {etag.removeprefix("W/").strip('"') for etag in (self._etag, response.etag) if etag}
        if len(sizes) > 1 or len(etags) > 1:
            raise changed_error(without_credentials(self._url))
        self._size, self._etag = next(iter(sizes), None), self._etag or response.etag
        marks = {"ETag": response.etag, "Last-Modified": response.modified}
        self.info = {"size": self._size} | {name: value for name, value in marks.items() if value}

    def _copy_whole(self, response: _Response) -> None:
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        with closing(response):
            self._check_version(response)
            copy.writelines(iter(partial(response.read, _BUFFER), b""))
        if copy.tell() < (self._size or 0):
            raise OSError(f"{copy.tell()} of {self._size} bytes came")
        self._copy, self._size = copy, copy.tell()

    def _hang_up(self) -> None:
        if response := self._response:
            self._response = None
            response.close()


def changed_error(name: str) -> CorpusmillError:
    return CorpusmillError(f"{name} changed during the run. Run again once nothing is writing to it.")


def _from_web(url: str, authorization: str | None, byte_range: str | None) -> _Response:
    response = _send(url, "GET", byte_range, authorization)
    content_range = response.headers["Content-Range"]
    start = _start(content_range or byte_range) if response.status == 206 else 0
    size = _whole_size(response.status, response.headers["Content-Length"], content_range)
    return _Response(
        response.read, response.close, start, size, response.headers["ETag"], response.headers["Last-Modified"]
    )


def _from_s3(url: str, byte_range: str | None) -> _Response:
    filesystem, path = locate(url)
    bucket, key, version = filesystem.split_path(path)
    options = {name: value for name, value in {"Range": byte_range, "VersionId": version}.items() if value}
    answer = filesystem.call_s3("get_object", Bucket=bucket, Key=key, **options, **filesystem.req_kw)
    body, status = answer["Body"], answer["ResponseMetadata"]["HTTPStatusCode"]
    return _Response(
        partial(sync, filesystem.loop, body.read),
        partial(filesystem.loop.call_soon_threadsafe, body.close),
        _start(answer.get("ContentRange") or byte_range) if status == 206 else 0,
        _whole_size(status, answer.get("ContentLength"), answer.get("ContentRange")),
        answer.get("ETag"),
    )


def _from_fsspec(url: str, byte_range: str | None) -> _Response:
    filesystem, path = locate(url)
    file = filesystem.open(path)
    file.seek(start := _start(byte_range))
    return _Response(file.read, file.close, start, None, None)


def _start(byte_range: str | None) -> int:
    found = re.search(r"(\d+)-", byte_range or "")
    return int(found[1]) if found else 0


def _whole_size(status: int, length: object, content_range: str | None) -> int | None:
    size = (content_range or "").rpartition("/")[2] if status == 206 else str(length)
    return int(size) if size.isdigit() else None


def _send(url: str, method: str, byte_range: str | None = None, authorization: str | None = None) -> Any:
    parts = urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    # Only what cannot be sent is quoted, since quoting the rest afresh would break a signature.
    target = quote(parts.path + "?" * bool(parts.query) + parts.query, safe="!$%&'()*+,/:;=?@[]|")
    headers = {"User-Agent": user_agent(), "Accept-Encoding": "identity"} | (
        {"Range": byte_range} if byte_range else {}
    )
    request = urllib.request.Request(f"{parts.scheme}://{host}{target}", headers=headers, method=method)
    if user:
        authorization = "Basic " + base64.b64encode(unquote(user if ":" in user else f"{user}:").encode()).decode()
    if authorization:
        request.add_unredirected_header("Authorization", authorization)
    try:
        return _opener().open(request, timeout=_TIMEOUT)
    except HTTPError as error:
        error.close()
        raise


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Keeps the method of a request, and sends its credentials on only within the same server."""

    def redirect_request(self, request: Any, *response: Any) -> Any:
        redirected: Any = super().redirect_request(request, *response)
        redirected.method = request.get_method()
        authorization = request.get_header("Authorization")
        if authorization and urlsplit(redirected.full_url)[:2] == urlsplit(request.full_url)[:2]:
            redirected.add_unredirected_header("Authorization", authorization)
        return redirected


@cache
def _opener() -> urllib.request.OpenerDirector:
    """Return a client for HTTP and HTTPS alone. Its blocking sockets keep every byte that came before a drop."""
    import ssl

    opener = urllib.request.OpenerDirector()
    for handler in (
        urllib.request.ProxyHandler(),
        urllib.request.UnknownHandler(),
        urllib.request.HTTPHandler(),
        urllib.request.HTTPSHandler(context=ssl.create_default_context()),
        urllib.request.HTTPDefaultErrorHandler(),
        urllib.request.HTTPErrorProcessor(),
        _Redirects(),
    ):
        opener.add_handler(handler)
    return opener
