"""The text of frames and moments: from the store if it is there, and otherwise by OCR of what has changed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from oriel.base.errors import OrielError
from oriel.base.geometry import Box
from oriel.change.moment import Moment
from oriel.picture.planes import Picture
from oriel.recognize.incremental import IncrementalOcr
from oriel.recognize.ocr import Ocr
from oriel.store import timeline
from oriel.store.events import log_lines
from oriel.store.footage import Footage, FootageGone
from oriel.store.moments import mark_read
from oriel.store.ocr_cache import Line, Page, is_stored, keep_page, nearest_page
from oriel.store.sessions import Deck
from oriel.store.store import Store, ignoring_failed_writes
from oriel.store.timeline import Frame


@dataclass(frozen=True)
class Reader:
    """Reads the text of frames and moments, and keeps it in the store."""

    store: Store
    footage: Footage
    ocr: Callable[[], Ocr]
    """Loads the networks, which text that is already in the store does not need."""
    expired: Callable[[], bool]
    """Whether the deadline has passed, so that the rest is left unread."""

    def page(self, frame: Frame, wanted: Box, *, flash: bool = False) -> Page:
        """The frame's text, with all of `wanted` read unless time ran out."""
        near = nearest_page(self.store, frame.deck, frame.at_us)
        if near and near.at_us == frame.at_us and (not near.unread_in(wanted) or self.expired()):
            return near
        earlier = self._picture_at(frame.deck, near.at_us) if near else None
        reading = IncrementalOcr(
            self.footage.picture(frame), frame.at_us, (near, earlier) if near and earlier else None
        )
        reading.read(wanted, self.ocr, self.expired)
        page = reading.page()
        # On a full disk, the answer matters more than the cache.
        with ignoring_failed_writes(), self.store.transaction():
            if is_stored(self.store, frame):
                keep_page(self.store, frame.deck, page)
                log_lines(self.store, frame.deck.id, frame.at_us, page.lines_in(wanted), flash=flash)
        return page

    def moment(self, frame: Frame, moment: Moment) -> list[Line] | None:
        """The lines in a moment's box, or None if time ran out."""
        near, flash = nearest_page(self.store, frame.deck, frame.at_us), moment.kind == "flash"
        if self.expired() and not (near and near.at_us == frame.at_us):
            return None
        page = self.page(frame, moment.box, flash=flash)
        if page.unread_in(moment.box):
            return None
        lines = page.lines_in(moment.box)
        with self.store.transaction():
            if (
                frame.at_us <= moment.shown_us
                and is_stored(self.store, frame)
                and mark_read(self.store, frame.deck.id, moment)
            ):
                log_lines(self.store, frame.deck.id, frame.at_us, lines, flash=flash)
        return lines

    def catch_up(self, deck: Deck, moment: Moment) -> bool:
        """Read a moment into the log, and say whether it is done with. One whose frame is lost has nothing to give."""
        with suppress(FootageGone):
            frame = timeline.frame_at(self.store, deck, moment.shown_us)
            if frame and self.moment(frame, moment) is None:
                return False
        mark_read(self.store, deck.id, moment)
        return True

    def _picture_at(self, deck: Deck, at_us: int) -> Picture | None:
        """It may be out of a model's sight, but lends only those lines that the frame in sight has too."""
        frame = timeline.frame_at(self.store, replace(deck, horizon_us=0), at_us)
        with suppress(OrielError):
            return self.footage.picture(frame) if frame and frame.at_us == at_us else None
        return None
