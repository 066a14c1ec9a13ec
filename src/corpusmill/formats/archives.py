"""Lists and opens the files inside tar and zip archives."""

import io
import lzma
import posixpath
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any, NamedTuple

from isal import isal_zlib

from corpusmill.formats.chunks import LARGEST_DOCUMENT
from corpusmill.formats.files import InputFile, printable
from corpusmill.formats.stream import BLOCK, BlockFile, Stream

# An archive may expand to the larger of these. Source trees reach about 10 times; bombs start at 1,000.
MOST_EXPANSION, ALWAYS_ALLOWED = 200, 256 << 20
_LARGEST_DOCUMENT = 8 << 20  # bytes
BROKEN = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError)
_NAME = re.compile(r"\.(?:tar|tgz|tbz2|txz|zip|crate|whl)(?:\.\w+)?$")
ENTRY_COST = 512  # bytes, so that countless empty files count too
TOO_EXPANDED = f"it expands to more than {MOST_EXPANSION} times its size"
_ENCRYPTED, _UTF8_NAME = 1, 1 << 11  # flags of a ZIP entry
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # its signature, and the lengths of the name and extra field that follow


class ArchiveEntry(NamedTuple):
    """An entry is a file in an archive. In a tar, it can only be opened before the next is listed."""

    path: str
    size: int
    open: Callable[[], Any]
    reason: str | None  # for the ledger, if it must not be opened
    offset: int  # in the archive


class Member(NamedTuple):
    """A member is a file in an archive that has been read into memory."""

    path: str
    content: bytes | None
    reason: str | None = None  # for the ledger, if there is no content


class Bomb(Exception):
    """Raised when an archive expands beyond its allowance."""


def is_archive(name: str) -> bool:
    return _NAME.search(name.lower()) is not None


def is_large_archive(file: InputFile) -> bool:
    """Return whether a file is an archive too large to be one document, such as one paper."""
    return file.size > _LARGEST_DOCUMENT and is_archive(file.name)


def allowance(size: int) -> int:
    """Return the bytes to which an archive of this size may expand."""
    return max(MOST_EXPANSION * size, ALWAYS_ALLOWED)


@contextmanager
def noting_damage(stream: Stream) -> Iterator[None]:
    """Record the failure of an archive as damage to its stream."""
    try:
        yield
    except Bomb:
        stream.note_damage(TOO_EXPANDED)
    except BROKEN as error:
        stream.note_damage(f"it is truncated or corrupt ({error})")


def entries(stream: Stream) -> Iterator[ArchiveEntry]:
    """Yield the files of a tar or ZIP. Hidden ones, such as those under .git, are passed over as in a folder."""
    if stream.peek(2) == b"PK":
        with stream.seekable_copy() as raw:
            yield from _zip_entries(raw)
    else:
        yield from _tar_entries(stream.blocks(), allowance(stream.file.size))


def members(stream: Stream, wanted: Callable[[str], bool] = lambda _: True) -> Iterator[Member]:
    """Yield the wanted files of a tar or ZIP."""
    with noting_damage(stream):
        is_zip = stream.peek(2) == b"PK"
        yield from _read(entries(stream), allowance(stream.file.size), wanted, skips_damage=is_zip)


def tar_members(blocks: Iterator[bytes], allowed: int, wanted: Callable[[str], bool]) -> Iterator[Member]:
    """Yield the wanted files of a tar. Raises Bomb, or one of BROKEN."""
    return _read(_tar_entries(blocks, allowed), allowed, wanted, skips_damage=False)


def zip_members(raw: IO[bytes], allowed: int, wanted: Callable[[str], bool]) -> Iterator[Member]:
    """Yield the wanted files of a ZIP. Raises Bomb, or one of BROKEN."""
    return _read(_zip_entries(raw), allowed, wanted, skips_damage=True)


def _read(
    found: Iterator[ArchiveEntry], allowed: int, wanted: Callable[[str], bool], skips_damage: bool
) -> Iterator[Member]:
    for entry in found:
        if entry.reason != "path_leaves_archive" and not wanted(entry.path):
            continue
        reason = entry.reason or ("too_large" if entry.size > LARGEST_DOCUMENT else None)
        if (allowed := allowed - ENTRY_COST - (0 if reason else entry.size)) < 0:
            raise Bomb
        member = Member(entry.path, None, reason or "bad_record")
        if not reason:
            with suppress(*((*BROKEN, OSError) if skips_damage else ())), entry.open() as opened:
                member = Member(entry.path, opened.read(entry.size))
        yield member


