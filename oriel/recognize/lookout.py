"""Watching a deck's frames for the first new line that holds a phrase.

The present comes first: frames and lines that there is no time for are put off, and gone through when there is.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np

from oriel.base.clock import to_us
from oriel.base.credentials import redacted
from oriel.base.geometry import Box, Size
from oriel.picture.planes import Picture, Pixels
from oriel.recognize.arrivals import Arrival, LineKeys, Screenful
from oriel.recognize.finder import contrasted
from oriel.recognize.glyphs import Glyphs
from oriel.recognize.memory import ExactMemory
from oriel.recognize.ocr import Ocr
from oriel.recognize.page import QUICKLY, Means, Page
from oriel.recognize.phrases import Phrases
from oriel.store import timeline
from oriel.store.audit import is_removed
from oriel.store.footage import Footage, FootageGone
from oriel.store.lines import Line, with_margin
from oriel.store.store import Store
from oriel.store.timeline import Frame
from oriel.store.wraps import runs_on

LONGEST_LAG_US = to_us(0.35)
MOST_WAITING = 2000  # Lines, of some 10 kB each. With more, no frame that was put off is gone through.
SAME_TEXT = 0.85


class Place(NamedTuple):
    """Where a line is in the order of arrival."""

    at_us: int
    y: int
    x: int


@dataclass(frozen=True)
class Sighting:
    """A new line that holds a phrase."""

    place: Place
    frame: Frame
    frame_size: Size
    box: Box
    """Without the margin that the line's own box has."""
    line: Line


@dataclass(frozen=True)
class _Cursor:
    frame: Frame
    screenful: Screenful
    end_us: int = 0
    """If it was put off, the frame that it has to reach."""


@dataclass(frozen=True)
class _Waiting:
    place: Place
    arrival: Arrival
    frame: Frame
    before: _Cursor
    grey: Pixels


