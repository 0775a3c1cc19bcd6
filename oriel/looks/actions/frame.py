"""`frame`, `crop` and `panorama`: the exact frame at a time or a ref, in full or in part."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Region
from oriel.looks.arguments import CropArguments, FrameArguments, Ref
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.notes import frame_notes
from oriel.looks.ready import import_if_path
from oriel.looks.refs import locate, resolve
from oriel.looks.select import Instant, last_kept_us, select_decks, select_frame, select_instant, shown_name, source_at
from oriel.looks.views import WORLD, shown_together, view_for
from oriel.store import timeline
from oriel.store.timeline import Frame

if TYPE_CHECKING:
    from oriel.world import Target


def frame(call: Call, arguments: FrameArguments) -> Draft:
    if arguments.ref:
        instant, frames = _frames_of_ref(call, arguments, arguments.ref)
    else:
        instant = select_instant(call, import_if_path(call, arguments.session), arguments.at)
        frames = _frames_at(call, instant, arguments.deck, most=2)
    frames, notes = shown_together(call, frames)
    draft = show_frames(call, instant, frames, max(one.at_us for one in frames))
    return replace(draft, notes=[*draft.notes, *notes])


def crop(call: Call, arguments: CropArguments) -> Draft:
    region: Region | None
    if arguments.ref:
        instant, found, region = _region_of_ref(call, arguments, arguments.ref)
    else:
        instant = select_instant(call, import_if_path(call, arguments.session), arguments.at)
        found, region = _frames_at(call, instant, arguments.deck, most=1)[0], arguments.box
    draft = view_for(call, found.source).crop(_header(instant, [found], found.at_us), found, region, arguments)
    return replace(draft, notes=frame_notes(call, instant, [found]))


def panorama(call: Call, arguments: FrameArguments) -> Draft:
    """`frame` of a world deck, under a ceiling that holds all of its cells."""
    if not (arguments.deck or arguments.ref):
        instant = select_instant(call, import_if_path(call, arguments.session), arguments.at)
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
    return replace(draft, notes=frame_notes(call, instant, frames))  # Only now, as decoding may show damage.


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


def _frames_of_ref(call: Call, arguments: FrameArguments, ref: Ref) -> tuple[Instant, list[Frame]]:
    referent = resolve(call, ref, arguments.session, arguments.deck)
    if arguments.at:  # The same decks at another time.
        instant = select_instant(call, referent.session.id, arguments.at)
        names = list(dict.fromkeys(shown.deck.casefold() for shown in referent.shown))
        return instant, _frames_at(call, instant, names, most=2)
    frames = [referent.frame(call, shown) for shown in referent.one_per_deck()]
    return Instant(referent.session, max(one.at_us for one in frames), is_now=False), frames


def _region_of_ref(call: Call, arguments: CropArguments, ref: Ref) -> tuple[Instant, Frame, Region]:
    referent = resolve(call, ref, arguments.session, arguments.deck)
    shown, box = locate(referent, arguments.box)
    region = Region(box, "native")
    if arguments.at:  # The same place at another time.
        instant = select_instant(call, referent.session.id, arguments.at)
        return instant, _frames_at(call, instant, [shown.deck.casefold()], most=1)[0], region
    return Instant(referent.session, shown.at_us, is_now=False), referent.frame(call, shown), region
