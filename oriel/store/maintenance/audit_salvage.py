"""Copying what can still be read of a damaged audit database into a new one.

The damaged file is never written to, and the new one takes its name only when it is complete.
"""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from oriel.base.errors import OrielError
from oriel.store import copies, locks, schema
from oriel.store.audit import FOREVER_US, NOT_FORGOTTEN
from oriel.store.database import Database, companion, lock_path
from oriel.store.files import private_file, sync_folder

DAMAGED = "damaged-audit"
"""How the name begins of every file that is set aside, or made on the way."""
LOOK_PARSES = "json_valid(meta) AND json_valid(arguments) AND json_valid(panels)"
PAGE_BYTES, TABLE_LEAF = 4096, b"\x0d"
MOST_MISSES = 5000
"""A table is given up after this many ids in a row that cannot be read."""
_UNREADABLE = (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError)
_TABLES = "SELECT name, sql LIKE '%WITHOUT ROWID' FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"


def salvage_audit_log(home: Path, report: Callable[[str], None]) -> list[str]:
    """Returns what was lost."""
    path, scratch, new = home / "audit.db", home / f"{DAMAGED}.scratch", home / f"{DAMAGED}.new"
    aside = next(name for number in count(1) if not (name := home / f"{DAMAGED}-{number}").exists())
    if (needed := 2 * path.stat().st_size + 2**23) > shutil.disk_usage(home).free:
        raise OrielError(
            f"{path} is damaged, and salvaging it takes {needed / 1e6:,.0f} MB of free space. Free that much, or "
            "delete the file, which loses only the looks and the codes of worlds' blocks."
        )
    with locks.hold(lock_path(path)):
        try:
            _remove(scratch, new)
            saved, is_whole, notes = _salvage(home, scratch, new)
            for kind in ("wal", "shm"):
                with suppress(FileNotFoundError):
                    companion(path, kind).replace(companion(aside, kind))
            path.replace(aside)
            new.replace(path)
            sync_folder(home)
        finally:
            _remove(scratch, new)
    report(" ".join([f"The audit log was damaged. A new one holds the {saved} that could be read.", *notes]))
    report(f"The damaged file is now {aside}. The next `oriel forget` deletes it.")
    return [] if is_whole else ["Part of the audit log could not be read, so looks or pictures may be missing."]


def _salvage(home: Path, scratch: Path, new: Path) -> tuple[str, bool, list[str]]:
    """Returns what was saved, whether that is everything, and notes for the user."""
    migrations = schema.AUDIT[: _format(home)]
    Database(new, migrations).close()
    with closing(sqlite3.connect(new)) as target, closing(_readable_copy(home / "audit.db", scratch, target)) as source:
        target.execute("PRAGMA journal_mode = OFF")
        tables = target.execute(_TABLES).fetchall()
        torn = set()
        for table, keyed in tables:
            if not _copy_rows(_rows_by_key(source, table) if keyed else _rows_by_id(source, table), target, table):
                torn.add(table)
        for table in torn & {"looks", "jpegs"}:
            _copy_rows(_rows_of_leaves(source, scratch, table), target, table)
        torn |= _mend_rows(target, marks_on_pictures=len(migrations) == 1)
        target.commit()
        target.execute("PRAGMA journal_mode = WAL")
    with closing(Database(new, schema.AUDIT)) as audit:
        if "quotes" in torn:  # So that no look can outlive footage that it quoted.
            sql = """INSERT OR IGNORE INTO quotes (look, session, deck, start_us, end_us)
                SELECT looks.id, session, value, 0, ? FROM looks, json_each(meta, '$.decks')"""
            audit.run(sql, FOREVER_US)
        notes = copies.make_up_for_loss(home, audit, decisions_whole="kept" not in torn)
        looks, pictures = (audit.value(f"SELECT count(*) FROM {table}") for table in ("looks", "pictures"))
    return f"{looks:,} looks and {pictures:,} pictures", not torn & {"looks", "jpegs", "kinds"}, notes


def _format(home: Path) -> int:
    """The header may be damaged; but if it names an older format than the copies do, the file may be a backup."""
    with (home / "audit.db").open("rb") as file:
        stated = int.from_bytes(file.read(64)[60:])
    return min(copies.copied_format(home), stated or len(schema.AUDIT))


