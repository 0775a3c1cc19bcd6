"""Everything that a sheet of one stretch could show, with its weight; and the tiles that could show it.

There are three sorts of thing: subjects, which have to be seen close up; scenes, which any tile of theirs shows; and
the steps of the story, for which a frame stands as far as it looks like them.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.desktop import Click
from oriel.base.geometry import Box, Size, centred
from oriel.change import params as p
from oriel.change.moment import Moment
from oriel.change.score import weigh
from oriel.change.states import THUMBNAIL
from oriel.change.timeline import Floats, Integers, Timeline, around, touching
from oriel.picture.sheet import LIMIT, MAX_TILES, Grid

_FAR = 1 << 20


@dataclass(frozen=True)
class Candidates:
    """Tiles that a sheet could have."""

    grids: Integers
    """Which of the grids each is for."""
    states: Integers
    views: Integers
    abouts: Integers
    scales: Floats
    shows: Floats
    """How well each shows each thing, from 0 to 1."""

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))

    def for_grid(self, number: int) -> "Candidates":
        rows = np.flatnonzero(self.grids == number)
        return Candidates(*(getattr(self, name)[rows] for name in self.__dataclass_fields__))


@dataclass(frozen=True)
class _OnShow:
    """The subjects of one state, heaviest first."""

    columns: Integers
    boxes: Integers
    """Each takes in the whole of its message."""
    sizes: Floats
    clearness: Floats


class Story:
    """`weights` has the listed subjects, then the scenes, then the steps."""

    def __init__(
        self, timeline: Timeline, moments: Sequence[Moment], region: Box | None = None, clicks: Sequence[Click] = ()
    ) -> None:
        self.timeline, self._region, self.clicks = timeline, region, clicks
        glitches = (one for one in moments if one.kind == "glitch" and one.began_us > timeline.edges_us[0])
        self.glitches = sorted(glitches, key=lambda one: (-one.weight, -one.began_us))
        """Clearest first. Their frames are in no state."""
        self._motions = [moment for moment in moments if moment.kind == "motion"]
        self.subjects = subjects = weigh(timeline, moments, region, clicks[-p.MOST_CLICKS :])
        heaviest = np.argsort(-subjects.weights, kind="stable")[: p.MOST_SUBJECTS]
        self.listed = heaviest[subjects.weights[heaviest] > 0]
        columns = np.full(len(subjects.weights), -1)
        columns[self.listed] = np.arange(len(self.listed))
        self.columns = columns[subjects.subject]
        """For each appearance of a subject, its place in `weights`; or -1."""
        self._rows = np.flatnonzero(self.columns >= 0)
        self._rows = self._rows[np.argsort(self.columns[self._rows], kind="stable")]
        self._clear_from, self._clear_to = _clear_states(timeline, subjects.came, subjects.went)
        self._rest = 1 - p.UNSETTLED * (1 - np.minimum(1, timeline.stays_us / p.SETTLED_US))
        self._rest[-1] = 1
        self.scenes, scene_weights = _scenes(timeline, moments)
        self._steps, step_weights = _steps(timeline)
        # Where little happened, that little is worth a tile.
        is_new = np.bincount(subjects.subject, subjects.came == 0) == 0
        boost = np.clip(p.QUIET / subjects.weights[is_new].max(initial=1e-9), 1, p.MOST_BOOST)
        self._boosted = subjects.weights * np.where(is_new, boost, 1)
        self._boosted *= np.maximum(1, subjects.weights / p.HEAVY) ** p.HEAVY_POWER
        self.weights = np.concatenate([self._boosted[self.listed], scene_weights, step_weights], dtype=np.float32)
        self.stage = self._find_stage()
        self._busiest = self._busiest_states()
        self._on_show: dict[int, _OnShow] = {}

    def frames(self, grids: Sequence[Grid]) -> Candidates:
        """In time order. The first is of the whole frame, so that the others can be placed."""
        states, stands_for = self._frame_states
        wholes = [self.timeline.sizes[state].box for state in states]
        views = np.array(
            [
                self.stage if self.stage and (state or self._region) else whole
                for state, whole in zip(states, wholes, strict=True)
            ]
        )
        sizes, rooms = views[:, None, 2:] - views[:, None, :2], np.array([(grid.width, grid.height) for grid in grids])
        scales = np.minimum((rooms / sizes).min(axis=2), p.MOST_ENLARGED)
        shows = np.stack(
            [self._shows(state, view[None], each, 1) for state, view, each in zip(states, views, scales, strict=True)]
        )
        largeness = np.minimum(1, sizes.prod(axis=2) * scales**2 / (p.LARGE_FRAME * LIMIT.area)) ** p.FRAME_POWER
        shows[..., -len(self._steps) :] = stands_for[:, None] * (largeness * self._rest[states, None])[..., None]
        numbers, views = np.tile(np.arange(len(grids)), len(states)), views.repeat(len(grids), axis=0)
        shows = shows.reshape(len(views), -1)
        return Candidates(numbers, np.repeat(states, len(grids)), views, views, scales.ravel(), shows)

    def insets(self, grids: Sequence[Grid]) -> list[Candidates]:
        """All grids are done at once, as the time goes on calls to NumPy and not on its sums."""
        ways = [
            (number, grid.width, grid.height, *way)
            for number, grid in enumerate(grids)
            for way in zip(p.ANCHORS * len(p.REACHES), p.REACHES * len(p.ANCHORS), strict=True)
        ]
        tried = np.tile(np.array(ways).T, p.MOST_SEEDS)
        return [self._insets_of(state, tried) for state in self._busiest]

    def _insets_of(self, state: int, tried: NDArray[np.float64]) -> Candidates:
        """Around each of the heaviest subjects: a row's height of the frame, as wide as what lies beside it needs."""
        on_show, frame = self._subjects_in(state), self.timeline.sizes[state]
        weights = self.weights[on_show.columns]
        count = min(p.MOST_LINES, np.count_nonzero(weights >= p.SLIGHT * weights[0]))
        boxes, sizes = on_show.boxes[:count], on_show.sizes[:count]
        seeds = _firsts(boxes[:, :2] // (8 * p.USUAL_TEXT) @ (1, 1 << 16))
        seeds = np.sort(seeds)[: p.MOST_SEEDS].repeat(tried.shape[1] // p.MOST_SEEDS)
        grids, row_widths, row_heights, anchors, reaches = tried[:, : len(seeds)]
        seed, size = boxes[seeds], np.minimum(sizes[seeds], median(sizes.tolist()))
        margin, tall = p.MARGIN * size, seed[:, 3] - seed[:, 1]
        heights = np.maximum(row_heights / np.minimum(p.MOST_ENLARGED, p.READING_SIZE / size), tall + margin)
        tops = seed[:, 1] - margin / 2 - anchors * (heights - margin - tall)
        x0, y0, x1, y1 = boxes.T[..., None]
        in_band, reach = (y0 >= tops) & (y1 <= tops + heights), reaches * size
        taken = in_band & (x0 < seed[:, 2] + reach) & (x1 > seed[:, 0] - reach)
        taken[seeds, np.arange(len(seeds))] = True
        abouts = _around_each(boxes, taken)
        abouts = _around_each(boxes, taken | (in_band & (x0 < abouts[:, 2]) & (x1 > abouts[:, 0])))
        first = _firsts(abouts @ (1, 1 << 14, 1 << 28, 1 << 42) + (grids.astype(np.int64) << 58))
        abouts, heights, margin = abouts[first], heights[first], margin[first]
        widths = np.maximum(abouts[:, 2] - abouts[:, 0] + 4 * margin, p.NARROWEST * heights)
        extents = np.minimum(np.array([widths, heights]).T, frame).astype(np.int64)
        corners = np.minimum(np.maximum((abouts[:, :2] + abouts[:, 2:] - extents) // 2, 0), frame - extents)
        views = np.concatenate([corners, corners + extents], axis=1)
        scales = np.minimum(row_heights[first] / heights, row_widths[first] / extents[:, 0])
        shows = self._shows(state, views, scales, p.INSET_SCENE)
        return Candidates(grids[first].astype(np.int64), np.full(len(views), state), views, abouts, scales, shows)

    def _shows(self, state: int, views: Integers, scales: Floats, of_scene: float) -> Floats:
        on_show, shows = self._subjects_in(state), np.zeros((len(scales), len(self.weights)), np.float32)
        x0, y0, x1, y1 = on_show.boxes.T
        inside = (x0 >= views[:, :1]) & (y0 >= views[:, 1:2]) & (x1 <= views[:, 2:3]) & (y1 <= views[:, 3:])
        drawn = np.where(scales >= p.MOST_ENLARGED, np.inf, scales)[:, None] * on_show.sizes
        legible = ((drawn - p.ILLEGIBLE_SIZE) / (p.READING_SIZE - p.ILLEGIBLE_SIZE)).clip(0, 1) ** 2
        shows[:, on_show.columns] = inside * legible * on_show.clearness
        shows[:, len(self.listed) + self.scene_of(state)] = of_scene * self._rest[state]
        return shows

    def is_moving(self, state: int, box: Box) -> bool:
        at_us = self.timeline.shown_us[state]
        return any(
            one.began_us <= at_us <= (one.ended_us or at_us) and one.box.overlap(box).area for one in self._motions
        )

    def clicks_on(self, state: int) -> list[Click]:
        """Those that were made on what this state shows."""
        # Their marks are the last subjects.
        stays = zip(
            self.clicks[: -p.MOST_CLICKS - 1 : -1], self.subjects.came[::-1], self.subjects.went[::-1], strict=False
        )
        return [click for click, came, went in stays if came <= state < went][::-1]

    def scene_of(self, state: int) -> int:
        return bisect_right(self.scenes, state) - 1

    def _subjects_in(self, state: int) -> _OnShow:
        if state not in self._on_show:
            subjects, rows = self.subjects, self._rows
            rows = rows[(subjects.came[rows] <= state) & (state < subjects.went[rows])]
            rows = rows[np.diff(self.columns[rows], prepend=-1) > 0]
            boxes, sizes = subjects.boxes[rows], subjects.sizes[rows]
            heaviest = slice(p.MOST_LINES)
            boxes[heaviest] = _messages(boxes[heaviest], sizes[heaviest], subjects.came[rows[heaviest]])
            clear = np.where((self._clear_from[rows] <= state) & (state < self._clear_to[rows]), 1, p.FADING)
            self._on_show[state] = _OnShow(self.columns[rows], boxes, sizes, clear * self._rest[state])
        return self._on_show[state]

    def _busiest_states(self) -> list[int]:
        """Those with the most on show, and then those with the most of what that leaves."""
        columns, count = self.columns[self._rows], len(self.timeline)
        first, last = self._clear_from[self._rows], self._clear_to[self._rows]
        weights, states = self.weights.copy(), []
        preference = self._rest * np.linspace(1, 1.001, count)  # Later, the pointer is nearer to what it chooses.
        for _ in range(p.MOST_STATES):
            each = weights[columns]
            totals = (np.bincount(first, each, count + 1) - np.bincount(last, each, count + 1)).cumsum()[
                :-1
            ] * preference
            if totals.max() < p.LEAST_GAIN / 2:
                break
            states.append(state := int(totals.argmax()))
            weights[columns[(first <= state) & (state < last)]] *= p.SEEN_AGAIN
            preference[state] = 0
        return states

    def _find_stage(self) -> Box | None:
        """Where things happen, if that is only part of the frame."""
        timeline, subjects = self.timeline, self.subjects
        if len(set(timeline.sizes)) > 1:
            return None
        whole = timeline.sizes[0].box
        if self._region:
            return self._region
        shots = timeline.thumbnails[timeline.thumbnail_of[0] :]
        x, y, width, height = cv2.boundingRect((np.ptp(shots, axis=0).max(axis=2) > p.STAGE_STEP).view(np.uint8))
        news = subjects.boxes[(subjects.came > 0) & (self._boosted[subjects.subject] >= p.LEAST_GAIN)]
        boxes = np.vstack([news, [Box.at(x, y, Size(width, height)).mapped(THUMBNAIL.box, whole)]]) if width else news
        if not len(boxes):
            return None
        stage = centred(around(boxes).padded(p.STAGE_MARGIN), whole.size.scaled(p.SMALLEST_STAGE), whole)
        lines = np.vstack([timeline.boxes_in(0), timeline.boxes_in(len(timeline) - 1)])
        uncut = around(np.vstack([[stage], lines[touching(lines, stage)]]))
        return next((box for box in (uncut, stage) if box.area < p.LARGEST_STAGE * whole.area), None)

    @cached_property
    def _frame_states(self) -> tuple[list[int], Floats]:
        """The states that may get a frame, and how well each would stand for each step."""
        timeline = self.timeline
        longest = _longest_of_each(timeline, self.scenes)[: 2 * MAX_TILES]
        states = sorted({0, len(timeline) - 1, *self._busiest, *self._steps, *longest})
        whole = timeline.sizes[-1].box
        part = timeline.thumbnails[:, *(self.stage or whole).mapped(whole, THUMBNAIL.box).slices]
        mine, theirs = (part[timeline.thumbnail_of[some]].reshape(len(some), -1) for some in (states, self._steps))
        levels = np.zeros((len(mine), len(theirs)))
        for row, matches in zip(levels, cv2.BFMatcher(cv2.NORM_L1).knnMatch(mine, theirs, len(theirs)), strict=True):
            row[[match.trainIdx for match in matches]] = [match.distance / mine.shape[1] for match in matches]
        unlike = np.clip((levels - p.SAME_LEVELS) / p.DISTINCT_LEVELS, 0, 1) ** p.STEP_POWER
        apart_us = abs(timeline.shown_us[states, None] - timeline.shown_us[self._steps])
        far = np.minimum(1, apart_us / (p.NEAR_SHARE * timeline.span_us))
        return states, np.asarray(1 - unlike * (1 - p.TIME_SHARE + p.TIME_SHARE * far), np.float32)


def _firsts(keys: Integers) -> Integers:
    """Where each distinct key first stands, in the order of the keys."""
    order = keys.argsort(kind="stable")
    ordered = keys[order]
    return np.asarray(order[np.concatenate([[True], ordered[1:] != ordered[:-1]])])


def _around_each(boxes: Integers, groups: NDArray[np.bool_]) -> Integers:
    """For each column of `groups`, the box around the boxes that it marks."""
    # Measured inwards from far outside, every edge is the greatest of its group, and a box that is left out is 0.
    signs = np.array([-1, -1, 1, 1], np.int32)
    reaches = (boxes * signs + _FAR).astype(np.int32)
    return np.asarray(((reaches[..., None] * groups[:, None]).max(axis=0).T - _FAR) * signs, np.int64)


def _messages(boxes: Integers, sizes: Floats, came: Integers) -> Integers:
    """Each box, grown to take in the few lines next to it that came when it did."""
    if not len(boxes):
        return boxes
    x0, y0, x1, y1 = boxes.T
    across, down = (np.maximum(low - high[:, None], low[:, None] - high) for low, high in ((x0, x1), (y0, y1)))
    close = (across < p.WORD_GAP * sizes) & (down < p.LINE_GAP * sizes) & (abs(came - came[:, None]) <= 2) & (came > 0)
    linked = (close & close.T | np.eye(len(boxes), dtype=np.bool_)).astype(np.float32)
    for _ in range(3):
        linked = np.minimum(linked @ linked, 1)
    grown = _around_each(boxes, linked.T > 0)
    return np.where((grown[:, 3] - grown[:, 1] <= p.MESSAGE_HEIGHT * sizes)[:, None], grown, boxes)


def _clear_states(timeline: Timeline, came: Integers, went: Integers) -> tuple[Integers, Integers]:
    """The part of each stay that is clear of any fade."""
    edges_us = timeline.edges_us
    fade_us = np.minimum((edges_us[went] - edges_us[came]) // 3, p.FADE_US)
    first = np.clip(
        np.searchsorted(edges_us[1:], edges_us[came] + np.where(came > 0, fade_us, 0), "right"), came, went - 1
    )
    last = np.clip(np.searchsorted(edges_us[:-1], edges_us[went] - fade_us), first + 1, went)
    return first, np.where(went == len(timeline), went, last)


def _scenes(timeline: Timeline, moments: Sequence[Moment]) -> tuple[list[int], Floats]:
    """The first state of each scene, and the scene's weight."""
    starts = sorted({0, *(timeline.state_at(moment.began_us) for moment in moments if moment.kind == "scene")})
    return starts, p.SCENE * np.minimum(1, np.add.reduceat(timeline.stays_us, starts) / p.READABLE_US) ** 2


def _steps(timeline: Timeline) -> tuple[list[int], Floats]:
    """A state for each run with one thumbnail, and its weight. With too many, neighbours are joined."""
    starts = np.flatnonzero(np.diff(timeline.thumbnail_of, prepend=-1))
    stays_us = np.maximum(1, np.add.reduceat(timeline.stays_us, starts))
    weights = p.STEP * np.minimum(1, stays_us / min(p.STEP_US, timeline.span_us / MAX_TILES))
    groups = np.unique((weights.cumsum() - weights) * p.MOST_STEPS // weights.sum(), return_index=True)[1]
    return _longest_of_each(timeline, starts[groups].tolist()), np.add.reduceat(weights, groups)


def _longest_of_each(timeline: Timeline, starts: list[int]) -> list[int]:
    return [start + int(timeline.stays_us[start:stop].argmax()) for start, stop in pairwise([*starts, len(timeline)])]
