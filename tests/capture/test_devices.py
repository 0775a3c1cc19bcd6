"""Cameras, and what macOS and Windows share. lavfi and fakes stand in for the hardware and the systems."""

import operator
import os
import signal
import threading
from contextlib import closing
from dataclasses import replace
from functools import partial

import av
import numpy as np
import psutil
import pytest

from oriel.base.geometry import Box
from oriel.capture import camera, feed, isolated
from oriel.capture.camera import Camera, choose_camera
from oriel.capture.desktop import Monitor
from oriel.capture.polled import PolledScreen
from oriel.capture.source import Grab, Listed, SourceDeclined, SourceUnavailable, Window
from tests.support import rigs
from tests.support.capture import GREEN, FakeDesktop, opened, where

CAMERAS = [Camera("FaceTime HD Camera", "0"), Camera("Cam Link 4K", "1"), Camera("Cam", "2")]


def plug_in(monkeypatch, picture: str, **driver) -> None:
    monkeypatch.setattr(camera, "list_cameras", lambda: [Camera("Webcam", f"{picture},realtime")])
    monkeypatch.setattr(camera, "_driver", partial(replace, camera.DRIVERS["linux"], format="lavfi", **driver))


@pytest.mark.parametrize(("wanted", "device"), [("", "0"), ("link", "1"), ("cam", "2"), ("1", "1")])
def test_a_camera_is_chosen_by_any_part_of_its_name(wanted, device):
    assert choose_camera(CAMERAS, wanted).device == device


def test_a_missing_camera_lists_the_others():
    with pytest.raises(SourceUnavailable, match=r"'Brio'.*'Cam Link 4K'"):
        choose_camera(CAMERAS, "Brio")
    with pytest.raises(SourceUnavailable, match="No camera was found"):
        choose_camera([], "")


def test_screens_and_microphones_are_not_listed_as_cameras(monkeypatch):
    listing = [("0", "Webcam", "video"), ("1", "Capture screen 0", "video"), ("0", "Microphone", "audio")]
    devices = [av.DeviceInfo(name, description, False, [kind]) for name, description, kind in listing]
    monkeypatch.setattr(av, "enumerate_input_devices", lambda _: devices)
    assert camera.list_cameras() == [Camera("Webcam", "0")]


def test_a_cameras_dark_first_frames_are_skipped(monkeypatch):
    monkeypatch.setattr(camera, "WARM_UP_S", rigs.PATIENCE_S)
    plug_in(monkeypatch, f"color={GREEN:#08x}:r=30,drawbox=c=black:t=fill:enable='lt(n,15)'")
    with opened("camera") as source:
        assert where(source.read(), GREEN).all()


def test_a_camera_in_a_dark_room_still_opens(monkeypatch):
    monkeypatch.setattr(camera, "WARM_UP_S", 0.1)
    plug_in(monkeypatch, "color=black:r=30")
    with opened("camera") as source:
        assert where(source.read(), 0).all()


def test_a_refused_mode_gives_way_to_the_next_and_unplugging_is_a_drop(monkeypatch):
    plug_in(monkeypatch, f"color={GREEN:#08x}:r=30:d=0.5", modes=lambda _: [{"graph": "nonsense"}, {}])
    with pytest.raises(SourceUnavailable, match="'Webcam' has stopped"), opened("camera") as source:
        rigs.eventually(lambda: not source.read())


def test_an_idle_reader_gets_the_newest_frame_and_no_other_is_converted(monkeypatch):
    monkeypatch.setattr(feed, "_CURRENT_S", rigs.PATIENCE_S)
    converted, sent = [], threading.Event()

    def convert(number: int) -> Grab:
        converted.append(number)
        return Grab(np.zeros((2, 2, 4), np.uint8))

    def arrivals(stop):
        yield from (partial(convert, number) for number in range(5))
        sent.set()
        stop.wait(rigs.PATIENCE_S)

    with closing(feed.Feed(feed.Intake(arrivals, "silent"), 60)) as source:
        assert sent.wait(rigs.PATIENCE_S)
        source.read()
    assert converted == [4]


