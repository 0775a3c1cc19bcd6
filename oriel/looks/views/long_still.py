"""A still that is too long to read in one picture, such as a full-page screenshot, is shown a part at a time."""

from oriel.base.geometry import Box, Size
from oriel.picture.layout import LONGEST_SIDE, limited

TALL, WIDE = 2.4, 6  # A phone's screen and a panorama are shown whole.
WIDEST, HIGHEST = 1280, 1024
NARROWEST = 32  # A thinner sliver has nothing to read.
LEGIBLE = 0.6  # Of the scale at which a part would be shown.
OVERLAP = 40  # In the picture's pixels, so that a line that one part cuts is whole in the next.


def first_part(size: Size, limit: Size) -> Box | None:
    """None if the whole can be read in a picture of the area of `limit`."""
    is_long = size.height > TALL * size.width or size.width > WIDE * size.height
    if is_long and min(size) >= NARROWEST and max(limited(size, limit)) / max(size) < LEGIBLE * _scale(size):
        return _part(size, 0, limit)
    return None


def next_part(size: Size, seen: Box, limit: Size) -> Box | None:
    """What follows a box that goes right across the still. None at its end, and for any other box."""
    across, end = (seen.size.width, seen.y1) if size.height > size.width else (seen.size.height, seen.x1)
    if across < min(size) or end >= max(size):
        return None
    return _part(size, max(0, end - round(OVERLAP / _scale(size))), limit)


def _scale(size: Size) -> float:
    return min(1, (WIDEST if size.height > size.width else HIGHEST) / min(size))


def _part(size: Size, start: int, limit: Size) -> Box:
    scale = _scale(size)
    end = min(max(size), start + int(min(LONGEST_SIDE, limit.area / (min(size) * scale)) / scale))
    return Box(0, start, size.width, end) if size.height > size.width else Box(start, 0, end, size.height)
