"""`look`: now. With `since` or `wait`, a picture only if something worth seeing has changed."""

from dataclasses import dataclass, replace

from oriel.base.clock import to_us
from oriel.base.geometry import Region
from oriel.looks.actions.frame import show_frames, with_box_placed
from oriel.looks.arguments import LookArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.live import LiveFrames, find_live_frames
from oriel.looks.notes import lacking_since
from oriel.looks.select import shown_name
from oriel.looks.sight import has_seen, look_in_sight, seen_frames
from oriel.looks.views import view_for
from oriel.looks.views.protocol import Comparison
from oriel.store import timeline
from oriel.store.audit import ShownFrame

POLL_SECONDS = 0.04
QUIET_SECONDS = 0.3  # With no further change for this long, the picture has settled.
SETTLE_SECONDS = 0.9  # Leaves time to answer within 1 s of the change.


@dataclass(frozen=True)
class _Baseline:
    """What the caller has seen, and where a change counts."""

    session: int | None
    shown: list[ShownFrame]
    region: Region | None


def look(call: Call, arguments: LookArguments) -> Draft:
    arguments = with_box_placed(call, arguments)
    live = find_live_frames(call, arguments.deck)
    if live and arguments.until:
        from oriel.looks.actions.until import look_until

        return look_until(call, arguments, arguments.until, live)
    if not (arguments.since or arguments.wait):
        return _draft(call, live)
    baseline = _baseline(call, arguments, live)
    if arguments.wait:
        live = _await_change(call, arguments, live, baseline)
    comparisons = _compare(call, live, baseline)
    draft = _draft(call, live, arguments.since)
    if not comparisons:
        return draft
    if any(one.changes for one in comparisons):
        return view_for(call, comparisons[0].frame.source).with_changes(draft, comparisons, arguments.box)
    if not arguments.since:
        return replace(draft, lines=[f"nothing changed in {arguments.wait:g}s"])
    if not all(has_seen(one.seen, arguments.box) for one in comparisons):
        return draft
    # It keeps the earlier look's frames: that is still the picture that the caller has.
    subject = f"unchanged since {arguments.since}"
    return replace(draft, subject=subject, image=None, detail=None, shown=baseline.shown, guarded=False)


def _draft(call: Call, live: LiveFrames | None, since: int | None = None) -> Draft:
    if not live:
        return Draft("nothing to show", notes=[call.pause_note() or "recording was paused"], guarded=False)
    instant, frames = live.instant, live.frames
    fresh = [frame for frame in frames if lacking_since(call, frame, instant.at_us) is None]
    at_us = min(timeline.seen_us(frame) for frame in fresh or frames)
    draft = show_frames(call, instant, frames, at_us, " (now)" if fresh else "", since)
    absent = [f"{shown_name(writer.name)} is absent" for writer in live.absent]
    return replace(draft, notes=[*draft.notes, *absent, *live.notes])


def _baseline(call: Call, arguments: LookArguments, live: LiveFrames | None) -> _Baseline:
    if not arguments.since:
        draft = _draft(call, live)
        return _Baseline(draft.session, list(draft.shown), arguments.box)
    if not (earlier := look_in_sight(call, arguments.since)):
        return _Baseline(None, [], arguments.box)  # What has changed since would tell what was there.
    return _Baseline(earlier.meta["session"], seen_frames(call, earlier, arguments.box), arguments.box)


def _compare(call: Call, live: LiveFrames | None, baseline: _Baseline) -> list[Comparison]:
    """One for each deck; or none, if what the caller has seen is not of these decks."""
    if not live or live.instant.session.id != baseline.session:
        return []
    comparisons = []
    for frame in live.frames:
        if not (seen := next((one for one in baseline.shown if one.deck == frame.deck.name), None)):
            return []
        changes = view_for(call, frame.source).changes_since(seen, frame, baseline.region)
        comparisons.append(Comparison(seen, frame, changes))
    return comparisons


def _await_change(
    call: Call, arguments: LookArguments, live: LiveFrames | None, baseline: _Baseline
) -> LiveFrames | None:
    """The live frames once a change has settled, the time is up, or there is nothing to compare with."""
    deadline = call.deadline(arguments.wait)
    while live and (comparisons := _compare(call, live, baseline)):
        if changed_us := [one.changes[0].at_us for one in comparisons if one.changes]:
            if live.instant.at_us - max(changed_us) <= to_us(QUIET_SECONDS):
                _await_quiet(call, live, baseline, comparisons)
            return find_live_frames(call, arguments.deck)
        if deadline.expired():
            break
        call.sleep(POLL_SECONDS)
        live = find_live_frames(call, arguments.deck)
    return live


def _await_quiet(call: Call, live: LiveFrames, baseline: _Baseline, comparisons: list[Comparison]) -> None:
    latest = call.deadline(SETTLE_SECONDS - POLL_SECONDS)
    quiet = latest.within(QUIET_SECONDS)
    while not quiet.expired():
        call.sleep(POLL_SECONDS)
        before, comparisons = comparisons, _compare(call, live, baseline)
        if comparisons != before:
            quiet = latest.within(QUIET_SECONDS)
