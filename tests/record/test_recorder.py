"""The recorder: sessions, decks, and what happens when a source or the encoder falters."""

import json
import threading
import time

import numpy as np
import pytest

from oriel import OrielError, Recorder
from oriel.store.encoder import Encoder
from tests.support.clips import counting
from tests.support.helpers import Device, attach, number_in, numbered, oriel, pixels, recording, writers
from tests.support.rigs import PATIENCE_S, eventually, xvfb


def look_showing(eyes, number, **arguments):
    return eventually(lambda: answer if number_in(answer := eyes.look(**arguments)) == number else None)


def test_a_second_recorder_joins_the_session_and_stop_ends_both(home, eyes):
    with recording(home, "demo") as first, recording(home, "other=demo") as second:
        refusal = oriel("record", "Demo=demo", check=False)
        assert refusal.returncode
        assert f"process {first.pid}" in refusal.stderr
        status = json.loads(oriel("status", "--json").stdout)
        assert status["session"]["decks"] == [deck["name"] for deck in status["decks"]] == ["demo", "other"]
        assert "demo left" in eyes.look().text
        oriel("stop")
        assert (first.wait(PATIENCE_S), second.wait(PATIENCE_S)) == (0, 0)
    assert [(session["id"], session["live"]) for session in eyes.sessions().meta["sessions"]] == [(1, False)]
    oriel("record", "demo", "--seconds", "0.1")
    assert [session["id"] for session in eyes.sessions().meta["sessions"]] == [2, 1]


def test_a_killed_recorder_is_known_to_be_dead_and_its_name_is_free(home, eyes):
    with recording(home, "demo") as process:
        look = eyes.look()
        process.kill()
        process.wait(PATIENCE_S)
    with pytest.raises(OrielError, match="oriel record"):
        eyes.look()
    assert eyes.frame(at=look.meta["at"]).jpeg
    with recording(home, "demo"):
        assert eyes.look().meta["session"] == 2


def test_a_file_whose_name_is_not_utf_8_is_recorded_or_reported(tmp_path, home, eyes):
    there, missing = (tmp_path / f"{name}\udce9.mp4" for name in ("there", "missing"))
    counting(tmp_path / "clip.mp4").rename(there)
    with Recorder([f"a={there}", f"b={missing}"], home=home):
        eventually(lambda: any("missing?.mp4" in (writer.trouble or "") for writer in writers(home)))
    assert "there?.mp4" in eyes.sessions().meta["sessions"][0]["name"]


def test_a_still_screen_stores_one_frame_and_is_not_stale(monkeypatch, home, eyes):
    attach(monkeypatch, a=Device(numbered(1)))
    with Recorder("screen=camera:a", home=home) as recorder:
        look = eventually(lambda: answer if (answer := eyes.look()).meta["at"] > 2.5 else None)
    assert not look.meta["notes"]
    assert recorder.status()[0].frames == 1
    assert eyes.frame(at=look.meta["at"]).meta["at"] == 0


def test_a_fallback_stands_in_with_a_note_until_the_device_returns(monkeypatch, home, eyes):
    device, spare = Device(numbered(1), plugged=False), Device(numbered(2))
    attach(monkeypatch, a=device, b=spare)
    with Recorder(["cam=camera:a", "cam=camera:b"], home=home):
        standing_in = look_showing(eyes, 2)
        assert "fallback" in standing_in.text
        device.plugged = True
        assert "fallback" not in look_showing(eyes, 1).text
        eventually(lambda: spare.opened == spare.closed)
        device.plugged = False
        look_showing(eyes, 2)
    assert "fallback" in eyes.frame(ref=standing_in.look_id).text


