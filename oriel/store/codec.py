"""Decoding a segment's packets directly, since seeking through a container is slow and, in some formats, wrong."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any, NamedTuple, cast

import av
from av.packet import PacketSideData, packet_sidedata_type_from_literal

from oriel.base.memory import release_freed_memory
from oriel.picture.planes import Picture
from oriel.picture.video import Orientation, picture_of
from oriel.store.originals import InPlace, in_place_of
from oriel.store.patches import Patched, is_patch
from oriel.store.timeline import Frame

SideData = dict[str, str]
"""What a container hands a decoder beside a packet, such as a palette: hex, by FFmpeg's name for it."""
MOST_THREADS = 4  # Each frame thread holds a picture and its tables.
WARM_AREA = 2560 * 1440  # A file's decoder holds a dozen pictures: past this size, too much to keep.
LATEST_PACKETS = 64  # No picture comes out this many packets after its own went in.
_RESET_BY_FLUSH = ("h264", "hevc", "vp8", "vp9")
ALPHA = "matroska_block_additional"
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
"""WebM keeps opacity beside each packet, and only these read it. Such packets are stored as `with_alpha` gives them."""


def with_alpha(data: bytes, alpha: bytes) -> bytes:
    return len(alpha).to_bytes(4, "little") + alpha + data


