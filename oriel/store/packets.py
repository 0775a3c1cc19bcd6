"""The packet file: one track's packets as they were, with all that is needed to index them again.

It is `MAGIC`, the length of a JSON header, the header, and then records: `_RECORD`, side data as JSON, the packet.
One whose codec names an original has no records. It has its final name only once its import has succeeded.
"""

import json
import os
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from oriel.base.errors import SetupError
from oriel.store.codec import Codec, SideData
from oriel.store.files import private_file
from oriel.store.originals import reading
from oriel.store.sessions import SessionKind

FINISHED, UNFINISHED = "video.packets", "video.partial"
MAGIC = b"Oriel packets 1\n"
NO_STAMP = -(2**63)
KEY, HIDDEN, DAMAGED, CUT_SHORT = 1, 2, 4, 8
"""A record's flags. `CUT_SHORT` is on an empty last record, if the original ended before its time."""

_LENGTH = struct.Struct("<I")
_RECORD = struct.Struct("<qqIIIB")  # stamp, duration, size of the packet, its CRC-32, size of the side data, flags
_ROW = np.dtype([("stamp", "i8"), ("duration", "i8"), ("offset", "i8"), ("size", "u4"), ("crc", "u4"), ("flags", "u1")])
_LONGEST_KIND = len("imported")
_CACHED_BYTES = 1 << 26
Entry = tuple[tuple[int, ...], SideData]


@dataclass(frozen=True)
class Header:
    """What a packet file says of its session and its track."""

    session: int
    name: str
    kind: SessionKind
    started_us: int
    fingerprint: str
    codec: str
    tick: tuple[int, int]
    """The unit of stamps and durations, as a fraction of a second."""

    def encoded(self) -> bytes:
        """Of one length for every kind, so that the kind can be changed in place."""
        text = json.dumps(asdict(self)).encode() + b" " * (_LONGEST_KIND - len(self.kind))
        return MAGIC + _LENGTH.pack(len(text)) + text


class Record(NamedTuple):
    """One packet, as it is written."""

    stamp: int
    duration: int
    flags: int
    side_data: SideData
    data: memoryview
    position: int | None = None
    """Where the container says that it lies."""


@dataclass(frozen=True)
class PacketFile:
    """A packet file, with a table of where its packets lie."""

    path: Path
    header: Header
    codec: Codec
    table: NDArray[np.void]
    """A `_ROW` for each packet."""
    cut_short: bool

    def contents(self, first: int = 0, end: int | None = None) -> Iterator[tuple[int, int, bytes]]:
        """The number, flags and bytes of each packet in a range."""
        with reading(self.path, self.codec.original) as read:
            for number, row in enumerate(self.table[first:end], first):
                _, _, offset, size, _, flags = row.item()
                yield number, flags, read(offset, size)


def is_import(folder: Path) -> bool:
    """Whether a session's folder holds a finished import."""
    return (folder / FINISHED).is_file()


def write_packets(path: Path, header: Header, records: Iterable[Record]) -> PacketFile:
    with private_file(path, "xb") as raw, open(raw.fileno(), "wb", 1 << 20, closefd=False) as file:
        file.write(header.encoded())
        return gathered(path, header, _written(file, records))


def read_packets(path: Path) -> PacketFile:
    """Reads the records' heads only, up to the last whole one."""
    header = read_header(path)
    return gathered(path, header, _found(path, len(header.encoded())))


def change_kind(path: Path, kind: SessionKind) -> None:
    header = replace(read_header(path), kind=kind)
    with path.open("r+b", buffering=0) as file:
        file.write(header.encoded())
        os.fsync(file.fileno())


def read_header(path: Path) -> Header:
    with path.open("rb") as file:
        try:
            if file.read(len(MAGIC)) != MAGIC:
                raise ValueError
            return Header(**json.loads(file.read(*_LENGTH.unpack(file.read(_LENGTH.size)))))
        except (ValueError, TypeError, struct.error):
            raise SetupError(f"{path} is damaged. Import its original again.") from None


def gathered(path: Path, header: Header, entries: Iterable[Entry]) -> PacketFile:
    side_data: dict[str, SideData] = {}

    def rows() -> Iterator[tuple[int, ...]]:
        for number, (row, side) in enumerate(entries):
            if side:
                side_data[str(number)] = side
            yield row

    table = np.fromiter(rows(), _ROW)
    cut_short = bool(len(table) and table["flags"][-1] & CUT_SHORT)
    codec = replace(Codec.from_json(header.codec), side_data=side_data)
    return PacketFile(path, header, codec, table[:-1] if cut_short else table, cut_short)


def _written(file: BinaryIO, records: Iterable[Record]) -> Iterator[Entry]:
    offset = released = file.tell()
    for stamp, duration, flags, side_data, data, _ in records:
        side, crc = json.dumps(side_data).encode() if side_data else b"", zlib.crc32(data)
        offset += file.write(_RECORD.pack(stamp, duration, len(data), crc, len(side), flags) + side)
        yield (stamp, duration, offset, len(data), crc, flags), side_data
        offset += file.write(data)
        if sys.platform == "linux" and offset - released > _CACHED_BYTES:
            # Starts the disk writing, and reuses these pages for the next ones instead of evicting the user's.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            released = offset


def _found(path: Path, offset: int) -> Iterator[Entry]:
    end = path.stat().st_size
    with path.open("rb", buffering=0) as file:
        while offset < end:
            file.seek(offset)
            try:
                stamp, duration, size, crc, side_size, flags = _RECORD.unpack(file.read(_RECORD.size))
                offset += _RECORD.size + side_size + size
                if offset > end or not size:
                    raise ValueError
                side_data = json.loads(file.read(side_size)) if side_size else {}
            except (ValueError, struct.error):
                yield (NO_STAMP, 0, 0, 0, 0, CUT_SHORT), {}
                return
            yield (stamp, duration, offset - size, size, crc, flags), side_data
