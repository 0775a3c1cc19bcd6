"""`play_look`: a look, and the user's words, whole."""

from dataclasses import replace

from oriel.base.clock import to_us
from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.base.text import quoted_whole
from oriel.looks.actions.look import look
from oriel.looks.arguments import LookArguments
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.fit import cost_without_picture
from oriel.looks.quoting import quotes_of
from oriel.looks.select import shown_name
from oriel.store.audit import FOREVER_US, Mark, find_bookmark
from oriel.store.events import Event, events_after, highest_id
from oriel.store.sessions import Deck, Session

HEARING_SECONDS = 4.0  # For words that were spoken before the call to be transcribed.
QUIET_LAG_US = to_us(0.9)  # In silence, a microphone's deck is up to this far behind.
STILL_HEARING = "more words are still being heard"
MOST_LINES = 2100  # Each costs a token at the least.


def play_look(call: Call, arguments: LookArguments, words: str | None) -> Draft:
    """Words that the caller gives stand in for any that were heard."""
    writers = call.writers()
    only_sound = writers and all(writer.is_mic for writer in writers) and not arguments.deck
    draft = Draft("no picture is being recorded", guarded=False) if only_sound else look(call, arguments)
    session = call.live_session(call.writers())
    notes = _await_words(call, session) if session and words is None else []
    highest = highest_id(call.store)
    heard = _heard(call, session, highest) if session and words is None else []
    said = redacted(" ".join(event.text for event in heard) if words is None else words.strip())
    if any(event.doubtful for event in heard):
        notes.append("some of the words are doubtful")
    spoken = [f"the user says {quoted_whole(said)}"] if said else []
    silence = [] if STILL_HEARING in notes else ["the user said nothing"]
    draft = replace(
        draft,
        lines=[*(spoken or silence), *draft.lines],
        notes=[*draft.notes, *notes],
        guarded=draft.guarded or bool(said),
        session=draft.session or (session.id if session else None),
        summary=" ".join([*spoken, draft.summary]).strip(),
        quotes=quotes_of(heard, {deck.id: deck for deck in session.decks} if session else {}),
        bookmark=[Mark(FOREVER_US, 0, highest)],
        extras={**draft.extras, "words": said},
    )
    if said and (needed := cost_without_picture(call, draft)) > call.budget:
        remedy = "Give fewer" if words else "`watch` has them all; give words yourself once to start afresh"
        raise OrielError(
            f"With the user's words this needs {needed} tokens, and the budget is {call.budget}. {remedy}."
        )
    return draft


def _microphones(session: Session | None) -> list[Deck]:
    return [deck for deck in session.decks if deck.writer and deck.writer.is_mic] if session else []


def _await_words(call: Call, session: Session) -> list[str]:
    """Returns notes on why words may be lacking."""
    if not (decks := _microphones(session)):
        return ["no microphone is being recorded"]
    if call.pause_note():
        return []
    deadline = call.deadline(HEARING_SECONDS)
    while True:
        deaf = [deck for deck in decks if deck.writer and deck.writer.trouble]
        notes = [f"{shown_name(deck.name)} is absent" for deck in deaf]
        if all(deck in deaf or deck.end_us >= session.end_us - QUIET_LAG_US for deck in decks):
            return notes
        if deadline.expired():
            return [*notes, STILL_HEARING]
        call.sleep(0.05)
        decks = _microphones(call.session(session.id))


def _heard(call: Call, session: Session, highest: int) -> list[Event]:
    previous = find_bookmark(call.store, "play_look")
    marks = previous[1] if previous and previous[0] == session.id else [Mark(-1, 0, 0)]
    decks = [deck for deck in session.decks if not deck.has_pictures]
    events = [event for deck in decks for event in events_after(call.store, deck, marks, highest, MOST_LINES)]
    return sorted((event for event in events if event.kind == "said"), key=lambda event: event.at_us)
