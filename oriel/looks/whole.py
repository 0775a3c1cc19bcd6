"""The draft of one whole frame, or of two side by side, which `look` and `frame` share."""

from collections.abc import Sequence

from oriel.base.clock import stamp
from oriel.base.geometry import Size
from oriel.looks import worlds
from oriel.looks.context import Call
from oriel.looks.draft import Draft, LazyImage
from oriel.looks.notes import frame_notes
from oriel.looks.select import Instant, shown_name
from oriel.picture.layout import pasted, side_by_side
from oriel.picture.planes import Picture
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.timeline import Frame

LIMITS = {1: Size(1280, 720), 2: Size(1536, 648)}


def whole_frames(call: Call, instant: Instant, frames: Sequence[Frame], at_us: int, tag: str = "") -> Draft:
    """`at_us` is the time to print."""
    if worlds.is_world(frames[0]):
        return worlds.whole(call, instant, frames[0], at_us, tag)
    pictures = [call.footage.picture(frame) for frame in frames]
    natural, places = side_by_side(tuple(picture.size for picture in pictures), LIMITS[len(frames)])

    def draw(size: Size) -> Picture:
        scaled = [place.mapped(natural.box, size.box) for place in places]
        return pasted(pictures, scaled, size) if len(pictures) > 1 else call.footage.rendered(pictures[0], size)

    panels = [
        ShownFrame(frame.deck.name, frame.at_us, frame.source, picture.size, picture.size.box, picture.size.box, place)
        for frame, picture, place in zip(frames, pictures, places, strict=True)
    ]
    return Draft(
        _subject(frames, at_us),
        f"session {instant.session.id} at {stamp(at_us)}{tag}",
        notes=frame_notes(call, instant, frames),
        image=LazyImage(natural, draw),
        panels=panels,
        session=instant.session.id,
        decks=[frame.deck.name for frame in frames],
        at_us=at_us,
    )


def _subject(frames: Sequence[Frame], at_us: int) -> str:
    if len(frames) == 1:
        return shown_name(frames[0].deck.name)
    parts = []
    for frame, side in zip(frames, ("left", "right"), strict=True):
        # A deck gives its own time when the pair's might select another of its frames.
        own = "" if frame.at_us <= at_us <= timeline.seen_us(frame) else f" at {stamp(frame.at_us)}"
        parts.append(f"{shown_name(frame.deck.name)} {side}{own}")
    return ", ".join(parts)
