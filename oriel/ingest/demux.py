"""Taking the best video track out of a container."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.sidedata.sidedata import SideDataContainer, Type
from av.stream import Disposition

from oriel.base.extras import how_to_add
from oriel.base.geometry import Size
from oriel.base.sound import can_transcribe
from oriel.ingest.original import Original, counted, ends_early, lacks_mp4_index, refusal
from oriel.picture.video import orientation_of
from oriel.store.codec import ALPHA, ALPHA_DECODERS, Codec, SideData, with_alpha
from oriel.store.packets import CUT_SHORT, DAMAGED, HIDDEN, KEY, NO_STAMP, Record
from oriel.store.sessions import NO_CODEC

_SETTINGS = (
    *("width", "height", "pix_fmt", "codec_tag", "bits_per_coded_sample", "reorder_depth"),
    *("color_range", "colorspace", "color_primaries", "color_trc"),
)
_SIDE_DATA = ("palette", "new_extradata")
_NOT_FOOTAGE = Disposition.attached_pic | Disposition.timed_thumbnails
_STATES_DURATION = ("matroska,webm", "flv")  # Others have an index, or only FFmpeg's estimate.
_PACKET_LEADS = {"mov,mp4,m4a,3gp,3g2,mj2": 0, "matroska,webm": 4}  # A block begins with its track, time and flags.
_SHORTFALL_S = 0.5
_READ_BYTES = 1 << 18


@contextmanager
def open_demuxer(original: Original) -> Iterator["Demuxer | NoPictures"]:
    with open_container(original) as container:
        moving = any(not stream.disposition & _NOT_FOOTAGE for stream in container.streams.video)
        yield (
            NoPictures()
            if container.streams.audio and not moving and can_transcribe()
            else Demuxer(original, container)
        )


def open_container(original: Original) -> InputContainer:
    original.file.seek(0)
    try:
        # With no protocol allowed, a playlist can open nothing.
        options = {"protocol_whitelist": "none"}
        return av.open(
            original.file, "r", container_options=options, metadata_errors="replace", buffer_size=_READ_BYTES
        )
    except (av.FFmpegError, OSError):
        reason = "is not a video or picture that can be read. Playlists are not followed; give the video itself"
        if lacks_mp4_index(original):
            reason = "is an MP4 or MOV with no readable index, as when it is cut off. Give a complete copy"
        raise refusal(original.path, reason) from None


class NoPictures:
    """Stands for the track of a file that has only sound."""

    codec, tick = Codec(NO_CODEC), (1, 1)
    has_other_tracks, left_out = True, ()

    def records(self) -> Iterator[Record]:
        return iter(())


class Demuxer:
    """Reads the packets of a file's video track."""

    def __init__(self, original: Original, container: InputContainer) -> None:
        self._original, self._container = original, container
        self.left_out: list[str] = []
        """The pictures, and what is in them, that are not taken."""
        self._stream = self._choose()
        self._stamped = not container.format.flags & Flags.no_timestamps.value  # type: ignore[operator]
        self._side_data: SideData = {}
        self._broke_off = ends_early(original, container.format.name)
        self._packets = self._demux()
        self.tick = self._stream.time_base.as_integer_ratio() if self._stream.time_base else (1, 25)
        self.codec = self._probe()
        self._has_alpha = self.codec.name in ALPHA_DECODERS.values()
        self.has_other_tracks = bool(container.streams.subtitles or container.streams.audio)
        self.packet_lead = None if self._has_alpha else _PACKET_LEADS.get(container.format.name)
        """How far past its position a packet begins, if the container keeps packets in one piece."""

    def records(self) -> Iterator[Record]:
        last: Record | None = None
        for packet in self._packets:
            if last:
                yield last
            last = self._record(packet)
        # Half a packet would take whole pictures down with it. MPEG-TS does not say when it gives one.
        torn = last and (last.flags & DAMAGED or (self._broke_off and self._container.format.name == "mpegts"))
        if last and not torn:
            yield last
        if self._broke_off or torn:
            yield Record(NO_STAMP, 0, CUT_SHORT, {}, memoryview(b""))

    def _choose(self) -> av.VideoStream:
        streams = [stream for stream in self._container.streams.video if not stream.disposition & _NOT_FOOTAGE]
        if not streams:
            if self._container.streams.audio:
                raise refusal(
                    self._original.path, f"has sound but no video. To import its speech, {how_to_add('speech')}"
                )
            raise refusal(self._original.path, "has no video. Give a video or a picture")
        if (others := sum(stream.frames != 1 for stream in streams) - 1) > 0:
            self.left_out.append(counted(others, "further video track"))
        if not (streams := [stream for stream in streams if stream.codec_context]):
            better = "PNG" if self._container.format.name.endswith("_pipe") else "H.264"  # As SVG and JPEG XL are.
            raise refusal(self._original.path, f"is in a codec that cannot be decoded. Convert it to {better}")
        if any(stream.disposition & Disposition.dependent for stream in streams):
            raise refusal(self._original.path, "is a picture stored as tiles. Convert it to JPEG or PNG")
        return max(streams, key=_merit)

    def _probe(self) -> Codec:
        """Decodes one picture, since only a frame tells how the container wants it turned."""
        context = self._stream.codec_context
        settings = {name: value for name in _SETTINGS if (value := getattr(context, name)) is not None}
        extradata = (context.extradata or b"").hex()
        if context.width:
            Size(context.width, context.height).checked()
        context.options = {"skip_loop_filter": "all"}
        frame = self._first_frame()
        if frame.format.is_planar and SideDataContainer(frame).get(Type.A53_CC):  # type: ignore[call-arg]
            self.left_out.append("closed captions")
        aspect = float(self._stream.sample_aspect_ratio or context.sample_aspect_ratio or 1)
        Size(max(1, round(frame.width * aspect)), frame.height).checked()
        name = context.name
        if any(key.lower() == "alpha_mode" and value == "1" for key, value in self._stream.metadata.items()):
            name = ALPHA_DECODERS.get(name, name)
        return Codec(name, extradata=extradata, settings=settings, aspect=aspect, turn=orientation_of(frame))

    def _first_frame(self) -> av.VideoFrame:
        """Packets before the first keyframe that gives a picture are of no use, and are dropped."""
        context = self._stream.codec_context
        for tried, packet in enumerate(self._packets):
            if packet.is_keyframe or not tried:
                with suppress(av.FFmpegError):
                    if frames := context.decode(_shown(packet)) or context.decode(None):
                        self._packets = chain([packet], self._packets)
                        return frames[0]
                context.flush_buffers()
        raise refusal(self._original.path, "has no picture that can be decoded. Check that it plays")

    def _demux(self) -> Iterator["av.Packet[Any]"]:
        promised_s = (self._container.duration or 0) / av.time_base
        timed = self._container.format.name in _STATES_DURATION
        ends: dict[int, int] = {}
        try:
            for packet in self._container.demux() if timed else self._container.demux(self._stream):
                if packet.size and packet.stream is self._stream:
                    yield packet
                if timed and packet.pts is not None:
                    end = packet.pts + (packet.duration or 0)
                    ends[packet.stream_index] = max(end, ends.get(packet.stream_index, end))
        except (av.FFmpegError, OSError):
            self._broke_off = True
        streams = self._container.streams
        reached_s = max((end * (streams[index].time_base or 0) for index, end in ends.items()), default=0)
        entries = self._stream.index_entries
        self._broke_off |= timed and reached_s < promised_s - _SHORTFALL_S
        self._broke_off |= len(entries) > 0 and entries[-1].pos + entries[-1].size > self._original.size

    def _record(self, packet: "av.Packet[Any]") -> Record:
        stamp = packet.dts if packet.pts is None else packet.pts
        flags = KEY * packet.is_keyframe | HIDDEN * packet.is_discard | DAMAGED * packet.is_corrupt
        side_data = {side.data_type: bytes(side).hex() for side in packet.iter_sidedata()}
        news = {
            kind: side_data[kind]
            for kind in _SIDE_DATA
            if side_data.get(kind, "") not in ("", self._side_data.get(kind))
        }
        self._side_data |= news
        data = memoryview(packet)
        if self._has_alpha:
            data = memoryview(with_alpha(bytes(packet), bytes.fromhex(side_data.get(ALPHA, ""))))
        if stamp is None or not self._stamped:
            return Record(NO_STAMP, 0, flags, news, data, packet.pos)
        return Record(stamp, packet.duration or 0, flags, news, data, packet.pos)


def _merit(stream: av.VideoStream) -> tuple[bool, int, bool]:
    """Moving before still, then the largest, then the default."""
    return stream.frames != 1, stream.width * stream.height, bool(stream.disposition & Disposition.default)


def _shown(packet: "av.Packet[Any]") -> "av.Packet[Any]":
    """A copy without the flag by which an edit list hides its picture."""
    copy = av.Packet(packet.size)
    copy.update(bytes(packet))
    copy.is_keyframe = packet.is_keyframe
    for side in packet.iter_sidedata():
        copy.set_sidedata(side)
    return copy
