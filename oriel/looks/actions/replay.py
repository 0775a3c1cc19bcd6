"""`replay`: the moments of a range of time. The deck's view chooses and shows them; the wording is all here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from oriel.base.clock import SECOND_US, stamp, to_seconds, to_us
from oriel.base.geometry import Box, Region
from oriel.change.moment import latest_flash
from oriel.looks.arguments import Ref, ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import cost_without_picture
from oriel.looks.notes import range_notes
from oriel.looks.ready import detect_moments, import_if_path
from oriel.looks.refs import locate, resolve
from oriel.looks.select import Instant, ReplayRange, select_frame, select_instant, select_range, shown_name
from oriel.looks.stillness import look_that_shows, still_stretches
from oriel.looks.views import WORLD, view_for
from oriel.looks.views.measures import film_of
from oriel.looks.views.moments import is_long, region_in, untiled_frame
from oriel.looks.views.protocol import Listing, ReplayEntry
from oriel.looks.views.windows import naming_windows
from oriel.looks.zoom import stretch_of
from oriel.store.audit import ShownFrame
from oriel.store.moments import flashes_ending, undetected_within, was_active
from oriel.store.timeline import Frame

EARLIER_US = 120 * SECOND_US  # People take a while to type their question.
USUAL_SECONDS = 20
NAMED_DECKS, NAMED_FLASHES, NAMED_STILLS = 2, 4, 3


def replay(call: Call, arguments: ReplayArguments) -> Draft:
    span = _range_of_ref(call, arguments, arguments.ref) if arguments.ref else _range(call, arguments)
    detect_moments(call, span.deck, span.start_us, span.end_us)
    last = select_frame(call, span.deck, span.end_us)
    header, region = _header(call, span), None if last.source == WORLD else region_in(call, span, last)
    seen = look_that_shows(call, span, region) if call.mode == "picture" else None
    if seen and not film_of(call, span):  # A short window is examined more finely than the index tells.
        return _unchanged(call, header, span, last, seen)
    compose = partial(_compose, call, _sampling(call, header, span, region))
    return view_for(call, last.source).replay(span, last, naming_windows(call, span, last, compose))


def _range(call: Call, arguments: ReplayArguments) -> ReplayRange:
    instant = select_instant(call, import_if_path(call, arguments.session), arguments.at)
    is_all = instant.session.kind != "recorded" and instant.is_now
    seconds = arguments.seconds or (to_seconds(instant.at_us) if is_all else USUAL_SECONDS)
    return select_range(call, instant, arguments.deck, seconds, arguments.box)


def _range_of_ref(call: Call, arguments: ReplayArguments, ref: Ref) -> ReplayRange:
    """What a tile stands for; or with `seconds`, or for a ref that is no tile, so much around its frame."""
    referent = resolve(call, ref, arguments.session, arguments.deck)
    shown, session = referent.one_per_deck()[0], referent.session
    deck, region = referent.frame(call, shown).deck, arguments.box
    if region and region.unit == "picture":
        region = Region(locate(referent, region)[1], "native")
    names, seconds = [deck.name.casefold()], arguments.seconds or USUAL_SECONDS
    if arguments.at:  # The same deck at another time.
        return select_range(call, select_instant(call, session.id, arguments.at), names, seconds, region)
    stretch, half_us = None if arguments.seconds else stretch_of(call, deck, ref), to_us(seconds / 2)
    start_us, end_us = stretch or (shown.at_us - half_us, shown.at_us + half_us)
    instant = Instant(session, min(end_us, session.end_us), is_now=False)
    return select_range(call, instant, names, (instant.at_us - start_us) / SECOND_US, region)


def _unchanged(call: Call, header: Draft, span: ReplayRange, last: Frame, seen: int) -> Draft:
    """The client may have dropped that picture, or shared the connection, so the line says how to get it."""
    size = call.footage.picture(last).size
    shown = ShownFrame(span.deck.name, last.at_us, last.source, size, size.box, size.box)
    draft = _compose(
        call, header, Listing([ReplayEntry(max(last.at_us, span.start_us), "scene", "", size.box, shown)], 0)
    )
    line = f"nothing changed: as in look {seen}, or frame ref={call.look_id}t1"
    return replace(draft, lines=[line, *header.lines], guarded=False, summary="nothing changed")


def _sampling(call: Call, header: Draft, span: ReplayRange, region: Box | None) -> Draft:
    """Of a long range, the header also says where it was still, that it was sampled, and how to look closer."""
    if not is_long(span):
        return header
    stills = still_stretches(call, span.deck, span.start_us, span.end_us, region)
    longest = sorted(sorted(stills, key=len, reverse=True)[:NAMED_STILLS], key=lambda still: still.start)
    told = [f"{-(-still.start // SECOND_US)} to {still[-1] // SECOND_US}" for still in longest]
    if more := len(stills) - len(longest):
        told.append(f"{more} more")
    skimmed = undetected_within(call.store, "unwatched", span.deck.id, span.start_us, span.end_us)
    note = f"sampled{' coarsely' if skimmed else ''}; replay a tile's ref to zoom in"
    header = replace(header, notes=[*header.notes, note])
    fuller = replace(header, lines=[f"still {', '.join(told)}", *header.lines])
    return fuller if told and _leaves_room(call, fuller) else header


def _leaves_room(call: Call, header: Draft) -> bool:
    """On a low budget, the range's own moments come first."""
    return 2 * cost_without_picture(call, header) <= call.budget


