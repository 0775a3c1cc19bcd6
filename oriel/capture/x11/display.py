"""A connection to the X server, and what it says about monitors and properties."""

import os
import select
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import xcffib
from xcffib import composite, damage, randr, record, shm, xfixes, xproto

from oriel.base.geometry import Box, Size
from oriel.capture.desktop import Monitor
from oriel.capture.source import SourceUnavailable
from oriel.picture.planes import Pixels

ALL_PLANES = 0xFFFFFFFF
_EXTENSIONS = {
    "Composite": (composite.key, (0, 4)),
    "DAMAGE": (damage.key, (1, 1)),
    "MIT-SHM": (shm.key, ()),
    "RANDR": (randr.key, (1, 5)),
    "RECORD": (record.key, (1, 13)),
    "XFIXES": (xfixes.key, (2, 0)),
}


class Display:
    """A connection to the X server that DISPLAY names."""

    def __init__(self) -> None:
        self.name = os.environ["DISPLAY"]
        try:
            self.connection: Any = xcffib.connect(self.name)
        except xcffib.XcffibException:
            raise SourceUnavailable(
                f"Cannot connect to the X display {self.name}. Check that it is running, and that DISPLAY and "
                "XAUTHORITY are those of your desktop session; on Wayland, DISPLAY may be left unset."
            ) from None
        self.core = self.connection.core
        self.root: int = self.connection.setup.roots[self.connection.pref_screen].root
        self._atoms: dict[str, int] = {}

    def extension(self, name: str) -> Any:
        """The extension's requests, or None if the server lacks it."""
        if not self._has(name):
            return None
        key, version = _EXTENSIONS[name]
        requests = self.connection(key)
        requests.QueryVersion(*version).reply()
        return requests

    def is_xwayland(self) -> bool:
        """Whether this server shows a Wayland desktop only its X programs, so that its screen would record as black."""
        requests = self.extension("RANDR")
        found = requests.GetMonitors(self.root, False).reply().monitors if requests else []
        # Before 23.1 it had no extension of its own, but gave its name to its monitors.
        names = (self.core.GetAtomName(monitor.name).reply().name.raw for monitor in found)
        return self._has("XWAYLAND") or any(name.startswith(b"XWAYLAND") for name in names)

    def monitors(self) -> list[Monitor]:
        requests = self.extension("RANDR")
        found = requests.GetMonitors(self.root, True).reply().monitors if requests else []
        whole = self.box_of(self.root)
        monitors = [
            Monitor(Box.at(each.x, each.y, Size(each.width, each.height)).overlap(whole), bool(each.primary))
            for each in found
        ]
        return [monitor for monitor in monitors if monitor.box.area] or [Monitor(whole, primary=True)]

    def box_of(self, window: int) -> Box:
        """The window's place in its parent, with its border."""
        return outer_box(self.core.GetGeometry(window).reply())

    def place_of(self, window: int) -> Box:
        """The window's place on the screen, without its border."""
        shape = self.core.GetGeometry(window).reply()
        corner = self.core.TranslateCoordinates(window, self.root, 0, 0).reply()
        return Box.at(corner.dst_x, corner.dst_y, Size(shape.width, shape.height))

    def pixels(self, drawable: int, box: Box) -> Pixels:
        """BGRA rows, sent over the connection."""
        asked = self.core.GetImage(xproto.ImageFormat.ZPixmap, drawable, box.x0, box.y0, *box.size, ALL_PLANES)
        reply = self.connection.wait_for_reply(asked.sequence)  # `reply()` would make a list of ints.
        return np.frombuffer(bytes(memoryview(reply.buf)[32:]), np.uint8).reshape(box.size.height, box.size.width, 4)

    def has_compositor(self) -> bool:
        selection = self.atom(f"_NET_WM_CM_S{self.connection.pref_screen}")
        return bool(self.core.GetSelectionOwner(selection).reply().owner)

    def lineage(self, window: int) -> list[int]:
        """The window and its ancestors, ending with a child of the root."""
        lineage = [window]
        while (parent := self.core.QueryTree(lineage[-1]).reply().parent) not in (self.root, 0):
            lineage.append(parent)
        return lineage

    def atom(self, name: str) -> int:
        if name not in self._atoms:
            self._atoms[name] = self.core.InternAtom(False, len(name), name).reply().atom
        return self._atoms[name]

    def properties(self, window: int, *names: str) -> list[bytes]:
        """The values of a window's properties, in one round trip; empty where it has none."""
        atoms = [self.atom(name) for name in names]
        asked = [self.core.GetProperty(False, window, atom, xproto.Atom.Any, 0, 1024) for atom in atoms]
        try:
            return [asked.pop(0).reply().value.raw for _ in names]
        finally:
            for unread in asked:
                unread.discard_reply()

    def listen(self, window: int, mask: int) -> None:
        self.core.ChangeWindowAttributesChecked(window, xproto.CW.EventMask, [mask]).check()

    def events(self) -> list[Any]:
        """The events that have arrived, which include all from before the last reply."""
        return list(iter(self.connection.poll_for_event, None))

    def wait(self, longest_us: int) -> bool:
        """Sleep until the server sends something, and say whether it has."""
        poll = select.poll()
        poll.register(self.connection.get_file_descriptor(), select.POLLIN)
        return bool(poll.poll(longest_us / 1000))

    @contextmanager
    def failures_named(self) -> Iterator[None]:
        try:
            yield
        except xcffib.Error as error:
            raise SourceUnavailable(
                f"The X display {self.name} refused a capture ({type(error).__name__}); what was being recorded has "
                "changed size or closed."
            ) from None
        except xcffib.XcffibException:
            raise SourceUnavailable(f"The X display {self.name} has closed. Start it again.") from None

    def close(self) -> None:
        self.connection.disconnect()

    def _has(self, extension: str) -> bool:
        return bool(self.core.QueryExtension(len(extension), extension).reply().present)


def outer_box(geometry: Any) -> Box:
    border = 2 * geometry.border_width
    return Box.at(geometry.x, geometry.y, Size(geometry.width + border, geometry.height + border))
