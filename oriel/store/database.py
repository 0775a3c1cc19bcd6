"""One SQLite file, shared by threads and processes. It is migrated when opened; a newer format is refused untouched."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oriel.base.errors import OrielError
from oriel.store import locks
from oriel.store.files import private_file

BUSY_SECONDS = 20


class Database:
    """A connection that threads share."""

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        self._lock = threading.RLock()
        # SQLite does not wait for other processes when it switches a new file to WAL.
        with locks.hold(path.parent / "locks" / path.name):
            if not path.exists():
                for leftover in ("-wal", "-shm"):  # A process may still have the lost database open with these.
                    path.with_name(path.name + leftover).unlink(missing_ok=True)
                private_file(path, "xb").close()
            self._inode = path.stat().st_ino
            self._db = sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            try:
                self._prepare(migrations)
            except BaseException:
                self._db.close()
                raise

    def _prepare(self, migrations: Sequence[str]) -> None:
        self._db.row_factory = sqlite3.Row
        # On macOS only this flushes the drive's cache, which also makes safe the files that were synced before.
        self._db.execute("PRAGMA fullfsync = ON")
        version = self.value("PRAGMA user_version")
        if version > len(migrations):
            raise OrielError(
                f"{self.path} has format {version}, and this Oriel reads up to {len(migrations)}. Upgrade Oriel."
            )
        if version == 0:
            self._db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        for number, script in enumerate(migrations[version:], version + 1):
            self._db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
        self._db.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
            "PRAGMA journal_size_limit = 8388608"
        )

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._db.execute(sql, values).fetchall()

    def row(self, sql: str, *values: object) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def value(self, sql: str, *values: object) -> Any:
        row = self.row(sql, *values)
        return row[0] if row else None

    def run(self, sql: str, *values: object) -> None:
        self.rows(sql, *values)

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._db.executemany(sql, rows)

    def insert(self, table: str, **columns: object) -> int:
        """Add a row, and return its id."""
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self._lock:
            return self._db.execute(sql, tuple(columns.values())).lastrowid or 0

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """All or nothing. A commit survives a kill; a durable one, with all before it, survives a power cut.

        Inside another transaction, this one is simply part of it.
        """
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            try:
                if durable:
                    self._db.execute("PRAGMA synchronous = FULL")
                self._db.execute("BEGIN IMMEDIATE")
                with self._db:
                    if durable:  # SQLite syncs nothing if no page changed. This always counts as a change.
                        self._db.execute("PRAGMA application_id = 0")
                    yield
            finally:
                if durable:
                    self._db.execute("PRAGMA synchronous = NORMAL")

    def is_lost(self) -> bool:
        """Whether the file has been deleted or replaced since it was opened."""
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def shrink(self) -> None:
        """Give free pages back to the disk, a few at a time so that other writers do not wait long."""
        for _ in range(0, self.value("PRAGMA freelist_count"), 1024):
            with self._lock:
                self._db.executescript("PRAGMA incremental_vacuum(1024)")

    def empty_log(self) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise OrielError(f"Another program keeps {self.path} busy. Close it, then run `oriel check`.")
            time.sleep(0.02)

    def close(self) -> None:
        with self._lock:
            self._db.close()
