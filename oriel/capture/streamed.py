"""Frames that macOS or Windows sends with their dirty rectangles, and a copy that takes in only what has changed."""

import logging
from typing import Protocol

import numpy as np

from oriel.base.clock import SECOND_US, steady_us
from oriel.base.geometry import Box, Size
from oriel.change.damage import Damage
from oriel.picture.planes import Pixels

AUDIT_EVERY_US = 2 * SECOND_US

log = logging.getLogger(__name__)


class StreamRefused(Exception):
    """The system cannot stream this. Unless the stream has worked before, the older way of grabbing is used."""


def reason_of(error: Exception) -> str:
    """An unforeseen error's own words may hold a window's title."""
    return str(error) if isinstance(error, StreamRefused) else f"The system's stream failed ({type(error).__name__})"


class Stream(Protocol):
    """The system's newest frame of a monitor or a window. Its calls raise `SourceUnavailable` once it has ended."""

    size: Size
    left_out: frozenset[int]
    """The processes whose windows are not in the frame."""

    def advance(self) -> Damage | None:
        """Move on to the newest frame, and return the boxes that are said to have changed; None until there is one."""

    def copy(self, boxes: Damage, into: Pixels) -> None:
        """Write those boxes of the frame, as BGRA in sRGB, to the same boxes of `into`."""

    def leave_out(self, processes: frozenset[int]) -> None:
        """Ask for later frames without these processes' windows. The system may be unable to."""

    def close(self) -> None: ...


class StreamCopy:
    """Trusts the dirty rectangles until they miss a change. From then on, any change is taken whole."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._whole = stream.size.box
        self._pixels: Pixels | None = None
        self._trusted = True
        self._audit_due_us: int | None = None
        """None while nothing has changed since the whole was last compared."""

    def refresh(self) -> tuple[Pixels, Damage] | None:
        """The pixels, and the boxes outside which they are as they were; None until the first frame."""
        if (said := self._stream.advance()) is None:
            return None
        whole = (self._whole,)
        dirty = tuple(inside for box in said if (inside := box.overlap(self._whole)).area)
        if self._pixels is None:
            self._pixels, dirty = self._empty(), whole
        elif dirty and not self._trusted:
            dirty = whole
        if dirty:
            self._stream.copy(dirty, self._pixels)
            self._audit_due_us = None if dirty == whole else self._audit_due_us or steady_us() + AUDIT_EVERY_US
        if self._audit_due_us and steady_us() >= self._audit_due_us:
            self._audit_due_us, known, self._pixels = None, self._pixels, self._empty()
            self._stream.copy(whole, self._pixels)
            if not np.array_equal(known.view(np.uint32), self._pixels.view(np.uint32)):
                log.info("Its dirty rectangles missed a change, so whole frames are compared.")
                self._trusted, dirty = False, whole
        return self._pixels, dirty

    def retake(self, box: Box) -> None:
        """Copy this box of the same frame, whatever the rectangles said."""
        if box.area and self._pixels is not None:
            self._stream.copy((box,), self._pixels)

    def _empty(self) -> Pixels:
        return np.empty((self._whole.y1, self._whole.x1, 4), np.uint8)
