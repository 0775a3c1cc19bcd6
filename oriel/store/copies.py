"""Plain copies of what must outlive the audit database: the last ids, and what the user kept or had forgotten.

With them, a database that is lost, or that has lost its last commits, deletes nothing kept, shows nothing forgotten,
and gives no id twice.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from oriel.store.database import Database
from oriel.store.files import private_file, replace_file

Counter = Literal["look", "session"]

LOOKS_SKIPPED = 1000
"""After a loss, since the copy of the last look's id is not synced."""
LOOKS_UNKNOWN = 1_000_000
"""Where look ids go on when there is no copy."""


def last_id(home: Path, counter: Counter) -> int | None:
    with suppress(FileNotFoundError, ValueError):
        return int((home / "copies" / counter).read_bytes())
    return None


def note_id(home: Path, counter: Counter, value: int) -> None:
    """With the audit database's write lock held. Written in place, which takes no disk space."""
    with private_file(home / "copies" / counter, "r+b") as file:
        file.write(b"%18d" % value)


def copied_format(home: Path) -> int:
    """The audit database's, when it was last open. Format 1 made no copies."""
    return int(_read(home).get("format", 1))


def copy_decisions(home: Path, audit: Database) -> None:
    with audit.transaction():
        replace_file(home / "copies" / "decisions", json.dumps(_decisions(audit)).encode())


def reconcile(home: Path, audit: Database) -> None:
    """Give the database and its copies each what only the other has."""
    if _read(home) == _decisions(audit):
        return
    with audit.transaction(durable=True):
        _restore_decisions(home, audit)
        for counter in ("look", "session"):
            note_id(home, counter, max(last_id(home, counter) or 0, _counted(audit, counter)))
        copy_decisions(home, audit)


def make_up_for_loss(home: Path, audit: Database, *, decisions_whole: bool = False) -> list[str]:
    """Make a database that takes the place of a lost one safe to use. Returns what the user should know."""
    sessions = sorted(int(path.name) for path in (home / "footage").glob("*") if path.name.isdecimal())
    notes = []
    with audit.transaction(durable=True):
        _restore_decisions(home, audit)
        if sessions and not (decisions_whole or _read(home)):
            audit.run_many("INSERT OR IGNORE INTO kept (session) VALUES (?)", [(session,) for session in sessions])
            notes.append(
                f"Which sessions were kept is not known, so all {len(sessions)} are kept now. "
                "`oriel keep --session ID --undo` lets one roll over."
            )
        looks = [last_id(home, "look"), _counted(audit, "look") or None]
        known = [last for last in looks if last is not None]
        last_look = max(*known, audit.value("SELECT max(id) FROM looks") or 0) if known else LOOKS_UNKNOWN
        named = audit.value("SELECT max(session) FROM (SELECT session FROM looks UNION SELECT session FROM removals)")
        last_session = max(last_id(home, "session") or 0, _counted(audit, "session"), named or 0, *sessions)
        counters = [("look", last_look + LOOKS_SKIPPED), ("session", last_session)]
        audit.run_many("INSERT OR REPLACE INTO counters VALUES (?, ?)", counters)
    return [*notes, f"Look ids go on from {last_look + LOOKS_SKIPPED + 1}."]


def _counted(audit: Database, counter: Counter) -> int:
    return int(audit.value("SELECT value FROM counters WHERE name = ?", counter) or 0)


def _decisions(audit: Database) -> dict[str, Any]:
    removals = audit.rows("SELECT asked_us, session, deck, start_us, end_us FROM removals ORDER BY id")
    return {
        "format": audit.version,
        "kept": [session for (session,) in audit.rows("SELECT session FROM kept ORDER BY session")],
        "kept_looks": [look for (look,) in audit.rows("SELECT look FROM kept_looks ORDER BY look")],
        "removals": [list(removal) for removal in removals],
    }


def _restore_decisions(home: Path, audit: Database) -> None:
    """A removal comes back as not yet done, so it is carried out again."""
    copied, present = _read(home), {tuple(removal) for removal in _decisions(audit)["removals"]}
    audit.run_many("INSERT OR IGNORE INTO kept (session) VALUES (?)", [(kept,) for kept in copied.get("kept", [])])
    audit.run_many(
        "INSERT INTO removals (asked_us, session, deck, start_us, end_us) VALUES (?, ?, ?, ?, ?)",
        [removal for removal in copied.get("removals", []) if tuple(removal) not in present],
    )
    sql = """INSERT OR IGNORE INTO kept_looks
        SELECT id FROM looks WHERE id = ? AND json_extract(meta, '$.forgotten') IS NULL"""
    audit.run_many(sql, [(look,) for look in copied.get("kept_looks", [])])
    audit.run("UPDATE pictures SET kept = 1 WHERE sha256 IN (SELECT sha256 FROM kept_looks JOIN looks ON id = look)")
    audit.run(
        "INSERT OR REPLACE INTO counters SELECT 'picture_bytes', coalesce(sum(bytes), 0) FROM pictures WHERE NOT kept"
    )


def _read(home: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads((home / "copies" / "decisions").read_bytes()))
    return {}
