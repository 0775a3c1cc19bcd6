"""What the live decks show now."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.notes import lacking_since
from oriel.looks.select import Instant, find_name, shown_name, with_pictures
from oriel.looks.whole import whole_frames
from oriel.looks.worlds import unpaired
from oriel.store import flags, locks, timeline
from oriel.store.sessions import find_session
from oriel.store.timeline import Frame
from oriel.store.writers import PAUSED, Writer

FIRST_FRAME_SECONDS = 4.0  # Some clients give a call 5 s.


@dataclass(frozen=True)
class Present:
    instant: Instant
    frames: list[Frame]
    absent: list[Writer]
    """Decks that were wanted too, but have given no frame."""
    notes: Sequence[str] = ()


def find_present(call: Call, names: Sequence[str]) -> Present | None:
    """None while recording is paused. A deck that is just starting is waited for, briefly."""
    if len(names) > 2:
        raise OrielError(f"deck={quoted(','.join(names))} names {len(names)} decks; this takes 2. Name fewer.")
    deadline = time.monotonic() + FIRST_FRAME_SECONDS
    while True:
        writers = call.writers()
        if not writers:
            _await_recorder(call, deadline)
            continue
        if call.pause_note():
            return None
        seeing = with_pictures([writer for writer in writers if not writer.is_mic], writers, names, "The recording")
        known = [writer.name for writer in seeing]
        wanted = [seeing[find_name(known, name, "The recording")] for name in names] or seeing
        present = _present(call, writers, wanted)
        absent = present.absent if present else wanted
        if all(writer.trouble not in (None, PAUSED) for writer in absent) or time.monotonic() > deadline:
            if present:
                return present
            why = quoted(absent[0].trouble, 200) if absent[0].trouble else "it is still starting"
            raise OrielError(f"Deck {shown_name(absent[0].name)} has given no frame yet: {why}. Look again soon.")
        call.sleep(0.02)


def present_draft(call: Call, present: Present | None) -> Draft:
    if not present:
        return Draft("nothing to show", notes=[call.pause_note() or "recording was paused"], guarded=False)
    instant, frames = present.instant, present.frames
    fresh = [frame for frame in frames if lacking_since(call, frame, instant.at_us) is None]
    at_us = min(timeline.seen_us(frame) for frame in fresh or frames)
    draft = whole_frames(call, instant, frames, at_us, " (now)" if fresh else "")
    absent = [f"{shown_name(writer.name)} is absent" for writer in present.absent]
    return replace(draft, notes=[*draft.notes, *absent, *present.notes])


def _await_recorder(call: Call, deadline: float) -> None:
    """Sleep a moment if a server is just starting one, and refuse if not."""
    home = call.store.home
    wanted = not flags.is_on(home, "stopped") and locks.is_wanted(home)
    if wanted and (failure := locks.last_failure(home)):
        raise OrielError(f"Nothing is being recorded: {quoted(failure, 400)}. Once that is mended, run `oriel record`.")
    if not wanted or time.monotonic() > deadline:
        raise OrielError(
            "Nothing is being recorded. The user can start with `oriel record`; `frame` shows past sessions."
        )
    call.sleep(0.02)


def _present(call: Call, writers: list[Writer], wanted: list[Writer]) -> Present | None:
    number = next((writer.session for writer in writers if writer.session), None)
    session = call.within_history(find_session(call.store, number, writers)) if number else None
    if not session:
        return None
    decks = {deck.name: deck for deck in session.decks if deck.writer}
    frames, absent = [], []
    for writer in wanted:
        frame = timeline.newest_frame(call.store, decks[writer.name]) if writer.name in decks else None
        if frame:
            frames.append(frame)
        elif writer in wanted[:2]:
            absent.append(writer)
        if len(frames) == 2:
            break
    frames, notes = unpaired(frames)
    return Present(Instant(session, session.end_us, is_now=True), frames, absent, notes) if frames else None
