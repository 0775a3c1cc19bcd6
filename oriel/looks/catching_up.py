"""Bringing a session's events up to date, as far as one call's time allows."""

import logging
from collections.abc import Callable
from dataclasses import replace

from oriel.base import sound
from oriel.base.clock import SECOND_US
from oriel.base.errors import OrielError
from oriel.looks.context import Call
from oriel.looks.entries import unread_span
from oriel.looks.files import ensure_moments
from oriel.looks.reading import patience, reader_for
from oriel.recognize import ocr
from oriel.recognize.ocr_schedule import read_evenly, read_onward
from oriel.recognize.speech import hear_import, load_transcriber
from oriel.store.events import EventKind, Unread, log_happenings, unread_of
from oriel.store.moments import REACH_US
from oriel.store.sessions import Deck, Session

LATE_US = 10 * SECOND_US  # A moment is known only once it has settled or gone.
SKIM_US = 30 * SECOND_US  # Of a long cached file, whose moments are looked for this much at a time.
log = logging.getLogger(__name__)


def catch_up(call: Call, session: Session, floor_us: int = 0, reached_us: int | None = None) -> list[str]:
    """What follows the time that has been reached comes first. The rest, back to the floor, is read evenly.

    Returns notes on what stood in the way.
    """
    tired, decks, notes = patience(call), [deck for deck in session.decks if deck.has_pictures], []
    for deck in session.decks if session.kind != "recorded" and sound.can_transcribe() else ():
        notes += _hear(call, deck, patience(call, share=0.5 if decks else 1))
    for deck in decks:
        _find_moments(call, deck, reached_us or 0, _either(tired, patience(call, share=0.3)))
    for number, deck in enumerate(decks if ocr.is_installed() else ()):
        reader = replace(reader_for(call), tired=_either(tired, patience(call, share=1 / (len(decks) - number))))
        start_us = max(floor_us, deck.horizon_us)
        if reached_us is not None:
            read_onward(reader, deck, max(start_us, reached_us - LATE_US), session.end_us)
            if session.live:  # The caller is following along, and must not be kept waiting for the past.
                reader = replace(reader, tired=_either(reader.tired, patience(call, share=0.1)))
        read_evenly(reader, deck, start_us, session.end_us)
    kinds: list[EventKind] = ["scene"] if ocr.is_installed() else ["scene", "flash"]
    # A recording's moments are found in order, so those long before the time reached were logged on the way there.
    logged_us = max(floor_us, reached_us or 0) if session.kind == "recorded" else floor_us
    for deck in session.decks:
        log_happenings(call.store, deck.id, kinds, logged_us - REACH_US)
    return notes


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


def _hear(call: Call, deck: Deck, tired: Callable[[], bool]) -> list[str]:
    """A model that cannot be had must not cost the answer its text."""
    model, language = call.settings.speech_model, call.settings.speech_language
    try:
        hear_import(call.store, deck.id, lambda: load_transcriber(model, language), tired)
    except OrielError as error:
        call.sleep(0)
        if not deck.has_pictures:
            raise
        log.warning("%s", error)
        return [f"the speech model cannot be loaded; `oriel read {deck.session}` tells the user why"]
    return []


def _find_moments(call: Call, deck: Deck, start_us: int, tired: Callable[[], bool]) -> None:
    sql = "SELECT start_us, end_us FROM unwatched WHERE deck = ?1 ORDER BY end_us <= ?2, start_us LIMIT 1"
    while not tired() and (stretch := call.store.index.row(sql, deck.id, start_us)):
        left = max(stretch["start_us"], start_us) if start_us < stretch["end_us"] else stretch["start_us"]
        ensure_moments(call, deck, left, left + SKIM_US)


def _either(one: Callable[[], bool], other: Callable[[], bool]) -> Callable[[], bool]:
    return lambda: one() or other()
