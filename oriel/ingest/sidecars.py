"""Subtitle files beside a video, such as `talk.en.srt` beside `talk.mp4`."""

import io
import mimetypes
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import av

from oriel.base.clock import SECOND_US
from oriel.base.credentials import redacted
from oriel.base.errors import OrielError
from oriel.ingest.cues import SubtitleTrack, decoded, without_repeats
from oriel.ingest.original import counted, opened
from oriel.store.events import Event
from oriel.store.omissions import set_left_out
from oriel.store.originals import identity_of
from oriel.store.packets import read_packets
from oriel.store.segments import Segment, segments_of
from oriel.store.store import Store
from oriel.store.transcripts import facts_of, replace_sidecar, set_subtitles, transcript_path, words_of

LARGEST_BYTES = 20_000_000
LEAD = "lead_us"
"""The fact of how long a file plays before its first picture."""
_SUFFIXES = (
    *(".srt", ".vtt", ".ass", ".ssa", ".sbv", ".smi", ".sami", ".sub", ".lrc", ".scc"),
    *(".sup", ".ttml", ".dfxp", ".itt", ".json3", ".srv1", ".srv2", ".srv3"),  # These are only said to be left out.
)
_FOLDERS = ("subs", "subtitles")
# None of these can name another file.
_OPTIONS = {
    "format_whitelist": "srt,webvtt,ass,subviewer,subviewer1,sami,microdvd,mpl2,lrc,scc",
    "protocol_whitelist": "none",
}
_LABEL = (
    "[a-z]{2,3}|captions|subtitles|subs|transcript|forced|english|spanish|french|german|italian|portuguese|dutch"
    "|polish|russian|turkish|arabic|hindi|chinese|japanese|korean|indonesian|vietnamese"
)
_AFTER_NAME = re.compile(rf"(\..*|[ _-]+[(\[]?({_LABEL})([ _-][(\[]?([a-z]{{2,4}}|{_LABEL}))?[)\]]?)?")
_RESOLUTION = re.compile(r"[ ._-]+(\d{3,4}x\d{3,4}|\d{3,4}p)$")  # Zoom adds it to the video's name alone.
_TIME = r"(?:(\d+):)?(\d+:\d+)(?:[,.:](\d+))?"
_TIMING = re.compile(rf"^ *{_TIME} *--> *{_TIME}", re.MULTILINE)

MayRead = Callable[[Path], bool]
"""Is given a path with its links resolved."""


def take_sidecars(store: Store, session: int, video: Path, may_read: MayRead) -> None:
    """Those that are new or have changed. What was read of one that has since gone is kept."""
    if not (found := _beside(video)) or not (segments := segments_of(store, session)):
        return
    transcript, unread = transcript_path(segments[0]), []
    facts = facts_of(transcript)
    for label, path in found.items():
        real, name = Path(os.path.realpath(path)), f"beside{redacted(label)!a}"
        if not may_read(real):
            unread += [] if name in facts else ["not allowed"]
            continue
        try:
            if facts.get(name) != (identity := identity_of(real.stat())):
                lines = _read(real, segments[0], facts.get(LEAD, 0))
                with store.transaction(durable=True):
                    replace_sidecar(store, segments[0], name, identity, lines)
                    index_subtitles(store, segments[0].deck, transcript)
        except (av.FFmpegError, OrielError, OSError, IndexError):
            unread.append("unreadable")
    what = f"{counted(len(unread), 'subtitle file')} beside it ({', '.join(sorted({*unread}))})"
    set_left_out(store, session, "sidecars", what if unread else None)


def index_subtitles(store: Store, deck: int, transcript: Path) -> None:
    set_subtitles(store, deck, without_repeats(one for one in words_of(transcript, deck) if one.kind == "subtitle"))


def _beside(video: Path) -> dict[str, Path]:
    """By what their names add to the video's. A thumbnail has none, and `a.2.srt` is `a.2.mp4`'s if that exists."""
    if _media_type(video) == "image":
        return {}
    names, stem = _listed(video.parent), _folded(video.stem)
    short = _RESOLUTION.sub("", stem)
    alike = [path for path in names if _folded(path.name).startswith(short)]
    rivals = _videos(alike) - {stem}

    def label_of(path: Path) -> str | None:
        owner = max((one for one in (stem, short, *rivals) if _is_named_after(path, one)), key=len, default="")
        return _folded(path.name)[len(owner) :] if owner and owner not in rivals else None

    found = {label: path for path in _subtitles(alike) if (label := label_of(path))}
    for folder in (one for one in names if one.name.lower() in _FOLDERS):
        alone = _videos(names) <= {stem}  # Then they need not have its name.
        for path in _subtitles(_listed(folder)):
            if label := label_of(path) or (path.name if alone else None):
                found[f"/{label}"] = path
        found |= {f"//{path.name}": path for path in _subtitles(_listed(folder / video.stem))}
    return found


def _videos(paths: list[Path]) -> set[str]:
    return {_folded(path.stem) for path in paths if _media_type(path) == "video"}


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []


def _subtitles(paths: list[Path]) -> list[Path]:
    return [path for path in paths if path.suffix.lower() in _SUFFIXES and not path.name.startswith("._")]


def _folded(name: str) -> str:
    """A Mac may store an accent apart from its letter."""
    return unicodedata.normalize("NFC", name).casefold()


def _is_named_after(path: Path, stem: str) -> bool:
    name = _folded(path.stem)
    return name.startswith(stem) and bool(_AFTER_NAME.fullmatch(name[len(stem) :]))


def _media_type(path: Path) -> str:
    suffix = path.suffix.lower()  # Python's own table lacks Matroska before 3.14.
    return "video" if suffix == ".mkv" else (mimetypes.guess_type(f"a{suffix}")[0] or "").partition("/")[0]


def _read(path: Path, video: Segment, zero_us: int) -> list[Event]:
    with opened(path) as original:
        if original.size > LARGEST_BYTES:
            raise OrielError(f"A subtitle file has at most {LARGEST_BYTES} bytes.")
        content = original.file.read()
    parts = [content] if b"\0" in content else content.splitlines()  # UTF-16 cannot be cut at a byte.
    if not (text := "\n".join(decoded(parts)).lstrip("\ufeff").strip()):
        return []
    form, options = None, _OPTIONS
    if _TIMING.search(text) and not text.startswith("WEBVTT"):  # FFmpeg knows SubRip only as a program writes it.
        form, text = "srt", _TIMING.sub(_full_timing, text)
    elif text.startswith("{") and video.end_us:  # MicroDVD counts frames.
        options = options | {"subfps": str(len(read_packets(video.path).table) * SECOND_US / video.end_us)}
    with av.open(io.BytesIO(f"{text}\n".encode()), "r", form, container_options=options) as container:
        track = SubtitleTrack(container.streams.subtitles[0], zero_us)
        for packet in container.demux():
            with suppress(av.PermissionError):  # Its answer to a SAMI cue that only clears the screen.
                track.take(packet)
    return track.lines()


def _full_timing(found: re.Match[str]) -> str:
    return "{}:{},{} --> {}:{},{}".format(*found.groups("00"))
