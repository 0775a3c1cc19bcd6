"""The table of actions, and their arguments. The MCP schema, the command's options and the manual all come from these.

Models mangle arguments, so each parser accepts whatever is unambiguous.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationInfo

from oriel.base import clock
from oriel.base.credentials import redacted
from oriel.base.errors import NotFound, OrielError
from oriel.base.geometry import Region, parse_region
from oriel.base.text import quoted
from oriel.base.units import seconds_in
from oriel.settings import Mode


@dataclass(frozen=True)
class When:
    """A time as a call gives it."""

    time_us: int
    base: Literal["start", "end", "wall"]
    """Into the session, back from its end, or on the clock."""


NOW = When(0, "end")
_LABEL = r"(?:(?:look(?:_id)?|ref)[:=]? ?|#)?"


@dataclass(frozen=True)
class Ref:
    """A look, or a part of it such as a tile."""

    look_id: int
    handle: str

    def __str__(self) -> str:
        return f"{self.look_id}{self.handle}"


@dataclass(frozen=True)
class Until:
    """What a look waits for: any of these phrases, or else so long with no change."""

    phrases: tuple[str, ...] = ()
    quiet_seconds: float = 0


LONGEST_WAIT, QUIET_SECONDS = 50, 3
MOST_PHRASES, LONGEST_PHRASE = 16, 60


def parse_when(value: object) -> When:
    text = str(value).strip().strip("\"'")
    if text.lower() in ("now", "end", "latest"):
        return NOW
    if text.lower() in ("start", "beginning"):
        return When(0, "start")
    if re.match(r"[0-9]{4}-[0-9]{2}-[0-9]{2}[Tt ]", text):
        try:
            return When(clock.to_us(datetime.fromisoformat(text.upper()).timestamp()), "wall")
        except (ValueError, OverflowError, OSError):
            pass
    back = re.fullmatch(r"[-\N{MINUS SIGN}](.*)|(.*) ago", text, re.IGNORECASE)
    seconds = seconds_in(back[1] or back[2] or "") if back else seconds_in(text.removeprefix("+"))
    if seconds is None:
        raise OrielError(
            f"{quoted(text)} is not a time. Give seconds into the session (47.3 or 1:07.5), seconds back (-5), "
            "or an ISO date-time."
        )
    return When(clock.to_us(seconds), "end" if back else "start")


def parse_ref(value: object) -> Ref:
    found = re.fullmatch(rf"{_LABEL}([0-9]{{1,15}})(?:\.0| ?([a-z][0-9]{{1,6}}))?", _plain(value))
    if not found:
        raise OrielError(f"ref={quoted(str(value))} is not a ref. Give one as an answer printed it, like 42 or 42t3.")
    return Ref(int(found[1]), found[2] or "")


def parse_look_id(value: object) -> int:
    """A ref stands for its look."""
    try:
        return parse_ref(value).look_id
    except OrielError:
        raise NotFound(f"There is no look {quoted(str(value))}. Give a look_id as printed, like 42.") from None


def parse_names(value: object) -> tuple[str, ...]:
    names = re.split(r"[,+\s]+", re.sub(r"[\[\]()'\"]", " ", str(value)).casefold())
    return tuple(dict.fromkeys(name for name in names if name))


def parse_session(value: object) -> int | str | None:
    """An id, or None for the default, or else the path of a video."""
    if _plain(value) in ("latest", "newest", "current", "live"):
        return None
    found = re.fullmatch(r"(?:session ?|#)?([0-9]{1,15})(?:\.0)?", _plain(value))
    return int(found[1]) if found else str(value).strip()


def parse_until(value: object) -> Until:
    text = "|".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if redacted(text) != text:
        raise OrielError("until holds what looks like a credential, and those are never read. Wait for other words.")
    if quiet := re.fullmatch(r"quiet(?: ?[:=] ?(.*)| (?:for )?([0-9].*))?", _plain(text)):
        if not (seconds := seconds_in(quiet[1] or quiet[2] or str(QUIET_SECONDS))):
            raise OrielError(f"until={quoted(text)} gives no time above 0. Write it like quiet:10, in seconds.")
        return Until(quiet_seconds=seconds)
    parts = text.replace("\\|", "|").split("|")
    phrases = tuple(dict.fromkeys(filter(None, (part.strip().strip("\"'").strip() for part in parts))))
    if not 0 < len(phrases) <= MOST_PHRASES or max(map(len, phrases)) > LONGEST_PHRASE:
        raise OrielError(
            f"until={quoted(text)} is not 1 to {MOST_PHRASES} phrases of at most {LONGEST_PHRASE} characters. "
            "Write it like finished|failed."
        )
    if any(re.fullmatch(r"quiet:[0-9].*", phrase.lower()) for phrase in phrases):
        raise OrielError(f"until={quoted(text)} has both words and quiet. Give one or the other.")
    if re.search(r"\.[*+]|\\[bdsw]\b|\(\?|^\([^()]*\|[^()]*\)$", text):
        raise OrielError(f"until={quoted(text)} looks like a pattern. Give plain words, like finished|failed.")
    return Until(phrases)


def _plain(value: object) -> str:
    return str(value).strip().strip("\"'").lower()


LONGEST_ARGUMENT = 4096
_ADDED_BY_CLIENTS = {"wait_for_previous"}  # Gemini CLI puts it in every schema, and passes it on.
_ABSENT = {"", "none", "null", "false", "omit", "undefined", "[]", "{}", "()"}


def _whole_number(value: object, info: ValidationInfo) -> int:
    text = re.sub(r",(?=[0-9]{3}\b)", "", str(value).strip().lower())
    found = re.fullmatch(r"#?([0-9]{1,15})(?:\.0*| ?tokens)?", text)
    if not found:
        raise OrielError(f"{info.field_name}={quoted(str(value))} is not a whole number. Give one above 0.")
    return int(found[1])


def _seconds_up_to(most: int) -> Callable[[object, ValidationInfo], float]:
    def parse(value: object, info: ValidationInfo) -> float:
        seconds = seconds_in(str(value))
        if seconds is None or seconds > most:
            fault = "is not a length of time" if seconds is None else "is too long"
            raise OrielError(f"{info.field_name}={quoted(str(value))} {fault}. Give seconds, from 0 to at most {most}.")
        return seconds

    return parse


def _length(value: object) -> float:
    if (seconds := seconds_in(str(value))) is None:
        raise OrielError(f"seconds={quoted(str(value))} is not a length of time. Give seconds, like 20, 600 or 1:30.")
    return seconds


def _mode(value: object) -> str:
    mode = str(value).strip().lower().replace("image", "picture")
    if mode not in get_args(Mode):
        raise OrielError(f"mode={quoted(str(value))} is not a mode. Use one of: {', '.join(get_args(Mode))}.")
    return mode


def _argument(json_type: str, description: str = "", default: object = None, **schema: Any) -> Any:
    return Field(default, description=description, json_schema_extra={"type": json_type, **schema})


Names = Annotated[tuple[str, ...], PlainValidator(parse_names)]
Integer = Annotated[int | None, PlainValidator(_whole_number)]
LookId = Annotated[int | None, PlainValidator(parse_look_id)]
At = Annotated[When | None, PlainValidator(parse_when)]
SessionName = Annotated[int | str | None, PlainValidator(parse_session)]
Where = Annotated[Region | None, PlainValidator(parse_region)]
Handle = Annotated[Ref | None, PlainValidator(parse_ref)]
Length = Annotated[float | None, PlainValidator(_length)]
Wait = Annotated[float, PlainValidator(_seconds_up_to(LONGEST_WAIT))]

_AT = "47.3 or 1:07.5 into the session, -5 back from now, or ISO date-time"
_SESSION = "id, or a file's path; default the newest"
_WATCHED = "only changes here count: window, window:TITLE, pointer, top-left, 50%,0%,100%,25% or native:x0,y0,x1,y1"


class Arguments(BaseModel):
    """An action's arguments, parsed."""

    model_config = ConfigDict(frozen=True, defer_build=True, arbitrary_types_allowed=True)

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        kept = {}
        for key, value in given.items():
            name, text = key.strip().lower(), str(value).strip().lower()
            if name in _ADDED_BY_CLIENTS:
                continue
            if name not in cls.model_fields:
                raise OrielError(f"{quoted(key)} is not an argument here. Use any of: {', '.join(cls.names())}.")
            if len(text) > LONGEST_ARGUMENT:
                raise OrielError(f"{name} has {len(text)} characters; the limit is {LONGEST_ARGUMENT}. Shorten it.")
            if text not in _ABSENT and (name == "at" or seconds_in(text) != 0):
                kept[name] = value
        return cls.model_validate(kept)

    @classmethod
    def names(cls) -> list[str]:
        """An action's own arguments come before those that it shares."""
        return sorted(cls.model_fields, key=lambda name: name in ImageArguments.model_fields)

    @classmethod
    def properties(cls) -> dict[str, dict[str, Any]]:
        """A flat JSON schema for each argument."""
        schemas = {}
        for name in cls.names():
            field = cls.model_fields[name]
            assert isinstance(field.json_schema_extra, dict)
            schemas[name] = {
                **field.json_schema_extra,
                **({"description": field.description} if field.description else {}),
            }
        return schemas


