"""What the pixels of a line tell by themselves: where its glyphs are, and which are symbols that the network misreads.

The network drops backticks, takes a bar for a letter, miscounts underscores and is silent on letters that it lacks,
all with full confidence. The ink puts that right, or at least shows that something is wrong.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box
from oriel.picture.planes import Pixels

FAINTEST, INKED = 24, 0.3  # Levels from the paper; and of the darkest ink nearby.
PLAIN_PAPER = 0.45  # The share of a line's pixels that have the paper's shade.
SMALLEST_WRITING = 6  # Its ascent, in pixels.
FEWEST_IN_GRID, REGULAR = 7, 0.8  # Glyphs; and how well their centres keep step, of 1.


class Glyph(NamedTuple):
    """The columns of a letter, or of letters that touch."""

    x0: int
    x1: int
    symbol: str = ""
    """What it is, if its shape leaves no doubt."""
    optional: bool = False
    """It may be an icon, a bullet or the edge of something else, and so need not be read."""

    @property
    def x(self) -> float:
        return (self.x0 + self.x1) / 2


@dataclass(frozen=True)
class Ink:
    """One line of writing on plain paper."""

    paper: tuple[int, ...]
    box: Box
    """Around all that is not paper."""
    columns: NDArray[np.bool_]
    """Which of the picture's are not blank."""
    level: NDArray[np.float32]
    """From 0 to 1, whatever the colour of each word."""
    blots: list[Box]
    """Each connected piece of ink that belongs to this line."""
    baseline: int
    ascent: int
    """The height of its tall letters."""

    @classmethod
    def of(cls, rgb: Pixels) -> "Ink | None":
        """None if it is blank, or the writing lies on a picture."""
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        shade = int(np.bincount(grey.ravel()).argmax())
        contrast = np.abs(grey.astype(np.float32) - shade)
        if contrast.max() < 2 * FAINTEST or (contrast < FAINTEST / 2).mean() < PLAIN_PAPER:
            return None
        paper = tuple(round(value) for value in cv2.mean(rgb, (grey == shade).view(np.uint8))[:3])
        darkest = cv2.dilate(contrast.max(axis=0)[None], np.ones((1, len(grey) | 1), np.uint8))
        level = np.asarray(contrast / np.maximum(darkest, max(FAINTEST / INKED, contrast.max() / 3)), np.float32)
        inked = (level > INKED).view(np.uint8)
        borders = _borders(inked)
        inked[:, borders] = 0
        stats = cv2.connectedComponentsWithStats(_without_underlines(inked))[2][1:]
        x0, y0, width, height = stats[:, :4].T
        x1, y1 = x0 + width, y0 + height
        letters = height >= 0.6 * np.percentile(np.repeat(height, width), 70)
        baseline = int(np.median(np.repeat(y1[letters], width[letters])))
        ascent = max(1, baseline - int(np.percentile(y0[letters], 10, method="lower")))
        above, below = (baseline - y1) / ascent, (y0 - baseline) / ascent
        near = ~(((y0 == 0) & (above > 1.45)) | ((y1 == len(grey)) & (below > 0.45)))  # Not of another line.
        own = near & (above < np.where(y0 == 0, 1.1, 1.45)) & (below < 0.45)
        blots = sorted(Box(*corners) for corners in np.stack([x0, y0, x1, y1], axis=1)[own].tolist())
        columns = (np.abs(rgb.astype(np.int16) - paper).max(axis=(0, 2)) > 2 * FAINTEST) | inked.any(axis=0)
        columns[borders] = False
        left, right = np.flatnonzero(columns)[[0, -1]].tolist()
        box = Box(left, int(y0[near].min()), right + 1, int(y1[near].max()))
        return cls(paper, box, columns, level, blots, baseline, ascent)

    @cached_property
    def glyphs(self) -> list[Glyph]:
        """From left to right. Pieces that stand over one another are one glyph."""
        stacks: list[tuple[Box, int]] = []
        for blot in self.blots:
            last = stacks[-1][0] if stacks else None
            if last and 2 * (min(last.x1, blot.x1) - blot.x0) >= min(last.size.width, blot.size.width):
                stacks[-1] = last.union(blot), stacks[-1][1] + 1
            else:
                stacks.append((blot, 1))
        glyphs = []
        for at, (box, pieces) in enumerate(stacks):
            width, height = (side / self.ascent for side in box.size)
            gaps = [other.x0 - one.x1 for (one, _), (other, _) in pairwise(stacks[max(0, at - 1) : at + 2])]
            is_bullet = at == 0 and box.y1 < self.baseline - 1 and box.y0 > self.baseline - 0.85 * self.ascent
            is_apart = min(gaps, default=0) > 0.25 * self.ascent
            is_cut = width < 0.4 and (box.x0 == 0 or box.x1 == len(self.columns))
            optional = is_cut or (is_apart and (min(width, height) > 0.85 or (is_bullet and width < 2.2 * height)))
            glyphs.append(Glyph(box.x0, box.x1, self._symbol(box) if pieces == 1 and not is_cut else "", optional))
        return glyphs

    @cached_property
    def cells(self) -> list[Glyph] | None:
        """One for each character from the first to the last, spaces too, if the font has a fixed width."""
        centres = np.array([glyph.x for glyph in self.glyphs if glyph.x1 - glyph.x0 <= self.ascent])
        if len(centres) < FEWEST_IN_GRID:
            return None
        rates = np.arange(0.8 / self.ascent, 1.9 / self.ascent, 0.08 / self.box.size.width)
        steps = np.exp(2j * np.pi * np.outer(rates, centres)).mean(axis=1)
        if abs(steps[best := int(np.abs(steps).argmax())]) < max(REGULAR, 1 - len(centres) / 100):
            return None
        pitch = 1 / rates[best]
        origin = np.angle(steps[best]) / (2 * np.pi) * pitch
        first = round((self.glyphs[0].x0 + min(pitch, self.glyphs[0].x1 - self.glyphs[0].x0) / 2 - origin) / pitch)
        cells = []
        for x in np.arange(origin + first * pitch, self.glyphs[-1].x1 + 0.2 * pitch, pitch).tolist():
            inside = [one for one in self.glyphs if one.x0 < x + 0.2 * pitch and x - 0.2 * pitch < one.x1]
            symbol = " " if not inside else inside[0].symbol if len(inside) == 1 else ""
            cells.append(Glyph(round(x - pitch / 2), round(x + pitch / 2), symbol))
        return cells

    @cached_property
    def words(self) -> list[Glyph]:
        words = [Glyph(*self.glyphs[0][:2])]
        for glyph in self.glyphs[1:]:
            start = words.pop().x0 if glyph.x0 - words[-1].x1 < 0.36 * self.ascent else glyph.x0
            words.append(Glyph(start, glyph.x1))
        return words

    @cached_property
    def accents(self) -> list[Glyph]:
        """The small pieces that stand over or under a letter."""
        high, small = self.baseline - 0.65 * self.ascent, 0.45 * self.ascent
        bodies = [blot for blot in self.blots if blot.size.height > small and blot.y1 > self.baseline - 2]
        return [
            Glyph(blot.x0, blot.x1)
            for blot in self.blots
            if blot.size.height < small and (blot.y1 < high or (blot.y0 > self.baseline and blot.size.width < small))
            if any(body.x0 <= (blot.x0 + blot.x1) / 2 <= body.x1 and not body.overlap(blot).area for body in bodies)
        ]

    def bordered(self, rgb: Any, rows: int, columns: int) -> Pixels:
        """With a margin of this line's paper."""
        framed = cv2.copyMakeBorder(rgb, rows, rows, columns, columns, cv2.BORDER_CONSTANT, value=self.paper)
        return np.asarray(framed, np.uint8)

    def height_of(self, glyph: Glyph) -> float:
        """Above the baseline, to a fraction of a pixel."""
        inset, middle = (glyph.x1 - glyph.x0) // 8, max(0, self.baseline - self.ascent // 2)
        rows = self.level[:middle, max(0, glyph.x0 + inset) : glyph.x1 - inset].max(axis=1, initial=0)[::-1]
        unbroken = np.logical_and.accumulate(rows > INKED / 2)
        return float(self.baseline - middle + np.minimum(1, rows[unbroken] / 0.7).sum())

    def core_of(self, glyph: Glyph) -> float:
        """How dark the very middle of a capital or a digit is."""
        y = self.baseline - self.height_of(glyph) / 2
        return float(cv2.getRectSubPix(self.level, (1, 3), (glyph.x - 0.5, y - 0.5)).max())

    def is_writing(self, word: Glyph) -> bool:
        """Rather than an icon or a rule."""
        around = slice(max(0, word.x0 - 2 * self.ascent), word.x1 + 2 * self.ascent)  # An Arabic word may have few.
        strokes = np.diff(self.level[:, around] > 0.5, axis=1, prepend=False).sum(axis=1) / 2
        pieces = sum(word.x0 <= glyph.x <= word.x1 for glyph in self.glyphs)
        is_long = word.x1 - word.x0 >= (1.7 if pieces > 1 else 2.5) * self.ascent
        return self.ascent >= SMALLEST_WRITING and is_long and (strokes >= 4).sum() >= 0.2 * self.ascent

    def _symbol(self, box: Box) -> str:
        width, height = box.size
        top, bottom = ((self.baseline - y) / self.ascent for y in (box.y0, box.y1))
        if height <= max(2, 0.22 * self.ascent) and width >= max(3, 1.9 * height):
            return "_" if top < 0.15 else ""
        if 0.8 < top < 1.35 and -0.6 < bottom < -0.05 and width <= max(2, 0.25 * self.ascent):
            rows = self.level[box.slices].sum(axis=1)
            is_even = rows.max() < 1.25 * np.median(rows) < 2.5 * rows[self.baseline - box.y0]
            return "|" if is_even and self._is_upright(box) else ""
        if bottom > 0.5 and top > 0.85 and height < 0.5 * self.ascent and 1 < width < 0.6 * self.ascent:
            moments = cv2.moments(self.level[box.slices])
            slant = moments["mu11"] / max(1e-6, np.sqrt(moments["mu20"] * moments["mu02"]))
            return "`" if slant > 0.35 else ""
        return ""

    def _is_upright(self, box: Box) -> bool:
        level = self.level[box.slices]
        centres = level @ np.arange(box.size.width) / level.sum(axis=1)
        return bool(np.ptp(centres) < max(0.35, 0.03 * self.ascent))


def _without_underlines(inked: Any) -> Any:
    """They would join the letters into one. A run of underscores has no letters over it, and stays."""
    rules = cv2.morphologyEx(inked, cv2.MORPH_OPEN, np.ones((1, 2 * len(inked) | 1), np.uint8), borderValue=0)
    if not rules.any():
        return inked
    rest = inked - rules
    return rest if rest.any(axis=0)[rules.any(axis=0)].mean() > 0.5 else inked


def _borders(inked: Any) -> Any:
    """The columns of a window's or a field's edge, which runs right through the picture before or after the text."""
    through, letters = inked.all(axis=0), np.flatnonzero(inked.any(axis=0) & ~inked.all(axis=0))
    if not letters.size or inked[[0, -1]][:, letters].any(axis=1).all():  # With no margin, a letter may do that too.
        return np.zeros_like(through)
    through[max(0, letters[0] - 1) : letters[-1] + 2] = False
    return through
