"""What the icon shows and what its menu does, on any desktop."""

import html
import shlex
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import platformdirs
from PIL import Image, ImageDraw

from oriel.record.indicator import NO_WINDOW, RECORDING
from oriel.store import flags
from oriel.store.files import private_file
from oriel.store.writers import PAUSED

Notify = Callable[[str, str], None]
"""Shows a title and a text."""


class Item(NamedTuple):
    """A line of the menu."""

    label: str
    act: Callable[[], None]

    def choose(self) -> None:
        threading.Thread(target=self.act, daemon=True).start()


class Menu:
    """The recorder's state as the user is told it, and the things that the user can do about it."""

    def __init__(self, home: Path, decks: str, notify: Notify) -> None:
        self._home, self._decks, self._notify = home, decks, notify
        self.state = RECORDING
        self._viewer: subprocess.Popen[str] | None = None
        self._viewer_page = home / "viewer.html"
        self._viewing = threading.Lock()

    def title(self) -> str:
        return f"Oriel is recording {self._decks}" if self.state == RECORDING else f"Oriel is {self.state}"

    def icon(self, side: int) -> Image.Image:
        """A red dot while recording, and two bars on grey while paused."""
        recording = self.state == RECORDING
        large = Image.new("RGBA", (128, 128))
        pen = ImageDraw.Draw(large)
        pen.ellipse((6, 6, 122, 122), "#d92b2b" if recording else "#6b7280")
        if recording:
            pen.ellipse((42, 42, 86, 86), "white")
        else:
            pen.rectangle((40, 36, 56, 92), "white")
            pen.rectangle((72, 36, 88, 92), "white")
        return large.resize((side, side), Image.Resampling.LANCZOS)

    def items(self) -> list[Item]:
        return [
            Item("Resume", self._resume) if self.state == PAUSED else Item("Pause", self._pause),
            Item("Forget the last 5 minutes", self._forget),
            Item("Open the viewer", self._view),
        ]

    def announce(self) -> None:
        pause = "oriel pause"
        if self._home != Path(platformdirs.user_data_dir("oriel", appauthor=False)):
            quote = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
            pause = quote(["oriel", "pause", "--home", str(self._home)])
        text = f"To pause, run: {pause}\nAn AI client can look at it. What it is shown is kept until `oriel forget`."
        self._notify(self.title(), text)

    def close(self) -> None:
        if self._viewer:
            self._viewer.terminate()
            self._viewer.wait()
            self._viewer_page.unlink(missing_ok=True)

    def _pause(self) -> None:
        self._switch("pause", lambda: flags.set_flag(self._home, "paused", on=True))

    def _resume(self) -> None:
        self._switch("resume", lambda: flags.resume(self._home))

    def _switch(self, verb: str, switch: Callable[[], None]) -> None:
        try:
            switch()
        except OSError as error:
            self._notify(f"Oriel could not {verb}", f"{self._home} cannot be written: {error.strerror}.")

    def _forget(self) -> None:
        with self._oriel("forget", "--last", "5m", "--yes") as process:
            said = process.communicate()[0].strip()
        if process.returncode:
            self._notify("Oriel could not forget the last 5 minutes", said.rpartition("\n")[2])
        else:
            self._notify("Oriel has forgotten the last 5 minutes", said)

    def _view(self) -> None:
        """Other users can read a browser's command line, so it is given a private file that leads to the link."""
        with self._viewing:
            if not self._viewer or self._viewer.poll() is not None:
                self._viewer = self._oriel("view")
                assert self._viewer.stdout
                said = self._viewer.stdout.readline().strip()
                # A full pipe would halt it.
                threading.Thread(target=self._viewer.communicate, daemon=True).start()
                if not said.startswith("Open "):
                    self._notify("Oriel could not open the viewer", said)
                    return
                link = html.escape(said.removeprefix("Open "))
                with private_file(self._viewer_page, "wb") as page:
                    page.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={link}">'.encode())
        if not webbrowser.open(self._viewer_page.as_uri()):
            self._notify("Oriel found no browser", "Run `oriel view`, and open the link that it prints.")

    def _oriel(self, *words: str) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "oriel", *words, "--home", str(self._home)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            creationflags=NO_WINDOW,
        )
