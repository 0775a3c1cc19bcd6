"""What the index can say of a long stretch by look-ups and by passes over one narrow index, with few rows read."""

import json
from collections.abc import Sequence

from oriel.base.geometry import Box
from oriel.change.moment import Moment, MomentKind
from oriel.change.params import SAME_EVENT_US
from oriel.store.moments import moment_of
from oriel.store.store import Store

_TOUCHES = "(?4 IS NULL OR (x1 > ?4 AND y1 > ?5 AND x0 < ?6 AND y0 < ?7))"
# A line that the pointer passes over also comes and goes, but is no change.
_IS_NEWS = f"""(?2 != 'flash' OR EXISTS (
    SELECT 1 FROM changes WHERE changes.deck = ?1 AND at_us BETWEEN began_us - {SAME_EVENT_US} AND shown_us
    AND changes.x1 > moments.x0 AND changes.y1 > moments.y0 AND changes.x0 < moments.x1 AND changes.y0 < moments.y1
))"""
_ANYWHERE = (None, None, None, None)


def scene_starts(store: Store, deck: int, after_us: int, until_us: int) -> list[int]:
    sql = """SELECT json_group_array(began_us) FROM moments INDEXED BY moments_by_kind
        WHERE deck = ? AND kind = 'scene' AND began_us > ? AND began_us <= ?"""
    return sorted(set(json.loads(store._index.value(sql, deck, after_us, until_us))))


def heaviest_moments(
    store: Store, deck: int, kind: MomentKind, slots: Sequence[range], within: Box | None = None
) -> list[Moment]:
    """Of those that begin in each slot, the heaviest that touches a box."""
    sql = f"""SELECT * FROM moments WHERE id IN (SELECT (
            SELECT id FROM moments INDEXED BY moments_by_kind WHERE deck = ?1 AND kind = ?2 AND weight
            AND began_us >= json_extract(value, '$[0]') AND began_us < json_extract(value, '$[1]') AND {_TOUCHES}
            AND {_IS_NEWS} ORDER BY weight DESC LIMIT 1
        ) FROM json_each(?3)) ORDER BY began_us"""
    edges = json.dumps([(slot.start, slot.stop) for slot in slots])
    return [moment_of(row) for row in store._index.rows(sql, deck, kind, edges, *(within or _ANYWHERE))]


def count_passing(store: Store, deck: int, kind: MomentKind, times: range, within: Box | None, least: float = 0) -> int:
    """The moments heavier than this that came and went within a stretch."""
    sql = f"""SELECT count(*) FROM moments INDEXED BY moments_by_kind WHERE deck = ?1 AND kind = ?2
        AND began_us > ?8 AND began_us <= ?3 AND weight > ?9 AND ended_us <= ?3 AND {_TOUCHES} AND {_IS_NEWS}"""
    return int(store._index.value(sql, deck, kind, times[-1], *(within or _ANYWHERE), times[0], least))


def unchanged_around(store: Store, deck: int, at_us: int, bounds: range, within: Box | None = None) -> range:
    """From the last change by this time up to the next one, of those that touch a box."""
    unchanged = bounds
    for some in (  # A glitch is too brief to be among the changes.
        "SELECT at_us FROM changes WHERE",
        "SELECT began_us AS at_us FROM moments INDEXED BY moments_by_kind WHERE kind = 'glitch' AND weight AND",
    ):
        mine = f"{some} deck = ?1 AND {_TOUCHES}"
        sql = f"""SELECT coalesce(({mine} AND at_us BETWEEN ?2 AND ?8 ORDER BY at_us DESC LIMIT 1), ?2),
            coalesce(({mine} AND at_us > ?8 AND at_us < ?3 ORDER BY at_us LIMIT 1), ?3)"""
        values = deck, unchanged.start, unchanged.stop, *(within or _ANYWHERE), at_us
        unchanged = range(*store._index.rows(sql, *values)[0])
    return unchanged


def keyframe_within(store: Store, deck: int, times: range) -> int | None:
    """The time of a frame that needs no other to be decoded: the last by the middle of these times, or by their end."""
    sql = """SELECT key.at_us FROM frames AS shown INDEXED BY frames_by_time
        JOIN frames AS key ON key.segment = shown.segment AND key.number = shown.keyframe
        WHERE shown.segment = (
            SELECT id FROM segments WHERE deck = ?1 AND start_us <= ?2 AND bytes ORDER BY start_us DESC LIMIT 1
        ) AND shown.at_us <= ?2 ORDER BY shown.at_us DESC LIMIT 1"""
    found = (store._index.value(sql, deck, at_us) for at_us in ((times.start + times.stop) // 2, times.stop - 1))
    return next((at_us for at_us in found if at_us is not None and at_us in times), None)
