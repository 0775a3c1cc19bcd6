"""What the page shows of the audit log."""

from typing import Any

from oriel.base.clock import SECOND_US, to_us
from oriel.looks.arguments import ACTIONS, PANORAMA
from oriel.looks.audit import record_of
from oriel.looks.context import Call
from oriel.settings import Settings
from oriel.store.audit import recent_looks, spend_over_time, total_spend
from oriel.viewer.query import Query

PAGE = 40
MOST_BARS = 400


def looks(call: Call, query: Query, settings: Settings) -> dict[str, Any]:
    found = recent_looks(call.store, PAGE + 1, query.before)
    return {"items": [with_ceiling(record_of(look, settings)) for look in found[:PAGE]], "more": len(found) > PAGE}


def with_ceiling(record: dict[str, Any]) -> dict[str, Any]:
    action = {**ACTIONS, "panorama": PANORAMA}.get(record["action"])
    return {**record, "ceiling": action.ceiling if action else record["cost"]["budget"]}


def spend(call: Call, query: Query) -> dict[str, Any]:
    """Looks and tokens in each `step` seconds from `start`, a Unix time. The page picks these, as it knows the zone."""
    steps = spend_over_time(call.store, to_us(query.start), query.step * SECOND_US, MOST_BARS)
    bars = [{"bar": bar, "looks": looks, "tokens": tokens} for bar, looks, tokens in steps]
    count, tokens = total_spend(call.store)
    return {"bars": bars, "looks": count, "tokens": tokens}
