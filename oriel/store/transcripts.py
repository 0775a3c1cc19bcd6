"""Transcripts: what was said during a segment, as JSON lines in a file of its own.

Sound is not kept, so this file is the footage. A line is on disk before its row is in the index, and the index can
be rebuilt from it. A segment with no pictures has no other file, and its first line says which segment it is.
"""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from oriel.store.audit import Removal, is_removed
from oriel.store.events import Event, log_events, without_credentials
from oriel.store.files import private_file, sync_folder
from oriel.store.segments import Provenance, Segment, add_segment, find_segment, open_segment
from oriel.store.sessions import NO_CODEC, restore_deck
from oriel.store.store import Store

SUFFIX = ".said"
SOUND_SUFFIX = ".pcm"
"""A channel of an imported file's sound, until it has been transcribed."""
DEFERRED = "sound_zero_us"
"""The fact of the first picture's time, for as long as the sound has not been fetched."""
_PIECE_BYTES = 1 << 20
_SPOKEN = ("kind", "at_us", "end_us", "text", "doubtful")


class PendingSound(NamedTuple):
    """The sound of an imported file that is still to be transcribed."""

    deck: int
    segment: int
    path: Path
    start_us: int


def transcript_path(segment: Segment) -> Path:
    return segment.path.with_suffix(SUFFIX)


def open_transcript(store: Store, deck: int, start_us: int, wall_us: int, provenance: Provenance) -> int:
    """Begin a segment with no pictures, and return its id."""
    segment, path, about = open_segment(store, deck, start_us, wall_us, provenance, NO_CODEC, SUFFIX)
    fields = {"start_us": start_us, "end_us": start_us, "wall_us": wall_us, **asdict(provenance)}
    append(path, [{**about, "segment": fields}])
    return segment


def restore_transcript(store: Store, path: Path) -> None:
    """Give a recorded transcript that the index does not know its rows again."""
    about, *entries = entries_of(path)
    fields = about["segment"]
    end_us = max(entry.get("end_us", 0) + ("text" in entry) for entry in (fields, *entries))
    with store.transaction():
        deck = restore_deck(store, about)
        add_segment(
            store,
            deck,
            path,
            NO_CODEC,
            Provenance.read_from(fields),
            start_us=fields["start_us"],
            end_us=end_us,
            wall_us=fields["wall_us"],
            size=path.stat().st_size,
        )
        log_events(store, words_of(path, deck))


def extend_transcript(store: Store, segment: int, end_us: int) -> None:
    """All that was said until this time is in it."""
    store._index.run("UPDATE segments SET end_us = max(end_us, ?) WHERE id = ?", end_us, segment)


def close_transcript(store: Store, segment: int) -> None:
    with store.transaction(durable=True):
        found = find_segment(store, segment)
        if found and found.state == "open":
            size = append(transcript_path(found), [{"end_us": found.end_us}])
            store._index.run("UPDATE segments SET state = 'closed', bytes = ? WHERE id = ?", size, segment)


def keep_words(store: Store, segment: int, events: Sequence[Event]) -> None:
    """Checked in the transaction, so that words that were being transcribed while the user forgot them are not kept."""
    with store.transaction(durable=bool(events)):
        found = find_segment(store, segment)
        if not found or found.state == "going":
            return
        if kept := _unforgotten(store, found, events):
            append(transcript_path(found), [*map(entry_of, without_credentials(kept))])
            log_events(store, kept)


def replace_sidecar(store: Store, segment: Segment, name: str, identity: str, lines: Sequence[Event]) -> None:
    """In a transaction, keep a subtitle file's lines in place of those that it had. Its identity becomes a fact."""
    if (found := find_segment(store, segment.id)) and found.state != "going":
        _blank_entries(transcript_path(segment), lambda entry: entry.get("from") == name)
        kept = without_credentials(_unforgotten(store, segment, lines))
        append(transcript_path(segment), [*(entry_of(line) | {"from": name} for line in kept), {name: identity}])


def set_subtitles(store: Store, deck: int, lines: Sequence[Event]) -> None:
    """Those that the log has already keep their ids, so that no reader is told them again."""
    sql = "SELECT at_us, text, id FROM events WHERE deck = ? AND kind = 'subtitle'"
    with store.transaction():
        known = {(at_us, text): number for at_us, text, number in store._index.rows(sql, deck)}
        news = [line for line in lines if not known.pop((line.at_us, line.text), None)]
        store._index.run_many("DELETE FROM events WHERE id = ?", [(number,) for number in known.values()])
        log_events(store, news)


