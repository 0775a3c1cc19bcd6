"""The X pointer: where it is, and its clicks. The server is asked for button presses alone, and never for keys."""

import os
import socket
import struct
import threading
from collections import deque
from contextlib import ExitStack, closing, suppress

import xcffib
from xcffib import record

from oriel.base.clock import steady_us
from oriel.base.desktop import Button, Click
from oriel.base.geometry import Point
from oriel.capture.x11.display import Display

_BUTTON_PRESS = 4
_BUTTONS: dict[int, Button] = {1: "left", 2: "middle", 3: "right"}  # The others are the wheel.
_EVENT = struct.Struct("=BB18xhh8x")  # Its type, the button, and the place on the root.
_POINTER = struct.Struct("=B?14xhh12x")  # The kind of packet, whether the pointer is on this screen, and its place.
_QUERY, _QUERY_POINTER, _REPLY = struct.Struct("=BxHI"), 38, 1
_PATIENCE_S = 60
_REPLY_HEAD = 32
_MOST_CLICKS = 64  # Between two frames.


class Pointer:
    """Its place is asked for once a frame, so moving it costs nothing. Clicks come on a connection of their own."""

    def __init__(self, display: Display) -> None:
        self._clicks: deque[Click] = deque(maxlen=_MOST_CLICKS)
        with ExitStack() as opened:
            self._asking = _line_to(opened.enter_context(closing(Display())), opened)
            self._asking.settimeout(_PATIENCE_S)
            self._query = _QUERY.pack(_QUERY_POINTER, _QUERY.size // 4, display.root)
            if display.extension("RECORD"):
                self._listen(opened)
            self._opened = opened.pop_all()

    def place(self) -> Point | None:
        """Asked on a bare socket: through xcffib, this alone would add a sixth to the cost of a still screen."""
        try:
            self._asking.sendall(self._query)
            kind = None
            while kind != _REPLY:  # Every client is told of a new keyboard layout.
                kind, here, x, y = _POINTER.unpack(self._asking.recv(_POINTER.size))
        except (OSError, struct.error):
            raise xcffib.XcffibException("The X server has gone.") from None
        return Point(x, y) if here else None

    def clicks(self) -> list[Click]:
        """Those since the last call."""
        return [self._clicks.popleft() for _ in range(len(self._clicks))]

    def close(self) -> None:
        self._opened.close()

    def _listen(self, opened: ExitStack) -> None:
        feed = Display()
        opened.callback(feed.close)
        requests, context = feed.extension("RECORD"), feed.connection.generate_id()
        none, no_extension = (0, 0), ((0, 0), (0, 0))
        presses = record.Range.synthetic(
            none, none, no_extension, no_extension, none, (_BUTTON_PRESS, _BUTTON_PRESS), none, False, False
        )
        requests.CreateContextChecked(context, 0, 1, 1, [record.CS.AllClients], [presses]).check()
        replies = requests.EnableContext(context).sequence
        feed.connection.wait_for_reply(replies)  # The first says that it has begun.
        line = _line_to(feed, opened)
        thread = threading.Thread(target=self._receive, args=[feed, replies], name="oriel clicks", daemon=True)
        thread.start()
        opened.callback(thread.join)
        opened.callback(_hang_up, line)

    def _receive(self, feed: Display, replies: int) -> None:
        with suppress(xcffib.XcffibException):  # Until either end hangs up.
            while True:
                reply = feed.connection.wait_for_reply(replies)
                for kind, button, x, y in _EVENT.iter_unpack(memoryview(reply.buf)[_REPLY_HEAD:]):
                    if kind == _BUTTON_PRESS and button in _BUTTONS:
                        self._clicks.append(Click(steady_us(), x, y, _BUTTONS[button]))


def _line_to(display: Display, opened: ExitStack) -> socket.socket:
    return opened.enter_context(socket.socket(fileno=os.dup(display.connection.get_file_descriptor())))


def _hang_up(line: socket.socket) -> None:
    """This wakes the thread that waits on it, even if the server is stuck."""
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
