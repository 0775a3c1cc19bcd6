"""Refs and boxes: from what an answer printed or pictured, back to the very frame and its source pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Region, Size
from oriel.looks.arguments import Ref
from oriel.looks.context import Call
from oriel.looks.select import find_name, select_frame, shown_name
from oriel.looks.worlds import is_world
from oriel.store.audit import ShownFrame, find_look
from oriel.store.sessions import Session
from oriel.store.timeline import Frame


@dataclass(frozen=True)
class Referent:
    ref: Ref
    session: Session
    panels: list[ShownFrame]
    """All that the ref names: two for a pair of decks, and every tile for a whole sheet."""

    def frame(self, call: Call, panel: ShownFrame) -> Frame:
        deck = next((deck for deck in self.session.decks if deck.name == panel.deck), None)
        if deck and deck.start_us is not None and deck.start_us <= panel.at_us:
            frame = select_frame(call, deck, panel.at_us)
            if frame.at_us == panel.at_us:
                return frame
        raise OrielError(
            f"The footage of ref {self.ref} ({shown_name(panel.deck)} at {stamp(panel.at_us)}) is gone. Look again."
        )

    def whole_frames(self) -> list[ShownFrame]:
        if not self.ref.handle and len({panel.at_us for panel in self.panels if panel.handle}) > 1:
            first, last = (f"{self.ref}{panel.handle}" for panel in (self.panels[0], self.panels[-1]))
            raise OrielError(f"Look {self.ref} shows several moments. Name one of them, {first} to {last}.")
        return list({panel.deck: panel for panel in reversed(self.panels)}.values())[::-1]


def resolve(call: Call, ref: Ref, session: int | str | None, decks: Sequence[str]) -> Referent:
    look = find_look(call.store, ref.look_id)
    number = look.meta["session"]
    if look.meta.get("forgotten"):
        raise OrielError(f"Ref {ref} is gone: the user had it forgotten. Take a new look.")
    if not look.panels:
        raise OrielError(f"Look {ref.look_id} shows no frame. Give the ref of a look that does.")
    if isinstance(session, int) and session != number:
        raise OrielError(f"ref {ref} is in session {number}, not {session}. Leave session out.")
    handle = "" if ref.handle.startswith("c") and is_world(look.panels[0]) else ref.handle  # A cell has no panel.
    panels = [panel for panel in look.panels if panel.handle == handle] or ([] if ref.handle else look.panels)
    if not panels:
        handles = [f"{ref.look_id}{panel.handle}" for panel in look.panels if panel.handle]
        known = f"it has {' to '.join(dict.fromkeys([handles[0], handles[-1]]))}" if handles else "it has no parts"
        raise OrielError(f"There is no {ref} in look {ref.look_id}: {known}. Use a ref as it was printed.")
    if decks:
        names = list(dict.fromkeys(panel.deck for panel in panels))
        chosen = [names[find_name(names, deck, f"Look {ref}")] for deck in decks]
        panels = [panel for name in chosen for panel in panels if panel.deck == name]
    found = call.session(number)
    if not found:
        raise OrielError(f"The footage of ref {ref} is gone with session {number}. Take a new look.")
    return Referent(ref, found, panels)


def locate(referent: Referent, region: Region | None) -> tuple[ShownFrame, Box]:
    """The panel that a box points into, and the source pixels that it covers there."""
    if region and region.unit == "picture":
        return _in_picture(referent, region)
    placed = [panel.place for panel in referent.panels if panel.place]
    if region and region.unit == "percent" and len(placed) > 1:
        whole = Size(max(place.x1 for place in placed), max(place.y1 for place in placed)).box
        return _in_picture(referent, Region(region.box(whole), "picture"))
    panel = referent.whole_frames()[0]
    if not region:
        return panel, panel.about
    return panel, _inside(region.box(panel.view), panel.frame_size, region)


def source_box(region: Region, size: Size) -> Box:
    """A box that needs no ref, in source pixels."""
    check_scale(region)
    return _inside(region.box(size.box), size, region)


def check_scale(region: Region | None) -> None:
    if region and region.unit == "picture":
        raise OrielError(
            f"box={region} could be in the pixels of a picture or of the source. Write native:{region} or "
            "percentages, or give crop the picture's ref."
        )


def _in_picture(referent: Referent, region: Region) -> tuple[ShownFrame, Box]:
    box = Box.covering(*region.edges)
    placed = [(panel, panel.place) for panel in referent.panels if panel.place]
    if not placed:
        raise OrielError(f"Ref {referent.ref} has no picture to measure box={region} in. Use native: or percentages.")
    panel, place = max(placed, key=lambda pair: box.overlap(pair[1]).area)
    from_corner = box.moved(place.x0, place.y0)
    if referent.ref.handle and from_corner.overlap(place).area > 2 * box.overlap(place).area:
        box = from_corner  # It misses the tile that was named, so it was measured from the tile's own corner.
    if not box.overlap(place).area:
        spans = " or ".join(str(place) for _, place in placed[:2]) + " and so on" * (len(placed) > 2)
        raise OrielError(f"box={region} is outside the picture of ref {referent.ref}. Give a box within {spans}.")
    return panel, box.overlap(place).mapped(place, panel.view).overlap(panel.frame_size.box)


def _inside(box: Box, size: Size, region: Region) -> Box:
    inside = box.overlap(size.box)
    if not inside.area:
        raise OrielError(f"box={region} is outside the {size} frame. Give a box within native:{size.box}.")
    return inside