def test_a_frame_that_has_grown_old_is_not_handed_out(monkeypatch):
    monkeypatch.setattr(feed, "_CURRENT_S", -1)
    monkeypatch.setattr(feed, "STALL_S", 0.05)

    def arrivals(stop):
        yield partial(pytest.fail, "converted")
        stop.wait(rigs.PATIENCE_S)

    with closing(feed.Feed(feed.Intake(arrivals, "silent"), 60)) as source, pytest.raises(SourceUnavailable):
        source.read()


def retina(*listings: dict[int, Listed]) -> FakeDesktop:
    """A second monitor of 100x50 points and twice as many pixels, whose windows change with each listing."""
    return FakeDesktop(
        monitors=lambda: [Monitor(Box(-100, 0, 0, 50), False), Monitor(Box(0, 0, 80, 60), True)],
        windows=iter(listings).__next__,
        grab_screen=lambda box: np.zeros((2 * box.size.height, 2 * box.size.width, 4), np.uint8),
        grab_window=lambda _: np.zeros((20, 20, 4), np.uint8),
    )


def test_polled_windows_are_in_pixels_and_cover_all_that_happened_around_the_grab(monkeypatch):
    monkeypatch.setattr("oriel.capture.desktop.LINGER_US", 10**9)
    vault = Window("Vault", "KeePass", Box(-90, 10, -80, 20))
    menu = Listed(Window("", "KeePass", Box(-20, 0, -10, 5)), ordinary=False)
    moved = replace(vault, box=vault.box.moved(30, 0))
    screen = PolledScreen(retina({1: Listed(vault, True), 2: menu}, {1: Listed(moved, True)}), 2, 60)
    assert screen.read().pixels.shape == (100, 200, 4)
    boxes = {window.box for window in screen.windows() if window.title == "Vault"}
    assert boxes == {Box(20, 20, 100, 40), Box(80, 20, 100, 40), Box(160, 0, 180, 10)}


def lavfi_camera(picture):
    """Runs in the child."""
    camera.list_cameras = lambda: [Camera("Webcam", f"{picture},realtime")]
    camera._driver = partial(replace, camera.DRIVERS["linux"], format="lavfi")
    print("A driver's chatter")
    return camera._grabs("", 60)


def test_a_camera_in_a_process_of_its_own_gives_pictures_and_its_failure():
    with closing(camera.IsolatedCamera(partial(lavfi_camera, f"color={GREEN:#08x}:r=30:d=0.3"))) as source:
        assert where(source.read(), GREEN).all()
        with pytest.raises(SourceUnavailable, match="'Webcam' has stopped"):
            rigs.eventually(lambda: not source.read())


@pytest.mark.parametrize(
    ("ending", "good", "kind", "words"),
    [
        (partial(signal.raise_signal, signal.SIGABRT), 0, SourceDeclined, "ended the process.*that it may; if"),
        (partial(signal.raise_signal, signal.SIGKILL), 1, SourceUnavailable, "has crashed"),
        (signal.pause, 1, SourceUnavailable, "has hung"),
    ],
)
def test_a_device_that_aborts_crashes_or_hangs_takes_only_its_own_process(monkeypatch, ending, good, kind, words):
    steps = [os.getpid for _ in range(good)]
    items = isolated.isolated(partial(map, operator.call, [*steps, ending]), "camera", "that it may")
    processes = [next(items) for _ in steps]
    if ending is signal.pause:
        monkeypatch.setattr(isolated, "PATIENCE_SECONDS", 0.01)
    with pytest.raises(SourceUnavailable, match=words) as raised:
        next(items)
    assert raised.type is kind
    assert not any(map(psutil.pid_exists, processes))