def _unforgotten(store: Store, segment: Segment, events: Sequence[Event]) -> list[Event]:
    return [one for one in events if not is_removed(store, segment.session, segment.deck_name, one.at_us, one.end_us)]


def channel_path(path: Path, track: int, channel: int) -> Path:
    """`path` is that of any of an import's files."""
    return path.with_suffix(f".{track}-{channel}{SOUND_SUFFIX}" if track or channel else SOUND_SUFFIX)


def channel_paths(path: Path) -> dict[tuple[int, int], Path]:
    """Those that exist, in order of track and channel."""
    found = {}
    for one in path.parent.glob(f"{path.stem}*{SOUND_SUFFIX}"):
        track, channel = (one.with_suffix("").suffix[1:] or "0-0").split("-")
        found[int(track), int(channel)] = one
    return dict(sorted(found.items()))


def sound_size(path: Path) -> int:
    return sum(one.stat().st_size for one in channel_paths(path).values())


def drop_pending_sound(store: Store, deck: int) -> None:
    store._index.run("DELETE FROM unheard WHERE deck = ?", deck)


def add_pending_sound(store: Store, deck: int, size: int) -> None:
    """An imported file's sound counts among its bytes until it has been transcribed."""
    store._index.run("INSERT OR IGNORE INTO unheard VALUES (?, 0)", deck)
    store._index.run("UPDATE segments SET bytes = bytes + ? WHERE deck = ?", size, deck)


def pending_sound(store: Store, deck: int) -> PendingSound | None:
    """It never starts before words that are already there."""
    sql = """SELECT id, path, max(unheard.start_us, coalesce(
            (SELECT end_us FROM events WHERE deck = ?1 AND kind = 'said' ORDER BY at_us DESC LIMIT 1), 0
        )) AS start_us FROM unheard JOIN segments USING (deck) WHERE deck = ?1"""
    if not (row := store._index.row(sql, deck)):
        return None
    return PendingSound(deck, row["id"], (store.home / row["path"]).with_suffix(SOUND_SUFFIX), row["start_us"])


def has_sound(sound: PendingSound) -> bool:
    """False while it is still in its original, or only partly out of it."""
    return bool(channel_paths(sound.path)) and facts_of(sound.path.with_suffix(SUFFIX)).get(DEFERRED) is None


def keep_transcribed(store: Store, sound: PendingSound, events: Sequence[Event], reached_us: int | None) -> None:
    """Keep the words of a pending sound as far as this time. With None, it is all transcribed, and is removed."""
    with store.transaction(durable=True):
        keep_words(store, sound.segment, events)
        if reached_us is not None:
            store._index.run("UPDATE unheard SET start_us = ? WHERE deck = ?", reached_us, sound.deck)
            return
        drop_pending_sound(store, sound.deck)
        store._index.run("UPDATE segments SET bytes = bytes - ? WHERE id = ?", sound_size(sound.path), sound.segment)
        for path in channel_paths(sound.path).values():
            path.unlink()


def blank_words(store: Store, segment: Segment, removal: Removal) -> None:
    """Overwrite each line that reaches into the removal."""

    def reaches(entry: Mapping[str, Any]) -> bool:
        start_us, end_us = entry.get("at_us"), entry.get("end_us", 0)
        return start_us is not None and start_us < removal.end_us and max(start_us + 1, end_us) > removal.start_us

    with store.transaction():
        _blank_entries(transcript_path(segment), reaches)


def _blank_entries(path: Path, doomed: Callable[[Mapping[str, Any]], bool]) -> None:
    """Overwrite them where they lie. So is a line that a crash left unfinished."""
    with suppress(FileNotFoundError), path.open("r+b") as file:
        offset = 0
        for line in file.readlines():
            if not (entry := _parsed(line)) or doomed(entry):
                file.seek(offset)
                file.write(b" " * len(line.rstrip(b"\n")))
            offset += len(line)
        file.flush()
        os.fsync(file.fileno())


def blank_sound(segment: Segment, removal: Removal) -> None:
    from oriel.base.sound import samples_in  # It loads FFmpeg, which opening a store must not.

    for path in channel_paths(segment.path).values():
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


def facts_of(path: Path) -> dict[str, Any]:
    """What an import's transcript says besides words. A later entry overrides an earlier one."""
    return {name: value for entry in entries_of(path) if "text" not in entry for name, value in entry.items()}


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
