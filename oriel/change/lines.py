"""Finding lines of text without OCR, and knowing a line again wherever it has moved.

Text is where sharp steps in luma lie close together along a row. Each pixel's step is kept as a bit, eight to a byte,
so that a whole screen is searched in a few array operations.
"""

import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box
from oriel.change import params as p
from oriel.picture.planes import Pixels

Bits = NDArray[np.uint8]
"""Rows of pixels, eight to a byte."""

_SHIFTS = [(across, down) for across in (0, 1, -1) for down in (0, 1, -1)]
_PROFILE_BINS = 16


class Shape:
    """A line's edges, apart from its place and its colours."""

    __slots__ = ("clarity", "edges", "profile", "size", "strong", "weak", "width")

    def __init__(self, strong: NDArray[np.bool_], weak: NDArray[np.bool_], size: int, clarity: float) -> None:
        """`clarity` is 1 with clear rows above and below, as text has. Hair, grass and dithering go on and on."""
        self.strong, self.weak = np.packbits(strong, axis=1), np.packbits(weak, axis=1)
        self.width, self.size, self.clarity = strong.shape[1], size, clarity
        columns = strong.sum(axis=0, dtype=np.float32)
        self.edges = int(columns.sum())
        self.profile = cv2.resize(columns[None], (_PROFILE_BINS, 1), interpolation=cv2.INTER_AREA)[0]

    def matches(self, other: "Shape") -> bool:
        """Whether each has a weak edge wherever the other has a strong one, give or take a pixel's shift.

        Resampling and codecs cost a line edges all along it. Another letter costs them in one place.
        """
        rows, row_bytes = max(len(self.strong), len(other.strong)) + 2, max(self.width, other.width) // 8 + 2
        padded = np.zeros((4, rows, row_bytes), np.uint8)
        for plane, bits in zip(padded, (self.strong, self.weak, other.strong, other.weak), strict=True):
            plane[1 : len(bits) + 1, 1 : bits.shape[1] + 1] = bits
        strong, weak, its_strong, its_weak = (int.from_bytes(plane.data) for plane in padded)
        allowed, fewest, best = p.SAME_LINE_EDGES + p.SAME_LINE_SHARE * self.edges, self.edges, 0
        for across, down in _SHIFTS:
            shift = across + 8 * row_bytes * down
            mine, theirs = max(0, shift), max(0, -shift)
            lacking = (strong << mine & ~(its_weak << theirs)) | (its_strong << theirs & ~(weak << mine))
            if (count := lacking.bit_count()) <= allowed:
                return True
            if count < fewest:
                fewest, best = count, lacking
        if fewest > p.BLURRED_SHARE * self.edges:
            return False
        lost = np.unpackbits(np.frombuffer(best.to_bytes((rows + 1) * row_bytes), np.uint8)).reshape(rows + 1, -1)
        by_letter = np.convolve(lost.sum(axis=0), np.ones(self.size), "valid")
        return bool(by_letter.max() <= p.SAME_LINE_EDGES + p.EVEN_LOSS * by_letter.mean())


class KnownLines:
    """Gives the same key to lines of the same shape. It remembers the most recent ones."""

    def __init__(self) -> None:
        self._entries: list[tuple[Shape, int]] = []
        self._widths = np.full(p.KNOWN_LINES, -9, np.int32)
        self._profiles = np.zeros((p.KNOWN_LINES, _PROFILE_BINS), np.float32)
        self._used = np.zeros(p.KNOWN_LINES, np.int64)
        self._asked = 0

    def key_of(self, shape: Shape) -> int:
        self._asked += 1
        width = shape.width
        alike = np.flatnonzero(abs(self._widths - width) <= 3)
        for slot in alike[abs(self._profiles[alike] - shape.profile).sum(axis=1).argsort()[:2]].tolist():
            if shape.matches(self._entries[slot][0]):
                self._used[slot] = self._asked
                return int(self._entries[slot][1])
        slot, key = int(self._used.argmin()), zlib.crc32(shape.strong.tobytes()) or 1
        self._entries[slot : slot + 1] = [(shape, key)]
        self._widths[slot], self._profiles[slot], self._used[slot] = width, shape.profile, self._asked
        return key


def edges_of(luma: Pixels, columns: int) -> tuple[Bits, Bits]:
    """Strong and weak steps in luma across two pixels, for this many bytes of each row."""
    steps = np.zeros((len(luma), 8 * columns), np.uint8)
    if (width := min(8 * columns, luma.shape[1] - 2)) > 0:
        cv2.absdiff(luma[:, 2 : width + 2], luma[:, :width], steps[:, :width])
    return np.packbits(steps > p.STRONG_EDGE, axis=1), np.packbits(steps > p.WEAK_EDGE, axis=1)


def without_rules(strong: Bits) -> tuple[Bits, NDArray[np.bool_]]:
    """The edges less those of upright borders, and the bytes that such a border runs through."""
    rules, length = strong.copy(), 1
    while length < p.RULE_HEIGHT:
        rules[:-length] &= rules[length:]
        rules[-length:] = 0
        length *= 2
    while length := length // 2:
        rules[length:] |= rules[:-length]
    return strong & ~rules, rules != 0


