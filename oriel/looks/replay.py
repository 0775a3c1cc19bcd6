"""`replay`: the moments of a window, on one sheet."""

from dataclasses import dataclass, replace

from oriel.base.clock import stamp, to_seconds
from oriel.base.errors import OrielError
from oriel.base.geometry import Size
from oriel.budget.pricing import SMALLEST_LONG_SIDE
from oriel.change.moment import Moment
from oriel.change.select import choose
from oriel.looks import worlds
from oriel.looks.arguments import ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft, LazyImage
from oriel.looks.fitting import fit
from oriel.looks.select import select_frame
from oriel.looks.window import ReplayRange, header, moments_in, place_name, range_of
from oriel.picture.sheet import Sheet, SheetTile, tile_of, view_of
from oriel.store.audit import ShownFrame
from oriel.store.moments import stored_tile
from oriel.store.timeline import Frame

MAX_TILES = 9
SMALLEST_SHEET = Size(SMALLEST_LONG_SIDE, SMALLEST_LONG_SIDE)
ONE_TILE_TOKENS = 90  # Its line, and the note that others were left out.
NO_PICTURE_TOKENS = 60  # The note that says which budget would fit one.
PICTURE_TEXT_TOKENS = 14  # What a picture adds to the text: its size, and more digits in the cost.
LEGIBLE_SCALE = 0.75  # Rather than shrink zoomed text further to meet a budget, a sheet has fewer tiles.


@dataclass(frozen=True)
class _Tile:
    kind: str
    frame: Frame
    at_us: int
    """A time in the window at which the frame was showing."""
    shot: SheetTile


def answer(call: Call, arguments: ReplayArguments) -> Draft:
    window = range_of(call, arguments)
    deck = window.deck
    if worlds.holds_world(call, deck, window.instant):
        return worlds.replay(call, arguments, window.instant, deck)
    moments, told = moments_in(call, window), header(call, window)
    least_room = _least_room(call, told)
    for limit in (MAX_TILES, 6, 4, 2, 1):
        choice = choose(moments, window.start_us, window.end_us, limit)
        ordered = sorted(choice.moments, key=window.time_of)
        tiles = [_tile(call, window, number, moment) for number, moment in enumerate(ordered, 1)]
        draft = _with_lines(call, told, tiles, choice.left_out)
        room = _room(call, draft)
        sheet = _sheet(call, tiles, room)
        if room >= least_room and sheet.zoom >= LEGIBLE_SCALE:
            break
    image = LazyImage(sheet.size, lambda size: sheet.draw().rendered(size), shrunk=sheet.zoom < LEGIBLE_SCALE)
    panels, entries = [], []
    for number, (tile, view, place) in enumerate(zip(tiles, sheet.views, sheet.places, strict=True), 1):
        frame, shot, handle = tile.frame, tile.shot, f"t{number}"
        panels.append(
            ShownFrame(deck.name, frame.at_us, frame.source, shot.frame_size, view, shot.about, place, handle)
        )
        entries.append(
            {"ref": f"{call.look_id}{handle}", "at": to_seconds(tile.at_us), "kind": tile.kind, "box": [*view]}
        )
    return replace(draft, image=image, panels=[*panels, *told.panels], extras={"tiles": entries})


def _tile(call: Call, window: ReplayRange, number: int, moment: Moment) -> _Tile:
    at_us = window.time_of(moment)
    frame = select_frame(call, window.deck, at_us)
    # A stored tile serves as long as its frame stayed.
    tile = stored_tile(call.store, window.deck.id, moment) if frame.at_us <= moment.shown_us <= at_us else None
    if tile:
        view, pixels, size = tile.box, tile.picture, moment.frame_size
    else:
        picture = call.footage.picture(frame)
        size = picture.size
        view = view_of(moment.box, size) if size == moment.frame_size else size.box
        pixels = tile_of(picture, view)
    at_us = min(window.end_us, max(frame.at_us, window.start_us))
    shot = SheetTile(f"t{number} {stamp(at_us)} {moment.kind}", pixels, view, moment.box.overlap(view), size)
    return _Tile(moment.kind, frame, at_us, shot)


def _with_lines(call: Call, told: Draft, tiles: list[_Tile], left_out: int) -> Draft:
    lines = []
    for number, tile in enumerate(tiles, 1):
        where = f" {place_name(tile.shot.about, tile.shot.frame_size)}" if tile.shot.zoomed else ""
        lines.append(f"{call.look_id}t{number} {stamp(tile.at_us)} {tile.kind}{where}")
    flashes = [line for line, tile in zip(lines, tiles, strict=True) if tile.kind == "flash"]
    notes = [f"{left_out} more left out; narrow seconds or box"] if left_out else []
    summary = "".join(flashes[-1:])
    return replace(told, lines=[*lines, *told.lines], notes=[*told.notes, *notes], summary=summary)


def _room(call: Call, draft: Draft) -> int:
    """The tokens that the draft's text leaves for a picture; under 0 if the text alone is over the budget."""
    try:
        return call.budget - fit(call, draft).priced.total_tokens - PICTURE_TEXT_TOKENS
    except OrielError:
        return -1


def _least_room(call: Call, told: Draft) -> int:
    """What the tiles' lines have to leave: room for a picture if one can be had, or else for a note of why not."""
    if call.mode == "text":
        return 0
    cheapest = call.pricing.image_tokens(SMALLEST_SHEET)
    roomy = call.budget == call.ceiling or _room(call, told) - ONE_TILE_TOKENS >= cheapest
    return cheapest if roomy else NO_PICTURE_TOKENS


def _sheet(call: Call, tiles: list[_Tile], room: int) -> Sheet:
    """The sheet that costs at most `room`. If none does, it is left at full size for fitting to refuse."""
    shots, price = [tile.shot for tile in tiles], call.pricing.image_tokens
    if call.mode == "text" or price(SMALLEST_SHEET) > room:
        return Sheet(shots)
    return Sheet(shots, lambda size: price(size) <= room)
