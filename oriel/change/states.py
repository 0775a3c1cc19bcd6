"""A deck's states: for each change, the lines of text that came and went with it, and a thumbnail of the picture.

A state tells only of its own time, and is never revised. So a past window reads the same whatever came after it.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.clock import stamp
from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.damage import Damage
from oriel.change.diff import Sample, is_small
from oriel.change.lines import Bits, KnownLines, Shape, edges_of, paper_borders, runs_of, shapes_in, without_rules
from oriel.picture.planes import Picture, shrunk

THUMBNAIL = Size(32, 18)
LINE = np.dtype(
    [
        ("box", "<u4", 4),
        ("key", "<u4"),  # The same wherever the line scrolls to.
        ("extends", "<u4"),  # The key of the line that it has grown from, as by typing; or 0.
        ("size", "u1"),  # Pixels from the baseline to the top of the tall letters.
        ("novelty", "u1"),  # Of 255, how much of it was not there just before.
        ("clarity", "u1"),  # Of 255, how sure it is to be text.
        ("colours", "u1", 6),  # Y, Cb and Cr of the paper, and of the ink.
    ]
)
EDGE_REACH = 8  # A changed pixel makes or unmakes no edge further away.
Lines = NDArray[np.void]
log = logging.getLogger(__name__)
_NOWHERE = Box(0, 0, 0, 0)
_NEAR_FRESH = np.ones((9, 2 * p.WORD_BYTES + 1), np.uint8)


@dataclass(frozen=True)
class State:
    """What differs from the state before."""

    at_us: int
    frame_size: Size
    whole: bool
    """It lists every line on show, so that reading can start here."""
    came: Lines
    went: NDArray[np.uint32]
    """The boxes of the lines that went."""
    thumbnail: bytes | None
    """Y, Cb and Cr for each pixel of `THUMBNAIL`; None if it is as it was."""
    spot: Box | None
    """Where something small changed, if that was all: mostly the pointer, or what it lit up."""


def merged(states: Sequence[State], at_us: int) -> State:
    """The whole state that these add up to. Nothing in it is new, but what came at that very time."""
    standing: dict[bytes, bytes] = {}
    for state in states:
        for box in [*standing] if state.whole else [box.tobytes() for box in state.went]:
            standing.pop(box, None)
        standing |= {line["box"].tobytes(): line.tobytes() for line in state.came}
    lines = np.frombuffer(b"".join(standing.values()), LINE).copy()
    new = {line.tobytes() for line in states[-1].came} if states[-1].at_us == at_us else set()
    lines["novelty"][[record not in new for record in standing.values()]] = lines["extends"] = 0
    thumbnail = next((state.thumbnail for state in reversed(states) if state.thumbnail), None)
    return State(at_us, states[-1].frame_size, True, lines, np.zeros((0, 4), np.uint32), thumbnail, None)


@dataclass(eq=False)
class _Line:
    box: Box
    """In the pixels that are searched, which on a large frame are fewer than the source's."""
    shape: Shape
    key: int
    record: tuple[object, ...] = ()


@dataclass
class _Draft:
    """A state whose new lines are not known until its edges have held still."""

    sample: Sample
    spot: Box | None
    is_news: bool
    moving: list[Box]
    came: list[_Line] = field(default_factory=list)
    went: list[_Line] = field(default_factory=list)


