"""Making a session of a video or a still. It is out of sight until it is whole, and one content is one session.

Whoever works on an import holds the lock of its fingerprint.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.base.home import find_home
from oriel.base.text import quoted
from oriel.ingest.demux import Demuxer, NoPictures, open_container, open_demuxer
from oriel.ingest.indexer import detections_in
from oriel.ingest.original import Original, name_of, opened, refusal
from oriel.ingest.sound import copy_sound, index_words, sound_bytes, sound_length_us
from oriel.ingest.survey import NOT_SHOWN, Survey
from oriel.store import locks
from oriel.store.files import sync_folder
from oriel.store.moments import MomentWriter
from oriel.store.packets import (
    FINISHED,
    UNFINISHED,
    Header,
    PacketFile,
    Record,
    change_kind,
    is_import,
    read_header,
    read_packets,
    write_packets,
)
from oriel.store.sessions import NO_CODEC, SessionKind, create_session, ensure_deck
from oriel.store.store import Store, storage_errors

DECK, SOUND_DECK = "video", "sound"
QUICK_PIXELS = 300 * 1920 * 1080  # A second or two of decoding.
QUICK_PACKETS = 2000
ROWS_AT_ONCE = 4096  # A recorder waits for each transaction.

Progress = Callable[[float], None]
"""Told the share that is done, from 0 to 1."""


def index_packets(store: Store, packets: PacketFile, progress: Progress) -> None:
    """Replaces whatever rows the session's deck had. A long file that a model is waiting for is only skimmed."""
    session = packets.header.session
    store.index.run("DELETE FROM decks WHERE session = ?", session)
    if packets.codec.name == NO_CODEC:
        _index_sound(store, ensure_deck(store, session, SOUND_DECK), packets)
        return
    deck = ensure_deck(store, session, DECK)
    survey = Survey.skimmed(packets) if packets.header.kind == "cached" and _is_long(packets) else None
    if survey:
        store.index.insert("unwatched", deck=deck, start_us=0, end_us=survey.times.end_us)
    else:
        survey = _watched(store, deck, packets, progress)
    if not survey.times.end_us:
        raise OrielError(f"{quoted(packets.header.name)} has no picture that can be decoded. Check that it plays.")
    _write_rows(store, deck, survey)
    index_words(store, deck, packets)
    store.index.run("UPDATE sessions SET note = ? WHERE id = ?", survey.note(), session)


def _index_sound(store: Store, deck: int, packets: PacketFile) -> None:
    if not (end_us := sound_length_us(packets)):
        raise OrielError(f"{quoted(packets.header.name)} has no sound that can be decoded. Check that it plays.")
    path = packets.path.with_name(FINISHED).relative_to(store.home).as_posix()
    columns = {"start_us": 0, "end_us": end_us, "path": path, "bytes": packets.path.stat().st_size}
    store.index.insert("segments", deck=deck, codec=NO_CODEC, source="file", state="closed", **columns)
    index_words(store, deck, packets)


def _is_long(packets: PacketFile) -> bool:
    count, settings = len(packets.table), packets.codec.settings
    return count > QUICK_PACKETS or count * settings["width"] * settings["height"] > QUICK_PIXELS


def _watched(store: Store, deck: int, packets: PacketFile, progress: Progress) -> Survey:
    survey, writer = Survey(packets), MomentWriter(store, deck)
    for detections in detections_in(survey.decode(), packets.codec, lambda: survey.times.end_us):
        writer.keep(detections)
        progress(survey.placed / len(packets.table))
    return survey


def _write_rows(store: Store, deck: int, survey: Survey) -> None:
    packets = survey.packets
    segment = store.index.insert(
        "segments",
        deck=deck,
        start_us=0,
        end_us=survey.times.end_us,
        path=packets.path.with_name(FINISHED).relative_to(store.home).as_posix(),
        bytes=packets.path.stat().st_size,
        codec=packets.codec.to_json(),
        source="file",
        state="closed",
    )
    columns = survey.at_us, survey.keyframes, *(packets.table[name] for name in ("offset", "size", "crc"))
    sql = f"INSERT INTO frames VALUES ({segment}, ?, nullif(?, {NOT_SHOWN}), ?, ?, ?, ?)"
    for first in range(0, len(packets.table), ROWS_AT_ONCE):
        batch = (column[first : first + ROWS_AT_ONCE].tolist() for column in columns)
        store.index.run_many(sql, zip(range(first, len(packets.table)), *batch, strict=False))


SPARE_BYTES = 100_000_000  # For the index, and so that the disk is not left full.
COPY_SHARE = 0.05  # Of an import's time; the rest is decoding.


def import_video(path: str | os.PathLike[str], home: str | os.PathLike[str] | None = None) -> int:
    """Make a session of a video or a still in the store at `home`, and return its id. Raises `OrielError`."""
    with Store(find_home(home)) as store:
        return import_file(store, Path(path))


def import_file(store: Store, path: Path, progress: Progress | None = None, kind: SessionKind = "imported") -> int:
    """The id of the session with this file's content, which is made if there is none."""
    progress = progress or _unreported
    with opened(path) as original, storage_errors(store.home):
        sweep_imports(store)
        with open_demuxer(original) as demuxer:
            fingerprint = original.fingerprint()
            with locks.hold(_lock_path(store, fingerprint)):
                session = _existing(store, fingerprint, kind, progress)
                session = session or _create(store, original, demuxer, fingerprint, kind, progress)
                store.index.run("INSERT OR REPLACE INTO originals VALUES (?, ?)", original.identity, session)
    progress(1)
    return session


