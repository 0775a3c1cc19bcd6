"""Replay's picture: labelled tiles in rows, in reading order."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture, Pixels, shrunk

LIMIT = Size(1536, 864)
TILE = Size(480, 270)  # A quarter of 1080p each way. Three by three of these, with their labels, fill the limit.
ZOOM = Size(480, 224)  # Lower, so that zoomed text keeps its size when a sheet has to shrink a little.
LABEL_HEIGHT = 18
GUTTER = 4
MARGIN = Size(24, 12)  # Context around a tile's subject, which also takes in the ends of a line that were missed.
WHOLE_SHARE = 0.4  # A view of more of the frame than this gains too little from zooming.
ZOOM_GRACE = 0.3  # In a crowded sheet, whole frames shrink by this much before zoomed text has to.
LABEL_ROOM = 200  # No tile's column is narrower than its label.

# As Y, Cb, Cr.
PAPER, FAINT, MARK = (40, 128, 128), (110, 128, 128), (200, 30, 167)


def view_of(box: Box, frame_size: Size) -> Box:
    """The source region that a tile about `box` shows: a tile's worth of pixels around it, or more if it needs more."""
    height = box.size.height + 2 * MARGIN.height
    width = max(box.size.width + 2 * MARGIN.width, ZOOM.width, height * TILE.width // TILE.height)
    width = min(width, frame_size.width)
    height = min(max(height, min(ZOOM.height, TILE.area // width)), frame_size.height)
    if width * height > max(WHOLE_SHARE * frame_size.area, TILE.area):
        return frame_size.box
    # Even corners let 4:2:0 chroma be cut without resampling.
    x = min(max(0, (box.x0 + box.x1 - width) // 2) & ~1, frame_size.width - width)
    y = min(max(0, (box.y0 + box.y1 - height) // 2) & ~1, frame_size.height - height)
    return Box.at(x, y, Size(width, height))


def tile_size(view: Size) -> Size:
    """The size at which a view is drawn when there is room: a tile's area in the view's own shape, never enlarged."""
    return view.scaled(min(1, math.sqrt(TILE.area / view.area))).fitted(Size(3 * TILE.width, TILE.width))


def tile_of(picture: Picture, view: Box) -> Picture:
    """The pixels of a view at its tile's size."""
    part, size = picture.crop(view), tile_size(view.size)
    if part.size == size:
        return part
    y, cb, cr = (shrunk(plane, size) for plane in part.planes)
    return Picture(y, cb, cr, part.colours)


@dataclass(frozen=True)
class SheetTile:
    label: str
    picture: Picture
    """The pixels of `view`, at any scale."""
    view: Box
    about: Box
    frame_size: Size

    @property
    def zoomed(self) -> bool:
        return self.view != self.frame_size.box

    def trimmed_view(self, share: float) -> Box:
        """The view with only this share of what is around its subject."""
        if not self.zoomed or self.picture.size != self.view.size:
            return self.view
        x0, y0, x1, y1 = self.about
        core = Box(x0 - MARGIN.width, y0 - MARGIN.height, x1 + MARGIN.width, y1 + MARGIN.height).overlap(self.view)
        return Box(*(inner + round((outer - inner) * share) for inner, outer in zip(core, self.view, strict=True)))


class Sheet:
    """Lays out one or more shots, as large as is `affordable`.

    To fit, zoomed tiles lose their surroundings and whole frames shrink; zoomed text shrinks last. `views` holds the
    source pixels that each tile is left with, `places` where they land, and `zoom` the scale that zoomed tiles kept.
    """

    def __init__(self, shots: Sequence[SheetTile], affordable: Callable[[Size], bool] = lambda size: True) -> None:
        self._shots = shots
        upright = any(shot.frame_size.height > shot.frame_size.width for shot in shots)
        tallest = LIMIT.width if upright else LIMIT.height
        for scale in (percent / 100 for percent in range(100, 0, -3)):
            self.zoom = min(1, scale + ZOOM_GRACE)
            self.views = [shot.trimmed_view(max(0, 1 - (1 - scale) / ZOOM_GRACE)) for shot in shots]
            scales = (self.zoom if shot.zoomed else scale for shot in shots)
            sizes = [tile_size(view.size).scaled(by) for view, by in zip(self.views, scales, strict=True)]
            self.places, self.size = _flow(sizes)
            if self.size.height <= tallest and self.size.area <= LIMIT.area and affordable(self.size):
                break

    def draw(self) -> Picture:
        y, cb, cr = (np.full((self.size.height, self.size.width), level, np.uint8) for level in PAPER)
        sheet = Picture(y, cb, cr)
        for shot, view, place in zip(self._shots, self.views, self.places, strict=True):
            kept = shot.picture.crop(view.mapped(shot.view, shot.picture.size.box))
            for plane, pixels in zip(sheet.planes, kept.rendered(place.size).planes, strict=True):
                plane[place.slices] = pixels
            strip = Box(place.x0, place.y0 - LABEL_HEIGHT, place.x0 + max(place.size.width, LABEL_ROOM), place.y0)
            _write(sheet.y[strip.slices], shot.label)
            if shot.zoomed:
                _locate(sheet, replace(shot, view=view), place, strip)
        return sheet


def _flow(sizes: Sequence[Size]) -> tuple[list[Box], Size]:
    """Fill rows from the left, each tile under its label."""
    places = []
    x = top = right = bottom = 0
    for size in sizes:
        column = GUTTER + max(size.width, LABEL_ROOM)
        if x + column > LIMIT.width:
            x, top = 0, bottom
        places.append(Box.at(x + GUTTER, top + LABEL_HEIGHT, size))
        x += column
        right, bottom = max(right, x), max(bottom, places[-1].y1)
    return places, Size(right, bottom)


def _locate(sheet: Picture, shot: SheetTile, place: Box, strip: Box) -> None:
    """Show where a zoomed tile is on a map of the frame, and bracket its subject from outside the tile."""
    size = shot.frame_size.fitted(Size(2 * LABEL_HEIGHT, LABEL_HEIGHT - 4))
    chart = Box.at(strip.x1 - size.width, strip.y0 + 1, size)
    _fill(sheet, chart, FAINT)
    _fill(sheet, shot.view.mapped(shot.frame_size.box, chart), MARK)
    about = shot.about.mapped(shot.view, place).overlap(place)
    _fill(sheet, Box(about.x0, place.y0 - 2, about.x1, place.y0), MARK)
    _fill(sheet, Box(place.x0 - 3, about.y0, place.x0, about.y1), MARK)


def _fill(sheet: Picture, box: Box, colour: tuple[int, int, int]) -> None:
    for plane, level in zip(sheet.planes, colour, strict=True):
        plane[box.slices] = level


def _write(strip: Pixels, text: str) -> None:
    line = np.hstack([_glyph(character) for character in f" {text}"])[:, : strip.shape[1]]
    strip[:, : line.shape[1]] = line


@cache
def _glyph(character: str) -> Pixels:
    font = _font()
    image = Image.new("L", (math.ceil(font.getlength(character)) + character.isspace(), LABEL_HEIGHT), PAPER[0])
    ImageDraw.Draw(image).text((0, -1), character, fill=255, font=font)
    return np.asarray(image)


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(14)
