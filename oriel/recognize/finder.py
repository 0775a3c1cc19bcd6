"""The lines of one frame, found by their upright edges in some ten milliseconds, down to a single digit.

That is enough for text on plain paper, which is nearly all of a screen's. The rest is left to the network that finds.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from oriel.base.geometry import Box
from oriel.change.lines import bands_of
from oriel.picture.planes import Picture, Pixels, scale_plane

FAINT_EDGE, EDGE = 18, 24  # Levels, for a border and for a letter.
RINGING = 0.3  # Of the strongest edge nearby. Codecs leave fainter ones around it.
TALLEST = 60  # Of a line. A longer edge is a border.
LOWEST, SMALL_PRINT = 5, 16
WORD_GAP = 1.3  # In line heights. A wider gap parts two lines.
UNDERSCORES = 2.4  # The same. A run of them has an edge only at its end.
LONGEST_RULE = 5
TALL_LETTERS, TALL_STROKE, TALL_BAR, TWO_LINES = 2.1, 1.5, 2.5, 1.7  # Times the height of the letters beside, at most.
MARK = 0.5  # Of a line's height. What is lower is punctuation.
_Word = tuple[int, int, int, int]


def contrasted(picture: Picture) -> Pixels:
    """Luma, with red and blue made lighter: errors are printed in red on black, which luma barely shows."""
    tint = cv2.subtract(cv2.max(picture.cb, picture.cr), np.full_like(picture.cb, 128))
    return np.asarray(cv2.addWeighted(picture.y, 1, scale_plane(np.asarray(tint), picture.size), 0.6, 0))


def find_lines(grey: Pixels, gap: float = WORD_GAP) -> list[Box]:
    """Tight boxes around all that is laid out like a line, which takes in icons and bits of photographs."""
    edges, borders = _edges(grey)
    outlines, nesting = cv2.findContours(
        cv2.dilate(edges, np.ones((1, 3), np.uint8)), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
    )
    if not outlines:
        return []
    blots = [cv2.boundingRect(outlines[index]) for index in np.flatnonzero(nesting[0, :, 3] < 0).tolist()]
    usual = float(np.median([height for *_, height in blots if height >= LOWEST] or [LOWEST]))
    rows = _Rows(grey, borders, usual, gap)
    for word in sorted(word for x, y, width, height in blots for word in _words(edges, x, y, width, height, usual)):
        rows.add(*word)
    boxes = (line.box for line in rows.lines)
    return _outermost([box for box in boxes if min(box.size) >= LOWEST and 3 * box.size.width >= box.size.height])


def _edges(grey: Pixels) -> tuple[Pixels, Pixels]:
    """Those of letters, and those of borders."""
    steps = np.zeros_like(grey)
    if grey.shape[1] > 2:
        cv2.absdiff(grey[:, 2:], grey[:, :-2], steps[:, 1:-1])
    faint = np.asarray(cv2.threshold(steps, FAINT_EDGE, 255, cv2.THRESH_BINARY)[1], np.uint8)
    unbroken = faint.copy()
    unbroken[1:-1] |= faint[:-2] & faint[2:]  # Where a grid's rules cross. Brackets in a column are further apart.
    borders = cv2.morphologyEx(unbroken, cv2.MORPH_OPEN, np.ones((TALLEST + 1, 1), np.uint8))
    rest = cv2.subtract(cv2.threshold(steps, EDGE, 0, cv2.THRESH_TOZERO)[1], borders)
    ringing = cv2.convertScaleAbs(cv2.dilate(rest, np.ones((7, 7), np.uint8)), alpha=RINGING)
    return np.asarray(cv2.compare(rest, ringing, cv2.CMP_GT), np.uint8), np.asarray(borders, np.uint8)


def _words(edges: Pixels, x: int, y: int, width: int, height: int, usual: float) -> Iterator[_Word]:
    """Of edges that touch. In a close-set page, those of one line touch those of the next."""
    if height > TWO_LINES * usual and width > usual:
        part = edges[y : y + height, x : x + width]
        if len(bands := [*bands_of(np.count_nonzero(part, axis=1).tolist(), slice(0, height))]) > 1:
            for top, _, bottom, _ in bands:
                left, down, across, rows = cv2.boundingRect(part[top:bottom])
                yield x + left, y + top + down, x + left + across, y + top + down + rows
            return
    yield x, y, x + width, y + height


@dataclass(eq=False, slots=True)
class _Line:
    x0: int
    y0: int
    x1: int
    y1: int
    bottom: int = 0
    """Of its underscores, which lie below the letters."""
    letters: tuple[int, int] | None = None
    """From the first to the last, apart from punctuation."""

    @property
    def box(self) -> Box:
        """A rule of dashes is dear to read, so only its end is taken."""
        (left, right), reach = self.letters or (self.x0, self.x0), LONGEST_RULE * (self.y1 - self.y0)
        return Box(max(self.x0, left - reach), self.y0, min(self.x1, right + reach), max(self.y1, self.bottom))


class _Rows:
    """Joins words into lines, from left to right."""

    def __init__(self, grey: Pixels, borders: Pixels, usual: float, gap: float) -> None:
        self.lines: list[_Line] = []
        self._grey, self._borders, self._usual, self._gap = grey, borders, usual, gap
        self._last: list[_Line | None] = [None] * len(borders)
        """By row of pixels, the line that has got furthest."""

    def add(self, x0: int, y0: int, x1: int, y1: int) -> None:
        best, line = 0.0, None
        for other in dict.fromkeys(self._last[max(0, y0 - LOWEST) : y1 + LOWEST]):
            if other and (fit := self._fit(other, x0, y0, x1, y1)) > best:
                best, line = fit, other
        if not line:
            self.lines.append(line := _Line(x0, y0, x1, y1))
        elif best >= 1:
            line.y0, line.y1 = min(line.y0, y0), max(line.y1, y1)
        elif y1 - y0 > line.y1 - line.y0:
            line.y0, line.y1, line.bottom = y0, y1, line.y1
        elif y1 - y0 < LOWEST:
            line.bottom = max(line.bottom, y1 - 1)
        line.x1 = max(line.x1, x1)
        if 2 * (y1 - y0) > line.y1 - line.y0 >= LOWEST:
            line.letters = line.letters[0] if line.letters else x0, line.x1
        for y in range(line.y0, line.y1):
            if (self._last[y] or line).x1 <= line.x1:
                self._last[y] = line

    def _fit(self, line: _Line, x0: int, y0: int, x1: int, y1: int) -> float:
        """From 1 if they stand side by side as letters do; less if one is the other's punctuation; or 0."""
        (low, low_width), (high, high_width) = sorted([(y1 - y0, x1 - x0), (line.y1 - line.y0, line.x1 - line.x0)])
        shared = min(y1, line.y1) - max(y0, line.y0)
        is_flat = 4 * low <= max(high, self._usual)
        reach = max(self._gap, UNDERSCORES) * max(high, self._usual) if is_flat else self._gap * high
        if x0 - line.x1 > reach or self._borders[(y0 + y1) // 2, line.x1 : x0].any():
            return 0
        if high < LOWEST:  # Two marks, such as dashes. Either would rather go with letters.
            return 0.1 if shared > 0 else 0
        is_stroke = 3 * high_width < high  # A letter l, or else a caret or the side of a field.
        tallest = TALL_STROKE if is_stroke else TALL_LETTERS
        if high <= tallest * low or (is_stroke and high <= TALL_BAR * low and self._is_bar(line, Box(x0, y0, x1, y1))):
            return 1 + shared / high if shared >= max(0.55 * low, low - 0.4 * high) else 0
        if high <= max(SMALL_PRINT, TWO_LINES * self._usual):
            is_mark = low < MARK * high
        else:
            is_mark = low_width < high <= TALLEST and high_width > high and 3 * low <= high
        is_above = (y0 < line.y0) == (low == y1 - y0)  # A quote is closer to its letters than an underscore is.
        return max(0, (0.2 if is_above else 0.45) + shared / high) if is_mark else 0

    def _is_bar(self, line: _Line, word: Box) -> bool:
        """Whether the taller is as in `a | b`: no fainter than letters, on plain paper, and with more after it."""
        space, leads = word.x0 - line.x1, word.size.height < line.y1 - line.y0
        bar, letters = (line.box, word) if leads else (word, line.box)
        sides = self._grey[max(0, bar.y0 - 1) : bar.y1 + 1].take([bar.x0 - 1, bar.x1], axis=1, mode="clip")
        after = self._grey[line.y0 : line.y1, word.x1 : word.x1 + 2 * max(0, space) + 2]
        is_followed = 3 * space > word.size.height if leads else after.size and np.ptp(after) > EDGE
        is_inked = np.ptp(self._grey[bar.slices]) > np.ptp(self._grey[letters.slices]) / 2
        return bool(is_followed and is_inked and np.ptp(sides) < FAINT_EDGE)


def _outermost(boxes: list[Box]) -> list[Box]:
    """Less the bits of a line's letters that were not joined to it."""
    x0, y0, x1, y1 = np.array(boxes, np.int64).reshape(-1, 4).T
    areas, heights, inner = (x1 - x0) * (y1 - y0), y1 - y0, np.zeros(len(boxes), np.bool_)
    for index in np.flatnonzero((heights >= 2 * LOWEST) & (heights <= TALLEST)).tolist():
        box = boxes[index]
        across, down = np.minimum(x1, box.x1) - np.maximum(x0, box.x0), np.minimum(y1, box.y1) - np.maximum(y0, box.y0)
        inner |= (down > 0) & (across * down > 0.7 * areas) & (areas < areas[index]) & (x1 - x0 < 2 * heights[index])
    return [box for box, is_inner in zip(boxes, inner.tolist(), strict=True) if not is_inner]
