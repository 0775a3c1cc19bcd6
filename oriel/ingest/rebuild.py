"""Indexing footage that the index does not know, from the files alone. Nothing here deletes footage."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import av

from oriel.base.errors import OrielError
from oriel.base.geometry import Size
from oriel.change.detector import ChangeDetector
from oriel.ingest.importer import reindex_import
from oriel.picture.video import picture_of
from oriel.store import flags, locks
from oriel.store.audit import Removal, removals_of
from oriel.store.events import log_events
from oriel.store.maintenance.check import check_contents, check_databases
from oriel.store.maintenance.erasure import erase, finish_removals
from oriel.store.maintenance.salvage import discard_if_empty, settle_segments
from oriel.store.moments import MomentWriter
from oriel.store.packets import is_import
from oriel.store.segments import END_MARK, recorded_codec
from oriel.store.sessions import NO_CODEC
from oriel.store.store import Store
from oriel.store.transcripts import SUFFIX, entries_of, words_of

_EXACT_SOURCES = ("screen", "window", "demo", "pushed")


def check_store(home: Path, report: Callable[[str], None]) -> list[str]:
    """Verify a store and rebuild what can be rebuilt. Reports each repair, and returns what is still wrong."""
    if problems := check_databases(home, report):
        return problems
    with Store(home) as store, locks.hold(store.lock_path("upkeep")):
        settle_segments(store)
        problems = index_strays(store, report)
        finish_removals(store)
        return problems + check_contents(store)


def index_strays(store: Store, report: Callable[[str], None]) -> list[str]:
    """Returns what could not be read."""
    problems = []
    folders = [folder for folder in (store.home / "footage").glob("*") if folder.name.isdecimal()]
    for folder in sorted(folders, key=lambda folder: int(folder.name)):
        session, strays = int(folder.name), _strays(store, folder)
        for path in strays:
            try:
                _reindex(store, session, path)
            except (av.FFmpegError, OrielError, LookupError, ValueError):
                problems.append(f"{path} cannot be read, and was left as it is.")
        if strays:
            for removal in removals_of(store, session):
                erase(store, removal)
            discard_if_empty(store, session)
            report(f"Indexed session {session} again.")
    flags.turn(store.home, "unindexed", on=False)
    return problems


def _reindex(store: Store, session: int, path: Path) -> None:
    if path.is_dir():
        _reindex_import(store, session)
    elif path.suffix == SUFFIX:
        _reindex_transcript(store, path)
    else:
        _reindex_segment(store, path)


def _strays(store: Store, folder: Path) -> list[Path]:
    """An import is named by its folder."""
    if is_import(folder):
        return [] if store.index.value("SELECT 1 FROM sessions WHERE id = ?", int(folder.name)) else [folder]
    # Listed before the rows are read, since a row comes before its file.
    files = sorted([*folder.glob("*.nut"), *folder.glob(f"*{SUFFIX}")])
    sql = "SELECT path FROM segments JOIN decks ON decks.id = deck WHERE session = ?"
    known = {store.home / row["path"] for row in store.index.rows(sql, int(folder.name))}
    return [path for path in files if path not in known]


def _reindex_import(store: Store, session: int) -> None:
    reindex_import(store, session)
    for removal in removals_of(store, session):
        _restore_times(store, removal)


def _restore_times(store: Store, removal: Removal) -> None:
    """Without its forgotten frames, a file's later ones can come out too early."""
    deck, segment, end_us = store.index.rows(
        "SELECT deck, segments.id, end_us FROM segments JOIN decks ON decks.id = deck WHERE session = ?",
        removal.session,
    )[0]
    sql = "SELECT min(at_us) FROM frames WHERE segment = ? AND at_us >= ?"
    resumes_us = store.index.value(sql, segment, removal.start_us)
    if resumes_us is not None and (lead_us := removal.end_us - resumes_us) > 0:
        with store.index.transaction():
            sql = "UPDATE frames SET at_us = at_us + ? WHERE segment = ? AND at_us >= ?"
            store.index.run(sql, lead_us, segment, removal.start_us)
            store.index.run("UPDATE segments SET end_us = ? WHERE id = ?", end_us + lead_us, segment)
            for table in ("moments", "changes", "unwatched"):
                store.index.run(f"DELETE FROM {table} WHERE deck = ?", deck)
            store.index.insert("unwatched", deck=deck, start_us=0, end_us=end_us + lead_us)
    store.index.run("UPDATE sessions SET fingerprint = NULL, note = NULL WHERE id = ?", removal.session)


