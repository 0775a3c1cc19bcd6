"""A replay in words: a timeline of the lines that came, or captions for a sheet.

The lines are weighed before they are read, and only about as many are read as the answer has room for.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from oriel.base.clock import to_seconds
from oriel.base.geometry import Box, Size
from oriel.change import params as p
from oriel.change.moment import Moment
from oriel.change.score import letters_of, weigh
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import most_that_fit
from oriel.looks.pending import reader_for
from oriel.looks.quoting import is_slight, quoted_line
from oriel.looks.select import ReplayRange, select_frame
from oriel.looks.views.moments import is_long, moments_in, place_name, region_in
from oriel.looks.views.protocol import Compose, Listing, ReplayEntry
from oriel.looks.views.sheet import best_sheet
from oriel.recognize.layout import in_reading_order
from oriel.recognize.page import BATCH, Page
from oriel.recognize.reader import Reader, Want, is_of_flash
from oriel.recognize.stays import Stay, Stays
from oriel.store import timeline
from oriel.store.audit import ShownFrame
from oriel.store.events import MESSAGE_LINES
from oriel.store.lines import Line, with_margin
from oriel.store.timeline import Frame

SAMPLE = ' "Saved 3 of the files in src/app"'
MOST_SEARCHED, MOST_FLASHES = 8, 16  # The moments that are searched for text that the states do not know.
# Beside the weights of lines, which are about 12 for a message and 0.5 for a line of a page.
UNTRACKED = {"flash": p.FULL_MESSAGE, "glitch": 3, "local": 3, "motion": 1, "scene": 0.1}
HEADING, FIRST_LINES = 3, 2  # A scene's heading; and what its best line gains, or half as much its second.
SLIGHT, ALIKE = 0.2, 0.1  # What is left of a very short line's weight; and of one that looks like another.
SHARES = {"flash": 8, "glitch": 3, "local": 3, "motion": 1, "scene": 1}  # Of the room, for a tile of each kind.
UNREAD = "not all read yet, so unknown; asking again reads on"
LOST = "some frames are missing or damaged, so their text is unknown"


@dataclass(eq=False)
class _Step:
    """What came at one time."""

    entry: ReplayEntry
    """Without its text."""
    weight: float = 0
    """Of its heading alone."""
    lines: dict[Line, float] = field(default_factory=dict)
    """With their weights."""
    more: int = 0
    """The lines that were not read, as there would be no room for them."""
    unread: bool = False
    """Time ran out."""


_Item = tuple[_Step, Line | None]


def text_timeline(call: Call, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
    if is_long(span):  # Its words are those of the tiles that a sheet would have.
        return captioned_sheet(call, span, last, compose)
    size = call.footage.picture(last).size
    reader = reader_for(call)
    steps = _Steps(call, reader, span, last, size).read()
    items, unread = _ranked(steps), [UNREAD if reader.expired() else LOST] if any(one.unread for one in steps) else []

    def draft_of(count: int) -> Draft:
        chosen, told = set(items[:count]), {step for step, _ in items[:count]}
        untold = sum(bool(step.lines or step.more or step.weight) for step in steps if step not in told)
        draft = compose(Listing([_quoting(step, chosen) for step in steps if step in told], untold))
        is_cut = any(step.more or any((step, line) not in chosen for line in step.lines) for step in told)
        notes = ["+N is N more lines; crop the ref with mode=text"] if is_cut else []
        return replace(draft, notes=[*draft.notes, *notes, *unread])

    draft = draft_of(most_that_fit(call, draft_of, len(items)))
    end = ShownFrame(
        last.deck.name, last.at_us, last.source, size, size.box, size.box
    )  # For the bare look_id as a ref.
    return replace(draft, shown=[*draft.shown, end])


class _Steps:
    """A range's steps: its scenes, flashes and glitches, and each other time at which lines came."""

    def __init__(self, call: Call, reader: Reader, span: ReplayRange, last: Frame, size: Size) -> None:
        self._call, self._span, self._reader = call, span, reader
        self._start_us = min(span.end_us, max(span.start_us, span.deck.start_us or 0))
        self._stays = self._reader.stays(span.deck, self._start_us, span.end_us)
        self._region = region_in(call, span, last)
        moments = [self._within(moment) for moment in moments_in(call, span, last)]
        self._moments = [moment for moment in moments if moment.box.area and moment.shown_us >= self._start_us]
        if not any(one.kind == "scene" and one.began_us <= self._start_us for one in self._moments):
            whole = self._stays.timeline.sizes[0] if len(self._stays.all) else size
            opening = Moment(0, "scene", self._start_us, None, self._start_us, whole.box, whole, 1)
            self._moments.insert(0, self._within(opening))
        self._steps: dict[Moment | int, _Step] = {}

    def read(self) -> list[_Step]:
        """In time order."""
        weights, wants = _weights(self._stays, self._region), dict[Want, tuple[_Step, float]]()
        owners = self._owners([*weights])
        room, letters = _room(self._call), letters_of(self._stays.timeline.lines)
        counts = Counter[_Step]()
        for stay in sorted(weights, key=weights.__getitem__, reverse=True):
            counts[step := owners[stay]] += 1
            if step.entry.kind == "scene":
                weights[stay] += FIRST_LINES * min(1, weights[stay]) / counts[step]
        for stay in sorted(weights, key=weights.__getitem__, reverse=True):
            if (room := room - letters[stay.row] - 3) > 0:
                wants[Want.line(stay)] = owners[stay], weights[stay]
            elif letters[stay.row] >= p.SHORT_LINE:
                owners[stay].more += 1
        chosen = [want.of for want in wants if isinstance(want.of, Stay)]
        for moment in self._searched():
            wants[Want.moment(moment, chosen)] = self._step_of(moment), UNTRACKED[moment.kind] * moment.weight
        for _, met, found in self._reader.read(self._span.deck, self._stays, [*wants]):
            for want, line, _ in found:
                step, weight = wants[want]
                step.lines[line] = max(step.lines.get(line, 0), weight * _clarity(want, line))
            wants = {want: its for want, its in wants.items() if want not in met}
        for step, _ in wants.values():
            step.unread = True
        return _without_repeats(sorted(self._steps.values(), key=lambda step: step.entry.at_us))

    def _within(self, moment: Moment) -> Moment:
        """The part of it that is in the range. Of a scene, that is also what came before."""
        is_carried = moment.kind in ("scene", "flash") or moment.shown_us > self._span.end_us
        shown_us = max(self._start_us, min(self._span.end_us, moment.shown_us)) if is_carried else moment.shown_us
        began_us = max(self._start_us, moment.began_us)
        return replace(moment, box=self._span.part_of(moment), began_us=began_us, shown_us=shown_us)

    def _owners(self, stays: Sequence[Stay]) -> dict[Stay, _Step]:
        """A step's time is that by which all its lines had come."""
        flashes = sorted((one for one in self._moments if one.kind == "flash"), key=lambda one: one.box.area)
        scenes = [one for one in self._moments if one.kind == "scene"]
        groups: dict[Moment | int, list[Stay]] = {}
        came_us = -p.SAME_EVENT_US
        for stay in sorted(stays, key=lambda stay: stay.came_us):
            causes = (
                one for one in scenes if 0 <= stay.came_us - one.began_us <= p.GONE_US and one.shown_us < stay.went_us
            )
            cause = next((one for one in flashes if is_of_flash(stay, one)), None) or next(causes, None)
            if not cause and (
                stay.came_us - came_us > p.GONE_US or stay.came_us >= min(one.went_us for one in groups[came_us])
            ):
                came_us = stay.came_us
            groups.setdefault(cause or came_us, []).append(stay)
        for key, group in groups.items():
            at_us, lines = group[-1].came_us, self._stays.timeline.lines
            size = self._stays.timeline.sizes[self._stays.timeline.state_at(at_us)]
            hull = reduce(Box.union, (with_margin(Box(*lines["box"][stay.row].tolist()), size.box) for stay in group))
            moment = key if isinstance(key, Moment) else Moment(0, "local", at_us, None, at_us, hull, size, 0)
            if moment.kind == "flash" and at_us - moment.began_us > p.SAME_EVENT_US:
                moment = replace(moment, began_us=at_us)  # It was written bit by bit, and stood whole only from then.
            self._steps[key] = self._step(replace(moment, shown_us=at_us))
        return {stay: self._steps[key] for key, group in groups.items() for stay in group}

    def _searched(self) -> list[Moment]:
        """What has gone can be had no other way, so it comes first."""
        ranked = sorted(self._moments, key=lambda one: (one.kind == "motion", one.kind != "scene", -one.weight))
        gone = [one for one in ranked if one.kind in ("flash", "glitch")][:MOST_FLASHES]
        return [*gone, *[one for one in ranked if one.kind not in ("flash", "glitch")][:MOST_SEARCHED]]

    def _step_of(self, moment: Moment) -> _Step:
        """For what its best frame shows. That of a scene may be long after the scene's own lines came."""
        step = self._steps.get(moment)
        if step and moment.kind == "scene" and moment.shown_us - step.entry.at_us > p.MAX_SETTLE_US:
            moment = replace(moment, kind="local")
        if moment not in self._steps:
            self._steps[moment] = self._step(moment)
        return self._steps[moment]

    def _step(self, moment: Moment) -> _Step:
        deck, box, size = self._span.deck, moment.box, moment.frame_size
        frame = timeline.frame_at(self._call.store, deck, moment.shown_us) or select_frame(
            self._call, deck, self._span.end_us
        )
        shown = ShownFrame(deck.name, frame.at_us, frame.source, size, box, box)
        entry = ReplayEntry(max(frame.at_us, self._span.start_us), moment.kind, _heading(moment), box, shown)
        weight = {"scene": HEADING, "glitch": HEADING, "local": 0}.get(moment.kind, moment.weight)
        return _Step(entry, weight if moment.weight >= p.NAMED_WEIGHT or moment.kind == "glitch" else 0)


