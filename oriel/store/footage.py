"""Reading frames. A frame is the very one that the index names, or an error; never a neighbour."""

import os
import threading
from collections.abc import Iterator

import av

from oriel.base.clock import stamp
from oriel.base.errors import OrielError
from oriel.base.geometry import Size
from oriel.base.memory import release_freed_memory
from oriel.base.text import quoted
from oriel.picture.bands import Banded, redrawn
from oriel.picture.planes import Picture
from oriel.store import newest
from oriel.store.codec import MOST_THREADS, Codec, Decoder, Packet
from oriel.store.originals import checksum, reading
from oriel.store.segments import frames_where
from oriel.store.store import Store
from oriel.store.timeline import Frame

WARM_DECODERS = 2  # One for each deck of a pair. Each holds some 25 MB at 1080p.
_DAMAGED = "the file is damaged"


class FootageGone(OrielError):
    """A frame that the index names is missing from its file, or damaged."""

    def __init__(self, frame: Frame, fate: str) -> None:
        super().__init__(
            f"The footage of {quoted(frame.deck.name)} at {stamp(frame.at_us)} in session {frame.deck.session} is "
            f"{fate}. Ask for another time; `oriel check` tells the user what is lost."
        )


class Footage:
    """Gives the pictures of frames, and keeps decoders warm. Safe to share between threads."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._idle: list[Decoder] = []
        self._newest: dict[tuple[int, int], Picture] = {}
        self._drawn: dict[bool, Banded] = {}
        self._lock = threading.Lock()
        # One change may wake any number of calls, and each would make a decoder or a copy of its own.
        self._readers = threading.Semaphore(WARM_DECODERS)
        # A file's decoder holds some 60 MB at 1080p, and keeps several cores busy by itself.
        self._file_decoders = threading.Semaphore(max(1, (os.cpu_count() or 1) // MOST_THREADS))

    def picture(self, frame: Frame) -> Picture:
        if Codec.from_json(frame.codec).sliced:
            with self._readers:
                return self._shared(frame) or self._decode(frame)
        with self._file_decoders:
            self.release_files(but=frame.codec)
            return self._decode(frame)

    def rendered(self, picture: Picture, size: Size) -> Picture:
        """Quicker the more it has in common with the last. A frame of the past does not displace one of now."""
        is_now = picture in self._newest.values()
        self._drawn[is_now] = drawn = redrawn(picture, size, self._drawn.get(is_now))
        return drawn

    def release_files(self, but: str | None = None) -> None:
        """Drop the warm decoders of imported files, to make room for another."""
        with self._lock:
            count = len(self._idle)
            self._idle = [decoder for decoder in self._idle if decoder.sliced or decoder.codec == but]
            dropped = len(self._idle) < count
        if dropped:
            release_freed_memory()

    def _shared(self, frame: Frame) -> Picture | None:
        """The frame if it is its deck's newest. It is copied only once."""
        if not (writer := frame.deck.writer):
            return None
        name = frame.segment, frame.at_us
        picture = self._newest.get(name) or newest.read_picture(writer.newest, *name)
        if picture:
            with self._lock:
                others = [(key, held) for key, held in self._newest.items() if key[0] != frame.segment]
                self._newest = dict([*others, (name, picture)][-WARM_DECODERS:])
        return picture

    def _decode(self, frame: Frame) -> Picture:
        decoder = self._take_decoder(frame)
        try:
            picture = decoder.picture(frame, lambda first: packets_from(self._store, frame, first))
        except FileNotFoundError:
            raise FootageGone(frame, "missing") from None
        except av.FFmpegError:
            picture = None
        if picture is None:
            raise FootageGone(frame, "damaged")
        if decoder.damaged:
            note_damage(self._store, frame)
        with self._lock:
            self._idle = [*self._idle, decoder][-WARM_DECODERS:]
        return picture

    def _take_decoder(self, frame: Frame) -> Decoder:
        with self._lock:
            fitting = [decoder for decoder in self._idle if decoder.codec == frame.codec]
            own = [decoder for decoder in fitting if decoder.deck == frame.deck.id]
            if own or (fitting and len(self._idle) == WARM_DECODERS):
                decoder = (own or fitting)[0]
                self._idle.remove(decoder)
                return decoder
        return Decoder(frame.codec)


def damage_note(near_us: int) -> str:
    return f"{_DAMAGED} near {stamp(near_us)}; pictures may be wrong or missing"


def note_damage(store: Store, frame: Frame) -> None:
    """A long cached file is not decoded beforehand, so its damage comes to light as it is read."""
    sql = """UPDATE sessions SET note = ?1 || coalesce('; ' || note, '')
        WHERE id = ?2 AND kind = 'cached' AND NOT instr(coalesce(note, ''), ?3)"""
    store._index.run(sql, damage_note(frame.at_us), frame.deck.session, _DAMAGED)


def packets_from(store: Store, frame: Frame, first: int) -> Iterator[Packet]:
    """The packets of the frame's segment from number `first` on, checked against the index."""
    batch = "number >= ? ORDER BY number LIMIT ?"
    original = Codec.from_json(frame.codec).original
    with reading(store.home / frame.path, original) as read:
        while rows := frames_where(store, frame.segment, batch, first, min(1024, max(8, frame.number - first + 1))):
            for number, at_us, keyframe, offset, size, crc in rows:
                data = read(offset, size)
                if checksum(data, in_place=bool(original)) != crc:
                    raise FootageGone(frame, "damaged")
                yield Packet(number, at_us, keyframe == number, data)
            first = rows[-1].number + 1