def _reindex_segment(store: Store, path: Path) -> None:
    with path.open("rb") as file, av.open(str(path), format="nut") as container:
        about: dict[str, Any] = json.loads(container.metadata["oriel"])
        stream = container.streams.video[0]
        stream.codec_context.options = {"err_detect": "explode"}  # A garbled tail must not pass for footage.
        deck, rows = _deck(store, about), []
        tracker, moments = ChangeDetector(exact=about["source"] in _EXACT_SOURCES), MomentWriter(store, deck)
        end_us, keyframe = about["start_us"], 0
        for number, (packet, frame, offset) in enumerate(_whole_packets(container, file)):
            end_us = about["start_us"] + round(packet.pts * packet.time_base * 1000) * 1000
            if bytes(packet).endswith(END_MARK):
                break
            keyframe = number if packet.is_keyframe else keyframe
            rows.append((number, end_us, keyframe, offset, packet.size, zlib.crc32(packet)))
            if about["source"] != "world":
                moments.keep(tracker.see(picture_of(frame), end_us))
        moments.keep(tracker.finish(end_us))
        codec = recorded_codec(Size(stream.width, stream.height))
    if not rows:
        raise ValueError(path)
    with store.index.transaction():
        columns = {name: about[name] for name in ("start_us", "wall_us", "source", "fallback", "brief")}
        where = {"path": path.relative_to(store.home).as_posix(), "bytes": path.stat().st_size}
        segment = store.index.insert(
            "segments", deck=deck, end_us=end_us, codec=codec, state="closed", **columns, **where
        )
        store.index.run_many(f"INSERT INTO frames VALUES ({segment}, ?, ?, ?, ?, ?, ?)", rows)


def _reindex_transcript(store: Store, path: Path) -> None:
    about, *entries = entries_of(path)
    columns = about["segment"]
    columns["end_us"] = max(entry.get("end_us", 0) + ("text" in entry) for entry in (columns, *entries))
    with store.index.transaction():
        deck = _deck(store, about)
        where = {"path": path.relative_to(store.home).as_posix(), "bytes": path.stat().st_size}
        store.index.insert(
            "segments",
            deck=deck,
            codec=NO_CODEC,
            state="closed",
            **where,
            **{name: columns.get(name) for name in ("start_us", "end_us", "wall_us", "source", "fallback", "brief")},
        )
        log_events(store, words_of(path, deck))


def _whole_packets(container: av.container.InputContainer, file: BinaryIO) -> Iterator[tuple[Any, av.VideoFrame, int]]:
    """Each packet with its picture and its place in the file, up to the first that is damaged."""
    with suppress(av.FFmpegError, ValueError):
        for packet in container.demux(video=0):
            (frame,) = packet.decode()
            file.seek(packet.pos or 0)
            if frame.is_corrupt or packet.is_corrupt or file.read(packet.size) != bytes(packet):
                return
            yield packet, frame, packet.pos or 0


def _deck(store: Store, about: dict[str, Any]) -> int:
    store.index.run(
        "INSERT OR IGNORE INTO sessions (id, name, kind, started_us, ready) VALUES (?, ?, 'recorded', ?, 1)",
        *(about[name] for name in ("session", "session_name", "started_us")),
    )
    sql = """INSERT INTO decks (session, name, position) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET name = name RETURNING id"""
    return int(store.index.value(sql, about["session"], about["deck"], about["position"]))
