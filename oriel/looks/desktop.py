"""What an answer says of a desktop: the window in hand, and how its own positions become places to click."""

from collections.abc import Sequence
from dataclasses import replace

from oriel.base.desktop import Layout, VisibleWindow
from oriel.base.geometry import Box, Point, Size
from oriel.base.text import quoted
from oriel.looks.context import Call
from oriel.looks.draft import Draft, ShownDesktop
from oriel.looks.select import last_kept_us
from oriel.store.audit import Quote, ShownFrame
from oriel.store.desktop import DesktopReader
from oriel.store.timeline import Frame

DESKTOP_SOURCES = ("screen", "window")
_SIDES = ("left ", "right ")


def desktops_of(call: Call, frames: Sequence[Frame], at_us: int) -> dict[str, ShownDesktop]:
    """By deck, for the frames that are of a desktop which tells of itself. They stand for this time."""
    found = {}
    for frame in frames:
        if frame.source in DESKTOP_SOURCES:
            seen_us = max(frame.at_us, last_kept_us(call, frame.deck, at_us))
            if state := DesktopReader(call.store, frame.deck).state_at(seen_us):
                found[frame.deck.name] = ShownDesktop(seen_us, state.layout, state.pointer)
    return found


def with_front_windows(desktops: dict[str, ShownDesktop]) -> dict[str, ShownDesktop]:
    return {deck: replace(one, window=one.layout.front, role=_role(one.layout)) for deck, one in desktops.items()}


def desktop_lines(draft: Draft, size: Size | None) -> list[str]:
    """For the draft with a picture of this size, or with none."""
    if draft.terse:
        return []
    lines = []
    for deck, side in zip(draft.decks, _SIDES if len(draft.decks) > 1 else [""], strict=False):
        desktop = draft.desktops.get(deck)
        shown = next((one for one in draft.shown if one.deck == deck and not one.handle), None)
        if not draft.guarded:  # The caller still has an earlier picture, and what was said with it.
            if desktop and shown and shown.area not in (None, desktop.layout.area):
                lines.append(f"{side}moved, so now {_way(desktop.layout, shown, shown.place, native=not shown.place)}")
            continue
        place = (
            shown.place.mapped(draft.image.size.box, size.box)
            if shown and shown.place and draft.image and size
            else None
        )
        native = any("native" in line for line in (draft.lines if place else [draft.subject, *draft.lines]))
        if desktop:
            lines += [f"{side}{line}" for line in _in_hand(desktop, shown, place, draft.name_tokens)]
            if place or native:
                lines.append(side + _way(desktop.layout, shown, place, native=native))
        elif shown and place and shown.source in DESKTOP_SOURCES:
            lines.append(f"{side}native xy = {_from_picture(Point(0, 0), 1, shown.view, place)}")
    return lines


def desktop_meta(draft: Draft) -> dict[str, object]:
    """That of the first deck which has a desktop; and for a pair, of each by its name."""
    metas = {deck: _meta(desktop) for deck, desktop in draft.desktops.items()}
    first = next(iter(metas.values()), {})
    return {**first, "desktops": metas} if metas and len(draft.decks) > 1 else first


def desktop_quotes(draft: Draft) -> list[Quote]:
    """What was told may be later than its frame, and has to be forgotten with its own time."""
    return [Quote(draft.session or 0, deck, one.at_us, one.at_us) for deck, one in draft.desktops.items()]


def stamped(shown: ShownFrame, draft: Draft) -> ShownFrame:
    """With what a later call needs to know of its desktop."""
    desktop = draft.desktops.get(shown.deck)
    whole = next((one for one in draft.shown if one.deck == shown.deck and not one.handle), None)
    if not (desktop and whole and whole.at_us == shown.at_us):  # A tile is of a time of its own.
        return shown
    return replace(shown, seen_us=desktop.at_us, area=desktop.layout.area)


def _role(layout: Layout) -> str:
    if layout.focused:
        return "front window"
    return "top window" if len(layout.windows) > 1 else "window"


def _in_hand(desktop: ShownDesktop, shown: ShownFrame | None, place: Box | None, name_tokens: int) -> list[str]:
    lines = []
    if desktop.window and desktop.window.label and name_tokens:
        lines.append(f"{desktop.role} {_name(desktop.window, name_tokens)}")
    if desktop.pointing and desktop.pointer and shown:  # It is not drawn.
        spot = Box.at(*desktop.pointer, Size(1, 1))
        lines.append(
            f"pointer at picture {spot.mapped(shown.view, place).centre}"
            if place
            else f"pointer at native {desktop.pointer}"
        )
    return lines


def _name(window: VisibleWindow, tokens: int) -> str:
    """The program is cut apart from the title, so that a long title does not cost it."""
    if window.title and window.program and window.program.casefold() not in quoted(window.title, tokens).casefold():
        return f"{quoted(window.title, tokens)} of {quoted(window.program, tokens // 2)}"
    return quoted(window.title or window.program, tokens)


def _way(layout: Layout, shown: ShownFrame | None, place: Box | None, *, native: bool) -> str:
    origin = Point(*layout.area[:2])
    sums = [_from_picture(origin, layout.scale, shown.view, place)] if shown and place else []
    if native:
        sums.append(_sum(origin, layout.scale, "native"))
    return f"desktop xy = {' = '.join(sums)}{', partly covered' if layout.covered else ''}"


def _from_picture(origin: Point, scale: float, view: Box, place: Box) -> str:
    """`view` is the source pixels that are drawn at `place`, and `scale` takes those to the origin's units."""
    factor = scale * max(view.size) / max(place.size)
    x, y = (round(origin[axis] + scale * view[axis] - factor * place[axis]) for axis in (0, 1))
    return _sum(Point(x, y), factor, "picture")


def _sum(offset: Point, factor: float, unit: str) -> str:
    term = f"{unit} xy" if factor == 1 else f"{factor:.5g}*{unit} xy"
    return f"({offset}) + {term}" if any(offset) else term


def _meta(desktop: ShownDesktop) -> dict[str, object]:
    layout, front = desktop.layout, desktop.layout.front
    return {
        "window": {**front._asdict(), "box": [*front.box]} if front and front.label else None,
        "pointer": desktop.pointer and [*desktop.pointer],
        "origin": [*layout.area[:2]],
        "scale": layout.scale,
    }
