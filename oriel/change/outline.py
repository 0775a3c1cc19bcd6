"""The story of a span too long to read whole, from a few dozen samples of it: thumbnails and moments, but no lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.moment import Moment
from oriel.change.select import Choice
from oriel.change.states import LINE, THUMBNAIL
from oriel.change.story import Story
from oriel.change.timeline import Integers, Timeline
from oriel.picture.sheet import MAX_TILES


class Stop(NamedTuple):
    """A time at which a long span is sampled."""

    at_us: int
    frame_size: Size
    thumbnail: bytes
    scene: range
    """The times of its scene, as far as that lies in the span."""
    is_still: bool


@dataclass(frozen=True)
class _Sampled(Timeline):
    """Only the first instant of each state is known, so that is what is shown."""

    @cached_property
    def shown_us(self) -> Integers:
        return self.edges_us[:-1]


class Outline(Story):
    """`stops` run from the span's start to its end, with one where each moment but a glitch is shown.

    `events` counts the span's scenes, clear flashes and glitches, sampled or not.
    """

    def __init__(self, stops: Sequence[Stop], moments: Sequence[Moment], region: Box | None, events: int) -> None:
        self._events, self._stops = events, stops
        self._flashes = {one.shown_us for one in moments if one.kind == "flash"}
        chapters = dict(_chapters(stops))
        scenes = [
            Moment(0, "scene", one.at_us, None, one.at_us, one.frame_size.box, one.frame_size, 1) for one in chapters
        ]
        super().__init__(_timeline(stops), [*scenes, *map(_as_sampled, moments)], region)
        listed, steps = len(self.listed), len(self.listed) + len(chapters)
        self.weights[listed:steps] = [*chapters.values()]
        spare = MAX_TILES - sum(weight >= p.LONG_SCENE for weight in chapters.values())
        self.glitches = self.glitches[: spare // 2]  # One takes two tiles, but never a scene's.
        for weights, most in ((self.weights[:listed], p.LONG_MESSAGES), (self.weights[steps:], p.LONG_STEPS)):
            weights *= most / max(most, weights.sum())

    def left_out(self, choice: Choice) -> int:
        shown = [self._stops[pick.state] for pick in choice.picks]
        scenes = {stop.scene for stop in shown if len(stop.scene) >= p.BRIEF_SCENE_US}
        flashes, glitches = self._flashes & {stop.at_us for stop in shown}, sum(one.is_glitch for one in choice.picks)
        return max(0, self._events - len(scenes) - len(flashes) - glitches)


def _chapters(stops: Sequence[Stop]) -> Iterator[tuple[Stop, float]]:
    """The first stop of each stretch that should have a frame, and its weight.

    Those are the scenes, or with more scenes than tiles, even parts of the span. A scene that is not known to be still
    is parted too, more lightly, so that zooming in on a tile always narrows the span.
    """
    start_us, length_us = stops[0].at_us, stops[-1].at_us + 1 - stops[0].at_us
    is_crowded = len({stop.scene for stop in stops if len(stop.scene) >= p.FULL_SCENE_US}) > MAX_TILES
    part_us = length_us // (p.CROWDED_PARTS if is_crowded else p.PARTS) + 1
    scene, due_us = None, start_us
    for stop in stops:
        is_new = stop.scene != scene
        if is_new and not is_crowded:
            yield stop, p.LONG_SCENE * min(1, len(stop.scene) / p.FULL_SCENE_US) ** 2
        elif stop.at_us >= due_us and (is_new or not stop.is_still):
            yield stop, p.LONG_SCENE if is_crowded else p.LONG_PART
        else:
            continue
        scene, due_us = stop.scene, stop.at_us + part_us
        if is_crowded:  # Parts keep to their even marks.
            due_us -= (due_us - start_us) % part_us


def _timeline(stops: Sequence[Stop]) -> Timeline:
    """Stops that look alike share a thumbnail, so that stillness weighs no more for being long or for coming again."""
    thumbnails: list[cv2.typing.MatLike] = []
    thumbnail_of = []
    for stop in stops:
        thumbnail = np.frombuffer(stop.thumbnail, np.uint8).reshape(THUMBNAIL.height, THUMBNAIL.width, 3)
        alike = (one for one in reversed(thumbnails) if cv2.norm(thumbnail, one, cv2.NORM_INF) <= p.SAME_SIGHT)
        if (same := next(alike, thumbnail)) is not (thumbnails[-1] if thumbnails else None):
            thumbnails.append(same)
        thumbnail_of.append(len(thumbnails) - 1)
    none = np.zeros(0, np.int64)
    return _Sampled(
        np.array([*(stop.at_us for stop in stops), stops[-1].at_us]),
        [stop.frame_size for stop in stops],
        [None for _ in stops],
        np.array(thumbnails, np.uint8),
        np.array(thumbnail_of),
        np.zeros(0, LINE),
        none,
        none,
    )


def _as_sampled(moment: Moment) -> Moment:
    """It is known to be there only at its own stop."""
    return moment if moment.kind == "glitch" else replace(moment, began_us=moment.shown_us, ended_us=moment.shown_us)


def weighed_flashes(flashes: Sequence[Moment]) -> list[Moment]:
    """Heaviest first. Their text is not known, so what keeps flashing in one place counts for less each time."""
    weighed: list[Moment] = []
    # Equals are taken from all over the span, by steps of the golden ratio.
    for _, flash in sorted(enumerate(flashes), key=lambda pair: (-pair[1].weight, pair[0] * 0.618 % 1)):
        repeats = sum(bool(flash.box.padded(p.EPISODE_REACH).overlap(other.box).area) for other in weighed)
        weighed.append(replace(flash, weight=p.LONG_MESSAGE * flash.weight**2 / (1 + repeats)))
    return sorted(weighed, key=lambda flash: -flash.weight)
