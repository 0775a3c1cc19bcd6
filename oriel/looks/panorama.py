"""`panorama`: `frame` of a world deck, under a ceiling that holds all of its cells."""

from oriel.base.errors import OrielError
from oriel.looks import frame
from oriel.looks.arguments import FrameArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.select import select_instant, shown_name
from oriel.looks.worlds import holds_world, is_world


def answer(call: Call, arguments: FrameArguments) -> Draft:
    if not (arguments.deck or arguments.ref):
        instant = select_instant(call, arguments.session, arguments.at)
        worlds = [deck for deck in instant.session.decks if holds_world(call, deck, instant)]
        worlds.sort(key=lambda deck: not (instant.is_now and deck.writer))
        arguments = arguments.model_copy(update={"deck": tuple(deck.name.casefold() for deck in worlds[:1])})
    draft = frame.answer(call, arguments)
    if not is_world(draft.panels[0]):
        raise OrielError(
            f"Deck {shown_name(draft.decks[0])} of session {draft.session} holds pictures, not a world. "
            "Use `frame` for it, or name a world deck."
        )
    return draft
