"""A short window as a filmstrip: its changed frames, cropped to what moves, with insets of messages too small there."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from oriel.base.clock import stamp
from oriel.base.geometry import Box, Size, centred
from oriel.change import params as p
from oriel.change.runs import Run, outliers, spread
from oriel.change.steps import around
from oriel.looks.draft import Draft, LazyImage
from oriel.looks.fit import cost_without_picture, fits
from oriel.looks.quoting import quoted_line
from oriel.looks.views.measures import Film, Measure
from oriel.looks.views.protocol import Compose, Listing, ReplayEntry
from oriel.looks.views.sheet import QUALITY, largest_sheet, story_of
from oriel.picture.layout import in_rows
from oriel.picture.planes import Picture
from oriel.picture.sheet import LABEL_WIDTH, LIMIT, MAX_TILES, Grid, Sheet, Tile
from oriel.recognize.ocr import is_installed
from oriel.store.audit import ShownFrame

MARGIN = 24
SMALLEST_VIEW = Size(LABEL_WIDTH, 80)
MOST_INSETS, INSET_ROWS = 3, 4
INSET_ZOOM = 1.3  # Beside the least size at which its text can be read.
PICTURED_TEXT, MEASURED_TEXT = 0.28, 0.75  # Of the budget: the most for measures, beside a picture and without.
MOST_QUOTED = 3  # Lines of a message, in mode `both`.


class _Cut(NamedTuple):
    """A part of a frame that is to be a tile. They sort in the sheet's order."""

    number: int
    is_inset: bool
    view: Box
    scale: float

    @property
    def size(self) -> Size:
        return self.view.size.scaled(self.scale)


class _Plan(NamedTuple):
    cuts: list[_Cut]
    places: list[Box]
    size: Size


def filmstrip(film: Film, compose: Compose) -> Draft | None:
    """None if the budget has no room for a picture."""
    strip = _Strip(film)
    call, size = film.call, largest_sheet(film.call, strip.worded(compose(Listing([], 0)), [], []), LIMIT)
    if not size:
        return None
    film.hold([*film.measured_frames, *strip.numbers(MAX_TILES)])
    measures = _affordable(
        film, film.measures(), lambda told: strip.worded(compose(Listing([], 0)), told, []), PICTURED_TEXT
    )
    while True:
        if size and (plan := strip.planned(size)):
            draft = strip.draft(plan, measures, compose)
            if fits(call, draft, plan.size):
                return draft
            # Its own lines may leave less room than the bare text did.
            size = largest_sheet(call, draft, size.scaled(0.97))
        elif len(measures) > 1:
            measures, size = measures[:-1], LIMIT
        else:
            return None


def with_measures(film: Film, compose: Compose, storyboard: Callable[[Compose], Draft]) -> Draft:
    """A replay in words, whose moments are joined by what was measured."""

    def composed(measures: Sequence[Measure], listing: Listing) -> Draft:
        if not measures:
            return compose(listing)
        measured = sorted((_entry(film, measure) for measure in measures), key=lambda entry: entry.at_us)
        if listing.labelled:  # Its picture has numbered the tiles already.
            draft, told = compose(listing), [f"{stamp(entry.at_us)} {entry.words}" for entry in measured]
        else:
            draft, told = compose(replace(listing, entries=_joined(listing.entries, measured))), []
        lines = [f"{len(film.frames)} frames compared, {film.rate}", *draft.lines, *told]
        return replace(
            draft, lines=lines, notes=[*draft.notes, *_untold(film, measures)], quotes=[*draft.quotes, film.quote]
        )

    film.hold(film.measured_frames)
    measures = _affordable(film, film.measures(), partial(composed, listing=Listing([], 0)), MEASURED_TEXT, fewest=0)
    return storyboard(partial(composed, measures))


def _joined(entries: Sequence[ReplayEntry], measured: Sequence[ReplayEntry]) -> list[ReplayEntry]:
    """In time order. What both tell is told on one line."""
    joined = list(entries)
    for entry in measured:
        for index, one in enumerate(entries):
            if (one.at_us, one.kind) == (entry.at_us, entry.kind) and one.box.overlap(entry.box).area:
                joined[index] = entry._replace(words=f"{entry.words}; {joined[index].words}")
                break
        else:
            joined.append(entry)
    return sorted(joined, key=lambda entry: entry.at_us)


def _affordable(
    film: Film, measures: list[Measure], draft_of: Callable[[list[Measure]], Draft], share: float, fewest: int = 1
) -> list[Measure]:
    """As many as leave the text within this share of the budget."""
    while len(measures) > fewest and cost_without_picture(film.call, draft_of(measures)) > share * film.call.budget:
        measures = measures[:-1]
    return measures


def _entry(film: Film, measure: Measure) -> ReplayEntry:
    run, frame = measure.run, film.frames[measure.run.first.number]
    box = run.box.padded(p.ABOUT_MARGIN).overlap(film.size.box)
    shown = ShownFrame(frame.deck.name, frame.at_us, frame.source, film.size, box, box)
    return ReplayEntry(frame.at_us, _kind(run), measure.words, box, shown, quotes=True)


