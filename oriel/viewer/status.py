"""What the page asks four times a second: the state of the recording, and whether anything else has changed."""

import os
from typing import Any

from oriel.base.clock import to_seconds
from oriel.looks.context import Call
from oriel.looks.notes import lacking_since
from oriel.store import flags, timeline
from oriel.store.revisions import revisions
from oriel.store.sessions import Session, find_live_session
from oriel.store.writers import Writer, automatic_pause
from oriel.viewer.query import Query
from oriel.viewer.text import said_before


def status(call: Call, query: Query) -> dict[str, Any]:
    # Before the rest, so that a change that comes meanwhile is told of next time.
    index, log, erased = (f"{os.getpid()}.{revision}" for revision in revisions(call.store))
    writers = call.writers()
    live = find_live_session(call.store, writers)
    # A recorder that is killed commits nothing, and a live session grows without a commit.
    growth = [*(writer.id for writer in writers), int(to_seconds(live.end_us)) if live else None]
    return {
        "paused": flags.is_on(call.store.home, "paused"),
        "pause_reason": automatic_pause(writers),
        "session": live.entry() if live else None,
        "decks": [_live_deck(call, writer, live) for writer in writers],
        "revisions": {"store": f"{index} {log} {growth}", "looks": log, "erased": erased},
    }


def pause(call: Call, query: Query) -> dict[str, Any]:
    flags.set_flag(call.store.home, "paused", on=True)
    return {}


def resume(call: Call, query: Query) -> dict[str, Any]:
    flags.resume(call.store.home)
    return {}


def _live_deck(call: Call, writer: Writer, live: Session | None) -> dict[str, Any]:
    about = {name: getattr(writer, name) for name in ("name", "source", "fps", "frames", "dropped", "trouble")}
    deck = next((deck for deck in live.decks if deck.writer == writer), None) if live else None
    if writer.is_mic:
        said = said_before(call, deck, live.end_us) if live and deck else []
        return {**about, "said": said, "delivering": not writer.trouble}
    newest = timeline.newest_frame(call.store, deck) if deck else None
    return {
        **about,
        "at": to_seconds(newest.at_us) if newest else None,
        "delivering": bool(newest and live and lacking_since(call, newest, live.end_us) is None),
    }
