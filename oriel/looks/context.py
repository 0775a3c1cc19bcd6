"""One call in progress: what an action may read, and what it may spend."""

import threading
import time
from dataclasses import dataclass, field, replace
from functools import cached_property

from oriel.base.clock import to_us
from oriel.base.errors import OrielError
from oriel.budget.pricing import Pricing, text_counter
from oriel.settings import Mode, Settings
from oriel.store import flags
from oriel.store.footage import Footage
from oriel.store.sessions import Session, find_session, time_ago
from oriel.store.store import Store
from oriel.store.timeline import deck_from
from oriel.store.writers import DISK_FULL, Writer, live_writers


@dataclass(frozen=True)
class Call:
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
    began: float = field(default_factory=time.monotonic)

    @cached_property
    def look_id(self) -> int:
        """Taken when first needed, so that most refused calls use none up."""
        return self.store.next_id("look")

    def writers(self) -> list[Writer]:
        return live_writers(self.store)

    def pause_note(self) -> str | None:
        if flags.is_on(self.store.home, "paused"):
            return "recording is paused"
        return f"recording is {DISK_FULL}" if any(writer.trouble == DISK_FULL for writer in self.writers()) else None

    def session(self, number: int) -> Session | None:
        return self.within_history(find_session(self.store, number, self.writers()))

    def within_history(self, session: Session | None) -> Session | None:
        """The session as far as the `history` setting lets a model see it."""
        if not (session and self.settings.history and session.kind == "recorded"):
            return session
        horizon_us = time_ago(self.store, session, to_us(self.settings.history))
        if horizon_us > session.end_us:
            return None
        return replace(session, decks=[deck_from(self.store, deck, horizon_us) for deck in session.decks])

    def sleep(self, seconds: float) -> None:
        if self.cancelled.wait(seconds):
            raise OrielError("The call was cancelled.")


def user_context(store: Store) -> Call:
    """A call to select with, and never to deliver. Under the default settings, no limit meant for models binds it."""
    settings = Settings.model_validate({})
    pricing = Pricing(settings.model, settings.profile().image_tokens, text_counter(None, None))
    return Call(store, Footage(store), settings, pricing, "browse", 0, 0, settings.mode, threading.Event())
