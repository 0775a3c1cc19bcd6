"""The table of clients: where each keeps its servers, in what shape, and what suits it."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.settings import Mode

NAME = "oriel"
Entry = dict[str, Any]
"""How a configuration starts the server. The standard shape has `command`, `args` and `env`."""


@dataclass(frozen=True)
class Client:
    """An MCP client."""

    title: str
    files: Callable[[], list[Path]]
    """Those that it reads, the usual one first."""
    table: str = "mcpServers"
    shaped: Callable[[Entry], Entry] = dict
    """Its entry, given the standard one."""
    model: str | None = "any"
    mode: Mode | None = "picture"
    coding: bool = False
    """It has no use for the spoiler guard."""
    program: str | None = None
    passes_xauthority: bool = False
    expands: str = r"\$\{"
    """What it would take for a variable."""
    advice: str = ""
    """Whether it asks before a look, and what a headless run needs."""

    def is_found(self) -> bool:
        """By its program, its file, or a folder of its own."""
        folders = {file.parent for file in self.files()} - {Path.home()}
        return bool(self.program and shutil.which(self.program)) or any(map(os.path.exists, [*self.files(), *folders]))


def _moved(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default)


def _roaming(name: str) -> Path:
    return platformdirs.user_config_path(name, appauthor=False, roaming=True)


def _claude_desktop_files() -> list[Path]:
    # Installed as a Windows package, it reads a private copy of the roaming folder.
    packaged = platformdirs.user_data_path().glob("Packages/Claude_*/LocalCache/Roaming/Claude")
    return [next(packaged, _roaming("Claude")) / "claude_desktop_config.json"]


def _lm_studio_files() -> list[Path]:
    pointer = Path.home() / ".lmstudio-home-pointer"
    moved = Path(os.fsdecode(pointer.read_bytes()).strip() if pointer.is_file() else "")
    return [(moved if moved.is_absolute() else Path.home() / ".lmstudio") / "mcp.json"]


def _opencode_files() -> list[Path]:
    folder = _moved("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"  # On every system.
    return [folder / name for name in ("opencode.json", "opencode.jsonc", "config.json")]


def _vscode_files() -> list[Path]:
    editions = [_roaming(name) / "User" for name in ("Code", "Code - Insiders")]
    return [next(filter(os.path.isdir, editions), editions[0]) / "mcp.json"]


def _for_codex(entry: Entry) -> Entry:
    return entry | {
        "args": [*entry["args"], "--stay-up"],  # Or a slip in oriel.toml would lock the user out of Codex.
        "env_vars": ["XAUTHORITY"],
        "required": True,  # Or its first request goes out without the tools.
        "startup_timeout_sec": 60,  # A required server must not time out on a busy machine.
        "omit_tools_from": ["code_mode", "deferred"],  # In a script, a picture reaches the model as base64 text.
    }


def _for_gemini(entry: Entry) -> Entry:
    """It takes XAUTHORITY for a secret, and passes it on only if asked."""
    return entry | {
        "env": {name: f"${name}" if name == "XAUTHORITY" else value for name, value in entry["env"].items()}
    }


def _for_opencode(entry: Entry) -> Entry:
    return {"type": "local", "command": [entry["command"], *entry["args"]], "environment": entry["env"]}


ANY_OTHER = Client("the client", files=list, model=None, mode=None)
CLAUDE_CODE = Client(
    "Claude Code",
    lambda: [_moved("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"],
    model="claude",
    coding=True,
    program="claude",
    passes_xauthority=True,
    advice="Claude Code asks you before a look. A headless run cannot, so give it `--allowedTools mcp__oriel`.",
)
CLIENTS = {
    "claude-code": CLAUDE_CODE,
    "claude-desktop": Client("Claude Desktop", _claude_desktop_files, model="claude"),
    "codex": Client(
        "Codex",
        lambda: [_moved("CODEX_HOME", Path.home() / ".codex") / "config.toml"],
        table="mcp_servers",
        shaped=_for_codex,
        model="openai",
        coding=True,
        program="codex",
        passes_xauthority=True,
        advice="Codex does not ask you before a look. It will not start without Oriel, so undo this before you "
        "move or uninstall Oriel.",
    ),
    "cursor": Client("Cursor", lambda: [Path.home() / ".cursor" / "mcp.json"], coding=True),
    "gemini-cli": Client(
        "Gemini CLI",
        lambda: [_moved("GEMINI_CLI_HOME", Path.home()) / ".gemini" / "settings.json"],
        shaped=_for_gemini,
        model="gemini",
        coding=True,
        program="gemini",
        expands=r"\$[{\w]\w*",
        advice="Gemini CLI starts Oriel only in folders that you trust, and asks you before a look. A headless run "
        'cannot ask, so give it `--allowed-tools "mcp_oriel_*"`.',
    ),
    "lm-studio": Client("LM Studio", _lm_studio_files, mode="text"),  # It shows pictures only to the user.
    "opencode": Client(
        "opencode",
        _opencode_files,
        table="mcp",
        shaped=_for_opencode,
        coding=True,
        program="opencode",
        passes_xauthority=True,
        expands=r"\{(env|file):",
        advice='opencode does not ask you before a look, unless its "permission" setting has `"oriel_*": "ask"`.',
    ),
    "vscode": Client(
        "VS Code",
        _vscode_files,
        table="servers",
        shaped=lambda entry: {"type": "stdio"} | entry,
        coding=True,
        passes_xauthority=True,
    ),
}


def client_named(name: str) -> Client:
    for key, client in CLIENTS.items():
        if _letters(name) in (_letters(key), _letters(key).removesuffix("cli")):
            return client
    raise OrielError(
        f"There is no client {quoted(name)}. Use one of: {', '.join(CLIENTS)}; or `oriel install --print` for another."
    )


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
