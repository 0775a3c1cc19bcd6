"""A clock for `Recorder(clock=)` and `Eyes(clock=)`, so that an answer does not depend on how fast a test runs."""

from oriel.base.clock import SYSTEM_CLOCK, Clock, to_us


class ManualClock(Clock):
    """Starts at the real time, and stands still until it is advanced."""

    def __init__(self) -> None:
        self._steady_us, self._wall_us = SYSTEM_CLOCK.steady_us(), SYSTEM_CLOCK.wall_us()

    def steady_us(self) -> int:
        return self._steady_us

    def wall_us(self) -> int:
        return self._wall_us

    def advance(self, seconds: float) -> None:
        self._steady_us += to_us(seconds)
        self._wall_us += to_us(seconds)

    def step_wall(self, seconds: float) -> None:
        """As when the user sets the computer's time."""
        self._wall_us += to_us(seconds)
