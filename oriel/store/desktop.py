"""A segment's desktop file: its windows, the pointer and clicks, as they changed. It is part of the footage.

Each line is a session time in microseconds, a kind and JSON, parted by tabs and in time order. A file starts with
the whole state, so it needs no other. It is read as it is; the index holds only its size, and its titles as events.
"""

import json
import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from oriel.base.clock import whole_ms
from oriel.base.desktop import Click, DesktopState, Layout, VisibleWindow
from oriel.base.geometry import Box, Point, Size
from oriel.store.audit import FOREVER_US
from oriel.store.events import Event, EventKind, log_titles
from oriel.store.files import private_file
from oriel.store.segments import Segment, segments_where
from oriel.store.sessions import Deck
from oriel.store.store import Store

DESKTOP_SUFFIX = ".desk"
_LAYOUT, _POINTER, _CLICK = b"\tlayout\t", b"\tpointer\t", b"\tclick\t"  # JSON has no bare tab, so no title does.


class DesktopWriter:
    """Writes what has changed to one segment's file, which is made only if there is a desktop."""

    def __init__(self, store: Store, deck: int, segment: int, footage: Path, start_us: int) -> None:
        self._store, self._segment, self._path = store, segment, footage.with_suffix(DESKTOP_SUFFIX)
        self._titles = _TitleLog(store, deck, segment)
        self._file: BinaryIO | None = None
        self._last: DesktopState | None = None
        self._written_us = start_us
        self.bytes = self._synced_bytes = 0

    def note(self, state: DesktopState, at_us: int, epoch_us: int = 0) -> None:
        """`epoch_us` is what the clicks' clock read at session time 0."""
        last, lines = self._last, []
        if state == last and not state.clicks:
            return
        for click in state.clicks:
            self._written_us = min(at_us, max(self._written_us, whole_ms(click.at_us - epoch_us)))
            lines.append(_line(self._written_us, _CLICK, click[1:]))
        if rearranged := not last or state.layout != last.layout:
            lines.append(_line(at_us, _LAYOUT, _fields(state.layout)))
        if not last or state.pointer != last.pointer:
            lines.append(_line(at_us, _POINTER, state.pointer))
        self._append(b"".join(lines))
        self._last, self._written_us = state._replace(clicks=()), at_us
        if rearranged:
            self._titles.see(state.layout, at_us)

    def copy(self, segment: Segment, start_us: int) -> None:
        """Take over another segment's lines from this time on."""
        lines = _Lines(segment.path)
        if state := lines.state_at(start_us):
            self.note(state, start_us)
        self._append(lines.between(start_us + 1, segment.end_us))
        for at_us, fields in lines.entries(_LAYOUT, start_us + 1, segment.end_us):
            self._titles.see(_layout(fields), at_us)

    def sync(self) -> None:
        if self._file and self.bytes != self._synced_bytes:
            os.fsync(self._file.fileno())
            _count(self._store, self._segment, self.bytes)
            self._synced_bytes = self.bytes

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _append(self, data: bytes) -> None:
        while data:  # A write to a disk that is filling may be cut short, and only the next one fails.
            self._file = self._file or private_file(self._path, "wb")
            written = self._file.write(data)
            self.bytes, data = self.bytes + written, data[written:]


class DesktopReader:
    """One deck's desktop at any time that its reader may see. It keeps what it has read, so it is for one call."""

    def __init__(self, store: Store, deck: Deck) -> None:
        self._store, self._deck = store, deck
        self._lines = lru_cache(maxsize=4)(_Lines)

    def state_at(self, at_us: int) -> DesktopState | None:
        """As it last was by then. None unless the footage of that time is of a desktop that tells."""
        segments = self._segments(at_us, at_us)
        # A still frame stays in sight for as long as it shows, but not what went on over it earlier.
        return self._lines(segments[0].path).state_at(max(at_us, self._deck.sight_us)) if segments else None

    def window_at(self, at_us: int, box: Box) -> VisibleWindow | None:
        """The window that a box of source pixels was in, if it has a name."""
        state = self.state_at(at_us)
        window = state.layout.window_at(box) if state else None
        return window if window and window.label else None

    def clicks(self, start_us: int, end_us: int) -> list[Click]:
        start_us = max(start_us, self._deck.sight_us)
        files = (self._lines(segment.path) for segment in self._segments(start_us, end_us))
        return [Click(at_us, *fields) for lines in files for at_us, fields in lines.entries(_CLICK, start_us, end_us)]

    def layouts_back(self, start_us: int, end_us: int) -> Iterator[Layout]:
        """Each that there was in a stretch, the last first."""
        start_us = max(start_us, self._deck.sight_us)
        for segment in reversed(self._segments(start_us, end_us)):
            for _, fields in reversed(self._lines(segment.path).entries(_LAYOUT, start_us, end_us)):
                yield _layout(fields)
        if first := self.state_at(start_us):
            yield first.layout

    def _segments(self, start_us: int, end_us: int) -> list[Segment]:
        touching = """deck = ?1 AND start_us <= ?3 AND start_us >= coalesce(
            (SELECT max(start_us) FROM segments WHERE deck = ?1 AND start_us <= ?2 AND bytes), 0
        ) AND bytes AND end_us >= ?4 AND wall_us IS NOT NULL ORDER BY start_us"""
        return segments_where(self._store, touching, self._deck.id, start_us, end_us, self._deck.horizon_us)


