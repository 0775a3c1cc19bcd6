"""The text of one frame, read only where it is wanted.

Lines on plain paper go straight to the network that reads. The one that finds lines takes a hundred times as long
as finding them by their edges, so it gets only the rest: photographs, very large letters, and what read badly.
"""

import math
import re
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from oriel.base.geometry import Box, Size
from oriel.change.timeline import touching
from oriel.picture.planes import Picture, Pixels
from oriel.recognize.finder import TALLEST, contrasted, find_lines
from oriel.recognize.layout import in_reading_order
from oriel.recognize.memory import Memory
from oriel.recognize.ocr import Ocr
from oriel.store.lines import Line, core, with_margin, without_credentials
from oriel.store.redaction import depends_on_neighbours, neighbourhood

PAPER_LEVELS, PAPER_SHARE = 12, 0.4  # So much of a plain line's box is this close to one shade.
WORD = 2  # In line heights. What is narrower may be an icon.
FEWEST_LETTERS = 0.8  # For each line height of length. Ideographs come to 1.3, and prose to 2.5.
TWO_DIGITS = 1.4
SCRAP = 4  # In a murky patch, a doubtful line of fewer letters is part of the picture.
CELL, REACH = 8, 16  # Murky lines this close are one patch.
BESIDE, ABOVE = 12, 2  # In heights of a wanted box, how far around it a murky patch is read.
CLOSELY, QUICKLY = Size(1920, 1080).area, Size(640, 360).area
"""The most pixels that the network looks for lines in, for one patch. They take 0.8 µs each."""
STRIP = 1600
BATCH = 16
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_IDEOGRAPHIC_WORD = re.compile(_IDEOGRAPH.pattern * 2)


class Means(NamedTuple):
    """What reading a page takes."""

    ocr: Callable[[], Ocr]
    """Loads the networks, which remembered lines do not need."""
    memory: Memory
    detail: int
    """`CLOSELY` or `QUICKLY`."""


