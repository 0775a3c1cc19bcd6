"""What the page shows of the audit log."""

from typing import Any

from oriel.base.clock import SECOND_US, to_us
from oriel.looks.arguments import ACTIONS, PANORAMA
from oriel.looks.audit import record_of
from oriel.looks.context import Call
from oriel.settings import Settings
from oriel.store.audit import find_look, total_spend
from oriel.viewer.query import Query

PAGE = 40
MOST_BARS = 400


def looks(call: Call, query: Query, settings: Settings) -> dict[str, Any]:
    sql = "SELECT id FROM looks WHERE id < ? ORDER BY id DESC LIMIT ?"
    ids = [row["id"] for row in call.store.audit.rows(sql, query.before or 2**62, PAGE + 1)]
    records = [with_ceiling(record_of(find_look(call.store, look_id), settings)) for look_id in ids[:PAGE]]
    return {"items": records, "more": len(ids) > PAGE}


def with_ceiling(record: dict[str, Any]) -> dict[str, Any]:
    action = {**ACTIONS, "panorama": PANORAMA}.get(record["action"])
    return {**record, "ceiling": action.ceiling if action else record["cost"]["budget"]}


def spend(call: Call, query: Query) -> dict[str, Any]:
    """Looks and tokens in each `step` seconds from `start`, a Unix time. The page picks these, as it knows the zone."""
    bars = call.store.audit.rows(
        """SELECT (asked_us - ?1) / ?2 AS bar, count(*) AS looks, sum(tokens) AS tokens FROM looks
        WHERE asked_us >= ?1 AND bar < ?3 GROUP BY bar""",
        *(to_us(query.start), query.step * SECOND_US, MOST_BARS),
    )
    count, tokens = total_spend(call.store)
    return {"bars": [dict(row) for row in bars], "looks": count, "tokens": tokens}
