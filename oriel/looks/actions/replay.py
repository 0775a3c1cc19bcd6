"""`replay`: the moments of a range of time. The deck's view chooses and shows them; the wording is all here."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from oriel.base.clock import SECOND_US, stamp, to_seconds
from oriel.change.moment import latest_flash
from oriel.looks.arguments import ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import cost_without_picture
from oriel.looks.notes import range_notes
from oriel.looks.ready import detect_moments, import_if_path
from oriel.looks.select import ReplayRange, select_frame, select_instant, select_range, shown_name
from oriel.looks.views import view_for
from oriel.looks.views.moments import untiled_frame
from oriel.looks.views.protocol import Listing, ReplayEntry
from oriel.store.moments import flashes_ending, was_active

EARLIER_US = 120 * SECOND_US  # People take a while to type their question.
NAMED_DECKS, NAMED_FLASHES = 2, 4


def replay(call: Call, arguments: ReplayArguments) -> Draft:
    instant = select_instant(call, import_if_path(call, arguments.session), arguments.at)
    span = select_range(call, instant, arguments.deck, arguments.seconds or 20, arguments.box)
    detect_moments(call, span.deck, span.start_us, span.end_us)
    last = select_frame(call, span.deck, span.end_us)
    return view_for(call, last.source).replay(span, last, partial(_compose, call, _header(call, span)))


def _header(call: Call, span: ReplayRange) -> Draft:
    """All that the answer says besides the range's own moments."""
    deck, session = span.deck, span.instant.session.id
    flashes = flashes_ending(call.store, deck.id, span.start_us - EARLIER_US, span.start_us)
    flash = latest_flash([flash for flash in flashes if span.part_of(flash).area])
    earlier = untiled_frame(call, deck, flash, "t0") if flash else None
    lines = [f"earlier, not shown: {call.look_id}t0 {stamp(earlier.at_us)} flash"] if earlier else []
    header = Draft(
        shown_name(deck.name),
        f"session {session} from {stamp(span.start_us)} to {stamp(span.instant.at_us)}",
        lines=lines,
        notes=range_notes(call, span),
        shown=[earlier] if earlier else [],
        session=session,
        decks=[deck.name],
        at_us=span.instant.at_us,
    )
    fuller = replace(header, lines=[*lines, *_other_decks(call, span)])
    # On a low budget, the deck that was asked about comes first.
    return fuller if 2 * cost_without_picture(call, fuller) <= call.budget else header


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
        extras={"tiles": tiles},
    )