def _header(call: Call, span: ReplayRange) -> Draft:
    """All that the answer says besides the range's own moments."""
    deck, session = span.deck, span.instant.session.id
    flashes = flashes_ending(call.store, deck.id, span.start_us - EARLIER_US, span.start_us)
    flash = latest_flash([flash for flash in flashes if span.part_of(flash).area])
    earlier = untiled_frame(call, deck, flash, "t0") if flash else None
    lines = [f"earlier, not shown: {call.look_id}t0 {stamp(earlier.at_us)} {flash.kind}"] if flash and earlier else []
    header = Draft(
        shown_name(deck.name),
        f"session {session} from {stamp(span.start_us)} to {stamp(span.instant.at_us)}",
        lines=lines,
        notes=range_notes(call, span),
        shown=[earlier] if earlier else [],
        session=session,
        decks=[deck.name],
        at_us=span.instant.at_us,
        extras={"from": to_seconds(span.start_us)},
    )
    fuller = replace(header, lines=[*lines, *_other_decks(call, span)])
    return fuller if _leaves_room(call, fuller) else header


def _other_decks(call: Call, span: ReplayRange) -> list[str]:
    """Which they are, and whether anything happened on them meanwhile."""
    others = [deck for deck in span.instant.session.decks if deck.id != span.deck.id and deck.start_us is not None]
    told = {shown_name(deck.name): was_active(call.store, deck.id, span.start_us, span.end_us) for deck in others}
    named = [f"{name} {'active' if told[name] else 'quiet'}" for name in sorted(told, key=lambda name: not told[name])]
    if len(named) > NAMED_DECKS:
        named[NAMED_DECKS:] = [f"{len(named) - NAMED_DECKS} more"]
    return [f"other decks: {', '.join(named)}"] if named else []


def _brief(call: Call, entries: Sequence[ReplayEntry]) -> list[str]:
    """For tiles whose labels give their times. What flashed is named all the same, as a client may drop the picture."""
    flashes = [f"t{number} {stamp(entry.at_us)}" for number, entry in enumerate(entries, 1) if entry.kind == "flash"]
    if len(flashes) > NAMED_FLASHES:
        flashes[:-NAMED_FLASHES] = []
    lines = [f"tiles {call.look_id}t1 to {call.look_id}t{len(entries)}, in time order"]
    return [*lines, f"came and went: {', '.join(f'{call.look_id}{flash}' for flash in flashes)}"] if flashes else lines


def _compose(call: Call, header: Draft, listing: Listing) -> Draft:
    is_brief = listing.labelled and len(listing.entries) > 2
    lines, shown, tiles, summary = _brief(call, listing.entries) if is_brief else [], [], [], ""
    for number, entry in enumerate(listing.entries, 1):
        ref = f"{call.look_id}t{number}"
        line = f"{ref} {stamp(entry.at_us)} {entry.words}"
        if entry.quotes or not is_brief:
            lines.append(line)
        shown.append(replace(entry.shown, handle=f"t{number}"))
        tiles.append({"ref": ref, "at": to_seconds(entry.at_us), "kind": entry.kind, "box": [*entry.box]})
        if entry.kind == "flash":
            summary = line
    notes = [*header.notes, *listing.notes]
    if listing.left_out:
        notes.append(f"{listing.left_out} more left out; narrow seconds or box")
    return replace(
        header,
        lines=[*lines, *header.lines],
        notes=notes,
        shown=[*shown, *header.shown],
        summary=summary,
        extras={**header.extras, "tiles": tiles},
    )
