"""`crop` with `against`: one place in two frames, which may be of two decks or sessions, and where they differ."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Region, Size, centred
from oriel.change.comparison import Differences, differences
from oriel.change.steps import around
from oriel.looks.arguments import Ref
from oriel.looks.context import Call
from oriel.looks.desktop import desktops_of
from oriel.looks.draft import Draft, LazyImage
from oriel.looks.fit import most_that_fit
from oriel.looks.notes import frame_notes
from oriel.looks.quoting import quoted_line
from oriel.looks.refs import resolve
from oriel.looks.select import Instant, clipped, shown_name, source_box
from oriel.looks.views import WORLD
from oriel.looks.views.picture import CROP_LIMIT, CROP_QUALITY
from oriel.picture.layout import paired
from oriel.picture.planes import Picture
from oriel.picture.sheet import Sheet, Tile
from oriel.store.audit import Quote, ShownFrame
from oriel.store.codec import Codec
from oriel.store.timeline import Frame

MARGIN, SMALLEST_VIEW = 32, Size(320, 120)
MARK_GAP = 4  # Pixels of the picture, between a difference and its outline.
MOST_TOLD = 6
LOSSLESS = ("png", "apng", "bmp", "ppm", "rawvideo", "ffv1", "qtrle")


class _Side(NamedTuple):
    """One of the two frames."""

    frame: Frame
    picture: Picture
    scale: float = 1
    """Its pixels for each of the other's."""

    def own(self, box: Box) -> Box:
        """A box of the frame that is cropped, in this one's pixels."""
        return Box.covering(*(self.scale * edge for edge in box)).overlap(self.picture.size.box)


def crop_against(call: Call, instant: Instant, frame: Frame, region: Region | None, against: Ref) -> Draft:
    """`against` comes first, as how things were. Boxes are in the pixels of `frame`."""
    other_instant, other = _frame_of(call, against, frame.deck.name)
    if WORLD in (frame.source, other.source):
        raise OrielError("against compares pictures, and this is a world. Use `replay` for what changed in it.")
    after, picture = _Side(frame, call.footage.picture(frame)), call.footage.picture(other)
    size = after.picture.size
    scale = picture.size.width / size.width
    before = _Side(other, picture, scale if abs(scale * size.height - picture.size.height) <= 1 else 1)
    common = size.box if before.scale != 1 else size.box.overlap(picture.size.box)
    box = clipped(source_box(region, size), common.size, region) if region else common
    exact = before.scale == 1 and all(Codec.from_json(one.codec).name in LOSSLESS for one in (frame, other))
    found = differences(picture.crop(before.own(box)), after.picture.crop(box), box, exact=exact)
    view = box
    if found.boxes and not region:
        view = centred(around(found.boxes).padded(MARGIN).overlap(common), SMALLEST_VIEW, common)

    notes = [*frame_notes(call, instant, [frame]), *frame_notes(call, other_instant, [other])]
    if picture.size != size:
        how = "scaled to compare" if before.scale != 1 else f"compared only within native:{common}"
        notes.append(f"{call.look_id}t1 is {picture.size} and {call.look_id}t2 {size}; {how}")
    draft = replace(
        _pictured(call, (before, after), view, found.boxes),
        notes=list(dict.fromkeys(notes)),
        desktops=desktops_of(call, [frame], instant.desktop_us),
    )
    draft = _worded(call, draft, found, exact)
    if call.mode == "picture" or not found.boxes:
        return draft
    return replace(draft, detail=partial(_with_lines, call, (before, after), found.boxes))


def _frame_of(call: Call, ref: Ref, deck: str) -> tuple[Instant, Frame]:
    """Of a pair of decks, the one with this name."""
    referent = resolve(call, ref, None, ())
    shown = min(referent.one_per_deck(), key=lambda one: one.deck != deck)
    return referent.instant([shown]), referent.frame(call, shown)


