"""`replay`: the moments of a range of time. The deck's view chooses and shows them; the wording is all here."""

from dataclasses import replace
from functools import partial

from oriel.base.clock import SECOND_US, stamp, to_seconds
from oriel.change.select import latest_flash
from oriel.looks.arguments import ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.notes import range_notes
from oriel.looks.ready import detect_moments, import_if_path
from oriel.looks.select import ReplayRange, select_frame, select_instant, select_range, shown_name
from oriel.looks.views import view_for
from oriel.looks.views.moments import untiled_frame
from oriel.looks.views.protocol import Listing
from oriel.store.moments import flashes_ending

EARLIER_US = 120 * SECOND_US  # People take a while to type their question.


def replay(call: Call, arguments: ReplayArguments) -> Draft:
    instant = select_instant(call, import_if_path(call, arguments.session), arguments.at)
    span = select_range(call, instant, arguments.deck, arguments.seconds, arguments.box)
    detect_moments(call, span.deck, span.start_us, span.end_us)
    last = select_frame(call, span.deck, span.end_us)
    return view_for(call, last.source).replay(span, last, partial(_compose, call, _header(call, span)))


def _header(call: Call, span: ReplayRange) -> Draft:
    """All that the answer says besides the range's own moments."""
    deck, session = span.deck, span.instant.session.id
    flashes = flashes_ending(call.store, deck.id, span.start_us - EARLIER_US, span.start_us)
    flash = latest_flash([flash for flash in flashes if span.part_of(flash).area])
    earlier = untiled_frame(call, deck, flash, "t0") if flash else None
    return Draft(
        shown_name(deck.name),
        f"session {session} from {stamp(span.start_us)} to {stamp(span.instant.at_us)}",
        lines=[f"earlier, not shown: {call.look_id}t0 {stamp(earlier.at_us)} flash"] if earlier else [],
        notes=range_notes(call, span),
        shown=[earlier] if earlier else [],
        session=session,
        decks=[deck.name],
        at_us=span.instant.at_us,
    )


def _compose(call: Call, header: Draft, listing: Listing) -> Draft:
    lines, shown, tiles, summary = [], [], [], ""
    for number, entry in enumerate(listing.entries, 1):
        ref = f"{call.look_id}t{number}"
        lines.append(f"{ref} {stamp(entry.at_us)} {entry.words}")
        shown.append(replace(entry.shown, handle=f"t{number}"))
        tiles.append({"ref": ref, "at": to_seconds(entry.at_us), "kind": entry.kind, "box": [*entry.box]})
        if entry.kind == "flash":
            summary = lines[-1]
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
