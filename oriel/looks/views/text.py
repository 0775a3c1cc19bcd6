"""A deck as the text in its pictures, read by OCR: in place of them in mode `text`, and beside them in `both`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from weakref import WeakKeyDictionary

import numpy as np

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.geometry import Box, Region
from oriel.looks.arguments import CropArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.pending import reader_for
from oriel.looks.quoting import is_slight, quoted_line
from oriel.looks.select import ReplayRange, select_frame, shown_name
from oriel.looks.sight import has_seen, look_in_sight, seen_frames
from oriel.looks.views.picture import PictureView
from oriel.looks.views.protocol import Compose
from oriel.looks.views.text_replay import captioned_sheet, text_timeline
from oriel.picture.planes import Picture
from oriel.recognize.difference import differing, hull_of
from oriel.recognize.layout import continues
from oriel.recognize.ocr import is_installed
from oriel.recognize.page import CLOSELY, Page
from oriel.recognize.reader import Reader
from oriel.store.audit import ShownFrame, find_look
from oriel.store.lines import Line, core
from oriel.store.moments import changes_until
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame

REST = "m"  # Begins the handle of the lines that an answer had no room for.
TOLD_CHANGES = 3
TALLEST_SCREEN = 4320
LONGEST_TEXT = 3000  # In the heights of small letters, so about as many characters.
_last_read = WeakKeyDictionary[Picture, tuple[object, list[Line], Box]]()
"""A screen that has not changed gives the same picture again."""


def not_installed() -> str:
    return f"text is not read; {how_to_add('text')}"


class TextView(PictureView):
    """The `DeckView` of a screen, a camera or a video in modes `text` and `both`."""

    def frames(self, header: Draft, frames: Sequence[Frame], since: int | None = None) -> Draft:
        return replace(super().frames(header, frames), detail=partial(_with_text, self.call, frames, since, None))

    def crop(self, header: Draft, frame: Frame, region: Region | None, arguments: CropArguments) -> Draft:
        ref, told = arguments.ref, None
        if ref and ref.handle.startswith(REST) and not (arguments.box or arguments.at):
            told = next(one.told for one in find_look(self.call.store, ref.look_id).panels if one.handle == ref.handle)
        draft = super().crop(header, frame, region, arguments)
        return replace(draft, detail=partial(_with_text, self.call, [frame], None, told))

    def storyboard(self, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
        if not is_installed():
            draft = super().storyboard(span, last, compose)
            return replace(draft, notes=[*draft.notes, not_installed()])
        if self.call.mode == "both":
            return captioned_sheet(self.call, span, last, compose)
        return text_timeline(self.call, span, last, compose)


@dataclass(frozen=True)
class _Text:
    """One frame's."""

    shown: ShownFrame
    lines: list[Line]
    """In reading order."""
    ranked: list[int]
    """Their indexes, the most recently changed first."""
    due: list[int]
    """Those of `ranked` that the caller has not been told."""
    unread: Box | None
    heading: str

    @cached_property
    def quoted(self) -> list[str]:
        return [quoted_line(line.text, line.doubtful) for line in self.lines]


def _with_text(call: Call, frames: Sequence[Frame], since: int | None, told: int | None, draft: Draft) -> Draft:
    """Less what the caller has: the lines of the look `since`, or the first `told` of this very frame."""
    parts = [(frame.deck, shown) for frame, shown in zip(frames, draft.shown, strict=False)]
    if not is_installed():
        return _with_changes(call, draft, parts)
    reader, texts = reader_for(call, CLOSELY), []
    for deck, shown in parts:
        frame = select_frame(call, deck, shown.at_us)
        picture = call.footage.picture(frame)
        if earlier := _earlier(call, since, frame):
            lines, unread = _new_lines(call, reader, earlier, frame)
        else:
            lines, unread, view = _all_lines(call, reader, picture, shown.view)
            if view != shown.view:
                rest = f"crop ref={call.look_id} box=native:{shown.view._replace(y0=view.y1)} mode=text"
                draft = replace(draft, notes=[*draft.notes, f"text below is left out; {rest}"])
        ranked = _by_recency(call, deck, shown, lines)
        if told is not None:
            due, what = ranked[told:], "more text"
        else:
            due, what = ranked, "new text" if earlier else "text"
        name = f"{shown_name(deck.name)}: " if len(parts) > 1 else ""
        heading = f"{name}{what} at native x,y of {picture.size}:" if due else f"{name}no {what} found"
        texts.append(_Text(shown, lines, ranked, due, unread, heading))
    count = most_that_fit(call, partial(_told, call, draft, texts), max(len(text.due) for text in texts))
    return replace(_told(call, draft, texts, count), shown=[*draft.shown, *_referents(texts, count)])


def _all_lines(call: Call, reader: Reader, picture: Picture, view: Box) -> tuple[list[Line], Box | None, Box]:
    """The lines, what there was no time for, and the part of the view that they are from."""
    asked, known = (view, call.settings.text_model), _last_read.get(picture)
    if known and known[0] == asked:
        return known[1], None, known[2]
    page = Page(picture, reader.means)
    lines, unread = page.read([top := _top_of(page, view)], reader.expired)
    if not unread:
        _last_read[picture] = asked, lines, top
    return lines, unread, top


def _top_of(page: Page, view: Box) -> Box:
    """A screenshot of a whole web page may hold a hundred answers' worth. A screen's newest lines may be anywhere."""
    if view.size.height <= TALLEST_SCREEN:
        return view
    lines = sorted(page.lines_in(view), key=lambda box: box.y0)
    lengths = accumulate(box.size.width / box.size.height for box in lines)
    cut = next((box.y0 for box, length in zip(lines, lengths, strict=True) if length > LONGEST_TEXT), None)
    return view._replace(y1=cut) if cut and cut > view.y0 else view


