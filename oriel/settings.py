"""Settings: an option beats the environment, which beats `oriel.toml` in the store."""

import difflib
import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ByteSize,
    ConfigDict,
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationError,
)
from pydantic_core import ErrorDetails

from oriel.base.errors import OrielError
from oriel.base.geometry import Region, parse_region
from oriel.base.text import quoted
from oriel.base.units import parse_duration
from oriel.budget.profiles import Grid, Profile, profile_named

FILE_NAME = "oriel.toml"
GUARD = "in a game or story, avoid spoilers: hint, then pattern, answer only if asked"
MAX_FPS = 60
FROM_ENVIRONMENT = ("model", "mode", "tokenizer", "guard", "fps", "history")
DEEPEST = 8  # No setting lies deeper than 4.
_COMMA = re.compile("[,;\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}]")
_BACKSLASH = "In double quotes a backslash begins an escape, so write a Windows path in single quotes: 'C:\\Users\\me'."

Value = TypeVar("Value")
Mode = Literal["picture", "text", "both"]
_Lower = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def _guard(value: object) -> object:
    switch = str(value).strip().lower()
    return "" if switch in ("false", "off") else GUARD if switch in ("true", "on") else value


def _host_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*", name):
        raise ValueError("give a host's name or address alone, like host.docker.internal")
    return name


def _expanded(path: Path) -> Path:
    """`Path.expanduser` raises for the home of no user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _folder(path: Path) -> Path:
    if not os.path.isdir(path := _expanded(path).absolute()):  # noqa: PTH112 - Path's raises for too long a name.
        raise ValueError("give a folder that exists")
    return path


def _listed(value: object) -> object:
    if value == "" or (isinstance(value, list | tuple) and "" in value):
        raise ValueError("give a folder's name")  # An unset shell variable must not allow the working folder.
    return [value] if isinstance(value, str | Path) else value


def _explained(parse: Callable[[object], Value]) -> Callable[[object], Value]:
    """Let pydantic add which setting it was."""

    def validate(value: object) -> Value:
        try:
            return parse(value)
        except OrielError as error:
            raise ValueError(str(error)) from None

    return validate


def _mask(value: object) -> Region:
    """A mask is about no picture but the source's, so plain numbers are source pixels."""
    region = _explained(parse_region)(value)
    if region.is_on_desktop:
        raise ValueError("a mask is a fixed box; to hide a window, put its title or program under [exclude]")
    return Region(region.edges, "native") if region.unit == "picture" else region


def _by_deck(masks: object) -> object:
    if not isinstance(masks, dict):
        raise ValueError('write a [masks] table, with a line such as screen = ["0,0,400,60"] for each deck')
    merged: dict[str, list[object]] = {}
    for deck, boxes in masks.items():
        several = isinstance(boxes, list) and not any(isinstance(box, int | float) for box in boxes)
        for name in deck.split(","):
            merged.setdefault(name.strip().casefold(), []).extend(boxes if several else [boxes])
    return merged


def _phrase(text: str) -> str:
    if not (folded := " ".join(text.casefold().split())) or "*" in folded:
        raise ValueError("give plain words that are part of the name, with no wildcard")
    return folded


def _parted(phrases: list[str]) -> list[str]:
    """A list written as one string excludes each of its parts. A name with a comma in it holds them too."""
    parted: list[str] = []
    for phrase in phrases:
        parts = [part.strip(" '\"[]") for part in _COMMA.split(phrase)]
        parted += filter(None, parts) if len(parts) > 1 and any(parts) else [phrase]
    return parted


_Phrases = Annotated[
    list[Annotated[str, AfterValidator(_phrase)]],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    AfterValidator(_parted),
]