def _weights(stays: Stays, region: Box | None) -> dict[Stay, float]:
    """As a sheet weighs them. A line that looks like an earlier one is mostly the same again."""
    if not stays.all:
        return {}
    subjects, weights, seen = weigh(stays.timeline, [], None, []), {}, set[int]()
    for stay in sorted(stays.all, key=lambda stay: stay.came_us):
        subject = int(subjects.subject[stay.row])
        if not region or region.overlap(stay.box).area:
            weights[stay] = float(subjects.weights[subject]) * (ALIKE if subject in seen else 1)
            seen.add(subject)
    return weights


def _room(call: Call) -> float:
    """In letters. Headings will take some of it, but then some lines turn out to be icons or repeats."""
    return call.budget * len(SAMPLE) / call.pricing.text_tokens(SAMPLE)


def _clarity(want: Want, line: Line) -> float:
    """Letters that are too large for the states are a title."""
    if (
        isinstance(want.of, Moment)
        and not line.doubtful
        and line.box.size.height > p.LARGEST_TEXT
        and len(line.text) > 2
    ):
        return max(1, p.FULL_MESSAGE / UNTRACKED[want.of.kind])
    return SLIGHT if is_slight(line) else 1


def _heading(moment: Moment) -> str:
    where = "" if moment.kind == "scene" else f" {place_name(moment.box, moment.frame_size)}"
    if moment.kind == "glitch" and moment.ended_us:
        return f"glitch{where} for {round((moment.ended_us - moment.began_us) / 1000)} ms"
    went = moment.kind == "flash" and moment.ended_us
    stay = f" for {to_seconds((moment.ended_us or 0) - moment.began_us):.1f}s" if went else ""
    return f"{moment.kind}{where}{stay}"