def _tar_entries(blocks: Iterator[bytes], allowed: int) -> Iterator[ArchiveEntry]:
    source = _Limited(blocks, allowed)
    with tarfile.open(fileobj=io.BufferedReader(source), mode="r|", bufsize=1 << 16, encoding="utf-8") as archive:
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would remember every one.
            if not info.isdir():
                name = _decoded(info.name.encode(errors="surrogateescape")) or info.name
                reason = None if info.isfile() and not info.issparse() else "link"
                if entry := _entry(name, info.size, partial(archive.extractfile, info), reason, 0):
                    yield entry
        if source.size < archive.offset + tarfile.BLOCKSIZE:  # tarfile takes a missing end mark for the end.
            raise EOFError("it is cut short")


def _zip_entries(raw: IO[bytes]) -> Iterator[ArchiveEntry]:
    with zipfile.ZipFile(raw) as archive:
        for info in archive.infolist():
            if not (name := zip_name(info)).endswith(("/", "\\")):
                is_link, is_locked = stat.S_ISLNK(info.external_attr >> 16), info.flag_bits & _ENCRYPTED
                reason = "link" if is_link else "encrypted" if is_locked else None
                if entry := _entry(
                    name, info.file_size, partial(_open, raw, archive, info), reason, info.header_offset
                ):
                    yield entry


def _open(raw: IO[bytes], archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if not 0 <= info.header_offset <= archive.start_dir:  # Seeking there would look like a failure of the disk.
        raise zipfile.BadZipFile("its position is outside the archive")
    return archive.open(info) if (content := _small_member(raw, info)) is None else io.BytesIO(content)


def _small_member(raw: IO[bytes], info: zipfile.ZipInfo) -> bytes | None:
    """Return a small deflated member, three times as fast as zipfile. Any other, or a damaged one, gives None."""
    if info.compress_type != zipfile.ZIP_DEFLATED or not info.compress_size < 2 * info.file_size + 64 < 2 * BLOCK:
        return None
    raw.seek(info.header_offset)
    try:
        signature, name_length, extra_length = _LOCAL_HEADER.unpack(raw.read(_LOCAL_HEADER.size))
        deflated = raw.read(name_length + extra_length + info.compress_size)[name_length + extra_length :]
        content = isal_zlib.decompressobj(-15).decompress(deflated, info.file_size + 1)
    except (struct.error, isal_zlib.error):  # type: ignore[misc]
        return None
    is_sound = signature == b"PK\3\4" and len(content) == info.file_size and isal_zlib.crc32(content) == info.CRC
    return content if is_sound else None


def zip_name(info: zipfile.ZipInfo) -> str:
    """Return a member's name. Unless it is flagged as UTF-8, zipfile has read it as code page 437."""
    if info.flag_bits & _UTF8_NAME or info.filename.isascii():
        return info.filename
    return _decoded(info.orig_filename.encode("cp437")) or info.filename


def _decoded(name: bytes) -> str | None:
    """Return a name that is in UTF-8, or in CP949 as Korean Windows writes it, and None for any other."""
    # A lone accent and the letter after it can be valid CP949 too.
    for encoding in ("utf-8", "cp949") if re.search(rb"[\xa1-\xfe]{2}", name) else ("utf-8",):
        with suppress(UnicodeError):
            return name.decode(encoding)
    return None


def _entry(name: str, size: int, opener: Callable[[], Any], reason: str | None, offset: int) -> ArchiveEntry | None:
    """Return the entry for a file, or None if the file is hidden."""
    path = posixpath.normpath((name if name.isascii() else printable(name)).replace("\\", "/"))
    if path.startswith(("/", "../")) or path[1:3] == ":/":
        return ArchiveEntry(path, 0, opener, "path_leaves_archive", offset)
    return None if "/." in f"/{path}" else ArchiveEntry(path, 0 if reason else size, opener, reason, offset)


class _Limited(BlockFile):
    def __init__(self, blocks: Iterator[bytes], allowed: int) -> None:
        super().__init__(blocks)
        self._allowed = allowed

    def readinto(self, buffer: Any) -> int:
        count = super().readinto(buffer)
        if self.size > self._allowed:
            raise Bomb
        return count
