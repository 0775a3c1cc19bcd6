"""A copy of part of an X drawable, kept up to date by fetching only the rows that were drawn on."""

import ctypes
import mmap
import os
from typing import Any

import numpy as np
import xcffib
from xcffib import damage, xproto

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.geometry import Box, Size
from oriel.base.memory import memory_file
from oriel.capture.source import NO_DAMAGE, SourceUnavailable, joined
from oriel.capture.x11.display import ALL_PLANES, Display
from oriel.picture.planes import Pixels

_AUDIT_EVERY_US = 2 * SECOND_US


class Image:
    """BGRA pixels in memory that the X server writes to directly, so that a fetch costs this process no copy."""

    def __init__(self, display: Display, drawable: int, area: Box) -> None:
        self._display, self._drawable, self._area = display, drawable, area
        width, height = area.size
        with memory_file("oriel-screen") as file:
            file.truncate(width * height * 4)
            self._memory = mmap.mmap(file.fileno(), 0)
            self._shm = display.extension("MIT-SHM")
            self._segment = self._share(file.fileno()) if self._shm else None
        self.pixels: Pixels = np.frombuffer(self._memory, np.uint8).reshape(height, width, 4)
        self.pixels.flags.writeable = False

    def fetch(self, top: int, bottom: int) -> None:
        width = self._area.size.width
        rows = self._area._replace(y0=self._area.y0 + top, y1=self._area.y0 + bottom)
        start, end = top * width * 4, bottom * width * 4
        if self._segment:
            layout = (ALL_PLANES, xproto.ImageFormat.ZPixmap)
            self._shm.GetImage(self._drawable, rows.x0, rows.y0, *rows.size, *layout, self._segment, start).reply()
        else:
            self._memory[start:end] = self._display.pixels(self._drawable, rows).data

    def _share(self, descriptor: int) -> int | None:
        """The server's name for the memory, or None if the server is on another machine."""
        connection = self._display.connection
        segment: int = connection.generate_id()
        # xcffib has the request, but not the call that sends a descriptor with it. That call closes its argument.
        address = ctypes.c_void_p(int(xcffib.ffi.cast("uintptr_t", connection._conn)))
        ctypes.CDLL(xcffib.soname).xcb_send_fd(address, os.dup(descriptor))
        try:
            self._shm.AttachFdChecked(segment, False).check()
        except xcffib.Error:
            return None
        return segment


class Mirror:
    """Trusts the server's damage reports until they miss a change, as under some GL compositors; then it polls."""

    def __init__(self, display: Display, drawable: int, area: Box) -> None:
        depth = display.core.GetGeometry(drawable).reply().depth
        if depth not in (24, 32):
            raise SourceUnavailable(f"The X display {display.name} has {depth}-bit colour. Set it to 24-bit.")
        self._area = area
        self._whole = area.size.checked().box
        self._image, self._audited = Image(display, drawable, area), Image(display, drawable, area)
        self._fixes, self._damage = display.extension("XFIXES"), display.extension("DAMAGE")
        self.polling = not (self._fixes and self._damage)
        self._report, self._region = display.connection.generate_id(), display.connection.generate_id()
        if not self.polling:
            self._fixes.CreateRegion(self._region, 0, [])
            self._damage.Create(self._report, drawable, damage.ReportLevel.NonEmpty)
        self.drawn_on = False
        self._owed = self._whole
        self._audit_due_us = steady_us() + _AUDIT_EVERY_US

    @property
    def pixels(self) -> Pixels:
        return self._image.pixels

    def notice(self, event: Any) -> None:
        self.drawn_on |= isinstance(event, damage.NotifyEvent)

    def refresh(self) -> Box:
        """Bring the pixels up to date, and return the box that was reported drawn on."""
        if not self.polling and steady_us() >= self._audit_due_us:
            self._audit()
        if self.polling:
            stale = self._whole
        else:
            stale = joined(self._owed, self._take_damage()) if self.drawn_on else self._owed
        self._owed = NO_DAMAGE
        if stale.area:
            self._image.fetch(stale.y0, stale.y1)
        return stale

    def peek(self) -> Box:
        """What was drawn on since this was last asked. The next refresh fetches it."""
        drawn = self._take_damage()
        self._owed = joined(self._owed, drawn)
        return drawn

    def widened(self, stale: Box) -> Box:
        """What a refresh may have changed. It fetches whole rows, so drawing that went on meanwhile can be in them."""
        return stale._replace(x0=0, x1=self._whole.x1) if self.drawn_on else stale

    def _take_damage(self) -> Box:
        self.drawn_on = False
        self._damage.Subtract(self._report, 0, self._region)
        self._fixes.RegionExtents(self._region, self._region)
        drawn = self._fixes.FetchRegion(self._region).reply().extents
        box = Box.at(drawn.x - self._area.x0, drawn.y - self._area.y0, Size(drawn.width, drawn.height))
        return box.overlap(self._whole)

    def _audit(self) -> None:
        """Fetch everything, and see whether it differs anywhere that was not reported."""
        self._audit_due_us = steady_us() + _AUDIT_EVERY_US
        self._audited.fetch(0, self._whole.y1)
        self.peek()
        x0, y0, x1, y1 = self._owed
        around = (np.s_[:y0], np.s_[y1:], np.s_[y0:y1, :x0], np.s_[y0:y1, x1:])
        known, actual = (image.pixels.view(np.uint32) for image in (self._image, self._audited))
        self.polling = not all(np.array_equal(known[part], actual[part]) for part in around)
