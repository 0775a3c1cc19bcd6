"""When to read an X11 source: at its set rate, and at once for the first large paints after stillness.

A flicker is two paints, which would mostly fall between two ticks. A lone paint is only read sooner, at no more cost.
"""

import time
from collections.abc import Callable

from oriel.base.clock import SECOND_US, steady_us, to_us
from oriel.base.geometry import Box
from oriel.capture.source import Pacer
from oriel.capture.x11.display import Display
from oriel.capture.x11.mirror import Mirror

LARGE_AREA = 4000  # Less is a typed letter, a caret or a spinner, which can wait for the tick.
FRAME_US = round(SECOND_US / 60)
PAINT_US = to_us(0.004)  # A program may clear and redraw in several requests.
BURST_US = to_us(0.25)
FREE_FRAMES = 2  # Each burst has these. Longer ones share an allowance, or every scroll would cost double.
FIRST_SPARE, MOST_SPARE, SPARE_EVERY_US = 2, 13, 12 * SECOND_US


class BurstPacer:
    """Paces the reads of a mirror."""

    def __init__(self, fps: float, display: Display, mirror: Mirror) -> None:
        self._pacer, self._period_us = Pacer(fps), round(SECOND_US / fps)
        self._display, self._mirror = display, mirror
        self._began_us = self._painted_us = steady_us()
        """When the latest burst began, and when the last large paint was read."""
        self._taken = 0
        self._spare = float(FIRST_SPARE)

    def wait(self, catch_up: Callable[[], object]) -> None:
        """Sleep until the next read is due. `catch_up` takes in the server's events, and shows them to the mirror."""
        if self._period_us > FRAME_US and not self._mirror.polling and self._painted_early(catch_up):
            self._pacer.restart()  # So it takes the place of a tick.
        else:
            self._pacer.wait()

    def note(self, drawn: Box, read_us: int) -> None:
        """Say what the read that began at this time found drawn on."""
        if drawn.area < LARGE_AREA:
            return
        if self._follows_stillness(read_us):
            self._began_us, self._taken = read_us, 0
        self._spare = min(MOST_SPARE, self._spare + (read_us - self._painted_us) / SPARE_EVERY_US)
        self._painted_us = read_us
        self._taken += 1

    def _painted_early(self, catch_up: Callable[[], object]) -> bool:
        while (left_us := self._pacer.left_us()) > 0:
            if not self._mirror.drawn_on:
                if self._display.wait(left_us):
                    catch_up()
                continue
            now_us = steady_us()
            is_free = self._follows_stillness(now_us) or self._taken < FREE_FRAMES
            if not (is_free or (self._spare >= 1 and now_us - self._began_us < BURST_US)):
                return False
            if self._mirror.peek().area >= LARGE_AREA:
                if (pause_us := max(PAINT_US, self._painted_us + FRAME_US - now_us)) >= left_us:
                    return False
                time.sleep(pause_us / SECOND_US)
                self._spare -= not is_free
                return True
            time.sleep(min(FRAME_US, left_us) / SECOND_US)
            catch_up()
        return False

    def _follows_stillness(self, at_us: int) -> bool:
        return at_us - self._painted_us > self._period_us + FRAME_US
