"""The one recorder that `oriel serve --record` starts for all servers. Run as a module, with the store's folder."""

import sys
import time
from contextlib import closing
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.base.memory import share_heap
from oriel.capture.spec import plan_decks
from oriel.record.failure import note_failure
from oriel.record.indicator import Indicator
from oriel.record.recorder import Recorder
from oriel.settings import load_settings
from oriel.store import flags, locks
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
        with (
            Recorder(absent, home=home, brief=True) as recorder,
            closing(Indicator(home, list(absent), announce=True)) as indicator,
        ):
            locks.failure_path(home).unlink(missing_ok=True)
            indicator.show(recorder.pause_reason())
            wanted_at = time.monotonic()
            while not flags.is_on(store.home, "stopped") and not recorder.wait(CHECK_SECONDS):
                indicator.show(recorder.pause_reason())
                if any(getattr(recorder.settings, name) != getattr(settings, name) for name in _READ_AT_START):
                    return  # A server starts another, if any is left.
                if locks.is_wanted(home):
                    wanted_at = time.monotonic()
                elif time.monotonic() - wanted_at > LINGER_SECONDS:
                    return


def main(home: Path) -> None:
    if not (lock := locks.try_hold(locks.recorder_lock(home))):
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
