"""`look` with `until`: waiting for a phrase or for quiet, and answering in a line."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from oriel.base.clock import stamp, to_seconds, to_us
from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.geometry import Box, Region, Size
from oriel.looks.actions.frame import show_frames
from oriel.looks.arguments import LONGEST_WAIT, LookArguments, Until
from oriel.looks.context import Call, Deadline
from oriel.looks.draft import Draft
from oriel.looks.fit import cost_without_picture
from oriel.looks.live import LiveFrames, find_live_frames
from oriel.looks.notes import frame_notes, range_notes
from oriel.looks.quoting import quoted_line
from oriel.looks.select import Instant, ReplayRange, last_kept_us, shown_name, source_box
from oriel.looks.sight import look_in_sight
from oriel.looks.views import WORLD, view_for
from oriel.looks.views.picture import PictureView
from oriel.recognize import ocr
from oriel.recognize.difference import differing, hull_of
from oriel.recognize.lookout import Lookout, Place, Sighting
from oriel.recognize.phrases import Phrases
from oriel.store import timeline
from oriel.store.audit import Quote, ShownFrame
from oriel.store.timeline import Frame

POLL_SECONDS = 0.03
ANSWER_TOKENS = 300
# Once a line is found, how long an earlier one is looked for: at least, and from the start of a call with `since`.
GRACE_SECONDS, CATCH_UP_SECONDS = 0.25, 15
HANDLE = "u1"
CARET_WIDTH = 4


@dataclass(frozen=True)
class _Start:
    """Where the watch takes up."""

    at_us: int
    told: ShownFrame | None = None
    """The line that the last answer gave. Those after it in its frame are still to be told."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class _Outcome:
    """How a wait ended."""

    live: LiveFrames
    """The last frames that were watched."""
    resume_us: int
    """Where a call with this look as `since` takes up."""
    line: str = "not yet"
    met: bool = False
    sighting: Sighting | None = None
    notes: Sequence[str] = ()


def look_until(call: Call, arguments: LookArguments, until: Until, live: LiveFrames) -> Draft:
    deadline, start = call.deadline(arguments.wait or LONGEST_WAIT), _start(call, arguments.since, live)
    if not until.phrases:
        outcome = _await_quiet(call, arguments.box, until.quiet_seconds, live, start, deadline)
        return _draft(call, arguments, start, outcome)
    phrases = Phrases(until.phrases)
    outcome = _await_phrase(call, arguments, phrases, live, start, deadline)
    draft = _draft(call, arguments, start, outcome)
    if (sighting := outcome.sighting) and (match := phrases.found_in(sighting.line.text)):
        return _with_line(call, draft, sighting, match)
    return draft


def _start(call: Call, since: int | None, live: LiveFrames) -> _Start:
    now_us = _seen_us(live)
    if not since:
        return _Start(now_us)
    look = look_in_sight(call, since)
    if not look or look.meta["session"] != live.instant.session.id or look.meta.get("at") is None:
        return _Start(now_us, notes=[f"look {since} shows no time of this session, so only what follows now counts"])
    told = next((one for one in look.panels if one.handle == HANDLE), None)
    return _Start(to_us(look.meta.get("until", {}).get("resume", look.meta["at"])), told)


def _newer(call: Call, live: LiveFrames) -> LiveFrames | None:
    """None once recording is paused, or has gone on in another session or with other decks."""
    newer = find_live_frames(call, [frame.deck.name.casefold() for frame in live.frames])
    same = newer and [frame.deck.id for frame in newer.frames] == [frame.deck.id for frame in live.frames]
    return newer if same else None