def runs_of(inked: NDArray[np.bool_], borders: NDArray[np.bool_]) -> list[Box]:
    """Boxes, in bytes and rows, around the runs of edges that are as long as a word."""
    clear = ~inked & ~borders
    joined = inked.copy()
    joined[:, 1:-1] |= inked[:, :-2] & clear[:, 1:-1] & inked[:, 2:]
    two = inked[:, :-3] & clear[:, 1:-2] & clear[:, 2:-1] & inked[:, 3:]
    joined[:, 1:-2] |= two
    joined[:, 2:-1] |= two
    long = cv2.morphologyEx(joined.view(np.uint8), cv2.MORPH_OPEN, np.ones((1, p.WORD_BYTES), np.uint8))
    outlines, nesting = cv2.findContours(long, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rectangles = (
        (cv2.boundingRect(outlines[index]) for index in np.flatnonzero(nesting[0, :, 3] < 0).tolist())
        if outlines
        else ()
    )
    return [Box(x, y, x + width, y + height) for x, y, width, height in rectangles if height >= p.SMALLEST_TEXT]


def paper_borders(above: Pixels, below: Pixels) -> list[int]:
    """The columns at which the paper changes in both these rows, as it does at the side of a toast or a menu."""
    rows = np.stack([above, below])
    if rows.shape[1] < 24 or not (steps := cv2.absdiff(rows[:, 2:], rows[:, :-2]).min(axis=0) > p.PAPER_STEP).any():
        return []
    columns = [x for x in np.flatnonzero(steps[1:] > steps[:-1])[: p.MOST_BORDERS].tolist() if 8 <= x < len(above) - 12]
    sides = ((rows[:, x - 7 : x - 1].tolist(), rows[:, x + 5 : x + 11].tolist()) for x in columns)
    return [
        x + 1
        for x, (lefts, rights) in zip(columns, sides, strict=True)
        if all(
            max(min(left) - max(right), min(right) - max(left)) > p.PAPER_STEP
            for left, right in zip(lefts, rights, strict=True)
        )
    ]


def shapes_in(strong: Bits, weak: Bits, run: slice, borders: Sequence[int]) -> Iterator[tuple[Box, Shape]]:
    """The lines in these rows of a strip, which has a margin above and below them. Boxes are in its pixels."""
    edges, faint = (np.unpackbits(bits, axis=1).view(np.bool_) for bits in (strong, weak))
    columns = np.flatnonzero(edges[run].any(axis=0))
    gap = max(p.LINE_BREAK, min(run.stop - run.start, 2 * p.LINE_BREAK))
    for border in borders:
        columns = columns[abs(columns - border) > 2]
    breaks = [
        *(np.flatnonzero(columns[1:] - columns[:-1] > gap) + 1).tolist(),
        *np.searchsorted(columns, borders).tolist(),
    ]
    for first, last in pairwise(sorted({0, *breaks, len(columns)})):
        start, stop = columns.item(first), columns.item(last - 1) + 1
        if stop - start < p.SHORTEST_LINE * p.SMALLEST_TEXT:
            continue
        for top, size, bottom, clarity in bands_of(edges[:, start:stop].sum(axis=1).tolist(), run):
            if not p.SMALLEST_TEXT <= size <= p.LARGEST_TEXT:
                continue
            inked = np.flatnonzero(edges[top:bottom, start:stop].any(axis=0))
            box = Box(start + inked.item(0), top, start + inked.item(-1) + 1, bottom)
            if box.size.width >= p.SHORTEST_LINE * size:
                yield box, Shape(edges[box.slices], faint[box.slices], size, clarity)


def bands_of(counts: list[int], run: slice) -> Iterator[tuple[int, int, int, float]]:
    """The top, size, bottom and clarity of each line, from the edges in each row. Close lines share a run."""
    spans = [(run.start, run.stop)]
    while spans:
        start, stop = spans.pop()
        if stop - start < p.SMALLEST_TEXT or (peak := max(counts[start:stop])) < p.FEWEST_STROKES:
            continue
        middle = counts.index(peak, start, stop)
        busy = p.BUSY_ROW * peak
        first = last = middle
        while first > start and counts[first - 1] >= busy:
            first -= 1
        while last + 1 < stop and counts[last + 1] >= busy:
            last += 1
        reach = last + 1 - first
        top, above = _thinning(counts, first, -1, reach, peak)
        bottom, below = _thinning(counts, last, 1, reach, peak)
        spans += [(start, top), (bottom + 1, stop)]
        if (clarity := 1 - max(above, below) / busy) > 0.05:
            yield top, min(last + 1 - top, round(p.TALL_LETTER * reach)), bottom + 1, clarity


def _thinning(counts: list[int], row: int, step: int, reach: int, peak: int) -> tuple[int, int]:
    """How far ascenders or descenders go from a row, and the edges in the emptiest row there."""
    rows = range(row + step, min(len(counts), max(-1, row + step * (reach + 1))), step)
    emptiest = min(rows, key=lambda one: max(counts[one], p.EMPTY_ROW * peak), default=None)
    return (row, 0) if emptiest is None else (emptiest - step, counts[emptiest])
