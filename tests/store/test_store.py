"""The store's format and privacy."""

import sqlite3
import stat
from contextlib import closing

import pytest

from oriel import Eyes, OrielError
from oriel.store import schema
from oriel.store.database import Database
from tests.support.helpers import number_in, numbered, oriel


def test_every_file_is_private_to_the_user(home, recorder, eyes):
    recorder.push("screen", numbered(1))
    eyes.look()
    assert {stat.S_IMODE(path.stat().st_mode) for path in [home, *home.rglob("*")]} == {0o600, 0o700}


def test_a_store_is_migrated_when_it_is_opened(home, recorder, monkeypatch):
    recorder.push("screen", numbered(9))
    recorder.close()
    monkeypatch.setattr(schema, "INDEX", [*schema.INDEX, "ALTER TABLE decks ADD COLUMN colour TEXT"])
    with Eyes(home) as eyes, closing(Database(home / "fresh.db", schema.INDEX)) as fresh:
        assert number_in(eyes.frame()) == 9
        with closing(Database(home / "index.db", schema.INDEX)) as migrated:
            tables = [[tuple(row) for row in each.rows("SELECT sql FROM sqlite_master")] for each in (migrated, fresh)]
    assert tables[0] == tables[1]


def test_a_failed_migration_changes_nothing(home, eyes):
    with pytest.raises(sqlite3.OperationalError, match="nonsense"):
        Database(home / "index.db", [*schema.INDEX, "DROP TABLE drops; nonsense"])
    with closing(Database(home / "index.db", schema.INDEX)) as index:
        assert index.value("SELECT count(*) FROM drops") == 0


@pytest.mark.parametrize("name", ["index.db", "audit.db"])
def test_a_store_from_a_newer_version_is_refused_untouched(home, name):
    Eyes(home).close()
    with closing(sqlite3.connect(home / name)) as database:
        database.execute("PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in home.glob("*.db")}
    with pytest.raises(OrielError, match=r"format 99.*Upgrade"):
        Eyes(home)
    assert {path: path.read_bytes() for path in home.glob("*.db")} == before


def test_a_durable_commit_reaches_the_log_even_if_it_changes_nothing(home):
    """SQLite syncs its log only as it adds to it, and a busy recorder's sync repeats what its last frame wrote."""
    with closing(Database(home / "index.db", schema.INDEX)) as index:
        before = (home / "index.db-wal").stat().st_size
        with index.transaction(durable=True):
            pass
        assert (home / "index.db-wal").stat().st_size > before


def test_a_damaged_picture_is_never_handed_out_and_the_same_picture_mends_it(home, recorder, eyes, tmp_path):
    recorder.push("screen", numbered(1))
    given = eyes.frame(at=0)
    with closing(sqlite3.connect(home / "audit.db")) as audit, audit:
        audit.execute("UPDATE jpegs SET jpeg = ?", [given.jpeg[:-9] + bytes(9)])
    record = eyes.audit(given.look_id)
    assert (record.text, record.jpeg, record.meta["picture_damaged"]) == (given.text, None, True)
    assert "is damaged" in oriel("audit", given.look_id, "--out", tmp_path / "a.jpg", check=False).stderr
    assert not (tmp_path / "a.jpg").exists()
    assert eyes.audit(eyes.frame(at=0).look_id).jpeg == eyes.audit(given.look_id).jpeg == given.jpeg
