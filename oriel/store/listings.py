"""Lists and sums over the audit log, for a person who browses it."""

from typing import NamedTuple

from oriel.store.audit import FOREVER_US, NOT_FORGOTTEN
from oriel.store.store import Store

_ACTION = "json_extract(meta, '$.action')"


class LookFilter(NamedTuple):
    """Which looks to list. None stands for any."""

    client: str | None = None
    action: str | None = None
    session: int | None = None
    start_wall_us: int = 0
    end_wall_us: int = FOREVER_US


class Spend(NamedTuple):
    """A number of looks, and their tokens."""

    looks: int
    tokens: int


def looks_around(store: Store, only: LookFilter, look_id: int, newer: int, older: int) -> tuple[list[int], list[int]]:
    """The ids of so many looks above this one, and of so many from it down. Each list begins with the nearest."""
    matching = f"""SELECT id FROM looks WHERE (?1 IS NULL OR client = ?1) AND (?3 IS NULL OR session = ?3)
        AND +asked_us >= ?4 AND +asked_us < ?5 AND (?2 IS NULL OR {_ACTION} = ?2)"""
    above = store._audit.rows(f"{matching} AND id > ?6 ORDER BY id LIMIT ?7", *only, look_id, newer)
    below = store._audit.rows(f"{matching} AND id <= ?6 ORDER BY id DESC LIMIT ?7", *only, look_id, older)
    return [row[0] for row in above], [row[0] for row in below]


def look_facets(store: Store) -> tuple[list[str], list[str], list[int]]:
    """The clients, the actions and the sessions that looks have had, each in order."""
    rows = store._audit.rows(f"SELECT DISTINCT client, {_ACTION}, session FROM looks")
    clients, actions, sessions = (sorted({row[column] for row in rows} - {None}) for column in range(3))
    return clients, actions, sessions


def looks_during(store: Store, session: int, start: float, end: float, slot_us: int) -> list[tuple[int, float]]:
    """The id and `at` of the last look that is left in each slot of a stretch. Like `at`, the stretch is in seconds."""
    sql = f"""SELECT max(id), json_extract(meta, '$.at') AS at FROM looks
        WHERE session = ? AND at BETWEEN ? AND ? AND {NOT_FORGOTTEN} GROUP BY CAST(at * 1e6 / ? AS INTEGER)"""
    return [(look_id, at) for look_id, at in store._audit.rows(sql, session, start, end, slot_us)]


def spend_over_time(store: Store, start_wall_us: int, end_wall_us: int, step_us: int) -> dict[int, Spend]:
    """By the number of each step that had looks."""
    sql = """SELECT (asked_us - ?1) / ?3 AS step, count(*), sum(tokens) FROM looks
        WHERE asked_us >= ?1 AND asked_us < ?2 GROUP BY step"""
    return {step: Spend(*sums) for step, *sums in store._audit.rows(sql, start_wall_us, end_wall_us, step_us)}


def spend_by_client(store: Store, start_wall_us: int, end_wall_us: int) -> dict[str, Spend]:
    """The dearest first."""
    sql = """SELECT client, count(*), sum(tokens) AS spent FROM looks WHERE asked_us >= ? AND asked_us < ?
        GROUP BY client ORDER BY spent DESC"""
    return {client: Spend(*sums) for client, *sums in store._audit.rows(sql, start_wall_us, end_wall_us)}