def test_a_stalled_source_is_called_old_then_reopened_and_time_stays_true(monkeypatch, home, eyes):
    stalling, steady = Device(numbered(1)), Device(numbered(1))
    attach(monkeypatch, a=stalling, b=steady)
    with Recorder(["a=camera:a", "b=camera:b"], home=home) as recorder:
        look_showing(eyes, 1, deck="a")
        stuck, stalling.flowing = stalling.flowing, threading.Event()
        old = eventually(lambda: answer if (answer := eyes.look(deck="a")).meta["notes"] else None)
        assert "s old" in old.text
        assert "(now)" not in old.text
        stalling.flowing = stuck  # Only a source that is opened afresh delivers.
        eventually(lambda: stalling.opened == 2)
        stalling.rgb = steady.rgb = numbered(2)
        for deck in "ab":
            look_showing(eyes, 2, deck=deck)
    assert [deck.dropped for deck in recorder.status()] == [0, 0]
    assert eyes.frame(deck="a").meta["at"] > old.meta["at"] + 5 < eyes.frame(deck="b").meta["at"]
    assert "gap" in eyes.replay(deck="a").text
    assert "gap" in eyes.frame(deck="a", at=old.meta["at"] + 1).text
    assert "gap" not in eyes.replay(deck="b").text


def test_an_absent_deck_holds_up_no_other_and_joins_when_it_appears(monkeypatch, home, eyes):
    late = Device(numbered(2), plugged=False)
    attach(monkeypatch, a=late, b=Device(numbered(1)))
    with Recorder(["late=camera:a", "b=camera:b"], home=home):
        assert "late is absent" in look_showing(eyes, 1).meta["notes"]
        with pytest.raises(OrielError, match="unplugged"):
            eyes.look(deck="late")
        late.plugged = True
        eventually(lambda: eyes.look().meta["decks"] == ["late", "b"])


def test_a_slow_encoder_drops_frames_says_so_and_catches_up(monkeypatch, home, eyes):
    device, free, encode = Device(numbered(0, (1920, 1080))), threading.Event(), Encoder.encode
    attach(monkeypatch, a=device)
    with Recorder("camera:a", home=home) as recorder:
        monkeypatch.setattr(
            Encoder, "encode", lambda *given, **named: free.wait(PATIENCE_S) and encode(*given, **named)
        )
        number, deadline = 0, time.monotonic() + PATIENCE_S
        while not any(deck.dropped for deck in recorder.status()):
            assert time.monotonic() < deadline
            device.rgb = numbered(number := number + 1, (1920, 1080))
            time.sleep(0.02)
        free.set()
        look_showing(eyes, number)
        assert "frames were dropped" in eyes.replay().text


def test_recording_resumes_when_the_x_server_comes_back_at_another_size(home, eyes):
    with xvfb((800, 600)) as display:
        watching = recording(home, env={"DISPLAY": display})
        watching.__enter__()
    try:
        with xvfb((1024, 512), display):
            eventually(lambda: pixels(eyes.look()).shape == (512, 1024, 3))
            assert "gap" in eyes.replay(seconds=60).text
    finally:
        watching.__exit__(None, None, None)


@pytest.mark.parametrize(
    ("words", "explanation"),
    [
        (["record"], "DISPLAY"),
        (["record", "missing.mp4"], "missing.mp4"),
        (["record", "demo", "--fps", "61"], "60"),
        (["record", "demo", "--seconds", "soon"], "soon"),
        (["record", *["demo"] * 9], "limit of 8"),
    ],
)
def test_a_recorder_that_cannot_start_says_why_and_leaves_no_session(eyes, words, explanation):
    done = oriel(*words, env={"DISPLAY": "", "WAYLAND_DISPLAY": "", "XDG_SESSION_TYPE": ""}, check=False)
    assert done.returncode == 1
    assert explanation in done.stderr
    assert eyes.sessions().meta["sessions"] == []


def test_pushed_frames_must_be_pictures_in_order(recorder):
    recorder.push("sim", numbered(1), at=5)
    with pytest.raises(OrielError, match="in order"):
        recorder.push("sim", numbered(2), at=4)
    with pytest.raises(OrielError, match="float64"):
        recorder.push("sim", np.zeros((4, 4, 3)))
    with pytest.raises(OrielError, match="cannot name a deck"):
        recorder.push("a,b", numbered(2))
