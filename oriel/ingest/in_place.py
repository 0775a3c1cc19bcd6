"""Finding where a file's packets lie in it, so that it need not be copied."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from oriel.base.credentials import redacted
from oriel.ingest.demux import Demuxer, open_demuxer
from oriel.ingest.original import Original, reopened
from oriel.store.originals import InPlace, OriginalGone, checksum, in_place_of
from oriel.store.packets import Entry, Header, PacketFile, gathered, read_header, read_packets

COMPARED_PACKETS = 48
COMPARED_EVERY = 64


class NotInPlace(Exception):
    """The container does not hold its packets as the decoder takes them."""


def in_place_key(path: Path, identity: str) -> str:
    """Stands for the fingerprint of a file that is read in place, whose content is never hashed."""
    return hashlib.sha256(f"{identity}:{path}".encode(errors="backslashreplace")).hexdigest()


def located(
    original: Original, demuxer: Demuxer, path: Path, header: Header, progress: Callable[[float], None]
) -> PacketFile | None:
    """The packet file that would refer to the original; None if it cannot. Nothing is written."""
    where = str(original.path)
    if demuxer.packet_lead is None or redacted(where) != where:
        return None
    codec = replace(demuxer.codec, original=InPlace(where, original.identity))
    try:
        packets = gathered(path, replace(header, codec=codec.to_json()), _entries(original, demuxer, progress))
    except NotInPlace:
        return None
    original.check_unchanged()
    return packets


def packets_of(path: Path) -> PacketFile:
    """Read a packet file. One that refers to an original has no records, so they are found there again."""
    header = read_header(path)
    if not (in_place := in_place_of(header.codec)):
        return read_packets(path)
    with reopened(in_place) as original, open_demuxer(original) as demuxer:
        if isinstance(demuxer, Demuxer) and (found := located(original, demuxer, path, header, lambda _: None)):
            return found
    raise OriginalGone(original.path)


def _entries(original: Original, demuxer: Demuxer, progress: Callable[[float], None]) -> Iterator[Entry]:
    """What a container does to packets, such as stripping their headers, it does to a whole track. So a few tell."""
    lead = demuxer.packet_lead or 0
    for number, (stamp, duration, flags, side_data, data, position) in enumerate(demuxer.records()):
        offset = (position or 0) + lead
        if data and position is None:
            raise NotInPlace
        if number < COMPARED_PACKETS or not number % COMPARED_EVERY:
            if original.bytes_at(offset, len(data)) != bytes(data):
                raise NotInPlace
            progress(offset / original.size)
        yield (stamp, duration, offset, len(data), checksum(data, in_place=True), flags), side_data
