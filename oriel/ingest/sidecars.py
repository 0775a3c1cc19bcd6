"""Subtitle files beside a video, such as `talk.en.srt` beside `talk.mp4`."""

import io
import mimetypes
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import av

from oriel.base.errors import OrielError
from oriel.ingest.cues import SubtitleTrack, decoded, without_repeats
from oriel.ingest.original import counted, opened
from oriel.store.events import Event
from oriel.store.omissions import set_left_out
from oriel.store.originals import identity_of
from oriel.store.segments import segments_of
from oriel.store.store import Store
from oriel.store.transcripts import facts_of, replace_sidecar, set_subtitles, transcript_path, words_of

LARGEST_BYTES = 20_000_000
LEAD = "lead_us"
"""The fact of how long a file plays before its first picture."""
_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".sbv", ".smi", ".sami", ".sub", ".lrc", ".scc", ".sup", ".ttml", ".dfxp")
# None of these can name another file.
_OPTIONS = {
    "format_whitelist": "srt,webvtt,ass,subviewer,subviewer1,sami,microdvd,mpl2,lrc,scc",
    "protocol_whitelist": "none",
}
_AFTER_NAME = re.compile(r"(\..*|[ _-]+[(\[]?[a-z]{2,3}([_-][a-z]{2,4})?[)\]]?)?")

MayRead = Callable[[Path], bool]
"""Is given a path with its links resolved."""


def take_sidecars(store: Store, session: int, video: Path, may_read: MayRead) -> None:
    """Those that are new or have changed. What was read of one that has since gone is kept."""
    if not (found := _beside(video)) or not (segments := segments_of(store, session)):
        return
    transcript, unread = transcript_path(segments[0]), []
    facts = facts_of(transcript)
    for path in found:
        real, name = Path(os.path.realpath(path)), f"beside{path.name[len(video.stem) :]!a}"
        if not may_read(real):
            unread += [] if name in facts else ["not allowed"]
            continue
        try:
            if facts.get(name) != (identity := identity_of(real.stat())):
                lines = _read(real, facts.get(LEAD, 0))
                with store.transaction(durable=True):
                    replace_sidecar(store, segments[0], name, identity, lines)
                    index_subtitles(store, segments[0].deck, transcript)
        except (av.FFmpegError, OrielError, OSError, IndexError):
            unread.append("unreadable")
    what = f"{counted(len(unread), 'subtitle file')} beside it ({', '.join(sorted({*unread}))})"
    set_left_out(store, session, "sidecars", what if unread else None)


def index_subtitles(store: Store, deck: int, transcript: Path) -> None:
    set_subtitles(store, deck, without_repeats(one for one in words_of(transcript, deck) if one.kind == "subtitle"))


def _beside(video: Path) -> list[Path]:
    """A thumbnail has none, and `talk.2.srt` is not `talk.mp4`'s if there is a `talk.2.mp4`."""
    stem, alike = video.stem.casefold(), []
    with suppress(OSError):
        alike = [Path(name) for name in sorted(os.listdir(video.parent)) if name.casefold().startswith(stem)]  # noqa: PTH208
    if _media_type(video) == "image":
        return []
    rivals = [one.stem.casefold() for one in alike if _media_type(one) == "video" and len(one.stem) > len(stem)]
    return [
        video.parent / one
        for one in alike
        if one.suffix.lower() in _SUFFIXES
        and _is_named_after(one, stem)
        and not any(_is_named_after(one, rival) for rival in rivals)
    ]


def _is_named_after(path: Path, stem: str) -> bool:
    name = path.stem.casefold()
    return name.startswith(stem) and bool(_AFTER_NAME.fullmatch(name[len(stem) :]))


def _media_type(path: Path) -> str:
    suffix = path.suffix.lower()  # Python's own table lacks Matroska before 3.14.
    return "video" if suffix == ".mkv" else (mimetypes.guess_type(f"a{suffix}")[0] or "").partition("/")[0]


def _read(path: Path, zero_us: int) -> list[Event]:
    with opened(path) as original:
        if original.size > LARGEST_BYTES:
            raise OrielError(f"A subtitle file has at most {LARGEST_BYTES} bytes.")
        content = original.file.read()
    parts = [content] if b"\0" in content else content.splitlines()  # UTF-16 cannot be cut at a byte.
    if not (text := "\n".join(decoded(parts)).lstrip("\ufeff").strip()):
        return []
    with av.open(io.BytesIO(f"{text}\n".encode()), "r", container_options=_OPTIONS) as container:
        track = SubtitleTrack(container.streams.subtitles[0], zero_us)
        for packet in container.demux():
            with suppress(av.PermissionError):  # Its answer to a SAMI cue that only clears the screen.
                track.take(packet)
    return track.lines()
