"""From a subtitle track's packets to timed lines: in any encoding, without styles, and each line once."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import av
from av.stream import Stream

from oriel.base.clock import to_us, whole_ms
from oriel.store.events import Event

JOINED_US = 100_000  # A cue that follows another this closely may repeat part of it.
FEW_ACCENTS, WESTERN_ODDS = 10, 3  # So few say little of an encoding, and most such files are Western.
_DRAWING = re.compile(r"\{[^}]*\\p[1-9][^}]*\}[^{]*")
_STYLE = re.compile(r"\{\\[^}]*\}")
_ESCAPE = re.compile(r"\\(\{)\{\}|(\\)\u2060")  # How FFmpeg spells a plain brace and a plain backslash.
_ENTITY = re.compile(r"&#?\w+;")
_VOICE = re.compile(r"<v(?:\.\S+)? ([^<>]+)>")
_TAG = re.compile(r"</?(?:[biuscv]|font|span|em|strong|lang|ruby|rt)(?:[. ][^<>]*)?>|<[\d:]+\.\d+>", re.IGNORECASE)


class SubtitleTrack:
    """Gathers the cues of one track."""

    def __init__(self, stream: Stream, zero_us: int) -> None:
        # FFmpeg would drop each cue that is not UTF-8.
        stream.codec_context.options = {"sub_charenc_mode": "ignore"}
        self._zero_us = zero_us
        # Its decoders of these drop who speaks, and whatever is in angle brackets.
        self._has_tags = stream.codec_context.name in ("srt", "subrip", "webvtt")
        self._cues: list[tuple[int, int, bytes]] = []

    def take(self, packet: "av.Packet[Any]") -> None:
        if not packet.size or packet.pts is None:
            return
        tick = float(packet.time_base or 0)
        start_us = whole_ms(to_us(packet.pts * tick) - self._zero_us)
        end_us = start_us + max(0, to_us((packet.duration or 0) * tick))
        subtitles: list[Any] = [] if self._has_tags else packet.decode()
        # FFmpeg gives every text format as an ASS event, whose ninth field is the text.
        events = [one.ass.split(b",", 8)[-1] for one in subtitles if one.type == b"ass"]
        texts = [bytes(packet).rstrip(b"\0")] if self._has_tags else events
        self._cues += [(max(0, start_us), end_us, text) for text in texts if end_us >= 0]

    def lines(self) -> list[Event]:
        cues = sorted(self._cues, key=lambda cue: cue[0])
        texts = [_plain(_untagged(text) if self._has_tags else text) for text in decoded([text for *_, text in cues])]
        return [*_unrolled(Event(0, "subtitle", *cue[:2], text) for cue, text in zip(cues, texts, strict=True) if text)]


def decoded(parts: Sequence[bytes]) -> list[str]:
    """A text that has been edited may be UTF-8 with some parts in another encoding."""
    if not (foreign := [part for part in parts if not _is_utf8(part)]):
        return [part.decode() for part in parts]
    encoding = _encoding_of(b"\n".join(foreign))
    # Otherwise a part is valid UTF-8 only by chance.
    mixed = sum(not part.isascii() for part in parts) >= 1.1 * len(foreign)
    return [part.decode("utf-8" if mixed and _is_utf8(part) else encoding, "replace") for part in parts]


def without_repeats(lines: Iterable[Event]) -> list[Event]:
    """In time order. What several tracks show at once is one line."""
    shown_until: dict[str, int] = {}
    kept = []
    for line in sorted(lines, key=lambda line: line.at_us):
        if line.at_us >= shown_until.get(line.text, 0):
            kept.append(line)
            shown_until[line.text] = max(line.end_us, line.at_us + 1)
    return kept


def _encoding_of(text: bytes) -> str:
    import chardet

    odds = {"Windows-1252": WESTERN_ODDS} if sum(byte > 127 for byte in text) <= FEW_ACCENTS else {}
    guesses = chardet.detect_all(text, ignore_threshold=True, prefer_superset=True)
    return max(guesses, key=lambda one: one["confidence"] * odds.get(one["encoding"] or "", 1))["encoding"] or "utf-8"


def _is_utf8(text: bytes) -> bool:
    return b"\0" not in text and text.decode(errors="ignore").encode() == text


def _untagged(text: str) -> str:
    """SubRip or WebVTT, as ASS would have it."""
    text = _TAG.sub("", _VOICE.sub(r"\1: ", re.sub(r"(?i)<br ?/?>", "\n", text)))
    return re.sub(r"\\(?=n|h[a-z])", "\\\\\u2060", text)


def _plain(text: str) -> str:
    """Its rows are parted by line breaks."""
    rows = re.split(r"\\[Nn]|\n", _STYLE.sub("", _DRAWING.sub("", text)).replace(r"\h", " "))
    rows = [_ENTITY.sub(lambda entity: html.unescape(entity[0]), _ESCAPE.sub(r"\1\2", row)) for row in rows]
    return "\n".join(filter(None, (" ".join(row.split()) for row in rows)))


def _unrolled(cues: Iterable[Event]) -> Iterator[Event]:
    """Live and automatic captions scroll up and grow by the word. Each cue gives only what the last did not have."""
    line: Event | None = None
    before = Event(0, "subtitle", 0, 0)
    for cue in cues:
        repeated = _repeated(before.text, cue.text) if cue.at_us <= before.end_us + JOINED_US else 0
        rest, fresh = cue.text[repeated:].partition("\n")[::2] if repeated else ("", cue.text)
        if line and repeated:
            line = line._replace(text=line.text + rest, end_us=line.end_us if fresh and not rest else cue.end_us)
        if fresh:
            yield from [line] if line else []
            line = cue._replace(text=fresh.replace("\n", " "))
        before = cue
    yield from [line] if line else []


def _repeated(before: str, text: str) -> int:
    """How much of a cue's start is the end of the cue before: whole rows, or at least three words."""
    old, new = before.replace("\n", " "), text.replace("\n", " ")
    for start in (0, *(space.end() for space in re.finditer(" ", old))):
        tail = old[start:]
        if not (tail and new.startswith(tail)):
            continue
        whole_rows, following = not start or before[start - 1] == "\n", text[len(tail) : len(tail) + 1]
        if whole_rows and following in ("", "\n"):
            return len(tail)
        # A sentence that has ended does not grow, and "No" does not grow into "Nobody".
        grows = tail[-1] not in ".!?" and not (following.isascii() and following.isalnum())
        if (whole_rows and grows) or (tail.count(" ") >= 2 and following in ("", " ", "\n")):
            return len(tail)
    return 0
