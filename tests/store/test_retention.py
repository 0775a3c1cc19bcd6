"""The rolling limits, what is kept from them, and how far back a model may see."""

import json
import os
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from oriel import Eyes, OrielError, Recorder, import_video
from oriel.base import clock
from oriel.cli import main
from oriel.ingest import opening
from oriel.ingest.limits import current_limit
from oriel.store import locks
from oriel.store.store import Store
from tests.support.clock import ManualClock
from tests.support.helpers import ORIEL, mounted, number_in, numbered, oriel, pixels
from tests.support.rigs import PATIENCE_S, eventually, need

HOUR_US = 3600 * clock.SECOND_US


def heavy(number):
    """A numbered frame that takes some 20 kB."""
    frame = numbered(number)
    frame[:40] = np.random.default_rng(number).integers(0, 256, frame[:40].shape)
    return frame


def record(home, count, **options):
    with Recorder(home=home, **options) as recorder:
        for number in range(count):
            recorder.push("screen", heavy(number), at=number / 10)
    return recorder.session


def limit(home, **settings):
    home.mkdir(exist_ok=True)
    (home / "oriel.toml").write_text("".join(f'{name} = "{value}"\n' for name, value in settings.items()))


def listed(home):
    with Eyes(home) as eyes:
        return [session["id"] for session in eyes.sessions().meta["sessions"]]


def test_footage_rolls_oldest_first_but_not_what_was_kept_or_imported(home, tmp_path):
    limit(home, footage_limit="2MB")
    kept, rolled = record(home, 10), record(home, 10)
    with Eyes(home) as eyes:
        look = eyes.frame(session=rolled)
        (tmp_path / "still.jpg").write_bytes(look.jpeg)
        imported = import_video(tmp_path / "still.jpg", home)
        oriel("keep", "--session", kept)
        long = record(home, 250)
        assert listed(home) == [long, imported, kept]
        assert number_in(eyes.frame(session=long)) == 249
        assert number_in(eyes.frame(session=kept, at=0)) == 0
        with pytest.raises(OrielError, match="starts at"):
            eyes.frame(session=long, at=0)
        with pytest.raises(OrielError, match="gone"):
            eyes.frame(ref=look.look_id)
        assert eyes.audit(look.look_id).jpeg == look.jpeg
    assert 0.5e6 < sum(path.stat().st_size for path in home.glob(f"footage/{long}/*")) <= 2e6
    status = json.loads(oriel("status", "--json").stdout)
    assert status["footage"]["bytes"] <= status["footage"]["limit"] == 2_000_000
    assert status["oldest"]


def test_what_a_server_recorded_lasts_a_day_even_with_no_recorder_running(home, monkeypatch):
    own, served, kept = record(home, 2), record(home, 2, brief=True), record(home, 2, brief=True)
    oriel("keep", "--session", kept)
    now_us = clock.wall_us()
    monkeypatch.setattr("oriel.ingest.opening.RETENTION_SECONDS", 0)
    monkeypatch.setattr(clock, "wall_us", lambda: now_us + 23 * HOUR_US)
    assert listed(home) == [kept, served, own]
    monkeypatch.setattr(clock, "wall_us", lambda: now_us + 24 * HOUR_US)
    assert listed(home) == [kept, own]
    assert not (home / "footage" / str(served)).exists()


def expired(home):
    """Footage that a server started two days ago."""
    then = ManualClock()
    then.step_wall(-48 * 3600)
    folder = home / "footage" / str(record(home, 2, brief=True, clock=then))
    assert any(folder.iterdir())
    return folder


