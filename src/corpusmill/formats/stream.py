"""Reads a file's bytes in blocks, hashing and decompressing them. Damage is recorded rather than raised."""

import bz2
import codecs
import hashlib
import io
import lzma
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import chain
from typing import IO, Any

from isal import isal_zlib

from corpusmill.formats.files import InputFile
from corpusmill.formats.sniffing import is_mostly_utf8

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

BLOCK = 1 << 20
GZIP, ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"
_DICTIONARY_FRAME = b"\x5d\x2a\x4d\x18"
_LARGEST_DICTIONARY = 64 << 20
_COMPRESSION = re.compile(r"\.(?:gz|gzip|zst|zstd|bz2|xz)$")
_FEED = 1 << 16
_HELD_BLOCKS = 16  # of a gzip member, until its checksum has been seen
_LARGEST_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # as `zstd --long=31` writes


def _open_with_dictionary(raw: IO[bytes]) -> zstd.ZstdFile:
    """Open a .warc.zst whose first frame holds the dictionary of the others, which may itself be compressed."""
    size = int.from_bytes(raw.read(8)[4:], "little")
    content = raw.read(min(size, _LARGEST_DICTIONARY))
    if len(content) < min(size, _LARGEST_DICTIONARY):
        raise EOFError
    if content.startswith(ZSTD):
        content = zstd.ZstdDecompressor().decompress(content, _LARGEST_DICTIONARY)
    if len(content) >= _LARGEST_DICTIONARY:
        raise zstd.ZstdError(f"its dictionary is larger than {_LARGEST_DICTIONARY >> 20} MiB")
    try:
        dictionary = zstd.ZstdDict(content)
    except ValueError as error:
        raise zstd.ZstdError(error) from None
    return zstd.ZstdFile(raw, options=_LARGEST_WINDOW, zstd_dict=dictionary)


_OPENERS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    (_DICTIONARY_FRAME,): _open_with_dictionary,
    (ZSTD, b"\x50\x2a\x4d\x18"): lambda raw: zstd.ZstdFile(raw, options=_LARGEST_WINDOW),
    tuple(b"BZh%d%s" % (level, mark) for level in range(1, 10) for mark in (b"1AY&SY", b"\x17rE8P")): bz2.BZ2File,
    (b"\xfd7zXZ\0",): lzma.LZMAFile,
}

COMPRESSED = (GZIP, *(mark for marks in _OPENERS for mark in marks))  # how such content starts

# An undecodable byte becomes an invalid one in UTF-8, so that only its own record fails.
codecs.register_error("corpusmill.invalid", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined, unused-ignore]