def _pictured(call: Call, sides: tuple[_Side, _Side], view: Box, boxes: Sequence[Box]) -> Draft:
    size, places = paired(view.size, CROP_LIMIT)
    frame, stacked = sides[1].frame, places[0].x0 == places[1].x0
    gap = -(-MARK_GAP * view.size.width // places[0].size.width)
    # Two outlines, for a line that shows on any ground.
    marks = [box.padded(gap + more) for box in boxes for more in (0, max(1, gap // MARK_GAP))]
    shown, tiles, names = [], [], []
    for number, (side, place) in enumerate(zip(sides, places, strict=True), 1):
        deck, at_us, own, frame_size = side.frame.deck, side.frame.at_us, side.own(view), side.picture.size
        session = deck.session if deck.session != frame.deck.session else None
        one = ShownFrame(deck.name, at_us, side.frame.source, frame_size, own, own, place, f"t{number}")
        shown.append(replace(one, session=session))
        is_apart = sides[0].frame.deck.session != frame.deck.session
        caption = f"session {deck.session}" if is_apart else f"{stamp(at_us)}s"
        tiles.append(Tile(f"t{number}", caption, own, frame_size, place, outlined=[side.own(mark) for mark in marks]))
        where = "" if call.mode == "text" else f" {(('left', 'right'), ('top', 'bottom'))[stacked][number - 1]}"
        source = f"{shown_name(deck.name)} " if deck.name != frame.deck.name else ""
        source += f"session {deck.session} " if is_apart else ""
        names.append(f"{call.look_id}t{number}{where} {source}at {stamp(at_us)}")

    def draw(final: Size) -> Picture:
        sheet = Sheet(size)
        for tile, side in zip(tiles, sides, strict=True):
            sheet.add(tile, side.picture)
        return sheet.picture.rendered(final)

    return Draft(
        f"{shown_name(frame.deck.name)} native:{view}",
        f"session {frame.deck.session} at {stamp(frame.at_us)}",
        lines=[", ".join(names)],
        image=LazyImage(size, draw, shrunk=places[0].size != view.size, quality=CROP_QUALITY),
        shown=shown,
        session=frame.deck.session,
        decks=[frame.deck.name],
        at_us=frame.at_us,
        quotes=[Quote(one.session, one.deck, one.at_us, one.at_us) for one in shown if one.session],
        extras={"box": [*view], "differences": [[*box] for box in boxes]},
    )


def _worded(call: Call, draft: Draft, found: Differences, exact: bool) -> Draft:
    told = [f"native:{box} {shift.words}" if shift else f"native:{box}" for box, shift in found.measured(MOST_TOLD)]
    untold = max(0, len(found.boxes) - MOST_TOLD) if len(told) > 1 else 0

    def draft_of(count: int) -> Draft:
        more = [f"{len(told) - count + untold} more"] if count < len(told) or untold else []
        line = f"differs in {call.look_id}t2: {'; '.join([*told[:count], *more])}"
        if not told:
            line = "no difference" if exact else "no difference beyond codec noise"
            line += ", but for a caret or the pointer" if found.has_fidgets else ""
        return replace(draft, lines=[*draft.lines, line], summary=line)

    return draft_of(most_that_fit(call, draft_of, len(told), fewest=min(1, len(told))))


def _with_lines(call: Call, sides: tuple[_Side, _Side], boxes: Sequence[Box], draft: Draft) -> Draft:
    """The lines of text that only one side has. Those that have just moved are left out."""
    from oriel.looks.pending import reader_for
    from oriel.looks.views.text import not_installed
    from oriel.recognize.ocr import is_installed

    if not is_installed():
        return replace(draft, notes=[*draft.notes, not_installed()])
    reader, read = reader_for(call), []
    for side in sides:
        lines, unread = reader.lines(call.footage.picture(side.frame), [side.own(box) for box in boxes])
        if unread:  # Half of a side would make the other's lines seem new.
            return replace(draft, notes=[*draft.notes, "the text is not all read yet; asking again reads on"])
        read.append(lines)
    told = []
    for sign, side, lines, others in zip("-+", sides, read, read[::-1], strict=True):
        unmatched = Counter(line.text for line in others)
        for line in lines:
            unmatched[line.text] -= 1
            if unmatched[line.text] < 0 and line.text:
                words = f"{sign} {line.box.x0},{line.box.y0} {quoted_line(line.text, line.doubtful)}"
                told.append((line.box.y0 / side.scale // line.box.size.height * line.box.size.height, words))
    lines_told = [words for _, words in sorted(told, key=lambda pair: pair[0])]
    heading = f"text at native x,y, - only in {call.look_id}t1, + only in {call.look_id}t2:"

    def draft_of(count: int) -> Draft:
        left_out = [f"{len(told) - count} more lines differ; narrow box"] if count < len(told) else []
        said = [heading, *lines_told[:count]] if count else [] if told else ["no line of text differs"]
        return replace(draft, lines=[*draft.lines, *said], notes=[*draft.notes, *left_out])

    return draft_of(most_that_fit(call, draft_of, len(told)))