def _without_repeats(steps: Sequence[_Step]) -> list[_Step]:
    """Each line is told where it first came. A message that flashes is told every time, though it be found twice."""
    firsts: dict[str, tuple[_Step, Line]] = {}
    for step in sorted(steps, key=lambda step: (step.entry.at_us, step.entry.kind != "flash")):
        lines, step.lines = step.lines, {}
        is_message = step.entry.kind == "flash" and len(lines) <= MESSAGE_LINES
        for line in (line for line in in_reading_order([*lines]) if line.text):
            first, its = firsts.get(line.text, (None, line))
            if not first or (is_message and step.entry.at_us - first.entry.at_us > p.SAME_EVENT_US):
                step.lines[line], firsts[line.text] = lines[line], (step, line)
            else:
                first.lines[its] = max(first.lines[its], lines[line])
        if step.entry.kind in ("local", "motion", "flash") and lines and not step.lines:
            step.weight = 0
    return list(steps)


def _ranked(steps: Iterable[_Step]) -> list[_Item]:
    """Every line in the order in which it deserves room. A step with no text has one item, for its heading."""
    weights: dict[_Item, float] = {}
    for step in steps:
        weights |= {(step, line): weight for line, weight in step.lines.items()}
        if step.weight or step.unread:
            weights[step, None] = step.weight
    return sorted(weights, key=weights.__getitem__, reverse=True)


