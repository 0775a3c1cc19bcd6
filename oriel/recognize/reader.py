"""The text of frames and moments: from the store if it is there, and otherwise by OCR of what has changed."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from oriel.base.errors import OrielError
from oriel.base.geometry import Box
from oriel.change.moment import Moment
from oriel.picture.planes import Picture, Pixels
from oriel.recognize.layout import in_reading_order
from oriel.recognize.ocr import Ocr
from oriel.store import timeline
from oriel.store.events import log_lines
from oriel.store.footage import Footage, FootageGone
from oriel.store.ocr_cache import CELL, CellMask, Line, Page, cells_of, core, is_stored, keep_page, nearest_page
from oriel.store.sessions import Deck
from oriel.store.store import Store
from oriel.store.timeline import Frame


@dataclass(frozen=True)
class Reader:
    store: Store
    footage: Footage
    ocr: Callable[[], Ocr]
    """Loads the networks, which text that is already in the store does not need."""
    tired: Callable[[], bool]
    """Whether to stop, and leave the rest unread."""

    def page(self, frame: Frame, wanted: Box, *, flash: bool = False) -> Page:
        """The frame's text, with all of `wanted` read unless time ran out."""
        near = nearest_page(self.store, frame.deck, frame.at_us)
        if near and near.at_us == frame.at_us and (not near.unread_in(wanted) or self.tired()):
            return near
        earlier = self._picture_at(frame.deck, near.at_us) if near else None
        reading = IncrementalOcr(
            self.footage.picture(frame), frame.at_us, (near, earlier) if near and earlier else None
        )
        reading.read(wanted, self.ocr, self.tired)
        page = reading.page()
        # On a full disk, the answer matters more than the cache.
        with suppress(sqlite3.OperationalError), self.store.index.transaction():
            if is_stored(self.store, frame):
                keep_page(self.store, frame.deck, page)
                log_lines(self.store, frame.deck.id, frame.at_us, page.lines_in(wanted), flash=flash)
        return page

    def moment(self, frame: Frame, moment: Moment) -> list[Line] | None:
        """The lines in a moment's box, or None if time ran out."""
        near, flash = nearest_page(self.store, frame.deck, frame.at_us), moment.kind == "flash"
        if self.tired() and not (near and near.at_us == frame.at_us):
            return None
        page = self.page(frame, moment.box, flash=flash)
        if page.unread_in(moment.box):
            return None
        lines = page.lines_in(moment.box)
        with self.store.index.transaction():
            if frame.at_us <= moment.shown_us and is_stored(self.store, frame) and self._mark(frame.deck, moment):
                log_lines(self.store, frame.deck.id, frame.at_us, lines, flash=flash)
        return lines

    def catch_up(self, deck: Deck, moment: Moment) -> bool:
        """Read a moment into the log, and say whether it is done with. One whose frame is lost has nothing to give."""
        with suppress(FootageGone):
            frame = timeline.frame_at(self.store, deck, moment.shown_us)
            if frame and self.moment(frame, moment) is None:
                return False
        self._mark(deck, moment)
        return True

    def _mark(self, deck: Deck, moment: Moment) -> bool:
        sql = """UPDATE moments SET read_us = ?3 WHERE deck = ?1 AND number = ?2 AND shown_us = ?3
            AND read_us IS NOT ?3 RETURNING id"""
        return bool(self.store.index.value(sql, deck.id, moment.number, moment.shown_us))

    def _picture_at(self, deck: Deck, at_us: int) -> Picture | None:
        """It may be out of a model's sight, but lends only those lines that the frame in sight has too."""
        frame = timeline.frame_at(self.store, replace(deck, horizon_us=0), at_us)
        with suppress(OrielError):
            return self.footage.picture(frame) if frame and frame.at_us == at_us else None
        return None


NOISE = 24  # Of luma, averaged over 2x2 pixels. The recorder's codec stays under it; a faint stroke does not.
BAND_CELLS = 32  # Bounds the finder's memory, and the time between two looks at the clock.
SURROUND = 32
SLACK = 4  # The finder's boxes for one line differ by this much from place to place.


class IncrementalOcr:
    def __init__(self, picture: Picture, at_us: int, known: tuple[Page, Picture] | None) -> None:
        self._picture, self._at_us = picture, at_us
        fits = known and known[0].size == picture.size
        self._before, earlier = known if known and fits else (Page.blank(at_us, picture.size), picture)
        self._earlier = earlier.y
        differing = _differing(picture.y, earlier.y)
        self._unread = self._before.unread | _by_cell(differing)
        self._lines = []
        for line in self._before.lines:
            if differing[line.box.slices].any():
                self._unread[cells_of(line.box)] = True
            else:
                self._lines.append(line)

    def page(self) -> Page:
        return Page(self._at_us, self._picture.size, in_reading_order(self._lines), self._unread)

    def read(self, wanted: Box, ocr: Callable[[], Ocr], tired: Callable[[], bool]) -> None:
        """Read every line that touches an unread part of `wanted`, or as many as there is time for."""
        due = np.zeros_like(self._unread)
        due[cells_of(wanted)] = self._unread[cells_of(wanted)]
        for rows in _bands(due):
            band = np.zeros_like(due)
            band[rows] = due[rows]
            if tired():
                return
            boxes = self._find(ocr(), band, rows)
            replaced = [line for line in self._lines if any(_meet(line.box, box) for box in boxes)]
            self._unread[band] = False
            self._lines = [line for line in self._lines if line not in replaced]
            for box in boxes:
                if line := self._recalled(box, replaced):
                    self._lines.append(line)
                elif tired():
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
        return inside and not _differing(self._picture.y[here.slices], self._earlier[there.slices]).any()


def _differing(one: Pixels, other: Pixels) -> CellMask:
    return np.asarray(cv2.blur(cv2.absdiff(one, other), (2, 2)) > NOISE)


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
