"""Earlier looks, as far as a caller may still see them. The `history` setting goes by the time of their footage."""

from dataclasses import replace

from oriel.base.clock import to_us
from oriel.base.errors import OrielError
from oriel.base.geometry import Region
from oriel.looks.arguments import CropArguments
from oriel.looks.context import Call
from oriel.looks.fit import NO_ROOM
from oriel.store.audit import Look, ShownFrame, find_look
from oriel.store.events import earliest_quoted


def look_in_sight(call: Call, look_id: int) -> Look | None:
    """The look less its hidden frames, or None if all that it showed is hidden."""
    look = find_look(call.store, look_id)
    if not call.settings.history or look.meta["session"] is None:
        return look
    own = look.meta["session"]
    horizons = {number: _horizons(call, number) for number in {own, *(one.session or own for one in look.panels)}}
    if not any(horizons.values()):
        return None
    panels = [one for one in look.panels if one.at_us >= horizons[one.session or own].get(one.deck, one.at_us + 1)]
    return replace(look, panels=panels) if panels or not look.panels else None


def seen_frames(call: Call, look: Look, region: Region | None = None) -> list[ShownFrame]:
    """What a caller who gives this look as `since` has of each deck, of which this region matters."""
    meta, shown = look.meta, [one for one in look.panels if not one.handle]
    if "until" in meta and not meta["cost"]["image_tokens"]:
        return []
    if call.budget > meta["cost"]["budget"] and any(note.startswith(NO_ROOM) for note in meta["notes"]):
        return []  # The caller has raised its budget to get the picture that it never had.
    if meta["action"] == "replay" and look.panels:  # It told all that happened up to its end.
        last = max(look.panels, key=lambda one: one.at_us)
        box = last.frame_size.box
        return [ShownFrame(last.deck, to_us(meta["at"]), last.source, last.frame_size, box, box)]
    while look.meta["action"] == "crop" and not all(has_seen(one, region) for one in shown):
        # The rest of the frame is as it was in the look that the crop was made from.
        if not ((ref := CropArguments.parse(look.arguments).ref) and (whole := look_in_sight(call, ref.look_id))):
            break
        look = whole
        if look.meta["action"] != "crop":
            return seen_frames(call, look, region) or shown
    return shown


def has_seen(shown: ShownFrame, region: Region | None) -> bool:
    """Whether it showed all of the region, or with none, of the frame."""
    whole = shown.frame_size.box
    wanted = region.box(whole).overlap(whole) if region else whole
    return shown.view.overlap(wanted) == wanted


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
