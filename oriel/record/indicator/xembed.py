"""The icon in a tray that embeds X windows, as i3bar, polybar and tint2 do. There, a program draws its own menu."""

import struct
from contextlib import suppress
from typing import Any

import xcffib
from PIL import Image, ImageDraw, ImageFont
from xcffib import xproto
from xcffib.xproto import CW, Atom, EventMask

from oriel.base.geometry import Box, Size
from oriel.capture.x11.display import Display
from oriel.record.indicator.menu import Item, Menu

SIDE = 22
_REQUEST_DOCK, _MIN_SIZE = 0, 16
_PAPER, _INK, _FAINT, _CHOSEN = "#26282c", "#f2f2f2", "#a0a4ab", "#44484f"


class EmbeddedIcon:
    """A small window that the tray takes in, and the menu that a click on it opens."""

    def __init__(self, menu: Menu) -> None:
        self._menu, self._shown = menu, menu.state
        self._display = display = Display()
        self._selection = display.atom(f"_NET_SYSTEM_TRAY_S{display.connection.pref_screen}")
        self._tray = self._window = 0
        self._popup: Popup | None = None

    def fileno(self) -> int:
        return int(self._display.connection.get_file_descriptor())

    def update(self, *, wanted: bool) -> None:
        with suppress(xcffib.Error):  # A tray may go at any time, and take the window with it.
            tray = self._display.core.GetSelectionOwner(self._selection).reply().owner if wanted else 0
            if tray != self._tray:
                self._dock(tray)
            while event := self._display.connection.poll_for_event():
                self._notice(event)
            if self._window and self._shown != self._menu.state:
                self._draw()
        self._display.connection.flush()

    def _dock(self, tray: int) -> None:
        display, old = self._display, self._window
        self._tray, self._window = tray, 0
        if old:
            display.core.DestroyWindow(old)
        if tray:
            self._window = _new_window(display, Size(SIDE, SIDE).box, EventMask.ButtonPress, popup=False)
            hints = struct.pack("I16x2I44x", _MIN_SIZE, SIDE, SIDE)  # Without them, GTK's trays give it one pixel.
            display.core.ChangeProperty(0, self._window, Atom.WM_NORMAL_HINTS, Atom.WM_SIZE_HINTS, 32, 18, hints)
            info = display.atom("_XEMBED_INFO")
            display.core.ChangeProperty(0, self._window, info, info, 32, 2, struct.pack("2I", 0, 1))
            opcode = display.atom("_NET_SYSTEM_TRAY_OPCODE")
            request = struct.pack("=2BH7I", 33, 32, 0, tray, opcode, 0, _REQUEST_DOCK, self._window, 0, 0)
            display.core.SendEvent(False, tray, EventMask.NoEvent, request)

    def _notice(self, event: Any) -> None:
        if self._popup and getattr(event, "event", getattr(event, "window", 0)) == self._popup.window:
            if not self._popup.notice(event):
                self._popup = None
        elif isinstance(event, xproto.ExposeEvent) and event.window == self._window:
            self._draw()
        elif isinstance(event, xproto.ButtonPressEvent) and event.detail <= 3 and not self._popup:
            self._popup = Popup(self._display, self._menu, event.root_x, event.root_y)

    def _draw(self) -> None:
        self._shown = self._menu.state
        size = self._display.box_of(self._window).size
        icon, picture = self._menu.icon(min(size)), Image.new("RGB", size, _PAPER)
        picture.paste(icon, ((size.width - icon.width) // 2, (size.height - icon.height) // 2), icon)
        _paint(self._display, self._window, picture)


class Popup:
    """The open menu. It holds the pointer, so that a click elsewhere closes it."""

    def __init__(self, display: Display, menu: Menu, x: int, y: int) -> None:
        self._display, self._items = display, menu.items()
        self._labels = [menu.title(), *(item.label for item in self._items)]
        monitors = [monitor.box for monitor in display.monitors()]
        area = next((box for box in monitors if box.x0 <= x < box.x1 and box.y0 <= y < box.y1), monitors[0])
        self._row = max(28, area.size.height // 38)
        self._font = ImageFont.load_default(self._row // 2)
        width = int(max(map(self._font.getlength, self._labels))) + self._row
        self._size = size = Size(width, self._row * len(self._labels))
        top = y + 1 if y + size.height < area.y1 else y - size.height
        pointer = EventMask.ButtonPress | EventMask.PointerMotion
        self.window = _new_window(display, Box.at(min(x, area.x1 - width), top, size), pointer, popup=True)
        self._pointed: Item | None = None
        display.core.MapWindow(self.window)
        free = xproto.GrabMode.Async
        display.core.GrabPointer(False, self.window, pointer, free, free, 0, 0, xproto.Time.CurrentTime).reply()

    def notice(self, event: Any) -> bool:
        """Take in an event; whether the menu is still open."""
        if isinstance(event, xproto.ButtonPressEvent):
            self._display.core.DestroyWindow(self.window)
            if event.detail <= 3 and (item := self._item_at(event)):
                item.choose()
            return False
        if isinstance(event, xproto.MotionNotifyEvent):
            if (item := self._item_at(event)) is self._pointed:
                return True
            self._pointed = item
        self._draw()
        return True

    def _item_at(self, event: Any) -> Item | None:
        inside = 0 <= event.event_x < self._size.width and self._row <= event.event_y < self._size.height
        return self._items[event.event_y // self._row - 1] if inside else None

    def _draw(self) -> None:
        picture = Image.new("RGB", self._size, _PAPER)
        pen = ImageDraw.Draw(picture)
        for row, label in enumerate(self._labels):
            top = row * self._row
            if row and self._items[row - 1] is self._pointed:
                pen.rectangle((0, top, self._size.width, top + self._row - 1), _CHOSEN)
            pen.text((self._row // 2, top + self._row // 2), label, _INK if row else _FAINT, self._font, "lm")
        _paint(self._display, self.window, picture)


def _new_window(display: Display, box: Box, events: int, *, popup: bool) -> int:
    window: int = display.connection.generate_id()
    values = (CW.BackPixel | CW.OverrideRedirect | CW.EventMask, [0, popup, events | EventMask.Exposure])
    display.core.CreateWindow(0, window, display.root, box.x0, box.y0, *box.size, 0, 0, 0, *values)
    name = b"oriel\0Oriel\0"
    display.core.ChangeProperty(0, window, Atom.WM_CLASS, Atom.STRING, 8, len(name), name)
    return window


def _paint(display: Display, window: int, picture: Image.Image) -> None:
    pen, pixels = display.connection.generate_id(), picture.tobytes("raw", "BGRX")
    display.core.CreateGC(pen, window, 0, [])
    display.core.PutImage(xproto.ImageFormat.ZPixmap, window, pen, *picture.size, 0, 0, 0, 24, len(pixels), pixels)
    display.core.FreeGC(pen)
