"""What the page shows of the audit log."""

from dataclasses import replace
from typing import Any

from oriel.base.clock import SECOND_US, iso
from oriel.base.errors import NotFound
from oriel.looks.answer import Answer
from oriel.looks.arguments import ACTIONS, PANORAMA
from oriel.looks.audit import audited
from oriel.looks.context import Call
from oriel.store.audit import find_look, kept_looks, last_look_id, total_spend
from oriel.store.listings import LookFilter, look_facets, looks_around, spend_by_client, spend_over_time
from oriel.viewer.query import Query


def looks(call: Call, query: Query) -> dict[str, Any]:
    """Newest first: `newer` of those above a look, and `older` from it down."""
    only = LookFilter(query.client, query.tool, query.session, *query.span_us)
    around = query.look or last_look_id(call.store) or 0
    above, below = looks_around(call.store, only, around, query.newer + 1, query.older + 1)
    kept = kept_looks(call.store)
    listed = [*reversed(above[: query.newer]), *below[: query.older]]
    return {
        "items": [{**_row(call, look_id), "kept": look_id in kept} for look_id in listed],
        "around": around,
        "has_newer": len(above) > query.newer,
        "has_older": len(below) > query.older,
    }


def _row(call: Call, look_id: int) -> dict[str, Any]:
    look = find_look(call.store, look_id)
    about = {name: look.meta.get(name) for name in ("look_id", "action", "cost", "forgotten")}
    return {**about, "asked": iso(look.asked_us), "client": look.client, "ceiling": _ceiling(look.meta)}


def facets(call: Call, query: Query) -> dict[str, Any]:
    return dict(zip(("client", "tool", "session"), look_facets(call.store), strict=True))


def record(call: Call, look_id: int, detect: bool) -> Answer:
    try:
        answer = audited(call.store, call.settings, look_id, detect=detect)
    except NotFound:
        raise NotFound(f"There is no look {look_id}.") from None
    state = {"has_picture": bool(answer.jpeg), "kept": look_id in kept_looks(call.store)}
    return replace(answer, meta={**answer.meta, **state, "ceiling": _ceiling(answer.meta)})


def _ceiling(meta: dict[str, Any]) -> int:
    action = {**ACTIONS, "panorama": PANORAMA}.get(meta["action"])
    return action.ceiling if action else int(meta["cost"]["budget"])


def spend(call: Call, query: Query) -> dict[str, Any]:
    """From `start` to `end`, in Unix time, by each `step` and by client. The page picks these, as it knows the zone."""
    steps = spend_over_time(call.store, *query.span_us, query.step * SECOND_US)
    clients = spend_by_client(call.store, *query.span_us)
    count, tokens = total_spend(call.store)
    return {
        "bars": {step: spent._asdict() for step, spent in steps.items()},
        "clients": [{"client": client, **spent._asdict()} for client, spent in clients.items()],
        "looks": count,
        "tokens": tokens,
    }
