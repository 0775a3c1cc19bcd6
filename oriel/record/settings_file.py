"""A running recorder's view of `oriel.toml`, which may be caught at any stage of being saved.

What a new version hides is hidden at once. What it no longer hides is shown only when the file has stopped changing,
since the first half of a file is often valid too.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from oriel.base.errors import OrielError
from oriel.settings import FILE_NAME, Exclusions, Settings, load_settings

SETTLE_SECONDS = 0.55

T = TypeVar("T")


class SettingsFile:
    """The settings in force, and what is wrong with the file if it cannot be followed."""

    def __init__(self, home: Path, check: Callable[[Settings], None], **options: object) -> None:
        """`check` raises `OrielError` for settings that are valid, but not for this recorder."""
        self._path = home / FILE_NAME
        self.home, self._check, self._options = home, check, options
        self._version = self._stamp()
        self._settles_at: float | None = None
        self.settings = load_settings(home, **options)
        self.fault: str | None = None
        check(self.settings)

    def refresh(self) -> None:
        if (version := self._stamp()) != self._version:
            self._version, self._settles_at = version, time.monotonic() + SETTLE_SECONDS
            if loaded := self._load():
                self.settings, self.fault = _hiding_both(self.settings, loaded), None
        elif self._settles_at and time.monotonic() >= self._settles_at:
            self._settles_at = None
            if (loaded := self._load()) and self._stamp() == version:
                self.settings, self.fault = loaded, None

    def refuse(self, settings: Settings, error: OrielError) -> None:
        """These settings have turned out not to fit a deck's picture."""
        if settings is self.settings:
            self.fault = str(error)

    def _load(self) -> Settings | None:
        try:
            loaded = load_settings(self.home, **self._options)
            if not self._version[0] and (any(self.settings.masks.values()) or self.settings.exclude != Exclusions()):
                raise OrielError(
                    f"{self._path} is gone or empty, and with it the masks and exclusions. Put it back; "
                    "or, to record without them, save it with just a comment, such as `# none`."
                )
            self._check(loaded)
        except OrielError as error:
            self.fault = str(error).encode(errors="replace").decode()  # It is stored, and names a folder.
            return None
        return loaded

    def _stamp(self) -> tuple[int, ...]:
        """Its size first. A second save in the same tick of the clock is read when the first has settled."""
        try:
            found = self._path.stat()
        except OSError:
            return (0,)
        return found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns


def _hiding_both(old: Settings, new: Settings) -> Settings:
    masks = {deck: _joined(old.masks.get(deck, []), new.masks.get(deck, [])) for deck in {*old.masks, *new.masks}}
    stricter = {
        "titles": _joined(old.exclude.titles, new.exclude.titles),
        "programs": _joined(old.exclude.programs, new.exclude.programs),
        "defaults": old.exclude.defaults or new.exclude.defaults,
        "accept_unlisted": old.exclude.accept_unlisted and new.exclude.accept_unlisted,
    }
    return old.model_copy(update={"masks": masks, "exclude": old.exclude.model_copy(update=stricter)})


def _joined(old: list[T], new: list[T]) -> list[T]:
    return old + [each for each in new if each not in old]
