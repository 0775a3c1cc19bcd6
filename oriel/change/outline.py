"""The story of a span too long to read whole, from a few dozen samples of it: thumbnails and moments, but no lines."""

from collections.abc import Sequence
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


class Census(NamedTuple):
    """How much a long span has that is worth a tile, whether or not it was sampled."""

    scenes: int
    flashes: int


@dataclass(frozen=True)
class _Sampled(Timeline):
    """Only the first instant of each state is known, so that is what is shown."""

    @cached_property
    def shown_us(self) -> Integers:
        return self.edges_us[:-1]


class Outline(Story):
    """`stops` are in time order, from its start to its end, with one where each of `moments` is shown."""

    def __init__(self, stops: Sequence[Stop], moments: Sequence[Moment], region: Box | None, census: Census) -> None:
        self._census, self._stops = census, stops
        self._flashes = {one.shown_us for one in moments if one.kind == "flash" and one.weight >= p.CLEAR_MESSAGE}
        firsts = list({stop.scene: stop for stop in reversed(stops)}.values())[::-1]
        scenes = [
            Moment(0, "scene", stop.at_us, None, stop.at_us, stop.frame_size.box, stop.frame_size, 1) for stop in firsts
        ]
        super().__init__(_timeline(stops), [*scenes, *map(_as_sampled, moments)], region)
        listed, steps = len(self.listed), len(self.listed) + len(firsts)
        stays = np.minimum(1, np.array([len(stop.scene) for stop in firsts]) / p.FULL_SCENE_US) ** 2
        # With more scenes than tiles, what counts is that the tiles differ and are spread.
        self.weights[listed:steps] = p.LONG_SCENE * stays * min(1, MAX_TILES / max(1, stays.sum())) ** 4
        self.weights[steps:] *= min(1, p.LONG_STEPS / self.weights[steps:].sum())

    def left_out(self, choice: Choice) -> int:
        shown = [self._stops[pick.state] for pick in choice.picks]
        scenes = {stop.scene for stop in shown if len(stop.scene) >= p.BRIEF_SCENE_US}
        return max(0, sum(self._census) - len(scenes) - len(self._flashes & {stop.at_us for stop in shown}))


def _timeline(stops: Sequence[Stop]) -> Timeline:
    """Stops that look alike share a thumbnail, so that stillness weighs no more for being long."""
    thumbnails: list[cv2.typing.MatLike] = []
    thumbnail_of = []
    for stop in stops:
        thumbnail = np.frombuffer(stop.thumbnail, np.uint8).reshape(THUMBNAIL.height, THUMBNAIL.width, 3)
        if not thumbnails or cv2.norm(thumbnail, thumbnails[-1], cv2.NORM_INF) > p.BLOCK_STEP:
            thumbnails.append(thumbnail)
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
    weight = p.LONG_MESSAGE * moment.weight**2 if moment.kind == "flash" else moment.weight
    return replace(moment, began_us=moment.shown_us, ended_us=moment.shown_us, weight=weight)
