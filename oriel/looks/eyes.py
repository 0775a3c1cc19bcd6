"""`Eyes`: the tools, for Python. The server and the command line call them through it too."""

import os
import threading
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self, cast

from oriel.base.clock import SYSTEM_CLOCK, Clock
from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.base.home import find_home
from oriel.base.text import quoted, shortened
from oriel.budget.pricing import Pricing, text_counter
from oriel.ingest.opening import enforce_retention, open_store
from oriel.looks.answer import Answer, Request, deliver
from oriel.looks.arguments import ACTIONS, PANORAMA, PLAY_LOOK, Action, parse_look_id
from oriel.looks.audit import audited, read_back
from oriel.looks.context import Call
from oriel.looks.draft import Draft
from oriel.looks.paths import Grants
from oriel.settings import load_settings
from oriel.store.footage import Footage
from oriel.store.store import storage_errors

if TYPE_CHECKING:
    from oriel.world import Target

Drafter = Callable[[Call, Any], Draft]
DRAFTERS = {
    "look": "look",
    "play_look": "play_look",
    "replay": "replay",
    "crop": "frame",
    "frame": "frame",
    "panorama": "frame",
    "sessions": "sessions",
    "watch": "watch",
}
"""The module of `actions` that has each action's function. A command loads only the one that it calls."""


def _drafter(action: str) -> Callable[..., Draft]:
    return cast(Callable[..., Draft], getattr(import_module(f"oriel.looks.actions.{DRAFTERS[action]}"), action))


def _client_name(declared: str) -> str:
    return shortened(redacted(declared[:1000]), 200)


