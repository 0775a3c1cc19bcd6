"""`frame`: the exact frame at a time or a ref."""

from dataclasses import replace

from oriel.looks.arguments import FrameArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.refs import resolve
from oriel.looks.select import Instant, select_decks, select_frame, select_instant
from oriel.looks.whole import whole_frames
from oriel.looks.worlds import unpaired


def answer(call: Call, arguments: FrameArguments) -> Draft:
    referent = resolve(call, arguments.ref, arguments.session, arguments.deck) if arguments.ref else None
    if referent and not arguments.at:
        frames = [referent.frame(call, panel) for panel in referent.whole_frames()]
        instant = Instant(referent.session, max(frame.at_us for frame in frames), is_now=False)
    else:
        instant = select_instant(call, referent.session.id if referent else arguments.session, arguments.at)
        names = [*{panel.deck.casefold(): None for panel in referent.panels}] if referent else arguments.deck
        frames = [select_frame(call, deck, instant.at_us) for deck in select_decks(instant, names, most=2)]
    frames, notes = unpaired(frames)
    draft = whole_frames(call, instant, frames, max(frame.at_us for frame in frames))
    return replace(draft, notes=[*draft.notes, *notes])
