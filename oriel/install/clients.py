"""The table of clients, and how each is to start the server. docs/clients.md gives the reasons for each row."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import platformdirs

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.capture.backends import desktop_kind
from oriel.capture.source import SourceUnavailable
from oriel.settings import Mode, Settings

NAME = "oriel"
_X11 = ("DISPLAY", "XAUTHORITY")
_SESSION = ("WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")


class Entry(TypedDict):
    """How a client's configuration starts the server."""

    command: str
    args: list[str]
    env: dict[str, str]


def entry_for(client: "Client | None", home: Path, settings: Settings) -> Entry:
    # Clients start servers in the user's project, whose modules -P keeps from standing in for Oriel's.
    args = ["-P", "-m", "oriel", "serve", "--record"]
    if "model" in settings.model_fields_set:  # Otherwise the server chooses one by its client.
        args += ["--model", settings.model]
    args += ["--mode", settings.mode]
    if client and client.coding:
        args += ["--guard", "off"]
    if os.environ.get("XDG_DATA_HOME") or home != platformdirs.user_data_path("oriel", appauthor=False):
        args += ["--home", str(home)]
    env = {name: value for name in _display_variables(client) if (value := os.environ.get(name))}
    for word in (sys.executable, *args, *env.values()):
        if "${" in word or not word.isprintable():
            raise OrielError(
                f"{quoted(word, 200)} holds `${{` or an unprintable character, which a client would not pass on as "
                "it is. Use another name."
            )
    return Entry(command=sys.executable, args=args, env=env)


def screen_trouble() -> str | None:
    """Why a server started with this environment could not record the screen."""
    try:
        desktop_kind()
    except SourceUnavailable as error:
        return str(error)
    return None


def _display_variables(client: "Client | None") -> tuple[str, ...]:
    """Many desktops rename the XAUTHORITY file at each login, so it is written only where it is needed."""
    if not screen_trouble() and desktop_kind() == "Wayland":
        return _SESSION
    return ("DISPLAY", *_SESSION) if client and client.passes_environment else (*_X11, *_SESSION)


@dataclass(frozen=True)
class Client:
    """An MCP client: where its configuration is, and what suits it."""

    title: str
    file: Callable[[], Path]
    model: str
    mode: Mode = "picture"
    coding: bool = False
    """It has no use for the spoiler guard."""
    program: str | None = None
    """Its own command, which has `mcp add` and `mcp remove`."""
    scope: tuple[str, ...] = ()
    """What makes that command act for every project."""
    passes_environment: bool = False


def _claude_code_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"


def _claude_desktop_file() -> Path:
    # Installed as a Windows package, it reads a private copy of the roaming folder.
    packaged = platformdirs.user_data_path().glob("Packages/Claude_*/LocalCache/Roaming/Claude")
    plain = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    return next(packaged, plain) / "claude_desktop_config.json"


def _codex_file() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "config.toml"


def _cursor_file() -> Path:
    return Path.home() / ".cursor" / "mcp.json"


def _lm_studio_file() -> Path:
    pointer = Path.home() / ".lmstudio-home-pointer"
    moved = Path(os.fsdecode(pointer.read_bytes()).strip() if pointer.is_file() else "")
    return (moved if moved.is_absolute() else Path.home() / ".lmstudio") / "mcp.json"


CLIENTS = {
    "claude-code": Client(
        "Claude Code",
        _claude_code_file,
        "claude",
        coding=True,
        program="claude",
        scope=("--scope", "user"),
        passes_environment=True,
    ),
    "claude-desktop": Client("Claude Desktop", _claude_desktop_file, "claude"),
    "codex": Client("Codex", _codex_file, "openai", coding=True, program="codex"),
    "cursor": Client("Cursor", _cursor_file, "any", coding=True),
    "lm-studio": Client("LM Studio", _lm_studio_file, "any", mode="text"),  # It shows pictures only to the user.
}


def client_named(name: str) -> Client:
    for key, client in CLIENTS.items():
        if _letters(key) == _letters(name):
            return client
    raise OrielError(
        f"There is no client {quoted(name)}. Use one of: {', '.join(CLIENTS)}; or `oriel install --print` for another."
    )


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