def _await_phrase(
    call: Call, arguments: LookArguments, phrases: Phrases, live: LiveFrames, start: _Start, deadline: Deadline
) -> _Outcome:
    if not ocr.is_installed():
        raise OrielError(f"Waiting for words needs OCR; {how_to_add('text')}. until=quiet works without it.")
    if not (frames := [frame for frame in live.frames if frame.source != WORLD]):
        raise OrielError("A world has no text to wait for. Use wait, or until=quiet.")
    live, patience = replace(live, frames=frames), call.deadline(CATCH_UP_SECONDS if arguments.since else 0)
    lookouts = [_lookout(call, phrases, arguments.box, frame, start) for frame in frames]

    def work() -> bool:
        return any([lookout.work(frame) for lookout, frame in zip(lookouts, live.frames, strict=True)])  # noqa: C419

    while True:
        busy = work()
        if any(lookout.found for lookout in lookouts) or deadline.expired():
            break
        call.sleep(0 if busy else POLL_SECONDS)
        if not (newer := _newer(call, live)):
            break
        live = newer
    grace = call.deadline(GRACE_SECONDS)
    while work() and not (grace.expired() and patience.expired()):
        pass
    return _phrase_outcome(call, live, lookouts)


def _lookout(call: Call, phrases: Phrases, region: Region | None, newest: Frame, start: _Start) -> Lookout:
    deck, told, after = newest.deck, start.told, None
    at_us = max(start.at_us, deck.start_us or 0)
    if told and told.deck == deck.name and told.at_us > (deck.start_us or 0):
        at_us, after = told.at_us - 1, Place(told.at_us, told.view.y0, told.view.x0)
    first = timeline.frame_at(call.store, deck, last_kept_us(call, deck, at_us)) or newest
    reader = ocr.load_ocr(call.settings.text_model, ocr.spare_threads(recording=True))
    return Lookout(call.store, call.footage, reader, phrases, partial(_watched, region), first, after)


def _watched(region: Region | None, size: Size) -> Box:
    return source_box(region, size) if region else size.box


def _phrase_outcome(call: Call, live: LiveFrames, lookouts: list[Lookout]) -> _Outcome:
    sighting = min((one.found for one in lookouts if one.found), key=lambda found: found.place, default=None)
    unread = [span for one, frame in zip(lookouts, live.frames, strict=True) if (span := one.unread(frame))]
    notes = [f"footage is damaged at {stamp(one.lost_us)}" for one in lookouts if one.lost_us is not None]
    resume_us = _seen_us(live)
    if unread:
        resume_us, end_us = min(span[0] for span in unread), max(span[1] for span in unread)
        rest = "" if sighting else f"; since={call.look_id} reads on"
        notes.append(f"not all read from {stamp(resume_us)} to {stamp(end_us)}{rest}")
    if sighting:
        return _Outcome(live, sighting.frame.at_us, met=True, sighting=sighting, notes=notes)
    return _Outcome(live, resume_us, f"not yet; ask again with since={call.look_id}", notes=notes)


