"""`replay` in words: a timeline of what appeared and went, quoted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from oriel.base.clock import stamp, to_seconds
from oriel.change.moment import Moment
from oriel.change.select import choose
from oriel.looks import replay, worlds
from oriel.looks.arguments import ReplayArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.reading import NOT_INSTALLED, is_slight, most_that_fit, quoted_line, reader_for
from oriel.looks.select import select_frame
from oriel.looks.window import ReplayRange, header, moments_in, place_name, range_of
from oriel.recognize.ocr import is_installed
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.events import MESSAGE_LINES
from oriel.store.ocr_cache import Line
from oriel.store.sessions import Deck
from oriel.store.timeline import Frame

MOST_MOMENTS = 40
# How many of its lines a moment gets for each one of a scene's. What has gone can be had no other way.
SHARES = {"flash": 8, "local": 3, "motion": 1, "scene": 1}
UNSELECTED = 0.1  # Of that, for a moment that would get no tile.


@dataclass(frozen=True)
class _Entry:
    heading: str
    """When, what and where."""
    kind: str
    panel: ShownFrame
    began_us: int
    at_us: int
    share: float
    lines: list[Line] | None
    """None if there was no time to read it."""


def answer(call: Call, arguments: ReplayArguments) -> Draft:
    window = range_of(call, arguments)
    if worlds.holds_world(call, window.deck, window.instant):
        return replay.answer(call, arguments)
    if not is_installed():
        draft = replay.answer(call, arguments)
        return replace(draft, notes=[*draft.notes, NOT_INSTALLED])
    if call.mode == "both":
        return _captioned(call, window.deck, replay.answer(call, arguments))
    return _timeline(call, window)


def _timeline(call: Call, window: ReplayRange) -> Draft:
    moments, told = moments_in(call, window), header(call, window)
    last = select_frame(call, window.deck, window.end_us)
    size = call.footage.picture(last).size
    told = replace(
        told, panels=[ShownFrame(last.deck.name, last.at_us, last.source, size, size.box, size.box), *told.panels]
    )
    entries = _entries(call, window, moments)
    items = _items(entries)

    def draft_of(count: int) -> Draft:
        return _told(call, told, entries, items[:count], left_out=max(0, len(moments) - MOST_MOMENTS))

    return draft_of(most_that_fit(call, draft_of, len(items)))


def _entries(call: Call, window: ReplayRange, moments: list[Moment]) -> list[_Entry]:
    """In time order. Flashes are read first, the best of them first, and then the rest as they came."""
    selected = {moment.number for moment in choose(moments, window.start_us, window.end_us).moments}

    def share(moment: Moment) -> float:
        return SHARES[moment.kind] * (1 if moment.number in selected else UNSELECTED * min(1, moment.weight))

    reader, entries = reader_for(call), []
    best = sorted(moments, key=lambda moment: (share(moment), moment.weight), reverse=True)[:MOST_MOMENTS]
    flashes = [moment for moment in best if moment.kind == "flash"]
    rest = sorted((moment for moment in best if moment.kind != "flash"), key=lambda moment: moment.shown_us)
    for moment in flashes + rest:
        # A part has no number, so that reading it does not count as reading the moment.
        part = replace(moment, box=window.part_of(moment), number=0) if window.region else moment
        if frame := timeline.frame_at(call.store, window.deck, window.time_of(moment)):
            at_us = max(frame.at_us, window.start_us)
            heading, lines = _heading(part, at_us, window.end_us), reader.moment(frame, part)
            panel, began_us = _panel(frame, part), min(at_us, moment.began_us)
            entries.append(_Entry(heading, moment.kind, panel, began_us, at_us, share(moment), lines))
    return _without_repeats(sorted(entries, key=lambda entry: entry.at_us))


def _heading(moment: Moment, at_us: int, end_us: int) -> str:
    where = "" if moment.kind == "scene" else f" {place_name(moment.box, moment.frame_size)}"
    went = moment.kind == "flash" and moment.ended_us and moment.ended_us <= end_us
    stay = f" for {to_seconds((moment.ended_us or 0) - moment.began_us):.1f}s" if went else ""
    return f"{stamp(at_us)} {moment.kind}{where}{stay}"


def _panel(frame: Frame, moment: Moment) -> ShownFrame:
    return ShownFrame(frame.deck.name, frame.at_us, frame.source, moment.frame_size, moment.box, moment.box)


def _without_repeats(entries: Sequence[_Entry]) -> list[_Entry]:
    """Each line is told where it first appears with room to be told. A message that flashes is told every time."""
    seen: set[str] = set()
    fresh = {}
    for number, entry in sorted(enumerate(entries), key=lambda pair: pair[1].share < SHARES[pair[1].kind]):
        worded = {line.text: line for line in entry.lines or () if line.text}
        known = _echoed(entry, entries) if entry.kind == "flash" and len(worded) <= MESSAGE_LINES else seen
        lines = [line for text, line in worded.items() if text not in known]
        seen.update(line.text for line in lines)
        is_echo = entry.kind == "flash" and worded and not lines
        fresh[number] = replace(entry, lines=entry.lines and lines, share=UNSELECTED if is_echo else entry.share)
    return [fresh[number] for number in range(len(entries))]


def _echoed(flash: _Entry, entries: Sequence[_Entry]) -> set[str]:
    """What better messages of the same time say. One may be found twice, as a change and as a line of writing."""
    ranked = sorted(entries, key=lambda entry: -entry.share)
    return {
        line.text
        for other in ranked[: ranked.index(flash)]
        if other.kind == "flash" and other.began_us <= flash.at_us and flash.began_us <= other.at_us
        for line in other.lines or ()
        if len(other.lines or ()) <= MESSAGE_LINES
    }


def _items(entries: Sequence[_Entry]) -> list[tuple[int, int]]:
    """Every (entry, line) in the order in which it deserves room. An entry with no text has one, for its heading."""
    costs = {}
    for number, entry in enumerate(entries):
        lines = entry.lines or []
        for rank, index in enumerate(sorted(range(len(lines)), key=lambda index: is_slight(lines[index])), 1):
            costs[number, index] = rank / entry.share
        if not lines and (entry.lines is None or entry.share >= SHARES[entry.kind]):
            costs[number, 0] = 2 / entry.share
    return sorted(costs, key=costs.__getitem__)


def _told(call: Call, bare: Draft, entries: list[_Entry], items: list[tuple[int, int]], left_out: int) -> Draft:
    lines, panels, tiles, summary, chosen = [], [], [], "", set(items)
    told = sorted({number for number, _ in items})
    for order, number in enumerate(told, 1):
        entry, ref = entries[number], f"{call.look_id}t{order}"
        lines.append(f"{ref} {entry.heading}{_quotation(entry, number, chosen)}")
        panels.append(replace(entry.panel, handle=f"t{order}"))
        tiles.append({"ref": ref, "at": to_seconds(entry.at_us), "kind": entry.kind, "box": [*entry.panel.view]})
        summary = lines[-1] if entry.kind == "flash" else summary
    left_out += sum(entry.lines != [] for number, entry in enumerate(entries) if number not in told)
    notes = [f"{left_out} more left out; narrow seconds or box"] if left_out else []
    notes += _notes(entries, told, chosen)
    draft = replace(bare, lines=[*lines, *bare.lines], notes=[*bare.notes, *notes], panels=[*panels, *bare.panels])
    return replace(draft, summary=summary, extras={"tiles": tiles})


def _quotation(entry: _Entry, number: int, chosen: set[tuple[int, int]]) -> str:
    if entry.lines is None:
        return ": unread"
    told = [
        quoted_line(line.text, line.doubtful) for index, line in enumerate(entry.lines) if (number, index) in chosen
    ]
    more = [f"+{len(entry.lines) - len(told)}"] * (len(told) < len(entry.lines))
    return f": {' '.join([*told, *more])}" if entry.lines else ""


def _notes(entries: list[_Entry], told: Sequence[int], chosen: set[tuple[int, int]]) -> list[str]:
    cut = any((number, index) not in chosen for number in told for index in range(len(entries[number].lines or ())))
    unread = any(entry.lines is None for entry in entries)
    return [
        *["+N is N more lines; crop the ref with mode=text"] * cut,
        *["not all read yet, so unknown; asking again reads on"] * unread,
    ]


def _captioned(call: Call, deck: Deck, sheet: Draft) -> Draft:
    """A sheet whose tiles' lines also quote what they are about."""
    reader, entries = reader_for(call), []
    tiles = [panel for panel in sheet.panels if panel.place]
    kinds = [next((kind for kind in SHARES if f" {kind}" in line), "scene") for line in sheet.lines]
    for number in sorted(range(len(tiles)), key=lambda number: kinds[number] != "flash"):
        panel = tiles[number]
        page = reader.page(select_frame(call, deck, panel.at_us), panel.about, flash=kinds[number] == "flash")
        lines = None if page.unread_in(panel.about) else page.lines_in(panel.about)
        kind = kinds[number]
        entries.append(_Entry(sheet.lines[number], kind, panel, panel.at_us, panel.at_us, SHARES[kind], lines))
    entries = _without_repeats(sorted(entries, key=lambda entry: tiles.index(entry.panel)))
    items = [item for item in _items(entries) if entries[item[0]].lines != []]

    def draft_of(count: int) -> Draft:
        chosen, told = set(items[:count]), {number for number, _ in items[:count]}
        lines = [
            entry.heading + (_quotation(entry, number, chosen) if number in told else "")
            for number, entry in enumerate(entries)
        ]
        notes = ["text left out; mode=text has more"] * (count < len(items))
        return replace(sheet, lines=[*lines, *sheet.lines[len(tiles) :]], notes=[*sheet.notes, *notes])

    return draft_of(most_that_fit(call, draft_of, len(items)))
