"""Reading the text and speech that a session has pending, as far as one call's time allows, and saying what is left."""

import atexit
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from oriel.base import sound
from oriel.base.clock import SECOND_US, to_seconds, to_us
from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.looks.context import Call, Deadline
from oriel.looks.quoting import unread_span
from oriel.looks.ready import take_sound
from oriel.looks.select import source_at
from oriel.recognize import ocr
from oriel.recognize.background import BackgroundReader
from oriel.recognize.memory import LossyMemory, exact_memory
from oriel.recognize.ocr_schedule import Slot, log_reader, read_slots, unread_slots
from oriel.recognize.page import QUICKLY, Means
from oriel.recognize.reader import Reader
from oriel.recognize.speech import load_transcriber, transcribe_import
from oriel.store.events import EventKind, Unread, log_gaps_and_moments, unread_of
from oriel.store.moments import REACH_US
from oriel.store.motion_log import log_motion
from oriel.store.sessions import Deck, Session

LATE_US = 10 * SECOND_US  # A moment is known only once it has settled or gone.
LATE_PASSES = 2  # For those that became known while the call was reading.
CATCH_UP_SECONDS = 1.5
GRACE_SECONDS = 1  # Past the deadline, for the frames in hand.
log = logging.getLogger(__name__)
_background = BackgroundReader()
atexit.register(_background.stop)


def index_pending(
    call: Call,
    session: Session,
    floor_us: int = 0,
    reached_us: int | None = None,
    *,
    likely_us: Sequence[int] = (),
    deadline: Deadline | None = None,
) -> list[str]:
    """Back to the floor. What follows the time that has been reached comes first, and then what is near a likely time.

    Returns notes on what stood in the way.
    """
    deadline, notes = deadline or call.reading_deadline(), []
    if session.kind != "recorded" and sound.can_transcribe():
        share = 0.5 if any(deck.has_pictures for deck in session.decks) else 1
        for deck in session.decks:
            take_sound(call, deck)
            notes += _transcribe(call, deck, deadline.within(share * _seconds_to(deadline)))
    slots = unread_slots(call.store, session, floor_us, likely_us)
    if reached_us is not None:
        onward = sorted((slot for slot in slots if slot.end_us > reached_us - LATE_US), key=lambda slot: slot.start_us)
        slots = [slot for slot in slots if slot.end_us <= reached_us - LATE_US]
        _read(call, session, onward, deadline)
    # One who is following along must not be kept waiting for the past.
    past = deadline.within(CATCH_UP_SECONDS) if session.live and reached_us is not None else deadline
    _read(call, session, slots, past)
    is_behind = past.expired()
    for _ in range(LATE_PASSES if session.live else 0):
        _read(call, session, unread_slots(call.store, session, max(floor_us, session.end_us - LATE_US)), deadline)
    if call.timed and call.settings.read_seconds and ocr.is_installed() and is_behind:
        _background.start(call.store.home, session.id, call.settings.text_model)
    kinds: list[EventKind] = ["scene", "glitch"] if ocr.is_installed() else ["scene", "glitch", "flash"]
    # A recording's moments are found in order, so those long before the time reached were logged on the way there.
    logged_us = max(floor_us, reached_us or 0) if session.kind == "recorded" else floor_us
    for deck in session.decks:
        log_gaps_and_moments(call.store, deck.id, kinds, logged_us - REACH_US)
        is_camera = source_at(call, deck, session.end_us) in ("camera", "stream")
        log_motion(call.store, deck.id, logged_us - REACH_US, is_camera=is_camera)
    return notes


def _read(call: Call, session: Session, slots: Sequence[Slot], deadline: Deadline) -> None:
    if not slots or deadline.expired() or not (ocr.is_installed() or session.kind == "cached"):
        return
    if session.kind == "cached":  # It would hold up detection, of which a session has one at a time.
        _background.stop()
    call.footage.release_files()
    threads = ocr.spare_threads(recording=bool(call.writers()))
    limit = replace(deadline, at_us=deadline.at_us + to_us(GRACE_SECONDS))

    def waits_on(share: float) -> bool:
        call.progress(f"Reading the text: {share:.0%}")
        return not (limit.expired() and call.timed)

    read_slots(log_reader(call.store, call.settings.text_model, threads, deadline.expired), slots, threads, waits_on)


def _seconds_to(deadline: Deadline) -> float:
    return to_seconds(deadline.at_us - deadline.call.store.clock.steady_us())


def reader_for(call: Call, detail: int = QUICKLY) -> Reader:
    """For one answer, whose words must not depend on what was read before."""
    model, threads = call.settings.text_model, ocr.spare_threads(recording=bool(call.writers()))
    means = Means(partial(ocr.load_ocr, model, threads), LossyMemory(exact_memory(model, detail)), detail)
    return Reader(call.store, means, call.reading_deadline().expired)


def _transcribe(call: Call, deck: Deck, deadline: Deadline) -> list[str]:
    """A model that cannot be had must not cost the answer its text."""
    model, language = call.settings.speech_model, call.settings.speech_language
    try:
        transcribe_import(call.store, deck.id, lambda: load_transcriber(model, language), deadline.expired)
    except OrielError as error:
        call.sleep(0)
        if not deck.has_pictures:
            raise
        log.warning("%s", error)
        return [f"the speech model cannot be loaded; `oriel read {deck.session}` tells the user why"]
    return []


def unread_in(call: Call, session: Session, floor_us: int = 0) -> list[Unread]:
    """For each of text and speech, one stretch around all that is unread on any deck."""
    hulls: dict[bool, Unread] = {}
    for deck in session.decks:
        for part in unread_of(call.store, deck.id, max(floor_us, deck.horizon_us)):
            if part.start_us > session.end_us:  # It was recorded while this call was reading.
                continue
            hull = hulls.get(part.sound, part)
            end_us = min(session.end_us, max(hull.end_us, part.end_us))
            hulls[part.sound] = Unread(min(hull.start_us, part.start_us), end_us, part.sound)
    return list(hulls.values())


def unread_notes(call: Call, session: Session, floor_us: int) -> list[str]:
    unread = unread_in(call, session, floor_us)
    return [f"not all read yet, so unknown: {unread_span(part)}; {remedy(part)}" for part in unread]


def remedy(unread: Unread, otherwise: str = "asking again reads on") -> str:
    if unread.sound:
        return otherwise if sound.can_transcribe() else how_to_add("speech")
    return otherwise if ocr.is_installed() else how_to_add("text")
