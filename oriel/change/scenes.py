"""Cuts and window switches, and a settled picture of the scene that each one starts."""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from oriel.change import params as p
from oriel.change.diff import Difference, Sample, contrast, scroll_between
from oriel.change.moment import ChangeKind, Moment, MomentCollector
from oriel.picture.planes import Pixels


class Scenes:
    def __init__(self, collector: MomentCollector, first: Sample) -> None:
        self._collector = collector
        self._last = first
        self._motions: deque[tuple[int, float, float]] = deque(maxlen=8)
        self._began_us = self._stirred_us = first.at_us
        self._moment: Moment | None = None
        self._previous: Moment | None = None
        self._settled = False

    @property
    def due_us(self) -> int | None:
        return None if self._settled else self._stirred_us + p.SCENE_SETTLE_US

    def see(self, sample: Sample, difference: Difference) -> ChangeKind:
        """Say whether `sample` starts a scene, scrolls this one, or does neither."""
        spread = _spread(difference)
        kind: ChangeKind = "local"
        if (
            spread > p.CALM_SPREAD
            and self._jumps(sample)
            and spread > p.CUT_SPREAD
            and self._strange(sample, difference)
        ):
            largest = max(difference.boxes, key=lambda box: box.area)
            kind = "motion" if scroll_between(self._last.picture, sample.picture, largest) else "scene"
        if kind == "scene" and sample.at_us - self._began_us > p.TRANSITION_US:
            self.finish(sample.at_us)
            self._begin(sample.at_us)
        if spread > p.CALM_SPREAD:
            self._stirred_us = sample.at_us
        self._last = sample
        return kind

    def settle(self, at_us: int) -> None:
        if self._settled:
            return
        calm, age_us = at_us - self._stirred_us >= p.SCENE_SETTLE_US, at_us - self._began_us
        if calm or (self._moment is None and age_us >= p.MAX_SETTLE_US):
            self._show()
        self._settled = calm or age_us > p.RETAKE_US

    def finish(self, at_us: int) -> None:
        self._previous = self._moment or self._show()
        self._collector.end(self._previous, at_us)

    def take_back(self, glitch: Moment) -> None:
        """Go on with the previous scene, if this one began only as a glitch."""
        if self._previous and glitch.lasts_through(self._began_us):
            if self._moment:
                self._collector.end(replace(self._moment, weight=0), self._began_us)
            self._moment = self._collector.add(self._previous)
            self._began_us, self._settled = self._moment.began_us, True

    def _begin(self, at_us: int) -> None:
        self._began_us = self._stirred_us = at_us
        self._moment = None
        self._settled = False

    def _show(self) -> Moment:
        size, number = self._last.picture.size, self._moment.number if self._moment else 0
        moment = Moment(number, "scene", self._began_us, None, self._last.at_us, size.box, size, 1)
        self._moment = self._collector.add(moment)
        return self._moment

    def _strange(self, sample: Sample, difference: Difference) -> bool:
        """Whether what changed has lost its shapes or its shades. After a jolt of the camera it has both still."""
        if cv2.mean(contrast(self._last.thumb, sample.thumb))[0] > p.STRANGE_STEP:
            return True
        lumas = (thumb[..., 0].astype(np.float32) for thumb in (self._last.thumb, sample.thumb))
        before, after = ((luma - cv2.blur(luma, (9, 9))) * difference.cells for luma in lumas)
        return bool((before * after).sum() < p.SAME_SHAPES * cv2.norm(before) * cv2.norm(after))

    def _jumps(self, sample: Sample) -> bool:
        """Whether the picture changed far more than it has been changing."""
        pixels = cv2.mean(contrast(self._last.thumb, sample.thumb))[0]
        colours = cv2.norm(palette(self._last.thumb), palette(sample.thumb), cv2.NORM_L1) / 2
        recent = [motion for motion in self._motions if sample.at_us - motion[0] <= p.RECENT_MOTION_US]
        usual_pixels, usual_colours = (max((motion[part] for motion in recent), default=0) for part in (1, 2))
        jumps = pixels > p.CUT_JUMP * usual_pixels or colours > max(p.MIN_COLOUR_SHIFT, p.CUT_JUMP * usual_colours)
        # A cut must not hide the next one, but the start of a pan has to count as motion.
        if not jumps or sample.at_us - self._began_us <= p.TRANSITION_US:
            self._motions.append((sample.at_us, pixels, colours))
        return jumps


def _spread(difference: Difference) -> float:
    if not difference.boxes:
        return 0
    reach = 1 + 2 * (max(difference.cells.shape) // 48)
    return cv2.mean(cv2.dilate(difference.cells.view(np.uint8), np.ones((reach, reach), np.uint8)))[0]


def palette(thumb: Pixels) -> cv2.typing.MatLike:
    """The share of cells in each colour, softened so that a shade at a bin's edge does not flip between bins."""
    counts = cv2.calcHist([thumb], [0, 1, 2], None, [16, 16, 16], [0, 256] * 3).reshape(16, -1)
    return np.asarray(cv2.blur(counts, (3, 3)) / (thumb.size / 3), np.float32)
