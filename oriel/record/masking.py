"""Blacking out a source's frames by the settings as they are now, and finding what has changed in the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from oriel.base.errors import OrielError
from oriel.base.geometry import Size
from oriel.capture.source import Grab, Window
from oriel.record.compare import Comparer, FrameDiff, size_of
from oriel.record.desktop import DesktopFilter
from oriel.record.privacy import Privacy
from oriel.record.settings_file import SettingsFile
from oriel.settings import Settings


class Masker:
    """Masks and compares the grabs of one source, which goes by any of `names`. For one thread at a time."""

    def __init__(self, file: SettingsFile, *names: str) -> None:
        self._file, self._names = file, names
        self._settings: Settings | None = None
        """Those that were last applied."""
        self._privacy = Privacy.of(file.settings, *names)
        self.restart()

    def restart(self) -> None:
        """The source has been opened anew."""
        self._comparer, self._filter = Comparer(), DesktopFilter()
        self._last: tuple[Size, Sequence[Window] | None] | None = None

    def compare(self, grab: Grab, windows: Sequence[Window] | None) -> FrameDiff:
        size = size_of(grab.pixels)
        with self._current_privacy() as privacy:
            hidden = privacy.hidden(size, windows)
            diff = self._comparer.compare(grab, hidden)
        self._last = size, windows
        return replace(diff, desktop=self._filter.state(grab.desktop, size, hidden, privacy)) if grab.desktop else diff

    def revised(self) -> FrameDiff | None:
        """The last frame again, if the settings have come to hide more of it."""
        if self._last and self._settings is not self._file.settings:
            with suppress(OrielError), self._current_privacy() as privacy:
                return self._comparer.covered(privacy.hidden(*self._last))
        return None

    @contextmanager
    def _current_privacy(self) -> Iterator[Privacy]:
        """New settings that fail where the old ones worked pause the recorder, as an invalid file does."""
        settings = self._file.settings
        if settings is self._settings:
            yield self._privacy
            return
        self._privacy = Privacy.of(settings, *self._names)
        try:
            yield self._privacy
        except OrielError as error:
            if self._settings:
                self._file.refuse(settings, error)
            raise
        self._settings = settings
