"""The stretches of a deck in which nothing changed. Time with no footage, or not yet examined, is never one."""

from oriel.base.clock import SECOND_US
from oriel.base.geometry import Box
from oriel.change.params import SLOTS
from oriel.looks.context import Call
from oriel.looks.notes import lacking_since
from oriel.looks.select import ReplayRange
from oriel.looks.sight import look_in_sight
from oriel.store import timeline
from oriel.store.audit import removals_of
from oriel.store.moments import undetected_within
from oriel.store.outline import unchanged_around
from oriel.store.sessions import Deck

# An older picture may have left the model's context, and a smaller one tells less than a replay would.
RECENT_LOOKS, RECENT_US, FULL_AREA = 8, 300 * SECOND_US, 640 * 360


def holes_in(call: Call, deck: Deck, start_us: int, end_us: int) -> list[range]:
    """The gaps that touch a stretch, and what the user had forgotten."""
    removals = [(one.start_us, one.end_us) for one in removals_of(call.store, deck.session) if one.deck == deck.name]
    return [range(*edges) for edges in sorted([*timeline.gaps(call.store, deck, start_us, end_us), *removals])]


def still_stretches(call: Call, deck: Deck, start_us: int, end_us: int, within: Box | None) -> list[range]:
    """Every one that fills a slot of this stretch or more, in time order."""
    slot_us, stills = (end_us - start_us) // SLOTS + 1, []
    for known in _examined(call, deck, start_us, end_us):
        at_us = known.start
        while at_us < known.stop:
            still = unchanged_around(call.store, deck.id, at_us, known, within)
            if len(still) >= slot_us:
                stills.append(still)
            at_us = max(still.stop, at_us + slot_us)
    return stills


def look_that_shows(call: Call, span: ReplayRange, within: Box | None) -> int | None:
    """If nothing changed in the range, a look that lately gave this connection a full picture of how it stood."""
    for look_id in range(call.look_id - 1, call.look_id - 1 - RECENT_LOOKS, -1):
        look = look_in_sight(call, look_id) if look_id in call.given else None
        if not (look and look.sha256 and look.meta["session"] == span.deck.session):
            continue
        if call.store.clock.wall_us() - look.asked_us > RECENT_US:
            break
        for one in look.panels:
            is_full = one.place and one.view == one.frame_size.box and one.place.area >= min(one.view.area, FULL_AREA)
            times = min(span.start_us, one.at_us), max(span.end_us, one.at_us)
            if one.deck == span.deck.name and is_full and _is_still(call, span.deck, *times, within):
                return look_id
    return None


def _is_still(call: Call, deck: Deck, start_us: int, end_us: int, within: Box | None) -> bool:
    start_us = max(start_us, deck.start_us or 0)
    whole = range(start_us, end_us + 1)
    return (
        _examined(call, deck, start_us, end_us) == [whole]
        and unchanged_around(call.store, deck.id, start_us, whole, within) == whole
    )


def _examined(call: Call, deck: Deck, start_us: int, end_us: int) -> list[range]:
    unknown = holes_in(call, deck, start_us, end_us)
    unknown += [range(*edges) for edges in undetected_within(call.store, "unwatched", deck.id, start_us, end_us + 1)]
    last = timeline.frame_at(call.store, deck, end_us)
    if last and (since_us := lacking_since(call, last, end_us)) is not None:
        end_us = since_us
    parts, from_us = [], max(start_us, deck.start_us or 0)
    for hole in sorted(unknown, key=lambda hole: hole.start):
        parts.append(range(from_us, min(hole.start, end_us + 1)))
        from_us = max(from_us, hole.stop)
    return [part for part in [*parts, range(from_us, end_us + 1)] if part]
