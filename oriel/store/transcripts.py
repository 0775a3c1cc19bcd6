"""Transcripts: what was said during a segment, as JSON lines in a file of its own.

Sound is not kept, so this file is the footage. A line is on disk before its row is in the index, and the index can
be rebuilt from it. A segment with no pictures has no other file, and its first line says which segment it is.
"""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from oriel.store.audit import Removal, is_removed
from oriel.store.events import Event, log_events
from oriel.store.files import private_file, sync_folder
from oriel.store.sessions import NO_CODEC
from oriel.store.store import Store

SUFFIX = ".said"
SOUND_SUFFIX = ".pcm"
"""An imported file's sound, until it has been transcribed."""
_PIECE_BYTES = 1 << 20
_SPOKEN = ("kind", "at_us", "end_us", "text", "doubtful")


def transcript_path(store: Store, segment: sqlite3.Row) -> Path:
    return (store.home / str(segment["path"])).with_suffix(SUFFIX)


def open_transcript(store: Store, deck: int, start_us: int, **columns: object) -> int:
    """Begin a segment with no pictures, and return its id. `columns` are its row's."""
    about = store.index.rows(
        """SELECT session, sessions.name AS session_name, started_us, decks.name AS deck, position
        FROM decks JOIN sessions ON sessions.id = session WHERE decks.id = ?""",
        deck,
    )[0]
    path = store.session_folder(about["session"]) / f"{about['position']}-{start_us // 1000:010}{SUFFIX}"
    columns = {"start_us": start_us, "end_us": start_us, **columns}
    with store.index.transaction(durable=True):  # The row comes first, so that no file is ever unaccounted for.
        where = path.relative_to(store.home).as_posix()
        segment = store.index.insert("segments", deck=deck, path=where, codec=NO_CODEC, state="open", **columns)
    append(path, [{**about, "segment": columns}])
    return segment


def extend_transcript(store: Store, segment: int, end_us: int) -> None:
    """All that was said until this time is in it."""
    store.index.run("UPDATE segments SET end_us = max(end_us, ?) WHERE id = ?", end_us, segment)


def close_transcript(store: Store, segment: int) -> None:
    with store.index.transaction(durable=True):
        row = store.index.row(
            "UPDATE segments SET state = 'closed' WHERE id = ? AND state = 'open' RETURNING *", segment
        )
        if row:
            size = append(transcript_path(store, row), [{"end_us": row["end_us"]}])
            store.index.run("UPDATE segments SET bytes = ? WHERE id = ?", size, segment)


def keep_words(store: Store, segment: int, events: Sequence[Event]) -> None:
    """Checked in the transaction, so that words that were being heard while the user forgot them are not kept."""
    sql = """SELECT path, session, name FROM segments JOIN decks ON decks.id = deck
        WHERE segments.id = ? AND state != 'going'"""
    with store.index.transaction(durable=bool(events)):
        if not (row := store.index.row(sql, segment)):
            return
        kept = [one for one in events if not is_removed(store, row["session"], row["name"], one.at_us, one.end_us)]
        if kept:
            append(transcript_path(store, row), [*map(entry_of, kept)])
            log_events(store, kept)


def blank_words(store: Store, segment: sqlite3.Row, removal: Removal) -> None:
    """Overwrite, where it lies, each line that reaches into the removal. So is a line that a crash left unfinished."""
    with store.index.transaction(), suppress(FileNotFoundError), transcript_path(store, segment).open("r+b") as file:
        offset = 0
        for line in file.readlines():
            entry = _parsed(line)
            start_us, end_us = entry.get("at_us"), entry.get("end_us", 0)
            reaches = (
                start_us is not None and start_us < removal.end_us and max(start_us + 1, end_us) > removal.start_us
            )
            if reaches or not entry:
                file.seek(offset)
                file.write(b" " * len(line.rstrip(b"\n")))
            offset += len(line)
        file.flush()
        os.fsync(file.fileno())


def blank_sound(store: Store, segment: sqlite3.Row, removal: Removal) -> None:
    from oriel.base.sound import samples_in  # It loads FFmpeg, which opening a store must not.

    path = (store.home / segment["path"]).with_suffix(SOUND_SUFFIX)
    with suppress(FileNotFoundError), path.open("r+b") as file:
        start, end = (2 * samples_in(time_us) for time_us in (removal.start_us, removal.end_us))
        end = min(end, file.seek(0, os.SEEK_END))
        for offset in range(file.seek(start), end, _PIECE_BYTES):
            file.write(bytes(min(_PIECE_BYTES, end - offset)))
        file.flush()
        os.fsync(file.fileno())


def entry_of(event: Event) -> dict[str, object]:
    return {name: getattr(event, name) for name in _SPOKEN}


def entries_of(path: Path) -> Iterator[dict[str, Any]]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        yield from filter(None, map(_parsed, file))


def words_of(path: Path, deck: int) -> list[Event]:
    return [Event(deck, *(entry[name] for name in _SPOKEN)) for entry in entries_of(path) if "text" in entry]


def append(path: Path, entries: Sequence[Mapping[str, object]]) -> int:
    """Durably. Returns the file's size. A line break comes first, in case the last write was cut off."""
    is_new = not path.exists()
    lines = "".join(f"\n{json.dumps(entry, ensure_ascii=False)}" for entry in entries)
    with private_file(path, "ab") as file:
        file.write(lines.encode(errors="replace"))
        os.fsync(file.fileno())
        size = file.tell()
    if is_new:
        sync_folder(path.parent)
    return size


def _parsed(line: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        entry = json.loads(line)
        return entry if isinstance(entry, dict) else {}
    return {}
