"""One monitor of an X display."""

from contextlib import ExitStack

from xcffib import randr

from oriel.base.clock import steady_us
from oriel.base.geometry import Box
from oriel.capture.desktop import WindowTrail, choose_monitor
from oriel.capture.source import Grab, Pacer, SourceUnavailable, Window, joined
from oriel.capture.x11.display import Display
from oriel.capture.x11.mirror import Mirror
from oriel.capture.x11.windows import WindowTracker

_REGRABS = 3


class X11Screen:
    def __init__(self, number: int, fps: float) -> None:
        self._number = number
        self._pacer = Pacer(fps)
        self._display = display = Display()
        with ExitStack() as undo, display.failures_named():
            undo.callback(display.close)
            if requests := display.extension("RANDR"):
                requests.SelectInput(display.root, randr.NotifyMask.ScreenChange)
            self._tracker = WindowTracker(display)
            self._area = choose_monitor(display.monitors(), number).box
            self._mirror = Mirror(display, display.root, self._area)
            self._trail = WindowTrail(self._area)
            undo.pop_all()

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        with self._display.failures_named():
            self._catch_up()
            drawn = self._refresh()
        damage = joined(drawn, self._trail.settle(began_us))
        return Grab(self._mirror.pixels, None if self._mirror.polling else damage)

    def windows(self) -> list[Window]:
        return self._trail.windows

    def close(self) -> None:
        self._display.close()

    def _refresh(self) -> Box:
        fetched = []
        for _ in range(_REGRABS):
            drawn = self._mirror.refresh()
            if not drawn.area:
                break
            renamed = self._catch_up()
            fetched.append(self._mirror.widened(drawn))
            if not renamed:  # Otherwise a window or a title may have come and gone before it could be read.
                break
        return joined(*fetched)

    def _catch_up(self) -> bool:
        """Take in the server's events; whether they may have put a new name on the screen."""
        renamed = False
        for event in self._display.events():
            self._mirror.notice(event)
            renamed |= self._tracker.notice(event)
            if isinstance(event, randr.ScreenChangeNotifyEvent) or getattr(event, "window", 0) == self._display.root:
                self._check_monitor()
        self._trail.see(self._tracker.windows())
        return renamed

    def _check_monitor(self) -> None:
        area = choose_monitor(self._display.monitors(), self._number).box
        if area != self._area:
            raise SourceUnavailable(f"screen:{self._number} has moved or changed size, and is now {area.size}.")
