"""Which frames change detection looks at, when they come faster than it needs."""

from typing import Generic, TypeVar

from oriel.change.params import SAMPLE_US

T = TypeVar("T")


class Sampler(Generic[T]):
    """Holds the newest frame until a sample is due. One that stays for `SAMPLE_US`, or is the last, is not skipped."""

    def __init__(self, due_us: int = 0) -> None:
        self.held: tuple[T, int] | None = None
        self.due_us = due_us

    def hold(self, frame: T, at_us: int) -> tuple[T, int] | None:
        """Returns the frame that this one replaces, with its time, if it stayed long enough to count."""
        lasted = self.take() if self.held and at_us - self.held[1] >= SAMPLE_US else None
        self.held = frame, at_us
        return lasted

    def take_if_due(self, now_us: int) -> tuple[T, int] | None:
        return self.take() if now_us >= self.due_us else None

    def take(self) -> tuple[T, int] | None:
        taken, self.held = self.held, None
        if taken:
            self.due_us = taken[1] + SAMPLE_US
        return taken
