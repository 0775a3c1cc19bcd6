"""The store's folder and its two databases."""

import errno
import logging
import shutil
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal, Self

from oriel.base.clock import SYSTEM_CLOCK, Clock
from oriel.base.errors import SetupError
from oriel.store import copies, flags, locks, reserve, schema
from oriel.store.database import Database
from oriel.store.files import private_folder

RESERVE_BYTES = 500_000_000
FULL_BYTES = 100_000
_FAULTS = (OSError, sqlite3.DatabaseError)


class Store:
    """An open store. Only this package's modules use its databases."""

    def __init__(self, home: Path, clock: Clock = SYSTEM_CLOCK) -> None:
        self.home, self.clock = home, clock
        with storage_errors(home):
            private_folder(home)
            self._audit = Database(home / "audit.db", schema.AUDIT, partial(_replace_lost_log, home))
            weakref.finalize(self, self._audit.close)
            if not (home / "index.db").exists() and any((home / "footage").glob("*/*")):
                flags.set_flag(home, "unindexed", on=True)
            self._index = Database(home / "index.db", schema.INDEX)
            weakref.finalize(self, self._index.close)
            with ignoring_failed_writes(), suppress(OSError):
                copies.reconcile(home, self._audit)
            reserve.refill(home)

    def next_id(self, counter: copies.Counter) -> int:
        """Safe from a power cut after the audit log's next durable commit."""
        sql = "UPDATE counters SET value = max(value, ?) + 1 WHERE name = ? RETURNING value"
        with self._audit.transaction():
            value = int(self._audit.value(sql, copies.last_id(self.home, counter) or 0, counter))
            copies.note_id(self.home, counter, value)
        return value

    def copy_decisions(self) -> None:
        """Ends any transaction that changes which sessions are kept, or adds a removal."""
        copies.copy_decisions(self.home, self._audit)

    def counter(self, name: Literal["look", "session", "picture_bytes"]) -> int:
        return int(self._audit.value("SELECT value FROM counters WHERE name = ?", name))

    def transaction(self, *, durable: bool = False) -> AbstractContextManager[None]:
        """Make several changes to the index all or nothing. A durable one survives a power cut."""
        return self._index.transaction(durable=durable)

    def index_is_lost(self) -> bool:
        """Whether the index has been deleted or replaced since the store was opened."""
        return self._index.is_lost()

    def spare_bytes(self) -> int:
        """The disk's free space, less a reserve that Oriel leaves alone."""
        disk = shutil.disk_usage(self.home)
        return disk.free - min(RESERVE_BYTES, disk.total // 4)

    def session_folder(self, session: int) -> Path:
        return self.home / "footage" / str(session)

    def lock_path(self, name: str) -> Path:
        return self.home / "locks" / name

    def maintenance_lock(self) -> Path:
        """Held while footage is removed, salvaged or indexed again."""
        return self.lock_path("upkeep")  # Older versions, which may run beside this one, know the locks by these names.

    def detection_lock(self, session: int) -> Path:
        """Held while a cached file's moments are looked for."""
        return self.lock_path(f"watch-{session}")

    def close(self) -> None:
        self._index.close()
        self._audit.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with storage_errors(self.home):
            self.close()
            if isinstance(error, _FAULTS):
                raise error


def _replace_lost_log(home: Path, audit: Database) -> None:
    if (home / "index.db").exists() or (home / "footage").exists() or copies.last_id(home, "look"):
        notes = " ".join(copies.make_up_for_loss(home, audit))
        logging.getLogger(__name__).warning("%s was missing, so a new audit log begins. %s", audit.path, notes)


@contextmanager
def storage_errors(home: Path) -> Iterator[None]:
    """Turn a failing disk or database into a message for the user."""
    try:
        yield
    except BrokenPipeError:
        raise
    except _FAULTS as error:
        if type(error) is sqlite3.DatabaseError:
            raise SetupError(f"A database in {home} is damaged ({error}). Run `oriel check`.") from error
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
            raise locks.Busy(
                f"A database in {home} is locked by another program, which may be stopped or stuck. Resume or end it."
            ) from error
        if home.is_dir() and (getattr(error, "errno", 0) == errno.ENOSPC or shutil.disk_usage(home).free < FULL_BYTES):
            raise SetupError(
                f"The store at {home} cannot be used: No space left on its disk. Free some, as `oriel forget` does."
            ) from error
        reason = getattr(error, "strerror", None) or error
        raise SetupError(
            f"The store at {home} cannot be used: {reason}. Check its disk space and permissions, or choose another "
            "with --home."
        ) from error


def ignoring_failed_writes() -> AbstractContextManager[None]:
    """For a write that can be done without, or tried again, if the disk is full or a database is busy."""
    return suppress(sqlite3.OperationalError, locks.Busy)
