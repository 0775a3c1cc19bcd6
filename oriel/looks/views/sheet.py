"""A replay's sheet: choosing its moments, fetching their pixels, and laying them out in what the text leaves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from oriel.base.clock import stamp
from oriel.base.geometry import Size
from oriel.budget.pricing import SMALLEST_LONG_SIDE
from oriel.change.moment import Moment
from oriel.change.select import choose
from oriel.looks.context import Call
from oriel.looks.draft import LazyImage
from oriel.looks.fit import cost_without_picture, fits
from oriel.looks.select import ReplayRange, select_frame
from oriel.looks.views.moments import place_name
from oriel.looks.views.protocol import Compose, Listing, ReplayEntry
from oriel.picture.sheet import Sheet, SheetTile, tile_of, view_of
from oriel.store.audit import ShownFrame
from oriel.store.moments import stored_tile

TILE_COUNTS = (9, 6, 4, 2, 1)
SMALLEST_SHEET = Size(SMALLEST_LONG_SIDE, SMALLEST_LONG_SIDE)
LEGIBLE_SCALE = 0.75  # Rather than shrink zoomed text further to meet a budget, a sheet has fewer tiles.


@dataclass(frozen=True)
class _Tile:
    entry: ReplayEntry
    pixels: SheetTile


def best_sheet(call: Call, span: ReplayRange, moments: list[Moment], compose: Compose) -> tuple[Listing, LazyImage]:
    """The most tiles that stay legible within the budget; or, if no picture fits, the most lines."""
    may_show = call.mode != "text" and fits(call, compose(Listing([], 0)), SMALLEST_SHEET)
    lines_only = None
    for count in TILE_COUNTS:
        choice = choose(moments, span.start_us, span.end_us, count)
        tiles = [_fetch(call, span, moment) for moment in sorted(choice.moments, key=span.time_of)]
        draft = compose(Listing([tile.entry for tile in tiles], choice.left_out))
        if may_show and fits(call, draft, SMALLEST_SHEET):
            listing, image = _laid_out(tiles, choice.left_out, partial(fits, call, draft))
            if not image.shrunk or count == 1:
                return listing, image
        elif not lines_only:
            listing, image = _laid_out(tiles, choice.left_out, lambda size: True)  # Fitting drops it, and says why.
            if not image.shrunk and cost_without_picture(call, replace(draft, image=image)) <= call.budget:
                lines_only = listing, image
        if lines_only and not may_show:
            break
    return lines_only or (listing, image)


def _fetch(call: Call, span: ReplayRange, moment: Moment) -> _Tile:
    at_us = span.time_of(moment)
    frame = select_frame(call, span.deck, at_us)
    # A stored tile serves as long as its frame stayed.
    stored = stored_tile(call.store, span.deck.id, moment) if frame.at_us <= moment.shown_us <= at_us else None
    if stored:
        view, picture, size = stored.box, stored.picture, moment.frame_size
    else:
        full = call.footage.picture(frame)
        size = full.size
        view = view_of(moment.box, size) if size == moment.frame_size else size.box
        picture = tile_of(full, view)
    at_us = min(span.end_us, max(frame.at_us, span.start_us))
    pixels = SheetTile(f"{stamp(at_us)} {moment.kind}", picture, view, moment.box.overlap(view), size)
    words = f"{moment.kind} {place_name(pixels.about, size)}" if pixels.zoomed else moment.kind
    shown = ShownFrame(span.deck.name, frame.at_us, frame.source, size, view, pixels.about)
    return _Tile(ReplayEntry(at_us, moment.kind, words, view, shown), pixels)


def _laid_out(tiles: Sequence[_Tile], left_out: int, affordable: Callable[[Size], bool]) -> tuple[Listing, LazyImage]:
    labelled = [replace(tile.pixels, label=f"t{number} {tile.pixels.label}") for number, tile in enumerate(tiles, 1)]
    sheet = Sheet(labelled, affordable)
    entries = [
        tile.entry._replace(box=view, shown=replace(tile.entry.shown, view=view, place=place))
        for tile, view, place in zip(tiles, sheet.views, sheet.places, strict=True)
    ]
    image = LazyImage(sheet.size, lambda size: sheet.draw().rendered(size), shrunk=sheet.zoom < LEGIBLE_SCALE)
    return Listing(entries, left_out), image
