"""Blocks of text that came at one time and in one place, and how much each looks like a message."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.clock import SECOND_US, to_us
from oriel.base.geometry import Box, Size
from oriel.change.diff import clusters, share_inside
from oriel.change.edges import BORN, CROWD, DIED, MOMENT, PAGE_CELLS, WEAK, EdgeCells, StableEdges
from oriel.picture.planes import Picture

WORD_GAP = 3  # Cells from one with ink to the next, within a line.
MIN_LINE_CELLS = 3
MIN_PASSAGE_CELLS = 5  # About two words.
MIN_LINE_STROKES = 16
MIN_STROKES_PER_CELL = 3.5  # Text has 5 to 12. Outlines and stray edges have up to 4.
REACH = Size(3, 3)  # Cells. Joins the lines of a dialog.
DIALOG = Size(36, 26)  # Cells. Text this close together is a title, a message and its buttons.
STRAGGLE_US = to_us(0.15)  # A fade brings and takes the cells of one message over the frames on either side.
MAX_BIRTHS = 6
MAX_PER_BIRTH = 2


@dataclass(frozen=True)
class TextBlock:
    box: Box
    cells: EdgeCells
    strokes: int
    all_strokes: int
    """Its own strokes, and those of all other text that came and went when it did."""
    born_us: int
    died_us: int
    born_with: int
    """How many cells of ink came in the same frame."""
    died_with: int

    @property
    def stay_us(self) -> int:
        return max(1, self.died_us - self.born_us)


def blocks_of(cells: EdgeCells, ink: StableEdges) -> list[TextBlock]:
    """The largest passages among `cells`."""
    cells = _in_lines(cells, ink.grid.width)
    blocks: list[TextBlock] = []
    for _ in range(MAX_BIRTHS):
        if len(cells) < MIN_PASSAGE_CELLS:
            break
        born, died = cells.history[:, BORN], cells.history[:, DIED]
        _, firsts, counts = np.unique(born + (died - died[0] << 32), return_index=True, return_counts=True)
        commonest = firsts[counts.argmax()]
        # A page does not fade, so it takes no stragglers, and a message a frame apart from it stays apart.
        slack_us = STRAGGLE_US if counts.max() < PAGE_CELLS else 0
        together = (abs(born - born[commonest]) <= slack_us) & (abs(died - died[commonest]) <= slack_us)
        if counts.max() < PAGE_CELLS:
            blocks += _by_place(cells[together], ink)
        cells = cells[~together]
    return blocks


def _in_lines(cells: EdgeCells, columns: int) -> EdgeCells:
    """The cells that lie in rows as long and as dense as text."""
    if len(cells) < MIN_PASSAGE_CELLS:
        return cells[:0]
    places = cells.indexes + cells.indexes // columns * WORD_GAP  # So that no line runs on into the next row.
    breaks = np.ones(len(cells) + 1, np.bool_)
    breaks[1:-1] = places[1:] - places[:-1] > WORD_GAP
    edges = np.flatnonzero(breaks)
    starts, lengths = edges[:-1], edges[1:] - edges[:-1]
    strokes = np.add.reduceat(cells.strokes, starts)
    lines = (lengths >= MIN_LINE_CELLS) & (strokes >= np.maximum(MIN_LINE_STROKES, MIN_STROKES_PER_CELL * lengths))
    return cells[np.repeat(lines, lengths)]


def _by_place(cells: EdgeCells, ink: StableEdges) -> list[TextBlock]:
    cells = _in_lines(cells, ink.grid.width)
    if not len(cells):
        return []
    rows, columns = np.divmod(cells.indexes, ink.grid.width)
    top = int(rows[0])
    strokes = np.zeros((int(rows[-1]) - top + 1, ink.grid.width), np.int64)
    strokes[rows - top, columns] = cells.strokes
    groups = sorted(clusters(strokes > 0, REACH), key=lambda group: -strokes[group.slices].sum())
    blocks = []
    for _ in range(MAX_PER_BIRTH):
        if not groups:
            break
        group, groups = _gathered(groups)
        box = ink.pixels_of(group.moved(0, top))
        inside = ink.inside(cells.indexes, box)
        own = cells[inside]
        middle = np.sort(own.history, axis=0)[len(own) // 2].tolist()
        counts = int(own.strokes.sum()), int(cells.strokes[inside | (cells.history[:, DIED] == middle[DIED])].sum())
        blocks.append(TextBlock(box, own, *counts, *middle[:MOMENT]))
    return blocks


def _gathered(groups: list[Box]) -> tuple[Box, list[Box]]:
    """The first group joined with those that would share a dialog with it, and the others."""
    whole, others = groups[0], []
    room = Size(max(DIALOG.width, whole.size.width + 2 * WORD_GAP), max(DIALOG.height, whole.size.height))
    for group in groups[1:]:
        both = whole.union(group)
        aligned = group.x0 < whole.x1 + WORD_GAP and whole.x0 < group.x1 + WORD_GAP
        if aligned and both.size.width <= room.width and both.size.height <= room.height:
            whole = both
        else:
            others.append(group)
    return whole, others


# Length.
SENTENCE_STROKES = 80  # About 18 characters of the smallest text.
SENTENCE_STEMS = 20  # What one row of pixels crosses in those 18 characters, at any size.
PARAGRAPH_STROKES = 400
PAGE_STROKES = 1000  # More than a dialog holds.
MESSAGE_LINES = 3  # With more, it is likelier a menu or a list.

# Stay.
READABLE_US = to_us(0.25)  # Shorter stays are mostly a stutter in something moving.
CHANCE_US = to_us(0.35)  # For so short a time, the edges of streaming text may meet by chance,
OWN_SHARE = 0.4  # but only in less than this share of the strokes around.
PAUSE_US = 2 * SECOND_US  # What goes with its page sooner than this was mostly on its way past, as a line of a log is.
LONG_STAY_US = 4 * SECOND_US  # The longer a message stays past this, the likelier that it has been read.
RIVAL_US = 3 * SECOND_US

# Looks. The weights were set on the tuning seeds of `bench.planted`.
PLAIN = 0.72  # The weight of text with no plate of its own,
COLOURED = 0.88  # of such text in a colour that its neighbours lack,
ALONE = 0.94  # and of either if no other text came or went with it.
CAME_WITH_PAGE, WENT_WITH_PAGE = 0.33, 0.6  # What it loses for each.
PLATE_STEP = 14  # Levels between a plate and what is around it.
COLOUR_STEP = 12
SURROUND = 56  # Pixels. Further than a toast's plate reaches beyond its text, and a third of a dialog's.
LEADING_ROWS = 6  # Of every other row: how many are looked at above and below.
LINE_ROWS = 14  # Of every other row: how far a clear row may be from the busiest.
CLEAR, CLUTTERED = 0.25, 0.55  # The strokes in that clear row, as a share of the busiest.


def max_score(block: TextBlock) -> float:
    """An upper bound on the weight, from the ink alone: 1 for a sentence or two that came by itself."""
    weight = min(1, block.strokes / SENTENCE_STROKES) * (block.strokes / block.all_strokes) ** 0.7
    weight *= min(1, PAGE_STROKES / block.all_strokes)
    return float(weight * min(1, block.stay_us / READABLE_US) ** 3 * min(1, LONG_STAY_US / block.stay_us) ** 0.5)


def salience(block: TextBlock, picture: Picture, recent: Iterable[TextBlock]) -> float:
    """From 0 to 1. `picture` shows the passage, and `recent` holds those that went shortly before."""
    stems = _stems(picture, block.box)
    weight = max_score(block) * _wordiness(stems[LEADING_ROWS:-LEADING_ROWS])
    came, went = (_page_share(block, company) for company in (block.born_with, block.died_with))
    rivals = sum(_rivals(other, block) for other in recent)
    if _has_plate(picture, block.box):
        # A plate is seldom a part of the page, unless it both came and went with one.
        return weight * (1 - 0.08 * came - 0.08 * went - 0.25 * came * went) / (1 + 0.1 * rivals**2)
    weight *= 1 - CAME_WITH_PAGE * came
    passing = WENT_WITH_PAGE * went * (1 - 0.65 * min(1, block.stay_us / PAUSE_US))
    alone = _aloneness(block)
    if _coloured(picture, block.box):
        return weight * (COLOURED + (ALONE - COLOURED) * alone) * (1 - passing / 2) * max(0.7, _banding(stems))
    if went:
        weight *= min(1, PARAGRAPH_STROKES / block.strokes) ** 0.7
    if block.stay_us < CHANCE_US:
        weight *= min(1, block.strokes / max(1, OWN_SHARE * int(stems[LEADING_ROWS:-LEADING_ROWS].sum()))) ** 2
    return weight * (PLAIN + (ALONE - PLAIN) * alone) * (1 - passing) * _banding(stems) / (1 + 0.2 * rivals)


def _aloneness(block: TextBlock) -> float:
    share = len(block.cells) / max(1, block.born_with, block.died_with)
    return min(1, 2 * share) ** 2 if block.stay_us >= READABLE_US else 0


def _page_share(block: TextBlock, company: int) -> float:
    return min(1, max(0, company - 2 * len(block.cells)) / PAGE_CELLS)


def _stems(picture: Picture, box: Box) -> NDArray[np.int64]:
    """How many sharp strokes every other row crosses, from a little above a box to a little below."""
    above = min(LEADING_ROWS, box.y0 // 2)
    rows = picture.y[box.y0 - 2 * above : box.y1 + 2 * LEADING_ROWS : 2, box.x0 : box.x1]
    rises = cv2.subtract(rows[:, 2:], rows[:, :-2])
    sharp = rises > max(WEAK, int(rises[above : above + box.size.height // 2].max()) // 4)
    stems = np.zeros(box.size.height // 2 + 2 * LEADING_ROWS, np.int64)
    stems[LEADING_ROWS - above :][: len(rows)] = (sharp[:, 1:] > sharp[:, :-1]).sum(axis=1)
    return stems


def _wordiness(stems: NDArray[np.int64]) -> float:
    """1 for a few lines, of which one is as long as a sentence."""
    busy = stems > 0.3 * stems.max()
    lines = int(busy[0] + (busy[1:] > busy[:-1]).sum())
    return float(min(1, int(stems.max()) / SENTENCE_STEMS) * min(1, MESSAGE_LINES / max(1, lines)) ** 0.5)


def _banding(stems: NDArray[np.int64]) -> float:
    """1 if the busiest line has clear rows above and below, as text has. Hair, grass and dithering go on and on."""
    busiest = LEADING_ROWS + int(stems[LEADING_ROWS:-LEADING_ROWS].argmax())
    above, below = stems[max(0, busiest - LINE_ROWS) : busiest], stems[busiest + 1 : busiest + LINE_ROWS + 1]
    clutter = int(max(above.min(), below.min())) / max(1, int(stems[busiest]))
    return min(1, max(0.1, (CLUTTERED - clutter) / (CLUTTERED - CLEAR)))


def _has_plate(picture: Picture, box: Box) -> bool:
    """Whether the text is on an even colour that gives way to another on every side."""
    inside = _colours(picture, box)
    plate = np.sort(inside, axis=1)[:, inside.shape[1] // 2, None]
    if _share_like(inside, plate) < 0.45:
        return False
    return any(_unlike_all_round(picture, box.padded(reach), plate) for reach in (SURROUND, 3 * SURROUND))


def _unlike_all_round(picture: Picture, box: Box, plate: NDArray[np.int16]) -> bool:
    x0, y0, x1, y1 = box
    sides = (Box(x0, y0, x1, y0 + 8), Box(x0, y1 - 8, x1, y1), Box(x0, y0, x0 + 8, y1), Box(x1 - 8, y0, x1, y1))
    seen = [side for side in (side.overlap(picture.size.box) for side in sides) if side.area]
    return len(seen) > 1 and all(_share_like(_colours(picture, side), plate) < 0.4 for side in seen)


def _coloured(picture: Picture, box: Box) -> bool:
    inside = _colourful_share(picture, box)
    around = box.padded(SURROUND).overlap(picture.size.box)
    return inside > 0.04 and inside > 2 * _colourful_share(picture, around)


def _colourful_share(picture: Picture, box: Box) -> float:
    chroma = _colours(picture, box)[1:]
    return float((abs(chroma - np.sort(chroma)[:, chroma.shape[1] // 2, None]).max(axis=0) > COLOUR_STEP).mean())


def _colours(picture: Picture, box: Box) -> NDArray[np.int16]:
    """Y, Cb and Cr at some hundreds of points spread over `box`."""
    step = 2 * max(1, round((box.area / 1600) ** 0.5))
    half = 2 if picture.subsampled else 1
    y = picture.y[box.slices][::step, ::step]
    every = step // half
    chroma = (plane[box.y0 // half :: every, box.x0 // half :: every] for plane in (picture.cb, picture.cr))
    return np.array([y, *(plane[: y.shape[0], : y.shape[1]] for plane in chroma)], np.int16).reshape(3, -1)


def _share_like(colours: NDArray[np.int16], colour: NDArray[np.int16]) -> float:
    return np.count_nonzero(abs(colours - colour).max(axis=0) <= PLATE_STEP) / int(colours.shape[1])


def _rivals(earlier: TextBlock, block: TextBlock) -> bool:
    """Whether `earlier` was much the same event shortly before: the last line of a log, or a counter's last value."""
    if earlier.born_with >= CROWD or earlier.born_us >= block.born_us or block.born_us - earlier.died_us > RIVAL_US:
        return False
    stays = earlier.stay_us / block.stay_us
    alike = 0.45 < stays < 3 and earlier.strokes > 0.3 * block.strokes
    return alike and max(share_inside(block.box, earlier.box), share_inside(earlier.box, block.box)) > 0.5
