"""How users name sources: `[NAME=]SOURCE`. Light to import, since settings and the command line parse these."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from oriel.base.errors import OrielError

SourceKind = Literal["screen", "window", "camera", "mic", "stream", "file", "demo", "pushed", "world"]

STREAM_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")
_CHOICES = (
    "screen, screen:N, window:TITLE, camera, camera:NAME, mic, mic:NAME, demo, demo-world, a stream URL or a video file"
)
_URL = re.compile(r"([a-z][a-z0-9+.-]+)://(.*)", re.IGNORECASE | re.DOTALL)
_NAMED = re.compile(r"([^=:/\\]*)=(.*)", re.DOTALL)
_DECK_NAME = re.compile(r"\w[\w-]{0,31}")


@dataclass(frozen=True, repr=False)
class SourceSpec:
    """A source as the user named it, not yet opened."""

    kind: SourceKind
    target: str = ""
    """The monitor's number, the title, the camera's name, the URL or the path; empty for the default one."""

    def __repr__(self) -> str:
        return f"SourceSpec({self.label!r})"

    @property
    def label(self) -> str:
        """The source as the user would write it, less any secret: safe to show and to store."""
        if self.kind == "stream":
            return _without_secrets(self.target)
        if self.kind == "world":
            return "demo-world"
        target = self.target.encode(errors="replace").decode()  # A name need not be valid Unicode.
        if self.kind == "file":
            return target
        return f"{self.kind}:{target}" if target else self.kind

    @property
    def default_deck(self) -> str:
        if self.kind == "screen" and self.target not in ("", "1"):
            return f"screen{self.target}"
        return "video" if self.kind == "file" else self.kind


def plan_decks(sources: Sequence[str]) -> dict[str, list[SourceSpec]]:
    """Each deck's sources, best first. A repeated NAME adds a fallback; unnamed sources each get a deck."""
    parsed = [parse_deck(source) for source in sources]
    taken = {name.casefold(): name for name, _ in reversed(parsed) if name}
    planned: dict[str, list[SourceSpec]] = {}
    for name, spec in parsed:
        if not name:
            numbered = (f"{spec.default_deck}{number}" for number in range(2, len(parsed) + 2))
            name = next(free for free in (spec.default_deck, *numbered) if free not in taken)
            taken[name] = name
        planned.setdefault(taken[name.casefold()], []).append(spec)
    return planned


def parse_deck(text: str) -> tuple[str | None, SourceSpec]:
    """The deck's name, if `text` gives one, and its source."""
    named = _NAMED.fullmatch(text)
    if not named or _is_file(text):
        return None, parse_source(text)
    return check_deck_name(named[1].strip()), parse_source(named[2])


def check_deck_name(name: str) -> str:
    if not _DECK_NAME.fullmatch(name):
        raise OrielError(
            f"{_shown(name)} cannot name a deck. Use 1 to 32 letters, digits, - or _, as in game=screen:2."
        )
    return name


def parse_source(text: str) -> SourceSpec:
    text = text.strip()
    if re.search(r"[\x00-\x1f\ud800-\udc7f\udd00-\udfff]", text):
        raise OrielError(f"The source {_shown(text)} holds a control character. Remove it.")
    if url := _URL.fullmatch(text):
        return _stream(url[1].lower(), url[2])
    word, colon, target = text.partition(":")
    match word.lower(), target.strip():
        case "screen", number:
            return _screen(number)
        case "window", "":
            raise OrielError("A window needs a title, as in window:Firefox. `oriel doctor --names` lists them.")
        case "window", title:
            return SourceSpec("window", title)
        case ("camera" | "mic") as kind, name:
            return SourceSpec("mic" if kind == "mic" else "camera", name)
        case "demo", "":
            return SourceSpec("demo")
        case "demo-world", "":
            return SourceSpec("world")
    looks_like_path = re.search(r"[./\\]", text) and not (colon and len(word) > 1 and not re.match(r"[./~]", word))
    if looks_like_path or _is_file(text):
        return SourceSpec("file", text)
    raise OrielError(f"{_shown(text)} is not a source. Use {_CHOICES}; `oriel doctor` lists those of this machine.")


def _screen(number: str) -> SourceSpec:
    if number and not re.fullmatch(r"[1-9][0-9]?", number):
        raise OrielError(
            f"{_shown(number)} is not a monitor's number. They count from 1, as in screen:2; `oriel doctor` lists them."
        )
    return SourceSpec("screen", number)


def _stream(scheme: str, rest: str) -> SourceSpec:
    spec = SourceSpec("stream", f"{scheme}://{rest}")
    if scheme not in STREAM_SCHEMES:
        raise OrielError(f"Oriel reads no {scheme[:20]}:// streams. Use one of {', '.join(STREAM_SCHEMES)}.")
    host = re.split(r"[/?#]", rest)[0].rpartition("@")[2]
    if not re.fullmatch(r"(\[[0-9a-fA-F:.%\w]+\]|[\w.-]+)(:[0-9]{1,5})?", host):
        raise OrielError(
            f"The {scheme} URL has no valid host. Write {scheme}://USER:PASSWORD@HOST:PORT/PATH, "
            "with / ? # in a password as %2F %3F %23."
        )
    return spec


def _without_secrets(url: str) -> str:
    """The scheme, host and port. Any part of a path may be a key, and passwords are often not percent-encoded."""
    scheme, slashes, rest = url.partition("://")
    login, _, place = rest.rpartition("@")
    if re.search(r"[/?#]", login):  # The @ may be inside a secret that comes after the host.
        place = ""
    return scheme + slashes + (re.split(r"[/?#;]", place)[0] or "***")


def _shown(text: str) -> str:
    """Mistyped text, fit for a message: it may be a URL with a password."""
    return repr((_without_secrets(text) if "://" in text else text.rpartition("@")[2].partition("?")[0])[:80])


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:  # Too long a name, or a folder that may not be read.
        return False
