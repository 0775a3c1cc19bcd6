"""What is the same on every desktop: which monitor or window a user means, and where windows have just been."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.geometry import Box, Size
from oriel.capture.source import SourceUnavailable, Window, joined

LINGER_US = SECOND_US // 2  # A window's pixels may stay on the screen a little after it has gone.


class Monitor(NamedTuple):
    """One of a desktop's monitors."""

    box: Box
    """Its place on the desktop."""
    primary: bool


def numbered(monitors: Sequence[Monitor]) -> list[Monitor]:
    """In the order that `screen:N` counts: the primary first, then left to right."""
    return sorted(monitors, key=lambda monitor: (not monitor.primary, monitor.box))


def choose_monitor(monitors: Sequence[Monitor], number: int) -> Monitor:
    ordered = numbered(monitors)
    if number > len(ordered):
        choices = ", ".join(f"screen:{index} ({monitor.box.size})" for index, monitor in enumerate(ordered, 1))
        raise SourceUnavailable(f"There is no screen:{number}. Plug it in, or use one of: {choices or 'none found'}.")
    return ordered[number - 1]


def choose_window(windows: Mapping[int, Window], wanted: str) -> int:
    """The id of the best match: a whole title, else a program, else part of a title. Of equals, the topmost."""
    words = wanted.casefold()
    ranked = []
    for height, (handle, window) in enumerate(windows.items()):
        title = window.title.casefold()
        is_our_terminal = "oriel" in title and "window:" in title  # Terminals put the running command in their title.
        rank = (title == words, window.program.casefold() == words, words in title and not is_our_terminal)
        if any(rank):
            ranked.append((rank, height, handle))
    if not ranked:
        # Other titles stay out of the message, which is stored and may reach a model.
        raise SourceUnavailable(
            f"No window on show has {wanted!r} in its title. Open or restore it; `oriel doctor` lists the windows."
        )
    return max(ranked)[2]


class RecentWindows:
    """Turns listings of a desktop's windows into the list that `Source.windows` promises for one area of it."""

    def __init__(self, area: Box, size: Size | None = None) -> None:
        """`size` is that of the area in pixels, where the desktop has other units."""
        self._area = area
        self._whole = (size or area.size).box
        self._present: list[Window] = []
        self._expiry_us: dict[Window, int] = {}
        self._stale = False
        self.windows: list[Window] = []

    def see(self, present: list[Window]) -> None:
        if present != self._present:
            gone = set(self._present).difference(present)
            self._expiry_us |= dict.fromkeys(gone, steady_us() + LINGER_US)
            self._present = present
            self._stale = True

    def settle(self, grabbed_us: int) -> Box:
        """Set `windows` for a grab that began at `grabbed_us`, and return the box in which the list has changed."""
        before = self.windows
        if self._stale or self._expiry_us:
            self._expiry_us = {window: end_us for window, end_us in self._expiry_us.items() if end_us > grabbed_us}
            lingering = [window for window in self._expiry_us if window not in self._present]
            placed = (replace(window, box=self._placed(window.box)) for window in lingering + self._present)
            self.windows = [window for window in placed if window.box.area]
            self._stale = False
        differing = set(before).symmetric_difference(self.windows) if before is not self.windows else ()
        return joined(*(window.box for window in differing))

    def _placed(self, box: Box) -> Box:
        return box.mapped(self._area, self._whole).overlap(self._whole)
