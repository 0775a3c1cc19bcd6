"""Putting an entry into a client and taking it out again."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.install.clients import CLAUDE_CODE, NAME, Client, Entry
from oriel.install.config import has_entry, set_entry

PATIENCE_SECONDS = 60
_EVERY_PROJECT = ("--scope", "user")


def mount(client: Client, entry: Entry) -> str:
    """Say how it was done."""
    if not (program := _own_command(client)):
        files = client.files()
        # An entry that was left in another of its files would be merged with this one.
        chosen = _holders(client) or [next(filter(os.path.exists, files), files[0])]
        for file in chosen:
            set_entry(file, client.table, entry)
        return f"in {' and '.join(map(str, chosen))}"
    variables = [word for name, value in entry["env"].items() for word in ("--env", f"{name}={value}")]
    add = [program, "mcp", "add", *_EVERY_PROJECT, NAME, *variables, "--", entry["command"], *entry["args"]]
    if not _run(add, unless="already exists"):
        unmount(client)
        _run(add)
    return f"with `{client.program} mcp add`"


def unmount(client: Client) -> bool:
    """Say whether Oriel was mounted."""
    if program := _own_command(client):
        return _run([program, "mcp", "remove", *_EVERY_PROJECT, NAME], unless="No .*MCP server")
    holders = _holders(client)
    for file in holders:
        set_entry(file, client.table, None)
    return bool(holders)


def is_mounted(client: Client) -> bool:
    return bool(_holders(client))


def _holders(client: Client) -> list[Path]:
    return [file for file in client.files() if has_entry(file, client.table)]


def _own_command(client: Client) -> str | None:
    """Claude Code writes its file all the time, so only it can safely change it. The others' commands do too little."""
    found = shutil.which(client.program) if client is CLAUDE_CODE and client.program else None
    # Windows hands a batch file's arguments to its shell, which would act on the & or % in a path.
    return found if found and Path(found).suffix.lower() not in (".bat", ".cmd") else None


def _run(command: list[str], unless: str | None = None) -> bool:
    """False if its output matches `unless`."""
    name = f"`{Path(command[0]).name} {' '.join(command[1:3])}`"
    remedy = "Mend that, or add Oriel by hand from `oriel install --print`."
    try:
        done = subprocess.run(
            command, input="", capture_output=True, encoding="utf-8", errors="replace", timeout=PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise OrielError(f"{name} did not finish in {PATIENCE_SECONDS} s. {remedy}") from None
    except OSError as error:
        raise OrielError(f"{name} could not be run: {error.strerror}. {remedy}") from None
    said = (done.stderr + done.stdout).strip()
    if unless and re.search(unless, said):
        return False
    if done.returncode:
        raise OrielError(f"{name} failed with status {done.returncode}: {quoted(said, 400)}. {remedy}")
    return True
