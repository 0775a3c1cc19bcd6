"""Screens and windows on systems that report no damage: grab on every tick, and list the windows around the grab."""

from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from typing import Protocol

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.desktop import Button, Click
from oriel.base.geometry import Box, Point, Size
from oriel.capture.browsers import is_browser, is_chromium, shows_private_start_page
from oriel.capture.desktop import Monitor, RecentWindows, WindowChoice, choose_monitor, hidden_window, outside
from oriel.capture.incognito import Toolbars
from oriel.capture.source import DesktopReading, Grab, Listed, Pacer, SourceUnavailable, Window
from oriel.picture.planes import Pixels


class Desktop(Protocol):
    """All that is specific to a system. Boxes are in its own units, and grabs have every pixel that the monitor has."""

    def monitors(self) -> list[Monitor]: ...

    def windows(self) -> dict[int, Listed]:
        """The visible windows by id, bottom to top."""

    def all_windows(self) -> list[Listed]:
        """Every window that exists, on show or not, bottom to top."""

    def active(self, listing: dict[int, Listed]) -> int:
        """The id of the window with the focus, or 0."""

    def place_of(self, window: Window) -> Box:
        """The part of the desktop that a grab of this window shows."""

    def pointer(self) -> Point | None: ...

    def presses(self) -> list[Button]:
        """The mouse buttons that have gone down since the last call."""

    def grab_screen(self, box: Box) -> Pixels: ...

    def grab_window(self, handle: int) -> Pixels: ...

    def close(self) -> None: ...


class PolledScreen:
    """A source that grabs one monitor on every tick."""

    def __init__(self, desktop: Desktop, number: int, fps: float, state_dir: Path | None = None) -> None:
        self._desktop, self._number = desktop, number
        self._pacer = Pacer(fps)
        self._area = choose_monitor(desktop.monitors(), number).box
        self._size = _size_of(desktop.grab_screen(self._area))
        self._recent = RecentWindows(self._area, self._size)
        self._private = PrivateWindows(desktop, state_dir)
        self._checked_us = steady_us()

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        pointer, clicks = _pointing(self._desktop)
        before = self._desktop.windows()
        pixels = self._desktop.grab_screen(self._area)
        after = self._desktop.windows()
        self._check_monitor(_size_of(pixels))
        before = self._private.marked(before)
        self._private.examine(after)
        after = self._private.marked(after)
        self._recent.see([window for handle in before for window in _entries(before, handle, after)])
        self._recent.see([window for handle in after for window in _entries(after, handle, after)])
        self._recent.settle(began_us)
        windows = [each for each in after.values() if each.ordinary]  # Some of the rest are clear, and cover all.
        active, unexamined = self._desktop.active(after), self._private.unexamined()
        return Grab(pixels, desktop=DesktopReading(self._area, windows, active, unexamined, pointer, clicks))

    def windows(self) -> list[Window]:
        return self._recent.windows

    def close(self) -> None:
        self._desktop.close()

    def _check_monitor(self, size: Size) -> None:
        area = self._area
        if steady_us() - self._checked_us > SECOND_US:
            self._checked_us = steady_us()
            area = choose_monitor(self._desktop.monitors(), self._number).box
        if (area, size) != (self._area, self._size):
            raise SourceUnavailable(f"screen:{self._number} has moved or changed size.")


class PolledWindow:
    """A source that grabs one window on every tick."""

    def __init__(
        self, desktop: Desktop, title: str, fps: float, choice: WindowChoice, state_dir: Path | None = None
    ) -> None:
        self._desktop, self._title = desktop, title
        self._pacer = Pacer(fps)
        self._handle = choice.find(title, desktop.all_windows())
        self._private = PrivateWindows(desktop, state_dir)
        self._size = _size_of(desktop.grab_window(self._handle))
        self._recent = RecentWindows(self._size.box)
        self._covers: list[Box] = []

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        pointer, clicks = _pointing(self._desktop)
        clicks = outside(clicks, self._covers)
        self._see_names(self._desktop.windows())
        pixels = self._desktop.grab_window(self._handle)
        after = self._desktop.windows()
        self._private.examine(after)
        self._see_names(after)
        if _size_of(pixels) != self._size:
            raise SourceUnavailable(f"The window {self._title!r} has changed size, and is now {_size_of(pixels)}.")
        self._recent.settle(began_us)
        own, *higher = dropwhile(lambda each: each.window.id != self._handle, self._private.marked(after).values())
        self._covers = [each.window.box for each in higher if each.ordinary]
        area, active = self._desktop.place_of(own.window), self._desktop.active(after)
        if not area.area:
            raise hidden_window(self._title)
        windows = [Listed(replace(own.window, box=area), ordinary=True)]
        desktop = DesktopReading(area, windows, active, self._private.unexamined(), pointer, clicks, self._covers)
        return Grab(pixels, desktop=desktop)

    def windows(self) -> list[Window]:
        return self._recent.windows

    def close(self) -> None:
        self._desktop.close()

    def _see_names(self, listing: dict[int, Listed]) -> None:
        listing = self._private.marked(listing)
        if self._handle not in listing:
            raise hidden_window(self._title)
        self._recent.see([replace(window, box=self._size.box) for window in _entries(listing, self._handle, listing)])


