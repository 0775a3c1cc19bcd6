"""The macOS desktop, through Quartz. Boxes are in points, and grabs in Retina pixels."""

import math
import os
from typing import Any

import numpy as np
import Quartz
from objc import autorelease_pool  # type: ignore[import-not-found, import-untyped, unused-ignore]

from oriel.base.desktop import Button
from oriel.base.geometry import Box, Point
from oriel.capture.desktop import Monitor
from oriel.capture.source import Listed, SourceUnavailable, Window
from oriel.picture.planes import Pixels

_MOST_MONITORS = 32
_PRESSES: dict[Button, int] = {
    "left": Quartz.kCGEventLeftMouseDown,
    "middle": Quartz.kCGEventOtherMouseDown,
    "right": Quartz.kCGEventRightMouseDown,
}


class MacDesktop:
    """The `Desktop` that polled sources use on macOS."""

    def __init__(self) -> None:
        if not _may_record():
            Quartz.CGRequestScreenCaptureAccess()
            raise SourceUnavailable(
                "macOS has not allowed screen recording, and would show only the wallpaper. Allow your terminal in "
                "System Settings > Privacy & Security > Screen Recording, then quit and reopen it."
            )
        self._counts = _press_counts()

    def monitors(self) -> list[Monitor]:
        _, displays, _ = Quartz.CGGetActiveDisplayList(_MOST_MONITORS, None, None)
        monitors = []
        for display in displays or ():
            (x, y), (width, height) = Quartz.CGDisplayBounds(display)
            monitors.append(Monitor(Box.covering(x, y, x + width, y + height), bool(Quartz.CGDisplayIsMain(display))))
        return monitors

    def windows(self) -> dict[int, Listed]:
        with autorelease_pool():  # A thread of our own has no run loop to free what Quartz returns.
            return {int(info["kCGWindowNumber"]): _listed(info) for info in reversed(_window_infos())}

    def all_windows(self) -> list[Listed]:
        with autorelease_pool():
            infos = reversed(_window_infos(Quartz.kCGWindowListOptionAll))
            return [_listed(info)._replace(shown=bool(info.get("kCGWindowIsOnscreen"))) for info in infos]

    def active(self, listing: dict[int, Listed]) -> int:
        return next((handle for handle in reversed(listing) if listing[handle].ordinary), 0)

    def place_of(self, window: Window) -> Box:
        return window.box

    def pointer(self) -> Point:
        with autorelease_pool():
            x, y = Quartz.CGEventGetLocation(Quartz.CGEventCreate(None))
        return Point(math.floor(x), math.floor(y))

    def presses(self) -> list[Button]:
        before, self._counts = self._counts, _press_counts()
        return [button for button, count in self._counts.items() if count != before[button]]

    def grab_screen(self, box: Box) -> Pixels:
        place = Quartz.CGRectMake(box.x0, box.y0, *box.size)
        return _grab(place, Quartz.kCGWindowListOptionOnScreenOnly, Quartz.kCGNullWindowID, 0)

    def grab_window(self, handle: int) -> Pixels:
        without_shadow = Quartz.kCGWindowImageBoundsIgnoreFraming
        return _grab(Quartz.CGRectNull, Quartz.kCGWindowListOptionIncludingWindow, handle, without_shadow)

    def close(self) -> None:
        pass


def _press_counts() -> dict[Button, int]:
    """The system's own counters, which need no event tap and so no permission to watch input."""
    session = Quartz.kCGEventSourceStateCombinedSessionState
    return {button: Quartz.CGEventSourceCounterForEventType(session, kind) for button, kind in _PRESSES.items()}


def _may_record() -> bool:
    """The system's check can wrongly say no. Other programs' titles are given only with the permission."""
    return bool(Quartz.CGPreflightScreenCaptureAccess()) or any(
        info.get("kCGWindowName") and info["kCGWindowLayer"] == 0 and info["kCGWindowOwnerPID"] != os.getpid()
        for info in _window_infos()
    )


def _window_infos(which: int = Quartz.kCGWindowListOptionOnScreenOnly) -> list[Any]:
    """Front to back."""
    which |= Quartz.kCGWindowListExcludeDesktopElements
    return list(Quartz.CGWindowListCopyWindowInfo(which, Quartz.kCGNullWindowID) or ())


def _listed(info: Any) -> Listed:
    x, y, width, height = (info["kCGWindowBounds"][key] for key in ("X", "Y", "Width", "Height"))
    title, program = (str(info.get(key) or "") for key in ("kCGWindowName", "kCGWindowOwnerName"))
    box = Box.covering(x, y, x + width, y + height)
    window = Window(title, program, box, int(info["kCGWindowNumber"]), int(info["kCGWindowOwnerPID"]))
    return Listed(window, info["kCGWindowLayer"] == 0)


def _grab(place: Any, which: int, handle: int, options: int) -> Pixels:
    with autorelease_pool():
        image = Quartz.CGWindowListCreateImage(place, which, handle, options | Quartz.kCGWindowImageBestResolution)
        if image is None or Quartz.CGImageGetBitsPerPixel(image) != 32:
            raise SourceUnavailable("macOS gave no picture. Unlock the screen, and check that the window is on show.")
        shape = (Quartz.CGImageGetHeight(image), Quartz.CGImageGetWidth(image), 4)
        rows = Quartz.CGDataProviderCopyData(Quartz.CGImageGetDataProvider(image))
        return np.ndarray(shape, np.uint8, rows, strides=(Quartz.CGImageGetBytesPerRow(image), 4, 1)).copy()
