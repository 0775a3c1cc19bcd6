"""Naming the program that needs a permission on macOS.

That is the one which macOS holds responsible for this process: usually the terminal or the editor that started it.
Claude Desktop disclaims its servers, so there it is Python itself.
"""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path, PurePosixPath


def responsible_program() -> str:
    """As System Settings lists it, with its path where the user may have to add it there."""
    path = PurePosixPath(_responsible_executable())
    bundle = next((part for part in reversed(path.parents) if part.suffix == ".app"), None)
    if bundle and not bundle.stem.startswith("Python"):
        return bundle.stem
    place, home = bundle or path, Path.home().as_posix()
    shown = f"~/{place.relative_to(home)}" if place.is_relative_to(home) else place
    return f"{place.name.removesuffix('.app')} ({shown})"


def permission_check(pane: str) -> str:
    return f"that {responsible_program()} is allowed in System Settings > Privacy & Security > {pane}"


def _responsible_executable() -> str:
    import psutil

    with suppress(AttributeError, psutil.Error):  # The call is not documented, and the program may have quit.
        if (pid := ctypes.CDLL(None).responsibility_get_pid_responsible_for_pid(os.getpid())) > 0:
            return psutil.Process(pid).exe()
    return os.path.realpath(sys.executable)


def screen_refusal() -> str:
    return (
        f"macOS has not allowed screen recording, and would show only the wallpaper. Allow {responsible_program()} in "
        "System Settings > Privacy & Security > Screen Recording, adding it with + if it is not listed. Then quit and "
        "reopen the program that runs Oriel."
    )
