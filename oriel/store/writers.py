"""Who is recording which deck. A writer is alive for as long as it holds its lock."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.store import locks
from oriel.store.newest import NewestFrame
from oriel.store.store import Store

MAX_DECKS = 8
PAUSED, DISK_FULL = "paused", "paused until the disk has room"
LOCKED, BAD_SETTINGS = "paused while the screen is locked", "paused until oriel.toml is mended"
SILENCE_SECONDS = 2.0  # Sources report at least once a second.


@dataclass(frozen=True)
class Writer:
    """A recorder's claim on a deck name, and what it last reported."""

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


def automatic_pause(writers: list[Writer]) -> str | None:
    """Why a recorder has paused by itself. A writer's trouble may go on, after a colon, to details for the user."""
    reasons = {(writer.trouble or "").partition(": ")[0] for writer in writers}
    return next((reason for reason in (DISK_FULL, BAD_SETTINGS, LOCKED) if reason in reasons), None)


def live_writers(store: Store) -> list[Writer]:
    writers = (Writer(*row) for row in store._index.rows("SELECT * FROM writers ORDER BY id"))
    return [writer for writer in writers if locks.is_held(_lock_path(store, writer.id))]


def live_session_id(writers: list[Writer]) -> int | None:
    """The session that is being recorded. All writers share one, from their first frame on."""
    return next((writer.session for writer in writers if writer.session), None)


def sweep_writers(store: Store) -> list[Writer]:
    """Clear away the claims of dead recorders, and return the rest."""
    with store.transaction():
        alive = live_writers(store)
        for row in store._index.rows("SELECT id FROM writers"):
            if all(writer.id != row["id"] for writer in alive):
                _clear(store, row["id"])
        return alive


def stop_writers(store: Store, timeout_seconds: float = 15) -> list[Writer]:
    """Ask every recorder to stop, wait until they have, and return who they were."""
    asked = sweep_writers(store)
    store._index.run_many("UPDATE writers SET stopping = 1 WHERE id = ?", [(writer.id,) for writer in asked])
    deadline = time.monotonic() + timeout_seconds
    while left := [writer for writer in live_writers(store) if writer.stopping]:
        if locks.is_stopped(pid := left[0].pid):
            raise OrielError(
                f"Process {pid} is suspended. It will end its recording when resumed (`kill -CONT {pid}`); or end it."
            )
        if time.monotonic() > deadline:
            raise OrielError(f"Process {pid} has not stopped recording after {timeout_seconds:g} s. End that process.")
        time.sleep(0.05)
    return asked


class Claim:
    """The right to write one deck name."""

    def __init__(self, store: Store, name: str, source: str, fps: float | None) -> None:
        self._store = store
        with store.transaction():
            _check_free(name, sweep_writers(store))
            self.id = store._index.insert("writers", name=name, source=source, pid=os.getpid(), fps=fps, newest="")
            self._lock = locks.hold(_lock_path(store, self.id))
            self.newest = NewestFrame(_newest_path(store, self.id))
            store._index.run("UPDATE writers SET newest = ? WHERE id = ?", self.newest.address, self.id)

    def join(self, session: int) -> None:
        self._store._index.run("UPDATE writers SET session = ? WHERE id = ?", session, self.id)

    def report(self, frames: int, dropped: int, trouble: str | None) -> None:
        sql = "UPDATE writers SET frames = ?, dropped = ?, trouble = ? WHERE id = ?"
        self._store._index.run(sql, frames, dropped, trouble, self.id)

    def requests(self) -> tuple[bool, int | None]:
        """Whether this writer is asked to stop, and the time at which it is asked to cut."""
        row = self._store._index.row("SELECT stopping, cut_us FROM writers WHERE id = ?", self.id)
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
    store._index.run("DELETE FROM writers WHERE id = ?", writer)


def _lock_path(store: Store, writer: int) -> Path:
    return store.lock_path(f"writer-{writer}")


def _newest_path(store: Store, writer: int) -> Path:
    return store.home / "newest" / str(writer)
