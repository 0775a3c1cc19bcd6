"""When to read an X11 source: at its set rate, and at once for the first large paints after stillness.

A flicker is two paints, which would mostly fall between two ticks. A lone paint is only read sooner, at no more cost.
While nothing at all happens, most ticks go by without a read.
"""

import time
from collections.abc import Callable

from oriel.base.clock import SECOND_US, steady_us, to_us
from oriel.base.geometry import Box, Point
from oriel.capture.desktop import LINGER_US
from oriel.capture.source import Pacer
from oriel.capture.x11.display import Display
from oriel.capture.x11.mirror import Mirror
from oriel.capture.x11.pointer import Pointer

LARGE_AREA = 4000  # Less is a typed letter, a caret or a spinner, which can wait for the tick.
FRAME_US = round(SECOND_US / 60)
PAINT_US = to_us(0.004)  # A program may clear and redraw in several requests.
BURST_US = to_us(0.25)
FREE_FRAMES = 2  # Each burst has these. Longer ones share an allowance, or every scroll would cost double.
FIRST_SPARE, MOST_SPARE, SPARE_EVERY_US = 2, 13, 12 * SECOND_US
REST_US = to_us(0.4)  # The longest between two reads of a still screen, which are the recorder's sign of life.
ASLEEP_US = 3 * SECOND_US  # After so long, the pointer too is asked for only at those reads. Drawing ends it at once.
STIRRED_US = LINGER_US + to_us(0.15)  # After news of a window, what is known of it changes with time alone.


class BurstPacer:
    """Paces the reads of a mirror."""

    def __init__(self, fps: float, display: Display, mirror: Mirror, pointer: Pointer) -> None:
        self._pacer, self._period_us = Pacer(fps), round(SECOND_US / fps)
        self._display, self._mirror, self._pointer = display, mirror, pointer
        self._began_us = self._painted_us = steady_us()
        """When the latest burst began, and when the last large paint was read."""
        self._taken = 0
        self._spare = float(FIRST_SPARE)
        self._place: Point | None = None
        self._busy, self._busy_us = True, steady_us()
        self.stir()

    def wait(self, catch_up: Callable[[], object]) -> None:
        """Sleep until the next read is due. `catch_up` takes in the server's events, and shows them to the mirror."""
        if not self._busy:
            catch_up()  # An event that came with a reply is no longer on the connection, to end a wait.
            if self._is_asleep() and self._slept_through():
                return
        for ticks_left in reversed(range(1 if self._busy else max(1, REST_US // self._period_us))):
            if self._period_us > FRAME_US and not self._mirror.polling and self._painted_early(catch_up):
                self._pacer.restart()  # So it takes the place of a tick.
                return
            self._pacer.wait()
            if ticks_left and self._has_news(catch_up):
                return

    def stir(self) -> None:
        """Say that something has happened to a window, so that no tick is skipped for a while."""
        self._busy, self._stirred_us = True, steady_us()

    def note(self, drawn: Box, pointer: Point | None, read_us: int) -> None:
        """Say what the read that began at this time found. One more follows a change, to show that it has stayed."""
        self._busy = bool(drawn.area) or pointer != self._place or read_us - self._stirred_us < STIRRED_US
        self._place = pointer
        if self._busy:
            self._busy_us = read_us
        if drawn.area < LARGE_AREA:
            return
        if self._follows_stillness(read_us):
            self._began_us, self._taken = read_us, 0
        self._spare = min(MOST_SPARE, self._spare + (read_us - self._painted_us) / SPARE_EVERY_US)
        self._painted_us = read_us
        self._taken += 1

    def _has_news(self, catch_up: Callable[[], object]) -> bool:
        if self._display.wait(0):
            catch_up()
        return self._busy or self._mirror.is_behind or self._pointer.place() != self._place

    def _is_asleep(self) -> bool:
        is_calm = not (self._busy or self._mirror.is_behind)
        return is_calm and self._period_us < REST_US and steady_us() - self._busy_us > ASLEEP_US

    def _slept_through(self) -> bool:
        if not self._display.wait(REST_US):
            self._pacer.restart()
            return True
        while self._pacer.left_us() <= 0:
            self._pacer.wait()  # It passes over the ticks that have gone by.
        return False

    def _painted_early(self, catch_up: Callable[[], object]) -> bool:
        peeked_us = 0
        while (left_us := self._pacer.left_us()) > 0:
            if not self._mirror.drawn_on:
                if self._display.wait(left_us):
                    catch_up()
                continue
            now_us = steady_us()
            is_free = self._follows_stillness(now_us) or self._taken < FREE_FRAMES
            if not (is_free or (self._spare >= 1 and now_us - self._began_us < BURST_US)):
                return False
            if (early_us := peeked_us + FRAME_US - now_us) > 0:  # Small drawing may go on and on.
                time.sleep(min(early_us, left_us) / SECOND_US)
                continue
            peeked_us = now_us
            if self._mirror.peek().area >= LARGE_AREA:
                if (pause_us := max(PAINT_US, self._painted_us + FRAME_US - now_us)) >= left_us:
                    return False
                time.sleep(pause_us / SECOND_US)
                self._spare -= not is_free
                return True
            catch_up()
        return False

    def _follows_stillness(self, at_us: int) -> bool:
        return at_us - self._painted_us > self._period_us + FRAME_US
