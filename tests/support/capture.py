"""What the tests of sources share: reading colours, and an X program whose windows a test controls."""

import struct
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from types import SimpleNamespace

import numpy as np

from oriel.base.geometry import Box
from oriel.capture.backends import open_source
from oriel.capture.source import Grab, Source
from oriel.capture.spec import parse_source
from oriel.picture.planes import Picture
from tests.support.rigs import PATIENCE_S, eventually

GREEN, RED, BLUE = 0x20C040, 0xE02030, 0x2040E0


def opened(text: str, fps: float = 60, **options) -> closing[Source]:
    return closing(open_source(parse_source(text), fps, **options))


def rgb_of(grab: Grab) -> np.ndarray:
    return grab.pixels.rgb() if isinstance(grab.pixels, Picture) else grab.pixels[..., 2::-1].copy()


def where(grab: Grab, colour: int) -> np.ndarray:
    """Which pixels have that colour, give or take a codec's error."""
    return (np.abs(rgb_of(grab).astype(np.int16) - np.array(list(colour.to_bytes(3)))) <= 4).all(axis=2)


def read_until(source: Source, colour: int) -> Grab:
    return eventually(lambda: grab if where(grab := source.read(), colour).any() else None)


@cache
def jpeg_of(colour: int) -> bytes:
    return Picture.from_rgb(np.full((240, 320, 3), list(colour.to_bytes(3)), np.uint8)).jpeg()


def filmed(colour: int) -> Iterator[bytes]:
    deadline = time.monotonic() + 2 * PATIENCE_S
    while time.monotonic() < deadline:
        yield jpeg_of(colour)
        time.sleep(0.03)


class Unattended:
    """For a stand-in for macOS or Windows: nobody is at its mouse."""

    def active(self, listing):
        return 0

    def place_of(self, window):
        return window.box

    def pointer(self):
        return None

    def presses(self):
        return []

    def stream_screen(self, box, fps):
        return None

    def stream_window(self, handle, fps):
        return None


class FakeDesktop(Unattended, SimpleNamespace):
    """One whose calls are given as keywords."""


class FakeClock:
    def __init__(self, monkeypatch, *modules) -> None:
        self.now_us = 5_000_000
        for module in modules:
            monkeypatch.setattr(module, "steady_us", lambda: self.now_us)
            monkeypatch.setattr(module, "time", self)

    def sleep(self, seconds: float) -> None:
        self.now_us += round(seconds * 1e6) + 300 * (seconds > 0)  # A real sleep overshoots.


class Painter:
    """Each call returns once the X server has carried it out."""

    def __init__(self, display: str) -> None:
        import xcffib
        from xcffib import xproto

        self._x = xproto
        self._connection = xcffib.connect(display)
        self._core = self._connection.core
        self.root = self._connection.setup.roots[0].root

    def window(
        self, box: Box, colour: int | None, title="", program="", *, popup=False, owner=0, border=0, parent=0
    ) -> int:
        """With no colour it never draws, like the window of a program that has hung."""
        window = self._connection.generate_id()
        mask, values = self._x.CW.BackPixel | self._x.CW.OverrideRedirect, [colour, popup]
        if colour is None:
            mask, values = self._x.CW.OverrideRedirect, [popup]
        self._core.CreateWindow(0, window, parent or self.root, box.x0, box.y0, *box.size, border, 1, 0, mask, values)
        if title:
            self.rename(window, title)
        if program:
            self._set(window, "WM_CLASS", "STRING", f"{program.lower()}\0{program}\0".encode())
        if owner:
            self._set(window, "WM_TRANSIENT_FOR", "WINDOW", struct.pack("I", owner), bits=32)
        self._set(window, "WM_NORMAL_HINTS", "WM_SIZE_HINTS", struct.pack("I68x", 1), bits=32)  # Keep this position.
        self.show(window)
        return window

    def show(self, window: int) -> None:
        self._core.MapWindow(window)
        eventually(lambda: self.is_shown(window))

    def is_shown(self, window: int) -> bool:
        return self._core.GetWindowAttributes(window).reply().map_state == self._x.MapState.Viewable

    def hide(self, window: int) -> None:
        self._core.UnmapWindowChecked(window).check()

    def destroy(self, window: int) -> None:
        self._core.DestroyWindowChecked(window).check()

    def place(self, window: int, box: Box) -> None:
        self._core.ConfigureWindowChecked(window, 0b1111, [box.x0, box.y0, *box.size]).check()

    def rename(self, window: int, title: str) -> None:
        self._set(window, "_NET_WM_NAME", "UTF8_STRING", title.encode())

    def fill(self, window: int, box: Box, colour: int) -> None:
        pen = self._connection.generate_id()
        self._core.CreateGC(pen, window, self._x.GC.Foreground, [colour])
        self._core.PolyFillRectangle(window, pen, 1, [self._x.RECTANGLE.synthetic(box.x0, box.y0, *box.size)])
        self._core.FreeGCChecked(pen).check()

    def close(self) -> None:
        self._connection.disconnect()

    def _set(self, window: int, name: str, kind: str, value: bytes, bits: int = 8) -> None:
        atoms = (self._core.InternAtom(False, len(text), text).reply().atom for text in (name, kind))
        self._core.ChangePropertyChecked(0, window, *atoms, bits, len(value) * 8 // bits, value).check()


@contextmanager
def painting(display: str) -> Iterator[Painter]:
    with closing(Painter(display)) as painter:
        yield painter
