"""Finding what changed in a grab, so that nothing more is spent on a frame that did not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np

from oriel.base.desktop import DesktopState
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Size
from oriel.capture.source import Grab
from oriel.change.damage import Damage, bands, boxes_of, gathered
from oriel.picture.payload import FramePayload
from oriel.picture.planes import Picture, Pixels
from oriel.record.canvas import Canvas

# For decoded pictures: by how many levels a 2 px and a 16 px square may differ before it is more than noise.
FINE_NOISE, COARSE_NOISE = 12, 1
_MASKED_WORLD = "A mask cannot hide part of a world. Take this deck's masks out of oriel.toml."


@dataclass(frozen=True)
class FrameDiff:
    """What a source shows, and where that differs from last time."""

    picture: Picture
    damage: Damage
    exact: bool
    payload: FramePayload | None = None
    desktop: DesktopState | None = None


class Comparer:
    """Compares each grab of one open source with the one before."""

    def __init__(self) -> None:
        self._picture: Picture | None = None
        self._bgra: Pixels = np.empty((0, 0, 4), np.uint8)
        self._canvas = Canvas(Size(0, 0))
        self._hidden: Sequence[Box] = ()
        self._payload: FramePayload | None = None
        self._blurred: list[tuple[Pixels, Pixels]] = []
        self._whole_next = False

    def compare(self, grab: Grab, hidden: Sequence[Box] = ()) -> FrameDiff:
        """The `hidden` boxes are black before anything reads the pixels."""
        if self._whole_next:
            self._picture, self._whole_next = None, False
        pixels, is_known = grab.pixels, hidden == self._hidden
        hint = (grab.parts or [grab.damage]) if grab.damage and is_known else None
        self._hidden = hidden
        diff = self._decoded(_masked(pixels, hidden)) if isinstance(pixels, Picture) else self._exact(pixels, hint)
        self._picture = diff.picture
        return self._with_payload(diff, grab.payload) if grab.payload else diff

    def covered(self, hidden: Sequence[Box]) -> FrameDiff | None:
        """The last picture with these boxes black too, if any is new. The next grab is then taken whole."""
        if not self._picture or set(hidden) <= set(self._hidden):
            return None
        if self._payload:
            raise OrielError(_MASKED_WORLD)
        picture = self._picture = _masked(self._picture, hidden)
        self._hidden, self._whole_next = hidden, True
        return FrameDiff(picture, (picture.size.box,), exact=bool(self._bgra.size))

    def _with_payload(self, diff: FrameDiff, payload: FramePayload) -> FrameDiff:
        if self._hidden:
            raise OrielError(_MASKED_WORLD)
        damage = () if payload == self._payload else (diff.picture.size.box,)
        self._payload = payload
        return replace(diff, damage=damage, payload=payload)

    def _exact(self, bgra: Pixels, hint: Sequence[Box] | None) -> FrameDiff:
        whole = size_of(bgra).box
        if self._picture is None or bgra.shape != self._bgra.shape:
            self._bgra = self._visible(bgra, whole).copy()
            self._canvas = Canvas(whole.size)
            damage: Damage = (whole,)
        elif not (damage := gathered(self._take_changes(bgra, [box.overlap(whole) for box in hint or [whole]]))):
            return FrameDiff(self._picture, (), exact=True)
        return FrameDiff(self._canvas.picture(self._bgra, damage), damage, exact=True)

    def _take_changes(self, bgra: Pixels, within: Sequence[Box]) -> Iterator[Box]:
        for band in chain.from_iterable(map(bands, within)):
            new, old = self._visible(bgra, band), self._bgra[band.slices]
            if cv2.norm(new, old, cv2.NORM_INF):
                yield from boxes_of((new.view(np.uint32) != old.view(np.uint32))[..., 0], band)
                old[:] = new

    def _visible(self, bgra: Pixels, within: Box) -> Pixels:
        part = bgra[within.slices]
        if covered := [box.overlap(within) for box in self._hidden if box.overlap(within).area]:
            part = part.copy()
            for box in covered:
                part[box.moved(-within.x0, -within.y0).slices] = 0
        return part

    def _decoded(self, picture: Picture) -> FrameDiff:
        # Set against the last picture kept, not the last one seen, so that a slow drift adds up.
        blurred = [_blur(plane) for plane in picture.planes]
        last = self._picture
        if last and (last.size, last.cb.shape) == (picture.size, picture.cb.shape) and _alike(blurred, self._blurred):
            return FrameDiff(last, (), exact=False)
        self._blurred = blurred
        return FrameDiff(picture, (picture.size.box,), exact=False)


def size_of(pixels: Pixels | Picture) -> Size:
    return (pixels.size if isinstance(pixels, Picture) else Size(pixels.shape[1], pixels.shape[0])).checked()


def _masked(picture: Picture, hidden: Sequence[Box]) -> Picture:
    if not hidden:
        return picture
    y, cb, cr = (plane.copy() for plane in picture.planes)
    step = 2 if picture.subsampled else 1
    for box in hidden:
        y[box.slices] = 0 if picture.colours.full_range else 16
        chroma = Box.covering(*(edge / step for edge in box))
        cb[chroma.slices] = cr[chroma.slices] = 128
    return Picture(y, cb, cr, picture.colours)


def _blur(plane: Pixels) -> tuple[Pixels, Pixels]:
    fine = _halved(plane)
    return fine, _halved(_halved(_halved(fine)))


def _halved(plane: Pixels) -> Pixels:
    rows, columns = plane.shape[0] // 2, plane.shape[1] // 2
    if not (rows and columns):
        return plane
    return np.asarray(cv2.resize(plane[: rows * 2, : columns * 2], (columns, rows), interpolation=cv2.INTER_AREA))


def _alike(new: list[tuple[Pixels, Pixels]], old: list[tuple[Pixels, Pixels]]) -> bool:
    return all(
        cv2.norm(coarse, old_coarse, cv2.NORM_INF) <= COARSE_NOISE
        and cv2.norm(fine, old_fine, cv2.NORM_INF) <= FINE_NOISE
        for (fine, coarse), (old_fine, old_coarse) in zip(new, old, strict=True)
    )
