"""`Answer`, and the one function that every answer passes through: it is priced, held to its budget and audited."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from oriel.base import clock
from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.base.geometry import Size
from oriel.base.text import shortened
from oriel.ingest.limits import current_limit
from oriel.looks.context import Call
from oriel.looks.desktop import desktop_meta, desktop_quotes, stamped
from oriel.looks.draft import NAME_TOKENS, Draft
from oriel.looks.fit import Fit, fit
from oriel.picture.layout import is_blank
from oriel.picture.planes import Picture
from oriel.store.audit import Look, ShownFrame, record_look

JPEG_BYTES = 500_000  # Above this, some clients compress the picture again.
DIGEST_TOKENS = 96
NAME_SHARE = 0.15  # Of a shrunk picture's area.

_drawing = threading.Semaphore(4)  # One change may wake any number of waiting calls, and each would hold its pictures.


@dataclass(frozen=True)
class Answer:
    """What a call gives back: text, perhaps a picture, and the facts of both for a program."""

    text: str
    jpeg: bytes | None = field(repr=False)
    meta: dict[str, Any] = field(repr=False)

    @property
    def look_id(self) -> int:
        return int(self.meta["look_id"])


@dataclass(frozen=True)
class Request:
    """Who asked for what and when, for the audit record."""

    client: str
    arguments: Mapping[str, object]
    asked_us: int


def deliver(call: Call, draft: Draft, request: Request) -> Answer:
    draft = _detailed(call, draft)
    fitted, jpeg = fit(call, draft), None
    if draft.image and fitted.size:
        with _drawing:
            picture = draft.image.draw(fitted.size)
            if blank := _blank_notes(picture, _placed(draft, fitted.size)):
                fitted = fit(call, draft, blank)
            if fitted.size:
                picture = picture if picture.size == fitted.size else draft.image.draw(fitted.size)
                jpeg = _encoded(picture, draft.image.quality)
    meta = _meta(call, draft, fitted)
    look = Look(request.asked_us, request.client, _audited(request.arguments), meta, _placed(draft, fitted.size))
    look = replace(look, quotes=[*draft.quotes, *desktop_quotes(draft)], bookmark=draft.bookmark)
    keep_look(call, look, jpeg)
    return Answer(fitted.priced.text, jpeg, meta)


def _detailed(call: Call, draft: Draft) -> Draft:
    """With its details, and windows' names as long as they can be without costing it its picture."""
    detail = draft.detail or (lambda draft: draft)
    if not draft.desktops or not draft.guarded:
        return detail(draft)
    *named, unnamed = (replace(draft, name_tokens=tokens) for tokens in NAME_TOKENS)
    size = fit(call, unnamed).size
    if not size and call.budget == call.ceiling and fit(call, terse := replace(draft, terse=True)).size:
        return detail(terse)
    for tried in named:
        with suppress(OrielError):  # The budget has no room for so long a name.
            if _is_as_good(fit(call, tried).size, size, draft):
                # Details take a share of the picture's room, and the name must not then take the rest.
                detailed = detail(tried)
                if not draft.detail or fit(call, detailed).size or not size:
                    return detailed
    return detail(unnamed)


def _is_as_good(size: Size | None, best: Size | None, draft: Draft) -> bool:
    """A picture that has been shrunk already can spare a little more."""
    if size and best and draft.image and best != draft.image.size:
        return size.area >= (1 - NAME_SHARE) * best.area
    return size == best


def keep_look(call: Call, look: Look, jpeg: bytes | None) -> None:
    limit = partial(current_limit, call.store.home, "picture_limit", call.settings.own_limit("picture_limit"))
    record_look(call.store, look, jpeg, limit)


def _audited(arguments: Mapping[str, object]) -> dict[str, object]:
    """As they were given, but for credentials."""
    texts = {name: redacted(str(value)) for name, value in arguments.items()}
    return {name: value if texts[name] == str(value) else texts[name] for name, value in arguments.items()}


def _placed(draft: Draft, size: Size | None) -> list[ShownFrame]:
    """The shown frames, placed in the picture as it is sent."""
    shown = [stamped(one, draft) for one in draft.shown]
    if not draft.image:
        return shown
    full = draft.image.size.box
    return [replace(one, place=one.place.mapped(full, size.box) if size and one.place else None) for one in shown]


def _blank_notes(picture: Picture, shown: list[ShownFrame]) -> list[str]:
    blank = [is_blank(picture.crop(one.place)) for one in shown if one.place]
    if blank and all(blank):
        return ["picture is blank"]
    if any(blank) and len({one.deck for one in shown}) > 1:
        return [f"{'left' if blank[0] else 'right'} picture is blank"]
    return []


def _encoded(picture: Picture, quality: int) -> bytes:
    while len(jpeg := picture.jpeg(quality)) >= JPEG_BYTES:
        quality = quality * 3 // 4
    return jpeg


def _meta(call: Call, draft: Draft, fitted: Fit) -> dict[str, Any]:
    priced = fitted.priced
    digest = ", ".join(part for part in (draft.when.removesuffix(" (now)"), draft.subject, draft.summary) if part)
    return {
        "look_id": call.look_id,
        "action": call.action,
        "text": priced.text,
        "session": draft.session,
        "decks": list(draft.decks),
        "at": None if draft.at_us is None else clock.to_seconds(draft.at_us),
        "notes": list(fitted.notes),
        "digest": shortened(f"{call.action} {call.look_id}: {digest}", DIGEST_TOKENS),
        "cost": {
            "image_tokens": priced.image_tokens,
            "text_tokens": priced.total_tokens - priced.image_tokens,
            "total_tokens": priced.total_tokens,
            "budget": call.budget,
            "model": call.pricing.model,
        },
        **desktop_meta(draft),
        **draft.extras,
    }
