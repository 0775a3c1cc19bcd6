"""Refs and boxes: from what an answer printed or pictured, back to the very frame and its source pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Region, Size
from oriel.looks.arguments import Ref
from oriel.looks.context import Call
from oriel.looks.select import Instant, clipped, find_name, select_frame, shown_name
from oriel.looks.sight import look_in_sight, out_of_sight
from oriel.looks.views import view_for
from oriel.store.audit import ShownFrame
from oriel.store.sessions import Session
from oriel.store.timeline import Frame


@dataclass(frozen=True)
class Referent:
    """What a ref stands for."""

    ref: Ref
    session: Session
    shown: list[ShownFrame]
    """All that the ref names: two for a pair of decks, and every tile for a whole sheet."""

    def frame(self, call: Call, one: ShownFrame) -> Frame:
        deck = next((deck for deck in self.session.decks if deck.name == one.deck), None)
        if deck and deck.start_us is not None and deck.start_us <= one.at_us:
            frame = select_frame(call, deck, one.at_us)
            if frame.at_us == one.at_us:
                return frame
        raise OrielError(
            f"The footage of ref {self.ref} ({shown_name(one.deck)} at {stamp(one.at_us)}) is gone. Look again."
        )

    def instant(self, shown: Sequence[ShownFrame]) -> Instant:
        seen_us = max(one.seen_us or one.at_us for one in shown)
        return Instant(self.session, max(one.at_us for one in shown), is_now=False, seen_us=seen_us)

    def one_per_deck(self) -> list[ShownFrame]:
        if not self.ref.handle and len({(one.session, one.at_us) for one in self.shown if one.handle}) > 1:
            first, last = (f"{self.ref}{one.handle}" for one in (self.shown[0], self.shown[-1]))
            raise OrielError(f"Look {self.ref} shows several moments. Name one of them, {first} to {last}.")
        return list({one.deck: one for one in reversed(self.shown)}.values())[::-1]


def resolve(call: Call, ref: Ref, session: int | str | None, decks: Sequence[str]) -> Referent:
    if not (look := look_in_sight(call, ref.look_id)):
        raise out_of_sight(call, ref)
    number = look.meta["session"]
    if look.meta.get("forgotten"):
        raise OrielError(f"Ref {ref} is gone: the user had it forgotten. Take a new look.")
    if not look.panels:
        raise OrielError(f"Look {ref.look_id} shows no frame. Give the ref of a look that does.")
    handle = view_for(call, look.panels[0].source).frame_handle(ref.handle)
    shown = [one for one in look.panels if one.handle == handle] or ([] if ref.handle else look.panels)
    if not shown:
        handles = [f"{ref.look_id}{one.handle}" for one in look.panels if one.handle]
        known = f"it has {' to '.join(dict.fromkeys([handles[0], handles[-1]]))}" if handles else "it has no parts"
        known += ", as far back as the user lets a model see" if call.settings.history else ""
        raise OrielError(f"There is no {ref} in look {ref.look_id}: {known}. Use a ref as it was printed.")
    if ref.handle or len(shown) == 1:
        number = shown[0].session or number
    if isinstance(session, int) and session != number:
        raise OrielError(f"ref {ref} is in session {number}, not {session}. Leave session out.")
    if decks:
        names = list(dict.fromkeys(one.deck for one in shown))
        chosen = [names[find_name(names, deck, f"Look {ref}")] for deck in decks]
        shown = [one for name in chosen for one in shown if one.deck == name]
    found = call.session(number)
    if not found:
        raise OrielError(f"The footage of ref {ref} is gone with session {number}. Take a new look.")
    call.check_allowed(found)
    return Referent(ref, found, shown)


def locate(referent: Referent, region: Region | None) -> tuple[ShownFrame, Box]:
    """The shown frame that a box points into, and the source pixels that it covers there."""
    if region and region.unit == "picture":
        return _in_picture(referent, region)
    placed = [one.place for one in referent.shown if one.place]
    if region and region.unit == "percent" and len(placed) > 1:
        picture = Size(max(place.x1 for place in placed), max(place.y1 for place in placed)).box
        return _in_picture(referent, Region(region.box(picture), "picture"))
    one = referent.one_per_deck()[0]
    if not region:
        return one, one.about
    return one, clipped(region.box(one.view), one.frame_size, region)


def _in_picture(referent: Referent, region: Region) -> tuple[ShownFrame, Box]:
    box = Box.covering(*region.edges)
    placed = [(one, one.place) for one in referent.shown if one.place]
    if not placed:
        raise OrielError(f"Ref {referent.ref} has no picture to measure box={region} in. Use native: or percentages.")
    one, place = max(placed, key=lambda pair: box.overlap(pair[1]).area)
    from_corner = box.moved(place.x0, place.y0)
    if referent.ref.handle and from_corner.overlap(place).area > 2 * box.overlap(place).area:
        box = from_corner  # It misses the tile that was named, so it was measured from the tile's own corner.
    if not box.overlap(place).area:
        spans = " or ".join(str(place) for _, place in placed[:2]) + (" and so on" if len(placed) > 2 else "")
        raise OrielError(f"box={region} is outside the picture of ref {referent.ref}. Give a box within {spans}.")
    return one, box.overlap(place).mapped(place, one.view).overlap(one.frame_size.box)
