"""Changes that are close in place and time, told as one: typing, a scroll, a playing video, someone walking by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from oriel.base.geometry import Box
from oriel.change import params as p
from oriel.change.diff import Sample, cells_of, contrast, is_small, share_inside
from oriel.change.moment import Change, Moment, MomentCollector, MomentKind
from oriel.picture.planes import Pixels


class _Sight(NamedTuple):
    """A sample without its picture, whose memory is wanted again."""

    thumb: Pixels
    at_us: int


@dataclass
class _Episode:
    box: Box
    began_us: int
    last_us: int
    before: Pixels
    best: _Sight
    height: float = 0
    """How far `best` stands out from the backdrop."""
    steps: int = 0
    moving: bool = False


class Activity:
    """Follows one scene."""

    def __init__(self, collector: MomentCollector, first: Sample, messages: Sequence[Moment]) -> None:
        """`messages` are the latest flashes of text, which are not told again."""
        self._collector, self._messages = collector, messages
        self._last = first
        self._backdrop, self._backdrop_us = first.thumb, first.at_us
        self._episodes: list[_Episode] = []
        self._standing: list[tuple[Moment, Pixels]] = []

    @property
    def due_us(self) -> int | None:
        return min((episode.last_us + p.QUIET_US for episode in self._episodes), default=None)

    def see(self, sample: Sample, boxes: list[Box], scrolled: bool) -> None:
        touched: dict[int, tuple[_Episode, list[Box]]] = {}
        for box in sorted(boxes, key=lambda box: -box.area):
            episode = self._episode_for(box, sample)
            episode.box = episode.box.union(box)
            touched.setdefault(id(episode), (episode, []))[1].append(box)
        for episode, parts in touched.values():
            box = reduce(Box.union, parts)
            episode.steps += 1
            episode.last_us = sample.at_us
            episode.moving |= episode.steps >= p.MOTION_STEPS and box.size.height >= p.MOTION_HEIGHT
            episode.moving |= scrolled and box.size.height >= p.MOTION_HEIGHT
            if (height := _apart(sample.thumb, self._backdrop, episode.box)) >= episode.height:
                episode.best, episode.height = _Sight(sample.thumb, sample.at_us), height
            for part in parts if len(boxes) <= p.MAX_CHANGES else [box]:
                self._collector.detections.changes.append(
                    Change(sample.at_us, "motion" if episode.moving else "local", part)
                )
        self._last = sample
        self._follow(sample)

    def settle(self, at_us: int) -> None:
        for episode in list(self._episodes):
            if at_us - episode.last_us >= p.QUIET_US or episode.last_us - episode.began_us >= p.CHAPTER_US:
                self._episodes.remove(episode)
                self._tell(episode)

    def take_back(self, glitch: Moment) -> None:
        """Drop what began as part of a glitch."""
        self._episodes = [
            episode
            for episode in self._episodes
            if not (glitch.lasts_through(episode.began_us) and glitch.box.overlap(episode.box).area)
        ]

    def finish(self, at_us: int) -> None:
        for episode in self._episodes:
            self._tell(episode)
        for moment, _ in self._standing:
            self._collector.end(moment, at_us)

    def _episode_for(self, box: Box, sample: Sample) -> _Episode:
        for episode in self._episodes:
            if box.padded(p.EPISODE_REACH).overlap(episode.box).area:
                return episode
        if len(self._episodes) == p.MAX_EPISODES:
            return min(self._episodes, key=lambda episode: episode.box.union(box).area - episode.box.area)
        best = _Sight(sample.thumb, sample.at_us)
        self._episodes.append(_Episode(box, sample.at_us, sample.at_us, self._last.thumb, best))
        return self._episodes[-1]

    def _follow(self, sample: Sample) -> None:
        if steps := min(255, (sample.at_us - self._backdrop_us) // p.BACKDROP_STEP_US):
            reach = np.full_like(self._backdrop, steps)
            lowest, highest = cv2.subtract(self._backdrop, reach), cv2.add(self._backdrop, reach)
            self._backdrop = np.minimum(np.maximum(sample.thumb, lowest), highest)
            self._backdrop_us = sample.at_us

    def _tell(self, episode: _Episode) -> None:
        now, box = _Sight(self._last.thumb, self._last.at_us), episode.box
        if self._clears(episode):
            return
        rests = _apart(now.thumb, self._backdrop, box) >= p.RESTING_SHARE * episode.height
        height, left = (_mass(sample.thumb, episode.before, box) for sample in (episode.best, now))
        undone = left < p.GONE_SHARE * height
        kind: MomentKind = "motion" if episode.moving else "flash" if undone else "local"
        shown = now if kind == "local" or (rests and not undone) else episode.best
        mass = _mass(shown.thumb, self._backdrop if episode.moving else episode.before, box)
        weight = p.KIND_WEIGHTS[kind] * (mass / (mass + p.HALF_MASS)) ** 0.3
        ended_us = None if kind == "local" else max(episode.last_us, shown.at_us)
        told = kind == "flash" and self._is_told(box, episode.began_us)
        flicker = kind == "flash" and episode.last_us - episode.began_us < p.FLICKER_US and is_small(box)
        if told or flicker or weight < p.LEAST_WEIGHT:
            return
        shown_us, size = max(shown.at_us, episode.began_us), self._last.picture.size
        moment = self._collector.add(Moment(0, kind, episode.began_us, ended_us, shown_us, box, size, weight))
        if kind == "local":
            self._standing.append((moment, episode.before))
            if len(self._standing) > p.MAX_STANDING:
                self._collector.end(self._standing.pop(0)[0], now.at_us)

    def _clears(self, episode: _Episode) -> bool:
        """End what the episode has changed again. True if all it did was to take such a thing away."""
        cleared = False
        for moment, before in [entry for entry in self._standing if share_inside(entry[0].box, episode.box) > 0.6]:
            self._standing = [entry for entry in self._standing if entry[0] is not moment]
            if _mass(self._last.thumb, before, moment.box) < p.GONE_SHARE * _mass(episode.before, before, moment.box):
                cleared |= share_inside(episode.box, moment.box.padded(p.CELL)) > 0.8 and not episode.moving
                if episode.began_us - moment.began_us < p.FLASH_US:
                    moment = replace(moment, kind="flash")
            if self._is_told(moment.box, moment.began_us):
                moment = replace(moment, weight=0)
            self._collector.end(moment, episode.began_us)
        return cleared

    def _is_told(self, box: Box, began_us: int) -> bool:
        return any(
            abs(one.began_us - began_us) <= p.SAME_EVENT_US and share_inside(one.box, box) > 0.5
            for one in self._messages
        )


def _apart(one: Pixels, other: Pixels, box: Box) -> float:
    cells = cells_of(box).slices
    return cv2.norm(one[cells], other[cells], cv2.NORM_L1)


def _mass(one: Pixels, other: Pixels, box: Box) -> float:
    """How many cells' worth of plain change there is in a box."""
    cells = cells_of(box).slices
    apart = contrast(one[cells], other[cells])
    return float(np.minimum(apart[apart > p.NOISE_STEP], p.FULL_STEP).sum()) / p.FULL_STEP
