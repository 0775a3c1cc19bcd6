"""Sources with a rate of their own. A thread takes every frame as it comes, and a read takes only the newest."""

import threading
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass

from oriel.base.clock import steady_us, to_us
from oriel.capture.source import NO_DAMAGE, Grab, Pacer, SourceUnavailable, Window

OPENING_S = 15.0  # A stream shows nothing before its next keyframe, which can be 10 s away.
STALL_S = 5.0
_CURRENT_S = 1.0
_STILL_S = 0.5

Arrival = Callable[[], Grab | None]
"""Converts a frame, or gives None if it is damaged. Frames that nobody reads are never converted."""
Arrivals = Generator[Arrival, None, None]


@dataclass(frozen=True)
class Intake:
    """The input that a `Feed` reads."""

    arrivals: Callable[[threading.Event], Arrivals]
    """Opens the input and yields until it ends or the event is set. Runs, with its clean-up, on the feed's thread."""
    silence: str
    """What to tell the user when no frame comes."""
    is_screen: bool = False
    """A screen sends nothing while it is still, and has windows that a feed cannot list."""
    opening_s: float | None = None
    """How long its first frame may take, if not as long as usual."""


class Feed:
    """A source that gives the newest frame of a camera, a stream or a screen cast."""

    def __init__(self, intake: Intake, fps: float) -> None:
        self._intake = intake
        self._pacer = Pacer(fps)
        self._news = threading.Condition()
        self._newest: Arrival | None = None
        self._arrived_us = 0
        self._last: Grab | None = None
        self._ended = False
        self._failure: Exception | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._pump, name="oriel-feed", daemon=True)
        self._thread.start()
        with self._news:
            self._news.wait_for(lambda: self._newest or self._ended, intake.opening_s or OPENING_S)
        if not self._newest:
            self.close()
            raise self._failure or SourceUnavailable(intake.silence)

    def read(self) -> Grab | None:
        self._pacer.wait()
        deadline_us = steady_us() + to_us(_STILL_S if self._intake.is_screen else STALL_S)
        while arrival := self._take(deadline_us):
            if grab := arrival():
                self._last = grab
                return grab
        if self._failure:
            raise self._failure
        if self._ended:
            return None
        if self._intake.is_screen and self._last:
            return Grab(self._last.pixels, NO_DAMAGE)
        raise SourceUnavailable(self._intake.silence)

    def windows(self) -> list[Window] | None:
        return None if self._intake.is_screen else []

    def close(self) -> None:
        self._stop.set()
        self._thread.join(1)  # One that is stuck in a read cleans up when that times out.
        self._newest = self._last = None

    def _take(self, deadline_us: int) -> Arrival | None:
        with self._news:
            if not self._intake.is_screen and steady_us() - self._arrived_us > to_us(_CURRENT_S):
                self._newest = None
            left_s = (deadline_us - steady_us()) / to_us(1)
            if left_s <= 0:
                return None
            self._news.wait_for(lambda: self._newest or self._ended, left_s)
            arrival, self._newest = self._newest, None
            return arrival

    def _pump(self) -> None:
        try:
            with closing(self._intake.arrivals(self._stop)) as arrivals:
                for arrival in arrivals:
                    if self._stop.is_set():
                        break
                    with self._news:
                        self._newest, self._arrived_us = arrival, steady_us()
                        self._news.notify()
        except Exception as failure:  # noqa: BLE001 - The reader raises it.
            self._failure = failure
        with self._news:
            self._ended = True
            self._news.notify()
