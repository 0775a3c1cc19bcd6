"""Paints a list of shapes, and repaints only where the next list differs."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from oriel.base.geometry import Box, Size
from oriel.capture.source import joined

_SHADOW_BLUR = 14


@dataclass(frozen=True)
class Panel:
    """A filled rectangle, whose corners may be round."""

    box: Box
    colour: str
    radius: int = 0

    def paint(self, tile: Image.Image, at: Box) -> None:
        if self.radius:
            tile.paste(self.colour, at, _rounded_mask(at.size, self.radius))
        else:
            tile.paste(self.colour, at)


@dataclass(frozen=True)
class Shadow:
    """The soft shadow under a window."""

    under: Box

    @property
    def box(self) -> Box:
        return self.under.padded(3 * _SHADOW_BLUR).moved(0, 10)

    def paint(self, tile: Image.Image, at: Box) -> None:
        tile.paste("black", at, _shadow_mask(at.size))


@dataclass(frozen=True)
class Gradient:
    """A rectangle that blends the colours of its four corners."""

    box: Box
    corners: tuple[str, str, str, str]

    def paint(self, tile: Image.Image, at: Box) -> None:
        tile.paste(_gradient(at.size, self.corners), at)


@dataclass(frozen=True)
class Text:
    """One line of ASCII, which is all that Pillow's built-in font is sure to have."""

    x: int
    y: int
    text: str
    colour: str
    height: int = 20

    @property
    def box(self) -> Box:
        return Box.at(self.x, self.y, Size(*_text_mask(self.text, self.height).size))

    def paint(self, tile: Image.Image, at: Box) -> None:
        tile.paste(self.colour, at, _text_mask(self.text, self.height))


Shape = Panel | Shadow | Gradient | Text


class Canvas:
    """BGRA pixels that show a list of shapes."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._shapes: list[Shape] = []
        self._pixels = np.zeros((size.height, size.width, 4), np.uint8)
        self.pixels = self._pixels.view()
        self.pixels.flags.writeable = False

    def show(self, shapes: list[Shape]) -> Box:
        """Make `pixels` show these shapes, the first at the back, and return the box that was repainted."""
        differing = set(shapes).symmetric_difference(self._shapes) if shapes != self._shapes else set()
        damage = joined(*(shape.box.overlap(self._size.box) for shape in differing))
        self._shapes = shapes
        if damage.area:
            tile = Image.new("RGB", damage.size)
            for shape in shapes:
                if shape.box.overlap(damage).area:
                    shape.paint(tile, shape.box.moved(-damage.x0, -damage.y0))
            rows = np.frombuffer(tile.tobytes("raw", "BGRX"), np.uint8)
            self._pixels[damage.slices] = rows.reshape(tile.height, tile.width, 4)
        return damage


@lru_cache(maxsize=1024)
def _text_mask(text: str, height: int) -> Image.Image:
    font = _font(height)
    mask = Image.new("L", (round(font.getlength(text)) + 1, height * 3 // 2))
    ImageDraw.Draw(mask).text((0, 0), text, 255, font)
    return mask


@cache
def _font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(height)


@cache
def _rounded_mask(size: Size, radius: int) -> Image.Image:
    smoothing = 3
    large = Image.new("L", size.scaled(smoothing))
    ImageDraw.Draw(large).rounded_rectangle((0, 0, large.width - 1, large.height - 1), radius * smoothing, 255)
    return large.reduce(smoothing)


@cache
def _shadow_mask(size: Size) -> Image.Image:
    mask = Image.new("L", size)
    mask.paste(130, size.box.padded(-3 * _SHADOW_BLUR))
    return mask.filter(ImageFilter.BoxBlur(_SHADOW_BLUR)).filter(ImageFilter.BoxBlur(_SHADOW_BLUR))


@cache
def _gradient(size: Size, corners: tuple[str, ...]) -> Image.Image:
    seed = Image.new("RGB", (2, 2))
    for index, colour in enumerate(corners):
        seed.paste(colour, Box.at(index % 2, index // 2, Size(1, 1)))
    return seed.resize(size, Image.Resampling.BILINEAR, (0.5, 0.5, 1.5, 1.5))
