"""The catalogue of sessions and their decks."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from oriel.base import clock
from oriel.store.omissions import left_out_note
from oriel.store.store import Store
from oriel.store.writers import Writer, live_session_id

SessionKind = Literal["recorded", "imported", "cached"]
BRIEF_US = 24 * 3600 * clock.SECOND_US
"""How long footage lasts that a server started."""
NO_CODEC = ""
"""Of a segment that holds words and no frames."""


@dataclass(frozen=True)
class Deck:
    """One source's footage in a session."""

    id: int
    session: int
    name: str
    start_us: int | None
    """Where its footage starts; None if it has none."""
    end_us: int
    writer: Writer | None
    """Who is recording it now."""
    horizon_us: int = 0
    """Frames that began before this are hidden from the reader."""
    has_pictures: bool = True
    """A microphone's deck has only words."""
    sight_us: int = 0
    """When the reader's view begins, which may be well into the first frame that it sees."""


@dataclass(frozen=True)
class Session:
    """A recording or an imported file: decks that share a timeline."""

    id: int
    name: str
    kind: SessionKind
    started_us: int
    end_us: int
    """Now, if the session is live."""
    live: bool
    decks: list[Deck]
    note: str | None
    """What every answer says of its file: where it is damaged, and what was left out."""

    def entry(self) -> dict[str, object]:
        """The session as programs see it."""
        return {
            "id": self.id,
            "name": self.name,
            "started": clock.iso(self.started_us),
            "seconds": clock.to_seconds(self.end_us),
            "decks": [deck.name for deck in self.decks],
            "live": self.live,
        }


def create_session(
    store: Store,
    name: str,
    kind: SessionKind,
    started_us: int,
    *,
    epoch_us: int | None = None,
    fingerprint: str | None = None,
) -> int:
    """An import stays out of sight until it is marked ready."""
    with store._audit.transaction(durable=True):
        number = store.next_id("session")
        while store.session_folder(number).exists() or session_exists(store, number):
            number = store.next_id("session")  # The counter was lost with the audit log.
        if kind == "recorded":
            store._audit.run("INSERT OR REPLACE INTO starts VALUES (?, ?)", number, started_us)
    return store._index.insert(
        "sessions",
        id=number,
        name=name,
        kind=kind,
        started_us=started_us,
        origin_us=epoch_us,
        fingerprint=fingerprint,
        ready=kind == "recorded",
    )


def ensure_deck(store: Store, session: int, name: str) -> int:
    """The id of the session's deck of this name, added after the others if it is new."""
    with store.transaction():
        known = {row["name"]: row["id"] for row in store._index.rows("SELECT * FROM decks WHERE session = ?", session)}
        return known.get(name) or store._index.insert("decks", session=session, name=name, position=len(known) + 1)


def restore_deck(store: Store, about: Mapping[str, Any]) -> int:
    """The id of the deck that a recorded file names. It and its session are added if the index has lost them."""
    sql = "INSERT OR IGNORE INTO sessions (id, name, kind, started_us, ready) VALUES (?, ?, 'recorded', ?, 1)"
    store._index.run(sql, about["session"], about["session_name"], about["started_us"])
    sql = """INSERT INTO decks (session, name, position) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET name = name RETURNING id"""
    return int(store._index.value(sql, about["session"], about["deck"], about["position"]))


def session_exists(store: Store, number: int) -> bool:
    """Ready or not."""
    return bool(store._index.value("SELECT 1 FROM sessions WHERE id = ?", number))


def kept_sessions(store: Store) -> list[int]:
    return [row[0] for row in store._audit.rows("SELECT session FROM kept")]


def find_session(store: Store, number: int, writers: list[Writer]) -> Session | None:
    row = store._index.row("SELECT * FROM sessions WHERE id = ? AND ready", number)
    return _session(store, row, writers) if row else None


def find_live_session(store: Store, writers: list[Writer]) -> Session | None:
    number = live_session_id(writers)
    return find_session(store, number, writers) if number else None


def session_epoch_us(store: Store, session: int) -> int:
    """The steady clock at a live session's time 0."""
    return int(store._index.value("SELECT origin_us FROM sessions WHERE id = ?", session))


def session_note(store: Store, session: int) -> str | None:
    damage = store._index.value("SELECT note FROM sessions WHERE id = ?", session)
    return "; ".join(filter(None, (damage, left_out_note(store, session)))) or None


def set_session_note(store: Store, session: int, note: str | None) -> None:
    store._index.run("UPDATE sessions SET note = ? WHERE id = ?", note, session)


def session_of_original(store: Store, identity: str) -> int | None:
    """The session made from this very file, if the file has not changed since."""
    sql = "SELECT session FROM originals JOIN sessions ON id = session WHERE identity = ? AND ready"
    session: int | None = store._index.value(sql, identity)
    return session


def newest_sessions(
    store: Store, writers: list[Writer], limit: int, before: int | None = None, *, cached: bool = True
) -> list[Session]:
    sql = "SELECT * FROM sessions WHERE id < ? AND ready AND (? OR kind != 'cached') ORDER BY id DESC LIMIT ?"
    return [_session(store, row, writers) for row in store._index.rows(sql, before or 2**62, cached, limit)]