class ImageArguments(Arguments):
    """Those of every action that can show a picture."""

    mode: Annotated[Mode | None, PlainValidator(_mode)] = _argument("string", enum=list(get_args(Mode)))
    budget: Integer = _argument("integer", "most tokens to spend")


class LookArguments(ImageArguments):
    """What `look` takes."""

    deck: Names = _argument("string", "a name, or two: game,camera", ())
    since: LookId = _argument("integer", "your last look_id: no picture if nothing changed")
    wait: Wait = _argument("number", "seconds to wait for a change, at most 50", 0)
    until: Annotated[Until | None, PlainValidator(parse_until)] = _argument(
        "string", "wait for new text with any of these words (finished|failed), or for quiet:10 seconds; one line back"
    )
    box: Where = _argument("string", _WATCHED)


class ReplayArguments(ImageArguments):
    """What `replay` takes."""

    seconds: Length = _argument("number", "any; default 20, or all of a file")
    at: At = _argument("string", "end of the window, as in frame; default now")
    ref: Handle = _argument("string", "a tile to zoom in on")
    session: SessionName = _argument("string", _SESSION)
    deck: Names = _argument("string", default=())
    box: Where = _argument("string", "only changes here count, as in look")


class CropArguments(ImageArguments):
    """What `crop` takes."""

    ref: Handle = _argument("string", "a look_id (42) or a tile (42t3)")
    box: Where = _argument(
        "string",
        "x0,y0,x1,y1 in the pixels of ref's picture; or pointer, window, window:TITLE, top-left, 50%,0%,100%,25%, "
        "native:x0,y0,x1,y1",
    )
    at: At = _argument("string", "as in frame; default ref's time, or now")
    against: Handle = _argument("string", "another ref: show both, and what differs")
    session: SessionName = _argument("string", _SESSION)
    deck: Names = _argument("string", default=())


