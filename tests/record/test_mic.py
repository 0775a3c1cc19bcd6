"""Microphones that stall, drop and return. Real ones, with real speech, are in tests/recognize/test_speech.py."""

import threading

import numpy as np
import pytest

from oriel import OrielError, Recorder
from oriel.record import mic
from tests.support.helpers import Device, numbered
from tests.support.rigs import PATIENCE_S, eventually, running, xvfb


class Microphone(Device):
    """A stand-in in a silent room."""

    def __init__(self):
        super().__init__(numbered(0))
        self.stall = None
        """An event on which the next read, and only that one, gets stuck."""

    def sound(self):
        self.open()
        try:
            for _ in range(100 * PATIENCE_S):
                self.read()
                if stall := self.stall:
                    self.stall = None
                    stall.wait(2 * PATIENCE_S)
                yield np.zeros(mic.RATE // 50, np.int16)
        finally:
            self.close()

    @property
    def is_open(self):
        return self.opened > self.closed


@pytest.fixture
def microphones(monkeypatch):
    """`mic:a` and `mic:b`. Silence never reaches the model, so none is loaded."""
    devices = {"a": Microphone(), "b": Microphone()}
    monkeypatch.setattr(mic, "open_microphone", lambda name: devices[name].sound())
    monkeypatch.setattr(mic, "load_transcriber", lambda *_: object())
    return devices.values()


def hear_more(recorder):
    """Enough that some of it came after this call."""
    seconds = recorder.status()[0].frames
    eventually(lambda: recorder.status()[0].frames > seconds + 1)


def test_a_stalled_microphone_is_reopened_and_leaves_a_gap(monkeypatch, microphones, home, eyes, caplog):
    caplog.set_level("INFO", "oriel.record")
    monkeypatch.setattr("oriel.record.source.STALL_FACTOR", 0.5)
    device, _ = microphones
    with Recorder("mic:a", home=home) as recorder:
        device.stall = stall = threading.Event()
        eventually(lambda: device.opened > 1)
        hear_more(recorder)
        assert recorder.status()[0].trouble is None
        stall.set()
    assert "mic:a has stopped delivering sound" in caplog.text
    assert "gap to" in eyes.watch().text


def test_a_spare_microphone_stands_in_until_the_better_one_returns(microphones, home):
    device, spare = microphones
    device.plugged = False
    with Recorder(["mic=mic:a", "mic=mic:b"], home=home) as recorder:
        assert spare.is_open
        assert recorder.status()[0].trouble is None
        device.plugged = True
        eventually(lambda: device.is_open and not spare.is_open)
        hear_more(recorder)
        device.plugged = False
        eventually(lambda: spare.is_open)


def test_a_model_that_cannot_load_is_reported_and_the_microphone_is_closed(monkeypatch, microphones, home):
    device, _ = microphones

    def refuse(*_):
        eventually(lambda: device.is_open)
        raise OrielError("No such model.")

    monkeypatch.setattr(mic, "load_transcriber", refuse)
    with Recorder(["mic:a", "demo"], home=home, fps=1) as recorder:
        eventually(lambda: recorder.status()[0].trouble == "No such model.")
        eventually(lambda: not device.is_open)


def test_a_microphone_is_closed_while_transcription_is_far_behind(monkeypatch, microphones, home):
    device, _ = microphones
    free = threading.Event()
    monkeypatch.setattr(mic, "MOST_PIECES", 2)
    with Recorder("mic:a", home=home):
        monkeypatch.setattr(mic, "speech_in", lambda _: free.wait(PATIENCE_S) and None)
        eventually(lambda: not device.is_open)
        free.set()
        eventually(lambda: device.is_open)


def test_a_microphone_is_closed_while_the_screen_is_locked(monkeypatch, microphones, home):
    device, _ = microphones
    with xvfb((320, 240)) as display:
        monkeypatch.setenv("DISPLAY", display)
        with Recorder("mic:a", home=home) as recorder:
            with running("i3lock", "--nofork"):
                eventually(lambda: not device.is_open)
                assert "locked" in recorder.status()[0].trouble
            eventually(lambda: device.is_open)