def sweep_imports(store: Store) -> None:
    """Clear away imports that were cut off. One that had been whole before is indexed again instead."""
    for row in store.index.rows("SELECT fingerprint FROM sessions WHERE fingerprint IS NOT NULL AND NOT ready"):
        if not locks.is_held(_lock_path(store, row["fingerprint"])):
            with locks.hold(_lock_path(store, row["fingerprint"])):
                _settle(store, row["fingerprint"])


def reindex_import(store: Store, session_id: int) -> None:
    """Rebuild an import's rows from its packet file alone."""
    header = read_header(store.session_folder(session_id) / FINISHED)
    with locks.hold(_lock_path(store, header.fingerprint)):
        # The same content may have been imported anew while this session was lost; both have been given out.
        taken = store.index.value("SELECT id FROM sessions WHERE fingerprint = ?", header.fingerprint)
        fingerprint = header.fingerprint if taken in (None, session_id) else None
        store.index.run(
            """INSERT INTO sessions (id, name, kind, started_us, fingerprint, ready) VALUES (?, ?, ?, ?, ?, 0)
            ON CONFLICT (id) DO NOTHING""",
            *(session_id, header.name, header.kind, header.started_us, fingerprint),
        )
        _reindex(store, session_id, _unreported)


def _existing(store: Store, fingerprint: str, kind: SessionKind, progress: Progress) -> int | None:
    _settle(store, fingerprint)
    row = store.index.row("SELECT id, kind FROM sessions WHERE fingerprint = ?", fingerprint)
    if not row:
        return None
    session, promoting = int(row["id"]), (row["kind"], kind) == ("cached", "imported")
    if not is_import(store.session_folder(session)) or (promoting and not _promote(store, session)):
        _remove(store, session)
        return None
    if promoting and store.index.value("SELECT 1 FROM unwatched JOIN decks ON id = deck WHERE session = ?", session):
        _reindex(store, session, progress)
    return session


def _promote(store: Store, session: int) -> bool:
    """Take a cached file out of the rolling buffer. False if it has begun to roll over."""
    with store.index.transaction(durable=True):
        sql = "SELECT 1 FROM segments JOIN decks ON decks.id = deck WHERE session = ? AND state = 'closed'"
        if not store.index.value(sql, session):
            return False
        change_kind(store.session_folder(session) / FINISHED, "imported")
        store.index.run("UPDATE sessions SET kind = 'imported' WHERE id = ?", session)
    return True


def _create(
    store: Store,
    original: Original,
    demuxer: Demuxer | NoPictures,
    fingerprint: str,
    kind: SessionKind,
    progress: Progress,
) -> int:
    _check_room(store, original, original.size)
    name, started_us = name_of(original.path), store.clock.wall_us()
    session = create_session(store, name, kind, started_us, fingerprint=fingerprint)
    path = store.session_folder(session) / UNFINISHED
    try:
        header = Header(session, name, kind, started_us, fingerprint, demuxer.codec.to_json(), demuxer.tick)
        packets = write_packets(path, header, _reported(demuxer.records(), original.size, progress))
        if demuxer.has_words:
            with open_container(original) as container:
                _check_room(store, original, sound_bytes(container))
                copy_sound(container, packets)
        original.check_unchanged()
        index_packets(store, packets, lambda share: progress(COPY_SHARE + share * (1 - COPY_SHARE)))
        with path.open("ab") as file:
            os.fsync(file.fileno())
        path.rename(path.with_name(FINISHED))
        sync_folder(path.parent)
        _set_ready(store, session, ready=True)
    except BaseException:
        _remove(store, session)
        raise
    return session


def _settle(store: Store, fingerprint: str) -> None:
    if session := store.index.value("SELECT id FROM sessions WHERE fingerprint = ? AND NOT ready", fingerprint):
        if is_import(store.session_folder(session)):
            _reindex(store, session, _unreported)
        else:
            _remove(store, session)


def _reindex(store: Store, session: int, progress: Progress) -> None:
    _set_ready(store, session, ready=False)
    index_packets(store, read_packets(store.session_folder(session) / FINISHED), progress)
    _set_ready(store, session, ready=True)


def _set_ready(store: Store, session: int, *, ready: bool) -> None:
    with store.index.transaction(durable=True):
        store.index.run("UPDATE sessions SET ready = ? WHERE id = ?", ready, session)


def _remove(store: Store, session: int) -> None:
    """The files go first, which on a full disk makes room to remove the rows."""
    with suppress(FileNotFoundError):
        shutil.rmtree(store.session_folder(session))
    store.index.run("DELETE FROM sessions WHERE id = ?", session)


def _check_room(store: Store, original: Original, size: int) -> None:
    needed, free = size + SPARE_BYTES, shutil.disk_usage(store.home).free
    if needed > free:
        raise refusal(
            original.path,
            f"needs {needed / 1e6:,.0f} MB in the store, whose disk has {free / 1e6:,.0f} MB free. "
            "Make room, or choose another store with --home",
        )


def _reported(records: Iterator[Record], size: int, progress: Progress) -> Iterator[Record]:
    copied = 0
    for record in records:
        copied += len(record.data)
        progress(COPY_SHARE * min(1, copied / size))
        yield record


def _unreported(share: float) -> None:
    pass


def _lock_path(store: Store, fingerprint: str) -> Path:
    """Shared between contents, since a lock's file cannot safely be removed while another process may open it."""
    return store.lock_path(f"import-{fingerprint[:2]}")
