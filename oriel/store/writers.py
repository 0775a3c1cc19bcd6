"""Who is recording which deck, and each one's newest frame. A writer is alive for as long as it holds its lock.

The newest frame is handed to readers through memory, so that a look never decodes. It is only a short cut: every frame
is indexed first, and a reader that misses it decodes instead. The header is blank while pixels are being written, and a
reader checks it before and after, so no read is torn.
"""

import os
import struct
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from oriel.base.errors import OrielError
from oriel.base.memory import memory_file
from oriel.base.text import quoted
from oriel.store import locks
from oriel.store.files import private_file
from oriel.store.store import Store

if TYPE_CHECKING:
    from oriel.picture.planes import Picture

_SEEN = struct.Struct("<qq")  # Twice, so that a reader can tell a torn write.
_HEADER = struct.Struct("<qqIIIIB?")  # segment, at_us, luma rows and columns, chroma rows and columns, colours


class NewestFrame:
    """The writer's end."""

    def __init__(self, path: Path) -> None:
        self._file: BinaryIO
        if sys.platform == "linux":
            # Memory with no name: nothing reaches the disk, and nothing is left after a kill.
            self._file = memory_file("oriel-newest")
            os.fchmod(self._file.fileno(), 0o600)
            self.address = f"/proc/{os.getpid()}/fd/{self._file.fileno()}"
        else:
            self._file = private_file(path, "w+b")
            self.address = str(path)

    def publish(self, segment: int, at_us: int, picture: "Picture", rows: slice) -> None:
        """Outside these rows of each plane, the picture is the same as the last."""
        self._file.seek(0)
        start = self._file.write(bytes(_SEEN.size + _HEADER.size))
        for plane in picture.planes:
            self._file.seek(start + (rows.start or 0) * plane.shape[1])
            self._file.write(plane[rows].data if plane.flags.c_contiguous else plane[rows].tobytes())
            start += plane.size
        self._file.seek(0)
        header = _HEADER.pack(segment, at_us, *picture.y.shape, *picture.cb.shape, *picture.colours)
        self._file.write(_SEEN.pack(at_us, at_us) + header)

    def confirm(self, seen_us: int) -> None:
        """The frame was still current at this time."""
        self._file.seek(0)
        self._file.write(_SEEN.pack(seen_us, seen_us))

    def clear(self) -> None:
        self._file.truncate(0)

    def close(self) -> None:
        self._file.close()


def read_seen(address: str, segment: int, at_us: int) -> int | None:
    """When that frame was last confirmed, if it is the newest."""
    try:
        with Path(address).open("rb", buffering=0) as file:
            found = _read_header(file, segment, at_us)
    except OSError:
        return None
    return found[0] if found else None


def read_picture(address: str, segment: int, at_us: int) -> "Picture | None":
    """That frame's pixels, if it is the newest."""
    import numpy as np

    from oriel.picture.planes import Colours, Picture

    try:
        with Path(address).open("rb", buffering=0) as file:
            if not (found := _read_header(file, segment, at_us)):
                return None
            luma, chroma, (matrix, full_range) = found[1:3], found[3:5], found[5:]
            y, cb, cr = planes = [np.empty(shape, np.uint8) for shape in (luma, chroma, chroma)]
            whole = all(file.readinto(plane.data) == plane.size for plane in planes)
            if whole and _read_header(file, segment, at_us):
                return Picture(y, cb, cr, Colours(matrix, bool(full_range)))
    except OSError:  # The recorder has just ended, or runs in another container.
        pass
    return None


def _read_header(file: BinaryIO, segment: int, at_us: int) -> tuple[int, ...] | None:
    file.seek(0)
    head = file.read(_SEEN.size + _HEADER.size).ljust(_SEEN.size + _HEADER.size, b"\0")
    seen_us, again = _SEEN.unpack_from(head)
    found_segment, found_at_us, *shape = _HEADER.unpack_from(head, _SEEN.size)
    if (found_segment, found_at_us) != (segment, at_us):
        return None
    return (seen_us if seen_us == again else at_us, *shape)


MAX_DECKS = 8
PAUSED, DISK_FULL = "paused", "paused until the disk has room"
SILENCE_SECONDS = 2.0  # Sources report at least once a second.