def _readable_copy(path: Path, scratch: Path, model: sqlite3.Connection) -> sqlite3.Connection:
    """A copy whose header and schema are sound. A table begins at the same page in every database of one format."""
    with closing(sqlite3.connect(scratch)) as blank:
        blank.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL")
    first_page = bytearray(scratch.read_bytes())
    first_page[28:32] = bytes(4)  # The count of pages, which SQLite then takes from the file's size.
    scratch.chmod(0o600)
    shutil.copyfile(path, scratch)
    if companion(path, "wal").exists():
        _overwrite_start(scratch, first_page)
        private_file(companion(scratch, "wal"), "wb").close()
        shutil.copyfile(companion(path, "wal"), companion(scratch, "wal"))
        with closing(sqlite3.connect(scratch)) as logged, suppress(*_UNREADABLE):
            logged.executescript("PRAGMA writable_schema = ON; PRAGMA wal_checkpoint")
        for kind in ("wal", "shm"):
            companion(scratch, kind).unlink(missing_ok=True)
    _overwrite_start(scratch, first_page)
    # Tables only, since an index may be what is damaged. Their schema may take pages, which are added at the end.
    tables = model.execute("SELECT * FROM sqlite_master WHERE type = 'table'").fetchall()
    last_root = model.execute("SELECT max(rootpage) FROM sqlite_master").fetchone()[0]
    os.truncate(scratch, max(scratch.stat().st_size // PAGE_BYTES, last_root) * PAGE_BYTES)
    with closing(sqlite3.connect(scratch)) as copy, copy:
        copy.execute("PRAGMA writable_schema = ON")
        copy.executemany("INSERT INTO sqlite_master VALUES (?, ?, ?, ?, ?)", tables)
    source = sqlite3.connect(scratch)
    source.executescript("PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON")
    return source


def _overwrite_start(path: Path, content: bytearray) -> None:
    with path.open("r+b") as file:
        file.write(content)


def _copy_rows(rows: Iterator[list[Any] | None], target: sqlite3.Connection, table: str) -> bool:
    """Those that fit the table. Returns whether all did."""
    columns = target.execute("SELECT type FROM pragma_table_info(?)", (table,))
    types = [{"INTEGER": int, "REAL": float, "TEXT": str}.get(declared, bytes) for (declared,) in columns]
    is_whole = True
    for row in rows:
        if row and all(value is None or isinstance(value, kind) for value, kind in zip(row, types, strict=True)):
            with suppress(sqlite3.IntegrityError):
                target.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
                continue
        is_whole = False
    return is_whole


def _rows_by_id(source: sqlite3.Connection, table: str) -> Iterator[list[Any] | None]:
    """Each row is sought anew, which steps over damage. None stands for what cannot be read."""
    sql = f"SELECT rowid, * FROM {table} NOT INDEXED WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    wanted, misses = 0, 0
    while misses < MOST_MISSES:
        with suppress(*_UNREADABLE):
            if not (found := source.execute(sql, (wanted,)).fetchone()):
                return
            if wanted <= found[0] < FOREVER_US:
                wanted, misses = found[0] + 1, 0
                yield found[1:]
                continue
        wanted, misses = wanted + 1, misses + 1
        yield None


def _rows_of_leaves(source: sqlite3.Connection, path: Path, table: str) -> Iterator[list[Any] | None]:
    """Rows that a damaged page led to: each leaf page in the file is read as if it were this whole table.

    Nothing deleted comes back this way, since Oriel has SQLite zero the pages that it frees.
    """
    with path.open("rb") as file:
        pages = enumerate(iter(partial(file.read, PAGE_BYTES), b""), 1)
        leaves = [number for number, page in pages if page.startswith(TABLE_LEAF)]
    for leaf in leaves:
        source.executescript(
            f"""UPDATE sqlite_master SET rootpage = {leaf} WHERE name = '{table}';
            PRAGMA writable_schema = RESET; PRAGMA writable_schema = ON"""
        )
        with suppress(*_UNREADABLE):
            yield from source.execute(f"SELECT * FROM {table}")


def _rows_by_key(source: sqlite3.Connection, table: str) -> Iterator[list[Any] | None]:
    """From the start as far as any damage, and then from the end."""
    key = [name for (name,) in source.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (table,))]
    for direction in ("ASC", "DESC"):
        with suppress(*_UNREADABLE):
            yield from source.execute(
                f"SELECT * FROM {table} ORDER BY {', '.join(f'{name} {direction}' for name in key)}"
            )
            return
        yield None


def _mend_rows(target: sqlite3.Connection, *, marks_on_pictures: bool) -> set[str]:
    """Drop what is unsound, and pictures with no look, which no `forget` could find. Returns the tables that lost rows.

    A picture's row is made again if only its bytes are left. If its mark went with the row, it is taken to be kept.
    """
    target.execute("PRAGMA secure_delete = ON")
    target.create_function("sha256", 1, lambda jpeg: hashlib.sha256(jpeg).hexdigest())
    target.execute(
        """INSERT OR IGNORE INTO pictures (id, sha256, bytes, last_look, kept)
        SELECT picture, sha256(jpeg), length(jpeg), 0, ? FROM jpegs WHERE picture NOT IN (SELECT id FROM pictures)""",
        (marks_on_pictures,),
    )
    sound = {
        "looks": LOOK_PARSES,
        "bookmarks": "json_valid(marks)",
        "pictures": f"""sha256 IN (SELECT sha256 FROM looks WHERE sha256 NOT NULL AND {NOT_FORGOTTEN})
            AND sha256 IS (SELECT sha256(jpeg) FROM jpegs WHERE picture = id)""",
        "jpegs": "picture IN (SELECT id FROM pictures)",
    }
    torn = {
        table for table, test in sound.items() if target.execute(f"DELETE FROM {table} WHERE NOT ({test})").rowcount
    }
    links = 'SELECT name, "from", "table" FROM sqlite_master, pragma_foreign_key_list(name)'
    for table, column, parent in target.execute(links).fetchall():
        target.execute(f"DELETE FROM {table} WHERE {column} NOT IN (SELECT rowid FROM {parent})")
    return torn


def _remove(*databases: Path) -> None:
    for path in databases:
        for file in (path, companion(path, "wal"), companion(path, "shm"), lock_path(path)):
            file.unlink(missing_ok=True)
