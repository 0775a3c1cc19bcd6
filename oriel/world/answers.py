"""`look`, `frame` and `crop` on a world deck."""

from dataclasses import replace

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Region
from oriel.looks.arguments import CropArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.notes import frame_notes
from oriel.looks.select import Instant, shown_name
from oriel.looks.worlds import WORLD, is_world
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.timeline import Frame
from oriel.world.changes import difference, look_alike
from oriel.world.rays import GRID, IDS, RAY_AT
from oriel.world.reading import scan_at
from oriel.world.wording import Wording, pose_words, standing_lines

AROUND = 3  # Cells on each side of the one that a crop is about: 49 fit a crop's ceiling even with layers.


def whole(call: Call, instant: Instant, frame: Frame, at_us: int, tag: str = "") -> Draft:
    def detail(draft: Draft) -> Draft:
        scan = scan_at(call.store, frame)
        return Wording(call, scan, GRID.box, replace(draft, lines=[*draft.lines, *standing_lines(scan.state)])).fitted()

    return replace(_heading(call, instant, frame, GRID.box, at_us, tag), detail=detail)


def crop(call: Call, arguments: CropArguments, instant: Instant, frame: Frame, region: Region | None) -> Draft:
    """`region` is the box as a picture would be cropped, which a native box that wraps around is not."""
    handle = arguments.ref.handle if arguments.ref else ""
    if handle.startswith("c") and not arguments.box:
        sector = _around(handle)
    else:
        sector = sector_of(arguments.box if arguments.box and arguments.box.unit == "native" else region)
    scan, draft = scan_at(call.store, frame), _heading(call, instant, frame, sector, frame.at_us)
    draft = replace(
        draft,
        subject=f"{draft.subject} native:{sector}",
        lines=[pose_words(scan.state.pose)],
        extras={"box": [*sector]},
    )
    return Wording(call, scan, sector, draft).fitted()


def news_since(call: Call, held: ShownFrame, frame: Frame, region: Region | None) -> str | None:
    """What differs from the frame that the caller has seen, or None if the cells and the pose read the same."""
    earlier = timeline.frame_at(call.store, frame.deck, held.at_us)
    if not (earlier and is_world(earlier)):
        return "the earlier view is no longer there to compare with"
    if earlier.at_us == frame.at_us:
        return None
    before, after, sector = scan_at(call.store, earlier), scan_at(call.store, frame), sector_of(region)
    if look_alike(before, after, sector) and (region or standing_lines(before.state) == standing_lines(after.state)):
        return None
    return "; ".join(difference(before, after, sector).words()) or "the view, slightly"


def sector_of(region: Region | None) -> Box:
    """A world's pixels are its cells. Columns wrap around, so 44 to 52 and -4 to 4 both face north."""
    if not region:
        return GRID.box
    box = region.box(GRID.box)
    top, bottom = max(box.y0, 0), min(box.y1, GRID.height)
    if top >= bottom or not -GRID.width <= box.x0 < min(box.x1, GRID.width):
        raise OrielError(
            f"box={region} is outside the panorama. Give columns (0 north, 12 east) and rows (0 up, 18 level) "
            f"within native:{GRID.box}."
        )
    left = box.x0 % GRID.width
    return Box(left, top, left + min(box.size.width, GRID.width), bottom)


def ray_of(cell: int) -> int:
    if cell not in IDS:
        raise OrielError(
            f"There is no cell {cell}: an id is a row, 0 to 36, and then a column, 00 to 47. Use one as it was printed."
        )
    return int(RAY_AT[divmod(cell, 100)])


def panel_of(frame: Frame, view: Box = GRID.box, handle: str = "") -> ShownFrame:
    return ShownFrame(frame.deck.name, frame.at_us, WORLD, GRID, view, view, handle=handle)


def _around(handle: str) -> Box:
    ray_of(cell := int(handle[1:]))
    row, column = divmod(cell, 100)
    left, right = (column - AROUND, column + AROUND + 1) if 0 < row < GRID.height - 1 else (0, GRID.width)
    reach = AROUND if 0 < row < GRID.height - 1 else 1
    return sector_of(Region((left, row - reach, right, row + reach + 1), "native"))


def _heading(call: Call, instant: Instant, frame: Frame, view: Box, at_us: int, tag: str = "") -> Draft:
    return Draft(
        shown_name(frame.deck.name),
        f"session {instant.session.id} at {stamp(at_us)}{tag}",
        notes=frame_notes(call, instant, [frame]),
        panels=[panel_of(frame, view)],
        session=instant.session.id,
        decks=[frame.deck.name],
        at_us=at_us,
    )
