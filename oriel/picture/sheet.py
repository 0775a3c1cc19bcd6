"""Replay's picture: labelled tiles in rows of one height, to be read like a comic strip."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import cv2
import numpy as np

from oriel.base.geometry import Box, Point, Size
from oriel.picture.planes import Picture, Pixels, scale_plane, shrunk

LIMIT = Size(1536, 864)
MAX_TILES = 16
LABEL_HEIGHT = 18
GUTTER = 4
TIGHTEST = 0.9  # A row may be shrunk to this, to take one more tile.
LABEL_WIDTH = 150  # No cell is narrower than its label.
RING = 13
FADED = 0.15  # What is left of a line that a tile's edge runs through.

# As Y, Cb, Cr.
PAPER, FAINT, MARK, WHITE = (40, 128, 128), (110, 128, 128), (200, 30, 167), (245, 128, 128)
CLICK = 110, 170, 235


class Grid(NamedTuple):
    """A sheet's rows."""

    width: int
    rows: int
    height: int
    """Of a tile, without its label."""

    @classmethod
    def filling(cls, sheet: Size, rows: int) -> "Grid":
        return cls(sheet.width, rows, max(1, (sheet.height + GUTTER) // rows - LABEL_HEIGHT - GUTTER))

    def size(self, rows: int) -> Size:
        return Size(self.width, rows * (self.height + LABEL_HEIGHT + GUTTER) - GUTTER)

    @property
    def row_length(self) -> float:
        """For cells at their own size."""
        return (self.width + GUTTER) / TIGHTEST

    def rows_for(self, cells: Iterable[int]) -> int:
        """How many rows cells of these widths take, in this order."""
        rows, used, length = 1, 0, self.row_length
        for cell in cells:
            rows, used = (rows, used + cell) if used + cell <= length else (rows + 1, cell)
        return rows

    def broken(self, cells: Sequence[int]) -> list[range]:
        """The cells of each row, with the rows as even as they can be."""
        ends, longest = [0, *accumulate(cells)], self.row_length
        # For each number of cells taken so far, the least sum of the rows' squared lengths, and those rows.
        best: dict[int, tuple[int, list[range]]] = {0: (0, [])}
        for _ in range(self.rows_for(cells)):
            options: dict[int, tuple[int, list[range]]] = {}
            for start, (cost, rows) in best.items():
                for stop in range(start + 1, len(cells) + 1):
                    if (length := ends[stop] - ends[start]) > longest and stop > start + 1:
                        break
                    if stop not in options or cost + length**2 < options[stop][0]:
                        options[stop] = cost + length**2, [*rows, range(start, stop)]
            best = options
        return best[len(cells)][1]


def cell_width(tile_width: float) -> int:
    """What a tile takes of a row."""
    return max(round(tile_width), LABEL_WIDTH) + GUTTER


@dataclass(frozen=True)
class Tile:
    """One picture on a sheet."""

    name: str
    caption: str
    view: Box
    """The source pixels shown."""
    frame_size: Size
    place: Box
    cut: Sequence[Box] = ()
    """Lines that run out of the view. They are faded, so that no part of one is taken for the whole."""
    outlined: Sequence[Box] = ()
    """The views of its insets."""
    clicks: Sequence[Point] = ()


class Sheet:
    """A sheet being drawn. Tiles may be added in any order."""

    def __init__(self, size: Size) -> None:
        y, cb, cr = (np.full((size.height, size.width), level, np.uint8) for level in PAPER)
        self.picture = Picture(y, cb, cr)

    def add(self, tile: Tile, frame: Picture) -> None:
        part, place = frame.crop(tile.view.mapped(tile.frame_size.box, frame.size.box)), tile.place
        for plane, pixels in zip(self.picture.planes, _scaled(part, place.size).planes, strict=True):
            plane[place.slices] = pixels
        for line in tile.cut:
            self._fade(line.mapped(tile.view, place), place)
        for view in tile.outlined:
            self._outline(view.mapped(tile.view, place).overlap(place))
        for click in tile.clicks:
            self._ring(Box.at(*click, Size(1, 1)).mapped(tile.view, place).centre, place)
        self._label(tile)

    def _fade(self, box: Box, place: Box) -> None:
        """Into the paper just above or below it, which may change along the line."""
        box = Box(box.x0, box.y0 - 1, box.x1, box.y1 + 1).overlap(place)
        if box.area:
            for plane in self.picture.planes:
                part = plane[box.slices]
                paper = cv2.medianBlur(np.ascontiguousarray(part[:1] if box.y0 > place.y0 else part[-1:]), 15)
                part[:] = FADED * part + (1 - FADED) * paper

    def _outline(self, box: Box) -> None:
        if box.area:
            for plane, level in zip(self.picture.planes, MARK, strict=True):
                cv2.rectangle(plane, box[:2], (box.x1 - 1, box.y1 - 1), level)

    def _ring(self, centre: Point, place: Box) -> None:
        """Thin and wide, so that what was clicked can still be read."""
        for plane, level in zip(self.picture.planes, CLICK, strict=True):
            cv2.circle(plane[place.slices], (centre.x - place.x0, centre.y - place.y0), RING, level, 1, cv2.LINE_AA)

    def _label(self, tile: Tile) -> None:
        """The tile's name on a badge, so that it cannot run into the time; and a map of where in the frame it is."""
        strip = Box.at(
            tile.place.x0, tile.place.y0 - LABEL_HEIGHT, Size(max(tile.place.size.width, LABEL_WIDTH), LABEL_HEIGHT)
        )
        strip = strip.overlap(self.picture.size.box)
        x = self._write(strip, strip.x0, f" {tile.name} ", MARK, 0)
        x = self._write(strip, x, f" {tile.caption} ", PAPER, WHITE[0])
        size = tile.frame_size.fitted(Size(2 * LABEL_HEIGHT, LABEL_HEIGHT - 3))
        if tile.view != tile.frame_size.box and x + size.width <= strip.x1:
            chart = Box.at(x, strip.y0 + 1, size)
            self._fill(chart, FAINT)
            self._fill(tile.view.mapped(tile.frame_size.box, chart), MARK)

    def _write(self, strip: Box, x: int, text: str, paper: tuple[int, int, int], ink: int) -> int:
        cover = np.hstack([_glyph(character) for character in text])[: strip.size.height, : strip.x1 - x]
        box = Box.at(x, strip.y0, Size(cover.shape[1], len(cover)))
        self._fill(box, paper)
        self.picture.y[box.slices] = paper[0] + cover * ((ink - paper[0]) / 255)
        return box.x1

    def _fill(self, box: Box, colour: tuple[int, int, int]) -> None:
        for plane, level in zip(self.picture.planes, colour, strict=True):
            plane[box.slices] = level


def _scaled(part: Picture, size: Size) -> Picture:
    """Only the luma needs a good filter, and only for the last halving or two."""
    y = part.y
    while y.shape[1] >= 4 * size.width and len(y) >= 4 * size.height:
        y = shrunk(y, Size(y.shape[1] // 2, len(y) // 2))
    return Picture(scale_plane(y, size), shrunk(part.cb, size), shrunk(part.cr, size), part.colours).rendered()


@cache
def _glyph(character: str) -> Pixels:
    from PIL import Image, ImageDraw, ImageFont  # A look needs only this module's measures.

    font = ImageFont.load_default(15)
    image = Image.new("L", (math.ceil(font.getlength(character)) + character.isspace(), LABEL_HEIGHT))
    ImageDraw.Draw(image).text((0, -1), character, fill=255, font=font)
    return np.asarray(image)
