"""All of a file but its pictures: every subtitle track and sound track, and word of whatever cannot be taken.

Subtitles are lines at once. Sound is large, so it stays in the original for as long as nobody wants it or nothing can
transcribe it. Times count from the first picture.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from oriel.base.clock import SECOND_US, to_us
from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.base.sound import can_transcribe, duration_us
from oriel.ingest.cues import SubtitleTrack
from oriel.ingest.demux import Demuxer, NoPictures, open_container
from oriel.ingest.original import Original, check_room, counted, opened, reopened
from oriel.ingest.sidecars import LEAD, MayRead, index_subtitles, take_sidecars
from oriel.ingest.sound_files import ChannelFiles, SoundTrack
from oriel.store import locks
from oriel.store.audit import removals_of
from oriel.store.events import log_events, without_credentials
from oriel.store.files import private_file
from oriel.store.maintenance.salvage import discard_folder
from oriel.store.omissions import set_left_out
from oriel.store.originals import in_place_of
from oriel.store.packets import FINISHED, HIDDEN, NO_STAMP, PacketFile, read_header, read_packets
from oriel.store.segments import Segment, find_segment, segments_of
from oriel.store.sessions import Deck
from oriel.store.store import Store
from oriel.store.transcripts import (
    DEFERRED,
    SOUND_SUFFIX,
    SUFFIX,
    add_pending_sound,
    append,
    blank_sound,
    channel_paths,
    drop_pending_sound,
    entry_of,
    facts_of,
    sound_size,
    transcript_path,
    words_of,
)

SLIGHT_US = SECOND_US // 2  # Containers often start their tracks this far apart.
FEW_PACKETS = 5  # A stream that was cut begins and ends with broken ones.
_ORIGINAL = "original"
"""The fact of a copied file's path and size."""
_NO_EXTRA = "sound (imported without the speech extra)"


def take_tracks(store: Store, original: Original, demuxer: Demuxer | NoPictures, packets: PacketFile) -> None:
    """Of a file that is being imported."""
    session, transcript = packets.header.session, packets.path.with_name(FINISHED).with_suffix(SUFFIX)
    set_left_out(store, session, "pictures", ", ".join(demuxer.left_out) or None)
    if not demuxer.has_other_tracks:
        return
    with open_container(original) as container:
        zero_us = _zero_us(packets, container)
        lead_us = zero_us - (container.start_time or 0)
        _take_subtitles(store, session, container, zero_us)
        append(transcript, [{LEAD: lead_us if lead_us > SLIGHT_US else 0, DEFERRED: None}])
        if not container.streams.audio:
            return
    if packets.codec.original or not can_transcribe():
        _defer_sound(store, session, original, zero_us)
    else:
        append(transcript, [{"end_us": _take_sound(store, session, original, zero_us)}])


def take_the_rest(store: Store, original: Original, session: int, may_read: MayRead) -> None:
    """Of a file that is a session already, and may have moved since."""
    take_sidecars(store, session, original.path, may_read)
    for segment in segments_of(store, session):
        if (zero_us := _zero_of_untaken_sound(segment, original)) is not None:
            _defer_sound(store, session, original, zero_us)
            add_pending_sound(store, segment.deck, 0)
            _fetch_sound(store, session, lambda share: None)


def sound_is_deferred(store: Store, session: int) -> bool:
    """And can be transcribed now."""
    return can_transcribe() and facts_of(_transcript(store, session)).get(DEFERRED) is not None


def fetch_sound(store: Store, deck: Deck, progress: Callable[[float], None] = lambda share: None) -> None:
    """Take a deferred sound out of its original. That must come before it is transcribed."""
    _fetch_sound(store, deck.session, progress)


def _fetch_sound(store: Store, session: int, progress: Callable[[float], None]) -> None:
    with locks.hold(store.detection_lock(session)):
        if not sound_is_deferred(store, session):
            return
        segment = segments_of(store, session)[0]
        transcript = transcript_path(segment)
        with _original_of(segment) as original:
            if not original:
                set_left_out(store, session, "sound", "sound (the file has moved or changed; import it again)")
                drop_pending_sound(store, segment.deck)
                return
            _take_sound(store, session, original, facts_of(transcript)[DEFERRED], progress)
            original.check_unchanged()
        with locks.hold(store.maintenance_lock()):
            if not find_segment(store, segment.id):  # It was forgotten or rolled over meanwhile.
                discard_folder(store, session)
                return
            for removal in removals_of(store, session):
                blank_sound(segment, removal)
            append(transcript, [{DEFERRED: None}])
            add_pending_sound(store, segment.deck, sound_size(segment.path))


def sound_length_us(packets: PacketFile) -> int:
    return int(facts_of(packets.path.with_suffix(SUFFIX)).get("end_us", 0))


def index_words(store: Store, deck: int, packets: PacketFile) -> None:
    transcript = packets.path.with_suffix(SUFFIX)
    index_subtitles(store, deck, transcript)
    log_events(store, [one for one in words_of(transcript, deck) if one.kind != "subtitle"])
    if facts_of(transcript).get(DEFERRED) is not None:
        add_pending_sound(store, deck, 0)
    elif channel_paths(packets.path):
        add_pending_sound(store, deck, sound_size(packets.path))


def _transcript(store: Store, session: int) -> Path:
    return (store.session_folder(session) / FINISHED).with_suffix(SUFFIX)


