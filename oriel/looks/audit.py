"""Audit records, as users and orchestrators get them."""

import json
from collections.abc import Container
from typing import Any

from oriel.base import clock
from oriel.base.errors import NotFound
from oriel.base.text import quoted
from oriel.looks.answer import Answer, keep_look
from oriel.looks.context import Call
from oriel.looks.sight import is_wholly_in_sight
from oriel.picture.planes import Picture
from oriel.recognize.people import Verdict, examine, load_detector
from oriel.settings import Settings
from oriel.store.audit import Look, find_look, is_picture_damaged, picture_of_look
from oriel.store.store import Store


def audited(store: Store, settings: Settings, look_id: int, *, detect: bool = False) -> Answer:
    """The answer as it was given, with who asked and how. It is for the user, so `history` does not bind it."""
    look = find_look(store, look_id)
    jpeg = picture_of_look(store, look)
    verdict = _by_source(look, settings)
    damaged = not jpeg and is_picture_damaged(store, look.sha256)
    if verdict.shows_person == "unknown" and not jpeg:
        fate = "is damaged" if damaged else "has been removed"
        verdict = Verdict("unknown", f"the picture {fate}, so it cannot be examined")
    elif verdict.shows_person == "unknown" and jpeg and detect:
        verdict = examine(Picture.from_jpeg(jpeg), load_detector(settings.people_model))
    record = _record(look, verdict)
    if damaged:
        record["picture_damaged"] = True
    return Answer(look.meta["text"], jpeg, record)


def read_back(call: Call, look_id: int, client: str, given: Container[int] | None) -> Answer:
    """`audited` for a model's client, which gets only looks that are among `given` and still in sight."""
    look = find_look(call.store, look_id) if given is None or look_id in given else None
    if not (look and is_wholly_in_sight(call, look)):
        # The same words whether it is another's, hidden, or was never taken.
        limit = ", as far back as the user lets a model see" if call.settings.history else ""
        raise NotFound(f"There is no look {look_id} that this client was given and may still see{limit}. Look again.")
    answer = audited(call.store, call.settings, look_id)
    _audit_reading(call, answer, client)
    return answer


def _audit_reading(call: Call, answer: Answer, client: str) -> None:
    """The record names the look and copies nothing of it, so forgetting that look leaves nothing here."""
    image_tokens = answer.meta["cost"]["image_tokens"] if answer.jpeg else 0
    text_tokens = call.pricing.text_tokens(json.dumps(answer.meta))
    total = image_tokens + text_tokens
    cost = {"image_tokens": image_tokens, "text_tokens": text_tokens, "total_tokens": total, "budget": total}
    text = f"look {answer.look_id} was read back{', with its picture' if answer.jpeg else ''}"
    meta = {
        "look_id": call.look_id,
        "action": "resource",
        "text": text,
        "session": None,
        "decks": [],
        "at": None,
        "notes": [],
        "digest": f"resource {call.look_id}: {text}",
        "cost": {**cost, "model": call.pricing.model},
    }
    reading = Look(call.store.clock.wall_us(), client, {"look_id": answer.look_id}, meta, [])
    keep_look(call, reading, None)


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
