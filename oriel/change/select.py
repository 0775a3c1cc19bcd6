"""Choosing a sheet's tiles, and giving each its place.

The tile that adds the most weight for the room that it takes is chosen, again and again. That is done for each number
of rows, and the sheet that tells the most for its price wins.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oriel.base.geometry import Box, Size, centred
from oriel.change import params as p
from oriel.change.moment import Moment
from oriel.change.story import Candidates, Story
from oriel.change.timeline import Floats, Integers, touching
from oriel.picture.sheet import GUTTER, LABEL_HEIGHT, LIMIT, MAX_TILES, Grid, cell_width

Price = Callable[[Size], int]


class Pick(NamedTuple):
    """A chosen tile. The sheet's order is by time, with a frame before its insets."""

    state: int
    is_inset: bool
    view: Box
    about: Box
    scale: float
    at_us: int
    glitch: Moment | None = None
    """It shows the frame before this, or the one that shows it best."""

    @property
    def is_glitch(self) -> bool:
        return self.glitch is not None and self.at_us >= self.glitch.began_us

    @property
    def cell(self) -> int:
        return cell_width(self.view.size.width * self.scale)


@dataclass(frozen=True)
class Choice:
    """The tiles of a sheet, in its order."""

    grid: Grid
    picks: list[Pick]
    shows: Floats
    """For each tile, how well it shows each of the story's things."""
    has_ends: bool
    """It shows how things began, as well as how they ended."""

    @cached_property
    def rows(self) -> list[range]:
        """A glitch stays beside the frame before it."""
        starts = [*(number for number, pick in enumerate(self.picks) if not pick.is_glitch), len(self.picks)]
        cells = [sum(pick.cell for pick in self.picks[start:stop]) for start, stop in pairwise(starts)]
        return [range(starts[row.start], starts[row.stop]) for row in self.grid.broken(cells)]

    @cached_property
    def size(self) -> Size:
        """As far as the tiles fill the grid."""
        cells = [pick.cell for pick in self.picks]
        rows = self.rows
        width = min(self.grid.width, max(sum(cells[row.start : row.stop]) for row in rows) - GUTTER)
        tallest = max(round(pick.view.size.height * pick.scale) for pick in self.picks)
        return Size(width, self.grid._replace(height=max(1, min(self.grid.height, tallest))).size(len(rows)).height)


class Placed(NamedTuple):
    """A tile as it is drawn."""

    view: Box
    place: Box
    cut: list[Box]
    """What is to be faded of the lines that its edges run through."""


def choose(story: Story, sheet: Size, price: Price, most: int = MAX_TILES) -> Choice:
    """The best tiles for a sheet of up to this size."""
    grids = [Grid.filling(sheet, rows) for rows in p.ROWS]
    grids = [one for one in grids if one.height >= p.LOWEST_ROW] or grids[:1]
    frames = story.frames(grids)
    pool, last = Candidates.joined([frames, *story.insets(grids)]), len(frames.states) // len(grids) - 1
    choices = [_greedy(story, pool.for_grid(number), last, grid, most) for number, grid in enumerate(grids)]

    def worth(choice: Choice) -> tuple[bool, float]:
        pairs = sum(p.PAIR * min(1, pick.scale / p.PAIR_SCALE) ** 0.5 for pick in choice.picks if pick.is_glitch)
        told = pairs + float(choice.shows.max(axis=0) @ story.weights)
        return choice.has_ends, told - p.TOKEN_WORTH * price(choice.size)

    return max(choices, key=worth)


