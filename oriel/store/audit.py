"""The audit log: answers, their pictures, and what the user had forgotten.

An answer is durably here before anyone is given it. Each picture is stored once, in a rolling buffer from which the one
least lately shown goes first. A removal is written before anything is erased, and reads obey it at once.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from oriel.base import clock
from oriel.base.errors import NotFound, OrielError
from oriel.base.geometry import Box, Size
from oriel.store.store import Store

FOREVER_US = 2**62
NOT_FORGOTTEN = "json_extract(meta, '$.forgotten') IS NULL"
Limit = Callable[[], int | None]
"""The bytes allowed at this moment, or None if that is not known."""


@dataclass(frozen=True)
class Removal:
    """A stretch of a deck that the user had forgotten."""

    session: int
    deck: str
    start_us: int
    end_us: int
    """Where footage takes up again."""

    def covers(self, deck: str, at_us: int) -> bool:
        return deck == self.deck and self.start_us <= at_us < self.end_us


@dataclass(frozen=True)
class ShownFrame:
    """One frame that an answer showed or named. This is what a ref resolves to."""

    deck: str
    at_us: int
    source: str
    """The kind of source that the frame came from."""
    frame_size: Size
    view: Box
    """The source pixels shown."""
    about: Box
    """The source pixels that a crop with no box gives."""
    place: Box | None = None
    """Where the view is in the answer's picture, if it is there."""
    handle: str = ""
    """What follows the look_id in its ref, such as `t3`."""
    told: int = 0
    """How many of its lines of text have been given already."""
    seen_us: int | None = None
    """On a desktop, the time that it stood for: the pointer moves over a still frame."""
    area: Box | None = None
    """Where the frame was on its desktop then."""
    session: int | None = None
    """Its session, if that is not the answer's. The answer then also quotes it, so that forgetting finds it."""


class Quote(NamedTuple):
    """A stretch whose text or speech an answer gave. If it is forgotten, so is the answer."""

    session: int
    deck: str
    start_us: int
    end_us: int


class Mark(NamedTuple):
    """Of the events with ids up to `highest`, all have been told as far as the one with this time and id."""

    at_us: int
    id: int
    highest: int


@dataclass(frozen=True)
class Look:
    """One answer, as the audit log keeps it."""

    asked_us: int
    client: str
    arguments: dict[str, Any]
    meta: dict[str, Any]
    panels: list[ShownFrame]
    sha256: str | None = None
    quotes: Sequence[Quote] = ()
    bookmark: Sequence[Mark] | None = None
    """These two are written with the look, and not read back with it."""


def removals_of(store: Store, session: int) -> list[Removal]:
    sql = "SELECT session, deck, start_us, end_us FROM removals WHERE session = ? ORDER BY start_us"
    return [Removal(*row) for row in store._audit.rows(sql, session)]


def is_removed(store: Store, session: int, deck: str, start_us: int, end_us: int) -> bool:
    """Whether any of this stretch, with both its ends, has been forgotten."""
    sql = "SELECT 1 FROM removals WHERE session = ? AND deck = ? AND end_us > ? AND start_us <= ?"
    return bool(store._audit.value(sql, session, deck, start_us, end_us))


def record_look(store: Store, look: Look, jpeg: bytes | None, picture_limit: Limit) -> None:
    with store._audit.transaction(durable=True):
        # Checked here, in the transaction, so that no answer in progress can outlive a `forget`.
        removals = removals_of(store, look.meta["session"])
        own = [panel for panel in look.panels if not panel.session]
        shown = any(removal.covers(panel.deck, panel.at_us) for removal in removals for panel in own)
        if shown or any(is_removed(store, *quote) for quote in look.quotes):
            raise OrielError("The user has just had this footage forgotten. Ask again.")
        sha256 = keep_picture(store, jpeg, look.meta["look_id"], picture_limit) if jpeg else None
        store._audit.insert(
            "looks",
            id=look.meta["look_id"],
            asked_us=look.asked_us,
            client=look.client,
            tokens=look.meta["cost"]["total_tokens"],
            sha256=sha256,
            session=look.meta["session"],
            arguments=json.dumps(look.arguments, default=str),
            meta=json.dumps(look.meta),
            panels=json.dumps([vars(panel) for panel in look.panels]),
        )
        look_id = look.meta["look_id"]
        for quote in set(look.quotes):
            store._audit.insert("quotes", look=look_id, **quote._asdict())
        if look.bookmark is not None:
            store._audit.insert("bookmarks", look=look_id, action=look.meta["action"], marks=json.dumps(look.bookmark))


