"""Cutting and removing segments, and settling those that a kill, a power cut or a full disk left open.

Footage goes in an order that a crash cannot spoil: mark the row, remove the file, then remove the row.
"""

import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import suppress

from oriel.store.desktop import DESKTOP_SUFFIX, cut_desktop
from oriel.store.events import ANY_KIND, TITLES
from oriel.store.files import sync_folder
from oriel.store.segments import FrameRow, Segment, find_segment, frames_where, segments_where
from oriel.store.sessions import NO_CODEC
from oriel.store.store import Store
from oriel.store.transcripts import SOUND_SUFFIX, SUFFIX, close_transcript
from oriel.store.writers import live_writers, sweep_writers


def discard_segment(store: Store, segment: int) -> None:
    with store.transaction(durable=True):
        store._index.run("UPDATE segments SET state = 'going' WHERE id = ?", segment)
        marked = find_segment(store, segment)
    if not marked:
        return
    path = marked.path
    try:
        with suppress(FileNotFoundError):
            for suffix in (SOUND_SUFFIX, SUFFIX, DESKTOP_SUFFIX):
                path.with_suffix(suffix).unlink(missing_ok=True)
            if marked.wall_us is None:  # An import's further sound channels, and its notes.
                for other in [*path.parent.glob(f"{path.stem}.*.*")]:
                    other.unlink(missing_ok=True)
            path.unlink(missing_ok=True)
            sync_folder(path.parent)
    except PermissionError:  # Windows, while a reader has it open. The mark stays for the next attempt.
        return
    with store.transaction():
        store._index.run("DELETE FROM segments WHERE id = ?", segment)
        discard_detections(store, marked.deck, marked.start_us, marked.end_us)
        # A title may be as late as its segment's end, where another segment may begin.
        sql = f"""DELETE FROM events WHERE deck = ?1 AND kind IN {TITLES} AND at_us = ?2
            AND NOT EXISTS (SELECT 1 FROM segments WHERE deck = ?1 AND start_us = ?2)"""
        store._index.run(sql, marked.deck, marked.end_us)


def discard_detections(store: Store, deck: int, start_us: int, end_us: int) -> None:
    """Remove all that was read from the frames of a stretch."""
    from oriel.store.states import discard_states  # It loads NumPy, which opening a store must not.

    with store.transaction():
        discard_states(store, deck, start_us, end_us)
        for table, column in (("moments", "shown_us"), ("changes", "at_us"), ("drops", "at_us")):
            store._index.run(
                f"DELETE FROM {table} WHERE deck = ? AND {column} >= ? AND {column} < ?", deck, start_us, end_us
            )
        sql = f"DELETE FROM events WHERE deck = ?1 AND {ANY_KIND} AND at_us < ?3 AND (at_us >= ?2 OR end_us > ?2)"
        store._index.run(sql, deck, start_us, end_us)
        # The gaps on either side are now one, which is logged anew.
        sql = "DELETE FROM events WHERE deck = ? AND kind = 'gap' AND end_us >= ? AND at_us <= ?"
        store._index.run(sql, deck, start_us, end_us)


def discard_if_empty(store: Store, session: int) -> None:
    """A session goes with the last of its footage, unless it is being recorded."""
    emptied = store._index.value(
        """DELETE FROM sessions WHERE id = ?1 AND ready AND NOT EXISTS (SELECT 1 FROM writers WHERE session = ?1)
        AND NOT EXISTS (SELECT 1 FROM decks JOIN segments ON deck = decks.id WHERE session = ?1) RETURNING id""",
        session,
    )
    if emptied:
        with suppress(OSError):  # Files that the index does not know are for `oriel check` to adopt.
            store.session_folder(session).rmdir()
        with suppress(OSError):
            store.detection_lock(session).unlink()


def discard_folder(store: Store, session: int) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(store.session_folder(session))
        sync_folder(store.session_folder(session).parent)


def unsettled_segments(store: Store) -> list[Segment]:
    """Those that are not closed and that nobody is writing."""
    unsettled = "segments.id IN (SELECT id FROM segments INDEXED BY segments_unsettled WHERE state != 'closed')"
    if not (segments := segments_where(store, unsettled)):
        return []
    # Asked after the rows were read, since a writer is there before its segment is.
    writing = {(writer.session, writer.name) for writer in live_writers(store)}
    sql = "SELECT max(start_us) FROM segments WHERE deck = ?"
    return [
        segment
        for segment in segments
        if (segment.session, segment.deck_name) not in writing
        or segment.start_us != store._index.value(sql, segment.deck)
    ]


def settle_segments(store: Store) -> None:
    sweep_writers(store)
    for segment in unsettled_segments(store):
        # A recorder may have closed it and left between the two readings above.
        state = store._index.value("SELECT state FROM segments WHERE id = ?", segment.id)
        if state == "going" or (state == "open" and not _salvaged(store, segment)):
            discard_segment(store, segment.id)
        discard_if_empty(store, segment.session)


def damaged_frames(store: Store, segment: Segment) -> Iterator[FrameRow]:
    """The rows whose bytes are not as they were written. Raises `FileNotFoundError`."""
    with segment.path.open("rb") as file:
        number = -1
        while rows := frames_where(store, segment.id, "number > ? ORDER BY number LIMIT 4096", number):
            for row in rows:
                file.seek(row.offset)
                if zlib.crc32(file.read(row.size)) != row.crc:
                    yield row
            number = rows[-1].number


def cut_segment(store: Store, segment: Segment, end_us: int, *, keep_last: bool = False) -> bool:
    """Keep a recorded segment's frames that began before `end_us`, and say whether there are any."""
    sql = "SELECT max(offset + size) FROM frames WHERE segment = ? AND at_us < ?"
    if not (size := store._index.value(sql, segment.id, end_us + keep_last)):
        return False
    with suppress(FileNotFoundError), segment.path.open("r+b") as file:
        file.truncate(size)
        os.fsync(file.fileno())  # Or a power cut could bring forgotten frames back.
    cut_desktop(store, segment, end_us)
    with store.transaction(durable=True):
        store._index.run("DELETE FROM frames WHERE segment = ? AND offset >= ?", segment.id, size)
        sql = "UPDATE segments SET end_us = ?, bytes = ?, state = 'closed' WHERE id = ?"
        store._index.run(sql, end_us, size, segment.id)
    return True


def _salvaged(store: Store, segment: Segment) -> bool:
    if segment.codec == NO_CODEC:
        if exists := segment.path.exists():
            close_transcript(store, segment.id)
        return exists
    try:
        damaged = [*damaged_frames(store, segment)]
    except FileNotFoundError:
        return False
    if not damaged:
        end_us = store._index.value("SELECT end_us FROM segments WHERE id = ?", segment.id)
        return cut_segment(store, segment, end_us, keep_last=True)
    damaged_us = damaged[0].at_us or 0
    end_us = damaged_us - 1000  # At its own time, the frame before was no longer current.
    discard_detections(store, segment.deck, damaged_us, segment.end_us + 1)
    return cut_segment(store, segment, end_us, keep_last=True)
