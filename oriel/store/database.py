"""One SQLite file, shared by threads and processes. It is migrated when opened; a newer format is refused untouched.

Every write and every checkpoint holds the database's lock file. In SQLite before 3.51.3, a checkpoint that starts while
another connection resets the write-ahead log can lose commits (https://sqlite.org/wal.html#walresetbug), and SQLite's
own locks allow that. An automatic checkpoint is part of a commit, so it is covered; and SQLite makes the one at close
only when no other connection is left. Reads take no lock.
"""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oriel.base.errors import SetupError
from oriel.store import locks
from oriel.store.files import private_file
from oriel.store.terms import search_terms

BUSY_SECONDS = 20
"""The longest wait for a process that is running."""
FOREIGN_BUSY_SECONDS = 5
"""The longest wait for SQLite's own locks, which only another program holds for long."""


class Database:
    """A connection that threads share.

    `on_creation` fills a new database, in the transaction that creates it. With it, a database that is deleted or
    replaced while it is open is opened again.
    """

    def __init__(
        self, path: Path, migrations: Sequence[str], on_creation: Callable[["Database"], None] | None = None
    ) -> None:
        self.path, self.version = path, len(migrations)
        self._migrations, self._on_creation = migrations, on_creation
        self._lock = threading.RLock()
        self._write_lock = locks.WriteLock(lock_path(path))
        try:
            self._open()
        except BaseException:
            self._write_lock.file.close()
            raise

    def _open(self) -> None:
        if self.path.exists() and companion(self.path, "wal").exists():
            self._connect()  # It is set up already, so a stopped writer need not hold a reader back.
            return
        # SQLite does not wait for other processes when it switches a new file to WAL.
        with self._write_lock.held(BUSY_SECONDS):
            if not self.path.exists():
                for leftover in ("wal", "shm"):  # A process may still have the lost database open with these.
                    companion(self.path, leftover).unlink(missing_ok=True)
                private_file(self.path, "xb").close()
            self._connect()

    def _connect(self) -> None:
        inode = self.path.stat().st_ino
        self._db = sqlite3.connect(
            self.path, timeout=FOREIGN_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        self._inode = inode
        try:
            self._db.row_factory = sqlite3.Row
            # On macOS only this flushes the drive's cache, which also makes safe the files that were synced before.
            self._db.execute("PRAGMA fullfsync = ON")
            if self._stored_version() < self.version:
                with self._write_lock.held(BUSY_SECONDS):
                    self._migrate()
            self._db.executescript(
                "PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 8388608"
            )
        except BaseException:
            self._db.close()
            self._inode = -1  # So that the next use tries again.
            raise

    def _stored_version(self) -> int:
        version: int = self._db.execute("PRAGMA user_version").fetchone()[0]
        if version > self.version:
            raise SetupError(
                f"{self.path} has format {version}, and this Oriel reads up to {self.version}. Upgrade Oriel."
            )
        return version

    def _migrate(self) -> None:
        if (version := self._stored_version()) == 0:
            self._db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        scripts = ";".join(self._migrations[version:])
        self._db.execute("PRAGMA secure_delete = ON")
        self._db.create_function("search_terms", 1, search_terms)
        with self._db:
            self._db.executescript(f"BEGIN IMMEDIATE; {scripts}; PRAGMA user_version = {self.version}")
            if version == 0 and self._on_creation:
                self._on_creation(self)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock:
            if self._write_lock.file.closed:
                raise sqlite3.ProgrammingError("Cannot operate on a closed database.")
            is_outermost = not self._write_lock.is_held
            with self._write_lock.held(BUSY_SECONDS):
                if is_outermost:
                    self._follow()
                yield

    def _follow(self) -> None:
        if self._on_creation and not self._write_lock.file.closed and self.is_lost():
            self._db.close()
            self._open()

    def rows(self, sql: str, *values: object) -> list[sqlite3.Row]:
        """Any statement that does not begin with SELECT is taken for a write."""
        if not sql.lstrip().startswith("SELECT"):
            with self._writing():
                return self._db.execute(sql, values).fetchall()
        with self._lock:
            if not self._write_lock.is_held:
                self._follow()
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
        with self._writing():
            return self._db.execute(sql, tuple(columns.values())).lastrowid or 0

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """All or nothing. A commit survives a kill; a durable one, with all before it, survives a power cut.

        Inside another transaction, this one is simply part of it.
        """
        with self._writing():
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
        for _ in range(0, self.value("SELECT * FROM pragma_freelist_count"), 1024):
            with self._writing():
                self._db.executescript("PRAGMA incremental_vacuum(1024)")

    def empty_log(self) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise SetupError(f"Another program keeps {self.path} busy. Close it, then run `oriel check`.")
            time.sleep(0.02)

    def close(self) -> None:
        with self._lock:
            self._db.close()
            self._write_lock.file.close()


def companion(path: Path, kind: str) -> Path:
    """A database's `wal` or `shm` file."""
    return path.with_name(f"{path.name}-{kind}")


def lock_path(path: Path) -> Path:
    return path.parent / "locks" / path.name
