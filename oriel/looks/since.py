"""`look` with `since` or `wait`: a picture only if something worth seeing has changed."""

import time
from dataclasses import dataclass, replace

from oriel.base.clock import stamp, to_us
from oriel.base.geometry import MAX_SIDE, Box, Region
from oriel.change.moment import Change
from oriel.change.select import latest_flash
from oriel.looks import worlds
from oriel.looks.arguments import LookArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fitting import NO_ROOM, longest
from oriel.looks.present import Present, find_present, present_draft
from oriel.looks.refs import source_box
from oriel.looks.select import shown_name
from oriel.looks.window import unshown_panel
from oriel.store.audit import ShownFrame, find_look
from oriel.store.moments import changes_after, flashes_ending
from oriel.store.sessions import Deck

POLL_SECONDS = 0.04
QUIET_SECONDS = 0.3  # With no further change for this long, the picture has settled.
SETTLE_SECONDS = 0.9  # Leaves time to answer within 1 s of the change.
NEAR = 48  # Pixels. Changes this close are told as one.
MAX_REGIONS = 3
KINDS = ("local", "motion", "scene")


@dataclass(frozen=True)
class _Baseline:
    """What the caller has seen."""

    session: int | None
    panels: list[ShownFrame]
    region: Region | None

    def panel(self, deck: Deck) -> ShownFrame | None:
        return next((panel for panel in self.panels if panel.deck == deck.name), None)

    def watched(self, panel: ShownFrame) -> Box:
        return source_box(self.region, panel.frame_size) if self.region else Box(0, 0, MAX_SIDE, MAX_SIDE)


News = dict[str, list[Change]]
"""By deck, newest first."""


def look_for_change(call: Call, arguments: LookArguments) -> Draft:
    present = find_present(call, arguments.deck)
    baseline = _baseline(call, arguments, present)
    deadline = time.monotonic() + arguments.wait
    while (news := _news(call, present, baseline)) == {} and time.monotonic() < deadline:
        call.sleep(POLL_SECONDS)
        present = find_present(call, arguments.deck)
    if news and arguments.wait:
        _settle(call, present, baseline, news)
        present = find_present(call, arguments.deck)
        news = _news(call, present, baseline)
    draft = present_draft(call, present)
    if not present or news is None:
        return draft
    if news:
        return _changed(call, draft, present, baseline, news)
    if not arguments.since:
        return replace(draft, lines=[f"nothing changed in {arguments.wait:g}s"])
    # It keeps the earlier look's panels: that is still the picture that the caller holds.
    subject = f"unchanged since {arguments.since}"
    return replace(draft, subject=subject, image=None, detail=None, panels=baseline.panels, guarded=False)


def _baseline(call: Call, arguments: LookArguments, present: Present | None) -> _Baseline:
    if not arguments.since:
        draft = present_draft(call, present)
        return _Baseline(draft.session, list(draft.panels), arguments.box)
    look = find_look(call.store, arguments.since)
    panels = [panel for panel in look.panels if not panel.handle]
    if call.budget > look.meta["cost"]["budget"] and any(note.startswith(NO_ROOM) for note in look.meta["notes"]):
        panels = []  # The caller has raised its budget to get the picture that it never had.
    elif look.meta["action"] == "replay" and look.panels:  # It told all that happened up to its end.
        last = max(look.panels, key=lambda panel: panel.at_us)
        whole = last.frame_size.box
        panels = [ShownFrame(last.deck, to_us(look.meta["at"]), last.source, last.frame_size, whole, whole)]
    return _Baseline(look.meta["session"], panels, arguments.box)


def _news(call: Call, present: Present | None, baseline: _Baseline) -> News | None:
    """None if what the caller has seen is not of these decks, so that there is nothing to compare with."""
    if not present or present.instant.session.id != baseline.session:
        return None
    news = {}
    for frame in present.frames:
        if not (panel := baseline.panel(frame.deck)):
            return None
        if worlds.is_world(frame):
            if worlds.news_since(call, panel, frame, baseline.region):
                news[frame.deck.name] = [Change(frame.at_us, "scene", panel.view)]
        elif changes := changes_after(call.store, frame.deck.id, panel.at_us, baseline.watched(panel)):
            news[frame.deck.name] = changes
    return news


def _settle(call: Call, present: Present | None, baseline: _Baseline, news: News) -> None:
    if present and present.instant.at_us - max(changes[0].at_us for changes in news.values()) > to_us(QUIET_SECONDS):
        return
    began = stirred = time.monotonic()
    latest: News | None = news
    while (now := time.monotonic()) - stirred < QUIET_SECONDS and now - began < SETTLE_SECONDS - POLL_SECONDS:
        call.sleep(POLL_SECONDS)
        before, latest = latest, _news(call, present, baseline)
        stirred = stirred if latest == before else time.monotonic()


def _changed(call: Call, draft: Draft, present: Present, baseline: _Baseline, news: News) -> Draft:
    if worlds.is_world(frame := present.frames[0]) and (seen := baseline.panel(frame.deck)):
        return replace(draft, lines=[f"changed: {worlds.news_since(call, seen, frame, baseline.region)}"])
    draft = _with_flash(call, draft, present, baseline)
    named = len(present.frames) > 1
    regions = [(deck, region) for deck, changes in news.items() for region in _regions(changes)]
    regions.sort(key=lambda pair: -pair[1].box.area)
    told = [f"{f'{shown_name(deck)} ' * named}{region.kind} native:{region.box}" for deck, region in regions]

    def telling(count: int) -> Draft:
        more = f"{len(told) - count} {'more' if count else 'regions'}"
        line = f"changed: {'; '.join([*told[:count], *[more] * (count < len(told))])}"
        return replace(draft, lines=[line], summary=line)

    return longest(call, telling, min(MAX_REGIONS, len(told)), fewest=1)


def _with_flash(call: Call, draft: Draft, present: Present, baseline: _Baseline) -> Draft:
    """Add a note, with a ref, if something came and went that neither picture shows."""
    for frame in present.frames:
        if not (seen := baseline.panel(frame.deck)):
            continue
        flashes = flashes_ending(call.store, frame.deck.id, seen.at_us, frame.at_us)
        unseen = [one for one in flashes if one.began_us > seen.at_us and one.box.overlap(baseline.watched(seen)).area]
        if (flash := latest_flash(unseen)) and (panel := unshown_panel(call, frame.deck, flash, "t1")):
            note = f"something came and went at {stamp(panel.at_us)}; crop ref {call.look_id}t1"
            return replace(draft, notes=[*draft.notes, note], panels=[*draft.panels, panel])
    return draft


def _regions(changes: list[Change]) -> list[Change]:
    """The changes merged by place, each region with the widest kind that it saw."""
    regions: list[Change] = []
    for change in changes:
        around = change.box.padded(NEAR)
        for region in [region for region in regions if region.box.overlap(around).area]:
            regions.remove(region)
            change = Change(region.at_us, max(region.kind, change.kind, key=KINDS.index), region.box.union(change.box))
        regions.append(change)
    return regions
