"""Writes and checkpoints exclude each other, and a stopped process holds nobody up without being named."""

import re
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from oriel import Eyes, OrielError
from oriel.store import locks
from oriel.store.database import Database, companion, lock_path
from tests.support.helpers import number_in, oriel
from tests.support.rigs import PATIENCE_S, eventually, running

TABLE = ["CREATE TABLE blobs (content BLOB)"]
HOLDER = """
import os, signal, sys
from pathlib import Path
from oriel import Recorder
from oriel.store import locks
from oriel.store.store import Store
from tests.support.helpers import numbered

recorder = Recorder(home=sys.argv[1])
recorder.push("screen", numbered(5))
store = Store(Path(sys.argv[1]))
with {holding}:
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@contextmanager
def stopped_recorder(home, holding):
    with running(sys.executable, "-c", HOLDER.format(holding=holding), home) as process:
        try:
            eventually(lambda: locks.is_stopped(process.pid))
            (home / "locks" / "last-round").unlink(missing_ok=True)  # So that a look finds a round of upkeep due.
            yield process
        finally:
            process.send_signal(signal.SIGKILL)


@pytest.mark.parametrize("holding", ["store.transaction()", "locks.hold(store.maintenance_lock())"])
def test_a_look_is_answered_past_a_stopped_recorder_and_forget_names_it(home, holding):
    with stopped_recorder(home, holding) as process, Eyes(home) as eyes:
        look = eyes.look()
        assert number_in(look) == 5
        refused = oriel("forget", "--look", look.look_id, "--yes", check=False)
        assert f"Process {process.pid} is stopped" in refused.stderr
        assert "Paused" in oriel("pause").stdout


def test_a_look_that_cannot_be_audited_names_the_stopped_process(home):
    with stopped_recorder(home, "store._audit.transaction()") as process:
        assert re.search(rf"Process {process.pid} is stopped.*audit\.db", oriel("look", check=False).stderr)


def test_a_holder_that_is_running_is_waited_for_and_then_named(home, monkeypatch):
    monkeypatch.setattr("oriel.store.database.BUSY_SECONDS", 0.2)
    with (
        closing(Database(home / "a.db", TABLE)) as database,
        locks.hold(lock_path(database.path)),
        pytest.raises(OrielError, match=r"Process \d+ has held .* for 0.2 s"),
    ):
        database.insert("blobs", content=b"")


def test_a_lock_of_another_program_is_not_blamed_on_the_disk(home, monkeypatch):
    monkeypatch.setattr("oriel.store.database.FOREIGN_BUSY_SECONDS", 0.05)
    with Eyes(home) as eyes, closing(sqlite3.connect(home / "audit.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(OrielError, match="locked by another program"):
            eyes.sessions()


def test_every_write_and_checkpoint_waits_for_the_lock_and_no_read_does(home, monkeypatch):
    monkeypatch.setattr("oriel.store.database.BUSY_SECONDS", 0)
    monkeypatch.setattr(locks, "STOPPED_SECONDS", 0)
    with closing(Database(home / "a.db", TABLE)) as database:
        database.insert("blobs", content=bytes(50_000))
        database.run("DELETE FROM blobs")
        with locks.hold(lock_path(database.path)):
            for write in (
                lambda: database.insert("blobs", content=b""),
                lambda: database.value("WITH one AS (SELECT 1) INSERT INTO blobs SELECT * FROM one RETURNING 1"),
                lambda: database.run_many("INSERT INTO blobs VALUES (?)", [(b"",)]),
                database.shrink,
                database.empty_log,
                lambda: Database(database.path, [*TABLE, "DROP TABLE blobs"]),
            ):
                with pytest.raises(locks.Busy):
                    write()
            with closing(Database(database.path, TABLE)) as reader:
                assert reader.value("SELECT count(*) FROM blobs") == 0


def test_automatic_checkpoints_run_only_under_the_lock_and_keep_the_log_small(home):
    """Only a checkpoint writes to the database's own file. So that stands still for whoever holds the lock."""
    path, sizes, enough = home / "a.db", set(), threading.Event()

    def write():
        with closing(Database(path, TABLE)) as database:
            rows = 0
            while rows < 2000 and not enough.is_set():
                database.insert("blobs", content=bytes(50_000))
                rows += 1
                time.sleep(0.001)  # Lets the others in between any two writes.
        return rows

    with closing(Database(path, TABLE)) as database, ThreadPoolExecutor() as pool:
        writers = [pool.submit(write) for _ in range(3)]

        def written():
            with locks.hold(lock_path(path)):
                before = path.stat()
                subprocess.run(["true"], check=True)  # Time for any checkpoint to go on.
                assert (path.stat().st_size, path.stat().st_mtime_ns) == (before.st_size, before.st_mtime_ns)
                assert companion(path, "wal").stat().st_size < 8_000_000
            sizes.add(before.st_size)
            return len(sizes) > 4

        eventually(written)
        enough.set()
        assert sum(writer.result(PATIENCE_S) for writer in writers) == database.value("SELECT count(*) FROM blobs")