class FrameArguments(ImageArguments):
    """What `frame` takes."""

    at: At = _argument("string", _AT)
    ref: Handle = _argument("string", "a look_id (42) or a tile (42t3)")
    session: SessionName = _argument("string", _SESSION)
    deck: Names = _argument("string", "a name, or two", ())


class WatchArguments(Arguments):
    """What `watch` takes."""

    since: LookId = _argument("integer", "an earlier watch's look_id: go on from there")
    session: SessionName = _argument("string", _SESSION)
    query: Annotated[str, PlainValidator(str)] = _argument("string", "words to find, in all sessions or one", "")
    at: At = _argument("string", "tell all from this time on")
    budget: Integer = _argument("integer", "most tokens to spend")


class SessionsArguments(Arguments):
    """What `sessions` takes."""

    before: Integer = _argument("integer", "list sessions below this id")


@dataclass(frozen=True)
class Action:
    """An action's ceiling, arguments and description."""

    ceiling: int
    """In tokens, picture and text together."""
    arguments: type[Arguments]
    description: str


ACTIONS = {
    "look": Action(
        1600,
        LookArguments,
        "See the user's screen or camera now. Start here. Pass your last look_id as since: if nothing changed, it "
        "costs one line. Already gone? Use replay. Too small? Use crop.",
    ),
    "replay": Action(
        2100,
        ReplayArguments,
        "See what just happened or flashed by, or a video file: up to 16 tiles. Then crop a tile's ref to read it.",
    ),
    "crop": Action(
        1600,
        CropArguments,
        "Zoom in to read small print, instead of looking again. Give a tile's ref, or a look_id as ref and a box.",
    ),
    "frame": Action(1600, FrameArguments, "The whole frame at a past time or tile. For now, use look."),
    "sessions": Action(1200, SessionsArguments, "List recordings and imported videos, newest first."),
    "watch": Action(9000, WatchArguments, "Timed notes of a session's scenes, text and speech, or a search of them."),
}


def names_path(action: str, given: Mapping[str, object]) -> bool:
    """Whether a call gives a file as its session."""
    if action not in ACTIONS or not any(key.strip().lower() == "session" for key in given):
        return False
    return isinstance(getattr(ACTIONS[action].arguments.parse(given), "session", None), str)


PANORAMA = Action(24_000, FrameArguments, "Every cell of a world deck.")
"""For orchestrators: it is not a tool."""

PLAY_LOOK = Action(2100, LookArguments, "A look with the user's words.")
"""Nor is this, so that no model can ask for it."""
