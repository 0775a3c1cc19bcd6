"""`frame`, `crop` and `panorama`: the exact frame at a time or a ref, in full or in part."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Region
from oriel.looks.arguments import CropArguments, FrameArguments, LookArguments, Ref
from oriel.looks.context import Call
from oriel.looks.desktop import desktops_of, with_front_windows
from oriel.looks.draft import Draft
from oriel.looks.live import find_live_frames
from oriel.looks.notes import frame_notes
from oriel.looks.places import Place
from oriel.looks.refs import locate, resolve
from oriel.looks.select import (
    Instant,
    check_scale,
    last_kept_us,
    select_decks,
    select_frame,
    select_instant,
    select_place,
    shown_name,
    source_at,
)
from oriel.looks.views import WORLD, shown_together, view_for
from oriel.store import timeline
from oriel.store.timeline import Frame

if TYPE_CHECKING:
    from oriel.world import Target


def frame(call: Call, arguments: FrameArguments) -> Draft:
    if arguments.ref:
        instant, frames = _frames_of_ref(call, arguments, arguments.ref)
    else:
        instant = _instant(call, arguments)
        frames = _frames_at(call, instant, arguments.deck, most=2)
    frames, notes = shown_together(call, frames)
    draft = show_frames(call, instant, frames, max(one.at_us for one in frames))
    return replace(draft, notes=[*draft.notes, *notes])


def crop(call: Call, arguments: CropArguments) -> Draft:
    region: Region | None
    place = None
    if arguments.box and arguments.box.is_on_desktop:
        instant, found, place = _place_of(call, arguments, arguments.box)
        region = place.region
    elif arguments.ref:
        instant, found, region = _region_of_ref(call, arguments, arguments.ref)
    else:
        instant = _instant(call, arguments)
        found, region = _frames_at(call, instant, arguments.deck, most=1)[0], arguments.box
    if arguments.against:
        from oriel.looks.actions.against import crop_against

        return crop_against(call, instant, found, region if arguments.box else None, arguments.against)
    draft = view_for(call, found.source).crop(_header(instant, [found], found.at_us), found, region, arguments)
    desktops = desktops_of(call, [found], instant.desktop_us)
    if place and arguments.box:
        window, pointing = place.window, arguments.box.unit == "pointer"
        desktops = {
            deck: replace(desktop, window=window, role="in window", pointing=pointing)
            for deck, desktop in desktops.items()
        }
    return replace(draft, notes=[*frame_notes(call, instant, [found]), *draft.notes], desktops=desktops)


def panorama(call: Call, arguments: FrameArguments) -> Draft:
    """`frame` of a world deck, under a ceiling that holds all of its cells."""
    if not (arguments.deck or arguments.ref):
        instant = _instant(call, arguments)
        worlds = [deck for deck in instant.session.decks if source_at(call, deck, instant.at_us) == WORLD]
        worlds.sort(key=lambda deck: not (instant.is_now and deck.writer))
        arguments = arguments.model_copy(update={"deck": tuple(deck.name.casefold() for deck in worlds[:1])})
    draft = frame(call, arguments)
    if draft.shown[0].source != WORLD:
        raise OrielError(
            f"Deck {shown_name(draft.decks[0])} of session {draft.session} holds pictures, not a world. "
            "Use `frame` for it, or name a world deck."
        )
    return draft


def target_of(call: Call, look_id: int, token: str) -> "Target":
    """The block that a cell of a look showed."""
    referent = resolve(call, Ref(look_id, ""), None, ())
    found = referent.frame(call, referent.one_per_deck()[0])
    return view_for(call, found.source).target(look_id, found, token)


def show_frames(
    call: Call, instant: Instant, frames: Sequence[Frame], at_us: int, tag: str = "", since: int | None = None
) -> Draft:
    """One full frame or two, for `frame` and `look`. `at_us` is the time to print."""
    draft = view_for(call, frames[0].source).frames(_header(instant, frames, at_us, tag), frames, since)
    notes = [*frame_notes(call, instant, frames), *draft.notes]  # Only now, as decoding may show damage.
    return replace(draft, notes=notes, desktops=with_front_windows(desktops_of(call, frames, instant.desktop_us)))


def with_box_placed(call: Call, arguments: LookArguments) -> LookArguments:
    """For `look`, the pointer or a window is taken where it is as the call begins, and on its deck alone."""
    check_scale(arguments.box)
    if not (arguments.box and arguments.box.is_on_desktop and (live := find_live_frames(call, arguments.deck))):
        return arguments
    place = select_place(call, live.instant, arguments.deck, arguments.box)
    return arguments.model_copy(update={"box": place.region, "deck": (place.deck.name.casefold(),)})


def _header(instant: Instant, frames: Sequence[Frame], at_us: int, tag: str = "") -> Draft:
    return Draft(
        _subject(frames, at_us),
        f"session {instant.session.id} at {stamp(at_us)}{tag}",
        session=instant.session.id,
        decks=[one.deck.name for one in frames],
        at_us=at_us,
    )


def _subject(frames: Sequence[Frame], at_us: int) -> str:
    if len(frames) == 1:
        return shown_name(frames[0].deck.name)
    parts = []
    for one, side in zip(frames, ("left", "right"), strict=True):
        # A deck gives its own time when the pair's might select another of its frames.
        own = "" if one.at_us <= at_us <= timeline.seen_us(one) else f" at {stamp(one.at_us)}"
        parts.append(f"{shown_name(one.deck.name)} {side}{own}")
    return ", ".join(parts)


def _frames_at(call: Call, instant: Instant, names: Sequence[str], most: int) -> list[Frame]:
    decks, at_us = select_decks(instant, names, most), instant.at_us
    if instant.is_now:  # Each deck's forgotten end begins at a frame of its own.
        return [select_frame(call, deck, last_kept_us(call, deck, at_us)) for deck in decks]
    kept = [] if names else [deck for deck in decks if last_kept_us(call, deck, at_us) == at_us]
    return [select_frame(call, deck, at_us) for deck in kept or decks]


def _frames_of_ref(call: Call, arguments: FrameArguments | CropArguments, ref: Ref) -> tuple[Instant, list[Frame]]:
    referent = resolve(call, ref, arguments.session, arguments.deck)
    if arguments.at:  # The same decks at another time.
        instant = select_instant(call, referent.session.id, arguments.at)
        names = list(dict.fromkeys(shown.deck.casefold() for shown in referent.shown))
        return instant, _frames_at(call, instant, names, most=2)
    shown = referent.one_per_deck()
    return referent.instant(shown), [referent.frame(call, one) for one in shown]


def _region_of_ref(call: Call, arguments: CropArguments, ref: Ref) -> tuple[Instant, Frame, Region]:
    referent = resolve(call, ref, arguments.session, arguments.deck)
    shown, box = locate(referent, arguments.box)
    if shown.session:
        referent = resolve(call, Ref(ref.look_id, shown.handle), None, ())
    region = Region(box, "native")
    if arguments.at:  # The same place at another time.
        instant = select_instant(call, referent.session.id, arguments.at)
        return instant, _frames_at(call, instant, [shown.deck.casefold()], most=1)[0], region
    return referent.instant([shown]), referent.frame(call, shown), region


def _place_of(call: Call, arguments: CropArguments, region: Region) -> tuple[Instant, Frame, Place]:
    if arguments.ref:
        instant, frames = _frames_of_ref(call, arguments, arguments.ref)
        place = select_place(call, instant, [one.deck.name.casefold() for one in frames], region)
        return instant, next(one for one in frames if one.deck.id == place.deck.id), place
    instant = _instant(call, arguments)
    place = select_place(call, instant, arguments.deck, region)
    return instant, _frames_at(call, instant, [place.deck.name.casefold()], most=1)[0], place


def _instant(call: Call, arguments: FrameArguments | CropArguments) -> Instant:
    from oriel.looks.ready import import_if_path  # `look` shares this module, and opens no file.

    return select_instant(call, import_if_path(call, arguments.session), arguments.at)
