"""Zooming in time: the stretch that a replay's tile stands for. Between them, its tiles stand for all that changed."""

from oriel.base.clock import SECOND_US, to_us
from oriel.looks.arguments import Ref
from oriel.looks.context import Call
from oriel.looks.stillness import still_stretches
from oriel.store.audit import find_look
from oriel.store.outline import scene_starts
from oriel.store.sessions import Deck

MARGIN_US = SECOND_US  # Of stillness, so that what changed is seen before and after.


def stretch_of(call: Call, deck: Deck, ref: Ref) -> tuple[int, int] | None:
    """From where it parts with the tile before to where it parts with the next, less any stillness at either end."""
    look = find_look(call.store, ref.look_id)
    times = {tile["ref"]: to_us(tile["at"]) for tile in look.meta.get("tiles", ())}
    if str(ref) not in times or "from" not in look.meta:
        return None
    at_us = times[str(ref)]
    before = max((other for other in times.values() if other < at_us), default=None)
    after = min((other for other in times.values() if other > at_us), default=None)
    start_us = to_us(look.meta["from"]) if before is None else _parting(call, deck, before, at_us)
    end_us = to_us(look.meta["at"]) if after is None else max(at_us, _parting(call, deck, at_us, after) - 1000)
    for still in still_stretches(call, deck, start_us, end_us, None):
        if start_us in still and end_us not in still:
            start_us = max(start_us, min(at_us, still.stop) - MARGIN_US)
        elif end_us in still and start_us not in still:
            end_us = min(end_us, max(at_us, still.start) + MARGIN_US)
    return start_us, end_us


def _parting(call: Call, deck: Deck, earlier_us: int, later_us: int) -> int:
    """At a cut, or else in stillness, or else half way: whichever of those is nearest to half way."""
    middle_us = (earlier_us + later_us) // 2
    places = scene_starts(call.store, deck.id, earlier_us, later_us) or [
        still[len(still) // 2] for still in still_stretches(call, deck, earlier_us, later_us, None)
    ]
    return min(places, key=lambda at_us: abs(at_us - middle_us), default=middle_us)
