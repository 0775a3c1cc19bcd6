"""A replay's sheet: reading the range's story, choosing tiles for the room that the text leaves, and drawing them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from oriel.base.clock import stamp
from oriel.base.desktop import Click
from oriel.base.geometry import Size
from oriel.budget.pricing import SMALLEST_LONG_SIDE
from oriel.change.moment import Moment
from oriel.change.outline import Outline
from oriel.change.select import Choice, Pick, choose, place
from oriel.change.shift import shift_between
from oriel.change.states import LINE, State
from oriel.change.story import Story
from oriel.change.telling import kinds_of, left_out, trace
from oriel.change.timeline import Timeline
from oriel.looks.context import Call
from oriel.looks.desktop import DESKTOP_SOURCES
from oriel.looks.draft import Draft, LazyImage
from oriel.looks.fit import cost_without_picture, fits, most_that_fit
from oriel.looks.select import ReplayRange, select_frame, source_box
from oriel.looks.stillness import holes_in
from oriel.looks.views.moments import is_long, moments_in, place_name, region_in
from oriel.looks.views.outline import outline_of
from oriel.looks.views.protocol import Compose, Listing, ReplayEntry
from oriel.picture.planes import Picture
from oriel.picture.sheet import LIMIT, MAX_TILES, Sheet, Tile
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.desktop import DesktopReader
from oriel.store.states import states_during
from oriel.store.timeline import Frame

SMALLEST_SHEET = LIMIT.scaled(SMALLEST_LONG_SIDE / LIMIT.width)
QUALITY = 88  # Its text is small.
OWN_LINES = 0.1  # Of the budget, as a rule.

_drawers = ThreadPoolExecutor(2, "oriel sheet")


def best_sheet(call: Call, span: ReplayRange, last: Frame, compose: Compose) -> tuple[Listing, LazyImage]:
    """The sheet that tells the most within the budget; or, if no picture fits, the most lines."""
    story, price = story_of(call, span, last), call.pricing.image_tokens
    draft = compose(Listing([], 0))
    size = largest_sheet(call, draft, _likely_room(call, draft) if last.source in DESKTOP_SOURCES else LIMIT)
    while size:
        choice = choose(story, size, price)
        listing, image = _sheet(call, span, story, choice)
        # Its own lines may leave less room than the bare text did.
        if fits(call, draft := compose(listing), image.size):
            trace(story, choice)
            return listing, image
        size = largest_sheet(call, draft, size.scaled(0.97))

    def listed(count: int) -> tuple[Listing, LazyImage]:
        listing, image = _sheet(call, span, story, choose(story, LIMIT, price, count))
        return replace(listing, notes=(), labelled=False), image  # Fitting drops the picture, and says why.

    def draft_of(count: int) -> Draft:
        listing, image = listed(count)
        return replace(compose(listing), image=image)

    return listed(most_that_fit(call, draft_of, MAX_TILES, fewest=1))


def _likely_room(call: Call, bare: Draft) -> Size:
    """A desktop's sheet comes with a line of windows. Allowing for that saves choosing the tiles twice."""
    tokens = call.budget - cost_without_picture(call, bare) - int(OWN_LINES * call.budget)
    size = next(call.pricing.sizes_within(LIMIT, tokens), LIMIT)
    return size if size.width >= LIMIT.width * 0.9 else LIMIT


def largest_sheet(call: Call, draft: Draft, most: Size) -> Size | None:
    if call.mode == "text" or not fits(call, draft, SMALLEST_SHEET) or most.width < SMALLEST_SHEET.width:
        return None
    return next((size for size in call.pricing.sizes_within(most, call.budget) if fits(call, draft, size)), None)


def story_of(call: Call, span: ReplayRange, last: Frame) -> Story:
    start_us = _first_footage_us(call, span)
    if is_long(span):
        return outline_of(call, span, start_us, region_in(call, span, last))
    states = states_during(call.store, span.deck.id, start_us, span.end_us)
    moments = moments_in(call, span, last)
    glitches = [moment for moment in moments if moment.kind == "glitch"]
    states = [_after_glitch(state, glitches) for state in states]
    # A live deck's newest state is stored only once it has held still.
    if not states or any(not moment.number and moment.shown_us > states[-1].at_us for moment in moments):
        size = call.footage.picture(last).size
        states.append(State(last.at_us, size, False, np.zeros(0, LINE), np.zeros((0, 4), np.uint16), None, None))
    region = source_box(span.region, states[-1].frame_size) if span.region else None
    clicks = (
        DesktopReader(call.store, span.deck).clicks(start_us, span.end_us) if last.source in DESKTOP_SOURCES else []
    )
    return Story(Timeline.of(states, start_us, span.end_us), moments, region, clicks)


