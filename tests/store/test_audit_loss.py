"""A damaged or missing audit database deletes nothing kept, reuses no id, and brings nothing forgotten back."""

import random
import shutil
import sqlite3
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.cli import main
from oriel.ingest.rebuild import check_store
from oriel.store.audit import keep_picture
from oriel.store.block_codes import add_codes, find_codes
from oriel.store.maintenance.check import damaged_copies
from oriel.store.maintenance.retention import roll_over
from oriel.store.store import Store
from tests.support.helpers import number_in, numbered, oriel
from tests.support.writing import traces

PAGE = 4096
LOOKS = 30
FORGOTTEN_LOOK = LOOKS + 1


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Session 1 and look 1 are kept. Session 3 is forgotten, with the last look. Returns the store and the rest."""
    home = tmp_path_factory.mktemp("original") / "store"
    for frames in (LOOKS, 2, 2):
        with Recorder(home=home) as recorder:
            for number in range(frames):
                recorder.push("screen", numbered(number), at=number)
    with Eyes(home) as eyes:
        looks = [eyes.frame(session=1, at=number) for number in range(LOOKS)]
        assert eyes.frame(session=3).look_id == FORGOTTEN_LOOK
    with Store(home) as store:
        add_codes(store, lambda _: {"stone": "s"})
    for command in ("keep --session 1", "keep --look 1", "forget --session 3 --yes"):
        oriel(*command.split(), "--home", home)
    return home, looks


@pytest.fixture
def looks(original, home):
    shutil.copytree(original[0], home)
    return original[1]


def overwrite(path, start, size):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(random.Random(start).randbytes(size))


def first_page_of(path, table):
    with closing(sqlite3.connect(path)) as database:
        return PAGE * (database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table]).fetchone()[0] - 1)


def intact(home, looks):
    found = 0
    with Eyes(home) as eyes:
        for look in looks:
            with suppress(OrielError):
                audited = eyes.audit(look.look_id)
                assert audited.jpeg in (look.jpeg, None)
                found += (audited.text, audited.jpeg) == (look.text, look.jpeg)
    return found


def assert_safe(home):
    with Store(home) as store:
        roll_over(store, 1)
    with Eyes(home) as eyes:
        assert eyes.frame(session=1, at=0).look_id > FORGOTTEN_LOOK
        assert [entry["id"] for entry in eyes.sessions().meta["sessions"]] == [1]
        assert number_in(eyes.frame(session=1, at=7)) == 7
        with suppress(OrielError):
            assert eyes.audit(FORGOTTEN_LOOK).jpeg is None
    with Recorder(home=home) as recorder:
        recorder.push("screen", numbered(1))
        assert recorder.session == 4
    assert check_store(home, print) == []


DAMAGE = {
    "header": (lambda path: overwrite(path, 0, 100), LOOKS),
    "first page": (lambda path: overwrite(path, 0, PAGE), LOOKS),
    "counters": (lambda path: overwrite(path, first_page_of(path, "counters"), PAGE), LOOKS),
    "kept marks": (lambda path: overwrite(path, first_page_of(path, "kept"), PAGE), LOOKS),
    "removals": (lambda path: overwrite(path, first_page_of(path, "removals"), PAGE), LOOKS),
    "root of the looks": (lambda path: overwrite(path, first_page_of(path, "looks"), PAGE), LOOKS),
    "every root": (lambda path: overwrite(path, 0, first_page_of(path, "starts") + PAGE), LOOKS),
    "an index": (lambda path: overwrite(path, first_page_of(path, "looks_by_time"), PAGE), LOOKS),
    "a middle page": (lambda path: overwrite(path, path.stat().st_size // PAGE // 2 * PAGE, PAGE), LOOKS - 6),
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4 + 7]), LOOKS // 3),
    "all of it": (lambda path: overwrite(path, 0, path.stat().st_size), 0),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_check_salvages_a_damaged_audit_log(home, looks, kind):
    damage, at_least = DAMAGE[kind]
    damage(home / "audit.db")
    damaged, said = (home / "audit.db").read_bytes(), []
    lost = check_store(home, said.append)
    assert "The audit log was damaged" in said[0]
    assert damaged_copies(home)[0].read_bytes() == damaged
    found = intact(home, looks)
    assert found >= at_least
    assert lost or found == LOOKS
    assert not (lost and kind in ("header", "an index", "kept marks"))
    if kind not in ("every root", "all of it"):
        with Store(home) as store:
            assert find_codes(store, ["stone"]) == {"stone": "s"}
    if found == LOOKS:
        with Store(home) as store:
            keep_picture(store, b"a newer picture", FORGOTTEN_LOOK, lambda: 1)
        assert intact(home, looks) == intact(home, looks[:1]) == 1
    assert_safe(home)


@pytest.mark.parametrize("fate", ["deleted", "emptied"])
def test_a_missing_audit_log_fails_safe(home, looks, fate, caplog):
    (home / "audit.db").unlink() if fate == "deleted" else (home / "audit.db").write_bytes(b"")
    assert_safe(home)
    assert "a new audit log begins" in caplog.text


@pytest.mark.parametrize("garbled", ["audit.db", "audit.db-wal"])
def test_what_was_only_in_the_write_ahead_log_is_saved_or_fails_safe(home, looks, tmp_path, garbled):
    crashed = tmp_path / "crashed"
    with Eyes(home) as eyes:
        late = eyes.frame(session=2)
        assert main(["keep", "--session", "2"]) == 0
        shutil.copytree(home, crashed)
    overwrite(crashed / garbled, 0, 100)
    check_store(crashed, print)
    assert intact(crashed, [*looks, late]) == LOOKS + (garbled == "audit.db")
    with Store(crashed) as store:
        roll_over(store, 1)
    with Eyes(crashed) as eyes:
        assert eyes.frame(session=2).look_id > late.look_id


def test_a_server_that_is_running_follows_the_new_audit_log(home, looks, eyes):
    before = eyes.frame(session=1)
    (home / "audit.db").unlink()
    after = eyes.frame(session=1)
    assert after.look_id > before.look_id
    assert oriel("audit", after.look_id).stdout.strip() == after.text


@pytest.mark.parametrize("fate", ["deleted", "garbled"])
def test_a_store_that_has_no_copies_yet_keeps_every_session(home, fate):
    with zipfile.ZipFile(Path(__file__).parents[1] / "stores" / "format-1.zip") as archive:
        archive.extractall(home)
    sessions = {int(folder.name) for folder in home.glob("footage/[0-9]*")}
    with closing(sqlite3.connect(home / "audit.db")) as database:
        last_look = database.execute("SELECT max(id) FROM looks").fetchone()[0]
    if fate == "deleted":
        (home / "audit.db").unlink()
    else:
        overwrite(home / "audit.db", first_page_of(home / "audit.db", "kept"), PAGE)
    checked = oriel("check")
    assert f"all {len(sessions)} are kept now" in checked.stdout + checked.stderr
    with Store(home) as store:
        roll_over(store, 1)
    with Eyes(home) as eyes:
        listed = eyes.sessions()
    assert {entry["id"] for entry in listed.meta["sessions"]} == sessions
    assert listed.look_id > last_look


def test_forget_takes_the_damaged_file_too(home, looks):
    with Eyes(home) as eyes:
        look = eyes.frame(session=1, at="0:07.125")
    overwrite(home / "audit.db", 0, 100)
    check_store(home, print)
    assert "damaged-audit-1" in traces(home, "0:07.125")
    assert "damaged-audit-1" in oriel("forget", "--look", look.look_id, "--yes").stdout
    assert traces(home, "0:07.125") == []
