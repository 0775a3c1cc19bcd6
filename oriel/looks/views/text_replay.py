"""A replay in words: a timeline of what appeared and went, or captions for a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from oriel.base.clock import to_seconds
from oriel.change.moment import Moment
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.pending import reader_for
from oriel.looks.quoting import is_slight, quoted_line
from oriel.looks.select import ReplayRange, select_frame
from oriel.looks.views.moments import is_long, moments_in, place_name
from oriel.looks.views.protocol import Compose, Listing, ReplayEntry
from oriel.looks.views.sheet import best_sheet
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.events import MESSAGE_LINES
from oriel.store.ocr_cache import Line
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame

MOST_MOMENTS = 40
# How many of its lines a moment gets for each one of a scene's. What has gone can be had no other way.
SHARES = {"flash": 8, "glitch": 3, "local": 3, "motion": 1, "scene": 1}
SELECTED, UNSELECTED = 12, 0.1  # So many moments get that share, and the rest this part of it.
SCENE_WORTH = 0.7  # Beside a clear message.
UNREAD = "not all read yet, so unknown; asking again reads on"


@dataclass(frozen=True)
class _ReadMoment:
    entry: ReplayEntry
    """Without its text."""
    began_us: int
    share: float
    lines: list[Line] | None
    """None if there was no time to read it."""


_Item = tuple[int, int]
"""The index of a moment, and of one of its lines."""


def text_timeline(call: Call, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
    if is_long(span):  # Its words are those of the tiles that a sheet would have.
        return captioned_sheet(call, span, last, compose)
    moments = _with_last_scene(call, span, last, moments_in(call, span, last))
    read = _read_best(call, span, moments)
    items = _ranked_items(read)

    def draft_of(count: int) -> Draft:
        chosen, told = set(items[:count]), sorted({number for number, _ in items[:count]})
        untold = sum(one.lines != [] for number, one in enumerate(read) if number not in told)
        entries = [_quoting(read[number], number, chosen) for number in told]
        draft = compose(Listing(entries, max(0, len(moments) - MOST_MOMENTS) + untold))
        return replace(draft, notes=[*draft.notes, *_notes(read, told, chosen)])

    draft, size = draft_of(most_that_fit(call, draft_of, len(items))), call.footage.picture(last).size
    end = ShownFrame(
        last.deck.name, last.at_us, last.source, size, size.box, size.box
    )  # For the bare look_id as a ref.
    return replace(draft, shown=[*draft.shown, end])


def captioned_sheet(call: Call, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
    """A sheet whose tiles' lines also quote what they are about."""

    def with_note(listing: Listing) -> Draft:
        draft = compose(listing)
        more = "crop a ref with mode=text" if is_long(span) else "mode=text has more"
        return replace(draft, notes=[*draft.notes, f"text left out; {more}"])

    listing, image = best_sheet(call, span, last, with_note)
    read, summary = _read_tiles(call, span.deck, listing.entries), compose(listing).summary
    items = [item for item in _ranked_items(read) if read[item[0]].lines != []]

    def draft_of(count: int) -> Draft:
        chosen, told = set(items[:count]), {number for number, _ in items[:count]}
        entries = [_quoting(one, number, chosen) if number in told else one.entry for number, one in enumerate(read)]
        draft = (with_note if count < len(items) else compose)(replace(listing, entries=entries))
        unread = [UNREAD] if call.mode == "text" and any(read[number].lines is None for number in told) else []
        return replace(draft, image=image, summary=summary, notes=[*draft.notes, *unread])

    return draft_of(most_that_fit(call, draft_of, len(items)))


def _with_last_scene(call: Call, span: ReplayRange, last: Frame, moments: list[Moment]) -> list[Moment]:
    """Less what came before the range, and with a scene for its end if that is too new or too old to be there."""
    moments = [one for one in moments if one.kind in ("scene", "flash") or one.shown_us >= span.start_us]
    if any(one.kind == "scene" and (one.ended_us is None or one.ended_us > last.at_us) for one in moments):
        return moments
    size = call.footage.picture(last).size
    return [*moments, Moment(0, "scene", min(last.at_us, span.start_us), None, span.end_us, size.box, size, 1)]


def _worth(moment: Moment) -> float:
    return SCENE_WORTH if moment.kind == "scene" else moment.weight


