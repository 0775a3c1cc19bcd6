"""Carrying out a removal. Every step can be done twice, so one that was cut off is finished by the next process."""

import os
from contextlib import suppress

from oriel.store import locks
from oriel.store.audit import FOREVER_US, Removal, forget_look, kept_looks
from oriel.store.desktop import cut_desktop
from oriel.store.events import RECALL_US
from oriel.store.imports import detach_original
from oriel.store.maintenance.related import looks_showing
from oriel.store.maintenance.salvage import (
    cut_segment,
    discard_detections,
    discard_folder,
    discard_if_empty,
    discard_segment,
    settle_segments,
    unsettled_segments,
)
from oriel.store.originals import in_place_of
from oriel.store.segments import Segment, segments_where
from oriel.store.sessions import NO_CODEC, session_exists
from oriel.store.store import Store
from oriel.store.transcripts import blank_sound, blank_words


def recover(store: Store) -> None:
    """Finish what dead processes left half done."""
    unfinished = "SELECT 1 FROM removals WHERE NOT done UNION ALL SELECT 1 FROM look_removals LIMIT 1"
    if unsettled_segments(store) or store._audit.value(unfinished):
        with locks.hold(store.maintenance_lock()):
            settle_segments(store)
            finish_removals(store)


def add_look_removals(store: Store, looks: set[int]) -> None:
    store._audit.run_many("INSERT OR IGNORE INTO look_removals VALUES (?)", [(look,) for look in looks])


def finish_removals(store: Store) -> set[int]:
    """Returns the looks that went."""
    pending = store._audit.rows("SELECT id, session, deck, start_us, end_us FROM removals WHERE NOT done")
    for _, *columns in pending:
        erase(store, removal := Removal(*columns))
        add_look_removals(store, looks_showing(store, removal) - kept_looks(store))
    # After the footage and one at a time, so that a full disk has room for it.
    looks = [row[0] for row in store._audit.rows("SELECT id FROM look_removals JOIN looks ON id = look ORDER BY id")]
    for look_id in looks:
        forget_look(store, look_id)
    if pending or looks:
        scrub(store)
        store._audit.run_many("UPDATE removals SET done = 1 WHERE id = ?", [(row["id"],) for row in pending])
    store._audit.run("DELETE FROM look_removals")
    return {*looks}


def touched_by(store: Store, removal: Removal) -> list[Segment]:
    """A segment's last frame may begin just as the segment ends."""
    touching = """deck = (SELECT id FROM decks WHERE session = ?1 AND name = ?2) AND start_us < ?4
        AND (end_us > ?3 OR start_us >= ?3
            OR (end_us = ?3 AND EXISTS (SELECT 1 FROM frames WHERE segment = segments.id AND at_us = ?3)))
        ORDER BY start_us"""
    return segments_where(store, touching, removal.session, removal.deck, removal.start_us, removal.end_us)


def takes_whole(removal: Removal, segment: Segment) -> bool:
    return removal.start_us <= segment.start_us and segment.end_us <= removal.end_us


def erase(store: Store, removal: Removal) -> None:
    deck = store._index.value("SELECT id FROM decks WHERE session = ? AND name = ?", removal.session, removal.deck)
    for segment in touched_by(store, removal):
        if takes_whole(removal, segment):
            discard_segment(store, segment.id)
            continue
        blank_words(store, segment, removal)
        if segment.wall_us is None:
            blank_sound(segment, removal)
            _blank_packets(store, segment, removal)
        elif segment.codec != NO_CODEC:
            from oriel.store.maintenance.tails import copy_tail  # It loads FFmpeg, which opening a store must not.

            copy_tail(store, segment, removal.end_us, segment.wall_us + removal.end_us - segment.start_us)
            # It ends just short of the removal, or the end of its session might be a time that is gone.
            if not cut_segment(store, segment, removal.start_us - 1000, keep_last=True):
                _discard_head(store, segment, removal.end_us)
    # A segment that was indexed again ends at its last frame, and its desktop file may go on.
    for segment in segments_where(
        store, "deck = ? AND start_us < ? ORDER BY start_us DESC LIMIT 1", deck, removal.start_us
    ):
        cut_desktop(store, segment, removal.start_us - 1)
    discard_detections(store, deck, removal.start_us, removal.end_us)
    # Text that was logged in the stretch may outlast it, and has to be logged anew.
    sql = "UPDATE moments SET read_us = NULL WHERE deck = ?1 AND read_us - ?2 BETWEEN 0 AND ?3"
    store._index.run(sql, deck, removal.end_us, RECALL_US)
    sql = "UPDATE states SET unread = 1 WHERE deck = ?1 AND at_us - ?2 BETWEEN 0 AND ?3"
    store._index.run(sql, deck, removal.end_us, RECALL_US)
    discard_if_empty(store, removal.session)
    if removal.end_us == FOREVER_US and not session_exists(store, removal.session):
        with suppress(PermissionError):  # A file is open elsewhere. `forget` sees to what is left.
            discard_folder(store, removal.session)


def scrub(store: Store) -> None:
    """Deleted rows are zeroed in place, but their earlier versions linger in the write-ahead logs."""
    store._index.run("INSERT INTO search (search) VALUES ('optimize')")  # Until it is merged, it keeps deleted words.
    for database in (store._index, store._audit):
        database.shrink()
        database.empty_log()


def _discard_head(store: Store, segment: Segment, end_us: int) -> None:
    # Shortened first, so that the detections of its tail stay.
    store._index.run("UPDATE segments SET end_us = ? WHERE id = ?", end_us, segment.id)
    discard_segment(store, segment.id)


def _blank_packets(store: Store, segment: Segment, removal: Removal) -> None:
    """An import is one file, so its packets are overwritten where they lie. An original is left alone."""
    doomed = f"""segment = ?1
        AND number > coalesce((SELECT max(number) FROM frames WHERE segment = ?1 AND at_us < ?2), -1)
        AND number < coalesce((SELECT min(keyframe) FROM frames WHERE segment = ?1 AND at_us >= ?3), {FOREVER_US})"""
    values = segment.id, removal.start_us, removal.end_us
    if not in_place_of(segment.codec):
        with segment.path.open("r+b") as file:
            for offset, size in store._index.rows(f"SELECT offset, size FROM frames WHERE {doomed}", *values):
                file.seek(offset)
                file.write(bytes(size))
            file.flush()
            os.fsync(file.fileno())
    with store.transaction(durable=True):
        store._index.run(f"DELETE FROM frames WHERE {doomed}", *values)
        store._index.run("UPDATE frames SET at_us = NULL WHERE segment = ? AND at_us >= ? AND at_us < ?", *values)
        detach_original(store, removal.session)
