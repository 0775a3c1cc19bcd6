"""The signs of recording that a user sees: a notification, and an icon in the tray.

They have a process of their own, which is told the recorder's state on its standard input and ends when that closes.
So nothing that goes wrong on the desktop can stop or slow a recording, and a killed recorder leaves no icon behind.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

RECORDING = "recording"
NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


class Indicator:
    """The icon, from the first `show` until it is closed. With `announce`, also a notification once it records."""

    def __init__(self, home: Path, decks: Sequence[str], *, announce: bool = False) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._state: str | None = None
        if announce or wants_icon():
            words = [f"{__name__}.process", str(home), ", ".join(decks), str(int(announce))]
            with suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", *words],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # Ctrl-C is for the recorder.
                    creationflags=NO_WINDOW,
                )

    def show(self, pause_reason: str | None) -> None:
        state = (pause_reason or RECORDING).partition(": ")[0]
        if state != self._state and self._process and self._process.stdin:
            self._state = state
            with suppress(OSError):
                self._process.stdin.write(f"{state}\n".encode())

    def close(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            threading.Thread(target=self._process.wait, daemon=True).start()


def wants_icon() -> bool:
    """macOS shows its own, and so do GNOME and KDE on Wayland."""
    if sys.platform != "linux":
        return sys.platform == "win32"
    if os.environ.get("WAYLAND_DISPLAY"):
        return not {"GNOME", "KDE"} & set(os.environ.get("XDG_CURRENT_DESKTOP", "").split(":"))
    return bool(os.environ.get("DISPLAY"))