class Stream(io.RawIOBase):
    """A stream reads one file once, and records its hash and any damage."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.damage: str | None = None
        self.progress = 0  # in bytes of the file as stored
        self._hash = hashlib.sha256()
        self._raw: Any = None
        self._peeked = b""

    def note_damage(self, cause: object) -> None:
        self.damage = self.damage or str(cause)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._take(len(buffer))
        buffer[: len(block)] = block
        return len(block)

    def _take(self, size: int) -> bytes:
        block = self.peek(size) if self._peeked else self._read_stored(size)
        self._peeked = self._peeked[len(block) :]
        self._hash.update(block)
        self.progress += len(block)
        return block

    def _read_stored(self, size: int) -> bytes:
        self._raw = self._raw or self.file.open()
        return self._raw.read(size)

    def peek(self, size: int) -> bytes:
        """Return the next bytes as stored, without taking them."""
        self._peeked += self._read_stored(max(size - len(self._peeked), 0))
        return self._peeked[:size]

    def seekable_copy(self) -> IO[bytes]:
        """Return the file as stored, for a reader that must seek in it."""
        return self.file.open()

    def close(self) -> None:
        if self._raw:
            self._raw.close()
        super().close()

    def sha256(self) -> str | None:
        """Return the hash of the whole file as stored, however much of it the reader took."""
        if self.file.skip:
            return ""
        try:
            while self._take(self._block_size):
                pass
        except (PermissionError, FileNotFoundError):
            return None
        return self._hash.hexdigest()

    def stamp(self) -> str | None:
        return self.file.stamp_as_read(self._raw)

    @property
    def _block_size(self) -> int:
        return min(BLOCK, self.file.size + 16) if self.file.size else BLOCK

    def blocks(self) -> Iterator[bytes]:
        """Yield the decompressed content. Its first bytes, not its name, say how it is compressed."""
        raw = io.BufferedReader(self, self._block_size)
        try:
            head = self.peek(10)
            if head.startswith(GZIP):
                yield from self._gunzip(raw)
                return
            opener = next((opener for marks, opener in _OPENERS.items() if head.startswith(marks)), None)
            # `read` would discard what came before an error.
            read, size = (opener(raw).read1, BLOCK) if opener else (self._take, self._block_size)
            while block := read(size):
                yield block
        except EOFError:
            self.note_damage("it is cut short")
        except (OSError, lzma.LZMAError, zstd.ZstdError) as error:
            if getattr(error, "errno", None):
                raise  # the storage failed, not the content
            self.note_damage(f"its compressed data is corrupt ({error})")
        finally:
            if not self.closed:
                raw.detach()

    def _gunzip(self, raw: IO[bytes]) -> Iterator[bytes]:
        """Yield the content of each gzip member, skipping corrupt ones, since a WARC has a member for each record."""
        pending = b""
        while pending or (pending := raw.read(_FEED)):
            if not (pending := pending.lstrip(b"\0")):
                continue
            member, held, fed = isal_zlib.decompressobj(31), deque[bytes](), deque([pending[1:]], _HELD_BLOCKS)
            try:
                while not member.eof:
                    held.append(member.decompress(pending, BLOCK))
                    pending = member.unused_data if member.eof else member.unconsumed_tail
                    if not (pending or member.eof or len(held[-1]) == BLOCK):
                        fed.append(pending := raw.read(_FEED))
                        if not pending:
                            yield from held
                            raise EOFError
                    if len(held) > _HELD_BLOCKS:
                        yield held.popleft()
                yield from held
            except isal_zlib.error as error:  # type: ignore[misc]
                self.note_damage(f"its compressed data is corrupt ({error})")
                pending = b"".join(fed)
                while (start := pending.find(GZIP)) < 0 and (more := raw.read(BLOCK)):
                    pending = pending[-2:] + more
                pending = pending[start:] if start >= 0 else b""


class BlockFile(io.RawIOBase):
    """A block file is a readable file over an iterator of blocks."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._held, self.size = blocks, memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._held = self._held or memoryview(next(filter(None, self._blocks), b""))
        count = min(len(buffer), len(self._held))
        buffer[:count], self._held, self.size = self._held[:count], self._held[count:], self.size + count
        return count


def base_name(path: str) -> str:
    """Return a file's name in lower case, without its folder or the extension of its compression."""
    return _COMPRESSION.sub("", path.lower().rpartition("/")[2])


def extension_of(path: str) -> str:
    """Return the extension that says a file's format: "jsonl" for a.JSONL.gz."""
    _, dot, extension = base_name(path).rpartition(".")
    return extension if dot else ""


def take_head(blocks: Iterator[bytes], size: int = 1 << 16) -> tuple[bytes, Iterator[bytes]]:
    """Return the first `size` bytes, and the blocks again from their start."""
    held, length = list[bytes](), 0
    while length < size and (block := next(blocks, None)) is not None:
        held.append(block)
        length += len(block)
    head = b"".join(held)  # copies nothing if there is one block
    return head[:size], chain([head], blocks)


def as_utf8(blocks: Iterator[bytes], encoding: str | None, detect: Callable[[bytes], str]) -> Iterator[bytes]:
    """Return the blocks in UTF-8, with no byte order mark."""
    head, blocks = take_head(blocks)
    encoding = codecs.lookup(encoding or detect(head)).name
    if encoding not in ("utf-8", "utf-8-sig"):
        texts = codecs.iterdecode(blocks, encoding, "corpusmill.invalid")
        blocks = (text.encode(errors="surrogateescape") for text in texts)
    return chain([next(blocks, b"").removeprefix(codecs.BOM_UTF8)], blocks)


def detect_encoding(head: bytes) -> str:
    # chardet answers one stray byte in UTF-8 with a code page, which would garble the whole file.
    if is_mostly_utf8(head) and b"\0" not in head:
        return "utf-8"
    import chardet

    return chardet.detect(head, prefer_superset=True, compat_names=False)["encoding"] or "utf-8"


def to_text(content: bytes, encoding: str | None = None) -> str:
    """Return the text of a whole file. Raises UnicodeError if it is not valid in its encoding."""
    if encoding is None and b"\0" not in content:
        with suppress(UnicodeError):
            return content.decode("utf-8-sig")
    return content.decode(encoding or detect_encoding(content)).removeprefix("\ufeff")


def read_whole(file: InputFile, limit: int) -> bytes:
    with closing(Stream(file)) as stream:
        return take_head(stream.blocks(), limit)[0]
