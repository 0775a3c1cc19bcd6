"""A copy of part of an X drawable, kept up to date by fetching only the rows that were drawn on."""

import ctypes
import mmap
import os
import struct

import numpy as np
import xcffib
from numpy.typing import NDArray
from xcffib import damage, xproto

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.geometry import Box
from oriel.base.memory import memory_file
from oriel.capture.source import SourceUnavailable, joined
from oriel.capture.x11.display import ALL_PLANES, Display
from oriel.change.damage import Damage, gathered
from oriel.picture.planes import Pixels

_AUDIT_EVERY_US = 2 * SECOND_US
_AUDIT_PIXELS = 1_050_000  # Are fetched at a time.
_AUDIT_ROWS = 8  # One in so many is compared, and the next one next time. No line of text is lower.
_RECTANGLE, _REPLY_HEAD = struct.Struct("=hhHH"), 32
_ROW_GAP = 64  # Drawing that is further apart is fetched separately.


class Image:
    """BGRA pixels in memory that the X server writes to directly, so that a fetch costs this process no copy."""

    def __init__(self, display: Display, drawable: int, area: Box, height: int) -> None:
        """It has room for `height` of the area's rows."""
        self._display, self._drawable, self._area = display, drawable, area
        width = area.size.width
        with memory_file("oriel-screen") as file:
            file.truncate(width * height * 4)
            self._memory = mmap.mmap(file.fileno(), 0)
            self._shm = display.extension("MIT-SHM")
            self._segment = self._share(file.fileno()) if self._shm else None
        self.pixels: Pixels = np.frombuffer(self._memory, np.uint8).reshape(height, width, 4)
        self.pixels.flags.writeable = False

    def fetch(self, top: int, bottom: int, to_row: int) -> None:
        width = self._area.size.width
        rows = self._area._replace(y0=self._area.y0 + top, y1=self._area.y0 + bottom)
        start, end = to_row * width * 4, (to_row + bottom - top) * width * 4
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
        self._connection, self._area = display.connection, area
        self._whole = area.size.checked().box
        width, height = area.size
        self._image = Image(display, drawable, area, height)
        self._audited = Image(display, drawable, area, min(height, _AUDIT_PIXELS // width))
        self._audits = 0
        self._fixes, self._damage = display.extension("XFIXES"), display.extension("DAMAGE")
        self.polling = not (self._fixes and self._damage)
        self._report, self._region = display.connection.generate_id(), display.connection.generate_id()
        if not self.polling:
            self._fixes.CreateRegion(self._region, 0, [])
            self._damage.Create(self._report, drawable, damage.ReportLevel.NonEmpty)
        self.drawn_on = False
        """Set this at each of the server's damage events."""
        self._owed: Damage = (self._whole,)
        self._audit_due_us = steady_us() + _AUDIT_EVERY_US

    @property
    def pixels(self) -> Pixels:
        return self._image.pixels

    def refresh(self) -> Damage:
        """Bring the pixels up to date, and return what was reported drawn on."""
        if not self.polling and steady_us() >= self._audit_due_us:
            self._audit()
        if self.polling:
            self._owed = (self._whole,)
        elif self.drawn_on:
            self.peek()
        stale, self._owed = self._owed, ()
        for box in stale:
            self._image.fetch(box.y0, box.y1, box.y0)
        return stale

    @property
    def is_behind(self) -> bool:
        """Whether the next refresh may find something new."""
        return bool(self.polling or self.drawn_on or self._owed)

    def peek(self) -> Box:
        """What was drawn on since this was last asked. The next refresh fetches it."""
        drawn = self._take_damage()
        self._owed = gathered([*self._owed, *drawn])
        return joined(*drawn)

    def widened(self, stale: Damage) -> Damage:
        """What a refresh may have changed. It fetches whole rows, so drawing that went on meanwhile can be in them."""
        return tuple(box._replace(x0=0, x1=self._whole.x1) for box in stale) if self.drawn_on else stale

    def _take_damage(self) -> list[Box]:
        self.drawn_on = False
        self._damage.Subtract(self._report, 0, self._region)
        # `reply()` would make an object of each rectangle, and text has hundreds. They come from the top down.
        reply = self._connection.wait_for_reply(self._fixes.FetchRegion(self._region).sequence)
        strips: list[Box] = []
        for x, y, width, height in _RECTANGLE.iter_unpack(memoryview(reply.buf)[_REPLY_HEAD:]):
            box = Box(x, y, x + width, y + height)
            strips.append(strips.pop().union(box) if strips and y - strips[-1].y1 <= _ROW_GAP else box)
        return [box.moved(-self._area.x0, -self._area.y0).overlap(self._whole) for box in strips]

    def _audit(self) -> None:
        """Fetch everything, and see whether it differs anywhere that was not reported."""
        self._audit_due_us, self._audits = steady_us() + _AUDIT_EVERY_US, self._audits + 1
        known, actual = (image.pixels.view(np.uint32)[..., 0] for image in (self._image, self._audited))
        differing: list[tuple[int, NDArray[np.bool_]]] = []
        for top in range(0, len(known), len(actual)):
            bottom, first = min(len(known), top + len(actual)), self._audits % _AUDIT_ROWS
            self._audited.fetch(top, bottom, 0)
            differs = known[top + first : bottom : _AUDIT_ROWS] != actual[first : bottom - top : _AUDIT_ROWS]
            if differs.any():
                differing += zip(range(top + first, bottom, _AUDIT_ROWS), differs, strict=True)
        if differing:
            self.peek()
        for y, row in differing:
            for box in self._owed:
                if box.y0 <= y < box.y1:
                    row[box.x0 : box.x1] = False
        self.polling = any(row.any() for _, row in differing)
