"""A deck's states: which lines of text came and went, by their places and not their words, and thumbnails.

Each is stored as a change to the one before, and every half minute of activity has a whole one to start reading from.
"""

import struct
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oriel.base.geometry import Box, Size
from oriel.change.states import LINE, State, merged
from oriel.store.store import Store

_HEAD = struct.Struct("<8I")  # The frame's size, the spot, and how many lines came and went.


def keep_states(store: Store, deck: int, states: Sequence[State]) -> None:
    with store.transaction():
        for state in states:
            head = _HEAD.pack(*state.frame_size, *(state.spot or (0, 0, 0, 0)), len(state.came), len(state.went))
            content = zlib.compress(head + state.came.tobytes() + state.went.tobytes() + (state.thumbnail or b""), 1)
            if state.whole:  # It may take the place of one. REPLACE would not run the trigger that counts bytes.
                store._index.run("DELETE FROM states WHERE deck = ? AND at_us = ?", deck, state.at_us)
            sql = "INSERT OR IGNORE INTO states (deck, at_us, whole, content, unread) VALUES (?, ?, ?, ?, ?)"
            store._index.run(sql, deck, state.at_us, state.whole, content, len(state.came) > 0)


def states_during(store: Store, deck: int, start_us: int, end_us: int) -> list[State]:
    """From the last whole one by the start, if there is one."""
    sql = """SELECT at_us, whole, content FROM states WHERE deck = ?1 AND at_us <= ?3 AND at_us >= coalesce(
        (SELECT at_us FROM states WHERE deck = ?1 AND at_us <= ?2 AND whole ORDER BY at_us DESC LIMIT 1), ?2
    ) ORDER BY at_us"""
    return [_state(*row) for row in store._index.rows(sql, deck, start_us, end_us)]


def last_pictured(store: Store, deck: int, at_us: int) -> State | None:
    """The last state by this time that has a thumbnail, or else is whole. It is seldom more than a few rows back."""
    sql = "SELECT at_us, whole, content FROM states WHERE deck = ? AND at_us <= ? ORDER BY at_us DESC LIMIT 8"
    while rows := store._index.rows(sql, deck, at_us):
        for row in rows:
            if (state := _state(*row)).thumbnail or state.whole:
                return state
        at_us = rows[-1]["at_us"] - 1
    return None


def discard_states(store: Store, deck: int, start_us: int, end_us: int) -> None:
    """Footage that goes on at the end of the stretch gets a whole state there, with no thumbnail from before it."""
    with store.transaction():
        sql = "SELECT 1 FROM segments WHERE deck = ?1 AND start_us <= ?2 AND end_us > ?2 AND state != 'going'"
        states = states_during(store, deck, end_us, end_us) if store._index.value(sql, deck, end_us) else []
        store._index.run("DELETE FROM states WHERE deck = ? AND at_us >= ? AND at_us < ?", deck, start_us, end_us)
        if states:
            thumbnail = states[-1].thumbnail if states[-1].at_us == end_us else None
            whole = merged(states, end_us)
            whole.came["novelty"] = 255  # Their words may have gone with the time at which they came.
            keep_states(store, deck, [replace(whole, thumbnail=thumbnail)])


def _state(at_us: int, whole: int, packed: bytes) -> State:
    content = zlib.decompress(packed)
    width, height, x0, y0, x1, y1, came_count, went_count = _HEAD.unpack_from(content)
    came = np.frombuffer(content, LINE, came_count, _HEAD.size)
    went = np.frombuffer(content, "<u4", 4 * went_count, _HEAD.size + came.nbytes).reshape(-1, 4)
    thumbnail = content[_HEAD.size + came.nbytes + went.nbytes :] or None
    return State(at_us, Size(width, height), bool(whole), came, went, thumbnail, Box(x0, y0, x1, y1) if x1 else None)
