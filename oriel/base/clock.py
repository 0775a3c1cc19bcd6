"""Time. Session time is a whole number of microseconds, named `_us`, from a clock that never steps."""

import sys
import time
from datetime import UTC, datetime

SECOND_US = 1_000_000

if sys.platform == "linux":

    def steady_us() -> int:
        """A clock that all processes share, that never steps, and that runs on through sleep."""
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1000

elif sys.platform == "darwin":

    def steady_us() -> int:
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC) // 1000  # time.monotonic stops in sleep here.

else:

    def steady_us() -> int:
        return time.perf_counter_ns() // 1000  # time.monotonic ticks only every 15 ms before Python 3.13.


def wall_us() -> int:
    return time.time_ns() // 1000


class Clock:
    """The time that recorders and readers go by. A test passes its own to `Recorder` or `Eyes`."""

    def steady_us(self) -> int:
        return steady_us()

    def wall_us(self) -> int:
        return wall_us()


SYSTEM_CLOCK = Clock()


def to_us(seconds: float) -> int:
    return round(seconds * SECOND_US)


def whole_ms(time_us: int) -> int:
    return time_us // 1000 * 1000


def to_seconds(time_us: int) -> float:
    """Rounded up to the millisecond, so that a frame's printed time still selects that frame."""
    return -(-time_us // 1000) / 1000


def stamp(time_us: int) -> str:
    """A session time as answers print it."""
    return f"{to_seconds(time_us):.3f}"


def iso(wall_time_us: int) -> str:
    """A wall clock time, in the local zone."""
    return datetime.fromtimestamp(wall_time_us / SECOND_US, UTC).astimezone().isoformat(timespec="milliseconds")
