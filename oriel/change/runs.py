"""From the changed frames of a short stretch to what happened in it: runs of change, blips and stalls."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import cv2
import numpy as np

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.diff import contrast, is_small
from oriel.change.steps import Place, Step, around, blocks_of
from oriel.picture.planes import Pixels


class Part(NamedTuple):
    """As much of a step as belongs to one run."""

    step: Step
    places: list[Place]

    @property
    def box(self) -> Box:
        return around([place.box for place in self.places])

    @property
    def amount(self) -> float:
        return _apart(self.step.before, self.step.after, self.box)

    @property
    def is_sudden(self) -> bool:
        """An encoder may hold back a faint change for several frames, but not this."""
        blocks = blocks_of(self.box).slices
        strongest = cv2.norm(self.step.before[blocks], self.step.after[blocks], cv2.NORM_INF)
        return not self.step.crept and strongest > p.SUDDEN_STEP


@dataclass(eq=False)
class Run:
    """Changes in one place that follow each other closely."""

    parts: list[Part]
    is_blip: bool = False
    """It departs at its first step and is back, abruptly, at its last."""
    undoes: "Run | None" = None
    """At its end the place is as it was before that run, which may be this one."""

    @property
    def first(self) -> Step:
        return self.parts[0].step

    @property
    def last(self) -> Step:
        return self.parts[-1].step

    @cached_property
    def box(self) -> Box:
        return around([part.box for part in self.parts])

    @cached_property
    def peak(self) -> Step:
        """The step that is least like what was there before."""
        return max((part.step for part in self.parts), key=lambda step: _apart(self.first.before, step.after, self.box))

    @cached_property
    def usual_gap_us(self) -> int:
        return median_low([after.step.at_us - one.step.at_us for one, after in pairwise(self.parts)] or [0])

    @cached_property
    def stalls(self) -> list[tuple[Step, Step]]:
        """The steps on either side of each."""
        least_us, amounts = max(p.STALL_US, p.STALL_GAPS * self.usual_gap_us), [part.amount for part in self.parts]
        return [
            (one.step, after.step)
            for (one, after), amount in zip(pairwise(self.parts), map(max, pairwise(amounts)), strict=True)
            if after.step.at_us - one.step.at_us >= least_us
            and after.is_sudden
            and amount >= p.STALL_SHARE * max(amounts)
        ]

    @property
    def is_slight(self) -> bool:
        """Such as typing, a clock or a spinner."""
        return not self.is_blip and all(is_small(place.box) for part in self.parts for place in part.places)

    def moving(self, frame: Size) -> Box:
        """Its box, less a backdrop that only fades."""
        sharp = [place.sharp for part in self.parts for place in part.places if place.sharp]
        # Where frames are far apart, even a backdrop steps sharply.
        inner = [box for box in sharp if 2 * box.area < self.box.area]
        return around(inner) if self.box.area >= p.BACKDROP * frame.area and 2 * len(inner) > len(sharp) else self.box


def runs_of(steps: Sequence[Step]) -> list[Run]:
    """In time order."""
    runs = sorted((run for track in _tracks(steps) for run in _split(track)), key=lambda run: run.first.number)
    for number, run in enumerate(runs):
        earlier = [one for one in runs[: number + 1] if not one.is_blip and one.box.overlap(run.box).area]
        for one in [run] if run.is_blip else reversed(earlier):
            departed = one.peak.after, one.box.union(run.box)
            if (one is run or one.last.number < run.first.number) and _is_back(one.first.before, run.last, *departed):
                run.undoes = one
                break
    return runs


def _tracks(steps: Sequence[Step]) -> list[list[Part]]:
    """Places joined across frames, where they touch."""
    tracks: list[list[Part]] = []
    for step in steps:
        for place in step.places:
            near = place.box.padded(p.EPISODE_REACH)
            met = [track for track in tracks if _reaches(track, near, step.at_us)]
            places: dict[Step, list[Place]] = {}
            for part in [*(part for track in met for part in track), Part(step, [place])]:
                places.setdefault(part.step, []).extend(part.places)
            tracks = [track for track in tracks if not any(track is one for one in met)]
            tracks.append([Part(one, places[one]) for one in sorted(places, key=lambda one: one.number)])
        # What changes far apart but in the very same frames is one thing, such as the lines of a page.
    together: dict[tuple[int, ...], list[Part]] = {}
    for track in tracks:
        frames = tuple(part.step.number for part in track)
        other = together.get(frames, [Part(part.step, []) for part in track])
        together[frames] = [Part(one.step, one.places + two.places) for one, two in zip(track, other, strict=True)]
    return list(together.values())


def _reaches(track: list[Part], near: Box, at_us: int) -> bool:
    recent = (part for part in track[-p.BLIP_STEPS :] if at_us - part.step.at_us <= p.RUN_GAP_US)
    return any(place.box.overlap(near).area for part in recent for place in part.places)


def _split(track: list[Part]) -> Iterator[Run]:
    """Its blips, and the runs between them."""
    start = index = 0
    while index < len(track):
        abrupt = index == start or track[index].amount >= p.BLIP_JUMP * track[index - 1].amount
        if abrupt and (end := _return_of(track, index)):
            if index > start:
                yield Run(track[start:index])
            yield Run(track[index : end + 1], is_blip=True)
            start = index = end + 1
        else:
            index += 1
    if start < len(track):
        yield Run(track[start:])


def _return_of(track: list[Part], index: int) -> int | None:
    departure = track[index].step
    for end in range(index + 1, min(len(track), index + 1 + p.BLIP_STEPS)):
        box = around([part.box for part in track[index : end + 1]])
        if _is_back(departure.before, track[end].step, departure.after, box):
            return end
    return None


def _is_back(before: Pixels, step: Step, departed: Pixels, box: Box) -> bool:
    blocks = blocks_of(box).slices
    left, away = (
        np.count_nonzero(contrast(before[blocks], one[blocks]) > p.BLOCK_STEP) for one in (step.after, departed)
    )
    return bool(away and left <= p.BACK_SHARE * away)


def _apart(one: Pixels, other: Pixels, box: Box) -> float:
    blocks = blocks_of(box).slices
    return cv2.norm(one[blocks], other[blocks], cv2.NORM_L1)


def outliers(steps: Sequence[Step], view: Box) -> list[Step]:
    """Frames amid other motion that are far less like those on either side than those are like each other."""
    ratios = {}
    for index, step in enumerate(steps):
        departure = _apart(step.before, step.after, view)
        for later in steps[index + 1 : index + p.BLIP_STEPS]:
            away = min(departure, _apart(later.before, later.after, view))
            if (ratio := away / max(1, _apart(step.before, later.after, view))) >= p.OUTLIER:
                ratios[step] = ratio
    return sorted(ratios, key=ratios.__getitem__, reverse=True)


def spread(kept: Sequence[int], numbers: Sequence[int], count: int) -> list[int]:
    """`count` of the numbers: the first of `kept`, and then others, evenly between those."""
    fixed = sorted(numbers.index(number) for number in list(dict.fromkeys(kept))[:count])
    added = dict.fromkeys(pairwise(fixed), 0)
    for _ in range(min(count, len(numbers)) - len(fixed) if added else 0):
        added[max(added, key=lambda gap: (gap[1] - gap[0]) / (added[gap] + 1))] += 1
    between = [
        left + (right - left) * part // (more + 1)
        for (left, right), more in added.items()
        for part in range(1, more + 1)
    ]
    return [numbers[index] for index in sorted({*fixed, *between})]
