"""When each line of a stretch came, and which frames it takes to read them all. The states tell that without OCR."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np

from oriel.base.clock import SECOND_US, to_us
from oriel.base.geometry import Box
from oriel.change.params import BRIEFEST_US, REFINED_US, SAMPLE_US
from oriel.change.states import State
from oriel.change.timeline import Timeline, touching

MOVE_US = SECOND_US  # A line that is back this soon has only scrolled, or been touched by the pointer.
PAUSE_US = to_us(1.5)  # What is typed on sooner is not read. Nor is a line read later than this after it came to rest.
AT_REST_US = REFINED_US + 2 * SAMPLE_US


@dataclass(frozen=True)
class Stay:
    """One line's time on show, wherever it moved."""

    came_us: int
    went_us: int
    row: int
    """In the timeline, where it first stood."""
    box: Box
    """Where it is from `first_us` to `last_us`, when it is best read."""
    first_us: int
    last_us: int


class Timed(Protocol):
    """What any frame between two times shows."""

    @property
    def first_us(self) -> int: ...

    @property
    def last_us(self) -> int: ...


_Timed = TypeVar("_Timed", bound=Timed)


def in_fewest_frames(things: Iterable[_Timed]) -> Iterator[tuple[int, list[_Timed]]]:
    """In order, as few times as show them all, each with those that it is for."""
    group: list[_Timed] = []
    limit_us = 0
    for thing in sorted(things, key=lambda thing: thing.first_us):
        if group and thing.first_us > limit_us:
            yield group[-1].first_us, group
            group = []
        limit_us = min(limit_us, thing.last_us) if group else thing.last_us
        group.append(thing)
    if group:
        yield group[-1].first_us, group


class Stays:
    """The lines of a stretch. Those that it opens with count as having come at its start."""

    def __init__(self, states: Sequence[State], start_us: int, end_us: int) -> None:
        """`states` are as a `Timeline` takes them, and there is at least one."""
        self.timeline = timeline = Timeline.of(states, start_us, end_us)
        self._from_us, self._to_us = (
            timeline.edges_us[timeline.came].tolist(),
            timeline.edges_us[timeline.went].tolist(),
        )
        self._boxes = timeline.lines["box"].astype(np.int64)
        self._came_us = np.array(self._from_us, np.int64)
        grown = defaultdict(list)
        for key, at_us in zip(timeline.lines["extends"].tolist(), self._from_us, strict=True):
            grown[key].append(at_us)
        self.all: list[Stay] = []
        for key, rows in self._chains():
            came_us = self._came_us[rows] = self._from_us[rows[0]]
            went_us = self._to_us[rows[-1]]
            is_typed_on = went_us - came_us < PAUSE_US and any(0 <= at - went_us < MOVE_US for at in grown[key])
            if not is_typed_on and (went_us - came_us >= BRIEFEST_US or timeline.went[rows[-1]] == len(timeline)):
                self.all.append(self._stay(rows))

    def boxes_at(self, at_us: int, since_us: int = 0) -> list[Box]:
        """Of the lines on show, those that came since some time."""
        rows = self.timeline.rows_in(self.timeline.state_at(at_us))
        return [Box(*box) for box in self._boxes[rows[self._came_us[rows] >= since_us]].tolist()]

    def came_us(self, at_us: int, box: Box) -> int | None:
        """When the last came of what is in this box at that time. The states may have one line in pieces."""
        rows = self.timeline.rows_in(self.timeline.state_at(at_us))
        middle = box.centre.y
        rows = rows[touching(self._boxes[rows], (box.x0, middle - 1, box.x1, middle + 1))]
        return int(self._came_us[rows].max()) if len(rows) else None

    def _chains(self) -> Iterator[tuple[int, list[int]]]:
        """The rows of each stay. Lines that look alike and are on show together may differ in a digit."""
        by_key = defaultdict(list)
        for row, key in enumerate(self.timeline.lines["key"].tolist()):
            by_key[key].append(row)
        for key, rows in by_key.items():
            gaps_us = [self._from_us[later] - self._to_us[row] for row, later in pairwise(rows)]
            is_single, chain = min(gaps_us, default=0) >= 0, rows[:1]
            for row, gap_us in zip(rows[1:], gaps_us, strict=True):
                if not is_single or gap_us > MOVE_US:
                    yield key, chain
                    chain = []
                chain.append(row)
            yield key, chain

    def _stay(self, rows: list[int]) -> Stay:
        """It is read a little after it first comes to rest, since a codec refines what stays."""
        came_us = self._from_us[rows[0]]
        best = max(
            (row for row in rows if self._from_us[row] - came_us <= PAUSE_US),
            key=lambda row: min(AT_REST_US, self._to_us[row] - self._from_us[row]),
        )
        from_us = self._from_us[best]
        last_us = min(from_us + PAUSE_US, max(from_us, self._to_us[best] - 2 * SAMPLE_US))
        box = Box(*self._boxes[best].tolist())
        return Stay(came_us, self._to_us[rows[-1]], rows[0], box, min(from_us + REFINED_US, last_us), last_us)
