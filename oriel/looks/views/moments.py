"""The moments of a replay's range, which both the sheet and the text are chosen from."""

from functools import reduce

from oriel.base.geometry import MAX_SIDE, Box, Size
from oriel.change.moment import Moment
from oriel.change.params import ABOUT_MARGIN, CHAPTER_US, LONG_SPAN_US, QUIET_US
from oriel.looks.context import Call
from oriel.looks.select import ReplayRange, source_box
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.moments import changes_after, moments_during
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame

UNDER_WAY_WEIGHT = 0.15  # About that of any small change, which a look would still show.


def is_long(span: ReplayRange) -> bool:
    """Such a range is sampled, and not read whole."""
    return span.end_us - max(span.start_us, span.deck.start_us or 0) > LONG_SPAN_US


def region_in(call: Call, span: ReplayRange, last: Frame) -> Box | None:
    """The part of the frame that counts, in the source pixels of the range's last frame."""
    return source_box(span.region, call.footage.picture(last).size) if span.region else None


def moments_in(call: Call, span: ReplayRange, last: Frame) -> list[Moment]:
    """As they stood at the range's end. One that is not in the index, as it is still changing, has the number 0."""
    found = moments_during(call.store, span.deck.id, max(span.start_us, span.deck.start_us or 0), span.end_us)
    moments = [moment.known_at(span.end_us) for moment in found]
    if span.instant.is_now and span.deck.writer and span.end_us - last.at_us < 2 * QUIET_US:
        told_us = max((moment.ended_us or moment.shown_us for moment in moments), default=0)
        moments += _under_way(call, last, max(span.start_us, told_us))
    return [moment for moment in moments if moment.kind == "scene" or span.part_of(moment).area]


def _under_way(call: Call, last: Frame, after_us: int) -> list[Moment]:
    """What is changing just now, and so has not come to rest as a moment."""
    after_us = max(after_us, last.at_us - CHAPTER_US)
    if not (changes := changes_after(call.store, last.deck.id, after_us, Box(0, 0, MAX_SIDE, MAX_SIDE))):
        return []
    picture, kind = call.footage.picture(last), changes[0].kind
    box = reduce(Box.union, (change.box for change in changes)).overlap(picture.size.box)
    shown = last.at_us, box, picture.size, UNDER_WAY_WEIGHT
    return [Moment(0, kind, changes[-1].at_us, None, *shown)]


def place_name(box: Box, frame: Size) -> str:
    """The ninth of the frame that holds the middle of a box."""
    across = ("left", "", "right")[min(2, 3 * (box.x0 + box.x1) // (2 * frame.width))]
    down = ("top", "", "bottom")[min(2, 3 * (box.y0 + box.y1) // (2 * frame.height))]
    return "-".join(filter(None, (down, across))) or "center"


def untiled_frame(call: Call, deck: Deck, moment: Moment, handle: str) -> ShownFrame | None:
    """What the ref of a moment with no tile resolves to, unless its footage is gone."""
    if not (frame := timeline.frame_at(call.store, deck, moment.shown_us)):
        return None
    view = moment.box.padded(ABOUT_MARGIN).overlap(moment.frame_size.box)
    return ShownFrame(deck.name, frame.at_us, frame.source, moment.frame_size, view, view, None, handle)
