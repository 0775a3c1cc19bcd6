"""Blacking out a source's frames by the settings as they are now, and finding what has changed in the rest."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Size
from oriel.capture.source import NO_DAMAGE, Grab, Window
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
        self._hidden: Sequence[Box] = ()
        self._still: FrameDiff | None = None
        """The last diff if it found no change. It stands for as long as the source reports none."""

    def compare(self, grab: Grab, windows: Sequence[Window] | None) -> FrameDiff:
        still, last = self._still, self._last
        if still and last and grab.damage == NO_DAMAGE and windows is last[1] and self._settings is self._file.settings:
            diff, size = still, last[0]
        else:
            size, self._still = size_of(grab.pixels), None
            with self._current_privacy() as privacy:
                self._hidden = privacy.hidden(size, windows)
                diff = self._comparer.compare(grab, self._hidden)
            self._last, self._still = (size, windows), None if diff.damage else diff
        if not grab.desktop:
            return diff
        desktop = self._filter.state(grab.desktop, size, self._hidden, self._privacy)
        return FrameDiff(diff.picture, diff.damage, diff.exact, diff.payload, desktop)

    def revised(self) -> FrameDiff | None:
        """The last frame again, if the settings have come to hide more of it."""
        if self._last and self._settings is not self._file.settings:
            self._still = None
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