@dataclass(frozen=True)
class Writer:
    id: int
    name: str
    source: str
    pid: int
    fps: float | None
    newest: str
    session: int | None
    frames: int
    dropped: int
    trouble: str | None
    stopping: bool
    cut_us: int | None

    @property
    def is_mic(self) -> bool:
        return self.source.partition(":")[0] == "mic"


def stale_after_seconds(fps: float | None) -> float:
    """How long a source may be silent before its last frame no longer counts as current."""
    return max(SILENCE_SECONDS, 2 / fps) if fps else SILENCE_SECONDS


def live_writers(store: Store) -> list[Writer]:
    writers = (Writer(*row) for row in store.index.rows("SELECT * FROM writers ORDER BY id"))
    return [writer for writer in writers if locks.is_held(_lock_path(store, writer.id))]


def live_session_id(writers: list[Writer]) -> int | None:
    """The session that is being recorded. All writers share one, from their first frame on."""
    return next((writer.session for writer in writers if writer.session), None)


def sweep_writers(store: Store) -> list[Writer]:
    """Clear away the claims of dead recorders, and return the rest."""
    with store.index.transaction():
        alive = live_writers(store)
        for row in store.index.rows("SELECT id FROM writers"):
            if all(writer.id != row["id"] for writer in alive):
                _clear(store, row["id"])
        return alive


def stop_writers(store: Store, timeout_seconds: float = 15) -> list[Writer]:
    """Ask every recorder to stop, wait until they have, and return who they were."""
    asked = sweep_writers(store)
    store.index.run_many("UPDATE writers SET stopping = 1 WHERE id = ?", [(writer.id,) for writer in asked])
    deadline = time.monotonic() + timeout_seconds
    while left := [writer for writer in live_writers(store) if writer.stopping]:
        if time.monotonic() > deadline:
            raise OrielError(
                f"Process {left[0].pid} has not stopped recording after {timeout_seconds:g} s. End that process."
            )
        time.sleep(0.05)
    return asked


class Claim:
    """The right to write one deck name."""

    def __init__(self, store: Store, name: str, source: str, fps: float | None) -> None:
        self._store = store
        with store.index.transaction():
            _check_free(name, sweep_writers(store))
            self.id = store.index.insert("writers", name=name, source=source, pid=os.getpid(), fps=fps, newest="")
            self._lock = locks.hold(_lock_path(store, self.id))
            self.newest = NewestFrame(_newest_path(store, self.id))
            store.index.run("UPDATE writers SET newest = ? WHERE id = ?", self.newest.address, self.id)

    def join(self, session: int) -> None:
        self._store.index.run("UPDATE writers SET session = ? WHERE id = ?", session, self.id)

    def report(self, frames: int, dropped: int, trouble: str | None) -> None:
        sql = "UPDATE writers SET frames = ?, dropped = ?, trouble = ? WHERE id = ?"
        self._store.index.run(sql, frames, dropped, trouble, self.id)

    def requests(self) -> tuple[bool, int | None]:
        """Whether this writer is asked to stop, and the time at which it is asked to cut."""
        row = self._store.index.row("SELECT stopping, cut_us FROM writers WHERE id = ?", self.id)
        return (bool(row[0]), row[1]) if row else (True, None)

    def release(self) -> None:
        self.newest.close()
        self._lock.close()
        _clear(self._store, self.id)


def _check_free(name: str, writers: list[Writer]) -> None:
    for writer in writers:
        if writer.name.casefold() == name.casefold():
            raise OrielError(
                f"Deck {quoted(name)} is being recorded by process {writer.pid}, from {quoted(writer.source)}. "
                "Choose another name with NAME=SOURCE, or run `oriel stop` first."
            )
    if len(writers) >= MAX_DECKS:
        raise OrielError(f"Deck {quoted(name)} would be one more than the limit of {MAX_DECKS}. Record fewer decks.")


def _clear(store: Store, writer: int) -> None:
    for path in (_lock_path(store, writer), _newest_path(store, writer)):
        with suppress(FileNotFoundError, PermissionError):  # Windows refuses while a reader has the file open.
            path.unlink()
    store.index.run("DELETE FROM writers WHERE id = ?", writer)


def _lock_path(store: Store, writer: int) -> Path:
    return store.lock_path(f"writer-{writer}")


def _newest_path(store: Store, writer: int) -> Path:
    return store.home / "newest" / str(writer)
