"""Finding scenes without seeing every frame: where packet sizes say to look, and which thumbnails begin a scene."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.diff import contrast
from oriel.change.scenes import palette
from oriel.change.timeline import Integers
from oriel.picture.sheet import MAX_TILES


@dataclass(frozen=True)
class Sizes:
    """The frames of a stretch in the order shown, which are numbered from 0 here. It may begin before a keyframe."""

    at_us: Integers
    sizes: Integers
    is_key: NDArray[np.bool_]

    @cached_property
    def keys(self) -> Integers:
        return np.flatnonzero(self.is_key)

    @cached_property
    def jumps(self) -> Integers:
        """The frames that cost a good part of a keyframe, and far more than those before them or those after."""
        between, reach = np.where(self.is_key, 0, self.sizes), p.JUMP_FRAMES
        peaks = sliding_window_view(np.pad(between, reach), reach).max(axis=1)
        usual = np.minimum(peaks[: len(between)], peaks[reach + 1 :])
        return np.flatnonzero((between > p.JUMP * usual) & (between > p.JUMP_OF_KEY * self._key_sizes))

    @cached_property
    def _key_sizes(self) -> Integers:
        """For each frame, the smaller of the keyframes around it."""
        sizes = self.sizes[self.keys] if len(self.keys) else self.sizes.max(keepdims=True)
        around = np.pad(sizes, 1, "edge")
        return np.asarray(np.minimum(around[:-1], around[1:])[np.cumsum(self.is_key)])

    def worth_seeing(self) -> list[int]:
        return sorted({0, *self._spaced_keys(), *self.bursts, *self._hidden()})

    def keys_between(self, first: int, last: int) -> Integers:
        return self.keys[np.searchsorted(self.keys, first, "right") : np.searchsorted(self.keys, last)]

    def _spaced_keys(self) -> list[int]:
        """As few as leave one in every stretch as long as a short scene. Equal sizes do not show that two are alike."""
        step_us = min(p.SHORT_SCENE_US, int(self.at_us[-1] - self.at_us[0]) // p.FEWEST_SAMPLES)
        keys = self.keys.tolist()
        chosen = keys[:1]
        for key, following in pairwise(keys[1:]):
            if self.at_us[following] - self.at_us[chosen[-1]] > step_us:
                chosen.append(key)
        return [*chosen, *keys[-1:]]

    @cached_property
    def bursts(self) -> list[int]:
        """The middles of the heaviest runs of packets between keyframes far apart, where something may have passed."""
        found = []
        for key, following in pairwise(self.keys.tolist()):
            if self.at_us[following] - self.at_us[key] > p.SHORT_SCENE_US and following - key > p.JUMP_FRAMES:
                sizes = self.sizes[key + 1 : following]
                excess = np.maximum(0, sizes - p.JUMP * self._usual_size).cumsum()
                if excess[-1] > p.JUMP_OF_KEY * self.sizes[key]:
                    found.append((-excess[-1], key, key + 1 + int(np.searchsorted(excess, excess[-1] / 2))))
        heaviest = np.array([one[1:] for one in sorted(found)], np.int64).reshape(-1, 2)
        costs = heaviest[:, 1] - heaviest[:, 0]
        return list(heaviest[costs.cumsum() - costs < p.BURST_SHARE * len(self.sizes), 1].tolist())

    @cached_property
    def _usual_size(self) -> float:
        return float(self.sizes[~self.is_key].mean())

    def _hidden(self) -> list[int]:
        """Frames of scenes that may have no keyframe. These are dear, as all from the keyframe before is decoded."""
        end = len(self.at_us) - 1
        following = np.append(self.keys, end)[np.searchsorted(self.keys, self.jumps)]
        room_us = self.at_us[following] - self.at_us[self.jumps]
        jumps = self.jumps[(room_us > p.SHORT_SCENE_US) | (following == end)]
        strongest = jumps[np.argsort(-self.sizes[jumps] / self._key_sizes[jumps], kind="stable")[: p.MOST_JUMPS]]
        # With hardly any keyframes, drawing the sheet decodes most frames anyway.
        marks_us = np.arange(self.at_us[0], self.at_us[-1], p.SHORT_SCENE_US)
        edges_us = self.at_us[[0, *self.keys, end]]
        lengths_us = np.diff(edges_us)[np.searchsorted(edges_us, marks_us, "right") - 1]
        bare_us = marks_us[lengths_us > max(p.SHORT_SCENE_US, (edges_us[-1] - edges_us[0]) / p.BARE_SHARE)]
        times_us = np.append(self.at_us[strongest] + p.REFINED_US, bare_us)
        return list((np.searchsorted(self.at_us, times_us, "right") - 1).tolist())


def cuts_among(thumbnails: NDArray[np.uint8]) -> list[int]:
    """Of thumbnails that are seconds apart, those that differ from the last far more than their neighbours do."""
    if len(thumbnails) < 2:
        return []
    contrasts = np.array([contrast(*pair) for pair in pairwise(thumbnails)])
    pixels, spread = contrasts.mean(axis=(1, 2)), (contrasts > p.CUT_STEP).mean(axis=(1, 2))
    colours = np.abs(np.diff([palette(thumbnail) for thumbnail in thumbnails], axis=0)).sum(axis=(1, 2)) / 2
    recoloured = colours > np.maximum(p.MIN_COLOUR_SHIFT, p.CUT_JUMP * _usual(colours))
    jumped = (pixels > p.CUT_JUMP * _usual(pixels)) | recoloured
    cuts = np.flatnonzero(jumped & (spread > p.CALM_SPREAD)) + 1
    # So small, another page of text changes no more than a visitor does, and a return to a view is no news.
    # Such cuts count only while a sheet has room for them, those with the newest shapes first.
    shapes = np.array([_shapes(thumbnail) for thumbnail in thumbnails])
    likeness = np.array([np.einsum("ij,j", shapes[:cut], shapes[cut]).max() for cut in cuts])
    has_room = np.argsort(likeness, kind="stable").argsort() < MAX_TILES - 2
    return list(cuts[has_room | ((likeness < p.SAME_SHAPES) & (spread[cuts - 1] > p.CUT_SPREAD))].tolist())


def passing_in(before: NDArray[np.uint8], during: NDArray[np.uint8], after: NDArray[np.uint8]) -> Box | None:
    """Around the pixels of a thumbnail that are like neither of its neighbours'."""
    strange = np.minimum(contrast(before, during), contrast(during, after)) > p.STRANGE_STEP
    x, y, width, height = cv2.boundingRect(strange.view(np.uint8))
    return Box.at(x, y, Size(width, height)) if width else None


def _shapes(thumbnail: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Its detail, scaled so that the product of two is their correlation."""
    luma = thumbnail[..., 0].astype(np.float32)
    detail = (luma - cv2.blur(luma, (5, 5))).ravel()
    return np.asarray(detail / max(1, cv2.norm(detail)), np.float32)


def _usual(steps: NDArray[np.float64]) -> NDArray[np.float64]:
    """The lower median of the few steps on either side of each."""
    around = np.delete(sliding_window_view(np.pad(steps, p.CUT_REACH), 2 * p.CUT_REACH + 1), p.CUT_REACH, axis=1)
    return np.asarray(np.sort(around, axis=1)[:, p.CUT_REACH - 1])