def _await_quiet(
    call: Call, region: Region | None, seconds: float, live: LiveFrames, start: _Start, deadline: Deadline
) -> _Outcome:
    last_us, where = start.at_us, ""
    wholes = [_whole(call, frame) for frame in live.frames]
    while True:
        for frame, whole in zip(live.frames, wholes, strict=True):
            seen = replace(whole, at_us=last_us)
            if changes := view_for(call, frame.source).changes_since(seen, frame, region):
                name = f"{shown_name(frame.deck.name)} " if len(live.frames) > 1 else ""
                last_us, where = changes[0].at_us, f"{name}native:{changes[0].box}"
        now_us = _seen_us(live)  # A source that has stalled is not quiet.
        if now_us - last_us >= to_us(seconds):
            line = f"quiet since {stamp(last_us)}; frame ref={call.look_id} shows it"
            ticks = [box for frame in live.frames if (box := _ticking(call, frame, region, (last_us + now_us) // 2))]
            notes = [f"a clock, counter or caret still ticks in native:{box}" for box in ticks[:1]]
            return _Outcome(live, now_us, line, met=True, notes=notes)
        call.sleep(POLL_SECONDS)
        if deadline.expired() or not (newer := _newer(call, live)):
            change = f"; last change at {stamp(last_us)} in {where}" if where else ""
            return _Outcome(live, last_us, f"not yet{change}; ask again with since={call.look_id}")
        live = newer


def _ticking(call: Call, frame: Frame, region: Region | None, from_us: int) -> Box | None:
    """What keeps a beat in one place is no change, but it may be a progress counter."""
    earlier = timeline.frame_at(call.store, frame.deck, last_kept_us(call, frame.deck, from_us))
    if not earlier or earlier.at_us == frame.at_us or frame.source == WORLD:
        return None
    before, after = (call.footage.picture(one) for one in (earlier, frame))
    if before.size != after.size:
        return None
    watched = _watched(region, after.size)
    box = hull_of(differing(before.y[watched.slices], after.y[watched.slices]))
    return box.moved(watched.x0, watched.y0) if box.size.width > CARET_WIDTH else None


def _whole(call: Call, frame: Frame) -> ShownFrame:
    view = view_for(call, WORLD) if frame.source == WORLD else PictureView(call)
    return replace(view.frames(Draft(""), [frame]).shown[0], place=None)


def _draft(call: Call, arguments: LookArguments, start: _Start, outcome: _Outcome) -> Draft:
    instant, frames, sighting = outcome.live.instant, outcome.live.frames, outcome.sighting
    at_us = sighting.frame.at_us if sighting else _seen_us(outcome.live)
    if sighting:
        instant, frames = Instant(instant.session, at_us, is_now=False), [sighting.frame]
    if arguments.mode in ("picture", "both"):
        draft = show_frames(call, instant, frames, at_us)
    else:
        names = [frame.deck.name for frame in frames]
        draft = Draft(
            ", ".join(map(shown_name, names)),
            f"session {instant.session.id} at {stamp(at_us)}",
            notes=frame_notes(call, instant, frames),
            shown=[_whole(call, frame) for frame in frames],
            guarded=bool(sighting),
            session=instant.session.id,
            decks=names,
            at_us=at_us,
        )
    spans = (ReplayRange(instant, frame.deck, start.at_us, at_us, None) for frame in frames)
    holes = [note for span in spans for note in range_notes(call, span)]
    return replace(
        draft,
        lines=[outcome.line],
        notes=[*dict.fromkeys([*draft.notes, *start.notes, *outcome.notes, *holes])],
        summary=outcome.line,
        extras={**draft.extras, "until": {"met": outcome.met, "resume": to_seconds(outcome.resume_us)}},
    )


def _with_line(call: Call, draft: Draft, sighting: Sighting, match: re.Match[str]) -> Draft:
    """A long line is cut around its phrase."""
    frame, line, ref = sighting.frame, sighting.line, f"{call.look_id}{HANDLE}"

    def told(beside: int) -> Draft:
        start = max(0, min(match.start() - beside // 2, len(line.text) - len(match[0]) - beside))
        end = start + len(match[0]) + beside
        text = f"{'...' if start else ''}{line.text[start:end]}{'...' if end < len(line.text) else ''}"
        words = quoted_line(text, line.doubtful)
        return replace(draft, lines=[f"{ref} {words}"], summary=words)

    def too_long(beside: int) -> bool:
        return cost_without_picture(call, replace(told(beside), image=None)) > min(call.budget, ANSWER_TOKENS)

    most = len(line.text) - len(match[0])
    beside = max(0, bisect_left(range(most), True, key=too_long) - 1) if too_long(most) else most
    shown = ShownFrame(frame.deck.name, frame.at_us, frame.source, sighting.frame_size, sighting.box, line.box)
    return replace(
        told(beside),
        shown=[*draft.shown, replace(shown, handle=HANDLE)],
        quotes=[Quote(frame.deck.session, frame.deck.name, frame.at_us, frame.at_us)],
    )


def _seen_us(live: LiveFrames) -> int:
    return min(timeline.seen_us(frame) for frame in live.frames)
