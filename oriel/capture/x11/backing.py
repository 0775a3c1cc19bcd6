"""A window's own pixels, which the X server keeps only while someone asks it to draw the window off screen."""

import time
from collections.abc import Callable, Sequence

import numpy as np
from xcffib import composite

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.geometry import Box
from oriel.capture.source import SourceUnavailable
from oriel.capture.x11.display import Display
from oriel.picture.planes import Pixels

REDRAW_US = SECOND_US // 2


class Backing:
    """The pixmap that a window is drawn to, until it is released or the connection closes.

    With no compositor it starts as a copy of the screen, and so shows what covers the window until that redraws.
    """

    def __init__(self, display: Display, window: int) -> None:
        self._display, self._window = display, window
        self._requests = display.extension("Composite")
        if not self._requests:
            raise SourceUnavailable(
                f"The X display {display.name} lacks Composite, which recording a window needs. Use `screen`."
            )
        self.area = display.place_of(window)
        border = display.core.GetGeometry(window).reply().border_width
        self.inside = Box.at(border, border, self.area.size)
        """Where `area`, the window's place on the screen, is in the pixmap."""
        self.pixmap: int = display.connection.generate_id()
        self._requests.RedirectWindowChecked(window, composite.Redirect.Automatic).check()
        self._requests.NameWindowPixmapChecked(window, self.pixmap).check()
        self._redrawn_by_us = steady_us() + REDRAW_US

    def pixels(self, box: Box) -> Pixels:
        """What the window has at that place on the screen."""
        return self._display.pixels(self.pixmap, box.mapped(self.area, self.inside))

    def shows_none_of(self, covers: Sequence[Box]) -> bool:
        """Whether the window has drawn itself under the windows at these places. It is given a moment to."""
        shown = self.area.overlap(self._display.box_of(self._display.root))
        return all(self._comes_true(self._is_own, part) for box in covers if (part := box.overlap(shown)).area)

    def wait_for_drawing(self, box: Box) -> None:
        """Give the window a moment to put more than its background at a covered place."""
        self._comes_true(lambda part: not _is_plain(self.pixels(part)) and self._is_own(part), box)

    def release(self) -> None:
        # The window may be gone, and an unchecked request would leave its error among the events.
        self._requests.UnredirectWindowChecked(self._window, composite.Redirect.Automatic).discard_reply()
        self._display.core.FreePixmapChecked(self.pixmap).check()

    def _is_own(self, box: Box) -> bool:
        box = box.overlap(self._display.box_of(self._display.root))
        if not box.area:
            return True
        own = self.pixels(box)[..., :3]
        return _is_plain(own) or not np.array_equal(own, self._display.pixels(self._display.root, box)[..., :3])

    def _comes_true(self, test: Callable[[Box], bool], box: Box) -> bool:
        if self._display.has_compositor():  # Then every window has always had all its pixels.
            return True
        while not test(box):
            if steady_us() > self._redrawn_by_us:
                return False
            time.sleep(0.01)
        return True


def _is_plain(pixels: Pixels) -> bool:
    return bool((pixels == pixels[0, 0]).all())
