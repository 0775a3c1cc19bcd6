"""Reading a scan back from footage."""

from functools import lru_cache
from itertools import islice

from oriel.picture.payload import payload_in
from oriel.store.footage import FootageGone, packets_from
from oriel.store.store import Store
from oriel.store.timeline import Frame
from oriel.world.scan import Scan, scan
from oriel.world.state import State


def scan_at(store: Store, frame: Frame) -> Scan:
    count = frame.number - frame.keyframe + 1
    try:
        run = tuple(payload_in(packet.data) for packet in islice(packets_from(store, frame, frame.keyframe), count))
    except FileNotFoundError:
        run = ()
    if len(run) < count:
        raise FootageGone(frame, "missing")
    return _scanned(run)


@lru_cache(maxsize=4)  # A wait compares the same two again and again.
def _scanned(run: tuple[bytes, ...]) -> Scan:
    return scan(State.unpacked(run))
