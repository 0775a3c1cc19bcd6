"""The two X11 sources. Each keeps a mirror of its pixels and a list of its windows, from the server's events."""

from contextlib import ExitStack
from typing import Any

from xcffib import composite, randr, xproto

from oriel.base.clock import steady_us
from oriel.base.geometry import Box, Size
from oriel.capture.desktop import RecentWindows, choose_monitor, choose_window
from oriel.capture.source import Grab, Pacer, SourceUnavailable, Window, joined
from oriel.capture.x11.display import Display
from oriel.capture.x11.mirror import Mirror
from oriel.capture.x11.windows import WindowTracker

_REGRABS = 3


class X11Screen:
    """One monitor of an X display."""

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
            self._recent = RecentWindows(self._area)
            undo.pop_all()

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        with self._display.failures_named():
            self._catch_up()
            drawn = self._refresh()
        damage = joined(drawn, self._recent.settle(began_us))
        return Grab(self._mirror.pixels, None if self._mirror.polling else damage)

    def windows(self) -> list[Window]:
        return self._recent.windows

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
        self._recent.see(self._tracker.windows())
        return renamed

    def _check_monitor(self) -> None:
        area = choose_monitor(self._display.monitors(), self._number).box
        if area != self._area:
            raise SourceUnavailable(f"screen:{self._number} has moved or changed size, and is now {area.size}.")


class X11Window:
    """One window of an X display, whole even while it is covered or partly off the screen."""

    def __init__(self, title: str, fps: float) -> None:
        self._title = title
        self._pacer = Pacer(fps)
        self._display = display = Display()
        with ExitStack() as undo, display.failures_named():
            undo.callback(display.close)
            self._tracker = WindowTracker(display)
            self._id = choose_window(self._tracker.named(), title)
            self._lineage = display.lineage(self._id)
            shape = display.core.GetGeometry(self._id).reply()
            corner = display.core.TranslateCoordinates(self._id, display.root, 0, 0).reply()
            self._area = Box.at(corner.dst_x, corner.dst_y, Size(shape.width, shape.height))
            inside_border = Box.at(shape.border_width, shape.border_width, self._area.size)
            self._mirror = Mirror(display, self._own_pixmap(), inside_border)
            self._recent = RecentWindows(self._area)
            # The pixmap starts as a copy of the screen, so it shows what covers the window until that redraws.
            self._recent.see(self._tracker.above(self._lineage[-1]))
            undo.pop_all()

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        with self._display.failures_named():
            self._catch_up()
            drawn = self._mirror.refresh()
            self._catch_up()
        damage = joined(self._mirror.widened(drawn), self._recent.settle(began_us))
        return Grab(self._mirror.pixels, None if self._mirror.polling else damage)

    def windows(self) -> list[Window]:
        return self._recent.windows

    def close(self) -> None:
        self._display.close()

    def _own_pixmap(self) -> int:
        """Have the server draw the window off screen, for as long as this connection lasts."""
        requests = self._display.extension("Composite")
        if not requests:
            raise SourceUnavailable(
                f"The X display {self._display.name} lacks Composite, which recording a window needs. Use `screen`."
            )
        pixmap: int = self._display.connection.generate_id()
        requests.RedirectWindowChecked(self._id, composite.Redirect.Automatic).check()
        requests.NameWindowPixmapChecked(self._id, pixmap).check()
        return pixmap

    def _catch_up(self) -> None:
        for event in self._display.events():
            self._check_pixmap(event)
            self._mirror.notice(event)
            self._tracker.notice(event)
        self._recent.see(self._tracker.names_of(self._lineage[-1], self._area))

    def _check_pixmap(self, event: Any) -> None:
        """The server stops drawing to a window's pixmap once the window is hidden or resized."""
        if isinstance(event, xproto.UnmapNotifyEvent) and event.window in self._lineage:
            raise SourceUnavailable(f"The window {self._title!r} was closed or hidden. Open or restore it.")
        if isinstance(event, xproto.ConfigureNotifyEvent) and event.window == self._id:
            size = Size(event.width, event.height)
            if size != self._area.size:
                raise SourceUnavailable(f"The window {self._title!r} has changed size, and is now {size}.")