def find_bookmark(store: Store, action: str, look_id: int | None = None) -> tuple[int | None, list[Mark]] | None:
    """The session and the marks of this look, or else of the action's latest."""
    sql = """SELECT session, marks FROM bookmarks JOIN looks ON id = look
        WHERE action = ? AND look BETWEEN ? AND ? ORDER BY look DESC LIMIT 1"""
    row = store._audit.row(sql, action, look_id or 0, look_id or 2**62)
    return (row["session"], [Mark(*mark) for mark in json.loads(row["marks"])]) if row else None


def find_look(store: Store, look_id: int) -> Look:
    row = store._audit.row("SELECT * FROM looks WHERE id = ?", look_id) if 0 < look_id < 2**62 else None
    if not row:
        last = last_look_id(store)
        known = f"the latest is {last}" if last else "this store has none yet"
        raise NotFound(f"There is no look {look_id}; {known}. Use a look_id that an answer printed.")
    panels = [_panel(fields) for fields in json.loads(row["panels"])]
    return Look(
        row["asked_us"], row["client"], json.loads(row["arguments"]), json.loads(row["meta"]), panels, row["sha256"]
    )


def last_look_id(store: Store) -> int | None:
    look_id: int | None = store._audit.value("SELECT max(id) FROM looks")
    return look_id


def recent_looks(store: Store, limit: int, before: int | None = None) -> list[Look]:
    """Newest first."""
    rows = store._audit.rows("SELECT id FROM looks WHERE id < ? ORDER BY id DESC LIMIT ?", before or 2**62, limit)
    return [find_look(store, row["id"]) for row in rows]


def picture_of_look(store: Store, look: Look) -> bytes | None:
    """Only if it is what the model was given, byte for byte."""
    jpeg = None if look.meta.get("forgotten") else find_picture(store, look.sha256)
    return jpeg if jpeg and hashlib.sha256(jpeg).hexdigest() == look.sha256 else None


def is_picture_damaged(store: Store, sha256: str | None) -> bool:
    jpeg = find_picture(store, sha256)
    return jpeg is not None and hashlib.sha256(jpeg).hexdigest() != sha256


def forget_look(store: Store, look_id: int) -> None:
    """All its words go, and its picture unless another look holds it. Its cost and hash stay."""
    look, notice = find_look(store, look_id), f"look {look_id} was forgotten by the user"
    meta = {name: look.meta[name] for name in ("look_id", "action", "session", "decks", "at", "cost")}
    meta |= {"text": notice, "digest": notice, "notes": [], "forgotten": clock.iso(store.clock.wall_us())}
    with store._audit.transaction():
        sql = "UPDATE looks SET meta = ?, arguments = '{}', panels = '[]' WHERE id = ?"
        store._audit.run(sql, json.dumps(meta), look_id)
        if store._audit.value("SELECT 1 FROM kept_looks WHERE look = ?", look_id):
            set_looks_kept(store, [look_id], kept=False)
        sql = f"SELECT 1 FROM looks WHERE sha256 = ? AND {NOT_FORGOTTEN} ORDER BY id DESC LIMIT 1"
        if not store._audit.value(sql, look.sha256):
            remove_picture(store, look.sha256)


def total_spend(store: Store) -> tuple[int, int]:
    """How many looks there have been, and their tokens."""
    looks, tokens = store._audit.rows("SELECT count(*), total(tokens) FROM looks")[0]
    return looks, int(tokens)


