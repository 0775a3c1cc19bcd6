"""What the recorder needs from every live source, and the steady schedule that sources keep."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple, Protocol

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.desktop import Click
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Point
from oriel.capture.spec import SourceKind as SourceKind
from oriel.picture.payload import FramePayload
from oriel.picture.planes import Picture, Pixels

NO_DAMAGE = Box(0, 0, 0, 0)


class SourceUnavailable(OrielError):
    """The source is absent or has dropped, and may come back. The message names the cause, and no password."""


class SourceDeclined(SourceUnavailable):
    """The user said no in the system's dialog. Opening the source again would only ask again."""


@dataclass(frozen=True)
class Window:
    """A visible window, with its place in the source's pixels."""

    title: str
    program: str
    box: Box
    id: int = field(default=0, compare=False)
    """The system's number for it, which outlasts a change of title."""
    process: int = field(default=0, compare=False)
    """Its program's process id, if known."""
    private: bool = False
    """Whether it is known to be a browser's private window, whatever its title is now."""


class Listed(NamedTuple):
    """A window as its desktop lists it."""

    window: Window
    ordinary: bool
    """Whether a user would call it a window, unlike a menu, a tip, a bar or one that its program has put away."""
    owner: int = 0
    shown: bool = True
    """It is not while minimised or on another workspace."""


class DesktopReading(NamedTuple):
    """What a desktop tells of itself just after a grab, in its own units. Nothing private has been taken out yet."""

    area: Box
    """What the grab shows."""
    windows: Sequence[Listed]
    """Those that it may show, bottom to top."""
    active: int
    """The id of the window with the focus, or 0."""
    unexamined: frozenset[int]
    """The ids of new browser windows, which may yet turn out to be private."""
    pointer: Point | None
    clicks: Sequence[Click]
    """Since the last grab."""
    covers: Sequence[Box] = ()
    """For a grab of one window, the others that lie over it."""


@dataclass(frozen=True)
class Grab:
    """What a source shows now."""

    pixels: Pixels | Picture
    """BGRA rows, exact, read-only and valid until the next read; or a decoded picture, with sensor or codec noise."""
    damage: Box | None = None
    """If known, a box outside which nothing has changed since the last grab. Its area is 0 on a still screen."""
    payload: FramePayload | None = None
    """What the pixels are drawn from, if that is to be recorded too."""
    desktop: DesktopReading | None = None
    parts: Sequence[Box] = ()
    """If known, a few boxes inside `damage` that hold all of its changes, so that what lies between is not compared."""


class Source(Protocol):
    """An open source. The one thread that opened it also reads and closes it."""

    def read(self) -> Grab | None:
        """Block until the next frame is due and return it, at the asked rate or slower; None when a file has ended.

        A source that is alive returns at least once a second (or a frame, below 1 fps), even if its picture is still.

        Raises:
            SourceUnavailable: the source has dropped, and has to be opened again.
        """

    def windows(self) -> list[Window] | None:
        """The windows that may show in the last grab, bottom to top; None where they cannot be listed.

        A window that has just moved, closed or changed its title is also listed as it was, and a pop-up also under
        its owner's name. So an entry is no proof that what lies under it is hidden. Whenever the list changes, the
        grab's damage covers the difference.
        """

    def close(self) -> None: ...


class Exclusion(Protocol):
    """What the user excludes just now, as far as a source can act on it. The recorder blacks out the rest."""

    def check_unlisted(self) -> None:
        """Raise `SourceUnavailable` unless a screen may be recorded without a list of its windows."""

    def excludes_program(self, program: str) -> bool: ...


def joined(*boxes: Box) -> Box:
    """The smallest box around all that these boxes cover."""
    covering = [box for box in boxes if box.area]
    return reduce(Box.union, covering) if covering else NO_DAMAGE


class Pacer:
    """Ticks on a fixed grid, so it never drifts. Ticks that a slow caller misses are skipped, not made up."""

    def __init__(self, fps: float) -> None:
        self._period_us = SECOND_US / fps
        self._start_us: int | None = None
        self._tick = 0

    def restart(self) -> None:
        """Count this moment as the first tick."""
        self._start_us, self._tick = steady_us(), 1

    def left_us(self) -> int:
        """How long it is until the next tick."""
        return 0 if self._start_us is None else round(self._start_us + self._tick * self._period_us) - steady_us()

    def wait(self) -> float:
        """Sleep until the next tick, and return its time in seconds since the first."""
        if self._start_us is None:
            self._start_us = steady_us()
        early = self._tick - (steady_us() - self._start_us) / self._period_us
        if early > 0:
            time.sleep(early * self._period_us / SECOND_US)
        tick = self._tick + max(0, math.floor(0.5 - early))
        self._tick = tick + 1
        return tick * self._period_us / SECOND_US
