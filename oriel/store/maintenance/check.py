"""Verifying a store's databases, footage and pictures."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from oriel.base.clock import stamp
from oriel.base.text import quoted
from oriel.store.audit import damaged_pictures
from oriel.store.maintenance.salvage import damaged_frames
from oriel.store.segments import segments_where
from oriel.store.store import Store, storage_errors


def check_databases(home: Path, report: Callable[[str], None]) -> list[str]:
    """Before the store is opened. A damaged index is removed, to be rebuilt. Returns what cannot be repaired."""
    with storage_errors(home):
        if (home / "audit.db").exists() and not _is_sound(home / "audit.db"):
            return [f"{home / 'audit.db'} is damaged. Restore it, or move it away to start a new audit log."]
        if (home / "index.db").exists() and not _is_sound(home / "index.db"):
            (home / "index.db").unlink()
            report("The index was damaged, and is being rebuilt from the footage.")
    return []


def check_contents(store: Store) -> list[str]:
    """The footage and the audit log's pictures that are missing or not as they were written."""
    pictures = [f"The picture with hash {sha256} is damaged." for sha256 in damaged_pictures(store)]
    return [*_footage_problems(store), *pictures]


def _is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as database:
            return bool(database.execute("PRAGMA integrity_check(1)").fetchone()[0] == "ok")
    except sqlite3.OperationalError:  # Locked or forbidden, which says nothing about the file.
        raise
    except sqlite3.DatabaseError:
        return False


def _footage_problems(store: Store) -> Iterator[str]:
    for segment in segments_where(store, "state = 'closed'"):
        path = segment.path.relative_to(store.home).as_posix()
        span = f"from {stamp(segment.start_us)} to {stamp(segment.end_us)}"
        about = f"Session {segment.session}, deck {quoted(segment.deck_name)}, {span}"
        try:
            if damaged := sum(1 for _ in damaged_frames(store, segment)):
                yield f"{about}: {damaged} frames of {path} are damaged."
        except FileNotFoundError:
            yield f"{about}: {path} is missing."
