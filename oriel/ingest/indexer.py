"""Finding a file's moments: all of them as it is imported, or in a skimmed file those of a window when asked."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import av

from oriel.base.clock import SECOND_US
from oriel.change.detector import SAMPLE_US, ChangeDetector
from oriel.change.moment import Detections
from oriel.picture.planes import Picture
from oriel.store import locks
from oriel.store.codec import Codec, Decoder
from oriel.store.footage import note_damage, packets_from
from oriel.store.moments import MomentWriter
from oriel.store.sessions import Deck
from oriel.store.store import Store
from oriel.store.timeline import frame_at

MARGIN_US = 3 * SECOND_US  # The tracker must see what was there before a thing came, and see it go.
PICTURES_AHEAD = 3
Timed = tuple[av.VideoFrame, int]


def detections_in(frames: Iterable[Timed], codec: Codec, end_us: Callable[[], int]) -> Iterator[Detections]:
    tracker = ChangeDetector(exact=False)
    for picture, at_us in _ahead((codec.picture(frame), at_us) for frame, at_us in _sampled(frames)):
        picture.size.checked()
        yield tracker.see(picture, at_us)
    yield tracker.finish(end_us())


def unwatched(store: Store, deck: Deck, start_us: int, end_us: int) -> list[tuple[int, int]]:
    """The stretches that must be watched before this window's moments are known."""
    sql = """SELECT max(start_us, ?2), min(end_us, ?3) FROM unwatched
        WHERE deck = ?1 AND start_us < ?3 AND end_us > ?2 ORDER BY start_us"""
    return [(left, right) for left, right in store.index.rows(sql, deck.id, start_us - MARGIN_US, end_us + 1)]


def detect_window(store: Store, deck: Deck, start_us: int, end_us: int) -> None:
    with locks.hold(store.lock_path(f"watch-{deck.session}")):
        for left, right in unwatched(store, deck, start_us, end_us):
            _watch(store, deck, left, right)
            with store.index.transaction():
                sql = "DELETE FROM unwatched WHERE deck = ?1 AND start_us <= ?2 AND end_us > ?2 RETURNING *"
                _, first_us, last_us = store.index.rows(sql, deck.id, left)[0]
                rest = [(deck.id, *span) for span in ((first_us, left), (right, last_us)) if span[0] < span[1]]
                store.index.run_many("INSERT INTO unwatched VALUES (?, ?, ?)", rest)


def _watch(store: Store, deck: Deck, start_us: int, end_us: int) -> None:
    first = frame_at(store, deck, max(0, start_us - MARGIN_US))
    if not first:
        return
    until_us = min(end_us + MARGIN_US, deck.end_us)
    sql = "SELECT number, at_us FROM frames WHERE segment = ? AND at_us BETWEEN ? AND ?"
    times = {row["number"]: row["at_us"] for row in store.index.rows(sql, first.segment, first.at_us, until_us)}
    decoder = Decoder(first.codec)
    frames = decoder.frames(first, partial(packets_from, store, first), reach=max(times) - first.number + 24)
    timed = ((frame, times[frame.pts]) for frame in frames if frame.pts in times)
    # An attempt that was cut off may have left some.
    sql = "DELETE FROM moments WHERE deck = ? AND began_us >= ? AND began_us < ? AND kind != 'scene'"
    store.index.run(sql, deck.id, start_us, end_us)
    writer = MomentWriter(store, deck.id)
    for detections in detections_in(timed, Codec.from_json(first.codec), lambda: until_us):
        writer.keep(_begun_between(detections, start_us, end_us))
    if decoder.damaged:
        note_damage(store, first)


def _begun_between(detections: Detections, start_us: int, end_us: int) -> Detections:
    """The rest is a neighbouring stretch's to report, but for the scene in which this one opens."""
    return replace(
        detections,
        changes=[change for change in detections.changes if start_us <= change.at_us < end_us],
        moments=[
            moment
            for moment in detections.moments
            if moment.began_us < end_us and (moment.began_us >= start_us or moment.kind == "scene")
        ],
    )


def _ahead(pictures: Iterator[tuple[Picture, int]]) -> Iterator[tuple[Picture, int]]:
    """Decoding goes on in another thread while the tracker works."""
    with ThreadPoolExecutor(1, "oriel decode") as pool:
        coming = deque(pool.submit(next, pictures, None) for _ in range(PICTURES_AHEAD))
        while ready := coming.popleft().result():
            coming.append(pool.submit(next, pictures, None))
            yield ready


def _sampled(frames: Iterable[Timed]) -> Iterator[Timed]:
    """Leaves out what the tracker would skip, before it is turned, scaled or tone-mapped for nothing."""
    skipped: Timed | None = None
    due_us = 0
    for frame, at_us in frames:
        if skipped and at_us - skipped[1] >= SAMPLE_US:
            yield skipped
        skipped = None
        if at_us >= due_us:
            due_us = at_us + SAMPLE_US
            yield frame, at_us
        else:
            skipped = frame, at_us
    if skipped:
        yield skipped