@pytest.mark.parametrize("command", ["status", "check", "audit", "pause", "stop", "export"])
def test_any_command_removes_expired_footage(home, monkeypatch, tmp_path, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    folder = expired(home)
    assert main([command]) == (command == "export")
    assert not folder.exists()
    assert not [*tmp_path.glob("*.mp4")]


def test_a_server_that_no_client_calls_removes_expired_footage(home):
    folder = expired(home)
    with subprocess.Popen([*ORIEL, "serve"], stdin=subprocess.PIPE):
        eventually(lambda: not folder.exists())


def test_footage_is_out_of_sight_once_it_expires_and_idle_eyes_remove_it(home):
    now = ManualClock()
    with Recorder(home=home, brief=True, clock=now) as recorder:
        for number, size in enumerate([(320, 180), (256, 144)]):  # Each size is a segment.
            recorder.push("screen", numbered(number, size))
            now.advance(3600)
    with Eyes(home, clock=now) as eyes, Store(home) as store:
        look = eyes.frame(at=0)
        now.advance(22.5 * 3600)
        with locks.hold(store.maintenance_lock()):  # As a long `check` does.
            for arguments in ({"at": 0}, {"ref": look.look_id}):
                with pytest.raises(OrielError):
                    eyes.frame(**arguments)
            assert number_in(eyes.frame()) == 1
            assert len([*home.glob("footage/*/*")]) == 2
        opening._expire_all()
        assert len([*home.glob("footage/*/*")]) == 1


def test_a_backup_that_honours_cache_tags_skips_the_footage_of_an_old_store(home):
    def backed_up():
        words = [need("tar"), "--exclude-caches", "-cvf", home.parent / "backup.tar", "-C", home, "."]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    record(home, 1)
    (tag := home / "footage" / "CACHEDIR.TAG").unlink()
    assert ".nut" in backed_up()
    listed(home)
    assert ".nut" not in backed_up()
    assert "audit.db" in backed_up()
    tag.write_text("")
    listed(home)
    assert ".nut" in backed_up()


@pytest.mark.parametrize("now", ['footage_limit = "20GB"\npicture_limit = "20GB"', 'footage_limit = "20G', ""])
def test_nothing_is_deleted_by_the_limits_that_a_process_started_with(home, monkeypatch, now):
    monkeypatch.setattr(opening, "RETENTION_SECONDS", 0)
    limit(home, footage_limit="1MB", picture_limit="1MB")
    with Eyes(home) as eyes, Recorder(home=home) as recorder:
        (home / "oriel.toml").write_text(now)
        rng = np.random.default_rng(0)
        looks = []
        for at in range(8):
            recorder.push("screen", rng.integers(0, 256, (540, 960, 3), np.uint8), at=at)
            looks.append(eyes.frame())
        assert sum(len(look.jpeg) for look in looks) > 1e6
        assert eyes.audit(looks[0].look_id).jpeg == looks[0].jpeg
        recorder.close()
        assert eyes.frame(at=0).meta["at"] == 0
        limit(home, footage_limit="2MB", picture_limit="1MB")
        eyes.sessions()
        assert sum(path.stat().st_size for path in home.glob("footage/*/*")) <= 2e6


def test_a_programs_own_limit_replaces_the_default_but_never_lowers_the_users(home):
    assert current_limit(home, "footage_limit", 10**6) == 10**6
    limit(home, footage_limit="2MB")
    assert [current_limit(home, "footage_limit", own) for own in (None, 10**6, 10**7)] == [2e6, 2e6, 1e7]
    (home / "oriel.toml").write_text("")  # An editor has begun to save it.
    assert current_limit(home, "footage_limit") is None


def test_a_half_saved_emptied_or_missing_file_never_lowers_a_limit(home):
    def saved(text, *, long_ago):
        (home / "oriel.toml").write_text(text)
        if long_ago:
            os.utime(home / "oriel.toml", (0, 0))
        return current_limit(home, "footage_limit")

    home.mkdir()
    whole = "fps = 5\nfootage_limit = 50000000000\n"
    assert saved(whole, long_ago=False) == 5e10
    assert {saved(whole[:cut], long_ago=False) for cut in range(len(whole))} == {None}
    assert saved("", long_ago=True) == 5e10
    (home / "oriel.toml").unlink()
    assert current_limit(home, "footage_limit") == 5e10
    assert saved("# none", long_ago=True) == saved("", long_ago=True) == 1e10


def test_audited_pictures_roll_but_text_cost_and_hash_stay(home):
    limit(home, picture_limit="1MB")
    record(home, 70)
    with Eyes(home) as eyes:
        first, kept = eyes.frame(at=0), eyes.frame(at=0.1)
        oriel("keep", "--look", kept.look_id)
        answers = [eyes.frame(at=number / 10) for number in range(2, 70)]
        records = [eyes.audit(answer.look_id) for answer in answers]
        assert 0.9e6 < sum(len(record.jpeg or b"") for record in records) <= 1e6
        assert records[-1].jpeg == answers[-1].jpeg
        assert eyes.audit(kept.look_id).jpeg == kept.jpeg
        rolled = eyes.audit(first.look_id)
    assert rolled.jpeg is None
    assert rolled.meta.items() >= first.meta.items()
    assert rolled.meta["sha256"]


def test_eight_servers_reading_while_footage_rolls_get_the_right_frame_or_a_refusal(home):
    def read(mount):
        rng, outcomes = random.Random(mounts.index(mount)), set()
        while not done.is_set():
            number = rng.randint(max(0, newest[0] - 70), newest[0])
            try:
                assert number_in(mount.call("frame", at=number / 10)) == number
                outcomes.add("frame")
            except OrielError as error:
                assert "starts at" in str(error) or "missing" in str(error)
                outcomes.add("refusal")
        return outcomes

    limit(home, footage_limit="1MB", picture_limit="1MB")
    done, newest = threading.Event(), [0]
    with Recorder(home=home) as recorder, ThreadPoolExecutor(8) as pool, ExitStack() as stack:
        recorder.push("screen", heavy(0), at=0)
        mounts = [stack.enter_context(mounted(home)) for _ in range(8)]
        list(pool.map(lambda mount: mount.call("frame"), mounts))
        readers = [pool.submit(read, mount) for mount in mounts]
        stack.callback(done.set)
        for number in range(1, 120):
            recorder.push("screen", heavy(number), at=number / 10)
            newest[0] = number
        done.set()
        assert set().union(*(reader.result(PATIENCE_S) for reader in readers)) == {"frame", "refusal"}
    assert "sound" in oriel("check").stdout


def test_history_limits_how_far_back_a_model_sees(home, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(clock, "wall_us", lambda now=clock.wall_us: now() - HOUR_US)
        old = record(home, 2)
        with Eyes(home) as eyes:
            old_look = eyes.frame()
    secret = np.full((180, 320, 3), (255, 0, 0), np.uint8)
    with Recorder(home=home) as recorder, Eyes(home) as eyes, mounted(home, "--history", "1m") as mount:
        for at, frame in ((0, numbered(0)), (915, secret), (916, numbered(1)), (990, numbered(2)), (1000, numbered(2))):
            recorder.push("screen", frame, at=at)
        look = eyes.frame(at=915)
        assert number_in(mount.call("frame", at=950)) == 1  # It was still showing a minute ago.
        for arguments in ({"at": 915.5}, {"ref": look.look_id}, {"session": old}, {"ref": old_look.look_id}):
            for tool in ("frame", "crop"):
                with pytest.raises(OrielError):
                    mount.call(tool, **arguments)
        for seconds in (20, 120):
            replay = mount.call("replay", seconds=seconds)
            assert not (np.abs(pixels(replay).astype(int) - (255, 0, 0)).max(axis=2) < 9).any()
            assert "915" not in replay.text
        assert [session["id"] for session in mount.call("sessions").meta["sessions"]] == [recorder.session]
        with pytest.raises(Exception, match="as far back"):
            mount.read_resource(f"oriel://look/{old_look.look_id}")