def _quoting(step: _Step, chosen: set[_Item]) -> ReplayEntry:
    """The step's entry, with those of its lines that were chosen."""
    told = [quoted_line(line.text, line.doubtful) for line in step.lines if (step, line) in chosen]
    if more := len(step.lines) - len(told) + step.more:
        told.append(f"+{more}")
    if step.unread:
        told.append("unread")
    return step.entry._replace(words=f"{step.entry.words}: {' '.join(told)}", quotes=True) if told else step.entry


def captioned_sheet(call: Call, span: ReplayRange, last: Frame, compose: Compose) -> Draft:
    """A sheet whose tiles' lines also quote what they are about."""

    def with_note(listing: Listing) -> Draft:
        draft = compose(listing)
        more = "crop a ref with mode=text" if is_long(span) else "mode=text has more"
        return replace(draft, notes=[*draft.notes, f"text left out; {more}"])

    listing, image = best_sheet(call, span, last, with_note)
    steps, summary = _read_tiles(call, span, listing.entries), compose(listing).summary
    items = _ranked(steps)

    def draft_of(count: int) -> Draft:
        chosen, told = set(items[:count]), {step for step, _ in items[:count]}
        entries = [_quoting(step, chosen) if step in told else step.entry for step in steps]
        is_cut = count < len(items) or any(step.more for step in steps)
        draft = (with_note if is_cut else compose)(replace(listing, entries=entries))
        unread = [UNREAD] if call.mode == "text" and any(step.unread for step in told) else []
        return replace(draft, image=image, summary=summary, notes=[*draft.notes, *unread])

    return draft_of(most_that_fit(call, draft_of, len(items)))


def _read_tiles(call: Call, span: ReplayRange, entries: Sequence[ReplayEntry]) -> list[_Step]:
    """Each as far as its share of the room, the tallest and longest lines first."""
    reader, steps, seen = reader_for(call), [_Step(entry) for entry in entries], set[str]()
    room = _room(call) / (1 if call.mode == "text" else 2)
    shares = [SHARES[entry.kind] for entry in entries]
    for number, step in enumerate(steps):
        if reader.expired():
            step.unread = True
            continue
        page = Page(call.footage.picture(select_frame(call, span.deck, step.entry.shown.at_us)), reader.means)
        room -= _read_tile(reader, page, step, room * shares[number] / sum(shares[number:]), seen)
    return _without_repeats(steps)


def _read_tile(reader: Reader, page: Page, step: _Step, room: float, seen: set[str]) -> int:
    """Returns the letters that were new."""
    about, letters = step.entry.shown.about, 0
    lines = sorted(page.lines_in(about), key=lambda box: -box.size.height * min(box.size.width, 8 * box.size.height))
    due = [*page.murky_in(about), *lines]
    while due and letters <= room and not step.unread:
        found, unread = page.read(due[: BATCH // 2], reader.expired)
        due, step.unread = due[BATCH // 2 :], bool(unread)
        for line in sorted((line for line in found if line not in step.lines), key=lambda line: -line.box.size.height):
            letters += 0 if line.text in seen else len(line.text)
            step.lines[line] = SHARES[step.entry.kind] * (SLIGHT if is_slight(line) else 1) / (1 + letters)
            seen.add(line.text)
    step.more = sum(box.size.width > 4 * box.size.height for box in due)
    return letters
