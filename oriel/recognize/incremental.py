"""OCR of only what has changed: lines whose pixels are as in an earlier frame, even if they have moved, are kept."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from oriel.base.geometry import Box
from oriel.picture.planes import Picture, Pixels
from oriel.recognize.layout import in_reading_order
from oriel.recognize.ocr import Ocr
from oriel.store.ocr_cache import CELL, CellMask, Line, Page, cells_of, core, without_credentials
from oriel.store.redaction import depends_on_neighbours, neighbourhood

NOISE = 24  # Of luma, averaged over 2x2 pixels. The recorder's codec stays under it; a faint stroke does not.
BAND_CELLS = 32  # Bounds the finder's memory, and the time between two looks at the clock.
SURROUND = 32
SLACK = 4  # The finder's boxes for one line differ by this much from place to place.


class IncrementalOcr:
    """Reads one frame, starting from what is known of another."""

    def __init__(self, picture: Picture, at_us: int, known: tuple[Page, Picture] | None) -> None:
        self._picture, self._at_us = picture, at_us
        fits = known and known[0].size == picture.size
        self._before, earlier = known if known and fits else (Page.blank(at_us, picture.size), picture)
        self._earlier = earlier.y
        changed = differing(picture.y, earlier.y)
        self._unread = self._before.unread | _by_cell(changed)
        self._lines = []
        for line in self._before.lines:
            if changed[line.box.slices].any():
                self._unread[cells_of(line.box)] = True
            else:
                self._lines.append(line)

    def page(self) -> Page:
        return Page(self._at_us, self._picture.size, without_credentials(in_reading_order(self._lines)), self._unread)

    def read(self, wanted: Box, ocr: Callable[[], Ocr], expired: Callable[[], bool]) -> None:
        """Read every line that touches an unread part of `wanted`, or as many as there is time for."""
        settled = set(self._lines)
        self._read(wanted, ocr, expired)
        # A password is known only by its label, so that is read too, even outside `wanted` and past the deadline.
        while fresh := [line for line in self._lines if line not in settled]:
            settled.update(fresh)
            for line in fresh:
                if depends_on_neighbours(line.text):
                    self._read(neighbourhood(line.box, self._picture.size.box), ocr, lambda: False)

    def _read(self, wanted: Box, ocr: Callable[[], Ocr], expired: Callable[[], bool]) -> None:
        due = np.zeros_like(self._unread)
        due[cells_of(wanted)] = self._unread[cells_of(wanted)]
        for rows in _bands(due):
            band = np.zeros_like(due)
            band[rows] = due[rows]
            if expired():
                return
            boxes = self._find(ocr(), band, rows)
            replaced = [line for line in self._lines if any(_meet(line.box, box) for box in boxes)]
            self._unread[band] = False
            self._lines = [line for line in self._lines if line not in replaced]
            for box in boxes:
                if line := self._recalled(box, replaced):
                    self._lines.append(line)
                elif expired():
                    self._unread[cells_of(box)] = True
                else:
                    self._recognise(ocr(), box)

    def _find(self, ocr: Ocr, band: CellMask, rows: slice) -> list[Box]:
        """The whole width is searched, since a line may run far beyond the part of it that changed."""
        whole, surround = self._picture.size.box, SURROUND
        while True:
            view = Box(0, CELL * rows.start, whole.x1, CELL * rows.stop).padded(surround).overlap(whole)
            found = [box.moved(0, view.y0) for box in ocr.find(self._picture.crop(view).rgb())]
            boxes = [box for box in found if band[cells_of(core(box))].any()]
            # A known line may be found in two pieces this time, and goes only if both are read.
            met = [line.box for line in self._lines if any(_meet(line.box, box) for box in boxes)]
            boxes += [box for box in found if box not in boxes and any(_meet(box, other) for other in met)]
            if not any(0 < view.y0 == box.y0 or box.y1 == view.y1 < whole.y1 for box in boxes):
                return boxes
            surround *= 4

    def _recognise(self, ocr: Ocr, box: Box) -> None:
        text, doubtful = ocr.read(self._picture.crop(box).rgb())
        is_icon = doubtful and len(text) < 2 and box.size.width < 2 * box.size.height
        if not is_icon:
            self._lines.append(Line(box, text, doubtful, self._at_us))

    def _recalled(self, box: Box, replaced: list[Line]) -> Line | None:
        """The known line with these very pixels, here or anywhere on the earlier page."""
        for line in replaced:
            if _alike(box, line.box) and self._is_copy(line.box, box, 0, 0):
                return line
        around = box.padded(SLACK).overlap(self._picture.size.box)
        for line in self._before.lines:
            if _alike(box.size, line.box.size):
                inner = core(line.box)
                if inner.size.width > around.size.width or inner.size.height > around.size.height:
                    continue
                misfit = cv2.matchTemplate(self._picture.y[around.slices], self._earlier[inner.slices], cv2.TM_SQDIFF)
                x, y = cv2.minMaxLoc(misfit)[2]
                dx, dy = around.x0 + x - inner.x0, around.y0 + y - inner.y0
                if self._is_copy(line.box, box, dx, dy):
                    return line._replace(box=line.box.moved(dx, dy))
        return None

    def _is_copy(self, old: Box, new: Box, dx: int, dy: int) -> bool:
        whole, here = self._picture.size.box, new.union(old.moved(dx, dy))
        there = here.moved(-dx, -dy)
        inside = here.overlap(whole) == here and there.overlap(whole) == there
        return inside and not differing(self._picture.y[here.slices], self._earlier[there.slices]).any()


def differing(one: Pixels, other: Pixels) -> CellMask:
    return np.asarray(cv2.blur(cv2.absdiff(one, other), (2, 2)) > NOISE)


def hull_of(pixels: CellMask) -> Box:
    x, y, width, height = cv2.boundingRect(pixels.view(np.uint8))
    return Box(x, y, x + width, y + height)


def _by_cell(pixels: CellMask) -> CellMask:
    rows = np.logical_or.reduceat(pixels, range(0, pixels.shape[0], CELL), axis=0)
    return np.asarray(np.logical_or.reduceat(rows, range(0, pixels.shape[1], CELL), axis=1))


def _bands(due: CellMask) -> Iterator[slice]:
    """Runs of rows, joined where their surrounds would overlap."""
    rows = np.flatnonzero(due.any(axis=1))
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 2 * SURROUND // CELL) + 1) if rows.size else ():
        for part in np.array_split(run, -(-(run[-1] - run[0] + 1) // BAND_CELLS)):
            if part.size:
                yield slice(int(part[0]), int(part[-1]) + 1)


def _alike(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return all(abs(mine - theirs) <= SLACK for mine, theirs in zip(one, other, strict=True))


def _meet(one: Box, other: Box) -> bool:
    return one.y0 < other.y1 and other.y0 < one.y1 and core(one).overlap(core(other)).area > 0
