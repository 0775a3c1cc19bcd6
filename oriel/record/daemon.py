"""The one recorder that `oriel serve --record` starts for all servers. Run as a module, with the store's folder.

A client may kill it along with its own server, which on Windows cannot be prevented. So a second server keeps one more
standing by, loaded, which carries on in the same session.
"""

import os
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from oriel.base.clock import to_us
from oriel.base.errors import OrielError
from oriel.base.memory import share_heap
from oriel.capture.spec import plan_decks
from oriel.record.failure import note_failure
from oriel.record.indicator import Indicator
from oriel.record.recorder import Recorder
from oriel.settings import Settings, load_settings
from oriel.store import flags, locks
from oriel.store.files import private_file
from oriel.store.sessions import find_session, session_epoch_us, time_ago
from oriel.store.store import Store
from oriel.store.writers import live_writers

LINGER_SECONDS = 10  # Clients restart their servers, and the recording should not break each time.
CHECK_SECONDS = 0.5
_READ_AT_START = ("decks", "fps", "read_text", "speech_model", "speech_language")


def record_for_servers(home: Path) -> None:
    with Store(home) as store:
        running = {writer.name.casefold() for writer in live_writers(store)}
        settings = load_settings(home)
        planned = plan_decks(settings.decks)
        absent = {name: specs for name, specs in planned.items() if name.casefold() not in running}
        if not absent or flags.is_on(store.home, "stopped") or not locks.is_wanted(home):
            return
        interrupted = _interrupted_session(store)
        with (
            Recorder(absent, home=home, brief=True, _interrupted_session=interrupted) as recorder,
            closing(Indicator(home, list(absent), announce=not interrupted)) as indicator,
        ):
            locks.failure_path(home).unlink(missing_ok=True)
            _record_while_wanted(home, settings, recorder, indicator)
        _session_note(home).unlink(missing_ok=True)


def _record_while_wanted(home: Path, settings: Settings, recorder: Recorder, indicator: Indicator) -> None:
    wanted_at, noted = time.monotonic(), None
    while time.monotonic() - wanted_at <= LINGER_SECONDS:
        indicator.show(recorder.pause_reason())
        if recorder.session != noted:
            with suppress(OSError), private_file(_session_note(home), "wb") as file:  # The disk may be full.
                file.write(str(noted := recorder.session).encode())
        if flags.is_on(home, "stopped") or recorder.wait(CHECK_SECONDS):
            return
        if any(getattr(recorder.settings, name) != getattr(settings, name) for name in _READ_AT_START):
            return  # A server starts another, if any is left.
        if locks.is_wanted(home):
            wanted_at = time.monotonic()


def _session_note(home: Path) -> Path:
    """It holds the id of the session that is being recorded, and outlasts only a recorder that fails or is killed."""
    return home / "locks" / "served-session"


def _interrupted_session(store: Store) -> int | None:
    """The session of a recorder that was killed just now. Both clocks must say so, as a reboot resets one."""
    with suppress(OSError, ValueError, TypeError):  # No note, an empty one, or a rebuilt index, which has no epoch.
        if session := find_session(store, int(_session_note(store.home).read_bytes()), writers=[]):
            nows_us = time_ago(store, session, 0), store.clock.steady_us() - session_epoch_us(store, session.id)
            if all(abs(now_us - session.end_us) < to_us(LINGER_SECONDS) for now_us in nows_us):
                return session.id
    return None


def _await_turn(home: Path) -> BinaryIO | None:
    """The recorder's lock, as soon as it is free. None if another is waiting for it already."""
    if lock := locks.try_hold(locks.recorder_lock(home)):
        return lock
    if not (standby := locks.try_hold(locks.standby_lock(home))):
        return None
    with standby:
        while not (lock := locks.try_hold(locks.recorder_lock(home))):
            locks.hold(locks.recorder_lock(home), shared=True).close()  # This kind of wait does not poll.
        return lock


def main(home: Path) -> None:
    if not (lock := _await_turn(home)):
        return
    share_heap()
    with lock:
        try:
            record_for_servers(home)
        except OrielError as error:
            note_failure(home, error)
            sys.exit(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    with suppress(OSError):  # Its server may have gone.
        os.write(sys.stdout.fileno(), b"ended")
