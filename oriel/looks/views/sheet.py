"""A replay's sheet: reading the range's story, choosing tiles for the room that the text leaves, and drawing them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from oriel.base.clock import stamp
from oriel.base.geometry import Size
from oriel.budget.pricing import SMALLEST_LONG_SIDE
from oriel.change.outline import Outline
from oriel.change.select import Choice, choose, place
from oriel.change.states import LINE, State
from oriel.change.story import Story
from oriel.change.telling import kinds_of, left_out, trace
from oriel.change.timeline import Timeline
from oriel.looks.context import Call
from oriel.looks.draft import Draft, LazyImage
from oriel.looks.fit import fits, most_that_fit
from oriel.looks.select import ReplayRange, select_frame, source_box
from oriel.looks.stillness import holes_in
from oriel.looks.views.moments import is_long, moments_in, place_name, region_in
from oriel.looks.views.outline import outline_of
from oriel.looks.views.protocol import Compose, Listing, ReplayEntry
from oriel.picture.planes import Picture
from oriel.picture.sheet import LIMIT, MAX_TILES, Sheet, Tile
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.states import states_during
from oriel.store.timeline import Frame

SMALLEST_SHEET = LIMIT.scaled(SMALLEST_LONG_SIDE / LIMIT.width)
QUALITY = 88  # Its text is small.


def best_sheet(call: Call, span: ReplayRange, last: Frame, compose: Compose) -> tuple[Listing, LazyImage]:
    """The sheet that tells the most within the budget; or, if no picture fits, the most lines."""
    story, price = story_of(call, span, last), call.pricing.image_tokens
    draft = compose(Listing([], 0))
    size = largest_sheet(call, draft, LIMIT)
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
        return replace(listing, labelled=False), image  # Fitting drops the picture, and says why.

    def draft_of(count: int) -> Draft:
        listing, image = listed(count)
        return replace(compose(listing), image=image)

    return listed(most_that_fit(call, draft_of, MAX_TILES, fewest=1))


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
    # A live deck's newest state is stored only once it has held still.
    if not states or any(not moment.number and moment.shown_us > states[-1].at_us for moment in moments):
        size = call.footage.picture(last).size
        states.append(State(last.at_us, size, False, np.zeros(0, LINE), np.zeros((0, 4), np.uint16), None, None))
    region = source_box(span.region, states[-1].frame_size) if span.region else None
    return Story(Timeline.of(states, start_us, span.end_us), moments, region)


def _first_footage_us(call: Call, span: ReplayRange) -> int:
    """A range that begins in a gap is told from the gap's end."""
    start_us = min(span.end_us, max(span.start_us, span.deck.start_us or 0))
    for hole in holes_in(call, span.deck, start_us, span.end_us):
        if start_us in hole and hole.stop <= span.end_us:
            start_us = hole.stop
    return start_us


def _sheet(call: Call, span: ReplayRange, story: Story, choice: Choice) -> tuple[Listing, LazyImage]:
    placed, size = place(story, choice, call.pricing.image_tokens)
    entries, tiles, frames = [], [], []
    framed = {pick.state: number for number, pick in enumerate(choice.picks, 1) if not pick.is_inset}
    for number, (pick, one, (kind, about)) in enumerate(
        zip(choice.picks, placed, kinds_of(story, choice), strict=True), 1
    ):
        shown_us, frame_size = int(story.timeline.shown_us[pick.state]), story.timeline.sizes[pick.state]
        frame = timeline.frame_at(call.store, span.deck, shown_us) or select_frame(call, span.deck, span.end_us)
        at_us = max(frame.at_us, int(story.timeline.edges_us[0]))
        words = f"{kind} {place_name(about, frame_size)}" if about != frame_size.box else kind
        shown = ShownFrame(span.deck.name, frame.at_us, frame.source, frame_size, one.view, about, one.place)
        entries.append(ReplayEntry(at_us, kind, words, one.view, shown))
        caption, insets = f"{stamp(at_us)}s", []
        if not pick.is_inset:
            insets = [
                other.view
                for its, other in zip(choice.picks, placed, strict=True)
                if its.is_inset and its.state == pick.state
            ]
        elif pick.state in framed:
            caption = f"part of t{framed[pick.state]}"
        tiles.append(Tile(f"t{number}", caption, one.view, frame_size, one.place, one.cut, insets))
        frames.append(frame)
    image = LazyImage(size, partial(_draw, call, tiles, frames, size), quality=QUALITY)
    untold = story.left_out(choice) if isinstance(story, Outline) else left_out(story, choice)
    return Listing(entries, untold, labelled=True), image


def _draw(call: Call, tiles: Sequence[Tile], frames: Sequence[Frame], natural: Size, size: Size) -> Picture:
    """In time order, so that a decoder goes on from where it was."""
    sheet = Sheet(natural)
    for tile, frame in zip(tiles, frames, strict=True):
        sheet.add(tile, call.footage.picture(frame))
    return sheet.picture.rendered(size)