def restore_desktop(store: Store, segment: Segment) -> None:
    """Put what the index holds of a segment's file there again."""
    lines, titles = _Lines(segment.path), _TitleLog(store, segment.deck, segment.id)
    for at_us, fields in lines.entries(_LAYOUT, 0, segment.end_us):
        titles.see(_layout(fields), at_us)
    _count(store, segment.id, len(lines.between(0, segment.end_us)))


def cut_desktop(store: Store, segment: Segment, end_us: int) -> None:
    """Remove the lines after this time."""
    with suppress(FileNotFoundError), segment.path.with_suffix(DESKTOP_SUFFIX).open("r+b") as file:
        size = file.truncate(len(_Lines(segment.path).between(0, end_us)))
        os.fsync(file.fileno())
        _count(store, segment.id, size)


class _Lines:
    """The file beside some footage, as it is now. Only the lines that are asked for are parsed."""

    def __init__(self, footage: Path) -> None:
        self._data = b""
        with suppress(FileNotFoundError):
            data = footage.with_suffix(DESKTOP_SUFFIX).read_bytes()
            self._data = data[: data.rfind(b"\n") + 1]  # The last line may be half written.

    def between(self, start_us: int, end_us: int) -> bytes:
        return self._data[self._offset_after(start_us - 1) : self._offset_after(end_us)]

    def entries(self, kind: bytes, start_us: int, end_us: int) -> list[tuple[int, Any]]:
        lines = self.between(start_us, end_us).split(b"\n")
        return [entry for line in lines if kind in line and (entry := _parsed(line))]

    def state_at(self, at_us: int) -> DesktopState | None:
        end = self._offset_after(at_us)
        layout, pointer = (self._last(kind, end) for kind in (_LAYOUT, _POINTER))
        return DesktopState(_layout(layout), pointer and Point(*pointer)) if layout else None

    def _last(self, kind: bytes, end: int) -> Any:
        found = self._data.rfind(kind, 0, end)
        entry = _parsed(self._line_at(found)) if found >= 0 else None
        return entry[1] if entry else None

    def _offset_after(self, at_us: int) -> int:
        return bisect_right(range(len(self._data)), at_us, key=self._time_at)

    def _time_at(self, offset: int) -> int:
        """What a power cut has garbled counts as later than all else, so any cut removes it."""
        digits = self._line_at(offset).partition(b"\t")[0]
        return int(digits) if digits.isdigit() else FOREVER_US

    def _line_at(self, offset: int) -> bytes:
        return self._data[self._data.rfind(b"\n", 0, offset) + 1 : self._data.index(b"\n", offset)]


class _TitleLog:
    """Logs each window that comes to the front, and each other one when it is first seen in a segment."""

    def __init__(self, store: Store, deck: int, segment: int) -> None:
        self._store, self._deck, self._segment = store, deck, segment
        self._front = ""
        self._seen = {""}

    def see(self, layout: Layout, at_us: int) -> None:
        news: list[tuple[EventKind, str]] = []
        if (front := _words(layout.front)) != self._front and front and layout.front:
            news.append(("window", layout.front.label))
        self._front = front
        self._seen.add(front)
        for window in layout.windows:
            if _words(window) not in self._seen:
                self._seen.add(_words(window))
                news.append(("visible", window.label))
        if news:
            log_titles(self._store, self._segment, [Event(self._deck, kind, at_us, at_us, text) for kind, text in news])


def _words(window: VisibleWindow | None) -> str:
    """A spinner in a title, or a mark for unsaved work, does not make it another window."""
    return " ".join(re.findall(r"\w+", window.label)) if window else ""


def _count(store: Store, segment: int, size: int) -> None:
    store._index.run("UPDATE segments SET desktop_bytes = ? WHERE id = ?", size, segment)


def _line(at_us: int, kind: bytes, fields: object) -> bytes:
    return b"%d%s%s\n" % (at_us, kind, json.dumps(fields, separators=(",", ":")).encode())


def _parsed(line: bytes) -> tuple[int, Any] | None:
    with suppress(ValueError):  # One damaged line must not cost a frame its answer.
        at_us, _, fields = line.split(b"\t")
        return int(at_us), json.loads(fields)
    return None


def _fields(layout: Layout) -> list[object]:
    front = layout.windows.index(layout.front) if layout.front else None
    return [layout.area, layout.size, layout.windows, front, layout.focused, layout.covered]


def _layout(fields: list[Any]) -> Layout:
    area, size, listed, front, focused, covered = fields
    windows = tuple(VisibleWindow(title, program, Box(*box)) for title, program, box in listed)
    return Layout(Box(*area), Size(*size), windows, None if front is None else windows[front], focused, covered)
