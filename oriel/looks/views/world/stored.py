"""What the store has of a world: its scans, and the short code of each kind of block."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import count, islice, product
from string import ascii_lowercase

from oriel.picture.payload import payload_in
from oriel.store.block_codes import add_codes, find_codes
from oriel.store.footage import FootageGone, packets_from
from oriel.store.store import Store
from oriel.store.timeline import Frame
from oriel.world.blocks import UNLOADED, Block
from oriel.world.scan import FAR, Scan, scan
from oriel.world.state import State

FIXED = {FAR: "far", UNLOADED: "?"}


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


def codes_of(store: Store, kinds: Sequence[Block]) -> list[str]:
    """A code never changes its meaning in a store.

    It is given out when an answer first sees its kind. Given out when pushed, it would tell of hidden blocks.
    """
    names = {kind: json.dumps(kind.name) for kind in kinds if kind not in FIXED}  # A name need not be valid UTF-8.
    known = find_codes(store, names.values())
    if not known.keys() >= {*names.values()}:
        known = add_codes(store, partial(_new_codes, names))
    return [FIXED.get(kind) or known[names[kind]] for kind in kinds]


def _new_codes(names: Mapping[Block, str], known: Mapping[str, str]) -> dict[str, str]:
    taken, spare, new = {*known.values(), *FIXED.values()}, _all_codes(), dict[str, str]()
    for kind, name in names.items():
        if name not in known and name not in new:
            free = (code for codes in (_abbreviations(kind.name), spare) for code in codes if code not in taken)
            new[name] = next(free)
            taken.add(new[name])
    return new


def _abbreviations(name: str) -> Iterator[str]:
    words = re.findall(r"[a-z]+", name.rpartition(":")[2].lower())[-2:]
    letters = "".join(words)
    return (letters[0] + second for second in "".join(reversed([letters[1:], *words[1:]])))


def _all_codes() -> Iterator[str]:
    return ("".join(letters) for length in count(2) for letters in product(ascii_lowercase, repeat=length))
