"""The macOS desktop, through Quartz. Boxes are in points, and grabs in Retina pixels."""

import math
import os
import platform
import threading
from functools import cache
from typing import Any

import numpy as np
import Quartz
from objc import autorelease_pool

from oriel.base.desktop import Button
from oriel.base.geometry import Box, Point
from oriel.capture.desktop import Monitor, executable_name
from oriel.capture.macos.permission import screen_refusal
from oriel.capture.source import Listed, SourceUnavailable, Window
from oriel.capture.streamed import Stream
from oriel.picture.planes import Pixels

_DARWIN_OF_MACOS_14 = 23
if _HAS_KIT := int(platform.release().partition(".")[0]) >= _DARWIN_OF_MACOS_14:
    from oriel.capture.macos import stream

_MOST_MONITORS = 32
# Quartz gives programs' names in the user's language, and these are excluded by their English ones.
_TRANSLATED = ("Passwords", "Keychain Access")
_one_grab = threading.Lock()  # Two of Quartz's grabs at once can block each other for 30 s.
_PRESSES: dict[Button, int] = {
    "left": Quartz.kCGEventLeftMouseDown,
    "middle": Quartz.kCGEventOtherMouseDown,
    "right": Quartz.kCGEventRightMouseDown,
}


class MacDesktop:
    """The `Desktop` that polled sources use on macOS."""

    def __init__(self) -> None:
        if not _may_record():
            _ask_for_permission()
            raise SourceUnavailable(screen_refusal())
        self._counts = _press_counts()
        self._screenshots, self._streamed = _HAS_KIT, 0

    def monitors(self) -> list[Monitor]:
        return [Monitor(box, bool(Quartz.CGDisplayIsMain(display))) for box, display in _displays().items()]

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

    def stream_screen(self, box: Box, fps: float) -> Stream | None:
        return stream.KitStream(fps, display=_displays().get(box, -1)) if _HAS_KIT else None

    def stream_window(self, handle: int, fps: float) -> Stream | None:
        self._streamed = handle
        return stream.KitStream(fps, window=handle) if _HAS_KIT else None

    def grab_screen(self, box: Box) -> Pixels:
        place = Quartz.CGRectMake(box.x0, box.y0, *box.size)
        return _grab(place, Quartz.kCGWindowListOptionOnScreenOnly, Quartz.kCGNullWindowID, 0)

    def grab_window(self, handle: int) -> Pixels:
        if self._screenshots and handle != self._streamed:  # One for every frame would stall the whole desktop.
            try:
                return stream.screenshot(handle)
            except SourceUnavailable:
                raise
            except Exception:  # noqa: BLE001  PyObjC raises many kinds, and the old call may yet work.
                self._screenshots = False
        without_shadow = Quartz.kCGWindowImageBoundsIgnoreFraming
        return _grab(Quartz.CGRectNull, Quartz.kCGWindowListOptionIncludingWindow, handle, without_shadow)


def _displays() -> dict[Box, int]:
    _, displays, _ = Quartz.CGGetActiveDisplayList(_MOST_MONITORS, None, None)
    found = {}
    for display in reversed(displays or ()):  # Of mirrored ones, the first is drawn on.
        (x, y), (width, height) = Quartz.CGDisplayBounds(display)
        found[Box.covering(x, y, x + width, y + height)] = int(display)
    return found


def _press_counts() -> dict[Button, int]:
    """The system's own counters, which need no event tap and so no permission to watch input."""
    session = Quartz.kCGEventSourceStateCombinedSessionState
    return {button: Quartz.CGEventSourceCounterForEventType(session, kind) for button, kind in _PRESSES.items()}


@cache
def _ask_for_permission() -> None:
    """Once, since a recorder tries again every few seconds, and each request may bring up a dialog."""
    Quartz.CGRequestScreenCaptureAccess()
    if _HAS_KIT:
        stream.ask_for_permission()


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
    handle, process = int(info["kCGWindowNumber"]), int(info["kCGWindowOwnerPID"])
    if (own := executable_name(handle, process)).startswith(_TRANSLATED) and not program.startswith(_TRANSLATED):
        program = f"{program} ({own})"
    window = Window(title, program, box, handle, process)
    return Listed(window, info["kCGWindowLayer"] == 0 and info.get("kCGWindowAlpha") != 0)


def _grab(place: Any, which: int, handle: int, options: int) -> Pixels:
    with _one_grab, autorelease_pool():
        image = Quartz.CGWindowListCreateImage(place, which, handle, options | Quartz.kCGWindowImageBestResolution)
        if image is None or Quartz.CGImageGetBitsPerPixel(image) != 32:
            raise SourceUnavailable("macOS gave no picture. Unlock the screen, and check that the window is on show.")
        shape = (Quartz.CGImageGetHeight(image), Quartz.CGImageGetWidth(image), 4)
        rows = Quartz.CGDataProviderCopyData(Quartz.CGImageGetDataProvider(image))
        return np.ndarray(shape, np.uint8, rows, strides=(Quartz.CGImageGetBytesPerRow(image), 4, 1)).copy()
