"""The stretch of one deck that a `replay` is about, whether it answers with a sheet or in words."""

from dataclasses import dataclass
from functools import reduce

from oriel.base.clock import SECOND_US, stamp, to_us
from oriel.base.geometry import MAX_SIDE, Box, Region, Size
from oriel.change.activity import CHAPTER_US, QUIET_US
from oriel.change.moment import Moment, frame_signature, signature_of
from oriel.change.select import latest_flash
from oriel.looks.arguments import ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.files import ensure_moments
from oriel.looks.notes import window_notes
from oriel.looks.refs import source_box
from oriel.looks.select import Instant, select_decks, select_frame, select_instant, shown_name
from oriel.picture.sheet import view_of
from oriel.store import timeline
from oriel.store.audit import ShownFrame, removals_of
from oriel.store.moments import changes_after, flashes_ending, moments_during
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame

EARLIER_US = 120 * SECOND_US  # People take a while to type their question.
UNDER_WAY_WEIGHT = 0.15  # About that of any small change, which a look would still show.


@dataclass(frozen=True)
class ReplayRange:
    instant: Instant
    deck: Deck
    start_us: int
    end_us: int
    """The instant's time, unless the user had that forgotten."""
    region: Region | None

    def time_of(self, moment: Moment) -> int:
        """When in the window to show a moment. The end is preferred, since a live deck has that frame at hand."""
        if self.start_us <= moment.shown_us <= self.end_us:
            return moment.shown_us
        lasts = moment.ended_us is None or moment.ended_us >= self.end_us
        return self.end_us if lasts else max(self.start_us, self.deck.start_us or 0)

    def part_of(self, moment: Moment) -> Box:
        """As much of its box as counts."""
        return moment.box.overlap(source_box(self.region, moment.frame_size)) if self.region else moment.box


def range_of(call: Call, arguments: ReplayArguments) -> ReplayRange:
    instant = select_instant(call, arguments.session, arguments.at)
    deck = select_decks(instant, arguments.deck, most=1)[0]
    start_us, end_us = max(0, instant.at_us - to_us(arguments.seconds)), instant.at_us
    for removal in reversed(removals_of(call.store, deck.session)):
        if removal.covers(deck.name, end_us) and removal.start_us > start_us:
            end_us = removal.start_us - 1000
    return ReplayRange(instant, deck, start_us, end_us, arguments.box)


def moments_in(call: Call, window: ReplayRange) -> list[Moment]:
    """With a scene for the window's end, even if that is too new or too old to be among them."""
    ensure_moments(call, window.deck, window.start_us, window.end_us)
    last = select_frame(call, window.deck, window.end_us)
    moments = moments_during(call.store, window.deck.id, max(window.start_us, window.deck.start_us or 0), window.end_us)
    scenes = [moment for moment in moments if moment.kind == "scene"]
    if not any(scene.ended_us is None or scene.ended_us > last.at_us for scene in scenes):
        picture = call.footage.picture(last)
        began_us = min(last.at_us, max((scene.ended_us or 0 for scene in scenes), default=window.start_us))
        box, size = picture.size.box, picture.size
        moments.append(Moment(0, "scene", began_us, None, window.end_us, box, size, 1, frame_signature(picture)))
    elif window.instant.is_now and window.deck.writer and window.end_us - last.at_us < 2 * QUIET_US:
        told_us = max(moment.ended_us or moment.shown_us for moment in moments)
        moments += _under_way(call, last, max(window.start_us, told_us))
    return [moment for moment in moments if window.part_of(moment).area]


def _under_way(call: Call, last: Frame, after_us: int) -> list[Moment]:
    """What is changing just now, and so has not come to rest as a moment."""
    after_us = max(after_us, last.at_us - CHAPTER_US)
    if not (changes := changes_after(call.store, last.deck.id, after_us, Box(0, 0, MAX_SIDE, MAX_SIDE))):
        return []
    picture, kind = call.footage.picture(last), changes[0].kind
    box = reduce(Box.union, (change.box for change in changes)).overlap(picture.size.box)
    shown = last.at_us, box, picture.size, UNDER_WAY_WEIGHT, signature_of(picture, box)
    return [Moment(0, "local" if kind == "local" else "motion", changes[-1].at_us, None, *shown)]


def header(call: Call, window: ReplayRange) -> Draft:
    """All that the answer says besides the window's own moments."""
    deck, session = window.deck, window.instant.session.id
    flashes = flashes_ending(call.store, deck.id, window.start_us - EARLIER_US, window.start_us)
    earlier = latest_flash([flash for flash in flashes if window.part_of(flash).area])
    panels = [panel] if earlier and (panel := unshown_panel(call, deck, earlier, "t0")) else []
    return Draft(
        shown_name(deck.name),
        f"session {session} from {stamp(window.start_us)} to {stamp(window.instant.at_us)}",
        lines=[f"earlier, not shown: {call.look_id}t0 {stamp(panel.at_us)} flash" for panel in panels],
        notes=window_notes(call, window.instant, deck, window.start_us),
        panels=panels,
        session=session,
        decks=[deck.name],
        at_us=window.instant.at_us,
    )


def place_name(box: Box, frame: Size) -> str:
    """The ninth of the frame that holds the middle of a box."""
    across = ("left", "", "right")[min(2, 3 * (box.x0 + box.x1) // (2 * frame.width))]
    down = ("top", "", "bottom")[min(2, 3 * (box.y0 + box.y1) // (2 * frame.height))]
    return "-".join(filter(None, (down, across))) or "center"


def unshown_panel(call: Call, deck: Deck, moment: Moment, handle: str) -> ShownFrame | None:
    """What the ref of a moment with no tile resolves to, unless its footage is gone."""
    if not (frame := timeline.frame_at(call.store, deck, moment.shown_us)):
        return None
    view = view_of(moment.box, moment.frame_size)
    return ShownFrame(deck.name, frame.at_us, frame.source, moment.frame_size, view, view, None, handle)
