"""The signs of recording that a user sees: a notification, and an icon in the tray.

They have a process of their own, which is told the recorder's state on its standard input and ends when that closes.
So nothing that goes wrong on the desktop can stop or slow a recording, and a killed recorder leaves no icon behind.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

RECORDING = "recording"
POLL_SECONDS = 0.4
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


@contextmanager
def indicating(
    home: Path, decks: Sequence[str], pause_reason: Callable[[], str | None], *, announce: bool = False
) -> Iterator[None]:
    """Show the icon meanwhile. With `announce`, also a notification, once something is being recorded."""
    done = threading.Event()
    command = [sys.executable, "-P", "-m", f"{__name__}.process", str(home), ", ".join(decks), str(int(announce))]
    if announce or wants_icon():
        threading.Thread(target=_inform, args=[command, pause_reason, done], name="oriel icon", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def wants_icon() -> bool:
    """macOS shows its own, and so do GNOME and KDE on Wayland."""
    if sys.platform != "linux":
        return sys.platform == "win32"
    if os.environ.get("WAYLAND_DISPLAY"):
        return not {"GNOME", "KDE"} & set(os.environ.get("XDG_CURRENT_DESKTOP", "").split(":"))
    return bool(os.environ.get("DISPLAY"))


def _inform(command: list[str], pause_reason: Callable[[], str | None], done: threading.Event) -> None:
    nowhere = subprocess.DEVNULL
    with (
        suppress(OSError),
        subprocess.Popen(  # In a session of its own, since Ctrl-C is for the recorder.
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=nowhere,
            stderr=nowhere,
            start_new_session=True,
            creationflags=NO_WINDOW,
        ) as process,
    ):
        assert process.stdin
        told = None
        while not done.is_set() and process.poll() is None:
            if (state := (pause_reason() or RECORDING).partition(": ")[0]) != told:
                process.stdin.write(f"{state}\n".encode())
                told = state
            done.wait(POLL_SECONDS)
