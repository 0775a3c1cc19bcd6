"""A stretch of a deck's states, laid out so that it can be asked what was on show when."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.states import LINE, THUMBNAIL, Lines, State

Integers = NDArray[np.int64]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Timeline:
    """States are numbered from 0, which is the one that the stretch opens in."""

    edges_us: Integers
    """When each state began, and then when the last one ended."""
    sizes: list[Size]
    spots: list[Box | None]
    thumbnails: NDArray[np.uint8]
    thumbnail_of: Integers
    """By state."""
    lines: Lines
    """One for each time that a line stood in some place."""
    came: Integers
    went: Integers
    """For each of those, the first state that has it and the first that lacks it again."""

    @classmethod
    def of(cls, states: Sequence[State], start_us: int, end_us: int) -> "Timeline":
        """`states` run from a whole one, at or before the start if there is one, to the end."""
        skipped = max(0, sum(state.at_us <= start_us for state in states) - 1)
        lines, came, went = _appearances(states)
        kept, shown = (went > np.maximum(came, skipped)), states[skipped:]
        pictured = [number for number, state in enumerate(states) if state.thumbnail]
        thumbnails = b"".join(state.thumbnail or b"" for state in states) or bytes(3 * THUMBNAIL.area)
        return cls(
            np.array([*(max(start_us, state.at_us) for state in shown), end_us]),
            [state.frame_size for state in shown],
            [None, *(state.spot for state in shown[1:])],
            np.frombuffer(thumbnails, np.uint8).reshape(-1, THUMBNAIL.height, THUMBNAIL.width, 3),
            np.maximum(0, np.searchsorted(pictured, np.arange(skipped, len(states)), "right") - 1),
            lines[kept],
            np.maximum(0, came[kept] - skipped),
            went[kept] - skipped,
        )

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def span_us(self) -> int:
        return max(1, int(self.edges_us[-1] - self.edges_us[0]))

    @cached_property
    def stays_us(self) -> Integers:
        return np.diff(self.edges_us)

    @cached_property
    def shown_us(self) -> Integers:
        """When to show each state: a little way in, as a codec refines what stays. The ends are shown as they are."""
        shown = self.edges_us[:-1] + np.clip(self.stays_us - 2 * p.SAMPLE_US, 0, p.REFINED_US)
        shown[0], shown[-1] = self.edges_us[0], self.edges_us[-1]
        return np.asarray(shown)

    def state_at(self, at_us: int) -> int:
        return max(0, int(np.searchsorted(self.edges_us[:-1], at_us, "right")) - 1)

    def rows_in(self, state: int) -> Integers:
        """Which of `lines` are on show."""
        return np.flatnonzero((self.came <= state) & (state < self.went))

    def boxes_in(self, state: int) -> Integers:
        return np.asarray(self.lines["box"][self.rows_in(state)], np.int64)


def around(boxes: Integers) -> Box:
    return Box(*boxes[:, :2].min(axis=0).tolist(), *boxes[:, 2:].max(axis=0).tolist())


def touching(boxes: Integers, box: Sequence[int]) -> NDArray[np.bool_]:
    return np.asarray((boxes[:, 0] < box[2]) & (boxes[:, 1] < box[3]) & (boxes[:, 2] > box[0]) & (boxes[:, 3] > box[1]))


def _places(boxes: NDArray[np.uint32]) -> list[bytes]:
    """A key for each box."""
    return list(np.ascontiguousarray(boxes, np.uint32).view("V16").ravel().tolist())


def _appearances(states: Sequence[State]) -> tuple[Lines, Integers, Integers]:
    lines = np.frombuffer(b"".join(state.came.tobytes() for state in states), LINE).copy()
    places = _places(lines["box"])
    came = np.repeat(np.arange(len(states)), [len(state.came) for state in states])
    went, first = np.full(len(lines), len(states)), 0
    standing: dict[bytes, int] = {}
    renamed: dict[int, int] = {}
    for number, state in enumerate(states):
        rows = range(first, first := first + len(state.came))
        gone = _places(state.went)
        if state.whole:
            gone += standing.keys() - places[rows.start : rows.stop]
        went[[row for place in gone if (row := standing.pop(place, None)) is not None]] = number
        for row in rows:
            if (earlier := standing.setdefault(places[row], row)) == row:
                continue
            key, old_key = lines["key"].item(row), lines["key"].item(earlier)
            if key == old_key or not lines["novelty"].item(
                row
            ):  # It is only listed again, perhaps by another detector.
                went[row], renamed[key] = number, old_key
            else:
                went[earlier], standing[places[row]] = number, row
    if renamed := {new: old for new, old in renamed.items() if new != old}:
        for column in ("key", "extends"):
            lines[column] = [renamed.get(key, key) for key in lines[column].tolist()]
    return lines, came, went
