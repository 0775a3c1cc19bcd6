"""What may be stored of a desktop: only what its frame shows, once masks and excluded windows are black."""

from collections.abc import Sequence
from functools import lru_cache

from oriel.base.credentials import redacted
from oriel.base.desktop import DesktopState, Layout, VisibleWindow
from oriel.base.geometry import Box, Point, Size
from oriel.capture.source import DesktopReading, Window
from oriel.record.privacy import Privacy

TITLE_BAR = 80  # In desktop units; enough for a row of tabs at 200%.
SLIVER = 0.1  # With less of itself on a monitor, such as its border, a window is not in front there.
LONGEST_NAME = 300
MOST_WINDOWS = 32


class DesktopFilter:
    """Turns one source's readings into source pixels, less what is private. What has not changed costs nothing."""

    def __init__(self) -> None:
        self._grounds: object = None
        self._pointer: Point | None = None
        self._state: DesktopState | None = None

    def state(self, reading: DesktopReading, size: Size, hidden: Sequence[Box], privacy: Privacy) -> DesktopState:
        """`hidden` is all that is black in the frame."""
        area, windows, active, unexamined, pointer, clicks, covers = reading
        grounds, state = (area, windows, active, unexamined, covers, size, hidden, privacy), self._state
        if not state or grounds != self._grounds:
            state = DesktopState(_layout(reading, size, hidden, privacy), _shown(pointer, reading, size, hidden))
        elif pointer != self._pointer:
            state = DesktopState(state.layout, _shown(pointer, reading, size, hidden))
        self._grounds, self._pointer, self._state = grounds, pointer, state
        if not clicks:
            return state
        placed = ((click, _shown(Point(click.x, click.y), reading, size, hidden)) for click in clicks)
        return state._replace(clicks=tuple(click._replace(x=point.x, y=point.y) for click, point in placed if point))


def _shown(place: Point | None, reading: DesktopReading, size: Size, hidden: Sequence[Box]) -> Point | None:
    """The source pixel at the middle of a place on the desktop, if the frame shows it."""
    area = reading.area
    if not place or not area.holds(place) or any(box.holds(place) for box in reading.covers):
        return None
    x, y = (int((place[axis] + 0.5 - area[axis]) * size[axis] / (area[axis + 2] - area[axis])) for axis in (0, 1))
    point = Point(x, y)
    return None if any(box.holds(point) for box in hidden) else point


def _layout(reading: DesktopReading, size: Size, hidden: Sequence[Box], privacy: Privacy) -> Layout:
    masks, bar = privacy.masked(size), round(TITLE_BAR * size.height / reading.area.size.height)
    above: list[Box] = []
    windows: list[VisibleWindow] = []
    topmost = active = None
    for window, ordinary, *_ in reversed(reading.windows):
        whole = window.box.mapped(reading.area, size.box)
        box = whole.overlap(size.box)
        if len(windows) == MOST_WINDOWS or not _shows(box, [*above, *masks]):
            continue
        if privacy.excludes(window) or window.id in reading.unexamined or not _shows(box, [*above, *hidden]):
            seen = VisibleWindow("", "", box)
        else:
            title_bar = box._replace(y1=min(box.y1, box.y0 + bar))
            seen = _named(window, box, with_title=not any(mask.overlap(title_bar).area for mask in masks))
        windows.append(seen)
        if ordinary:
            above.append(box)
        if box.area >= SLIVER * min(whole.area, size.area):
            topmost = topmost or (seen if ordinary else None)
            active = seen if window.id == reading.active else active
    covered = any(box.overlap(reading.area).area for box in reading.covers)
    return Layout(reading.area, size, tuple(windows), active or topmost, bool(active), covered)


def _named(window: Window, box: Box, *, with_title: bool) -> VisibleWindow:
    return VisibleWindow(_stored(window.title) if with_title else "", _stored(window.program), box)


@lru_cache(maxsize=256)
def _stored(name: str) -> str:
    """Cut only after credentials have gone, since part of one would not be known for what it is."""
    return " ".join(redacted(name.encode(errors="replace").decode()).split())[:LONGEST_NAME]


def _shows(box: Box, covers: Sequence[Box]) -> bool:
    parts = [box] if box.area else []
    for cover in covers:
        parts = [rest for part in parts for rest in part.without(cover)]
    return bool(parts)
