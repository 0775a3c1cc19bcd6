"""Verifying a store's databases, footage and pictures."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from oriel.base.clock import stamp
from oriel.base.text import quoted
from oriel.store import locks
from oriel.store.audit import damaged_pictures
from oriel.store.database import FOREIGN_BUSY_SECONDS
from oriel.store.maintenance.audit_salvage import DAMAGED, LOOK_PARSES, salvage_audit_log
from oriel.store.maintenance.salvage import damaged_frames
from oriel.store.originals import in_place_of
from oriel.store.segments import segments_where
from oriel.store.store import Store, storage_errors

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_LOOKS_PARSE = f"SELECT count(*) = 0 FROM looks WHERE NOT ({LOOK_PARSES})"  # SQLite checks no content.


def check_databases(home: Path, report: Callable[[str], None]) -> list[str]:
    """Before the store is opened. A damaged audit log is salvaged, and a damaged index is removed, to be rebuilt.

    Returns what was lost.
    """
    lost = []
    with storage_errors(home), locks.hold(home / "locks" / "check"):
        if _is_damaged(home / "audit.db", _LOOKS_PARSE):
            lost = salvage_audit_log(home, report)
        if _is_damaged(home / "index.db"):
            (home / "index.db").unlink()
            report("The index was damaged, and is being rebuilt from the footage.")
    return lost


def damaged_copies(home: Path) -> list[Path]:
    """What is left of damaged audit logs. Nothing can be erased from these, so any `forget` deletes them."""
    return sorted(home.glob(f"{DAMAGED}*"))


def check_contents(store: Store) -> list[str]:
    """The footage and the audit log's pictures that are missing or not as they were written."""
    pictures = [f"The picture with hash {sha256} is damaged." for sha256 in damaged_pictures(store)]
    return [*_footage_problems(store), *pictures]


def _is_damaged(path: Path, *tests: str) -> bool:
    if not (path.exists() and path.stat().st_size):
        return False
    try:
        with closing(sqlite3.connect(path, timeout=FOREIGN_BUSY_SECONDS)) as database:
            if database.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                return True
            is_set_up = database.execute("SELECT 1 FROM sqlite_master").fetchone()
            return bool(is_set_up) and not all(database.execute(test).fetchone()[0] for test in tests)
    except UnicodeDecodeError:  # SQLite's message quotes the damage.
        return True
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
            return True
        raise  # Locked or forbidden, which says nothing about the file.


def _footage_problems(store: Store) -> Iterator[str]:
    for segment in segments_where(store, "state = 'closed'"):
        if in_place_of(segment.codec):  # Its frames are in the user's file, and are checked as they are read.
            continue
        path = segment.path.relative_to(store.home).as_posix()
        span = f"from {stamp(segment.start_us)} to {stamp(segment.end_us)}"
        about = f"Session {segment.session}, deck {quoted(segment.deck_name)}, {span}"
        try:
            if damaged := sum(1 for _ in damaged_frames(store, segment)):
                yield f"{about}: {damaged} frames of {path} are damaged."
        except FileNotFoundError:
            yield f"{about}: {path} is missing."
