"""One call: the store as the caller may see it, its budget and mode, and its deadlines."""

import threading
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from oriel.base.clock import to_us
from oriel.base.errors import OrielError
from oriel.budget.pricing import Pricing, text_counter
from oriel.looks.paths import Grants, check_allowed
from oriel.settings import Mode, Settings
from oriel.store import flags
from oriel.store.footage import Footage
from oriel.store.imports import original_of
from oriel.store.sessions import Session, find_live_session, find_session, time_ago
from oriel.store.store import Store
from oriel.store.timeline import deck_from
from oriel.store.writers import Writer, automatic_pause, live_writers

LONGEST_CALL_SECONDS = 52  # Clients give up after 60 s, and the call may have waited already.


@dataclass(frozen=True)
class Call:
    """All that an action needs besides its arguments."""

    store: Store
    footage: Footage
    settings: Settings
    pricing: Pricing
    action: str
    ceiling: int
    budget: int
    mode: Mode
    cancelled: threading.Event
    timed: bool = False
    """The caller gives up on an answer that takes too long."""
    began_us: int = 0
    """On the steady clock, if the call is timed."""
    grants: Grants = field(default_factory=Grants)
    given: Container[int] = ()
    """The looks that the caller's connection has been given."""
    progress: Callable[[str], None] = lambda message: None
    """Told, now and then, what a slow call is doing."""

    @cached_property
    def look_id(self) -> int:
        """Taken when first needed, so that most refused calls use none up."""
        return self.store.next_id("look")

    def writers(self) -> list[Writer]:
        return live_writers(self.store)

    def pause_note(self) -> str | None:
        if flags.is_on(self.store.home, "paused"):
            return "recording is paused"
        reason = automatic_pause(self.writers())  # Without its details, which may name what the user hides.
        return f"recording is {reason}" if reason else None

    def session(self, number: int) -> Session | None:
        return self.within_history(find_session(self.store, number, self.writers()))

    def live_session(self, writers: list[Writer]) -> Session | None:
        return self.within_history(find_live_session(self.store, writers))

    def within_history(self, session: Session | None) -> Session | None:
        """The session as far as the `history` setting lets a model see it."""
        if not (session and self.settings.history and session.kind == "recorded"):
            return session
        horizon_us = time_ago(self.store, session, to_us(self.settings.history))
        if horizon_us > session.end_us:
            return None
        return replace(session, decks=[deck_from(self.store, deck, horizon_us) for deck in session.decks])

    def check_allowed(self, session: Session) -> None:
        """A session that is read in place shows its file, so it is open only to those who may name that."""
        if session.kind == "cached" and (original := original_of(self.store, session.id)):
            check_allowed(Path(original.path), session.id, self.settings.allow, self.grants)

    def sleep(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise OrielError("The call was cancelled.")

    def deadline(self, seconds: float) -> "Deadline":
        return Deadline(self, self.store.clock.steady_us() + to_us(seconds))

    def reading_deadline(self) -> "Deadline":
        """For reading text and speech. What is unread by then is said to be so."""
        if self.timed:
            return Deadline(self, self.began_us + to_us(LONGEST_CALL_SECONDS)).within(self.settings.read_seconds)
        return self.deadline(self.settings.read_seconds)


@dataclass(frozen=True)
class Deadline:
    """A time on the store's steady clock at which a call stops working or waiting."""

    call: Call
    at_us: int

    def expired(self) -> bool:
        """Raises if the call has been cancelled."""
        self.call.sleep(0)
        return self.call.store.clock.steady_us() >= self.at_us

    def within(self, seconds: float) -> "Deadline":
        """This deadline or one so long from now, whichever is sooner."""
        return replace(self, at_us=min(self.at_us, self.call.deadline(seconds).at_us))


def user_context(store: Store) -> Call:
    """A call to select with, and never to deliver. Under the default settings, no limit meant for models binds it."""
    settings = Settings.model_validate({})
    pricing = Pricing(settings.model, settings.profile().image_tokens, text_counter(None, None))
    return Call(
        store,
        Footage(store),
        settings,
        pricing,
        "browse",
        0,
        0,
        settings.mode,
        threading.Event(),
        grants=Grants(everything=True),
    )
