"""What change detection yields. The store keeps these as they are."""

from dataclasses import dataclass, field, replace
from typing import Literal

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.states import State

ChangeKind = Literal["local", "motion", "scene"]
MomentKind = Literal["flash", "glitch", "local", "motion", "scene"]


@dataclass(frozen=True)
class Change:
    """News in one frame. A frame with none is unchanged, whatever carets, clocks and noise did."""

    at_us: int
    kind: ChangeKind
    box: Box


@dataclass(frozen=True)
class Moment:
    """Something that appeared on a deck. A `flash` also went again, and a `glitch` did so within a few frames."""

    number: int
    """Names it within one detector's run. A later moment with the same number replaces it."""
    kind: MomentKind
    began_us: int
    ended_us: int | None
    """None while it is still there."""
    shown_us: int
    """When the frame that shows it best began."""
    box: Box
    frame_size: Size
    weight: float
    """How much it deserves to be told, from 1 for a clear message to 0 for one that another moment tells."""

    def lasts_through(self, at_us: int) -> bool:
        return self.began_us <= at_us and (self.ended_us is None or at_us < self.ended_us)

    def known_at(self, at_us: int) -> "Moment":
        """As it stood at this time, whatever became of it later."""
        if self.ended_us is None or self.ended_us <= at_us:
            return self
        kind = "local" if self.kind in ("flash", "glitch") else self.kind
        return replace(self, kind=kind, ended_us=None, shown_us=min(self.shown_us, at_us))


@dataclass
class Detections:
    """What has been found since the last were handed over."""

    changes: list[Change] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    states: list[State] = field(default_factory=list)


class MomentCollector:
    """Numbers moments, and gathers detections until the detector hands them over."""

    def __init__(self) -> None:
        self._count = 0
        self.detections = Detections()

    def add(self, moment: Moment) -> Moment:
        """Report a new moment, whose number is 0; or one that has a number, again."""
        if not moment.number:
            self._count += 1
            moment = replace(moment, number=self._count)
        others = [other for other in self.detections.moments if other.number != moment.number]
        self.detections.moments = [*others, moment]
        return moment

    def end(self, moment: Moment, at_us: int) -> None:
        self.add(replace(moment, ended_us=max(at_us, moment.shown_us)))

    def hand_over(self) -> Detections:
        detections, self.detections = self.detections, Detections()
        return detections


def latest_flash(flashes: list[Moment]) -> Moment | None:
    """Of the flashes worth naming, the last to come."""
    least = max(p.NAMED_WEIGHT, p.NAMED_SHARE * max((flash.weight for flash in flashes), default=0))
    return max((flash for flash in flashes if flash.weight >= least), key=lambda flash: flash.began_us, default=None)
