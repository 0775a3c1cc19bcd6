"""`crop`: a region of a frame, at the source's resolution."""

from oriel.base.clock import stamp
from oriel.base.geometry import Box, Region, Size
from oriel.looks import worlds
from oriel.looks.arguments import CropArguments, Ref
from oriel.looks.context import Call
from oriel.looks.draft import Draft, LazyImage
from oriel.looks.notes import frame_notes
from oriel.looks.refs import locate, resolve, source_box
from oriel.looks.select import Instant, select_decks, select_frame, select_instant, shown_name
from oriel.picture.layout import limited
from oriel.store.audit import ShownFrame
from oriel.store.timeline import Frame

LIMIT = Size(1024, 1024)
QUALITY = 92  # A crop is asked for in order to read small print.


def answer(call: Call, arguments: CropArguments) -> Draft:
    region: Region | None
    if arguments.ref:
        instant, frame, region = _by_ref(call, arguments, arguments.ref)
    else:
        instant, region = select_instant(call, arguments.session, arguments.at), arguments.box
        frame = select_frame(call, select_decks(instant, arguments.deck, most=1)[0], instant.at_us)
    if worlds.is_world(frame):
        return worlds.crop(call, arguments, instant, frame, region)
    whole = call.footage.picture(frame)
    box = source_box(region, whole.size) if region else whole.size.box
    size = limited(box.size, LIMIT)
    return Draft(
        f"{shown_name(frame.deck.name)} native:{box}",
        f"session {instant.session.id} at {stamp(frame.at_us)}",
        notes=frame_notes(call, instant, [frame]),
        image=LazyImage(size, whole.crop(box).rendered, shrunk=size != box.size, quality=QUALITY),
        panels=[ShownFrame(frame.deck.name, frame.at_us, frame.source, whole.size, box, box, size.box)],
        session=instant.session.id,
        decks=[frame.deck.name],
        at_us=frame.at_us,
        extras={"box": list(box)},
    )


def _by_ref(call: Call, arguments: CropArguments, ref: Ref) -> tuple[Instant, Frame, Region]:
    referent = resolve(call, ref, arguments.session, arguments.deck)
    panel, box = locate(referent, arguments.box)
    if not arguments.at:
        return Instant(referent.session, panel.at_us, is_now=False), referent.frame(call, panel), _native(box)
    instant = select_instant(call, referent.session.id, arguments.at)  # The same place at another time.
    deck = select_decks(instant, [panel.deck.casefold()], most=1)[0]
    return instant, select_frame(call, deck, instant.at_us), _native(box)


def _native(box: Box) -> Region:
    return Region(box, "native")
