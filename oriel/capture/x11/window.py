"""One window of an X display, whole even while it is covered or partly off the screen."""

from contextlib import ExitStack
from typing import Any

from xcffib import composite, xproto

from oriel.base.clock import steady_us
from oriel.base.geometry import Box, Size
from oriel.capture.desktop import WindowTrail, choose_window
from oriel.capture.source import Grab, Pacer, SourceUnavailable, Window, joined
from oriel.capture.x11.display import Display
from oriel.capture.x11.mirror import Mirror
from oriel.capture.x11.windows import WindowTracker


class X11Window:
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
            self._trail = WindowTrail(self._area)
            # The pixmap starts as a copy of the screen, so it shows what covers the window until that redraws.
            self._trail.see(self._tracker.above(self._lineage[-1]))
            undo.pop_all()

    def read(self) -> Grab:
        self._pacer.wait()
        began_us = steady_us()
        with self._display.failures_named():
            self._catch_up()
            drawn = self._mirror.refresh()
            self._catch_up()
        damage = joined(self._mirror.widened(drawn), self._trail.settle(began_us))
        return Grab(self._mirror.pixels, None if self._mirror.polling else damage)

    def windows(self) -> list[Window]:
        return self._trail.windows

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
        self._trail.see(self._tracker.names_of(self._lineage[-1], self._area))

    def _check_pixmap(self, event: Any) -> None:
        """The server stops drawing to a window's pixmap once the window is hidden or resized."""
        if isinstance(event, xproto.UnmapNotifyEvent) and event.window in self._lineage:
            raise SourceUnavailable(f"The window {self._title!r} was closed or hidden. Open or restore it.")
        if isinstance(event, xproto.ConfigureNotifyEvent) and event.window == self._id:
            size = Size(event.width, event.height)
            if size != self._area.size:
                raise SourceUnavailable(f"The window {self._title!r} has changed size, and is now {size}.")
