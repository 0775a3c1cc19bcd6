"""After a crash or a loss, the store opens, keeps what it can, and never gives a wrong frame."""

import errno
import os
import shutil
import sqlite3
import stat
import subprocess
from collections import namedtuple

import pytest

from oriel import Eyes, OrielError, Recorder
from oriel.base import clock
from oriel.store.segment_file import SegmentWriter
from oriel.store.store import Store
from oriel.store.writers import Claim
from tests.support.crashes import Crashes
from tests.support.helpers import ORIEL, Device, attach, number_in, numbered, oriel, recording
from tests.support.rigs import PATIENCE_S, eventually, need


def record_three_segments(home):
    """Frame n begins at 100 n s. The segments begin at 0, 300 and 600, and the last frame stays until 850."""
    with Recorder(home=home) as recorder:
        for number in range(9):
            recorder.push("screen", numbered(number), at=100 * number)
        recorder.push("screen", numbered(8), at=850)
    return sorted(home.glob("footage/1/*.nut"))


def numbers(eyes):
    return [number_in(eyes.frame(session=1, at=100 * number + 40)) for number in range(9)]


def test_kills_and_power_cuts_lose_no_more_than_promised(tmp_path):
    crashes = Crashes(tmp_path, seed=1)
    for how in ["kill", "power cut", "power cut"] * 2:
        crashes.crash(how)
    crashes.check_everything()
    assert crashes.looks


@pytest.mark.parametrize("fate", ["deleted", "garbled"])
def test_a_lost_index_is_rebuilt_and_deletes_nothing(home, fate):
    segments = record_three_segments(home)
    with Eyes(home) as eyes:
        before, look, tiles = eyes.sessions().meta["sessions"], eyes.frame(at=440), eyes.replay(at=410).meta["tiles"]
    footage = [path.read_bytes() for path in segments]
    if fate == "deleted":
        (home / "index.db").unlink()
    else:
        (home / "index.db").write_bytes(os.urandom(9000))
        assert "oriel check" in oriel("sessions", check=False).stderr
        assert "sound" in oriel("check").stdout
    with Eyes(home) as eyes:
        assert eyes.sessions().meta["sessions"] == before
        assert numbers(eyes) == list(range(9))
        assert eyes.frame(ref=look.look_id).jpeg == look.jpeg
        assert [tile["at"] for tile in eyes.replay(at=410).meta["tiles"]] == [tile["at"] for tile in tiles]
    assert [path.read_bytes() for path in segments] == footage


def test_a_large_store_with_no_index_names_check_instead_of_stalling(home, monkeypatch):
    record_three_segments(home)
    (home / "index.db").unlink()
    monkeypatch.setattr("oriel.ingest.opening.QUICK_REBUILD_BYTES", 10)
    with pytest.raises(OrielError, match=r"intact.*oriel check"):
        Eyes(home)
    oriel("check")
    with Eyes(home) as eyes:
        assert numbers(eyes) == list(range(9))


def test_an_index_deleted_while_in_use_ends_the_recorder_and_readers_follow(home, eyes):
    with recording(home, "demo") as process:
        look = eyes.look()
        (home / "index.db").unlink()
        assert process.wait(PATIENCE_S) == 1
        assert "footage is intact" in process.stderr.read()
    assert eyes.frame(ref=look.look_id).meta["session"] == 1


def test_no_session_id_is_reused_even_if_the_audit_log_is_lost(home):
    record_three_segments(home)
    (home / "audit.db").unlink()
    with Recorder(home=home) as recorder:
        recorder.push("screen", numbered(1))
        assert recorder.session == 2


@pytest.mark.parametrize("fate", ["missing", "damaged"])
def test_a_lost_segment_is_reported_and_no_neighbour_stands_in(home, eyes, fate):
    middle = record_three_segments(home)[1]
    look = eyes.frame(at=440)
    middle.unlink() if fate == "missing" else middle.write_bytes(os.urandom(middle.stat().st_size))
    with Eyes(home) as fresh:
        for arguments in ({"at": 300}, {"at": 599.999}, {"ref": look.look_id}):
            with pytest.raises(OrielError, match=fate):
                fresh.frame(**arguments)
        assert [number_in(fresh.frame(at=at)) for at in (299.999, 600)] == [2, 6]
    checked = oriel("check", check=False)
    assert checked.returncode == 1
    assert "from 300.000 to 600.000" in checked.stdout
    assert fate in checked.stdout


