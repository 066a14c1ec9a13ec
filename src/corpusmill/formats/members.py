"""Presents the files inside an archive as streams, so that any reader can read them."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from corpusmill.formats import archives
from corpusmill.formats.files import InputFile
from corpusmill.formats.stream import BLOCK, COMPRESSED, Stream

DEEPEST_ARCHIVE = 3
_IN_MEMORY = 64 << 20  # A larger member that its reader must seek in goes to a temporary file.


@dataclass
class Allowance:
    """An allowance is the bytes that an archive may still expand to, shared with all that is packed inside it."""

    left: int


class MemberStream(Stream):
    """A member stream reads one file in an archive. The file's name is its path there."""

    def __init__(self, entry: archives.ArchiveEntry, place: str, allowance: Allowance, depth: int) -> None:
        super().__init__(InputFile("", entry.path, entry.size, None, False, entry.reason))
        self.place, self.allowance, self.depth, self.entry = place, allowance, depth, entry

    def _read_stored(self, size: int) -> bytes:
        try:
            self._raw = self._raw or self.entry.open()
            return b"" if self.damage else self._raw.read(size)
        except (*archives.BROKEN, archives.Bomb, OSError) as error:
            if getattr(error, "errno", None):
                raise  # The storage failed, not the content.
            self.note_damage(f"it cannot be unpacked ({error})")
            return b""

    def blocks(self) -> Iterator[bytes]:
        if self.file.size < BLOCK and not (content := self.peek(self.file.size + 1)).startswith(COMPRESSED):
            self.progress = len(content)
            yield content  # Most members are small, and the general way would double their cost.
            return
        expanded = 0
        for block in super().blocks():
            if (expanded := expanded + len(block)) > self.file.size:  # The member is itself compressed.
                self.allowance.left -= min(len(block), expanded - self.file.size)
            if self.allowance.left < 0:
                return self.note_damage(archives.TOO_EXPANDED)
            yield block

    def seekable_copy(self) -> IO[bytes]:
        copy = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        shutil.copyfileobj(self, copy, BLOCK)
        copy.seek(0)
        return copy


def member_streams(stream: Stream) -> Iterator[MemberStream]:
    """Yield a stream for each file in an archive. Each must be read before the next is asked for."""
    if isinstance(stream, MemberStream):
        allowance, depth, above = stream.allowance, stream.depth + 1, f"{stream.place}:"
    else:
        allowance, depth, above = Allowance(archives.allowance(stream.file.size)), 1, ""
    if depth > DEEPEST_ARCHIVE:
        return stream.note_damage(f"archives are nested more than {DEEPEST_ARCHIVE} deep")
    with archives.noting_damage(stream):
        for number, entry in enumerate(archives.entries(stream), 1):
            allowance.left -= archives.ENTRY_COST + entry.size
            if allowance.left < 0:
                raise archives.Bomb
            with MemberStream(entry, f"{above}{number}:{entry.path}", allowance, depth) as member:
                yield member
            if member.damage:
                stream.note_damage(f"{member.file.public_name}: {member.damage}")
