"""The user's file, which is only ever read, and only as one plain file."""

import hashlib
import os
import shutil
import stat
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.store.originals import InPlace, OriginalGone, identity_of
from oriel.store.store import Store

LONGEST_NAME_TOKENS = 200
SPARE_BYTES = 100_000_000  # For the index, and so that the disk is not left full.
PIECE_BYTES = 1 << 22
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_TRANSPORT_PACKET_BYTES = (188, 192, 204)


@dataclass(frozen=True)
class Original:
    """The user's file, open for reading."""

    path: Path
    file: BinaryIO
    size: int
    identity: str

    def fingerprint(self) -> str:
        """A SHA-256 of the SHA-256 of each piece, so that all cores can share the work."""
        lock = threading.Lock()

        def digest(offset: int) -> bytes:
            with lock:
                piece = self.bytes_at(offset, PIECE_BYTES)
            return hashlib.sha256(piece).digest()

        with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
            digests = b"".join(pool.map(digest, range(0, self.size, PIECE_BYTES)))
        return hashlib.sha256(digests).hexdigest()

    def bytes_at(self, offset: int, count: int) -> bytes:
        position = self.file.tell()  # A container may be reading from here.
        self.file.seek(offset)
        found = self.file.read(count)
        self.file.seek(position)
        return found

    def check_unchanged(self) -> None:
        if identity_of(os.fstat(self.file.fileno())) != self.identity:
            raise refusal(self.path, "changed while it was read. Try again when it has been written")


def name_of(path: Path) -> str:
    """A name need not be valid Unicode."""
    return os.fsencode(path.name or path).decode(errors="replace")


def counted(count: int, noun: str) -> str:
    return f"a {noun}" if count == 1 else f"{count} {noun}s"


def refusal(path: Path, reason: str) -> OrielError:
    return OrielError(f"{quoted(name_of(path), LONGEST_NAME_TOKENS)} {reason}.")


@contextmanager
def opened(path: Path) -> Iterator[Original]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # Opening a pipe would wait, and opening a device would start it.
            raise refusal(path, "is not a plain file. Give a video or a picture")
        # A file made from a descriptor has no name, so FFmpeg can find no protocol, pattern or format in one.
        file = os.fdopen(os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0)), "rb")
    except (OSError, ValueError) as error:
        raise refusal(path, f"cannot be read: {getattr(error, 'strerror', error)}. Check the path") from None
    with file:
        status = os.fstat(file.fileno())
        yield Original(path, file, status.st_size, identity_of(status))


@contextmanager
def reopened(in_place: InPlace) -> Iterator[Original]:
    """Only if it is still the file that was indexed."""
    if in_place.is_unchanged():
        with opened(Path(in_place.path)) as original:
            if original.identity == in_place.identity:
                yield original
                return
    raise OriginalGone(Path(in_place.path))


def check_room(store: Store, original: Original, size: int) -> None:
    needed, free = size + SPARE_BYTES, shutil.disk_usage(store.home).free
    if needed > free:
        raise refusal(
            original.path,
            f"needs {needed / 1e6:,.0f} MB in the store, whose disk has {free / 1e6:,.0f} MB free. "
            "The user can make room, or choose another store with --home",
        )


def ends_early(original: Original, format_name: str) -> bool:
    match format_name:
        case "matroska,webm":
            return _matroska_bytes(original.bytes_at(0, 256)) > original.size
        case "mpegts":
            return all(original.size % size for size in _TRANSPORT_PACKET_BYTES)
        case "gif":
            return b"\0;" not in original.bytes_at(max(0, original.size - 256), 256)
    return False


def lacks_mp4_index(original: Original) -> bool:
    """For a file that FFmpeg cannot open."""
    return original.bytes_at(4, 4) == b"ftyp"


def _matroska_bytes(head: bytes) -> int:
    """The size that the file states; 0 if it was written as a stream, and states none."""
    before, mark, rest = head.partition(_MATROSKA_SEGMENT)
    if not rest:
        return 0
    length = 9 - rest[0].bit_length()
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(rest[:length]) & unknown
    return 0 if size == unknown else len(before) + len(mark) + length + size