def _greedy(story: Story, pool: Candidates, last: int, grid: Grid, most: int) -> Choice:
    """The pool has frames as far as `last`, and then insets."""
    cells = np.maximum(np.rint((pool.views[:, 2] - pool.views[:, 0]) * pool.scales).astype(int) + GUTTER, cell_width(0))
    times = story.timeline.shown_us[pool.states]
    # A glitch's two tiles come after the pool, as one.
    pairs = dict(enumerate((_pair(story, glitch, grid) for glitch in story.glitches[: p.MOST_PAIRS]), len(cells)))
    cells = np.append(cells, [2 * before.cell for before, _ in pairs.values()]).astype(int)
    times = np.append(times, [before.at_us for before, _ in pairs.values()]).astype(int)
    lefts = np.append(pool.views[:, 0], [0] * len(pairs))
    order = np.lexsort((lefts, np.arange(len(cells)) > last, times)).argsort().tolist()
    widths = cells.tolist()
    tells = np.pad(pool.shows, ((0, len(pairs)), (0, 0))) if pairs else pool.shows
    shows = tells * story.weights

    def fits(tiles: Sequence[int]) -> bool:
        return grid.rows_for(map(widths.__getitem__, sorted(tiles, key=order.__getitem__))) <= grid.rows

    # The end is always shown, and the start if that leaves room for what happened between them.
    room = grid.rows * grid.row_length
    has_start = last > 0 and most > 2 and fits([0, last]) and cells[0] + cells[last] <= p.ENDS_SHARE * room
    given = [0, last] if has_start else [last]
    for tile in pairs:
        if len(given) + 2 <= most and fits([*given, tile]):
            given, most = [*given, tile], most - 1
    chosen, shown = list(given), shows[given].max(axis=0)
    gains = np.maximum(shows - shown, 0).sum(axis=1)
    least = p.LEAST_GAIN + p.AREA_WORTH * cells * grid.height
    while len(chosen) < most:
        worthy = (gains > least).nonzero()[0]
        costs = cells[worthy] / max(1, room - sum(map(widths.__getitem__, chosen))) + 1 / (most - len(chosen))
        ranked = worthy[(-gains[worthy] / costs).argsort(kind="stable")[: p.MOST_TRIES]].tolist()
        if (best := next((tile for tile in ranked if fits([*chosen, tile])), None)) is None:
            break
        chosen.append(best)
        while (covered := _first_covered(shows[chosen], len(given))) is not None:
            del chosen[covered]
        raised = (shows[best] > shown).nonzero()[0]
        before, shown = shown[raised], np.maximum(shown, shows[best])
        gains -= (shows[:, raised].clip(before, shown[raised]) - before).sum(axis=1)
    if chosen == [0, last] and np.maximum(shows[0] - shows[last], 0).sum() < p.LEAST_GAIN:
        chosen = [last]  # Nothing happened.
    picks: list[Pick] = []
    tiles: list[int] = []
    for tile in sorted(chosen, key=order.__getitem__):
        if tile in pairs:
            picks, tiles = [*picks, *pairs[tile]], [*tiles, tile, tile]
        else:
            view, about = Box(*pool.views[tile].tolist()), Box(*pool.abouts[tile].tolist())
            picks.append(
                Pick(int(pool.states[tile]), tile > last, view, about, float(pool.scales[tile]), int(times[tile]))
            )
            tiles.append(tile)
    return Choice(grid, picks, tells[tiles], has_start or not last)


def _first_covered(shows: Floats, given: int) -> int | None:
    """A tile that adds too little, now that a larger one has taken it in. The given ones and the newest stay."""
    if len(shows) <= given + 1:
        return None
    before, after = np.maximum.accumulate(shows), np.maximum.accumulate(shows[::-1])[::-1]
    others = np.maximum(before[given - 1 : -2], after[given + 1 :])
    covered = (np.maximum(shows[given:-1] - others, 0).sum(axis=1) < p.LEAST_GAIN).nonzero()[0]
    return given + int(covered[0]) if len(covered) else None


def _pair(story: Story, glitch: Moment, grid: Grid) -> list[Pick]:
    """The same view of the frame before a glitch, and of the glitch."""
    whole, state = glitch.frame_size.box, story.timeline.state_at(glitch.began_us - 1)
    view = centred(glitch.box.padded(p.PAIR_MARGIN), Size(grid.height, grid.height), whole)
    scale = min(1, grid.height / view.size.height, (grid.width / 4 - GUTTER) / view.size.width)
    return [
        Pick(state, True, view, glitch.box, scale, at_us, glitch) for at_us in (glitch.began_us - 1, glitch.shown_us)
    ]