class Eyes:
    """Answers from a store. Safe to share between threads.

    Each tool takes the arguments in docs/tools.md as keywords, and raises `OrielError` when it refuses. Any other
    setting of `oriel.toml`, such as `mode` or `guard`, may be given as a keyword here.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        model: str | None = None,
        client: str = "python",
        *,
        clock: Clock = SYSTEM_CLOCK,
        **settings: object,
    ) -> None:
        home = find_home(home)
        self.settings = load_settings(home, model=model, **settings)
        profile = self.settings.profile()
        counter = text_counter(profile.vocabulary, self.settings.tokenizer)
        self.pricing = Pricing(self.settings.model, profile.image_tokens, counter)
        self._client = client
        self._store = open_store(home, clock)
        self._footage = Footage(self._store)

    def look(self, **arguments: object) -> Answer:
        """Now: one deck, or two side by side."""
        return self.ask("look", arguments)

    def replay(self, **arguments: object) -> Answer:
        """Up to 16 moments of a stretch of time, on one sheet."""
        return self.ask("replay", arguments)

    def crop(self, **arguments: object) -> Answer:
        """A region of a frame at full resolution."""
        return self.ask("crop", arguments)

    def frame(self, **arguments: object) -> Answer:
        """The exact frame at a time, in any session."""
        return self.ask("frame", arguments)

    def sessions(self, **arguments: object) -> Answer:
        """The sessions, newest first."""
        return self.ask("sessions", arguments)

    def panorama(self, **arguments: object) -> Answer:
        """Every cell of a world deck, now or as `frame` names a time. Keep its digest in history, not its text."""
        return self._answer("panorama", PANORAMA, _drafter("panorama"), arguments)

    def resolve(self, look_id: int | str, token: str) -> "Target":
        """The block that a cell of a world showed in that look. Refused unless the block is still of that kind."""
        from oriel.looks.actions.frame import target_of

        with self.model_context() as call:
            return target_of(call, parse_look_id(look_id), token)

    def watch(self, **arguments: object) -> Answer:
        """Running notes of what happened, was shown and was said; or with `query`, a search of them."""
        return self.ask("watch", arguments)

    def play_look(self, words: str | None = None, **arguments: object) -> Answer:
        """A look with the user's words, whole: these, or else those that a microphone heard since the last one."""
        given = None if words is None else str(words)
        return self._answer("play_look", PLAY_LOOK, partial(_drafter("play_look"), words=given), arguments)

    def audit(self, look_id: int | str, *, detect: bool = False) -> Answer:
        """An earlier answer, byte for byte. Its meta adds who asked, when and how, and whether it shows a person.

        Where the source does not settle that, `detect` runs the detector of the extra `people`, which takes seconds.
        """
        with storage_errors(self._store.home):
            return audited(self._store, self.settings, parse_look_id(look_id), detect=detect)

    def read_back(self, look_id: int, client: str, given: Container[int] | None) -> Answer:
        """`audit` on a model's behalf, which is itself audited. `given` has the looks that it may read; None is all."""
        with self.model_context() as call:
            return read_back(call, look_id, _client_name(client), given)

    def ask(
        self,
        action: str,
        arguments: Mapping[str, object],
        *,
        client: str | None = None,
        cancelled: threading.Event | None = None,
        grants: Grants | None = None,
        vendor: str | None = None,
        given: Container[int] = (),
        progress: Callable[[str], None] = lambda message: None,
    ) -> Answer:
        """Call an action by name, as a model's tool call gives it. Setting `cancelled` ends a wait.

        `grants` has the paths that the user opened to this client, and `vendor` its profile for when none is set.
        `given` has the looks that it was given, whose pictures `replay` does not send again at once.
        `progress` is told what a slow call is doing.
        """
        if action not in ACTIONS:
            raise OrielError(f"There is no tool {quoted(action)}. Use one of: {', '.join(ACTIONS)}.")
        terms, drafter = ACTIONS[action], _drafter(action)
        return self._answer(action, terms, drafter, arguments, client, cancelled, grants, vendor, given, progress)

    def _answer(
        self,
        action: str,
        terms: Action,
        drafter: Drafter,
        arguments: Mapping[str, object],
        client: str | None = None,
        cancelled: threading.Event | None = None,
        grants: Grants | None = None,
        vendor: str | None = None,
        given: Container[int] = (),
        progress: Callable[[str], None] = lambda message: None,
    ) -> Answer:
        request = Request(_client_name(client or self._client), arguments, self._store.clock.wall_us())
        parsed, ceiling = terms.arguments.parse(arguments), terms.ceiling
        self._maintain()
        call = Call(
            self._store,
            self._footage,
            self.settings,
            self._pricing_for(vendor),
            action,
            ceiling,
            budget=min(ceiling, getattr(parsed, "budget", None) or ceiling),
            mode=getattr(parsed, "mode", None) or self.settings.mode,
            cancelled=cancelled or threading.Event(),
            timed=cancelled is not None,
            began_us=self._store.clock.steady_us(),
            grants=grants or Grants(),
            given=given,
            progress=progress,
        )
        with storage_errors(self._store.home):
            return deliver(call, drafter(call, parsed), request)

    def _pricing_for(self, vendor: str | None) -> Pricing:
        """Text is still counted as before, since a vendor's vocabulary would be a download that nobody asked for."""
        if not vendor or "model" in self.settings.model_fields_set:
            return self.pricing
        return replace(self.pricing, model=vendor, image_tokens=self.settings.profile(vendor).image_tokens)

    @contextmanager
    def model_context(self) -> Iterator[Call]:
        """The store as these eyes may see it, for `oriel.agent` to read without a look. Nothing is delivered."""
        self._maintain()
        with storage_errors(self._store.home):
            yield Call(
                self._store, self._footage, self.settings, self.pricing, "browse", 0, 0, "picture", threading.Event()
            )

    def _maintain(self) -> None:
        """Follow an index that was rebuilt; and footage must roll over on time even with no recorder running."""
        if self._store.index_is_lost():
            store = open_store(self._store.home, self._store.clock)
            self._store, self._footage = store, Footage(store)
        with storage_errors(self._store.home):
            enforce_retention(self._store, self.settings.own_limit("footage_limit"))

    def warm_up(self) -> None:
        """Load now what the first call of each tool would wait for."""
        for action in ACTIONS:
            _drafter(action)
        import_module("oriel.looks.views.strip")

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
