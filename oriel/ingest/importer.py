"""Making a session of a video or a still. It is out of sight until it is whole, and one content is one session.

Whoever works on an import holds the lock of its fingerprint.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.base.home import find_home
from oriel.base.text import quoted
from oriel.ingest.demux import Demuxer, NoPictures, open_demuxer
from oriel.ingest.in_place import in_place_key, located, packets_of
from oriel.ingest.indexer import Indexer
from oriel.ingest.original import Original, check_room, name_of, opened
from oriel.ingest.sidecars import MayRead
from oriel.ingest.stills import Still, open_still, pages_note
from oriel.ingest.survey import Survey
from oriel.ingest.tracks import index_words, sound_length_us, take_the_rest, take_tracks
from oriel.store import imports, locks
from oriel.store.files import sync_folder
from oriel.store.maintenance.retention import ROW_BYTES
from oriel.store.moments import defer_detection, has_undetected
from oriel.store.omissions import set_left_out
from oriel.store.originals import in_place_of
from oriel.store.packets import (
    FINISHED,
    UNFINISHED,
    Header,
    PacketFile,
    Record,
    change_kind,
    is_import,
    read_header,
    write_packets,
)
from oriel.store.segments import Provenance, add_frames, add_segment, segments_of
from oriel.store.sessions import NO_CODEC, SessionKind, create_session, ensure_deck, set_session_note
from oriel.store.store import Store, storage_errors

DECK, SOUND_DECK = "video", "sound"
COPY_SHARE = 0.05  # Of an import's time; the rest is decoding.
LOCATE_SHARE = 0.6  # Of indexing a file in place.
QUICK_PIXELS = 300 * 1920 * 1080  # A second or two of decoding.
QUICK_PACKETS = 2000
ROWS_AT_ONCE = 4096  # A recorder waits for each transaction.

Progress = Callable[[float], None]
"""Told the share that is done, from 0 to 1."""
Pictures = Demuxer | NoPictures | Still


def import_video(path: str | os.PathLike[str], home: str | os.PathLike[str] | None = None) -> int:
    """Make a session of a video or a still in the store at `home`, and return its id. Raises `OrielError`."""
    from oriel.ingest.opening import open_store  # It imports this module.

    with open_store(find_home(home)) as store:
        return import_file(store, Path(path))


def import_file(
    store: Store,
    path: Path,
    progress: Progress | None = None,
    kind: SessionKind = "imported",
    may_read: MayRead = lambda path: True,
) -> int:
    """The id of the session with this file's content, which is made if there is none."""
    progress = progress or _unreported
    with opened(path) as original, storage_errors(store.home):
        sweep_imports(store)
        with _open_pictures(original) as demuxer:
            fingerprint = original.fingerprint()
            with locks.hold(_lock_path(store, fingerprint)):
                session = _existing(store, fingerprint, kind, progress)
                session = session or _create(store, original, demuxer, fingerprint, kind, progress)
                take_the_rest(store, original, session, may_read)
                imports.remember_original(store, original.identity, session)
    progress(1)
    return session


def cache_in_place(store: Store, path: Path, progress: Progress) -> int | None:
    """The id of the session that reads this file where it lies. None if it is short, or has to be copied."""
    with opened(path) as original, storage_errors(store.home):
        sweep_imports(store)
        key = in_place_key(path, original.identity)
        with _open_pictures(original) as demuxer, locks.hold(_lock_path(store, key)):
            if (known := _existing(store, key, "cached", progress)) or not isinstance(demuxer, Demuxer):
                return known
            header = _header(store, original, demuxer, key, "cached")
            packets = located(original, demuxer, Path(), header, lambda share: progress(LOCATE_SHARE * share))
            if not packets or not _is_long(packets):
                return None
            check_room(store, original, ROW_BYTES * len(packets.table))
            with _making(store, packets.header) as (partial_path, header):
                write_packets(partial_path, header, ())
                packets = replace(packets, path=partial_path, header=header)
                take_tracks(store, original, demuxer, packets)
                _index_packets(store, packets, lambda share: progress(LOCATE_SHARE + share * (1 - LOCATE_SHARE)))
            return header.session


