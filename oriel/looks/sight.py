"""Earlier looks, as far as a caller may still see them. The `history` setting goes by the time of their footage."""

from dataclasses import replace

from oriel.base.clock import to_us
from oriel.base.errors import OrielError
from oriel.looks.context import Call
from oriel.store.audit import Look, find_look
from oriel.store.events import earliest_quoted


def look_in_sight(call: Call, look_id: int) -> Look | None:
    """The look less its hidden frames, or None if all that it showed is hidden."""
    look = find_look(call.store, look_id)
    if not call.settings.history or look.meta["session"] is None:
        return look
    if not (horizons := _horizons(call, look.meta["session"])):
        return None
    panels = [one for one in look.panels if one.deck in horizons and one.at_us >= horizons[one.deck]]
    return replace(look, panels=panels) if panels or not look.panels else None


def out_of_sight(call: Call, ref: object) -> OrielError:
    """It tells nothing of the look, which may be another client's."""
    return OrielError(
        f"Ref {ref} shows nothing from the last {call.settings.history:g} s, which is as far back as the user lets a "
        "model see. Take a new look."
    )


def is_wholly_in_sight(call: Call, look: Look) -> bool:
    """Whether every frame that it showed and every line that it quoted could still be asked for."""
    if look.meta.get("forgotten"):
        return False
    if not call.settings.history:
        return True
    look_id = look.meta["look_id"]
    return (
        call.store.clock.wall_us() - look.asked_us <= to_us(call.settings.history)
        and look_in_sight(call, look_id) == look
        and all(
            at_us >= _horizons(call, session).get(deck, at_us + 1)
            for session, deck, at_us in earliest_quoted(call.store, look_id)
        )
    )


def _horizons(call: Call, number: int) -> dict[str, int]:
    session = call.session(number)
    return {deck.name: deck.horizon_us for deck in session.decks} if session else {}