def test_a_read_only_store_is_named_and_left_alone(home):
    record_three_segments(home)
    # Root would write to it regardless.
    humbled = [need("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    for path in [home, *home.rglob("*")]:
        path.chmod(path.stat().st_mode & ~stat.S_IWUSR)
    try:
        for command in (["frame"], ["record", "demo"], ["check"], ["pause"], ["forget", "--session", "1", "--yes"]):
            done = subprocess.run([*humbled, *ORIEL, *command], capture_output=True, text=True)
            assert done.returncode == 1
            assert done.stderr.startswith(f"oriel: The store at {home} cannot be used")
    finally:
        for path in [home, *home.rglob("*")]:
            path.chmod(path.stat().st_mode | stat.S_IWUSR)


def test_recording_pauses_before_the_disk_is_full_and_resumes(monkeypatch, home, eyes):
    device, free = Device(numbered(1)), [10**10]
    attach(monkeypatch, a=device)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Disk", "total free")(10**11, free[0]))
    with Recorder("camera:a", home=home):
        free[0] = 10**8
        eventually(lambda: "disk" in eyes.look().text and device.closed)
        assert eyes.look().jpeg is None
        assert number_in(eyes.frame()) == 1
        device.rgb, free[0] = numbered(2), 10**10
        eventually(lambda: (look := eyes.look()).jpeg and number_in(look) == 2)


def test_a_disk_that_fills_at_once_pauses_pushed_frames_and_says_so_when_it_can(monkeypatch, recorder, eyes):
    refused = []

    def full(*_):
        refused.append(True)
        raise sqlite3.OperationalError("database or disk is full")

    recorder.push("game", numbered(1))
    recorder.push("map", numbered(1))
    with monkeypatch.context() as nearly:
        with monkeypatch.context() as wholly:
            for kind, method in ((SegmentWriter, "append"), (SegmentWriter, "close"), (Claim, "report")):
                wholly.setattr(kind, method, full)
            nearly.setattr(Store, "spare_bytes", lambda _: -1)
            recorder.push("game", numbered(2))
            eventually(lambda: len(refused) > 6)
        eventually(lambda: "disk" in eyes.look().text)
    eventually(lambda: "disk" not in eyes.look().text)
    recorder.push("game", numbered(3))
    assert number_in(eyes.look(deck="game")) == 3


def test_a_failed_write_is_reported_and_recording_goes_on_after_it(monkeypatch, home, eyes):
    def half_written(self, packet, at_us):
        self._file.write(bytes(packet)[:9])
        raise OSError(errno.ENOSPC, "No space left on device")

    device = Device(numbered(1))
    attach(monkeypatch, a=device)
    monkeypatch.setattr("oriel.record.deck.WRITE_RETRY_SECONDS", 0.05)
    with Recorder("camera:a", home=home) as recorder:
        with monkeypatch.context() as full:
            full.setattr(SegmentWriter, "_write", half_written)
            device.rgb = numbered(2)
            eventually(lambda: "No space left" in (recorder.status()[0].trouble or ""))
        eventually(lambda: number_in(eyes.look()) == 2)
    assert number_in(eyes.frame(at=0)) == 1
    assert "sound" in oriel("check").stdout


@pytest.mark.parametrize("hours", [-1, 1])
def test_a_stepped_wall_clock_overwrites_nothing_and_moves_no_session_time(monkeypatch, home, eyes, hours):
    device, wall_us = Device(numbered(1)), clock.wall_us
    attach(monkeypatch, a=device)
    with Recorder("camera:a", home=home):
        before, said_before = eyes.look(), clock.iso(clock.wall_us() + 1000)
        eventually(lambda: eyes.look().meta["at"] > before.meta["at"] + 0.2)
        monkeypatch.setattr(clock, "wall_us", lambda: wall_us() + hours * 3600 * clock.SECOND_US)
        device.rgb = numbered(2)
        after = eventually(lambda: look if number_in(look := eyes.look()) == 2 else None)
        assert 0 < after.meta["at"] - before.meta["at"] < 60
        assert "gap" not in eyes.replay().text
        assert number_in(eyes.frame(at=clock.iso(clock.wall_us() - 1000))) == 2
        assert number_in(eyes.frame(at=said_before)) == number_in(eyes.frame(ref=before.look_id)) == 1