def _by_recency(call: Call, deck: Deck, shown: ShownFrame, lines: list[Line]) -> list[int]:
    changed_us = [0] * len(lines)
    if lines and (changes := changes_until(call.store, deck.id, shown.at_us)):
        boxes = np.array([core(line.box) for line in lines])[:, None]
        others = np.array([change.box for change in changes])[None]
        touched = ((boxes[..., :2] < others[..., 2:]) & (others[..., :2] < boxes[..., 2:])).all(axis=2)
        changed_us = np.where(touched, [change.at_us for change in changes], 0).max(axis=1).tolist()
    ranks = [(-at_us, is_slight(line)) for at_us, line in zip(changed_us, lines, strict=True)]
    return sorted(range(len(lines)), key=ranks.__getitem__)


def _earlier(call: Call, since: int | None, frame: Frame) -> Frame | None:
    """The frame of that deck which the caller has seen the whole of, if it is still there."""
    look = look_in_sight(call, since) if since else None
    if look and look.meta["session"] == frame.deck.session:
        for seen in seen_frames(call, look):
            if seen.deck == frame.deck.name and has_seen(seen, None):
                with suppress(OrielError):
                    earlier = select_frame(call, frame.deck, seen.at_us)
                    return earlier if call.footage.picture(earlier).size == call.footage.picture(frame).size else None
    return None


def _new_lines(call: Call, reader: Reader, earlier: Frame, frame: Frame) -> tuple[list[Line], Box | None]:
    """The lines that the earlier frame lacks, and what is unknown. Only what differs is read, in both."""
    before, after = call.footage.picture(earlier), call.footage.picture(frame)
    changed = differing(before.y, after.y)
    area, pages = hull_of(changed), [Page(picture, reader.means) for picture in (after, before)]
    read = []
    for page in pages:
        places = [
            box for box in page.lines_in(area) if changed[box.padded(box.size.height // 2).overlap(area).slices].any()
        ]
        lines, unread = page.read([*places, *page.murky_in(area)], reader.expired)
        read.append(([line for line in lines if changed[line.box.slices].any()], unread))
    (lines, unread), (olds, unknown) = read
    # The same words are news in another place, unless they have left the first.
    gone, new = Counter(line.text for line in olds), []
    for line in sorted(lines, key=lambda line: not any(_is_at(old, line) for old in olds)):
        gone[line.text] -= 1
        if gone[line.text] < 0:
            new.append(line)
    return new, unread.union(unknown) if unread and unknown else unread or unknown


def _is_at(old: Line, line: Line) -> bool:
    return old.text == line.text and bool(core(old.box).overlap(line.box).area)


def _told(call: Call, draft: Draft, texts: list[_Text], count: int) -> Draft:
    """With up to `count` lines of each frame."""
    lines, notes, number = list(draft.lines), list(draft.notes), 0
    for side, text in enumerate(texts, 1):
        told, rest = sorted(text.due[:count]), f"crop ref={call.look_id}{REST}{side} mode=text"
        if told or not (text.due or text.unread):
            lines.append(text.heading)
        above = None
        for number, index in enumerate(told, number + 1):  # noqa: B020 - The numbers run on through both decks.
            box = text.lines[index].box
            place = "" if above and continues(above, box) else f" {box.x0},{box.y0}"
            lines.append(f"{call.look_id}r{number}{place} {text.quoted[index]}")
            above = box
        if left_out := len(text.due) - len(told):
            notes.append(f"{left_out} more lines left out; {rest} gives them")
        if text.unread:
            name = f"{shown_name(text.shown.deck)} " if len(texts) > 1 else ""
            notes.append(f"{name}native:{text.unread} is not all read yet, so unknown; asking again reads on")
    newest = [text.quoted[index] for text in texts for index in text.due[: min(count, 3)]]
    return replace(draft, lines=lines, notes=notes, summary=" ".join([draft.summary, *newest]).strip())


def _referents(texts: list[_Text], count: int) -> list[ShownFrame]:
    """What the ref of each line resolves to, and that of the lines left out."""
    told = [(text.shown, text.lines[index].box) for text in texts for index in sorted(text.due[:count])]
    referents = [
        ShownFrame(shown.deck, shown.at_us, shown.source, shown.frame_size, box, box, handle=f"r{number}")
        for number, (shown, box) in enumerate(told, 1)
    ]
    for side, text in enumerate(texts, 1):
        if len(text.due) > count:
            referents.append(
                replace(text.shown, place=None, handle=f"{REST}{side}", told=text.ranked.index(text.due[count]))
            )
    return referents


def _with_changes(call: Call, draft: Draft, parts: list[tuple[Deck, ShownFrame]]) -> Draft:
    """All that can be said with no OCR."""
    draft, told = replace(draft, notes=[*draft.notes, not_installed()]), []
    for deck, shown in [] if any(line.startswith("changed") for line in draft.lines) else parts:
        name = f"{shown_name(deck.name)} " if len(parts) > 1 else ""
        changes = [
            change for change in changes_until(call.store, deck.id, shown.at_us) if change.at_us >= deck.horizon_us
        ]
        inside = [change for change in changes if change.box.overlap(shown.view).area][:TOLD_CHANGES]
        told += [f"{name}changed at {stamp(change.at_us)}: {change.kind} native:{change.box}" for change in inside]

    def draft_of(count: int) -> Draft:
        return replace(draft, lines=[*draft.lines, *told[:count]])

    return draft_of(most_that_fit(call, draft_of, len(told)))
