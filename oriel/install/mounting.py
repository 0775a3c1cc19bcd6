"""Putting an entry into a client and taking it out: by the client's own command if it is there, else in its file."""

import re
import shutil
import subprocess
from pathlib import Path

from oriel.base.errors import OrielError
from oriel.base.text import quoted
from oriel.install.clients import NAME, Client, Entry
from oriel.install.config import set_entry

PATIENCE_SECONDS = 60


def mount(client: Client, entry: Entry) -> str:
    """Say how it was done."""
    if not (program := _program(client)):
        set_entry(client.file(), entry)
        return f"in {client.file()}"
    variables = [word for name, value in entry["env"].items() for word in ("--env", f"{name}={value}")]
    add = [program, "mcp", "add", *client.scope, NAME, *variables, "--", entry["command"], *entry["args"]]
    if not _run(add, unless="already exists"):
        unmount(client)
        _run(add)
    return f"with `{client.program} mcp add`"


def unmount(client: Client) -> bool:
    """Say whether Oriel was mounted."""
    if program := _program(client):
        return _run([program, "mcp", "remove", *client.scope, NAME], unless="No .*MCP server")
    return set_entry(client.file(), None)


def _program(client: Client) -> str | None:
    found = shutil.which(client.program) if client.program else None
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