def _take_subtitles(store: Store, session: int, container: InputContainer, zero_us: int) -> None:
    streams = container.streams.subtitles
    texts = [stream for stream in streams if stream.codec_context and stream.codec_context.codec.text_sub]
    tracks = {stream.index: SubtitleTrack(stream, zero_us) for stream in texts}
    broken = _demux(container, tracks).total()
    lines = [line for track in tracks.values() for line in without_credentials(track.lines())]
    append(_transcript(store, session), [*map(entry_of, lines)])
    lost = [f"{counted(len(streams) - len(texts), 'subtitle track')} (not text)"] if len(texts) < len(streams) else []
    lost += [counted(broken, "damaged subtitle")] if broken else []
    set_left_out(store, session, "subtitles", ", ".join(lost) or None)


def _take_sound(
    store: Store, session: int, original: Original, zero_us: int, progress: Callable[[float], None] = lambda share: None
) -> int:
    """Returns its length."""
    path = _transcript(store, session).with_suffix(SOUND_SUFFIX)
    for stale in channel_paths(path).values():
        stale.unlink()
    files = ChannelFiles(path, partial(check_room, store, original))
    with open_container(original) as container, closing(files):
        streams = sorted(container.streams.audio, key=lambda stream: not stream.disposition & Disposition.default)
        usable = [stream for stream in streams if stream.codec_context]
        tracks = {stream.index: SoundTrack(files, number, zero_us) for number, stream in enumerate(usable)}
        broken = _demux(container, tracks, lambda offset: progress(offset / original.size))
        for index, track in tracks.items():
            try:
                track.flush()
            except av.FFmpegError:
                broken[index] += FEW_PACKETS + 1
    private_file(path, "ab").close()  # A track may have no sound in it.
    set_left_out(store, session, "sound", _lost_sound(len(streams), tracks, broken, files))
    return duration_us(max((track.length for track in tracks.values()), default=0))


def _lost_sound(count: int, tracks: Mapping[int, SoundTrack], broken: Counter[int], files: ChannelFiles) -> str | None:
    lost = []
    if undecoded := count - sum(bool(track.length or not broken[index]) for index, track in tracks.items()):
        lost.append(f"{counted(undecoded, 'sound track')} (cannot be decoded)")
    if any(track.length and broken[index] > FEW_PACKETS for index, track in tracks.items()):
        lost.append("damaged sound")
    if any(track.early_us > 2 * SLIGHT_US for track in tracks.values()):
        lost.append("sound before the first picture")
    if files.dropped:
        lost.append(f"{counted(len(files.dropped), 'sound channel')} (too many)")
    return ", ".join(lost) or None


def _demux(
    container: InputContainer,
    tracks: Mapping[int, SoundTrack | SubtitleTrack],
    reached: Callable[[int], None] = lambda offset: None,
) -> Counter[int]:
    """Gives each track its packets, and returns how many of them could not be decoded."""
    broken = Counter[int]()
    streams: list[Stream] = [container.streams[index] for index in tracks]
    with suppress(av.FFmpegError):  # The pictures' note says that the file is truncated.
        for packet in container.demux(streams) if streams else ():
            reached(packet.pos or 0)
            try:
                tracks[packet.stream.index].take(packet)
            except av.FFmpegError:
                broken[packet.stream.index] += 1
    return broken


def _zero_of_untaken_sound(segment: Segment, original: Original) -> int | None:
    facts = facts_of(transcript_path(segment))
    if DEFERRED not in facts and not facts.get("end_us"):  # Format 1 kept no word of sound that it left.
        with suppress(OrielError), open_container(original) as container:
            return _zero_us(read_packets(segment.path), container) if container.streams.audio else None
    return facts.get(DEFERRED)


def _defer_sound(store: Store, session: int, original: Original, zero_us: int) -> None:
    where = str(original.path.absolute())
    # As bytes, since a name need not be valid Unicode.
    place = [bytes(Path(where)).hex(), original.size] if redacted(where) == where else None
    append(_transcript(store, session), [{DEFERRED: zero_us, _ORIGINAL: place}])
    set_left_out(store, session, "sound", None if can_transcribe() else _NO_EXTRA)


@contextmanager
def _original_of(segment: Segment) -> Iterator[Original | None]:
    """None if a copied file is no longer where it was, with the same content."""
    with ExitStack() as stack:
        found = None
        if in_place := in_place_of(segment.codec):
            found = stack.enter_context(reopened(in_place))
        elif place := facts_of(transcript_path(segment)).get(_ORIGINAL):
            with suppress(OrielError):
                there = stack.enter_context(opened(Path(os.fsdecode(bytes.fromhex(place[0])))))
                if there.size == place[1] and there.fingerprint() == read_header(segment.path).fingerprint:
                    found = there
        yield found


def _zero_us(packets: PacketFile, container: InputContainer) -> int:
    """The time of the first picture, or else of the first sound."""
    table, (count, per) = packets.table, packets.header.tick
    stamps = table["stamp"][(table["stamp"] != NO_STAMP) & (table["flags"] & HIDDEN == 0)]
    if stamps.size:
        return int(stamps.min()) * SECOND_US * count // per
    starts = [
        one.start_time * one.time_base
        for one in container.streams.audio
        if one.start_time is not None and one.time_base
    ]
    return to_us(float(min(starts, default=0)))
