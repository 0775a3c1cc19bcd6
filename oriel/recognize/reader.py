"""Reading footage: each line once, from a frame that shows it well, with the time at which it came."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from oriel.base.clock import SECOND_US
from oriel.base.geometry import Box, Size
from oriel.change.moment import Moment
from oriel.change.params import SAME_EVENT_US, SPOT_HEIGHT
from oriel.change.states import LINE, State
from oriel.change.timeline import touching
from oriel.picture.planes import Picture
from oriel.recognize.page import Means, Page
from oriel.recognize.stays import PAUSE_US, Stay, Stays, in_fewest_frames
from oriel.store import timeline, unread
from oriel.store.codec import WARM_AREA, Codec
from oriel.store.events import log_lines
from oriel.store.footage import Footage, FootageGone
from oriel.store.lines import Line, core
from oriel.store.playback import pictures_of
from oriel.store.sessions import Deck
from oriel.store.states import states_during
from oriel.store.store import Store
from oriel.store.timeline import Frame

MARGIN_US = 3 * SECOND_US  # Around a stretch, to see what had only moved and what was typed on.
LONG_LINE = 8  # In its heights.
CLEAR = 160  # Of 255. A line that is less sure to be text is not worth the network that finds.


class Want(NamedTuple):
    """A line to read; or a moment, for the text that the states do not know, such as a digit or a title."""

    first_us: int
    last_us: int
    box: Box
    of: Stay | Moment

    @classmethod
    def line(cls, stay: Stay) -> "Want":
        return cls(stay.first_us, stay.last_us, stay.box, stay)

    @classmethod
    def moment(cls, moment: Moment, stays: Iterable[Stay] = ()) -> "Want":
        """A flash needs no frame of its own if one of these lines is its own."""
        own = (stay for stay in stays if moment.kind == "flash" and is_of_flash(stay, moment))
        if stay := max(own, key=lambda stay: stay.first_us, default=None):
            return cls(stay.first_us, stay.last_us, moment.box, moment)
        return cls(moment.shown_us, moment.shown_us, moment.box, moment)


class Found(NamedTuple):
    """A line that was read for a want."""

    want: Want
    line: Line
    came_us: int


def is_of_flash(stay: Stay, flash: Moment) -> bool:
    began_us, ended_us = flash.began_us - SAME_EVENT_US, (flash.ended_us or 0) + SAME_EVENT_US
    return began_us <= stay.came_us <= flash.shown_us < stay.went_us <= ended_us and flash.box.holds(stay.box.centre)


@dataclass(frozen=True)
class Reader:
    """Reads the lines that are wanted of a stretch, or all of them into the events."""

    store: Store
    means: Means
    expired: Callable[[], bool]
    """Whether the deadline has passed, so that the rest is left unread."""

    def lines(self, picture: Picture, wanted: Sequence[Box]) -> tuple[list[Line], Box | None]:
        """As `Page.read`."""
        return Page(picture, self.means).read(wanted, self.expired)

    def stays(self, deck: Deck, start_us: int, end_us: int) -> Stays:
        return Stays(self._states(deck, start_us, end_us), start_us, end_us)

    def read(self, deck: Deck, stays: Stays, wants: Sequence[Want]) -> Iterator[tuple[Frame, list[Want], list[Found]]]:
        """Frame by frame, until time runs out: the wants that it has met, and their lines."""
        visits = [(timeline.frame_at(self.store, deck, at_us), group) for at_us, group in in_fewest_frames(wants)]
        by_frame = groupby((visit for visit in visits if visit[0]), lambda visit: visit[0])
        due = {frame: [want for _, group in same for want in group] for frame, same in by_frame if frame}
        for frame, page in self.pages([*due]):
            places = [self._places(page, frame, stays, want) for want in due[frame]]
            lines, left = page.read([box for boxes in places for box in boxes], self.expired)
            if left:
                return
            cores = np.array([core(line.box) for line in lines], np.int64).reshape(-1, 4)
            found = [
                Found(want, lines[index], self._came_us(frame, stays, want, lines[index]))
                for want, boxes in zip(due[frame], places, strict=True)
                for index in sorted({index for box in boxes for index in np.flatnonzero(touching(cores, box)).tolist()})
            ]
            rank = {line: index for index, line in enumerate(lines)}
            yield frame, due[frame], sorted(found, key=lambda one: rank[one.line])

    def pages(self, frames: Sequence[Frame]) -> Iterator[tuple[Frame, Page]]:
        """Of frames in time order, less those that are lost."""
        for _, run in groupby(frames, lambda frame: (frame.segment, frame.keyframe)):
            if self.expired():
                return
            with suppress(FootageGone):
                for frame, picture in self._pictures([*run]):
                    yield frame, Page(picture, self.means)
                    if self.expired():
                        return

    def _pictures(self, run: Sequence[Frame]) -> Iterator[tuple[Frame, Picture]]:
        """`Footage` skips the frames that none depends on, but keeps no decoder of a large file."""
        settings = Codec.from_json(run[0].codec).settings
        if settings.get("width", 0) * settings.get("height", 0) > WARM_AREA:
            return pictures_of(self.store, run)
        footage = Footage(self.store)
        return ((frame, footage.picture(frame)) for frame in run)

    def log(self, deck: Deck, start_us: int, end_us: int) -> None:
        """Put the lines that came in a stretch among the events. Its moments must have been detected."""
        moments = unread.moments_in(self.store, deck.id, start_us, end_us)
        due = unread.states_in(self.store, deck.id, start_us, end_us)
        if not (times_us := [*due, *(moment.shown_us for moment in moments)]):
            return
        flashes = [moment for moment in moments if moment.kind == "flash"]
        since_us = min([*times_us, *(flash.began_us for flash in flashes)]) - MARGIN_US
        reach_us = max([*times_us, *(flash.ended_us or 0 for flash in flashes)]) + MARGIN_US
        until_us = max(*times_us, min(reach_us, timeline.footage_end_us(self.store, deck.id) or 0))
        states = self._states(deck, since_us, until_us)
        stays = Stays(states, since_us, until_us)
        flashed = [stay for stay in stays.all if any(is_of_flash(stay, flash) for flash in flashes)]
        news = self._news(deck, stays, due, {state.at_us for state in states if state.whole})
        left = dict.fromkeys([*map(Want.line, [*flashed, *news]), *(Want.moment(one, flashed) for one in moments)])
        for frame, met, found in self.read(replace(deck, horizon_us=0), stays, [*left]):
            self._log(frame, found, {*flashed, *flashes})
            for want in met:
                del left[want]
        # If there was time, the frames of what is left are lost, and have nothing to give.
        waiting = (want.of.came_us if isinstance(want.of, Stay) else want.of.shown_us for want in left)
        reached_us = min(waiting, default=end_us) if self.expired() else end_us
        done = [moment for moment in moments if moment.shown_us < reached_us]
        unread.mark_read(self.store, deck.id, [at_us for at_us in due if at_us < reached_us], done)

    def _states(self, deck: Deck, start_us: int, end_us: int) -> list[State]:
        """A live deck's first state is stored only once it has held still."""
        nothing = State(start_us, Size(1, 1), True, np.zeros(0, LINE), np.zeros((0, 4), np.uint32), None, None)
        return states_during(self.store, deck.id, start_us, end_us) or [nothing]

    def _news(self, deck: Deck, stays: Stays, due: Sequence[int], wholes: set[int]) -> Iterator[Stay]:
        """Less what a whole state only lists again, and edits that were no change: a clock's, or the pointer's."""
        if not due:
            return
        changes = np.array(unread.changes_in(self.store, deck.id, due[0] - MARGIN_US, due[-1] + MARGIN_US), np.int64)
        times_us, boxes, states = changes.reshape(-1, 5)[:, 0], changes.reshape(-1, 5)[:, 1:], set(due)
        for stay in (stay for stay in stays.all if stay.came_us in states):
            line = stays.timeline.lines[stay.row]
            if stay.came_us in wholes and line["novelty"] in (0, 255):
                is_news = bool(line["novelty"])
            elif line["novelty"] < 255 or stay.went_us - stay.came_us < PAUSE_US:
                is_news = bool(touching(boxes[abs(times_us - stay.came_us) < MARGIN_US], line["box"].tolist()).any())
            else:
                is_news = True
            if is_news:
                yield stay

    def _places(self, page: Page, frame: Frame, stays: Stays, want: Want) -> list[Box]:
        if isinstance(of := want.of, Stay):
            is_clear = stays.timeline.lines["clarity"][of.row] >= CLEAR
            return [*page.words_in(want.box), *(page.murky_in(want.box) if is_clear else [])]
        # The states may overlook one digit of a long line, and a live deck's are a little behind.
        is_edit = of.box.size.height <= SPOT_HEIGHT or not of.number
        known = stays.boxes_at(want.first_us, of.began_us - SAME_EVENT_US if is_edit else 0)
        if of.kind == "motion":  # Of all that moves, only long lines are likely to be text.
            return [box for box in page.lines_in(want.box, but=known) if box.size.width > LONG_LINE * box.size.height]
        murky = page.murky_in(want.box)
        if is_edit:
            return [*page.lines_in(want.box, but=known), *murky]
        # Within a picture, what looks plain and is unknown to the states is seldom text.
        return [*page.words_in(want.box, but=[*known, *murky]), *murky]

    def _came_us(self, frame: Frame, stays: Stays, want: Want, line: Line) -> int:
        came_us = stays.came_us(
            want.first_us if isinstance(want.of, Moment) else max(want.first_us, frame.at_us), line.box
        )
        if isinstance(want.of, Stay):
            return max(want.of.came_us, came_us or 0)
        return came_us if came_us is not None and came_us >= want.of.began_us - SAME_EVENT_US else frame.at_us

    def _log(self, frame: Frame, found: Sequence[Found], flashed: set[Stay | Moment]) -> None:
        """Inside the transaction, an erasure either shows already or comes later."""
        groups: dict[tuple[int, bool], dict[Line, None]] = defaultdict(dict)
        for want, line, came_us in found:
            groups[came_us, want.of in flashed][line] = None
        with self.store.transaction():
            for came_us, flash in sorted(groups, key=lambda group: (group[0], not group[1])):
                if all(unread.is_kept(self.store, frame.deck, at_us) for at_us in (came_us, frame.at_us)):
                    log_lines(self.store, frame.deck.id, came_us, [*groups[came_us, flash]], flash=flash)
