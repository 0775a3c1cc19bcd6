"""`serve --record`: seeing to it that the configured decks are being recorded while this server lives."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.capture.spec import plan_decks
from oriel.record.failure import note_failure
from oriel.settings import FILE_NAME, load_settings
from oriel.store import flags, locks
from oriel.store.store import Store
from oriel.store.writers import live_writers

CHECK_SECONDS, LONGEST_RETRY_SECONDS = 1, 60
STARTED_SECONDS = 2  # A recorder that dies sooner may crash each time, so it is not replaced at once.

# Not DETACHED_PROCESS: a virtual environment's python.exe starts the real one, which would open a console window.
_DETACHED = 0x8000200 if sys.platform == "win32" else 0  # CREATE_NO_WINDOW and CREATE_NEW_PROCESS_GROUP
# Clients kill a server's process group, or all its descendants. A shell that leaves at once makes the recorder neither.
_ORPHANING = [] if sys.platform == "win32" else ["/bin/sh", "-c", '"$@" &', "sh"]


def keep_recording(home: Path, decks: list[str]) -> None:
    plan_decks(decks)  # A mistake in them ends the server now, where the user will see it.
    locks.failure_path(home).unlink(missing_ok=True)
    wanted = locks.want_recording(home)
    threading.Thread(target=_watch, args=(home, wanted), name="oriel recording", daemon=True).start()


def _watch(home: Path, wanted: object) -> None:
    """`wanted` is held here for the life of the process."""
    pause = CHECK_SECONDS
    while True:
        began, failed = time.monotonic(), False
        with suppress(OrielError, OSError):  # A call will say what is wrong with the store.
            failed = _is_needed(home) and not _record(home)
            if failed and time.monotonic() - began > STARTED_SECONDS and not locks.last_failure(home):
                continue  # It was killed.
        pause = min(2 * pause, LONGEST_RETRY_SECONDS) if failed else CHECK_SECONDS
        _sleep(home / FILE_NAME, pause)


def _sleep(settings_file: Path, seconds: int) -> None:
    """Or until the file has changed, which may have mended what kept the recorder from starting."""

    def saved_at() -> float | None:
        with suppress(OSError):
            return settings_file.stat().st_mtime
        return None

    before = saved_at()
    for _ in range(seconds // CHECK_SECONDS):
        time.sleep(CHECK_SECONDS)
        if saved_at() != before:
            return


def _is_needed(home: Path) -> bool:
    """To record, or to stand by for another server's recorder."""
    if flags.is_on(home, "stopped") or locks.is_held(locks.standby_lock(home)):
        return False
    if locks.is_held(locks.recorder_lock(home)):
        return True
    try:
        names = {name.casefold() for name in plan_decks(load_settings(home).decks)}
    except OrielError as error:  # Checked here, so that recording starts as soon as the file is mended.
        note_failure(home, error)
        return False
    with Store(home) as store:
        return bool(names - {writer.name.casefold() for writer in live_writers(store)})


def _record(home: Path) -> bool:
    """Run a recorder, and say whether it ended of its own accord."""
    command = [*_ORPHANING, sys.executable, "-P", "-m", "oriel.record.daemon", str(home)]
    quiet, pipe = subprocess.DEVNULL, subprocess.PIPE
    with subprocess.Popen(
        command, stdin=quiet, stdout=pipe, stderr=quiet, cwd=home, start_new_session=True, creationflags=_DETACHED
    ) as process:
        assert process.stdout
        if _ORPHANING:
            process.wait()
        return process.stdout.read().endswith(b"ended")  # An orphan's exit status is out of reach.