def place(story: Story, choice: Choice, price: Price) -> tuple[list[Placed], Size]:
    """Enlarged as far as costs nothing more. What a row has to spare lets its crops show more around them."""
    natural = choice.size
    most = min(LIMIT.width / natural.width, LIMIT.height / natural.height, p.MOST_ZOOM)
    zoom = next((zoom for zoom in np.linspace(most, 1, 24) if price(natural.scaled(zoom)) <= price(natural)), 1)
    size, rows, placed = natural.scaled(zoom), choice.rows, []
    pitch = (size.height + GUTTER) // len(rows)
    for number, row in enumerate(rows):
        picks = choice.picks[row.start : row.stop]
        widths = _widths(story, picks, size.width + GUTTER, zoom)
        for index, pick in enumerate(picks):
            corner = sum(widths[:index]), number * pitch + LABEL_HEIGHT
            space = Size(widths[index] - GUTTER, pitch - LABEL_HEIGHT - GUTTER)
            placed.append(_filled(story, pick, Box.at(*corner, Size(*(max(1, side) for side in space)))))
    return placed, size


def _widths(story: Story, picks: Sequence[Pick], length: int, zoom: float) -> list[int]:
    own = np.array([pick.cell * zoom for pick in picks])
    if own.sum() >= length:
        return [int(width) for width in own * length / own.sum()]
    wider = np.array(
        [(story.timeline.sizes[pick.state].width - pick.view.size.width) * pick.scale * zoom for pick in picks]
    )
    share = min(1, (length - own.sum()) / max(1, np.minimum(wider, own).sum()))
    return [int(width) for width in own + share * np.minimum(wider, own)]


def _filled(story: Story, pick: Pick, space: Box) -> Placed:
    whole, lines = story.timeline.sizes[pick.state].box, story.timeline.boxes_in(pick.state)
    scale = min(space.size.width / pick.view.size.width, space.size.height / pick.view.size.height)
    view = centred(pick.view, Size(*(int(side / scale) for side in space.size)), whole)
    if pick.glitch:  # Its two views must be the same, and its frame has no lines.
        return Placed(view, Box.at(space.x0, space.y0, view.size.scaled(scale)).overlap(space), [])
    if pick.is_inset:
        view = _slid(view, pick.about, whole, lines)
    return Placed(
        view, Box.at(space.x0, space.y0, view.size.scaled(scale)).overlap(space), _cut(story, pick.state, view)
    )


def _cut(story: Story, state: int, view: Box) -> list[Box]:
    """All of a line that matters, as half a message would mislead. Of any other, the letters at the edge."""
    rows = story.timeline.rows_in(state)
    lines, weights = story.subjects.boxes[rows], story.subjects.weights[story.subjects.subject[rows]]
    inside = (lines * (1, 1, -1, -1) >= np.multiply(view.padded(1), (1, 1, -1, -1))).all(axis=1)
    cut, held = [], lines[inside]
    for index in np.flatnonzero(touching(lines, view) & ~inside).tolist():
        line = Box(*lines[index].tolist())
        parts, tail = [line], p.FADED_LETTERS * line.size.height
        if weights[index] < p.LEAST_GAIN and view.y0 <= line.y0 + 1 and line.y1 <= view.y1 + 1:
            parts = [line._replace(x1=min(line.x1, view.x0 + tail))] if line.x0 < view.x0 else []
            parts += [line._replace(x0=max(line.x0, view.x1 - tail))] if line.x1 > view.x1 else []
        cut += [part for part in parts if not touching(held, part.padded(-2)).any()]
    return cut


def _slid(view: Box, about: Box, whole: Box, lines: Integers) -> Box:
    """The view moved, with `about` still in it, to where it holds the most lines whole and cuts the fewest."""
    for axis in (1, 0):
        across = 1 - axis
        near = lines[(lines[:, across] < view[across + 2]) & (lines[:, across + 2] > view[across])]
        starts, ends, length = near[:, axis], near[:, axis + 2], view.size[axis]
        margin = min(p.USUAL_TEXT, (length - about.size[axis]) // 2)
        low, high = max(0, about[axis + 2] + margin - length), min(about[axis] - margin, whole[axis + 2] - length)
        if low < high:
            tries = np.clip(np.concatenate([[view[axis]], starts - 4, ends + 4 - length, ends + 1]), low, high)[:, None]
            held = ((starts >= tries) & (ends <= tries + length)).sum(axis=1)
            cut = ((ends > tries) & (starts < tries + length)).sum(axis=1) - held
            shift = tries[:, 0] - view[axis]
            best = int(shift[(cut - p.HELD_LINE * held + p.OFF_CENTRE * abs(shift) / length).argmin()])
            view = view.moved(best * across, best * axis)
    return view
