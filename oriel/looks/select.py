"""From what a call names (a session, a time, decks, a box) to the footage that it means. It changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from oriel.base import clock
from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Box, Region, Size
from oriel.base.text import quoted, shortened
from oriel.change.moment import Moment
from oriel.looks.arguments import NOW, When
from oriel.looks.context import Call
from oriel.looks.places import Place, find_place
from oriel.store import timeline
from oriel.store.audit import removals_of
from oriel.store.sessions import Deck, Session, find_session, newest_sessions, session_at
from oriel.store.timeline import Frame
from oriel.store.writers import Writer, live_session_id

Named = TypeVar("Named", Deck, Writer)
NAME_TOKENS = 24
# A killed recorder's index ends up to this long before the last time that a look printed.
UNINDEXED_US = clock.SECOND_US // 2


@dataclass(frozen=True)
class Instant:
    """A time in a session."""

    session: Session
    at_us: int
    is_now: bool
    """The caller asked for the present, not for a time."""
    seen_us: int | None = None
    """For a ref, whose time is its frame's: when that was looked at."""

    @property
    def desktop_us(self) -> int:
        """The time of the windows and the pointer, which may change over a still frame."""
        return self.seen_us or self.at_us


@dataclass(frozen=True)
class ReplayRange:
    """The stretch of one deck that a `replay` is about, and the part of its frames that counts."""

    instant: Instant
    deck: Deck
    start_us: int
    end_us: int
    """The instant's time, unless the user had that forgotten."""
    region: Region | None

    def time_of(self, moment: Moment) -> int:
        """When in the range to show a moment. The end is preferred, since a live deck has that frame at hand."""
        if self.start_us <= moment.shown_us <= self.end_us:
            return moment.shown_us
        lasts = moment.ended_us is None or moment.ended_us >= self.end_us
        return self.end_us if lasts else max(self.start_us, self.deck.start_us or 0)

    def part_of(self, moment: Moment) -> Box:
        """As much of its box as counts."""
        return moment.box.overlap(source_box(self.region, moment.frame_size)) if self.region else moment.box


def shown_name(deck: str) -> str:
    """Short enough that no name can cost an answer its picture. Accepted back as printed."""
    return shortened(deck, NAME_TOKENS)


def select_instant(call: Call, named: int | None, when: When | None) -> Instant:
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
        asked = f"-{stamp(when.time_us)}" if when.base == "end" else stamp(when.time_us)
        raise OrielError(
            f"at={asked} is outside session {session.id}, which runs from 0 to {stamp(session.end_us)}. "
            "Ask for a time in that range."
        )
    return Instant(session, at_us, is_now=when == NOW)


def select_session(call: Call, named: int | None) -> Session:
    writers = call.writers()
    number = named or live_session_id(writers)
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
    call.check_allowed(session)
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
        raise OrielError(f"{about} has no footage. Ask for another deck; `oriel status` tells the user what is wrong.")
    raise OrielError(
        f"{about} has no footage at {stamp(at_us)}: it starts at {stamp(deck.start_us)}. Ask for a later time."
    )


def last_kept_us(call: Call, deck: Deck, at_us: int) -> int:
    """This time, or if the user had it forgotten, the last before it that is left."""
    for removal in reversed(removals_of(call.store, deck.session)):
        if removal.covers(deck.name, at_us) and removal.start_us:
            at_us = max(0, removal.start_us - 1000)
    return at_us


def source_at(call: Call, deck: Deck, at_us: int) -> str | None:
    """The kind of source that the deck's frame at this time came from, if it has one."""
    frame = timeline.frame_at(call.store, deck, at_us)
    return frame.source if frame else None


def select_range(
    call: Call, instant: Instant, names: Sequence[str], seconds: float, region: Region | None
) -> ReplayRange:
    deck, length_us = select_decks(instant, names, most=1)[0], clock.to_us(seconds)
    if region and region.is_on_desktop:
        place = select_place(call, instant, names, region, max(0, instant.at_us - length_us))
        deck, region = place.deck, place.region
    end_us = last_kept_us(call, deck, instant.at_us)
    if end_us < instant.at_us - length_us:  # All of it was forgotten.
        if instant.is_now and not instant.session.live:
            instant = replace(instant, at_us=end_us)
        end_us = instant.at_us
    start_us = max(0, instant.at_us - length_us)
    return ReplayRange(instant, deck, start_us, end_us, region)


def select_place(
    call: Call, instant: Instant, names: Sequence[str], region: Region, since_us: int | None = None
) -> Place:
    """The pointer or a window, on whichever of these decks has it. With no names, any deck may."""
    decks = select_decks(instant, names, most=len(names) or len(instant.session.decks))
    return find_place(call.store, decks, region, instant.desktop_us, since_us)


def source_box(region: Region, size: Size) -> Box:
    """A box that needs no ref, in source pixels."""
    check_scale(region)
    return clipped(region.box(size.box), size, region)


def check_scale(region: Region | None) -> None:
    if region and region.unit == "picture":
        raise OrielError(
            f"box={region} could be in the pixels of a picture or of the source. Write native:{region} or "
            "percentages, or give crop the picture's ref."
        )


def clipped(box: Box, size: Size, region: Region) -> Box:
    inside = box.overlap(size.box)
    if not inside.area:
        raise OrielError(f"box={region} is outside the {size} frame. Give a box within native:{size.box}.")
    return inside
