"""Screens and windows on macOS and Windows: take the newest frame on every tick, and list the windows around that."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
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
from oriel.capture.source import DesktopReading, Exclusion, Grab, Listed, Pacer, SourceUnavailable, Window, joined
from oriel.capture.streamed import Stream, StreamCopy, reason_of
from oriel.change.damage import Damage, gathered
from oriel.picture.planes import Pixels

_MENU_BAR = 40  # In desktop units. A window that is no taller is an icon there.

log = logging.getLogger(__name__)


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

    def stream_screen(self, box: Box, fps: float) -> Stream | None:
        """None where the system has no such stream. It may raise `StreamRefused`, as may the next."""

    def stream_window(self, handle: int, fps: float) -> Stream | None: ...

    def grab_screen(self, box: Box) -> Pixels: ...

    def grab_window(self, handle: int) -> Pixels: ...


class _Frames:
    """Pixels from the system's stream or, where it gives none, from a whole grab each time."""

    def __init__(self, open_stream: Callable[[], Stream | None], grab: Callable[[], Pixels]) -> None:
        self._grab = grab
        self.stream: Stream | None = None
        self._copy: StreamCopy | None = None
        self._has_streamed = False
        with self._falling_back():
            if stream := open_stream():
                self.stream, self._copy = stream, StreamCopy(stream)
        self.size = self.stream.size if self.stream else _size_of(grab())

    def take(self) -> tuple[Pixels, Damage | None]:
        """With their damage, if that is known."""
        with self._falling_back():
            if self._copy and (frame := self._copy.refresh()):
                if not self._has_streamed:
                    log.info("The system streams it, with dirty rectangles.")
                self._has_streamed = True
                return frame
        return self._grab(), None

    def retake(self, box: Box) -> None:
        """Where a window has gone, a missed rectangle would leave its pixels with nothing to black them out."""
        with self._falling_back():
            if self._copy:
                self._copy.retake(box)

    def close(self) -> None:
        stream, self.stream, self._copy = self.stream, None, None
        if stream:
            stream.close()

    @contextmanager
    def _falling_back(self) -> Iterator[None]:
        """A stream that has worked is worth opening again. One that never has would fail each time."""
        try:
            yield
        except SourceUnavailable:
            raise
        except Exception as error:  # noqa: BLE001  The system's bindings raise many kinds.
            if self._has_streamed:
                raise SourceUnavailable(f"{reason_of(error)}.") from None
            log.warning("%s, so the older and costlier way of grabbing is used.", reason_of(error))
            self.close()


class PolledScreen:
    """A source that takes one monitor on every tick."""

    def __init__(
        self,
        desktop: Desktop,
        number: int,
        fps: float,
        state_dir: Path | None = None,
        exclusion: Exclusion | None = None,
    ) -> None:
        self._desktop, self._number, self._exclusion = desktop, number, exclusion
        self._pacer = Pacer(fps)
        self._area = area = choose_monitor(desktop.monitors(), number).box
        self._private = PrivateWindows(desktop, state_dir)
        self._frames = _Frames(lambda: desktop.stream_screen(area, fps), lambda: desktop.grab_screen(area))
        self._recent = RecentWindows(area, self._frames.size)
        self._checked_us = steady_us()
        self._last: dict[int, Listed] = {}
        self._excluded: dict[int, str] = {}
        """The programs that the stream was asked to leave out, by process."""
        self._covers: list[Box] = []

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        pointer, clicks = _pointing(self._desktop)
        clicks = outside(clicks, self._covers)
        before = self._desktop.windows()
        pixels, damage = self._frames.take()
        after = self._desktop.windows()
        self._check_monitor(_size_of(pixels))
        active = self._desktop.active(after)
        if stream := self._frames.stream:
            self._ask_to_leave_out(stream, after)
            gone = [each.window.box for each in after.values() if each.window.process in stream.left_out]
            self._covers = [box for box in gone if box.size.height > _MENU_BAR]
            before, after = (_without(listing, stream.left_out) for listing in (before, after))
        before = self._private.marked(before)
        self._private.examine(after)
        after = self._private.marked(after)
        # A stream's frame is a moment older than the listings, so it may show a window anywhere on its way.
        for listing in (self._last, before, after) if stream else (before, after):
            self._recent.see([window for handle in listing for window in _entries(listing, handle, after)])
        self._last = after
        relisted = self._recent.settle(began_us, redrawn=damage != ())
        self._frames.retake(relisted)
        windows = [each for each in after.values() if each.ordinary]  # Some of the rest are clear, and cover all.
        desktop = DesktopReading(self._area, windows, active, self._private.unexamined(), pointer, clicks, self._covers)
        return _grab(pixels, damage, relisted, desktop)

    def windows(self) -> list[Window]:
        return self._recent.windows

    def close(self) -> None:
        self._frames.close()

    def _ask_to_leave_out(self, stream: Stream, listing: dict[int, Listed]) -> None:
        """A program stays left out while it shows no window, so that its next one is never in a frame."""
        if exclusion := self._exclusion:
            programs = self._excluded | {each.window.process: each.window.program for each in listing.values()}
            excluded = {process: name for process, name in programs.items() if exclusion.excludes_program(name)}
            if excluded != self._excluded:
                self._excluded = excluded
                stream.leave_out(frozenset(excluded))

    def _check_monitor(self, size: Size) -> None:
        area = self._area
        if steady_us() - self._checked_us > SECOND_US:
            self._checked_us = steady_us()
            area = choose_monitor(self._desktop.monitors(), self._number).box
        if (area, size) != (self._area, self._frames.size):
            raise SourceUnavailable(f"screen:{self._number} has moved or changed size.")


