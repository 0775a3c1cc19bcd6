"""What is recorded of a desktop beside its pixels: its windows, the pointer and clicks. Never keys."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from oriel.base.geometry import Box, Point, Size

Button = Literal["left", "middle", "right"]


class Click(NamedTuple):
    """A mouse button going down."""

    at_us: int
    """On the steady clock until it is stored, and then in session time."""
    x: int
    y: int
    button: Button

    @property
    def point(self) -> Point:
        return Point(self.x, self.y)


class VisibleWindow(NamedTuple):
    """A window in a frame. One that the user hides has only its box."""

    title: str
    program: str
    box: Box

    @property
    def label(self) -> str:
        """Its title, with its program unless the title says that already."""
        if not self.title or self.program.casefold() in self.title.casefold():
            return self.title or self.program
        return f"{self.title} ({self.program})"


@dataclass(frozen=True)
class Layout:
    """Where a frame is on its desktop, and the windows in it."""

    area: Box
    """In the units that the system takes for a click: points on macOS, and pixels elsewhere."""
    size: Size
    """Of the frame."""
    windows: tuple[VisibleWindow, ...]
    """Top to bottom."""
    front: VisibleWindow | None
    """The window with the focus or, if that is not in this frame, the topmost."""
    focused: bool
    """Whether the front window has the focus."""
    covered: bool
    """Of a single window's frame: another window lies over it on the desktop."""

    @property
    def scale(self) -> float:
        """Desktop units to a source pixel."""
        return max(self.area.size) / max(self.size)

    def window_at(self, box: Box) -> VisibleWindow | None:
        """The one on top at the box's centre, if it has half the box. For most of the frame, the front one."""
        if 2 * box.area > self.size.area:
            return self.front
        window = next((window for window in self.windows if window.box.holds(box.centre)), None)
        return window if window and 2 * window.box.overlap(box).area >= box.area else None

    def window_named(self, words: str) -> VisibleWindow | None:
        """A whole title, else a program, else part of either. Of equals, the topmost."""
        words = words.casefold()

        def match(window: VisibleWindow) -> tuple[bool, ...]:
            return window.title.casefold() == words, window.program.casefold() == words

        return max((each for each in self.windows if words in each.label.casefold()), key=match, default=None)


class DesktopState(NamedTuple):
    """A desktop at one time, in source pixels."""

    layout: Layout
    pointer: Point | None
    """None while it is outside the frame, or over something hidden."""
    clicks: tuple[Click, ...] = ()
    """Since the state before."""