class Lookout:
    """Starts from the lines of one frame, which do not count. Nor does any line up to the place `after`."""

    def __init__(
        self,
        store: Store,
        footage: Footage,
        ocr: Ocr,
        phrases: Phrases,
        watched: Callable[[Size], Box],
        start: Frame,
        after: Place | None = None,
    ) -> None:
        self.found: Sighting | None = None
        self.lost_us: int | None = None
        """The time of a frame that could not be decoded."""
        self._store, self._footage, self._ocr, self._phrases = store, footage, ocr, phrases
        self._watched, self._after = watched, after
        self._finder, self._glyphs = LineKeys(), Glyphs()
        self._waiting: list[_Waiting] = []
        self._put_off: list[_Cursor] = []
        grey = contrasted(footage.picture(start))
        self._cursor = _Cursor(start, Screenful(self._finder.lines_in(grey, watched(Size(*grey.shape[::-1])))))
        if after:
            self._cursor = self._advance(self._cursor, self._following(start) or start)

    def work(self, newest: Frame) -> bool:
        """Do a little of what there is to do, and say whether there was any."""
        if busy := not self.found and newest.at_us > self._cursor.frame.at_us:
            following = self._following(self._cursor.frame) or newest
            if newest.at_us - following.at_us > LONGEST_LAG_US:
                self._put_off.append(replace(self._cursor, end_us=newest.at_us))
                following = newest
            self._cursor = self._advance(self._cursor, following)
        if self._put_off and not busy and len(self._waiting) < MOST_WAITING:
            self._catch_up()
            busy = True
        return self._read_next() or busy

    def unread(self, newest: Frame) -> tuple[int, int] | None:
        """The stretch in which a line may have been missed. All is known of the frame at its start."""
        spans = [(cursor.frame.at_us, cursor.end_us) for cursor in self._put_off]
        spans += [(line.before.frame.at_us, line.place.at_us) for line in self._waiting]
        if not self.found and newest.at_us > self._cursor.frame.at_us:
            spans.append((self._cursor.frame.at_us, newest.at_us))
        return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None

    def _following(self, frame: Frame) -> Frame | None:
        next_us = timeline.next_frame_us(self._store, frame)
        return None if next_us is None else timeline.frame_at(self._store, frame.deck, next_us)

    def _catch_up(self) -> None:
        cursor = self._put_off.pop(0)
        if (following := self._following(cursor.frame)) and following.at_us <= cursor.end_us:
            cursor = self._advance(cursor, following)
            if following.at_us < cursor.end_us:
                self._put_off.insert(0, cursor)

    def _advance(self, cursor: _Cursor, frame: Frame) -> _Cursor:
        if not (picture := self._picture(frame)):
            return replace(cursor, frame=frame)
        grey = contrasted(picture)
        screenful, arrivals = cursor.screenful.followed_by(self._finder.lines_in(grey, self._watched(picture.size)))
        for arrival in arrivals:
            place = Place(frame.at_us, arrival.box.y0, arrival.box.x0)
            if (not self._after or place > self._after) and (not self.found or place < self.found.place):
                self._waiting.append(_Waiting(place, arrival, frame, cursor, _cut(grey, arrival.box)))
        self._waiting.sort(key=lambda line: line.place)
        return replace(cursor, frame=frame, screenful=screenful)

    def _picture(self, frame: Frame) -> Picture | None:
        if is_removed(self._store, frame.deck.session, frame.deck.name, frame.at_us, frame.at_us):
            return None
        try:
            return self._footage.picture(frame)
        except FootageGone:
            self.lost_us = frame.at_us
            return None

    def _read_next(self) -> bool:
        """Skim the lines, newest first, until one has to be read."""
        while self._waiting:
            line = self._waiting.pop()
            if (skim := self._glyphs.skim(line.grey)) and not self._phrases.may_be_in(skim):
                continue
            text, _, letters = self._read(line.grey)
            self._glyphs.learn(line.grey, letters)  # Even if doubtful: a shape counts only while its readings agree.
            if self._phrases.found_in(text) or self._phrases.may_end_in(text):
                self._confirm(line, text)
            return True
        return False

    def _confirm(self, waiting: _Waiting, text: str) -> None:
        if self._is_edit(waiting, text) or not (picture := self._picture(waiting.frame)):
            return
        line = self._with_lines_above(waiting.arrival.box, picture)
        if self._phrases.found_in(line.text):  # A match within a credential would tell what that holds.
            self.found = Sighting(waiting.place, waiting.frame, picture.size, waiting.arrival.box, line)
            at_us = waiting.frame.at_us
            self._waiting = [other for other in self._waiting if other.place < waiting.place]
            earlier = (cursor for cursor in self._put_off if cursor.frame.at_us < at_us)
            self._put_off = [replace(cursor, end_us=min(cursor.end_us, at_us)) for cursor in earlier]

    def _is_edit(self, waiting: _Waiting, text: str) -> bool:
        """Whether the phrase was there already, in a line that has since been typed on, partly covered or redrawn."""
        if not (waiting.arrival.replaced and (picture := self._picture(waiting.before.frame))):
            return False
        grey = contrasted(picture)
        olds = (self._read(_cut(grey, box))[0] for box in waiting.arrival.replaced)
        holds = self._phrases.found_in if self._phrases.found_in(text) else self._phrases.may_end_in
        return any(holds(old) and _is_same(old, text) for old in olds)

    def _with_lines_above(self, box: Box, picture: Picture) -> Line:
        """The line as it is quoted. If a phrase wraps to it, with the lines from which it does."""
        alone = joined = self._as_quoted(box, picture)
        while not self._phrases.found_in(joined.text) and self._phrases.may_end_in(joined.text):
            uppers = [
                one for one, _ in self._finder.lines_in(contrasted(picture), picture.size.box) if runs_on(one, box)
            ]
            if not uppers:
                return alone
            upper = self._as_quoted(box := max(uppers, key=lambda one: one.y1), picture)
            if not upper.text or self._phrases.found_in(upper.text):
                return alone
            joined = Line(upper.box.union(joined.box), f"{upper.text} {joined.text}", upper.doubtful or joined.doubtful)
        return joined._replace(text=redacted(joined.text))

    def _as_quoted(self, box: Box, picture: Picture) -> Line:
        """Read again as any answer reads it, which takes out credentials, also by the lines around."""
        middle = box._replace(y0=box.y0 + box.size.height // 4, y1=box.y1 - box.size.height // 2)
        lines, _ = Page(picture, Means(lambda: self._ocr, ExactMemory(), QUICKLY)).read([middle], lambda: False)
        text = " ".join(line.text for line in sorted(lines, key=lambda line: line.box.x0))
        return Line(with_margin(box, picture.size.box), text, any(line.doubtful for line in lines))

    def _read(self, grey: Pixels) -> tuple[str, bool, list[tuple[str, float]]]:
        """On a margin of its own paper, as the network expects. Each letter comes with its x."""
        margin, paper = max(2, len(grey) // 5), int(np.bincount(grey.ravel()).argmax())
        framed = np.pad(grey, ((margin, margin), (2 * margin, 2 * margin)), constant_values=paper)
        text, doubtful, letters = self._ocr.read_lines([framed])[0][:3]
        return text, doubtful, [(letter, x - 2 * margin) for letter, x in letters]


def _cut(grey: Pixels, box: Box) -> Pixels:
    return grey[box.y0 : box.y1, max(0, box.x0 - 1) : box.x1 + 1].copy()


def _is_same(old: str, new: str) -> bool:
    old, new = (re.sub(r"\W", "", text).casefold() for text in (old, new))
    same_numbers = re.findall(r"\d+", old) == re.findall(r"\d+", new)
    return old in new or new in old or (same_numbers and SequenceMatcher(None, old, new).ratio() >= SAME_TEXT)