class PolledWindow:
    """A source that takes one window on every tick."""

    def __init__(
        self, desktop: Desktop, title: str, fps: float, choice: WindowChoice, state_dir: Path | None = None
    ) -> None:
        self._desktop, self._title = desktop, title
        self._pacer = Pacer(fps)
        listed = desktop.all_windows()
        self._handle = handle = choice.find(title, listed)
        self._outline = next(each.window.box.size for each in listed if each.window.id == handle)
        self._private = PrivateWindows(desktop, state_dir)
        self._frames = _Frames(lambda: desktop.stream_window(handle, fps), lambda: desktop.grab_window(handle))
        self._size = self._frames.size
        self._recent = RecentWindows(self._size.box)
        self._covers: list[Box] = []

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        pointer, clicks = _pointing(self._desktop)
        clicks = outside(clicks, self._covers)
        self._see_names(self._desktop.windows())
        pixels, damage = self._frames.take()
        after = self._desktop.windows()
        self._private.examine(after)
        self._see_names(after)
        own, *higher = dropwhile(lambda each: each.window.id != self._handle, self._private.marked(after).values())
        # A stream keeps its size, and scales the window to fit.
        size, was = (own.window.box.size, self._outline) if self._frames.stream else (_size_of(pixels), self._size)
        if size != was:
            raise SourceUnavailable(f"The window {self._title!r} has changed size, and is now {size}.")
        relisted = self._recent.settle(began_us, redrawn=damage != ())
        self._frames.retake(relisted)
        self._covers = [each.window.box for each in higher if each.ordinary]
        area, active = self._desktop.place_of(own.window), self._desktop.active(after)
        if not area.area:
            raise hidden_window(self._title)
        windows = [Listed(replace(own.window, box=area), ordinary=True)]
        desktop = DesktopReading(area, windows, active, self._private.unexamined(), pointer, clicks, self._covers)
        return _grab(pixels, damage, relisted, desktop)

    def windows(self) -> list[Window]:
        return self._recent.windows

    def close(self) -> None:
        self._frames.close()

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


def _grab(pixels: Pixels, damage: Damage | None, relisted: Box, desktop: DesktopReading) -> Grab:
    if damage is None:
        return Grab(pixels, desktop=desktop)
    parts = gathered([*damage, relisted])
    return Grab(pixels, joined(*parts), desktop=desktop, parts=parts)


def _without(listing: dict[int, Listed], processes: frozenset[int]) -> dict[int, Listed]:
    return {handle: each for handle, each in listing.items() if each.window.process not in processes}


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