def keep_picture(store: Store, jpeg: bytes, look_id: int, limit: Limit) -> str:
    """Returns its hash. The limit is asked before each removal, since the user may be editing it."""
    sha256 = hashlib.sha256(jpeg).hexdigest()
    with store._audit.transaction():
        sql = "UPDATE pictures SET last_look = ? WHERE sha256 = ? RETURNING id"
        if same := store._audit.value(sql, look_id, sha256):
            # A copy that has been damaged must not stand for this look too.
            store._audit.run("UPDATE jpegs SET jpeg = ?1 WHERE picture = ?2 AND jpeg != ?1", jpeg, same)
            return sha256
        held = store.counter("picture_bytes")
        # On a disk that is nearly full, the buffer stops growing.
        room = held + max(0, store.spare_bytes())
        sql = "SELECT sha256 FROM pictures WHERE NOT kept ORDER BY last_look LIMIT 1"
        while held + len(jpeg) > min(room, limit() or room) and (oldest := store._audit.value(sql)):
            held -= remove_picture(store, oldest)
        picture = store._audit.insert("pictures", sha256=sha256, bytes=len(jpeg), last_look=look_id)
        store._audit.insert("jpegs", picture=picture, jpeg=jpeg)
        _count(store, len(jpeg))
    return sha256


def find_picture(store: Store, sha256: str | None) -> bytes | None:
    sql = "SELECT jpeg FROM pictures JOIN jpegs ON picture = id WHERE sha256 = ?"
    jpeg: bytes | None = store._audit.value(sql, sha256)
    return jpeg


def remove_picture(store: Store, sha256: str | None) -> int:
    """Returns the bytes that this frees in the buffer."""
    with store._audit.transaction():
        freed = int(store._audit.value("DELETE FROM pictures WHERE sha256 = ? RETURNING bytes * NOT kept", sha256) or 0)
        _count(store, -freed)
    return freed


def kept_looks(store: Store) -> set[int]:
    return {row[0] for row in store._audit.rows("SELECT look FROM kept_looks")}


def set_looks_kept(store: Store, look_ids: Sequence[int], *, kept: bool) -> None:
    """A picture is outside the buffer for as long as any of its looks is kept."""
    mark = "INSERT OR IGNORE INTO kept_looks VALUES (?)" if kept else "DELETE FROM kept_looks WHERE look = ?"
    held = "SELECT EXISTS (SELECT 1 FROM looks JOIN kept_looks ON look = id WHERE sha256 = ?)"
    with store._audit.transaction(durable=True):
        looks = [find_look(store, look_id) for look_id in look_ids]
        for look_id, look in zip(look_ids, looks, strict=True):
            if kept and not picture_of_look(store, look):
                raise OrielError(f"Look {look_id} has no stored picture. Its text never rolls over.")
            store._audit.run(mark, look_id)
        for sha256 in {look.sha256 for look in looks}:
            outside = store._audit.value(held, sha256)
            sql = "UPDATE pictures SET kept = ?1 WHERE sha256 = ?2 AND kept != ?1 RETURNING bytes"
            _count(store, (store._audit.value(sql, outside, sha256) or 0) * (-1 if outside else 1))
        store.copy_decisions()


def damaged_pictures(store: Store) -> Iterator[str]:
    for (sha256,) in store._audit.rows("SELECT sha256 FROM pictures"):
        if is_picture_damaged(store, sha256):
            yield sha256


def _count(store: Store, change: int) -> None:
    store._audit.run("UPDATE counters SET value = value + ? WHERE name = 'picture_bytes'", change)


def _panel(fields: dict[str, Any]) -> ShownFrame:
    boxes = {name: Box(*fields[name]) for name in ("view", "about", "place", "area") if fields.get(name)}
    return ShownFrame(**{**fields, **boxes, "frame_size": Size(*fields["frame_size"])})