class Page:
    """A frame's lines. What is read of them is free of credentials."""

    def __init__(self, picture: Picture, means: Means) -> None:
        self.size, self._means, self._grey = picture.size, means, contrasted(picture)
        self._plain, self._murky = _patches(self._grey)
        self._cores = np.array([core(box) for box in self._plain], np.int64).reshape(-1, 4)
        self._read: dict[Box, list[Line]] = {}
        self._found: dict[Box, list[Line]] = {}
        """The lines of the murky patches that have been read."""

    def lines_in(self, box: Box, but: Sequence[Box] = ()) -> list[Box]:
        """Where to read for the plain lines that touch a box, and touch none of those others."""
        wanted = touching(self._cores, box) & ~self._touching(but)
        return [Box(*edges) for edges in self._cores[wanted].tolist()]

    def words_in(self, box: Box, but: Sequence[Box] = ()) -> list[Box]:
        """As `lines_in`, less what is too narrow for two letters, or square and taller than the text, as icons are."""
        sizes = self._cores[:, 2:] - self._cores[:, :2]
        heights = sizes[sizes[:, 0] > 3 * WORD * sizes[:, 1], 1]
        tallest = np.percentile(heights, 75) if len(heights) else TALLEST
        return [
            line
            for line in self.lines_in(box, but)
            if line.size.width > (1 if line.size.height <= tallest else TWO_DIGITS) * line.size.height
        ]

    def murky_in(self, box: Box) -> list[Box]:
        return [part for patch in self._murky if (part := patch.overlap(box)).area]

    def read(self, wanted: Sequence[Box], expired: Callable[[], bool]) -> tuple[list[Line], Box | None]:
        """In reading order, the lines that touch these boxes; and a box around what there was no time for."""
        unread, settled = self._read_within(wanted, expired), set[Line]()
        lines = _within(self._lines(), wanted)
        # A password is known only by its label, so that is read too, even where it is not wanted and past the deadline.
        while around := [
            neighbourhood(line.box, self.size.box)
            for line in lines
            if line not in settled and depends_on_neighbours(line.text)
        ]:
            settled.update(lines)
            self._read_within(around, lambda: False)
            lines = _within(self._lines(), around)
        lines = without_icons(without_credentials(self._lines()))
        return in_reading_order(_within(lines, wanted)), unread

    def _lines(self) -> list[Line]:
        """A line that the network found takes the place of any scraps of it."""
        found = _distinct([line for lines in self._found.values() for line in lines])
        plain = (line for lines in self._read.values() for line in lines)
        return found + [line for line in plain if not any(one.text and _covers(one.box, line.box) for one in found)]

    def _read_within(self, wanted: Sequence[Box], expired: Callable[[], bool]) -> Box | None:
        touched = [self._plain[index] for index in np.flatnonzero(self._touching(wanted)).tolist()]
        plain = [box for box in touched if box not in self._read]
        plain = [box for box in plain if not self._recall(box, self._read)]
        while plain and not expired():
            self._read_plain(plain[:BATCH])
            del plain[:BATCH]
        parts = [
            _part_of(patch, box)
            for box in wanted
            for patch in self._murky
            if patch.overlap(box).area and not any(_covers(line, box) for line in touched)
        ]
        strips = (strip for box in _merged(parts, self.size, 0) for strip in _strips(box))
        murky = [box for box in strips if not any(_holds(done, box) for done in self._found)]
        murky = [box for box in murky if not self._recall(box, self._found)]
        while murky and not expired():
            box = murky.pop()
            self._keep(box, self._find_in(box, self._plain), self._found)
        return reduce(Box.union, plain + murky) if plain or murky else None

    def _touching(self, boxes: Sequence[Box]) -> NDArray[np.bool_]:
        """For each plain line, whether it touches any of them."""
        return reduce(
            np.logical_or, (touching(self._cores, box) for box in boxes), np.zeros(len(self._cores), np.bool_)
        )

    def _recall(self, box: Box, into: dict[Box, list[Line]]) -> bool:
        if (lines := self._means.memory.recall(self._grey[box.slices])) is not None:
            into[box] = [line._replace(box=line.box.moved(box.x0, box.y0).overlap(self.size.box)) for line in lines]
        return lines is not None

    def _keep(self, box: Box, lines: list[Line], into: dict[Box, list[Line]]) -> None:
        into[box] = lines
        own = [line._replace(box=line.box.moved(-box.x0, -box.y0)) for line in lines]
        self._means.memory.keep(self._grey[box.slices], own)

    def _read_plain(self, boxes: list[Box]) -> None:
        """What yields too few letters for its length may be a toolbar, a pattern or two lines."""
        for line in self._recognise(boxes):
            width, height = line.box.size
            is_scrap = (
                line.doubtful and _letters(line) < SCRAP and any(one.overlap(line.box).area for one in self._murky)
            )
            if is_scrap or _is_icon(line):
                lines = []
            elif line.doubtful and _letters(line) < FEWEST_LETTERS * width / height:
                lines = self._find_in(line.box, [])
            else:
                lines = [line]
            self._keep(line.box, lines, self._read)

    def _find_in(self, patch: Box, known: Sequence[Box]) -> list[Line]:
        pixels, scale = self._grey[patch.slices], min(1, math.sqrt(self._means.detail / patch.area))
        size = patch.size.scaled(scale)
        shrunk = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        found = self._means.ocr().find(np.asarray(cv2.cvtColor(shrunk, cv2.COLOR_GRAY2RGB), np.uint8))
        boxes = [box.mapped(size.box, patch).overlap(patch) for box in found]
        new = [box for box in boxes if not any(_holds(one.padded(2), core(box)) for one in known)]
        return [line for line in self._recognise(new) if not _is_icon(line)]

    def _recognise(self, boxes: list[Box]) -> list[Line]:
        readings = self._means.ocr().read_lines([self._grey[box.slices] for box in boxes])
        return [Line(box, reading.text, reading.doubtful) for box, reading in zip(boxes, readings, strict=True)]


