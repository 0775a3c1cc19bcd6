"""What holds a recorder back, apart from the user's pause: the screen's lock, and the settings as they are now."""

import threading

from oriel.capture.lock import ScreenLock
from oriel.record.privacy import Privacy
from oriel.record.settings_file import SettingsFile
from oriel.store.writers import BAD_SETTINGS, LOCKED

POLL_SECONDS = 0.2


class Guard:
    """Follows the lock and the settings on a thread of its own, which never waits for the store."""

    def __init__(self, settings_file: SettingsFile) -> None:
        self.file = settings_file
        self.lock = ScreenLock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="oriel guard", daemon=True)
        self._thread.start()

    def objection(self) -> str | None:
        if fault := self.file.fault:
            return f"{BAD_SETTINGS}: {fault}"
        return LOCKED if self.lock.locked else None

    # The next two are the sources' `Exclusion`.

    def check_unlisted(self) -> None:
        Privacy.of(self.file.settings).check_unlisted()

    def excludes_program(self, program: str) -> bool:
        return Privacy.of(self.file.settings).excludes_program(program)

    def is_following(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(timeout=1.5)  # A frozen X server never answers.

    def _follow(self) -> None:
        try:
            while not self._closing.wait(POLL_SECONDS):
                self.file.refresh()
                self.lock.check(exact=False)
        finally:
            self.lock.close()
