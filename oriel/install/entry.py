"""How a client is to start the server: its command, its arguments and the desktop's variables."""

import os
import re
import sys
from pathlib import Path

import platformdirs

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.capture.backends import desktop_kind, is_wayland
from oriel.capture.source import SourceUnavailable
from oriel.install.clients import Client, Entry
from oriel.settings import Settings

_SESSION = ("WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")


def entry_for(client: Client, home: Path, settings: Settings) -> Entry:
    """In the client's own shape."""
    # Clients start servers in the user's project, whose modules -P keeps from standing in for Oriel's.
    args = ["-P", "-m", "oriel", "serve", "--record"]
    if "model" in settings.model_fields_set:  # Otherwise the server chooses one by its client.
        args += ["--model", settings.model]
    args += ["--mode", settings.mode]
    if client.coding:
        args += ["--guard", "off"]
    if os.environ.get("XDG_DATA_HOME") or home != platformdirs.user_data_path("oriel", appauthor=False):
        args += ["--home", str(home)]
    env = {name: value for name in _display_variables(client) if (value := os.environ.get(name))}
    for word in (sys.executable, *args, *env.values()):
        if (variable := re.search(client.expands, word)) or not word.isprintable():
            fault = f"`{variable[0]}`" if variable else "an unprintable character"
            raise OrielError(
                f"{quoted(word, 200)} holds {fault}, which {client.title} would not pass on as it is. Use another name."
            )
    return client.shaped({"command": sys.executable, "args": args, "env": env})


def screen_trouble() -> str | None:
    """Why a server started with this environment could not record the screen."""
    try:
        desktop_kind()
    except SourceUnavailable as error:
        return str(error)
    return None


def _display_variables(client: Client) -> tuple[str, ...]:
    """Many desktops rename the XAUTHORITY file at each login, so it is written only where it is needed."""
    if is_wayland():
        return _SESSION
    return ("DISPLAY", *_SESSION) if client.passes_xauthority else ("DISPLAY", "XAUTHORITY", *_SESSION)