def session_in_place(store: Store, path: Path, identity: str) -> int | None:
    """The session that reads this very file where it lies."""
    found = imports.find_import(store, in_place_key(path, identity))
    return found.session if found and found.ready else None


def sweep_imports(store: Store) -> None:
    """Clear away imports that were cut off. One that had been whole before is indexed again instead."""
    for fingerprint in imports.unfinished_imports(store):
        if not locks.is_held(_lock_path(store, fingerprint)):
            with locks.hold(_lock_path(store, fingerprint)):
                _settle(store, fingerprint)


def reindex_import(store: Store, session_id: int) -> None:
    """Rebuild an import's rows from its packet file alone."""
    header = read_header(store.session_folder(session_id) / FINISHED)
    with locks.hold(_lock_path(store, header.fingerprint)):
        imports.restore_import(store, session_id, header)
        _reindex(store, session_id, _unreported)


@contextmanager
def _open_pictures(original: Original) -> Iterator[Pictures]:
    if still := open_still(original):
        yield still
    else:
        with open_demuxer(original) as demuxer:
            yield demuxer


def _existing(store: Store, fingerprint: str, kind: SessionKind, progress: Progress) -> int | None:
    _settle(store, fingerprint)
    if not (found := imports.find_import(store, fingerprint)):
        return None
    session, promoting = found.session, (found.kind, kind) == ("cached", "imported")
    if not is_import(store.session_folder(session)) or (promoting and not _promote(store, session)):
        _remove(store, session)
        return None
    if promoting and has_undetected(store, session):
        _reindex(store, session, progress)
    return session


def _promote(store: Store, session: int) -> bool:
    """Take a cached file out of the rolling buffer. False if it has begun to roll over."""
    with store.transaction(durable=True):
        if all(segment.state != "closed" for segment in segments_of(store, session)):
            return False
        change_kind(store.session_folder(session) / FINISHED, "imported")
        imports.set_imported(store, session)
    return True


def _create(
    store: Store,
    original: Original,
    demuxer: Pictures,
    fingerprint: str,
    kind: SessionKind,
    progress: Progress,
) -> int:
    check_room(store, original, original.size)
    header = _header(store, original, demuxer, fingerprint, kind)
    if session := session_in_place(store, original.path.resolve(), original.identity):
        with locks.hold(store.detection_lock(session)):
            _remove(store, session)  # The copy takes its id, so that refs to it go on working.
    with _making(store, replace(header, session=session or 0)) as (path, header):
        records = _reported(demuxer.records(), original.size, progress)
        if isinstance(demuxer, Still):
            packets = write_packets(path, header, _while_there_is_room(store, original, records))
            set_left_out(store, header.session, "pictures", ", ".join(demuxer.left_out) or None)
        else:
            packets = write_packets(path, header, records)
            take_tracks(store, original, demuxer, packets)
        original.check_unchanged()
        _index_packets(store, packets, lambda share: progress(COPY_SHARE + share * (1 - COPY_SHARE)))
    return header.session


def _header(store: Store, original: Original, demuxer: Pictures, key: str, kind: SessionKind) -> Header:
    """Of a session that has no id yet."""
    name = redacted(name_of(original.path))
    return Header(0, name, kind, store.clock.wall_us(), key, demuxer.codec.to_json(), demuxer.tick)


@contextmanager
def _making(store: Store, header: Header) -> Iterator[tuple[Path, Header]]:
    """Gives the path to write the packet file to, and its header with an id. The session is whole after, or gone."""
    if session := header.session:
        imports.restore_import(store, session, header)
    else:
        session = create_session(store, header.name, header.kind, header.started_us, fingerprint=header.fingerprint)
    path = store.session_folder(session) / UNFINISHED
    try:
        yield path, replace(header, session=session)
        with path.open("ab") as file:
            os.fsync(file.fileno())
        path.rename(path.with_name(FINISHED))
        sync_folder(path.parent)
        imports.set_ready(store, session, ready=True)
    except BaseException:
        _remove(store, session)
        raise