class StateTracker:
    """Follows the lines of a run of frames of one size. Only edges that hold for two samples count as text."""

    def __init__(self, first: Sample) -> None:
        size = first.picture.size
        dense = size.area > p.FINE_AREA or (size.height > 1.6 * size.width and size.width > p.PHONE_WIDTH)
        self._scale = 1 if not dense else 2 if size.area <= 4 * p.FINE_AREA else 4
        self._grid = Size(-(-(size.width // self._scale) // 8), size.height // self._scale)
        self._strong, self._weak, self._fresh, self._ink = (np.zeros(self._grid[::-1], np.uint8) for _ in range(4))
        self._pending = _NOWHERE
        """Holds the fresh edges: those that have not yet been searched for lines."""
        self._lines: list[_Line] = []
        self._departed: list[tuple[int, _Line]] = []
        self._known = KnownLines()
        self._found: dict[object, list[tuple[Box, Shape, int]]] = {}
        self._thumbnail: NDArray[np.uint8] | None = None
        self._whole_us: int | None = None
        self._draft: _Draft | None = None
        self.see(first, size.box, (size.box,), [size.box], None)

    @property
    def due_us(self) -> int | None:
        return self._draft.sample.at_us + p.SAMPLE_US if self._draft else None

    def see(self, sample: Sample, dirty: Box, damage: Damage, news: list[Box], pointer: Box | None) -> list[State]:
        """Returns the state before, now that its lines are known. Only what is both dirty and damaged is read."""
        if not dirty.area:
            return self.finish()
        before, pending = self._strong[self._pending.slices].copy(), self._pending
        parts = [self._bytes_of(part) for box in damage if (part := box.padded(EDGE_REACH).overlap(dirty)).area]
        arrivals = [(part, self._read_edges(sample.picture, part)) for part in parts]
        states = self._complete(before, pending)
        for part, arrived in arrivals:
            self._fresh[part.slices] |= arrived
        went = self._lost_lines(self._bytes_of(dirty), moving := [box for box in news if not _is_spot(box)])
        self._departed = [(at, line) for at, line in self._departed if sample.at_us - at < p.EDIT_US]
        self._departed += [(sample.at_us, line) for line in went]
        self._pending = self._around_fresh()
        small = 0 < len(news) <= p.MOST_SPOTS and not moving
        spot = max(news, key=lambda box: box.area) if small else None
        self._draft = _Draft(sample, (pointer or spot) if small or not news else None, bool(news), moving, went=went)
        return states

    def settle(self, at_us: int) -> list[State]:
        """Take in that no frame has come up to `at_us`."""
        return self.finish() if self._draft and at_us >= self._draft.sample.at_us + p.SAMPLE_US else []

    def finish(self) -> list[State]:
        """Take in that the last sample has held still."""
        states = self._complete(self._strong[self._pending.slices], self._pending)
        self._pending = _NOWHERE
        return states

    def _read_edges(self, picture: Picture, dirty: Box) -> Bits:
        """Returns the edges that have just appeared."""
        scale = self._scale
        luma = picture.y[scale * dirty.y0 : scale * dirty.y1, 8 * scale * dirty.x0 : scale * (8 * dirty.x1 + 2)]
        if scale > 1 and dirty.area:
            size = Size(luma.shape[1] // scale, dirty.size.height)
            luma = shrunk(luma[:, : scale * size.width], size)
        strong, weak = edges_of(luma, dirty.size.width) if dirty.area else (self._strong[dirty.slices],) * 2
        arrived = strong & ~self._strong[dirty.slices] & ~self._ink[dirty.slices]
        self._strong[dirty.slices], self._weak[dirty.slices] = strong, weak
        return np.asarray(arrived, np.uint8)

    def _lost_lines(self, dirty: Box, moving: list[Box]) -> list[_Line]:
        """Take away the lines that have lost a letter or more. What is left of them is searched again."""
        lost = self._ink[dirty.slices] & ~self._weak[dirty.slices]
        if not lost.any():
            return []
        sums = cv2.integral(np.bitwise_count(lost))
        boxes = np.array([line.box for line in self._lines]).reshape(-1, 4)
        x0, x1 = (np.clip(edge - dirty.x0, 0, dirty.size.width) for edge in (boxes[:, 0] // 8, -(-boxes[:, 2] // 8)))
        y0, y1 = (np.clip(edge - dirty.y0, 0, dirty.size.height) for edge in (boxes[:, 1], boxes[:, 3]))
        counts = (sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]).tolist()
        went = [
            line
            for line, count in zip(self._lines, counts, strict=True)
            if count > p.SAME_LINE_EDGES + p.SAME_LINE_SHARE * line.shape.edges
            and (count > p.OVER_MOTION * line.shape.edges or not self._is_over(line, moving))
        ]
        self._remove(went)
        for line in went:
            cells = _bytes(line.box).slices
            self._fresh[cells] |= self._strong[cells]
        return went

    def _is_over(self, line: _Line, moving: list[Box]) -> bool:
        """Whether it stands over something moving, which adds edges to it and takes them away."""
        around = Box(*(self._scale * edge for edge in line.box.padded(line.shape.size)))
        return any(box.overlap(around) == around for box in moving)

    def _remove(self, lines: list[_Line]) -> None:
        for line in lines:
            self._ink[_bytes(line.box).slices] = 0
        gone = set(lines)
        self._lines = [line for line in self._lines if line not in gone]

    def _around_fresh(self) -> Box:
        """Whole rows, since a line may run far beyond the part of it that changed."""
        self._fresh &= self._strong
        rows = np.flatnonzero(self._fresh.any(axis=1))
        if not rows.size:
            return _NOWHERE
        return Box(0, int(rows[0]), self._grid.width, int(rows[-1]) + 1).padded(p.RULE_HEIGHT).overlap(self._grid.box)

    def _complete(self, before: Bits, area: Box) -> list[State]:
        if not (draft := self._draft):
            return []
        self._draft = None
        if area.area:
            self._find_lines(draft, before, area)
        at_us = draft.sample.at_us
        whole = self._whole_us is None or at_us - self._whole_us >= p.WHOLE_STATE_US
        thumbnail = cv2.resize(draft.sample.thumb, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.uint8)
        differs = self._thumbnail is None or whole or cv2.norm(thumbnail, self._thumbnail, cv2.NORM_INF) > p.BLOCK_STEP
        if differs:
            self._thumbnail = thumbnail
        if whole:
            self._whole_us = at_us
        elif not (differs or draft.came or draft.went or draft.spot or draft.is_news):
            return []
        came = np.array([line.record for line in (self._lines if whole else draft.came)], LINE)
        went = np.array([line.record[0] for line in draft.went], np.uint32).reshape(-1, 4)
        size, pixels = draft.sample.picture.size, thumbnail.tobytes() if differs else None
        return [State(at_us, size, whole, came, went, pixels, draft.spot)]

    def _find_lines(self, draft: _Draft, before: Bits, area: Box) -> None:
        weak, fresh = self._weak[area.slices], self._fresh[area.slices]
        held = before & weak
        held[~_steady(held, before)] = 0
        due = fresh & held
        fresh &= ~held
        if not due.any():
            return
        strong, borders = without_rules(held)
        fresh_sums, held_sums, all_sums = (
            cv2.integral(np.bitwise_count(bits)) for bits in (due & strong, held, before)
        )

        def is_due(cells: Box) -> bool:
            if _sum(fresh_sums, cells) < p.FRESH_EDGES:
                return False
            # Of text that is being replaced, a scrap here and there holds by chance.
            beside = Box(max(0, cells.x0 - 2), cells.y0, min(self._grid.width, cells.x1 + 2), cells.y1)
            if _sum(held_sums, beside) < p.STEADY_LINE * _sum(all_sums, beside):
                self._trace(draft, cells.moved(0, area.y0), "did not hold still")
                return False
            return True

        # Old edges count only as a line's or close by, so that a texture does not swallow the text that comes on it.
        counted = cv2.dilate(due, _NEAR_FRESH) | self._ink[area.slices]
        for run in filter(is_due, runs_of((strong != 0) & (counted != 0), borders)):
            margin = min(run.size.height, p.RULE_HEIGHT // 2)
            strip = Box(run.x0, max(0, run.y0 - margin), run.x1, run.y1 + margin)
            rows = slice(run.y0 - strip.y0, run.y1 - strip.y0)
            luma, scale = draft.sample.picture.y, self._scale
            ys = (scale * min(self._grid.height - 1, max(0, area.y0 + y)) for y in (run.y0 - 2, run.y1 + 1))
            sides = paper_borders(*(luma[y, 8 * scale * run.x0 : 8 * scale * run.x1 : scale] for y in ys))
            if not (shapes := self._shapes(strong[strip.slices], weak[strip.slices], rows, sides)):
                self._trace(draft, run.moved(0, area.y0), "are not shaped like text")
            for box, shape, key in shapes:
                box = box.moved(8 * strip.x0, strip.y0)
                if is_due(cells := _bytes(box)):
                    self._add(draft, _Line(box.moved(0, area.y0), shape, key), strong[cells.slices])

    def _trace(self, draft: _Draft, cells: Box, reason: str) -> None:
        if log.isEnabledFor(logging.DEBUG):
            box = Box(*(self._scale * edge for edge in (8 * cells.x0, cells.y0, 8 * cells.x1, cells.y1)))
            log.debug("%s edges at native:%s are no line: they %s", stamp(draft.sample.at_us), box, reason)

    def _shapes(self, strong: Bits, weak: Bits, rows: slice, sides: list[int]) -> list[tuple[Box, Shape, int]]:
        """A line that has only scrolled has the very same bits, and costs a look-up."""
        if (found := self._found.get(bits := (strong.tobytes(), *sides))) is None:
            if len(self._found) >= p.KNOWN_LINES:
                self._found.clear()
            found = [(box, shape, self._known.key_of(shape)) for box, shape in shapes_in(strong, weak, rows, sides)]
            self._found[bits] = found
        return found

    def _add(self, draft: _Draft, line: _Line, bits: Bits) -> None:
        cells = _bytes(line.box).slices
        covered = _in_place_of(line, self._lines) if self._ink[cells].any() else []
        if any(other.key == line.key or other in draft.came for other in covered):
            return
        earlier = covered + _in_place_of(line, (other for _, other in self._departed))
        extends, novelty = _kinship(line, earlier)
        if covered:
            least = p.OVER_MOTION if self._is_over(line, draft.moving) else p.FRESH_EDGES / line.shape.edges
            if novelty < least:
                return
            self._remove(covered)
        box = Box(*(self._scale * edge for edge in line.box)).moved(self._scale, 0)
        colours, contrast = _colours(draft.sample.picture, box)
        clarity = line.shape.clarity * min(1, contrast / p.CLEAR_CONTRAST) * min(1, line.shape.size / p.CLEAR_SIZE) ** 4
        size = min(255, self._scale * line.shape.size)
        line.record = box, line.key, extends, size, round(255 * novelty), round(255 * clarity), colours
        self._ink[cells] = bits
        self._lines.append(line)
        draft.came.append(line)
        draft.went += covered

    def _bytes_of(self, source: Box) -> Box:
        scaled = Box.covering(*(edge / self._scale for edge in source))
        return _bytes(scaled._replace(x0=max(0, scaled.x0 - 2))).overlap(self._grid.box)


def _bytes(box: Box) -> Box:
    return Box(box.x0 // 8, box.y0, -(-box.x1 // 8), box.y1)


def _sum(integral: cv2.typing.MatLike, box: Box) -> float:
    x0, y0, x1, y1 = box
    return integral.item(y1, x1) - integral.item(y0, x1) - integral.item(y1, x0) + integral.item(y0, x0)


def _is_spot(box: Box) -> bool:
    return is_small(box) or box.size.height <= p.SPOT_HEIGHT


def _in_place_of(line: _Line, others: Iterable[_Line]) -> list[_Line]:
    """Those that share over half its height, or their own, and some of its length."""
    x0, y0, x1, y1 = line.box
    met = (
        other for other in others if other.box[1] < y1 and y0 < other.box[3] and other.box[0] < x1 and x0 < other.box[2]
    )
    return [other for other in met if 2 * line.box.overlap(other.box).size.height > min(y1 - y0, other.box.size.height)]


def _steady(held: Bits, before: Bits) -> NDArray[np.bool_]:
    """Where most edges have held. In scrolling text and in video, some meet by chance."""
    kept, all_ = (cv2.boxFilter(np.bitwise_count(bits), -1, (3, 9), normalize=False) for bits in (held, before))
    return np.asarray(kept >= cv2.convertScaleAbs(all_, alpha=p.STEADY_SHARE))


def _kinship(line: _Line, earlier: list[_Line]) -> tuple[int, float]:
    """The key of a line that this one has grown from, and the share of it that is new in this place."""
    extends, kept = 0, 0
    for other in earlier:
        both = line.box.overlap(other.box)
        mine = np.unpackbits(line.shape.weak, axis=1)[both.moved(-line.box.x0, -line.box.y0).slices]
        theirs = np.unpackbits(other.shape.strong, axis=1)[both.moved(-other.box.x0, -other.box.y0).slices]
        shared = int(np.count_nonzero(mine & theirs))
        if shared >= p.KEPT_SHARE * np.count_nonzero(theirs) and shared > kept:
            extends, kept = other.key if shared >= p.KEPT_SHARE * other.shape.edges else 0, shared
    return extends, max(0, 1 - kept / line.shape.edges)


def _colours(picture: Picture, box: Box) -> tuple[tuple[int, ...], int]:
    """The paper's and the ink's, and their contrast, from one row. Lines of two windows that met count as faint."""
    y, step = (box.y0 + box.y1) // 2, 2 if picture.subsampled else 1
    row = picture.y[y, box.x0 : box.x1]
    order = row.argsort()
    dark, light = (box.x0 + int(order[index]) for index in (len(row) // 16, -1 - len(row) // 16))
    around = int(picture.y[max(0, box.y0 - 2), (box.x0 + box.x1) // 2]) + int(row[order[len(row) // 2]])
    low, high = int(picture.y[y, dark]), int(picture.y[y, light])
    colours: tuple[int, ...] = ()
    for x in (light, dark) if around > low + high else (dark, light):
        colours += (picture.y.item(y, x), picture.cb.item(y // step, x // step), picture.cr.item(y // step, x // step))
    end = max(1, len(row) // 4)
    is_two = abs(cv2.mean(row[:end])[0] - cv2.mean(row[-end:])[0]) > p.TWO_PAPERS
    return colours, min(high - low, p.CLEAR_CONTRAST // 4) if is_two else high - low
