"""Screens and windows on systems that report no damage: grab on every tick, and list the windows around the grab."""

from dataclasses import replace
from typing import NamedTuple, Protocol

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.geometry import Box, Size
from oriel.capture.desktop import Monitor, RecentWindows, choose_monitor, choose_window
from oriel.capture.source import Grab, Pacer, SourceUnavailable, Window
from oriel.picture.planes import Pixels


class Listed(NamedTuple):
    """A window as its desktop lists it."""

    window: Window
    ordinary: bool
    """Whether a user would call it a window, unlike a menu, a tip or a bar."""
    owner: int = 0


class Desktop(Protocol):
    """All that is specific to a system. Boxes are in its own units, and grabs have every pixel that the monitor has."""

    def monitors(self) -> list[Monitor]: ...

    def windows(self) -> dict[int, Listed]:
        """The visible windows by id, bottom to top."""

    def grab_screen(self, box: Box) -> Pixels: ...

    def grab_window(self, handle: int) -> Pixels: ...

    def close(self) -> None: ...


class PolledScreen:
    """A source that grabs one monitor on every tick."""

    def __init__(self, desktop: Desktop, number: int, fps: float) -> None:
        self._desktop, self._number = desktop, number
        self._pacer = Pacer(fps)
        self._area = choose_monitor(desktop.monitors(), number).box
        self._size = _size_of(desktop.grab_screen(self._area))
        self._recent = RecentWindows(self._area, self._size)
        self._checked_us = steady_us()

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        before = self._desktop.windows()
        pixels = self._desktop.grab_screen(self._area)
        after = self._desktop.windows()
        self._check_monitor(_size_of(pixels))
        self._recent.see([window for handle in before for window in _entries(before, handle, after)])
        self._recent.see([window for handle in after for window in _entries(after, handle, after)])
        self._recent.settle(began_us)
        return Grab(pixels)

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

    def __init__(self, desktop: Desktop, title: str, fps: float) -> None:
        self._desktop, self._title = desktop, title
        self._pacer = Pacer(fps)
        self._handle = choose_window(named_windows(desktop), title)
        self._size = _size_of(desktop.grab_window(self._handle))
        self._recent = RecentWindows(self._size.box)

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        self._see_names()
        pixels = self._desktop.grab_window(self._handle)
        self._see_names()
        if _size_of(pixels) != self._size:
            raise SourceUnavailable(f"The window {self._title!r} has changed size, and is now {_size_of(pixels)}.")
        self._recent.settle(began_us)
        return Grab(pixels)

    def windows(self) -> list[Window]:
        return self._recent.windows

    def close(self) -> None:
        self._desktop.close()

    def _see_names(self) -> None:
        listing = self._desktop.windows()
        if self._handle not in listing:
            raise SourceUnavailable(f"The window {self._title!r} was closed or hidden. Open or restore it.")
        self._recent.see([replace(window, box=self._size.box) for window in _entries(listing, self._handle, listing)])


def named_windows(desktop: Desktop) -> dict[int, Window]:
    """Each window that a user would know by its title, by its id, bottom to top."""
    return {handle: each.window for handle, each in desktop.windows().items() if each.ordinary and each.window.title}


def _entries(listing: dict[int, Listed], handle: int, later: dict[int, Listed]) -> list[Window]:
    """A window under its owners' names and its own, over the path from where it is to where it is later."""
    window, ordinary, owner = listing[handle]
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
