"""How large a picture may be, and how two share one."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture
from oriel.picture.sheet import GUTTER, LABEL_HEIGHT, cell_width

LONGEST_SIDE = 1536  # Past this, the models that cut pictures into tiles cost more than the default price.
DIVIDER = 4
BLANK_LEVELS = 4


def limited(size: Size, limit: Size) -> Size:
    """`size`, shrunk if need be to the area of `limit`, whatever its shape."""
    scale = min(1, math.sqrt(limit.area / size.area), LONGEST_SIDE / max(size))
    width, height = (max(1, math.floor(side * scale + 1e-6)) for side in size)
    return Size(width, height)


@lru_cache(maxsize=16)
def side_by_side(sizes: tuple[Size, ...], limit: Size) -> tuple[Size, list[Box]]:
    """The picture's size and each one's place. They get one height, but none is enlarged."""
    if len(sizes) == 1:
        size = limited(sizes[0], limit)
        return size, [size.box]
    for height in range(min(LONGEST_SIDE, max(size.height for size in sizes)), 0, -1):
        parts = [size.fitted(Size(LONGEST_SIDE - 2 * DIVIDER, height)) for size in sizes]
        whole = Size(sum(part.width for part in parts) + DIVIDER, max(part.height for part in parts))
        if whole.width <= LONGEST_SIDE and whole.area <= limit.area:
            left, right = parts
            return whole, [left.box, Box.at(left.width + DIVIDER, 0, right)]
    half = Size((LONGEST_SIDE - DIVIDER) // 2, 1)
    return Size(LONGEST_SIDE, 1), [half.box, Box.at(half.width + DIVIDER, 0, half)]


def in_rows(sizes: Sequence[Size], width: int) -> tuple[list[Box], Size]:
    """The places of labelled tiles, in rows of at most this width; and the sheet that they fill."""
    places, x, top, bottom, widest = [], 0, 0, 0, 0
    for size in sizes:
        cell = cell_width(size.width)
        if x and x + cell - GUTTER > width:
            x, top = 0, bottom + GUTTER
        places.append(Box.at(x, top + LABEL_HEIGHT, size))
        x, bottom = x + cell, max(bottom, places[-1].y1)
        widest = max(widest, x - GUTTER)
    return places, Size(widest, bottom)


def paired(view: Size, limit: Size) -> tuple[Size, list[Box]]:
    """Two labelled tiles of one view, within the area of `limit`: side by side or stacked, whichever is squarer."""
    scale = min(1, math.sqrt(limit.area / 2 / view.area), LONGEST_SIDE / max(view))
    while True:
        tile = view.scaled(scale)
        places, size = in_rows([tile, tile], 0 if view.width > view.height else 2 * LONGEST_SIDE)
        if size.area <= limit.area and max(size) <= LONGEST_SIDE:
            return size, places
        scale *= 0.99


def pasted(pictures: Sequence[Picture], places: Sequence[Box], size: Size) -> Picture:
    """The pictures, each scaled into its place, on grey."""
    y, cb, cr = planes = [np.full((size.height, size.width), 128, np.uint8) for _ in range(3)]
    for picture, place in zip(pictures, places, strict=True):
        for plane, part in zip(planes, picture.rendered(place.size).planes, strict=True):
            plane[place.slices] = part
    return Picture(y, cb, cr)


def is_blank(picture: Picture) -> bool:
    extremes = (cv2.minMaxLoc(plane)[:2] for plane in picture.planes)
    return all(high - low <= BLANK_LEVELS for low, high in extremes)