class PrivateWindows:
    """Marks a desktop's private windows in its listings.

    Each is remembered as an empty file in `state_dir`, named by its process and its id, until it is found closed.
    """

    def __init__(self, desktop: Desktop, state_dir: Path | None) -> None:
        self._desktop, self._toolbars = desktop, Toolbars()
        self._folder = state_dir / "private-windows" if state_dir else None
        self._known = {file.name for file in self._folder.glob("*-*")} if self._folder else set()
        self._seen: set[int] = set()
        self._forget_closed()

    def marked(self, listing: dict[int, Listed]) -> dict[int, Listed]:
        return {
            handle: each._replace(window=replace(each.window, private=True)) if self._is_private(each.window) else each
            for handle, each in listing.items()
        }

    def examine(self, listing: dict[int, Listed]) -> None:
        """Called after a grab, so that what it finds is no older than the picture."""
        browsers = {handle: each for handle, each in listing.items() if is_browser(each.window.program)}
        gone, self._seen = self._seen - browsers.keys(), set(browsers)
        for handle in gone:
            self._toolbars.forget(handle)
        if gone:
            self._forget_closed()
        for handle, (window, ordinary, owner, _) in browsers.items():
            may_be = ordinary and not owner and is_chromium(window.program) and not self._is_private(window)
            if may_be and self._toolbars.is_due(handle, window.box.area):
                with suppress(SourceUnavailable):  # It has just closed.
                    if self._toolbars.is_incognito(handle, self._desktop.grab_window(handle)):
                        self._remember(window)

    def unexamined(self) -> frozenset[int]:
        return self._toolbars.unexamined()

    def _is_private(self, window: Window) -> bool:
        if shows_private_start_page(window.title, window.program):
            self._remember(window)
        return window.private or _key(window) in self._known

    def _remember(self, window: Window) -> None:
        if self._folder and _key(window) not in self._known:
            with suppress(OSError):  # On a full disk, this source still knows.
                self._folder.mkdir(0o700, exist_ok=True)
                (self._folder / _key(window)).touch(0o600)
        self._known.add(_key(window))

    def _forget_closed(self) -> None:
        if self._known:
            closed = self._known - {_key(each.window) for each in self._desktop.all_windows()}
            self._known -= closed
            if self._folder:
                for name in closed:
                    (self._folder / name).unlink(missing_ok=True)


def _pointing(desktop: Desktop) -> tuple[Point | None, list[Click]]:
    """A click is placed where the pointer is at the next tick."""
    pointer, presses = desktop.pointer(), desktop.presses()
    return pointer, [Click(steady_us(), *pointer, button) for button in presses] if pointer else []


def _key(window: Window) -> str:
    return f"{window.process}-{window.id}"


def _entries(listing: dict[int, Listed], handle: int, later: dict[int, Listed]) -> list[Window]:
    """A window under its owners' names and its own, over the path from where it is to where it is later."""
    window, ordinary, owner, _ = listing[handle]
    box = window.box.union(later.get(handle, listing[handle]).window.box)
    if owner in listing:
        owners = [listing[owner].window]
    elif ordinary and window.title:
        owners = []
    else:
        owners = [each.window for each in listing.values() if each.ordinary and each.window.program == window.program]
    return list(dict.fromkeys(replace(each, box=box) for each in (*owners, window)))


def _size_of(pixels: Pixels) -> Size:
    return Size(pixels.shape[1], pixels.shape[0]).checked()
