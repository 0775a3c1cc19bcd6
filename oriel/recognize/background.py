"""Reading on between a server's calls, in a process of the lowest priority that ends with the server."""

import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.recognize.ocr_schedule import log_reader, read_slot, unread_slots
from oriel.store.sessions import find_session
from oriel.store.store import Store, storage_errors
from oriel.store.writers import live_writers


class BackgroundReader:
    """At most one process, for the session that was last asked about. Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, home: Path, session: int, model: Path | None) -> None:
        command = [sys.executable, "-P", "-m", __name__, str(home), str(session), *([str(model)] if model else [])]
        with self._lock:
            if self._process and self._process.args == command and self._process.poll() is None:
                return
            self.stop()
            idle = getattr(subprocess, "IDLE_PRIORITY_CLASS", 0)
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, creationflags=idle
            )

    def stop(self) -> None:
        with self._lock:
            if process := self._process:
                with process:
                    process.terminate()
            self._process = None


def give_way() -> None:
    """On Windows, the process is started in the idle class."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.nice(19)


def _read(home: str, number: str, model: str | None = None) -> None:
    """The next call meets any trouble again, and can tell of it."""
    with suppress(OrielError, KeyboardInterrupt), storage_errors(Path(home)), Store(Path(home)) as store:
        reader = log_reader(store, Path(model) if model else None, 1)
        if session := find_session(store, int(number), live_writers(store)):
            for slot in unread_slots(store, session):
                read_slot(reader, slot)


def _end_with_server() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    give_way()
    threading.Thread(target=_end_with_server, daemon=True).start()
    _read(*sys.argv[1:])