class Table(BaseModel):
    """A table of `oriel.toml`. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class OwnProfile(Table):
    """The user's own formula for a picture's price."""

    patch: int = Field(ge=1)
    multiplier: float = Field(1, ge=0, le=1000)
    per_row: int = Field(0, ge=0)
    extra: int = Field(0, ge=0)
    minimum: int = Field(0, ge=0)


class Exclusions(Table):
    """The windows that are never recorded."""

    titles: _Phrases = []
    programs: _Phrases = []
    defaults: bool = True
    accept_unlisted: bool = False


class Settings(Table):
    """All of `oriel.toml`, with its defaults."""

    model: Annotated[str, _Lower] = "any"
    mode: Annotated[Mode, _Lower] = "picture"
    tokenizer: Path | None = None
    allow: Annotated[list[Annotated[Path, AfterValidator(_folder)]], BeforeValidator(_listed)] = []
    guard: Annotated[str, BeforeValidator(_guard)] = Field(GUARD, max_length=200, pattern=r"^[^\n\r]*$")
    profiles: dict[Annotated[str, _Lower], OwnProfile] = {}
    decks: list[str] = Field(["screen"], min_length=1, repr=False)
    fps: float = Field(10, ge=0.1, le=MAX_FPS)
    masks: Annotated[dict[str, list[Annotated[Region, PlainValidator(_mask)]]], BeforeValidator(_by_deck)] = {}
    exclude: Exclusions = Field(default_factory=Exclusions)
    footage_limit: ByteSize = Field(ByteSize(10**10), ge=10**6)
    picture_limit: ByteSize = Field(ByteSize(5 * 10**9), ge=10**6)
    history: Annotated[float | None, PlainValidator(_explained(parse_duration))] = None
    http_hosts: list[Annotated[str, _Lower, AfterValidator(_host_name)]] = []
    read_text: bool = False
    read_seconds: float = Field(50, ge=0)
    text_model: Annotated[Path, AfterValidator(_expanded)] | None = None
    speech_model: str = Field("openai/whisper-base", min_length=1)
    speech_language: Annotated[str | None, _Lower] = None
    people_free_decks: list[str] = []
    people_model: Annotated[Path, AfterValidator(_expanded)] | None = None

    _options: frozenset[str] = PrivateAttr(frozenset())

    def own_limit(self, name: Literal["footage_limit", "picture_limit"]) -> int | None:
        """The limit, if the program gave it as an option."""
        return int(getattr(self, name)) if name in self._options else None

    def limits(self) -> str:
        """What is announced whenever recording starts."""
        footage, pictures = (f"{limit / 1e9:g} GB" for limit in (self.footage_limit, self.picture_limit))
        return (
            f"The newest {footage} of footage is kept; footage that a server started lasts 24 hours. What a model "
            f"was shown is kept longer: its text until you run `oriel forget`, and the newest {pictures} of its "
            "pictures. `oriel keep` saves a session or a look."
        )

    def profile(self, named: str | None = None) -> Profile:
        own = {name: Grid(**formula.model_dump()) for name, formula in self.profiles.items()}
        return profile_named(named or self.model, own)


def load_settings(home: Path, **options: object) -> Settings:
    path = home / FILE_NAME
    given = {name: value for name, value in options.items() if value is not None}
    environment = {name: value for name in FROM_ENVIRONMENT if (value := os.environ.get(f"ORIEL_{name.upper()}"))}
    try:
        settings = Settings.model_validate({**_read(path), **environment, **given})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = str(error["loc"][0])
        where = "the options" if name in given else f"ORIEL_{name.upper()}" if name in environment else path
        raise OrielError(f"In {where}, {_complaint(error)}") from None
    settings._options = frozenset(given)
    return settings


def _read(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except UnicodeDecodeError:
        raise OrielError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise OrielError(f"{path} is not valid TOML: {error}. {_remedy(text, str(error))}") from None
    except RecursionError:
        raise OrielError(f"{path} has brackets nested more than {DEEPEST} deep. Remove them.") from None
    except ValueError:
        raise OrielError(f"{path} has a number with thousands of digits; the limit is 18. Shorten it.") from None
    except OSError as error:
        raise OrielError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    for name, value in table.items():
        if fault := _fault(value, prose=name == "guard"):
            raise OrielError(f"In {path}, {quoted(name)} {fault}")
    return table


def _fault(value: object, *, prose: bool, depth: int = 0) -> str | None:
    """What TOML allows and nobody means."""
    if depth > DEEPEST:
        return f"is nested more than {DEEPEST} deep. Remove it."
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return next(filter(None, (_fault(part, prose=prose, depth=depth + 1) for part in parts)), None)
    if isinstance(value, int) and abs(value) >= 10**18:
        return "has a number of more than 18 digits. Shorten it."
    if isinstance(value, str) and not prose and (control := re.search(r"[\0-\x1f]", value)):
        return f"holds the control character {json.dumps(control[0])}. {_BACKSLASH}"
    return None


def _remedy(text: str, error: str) -> str:
    """Names a curly quote or a no-break space, which looks right in an editor. The line itself may hold a password."""
    if re.match(r"Unescaped '\\'|Invalid hex value|Escaped character", error):
        return _BACKSLASH
    place = re.search(r"line (\d+), column (\d+)", error)
    letter = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if letter == "`":
        return "Remove the lines of backticks, which came with the example."
    if letter.isascii():
        return "Mend that line."
    return f"There is a {unicodedata.name(letter, 'hidden character').lower()} there. Mend that line."


def _complaint(error: ErrorDetails) -> str:
    name = ".".join(str(part) for part in error["loc"])
    if error["type"] == "extra_forbidden":
        known = [field for table in Table.__subclasses__() for field in table.model_fields]
        last = str(error["loc"][-1])
        if last in known:
            return f"{quoted(name)} is in the wrong table. Top-level settings go above the first [table]."
        close = difflib.get_close_matches(last.lower(), known, n=2, cutoff=0.7)
        return f"{quoted(name)} is not a setting. " + (f"Did you mean {' or '.join(close)}?" if close else "Remove it.")
    # A deck's source may hold a password.
    shown = "" if error["type"] == "missing" or "decks" in name else f" = {quoted(str(error['input']))}"
    return f"{name}{shown} is refused: {error['msg'].removeprefix('Value error, ').rstrip('.')}."