def _after_glitch(state: State, glitches: Sequence[Moment]) -> State:
    """A live screen's state may begin in a glitch, which has tiles of its own. It is left no time."""
    ends = (one.ended_us for one in glitches if one.lasts_through(state.at_us))
    return replace(state, at_us=end_us) if (end_us := next(ends, None)) else state


def _first_footage_us(call: Call, span: ReplayRange) -> int:
    """A range that begins in a gap is told from the gap's end."""
    start_us = min(span.end_us, max(span.start_us, span.deck.start_us or 0))
    for hole in holes_in(call, span.deck, start_us, span.end_us):
        if start_us in hole and hole.stop <= span.end_us:
            start_us = hole.stop
    return start_us


def _sheet(call: Call, span: ReplayRange, story: Story, choice: Choice) -> tuple[Listing, LazyImage]:
    placed, size = place(story, choice, call.pricing.image_tokens)
    entries, tiles, frames, ringed = [], [], list[Frame](), set()
    for number, (pick, one, (kind, about)) in enumerate(
        zip(choice.picks, placed, kinds_of(story, choice), strict=True), 1
    ):
        frame = timeline.frame_at(call.store, span.deck, pick.at_us) or select_frame(call, span.deck, span.end_us)
        at_us, frame_size = max(frame.at_us, int(story.timeline.edges_us[0])), story.timeline.sizes[pick.state]
        words = f"{kind} {place_name(about, frame_size)}" if about != frame_size.box else kind
        if pick.glitch and pick.is_glitch:
            moved = _move_words(call, frames[-1], frame, pick.glitch)
            words += f" for {_length(pick.glitch)}{moved}; t{number - 1} is the frame before"
        shown = ShownFrame(span.deck.name, frame.at_us, frame.source, frame_size, one.view, about, one.place)
        entries.append(ReplayEntry(at_us, kind, words, one.view, shown, quotes=pick.is_glitch))
        clicks = [click for click in story.clicks_on(pick.state) if one.view.holds(click.point) and not pick.glitch]
        ringed.update(clicks)
        insets = [other.view for its, other in zip(choice.picks, placed, strict=True) if _is_part_of(its, pick)]
        caption, rings = _caption(choice, pick, at_us, clicks), [click.point for click in clicks]
        tiles.append(Tile(f"t{number}", caption, one.view, frame_size, one.place, one.cut, insets, rings))
        frames.append(frame)
    image = LazyImage(size, partial(_draw, call, tiles, frames, size), quality=QUALITY)
    untold = story.left_out(choice) if isinstance(story, Outline) else left_out(story, choice)
    notes = [f"rings mark {len(ringed)} of {len(story.clicks)} clicks"] if ringed else []
    return Listing(entries, untold, notes, labelled=True), image


def _is_part_of(inset: Pick, frame: Pick) -> bool:
    return inset.is_inset and not inset.glitch and not frame.is_inset and inset.state == frame.state


def _caption(choice: Choice, pick: Pick, at_us: int, clicks: Sequence[Click]) -> str:
    if pick.glitch:
        return f"{stamp(at_us)}s glitch, {_length(pick.glitch)}" if pick.is_glitch else "just before"
    frames = (f"part of t{number}" for number, frame in enumerate(choice.picks, 1) if _is_part_of(pick, frame))
    caption = next(frames, f"{stamp(at_us)}s")
    return f"{caption}, {clicks[-1].button} click".replace("left ", "") if clicks else caption


def _move_words(call: Call, before: Frame, during: Frame, glitch: Moment) -> str:
    """A nudge cannot be seen on a small tile."""
    shift = shift_between(call.footage.picture(before), call.footage.picture(during), glitch.box)
    return f", {shift.words}" if shift else ""


def _length(glitch: Moment) -> str:
    return f"{round(((glitch.ended_us or glitch.shown_us) - glitch.began_us) / 1000)} ms"


def _draw(call: Call, tiles: Sequence[Tile], frames: Sequence[Frame], natural: Size, size: Size) -> Picture:
    """In time order, so that a decoder goes on from where it was. A tile is drawn while the next is decoded."""
    sheet = Sheet(natural)
    drawing = _drawers.submit(lambda: None)
    for tile, frame in zip(tiles, frames, strict=True):
        picture = call.footage.picture(frame)
        drawing.result()
        drawing = _drawers.submit(sheet.add, tile, picture)
    drawing.result()
    return sheet.picture.rendered(size)
