"""What a deck's index says about time: which frame was showing, and where footage is lacking."""

from dataclasses import dataclass, replace
from itertools import pairwise

from oriel.store import newest
from oriel.store.sessions import Deck
from oriel.store.store import Store


@dataclass(frozen=True)
class Frame:
    """A frame's place in time and in its segment."""

    deck: Deck
    at_us: int
    """When it began."""
    segment: int
    number: int
    keyframe: int
    segment_end_us: int
    path: str
    codec: str
    source: str
    fallback: bool


def frame_at(store: Store, deck: Deck, at_us: int) -> Frame | None:
    """The last frame that began at or before this time, or None if the deck's footage starts later."""
    row = store._index.row(
        """SELECT at_us, segment, number, keyframe, end_us, path, codec, source, fallback
        FROM segments JOIN frames INDEXED BY frames_by_time ON segment = segments.id
        WHERE segments.id = (
            SELECT id FROM segments WHERE deck = ?1 AND start_us <= ?2 AND bytes ORDER BY start_us DESC LIMIT 1
        ) AND at_us <= ?2 ORDER BY at_us DESC LIMIT 1""",
        deck.id,
        at_us,
    )
    return Frame(deck, *row) if row and row["at_us"] >= deck.horizon_us else None


def deck_from(store: Store, deck: Deck, horizon_us: int) -> Deck:
    """The deck without the frames that had gone by this time."""
    if deck.horizon_us and horizon_us <= deck.horizon_us:
        return deck
    showing = frame_at(store, deck, horizon_us)
    if showing and seen_us(showing) >= horizon_us:
        return replace(deck, start_us=showing.at_us, horizon_us=showing.at_us, sight_us=horizon_us)
    sql = "SELECT min(start_us) FROM segments WHERE deck = ? AND start_us > ?"
    return replace(
        deck, start_us=store._index.value(sql, deck.id, horizon_us), horizon_us=horizon_us, sight_us=horizon_us
    )


def newest_frame(store: Store, deck: Deck) -> Frame | None:
    return frame_at(store, deck, 2**62)


def next_frame_us(store: Store, frame: Frame) -> int | None:
    """When the deck's next frame begins, which may be after a gap."""
    sql = """SELECT coalesce(
        (SELECT min(at_us) FROM frames INDEXED BY frames_by_time WHERE segment = ?1 AND at_us > ?3),
        (SELECT min(start_us) FROM segments WHERE deck = ?2 AND start_us > ?3 AND bytes))"""
    next_us: int | None = store._index.value(sql, frame.segment, frame.deck.id, frame.at_us)
    return next_us


def frame_times(store: Store, first: Frame, until_us: int) -> dict[int, int]:
    """By number, the times of this frame and of those that follow it in its segment until then."""
    sql = "SELECT number, at_us FROM frames WHERE segment = ? AND at_us BETWEEN ? AND ?"
    return {row["number"]: row["at_us"] for row in store._index.rows(sql, first.segment, first.at_us, until_us)}


def frames_of_each_size(store: Store, deck: Deck, start_us: int, end_us: int) -> list[Frame]:
    """Frames that have between them every size in a stretch. It changes with segments, or with a file's moments."""
    sql = """SELECT start_us FROM segments WHERE deck = ?1 AND start_us BETWEEN ?2 AND ?3
        UNION SELECT min(shown_us) FROM moments WHERE deck = ?1 AND began_us BETWEEN ?2 AND ?3
            AND shown_us <= ?3 GROUP BY width, height
        UNION SELECT ?2"""
    rows = store._index.rows(sql, deck.id, start_us, end_us - 1)
    return [frame for (at_us,) in rows if (frame := frame_at(store, deck, at_us))]


def footage_end_us(store: Store, deck: int) -> int | None:
    """None if the deck has no footage."""
    end_us: int | None = store._index.value("SELECT max(end_us) FROM segments WHERE deck = ?", deck)
    return end_us


def seen_us(frame: Frame) -> int:
    """When a deck's newest frame was last known to be current."""
    writer = frame.deck.writer
    confirmed_us = newest.read_seen(writer.newest, frame.segment, frame.at_us) if writer else None
    return max(frame.segment_end_us, confirmed_us or 0)


def segment_spans(store: Store, deck: Deck, start_us: int, end_us: int) -> list[tuple[int, int]]:
    """The start and end of each segment that touches this stretch."""
    return [
        (left, right)
        for left, right in _spans_around(store, deck, start_us, end_us)
        if left < end_us and right >= start_us
    ]


def gaps(store: Store, deck: Deck, start_us: int, end_us: int) -> list[tuple[int, int]]:
    """The breaks between segments that touch this stretch, each in full."""
    breaks = ((before[1], after[0]) for before, after in pairwise(_spans_around(store, deck, start_us, end_us)))
    return [(left, right) for left, right in breaks if left < right and left < end_us and right > start_us]


def _spans_around(store: Store, deck: Deck, start_us: int, end_us: int) -> list[tuple[int, int]]:
    sql = """SELECT start_us, end_us FROM segments WHERE deck = ?1
        AND start_us >= coalesce((SELECT max(start_us) FROM segments WHERE deck = ?1 AND start_us <= ?2), 0)
        AND start_us <= coalesce((SELECT min(start_us) FROM segments WHERE deck = ?1 AND start_us > ?3), ?3)
        ORDER BY start_us"""
    return [(left, right) for left, right in store._index.rows(sql, deck.id, start_us, end_us)]


def note_dropped(store: Store, deck: int, at_us: int, frames: int) -> None:
    """`at_us` is the time of the first frame that was stored after them."""
    store._index.insert("drops", deck=deck, at_us=at_us, frames=frames)


def dropped_frames(store: Store, deck: Deck, start_us: int, end_us: int) -> int:
    sql = "SELECT total(frames) FROM drops WHERE deck = ? AND at_us BETWEEN ? AND ?"
    return int(store._index.value(sql, deck.id, start_us, end_us))


def fell_back(store: Store, deck: Deck, start_us: int, end_us: int) -> bool:
    sql = """SELECT 1 FROM segments WHERE deck = ?1 AND fallback AND start_us BETWEEN
        coalesce((SELECT max(start_us) FROM segments WHERE deck = ?1 AND start_us <= ?2), 0) AND ?3"""
    return bool(store._index.value(sql, deck.id, start_us, end_us))