def _read_best(call: Call, span: ReplayRange, moments: list[Moment]) -> list[_ReadMoment]:
    """In time order. Flashes are read first, the best of them first, and then the rest as they came."""
    selected = {moment.number for moment in sorted(moments, key=_worth, reverse=True)[:SELECTED]}

    def share(moment: Moment) -> float:
        is_selected = moment.number in selected or moment.kind == "glitch"
        return SHARES[moment.kind] * (1 if is_selected else UNSELECTED * min(1, moment.weight))

    reader, read = reader_for(call, call.reading_deadline()), []
    best = sorted(moments, key=lambda moment: (share(moment), moment.weight), reverse=True)[:MOST_MOMENTS]
    flashes = [moment for moment in best if moment.kind == "flash"]
    rest = sorted((moment for moment in best if moment.kind != "flash"), key=lambda moment: moment.shown_us)
    for moment in flashes + rest:
        # A part has no number, so that reading it does not count as reading the moment.
        part = replace(moment, box=span.part_of(moment), number=0) if span.region else moment
        if frame := timeline.frame_at(call.store, span.deck, span.time_of(moment)):
            at_us = max(frame.at_us, span.start_us)
            shown = ShownFrame(frame.deck.name, frame.at_us, frame.source, part.frame_size, part.box, part.box)
            entry = ReplayEntry(at_us, moment.kind, _heading(part, span.end_us), part.box, shown)
            read.append(_ReadMoment(entry, min(at_us, moment.began_us), share(moment), reader.moment(frame, part)))
    return _without_repeats(sorted(read, key=lambda one: one.entry.at_us))


def _heading(moment: Moment, end_us: int) -> str:
    where = "" if moment.kind == "scene" else f" {place_name(moment.box, moment.frame_size)}"
    if moment.kind == "glitch" and moment.ended_us:
        return f"glitch{where} for {round((moment.ended_us - moment.began_us) / 1000)} ms"
    went = moment.kind == "flash" and moment.ended_us and moment.ended_us <= end_us
    stay = f" for {to_seconds((moment.ended_us or 0) - moment.began_us):.1f}s" if went else ""
    return f"{moment.kind}{where}{stay}"


def _read_tiles(call: Call, deck: Deck, entries: Sequence[ReplayEntry]) -> list[_ReadMoment]:
    """In the sheet's order, though flashes are read first."""
    reader, read = reader_for(call, call.reading_deadline()), {}
    for number, entry in sorted(enumerate(entries), key=lambda pair: pair[1].kind != "flash"):
        at_us, box = entry.shown.at_us, entry.shown.about
        page = reader.page(select_frame(call, deck, at_us), box, flash=entry.kind == "flash")
        read[number] = _ReadMoment(
            entry, at_us, SHARES[entry.kind], None if page.unread_in(box) else page.lines_in(box)
        )
    return _without_repeats([read[number] for number in range(len(entries))])


def _without_repeats(read: Sequence[_ReadMoment]) -> list[_ReadMoment]:
    """Each line is told where it first appears with room to be told. A message that flashes is told every time."""
    seen: set[str] = set()
    fresh = {}
    for number, one in sorted(enumerate(read), key=lambda pair: pair[1].share < SHARES[pair[1].entry.kind]):
        worded, is_flash = {line.text: line for line in one.lines or () if line.text}, one.entry.kind == "flash"
        known = _echoed(one, read) if is_flash and len(worded) <= MESSAGE_LINES else seen
        lines = [line for text, line in worded.items() if text not in known]
        seen.update(line.text for line in lines)
        is_echo = is_flash and worded and not lines
        fresh[number] = replace(one, lines=one.lines and lines, share=UNSELECTED if is_echo else one.share)
    return [fresh[number] for number in range(len(read))]


def _echoed(flash: _ReadMoment, read: Sequence[_ReadMoment]) -> set[str]:
    """What better messages of the same time say. One may be found twice, as a change and as a line of writing."""
    ranked = sorted(read, key=lambda one: -one.share)
    return {
        line.text
        for other in ranked[: ranked.index(flash)]
        if other.entry.kind == "flash" and other.began_us <= flash.entry.at_us and flash.began_us <= other.entry.at_us
        for line in other.lines or ()
        if len(other.lines or ()) <= MESSAGE_LINES
    }


def _ranked_items(read: Sequence[_ReadMoment]) -> list[_Item]:
    """Every line in the order in which it deserves room. A moment with no text has one item, for its heading."""
    costs = {}
    for number, one in enumerate(read):
        lines = one.lines or []
        for rank, index in enumerate(sorted(range(len(lines)), key=lambda index: is_slight(lines[index])), 1):
            costs[number, index] = rank / one.share
        if not lines and (one.lines is None or one.share >= SHARES[one.entry.kind]):
            costs[number, 0] = 2 / one.share
    return sorted(costs, key=costs.__getitem__)


def _quoting(one: _ReadMoment, number: int, chosen: set[_Item]) -> ReplayEntry:
    """The moment's entry, with those of its lines that were chosen."""
    if one.lines is None:
        return one.entry._replace(words=f"{one.entry.words}: unread", quotes=True)
    told = [quoted_line(line.text, line.doubtful) for index, line in enumerate(one.lines) if (number, index) in chosen]
    if more := len(one.lines) - len(told):
        told.append(f"+{more}")
    return one.entry._replace(words=f"{one.entry.words}: {' '.join(told)}", quotes=True) if told else one.entry


def _notes(read: Sequence[_ReadMoment], told: Sequence[int], chosen: set[_Item]) -> list[str]:
    notes = []
    if any((number, index) not in chosen for number in told for index in range(len(read[number].lines or ()))):
        notes.append("+N is N more lines; crop the ref with mode=text")
    if any(one.lines is None for one in read):
        notes.append(UNREAD)
    return notes
