"""From what a call names (a session, decks, a time) to the frames that it means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from oriel.base import clock
from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.text import quoted, shortened
from oriel.looks.arguments import NOW, When
from oriel.looks.context import Call
from oriel.looks.files import session_of_file
from oriel.store import timeline
from oriel.store.audit import removals_of
from oriel.store.sessions import Deck, Session, find_session, newest_sessions, session_at
from oriel.store.timeline import Frame
from oriel.store.writers import Writer

Named = TypeVar("Named", Deck, Writer)
NAME_TOKENS = 24
# A killed recorder's index ends up to this long before the last time that a look printed.
UNINDEXED_US = clock.SECOND_US // 2


@dataclass(frozen=True)
class Instant:
    session: Session
    at_us: int
    is_now: bool
    """The caller asked for the present, not for a time."""


def shown_name(deck: str) -> str:
    """Short enough that no name can cost an answer its picture. Accepted back as printed."""
    return shortened(deck, NAME_TOKENS)


def select_instant(call: Call, named: int | str | None, when: When | None) -> Instant:
    when = when or NOW
    if when.base == "wall":
        found = session_at(call.store, when.time_us, select_session(call, named).id if named else None)
        if not found:
            raise OrielError(f"Nothing was recorded by {clock.iso(when.time_us)}. `sessions` says when each began.")
        session, at_us = select_session(call, found[0]), found[1]
        if at_us > session.end_us + 1000:
            ended = clock.iso(when.time_us - at_us + session.end_us)
            raise OrielError(
                f"Nothing was recorded at {clock.iso(when.time_us)}; session {session.id} ends at {ended}. "
                "Ask for an earlier time."
            )
        return Instant(session, max(0, at_us), is_now=False)
    session = select_session(call, named)
    at_us = when.time_us if when.base == "start" else session.end_us - when.time_us
    slack_us = UNINDEXED_US if session.kind == "recorded" else 0
    if not 0 <= at_us <= clock.to_us(clock.to_seconds(session.end_us)) + slack_us:
        asked = f"{'-' * (when.base == 'end')}{stamp(when.time_us)}"
        raise OrielError(
            f"at={asked} is outside session {session.id}, which runs from 0 to {stamp(session.end_us)}. "
            "Ask for a time in that range."
        )
    return Instant(session, at_us, is_now=when == NOW)


def select_session(call: Call, named: int | str | None) -> Session:
    writers = call.writers()
    if isinstance(named, str):
        named = session_of_file(call, named)
    number = named or next((writer.session for writer in writers if writer.session), None)
    if number and (session := find_session(call.store, number, writers)):
        return _in_sight(call, session)
    newest = newest_sessions(call.store, writers, limit=1, cached=bool(named))
    if not newest:
        raise OrielError(
            "There are no sessions yet. The user can start one with `oriel record` or `oriel import FILE`."
        )
    if named:
        fate = "is gone: it rolled over or was removed" if named <= call.store.counter("session") else "does not exist"
        raise OrielError(f"Session {named} {fate}; the newest is {newest[0].id}. `sessions` lists them.")
    return _in_sight(call, newest[0])


def _in_sight(call: Call, session: Session) -> Session:
    if visible := call.within_history(session):
        return visible
    raise OrielError(
        f"Session {session.id} ended more than {call.settings.history:g} s ago, which is as far back as the user "
        "lets a model see. `sessions` lists what is in sight."
    )


def select_decks(instant: Instant, names: Sequence[str], most: int) -> list[Deck]:
    """The named decks, or else the first that have footage at this instant."""
    session, owner = instant.session, f"Session {instant.session.id}"
    decks = with_pictures([deck for deck in session.decks if deck.has_pictures], session.decks, names, owner)
    if names:
        return named_decks(decks, names, most, owner)
    begun = [deck for deck in decks if deck.start_us is not None and deck.start_us <= instant.at_us]
    live = [deck for deck in begun if deck.writer] if instant.is_now else []
    return (live or begun or decks[:1])[:most]


def with_pictures(seeing: list[Named], decks: Sequence[Named], names: Sequence[str], owner: str) -> list[Named]:
    """The decks that have pictures, unless there are none or one that has none is named."""
    if decks and not seeing:
        raise OrielError(f"{owner} has only sound, and no picture. `watch` gives its words.")
    for deck in decks:
        if deck.name.casefold() in names and deck not in seeing:
            raise OrielError(f"Deck {shown_name(deck.name)} has only sound. `watch` gives its words.")
    return seeing


def named_decks(decks: Sequence[Deck], names: Sequence[str], most: int, owner: str) -> list[Deck]:
    if len(names) > most:
        raise OrielError(f"deck={quoted(','.join(names))} names {len(names)} decks; this takes {most}. Name fewer.")
    return [decks[find_name([deck.name for deck in decks], name, owner)] for name in names]


def find_name(decks: Sequence[str], name: str, owner: str) -> int:
    for spelled in (str, shown_name):
        matches = [index for index, deck in enumerate(decks) if spelled(deck).casefold() == name]
        if len(matches) == 1:
            return matches[0]
    raise OrielError(f"{owner} has no deck {quoted(name)}. Use one of: {', '.join(dict.fromkeys(decks))}.")


def select_frame(call: Call, deck: Deck, at_us: int) -> Frame:
    about = f"Deck {shown_name(deck.name)} of session {deck.session}"
    if any(removal.covers(deck.name, at_us) for removal in removals_of(call.store, deck.session)):
        raise OrielError(f"{about} at {stamp(at_us)} is gone: the user had it forgotten. Ask for another time.")
    if frame := timeline.frame_at(call.store, deck, at_us):
        return frame
    if deck.start_us is None:
        raise OrielError(f"{about} has no footage. Ask for another deck; `oriel status` says what is wrong.")
    raise OrielError(
        f"{about} has no footage at {stamp(at_us)}: it starts at {stamp(deck.start_us)}. Ask for a later time."
    )