def _kind(run: Run) -> str:
    if run.is_blip:
        return "glitch" if run.last.at_us - run.first.at_us < p.BRIEFEST_US else "flash"
    return "motion" if len(run.parts) >= p.MOTION_STEPS else "local"


def _untold(film: Film, measures: Sequence[Measure]) -> list[str]:
    count = len(film.runs) - sum(measure.times for measure in measures)
    return [f"{count} more not measured; narrow box"] if measures and count else []


@dataclass
class _Strip:
    """What a film's sheet could show."""

    film: Film

    @cached_property
    def runs(self) -> list[Run]:
        """Those that are shown, the most telling first. Typing or a clock would only widen the crop."""
        return [run for run in self.film.ranked if not run.is_slight] or self.film.ranked

    @cached_property
    def view(self) -> Box:
        size = self.film.size
        return centred(
            around([run.moving(size) for run in self.runs]).padded(MARGIN).overlap(size.box), SMALLEST_VIEW, size.box
        )

    @cached_property
    def changed(self) -> list[int]:
        """The frames that may have a tile. The last is how things ended, if only by a slight change."""
        last = max(run.last.number for run in self.film.runs if run.box.overlap(self.view).area)
        return sorted({last, *(part.step.number for run in self.runs for part in run.parts)})

    @cached_property
    def kinds(self) -> dict[int, str]:
        kinds = {part.step.number: "local" if run.is_blip else _kind(run) for run in self.runs for part in run.parts}
        for run in self.runs:
            if run.undoes:
                kinds[run.undoes.peak.number] = _kind(run) if run.is_blip else "flash"
        return kinds | {0: "scene"}

    @cached_property
    def messages(self) -> list[_Cut]:
        """The weightiest text that came or went, by the storyboard's measure, each in a frame that shows it well."""
        film = self.film
        story = story_of(film.call, film.span, film.frames[-1])
        weights = story.subjects.weights[story.listed]
        weights = np.where(weights >= p.FLASH_WEIGHT, weights, 0)
        if not weights.any() or set(story.timeline.sizes) != {film.size}:
            return []
        candidates, times = story.insets([Grid.filling(LIMIT, INSET_ROWS)]), [frame.at_us for frame in film.frames]
        cuts: list[_Cut] = []
        while candidates and len(cuts) < MOST_INSETS:
            gains = [one.shows[:, : len(weights)] @ weights for one in candidates]
            best, gain = max(zip(candidates, gains, strict=True), key=lambda pair: pair[1].max(initial=0))
            if gain.max(initial=0) < p.SHOWN * p.FLASH_WEIGHT:
                break
            row = int(gain.argmax())
            weights = weights * (best.shows[row, : len(weights)] < p.SHOWN / 2)
            about, (x0, _, x1, _) = Box(*best.abouts[row].tolist()), best.views[row].tolist()
            view = about.padded(p.ABOUT_MARGIN).union(about._replace(x0=x0, x1=x1)).overlap(film.size.box)
            number = max(0, bisect_right(times, story.timeline.shown_us[best.states[row]]) - 1)
            # The storyboard also weighs what was only pointed at.
            if there := [part.step.number for run in film.runs for part in run.parts if part.box.overlap(view).area]:
                number = max((one for one in there if one <= number), default=number)
                cuts.append(_Cut(number, True, view, min(p.MOST_ENLARGED, INSET_ZOOM * float(best.scales[row]))))
        return cuts

    @cached_property
    def _kept(self) -> list[int]:
        """The frames that sampling must not lose, the most needed first."""
        steps = sorted({part.step for run in self.runs for part in run.parts}, key=lambda step: step.number)
        undone = [run.undoes for run in self.runs if run.undoes]
        peaks = [step.number for step in (*(run.peak for run in undone), *outliers(steps, self.view))]
        stalls = [step.number for run in self.runs for pair in self.film.stalls_of(run) for step in pair]
        ends = [step.number for run in self.runs for step in (run.last, run.first)]
        return [0, self.changed[-1], *peaks[: MAX_TILES // 2], *stalls[: MAX_TILES // 4], *ends]

    def numbers(self, count: int) -> list[int]:
        return spread(self._kept, [0, *self.changed], count)

    def planned(self, room: Size) -> _Plan | None:
        """As many frames as can be made out, as large as they can be. Messages come before either."""
        least = min(1, LABEL_WIDTH / max(self.view.size))
        for told in range(len(self.messages), -1, -1):
            messages = [
                cut._replace(scale=min(cut.scale, room.width / cut.view.size.width)) for cut in self.messages[:told]
            ]
            for count in range(min(MAX_TILES, len(self.changed) + 1), 1, -1):
                scale = min(
                    p.MOST_ENLARGED if max(self.view.size) < 2 * LABEL_WIDTH else 1, room.width / self.view.size.width
                )
                while scale >= least:
                    if plan := self._packed(count, scale, messages, room):
                        return plan
                    scale *= 0.98
        return None

    def _packed(self, count: int, scale: float, messages: list[_Cut], room: Size) -> _Plan | None:
        numbers = self.numbers(count)
        insets = [cut for cut in messages if not self._is_legible(cut, numbers, scale)]
        numbers = self.numbers(min(count, MAX_TILES - len(insets)))
        insets = [cut for cut in messages if cut in insets or not self._is_legible(cut, numbers, scale)]
        cuts = [*(_Cut(number, False, self.view, scale) for number in numbers), *sorted(insets)]
        # Insets go last, so that the frames keep to their columns.
        places, size = in_rows([cut.size for cut in cuts], room.width)
        if size.height > room.height or len(cuts) > MAX_TILES:
            return None
        placed = sorted(zip(cuts, places, strict=True))
        return _Plan([cut for cut, _ in placed], [place for _, place in placed], size)

    def _is_legible(self, message: _Cut, numbers: list[int], scale: float) -> bool:
        """Whether one of these frames shows it well enough."""
        showing = max(number for number in [0, *self.changed] if number <= message.number)
        inside = message.view.padded(-p.ABOUT_MARGIN)
        return (
            showing in numbers and inside.overlap(self.view) == inside and scale * INSET_ZOOM >= min(1, message.scale)
        )

    def draft(self, plan: _Plan, measures: Sequence[Measure], compose: Compose) -> Draft:
        film, entries, tiles = self.film, [], []
        for index, (cut, place) in enumerate(zip(plan.cuts, plan.places, strict=True), 1):
            frame, at_us = film.frames[cut.number], film.time_of(cut.number)
            kind = "local" if cut.is_inset else self.kinds.get(cut.number, "local")
            shown = ShownFrame(frame.deck.name, frame.at_us, frame.source, film.size, cut.view, cut.view, place)
            quotes = self._quotes(cut, plan)
            entries.append(
                ReplayEntry(at_us, kind, f"{kind}: {quotes}" if quotes else kind, cut.view, shown, bool(quotes))
            )
            tiles.append(Tile(f"t{index}", f"{stamp(at_us)}s", cut.view, film.size, place))
        draft = self.worded(compose(Listing(entries, 0, labelled=True)), measures, plan.cuts)
        return replace(draft, image=LazyImage(plan.size, partial(self._draw, plan, tiles), quality=QUALITY))

    def _quotes(self, cut: _Cut, plan: _Plan) -> str:
        """The messages that this tile is the one to show."""
        quotes = []
        for message, words in self._read.items():
            own = [one for one in plan.cuts if one[:3] == message[:3]]
            earlier = [one for one in plan.cuts if not one.is_inset and one.number <= message.number]
            if cut == (own or earlier)[-1] and (own or self._is_legible(message, [cut.number], cut.scale)):
                quotes += words
        return " ".join(quotes)

    @cached_property
    def _read(self) -> dict[_Cut, list[str]]:
        call = self.film.call
        if call.mode != "both" or not is_installed():
            return {}
        from oriel.looks.pending import reader_for

        reader, frames = reader_for(call), {cut: self.film.frames[cut.number] for cut in self.messages}
        lines = {cut: reader.lines(call.footage.picture(frame), [cut.view])[0] for cut, frame in frames.items()}
        return {cut: [quoted_line(line.text, line.doubtful) for line in lines[cut][:MOST_QUOTED]] for cut in lines}

    def worded(self, draft: Draft, measures: Sequence[Measure], cuts: Sequence[_Cut]) -> Draft:
        film, told = self.film, []
        refs = {cut.number: f" {film.call.look_id}t{index}" for index, cut in enumerate(cuts, 1) if not cut.is_inset}
        for run, words, _ in sorted(measures, key=lambda measure: measure.run.first.number):
            ref = refs.get(run.first.number, "") if run in self.runs else ""
            told.append(f"{ref} {stamp(run.first.at_us)} {words}".lstrip())
        notes = _untold(film, measures)
        if (shown := len(refs) - 1) < len(self.changed):
            notes.append(f"sampled: {max(0, shown)} of {len(self.changed)} changed frames; narrow seconds")
        if len(self.runs) < len(film.runs):
            notes.append("small changes have no tiles; give their box")
        where = f" of native:{self.view}" if self.view != film.size.box else ""
        strip = f"changed frames{where}, {film.rate}"
        return replace(
            draft,
            lines=[strip, *draft.lines, *told],
            notes=[*draft.notes, *notes],
            summary=measures[0].words if measures else "",
            quotes=[*draft.quotes, film.quote],
        )

    def _draw(self, plan: _Plan, tiles: Sequence[Tile], size: Size) -> Picture:
        self.film.hold(cut.number for cut in plan.cuts)
        sheet = Sheet(plan.size)
        for cut, tile in zip(plan.cuts, tiles, strict=True):
            sheet.add(tile, self.film.held[cut.number])
        return sheet.picture.rendered(size)
