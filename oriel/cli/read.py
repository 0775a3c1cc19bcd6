"""`oriel read`."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from oriel.base.errors import OrielError
from oriel.base.extras import how_to_add
from oriel.base.sound import can_transcribe
from oriel.ingest.opening import open_store
from oriel.ingest.tracks import fetch_sound
from oriel.looks.context import user_context
from oriel.looks.select import select_session
from oriel.recognize.background import give_way
from oriel.recognize.ocr import is_installed, spare_threads
from oriel.recognize.ocr_schedule import follow_recording, log_reader, read_slots, unread_slots
from oriel.recognize.speech import load_transcriber, transcribe_import
from oriel.settings import load_settings
from oriel.store.audit import FOREVER_US
from oriel.store.events import sessions_with_unread
from oriel.store.imports import original_of
from oriel.store.writers import live_writers


def configure(parser: ArgumentParser, command: str) -> None:
    parser.add_argument("sessions", nargs="*", metavar="SESSION", help="ids (default: all, newest first)")
    parser.add_argument("--follow", action="store_true", help="keep up with the recording until it stops, unhurried")


def run(options: Namespace) -> None:
    if not all(number.isdecimal() and len(number) <= 15 and 0 < int(number) < 2**62 for number in options.sessions):
        raise OrielError("A session's id is a whole number from 1. `oriel sessions` lists them.")
    settings = load_settings(options.home)
    if options.follow:
        give_way()
    with open_store(options.home) as store:
        threads = 1 if options.follow else spare_threads(recording=bool(live_writers(store)))
        reader = log_reader(store, settings.text_model, threads)
        if options.follow:
            follow_recording(reader)
            return
        transcriber = partial(load_transcriber, settings.speech_model, settings.speech_language)
        for number in map(int, options.sessions or sessions_with_unread(store, FOREVER_US, -1)):
            session = select_session(user_context(store), number)
            if not options.sessions and (original := original_of(store, number)) and not original.is_unchanged():
                continue
            print(f"Reading session {session.id}.", file=sys.stderr)
            for deck in session.decks:
                fetch_sound(store, deck)
                transcribe_import(store, deck.id, transcriber, lambda: False)
            slots = unread_slots(store, session)
            if slots and not (is_installed() or can_transcribe()):
                raise OrielError(f"Text cannot be read; {how_to_add('text')}.")
            read_slots(reader, slots, threads)
