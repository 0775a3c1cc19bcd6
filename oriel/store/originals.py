"""A long cached file is read where it lies. It is only ever read, and only while it is the file that was indexed."""

import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from oriel.base.errors import OrielError
from oriel.base.text import quoted

CHECKED_BYTES = 64
Read = Callable[[int, int], bytes]
"""Takes an offset and a size."""


class OriginalGone(OrielError):
    """A file that is read in place is not as it was."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{quoted(path.name)} has changed, moved or become unreadable since it was indexed, and there is no copy. "
            "Give its present path as session."
        )


class InPlace(NamedTuple):
    """The file that a session's packets lie in."""

    path: str
    identity: str

    def is_unchanged(self) -> bool:
        with suppress(OSError):
            return identity_of(Path(self.path).stat()) == self.identity
        return False

    @contextmanager
    def reading(self) -> Iterator[Read]:
        path = Path(self.path)

        def read(offset: int, size: int) -> bytes:
            file.seek(offset)
            data = file.read(size)
            if identity_of(os.fstat(file.fileno())) != self.identity:
                raise OriginalGone(path)
            return data

        if not self.is_unchanged():  # Opening a pipe that has taken its place would wait.
            raise OriginalGone(path)
        try:
            with path.open("rb") as file:
                yield read
        except OSError:
            raise OriginalGone(path) from None


def identity_of(status: os.stat_result) -> str:
    """Differs once a file is written to or replaced; except on Windows, even if its modification time is put back."""
    changed_ns = 0 if sys.platform == "win32" else status.st_ctime_ns  # There, `stat` and `fstat` disagree on it.
    return f"{status.st_dev}:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{changed_ns}"


@contextmanager
def reading(path: Path, in_place: InPlace | None) -> Iterator[Read]:
    """Of the file that a segment's packets lie in: its own, or its original."""
    if in_place:
        with in_place.reading() as read:
            yield read
        return
    with path.open("rb") as file:

        def read_own(offset: int, size: int) -> bytes:
            file.seek(offset)
            return file.read(size)

        yield read_own


def checksum(data: bytes | memoryview, *, in_place: bool) -> int:
    """An original's identity vouches for its content, so a packet's end is enough to show that it is the right one."""
    return zlib.crc32(data[-CHECKED_BYTES:] if in_place else data)


def in_place_of(codec: str) -> InPlace | None:
    """From a segment's codec, without loading FFmpeg."""
    found = json.loads(codec or "{}").get("original")
    return InPlace(*found) if found else None
