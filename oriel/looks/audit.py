"""Audit records, as users and orchestrators get them."""

from typing import Any

from oriel.base import clock
from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.looks.answer import Answer
from oriel.picture.planes import Picture
from oriel.recognize.people import Verdict, examine, load_detector
from oriel.settings import Settings
from oriel.store.audit import Look, find_look, picture_of_look
from oriel.store.store import Store


def audited(store: Store, settings: Settings, look_id: int, *, detect: bool = False) -> Answer:
    """The answer as it was given, with who asked for it and how in its meta."""
    look = find_look(store, look_id)
    if settings.history and store.clock.wall_us() - look.asked_us > clock.to_us(settings.history):
        raise OrielError(f"Look {look_id} is more than {settings.history:g} s old, which is as far back as this sees.")
    jpeg = picture_of_look(store, look)
    verdict = _by_source(look, settings)
    if verdict.shows_person == "unknown" and not jpeg:
        verdict = Verdict("unknown", "the picture has been removed, so it cannot be examined")
    elif verdict.shows_person == "unknown" and jpeg and detect:
        verdict = examine(Picture.from_jpeg(jpeg), load_detector(settings.people_model))
    return Answer(look.meta["text"], jpeg, _record(look, verdict))


def record_of(look: Look, settings: Settings) -> dict[str, Any]:
    return _record(look, _by_source(look, settings))


def _record(look: Look, verdict: Verdict) -> dict[str, Any]:
    return {
        **look.meta,
        "asked": clock.iso(look.asked_us),
        "client": look.client,
        "arguments": look.arguments,
        "sha256": look.sha256,
        "shows_person": verdict.shows_person,
        "shows_person_reason": verdict.reason,
    }


def _by_source(look: Look, settings: Settings) -> Verdict:
    if not look.sha256:
        return Verdict("no", "the answer has no picture")
    declared = {name.casefold() for name in settings.people_free_decks}
    undeclared = [shown for shown in look.panels if shown.deck.casefold() not in declared]
    for shown in undeclared:
        if shown.source in ("camera", "stream"):
            return Verdict("yes", f"deck {quoted(shown.deck)} is a {shown.source}, which is taken to show a person")
    if look.panels and not undeclared:
        return Verdict("no", "the user declared each of its decks free of people")
    return Verdict("unknown", "a screen or a file may show anyone, and detection was not asked for")
