"""The text of the frames that a `look`, a `frame` or a `crop` shows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oriel.base.clock import stamp
from oriel.base.geometry import Box
from oriel.looks.arguments import Arguments, CropArguments, LookArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.reading import NOT_INSTALLED, is_slight, most_that_fit, quoted_line, reader_for
from oriel.looks.select import select_frame, shown_name
from oriel.recognize.layout import continues
from oriel.recognize.ocr import is_installed
from oriel.store.audit import ShownFrame, find_look
from oriel.store.moments import changes_until
from oriel.store.ocr_cache import Line, core, nearest_page
from oriel.store.sessions import Deck

REST = "m"
TOLD_CHANGES = 3


@dataclass(frozen=True)
class _Text:
    """One frame's."""

    panel: ShownFrame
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


def with_frame_text(call: Call, draft: Draft, arguments: Arguments) -> Draft:
    session = call.session(draft.session) if draft.session and draft.image else None
    if not session:
        return draft
    decks = {deck.name: deck for deck in session.decks}
    panels = [panel for panel in draft.panels if not panel.handle]
    if not is_installed():
        return _with_changes(call, draft, [(decks[panel.deck], panel) for panel in panels])
    reader, texts = reader_for(call), []
    for panel in panels:
        deck = decks[panel.deck]
        page = reader.page(select_frame(call, deck, panel.at_us), panel.view)
        lines = page.lines_in(panel.view)
        ranked = _by_recency(call, deck, panel, lines)
        due, what = _untold(call, arguments, deck, lines, ranked)
        name = f"{shown_name(deck.name)}: " * (len(panels) > 1)
        heading = f"{name}{what} at native x,y of {page.size}:" if due else f"{name}no {what} found"
        texts.append(_Text(panel, lines, ranked, due, page.unread_in(panel.view), heading))
    count = most_that_fit(call, lambda count: _told(call, draft, texts, count), max(len(text.due) for text in texts))
    return replace(_told(call, draft, texts, count), panels=[*draft.panels, *_panels(texts, count)])


def _by_recency(call: Call, deck: Deck, panel: ShownFrame, lines: list[Line]) -> list[int]:
    changed_us = [0] * len(lines)
    if lines and (changes := changes_until(call.store, deck.id, panel.at_us)):
        boxes = np.array([core(line.box) for line in lines])[:, None]
        others = np.array([change.box for change in changes])[None]
        touched = ((boxes[..., :2] < others[..., 2:]) & (others[..., :2] < boxes[..., 2:])).all(axis=2)
        changed_us = np.where(touched, [change.at_us for change in changes], 0).max(axis=1).tolist()
    ranks = [(-at_us, -line.read_us, is_slight(line)) for at_us, line in zip(changed_us, lines, strict=True)]
    return sorted(range(len(lines)), key=ranks.__getitem__)


def _untold(
    call: Call, arguments: Arguments, deck: Deck, lines: list[Line], ranked: list[int]
) -> tuple[list[int], str]:
    """Less what an earlier answer had: the one that this goes on from, or the one that it is since."""
    if isinstance(arguments, CropArguments) and (ref := arguments.ref) and ref.handle.startswith(REST):
        rest = next(panel for panel in find_look(call.store, ref.look_id).panels if panel.handle == ref.handle)
        if not (arguments.box or arguments.at):
            return ranked[rest.told :], "more text"
    if isinstance(arguments, LookArguments) and arguments.since:
        look = find_look(call.store, arguments.since)
        for panel in look.panels:
            if (look.meta["session"], panel.deck, panel.handle) == (deck.session, deck.name, ""):
                page = nearest_page(call.store, deck, panel.at_us)
                if page and page.at_us == panel.at_us and page.at_us >= deck.horizon_us:
                    baseline = page.lines_in(panel.view)
                    return [index for index in ranked if not _is_among(lines[index], baseline)], "new text"
    return ranked, "text"


def _is_among(line: Line, baseline: list[Line]) -> bool:
    """The same words are news in another place, unless it is the same line that has moved there."""
    return any(
        other.text == line.text and (other.read_us == line.read_us or core(other.box).overlap(line.box).area)
        for other in baseline
    )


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
            notes.append(f"{left_out} older lines left out; {rest} gives them")
        if text.unread:
            name = f"{shown_name(text.panel.deck)} " * (len(texts) > 1)
            notes.append(f"{name}native:{text.unread} is not all read yet, so unknown; asking again reads on")
    newest = [text.quoted[index] for text in texts for index in text.due[: min(count, 3)]]
    return replace(draft, lines=lines, notes=notes, summary=" ".join([draft.summary, *newest]).strip())


def _panels(texts: list[_Text], count: int) -> list[ShownFrame]:
    told = [(text.panel, text.lines[index].box) for text in texts for index in sorted(text.due[:count])]
    panels = [
        ShownFrame(panel.deck, panel.at_us, panel.source, panel.frame_size, box, box, handle=f"r{number}")
        for number, (panel, box) in enumerate(told, 1)
    ]
    for side, text in enumerate(texts, 1):
        if len(text.due) > count:
            panels.append(
                replace(text.panel, place=None, handle=f"{REST}{side}", told=text.ranked.index(text.due[count]))
            )
    return panels


def _with_changes(call: Call, draft: Draft, shown: list[tuple[Deck, ShownFrame]]) -> Draft:
    """All that can be said with no OCR."""
    draft, told = replace(draft, notes=[*draft.notes, NOT_INSTALLED]), []
    for deck, panel in [] if any(line.startswith("changed") for line in draft.lines) else shown:
        name = f"{shown_name(deck.name)} " * (len(shown) > 1)
        changes = [
            change for change in changes_until(call.store, deck.id, panel.at_us) if change.at_us >= deck.horizon_us
        ]
        inside = [change for change in changes if change.box.overlap(panel.view).area][:TOLD_CHANGES]
        told += [f"{name}changed at {stamp(change.at_us)}: {change.kind} native:{change.box}" for change in inside]

    def draft_of(count: int) -> Draft:
        return replace(draft, lines=[*draft.lines, *told[:count]])

    return draft_of(most_that_fit(call, draft_of, len(told)))
