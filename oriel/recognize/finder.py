"""The lines of one frame, found by their edges in a few milliseconds, whole and down to a word of two letters."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from oriel.base.geometry import Box
from oriel.change.lines import Bits, KnownLines, Shape, bands_of, edges_of, without_rules
from oriel.picture.planes import Picture, Pixels, scale_plane

WORD_GAP = np.ones((1, 4), np.uint8)  # In bytes of eight pixels. The words of larger text are joined afterwards.
LINE_BREAK = 3  # In line heights. A wider gap parts two lines.
DESCENT = 0.4  # In the height of capitals.
MARGIN, LOWEST = 8, 4
REMEMBERED_STRIPS = 2048


class Placed(NamedTuple):
    """A line in a frame."""

    box: Box
    key: int
    """The same wherever it moves."""


def contrasted(picture: Picture) -> Pixels:
    """Luma, with red and blue made lighter: errors are printed in red on black, which luma barely shows."""
    tint = cv2.subtract(cv2.max(picture.cb, picture.cr), np.full_like(picture.cb, 128))
    return np.asarray(cv2.addWeighted(picture.y, 1, scale_plane(np.asarray(tint), picture.size), 0.6, 0))


class LineFinder:
    """Gives a line the same key in every frame."""

    def __init__(self) -> None:
        self._known = KnownLines()
        self._strips: dict[tuple[int, bytes], list[Placed]] = {}

    def lines_in(self, grey: Pixels, wanted: Box) -> list[Placed]:
        """Those whose middle row is in the box, as far as they are in it."""
        view = wanted._replace(y0=max(0, wanted.y0 - 4 * MARGIN), y1=wanted.y1 + 4 * MARGIN)
        strong, weak = edges_of(grey[view.slices], -(-view.size.width // 8))
        rules = _rules(strong)
        strong &= ~rules
        joined = cv2.dilate((strong != 0).view(np.uint8), WORD_GAP) * ((rules == 0) | (strong != 0))
        outlines, nesting = cv2.findContours(joined, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        pieces = []
        for index, outline in enumerate(outlines):
            x, y, width, height = cv2.boundingRect(outline)
            if nesting[0, index, 3] < 0 and height >= LOWEST:
                top = max(0, y - MARGIN)
                strip, rows = np.s_[top : y + height + MARGIN, x : x + width], slice(y - top, y - top + height)
                pieces += [
                    Placed(box.moved(8 * x, top), key) for box, key in self._in(strong[strip], weak[strip], rows)
                ]
        lines = [Placed(box.moved(view.x0 + 1, view.y0), key) for box, key in _joined(pieces, rules)]
        deepened = _with_underscores(lines, len(grey))
        return [line for line in deepened if wanted.y0 <= (line.box.y0 + line.box.y1) // 2 < wanted.y1]

    def _in(self, strong: Bits, weak: Bits, rows: slice) -> list[Placed]:
        """A strip that has only moved has the very same bits, and costs a look-up."""
        if (bits := (len(strong), strong.tobytes())) not in self._strips:
            if len(self._strips) >= REMEMBERED_STRIPS:
                self._strips.clear()
            self._strips[bits] = [Placed(box, self._known.key_of(shape)) for box, shape in _shapes(strong, weak, rows)]
        return self._strips[bits]


def _rules(strong: Bits) -> Bits:
    """The edges of upright borders. Rows are taken in pairs, so that the stem of a large letter is none."""
    paired = strong[:-1:2] & strong[1::2]
    rules = np.zeros_like(strong)
    rules[:-1:2] = rules[1::2] = paired & ~without_rules(paired)[0]
    return rules


def _shapes(strong: Bits, weak: Bits, rows: slice) -> Iterator[tuple[Box, Shape]]:
    edges, faint = (np.unpackbits(bits, axis=1).view(np.bool_) for bits in (strong, weak))
    for top, size, bottom, clarity in bands_of(edges.sum(axis=1).tolist(), rows):
        columns = np.flatnonzero(edges[top:bottom].any(axis=0))
        for part in np.split(columns, np.flatnonzero(np.diff(columns) > LINE_BREAK * (bottom - top)) + 1):
            inked = top + np.flatnonzero(edges[top:bottom, part[0] : part[-1] + 1].any(axis=1))
            box = Box(part.item(0), inked.item(0), part.item(-1) + 1, inked.item(-1) + 1)
            if min(box.size) >= LOWEST:
                yield box, Shape(edges[box.slices], faint[box.slices], size, clarity)


def _joined(pieces: list[Placed], rules: Bits) -> list[Placed]:
    """Words that stand close together in a row, with no border between them."""
    lines: list[Placed] = []
    ends = np.zeros((len(pieces), 4), np.int64)
    for box, key in sorted(set(pieces)):
        _, y0, x1, y1 = ends[: len(lines)].T
        shared, tallest = np.minimum(y1, box.y1) - np.maximum(y0, box.y0), np.maximum(y1 - y0, box.size.height)
        for index in np.flatnonzero((2 * shared > tallest) & (box.x0 - x1 < LINE_BREAK * tallest)).tolist():
            left = lines[index]
            if not rules[box.y0, left.box.x1 // 8 : box.x0 // 8 + 1].any():
                lines[index] = Placed(left.box.union(box), hash((left.key, key)))
                break
        else:
            index = len(lines)
            lines.append(Placed(box, key))
        ends[index] = lines[index].box
    return lines


def _with_underscores(lines: list[Placed], height: int) -> Iterator[Placed]:
    """They have hardly any upright edge, so each box is taken down as far as one could lie, short of the next line."""
    x0, y0, x1, _ = np.array([line.box for line in lines], np.int64).reshape(-1, 4).T
    for box, key in lines:
        below = y0[(2 * y0 > box.y0 + box.y1) & (x0 < box.x1) & (x1 > box.x0)]
        bottom = int(below.min(initial=min(height, box.y1 + round(DESCENT * box.size.height))))
        yield Placed(box._replace(y1=max(box.y1, bottom)), key)
