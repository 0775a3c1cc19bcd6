"""A screen's pictures, each made at the cost of what has changed.

A picture is never written to, and copying a whole one for each keystroke would cost more than all the rest. So the
memory of one that nobody holds any longer is used again, and only the boxes that it has missed are redrawn.
"""

import weakref
from dataclasses import dataclass

import numpy as np

from oriel.base.geometry import Size
from oriel.change.damage import Damage, bands, gathered
from oriel.picture.planes import Picture, Pixels

KEPT_BUFFERS = 3  # The newest picture, the one before, and the one that change detection has last sampled.
KEPT_PICTURES = 10  # A buffer that so many have done without is let go. Mostly two are enough.


@dataclass(eq=False)
class _Buffer:
    memory: bytearray
    missed: Damage
    idle: int = 0
    lent: "weakref.ref[Pixels] | None" = None
    """The array that is the base of every view of it."""

    @property
    def is_free(self) -> bool:
        return self.lent is None or self.lent() is None


class Canvas:
    """Converts the frames of one size, in order."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._buffers: list[_Buffer] = []
        """The last used first."""
        self._last: Pixels | None = None

    def picture(self, bgra: Pixels, damage: Damage) -> Picture:
        """`damage` is the whole frame at first."""
        buffer = next((each for each in self._buffers if each.is_free), None)
        buffer = buffer or _Buffer(bytearray(3 * self._size.area), (self._size.box,))
        planes: Pixels = np.ndarray((3, self._size.height, self._size.width), np.uint8, buffer.memory)
        for box in buffer.missed:
            if self._last is not None and not any(box.overlap(new) == box for new in damage):
                planes[:, *box.slices] = self._last[:, *box.slices]
        for box in damage:
            for band in bands(box):
                for plane, part in zip(planes, Picture.from_bgr(bgra[band.slices]).planes, strict=True):
                    plane[band.slices] = part
        others = [each for each in self._buffers if each is not buffer and each.idle < KEPT_PICTURES][
            : KEPT_BUFFERS - 1
        ]
        for other in others:
            other.missed, other.idle = gathered([*other.missed, *damage]), other.idle + 1
        buffer.missed, buffer.idle, buffer.lent = (), 0, weakref.ref(planes)
        self._buffers, self._last = [buffer, *others], planes
        return Picture(planes[0], planes[1], planes[2])
