"""Reading the text and speech that a session has pending, as far as one call's time allows, and saying what is left."""

import logging

from oriel.base import sound
from oriel.base.clock import SECOND_US
from oriel.base.errors import OrielError
from oriel.looks.context import Call, Deadline
from oriel.looks.quoting import unread_span
from oriel.looks.ready import detect_moments, take_sound
from oriel.looks.select import source_at
from oriel.recognize import ocr
from oriel.recognize.ocr_schedule import read_evenly, read_onward
from oriel.recognize.reader import Reader
from oriel.recognize.speech import load_transcriber, transcribe_import
from oriel.store.events import EventKind, Unread, log_gaps_and_moments, unread_of
from oriel.store.moments import REACH_US, next_undetected
from oriel.store.motion_log import log_motion
from oriel.store.sessions import Deck, Session

LATE_US = 10 * SECOND_US  # A moment is known only once it has settled or gone.
SKIM_US = 30 * SECOND_US  # Of a long cached file, whose moments are looked for this much at a time.
log = logging.getLogger(__name__)


def index_pending(call: Call, session: Session, floor_us: int = 0, reached_us: int | None = None) -> list[str]:
    """What follows the time that has been reached comes first. The rest, back to the floor, is read evenly.

    Returns notes on what stood in the way.
    """
    deadline, seconds = call.reading_deadline(), call.settings.read_seconds
    decks, notes = [deck for deck in session.decks if deck.has_pictures], []
    if session.kind != "recorded" and sound.can_transcribe():
        for deck in session.decks:
            take_sound(call, deck)
            notes += _transcribe(call, deck, call.reading_deadline().within(seconds / 2 if decks else seconds))
    for deck in decks:
        _detect(call, deck, reached_us or 0, deadline.within(0.3 * seconds))
    for number, deck in enumerate(decks if ocr.is_installed() else ()):
        share, start_us = deadline.within(seconds / (len(decks) - number)), max(floor_us, deck.horizon_us)
        if reached_us is not None:
            read_onward(reader_for(call, share), deck, max(start_us, reached_us - LATE_US), session.end_us)
            if session.live:  # The caller is following along, and must not be kept waiting for the past.
                share = share.within(0.1 * seconds)
        read_evenly(reader_for(call, share), deck, start_us, session.end_us)
    kinds: list[EventKind] = ["scene", "glitch"] if ocr.is_installed() else ["scene", "glitch", "flash"]
    # A recording's moments are found in order, so those long before the time reached were logged on the way there.
    logged_us = max(floor_us, reached_us or 0) if session.kind == "recorded" else floor_us
    for deck in session.decks:
        log_gaps_and_moments(call.store, deck.id, kinds, logged_us - REACH_US)
        is_camera = source_at(call, deck, session.end_us) in ("camera", "stream")
        log_motion(call.store, deck.id, logged_us - REACH_US, is_camera=is_camera)
    return notes


def reader_for(call: Call, deadline: Deadline) -> Reader:
    threads = ocr.spare_threads(recording=bool(call.writers()))
    return Reader(call.store, call.footage, lambda: ocr.load_ocr(call.settings.text_model, threads), deadline.expired)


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


def _detect(call: Call, deck: Deck, start_us: int, deadline: Deadline) -> None:
    while not deadline.expired() and (stretch := next_undetected(call.store, deck.id, start_us)):
        left_us, right_us = stretch
        if left_us < start_us < right_us:
            left_us = start_us
        detect_moments(call, deck, left_us, left_us + SKIM_US)


def unread_in(call: Call, session: Session, floor_us: int = 0) -> list[Unread]:
    """For each of text and speech, one stretch around all that is unread on any deck."""
    hulls: dict[bool, Unread] = {}
    for deck in session.decks:
        for part in unread_of(call.store, deck.id, max(floor_us, deck.horizon_us)):
            if part.start_us > session.end_us:  # It was recorded while this call was reading.
                continue
            hull = hulls.get(part.sound, part)
            hulls[part.sound] = Unread(min(hull.start_us, part.start_us), max(hull.end_us, part.end_us), part.sound)
    return list(hulls.values())


def unread_notes(call: Call, session: Session, floor_us: int) -> list[str]:
    unread = unread_in(call, session, floor_us)
    return [f"not all read yet, so unknown: {unread_span(part)}; {remedy(part)}" for part in unread]


def remedy(unread: Unread, otherwise: str = "asking again reads on") -> str:
    if unread.sound:
        return otherwise if sound.can_transcribe() else sound.INSTALL
    return otherwise if ocr.is_installed() else ocr.INSTALL