def session_at(store: Store, wall_us: int, session: int | None) -> tuple[int, int] | None:
    """The session and session time of a clock time. If the clock was set back and passed it twice, the later."""
    # Each segment has its own reading of the wall clock, so a step in it misplaces nothing.
    # A session's start is printed cut to the millisecond, so a time just before a segment counts as in it.
    rows = store._index.rows(
        """SELECT session, start_us + ?1 - wall_us AS at_us, wall_us + end_us - start_us >= ?1 AS covers, segments.id
        FROM segments INDEXED BY segments_by_wall JOIN decks ON decks.id = deck
        WHERE wall_us <= ?1 + 2000 AND session = coalesce(?2, session) ORDER BY wall_us DESC LIMIT 64""",
        wall_us,
        session,
    )
    covering = [row for row in rows if row["covers"]]
    best = max(covering, key=lambda row: row["id"]) if covering else next(iter(rows), None)
    return (best["session"], best["at_us"]) if best else None


def session_start_us(store: Store, session: int) -> int | None:
    """The wall clock at a recorded session's time 0, even if its footage has gone. None for a file."""
    indexed = "SELECT started_us FROM sessions WHERE id = ? AND kind = 'recorded'"
    # Format 1 did not note it. But a look is at the time when it was asked, unless it waited or its source had stalled.
    offsets = """SELECT asked_us - CAST(json_extract(meta, '$.at') * 1e6 AS INTEGER) AS offset_us FROM looks
        WHERE session = ?1 AND json_extract(meta, '$.action') IN ('look', 'play_look') AND offset_us IS NOT NULL"""
    median = f"{offsets} ORDER BY offset_us LIMIT 1 OFFSET (SELECT count(*) / 2 FROM ({offsets}))"
    noted = f"SELECT coalesce((SELECT started_us FROM starts WHERE session = ?1), ({median}))"
    started_us: int | None = store._index.value(indexed, session) or store._audit.value(noted, session)
    return started_us


def known_sessions(store: Store) -> list[int]:
    """Every session that has left a trace: rows, files or looks."""
    folders = {int(folder.name) for folder in (store.home / "footage").glob("*") if folder.name.isdecimal()}
    looked_at = "SELECT session FROM looks WHERE session IS NOT NULL UNION SELECT session FROM quotes"
    rows = [*store._index.rows("SELECT id FROM sessions"), *store._audit.rows(looked_at)]
    return sorted(folders | {row[0] for row in rows})


def time_ago(store: Store, session: Session, span_us: int) -> int:
    """The session time of this long before now. For a live session, no step of the wall clock can move it."""
    if session.live:
        return session.end_us - span_us
    sql = """SELECT wall_us - start_us FROM segments JOIN decks ON decks.id = deck WHERE session = ?
        ORDER BY start_us DESC LIMIT 1"""
    return store.clock.wall_us() - span_us - int(store._index.value(sql, session.id) or session.started_us)


def recorded_since(store: Store, writers: list[Writer], span_us: int) -> list[tuple[Session, int]]:
    """The sessions with footage from this long ago or later, each with the session time from which."""
    sql = """SELECT DISTINCT session FROM segments JOIN decks ON decks.id = deck
        WHERE wall_us + end_us - start_us >= ?"""
    numbers = {row[0] for row in store._index.rows(sql, store.clock.wall_us() - span_us)}
    numbers |= {writer.session for writer in writers if writer.session}
    sessions = [session for number in sorted(numbers) if (session := find_session(store, number, writers))]
    return [(session, max(0, time_ago(store, session, span_us))) for session in sessions]


def _session(store: Store, row: sqlite3.Row, writers: list[Writer]) -> Session:
    writing = {writer.name: writer for writer in writers if writer.session == row["id"]}
    decks = [
        Deck(
            *(deck["id"], row["id"], deck["name"], deck["start_us"], deck["end_us"] or 0, writing.get(deck["name"])),
            has_pictures=deck["codec"] != NO_CODEC,
        )
        for deck in store._index.rows(
            """SELECT id, name,
                (SELECT start_us FROM segments WHERE deck = decks.id ORDER BY start_us LIMIT 1) AS start_us,
                (SELECT end_us FROM segments WHERE deck = decks.id ORDER BY start_us DESC LIMIT 1) AS end_us,
                (SELECT codec FROM segments WHERE deck = decks.id ORDER BY start_us DESC LIMIT 1) AS codec
            FROM decks WHERE session = ? ORDER BY position""",
            row["id"],
        )
    ]
    expiry_us = store.clock.wall_us() - BRIEF_US
    if row["kind"] == "recorded" and row["started_us"] < expiry_us and row["id"] not in kept_sessions(store):
        decks = [_unexpired(store, deck, expiry_us) for deck in decks]
    end_us = max((deck.end_us for deck in decks), default=0)
    if writing:
        end_us = max(end_us, clock.whole_ms(store.clock.steady_us() - row["origin_us"]))
    note = None if row["kind"] == "recorded" else session_note(store, row["id"])
    return Session(row["id"], row["name"], row["kind"], row["started_us"], end_us, bool(writing), decks, note)


def _unexpired(store: Store, deck: Deck, expiry_us: int) -> Deck:
    """Footage is out of sight from the moment that it expires, which may be a while before it is removed."""
    sql = """SELECT max(start_us) FROM segments INDEXED BY segments_brief
        WHERE brief AND wall_us < ? AND deck = ? AND state != 'open'"""
    if (last_us := store._index.value(sql, expiry_us, deck.id)) is None:
        return deck
    start_us = store._index.value(
        "SELECT min(start_us) FROM segments WHERE deck = ? AND start_us > ?", deck.id, last_us
    )
    return replace(deck, start_us=start_us, horizon_us=deck.end_us + 1 if start_us is None else start_us)
