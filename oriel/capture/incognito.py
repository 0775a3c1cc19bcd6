"""Telling Chromium's incognito windows by the hat and glasses in their toolbar.

Once a page has loaded, nothing else tells them apart on every system: the title and the X properties are an ordinary
window's, and the accessible name is not published on Linux unless accessibility was on when the browser started.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from oriel.base.clock import SECOND_US, steady_us
from oriel.picture.planes import Pixels

TOOLBAR_ROWS = 300  # Of a window's top, enough for a screen scaled to 300%.
WATCH_US = 2 * SECOND_US  # A toolbar is not drawn all at once.
BLANK_US = 15 * SECOND_US  # How long a new window may take to draw anything.

# The badge is measured in its own units, which are pixels at 100%.
_WIDTH, _HEIGHT = 14, 13
_LOWEST = 90  # Further down are the bookmarks and the page.
_INK = 120  # The badge is light on dark in every theme.
_LIKENESS = 0.75
_DARK, _BAR_ROWS = 80, 30
_FINE = 16


@dataclass
class _Watch:
    area: int
    until_us: int
    top: Pixels | None = None
    """What was last looked at, once anything has been drawn."""
    first: bool = True


class Toolbars:
    """Looks at each browser window's toolbar for its first seconds, after which the window costs nothing.

    A window is watched again when it changes size: it has no badge in full screen, or at its very narrowest.
    """

    def __init__(self) -> None:
        self._watches: dict[int, _Watch] = {}
        self.dark: dict[int, bool] = {}
        """Whether each window that has been seen has a dark top, as every incognito window does."""

    def is_due(self, handle: int, area: int) -> bool:
        watch = self._watches.get(handle)
        if watch is None or area != watch.area:
            watch = self._watches[handle] = _Watch(area, steady_us() + BLANK_US, first=not watch or watch.first)
        if steady_us() < watch.until_us:
            return True
        watch.top, watch.first = None, False
        return False

    def unexamined(self) -> frozenset[int]:
        """The windows whose first watch is not over."""
        now_us = steady_us()
        return frozenset(handle for handle, watch in self._watches.items() if watch.first and now_us < watch.until_us)

    def is_incognito(self, handle: int, pixels: Pixels) -> bool:
        """Look at the BGRA pixels of a window that is due, or at least their first `TOOLBAR_ROWS` rows."""
        watch, top = self._watches[handle], pixels[:TOOLBAR_ROWS]
        if not top.size or (watch.top is not None and np.array_equal(top, watch.top)):
            return False
        grey = cv2.cvtColor(top, cv2.COLOR_BGRA2GRAY)
        if grey.min() == grey.max():
            return False
        if watch.top is None:
            watch.until_us = steady_us() + WATCH_US
        watch.top = top.copy()
        self.dark[handle] = bool(np.median(grey[:_BAR_ROWS]) < _DARK)
        return badge_likeness(np.asarray(grey)) >= _LIKENESS

    def forget(self, handle: int) -> None:
        """Take the next window with this id for a new one."""
        self._watches.pop(handle, None)
        self.dark.pop(handle, None)


def badge_likeness(grey: Pixels) -> float:
    """The best correlation with the badge, at any scale, of a light shape that has the hat's proportions."""
    _, _, shapes, _ = cv2.connectedComponentsWithStats((grey > _INK).view(np.uint8))
    best = 0.0
    for x, y, width, height, _ in shapes[1:].tolist():
        scale = width / _WIDTH
        if 0.8 <= scale <= 4.2 and 1.4 <= width / height <= 2.8 and y <= _LOWEST * scale:
            margin = round(2 * scale)
            around = grey[max(0, y - margin) : y + width + margin, max(0, x - margin) : x + width + margin]
            doubled = cv2.resize(around, None, fx=2 / scale, fy=2 / scale, interpolation=cv2.INTER_AREA)
            if min(doubled.shape) >= 2 * _WIDTH:
                scores = (cv2.matchTemplate(_soft(doubled), each, cv2.TM_CCOEFF_NORMED).max() for each in _badges())
                best = max(best, *map(float, scores))
    return best


@cache
def _badges() -> list[Pixels]:
    """A sketch of a hat over glasses at twice the badge's size: with the hat in outline, and filled as it once was."""

    def points(*corners: tuple[float, float]) -> Pixels:
        return np.asarray(np.array(corners) * _FINE, np.int32)

    sketch = np.zeros((_HEIGHT * _FINE, _WIDTH * _FINE), np.uint8)
    crown, pen = points((3, 6), (4.6, 0.8), (9.4, 0.8), (11, 6)), round(1.4 * _FINE)
    cv2.polylines(sketch, [crown, points((0, 6.3), (14, 6.3)), points((6, 10.2), (8, 10.2))], False, 255, pen)
    for centre in points((3.6, 10.5), (10.4, 10.5)).tolist():
        cv2.circle(sketch, centre, round(1.9 * _FINE), 255, pen)
    sketches = (sketch, cv2.fillPoly(sketch.copy(), [crown], 255))
    return [_soft(cv2.resize(each, (2 * _WIDTH, 2 * _HEIGHT), interpolation=cv2.INTER_AREA)) for each in sketches]


def _soft(grey: cv2.typing.MatLike) -> Pixels:
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), 1))
