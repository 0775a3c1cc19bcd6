"""What is the same on every desktop: which monitor or window a user means, and where windows have just been."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.desktop import Click
from oriel.base.geometry import Box, Point, Size
from oriel.capture.source import Listed, SourceUnavailable, Window, joined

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


class WindowChoice:
    """Which window a `window:` source means. It outlasts the source, so that a reopening finds the same one."""

    def __init__(self) -> None:
        self._chosen: Window | None = None
        self._passed_over: set[tuple[int, int]] = set()

    def find(self, wanted: str, windows: Sequence[Listed]) -> int:
        """The id of the window chosen before or, once that has closed, of the best match in the same program.

        `windows` are all that exist, bottom to top.
        """
        chosen = self._chosen
        same = [each for each in windows if chosen and _identity(each.window) == _identity(chosen)]
        found = same[0] if same else self._best(wanted, windows)
        if not same:
            self._chosen = found.window
            self._passed_over = {(each.window.id, each.window.process) for each in windows if each is not found}
        if not found.shown:
            raise hidden_window(wanted)
        return found.window.id

    def _best(self, wanted: str, windows: Sequence[Listed]) -> Listed:
        """A whole title, else a program, else part of a title. Of equals, one on show, and then the topmost."""
        words = wanted.casefold()
        ranked = []
        for height, each in enumerate(windows):
            title, program = each.window.title.casefold(), each.window.program.casefold()
            is_our_terminal = "oriel" in title and "window:" in title  # Terminals show the running command.
            match = (title == words, program == words, words in title and not is_our_terminal)
            if any(match) and each.ordinary and title and self._may_follow(each.window, exact=any(match[:2])):
                ranked.append((match, words in program, title.startswith(words), each.shown, height))
        # Other titles stay out of these messages, which are stored and may reach a model.
        if not ranked and self._chosen:
            raise SourceUnavailable(
                f"The window {wanted!r} was closed. Open it again; for another program's, start a new recording."
            )
        if not ranked:
            raise SourceUnavailable(
                f"No window on show has {wanted!r} in its title. Open or restore it; `oriel doctor --names` "
                "lists the windows."
            )
        return windows[max(ranked)[-1]]

    def _may_follow(self, window: Window, *, exact: bool) -> bool:
        """One browser may show both the game and the mail, so a loose match must also be a new window."""
        if not self._chosen:
            return True
        is_new = (window.id, window.process) not in self._passed_over
        return window.program == self._chosen.program and (exact or (is_new and bool(window.program)))


def _identity(window: Window) -> tuple[int, int, str]:
    """A closed window's id may be given to another."""
    return window.id, window.process, window.program


@lru_cache(maxsize=1024)
def executable_name(handle: int, process: int) -> str:
    """That of a window's process. Remembered by the window too, since process ids are soon reused."""
    import psutil

    with suppress(psutil.Error, OSError):
        return psutil.Process(process).name()
    return ""


def hidden_window(wanted: str) -> SourceUnavailable:
    return SourceUnavailable(f"The window {wanted!r} was closed or hidden. Open or restore it.")


def outside(clicks: Sequence[Click], covers: Sequence[Box]) -> list[Click]:
    """Those that missed the windows which lay over a recorded one before them. A click may close what it hits."""
    return [click for click in clicks if not any(box.holds(Point(click.x, click.y)) for box in covers)]


class RecentWindows:
    """Turns listings of a desktop's windows into the list that `Source.windows` promises for one area of it."""

    def __init__(self, area: Box, size: Size | None = None) -> None:
        """`size` is that of the area in pixels, where the desktop has other units."""
        self._area = area
        self._whole = (size or area.size).box
        self._present: list[Window] = []
        self._drawn = self._present
        """Those that were present when the picture was last redrawn."""
        self._expiry_us: dict[Window, int] = {}
        self._stale = False
        self.windows: list[Window] = []

    def see(self, present: list[Window]) -> None:
        if present != self._present:
            gone = set(self._present).difference(present)
            self._expiry_us |= dict.fromkeys(gone, steady_us() + LINGER_US)
            self._present = present
            self._stale = True

    def settle(self, grabbed_us: int, *, redrawn: bool = True) -> Box:
        """Set `windows` for a grab that began at `grabbed_us`, and return the box in which the list has changed.

        A grab that is not `redrawn` repeats an old frame, which still shows the windows that have gone since.
        """
        before = self.windows
        if redrawn and self._drawn is not self._present:
            self._drawn, self._stale = self._present, True
        if self._stale or self._expiry_us:
            self._expiry_us = {window: end_us for window, end_us in self._expiry_us.items() if end_us > grabbed_us}
            present = set(self._present)
            lingering = [window for window in dict.fromkeys([*self._expiry_us, *self._drawn]) if window not in present]
            placed = (replace(window, box=self._placed(window.box)) for window in lingering + self._present)
            self.windows = [window for window in placed if window.box.area]
            self._stale = False
        differing = set(before).symmetric_difference(self.windows) if before is not self.windows else ()
        return joined(*(window.box for window in differing))

    def _placed(self, box: Box) -> Box:
        return box.mapped(self._area, self._whole).overlap(self._whole)
