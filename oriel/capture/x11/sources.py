"""The two X11 sources. Each keeps a mirror of its pixels and a list of its windows, from the server's events."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from xcffib import damage, randr, xproto

from oriel.base.clock import steady_us
from oriel.base.geometry import Box, Size
from oriel.capture.desktop import RecentWindows, WindowChoice, choose_monitor, hidden_window, outside
from oriel.capture.source import DesktopReading, Grab, Listed, SourceUnavailable, Window, joined
from oriel.capture.x11.backing import Backing
from oriel.capture.x11.bursts import BurstPacer
from oriel.capture.x11.display import Display
from oriel.capture.x11.incognito import IncognitoMarker
from oriel.capture.x11.mirror import Mirror
from oriel.capture.x11.pointer import Pointer
from oriel.capture.x11.windows import WindowTracker
from oriel.change.damage import gathered

_REGRABS = 3


def _grab_of(mirror: Mirror, changed: list[Box], desktop: DesktopReading) -> Grab:
    if mirror.polling:
        return Grab(mirror.pixels, desktop=desktop)
    parts = gathered(changed)
    return Grab(mirror.pixels, joined(*parts), desktop=desktop, parts=parts)


class X11Screen:
    """One monitor of an X display."""

    def __init__(self, number: int, fps: float) -> None:
        self._number = number
        self._display = display = Display()
        with ExitStack() as undo, display.failures_named():
            undo.callback(display.close)
            if requests := display.extension("RANDR"):
                requests.SelectInput(display.root, randr.NotifyMask.ScreenChange)
            self._tracker = WindowTracker(display)
            self._marker = IncognitoMarker(display, self._tracker)
            self._area = choose_monitor(display.monitors(), number).box
            self._mirror = Mirror(display, display.root, self._area)
            self._recent = RecentWindows(self._area)
            self._pointer = Pointer(display)
            self._pacer = BurstPacer(fps, display, self._mirror, self._pointer)
            undo.pop_all()

    def read(self) -> Grab:
        with self._display.failures_named():
            self._pacer.wait(self._catch_up)
            began_us = steady_us()
            # First, so that any private window that they are on is known by the end.
            clicks, pointer = self._pointer.clicks(), self._pointer.place()
            self._catch_up()
            drawn = self._refresh()
            if self._marker.examine():
                self._pacer.stir()
                self._catch_up()
            windows, active = self._tracker.stacked(), self._tracker.active
        self._pacer.note(joined(*drawn), pointer, began_us)
        changed = [*drawn, self._recent.settle(began_us)]
        desktop = DesktopReading(self._area, windows, active, self._marker.unexamined(), pointer, clicks)
        return _grab_of(self._mirror, changed, desktop)

    def windows(self) -> list[Window]:
        return self._recent.windows

    def close(self) -> None:
        self._pointer.close()
        self._display.close()

    def _refresh(self) -> list[Box]:
        fetched: list[Box] = []
        for _ in range(_REGRABS):
            drawn = self._mirror.refresh()
            if not drawn:
                break
            renamed = self._catch_up()
            fetched += self._mirror.widened(drawn)
            if not renamed:  # Otherwise a window or a title may have come and gone before it could be read.
                break
        return fetched

    def _catch_up(self) -> bool:
        """Take in the server's events; whether they may have put a new name on the screen."""
        renamed = False
        for event in self._display.events():
            if isinstance(event, damage.NotifyEvent):
                self._mirror.drawn_on = True
                continue
            self._pacer.stir()
            self._marker.notice(event)
            renamed |= self._tracker.notice(event)
            reshaped = isinstance(event, xproto.ConfigureNotifyEvent) and event.window == self._display.root
            if reshaped or isinstance(event, randr.ScreenChangeNotifyEvent):
                self._check_monitor()
        self._recent.see(self._tracker.windows())
        return renamed

    def _check_monitor(self) -> None:
        area = choose_monitor(self._display.monitors(), self._number).box
        if area != self._area:
            raise SourceUnavailable(f"screen:{self._number} has moved or changed size, and is now {area.size}.")


class X11Window:
    """One window of an X display, whole even while it is covered or partly off the screen."""

    def __init__(self, title: str, fps: float, choice: WindowChoice) -> None:
        self._title = title
        self._display = display = Display()
        with ExitStack() as undo, display.failures_named():
            undo.callback(display.close)
            self._tracker = WindowTracker(display)
            self._marker = IncognitoMarker(display, self._tracker)
            self._id = choice.find(title, self._tracker.listed())
            self._lineage = display.lineage(self._id)
            covers = self._tracker.above(self._lineage[-1])
            backing = Backing(display, self._id)
            self._area = backing.area
            self._mirror = Mirror(display, backing.pixmap, backing.inside)
            if not backing.shows_none_of([window.box for window in covers]):
                raise SourceUnavailable(f"The window {title!r} is covered and is not drawing. Bring it to the front.")
            self._recent = RecentWindows(self._area)
            self._recent.see(covers)  # It may have redrawn only a part so far.
            self._place = self._area
            self._pointer = Pointer(display)
            self._pacer = BurstPacer(fps, display, self._mirror, self._pointer)
            undo.pop_all()

    def read(self) -> Grab:
        with self._display.failures_named():
            self._pacer.wait(self._catch_up)
            began_us = steady_us()
            clicks = outside(self._pointer.clicks(), self._tracker.boxes_above(self._lineage[-1]))
            pointer = self._pointer.place()
            self._catch_up()
            drawn = self._mirror.refresh()
            self._catch_up()
            if self._marker.examine():
                self._pacer.stir()
                self._catch_up()
        self._pacer.note(joined(*drawn), pointer, began_us)
        changed = [*self._mirror.widened(drawn), self._recent.settle(began_us)]
        own = [each.window for each in self._tracker.stacked() if each.window.id == self._id]
        windows = [Listed(replace(window, box=self._place), ordinary=True) for window in own]
        covers = self._tracker.boxes_above(self._lineage[-1])
        unexamined = self._marker.unexamined()
        desktop = DesktopReading(self._place, windows, self._tracker.active, unexamined, pointer, clicks, covers)
        return _grab_of(self._mirror, changed, desktop)

    def windows(self) -> list[Window]:
        return self._recent.windows

    def close(self) -> None:
        self._pointer.close()
        self._display.close()

    def _catch_up(self) -> None:
        moved = False
        for event in self._display.events():
            moved |= isinstance(event, xproto.ConfigureNotifyEvent) and event.window in self._lineage
            self._check_pixmap(event)
            if isinstance(event, damage.NotifyEvent):
                self._mirror.drawn_on = True
                continue
            self._pacer.stir()
            self._marker.notice(event)
            self._tracker.notice(event)
        if moved:
            self._place = Box.at(*self._display.place_of(self._id)[:2], self._area.size)
        self._recent.see(self._tracker.names_of(self._lineage[-1], self._area))

    def _check_pixmap(self, event: Any) -> None:
        """The server stops drawing to a window's pixmap once the window is hidden or resized."""
        if isinstance(event, xproto.UnmapNotifyEvent) and event.window in self._lineage:
            raise hidden_window(self._title)
        if isinstance(event, xproto.ConfigureNotifyEvent) and event.window == self._id:
            size = Size(event.width, event.height)
            if size != self._area.size:
                raise SourceUnavailable(f"The window {self._title!r} has changed size, and is now {size}.")