def _index_packets(store: Store, packets: PacketFile, progress: Progress) -> None:
    """Replaces whatever rows the session's deck had. A long file that a model is waiting for is only skimmed."""
    session = packets.header.session
    imports.delete_decks(store, session)
    if packets.codec.name == NO_CODEC:
        _index_sound(store, ensure_deck(store, session, SOUND_DECK), packets)
        return
    deck = ensure_deck(store, session, DECK)
    survey = Survey.skimmed(packets) if packets.header.kind == "cached" and _is_long(packets) else None
    if survey:
        defer_detection(store, deck, survey.times.end_us)
    else:
        survey = _survey_and_detect(store, deck, packets, progress)
    if not survey.times.end_us:
        raise OrielError(f"{quoted(packets.header.name)} has no picture that can be decoded. Check that it plays.")
    segment = _add_segment(store, deck, packets, packets.codec.to_json(), survey.times.end_us)
    for first in range(0, len(packets.table), ROWS_AT_ONCE):
        add_frames(store, segment, survey.rows(first, first + ROWS_AT_ONCE))
    index_words(store, deck, packets)
    set_session_note(store, session, "; ".join(filter(None, [pages_note(packets), survey.note()])) or None)


def _index_sound(store: Store, deck: int, packets: PacketFile) -> None:
    if not (end_us := sound_length_us(packets)):
        raise OrielError(f"{quoted(packets.header.name)} has no sound that can be decoded. Check that it plays.")
    _add_segment(store, deck, packets, NO_CODEC, end_us)
    index_words(store, deck, packets)


def _is_long(packets: PacketFile) -> bool:
    count, settings = len(packets.table), packets.codec.settings
    return count > QUICK_PACKETS or count * settings.get("width", 0) * settings.get("height", 0) > QUICK_PIXELS


def _survey_and_detect(store: Store, deck: int, packets: PacketFile, progress: Progress) -> Survey:
    survey, indexer = Survey(packets), Indexer(store, deck, exact=False)
    for _ in indexer.see_decoded(survey.decode(), packets.codec):
        progress(survey.placed / len(packets.table))
    indexer.finish(survey.times.end_us)
    return survey


def _add_segment(store: Store, deck: int, packets: PacketFile, codec: str, end_us: int) -> int:
    path, size = packets.path.with_name(FINISHED), packets.path.stat().st_size
    return add_segment(store, deck, path, codec, Provenance("file"), start_us=0, end_us=end_us, size=size)


def _settle(store: Store, fingerprint: str) -> None:
    found = imports.find_import(store, fingerprint)
    if not found or found.ready:
        return
    if is_import(store.session_folder(found.session)):
        _reindex(store, found.session, _unreported)
    else:
        _remove(store, found.session)


def _reindex(store: Store, session: int, progress: Progress) -> None:
    """A session that was read in place goes if its original has."""
    path = store.session_folder(session) / FINISHED
    if (original := in_place_of(read_header(path).codec)) and not original.is_unchanged():
        _remove(store, session)
        return
    imports.set_ready(store, session, ready=False)
    _index_packets(store, packets_of(path), progress)
    imports.set_ready(store, session, ready=True)


def _remove(store: Store, session: int) -> None:
    """The files go first, which on a full disk makes room to remove the rows."""
    with suppress(FileNotFoundError):
        shutil.rmtree(store.session_folder(session))
    imports.delete_session(store, session)


def _reported(records: Iterator[Record], size: int, progress: Progress) -> Iterator[Record]:
    copied = 0
    for record in records:
        copied += len(record.data)
        progress(COPY_SHARE * min(1, copied / size))
        yield record


def _while_there_is_room(store: Store, original: Original, records: Iterator[Record]) -> Iterator[Record]:
    """Pictures that are encoded anew can be many times the size of their file."""
    for record in records:
        check_room(store, original, len(record.data))
        yield record


def _unreported(share: float) -> None:
    pass


def _lock_path(store: Store, fingerprint: str) -> Path:
    """Shared between contents, since a lock's file cannot safely be removed while another process may open it."""
    return store.lock_path(f"import-{fingerprint[:2]}")