def _patches(grey: Pixels) -> tuple[list[Box], list[Box]]:
    """The lines that are plain, with their margins; and the murky patches, which may hold other text."""
    size, plain, murky, worded = Size(*grey.shape[::-1]), [], [], list[Box]()
    for edges in find_lines(grey):
        box = with_margin(edges, size.box)
        if edges.size.height <= TALLEST and _is_on_paper(grey[box.slices]):
            plain.append(box)
        else:
            murky.append(box.padded(min(TALLEST, edges.size.height) // 2))
            worded += [] if _is_narrow(edges) else [box]
    patches = [
        patch
        for patch in _merged(murky, size, REACH)
        if min(patch.size) > 2 * TALLEST or any(_holds(patch, box) for box in worded)
    ]
    patches = [reduce(Box.union, (box for box in plain if box.overlap(one).area), one) for one in patches]
    # In a photograph, specks in the sky are on plain paper too.
    return [box for box in plain if not (_is_narrow(box) and any(_holds(one, box) for one in patches))], patches


def _is_on_paper(pixels: Pixels) -> bool:
    counts = np.bincount(pixels.ravel(), minlength=256)
    paper = int(counts.argmax())
    return bool(counts[max(0, paper - PAPER_LEVELS) : paper + PAPER_LEVELS + 1].sum() >= PAPER_SHARE * pixels.size)


def _merged(boxes: Sequence[Box], size: Size, reach: int) -> list[Box]:
    """Around each group of boxes that come this close."""
    if not boxes:
        return []
    cells = np.zeros((-(-size.height // CELL), -(-size.width // CELL)), np.uint8)
    for box in boxes:
        cells[Box.covering(*(edge / CELL for edge in box.padded(reach // 2).overlap(size.box))).slices] = 1
    hulls = map(cv2.boundingRect, cv2.findContours(cells, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    return [
        Box(CELL * x, CELL * y, CELL * (x + wide), CELL * (y + high)).overlap(size.box) for x, y, wide, high in hulls
    ]


def _part_of(patch: Box, wanted: Box) -> Box:
    """As much as a line through the wanted box, and its label, may take."""
    height = min(TALLEST, wanted.size.height)
    x0, y0, x1, y1 = wanted.padded(ABOVE * height)
    return patch.overlap(Box(x0 - BESIDE * height, y0, x1 + BESIDE * height, y1))


def _distinct(lines: list[Line]) -> list[Line]:
    """Patches may overlap, and one may have only the end of a line."""
    kept: list[Line] = []
    for line in sorted(lines, key=lambda line: -line.box.area):
        if not any(_covers(other.box, line.box) for other in kept):
            kept.append(line)
    return kept


def without_icons(lines: list[Line]) -> list[Line]:
    """OCR takes them for ideographs. One alone is believed only among more."""
    if any(not line.doubtful and _IDEOGRAPHIC_WORD.search(line.text) for line in lines):
        return lines
    return [line for line in lines if len(line.text) > 1 + line.doubtful or not _IDEOGRAPH.search(line.text)]


def _is_icon(line: Line) -> bool:
    return _is_narrow(line.box) and _letters(line) < 1 + line.doubtful


def _is_narrow(box: Box) -> bool:
    return box.size.width < WORD * box.size.height


def _letters(line: Line) -> int:
    return sum(map(str.isalnum, line.text))


def _within(lines: list[Line], boxes: Sequence[Box]) -> list[Line]:
    """Those that touch any of the boxes."""
    edges = np.array(boxes, np.int64).reshape(-1, 4)
    return [line for line in lines if touching(edges, core(line.box)).any()]


def _strips(patch: Box) -> list[Box]:
    """A very tall patch is shrunk no more than a screen would be. They overlap, so that one has each line whole."""
    step = max(patch.size.width, STRIP)
    tops = range(patch.y0, max(patch.y0 + 1, patch.y1 - 2 * TALLEST), step)
    return [patch._replace(y0=top, y1=min(patch.y1, top + step + 2 * TALLEST)) for top in tops]


def _covers(outer: Box, inner: Box) -> bool:
    return outer.overlap(inner := core(inner)).area > 0.7 * inner.area


def _holds(outer: Box, inner: Box) -> bool:
    return outer.overlap(inner) == inner