@dataclass(frozen=True)
class Codec:
    """What a decoder needs in order to read a segment."""

    name: str
    sliced: bool = False
    """Recorded by Oriel: each packet gives its picture at once, and is a patch or has a slice for each thread."""
    extradata: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    """Attributes of the decoder that the container gave."""
    aspect: float = 1
    turn: tuple[bool, bool, bool] = (False, False, False)
    side_data: dict[str, SideData] = field(default_factory=dict)
    """By packet number. Each holds until it is replaced."""
    original: InPlace | None = None
    """Where the packets are, if they were not copied."""
    still: bool = False
    """A still or its pages, which may be far larger than a video's frames."""

    @staticmethod
    @lru_cache(maxsize=8)
    def from_json(text: str) -> "Codec":
        return Codec(**json.loads(text) | {"original": in_place_of(text)})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def open(self, most_threads: int) -> av.VideoCodecContext:
        context = cast(av.VideoCodecContext, av.CodecContext.create(self.name, "r"))
        context.extradata = bytes.fromhex(self.extradata) or None
        for name, value in self.settings.items():
            setattr(context, name, value)
        context.thread_type = "SLICE" if self.sliced else "AUTO"
        # A frame thread spends part of its time waiting for another, so one more than the cores keeps them busy.
        context.thread_count = 1 if self.still else min(most_threads, (os.cpu_count() or 1) + (not self.sliced))
        return context

    def packet(self, number: int, data: bytes, *, key: bool, first: bool) -> "av.Packet[Any]":
        """`first` says that decoding starts here."""
        side_data = self._side_data_at(number, first)
        if self.name in ALPHA_DECODERS.values():
            end = 4 + int.from_bytes(data[:4], "little")
            data, alpha = data[end:], data[4:end]
            side_data = side_data | {ALPHA: alpha.hex()} if alpha else side_data
        packet = av.Packet(len(data))  # Allocated by FFmpeg, with the padding that its decoders read into.
        packet.update(data)
        packet.pts = packet.dts = number  # Names the picture that comes of it.
        packet.is_keyframe = key
        for kind, content in side_data.items():
            side = PacketSideData(packet_sidedata_type_from_literal(kind), len(content) // 2)  # type: ignore[call-arg, arg-type]
            side.update(bytes.fromhex(content))
            packet.set_sidedata(side)
        return packet

    def picture(self, frame: av.VideoFrame) -> Picture:
        return picture_of(frame, self.aspect, Orientation(*self.turn))

    def _side_data_at(self, number: int, first: bool) -> SideData:
        if not first:
            return self.side_data.get(str(number), {})
        earlier = [side for at, side in self.side_data.items() if int(at) <= number]
        if self.extradata and self.name in ("h264", "hevc"):  # A warm decoder may have seen later parameters.
            earlier.insert(0, {"new_extradata": self.extradata})
        return {kind: content for side in earlier for kind, content in side.items()}


class Packet(NamedTuple):
    """A packet on its way to a decoder."""

    number: int
    at_us: int | None
    key: bool
    data: bytes


Packets = Callable[[int], Iterable[Packet]]


def _one_picture(packets: Packets, first: int) -> Iterator[Packet]:
    """A keyframe needs no later picture, which threads and reordering would wait for. It may have a second field."""
    return takewhile(lambda packet: packet.number == first or packet.at_us is None, packets(first))


class Decoder:
    """Remembers where it is, so the same or a later frame of the same run costs only the packets between."""

    def __init__(self, codec: str) -> None:
        self.codec = codec
        self._codec = Codec.from_json(codec)
        self.sliced = self._codec.sliced
        self._context: av.VideoCodecContext | None = None
        self._last: tuple[Frame, Picture] | None = None
        self._next: int | None = None
        """The number of the packet that the context expects, if it can go on."""
        self._ahead: list[av.VideoFrame] = []
        self._patched: Patched | None = None
        self.damaged = False
        """Whether anything that led to the last picture would not decode cleanly."""

    @property
    def deck(self) -> int | None:
        return self._last[0].deck.id if self._last else None

    def picture(self, frame: Frame, packets: Packets) -> Picture | None:
        if self._last and (self._last[0].segment, self._last[0].number) == (frame.segment, frame.number):
            return self._last[1]
        if frame.number == frame.keyframe and not self.sliced and not self._leads_to(frame):
            packets = partial(_one_picture, packets)
        decoded = next((found for found in self.frames(frame, packets) if found.pts == frame.number), None)
        if decoded is None:
            return None
        if not self.sliced and decoded.width * decoded.height > WARM_AREA:
            self._context, self._next, self._ahead = None, None, []
            release_freed_memory()
        self._last = frame, self._codec.picture(decoded)
        return self._last[1]

    def frames(self, frame: Frame, packets: Packets, reach: int = LATEST_PACKETS) -> Iterator[av.VideoFrame]:
        """In the order shown, from `frame` or before it, for `reach` packets more. Each `pts` is a packet number."""
        fresh = not self._leads_to(frame)
        if fresh:
            self._restart(frame.keyframe)
        self._last = None
        context, first = self._context, self._next
        assert context and first is not None
        yield from self._hand_over()
        for number, at_us, key, data in packets(first):
            if number > frame.number + reach:
                return
            self._next = number + 1
            if self._patched and is_patch(data):
                self._patched.add(data)
                if number >= frame.number:
                    patched = self._patched.frame()
                    patched.pts = number
                    yield patched
                continue
            # Only in H.264 does "not a reference" hold for all later pictures; HEVC's higher layers may use one.
            passed = self._codec.name == "h264" and at_us is not None and at_us < frame.at_us
            context.skip_frame = "NONREF" if passed else "DEFAULT"
            self._feed(context, self._codec.packet(number, data, key=key, first=fresh and number == first))
            yield from self._hand_over()
        self._next = None
        self._feed(context, None)
        yield from self._hand_over()

    def _leads_to(self, frame: Frame) -> bool:
        if not self._last or self._next is None:
            return False
        last = self._last[0]
        return last.segment == frame.segment and last.at_us < frame.at_us and frame.keyframe < self._next

    def _restart(self, keyframe: int) -> None:
        self._last, self._next, self._ahead = None, keyframe, []
        self._patched = None
        self.damaged = False
        if self._context and self._codec.name in _RESET_BY_FLUSH:
            self._context.flush_buffers()
        else:  # A flush leaves some decoders with a later palette or canvas.
            self._context = self._codec.open(MOST_THREADS)

    def _feed(self, context: av.VideoCodecContext, packet: "av.Packet[Any] | None") -> None:
        try:
            self._ahead += context.decode(packet)
        except av.FFmpegError:
            if self.sliced:  # A file may have come with damage, which its session's note tells of.
                raise
            self.damaged = True

    def _hand_over(self) -> Iterator[av.VideoFrame]:
        while self._ahead:
            self.damaged |= self._ahead[0].is_corrupt
            if self.sliced:
                self._patched = Patched(self._ahead[0])
            yield self._ahead.pop(0)
