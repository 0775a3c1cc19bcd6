"""Text that came and went, or that came over something moving."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from oriel.base.clock import to_us
from oriel.base.geometry import Box
from oriel.change.blocks import LONG_STAY_US, MIN_PASSAGE_CELLS, TextBlock, blocks_of, max_score, salience
from oriel.change.collector import MomentCollector
from oriel.change.diff import Difference, Sample, scroll_between, share_inside
from oriel.change.edges import (
    BORN,
    BORN_WITH,
    CROWD,
    DIED,
    PAGE_CELLS,
    SAME_TIME_US,
    SCROLLED_IN,
    EdgeCells,
    Indexes,
    StableEdges,
)
from oriel.change.moment import Moment

HOLD_US = to_us(0.085)  # Edges that last this long with no new frame have held still.
MIN_STAY_US = to_us(0.17)
FADE_US = to_us(0.15)  # The wait for the rest of a message to go.
ARRIVAL_US = to_us(0.45)  # The wait for a message that stays to fade in.
FRAME_GAP_US = to_us(0.21)  # Earlier frames are kept this far apart, so that one falls in any readable stay.
FRAME_BYTES = 32_000_000
MAX_FRAMES = 5
STANDING = 0.55  # A look would still show it.
COVERED = 0.7  # What a message covers weighs less than this much of it. What it uncovers does not outweigh it so.
UNFADED = 0.04  # Within this share of the sharpest, a later frame is better: a codec refines what stays.
STIR_WEIGHT = 0.28  # Less than this, in a video or a terminal, is just a part of it.
PLATE_MARGIN = 24
MAX_STANDING = 8
MIN_SCROLLED_CELLS = 40


class Messages:
    def __init__(self, collector: MomentCollector, first: Sample) -> None:
        self._collector = collector
        self._ink = StableEdges(first.picture.size)
        self._ink.step(first.picture, first.picture.size.box, first.at_us)
        self._frames = [first]
        self._frame_limit = min(MAX_FRAMES, max(2, FRAME_BYTES // sum(plane.size for plane in first.picture.planes)))
        self._stepped_us = self._cut_us = first.at_us
        self._changed: list[Box] = []
        self._gone: list[EdgeCells] = []
        self._arrivals: deque[tuple[int, Indexes]] = deque()
        self._recent: deque[TextBlock] = deque(maxlen=32)
        self._flashes: deque[tuple[TextBlock, Moment]] = deque(maxlen=32)
        self._standing: list[Moment] = []

    @property
    def due_us(self) -> int | None:
        dues = [self._stepped_us + HOLD_US] if self._changed else []
        dues += [int(cells.history[0, DIED]) + FADE_US for cells in self._gone[:1]]
        dues += [self._arrivals[0][0] + ARRIVAL_US] if self._arrivals else []
        return min(dues, default=None)

    def see(self, sample: Sample, difference: Difference, cut: bool) -> None:
        if difference.dirty.area or self._changed:
            self._step(sample, difference.dirty, sample.at_us)
            self._changed = difference.boxes or ([difference.dirty] if difference.dirty.area else [])
        if cut:
            self._cut_us = sample.at_us
        if difference.dirty.area:
            self._keep(sample)

    def hold(self, at_us: int) -> None:
        """Take in that no frame has come up to `at_us`."""
        if self._changed and at_us - self._stepped_us >= HOLD_US:
            self._step(self._frames[-1], Box(0, 0, 0, 0), at_us)
            self._changed = []

    def settle(self, at_us: int, moving: list[Box]) -> None:
        if self._gone and at_us - self._gone[0].history[0, DIED] >= FADE_US:
            self._tell_gone(at_us - FADE_US, moving)
        while self._arrivals and at_us - self._arrivals[0][0] >= ARRIVAL_US:
            born_us, born = self._arrivals.popleft()
            for box in moving:
                self._tell_arrived(born_us, born, box)

    def finish(self, at_us: int, moving: list[Box]) -> None:
        self.hold(at_us)
        self._tell_gone(at_us, moving)
        for moment in self._standing:
            self._collector.end(moment, at_us)

    def _step(self, sample: Sample, dirty: Box, at_us: int) -> None:
        turnover = self._ink.step(sample.picture, dirty, at_us)
        self._discount_scrolls(turnover.born)
        if self._stepped_us == self._cut_us:
            self._ink.mark_page(turnover.born)
        elif MIN_PASSAGE_CELLS <= len(turnover.born) < PAGE_CELLS:
            self._arrivals.append((self._stepped_us, turnover.born))
        history = turnover.died.history
        gone = turnover.died[(at_us - history[:, BORN] >= MIN_STAY_US) & (history[:, BORN_WITH] != SCROLLED_IN)]
        if len(gone):
            self._gone.append(gone)
        if turnover.returned.any():
            self._retract(lambda flash, moment: (turnover.returned == moment.number).sum() > len(flash.cells) / 3)
        self._stepped_us = at_us

    def _discount_scrolls(self, born: Indexes) -> None:
        if len(born) < MIN_SCROLLED_CELLS or len(self._frames) < 2:
            return
        before, after = (frame.picture for frame in self._frames[-2:])
        for box in self._changed:
            inside = born[self._ink.inside(born, box)]
            if len(inside) >= MIN_SCROLLED_CELLS and (down := scroll_between(before, after, box)):
                self._ink.mark_scrolled(inside, before, box, down)

    def _retract(self, was_covered: Callable[[TextBlock, Moment], bool]) -> None:
        """Take back flashes that turn out to have been covered, and not gone."""
        kept: deque[tuple[TextBlock, Moment]] = deque(maxlen=self._flashes.maxlen)
        for block, moment in self._flashes:
            if was_covered(block, moment):
                self._collector.amend(replace(moment, weight=0))
            else:
                kept.append((block, moment))
        self._flashes = kept

    def _keep(self, sample: Sample) -> None:
        frames = self._frames
        if len(frames) > 2 and frames[-1].at_us - frames[-3].at_us <= FRAME_GAP_US:
            del frames[-2]
        frames.append(sample)
        if len(frames) > self._frame_limit:
            # What is about to be reported gone needs a frame from before it went.
            del frames[-2 if self._gone and frames[1].at_us >= self._gone[0].history[0, DIED] else 0]

    def _tell_gone(self, by_us: int, moving: list[Box]) -> None:
        """Report the passages that had begun to go by `by_us`."""
        if not self._gone:
            return
        gone = EdgeCells.joined(self._gone)
        waits = gone.history[:, DIED] > by_us
        for block in blocks_of(gone, self._ink):
            if np.count_nonzero(block.cells.history[:, DIED] <= by_us) >= len(block.cells) / 4:
                self._tell_flash(block, any(share_inside(block.box, box) > 0.8 for box in moving))
                waits[np.searchsorted(gone.indexes, block.cells.indexes)] = False
        later = gone[waits]
        self._gone = [later[np.argsort(later.history[:, DIED])]] if len(later) else []

    def _tell_flash(self, block: TextBlock, in_motion: bool) -> None:
        earlier = self._end_standing(block)
        if self._collector.wants(max_score(block), block.died_us) and (shown := self._clearest(block)):
            weight = salience(block, shown.picture, self._recent)
            if self._collector.wants(weight, block.died_us) and (weight >= STIR_WEIGHT or not in_motion):
                box = self._about(block)
                moment = self._collector.add("flash", shown, box, block.born_us, block.died_us, weight, earlier)
                self._ink.mark_told(block.cells, moment.number)
                self._retract(lambda other, told: told.weight < COVERED * weight and _covers(block, other))
                self._flashes.append((block, moment))
        self._recent.append(block)

    def _about(self, block: TextBlock) -> Box:
        """The passage with the cells around it, which hold too little of it to count as ink."""
        return block.box.padded(self._ink.cell.height).overlap(self._frames[-1].picture.size.box)

    def _end_standing(self, block: TextBlock) -> Moment | None:
        """End the standing messages that went with `block`, and return the one that it is, if any."""
        ended = [moment for moment in self._standing if share_inside(moment.box, block.box) > 0.3]
        for moment in ended:
            self._standing.remove(moment)
            self._collector.end(moment, block.died_us)
        return next((moment for moment in ended if abs(moment.began_us - block.born_us) < ARRIVAL_US), None)

    def _tell_arrived(self, born_us: int, born: Indexes, moving: Box) -> None:
        """Report text that has come to stay over something moving, whose own tile may not show it."""
        if np.count_nonzero(self._ink.inside(born, moving)) < MIN_PASSAGE_CELLS:
            return
        cells = self._ink.standing(born, born_us)
        cells.history[:, DIED] = born_us + LONG_STAY_US
        shown = self._frames[-1]
        for block in blocks_of(cells[cells.history[:, BORN_WITH] != SCROLLED_IN], self._ink):
            if not block.box.overlap(moving).area or not self._collector.wants(STANDING * max_score(block), born_us):
                continue
            weight = STANDING * salience(block, shown.picture, self._recent)
            if self._collector.wants(weight, born_us):
                self._standing.append(self._collector.add("local", shown, self._about(block), born_us, None, weight))
            if len(self._standing) > MAX_STANDING:
                self._collector.end(self._standing.pop(0), born_us)

    def _clearest(self, block: TextBlock) -> Sample | None:
        """The latest frame of the stay in which the passage had not begun to fade."""
        frames = [frame for frame in self._frames if block.born_us <= frame.at_us < block.died_us]
        if len(frames) < 2:
            return frames[0] if frames else None
        strengths = self._ink.strengths(block.cells, [frame.picture for frame in frames])
        least = max(strengths) - UNFADED * abs(max(strengths))
        return [frame for frame, strength in zip(frames, strengths, strict=True) if strength >= least][-1]


def _covers(block: TextBlock, other: TextBlock) -> bool:
    """Whether `other` was part of a page, and went only because `block` came on top of it."""
    under = other.box.overlap(block.box.padded(PLATE_MARGIN)).area > 0
    return under and abs(other.died_us - block.born_us) <= SAME_TIME_US and other.born_with >= CROWD
