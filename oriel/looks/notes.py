"""The notes that say how far footage can be trusted."""

from collections.abc import Sequence

from oriel.base.clock import SECOND_US, stamp, to_us
from oriel.base.text import quoted, token_bound
from oriel.looks.context import Call
from oriel.looks.select import Instant, ReplayRange, shown_name
from oriel.store import timeline
from oriel.store.audit import removals_of
from oriel.store.omissions import sessions_with_omissions
from oriel.store.sessions import Session, session_note
from oriel.store.timeline import Frame
from oriel.store.writers import PAUSED, stale_after_seconds

LONGEST_NOTED_NAME = 14  # In tokens. With every note on both decks of a pair, longer names would leave no room.
LONGEST_TROUBLE = 70
NAMED_SESSIONS = 5


def frame_notes(call: Call, instant: Instant, frames: Sequence[Frame]) -> list[str]:
    """For frames that stand for an instant."""
    notes = session_notes(call, instant)
    for frame, side in zip(frames, ("left", "right"), strict=False):
        name = shown_name(frame.deck.name)
        if len(frames) > 1 and token_bound(name) > LONGEST_NOTED_NAME:
            name = side
        if frame.fallback:
            notes.append(f"{name} is a fallback")
        if (since_us := lacking_since(call, frame, instant.at_us)) is None:
            continue
        if instant.is_now:
            notes.append(f"{name} frame is {age(instant.at_us - since_us)} old")
        else:
            notes.append(f"{name} has a gap since {stamp(since_us)}")
    if instant.is_now and not call.pause_note():
        troubles = [frame.deck.writer.trouble for frame in frames if frame.deck.writer and not frame.fallback]
        if trouble := next((one for one in troubles if one and not one.startswith(PAUSED)), None):
            notes.append(f"no new frames: {quoted(trouble, LONGEST_TROUBLE)}")
    return notes


def range_notes(call: Call, span: ReplayRange) -> list[str]:
    instant, deck, start_us = span.instant, span.deck, span.start_us
    notes = session_notes(call, instant)
    gaps = timeline.gaps(call.store, deck, start_us, instant.at_us)
    if deck.start_us and deck.start_us > start_us + SECOND_US:
        gaps.insert(0, (start_us, deck.start_us))
    last = timeline.frame_at(call.store, deck, instant.at_us)
    since_us = lacking_since(call, last, instant.at_us) if last else None
    if since_us is not None and all(left != since_us for left, _ in gaps):
        gaps.append((since_us, instant.at_us))
    if gaps:
        left, right = max(gaps, key=lambda gap: gap[1] - gap[0])
        many = f"{len(gaps)} gaps, the longest" if len(gaps) > 1 else "gap"
        notes.append(f"{many} from {stamp(left)} to {stamp(right)}")
    removals = removals_of(call.store, deck.session)
    if any(part.deck == deck.name and part.start_us <= instant.at_us and part.end_us > start_us for part in removals):
        notes.append("the user had part of this forgotten")
    if timeline.fell_back(call.store, deck, start_us, instant.at_us):
        notes.append("a fallback stood in for an absent device")
    if dropped := timeline.dropped_frames(call.store, deck, start_us, instant.at_us):
        notes.append(f"{dropped} frames were dropped")
    return notes


def session_notes(call: Call, instant: Instant) -> list[str]:
    session = instant.session
    notes = file_notes(call, session)
    if session.live and (paused := call.pause_note()):
        notes.append(paused)
    if session.kind == "recorded" and not session.live and instant.is_now:
        notes.append("recording is stopped; this is its end")
    return notes


def file_notes(call: Call, session: Session) -> list[str]:
    """Looked up afresh, since reading the file just now may have shown damage or made up for an omission."""
    note = None if session.kind == "recorded" else session_note(call.store, session.id)
    return [note] if note else []


def search_notes(call: Call, only: Session | None) -> list[str]:
    """What a search of one session, or of all, cannot have found."""
    if only:
        return file_notes(call, only)
    numbers = [str(number) for number in sessions_with_omissions(call.store)]
    named = ", ".join(numbers[:NAMED_SESSIONS]) + (" and older" if len(numbers) > NAMED_SESSIONS else "")
    return [f"left out: part of the file of session {named}; a query with session says what"] if numbers else []


def lacking_since(call: Call, frame: Frame, at_us: int) -> int | None:
    """When the frame was last seen, if that is too long before `at_us` for it to stand for that time."""
    if at_us <= frame.segment_end_us:
        return None
    if timeline.gaps(call.store, frame.deck, at_us - 1, at_us):
        return frame.segment_end_us
    seen_us, writer = timeline.seen_us(frame), frame.deck.writer
    return seen_us if at_us - seen_us > to_us(stale_after_seconds(writer.fps if writer else None)) else None


def age(span_us: int) -> str:
    seconds = span_us // SECOND_US
    return f"{seconds}s" if seconds < 600 else f"{seconds // 60}m" if seconds < 36_000 else f"{seconds // 3600}h"
