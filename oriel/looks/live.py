"""What the live decks show now."""

from collections.abc import Sequence
from dataclasses import dataclass

from oriel.base.errors import OrielError, SetupError
from oriel.base.text import quoted
from oriel.looks.context import Call, Deadline
from oriel.looks.select import Instant, find_name, shown_name, with_pictures
from oriel.looks.views import shown_together
from oriel.store import flags, locks, timeline
from oriel.store.timeline import Frame
from oriel.store.writers import PAUSED, Writer

FIRST_FRAME_SECONDS = 4.0  # Some clients give a call 5 s.


@dataclass(frozen=True)
class LiveFrames:
    """The newest frames of one live deck or two."""

    instant: Instant
    frames: list[Frame]
    absent: list[Writer]
    """Decks that were wanted too, but have given no frame."""
    notes: Sequence[str] = ()


def find_live_frames(call: Call, names: Sequence[str]) -> LiveFrames | None:
    """None while recording is paused. A deck that is just starting is waited for, briefly."""
    if len(names) > 2:
        raise OrielError(f"deck={quoted(','.join(names))} names {len(names)} decks; this takes 2. Name fewer.")
    deadline = call.deadline(FIRST_FRAME_SECONDS)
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
        live = _newest_frames(call, writers, wanted)
        absent = live.absent if live else wanted
        if all(writer.trouble not in (None, PAUSED) for writer in absent) or deadline.expired():
            if live:
                return live
            why = quoted(absent[0].trouble, 200) if absent[0].trouble else "it is still starting"
            raise OrielError(f"Deck {shown_name(absent[0].name)} has given no frame yet: {why}. Look again soon.")
        call.sleep(0.02)


def _await_recorder(call: Call, deadline: Deadline) -> None:
    """Sleep a moment if a server is just starting one, and refuse if not."""
    home = call.store.home
    wanted = not flags.is_on(home, "stopped") and locks.is_wanted(home)
    if wanted and (failure := locks.last_failure(home)):
        raise SetupError(f"Nothing is being recorded: {quoted(failure, 400)}. Once that is mended, run `oriel record`.")
    if not wanted or deadline.expired():
        raise OrielError(
            "Nothing is being recorded. The user can start with `oriel record`; `frame` shows past sessions."
        )
    call.sleep(0.02)


def _newest_frames(call: Call, writers: list[Writer], wanted: list[Writer]) -> LiveFrames | None:
    session = call.live_session(writers)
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
    frames, notes = shown_together(call, frames)
    return LiveFrames(Instant(session, session.end_us, is_now=True), frames, absent, notes) if frames else None
