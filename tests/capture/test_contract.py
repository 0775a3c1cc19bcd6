"""What every source promises, checked on each back end that runs here."""

import os
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import mss
import numpy as np
import pytest

import oriel.capture.source
from oriel.base.geometry import Box, Size
from oriel.capture import camera
from oriel.capture.backends import open_source
from oriel.capture.desktop import Monitor, WindowChoice
from oriel.capture.polled import PolledScreen, PolledWindow
from oriel.capture.source import Listed, Pacer, Source, Window
from oriel.capture.spec import parse_source
from tests.support import rigs
from tests.support.capture import GREEN, FakeClock, Unattended, filmed, painting, read_until, rgb_of

SIZE = Size(320, 240)
LAVFI = f"color={GREEN:#08x}:s={SIZE}:r=30"

Opener = Callable[[float], Source]


class MssDesktop(Unattended):
    """The part that macOS and Windows supply, here over Xvfb and its one window."""

    def monitors(self) -> list[Monitor]:
        return [Monitor(SIZE.box, primary=True)]

    def windows(self) -> dict[int, Listed]:
        return {1: Listed(Window("Lawn", "Garden", SIZE.box, 1), ordinary=True)}

    def all_windows(self) -> list[Listed]:
        return list(self.windows().values())

    def grab_screen(self, box: Box) -> np.ndarray:
        with mss.MSS() as grabber:
            return np.asarray(grabber.grab(box))

    def grab_window(self, handle: int) -> np.ndarray:
        return self.grab_screen(SIZE.box)


def green_source(name: str, stack: ExitStack, patch: pytest.MonkeyPatch, folder) -> str | Opener:
    match name:
        case "file":
            encode = [
                rigs.need("ffmpeg"),
                "-v",
                "error",
                "-f",
                "lavfi",
                "-i",
                LAVFI,
                "-t",
                "40",
                "-preset",
                "ultrafast",
            ]
            subprocess.run([*encode, folder / "green.mp4"], check=True, timeout=rigs.PATIENCE_S)
            return str(folder / "green.mp4")
        case "rtsp":
            server = stack.enter_context(rigs.mediamtx())
            stack.enter_context(server.publishing("lawn", LAVFI))
            return server.url("lawn")
        case "mjpeg":
            return stack.enter_context(rigs.web_server(lambda request: rigs.send_mjpeg(request, filmed(GREEN))))
        case "camera":
            patch.setattr(camera, "list_cameras", lambda: [camera.Camera("Lawn", f"{LAVFI},format=yuyv422,realtime")])
            patch.setattr(camera, "_driver", partial(replace, camera.DRIVERS["linux"], format="lavfi"))
            return "camera"
        case "wayland":
            rigs.need("mutter")
            from tests.support.wayland import wayland

            for key, value in stack.enter_context(wayland(SIZE)).env.items():
                patch.setenv(key, value)
            stack.enter_context(rigs.running("xterm", "-bg", f"#{GREEN:06x}", "-fullscreen", "-e", "cat"))
            return "screen"
    options = ("-extension", "MIT-SHM") if name == "remote X" else ()
    patch.setenv("DISPLAY", stack.enter_context(rigs.xvfb(SIZE, *options)))
    stack.enter_context(painting(os.environ["DISPLAY"])).window(SIZE.box, GREEN, "Lawn", "Garden")
    return {
        "screen": "screen",
        "remote X": "screen",
        "window": "window:lawn",
        "polled screen": lambda fps: PolledScreen(MssDesktop(), 1, fps),
        "polled window": lambda fps: PolledWindow(MssDesktop(), "lawn", fps, WindowChoice()),
    }[name]


@pytest.fixture(
    params=[
        "screen",
        "remote X",
        "window",
        "polled screen",
        "polled window",
        "wayland",
        "camera",
        "rtsp",
        "mjpeg",
        "file",
    ]
)
def back_end(request, monkeypatch, tmp_path) -> Iterator[tuple[str, Opener]]:
    with ExitStack() as stack:
        source = green_source(request.param, stack, monkeypatch, tmp_path)
        yield request.param, partial(open_source, parse_source(source)) if isinstance(source, str) else source


def held() -> tuple[int, int]:
    """Open descriptors and running feeds."""
    feeds = sum(thread.name == "oriel-feed" for thread in threading.enumerate())
    return len(os.listdir("/dev/fd")), feeds  # noqa: PTH208


def test_a_source_shows_its_picture_and_windows_and_releases_all_on_closing(back_end):
    name, opener = back_end
    with closing(opener(30)) as source:
        read_until(source, GREEN)
        assert rgb_of(source.read()).shape == (SIZE.height, SIZE.width, 3)
        listed = source.windows()
    if name == "wayland":
        assert listed is None
    else:
        has_windows = name not in ("camera", "rtsp", "mjpeg", "file")
        assert listed == ([Window("Lawn", "Garden", SIZE.box)] if has_windows else [])
    del source
    descriptors, _ = held()
    for _ in range(2):
        with closing(opener(30)) as source:
            read_until(source, GREEN)
    del source
    assert rigs.eventually(lambda: held()[0] <= descriptors and held()[1] == 0)


def test_the_pace_does_not_drift(monkeypatch):
    clock, pacer = FakeClock(monkeypatch, oriel.capture.source), Pacer(30)
    for _ in range(3001):
        tick_s = pacer.wait()
        clock.now_us += 7000
    assert tick_s == pytest.approx(100)
    assert clock.now_us == pytest.approx(105_007_300, abs=2)


def test_ticks_missed_by_a_slow_reader_are_not_made_up_in_a_burst(monkeypatch):
    clock, pacer = FakeClock(monkeypatch, oriel.capture.source), Pacer(10)
    pacer.wait()
    clock.now_us += 1_020_000
    assert [pacer.wait() for _ in range(3)] == pytest.approx([1.0, 1.1, 1.2])
